// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Has the requests of a connected QP carried out in order, and once each. */

#include "softhca/counters.h"
#include "softhca/qp.h"
#include "softhca/srq.h"
#include "execute.h"
#include "psn.h"

#define BETWEEN_MESSAGES SHCA_OP_NONE

void shca_responder_reset(struct shca_qp *qp, u32 psn)
{
	struct shca_responder *resp = &qp->resp;

	lockdep_assert_held(&resp->lock);

	resp->expected_psn = psn;
	resp->msn = 0;
	resp->gap_reported = false;
	resp->established = false;
	resp->operation = BETWEEN_MESSAGES;
	resp->starved = false;
	resp->results = 0;
	resp->reply_count = 0;
	resp->ack_due = false;
}

bool shca_responder_use_srq(struct shca_qp *qp, u32 srq_num)
{
	struct shca_rq *rq = &qp->resp.rq;

	if (!qp->xrcd)
		return true;

	rq->srq = shca_srq_find(qp->xrcd, srq_num);
	if (!rq->srq)
		return false;

	qp->pd = rq->srq->ibsrq.pd;
	rq->pd = qp->pd;
	rq->cq = rq->srq->ibsrq.ext.cq;
	return true;
}

void shca_responder_flush(struct shca_qp *qp)
{
	struct shca_responder *resp = &qp->resp;

	if (shca_responder_use_srq(qp, resp->srq_num))
		shca_rq_flush(&resp->rq);
	if (!resp->flushed && (qp->xrcd || resp->rq.srq))
		shca_qp_raise(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	resp->flushed = true;
}

bool shca_responder_take(struct shca_qp *qp)
{
	struct shca_rq *rq = &qp->resp.rq;

	if (shca_rq_take(rq))
		return true;
	if (rq->srq && READ_ONCE(rq->srq->failed))
		shca_qp_fail_with(qp, IB_EVENT_QP_FATAL);
	return false;
}

void shca_responder_complete(struct shca_qp *qp, const struct shca_burst *request,
			     struct shca_completion *done)
{
	if (request->flags & SHCA_IMMEDIATE) {
		done->wc.wc_flags |= IB_WC_WITH_IMM;
		done->wc.ex.imm_data = request->immediate;
	} else if ((request->flags & SHCA_INVALIDATE) && !done->wc.status) {
		done->wc.wc_flags |= IB_WC_WITH_INVALIDATE;
		done->wc.ex.invalidate_rkey = ntohl(request->immediate);
	}
	done->wc.port_num = qp->attr.port_num;
	done->solicited = request->flags & SHCA_SOLICITED;
	if (shca_rq_complete(&qp->resp.rq, done))
		return;

	if (qp->xrcd)
		shca_srq_fail(qp->resp.rq.srq);
	shca_qp_fail_with(qp, IB_EVENT_QP_FATAL);
}

static bool enter_domain(struct shca_qp *qp, u32 srq_num)
{
	struct shca_responder *resp = &qp->resp;

	if (srq_num != resp->srq_num && (resp->operation != BETWEEN_MESSAGES || resp->rq.holding))
		return false;

	resp->srq_num = srq_num;
	return shca_responder_use_srq(qp, srq_num);
}

static bool fits_in(struct shca_qp *qp, const struct shca_burst *request)
{
	u8 awaited = request->flags & SHCA_FIRST ? BETWEEN_MESSAGES : request->operation;

	return qp->resp.operation == awaited && shca_burst_fits_mtu(request, qp->mtu_shift) &&
	       (!qp->xrcd || enter_domain(qp, request->srq_num));
}

/* Executes a request that has the expected PSN and, if that worked, moves past it. */
static enum shca_outcome accept(struct shca_qp *qp, struct shca_burst *request)
{
	struct shca_responder *resp = &qp->resp;
	enum shca_outcome outcome;

	outcome = fits_in(qp, request) ? shca_execute(qp, request) : SHCA_INVALID;
	if (outcome != SHCA_DONE)
		return outcome;

	resp->expected_psn += request->packets;
	resp->gap_reported = false;
	resp->starved = false;
	resp->operation = request->flags & SHCA_LAST ? BETWEEN_MESSAGES : request->operation;
	if (request->flags & SHCA_LAST)
		resp->msn++;
	return SHCA_DONE;
}

/* Only the last packet of a WRITE needs a receive, so only that one may be refused. */
static enum shca_outcome accept_all_but_last(struct shca_qp *qp, struct shca_burst *write)
{
	shca_burst_keep(write, write->packets - 1);
	return accept(qp, write) ?: SHCA_NO_RECEIVE;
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

	if (!shca_execute_again(qp, request, resp->expected_psn - behind) && !resp->ack_due)
		shca_reply_with_ack(qp, SHCA_ACK_NO_CREDITS, resp->expected_psn - 1);
	return false;
}

static void execute_reliably(struct shca_qp *qp, struct shca_burst *request, s32 ahead)
{
	struct shca_responder *resp = &qp->resp;
	enum shca_outcome outcome;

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
	if (outcome == SHCA_NO_RECEIVE && request->operation == SHCA_OP_WRITE && request->packets > 1)
		outcome = accept_all_but_last(qp, request);

	switch (outcome) {
	case SHCA_DONE:
		/* This also replaces a NAK that has not left and no longer holds. */
		if ((request->flags & SHCA_ACK_WANTED) || resp->ack_due)
			shca_reply_with_ack(qp, SHCA_ACK_NO_CREDITS, resp->expected_psn - 1);
		break;
	case SHCA_NO_RECEIVE:
		shca_count(qp->dev, SHCA_RNR_NAKS_SENT, 1);
		shca_reply_with_ack(qp, SHCA_SYNDROME_RNR | qp->attr.min_rnr_timer,
				    resp->expected_psn);
		resp->gap_reported = true;
		break;
	case SHCA_NO_PAGE:
		resp->starved = true;
		resp->gap_reported = true;
		break;
	case SHCA_INVALID:
		shca_reply_with_error(qp, SHCA_NAK_INVALID, resp->expected_psn);
		break;
	case SHCA_ACCESS_DENIED:
		shca_reply_with_error(qp, SHCA_NAK_ACCESS, resp->expected_psn);
		break;
	case SHCA_RECEIVE_FAULTY:
		shca_reply_with_error(qp, SHCA_NAK_OPERATION, resp->expected_psn);
		break;
	}
}

/* UC loses a message that it cannot take whole, and starts again with the next. */
static void execute_unreliably(struct shca_qp *qp, struct shca_burst *request, s32 ahead)
{
	struct shca_responder *resp = &qp->resp;
	enum shca_outcome outcome;

	if (request->flags & SHCA_FIRST) {
		resp->expected_psn += ahead;
		resp->operation = BETWEEN_MESSAGES;
	} else if (ahead || resp->operation == BETWEEN_MESSAGES) {
		shca_count(qp->dev, SHCA_OUT_OF_SEQUENCE, request->packets);
		resp->operation = BETWEEN_MESSAGES;
		return;
	}

	outcome = accept(qp, request);
	if (outcome != SHCA_DONE) {
		shca_count(qp->dev, outcome == SHCA_NO_RECEIVE ? SHCA_DROP_NO_BUFFER :
				    outcome == SHCA_NO_PAGE ? SHCA_DROP_NO_PAGE : SHCA_DROP_MALFORMED,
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

	if (shca_is_reliable(qp->service))
		execute_reliably(qp, request, ahead);
	else
		execute_unreliably(qp, request, ahead);
}
