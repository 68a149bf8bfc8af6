// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life and the states of raw packet QPs. */

#include <linux/delay.h>
#include <linux/nsproxy.h>

#include "softhca/qp.h"
#include "softhca/srq.h"
#include "packet_qp.h"
#include "raw.h"

#define CREATE_FLAGS	(IB_QP_CREATE_SCATTER_FCS | IB_QP_CREATE_CVLAN_STRIPPING | \
			 IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK)
/* Batches that a doorbell or the work sends, before it lets others have a turn. */
#define RUNS		32
/* Less than a fast interface takes to empty its ring. */
#define WAIT_US		30

bool shca_raw_permitted(const struct shca_device *dev)
{
	const struct net *net = current->nsproxy->net_ns;

	return net_eq(net, READ_ONCE(dev->net)) && ns_capable(net->user_ns, CAP_NET_RAW);
}

struct shca_raw_queue *shca_raw_qp_queue(struct shca_raw_qp *qp, const struct shca_headers *headers)
{
	const struct ib_rwq_ind_table *table = qp->ibqp->rwq_ind_tbl;
	u32 entry = 0;

	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		return NULL;
	if (!table)
		return &qp->queue;

	if (table->log_ind_tbl_size)
		entry = shca_rss_hash(&qp->rss, headers) & (BIT(table->log_ind_tbl_size) - 1);
	return &to_shca_wq(table->ind_tbl[entry])->queue;
}

static void raise_event(struct shca_raw_qp *qp, enum ib_event_type event)
{
	set_bit(event, &qp->events);
	queue_work(shca_wq, &qp->work);
}

void shca_raw_qp_fail(struct shca_raw_qp *qp, bool overrun)
{
	if (xchg(&qp->state, IB_QPS_ERR) == IB_QPS_ERR)
		return;

	/* Any other failure has had its completion. */
	if (overrun)
		raise_event(qp, IB_EVENT_QP_FATAL);
	queue_work(shca_wq, &qp->work);
}

