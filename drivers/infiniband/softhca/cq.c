// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "compat/ops.h"
#include "compat/softhca.h"
#include "cq.h"
#include "trace.h"

#define CQ_FLAGS (IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION | IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN)

static struct shca_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct shca_cq, ibcq);
}

static size_t entry_size(const struct shca_cq *cq)
{
	return cq->user ? sizeof(struct softhca_cqe) : sizeof(struct ib_wc);
}

/* libibverbs has the kernel's third and fourth flags the other way round. */
static u32 user_flags(int flags)
{
	return (flags & (IB_WC_GRH | IB_WC_WITH_IMM)) |
	       (flags & IB_WC_WITH_INVALIDATE ? BIT(3) : 0) |
	       (flags & IB_WC_IP_CSUM_OK ? BIT(2) : 0);
}

static void write_user_entry(struct shca_cq *cq, const struct shca_completion *done)
{
	struct softhca_cqe *cqe = shca_ring_slot(&cq->ring, cq->ring.index);
	const struct ib_wc *wc = &done->wc;

	cqe->wc = (struct ib_uverbs_wc){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = done->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = user_flags(wc->wc_flags),
		.sl = wc->sl,
		.slid = wc->slid,
		.dlid_path_bits = wc->dlid_path_bits,
		.pkey_index = wc->pkey_index,
		.port_num = wc->port_num ?: SHCA_PORT,
	};
	cqe->cvlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : 0;
	cqe->flow_tag = done->flow_tag;
	if (cq->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		cqe->timestamp = ktime_get_real_ns();
}

static void notify(struct shca_cq *cq)
{
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

static void wake_consumer(struct shca_cq *cq)
{
	if (cq->user)
		notify(cq);
	else
		queue_work(shca_wq, &cq->notify_work);
}

/* Consumers expect an interrupt, whose end runs the softirq that they raise to poll. */
static void notify_work(struct work_struct *work)
{
	local_bh_disable();
	notify(container_of(work, struct shca_cq, notify_work));
	local_bh_enable();
}

static void overrun_work(struct work_struct *work)
{
	struct ib_cq *ibcq = &container_of(work, struct shca_cq, overrun_work)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

/* Returns whether this completion brings the event that was asked for. */
static bool brings_event(struct shca_cq *cq, const struct shca_completion *done)
{
	if (!(cq->armed & IB_CQ_NEXT_COMP) &&
	    !(cq->armed && (done->solicited || done->wc.status != IB_WC_SUCCESS)))
		return false;

	if (cq->moderation_us && ++cq->held_back < cq->moderation_count) {
		if (cq->held_back == 1)
			hrtimer_start(&cq->timer, cq->moderation_us * NSEC_PER_USEC,
				      HRTIMER_MODE_REL_SOFT);
		return false;
	}
	cq->armed = 0;
	cq->held_back = 0;
	return true;
}

static enum hrtimer_restart end_moderation(struct hrtimer *timer)
{
	struct shca_cq *cq = container_of(timer, struct shca_cq, timer);
	unsigned long flags;
	bool wake;

	spin_lock_irqsave(&cq->lock, flags);
	wake = cq->held_back;
	if (wake)
		cq->armed = 0;
	cq->held_back = 0;
	spin_unlock_irqrestore(&cq->lock, flags);

	if (wake)
		wake_consumer(cq);
	return HRTIMER_NORESTART;
}

void shca_cq_finish_events(struct ib_cq *ibcq)
{
	struct shca_cq *cq = to_cq(ibcq);

	if (hrtimer_cancel(&cq->timer))
		end_moderation(&cq->timer);
	flush_work(&cq->notify_work);
}

/* Returns whether the CQ can go on without the completion that found no room. */
static bool note_overrun(struct shca_cq *cq)
{
	if (cq->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN)
		return true;

	if (!cq->overrun)
		queue_work(shca_wq, &cq->overrun_work);
	cq->overrun = true;
	return false;
}

bool shca_cq_push(struct ib_cq *ibcq, const struct shca_completion *done)
{
	struct shca_cq *cq = to_cq(ibcq);
	struct shca_ring *ring = &cq->ring;
	bool healthy = true, wake = false;
	unsigned long flags;

	trace_softhca_completion(ibcq->device, done->qp_num, &done->wc);

	spin_lock_irqsave(&cq->lock, flags);
	if (unlikely(cq->overrun || shca_ring_next(ring, ring->index) == shca_ring_consumer(ring))) {
		healthy = note_overrun(cq);
	} else {
		if (cq->user)
			write_user_entry(cq, done);
		else
			memcpy(shca_ring_slot(ring, ring->index), &done->wc, sizeof(done->wc));
		ring->index = ++cq->produced & ring->mask;
		shca_ring_produce_to(ring, ring->index);
		wake = brings_event(cq, done);
	}
	spin_unlock_irqrestore(&cq->lock, flags);

	if (wake)
		wake_consumer(cq);
	return healthy;
}

/* The number of the oldest entry that has not been polled. */
static u32 oldest_entry(const struct shca_cq *cq)
{
	lockdep_assert_held(&cq->lock);

	return cq->produced - ((cq->ring.index - shca_ring_consumer(&cq->ring)) & cq->ring.mask);
}

static int shca_poll_cq(struct ib_cq *ibcq, int most, struct ib_wc *wc)
{
	struct shca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	int count = 0;
	u32 next;

	/* A user's entries are the provider's to read, and not to be trusted here. */
	if (cq->user || most < 0)
		return -EINVAL;

	spin_lock_irqsave(&cq->lock, flags);
	for (next = oldest_entry(cq); count < most && next != cq->produced; next++)
		memcpy(&wc[count++], shca_ring_slot(&cq->ring, next & cq->ring.mask), sizeof(*wc));
	cq->ring.shared->consumer = next & cq->ring.mask;
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

static int shca_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us)
{
	struct shca_cq *cq = to_cq(ibcq);
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	cq->moderation_count = count;
	cq->moderation_us = period_us;
	spin_unlock_irqrestore(&cq->lock, flags);
	return 0;
}

static int shca_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags request)
{
	struct shca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool waiting;

	spin_lock_irqsave(&cq->lock, flags);
	cq->armed |= request & IB_CQ_SOLICITED_MASK;
	waiting = cq->ring.index != shca_ring_consumer(&cq->ring);
	spin_unlock_irqrestore(&cq->lock, flags);

	return waiting && (request & IB_CQ_REPORT_MISSED_EVENTS);
}

static int make_ring(struct shca_cq *cq, struct shca_ring *ring, u32 entries,
		     struct ib_udata *udata)
{
	struct softhca_create_cq_resp response = {};
	int err;

	if (!entries || entries > SHCA_MAX_CQE)
		return -EINVAL;

	err = shca_ring_init(ring, entries, entry_size(cq), udata, &response.ring);
	if (err || !udata)
		return err;

	err = shca_respond(udata, &response, sizeof(response));
	if (err)
		shca_ring_destroy(ring);
	return err;
}

static int shca_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			  struct shca_cq_call *call)
{
	struct ib_udata *udata = call ? shca_cq_udata(call) : NULL;
	struct shca_device *dev = to_shca(ibcq->device);
	struct shca_cq *cq = to_cq(ibcq);
	int err;

	if (attr->flags & ~CQ_FLAGS)
		return -EOPNOTSUPP;

	err = shca_object_charge(dev, SHCA_CQ);
	if (err)
		return err;

	cq->user = udata;
	cq->flags = attr->flags;
	err = make_ring(cq, &cq->ring, attr->cqe, udata);
	if (err) {
		shca_object_uncharge(dev, SHCA_CQ);
		return err;
	}

	spin_lock_init(&cq->lock);
	mutex_init(&cq->resize_lock);
	hrtimer_setup(&cq->timer, end_moderation, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	INIT_WORK(&cq->notify_work, notify_work);
	INIT_WORK(&cq->overrun_work, overrun_work);
	ibcq->cqe = cq->ring.mask;
	return 0;
}

/*
 * There may be millions of entries, so those that are there already are copied with
 * interrupts on. One that is overwritten meanwhile had been polled.
 */
static int move_entries(struct shca_cq *cq, struct shca_ring *spare, u32 room)
{
	u32 first, copied;
	int err = 0;

	spin_lock_irq(&cq->lock);
	first = oldest_entry(cq);
	copied = cq->produced;
	spin_unlock_irq(&cq->lock);
	if (copied - first > room)
		return -EINVAL;
	shca_ring_copy(spare, &cq->ring, first, copied);

	spin_lock_irq(&cq->lock);
	first = oldest_entry(cq);
	if (cq->produced - first > room) {
		err = -EINVAL;
	} else {
		shca_ring_copy(spare, &cq->ring, (s32)(first - copied) > 0 ? first : copied,
			       cq->produced);
		spare->shared->consumer = first & spare->mask;
		spare->index = cq->produced & spare->mask;
		shca_ring_produce_to(spare, spare->index);
		swap(cq->ring, *spare);
		cq->ibcq.cqe = cq->ring.mask;
	}
	spin_unlock_irq(&cq->lock);
	return err;
}

static int shca_resize_cq(struct ib_cq *ibcq, cq_size_t entries, struct ib_udata *udata)
{
	struct shca_cq *cq = to_cq(ibcq);
	struct shca_ring spare;
	int err;

	err = make_ring(cq, &spare, entries, udata);
	if (err)
		return err;

	mutex_lock(&cq->resize_lock);
	err = move_entries(cq, &spare, entries);
	mutex_unlock(&cq->resize_lock);
	shca_ring_destroy(&spare);
	return err;
}

/* The core destroys a CQ only after its queues, so nothing can queue the work again. */
static int shca_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct shca_cq *cq = to_cq(ibcq);

	hrtimer_cancel(&cq->timer);
	cancel_work_sync(&cq->notify_work);
	cancel_work_sync(&cq->overrun_work);
	shca_ring_destroy(&cq->ring);
	shca_object_uncharge(to_shca(ibcq->device), SHCA_CQ);
	return 0;
}

const struct ib_device_ops shca_cq_ops = {
	.create_cq = shca_create_cq,
	.destroy_cq = shca_destroy_cq,
	.modify_cq = shca_modify_cq,
	.poll_cq = shca_poll_cq,
	.req_notify_cq = shca_req_notify_cq,
	.RESIZE_CQ_OP = shca_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, shca_cq, ibcq),
};
