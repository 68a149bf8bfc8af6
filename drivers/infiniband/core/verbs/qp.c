// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queue pairs, and the multicast groups that they join. */

#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/rw.h>

#include "core/security.h"
#include "user.h"
#include "verbs.h"

#define PSN_MASK GENMASK(23, 0)

/* Follows the driver's structure in the same allocation. */
struct qp_tail {
	void (*consumer_handler)(struct ib_event *event, void *context);
	struct completion last_wqe;
};

static size_t tail_offset(const struct ib_device *device)
{
	return ALIGN(device->ops.size_ib_qp, __alignof__(struct qp_tail));
}

static struct qp_tail *tail_of(struct ib_qp *qp)
{
	return (void *)qp + tail_offset(qp->device);
}

static void on_qp_event(struct ib_event *event, void *context)
{
	struct qp_tail *tail = tail_of(event->element.qp);

	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED)
		complete_all(&tail->last_wqe);
	if (tail->consumer_handler)
		tail->consumer_handler(event, context);
}

bool verbs_wait_for_last_wqe(struct ib_qp *qp, unsigned long timeout)
{
	return wait_for_completion_timeout(&tail_of(qp)->last_wqe, timeout);
}

static void count_uses(const struct ib_qp *qp, int change)
{
	atomic_t *counts[] = {
		qp->pd ? &qp->pd->usecnt : &qp->xrcd->usecnt,
		qp->send_cq ? &qp->send_cq->usecnt : NULL,
		qp->recv_cq ? &qp->recv_cq->usecnt : NULL,
		qp->srq ? &qp->srq->usecnt : NULL,
		qp->rwq_ind_tbl ? &qp->rwq_ind_tbl->usecnt : NULL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (counts[i])
			atomic_add(change, counts[i]);
}

/* An XRC target has a domain in place of a PD. */
static struct ib_qp *new_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr, const char *module,
			    struct ib_udata *udata)
{
	struct ib_device *device = pd ? pd->device : attr->xrcd->device;
	bool for_process = udata || !pd;
	struct ib_qp *qp;
	int err;

	if (!device->ops.create_qp)
		return ERR_PTR(-EOPNOTSUPP);
	qp = kzalloc(tail_offset(device) + sizeof(struct qp_tail),
		     for_process ? GFP_KERNEL_ACCOUNT : GFP_KERNEL);
	if (!qp)
		return ERR_PTR(-ENOMEM);

	*qp = (struct ib_qp){
		.device = device,
		.pd = pd,
		.xrcd = pd ? NULL : attr->xrcd,
		.real_qp = qp,
		.qp_type = attr->qp_type,
		.port = attr->port_num,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.rwq_ind_tbl = attr->rwq_ind_tbl,
		.event_handler = on_qp_event,
		.qp_context = attr->qp_context,
		.rdma_mrs = LIST_HEAD_INIT(qp->rdma_mrs),
		.sig_mrs = LIST_HEAD_INIT(qp->sig_mrs),
	};
	spin_lock_init(&qp->mr_lock);
	ibc_resource_label(&qp->res, RDMA_RESTRACK_QP, module);
	tail_of(qp)->consumer_handler = attr->event_handler;
	init_completion(&tail_of(qp)->last_wqe);

	err = ibc_guarded_create_qp(qp, attr, udata);
	if (err) {
		kfree(qp);
		return ERR_PTR(err);
	}
	qp->max_write_sge = attr->cap.max_send_sge;
	qp->max_read_sge = min_t(u32, qp->max_write_sge, device->attrs.max_sge_rd);
	count_uses(qp, 1);
	ibc_resource_add(device, &qp->res, udata);
	return qp;
}

struct ib_qp *ibc_create_user_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				 struct ib_udata *udata)
{
	return new_qp(pd, attr, NULL, udata);
}
EXPORT_SYMBOL_GPL(ibc_create_user_qp);

struct ib_qp *ibc_create_target_qp(struct ib_qp_init_attr *attr, const char *module)
{
	return new_qp(NULL, attr, module, NULL);
}
EXPORT_SYMBOL_GPL(ibc_create_target_qp);

struct ib_qp *ib_create_qp_kernel(struct ib_pd *pd, struct ib_qp_init_attr *qp_init_attr,
				  const char *caller)
{
	struct ib_qp_cap *cap = &qp_init_attr->cap;
	u64 sends = cap->max_send_wr;

	if (qp_init_attr->qp_type == IB_QPT_XRC_TGT ||
	    qp_init_attr->create_flags & IB_QP_CREATE_INTEGRITY_EN)
		return ERR_PTR(-EOPNOTSUPP);
	/* Users of rdma_rw read back how much of the extra room they got. */
	if (cap->max_rdma_ctxs) {
		sends += rdma_rw_max_send_wr(pd->device, qp_init_attr->port_num, cap->max_rdma_ctxs,
					     qp_init_attr->create_flags);
		cap->max_send_wr = min_t(u64, sends, pd->device->attrs.max_qp_wr);
	}
	return new_qp(pd, qp_init_attr, caller, NULL);
}
EXPORT_SYMBOL(ib_create_qp_kernel);

