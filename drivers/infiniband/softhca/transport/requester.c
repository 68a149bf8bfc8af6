// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns the send queue into bursts, and completes its requests. */

#include <linux/nospec.h>

#include "softhca/ah.h"
#include "softhca/counters.h"
#include "softhca/link/lane.h"
#include "softhca/qp.h"
#include "softhca/trace.h"
#include "psn.h"

/* How many bursts' worth a program sends in its own time before the worker takes over. */
#define DOORBELL_RUNS		32
/* What a burst costs at least, in bytes of a run's budget. */
#define MIN_BURST_COST		256
/* Beside this much, a system call costs nothing. */
#define LONG_MESSAGE		SZ_8K
#define CONTROLLED_QKEY		BIT(31)
#define NOTHING_LOADED		U32_MAX
/* In case there was no memory to ask for the pages. */
#define PAGES_WAIT_NS		(10 * NSEC_PER_MSEC)
#define MAX_SLACK_NS		((u64)NSEC_PER_MSEC)

static void start_at(struct shca_requester *req, u32 psn)
{
	req->cursor = req->sq.ring.index;
	req->admitted = req->sq.ring.index;
	req->acked_psn = psn;
	req->cursor_psn = psn;
	req->sent_psn = psn;
	req->admitted_psn = psn;
	req->reads_pending = 0;
	req->rewound = false;
	req->draining = false;
	req->waiting = SHCA_TIMER_OFF;
}

void shca_requester_reset(struct shca_qp *qp, u32 psn)
{
	struct shca_requester *req = &qp->req;

	lockdep_assert_held(&req->lock);

	shca_sq_set_awake(&req->sq, false);
	shca_ring_consume_to(&req->sq.ring, shca_ring_producer(&req->sq.ring));
	start_at(req, psn);
	req->pace = SHCA_IDLE;
	req->loaded = NOTHING_LOADED;
	shca_recovery_init(&req->recovery);
	shca_batch_reset(&req->batch);
	shca_fault_forget(&req->accessor);
}

static bool can_admit(const struct shca_requester *req)
{
	const struct shca_ring *ring = &req->sq.ring;

	/* The second test holds a producer that has moved backwards. */
	return req->admitted != shca_ring_producer(ring) &&
	       shca_ring_next(ring, req->admitted) != ring->index;
}

/* Reads the next entry for the first time, and gives it its PSNs. */
static void admit(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	const struct softhca_send_wr *wr = &req->sq.wr;
	struct shca_request *request = &req->requests[req->admitted];
	enum ib_wc_status status = shca_sq_load(&req->sq, req->admitted);
	u32 opcode = array_index_nospec(wr->opcode, ARRAY_SIZE(shca_verbs));

	if (opcode != wr->opcode || !(shca_verbs[opcode].services & BIT(qp->service)))
		status = IB_WC_LOC_QP_OP_ERR;
	else if (qp->service == SHCA_UD &&
		 req->sq.length > ib_mtu_enum_to_int(READ_ONCE(qp->dev->mtu)))
		status = status ?: IB_WC_LOC_LEN_ERR;

	*request = (struct shca_request){
		.wr_id = wr->wr_id,
		.psn = req->admitted_psn,
		.length = status ? 0 : req->sq.length,
		.opcode = opcode,
		.send_flags = wr->send_flags,
		.status = status,
	};
	if (shca_verbs[opcode].operation)
		request->packets = shca_packets(request->length, qp->mtu_shift);
	trace_softhca_post_send(&qp->dev->ibdev, qp->qpn, wr->wr_id, wr->opcode, wr->send_flags,
				request->length, request->psn & SHCA_PSN_MASK);
	req->admitted_psn += request->packets;
	req->loaded = req->admitted;
	req->admitted = shca_ring_next(&req->sq.ring, req->admitted);
}

enum ib_wc_status shca_requester_load(struct shca_qp *qp, u32 index)
{
	struct shca_requester *req = &qp->req;
	const struct shca_request *request = &req->requests[index];

	if (request->status || req->loaded == index)
		return request->status;

	/* It was good when admitted, so any difference means that the ring was rewritten. */
	req->loaded = NOTHING_LOADED;
	if (shca_sq_load(&req->sq, index) || req->sq.length != request->length ||
	    req->sq.wr.opcode != request->opcode)
		return IB_WC_LOC_QP_OP_ERR;

	req->loaded = index;
	return IB_WC_SUCCESS;
}

