// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a requester makes of acknowledgements, other responses and silence. */

#include "compat/softhca.h"
#include "softhca/counters.h"
#include "softhca/qp.h"
#include "migration.h"
#include "psn.h"

static struct shca_request *oldest(struct shca_requester *req)
{
	return &req->requests[req->sq.ring.index];
}

static void move_cursor_to_acked(struct shca_requester *req)
{
	req->cursor = req->sq.ring.index;
	req->cursor_psn = req->acked_psn;
	req->reads_pending = 0;
}

static void rewind(struct shca_requester *req)
{
	move_cursor_to_acked(req);
	req->rewound = true;
}

static void note_gap(struct shca_requester *req)
{
	if (req->rewound)
		return;

	shca_recovery_loss(&req->recovery);
	rewind(req);
}

/* @packets more of the oldest request have arrived. */
static void progress(struct shca_qp *qp, u32 packets)
{
	struct shca_requester *req = &qp->req;
	const struct shca_request *request = oldest(req);

	req->acked_psn += packets;
	req->rewound = false;
	shca_recovery_progress(&req->recovery, packets, req->acked_psn);
	if (req->acked_psn == request->psn + request->packets) {
		shca_requester_complete(qp, IB_WC_SUCCESS);
		shca_requester_complete_executed(qp);
	}

	/* The first copy got through after all, so the retransmission can skip it. */
	if (shca_psn_before(req->cursor_psn, req->acked_psn)) {
		shca_recovery_false_alarm(&req->recovery);
		move_cursor_to_acked(req);
	}
}

void shca_requester_acknowledge(struct shca_qp *qp, u32 psn)
{
	struct shca_requester *req = &qp->req;

	while (shca_psn_before(req->acked_psn, psn)) {
		const struct shca_request *request = oldest(req);

		if (shca_verbs[request->opcode].response) {
			note_gap(req);
			return;
		}
		progress(qp, min(psn - req->acked_psn,
				 request->psn + request->packets - req->acked_psn));
	}
}

static enum ib_wc_status place_data(struct shca_qp *qp, struct shca_burst *data)
{
	struct shca_extent to = shca_own_extent(qp, IB_ACCESS_LOCAL_WRITE);
	struct shca_requester *req = &qp->req;
	const struct shca_request *request = oldest(req);
	/* An atomic write's bytes went the other way. */
	u32 length = request->opcode == IB_WR_ATOMIC_WRITE ? 0 : request->length;
	u32 first = req->acked_psn - request->psn;

	to.offset = first << qp->mtu_shift;
	to.length = shca_burst_length(data);
	if (shca_verbs[request->opcode].response != data->operation ||
	    data->packets > request->packets - first ||
	    to.length != min(length - to.offset, data->packets << qp->mtu_shift))
		return IB_WC_BAD_RESP_ERR;

	return shca_requester_load(qp, req->sq.ring.index) ?:
	       shca_local_status(shca_scatter(&to, &data->payload, to.offset + to.length == length));
}

/*
 * The PSN alone places the data: responders differ in how they mark the first
 * packet of a repeated READ.
 */
static void take_data(struct shca_qp *qp, struct shca_burst *data, u32 psn)
{
	struct shca_requester *req = &qp->req;
	u32 cut = SHCA_BURST_BYTES >> qp->mtu_shift;
	const struct shca_request *request;
	enum ib_wc_status status;
	u32 first, end;

	shca_requester_acknowledge(qp, psn);
	if (shca_psn_before(req->acked_psn, psn) ||
	    !shca_psn_before(req->acked_psn, psn + data->packets))
		return;
	if (psn != req->acked_psn)
		shca_burst_skip(data, req->acked_psn - psn);

	status = place_data(qp, data);
	if (status == SHCA_WC_PAGE_FAULT) {
		rewind(req);
		shca_requester_await_pages(qp);
		return;
	}
	if (status) {
		shca_requester_complete(qp, status);
		return;
	}

	/* Each cut that was passed, and the end, finishes one READ request. */
	request = oldest(req);
	first = req->acked_psn - request->psn;
	end = first + data->packets;
	req->reads_pending -= min(req->reads_pending,
				  (end == request->packets ? DIV_ROUND_UP(end, cut) : end / cut) -
				  first / cut);
	progress(qp, data->packets);
}

static void take_atomic_result(struct shca_qp *qp, struct shca_burst *result, u32 psn)
{
	struct kvec original = { &result->operand, sizeof(result->operand) };

	iov_iter_kvec(&result->payload, ITER_SOURCE, &original, 1, original.iov_len);
	take_data(qp, result, psn);
}