int ib_destroy_qp_user(struct ib_qp *qp, struct ib_udata *udata)
{
	int err;

	if (atomic_read(&qp->usecnt))
		return -EBUSY;
	ibc_resource_hide(qp->device, &qp->res);
	err = verbs_settle_listing(qp->device, &qp->res, ibc_guarded_destroy_qp(qp, udata));
	if (err)
		return err;
	if (qp->av_sgid_attr)
		rdma_put_gid_attr(qp->av_sgid_attr);
	if (qp->alt_path_sgid_attr)
		rdma_put_gid_attr(qp->alt_path_sgid_attr);
	count_uses(qp, -1);
	kfree(qp);
	return 0;
}
EXPORT_SYMBOL(ib_destroy_qp_user);

/* Makes each path in @bound hold its source GID, or nothing if it is not being set. */
static int bind_paths(struct ib_qp *qp, struct ib_qp_attr *bound, const struct ib_qp_attr *attr,
		      int mask, bool resolve)
{
	u32 port = mask & IB_QP_PORT ? attr->port_num : qp->port;
	struct ib_device *device = qp->device;
	int err = 0;

	bound->ah_attr.grh.sgid_attr = NULL;
	bound->alt_ah_attr.grh.sgid_attr = NULL;

	if (mask & IB_QP_ALT_PATH) {
		err = verbs_bind_ah_attr(device, &bound->alt_ah_attr, &attr->alt_ah_attr, false);
		/* Paths migrate within an InfiniBand subnet only. */
		if (!err && !(rdma_protocol_ib(device, port) &&
			      rdma_protocol_ib(device, attr->alt_ah_attr.port_num)))
			err = -EINVAL;
	}
	if (!err && mask & IB_QP_AV)
		err = verbs_bind_ah_attr(device, &bound->ah_attr, &attr->ah_attr, resolve);
	return err;
}

int ib_modify_qp_with_udata(struct ib_qp *qp, struct ib_qp_attr *attr, int attr_mask,
			    struct ib_udata *udata)
{
	struct ib_qp_attr bound = *attr;
	int err;

	if (attr_mask & IB_QP_PORT && !rdma_is_port_valid(qp->device, attr->port_num))
		return -EINVAL;
	bound.rq_psn &= PSN_MASK;
	bound.sq_psn &= PSN_MASK;
	bound.xmit_slave = NULL;

	err = bind_paths(qp, &bound, attr, attr_mask, udata) ?:
	      ibc_guarded_modify_qp(qp, &bound, attr_mask, udata);
	if (!err) {
		if (attr_mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET)
			reinit_completion(&tail_of(qp)->last_wqe);
		if (attr_mask & IB_QP_PORT)
			qp->port = attr->port_num;
		/* The QP takes the new references, and the old ones are dropped below. */
		if (attr_mask & IB_QP_AV)
			swap(qp->av_sgid_attr, bound.ah_attr.grh.sgid_attr);
		if (attr_mask & IB_QP_ALT_PATH)
			swap(qp->alt_path_sgid_attr, bound.alt_ah_attr.grh.sgid_attr);
	}
	rdma_destroy_ah_attr(&bound.ah_attr);
	rdma_destroy_ah_attr(&bound.alt_ah_attr);
	return err;
}
EXPORT_SYMBOL(ib_modify_qp_with_udata);

int ib_modify_qp(struct ib_qp *qp, struct ib_qp_attr *qp_attr, int qp_attr_mask)
{
	return ib_modify_qp_with_udata(qp, qp_attr, qp_attr_mask, NULL);
}
EXPORT_SYMBOL(ib_modify_qp);

int ib_query_qp(struct ib_qp *qp, struct ib_qp_attr *qp_attr, int qp_attr_mask,
		struct ib_qp_init_attr *qp_init_attr)
{
	memset(qp_attr, 0, sizeof(*qp_attr));
	memset(qp_init_attr, 0, sizeof(*qp_init_attr));
	if (!qp->device->ops.query_qp)
		return -EOPNOTSUPP;
	return qp->device->ops.query_qp(qp, qp_attr, qp_attr_mask, qp_init_attr);
}
EXPORT_SYMBOL(ib_query_qp);

static bool is_multicast_group(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	/* The LID matters only on InfiniBand. A QP may not have its port yet. */
	u32 port = qp->port ?: rdma_start_port(qp->device);

	if (!rdma_is_multicast_addr((struct in6_addr *)gid))
		return false;
	return !rdma_protocol_ib(qp->device, port) ||
	       (lid >= be16_to_cpu(IB_MULTICAST_LID_BASE) && lid < be16_to_cpu(IB_LID_PERMISSIVE));
}

static int change_membership(struct ib_qp *qp, union ib_gid *gid, u16 lid, int change)
{
	const struct ib_device_ops *ops = &qp->device->ops;
	typeof(ops->attach_mcast) operation = change > 0 ? ops->attach_mcast : ops->detach_mcast;
	int err;

	if (!operation)
		return -EOPNOTSUPP;
	if (qp->qp_type != IB_QPT_UD || !is_multicast_group(qp, gid, lid))
		return -EINVAL;
	err = operation(qp, gid, lid);
	if (!err)
		atomic_add(change, &qp->usecnt);
	return err;
}

int ib_attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return change_membership(qp, gid, lid, 1);
}
EXPORT_SYMBOL(ib_attach_mcast);

int ib_detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return change_membership(qp, gid, lid, -1);
}
EXPORT_SYMBOL(ib_detach_mcast);
