// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a QP: creation, its worker, and destruction. */

#include "compat/softhca.h"
#include "qp.h"
#include "raw/raw.h"
#include "srq.h"
#include "transport/dispatch.h"
#include "transport/migration.h"

/* Lower numbers are the management QPs'; the highest means multicast. */
#define QPN_RANGE	XA_LIMIT(16, SHCA_QPN_MASK - 1)
/* Runs of each half before the worker lets other QPs have a turn. */
#define WORKER_RUNS	16

void shca_qp_raise(struct shca_qp *qp, enum ib_event_type event)
{
	set_bit(event, &qp->events);
	shca_qp_schedule(qp);
}

void shca_qp_fail(struct shca_qp *qp)
{
	WRITE_ONCE(qp->state, IB_QPS_ERR);
	shca_qp_schedule(qp);
}

void shca_qp_fail_with(struct shca_qp *qp, enum ib_event_type event)
{
	if (xchg(&qp->state, IB_QPS_ERR) != IB_QPS_ERR)
		shca_qp_raise(qp, event);
}

void shca_qp_wake(struct shca_device *dev, u32 qpn)
{
	struct shca_qp *qp;

	rcu_read_lock();
	qp = xa_load(&dev->qps, qpn);
	if (qp) {
		spin_lock_bh(&qp->resp.lock);
		if (qp->state != IB_QPS_RESET)
			shca_qp_schedule(qp);
		spin_unlock_bh(&qp->resp.lock);
	}
	rcu_read_unlock();
}

static bool run_both_halves(struct shca_qp *qp)
{
	bool more = shca_dispatch_replies(qp);

	spin_lock_bh(&qp->resp.lock);
	if (shca_qp_state(qp) == IB_QPS_ERR)
		shca_responder_flush(qp);
	spin_unlock_bh(&qp->resp.lock);

	spin_lock_bh(&qp->req.lock);
	more |= shca_requester_run(qp);
	spin_unlock_bh(&qp->req.lock);
	return more;
}

static void qp_work(struct work_struct *work)
{
	struct shca_qp *qp = container_of(work, struct shca_qp, work);
	struct ib_event event = { .device = &qp->dev->ibdev, .element.qp = qp->ibqp };
	int runs = WORKER_RUNS;

	if (READ_ONCE(qp->peer_migrated)) {
		shca_qp_lock(qp);
		if (qp->peer_migrated)
			shca_qp_migrate(qp);
		shca_qp_unlock(qp);
	}
	shca_report_events(&qp->events, &event, qp->ibqp->event_handler, qp->ibqp->qp_context);
	while (run_both_halves(qp)) {
		if (!--runs) {
			shca_qp_schedule(qp);
			return;
		}
		cond_resched();
	}
}

/* Numbers go round, so that packets for a QP that is gone do not reach its successor. */
int shca_qpn_reserve(struct shca_device *dev, u32 *qpn)
{
	int err = xa_alloc_cyclic(&dev->qps, qpn, NULL, QPN_RANGE, &dev->next_qpn,
				  GFP_KERNEL_ACCOUNT);

	return min(err, 0);
}

static int choose_service(struct ib_device *ibdev, const struct ib_qp_init_attr *init, bool user)
{
	u32 flags = init->qp_type == IB_QPT_UD ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0;
	bool complete = init->send_cq && init->recv_cq &&
			(!init->srq || init->srq->srq_type == IB_SRQT_BASIC);

	if ((init->create_flags & ~flags) || init->rwq_ind_tbl)
		return -EOPNOTSUPP;

	switch (init->qp_type) {
	case IB_QPT_RC:
		return complete ? SHCA_RC : -EINVAL;
	case IB_QPT_UC:
		return complete ? SHCA_UC : -EINVAL;
	case IB_QPT_UD:
		return complete ? SHCA_UD : -EINVAL;
	case IB_QPT_SMI:
		if (!to_shca(ibdev)->node)
			return -EOPNOTSUPP;
		fallthrough;
	case IB_QPT_GSI:
		return complete && !user && rdma_is_port_valid(ibdev, init->port_num) ? SHCA_UD :
											 -EINVAL;
	case IB_QPT_XRC_INI:
		/* The kernel's requests have no field for an SRQ's number. */
		if (!user)
			return -EOPNOTSUPP;
		return init->send_cq ? SHCA_XRC : -EINVAL;
	case IB_QPT_XRC_TGT:
		return init->xrcd ? SHCA_XRC : -EINVAL;
	default:
		return -EOPNOTSUPP;
	}
}

