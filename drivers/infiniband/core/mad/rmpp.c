// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The reliable multi-packet protocol: its packets, and the sending side.
 *
 * Each segment repeats the headers up to the class's data offset. A segment's
 * "payload" is all that follows the RMPP header, the class header included. The
 * first segment gives the payload of the whole message, and the last its own.
 */

#include "mad.h"

void rmpp_build_segment(const struct mad_send *send, u32 number, struct ib_rmpp_mad *segment)
{
	const struct ib_mad_send_buf *buf = &send->buf;
	u32 padding = buf->seg_count * buf->seg_size - buf->data_len;
	u8 flags = IB_MGMT_RMPP_FLAG_ACTIVE;
	void *bytes = segment;
	u32 payload = 0;

	memcpy(bytes, send->mad, buf->hdr_len);
	memcpy(bytes + buf->hdr_len, send->mad + buf->hdr_len + (number - 1) * buf->seg_size,
	       buf->seg_size);

	if (number == 1) {
		flags |= IB_MGMT_RMPP_FLAG_FIRST;
		payload = buf->seg_count * IB_MGMT_RMPP_DATA - padding;
	}
	if (number == buf->seg_count) {
		flags |= IB_MGMT_RMPP_FLAG_LAST;
		payload = IB_MGMT_RMPP_DATA - padding;
	}
	ib_set_rmpp_flags(&segment->rmpp_hdr, flags);
	segment->rmpp_hdr.seg_num = cpu_to_be32(number);
	segment->rmpp_hdr.paylen_newwin = cpu_to_be32(payload);
}

/* Sends a control packet, which bears the headers of @to in the other direction. */
void rmpp_answer(struct mad_qp *qp, const struct mad_recv *to, u8 type, u8 status, u32 segment,
		 u32 window)
{
	const struct ib_mad *mad = &to->packet.mad;
	struct mad_packet answer = {};

	memcpy(&answer.mad, mad, ib_get_mad_data_offset(mad->mad_hdr.mgmt_class));
	answer.mad.mad_hdr.method ^= IB_MGMT_METHOD_RESP;
	answer.rmpp.rmpp_hdr = (struct ib_rmpp_hdr){
		.rmpp_version = IB_MGMT_RMPP_VERSION,
		.rmpp_type = type,
		.rmpp_rtime_flags = IB_MGMT_RMPP_FLAG_ACTIVE,
		.rmpp_status = status,
		.seg_num = cpu_to_be32(segment),
		.paylen_newwin = cpu_to_be32(window),
	};
	ib_set_rmpp_resptime(&answer.rmpp.rmpp_hdr, IB_MGMT_RMPP_NO_RESPTIME);
	mad_reply(qp, to, &answer.mad);
}

static bool ends_transfer(const struct ib_rmpp_hdr *hdr)
{
	return hdr->rmpp_type == IB_MGMT_RMPP_TYPE_STOP ||
	       hdr->rmpp_type == IB_MGMT_RMPP_TYPE_ABORT;
}

/* Answers a packet that breaks the protocol. */
void rmpp_abort(struct mad_qp *qp, const struct mad_recv *to, u8 status)
{
	mad_count_drop(qp, IBC_MAD_MALFORMED);
	/* Two ends must not abort each other for ever. */
	if (!ends_transfer(&to->packet.rmpp.rmpp_hdr))
		rmpp_answer(qp, to, IB_MGMT_RMPP_TYPE_ABORT, status, 0, 0);
}

/* Returns the status to abort with, or 0 if the header makes sense by itself. */
u8 rmpp_check_header(const struct ib_rmpp_hdr *hdr)
{
	bool first = hdr->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_FIRST;
	u32 segment = be32_to_cpu(hdr->seg_num);

	if (hdr->rmpp_version != IB_MGMT_RMPP_VERSION)
		return IB_MGMT_RMPP_STATUS_UNV;
	if (ends_transfer(hdr))
		return 0;
	if (hdr->rmpp_type != IB_MGMT_RMPP_TYPE_DATA && hdr->rmpp_type != IB_MGMT_RMPP_TYPE_ACK)
		return IB_MGMT_RMPP_STATUS_BADT;
	if (hdr->rmpp_status)
		return IB_MGMT_RMPP_STATUS_BAD_STATUS;
	if (hdr->rmpp_type == IB_MGMT_RMPP_TYPE_ACK)
		return be32_to_cpu(hdr->paylen_newwin) < segment ? IB_MGMT_RMPP_STATUS_W2S : 0;
	return !segment || first != (segment == 1) ? IB_MGMT_RMPP_STATUS_BAD_SEG : 0;
}

static void take_ack(struct mad_send *send, const struct mad_recv *ack)
{
	const struct ib_rmpp_hdr *hdr = &ack->packet.rmpp.rmpp_hdr;
	u32 window = min_t(u32, be32_to_cpu(hdr->paylen_newwin), send->buf.seg_count);
	u32 segment = be32_to_cpu(hdr->seg_num);

	/* The peer learns that we heard it, and that its reply may begin with one segment. */
	if (segment == send->buf.seg_count && mad_send_wants_reply(send))
		rmpp_answer(send->agent->qp, ack, IB_MGMT_RMPP_TYPE_ACK, 0, 0, 1);

	if (segment <= send->acked && window <= send->window)
		return;
	if (segment > send->acked) {
		send->acked = segment;
		send->ack_retries = 0;
	}
	send->window = max(send->window, window);
	/* After a retry, the peer may already have more than was sent again. */
	send->next = max(send->next, segment + 1);
	mad_send_advance(send);
}

/* Applies a control packet to the segmented send that it answers. */
void rmpp_steer_send(struct mad_send *send, const struct mad_recv *recv)
{
	const struct ib_rmpp_hdr *hdr = &recv->packet.rmpp.rmpp_hdr;
	u8 fault = rmpp_check_header(hdr);

	if (!fault && hdr->rmpp_type == IB_MGMT_RMPP_TYPE_ACK) {
		if (be32_to_cpu(hdr->seg_num) <= send->buf.seg_count) {
			take_ack(send, recv);
			return;
		}
		fault = IB_MGMT_RMPP_STATUS_S2B;
	}
	if (fault)
		rmpp_abort(send->agent->qp, recv, fault);
	send->wc.vendor_err = fault ?: hdr->rmpp_status;
	mad_send_finish(send, IB_WC_REM_ABORT_ERR);
}
