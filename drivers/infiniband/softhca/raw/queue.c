// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "compat/softhca.h"
#include "softhca/counters.h"
#include "frame.h"
#include "queue.h"

void shca_raw_queue_init(struct shca_raw_queue *queue, u32 flags,
			 void (*failed)(struct shca_raw_queue *queue, bool overrun))
{
	spin_lock_init(&queue->lock);
	queue->state = IB_WQS_RESET;
	queue->flags = flags;
	queue->failed = failed;
}

void shca_raw_queue_enter(struct shca_raw_queue *queue, enum ib_wq_state state)
{
	lockdep_assert_held(&queue->lock);

	queue->state = state;
	if (state == IB_WQS_ERR)
		shca_rq_flush(&queue->rq);
	else if (state == IB_WQS_RESET)
		shca_rq_reset(&queue->rq);
}

static bool drop(struct shca_raw_queue *queue, enum shca_counter reason)
{
	shca_count(to_shca(queue->rq.pd->device), reason, 1);
	return false;
}

static bool deliver(struct shca_raw_queue *queue, const struct sk_buff *skb,
		    const struct shca_arrival *arrival)
{
	struct shca_completion done = {
		.wc.opcode = IB_WC_RECV,
		.wc.wc_flags = IB_WC_WITH_VLAN | (arrival->checksums_hold ? IB_WC_IP_CSUM_OK : 0),
		.flow_tag = arrival->flow_tag,
	};
	/* Most of it is room for fragments. */
	struct shca_frame frame __uninitialized;
	bool reported;

	if (queue->state != IB_WQS_RDY || !shca_rq_take(&queue->rq))
		return drop(queue, SHCA_DROP_NO_BUFFER);
	if (!shca_frame_restore(&frame, skb, arrival->has_fcs, queue->flags))
		return drop(queue, SHCA_DROP_MALFORMED);

	done.wc.status = shca_rq_fill(&queue->rq, &frame.bytes, false);
	if (done.wc.status == SHCA_WC_PAGE_FAULT)
		return drop(queue, SHCA_DROP_NO_PAGE);

	done.wc.byte_len = queue->rq.filled;
	done.wc.vlan_id = frame.cvlan;
	reported = shca_rq_complete(&queue->rq, &done);
	if (likely(reported && done.wc.status == IB_WC_SUCCESS))
		return true;

	shca_raw_queue_enter(queue, IB_WQS_ERR);
	queue->failed(queue, !reported);
	return false;
}

bool shca_raw_queue_put(struct shca_raw_queue *queue, const struct sk_buff *skb,
			const struct shca_arrival *arrival)
{
	bool delivered;

	spin_lock(&queue->lock);
	delivered = deliver(queue, skb, arrival);
	spin_unlock(&queue->lock);
	return delivered;
}
