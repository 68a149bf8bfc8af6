// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that lead to a connection, and end it. */

#include <rdma/rdma_cm_ib.h>

#include "ucma.h"

int ucma_bind(struct ucma_id *id, struct ucma_call *call)
{
	struct rdma_ucm_bind *in = &call->in.bind;

	if (in->reserved || !ucma_has_size(&in->addr, in->addr_size))
		return -EINVAL;
	return rdma_bind_addr(id->cm, (struct sockaddr *)&in->addr);
}

int ucma_bind_ip(struct ucma_id *id, struct ucma_call *call)
{
	struct sockaddr_in6 *addr = &call->in.bind_ip.addr;

	return ucma_is_ip(addr) ? rdma_bind_addr(id->cm, (struct sockaddr *)addr) : -EINVAL;
}

static int resolve(struct ucma_id *id, void *source, const void *destination, u32 timeout_ms)
{
	return ucma_has_room(id) ? rdma_resolve_addr(id->cm, source, destination, timeout_ms) :
	       -ENOBUFS;
}

int ucma_resolve_addr(struct ucma_id *id, struct ucma_call *call)
{
	struct rdma_ucm_resolve_addr *in = &call->in.resolve;

	if (in->reserved || (in->src_size && !ucma_has_size(&in->src_addr, in->src_size)) ||
	    !ucma_has_size(&in->dst_addr, in->dst_size))
		return -EINVAL;
	return resolve(id, in->src_size ? &in->src_addr : NULL, &in->dst_addr, in->timeout_ms);
}

int ucma_resolve_ip(struct ucma_id *id, struct ucma_call *call)
{
	struct rdma_ucm_resolve_ip *in = &call->in.resolve_ip;

	if ((in->src_addr.sin6_family && !ucma_is_ip(&in->src_addr)) || !ucma_is_ip(&in->dst_addr))
		return -EINVAL;
	return resolve(id, &in->src_addr, &in->dst_addr, in->timeout_ms);
}

int ucma_resolve_route(struct ucma_id *id, struct ucma_call *call)
{
	return rdma_resolve_route(id->cm, call->in.route.timeout_ms);
}

int ucma_listen(struct ucma_id *id, struct ucma_call *call)
{
	u32 backlog = min_not_zero(call->in.listen.backlog, (u32)UCMA_MAX_BACKLOG);
	int error = rdma_listen(id->cm, backlog);

	if (!error)
		id->backlog = backlog;
	return error;
}

static struct rdma_conn_param import_param(struct ucma_id *id, const struct rdma_ucm_conn_param *in)
{
	return (struct rdma_conn_param){
		.qp_num = in->qp_num & IB_QPN_MASK,
		.srq = !!in->srq,
		/* Programs from before AF_IB left it uninitialised. */
		.qkey = id->cm->route.addr.src_addr.ss_family == AF_IB ? in->qkey : 0,
		.initiator_depth = in->initiator_depth,
		.responder_resources = in->responder_resources,
		.flow_control = in->flow_control,
		.retry_count = in->retry_count,
		.rnr_retry_count = in->rnr_retry_count,
		.private_data = in->private_data,
		.private_data_len = in->private_data_len,
	};
}

int ucma_connect(struct ucma_id *id, struct ucma_call *call)
{
	const struct rdma_ucm_connect *in = &call->in.connect;
	struct rdma_conn_param param = import_param(id, &in->conn_param);

	if (!in->conn_param.valid)
		return -EINVAL;
	ibc_cma_set_ece(id->cm, &in->ece);
	return rdma_connect_locked(id->cm, &param);
}

/* Without parameters it is the active side that accepts the reply. */
int ucma_accept(struct ucma_id *id, struct ucma_call *call)
{
	const struct rdma_ucm_accept *in = &call->in.accept;
	struct rdma_conn_param param = import_param(id, &in->conn_param);
	int error;

	ibc_cma_set_ece(id->cm, &in->ece);
	error = rdma_accept(id->cm, in->conn_param.valid ? &param : NULL);
	if (!error && in->conn_param.valid)
		id->uid = in->uid;
	return error;
}

int ucma_reject(struct ucma_id *id, struct ucma_call *call)
{
	const struct rdma_ucm_reject *in = &call->in.reject;
	u8 reason = in->reason ?: IB_CM_REJ_CONSUMER_DEFINED;

	if (reason != IB_CM_REJ_CONSUMER_DEFINED && reason != IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED)
		return -EINVAL;
	return rdma_reject(id->cm, in->private_data, in->private_data_len, reason);
}

int ucma_notify(struct ucma_id *id, struct ucma_call *call)
{
	return rdma_notify(id->cm, call->in.notify.event);
}

int ucma_disconnect(struct ucma_id *id, struct ucma_call *call)
{
	return rdma_disconnect(id->cm);
}

static int set_path(struct ucma_id *id, struct ib_path_rec_data *paths, u32 length)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_ROUTE_RESOLVED };
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB };

	if (length % sizeof(*paths))
		return -EINVAL;
	for (int i = 0; i < length / sizeof(*paths); i++) {
		if (paths[i].flags != UCMA_WHOLE_PATH)
			continue;
		ib_sa_unpack_path(paths[i].path_rec, &path);
		return rdma_set_ib_path(id->cm, &path) ?: ucma_handle_event(id->cm, &event);
	}
	return -EINVAL;
}

int ucma_set_option(struct ucma_id *id, struct ucma_call *call)
{
	const struct rdma_ucm_set_option *in = &call->in.option;
	bool is_byte = in->optlen == sizeof(u8), is_flag = in->optlen == sizeof(int);

	if (in->level == RDMA_OPTION_IB && in->optname == RDMA_OPTION_IB_PATH)
		return set_path(id, call->value.paths, in->optlen);
	if (in->level != RDMA_OPTION_ID)
		return UCMA_UNKNOWN;

	switch (in->optname) {
	case RDMA_OPTION_ID_TOS:
		if (is_byte)
			rdma_set_service_type(id->cm, call->value.byte);
		return is_byte ? 0 : -EINVAL;
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return is_byte ? rdma_set_ack_timeout(id->cm, call->value.byte) : -EINVAL;
	case RDMA_OPTION_ID_REUSEADDR:
		return is_flag ? rdma_set_reuseaddr(id->cm, call->value.flag) : -EINVAL;
	case RDMA_OPTION_ID_AFONLY:
		return is_flag ? rdma_set_afonly(id->cm, call->value.flag) : -EINVAL;
	default:
		return UCMA_UNKNOWN;
	}
}
