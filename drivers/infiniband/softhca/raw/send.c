// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending frames. As on hardware they pass no qdisc: a batch goes straight to the
 * interface's driver, waits here while that is full, and completes once it is taken.
 */

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>

#include "softhca/counters.h"
#include "offload.h"
#include "packet_qp.h"
#include "steering.h"

/* Well below what a veth's peer may have waiting. */
#define BATCH_FRAMES	64
/* No status of a completion. Lacking memory is like lacking a page. */
#define TRY_LATER	SHCA_WC_PAGE_FAULT

/* What completing a request takes. The last of its frames has this in skb->cb. */
struct request {
	u64 wr_id;
	u32 length;
	u8 opcode;
	bool signalled;
	bool ends_here;
};

static struct request *request_of(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct request) > sizeof(skb->cb));
	return (struct request *)skb->cb;
}

static struct request loaded_request(const struct shca_raw_qp *qp)
{
	const struct shca_sq *sq = &qp->sender.sq;

	return (struct request){
		.wr_id = sq->wr.wr_id,
		.length = sq->length,
		.opcode = sq->wr.opcode == IB_WR_LSO ? IB_WC_LSO : IB_WC_SEND,
		.signalled = qp->signal_all || sq->wr.send_flags & IB_SEND_SIGNALED,
		.ends_here = true,
	};
}

static void report(struct shca_raw_qp *qp, const struct request *request, enum ib_wc_status status)
{
	struct shca_completion done = {
		.wc.wr_id = request->wr_id,
		.wc.status = status,
		.wc.opcode = request->opcode,
		.wc.byte_len = request->length,
		.wc.qp = qp->ibqp,
		.qp_num = qp->ibqp->qp_num,
	};

	if (!shca_cq_push(qp->ibqp->send_cq, &done))
		shca_raw_qp_fail(qp, true);
}

/* Ends the oldest request. Its slot is free by the time that the program hears of it. */
static void retire(struct shca_raw_qp *qp, const struct request *request, enum ib_wc_status status)
{
	struct shca_ring *ring = &qp->sender.sq.ring;

	shca_ring_consume_to(ring, shca_ring_next(ring, ring->index));
	if (request->signalled || status != IB_WC_SUCCESS)
		report(qp, request, status);
}

static enum ib_wc_status load(struct shca_raw_sender *sender)
{
	const struct softhca_send_wqe *wqe = shca_ring_slot(&sender->sq.ring, sender->next);
	enum ib_wc_status status = shca_sq_load(&sender->sq, sender->next);
	const struct softhca_send_wr *wr = &sender->sq.wr;

	if (status || wr->opcode == IB_WR_SEND)
		return status;
	if (wr->opcode != IB_WR_LSO || !wr->tso.mss || wr->tso.header_size > SOFTHCA_MAX_TSO_HEADER)
		return IB_WC_LOC_QP_OP_ERR;

	memcpy(sender->tso_header, wqe->tso_header, wr->tso.header_size);
	return sender->sq.length > SOFTHCA_MAX_TSO ? IB_WC_LOC_LEN_ERR : IB_WC_SUCCESS;
}

/* Softirqs are off, so a frame that fits a page can come from the caches of NAPI. */
static struct sk_buff *alloc_frame(struct net_device *ndev, u32 length)
{
	u32 headroom = max_t(u32, LL_RESERVED_SPACE(ndev), NET_SKB_PAD) + NET_IP_ALIGN;
	u32 room = headroom + max_t(u32, length, ETH_ZLEN) + ndev->needed_tailroom;
	u32 size = SKB_DATA_ALIGN(room) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	struct sk_buff *skb;
	void *head;

	if (size > PAGE_SIZE) {
		skb = alloc_skb(room, GFP_ATOMIC | __GFP_NOWARN);
	} else {
		head = napi_alloc_frag(size);
		skb = head ? napi_build_skb(head, size) : NULL;
		if (head && !skb)
			skb_free_frag(head);
	}
	if (!skb)
		return NULL;

	skb->dev = ndev;
	skb_reserve(skb, headroom);
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, ETH_HLEN);
	return skb;
}

/* Appends the next @length bytes of the loaded request. */
static enum ib_wc_status gather(struct shca_raw_qp *qp, struct sk_buff *skb, u32 length)
{
	struct shca_raw_sender *sender = &qp->sender;
	struct shca_extent from = {
		qp->ibqp->pd, &sender->accessor, sender->sq.sge, sender->framed, length,
		SHCA_ACCESS_LOCAL_READ
	};
	struct iov_iter bytes;
	int err;

	if (sender->sq.is_inline) {
		skb_put_data(skb, sender->sq.inline_data, length);
		return IB_WC_SUCCESS;
	}

	err = shca_gather_begin(&from, &bytes);
	if (!err) {
		WARN_ON_ONCE(_copy_from_iter(skb_put(skb, length), length, &bytes) != length);
		shca_gather_end();
	}
	return shca_local_status(err);
}

