// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The attributes of an id's QP, and the QPs that we move through their states for the kernel. */

#include <rdma/ib_cache.h>
#include <rdma/rdma_cm_ib.h>

#include "cma.h"

/* What is known before there is a peer. It is all that a datagram QP needs. */
static int attr_of_port(struct cma_id *id, struct ib_qp_attr *attr, int *mask)
{
	attr->port_num = id->port->number;
	*mask = IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX;
	if (cma_is_datagram(id)) {
		int error = cma_get_qkey(id, &attr->qkey);

		if (error)
			return error;
		*mask |= IB_QP_QKEY;
	} else {
		attr->qp_access_flags = 0;
		*mask |= IB_QP_ACCESS_FLAGS;
	}
	return ib_find_cached_pkey(id->public.device, id->port->number,
				   ib_addr_get_pkey(cma_dev_addr(id)), &attr->pkey_index);
}

static int get_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask)
{
	int error;

	lockdep_assert_held(&id->lock);
	if (!id->port)
		return -EINVAL;
	if (!id->cm_id || cma_is_datagram(id))
		return attr_of_port(id, attr, mask);

	error = ib_cm_init_qp_attr(id->cm_id, attr, mask);
	if (error)
		return error;
	/* The passive side asks before its reply has told the CM. */
	if (*mask & IB_QP_RQ_PSN)
		attr->rq_psn = id->psn;
	if (*mask & IB_QP_TIMEOUT && id->ack_timeout != CMA_UNSET)
		attr->timeout = id->ack_timeout;
	if (*mask & IB_QP_MIN_RNR_TIMER && id->min_rnr_timer != CMA_UNSET)
		attr->min_rnr_timer = id->min_rnr_timer;
	return 0;
}

int rdma_init_qp_attr(struct rdma_cm_id *public, struct ib_qp_attr *qp_attr, int *qp_attr_mask)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	return get_attr(id, qp_attr, qp_attr_mask);
}
EXPORT_SYMBOL(rdma_init_qp_attr);

/* @param, if there is one, overrides the depths that the peer asked for. */
static int move_qp(struct cma_id *id, struct ib_qp *qp, enum ib_qp_state state,
		   const struct rdma_conn_param *param)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask = IB_QP_STATE, error = 0;

	if (state == IB_QPS_INIT || !cma_is_datagram(id))
		error = get_attr(id, &attr, &mask);
	else if (state == IB_QPS_RTS)
		mask |= IB_QP_SQ_PSN;
	if (param) {
		attr.max_dest_rd_atomic = param->responder_resources;
		attr.max_rd_atomic = param->initiator_depth;
	}
	return error ?: ib_modify_qp(qp, &attr, mask);
}

/* A QP that is in Init already enters it again, now with the peer's rights. */
static int make_ready(struct cma_id *id, struct ib_qp *qp, const struct rdma_conn_param *param)
{
	return move_qp(id, qp, IB_QPS_INIT, param) ?: move_qp(id, qp, IB_QPS_RTR, param) ?:
	       move_qp(id, qp, IB_QPS_RTS, param);
}

/* Like the next, does nothing if the owner moves its QP itself. */
int cma_qp_connect(struct cma_id *id, const struct rdma_conn_param *param)
{
	return id->public.qp ? make_ready(id, id->public.qp, param) : 0;
}

int cma_qp_break(struct cma_id *id)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	lockdep_assert_held(&id->lock);
	return id->public.qp ? ib_modify_qp(id->public.qp, &attr, IB_QP_STATE) : 0;
}

int rdma_create_qp(struct rdma_cm_id *public, struct ib_pd *pd, struct ib_qp_init_attr *init_attr)
{
	struct cma_id *id = to_cma_id(public);
	struct ib_qp *qp;
	int error;

	guard(mutex)(&id->lock);
	if (pd->device != public->device)
		return -EINVAL;
	init_attr->port_num = public->port_num;
	qp = ib_create_qp(pd, init_attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	error = cma_is_datagram(id) ? make_ready(id, qp, NULL) : move_qp(id, qp, IB_QPS_INIT, NULL);
	if (error) {
		ib_destroy_qp(qp);
		return error;
	}
	public->qp = qp;
	WRITE_ONCE(id->qp_num, qp->qp_num);
	id->srq = qp->srq;
	return 0;
}
EXPORT_SYMBOL(rdma_create_qp);

void rdma_destroy_qp(struct rdma_cm_id *public)
{
	guard(mutex)(&to_cma_id(public)->lock);
	ib_destroy_qp(public->qp);
	public->qp = NULL;
}
EXPORT_SYMBOL(rdma_destroy_qp);