void shca_requester_complete(struct shca_qp *qp, enum ib_wc_status status)
{
	struct shca_ring *ring = &qp->req.sq.ring;
	const struct shca_request *request = &qp->req.requests[ring->index];
	struct shca_completion done;

	/* First, since a program may post again as soon as it sees the completion. */
	shca_ring_consume_to(ring, shca_ring_next(ring, ring->index));
	if (!status && !qp->signal_all && !(request->send_flags & IB_SEND_SIGNALED))
		return;

	/* Likewise it may then look at the state. */
	if (status && status != IB_WC_WR_FLUSH_ERR) {
		enum ib_qp_state state = shca_qp_state(qp);

		if (shca_is_reliable(qp->service))
			shca_qp_fail(qp);
		else if (state != IB_QPS_ERR)
			cmpxchg(&qp->state, state, IB_QPS_SQE);
	}

	done = (struct shca_completion){
		.wc.wr_id = request->wr_id,
		.wc.status = status,
		.wc.opcode = shca_verbs[request->opcode].wc_opcode,
		.wc.byte_len = request->length,
		.wc.qp = qp->ibqp,
		.wc.port_num = qp->attr.port_num,
		.qp_num = qp->qpn,
	};
	if (!shca_cq_push(qp->send_cq, &done))
		shca_qp_fail_with(qp, IB_EVENT_QP_FATAL);
}

void shca_requester_complete_executed(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_ring *ring = &req->sq.ring;

	while (ring->index != req->admitted && req->requests[ring->index].executed) {
		if (req->cursor == ring->index)
			req->cursor = shca_ring_next(ring, req->cursor);
		shca_requester_complete(qp, IB_WC_SUCCESS);
	}
}

void shca_requester_await_pages(struct shca_qp *qp)
{
	qp->req.waiting = SHCA_TIMER_PAGES;
	hrtimer_start(&qp->req.timer, PAGES_WAIT_NS, HRTIMER_MODE_REL_SOFT);
}

static bool must_wait(struct shca_requester *req)
{
	if (req->waiting == SHCA_TIMER_PAGES && !shca_fault_pending(&req->accessor))
		req->waiting = SHCA_TIMER_OFF;
	return req->waiting == SHCA_TIMER_PAGES || req->waiting == SHCA_TIMER_RNR;
}

static void flush(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	u32 left;

	/* Bounded, since the producer need not stop. */
	for (left = req->sq.ring.mask; left; left--) {
		if (req->sq.ring.index == req->admitted) {
			if (!can_admit(req))
				break;
			admit(qp);
		}
		shca_requester_complete(qp, IB_WC_WR_FLUSH_ERR);
	}
	start_at(req, req->admitted_psn);
}

/* How many packets of a request may go now, from its packet @first on. */
static u32 packets_allowed(const struct shca_qp *qp, const struct shca_request *request, u32 first)
{
	const struct shca_requester *req = &qp->req;
	u32 window = shca_recovery_window(&req->recovery);
	u32 in_flight = req->cursor_psn - req->acked_psn;
	u32 most = SHCA_BURST_BYTES >> qp->mtu_shift;
	u32 left = request->packets - first;

	if (!shca_is_reliable(qp->service))
		return min(left, most);
	if (in_flight >= window ||
	    (!first && (request->send_flags & IB_SEND_FENCE) && req->reads_pending))
		return 0;
	if (!shca_verbs[request->opcode].response)
		return min3(left, most, window - in_flight);

	/*
	 * Responses know no window, so a READ is asked for a burst at a time. The cuts
	 * never move: a responder repeats only what lies within one earlier request.
	 */
	if (req->reads_pending >= max_t(u8, qp->attr.max_rd_atomic, 1))
		return 0;
	return min(left, most - first % most);
}

static enum ib_wc_status address_datagram(struct shca_qp *qp, struct shca_burst *burst)
{
	const struct softhca_send_wr *wr = &qp->req.sq.wr;
	const struct shca_path *path;

	burst->dest_qpn = wr->ud.remote_qpn & SHCA_QPN_MASK;
	burst->source_qpn = qp->qpn;
	burst->qkey = wr->ud.remote_qkey & CONTROLLED_QKEY ? qp->attr.qkey : wr->ud.remote_qkey;

	rcu_read_lock();
	path = shca_ah_path(qp->pd, wr->ud.ah_num);
	if (path)
		shca_outlet_aim(&qp->req.outlet, path, qp->qpn, burst->dest_qpn);
	rcu_read_unlock();