/* The MTU does not count the Ethernet header, or up to two tags. */
static bool fits_mtu(const struct sk_buff *skb)
{
	int excess = skb->len - ETH_HLEN - READ_ONCE(skb->dev->mtu);
	const __be16 *type = (const __be16 *)(skb->data + 2 * ETH_ALEN);

	for (; excess > 0; excess -= VLAN_HLEN, type += VLAN_HLEN / sizeof(*type))
		if (excess > 2 * VLAN_HLEN || (const u8 *)(type + 1) > skb_tail_pointer(skb) ||
		    !eth_type_vlan(*type))
			return false;
	return true;
}

static enum ib_wc_status fill_frame(struct shca_raw_qp *qp, struct sk_buff *skb,
				    struct shca_segment *segment, u32 length)
{
	const struct softhca_send_wr *wr = &qp->sender.sq.wr;
	enum ib_wc_status status;

	skb_put_data(skb, qp->sender.tso_header, segment->header_size);
	status = gather(qp, skb, length);
	if (status)
		return status;
	if (!fits_mtu(skb))
		return IB_WC_LOC_LEN_ERR;

	if (wr->opcode == IB_WR_LSO) {
		if (!shca_finish_segment(skb, segment))
			return IB_WC_LOC_QP_OP_ERR;
	} else if (wr->send_flags & IB_SEND_IP_CSUM) {
		shca_set_checksums(skb);
	}

	if (skb->len < ETH_ZLEN)
		skb_put_zero(skb, ETH_ZLEN - skb->len);
	skb->protocol = eth_proto_is_802_3(eth_hdr(skb)->h_proto) ? eth_hdr(skb)->h_proto :
								    htons(ETH_P_802_2);
	return IB_WC_SUCCESS;
}

/* Not once the interface has left for another namespace. It waits for RCU on its way. */
static bool has_the_port(const struct shca_raw_qp *qp)
{
	return READ_ONCE(qp->dev->attached) && dev_net(qp->dev->ndev)->net_cookie == qp->net;
}

/* Makes the next frame of the loaded request, which has only one unless it is a large send. */
static enum ib_wc_status add_frame(struct shca_raw_qp *qp)
{
	struct shca_raw_sender *sender = &qp->sender;
	const struct softhca_send_wr *wr = &sender->sq.wr;
	struct shca_segment segment = { .offset = sender->framed, .last = true };
	u32 length = sender->sq.length - sender->framed;
	enum ib_wc_status status;
	struct sk_buff *skb;

	if (wr->opcode == IB_WR_LSO) {
		segment.header_size = wr->tso.header_size;
		segment.number = sender->framed / wr->tso.mss;
		segment.last = length <= wr->tso.mss;
		length = min_t(u32, length, wr->tso.mss);
	}
	if (segment.header_size + length < ETH_HLEN || length > SHCA_BURST_BYTES)
		return IB_WC_LOC_LEN_ERR;

	skb = alloc_frame(qp->dev->ndev, segment.header_size + length);
	if (!skb)
		return TRY_LATER;
	status = fill_frame(qp, skb, &segment, length);
	if (status) {
		kfree_skb(skb);
		return status;
	}

	if (has_the_port(qp))
		shca_steering_loop_back(qp, skb);
	if (segment.last) {
		*request_of(skb) = loaded_request(qp);
		sender->next = shca_ring_next(&sender->sq.ring, sender->next);
	}
	sender->framed = segment.last ? 0 : sender->framed + length;
	__skb_queue_tail(&sender->frames, skb);
	return IB_WC_SUCCESS;
}

static bool has_requests(const struct shca_raw_qp *qp)
{
	const struct shca_raw_sender *sender = &qp->sender;

	return sender->framed || (READ_ONCE(qp->state) == IB_QPS_RTS &&
				  sender->next != shca_ring_producer(&sender->sq.ring));
}

/* Stops at a request that fails, and leaves it loaded. */
static enum ib_wc_status make_batch(struct shca_raw_qp *qp)
{
	struct shca_raw_sender *sender = &qp->sender;
	enum ib_wc_status status = IB_WC_SUCCESS;

	while (!status && skb_queue_len(&sender->frames) < BATCH_FRAMES && has_requests(qp))
		status = (sender->framed ? IB_WC_SUCCESS : load(sender)) ?: add_frame(qp);
	return status;
}

