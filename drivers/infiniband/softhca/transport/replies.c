// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a responder owes its peer: the responses of READs and their kin, and acknowledgements. */

#include "softhca/counters.h"
#include "softhca/qp.h"
#include "psn.h"

void shca_reply_with_ack(struct shca_qp *qp, u8 syndrome, u32 psn)
{
	qp->resp.ack_due = true;
	qp->resp.ack_syndrome = syndrome;
	qp->resp.ack_psn = psn;
}

void shca_reply_with_error(struct shca_qp *qp, u8 syndrome, u32 psn)
{
	shca_count(qp->dev, SHCA_ERROR_NAKS_SENT, 1);
	shca_reply_with_ack(qp, syndrome, psn);
	qp->resp.starved = false;
	shca_qp_fail_with(qp, syndrome == SHCA_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
							    IB_EVENT_QP_REQ_ERR);
}

static struct shca_reply *nth_reply(struct shca_responder *resp, u32 n)
{
	return &resp->resources[(resp->first_reply + n) & resp->resources_mask].reply;
}

static void drop_first_reply(struct shca_responder *resp)
{
	resp->first_reply++;
	resp->reply_count--;
}

/* A QP whose send queue is drained for this change still answers requests. */
void shca_replies_grow(struct shca_qp *qp, struct shca_resource **resources, u32 mask)
{
	struct shca_responder *resp = &qp->resp;
	u32 slot;

	if (resp->resources && mask <= resp->resources_mask)
		return;

	/* Repeating the old rings puts each of their entries where its number leads. */
	for (slot = 0; resp->resources && slot <= mask; slot++)
		(*resources)[slot] = resp->resources[slot & resp->resources_mask];
	swap(resp->resources, *resources);
	resp->resources_mask = mask;
}

void shca_reply_with(struct shca_qp *qp, const struct shca_reply *reply)
{
	struct shca_responder *resp = &qp->resp;
	bool repeated = reply->repeated;

	/* A requester that has gone back will ask again for all that follows. */
	while (reply->repeated && resp->reply_count) {
		const struct shca_reply *last = nth_reply(resp, resp->reply_count - 1);

		if (!shca_psn_before(reply->psn,
				     last->psn + shca_packets(last->range.length, qp->mtu_shift)))
			break;
		/* What was never answered is no stray duplicate, and may still have to be refused. */
		repeated &= last->repeated || last->psn != reply->psn;
		resp->reply_count--;
	}
	/* If it keeps to its limit, the oldest is a repetition that it no longer needs. */
	if (resp->reply_count > resp->resources_mask)
		drop_first_reply(resp);

	*nth_reply(resp, resp->reply_count) = *reply;
	nth_reply(resp, resp->reply_count++)->repeated = repeated;
}

static struct shca_burst response(const struct shca_qp *qp, u8 operation, u8 syndrome, u32 psn)
{
	return (struct shca_burst){
		.service = qp->service,
		.operation = operation,
		.flags = SHCA_FIRST | SHCA_LAST,
		.syndrome = syndrome,
		.dest_qpn = qp->attr.dest_qp_num,
		.psn = psn,
		.packets = 1,
		.stride = BIT(qp->mtu_shift),
		.msn = qp->resp.msn,
	};
}

static int send_result(struct shca_qp *qp, const struct shca_reply *reply,
		       struct shca_qp *requester)
{
	struct shca_burst result = response(qp, SHCA_OP_ATOMIC_ACK, SHCA_ACK_NO_CREDITS, reply->psn);

	result.operand = reply->original;
	drop_first_reply(&qp->resp);
	shca_outlet_send(&qp->resp.outlet, &result, requester);
	return 0;
}

static int gather_data(struct shca_qp *qp, const struct shca_reply *reply, struct iov_iter *data)
{
	struct shca_extent from;

	if (!shca_responder_use_srq(qp, reply->srq_num))
		return -EACCES;

	from = shca_peer_extent(qp, &reply->range, min_t(u32, reply->range.length, SHCA_BURST_BYTES),
				IB_ACCESS_REMOTE_READ);
	return shca_gather_begin(&from, data);
}

/* Returns the number of bytes sent, or -EAGAIN while a page is missing. */
static int send_data(struct shca_qp *qp, struct shca_reply *reply, struct shca_qp *requester)
{
	struct shca_burst data = response(qp, SHCA_OP_READ_RESPONSE, SHCA_ACK_NO_CREDITS, reply->psn);
	struct shca_responder *resp = &qp->resp;
	int err = gather_data(qp, reply, &data.payload);
	u32 length;

	if (err == -EAGAIN)
		return err;
	if (err) {
		/* A stray duplicate may well outlive the region, and must not end the QP. */
		if (reply->repeated) {
			drop_first_reply(resp);
		} else {
			resp->reply_count = 0;
			shca_reply_with_error(qp, SHCA_NAK_ACCESS, reply->psn);
		}
		return 0;
	}

	length = shca_burst_length(&data);
	data.packets = shca_packets(length, qp->mtu_shift);
	data.flags = (reply->started ? 0 : SHCA_FIRST) |
		     (length == reply->range.length ? SHCA_LAST : 0);
	reply->started = true;
	reply->psn += data.packets;
	reply->range.addr += length;
	reply->range.length -= length;
	if (!reply->range.length)
		drop_first_reply(resp);

	shca_outlet_send(&resp->outlet, &data, requester);
	shca_gather_end();
	return length;
}

bool shca_replies_send(struct shca_qp *qp, struct shca_qp *requester)
{
	struct shca_responder *resp = &qp->resp;
	int moved = 0, budget = SHCA_BURST_BYTES;

	lockdep_assert_held(&resp->lock);

	/* An RNR NAK would use up retries that the program allowed for its own lateness. */
	if (unlikely(resp->starved) && !shca_fault_pending(&resp->rq.accessor)) {
		resp->starved = false;
		shca_reply_with_ack(qp, SHCA_NAK_SEQUENCE, resp->expected_psn);
	}

	for (; resp->reply_count && budget > 0 && moved >= 0; budget -= moved) {
		struct shca_reply *reply = nth_reply(resp, 0);

		moved = reply->atomic ? send_result(qp, reply, requester) :
					send_data(qp, reply, requester);
	}

	if (resp->ack_due && !resp->reply_count) {
		struct shca_burst ack = response(qp, SHCA_OP_ACK, resp->ack_syndrome, resp->ack_psn);

		resp->ack_due = false;
		shca_outlet_send(&resp->outlet, &ack, requester);
	}
	shca_outlet_flush(&resp->outlet);
	return resp->reply_count && moved >= 0;
}
