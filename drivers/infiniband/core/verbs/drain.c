// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Waits until every request of a queue has been completed to its owner: a QP in
 * error flushes its requests in order, so one more marks the end.
 */

#include <rdma/ib_cache.h>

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

/* A datagram needs an address even to be flushed: the port's first GID. */
static struct ib_ah *create_own_ah(struct ib_qp *qp)
{
	struct rdma_ah_attr attr = {
		.type = rdma_ah_find_type(qp->device, qp->port),
		.port_num = qp->port,
		.ah_flags = IB_AH_GRH,
	};
	int err = rdma_query_gid(qp->device, qp->port, 0, &attr.grh.dgid);

	return err ? ERR_PTR(err) : rdma_create_ah(qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void wait_for_marker(struct ib_cq *cq, struct end_marker *end)
{
	if (cq->poll_ctx != IB_POLL_DIRECT) {
		wait_for_completion(&end->reached);
		return;
	}
	do {
		ib_process_cq_direct(cq, -1);
	} while (!wait_for_completion_timeout(&end->reached, DIRECT_POLL_INTERVAL));
}

static void drain_sends(struct ib_qp *qp)
{
	struct end_marker end = { .cqe.done = on_end_marker };
	struct ib_ud_wr send = {
		.wr = { .wr_cqe = &end.cqe, .opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED },
		.port_num = qp->port,
	};

	init_completion(&end.reached);
	if (!start_flushing(qp))
		return;
	if (qp->qp_type == IB_QPT_UD || qp->qp_type <= IB_QPT_GSI)
		send.ah = create_own_ah(qp);
	if (IS_ERR(send.ah)) {
		dev_warn(&qp->device->dev, "cannot drain QP %u: %pe\n", qp->qp_num, send.ah);
		return;
	}
	if (!WARN_ON_ONCE(ib_post_send(qp, &send.wr, NULL)))
		wait_for_marker(qp->send_cq, &end);
	if (send.ah)
		rdma_destroy_ah(send.ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static void drain_receives(struct ib_qp *qp)
{
	struct end_marker end = { .cqe.done = on_end_marker };
	struct ib_recv_wr receive = { .wr_cqe = &end.cqe };

	init_completion(&end.reached);
	if (start_flushing(qp) && !WARN_ON_ONCE(ib_post_recv(qp, &receive, NULL)))
		wait_for_marker(qp->recv_cq, &end);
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
		drain_sends(qp);
}
EXPORT_SYMBOL(ib_drain_sq);

void ib_drain_rq(struct ib_qp *qp)
{
	if (qp->device->ops.drain_rq)
		qp->device->ops.drain_rq(qp);
	else
		drain_receives(qp);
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