/* Without @txq, the frames are lost as they are on a port whose link is down. */
static void hand_over(struct shca_raw_qp *qp, struct netdev_queue *txq, u16 txq_number)
{
	struct sk_buff_head *frames = &qp->sender.frames;
	struct net_device *ndev = qp->dev->ndev;
	struct sk_buff *skb;

	/* A driver that stops its queue sends what it was holding back for more. */
	while (!(txq && netif_tx_queue_stopped(txq)) && (skb = __skb_dequeue(frames))) {
		struct request request = *request_of(skb);
		int result = NET_XMIT_DROP;

		if (txq) {
			*request_of(skb) = (struct request){};
			skb_set_queue_mapping(skb, txq_number);
			dev_queue_xmit_nit(skb, ndev);
			result = netdev_start_xmit(skb, ndev, txq, !skb_queue_empty(frames));
		} else {
			kfree_skb(skb);
		}
		if (!dev_xmit_complete(result)) {
			*request_of(skb) = request;
			__skb_queue_head(frames, skb);
			return;
		}

		if (net_xmit_eval(result))
			shca_count(qp->dev, SHCA_TX_DROPPED, 1);
		if (request.ends_here)
			retire(qp, &request, IB_WC_SUCCESS);
	}
}

static void transmit(struct shca_raw_qp *qp)
{
	struct net_device *ndev = qp->dev->ndev;
	struct netdev_queue *txq;
	u16 number;

	if (!netif_running(ndev) || !netif_carrier_ok(ndev) || !has_the_port(qp)) {
		hand_over(qp, NULL, 0);
		return;
	}

	/* One queue for each QP keeps its frames in order. */
	number = qp->ibqp->qp_num % READ_ONCE(ndev->real_num_tx_queues);
	txq = netdev_get_tx_queue(ndev, number);
	HARD_TX_LOCK(ndev, txq, smp_processor_id());
	if (!netif_xmit_frozen_or_stopped(txq))
		hand_over(qp, txq, number);
	HARD_TX_UNLOCK(ndev, txq);
}

static void forget_frames(struct shca_raw_sender *sender)
{
	lockdep_assert_held(&sender->lock);

	__skb_queue_purge(&sender->frames);
	shca_fault_forget(&sender->accessor);
	sender->next = sender->sq.ring.index;
	sender->framed = 0;
}

void shca_raw_sender_flush(struct shca_raw_qp *qp)
{
	struct shca_sq *sq = &qp->sender.sq;
	u32 end;

	/* What is posted from here on comes with a doorbell. */
	shca_sq_set_awake(&qp->sender.sq, false);
	for (end = shca_ring_producer(&sq->ring); sq->ring.index != end;) {
		struct request request;

		shca_sq_load(sq, sq->ring.index);
		request = loaded_request(qp);
		retire(qp, &request, IB_WC_WR_FLUSH_ERR);
	}
	forget_frames(&qp->sender);
}

void shca_raw_sender_reset(struct shca_raw_qp *qp)
{
	struct shca_ring *ring = &qp->sender.sq.ring;

	shca_sq_set_awake(&qp->sender.sq, false);
	shca_ring_consume_to(ring, shca_ring_producer(ring));
	forget_frames(&qp->sender);
}

/* Receiving goes on, and the program may take the QP back to RTS. */
static void fail_request(struct shca_raw_qp *qp, enum ib_qp_state state, enum ib_wc_status status)
{
	struct request request = loaded_request(qp);

	cmpxchg(&qp->state, state, IB_QPS_SQE);
	retire(qp, &request, status);
	shca_raw_sender_flush(qp);
}

static enum shca_send_progress send_batch(struct shca_raw_qp *qp, enum ib_qp_state state)
{
	struct shca_raw_sender *sender = &qp->sender;
	enum ib_wc_status status = make_batch(qp);

	if (!skb_queue_empty(&sender->frames))
		transmit(qp);
	/* Completions keep their order, so a failure waits too, and is then met again. */
	if (!skb_queue_empty(&sender->frames) || status == TRY_LATER) {
		shca_sq_set_awake(&sender->sq, true);
		return SHCA_SEND_WAITING;
	}
	if (status) {
		fail_request(qp, state, status);
		return SHCA_SEND_IDLE;
	}

	/* The last look at the ring must come after the flag is gone. */
	if (sender->sq.awake && !has_requests(qp))
		shca_sq_set_awake(&sender->sq, false);
	if (has_requests(qp)) {
		shca_sq_set_awake(&sender->sq, true);
		return SHCA_SEND_MORE;
	}
	return SHCA_SEND_IDLE;
}

enum shca_send_progress shca_raw_sender_run(struct shca_raw_qp *qp)
{
	enum shca_send_progress progress = SHCA_SEND_IDLE;
	enum ib_qp_state state;

	/* Interfaces' drivers expect both kinds of RCU. */
	rcu_read_lock_bh();
	rcu_read_lock();
	spin_lock(&qp->sender.lock);
	state = READ_ONCE(qp->state);
	if (state == IB_QPS_RTS || state == IB_QPS_SQD)
		progress = send_batch(qp, state);
	else if (state == IB_QPS_SQE || state == IB_QPS_ERR)
		shca_raw_sender_flush(qp);
	spin_unlock(&qp->sender.lock);
	rcu_read_unlock();
	rcu_read_unlock_bh();
	return progress;
}