static void init_qp(struct shca_qp *qp, struct ib_qp *ibqp, const struct ib_qp_init_attr *init)
{
	qp->dev = to_shca(ibqp->device);
	qp->ibqp = ibqp;
	qp->pd = ibqp->pd;
	qp->xrcd = init->qp_type == IB_QPT_XRC_TGT ? init->xrcd : NULL;
	qp->send_cq = init->send_cq;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->blocks_own_multicast = init->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	spin_lock_init(&qp->post_lock);
	INIT_WORK(&qp->work, qp_work);

	spin_lock_init(&qp->req.lock);
	hrtimer_setup(&qp->req.timer, shca_requester_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	hrtimer_setup(&qp->req.batch.timer, shca_batch_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_PINNED_SOFT);
	qp->req.outlet.dev = qp->dev;

	spin_lock_init(&qp->resp.lock);
	qp->resp.outlet.dev = qp->dev;
	qp->resp.rq.srq = init->srq && qp->service != SHCA_XRC ? to_shca_srq(init->srq) : NULL;
	qp->resp.rq.pd = qp->resp.rq.srq ? init->srq->pd : qp->pd;
	qp->resp.rq.cq = init->recv_cq;
	qp->resp.rq.ibqp = ibqp;
}

static int make_queues(struct shca_qp *qp, struct ib_qp_cap *cap, struct ib_udata *udata)
{
	struct softhca_create_qp_resp response = {};
	int err;

	/* An XRC target's send queue stays empty, but spares the requester a special case. */
	if (qp->xrcd)
		*cap = (struct ib_qp_cap){};
	err = shca_sq_init(&qp->req.sq, cap, udata, &response.send_ring);
	if (err)
		return err;

	if (qp->service == SHCA_XRC || qp->resp.rq.srq) {
		cap->max_recv_wr = 0;
		cap->max_recv_sge = 0;
		err = shca_rq_init_shared(&qp->resp.rq, qp->resp.rq.srq ? qp->resp.rq.srq->max_sge :
									  SHCA_MAX_SGE);
	} else {
		err = shca_rq_init(&qp->resp.rq, &cap->max_recv_wr, &cap->max_recv_sge, udata,
				   &response.recv_ring);
	}
	if (err)
		return err;

	qp->req.requests = kvcalloc(qp->req.sq.ring.mask + 1, sizeof(*qp->req.requests),
				    GFP_KERNEL_ACCOUNT);
	if (!qp->req.requests)
		return -ENOMEM;

	return udata ? shca_respond(udata, &response, sizeof(response)) : 0;
}

static void free_qp(struct shca_qp *qp)
{
	shca_rq_destroy(&qp->resp.rq);
	shca_sq_destroy(&qp->req.sq);
	kvfree(qp->req.requests);
	kfree(qp->resp.resources);
	shca_object_uncharge(qp->dev, SHCA_QP);
	kfree_rcu(qp, rcu);
}

static u32 slot_of(const struct shca_qp *qp)
{
	return shca_qp_slot(qp->qpn, qp->ibqp->port);
}

static int publish_qp(struct shca_qp *qp, enum ib_qp_type type)
{
	struct xarray *qps = &qp->dev->qps;
	int err;

	if (type == IB_QPT_SMI || type == IB_QPT_GSI) {
		qp->qpn = type == IB_QPT_SMI ? SHCA_SMI_QPN : SHCA_GSI_QPN;
		err = xa_insert(qps, slot_of(qp), NULL, GFP_KERNEL);
	} else {
		err = shca_qpn_reserve(qp->dev, &qp->qpn);
	}
	if (err)
		return err;

	qp->ibqp->qp_num = qp->qpn;
	qp->req.accessor.qpn = qp->qpn;
	qp->resp.rq.accessor.qpn = qp->qpn;
	to_shca_ibqp(qp->ibqp)->qp = qp;
	/* The slot is reserved, so this cannot fail. */
	xa_store(qps, slot_of(qp), qp, GFP_KERNEL);
	return 0;
}

static int shca_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibqp->device);
	struct shca_qp *qp;
	int service, err;

	if (init->qp_type == IB_QPT_RAW_PACKET && !dev->node)
		return shca_raw_create_qp(ibqp, init, udata);

	service = choose_service(ibqp->device, init, udata);
	if (service < 0)
		return service;

	err = shca_object_charge(dev, SHCA_QP);
	if (err)
		return err;

	qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	if (!qp) {
		shca_object_uncharge(dev, SHCA_QP);
		return -ENOMEM;
	}

	qp->service = service;
	qp->user = udata;
	init_qp(qp, ibqp, init);
	err = make_queues(qp, &init->cap, udata);
	if (!err) {
		shca_qp_stop(qp);
		err = publish_qp(qp, init->qp_type);
	}
	if (err)
		free_qp(qp);
	return err;
}

/*
 * A link that still sees the QP finds it reset, and so touches nothing else and
 * starts nothing. Neither do the timers and the work from then on, but for the
 * work queueing itself, which cancel_work_sync() copes with. No packet refers to
 * the QP.
 *
 * A core stops polling a CQ before it destroys it, so no event may come after its last QP.
 */
static int shca_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct shca_qp *qp;

	if (ibqp->qp_type == IB_QPT_RAW_PACKET)
		return shca_raw_destroy_qp(ibqp);

	qp = to_shca_ibqp(ibqp)->qp;
	xa_erase(&qp->dev->qps, slot_of(qp));
	shca_qp_stop(qp);
	hrtimer_cancel(&qp->req.timer);
	hrtimer_cancel(&qp->req.batch.timer);
	cancel_work_sync(&qp->work);
	if (!qp->user && !qp->xrcd) {
		shca_cq_finish_events(ibqp->send_cq);
		shca_cq_finish_events(ibqp->recv_cq);
	}
	free_qp(qp);
	return 0;
}

const struct ib_device_ops shca_qp_ops = {
	.create_qp = shca_create_qp,
	.destroy_qp = shca_destroy_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, shca_ibqp, ibqp),
};
