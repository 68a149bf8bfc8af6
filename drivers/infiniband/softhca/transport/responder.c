// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Carries out the requests of a connected QP, in order and once each. */

#include "softhca/counters.h"
#include "softhca/mr.h"
#include "softhca/qp.h"
#include "psn.h"

#define BETWEEN_MESSAGES SHCA_OP_UNSUPPORTED

enum outcome {
	DONE,
	NO_RECEIVE,
	INVALID,
	ACCESS_DENIED,
	/* These two have completed the receive with an error. */
	RECEIVE_TOO_SHORT,
	RECEIVE_FAULTY,
};

void shca_responder_reset(struct shca_qp *qp, u32 psn)
{
	struct shca_responder *resp = &qp->resp;

	lockdep_assert_held(&resp->lock);

	resp->expected_psn = psn;
	resp->msn = 0;
	resp->gap_reported = false;
	resp->established = false;
	resp->operation = BETWEEN_MESSAGES;
	resp->read_count = 0;
	resp->ack_due = false;
}

void shca_responder_complete(struct shca_qp *qp, const struct shca_burst *request,
			     struct shca_completion *done)
{
	if (request->flags & SHCA_IMMEDIATE) {
		done->wc.wc_flags |= IB_WC_WITH_IMM;
		done->wc.ex.imm_data = request->immediate;
	}
	done->solicited = request->flags & SHCA_SOLICITED;
	if (!shca_rq_complete(&qp->resp.rq, done))
		shca_qp_fail_with(qp, IB_EVENT_QP_FATAL);
}

static void complete_receive(struct shca_qp *qp, const struct shca_burst *request,
			     enum ib_wc_opcode opcode, enum ib_wc_status status, u32 length)
{
	struct shca_completion done = {
		.wc.status = status,
		.wc.opcode = opcode,
		.wc.byte_len = length,
		.wc.src_qp = qp->attr.dest_qp_num,
	};

	shca_responder_complete(qp, request, &done);
}

static enum outcome execute_send(struct shca_qp *qp, struct shca_burst *send)
{
	struct shca_rq *rq = &qp->resp.rq;
	enum ib_wc_status status;

	if ((send->flags & SHCA_FIRST) && !shca_rq_take(rq))
		return NO_RECEIVE;

	status = shca_rq_fill(rq, &send->payload, send->flags & SHCA_LAST);
	if (status)
		shca_qp_fail(qp);
	if (status || (send->flags & SHCA_LAST))
		complete_receive(qp, send, IB_WC_RECV, status, rq->filled);

	if (status == IB_WC_LOC_LEN_ERR)
		return RECEIVE_TOO_SHORT;
	return status ? RECEIVE_FAULTY : DONE;
}

static enum outcome execute_write(struct shca_qp *qp, struct shca_burst *write)
{
	struct shca_responder *resp = &qp->resp;
	bool last = write->flags & SHCA_LAST;
	struct shca_extent to = {
		.pd = qp->pd,
		.sge = &resp->write_range,
		.length = shca_burst_length(write),
		.access = IB_ACCESS_REMOTE_WRITE,
	};
	u32 left;

	if (write->flags & SHCA_FIRST) {
		if (!(qp->attr.qp_access_flags & IB_ACCESS_REMOTE_WRITE) ||
		    write->remote.length > SHCA_MAX_MESSAGE)
			return INVALID;
		resp->write_range = shca_burst_range(write);
		resp->written = 0;
	}

	left = resp->write_range.length - resp->written;
	if (last ? to.length != left : to.length >= left)
		return INVALID;
	if ((write->flags & SHCA_IMMEDIATE) && !shca_rq_take(&resp->rq))
		return NO_RECEIVE;

	to.offset = resp->written;
	if (shca_scatter(&to, &write->payload, last))
		return ACCESS_DENIED;

	resp->written += to.length;
	if (write->flags & SHCA_IMMEDIATE)
		complete_receive(qp, write, IB_WC_RECV_RDMA_WITH_IMM, IB_WC_SUCCESS, resp->written);
	return DONE;
}

static bool read_is_valid(const struct shca_qp *qp, const struct shca_burst *read)
{
	return qp->service == SHCA_RC && (qp->attr.qp_access_flags & IB_ACCESS_REMOTE_READ) &&
	       qp->attr.max_dest_rd_atomic && read->remote.length <= SHCA_MAX_MESSAGE &&
	       !shca_burst_length(read);
}

static enum outcome execute_read(struct shca_qp *qp, struct shca_burst *read)
{
	struct ib_sge range = shca_burst_range(read);

	if (!read_is_valid(qp, read))
		return INVALID;

	/* Sending the data checks the key again, but later requests must not overtake a refusal. */
	if (range.length) {
		struct shca_mr *mr = shca_mr_get(qp->pd, &range, IB_ACCESS_REMOTE_READ);

		if (!mr)
			return ACCESS_DENIED;
		shca_mr_put(mr);
	}

	shca_reply_with_data(qp, read, qp->resp.expected_psn, false);
	/* A READ takes the PSNs of its response, which also acknowledges it. */
	read->packets = shca_packets(read->remote.length, qp->mtu_shift);
	read->flags &= ~SHCA_ACK_WANTED;
	return DONE;
}

static enum outcome execute(struct shca_qp *qp, struct shca_burst *request)
{
	u8 awaited = request->flags & SHCA_FIRST ? BETWEEN_MESSAGES : request->operation;

	if (qp->resp.operation != awaited || !shca_burst_fits_mtu(request, qp->mtu_shift))
		return INVALID;