	/* On InfiniBand the QP has the port, and the partition too unless it is QP1. */
	if (qp->dev->node) {
		struct shca_ib_path *aimed = &qp->req.outlet.path.ib;

		aimed->port = qp->attr.port_num;
		aimed->pkey_index = qp->qpn == SHCA_GSI_QPN ? wr->ud.pkey_index : qp->attr.pkey_index;
	}
	return path ? IB_WC_SUCCESS : IB_WC_LOC_QP_OP_ERR;
}

static void advance_cursor(struct shca_qp *qp, u32 packets, bool ends_request)
{
	struct shca_requester *req = &qp->req;

	if (req->cursor_psn == req->sent_psn)
		shca_recovery_sent(&req->recovery, req->cursor_psn);
	else
		shca_count(qp->dev, SHCA_RETRANSMITTED, min(packets, req->sent_psn - req->cursor_psn));

	req->cursor_psn += packets;
	if (shca_psn_before(req->sent_psn, req->cursor_psn))
		req->sent_psn = req->cursor_psn;
	if (ends_request)
		req->cursor = shca_ring_next(&req->sq.ring, req->cursor);
}

/* Sends bytes of the loaded request, which take up @packets PSNs. */
static enum ib_wc_status send_burst(struct shca_qp *qp, const struct shca_request *request,
				    const struct shca_extent *bytes, u32 packets)
{
	const struct shca_verb *verb = &shca_verbs[request->opcode];
	bool last = bytes->offset + bytes->length == request->length;
	struct shca_requester *req = &qp->req;
	struct kvec inline_data;
	bool gathered = false;
	struct shca_burst burst = {
		.service = qp->service,
		.operation = verb->operation,
		.flags = (bytes->offset ? 0 : SHCA_FIRST) | (last ? SHCA_LAST | verb->flags : 0),
		.dest_qpn = qp->attr.dest_qp_num,
		.psn = req->cursor_psn,
		.packets = packets,
		.stride = BIT(qp->mtu_shift),
	};

	shca_verb_describe(qp, &burst, bytes->offset, bytes->length);
	if (last && (request->send_flags & IB_SEND_SOLICITED) &&
	    (verb->operation == SHCA_OP_SEND || verb->flags))
		burst.flags |= SHCA_SOLICITED;
	if (shca_is_reliable(qp->service))
		burst.flags |= SHCA_ACK_WANTED;
	else if (qp->service == SHCA_UD && address_datagram(qp, &burst))
		return IB_WC_LOC_QP_OP_ERR;

	if (verb->response) {
		burst.flags |= SHCA_FIRST | SHCA_LAST;
		burst.packets = 1;
		req->reads_pending++;
	}
	if (req->sq.is_inline) {
		inline_data = (struct kvec){ req->sq.inline_data + bytes->offset, bytes->length };
		iov_iter_kvec(&burst.payload, ITER_SOURCE, &inline_data, 1, bytes->length);
	} else if (!verb->response) {
		int err = shca_gather_begin(bytes, &burst.payload);

		if (err)
			return shca_local_status(err);
		gathered = true;
	}

	/* First, because the local link brings the response before it returns. */
	advance_cursor(qp, packets, last);
	shca_outlet_send(&req->outlet, &burst, qp);
	if (gathered)
		shca_gather_end();
	if (!shca_is_reliable(qp->service))
		shca_requester_acknowledge(qp, req->cursor_psn);
	return IB_WC_SUCCESS;
}

/* Going back for a retransmission passes such a request without carrying it out again. */
static int step_without_packets(struct shca_qp *qp, struct shca_request *request)
{
	struct shca_requester *req = &qp->req;

	if (!request->executed) {
		if ((request->send_flags & IB_SEND_FENCE) && req->cursor != req->sq.ring.index)
			return -EAGAIN;
		request->status = shca_requester_load(qp, req->cursor) ?: shca_verb_execute(qp);
		if (request->status)
			return 0;
		request->executed = true;
	}

	req->cursor = shca_ring_next(&req->sq.ring, req->cursor);
	shca_requester_complete_executed(qp);
	return 0;
}

/* Takes the request at the cursor one step on. Returns the bytes moved, or -EAGAIN. */
static int step(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_request *request = &req->requests[req->cursor];
	struct shca_extent bytes = shca_own_extent(qp, SHCA_ACCESS_LOCAL_READ);
	u32 first = req->cursor_psn - request->psn;
	enum ib_wc_status status;
	u32 packets;

	if (request->status) {
		if (req->cursor != req->sq.ring.index)
			return -EAGAIN;
		shca_requester_complete(qp, request->status);
		return 0;
	}
	if (!request->packets)
		return step_without_packets(qp, request);

	packets = must_wait(req) ? 0 : packets_allowed(qp, request, first);
	if (!packets)
		return -EAGAIN;

	bytes.offset = first << qp->mtu_shift;
	bytes.length = min(request->length - bytes.offset, packets << qp->mtu_shift);
	status = shca_requester_load(qp, req->cursor) ?: send_burst(qp, request, &bytes, packets);
	if (status == SHCA_WC_PAGE_FAULT) {
		shca_requester_await_pages(qp);
		return -EAGAIN;
	}
	request->status = status;
	return bytes.length;
}

