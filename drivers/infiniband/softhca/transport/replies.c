// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a responder owes its peer: the data of READs, and acknowledgements. */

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
	shca_qp_fail_with(qp, syndrome == SHCA_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
							    IB_EVENT_QP_REQ_ERR);
}

static struct shca_read *nth_read(struct shca_responder *resp, u32 n)
{
	return &resp->reads[(resp->first_read + n) & resp->reads_mask];
}

static void drop_first_read(struct shca_responder *resp)
{
	resp->first_read++;
	resp->read_count--;
}

void shca_reply_with_data(struct shca_qp *qp, const struct shca_burst *request, u32 psn,
			  bool repeated)
{
	struct shca_responder *resp = &qp->resp;

	/* A requester that has gone back will ask again for all that follows. */
	while (repeated && resp->read_count) {
		const struct shca_read *read = nth_read(resp, resp->read_count - 1);

		if (!shca_psn_before(psn, read->psn + shca_packets(read->range.length, qp->mtu_shift)))
			break;
		resp->read_count--;
	}
	/* If it keeps to its limit, the oldest is a repetition that it no longer needs. */
	if (resp->read_count > resp->reads_mask)
		drop_first_read(resp);

	*nth_read(resp, resp->read_count++) = (struct shca_read){
		.range = shca_burst_range(request),
		.psn = psn,
		.repeated = repeated,
	};
}

static struct shca_burst reply(const struct shca_qp *qp, u8 operation, u8 syndrome, u32 psn)
{
	return (struct shca_burst){
		.service = SHCA_RC,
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

/* Returns the number of bytes sent. */
static u32 send_read_data(struct shca_qp *qp, struct shca_qp *requester)
{
	struct shca_responder *resp = &qp->resp;
	struct shca_read *read = nth_read(resp, 0);
	struct shca_burst data = reply(qp, SHCA_OP_READ_RESPONSE, SHCA_ACK_NO_CREDITS, read->psn);
	struct shca_extent from = {
		.pd = qp->pd,
		.sge = &read->range,
		.length = min_t(u32, read->range.length, SHCA_BURST_BYTES),
		.access = IB_ACCESS_REMOTE_READ,
	};

	if (shca_gather_begin(&from, &data.payload)) {
		/* A stray duplicate may well outlive the region, and must not end the QP. */
		if (read->repeated) {
			drop_first_read(resp);
		} else {
			resp->read_count = 0;
			shca_reply_with_error(qp, SHCA_NAK_ACCESS, read->psn);
		}
		return 0;
	}

	data.packets = shca_packets(from.length, qp->mtu_shift);
	data.flags = (read->started ? 0 : SHCA_FIRST) |
		     (from.length == read->range.length ? SHCA_LAST : 0);
	read->started = true;
	read->psn += data.packets;
	read->range.addr += from.length;
	read->range.length -= from.length;
	if (!read->range.length)
		drop_first_read(resp);

	shca_outlet_send(&resp->outlet, &data, requester);
	shca_gather_end();
	return from.length;
}

bool shca_replies_send(struct shca_qp *qp, struct shca_qp *requester)
{
	struct shca_responder *resp = &qp->resp;
	u32 sent = 0;

	lockdep_assert_held(&resp->lock);

	while (resp->read_count && sent < SHCA_BURST_BYTES)
		sent += send_read_data(qp, requester);

	if (resp->ack_due && !resp->read_count) {
		struct shca_burst ack = reply(qp, SHCA_OP_ACK, resp->ack_syndrome, resp->ack_psn);

		resp->ack_due = false;
		shca_outlet_send(&resp->outlet, &ack, requester);
	}
	shca_outlet_flush(&resp->outlet);
	return resp->read_count;
}