static void receiving_failed(struct shca_raw_queue *queue, bool overrun)
{
	struct shca_raw_qp *qp = container_of(queue, struct shca_raw_qp, queue);

	shca_raw_qp_fail(qp, overrun);
	if (queue->rq.srq)
		raise_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

static void flush_receives(struct shca_raw_qp *qp)
{
	bool first;

	spin_lock_bh(&qp->queue.lock);
	if (READ_ONCE(qp->state) == IB_QPS_ERR) {
		first = qp->queue.state != IB_WQS_ERR;
		shca_raw_queue_enter(&qp->queue, IB_WQS_ERR);
		if (first)
			receiving_failed(&qp->queue, false);
	}
	spin_unlock_bh(&qp->queue.lock);
}

static enum shca_send_progress send_for_a_turn(struct shca_raw_qp *qp)
{
	enum shca_send_progress progress;
	int runs = RUNS;

	while ((progress = shca_raw_sender_run(qp)) == SHCA_SEND_MORE && --runs)
		cond_resched();
	return progress;
}

static void qp_work(struct work_struct *work)
{
	struct shca_raw_qp *qp = container_of(work, struct shca_raw_qp, work);
	struct ib_event event = { .device = &qp->dev->ibdev, .element.qp = qp->ibqp };
	enum shca_send_progress progress;

	shca_report_events(&qp->events, &event, qp->ibqp->event_handler, qp->ibqp->qp_context);
	flush_receives(qp);
	progress = send_for_a_turn(qp);
	if (progress == SHCA_SEND_WAITING)
		usleep_range(WAIT_US, 2 * WAIT_US);
	if (progress != SHCA_SEND_IDLE)
		queue_work(shca_wq, work);
}

int shca_raw_send_doorbell(struct ib_qp *ibqp)
{
	struct shca_raw_qp *qp = to_shca_ibqp(ibqp)->raw;

	if (ibqp->rwq_ind_tbl || READ_ONCE(qp->state) < IB_QPS_RTS)
		return -EINVAL;

	if (send_for_a_turn(qp) != SHCA_SEND_IDLE)
		queue_work(shca_wq, &qp->work);
	return 0;
}

int shca_raw_recv_doorbell(struct ib_qp *ibqp)
{
	struct shca_raw_qp *qp = to_shca_ibqp(ibqp)->raw;

	if (!qp->queue.rq.ring.shared || READ_ONCE(qp->state) == IB_QPS_RESET)
		return -EINVAL;

	flush_receives(qp);
	return 0;
}

static int read_hash(struct shca_raw_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	size_t size = sizeof(qp->rss);

	/* The flags are each work queue's own. */
	if (init->cap.max_send_wr || init->create_flags)
		return -EOPNOTSUPP;
	if (udata->inlen < size)
		return -EINVAL;
	if (ib_copy_from_udata(&qp->rss, udata, size))
		return -EFAULT;
	if (qp->rss.hash_fields & ~(u64)SOFTHCA_HASH_ALL ||
	    !ib_is_udata_cleared(udata, size, udata->inlen - size))
		return -EOPNOTSUPP;

	init->cap = (struct ib_qp_cap){};
	return 0;
}

static int make_rings(struct shca_raw_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata,
		      struct softhca_create_qp_resp *rings)
{
	struct shca_rq *rq = &qp->queue.rq;
	struct ib_qp_cap *cap = &init->cap;
	int err;

	if (!init->send_cq || !init->recv_cq || (init->srq && init->srq->srq_type != IB_SRQT_BASIC))
		return -EINVAL;
	err = shca_sq_init(&qp->sender.sq, cap, udata, &rings->send_ring);
	if (err)
		return err;

	rq->ibqp = qp->ibqp;
	rq->cq = init->recv_cq;
	rq->pd = init->srq ? init->srq->pd : qp->ibqp->pd;
	if (!init->srq)
		return shca_rq_init(rq, &cap->max_recv_wr, &cap->max_recv_sge, udata,
				    &rings->recv_ring);

	rq->srq = to_shca_srq(init->srq);
	cap->max_recv_wr = 0;
	cap->max_recv_sge = 0;
	return shca_rq_init_shared(rq, rq->srq->max_sge);
}

static void init_qp(struct shca_raw_qp *qp, struct ib_qp *ibqp, const struct ib_qp_init_attr *init)
{
	u32 flags = 0;

	if (init->create_flags & IB_QP_CREATE_SCATTER_FCS)
		flags |= IB_WQ_FLAGS_SCATTER_FCS;
	if (init->create_flags & IB_QP_CREATE_CVLAN_STRIPPING)
		flags |= IB_WQ_FLAGS_CVLAN_STRIPPING;

	qp->dev = to_shca(ibqp->device);
	qp->ibqp = ibqp;
	qp->net = current->nsproxy->net_ns->net_cookie;
	qp->create_flags = init->create_flags;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_WORK(&qp->work, qp_work);
	spin_lock_init(&qp->sender.lock);
	__skb_queue_head_init(&qp->sender.frames);
	shca_raw_queue_init(&qp->queue, flags, receiving_failed);
}

static void free_qp(struct shca_raw_qp *qp)
{
	__skb_queue_purge(&qp->sender.frames);
	shca_fault_forget(&qp->sender.accessor);
	shca_sq_destroy(&qp->sender.sq);
	shca_rq_destroy(&qp->queue.rq);
	shca_object_uncharge(qp->dev, SHCA_QP);
	kfree(qp);
}

int shca_raw_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibqp->device);
	struct softhca_create_qp_resp rings = {};
	struct shca_raw_qp *qp;
	int err;

	if (!udata || init->create_flags & ~CREATE_FLAGS)
		return -EOPNOTSUPP;
	if (!shca_raw_permitted(dev))
		return -EPERM;
	if (shca_object_charge(dev, SHCA_QP))
		return -ENOMEM;

	qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	if (!qp) {
		shca_object_uncharge(dev, SHCA_QP);
		return -ENOMEM;
	}

	init_qp(qp, ibqp, init);
	err = init->rwq_ind_tbl ? read_hash(qp, init, udata) : make_rings(qp, init, udata, &rings);
	if (!err)
		err = shca_respond(udata, &rings, sizeof(rings)) ?:
		      shca_qpn_reserve(dev, &ibqp->qp_num);
	if (err) {
		free_qp(qp);
		return err;
	}

	qp->sender.accessor.qpn = ibqp->qp_num;
	qp->queue.rq.accessor.qpn = ibqp->qp_num;
	to_shca_ibqp(ibqp)->raw = qp;
	return 0;
}

