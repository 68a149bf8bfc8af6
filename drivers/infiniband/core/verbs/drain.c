// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Waits until every request of a queue has been completed to its owner: a QP in
 * error flushes its requests in order, so one more marks the end.
 */

#include "compat/verbs.h"
#include "verbs.h"

#define DIRECT_POLL_INTERVAL	(HZ / 50)

struct end_marker {
	struct ib_cqe cqe;
	struct completion reached;
};

static void on_end_marker(struct ib_cq *cq, struct ib_wc *wc)
{
	complete(&container_of(wc->wr_cqe, struct end_marker, cqe)->reached);
}

/* A QP in reset refuses, and has no requests. */
static bool start_flushing(struct ib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	int err = ib_modify_qp(qp, &attr, IB_QP_STATE);

	WARN_ON_ONCE(err && err != -EINVAL);
	return !err;
}

static void drain_queue(struct ib_qp *qp, bool send)
{
	struct ib_cq *cq = send ? qp->send_cq : qp->recv_cq;
	struct end_marker end = { .cqe.done = on_end_marker };
	struct ib_rdma_wr write = { .wr = { .wr_cqe = &end.cqe, .opcode = IB_WR_RDMA_WRITE } };
	struct ib_recv_wr receive = { .wr_cqe = &end.cqe };

	init_completion(&end.reached);
	if (!start_flushing(qp))
		return;
	if (WARN_ON_ONCE(send ? ib_post_send(qp, &write.wr, NULL) :
				ib_post_recv(qp, &receive, NULL)))
		return;

	if (cq->poll_ctx != IB_POLL_DIRECT) {
		wait_for_completion(&end.reached);
		return;
	}
	do {
		ib_process_cq_direct(cq, -1);
	} while (!wait_for_completion_timeout(&end.reached, DIRECT_POLL_INTERVAL));
}

/* An SRQ takes no marker. The QP says instead when it has completed its last request. */
static void drain_shared_queue(struct ib_qp *qp)
{
	if (start_flushing(qp) && verbs_wait_for_last_wqe(qp, LAST_WQE_TIMEOUT))
		ib_process_cq_direct(qp->recv_cq, qp->recv_cq->cqe);
}

void ib_drain_sq(struct ib_qp *qp)
{
	if (qp->device->ops.drain_sq)
		qp->device->ops.drain_sq(qp);
	else
		drain_queue(qp, true);
}
EXPORT_SYMBOL(ib_drain_sq);

void ib_drain_rq(struct ib_qp *qp)
{
	if (qp->device->ops.drain_rq)
		qp->device->ops.drain_rq(qp);
	else
		drain_queue(qp, false);
}
EXPORT_SYMBOL(ib_drain_rq);

void ib_drain_qp(struct ib_qp *qp)
{
	ib_drain_sq(qp);
	if (qp->srq)
		drain_shared_queue(qp);
	else
		ib_drain_rq(qp);
}
EXPORT_SYMBOL(ib_drain_qp);
