// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues that the core polls, calling each request's done(). */

#include "compat/workqueue.h"
#include "compat/verbs.h"
#include "verbs.h"

#define POLL_BATCH		8
/* Completions for one turn, after which other queues get theirs. */
#define SOFTIRQ_BUDGET		256
#define WORKQUEUE_BUDGET	1024

static struct workqueue_struct *bound_pollers, *unbound_pollers;

int ib_process_cq_direct(struct ib_cq *cq, int budget)
{
	int limit = budget < 0 ? INT_MAX : budget, total = 0;
	struct ib_wc batch[POLL_BATCH];

	while (total < limit) {
		int count = ib_poll_cq(cq, min(limit - total, POLL_BATCH), batch);

		for (struct ib_wc *wc = batch; wc < batch + count; wc++) {
			/* An unsignalled request needs no done(), but it can be flushed. */
			if (wc->wr_cqe)
				wc->wr_cqe->done(cq, wc);
			total++;
		}
		if (count < POLL_BATCH)
			break;
	}
	return total;
}
EXPORT_SYMBOL(ib_process_cq_direct);

/* Returns false if a completion came before the queue was armed. */
static bool rearm(struct ib_cq *cq)
{
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) <= 0;
}

static void schedule_poll(struct ib_cq *cq, void *context)
{
	if (cq->comp_wq)
		queue_work(cq->comp_wq, &cq->work);
	else if (cq->poll_ctx == IB_POLL_SOFTIRQ)
		irq_poll_sched(&cq->iop);
}

static int poll_in_softirq(struct irq_poll *iop, int budget)
{
	struct ib_cq *cq = container_of(iop, struct ib_cq, iop);
	int count = ib_process_cq_direct(cq, budget);

	if (count == budget)
		return count;
	irq_poll_complete(iop);
	if (!rearm(cq))
		irq_poll_sched(iop);
	return count;
}

static void poll_in_worker(struct work_struct *work)
{
	struct ib_cq *cq = container_of(work, struct ib_cq, work);

	if (ib_process_cq_direct(cq, WORKQUEUE_BUDGET) == WORKQUEUE_BUDGET || !rearm(cq))
		queue_work(cq->comp_wq, work);
}

struct ib_cq *__ib_alloc_cq(struct ib_device *dev, void *private, int nr_cqe, int comp_vector,
			    enum ib_poll_context poll_ctx, const char *caller)
{
	struct ib_cq_init_attr attr = { .cqe = nr_cqe, .comp_vector = comp_vector };
	struct ib_cq *cq;

	if (poll_ctx > IB_POLL_DIRECT)
		return ERR_PTR(-EINVAL);
	cq = __ib_create_cq(dev, schedule_poll, NULL, private, &attr, caller);
	if (IS_ERR(cq))
		return cq;

	cq->poll_ctx = poll_ctx;
	if (poll_ctx == IB_POLL_DIRECT)
		return cq;
	if (poll_ctx == IB_POLL_SOFTIRQ) {
		irq_poll_init(&cq->iop, SOFTIRQ_BUDGET, poll_in_softirq);
	} else {
		cq->comp_wq = poll_ctx == IB_POLL_WORKQUEUE ? bound_pollers : unbound_pollers;
		INIT_WORK(&cq->work, poll_in_worker);
	}
	ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
	return cq;
}
EXPORT_SYMBOL(__ib_alloc_cq);

unsigned int verbs_pick_vector(const struct ib_device *device, int hint)
{
	unsigned int vectors = clamp_t(int, device->num_comp_vectors, 1, num_online_cpus());
	static atomic_t turn;

	return (hint < 0 ? atomic_fetch_inc(&turn) : hint) % vectors;
}

struct ib_cq *__ib_alloc_cq_any(struct ib_device *dev, void *private, int nr_cqe,
				enum ib_poll_context poll_ctx, const char *caller)
{
	return __ib_alloc_cq(dev, private, nr_cqe, verbs_pick_vector(dev, -1), poll_ctx, caller);
}
EXPORT_SYMBOL(__ib_alloc_cq_any);

void ib_free_cq(struct ib_cq *cq)
{
	if (WARN_ON_ONCE(atomic_read(&cq->usecnt)))
		return;

	if (cq->comp_wq) {
		disable_work_sync(&cq->work);
	} else if (cq->poll_ctx == IB_POLL_SOFTIRQ) {
		irq_poll_disable(&cq->iop);
		/* That returns at irq_poll_complete(), before the softirq has rearmed. */
		synchronize_rcu_expedited();
	}
	ib_destroy_cq(cq);
}
EXPORT_SYMBOL(ib_free_cq);

int verbs_poll_init(void)
{
	/* Storage protocols complete writeback here, so a worker must always be at hand. */
	unsigned int flags = WQ_HIGHPRI | WQ_MEM_RECLAIM | WQ_SYSFS;

	bound_pollers = alloc_workqueue("ib-comp-wq", flags | WQ_PERCPU, 0);
	if (!bound_pollers)
		return -ENOMEM;
	unbound_pollers = alloc_workqueue("ib-comp-unb-wq", flags | WQ_UNBOUND, 0);
	if (!unbound_pollers) {
		destroy_workqueue(bound_pollers);
		return -ENOMEM;
	}
	return 0;
}

void verbs_poll_exit(void)
{
	destroy_workqueue(unbound_pollers);
	destroy_workqueue(bound_pollers);
}
