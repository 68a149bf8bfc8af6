// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands on an id: each checks its values, then calls the CM. */

#include <rdma/ib_cache.h>

#include "compat/cm.h"
#include "ucm.h"

#define MAX_24_BITS	GENMASK(23, 0)
#define MAX_TIMEOUT	31
#define MAX_QP_RETRIES	7
#define MAX_CM_RETRIES	15
#define MAX_FAILOVER	2

int ucm_attr_id(struct ucm_id *id, struct ucm_call *call)
{
	call->out.attr = (struct ib_ucm_attr_id_resp){
		.service_id = id->cm_id->service_id,
		.service_mask = ibc_cm_service_mask(id->cm_id),
		.local_id = id->cm_id->local_id,
		.remote_id = READ_ONCE(id->cm_id->remote_id),
	};
	return 0;
}

static bool is_infiniband(const struct ucm_id *id)
{
	return rdma_protocol_ib(id->cm_id->device, rdma_start_port(id->cm_id->device));
}

int ucm_listen(struct ucm_id *id, struct ucm_call *call)
{
	__be64 mask = call->in.listen.service_mask ?: cpu_to_be64(U64_MAX);
	__be64 service = call->in.listen.service_id;

	/* These ranges stand for IP ports, which anyone could otherwise take over. */
	if (ibc_cm_services_overlap(service, mask, IB_CMA_SERVICE_ID, IB_CMA_SERVICE_ID_MASK) ||
	    ibc_cm_services_overlap(service, mask, IB_SDP_SERVICE_ID, IB_SDP_SERVICE_ID_MASK) ||
	    (is_infiniband(id) &&
	     ibc_cm_services_overlap(service, mask, IBC_IPOIB_SERVICES, IBC_IPOIB_SERVICES_MASK)))
		return -EINVAL;
	return ibc_cm_listen_masked(id->cm_id, service, mask);
}

int ucm_notify(struct ucm_id *id, struct ucm_call *call)
{
	return ib_cm_notify(id->cm_id, call->in.notify.event);
}

static bool has_too_many_events(struct ucm_id *id)
{
	bool too_many;

	spin_lock(&id->file->lock);
	too_many = id->event_count >= UCM_MAX_ID_EVENTS;
	spin_unlock(&id->file->lock);
	return too_many;
}

/* For a path whose source GID the CM finds again by itself. */
static int import_other_path(struct ucm_id *id, struct sa_path_rec *path,
			     const struct ib_user_path_rec *record)
{
	const struct ib_gid_attr *sgid = ucm_import_path(id, path, record);

	if (IS_ERR(sgid))
		return PTR_ERR(sgid);
	rdma_put_gid_attr(sgid);
	return 0;
}

int ucm_send_req(struct ucm_id *id, struct ucm_call *call)
{
	const struct ib_ucm_req *in = &call->in.req;
	struct sa_path_rec primary, alternate;
	struct ib_cm_req_param param = {
		.service_id = in->sid,
		.primary_path = &primary,
		.alternate_path = in->alternate_path ? &alternate : NULL,
		.qp_type = in->qp_type,
		.qp_num = in->qpn,
		.srq = in->srq,
		.starting_psn = in->psn,
		.initiator_depth = in->initiator_depth,
		.responder_resources = in->responder_resources,
		.flow_control = in->flow_control,
		.retry_count = in->retry_count,
		.rnr_retry_count = in->rnr_retry_count,
		.local_cm_response_timeout = in->local_cm_response_timeout,
		.remote_cm_response_timeout = in->remote_cm_response_timeout,
		.max_cm_retries = in->max_cm_retries,
		.private_data = call->data,
		.private_data_len = in->len,
	};
	int error;

	if (in->qpn > MAX_24_BITS || in->psn > MAX_24_BITS || in->peer_to_peer ||
	    in->local_cm_response_timeout > MAX_TIMEOUT ||
	    in->remote_cm_response_timeout > MAX_TIMEOUT || in->max_cm_retries > MAX_CM_RETRIES ||
	    in->retry_count > MAX_QP_RETRIES || in->rnr_retry_count > MAX_QP_RETRIES ||
	    in->flow_control > 1 || in->srq > 1)
		return -EINVAL;
	if (has_too_many_events(id))
		return -ENOBUFS;
	error = in->alternate_path ? import_other_path(id, &alternate, &call->alternate) : 0;
	if (error)
		return error;

	param.ppath_sgid_attr = ucm_import_path(id, &primary, &call->path);
	if (IS_ERR(param.ppath_sgid_attr))
		return PTR_ERR(param.ppath_sgid_attr);
	error = ib_send_cm_req(id->cm_id, &param);
	rdma_put_gid_attr(param.ppath_sgid_attr);
	return error;
}