static void move_queues(struct shca_raw_qp *qp, enum ib_qp_state to)
{
	if (to == IB_QPS_RESET) {
		shca_raw_sender_reset(qp);
		shca_raw_queue_enter(&qp->queue, IB_WQS_RESET);
	} else if (to == IB_QPS_RTR) {
		shca_raw_queue_enter(&qp->queue, IB_WQS_RDY);
	} else if (qp->state == IB_QPS_SQE) {
		/* What was posted before the queue restarts has to be flushed, not sent. */
		shca_raw_sender_flush(qp);
	}
}

static int change(struct shca_raw_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state from = qp->state, to = mask & IB_QP_STATE ? attr->qp_state : from;

	if ((mask & IB_QP_CUR_STATE && attr->cur_qp_state != from) || (u32)to > IB_QPS_ERR ||
	    !ib_modify_qp_is_ok(from, to, IB_QPT_RAW_PACKET, mask))
		return -EINVAL;

	if (!qp->ibqp->rwq_ind_tbl)
		move_queues(qp, to);
	WRITE_ONCE(qp->state, to);
	return 0;
}

/*
 * Most programs never modify a QP over a table, and some take it to RTR first. So
 * it has the usual states, and receives in all but the error state.
 */
int shca_raw_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask)
{
	struct shca_raw_qp *qp = to_shca_ibqp(ibqp)->raw;
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if (mask & IB_QP_PORT && attr->port_num != SHCA_PORT)
		return -EINVAL;

	spin_lock_bh(&qp->sender.lock);
	spin_lock(&qp->queue.lock);
	err = change(qp, attr, mask);
	spin_unlock(&qp->queue.lock);
	spin_unlock_bh(&qp->sender.lock);

	/* These flush, drain or restart, if the QP has a queue and a state for it. */
	if (!err && !ibqp->rwq_ind_tbl) {
		flush_receives(qp);
		shca_raw_send_doorbell(ibqp);
	}
	return err;
}

int shca_raw_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, struct ib_qp_init_attr *init)
{
	struct shca_raw_qp *qp = to_shca_ibqp(ibqp)->raw;
	enum ib_qp_state state = READ_ONCE(qp->state);

	*attr = (struct ib_qp_attr){
		.qp_state = state,
		.cur_qp_state = state,
		.port_num = SHCA_PORT,
		.sq_draining = state == IB_QPS_SQD && READ_ONCE(qp->sender.sq.awake),
		.cap = shca_capacities(&qp->sender.sq, &qp->queue.rq),
	};
	*init = (struct ib_qp_init_attr){
		.qp_type = IB_QPT_RAW_PACKET,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.rwq_ind_tbl = ibqp->rwq_ind_tbl,
		.cap = attr->cap,
		.create_flags = qp->create_flags,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	return 0;
}

/* Once no frame is under way, only the work queues the work, and cancelling copes with that. */
int shca_raw_destroy_qp(struct ib_qp *ibqp)
{
	struct shca_raw_qp *qp = to_shca_ibqp(ibqp)->raw;

	if (qp->had_rule)
		synchronize_net();
	cancel_work_sync(&qp->work);

	xa_erase(&qp->dev->qps, ibqp->qp_num);
	free_qp(qp);
	return 0;
}
