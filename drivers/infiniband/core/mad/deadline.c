// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP's deadlines, and the work that is put off until its lock is dropped. */

#include "mad.h"

void mad_deadline_init(struct mad_deadline *deadline, void (*expire)(struct mad_deadline *))
{
	timerqueue_init(&deadline->node);
	deadline->expire = expire;
}

/* The timer is left to fire in vain, which is cheaper than moving it each time. */
void mad_deadline_clear(struct mad_qp *qp, struct mad_deadline *deadline)
{
	lockdep_assert_held(&qp->lock);

	if (!RB_EMPTY_NODE(&deadline->node.node))
		timerqueue_del(&qp->deadlines, &deadline->node);
}

void mad_deadline_set(struct mad_qp *qp, struct mad_deadline *deadline, u32 ms)
{
	mad_deadline_clear(qp, deadline);
	deadline->node.expires = ktime_add_ms(ktime_get(), ms);
	if (timerqueue_add(&qp->deadlines, &deadline->node))
		mad_timer_update(qp);
}

/* Schedules the timer for the next thing that it has to do. */
void mad_timer_update(struct mad_qp *qp)
{
	struct timerqueue_node *first = timerqueue_getnext(&qp->deadlines);
	s64 ms = 0;

	lockdep_assert_held(&qp->lock);

	if (list_empty(&qp->finished) && list_empty(&qp->garbage) && list_empty(&qp->looped)) {
		if (!first)
			return;
		ms = clamp_t(s64, ktime_ms_delta(first->expires, ktime_get()) + 1, 0, INT_MAX);
	}
	mod_delayed_work(mad_timer_wq, &qp->timer, msecs_to_jiffies(ms));
}

static bool expire_one(struct mad_qp *qp, ktime_t now)
{
	struct timerqueue_node *first = timerqueue_getnext(&qp->deadlines);
	struct mad_deadline *deadline;

	if (!first || ktime_after(first->expires, now))
		return false;

	deadline = container_of(first, struct mad_deadline, node);
	mad_deadline_clear(qp, deadline);
	deadline->expire(deadline);
	mad_qp_transmit(qp);
	return true;
}

static void receive_looped(struct mad_qp *qp)
{
	struct mad_recv *recv, *next;
	LIST_HEAD(looped);

	spin_lock_irq(&qp->lock);
	list_splice_init(&qp->looped, &looped);
	spin_unlock_irq(&qp->lock);
	list_for_each_entry_safe(recv, next, &looped, public.recv_buf.list)
		mad_receive(qp, recv);
}

void mad_timer_work(struct work_struct *work)
{
	struct mad_qp *qp = container_of(to_delayed_work(work), struct mad_qp, timer);
	ktime_t now = ktime_get();

	receive_looped(qp);
	spin_lock_irq(&qp->lock);
	while (expire_one(qp, now)) {
		spin_unlock_irq(&qp->lock);
		cond_resched();
		spin_lock_irq(&qp->lock);
	}
	spin_unlock_irq(&qp->lock);
	mad_settle(qp);

	spin_lock_irq(&qp->lock);
	mad_timer_update(qp);
	spin_unlock_irq(&qp->lock);
}

/* Reports finished sends to their agents, and frees discarded segments. */
void mad_settle(struct mad_qp *qp)
{
	struct mad_send *send;
	LIST_HEAD(garbage);

	might_sleep();

	spin_lock_irq(&qp->lock);
	while ((send = list_first_entry_or_null(&qp->finished, struct mad_send, link))) {
		struct mad_agent *agent = send->agent;
		struct ib_mad_send_wc wc = send->wc;

		list_del_init(&send->link);
		mad_agent_hold(agent);
		spin_unlock_irq(&qp->lock);

		agent->public.send_handler(&agent->public, &wc);
		mad_agent_release(agent);
		cond_resched();
		spin_lock_irq(&qp->lock);
	}
	list_splice_init(&qp->garbage, &garbage);
	spin_unlock_irq(&qp->lock);

	mad_free_segments(&garbage);
}