int ucm_send_rep(struct ucm_id *id, struct ucm_call *call)
{
	const struct ib_ucm_rep *in = &call->in.rep;
	struct ib_cm_rep_param param = {
		.qp_num = in->qpn,
		.srq = in->srq,
		.starting_psn = in->psn,
		.initiator_depth = in->initiator_depth,
		.responder_resources = in->responder_resources,
		.flow_control = in->flow_control,
		.rnr_retry_count = in->rnr_retry_count,
		.failover_accepted = in->failover_accepted,
		.private_data = call->data,
		.private_data_len = in->len,
	};

	if (in->qpn > MAX_24_BITS || in->psn > MAX_24_BITS || in->target_ack_delay > MAX_TIMEOUT ||
	    in->failover_accepted > MAX_FAILOVER || in->rnr_retry_count > MAX_QP_RETRIES ||
	    in->flow_control > 1 || in->srq > 1)
		return -EINVAL;
	/* Also if the peer has given up: its REJ waits for the uid. */
	ucm_set_uid(id, in->uid);
	return ib_send_cm_rep(id->cm_id, &param);
}

int ucm_send_rtu(struct ucm_id *id, struct ucm_call *call)
{
	return ib_send_cm_rtu(id->cm_id, call->data, call->in.plain.len);
}

int ucm_send_dreq(struct ucm_id *id, struct ucm_call *call)
{
	return ib_send_cm_dreq(id->cm_id, call->data, call->in.plain.len);
}

int ucm_send_drep(struct ucm_id *id, struct ucm_call *call)
{
	return ib_send_cm_drep(id->cm_id, call->data, call->in.plain.len);
}

int ucm_send_rej(struct ucm_id *id, struct ucm_call *call)
{
	const struct ib_ucm_info *in = &call->in.info;

	if (in->status < IB_CM_REJ_NO_QP || in->status > IB_CM_REJ_INVALID_ALT_FLOW_LABEL)
		return -EINVAL;
	return ib_send_cm_rej(id->cm_id, in->status, call->info, in->info_len, call->data,
			      in->data_len);
}

int ucm_send_mra(struct ucm_id *id, struct ucm_call *call)
{
	const struct ib_ucm_mra *in = &call->in.mra;

	if ((in->timeout & ~IB_CM_MRA_FLAG_DELAY) > MAX_TIMEOUT)
		return -EINVAL;
	return ib_send_cm_mra(id->cm_id, in->timeout, call->data, in->len);
}

/* Paths migrate within an InfiniBand subnet only. */
int ucm_send_lap(struct ucm_id *id, struct ucm_call *call)
{
	struct sa_path_rec path;
	int error = import_other_path(id, &path, &call->path);

	if (error || !is_infiniband(id))
		return error ?: -EOPNOTSUPP;
	if (has_too_many_events(id))
		return -ENOBUFS;
	return ibc_cm_send_lap(id->cm_id, &path, call->data, call->in.lap.len);
}

int ucm_send_apr(struct ucm_id *id, struct ucm_call *call)
{
	const struct ib_ucm_info *in = &call->in.info;

	if (in->status > IB_CM_APR_INVALID_SL)
		return -EINVAL;
	if (!is_infiniband(id))
		return -EOPNOTSUPP;
	return ibc_cm_send_apr(id->cm_id, in->status, call->info, in->info_len, call->data,
			       in->data_len);
}

int ucm_send_sidr_req(struct ucm_id *id, struct ucm_call *call)
{
	const struct ib_ucm_sidr_req *in = &call->in.sidr_req;
	struct sa_path_rec path;
	struct ib_cm_sidr_req_param param = {
		.service_id = in->sid,
		.path = &path,
		.timeout_ms = in->timeout,
		.max_cm_retries = in->max_cm_retries,
		.private_data = call->data,
		.private_data_len = in->len,
	};
	int error;

	if (!in->timeout || in->timeout > INT_MAX)
		return -EINVAL;
	if (has_too_many_events(id))
		return -ENOBUFS;
	param.sgid_attr = ucm_import_path(id, &path, &call->path);
	if (IS_ERR(param.sgid_attr))
		return PTR_ERR(param.sgid_attr);
	error = ib_send_cm_sidr_req(id->cm_id, &param);
	rdma_put_gid_attr(param.sgid_attr);
	return error;
}

int ucm_send_sidr_rep(struct ucm_id *id, struct ucm_call *call)
{
	const struct ib_ucm_sidr_rep *in = &call->in.sidr_rep;
	struct ib_cm_sidr_rep_param param = {
		.status = in->status,
		.qp_num = in->qpn,
		.qkey = in->qkey,
		.info = call->info,
		.info_length = in->info_len,
		.private_data = call->data,
		.private_data_len = in->data_len,
	};

	if (in->qpn > MAX_24_BITS || in->status > IB_SIDR_UNSUPPORTED_VERSION)
		return -EINVAL;
	return ib_send_cm_sidr_rep(id->cm_id, &param);
}

int ucm_init_qp_attr(struct ucm_id *id, struct ucm_call *call)
{
	struct ib_qp_attr attr = { .qp_state = call->in.qp_attr.qp_state };
	int mask, error = ib_cm_init_qp_attr(id->cm_id, &attr, &mask);

	if (!error)
		ibc_cm_export_qp_attr(&call->out.qp_attr, &attr, mask);
	return error;
}