	switch (request->operation) {
	case SHCA_OP_SEND:
		return execute_send(qp, request);
	case SHCA_OP_WRITE:
		return execute_write(qp, request);
	case SHCA_OP_READ:
		return execute_read(qp, request);
	default:
		return INVALID;
	}
}

/* Executes a request that has the expected PSN and, if that worked, moves past it. */
static enum outcome accept(struct shca_qp *qp, struct shca_burst *request)
{
	struct shca_responder *resp = &qp->resp;
	enum outcome outcome = execute(qp, request);

	if (outcome != DONE)
		return outcome;

	resp->expected_psn += request->packets;
	resp->gap_reported = false;
	resp->operation = request->flags & SHCA_LAST ? BETWEEN_MESSAGES : request->operation;
	if (request->flags & SHCA_LAST)
		resp->msn++;
	return DONE;
}

/* Only the last packet of a WRITE needs a receive, so only that one may be refused. */
static enum outcome accept_all_but_last(struct shca_qp *qp, struct shca_burst *write)
{
	write->flags &= SHCA_FIRST;
	write->packets--;
	iov_iter_truncate(&write->payload, write->packets * write->stride);
	return accept(qp, write) ?: NO_RECEIVE;
}

/* Returns true if the burst also holds new packets, and leaves just those in it. */
static bool answer_duplicate(struct shca_qp *qp, struct shca_burst *request, u32 behind)
{
	struct shca_responder *resp = &qp->resp;

	shca_count(qp->dev, SHCA_DUPLICATES, min(behind, request->packets));
	if (behind < request->packets) {
		shca_burst_skip(request, behind);
		return true;
	}

	if (request->operation != SHCA_OP_READ) {
		if (!resp->ack_due)
			shca_reply_with_ack(qp, SHCA_ACK_NO_CREDITS, resp->expected_psn - 1);
	} else if (read_is_valid(qp, request) &&
		   shca_packets(request->remote.length, qp->mtu_shift) <= behind) {
		shca_reply_with_data(qp, request, resp->expected_psn - behind, true);
	}
	return false;
}

static void execute_reliably(struct shca_qp *qp, struct shca_burst *request, s32 ahead)
{
	struct shca_responder *resp = &qp->resp;
	enum outcome outcome;

	if (ahead > 0) {
		shca_count(qp->dev, SHCA_OUT_OF_SEQUENCE, request->packets);
		if (!resp->gap_reported)
			shca_reply_with_ack(qp, SHCA_NAK_SEQUENCE, resp->expected_psn);
		resp->gap_reported = true;
		return;
	}
	if (ahead < 0 && !answer_duplicate(qp, request, -ahead))
		return;

	outcome = accept(qp, request);
	if (outcome == NO_RECEIVE && request->operation == SHCA_OP_WRITE && request->packets > 1)
		outcome = accept_all_but_last(qp, request);

	switch (outcome) {
	case DONE:
		/* This also replaces a NAK that has not left and no longer holds. */
		if ((request->flags & SHCA_ACK_WANTED) || resp->ack_due)
			shca_reply_with_ack(qp, SHCA_ACK_NO_CREDITS, resp->expected_psn - 1);
		break;
	case NO_RECEIVE:
		shca_count(qp->dev, SHCA_RNR_NAKS_SENT, 1);
		shca_reply_with_ack(qp, SHCA_SYNDROME_RNR | qp->attr.min_rnr_timer,
				    resp->expected_psn);
		resp->gap_reported = true;
		break;
	case INVALID:
	case RECEIVE_TOO_SHORT:
		shca_reply_with_error(qp, SHCA_NAK_INVALID, resp->expected_psn);
		break;
	case ACCESS_DENIED:
		shca_reply_with_error(qp, SHCA_NAK_ACCESS, resp->expected_psn);
		break;
	case RECEIVE_FAULTY:
		shca_reply_with_error(qp, SHCA_NAK_OPERATION, resp->expected_psn);
		break;
	}
}

/* UC loses a message that it cannot take whole, and starts again with the next. */
static void execute_unreliably(struct shca_qp *qp, struct shca_burst *request, s32 ahead)
{
	struct shca_responder *resp = &qp->resp;
	enum outcome outcome;

	if (request->flags & SHCA_FIRST) {
		resp->expected_psn += ahead;
		resp->operation = BETWEEN_MESSAGES;
	} else if (ahead || resp->operation == BETWEEN_MESSAGES) {
		shca_count(qp->dev, SHCA_OUT_OF_SEQUENCE, request->packets);
		resp->operation = BETWEEN_MESSAGES;
		return;
	}

	outcome = accept(qp, request);
	if (outcome != DONE) {
		shca_count(qp->dev, outcome == NO_RECEIVE ? SHCA_DROP_NO_BUFFER : SHCA_DROP_MALFORMED,
			   request->packets);
		resp->operation = BETWEEN_MESSAGES;
	}
}

void shca_responder_execute(struct shca_qp *qp, struct shca_burst *request)
{
	struct shca_responder *resp = &qp->resp;
	s32 ahead = shca_psn_distance(request->psn, resp->expected_psn);

	lockdep_assert_held(&resp->lock);

	if (unlikely(!resp->established)) {
		resp->established = true;
		if (shca_qp_state(qp) == IB_QPS_RTR)
			shca_qp_raise(qp, IB_EVENT_COMM_EST);
	}

	if (qp->service == SHCA_RC)
		execute_reliably(qp, request, ahead);
	else
		execute_unreliably(qp, request, ahead);
}
