// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queue pairs. */

#include "command.h"
#include "core/verbs/user.h"
#include "xrc.h"

#define CONTROLLED_QKEY	BIT(31)

#define CREATE_FLAGS	(IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | IB_QP_CREATE_SCATTER_FCS | \
			 IB_QP_CREATE_CVLAN_STRIPPING | IB_QP_CREATE_PCI_WRITE_END_PADDING)
#define HARDWARE_FLAGS	(IB_QP_CREATE_CROSS_CHANNEL | IB_QP_CREATE_MANAGED_SEND | \
			 IB_QP_CREATE_MANAGED_RECV | IB_QP_CREATE_SOURCE_QPN)

/* Initialisers for the members that the kernel's and the ABI's structures name alike. */
#define CAPACITIES(from)							\
	.max_send_wr = (from)->max_send_wr, .max_send_sge = (from)->max_send_sge,	\
	.max_recv_wr = (from)->max_recv_wr, .max_recv_sge = (from)->max_recv_sge,	\
	.max_inline_data = (from)->max_inline_data

#define SETTINGS(from)								\
	.qp_state = (from)->qp_state, .cur_qp_state = (from)->cur_qp_state,	\
	.port_num = (from)->port_num, .alt_port_num = (from)->alt_port_num,	\
	.pkey_index = (from)->pkey_index, .alt_pkey_index = (from)->alt_pkey_index, \
	.timeout = (from)->timeout, .alt_timeout = (from)->alt_timeout,		\
	.path_mtu = (from)->path_mtu, .path_mig_state = (from)->path_mig_state,	\
	.qkey = (from)->qkey, .qp_access_flags = (from)->qp_access_flags,	\
	.sq_psn = (from)->sq_psn, .rq_psn = (from)->rq_psn,			\
	.retry_cnt = (from)->retry_cnt, .rnr_retry = (from)->rnr_retry,		\
	.dest_qp_num = (from)->dest_qp_num, .min_rnr_timer = (from)->min_rnr_timer, \
	.max_rd_atomic = (from)->max_rd_atomic,					\
	.max_dest_rd_atomic = (from)->max_dest_rd_atomic

static int check_create(const struct ib_uverbs_ex_create_qp *request)
{
	if (request->comp_mask & ~IB_UVERBS_CREATE_QP_SUP_COMP_MASK || request->reserved ||
	    request->create_flags & ~(CREATE_FLAGS | HARDWARE_FLAGS))
		return -EINVAL;
	if (request->create_flags & HARDWARE_FLAGS)
		return -EOPNOTSUPP;

	switch (request->qp_type) {
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
	case IB_QPT_XRC_INI:
	case IB_QPT_XRC_TGT:
		return 0;
	case IB_QPT_RAW_PACKET:
		return uverbs_may_use_raw_packets() ? 0 : -EPERM;
	case IB_QPT_DRIVER:
		return -EOPNOTSUPP;
	default:
		return -EINVAL;
	}
}

static struct ib_srq *hold_basic_srq(struct uverbs_call *call, u32 handle)
{
	struct ib_srq *srq = uverbs_hold_verbs(call, UVERBS_SRQ, handle);

	return !IS_ERR(srq) && srq->srq_type != IB_SRQT_BASIC ? ERR_PTR(-EINVAL) : srq;
}

/*
 * A QP over an indirection table has no receive queue, and need not have a send
 * queue. An XRC initiator only sends.
 */
static int hold_queues(struct uverbs_call *call, struct ib_qp_init_attr *attr)
{
	const struct ib_uverbs_ex_create_qp *request = &call->request.create_qp;
	bool has_table = request->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE;

	if (has_table && (request->max_recv_wr || request->max_recv_sge || request->is_srq))
		return -EINVAL;
	if (has_table) {
		attr->rwq_ind_tbl = uverbs_hold_verbs(call, UVERBS_TABLE,
						      request->rwq_ind_tbl_handle);
	} else if (attr->qp_type == IB_QPT_XRC_INI) {
		attr->cap.max_recv_wr = 0;
		attr->cap.max_recv_sge = 0;
	} else {
		attr->recv_cq = uverbs_hold_verbs(call, UVERBS_CQ, request->recv_cq_handle);
		attr->srq = request->is_srq ? hold_basic_srq(call, request->srq_handle) : NULL;
	}
	if (!has_table || request->max_send_wr)
		attr->send_cq = uverbs_hold_verbs(call, UVERBS_CQ, request->send_cq_handle);

	return PTR_ERR_OR_ZERO(attr->rwq_ind_tbl) ?: PTR_ERR_OR_ZERO(attr->recv_cq) ?:
	       PTR_ERR_OR_ZERO(attr->send_cq) ?: PTR_ERR_OR_ZERO(attr->srq);
}

static struct ib_qp *create_in_pd(struct uverbs_call *call, struct uverbs_object *object,
				  struct ib_qp_init_attr *attr)
{
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, call->request.create_qp.pd_handle);
	int err = hold_queues(call, attr) ?: PTR_ERR_OR_ZERO(pd);

	attr->event_handler = uverbs_object_event;
	attr->qp_context = object;
	return err ? ERR_PTR(err) : ibc_create_user_qp(pd, attr, uverbs_udata(call));
}

static struct ib_qp *create_in_xrcd(struct uverbs_call *call, struct uverbs_object *object,
				    struct ib_qp_init_attr *attr)
{
	attr->xrcd = uverbs_enter_domain(call, object, call->request.create_qp.pd_handle);
	return IS_ERR(attr->xrcd) ? ERR_CAST(attr->xrcd) : uverbs_create_target(object, attr);
}