/* Unlike a response beyond a gap, this comes once, and may be all that the peer will say. */
static void take_sequence_error(struct shca_requester *req)
{
	note_gap(req);
	rewind(req);
}

static void wait_until_ready(struct shca_qp *qp, u8 rnr_timer)
{
	struct shca_requester *req = &qp->req;
	u64 wait_ns;

	if (req->waiting == SHCA_TIMER_RNR)
		return;

	wait_ns = shca_recovery_not_ready(&req->recovery, rnr_timer, qp->attr.rnr_retry);
	if (!wait_ns) {
		shca_requester_complete(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}

	rewind(req);
	req->waiting = SHCA_TIMER_RNR;
	hrtimer_start(&req->timer, wait_ns, HRTIMER_MODE_REL_SOFT);
}

static void take_refusal(struct shca_qp *qp, u8 syndrome, u32 psn)
{
	struct shca_requester *req = &qp->req;

	/* It stops short at a request whose response was lost. That is asked for again first. */
	shca_requester_acknowledge(qp, psn);
	if (psn != req->acked_psn)
		return;

	if ((syndrome & SHCA_SYNDROME_KIND) == SHCA_SYNDROME_RNR)
		wait_until_ready(qp, syndrome & ~SHCA_SYNDROME_KIND);
	else if (syndrome == SHCA_NAK_SEQUENCE)
		take_sequence_error(req);
	else if (syndrome == SHCA_NAK_INVALID)
		shca_requester_complete(qp, IB_WC_REM_INV_REQ_ERR);
	else if (syndrome == SHCA_NAK_ACCESS)
		shca_requester_complete(qp, IB_WC_REM_ACCESS_ERR);
	else if (syndrome == SHCA_NAK_OPERATION)
		shca_requester_complete(qp, IB_WC_REM_OP_ERR);
	else
		shca_count(qp->dev, SHCA_DROP_MALFORMED, 1);
}

void shca_requester_respond(struct shca_qp *qp, struct shca_burst *response)
{
	struct shca_requester *req = &qp->req;
	u32 psn = shca_psn_expand(response->psn, req->acked_psn);

	lockdep_assert_held(&req->lock);

	if (shca_psn_before(req->sent_psn, psn + response->packets))
		shca_count(qp->dev, SHCA_OUT_OF_SEQUENCE, response->packets);
	else if (response->operation == SHCA_OP_READ_RESPONSE)
		take_data(qp, response, psn);
	else if (response->operation == SHCA_OP_ATOMIC_ACK)
		take_atomic_result(qp, response, psn);
	else if ((response->syndrome & SHCA_SYNDROME_KIND) == SHCA_SYNDROME_ACK)
		shca_requester_acknowledge(qp, psn + 1);
	else
		take_refusal(qp, response->syndrome, psn);
}

static void give_up_path(struct shca_qp *qp)
{
	if (READ_ONCE(qp->attr.path_mig_state) == IB_MIG_MIGRATED) {
		shca_requester_complete(qp, IB_WC_RETRY_EXC_ERR);
		return;
	}
	spin_lock(&qp->resp.lock);
	shca_qp_migrate(qp);
	spin_unlock(&qp->resp.lock);
	rewind(&qp->req);
}

static void end_ack_period(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	switch (shca_recovery_end_period(&req->recovery, qp->attr.timeout, qp->attr.retry_cnt)) {
	case SHCA_KEEP_WAITING:
		break;
	case SHCA_RETRY:
		shca_count(qp->dev, SHCA_TIMEOUTS, 1);
		fallthrough;
	case SHCA_RETRY_EARLY:
		rewind(req);
		break;
	case SHCA_GIVE_UP:
		shca_count(qp->dev, SHCA_TIMEOUTS, 1);
		give_up_path(qp);
		break;
	}
}

enum hrtimer_restart shca_requester_timer(struct hrtimer *timer)
{
	struct shca_qp *qp = container_of(timer, struct shca_qp, req.timer);
	struct shca_requester *req = &qp->req;

	spin_lock(&req->lock);
	/* If it was started again while this call waited for the lock, that start counts. */
	if (shca_qp_sends(qp) && !hrtimer_is_queued(timer)) {
		if (req->waiting == SHCA_TIMER_ACK && req->acked_psn != req->sent_psn)
			end_ack_period(qp);
		req->waiting = SHCA_TIMER_OFF;
		shca_requester_resume(qp);
	}
	spin_unlock(&req->lock);
	return HRTIMER_NORESTART;
}