static void report_if_drained(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (!req->draining || req->sq.ring.index != req->admitted)
		return;

	req->draining = false;
	if (qp->attr.en_sqd_async_notify)
		shca_qp_raise(qp, IB_EVENT_SQ_DRAINED);
}

static enum shca_pace send_within_budget(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	int moved, budget = SHCA_BURST_BYTES;

	while (shca_qp_sends(qp)) {
		bool all_sent = req->cursor == req->admitted;

		if (all_sent && shca_qp_state(qp) == IB_QPS_SQD) {
			report_if_drained(qp);
			return SHCA_BLOCKED;
		}
		if (all_sent && !can_admit(req))
			return SHCA_IDLE;
		if (budget <= 0)
			return SHCA_BUSY;
		if (all_sent)
			admit(qp);

		moved = step(qp);
		if (moved < 0)
			return SHCA_BLOCKED;
		budget -= max(moved, MIN_BURST_COST);
	}

	if (shca_qp_takes_sends(qp))
		flush(qp);
	return SHCA_IDLE;
}

/*
 * Tells the provider whether it has to ring, and catches what it posted while it had not
 * to. It rings while the worker has the queue, and behind a long message, or the two would
 * share a CPU for good, one sending and the other polling.
 */
void shca_requester_set_pace(struct shca_qp *qp, enum shca_pace pace)
{
	struct shca_requester *req = &qp->req;
	bool awake = req->batch.gathering ||
		     (pace == SHCA_BLOCKED && req->requests[req->cursor].length < LONG_MESSAGE);

	if (awake != req->sq.awake) {
		shca_sq_set_awake(&req->sq, awake);
		if (pace == SHCA_IDLE && can_admit(req) && shca_qp_takes_sends(qp))
			pace = SHCA_BUSY;
	}
	req->pace = pace;
}

bool shca_requester_run(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	lockdep_assert_held(&req->lock);

	shca_requester_set_pace(qp, send_within_budget(qp));
	shca_outlet_flush(&req->outlet);

	/* The timer is left to run out, so that a message costs no timer operation. */
	if (req->acked_psn != req->sent_psn && req->waiting == SHCA_TIMER_OFF && qp->attr.timeout) {
		u64 period = shca_recovery_begin_period(&req->recovery, qp->attr.timeout);

		/* With some slack, the timers of many QPs share an interrupt. */
		req->waiting = SHCA_TIMER_ACK;
		hrtimer_start_range_ns(&req->timer, period, min(period / 2, MAX_SLACK_NS),
				       HRTIMER_MODE_REL_SOFT);
	}
	return req->pace == SHCA_BUSY;
}

void shca_requester_resume(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (req->pace == SHCA_BUSY)
		return;

	/*
	 * A CPU that is behind with receiving leaves sending to the program's, which rings
	 * when it sees a completion. If it does not, a later response comes here again.
	 */
	if (__this_cpu_read(shca_lane_backlog) && qp->user && shca_qp_state(qp) == IB_QPS_RTS &&
	    req->acked_psn != req->sent_psn && req->cursor_psn == req->sent_psn &&
	    req->waiting == SHCA_TIMER_ACK) {
		shca_sq_set_awake(&req->sq, false);
		req->pace = SHCA_IDLE;
	} else if (shca_requester_run(qp)) {
		shca_qp_schedule(qp);
	}
}

void shca_requester_doorbell(struct shca_qp *qp)
{
	/* A kernel caller may hold a spinlock, so it cannot give way between runs. */
	int runs = qp->user ? DOORBELL_RUNS : 1;

	while (!irqs_disabled() && !in_interrupt()) {
		bool more;

		/* Unlocking runs the softirq that receives on veth, and brings the answers. */
		spin_lock_bh(&qp->req.lock);
		more = shca_batch_run(qp);
		spin_unlock_bh(&qp->req.lock);
		if (!more)
			return;
		if (!--runs)
			break;
		cond_resched();
	}
	shca_qp_schedule(qp);
}