int uverbs_create_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_qp *request = &call->request.create_qp;
	struct ib_qp_init_attr attr = {
		.cap = { CAPACITIES(request) },
		.sq_sig_type = request->sq_sig_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = request->qp_type,
		.create_flags = request->create_flags,
	};
	int err = check_create(request);
	struct uverbs_object *object;

	if (err)
		return err;
	object = uverbs_create_with_events(call, UVERBS_QP, request->user_handle);
	if (IS_ERR(object))
		return PTR_ERR(object);

	if (attr.qp_type == IB_QPT_XRC_TGT)
		object->qp = create_in_xrcd(call, object, &attr);
	else
		object->qp = create_in_pd(call, object, &attr);
	if (IS_ERR(object->qp))
		return PTR_ERR(object->qp);
	call->response.create_qp = (struct ib_uverbs_ex_create_qp_resp){
		.base = {
			.qp_handle = object->handle,
			.qpn = object->qp->qp_num,
			CAPACITIES(&attr.cap),
		},
		.response_length = uverbs_response_length(call),
	};
	return 0;
}

static int check_modify(const struct ib_qp *qp, const struct ib_uverbs_modify_qp *request)
{
	u32 mask = request->attr_mask;
	u32 port = mask & IB_QP_PORT ? request->port_num : qp->port;

	if (mask & ~(IB_QP_ATTR_STANDARD_BITS | IB_QP_RATE_LIMIT))
		return -EOPNOTSUPP;
	if ((mask & IB_QP_STATE && request->qp_state > IB_QPS_ERR) ||
	    (mask & IB_QP_CUR_STATE && request->cur_qp_state > IB_QPS_ERR) ||
	    (mask & IB_QP_AV && request->dest.port_num != port) ||
	    (mask & IB_QP_ALT_PATH && request->alt_dest.port_num != request->alt_port_num))
		return -EINVAL;
	/* Such a key can speak to the management QPs of every host on the network. */
	if (mask & IB_QP_QKEY && request->qkey & CONTROLLED_QKEY && !capable(CAP_NET_RAW))
		return -EPERM;
	return 0;
}

/* Programs set up either half of an XRC connection as if it were a whole RC QP. */
static u32 ignored_attributes(enum ib_qp_type type)
{
	if (type == IB_QPT_XRC_INI)
		return IB_QP_MIN_RNR_TIMER | IB_QP_MAX_DEST_RD_ATOMIC;
	if (type == IB_QPT_XRC_TGT)
		return IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	return 0;
}

static struct mutex *change_lock(struct uverbs_object *object)
{
	if (object->qp->qp_type == IB_QPT_XRC_TGT)
		return uverbs_target_lock(object->qp);
	return &object->lock;
}

static int modify_locked(struct uverbs_call *call, struct uverbs_object *object)
{
	const struct ib_uverbs_modify_qp *request = &call->request.modify_qp.base;
	struct ib_qp_attr attr = {
		SETTINGS(request),
		.en_sqd_async_notify = request->en_sqd_async_notify,
		.rate_limit = call->request.modify_qp.rate_limit,
	};
	u32 mask = request->attr_mask & ~ignored_attributes(object->qp->qp_type);
	int err;

	lockdep_assert_held(change_lock(object));
	err = check_modify(object->qp, request);
	if (!err && mask & IB_QP_AV)
		err = uverbs_decode_path(call, &attr.ah_attr, &request->dest);
	if (!err && mask & IB_QP_ALT_PATH)
		err = uverbs_decode_path(call, &attr.alt_ah_attr, &request->alt_dest);
	err = err ?: ib_modify_qp_with_udata(object->qp, &attr, mask, uverbs_udata(call));
	rdma_destroy_ah_attr(&attr.ah_attr);
	rdma_destroy_ah_attr(&attr.alt_ah_attr);
	return err;
}

int uverbs_modify_qp(struct uverbs_call *call)
{
	u32 handle = call->request.modify_qp.base.qp_handle;
	struct uverbs_object *object = uverbs_hold(call, UVERBS_QP, handle);
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	mutex_lock(change_lock(object));
	err = modify_locked(call, object);
	mutex_unlock(change_lock(object));
	call->response.modify_qp.response_length = uverbs_response_length(call);
	return err;
}

int uverbs_query_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_query_qp *request = &call->request.query_qp;
	struct ib_qp *qp = uverbs_hold_verbs(call, UVERBS_QP, request->qp_handle);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err = PTR_ERR_OR_ZERO(qp) ?: ib_query_qp(qp, &attr, request->attr_mask, &init);

	if (err)
		return err;
	call->response.query_qp = (struct ib_uverbs_query_qp_resp){
		SETTINGS(&attr),
		CAPACITIES(&init.cap),
		.dest = uverbs_encode_path(&attr.ah_attr),
		.alt_dest = uverbs_encode_path(&attr.alt_ah_attr),
		.sq_draining = attr.sq_draining,
		.sq_sig_all = init.sq_sig_type == IB_SIGNAL_ALL_WR,
	};
	return 0;
}

int uverbs_post_send(struct uverbs_call *call)
{
	struct ib_qp *qp = uverbs_hold_for_doorbell(call, UVERBS_QP);

	return PTR_ERR_OR_ZERO(qp) ?: ib_post_send(qp, NULL, NULL);
}

int uverbs_post_recv(struct uverbs_call *call)
{
	struct ib_qp *qp = uverbs_hold_for_doorbell(call, UVERBS_QP);

	return PTR_ERR_OR_ZERO(qp) ?: ib_post_recv(qp, NULL, NULL);
}
