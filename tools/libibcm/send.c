// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that send a message. */

#include "library.h"

/* Sets an address and a length in a body. Without data the length means nothing. */
#define BYTES(address_field, length_field, bytes, count) \
	.address_field = (uintptr_t)(bytes), .length_field = (bytes) ? (count) : 0

/* Returns the address of @record, or 0 for no @path. */
static uint64_t pass_path(struct ib_user_path_rec *record, const struct ibv_sa_path_rec *path)
{
	if (!path)
		return 0;
	path_to_kernel(record, path);
	return (uintptr_t)record;
}

int ib_cm_send_req(struct ib_cm_id *id, struct ib_cm_req_param *req)
{
	struct ib_user_path_rec primary, alternate;
	struct ib_ucm_req body;

	if (!req)
		return fail(EINVAL);
	body = (struct ib_ucm_req){
		.id = id->handle,
		.sid = req->service_id,
		.peer_to_peer = req->peer_to_peer,
		.primary_path = pass_path(&primary, req->primary_path),
		.alternate_path = pass_path(&alternate, req->alternate_path),
		.qp_type = req->qp_type,
		.qpn = req->qp_num,
		.srq = req->srq,
		.psn = req->starting_psn,
		.initiator_depth = req->initiator_depth,
		.responder_resources = req->responder_resources,
		.flow_control = req->flow_control,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
		.local_cm_response_timeout = req->local_cm_response_timeout,
		.remote_cm_response_timeout = req->remote_cm_response_timeout,
		.max_cm_retries = req->max_cm_retries,
		BYTES(data, len, req->private_data, req->private_data_len),
	};
	return EXECUTE(id->device, SEND_REQ, &body, 0);
}

int ib_cm_send_rep(struct ib_cm_id *id, struct ib_cm_rep_param *rep)
{
	struct ib_ucm_rep body;

	if (!rep)
		return fail(EINVAL);
	body = (struct ib_ucm_rep){
		.id = id->handle,
		.uid = (uintptr_t)id,
		.qpn = rep->qp_num,
		.srq = rep->srq,
		.psn = rep->starting_psn,
		.initiator_depth = rep->initiator_depth,
		.responder_resources = rep->responder_resources,
		.flow_control = rep->flow_control,
		.rnr_retry_count = rep->rnr_retry_count,
		.target_ack_delay = rep->target_ack_delay,
		.failover_accepted = rep->failover_accepted,
		BYTES(data, len, rep->private_data, rep->private_data_len),
	};
	return EXECUTE(id->device, SEND_REP, &body, 0);
}

static int send_plain(struct ib_cm_id *id, uint32_t command, void *data, uint8_t length)
{
	struct ib_ucm_private_data body = { .id = id->handle, BYTES(data, len, data, length) };

	return execute(id->device, command, &body, sizeof(body), 0);
}

int ib_cm_send_rtu(struct ib_cm_id *id, void *data, uint8_t length)
{
	return send_plain(id, IB_USER_CM_CMD_SEND_RTU, data, length);
}

int ib_cm_send_dreq(struct ib_cm_id *id, void *data, uint8_t length)
{
	return send_plain(id, IB_USER_CM_CMD_SEND_DREQ, data, length);
}

int ib_cm_send_drep(struct ib_cm_id *id, void *data, uint8_t length)
{
	return send_plain(id, IB_USER_CM_CMD_SEND_DREP, data, length);
}

static int send_status(struct ib_cm_id *id, uint32_t command, uint32_t status, void *info,
		       uint8_t info_length, void *data, uint8_t length)
{
	struct ib_ucm_info body = {
		.id = id->handle,
		.status = status,
		BYTES(info, info_len, info, info_length),
		BYTES(data, data_len, data, length),
	};

	return execute(id->device, command, &body, sizeof(body), 0);
}

int ib_cm_send_rej(struct ib_cm_id *id, enum ib_cm_rej_reason reason, void *ari,
		   uint8_t ari_length, void *data, uint8_t length)
{
	return send_status(id, IB_USER_CM_CMD_SEND_REJ, reason, ari, ari_length, data, length);
}

int ib_cm_send_apr(struct ib_cm_id *id, enum ib_cm_apr_status status, void *info,
		   uint8_t info_length, void *data, uint8_t length)
{
	return send_status(id, IB_USER_CM_CMD_SEND_APR, status, info, info_length, data, length);
}

int ib_cm_send_mra(struct ib_cm_id *id, uint8_t timeout, void *data, uint8_t length)
{
	struct ib_ucm_mra body = {
		.id = id->handle,
		.timeout = timeout,
		BYTES(data, len, data, length),
	};

	return EXECUTE(id->device, SEND_MRA, &body, 0);
}

int ib_cm_send_lap(struct ib_cm_id *id, struct ibv_sa_path_rec *path, void *data, uint8_t length)
{
	struct ib_user_path_rec record;
	struct ib_ucm_lap body = {
		.id = id->handle,
		.path = pass_path(&record, path),
		BYTES(data, len, data, length),
	};

	return EXECUTE(id->device, SEND_LAP, &body, 0);
}

int ib_cm_send_sidr_req(struct ib_cm_id *id, struct ib_cm_sidr_req_param *req)
{
	struct ib_user_path_rec record;
	struct ib_ucm_sidr_req body;

	if (!req)
		return fail(EINVAL);
	body = (struct ib_ucm_sidr_req){
		.id = id->handle,
		.sid = req->service_id,
		.path = pass_path(&record, req->path),
		.timeout = req->timeout_ms,
		.max_cm_retries = req->max_cm_retries,
		BYTES(data, len, req->private_data, req->private_data_len),
	};
	return EXECUTE(id->device, SEND_SIDR_REQ, &body, 0);
}

int ib_cm_send_sidr_rep(struct ib_cm_id *id, struct ib_cm_sidr_rep_param *rep)
{
	struct ib_ucm_sidr_rep body;

	if (!rep)
		return fail(EINVAL);
	body = (struct ib_ucm_sidr_rep){
		.id = id->handle,
		.status = rep->status,
		.qpn = rep->qp_num,
		.qkey = rep->qkey,
		BYTES(info, info_len, rep->info, rep->info_length),
		BYTES(data, data_len, rep->private_data, rep->private_data_len),
	};
	return EXECUTE(id->device, SEND_SIDR_REP, &body, 0);
}
