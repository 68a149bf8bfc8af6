// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/log2.h>

#include "wire.h"

enum {
	CM_TRANSPORT_RC,
	CM_TRANSPORT_UC,
	CM_TRANSPORT_EXTENDED = 3,
	CM_EXT_TRANSPORT_XRC = 1,
};

#define CM_TIME_UNIT_NS	4096ULL
#define CM_TIME_MAX	31

unsigned long cm_time_to_jiffies(u8 exponent)
{
	u64 ns = CM_TIME_UNIT_NS << min_t(u8, exponent, CM_TIME_MAX);

	return msecs_to_jiffies(DIV_ROUND_UP_ULL(ns, NSEC_PER_MSEC));
}

/* There and back, plus the responder's delay, to the nearest power of two. */
u8 cm_ack_timeout(u8 packet_life_time, u8 ack_delay)
{
	u64 sum = 2 * BIT_ULL(min_t(u8, packet_life_time, CM_TIME_MAX)) +
		  BIT_ULL(min_t(u8, ack_delay, CM_TIME_MAX));

	return min(ilog2(sum + div_u64(sum, 3)), CM_TIME_MAX);
}

static size_t private_data_size(__be16 attribute)
{
	switch (attribute) {
	case CM_REQ_ATTR_ID:
		return IB_CM_REQ_PRIVATE_DATA_SIZE;
	case CM_REP_ATTR_ID:
		return IB_CM_REP_PRIVATE_DATA_SIZE;
	case CM_MRA_ATTR_ID:
		return IB_CM_MRA_PRIVATE_DATA_SIZE;
	case CM_REJ_ATTR_ID:
	case CM_APR_ATTR_ID:
		return IB_CM_REJ_PRIVATE_DATA_SIZE;
	case CM_DREQ_ATTR_ID:
		return IB_CM_DREQ_PRIVATE_DATA_SIZE;
	case CM_LAP_ATTR_ID:
		return IB_CM_LAP_PRIVATE_DATA_SIZE;
	case CM_SIDR_REQ_ATTR_ID:
		return IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE;
	case CM_SIDR_REP_ATTR_ID:
		return IB_CM_SIDR_REP_PRIVATE_DATA_SIZE;
	case CM_RTU_ATTR_ID:
	case CM_DREP_ATTR_ID:
		return IB_CM_RTU_PRIVATE_DATA_SIZE;
	default:
		return 0;
	}
}

static void *private_data(struct cm_mad *mad)
{
	return mad->body + sizeof(mad->body) - private_data_size(mad->hdr.attr_id);
}

/* Returns how many bytes it stored. The length of no data means nothing. */
static int put_bytes(void *field, size_t size, const void *data, u8 length)
{
	if (!data)
		return 0;
	if (length > size)
		return -EINVAL;
	memcpy(field, data, length);
	return length;
}

static __be32 number_and_byte(u32 number, u8 byte)
{
	return be32_encode_bits(number, CM_NUMBER) | be32_encode_bits(byte, CM_LAST_BYTE);
}

int cm_encode(struct cm_mad *mad, __be16 attribute, const void *data, u8 length)
{
	memset(mad, 0, sizeof(*mad));
	mad->hdr.base_version = IB_MGMT_BASE_VERSION;
	mad->hdr.mgmt_class = IB_MGMT_CLASS_CM;
	mad->hdr.class_version = CM_CLASS_VERSION;
	mad->hdr.method = IB_MGMT_METHOD_SEND;
	mad->hdr.attr_id = attribute;
	return min(put_bytes(private_data(mad), private_data_size(attribute), data, length), 0);
}

static void encode_path(struct cm_wire_path *wire, struct sa_path_rec *path, u8 ack_delay)
{
	bool local = path->hop_limit <= 1;

	/* Behind a router the receiver must take the LIDs from the packet. */
	wire->sender_lid = IB_LID_PERMISSIVE;
	wire->receiver_lid = IB_LID_PERMISSIVE;
	if (local) {
		wire->sender_lid = cpu_to_be16(be32_to_cpu(sa_path_get_slid(path)));
		wire->receiver_lid = cpu_to_be16(be32_to_cpu(sa_path_get_dlid(path)));
	}
	memcpy(wire->sender_gid, &path->sgid, sizeof(path->sgid));
	memcpy(wire->receiver_gid, &path->dgid, sizeof(path->dgid));
	wire->flow_rate = be32_encode_bits(be32_to_cpu(path->flow_label), CM_PATH_FLOW_LABEL) |
			  be32_encode_bits(path->rate, CM_PATH_RATE);
	wire->traffic_class = path->traffic_class;
	wire->hop_limit = path->hop_limit;
	wire->sl_local = FIELD_PREP(CM_PATH_SL, path->sl) | FIELD_PREP(CM_PATH_SUBNET_LOCAL, local);
	wire->ack_timeout = FIELD_PREP(CM_TIME, cm_ack_timeout(path->packet_life_time, ack_delay));
}

int cm_encode_req(struct cm_mad *mad, const struct ib_device *device,
		  const struct ib_cm_req_param *param)
{
	struct sa_path_rec *primary = param->primary_path, *alternate = param->alternate_path;
	bool xrc = param->qp_type == IB_QPT_XRC_INI;
	struct cm_wire_req *req = &mad->req;
	u8 transport;

	if (xrc)
		transport = CM_TRANSPORT_EXTENDED;
	else if (param->qp_type == IB_QPT_UC)
		transport = CM_TRANSPORT_UC;
	else if (param->qp_type == IB_QPT_RC)
		transport = CM_TRANSPORT_RC;
	else
		return -EINVAL;
	/* The message has room for one P_Key and one MTU. */
	if (!primary ||
	    (alternate && (alternate->pkey != primary->pkey || alternate->mtu != primary->mtu)))
		return -EINVAL;
	if (cm_encode(mad, CM_REQ_ATTR_ID, param->private_data, param->private_data_len))
		return -EINVAL;

	mad->hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	mad->req_vendor = be32_encode_bits(param->ece.vendor_id, CM_REQ_VENDOR);
	req->service_id = param->service_id;
	req->ca_guid = device->node_guid;
	req->qpn_resources = number_and_byte(param->qp_num, 0);
	req->eecn_depth = number_and_byte(0, param->initiator_depth);
	req->receiver_time_type =
		be32_encode_bits(param->remote_cm_response_timeout, CM_TIME) |
		be32_encode_bits(transport, CM_REQ_TRANSPORT) |
		be32_encode_bits(param->flow_control, CM_REQ_FLOW_CONTROL);
	req->psn_sender_time = be32_encode_bits(param->starting_psn, CM_NUMBER) |
			       be32_encode_bits(param->local_cm_response_timeout, CM_TIME);
	req->pkey = primary->pkey;
	req->mtu_rnr = FIELD_PREP(CM_REQ_MTU, primary->mtu);
	req->retries_srq = FIELD_PREP(CM_REQ_MAX_RETRIES, param->max_cm_retries);
	if (xrc) {
		req->retries_srq |= FIELD_PREP(CM_REQ_EXT_TRANSPORT, CM_EXT_TRANSPORT_XRC);
	} else {
		/* These are for the peer's requests, and an XRC target makes none. */
		req->qpn_resources |= be32_encode_bits(param->responder_resources, CM_LAST_BYTE);
		req->psn_sender_time |= be32_encode_bits(param->retry_count, CM_REQ_RETRY_COUNT);
		req->mtu_rnr |= FIELD_PREP(CM_REQ_RNR_RETRY, param->rnr_retry_count);
		req->retries_srq |= FIELD_PREP(CM_REQ_SRQ, param->srq);
	}

	encode_path(&req->primary, primary, device->attrs.local_ca_ack_delay);
	if (param->primary_path_inbound && primary->hop_limit > 1)
		req->primary.sender_lid = param->primary_path_inbound->ib.dlid;
	if (alternate)
		encode_path(&req->alternate, alternate, device->attrs.local_ca_ack_delay);
	return 0;
}

int cm_encode_rep(struct cm_mad *mad, const struct ib_device *device, bool xrc,
		  const struct ib_cm_rep_param *param)
{
	struct cm_wire_rep *rep = &mad->rep;
	u32 vendor = param->ece.vendor_id;

	if (cm_encode(mad, CM_REP_ATTR_ID, param->private_data, param->private_data_len))
		return -EINVAL;

	mad->hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	/* An XRC target puts its number in the place of the EE context. */
	rep->qpn = number_and_byte(xrc ? 0 : param->qp_num, vendor >> 16);
	rep->eecn = number_and_byte(xrc ? param->qp_num : 0, vendor >> 8);
	rep->psn = number_and_byte(param->starting_psn, vendor);
	rep->responder_resources = param->responder_resources;
	rep->initiator_depth = xrc ? 0 : param->initiator_depth;
	rep->ack_delay = FIELD_PREP(CM_TIME, device->attrs.local_ca_ack_delay) |
			 FIELD_PREP(CM_REP_FAILOVER, param->failover_accepted) |
			 FIELD_PREP(CM_REP_FLOW_CONTROL, !xrc && param->flow_control);
	rep->rnr_srq = FIELD_PREP(CM_REP_RNR_RETRY, param->rnr_retry_count) |
		       FIELD_PREP(CM_REP_SRQ, xrc || param->srq);
	rep->ca_guid = device->node_guid;
	return 0;
}

int cm_encode_rej(struct cm_mad *mad, enum ib_cm_rej_reason reason, const void *ari, u8 ari_length,
		  const void *data, u8 length)
{
	int stored = cm_encode(mad, CM_REJ_ATTR_ID, data, length) ?:
		     put_bytes(mad->rej.ari, sizeof(mad->rej.ari), ari, ari_length);

	if (stored < 0)
		return stored;
	mad->rej.ari_length = FIELD_PREP(CM_REJ_ARI_LENGTH, stored);
	mad->rej.reason = cpu_to_be16(reason);
	return 0;
}

int cm_encode_lap(struct cm_mad *mad, const struct ib_device *device, struct sa_path_rec *path,
		  const void *data, u8 length)
{
	struct cm_wire_lap *lap = &mad->lap;
	struct cm_wire_path wire;

	if (cm_encode(mad, CM_LAP_ATTR_ID, data, length))
		return -EINVAL;
	encode_path(&wire, path, device->attrs.local_ca_ack_delay);
	memcpy(lap->ends, &wire.ends, sizeof(lap->ends));
	lap->flow_class = be32_replace_bits(wire.flow_rate, wire.traffic_class, CM_LAST_BYTE);
	lap->hop_limit = wire.hop_limit;
	lap->rate = be32_get_bits(wire.flow_rate, CM_PATH_RATE);
	lap->sl_local = wire.sl_local;
	lap->ack_timeout = wire.ack_timeout;
	return 0;
}

int cm_encode_apr(struct cm_mad *mad, enum ib_cm_apr_status status, const void *info,
		  u8 info_length, const void *data, u8 length)
{
	int stored = cm_encode(mad, CM_APR_ATTR_ID, data, length) ?:
		     put_bytes(mad->apr.info, sizeof(mad->apr.info), info, info_length);

	if (stored < 0)
		return stored;
	mad->apr.info_length = stored;
	mad->apr.status = status;
	return 0;
}

int cm_encode_sidr_req(struct cm_mad *mad, const struct ib_cm_sidr_req_param *param)
{
	if (!param->path ||
	    cm_encode(mad, CM_SIDR_REQ_ATTR_ID, param->private_data, param->private_data_len))
		return -EINVAL;
	mad->sidr_pkey = param->path->pkey;
	mad->sidr_req.service_id = param->service_id;
	return 0;
}

int cm_encode_sidr_rep(struct cm_mad *mad, const struct ib_cm_sidr_rep_param *param)
{
	struct cm_wire_sidr_rep *rep = &mad->sidr_rep;
	int stored;

	stored = cm_encode(mad, CM_SIDR_REP_ATTR_ID, param->private_data,
			   param->private_data_len) ?:
		 put_bytes(rep->info, sizeof(rep->info), param->info, param->info_length);
	if (stored < 0)
		return stored;
	mad->hdr.attr_mod = cpu_to_be32(param->ece.attr_mod);
	mad->sidr_status = param->status;
	mad->sidr_info_length = stored;
	mad->sidr_vendor = cpu_to_be16(param->ece.vendor_id >> 8);
	rep->qpn_vendor = number_and_byte(param->qp_num, param->ece.vendor_id);
	rep->qkey = cpu_to_be32(param->qkey);
	return 0;
}

static void decode_path(const struct cm_wire_path *wire, enum sa_path_rec_type type,
			struct sa_path_rec *path)
{
	u8 ack_timeout = FIELD_GET(CM_TIME, wire->ack_timeout);

	*path = (struct sa_path_rec){
		.rec_type = type,
		.flow_label = cpu_to_be32(be32_get_bits(wire->flow_rate, CM_PATH_FLOW_LABEL)),
		.hop_limit = wire->hop_limit,
		.traffic_class = wire->traffic_class,
		.reversible = 1,
		.sl = FIELD_GET(CM_PATH_SL, wire->sl_local),
		.mtu_selector = IB_SA_EQ,
		.rate_selector = IB_SA_EQ,
		.rate = be32_get_bits(wire->flow_rate, CM_PATH_RATE),
		.packet_life_time_selector = IB_SA_EQ,
		/* Half of the round trip. */
		.packet_life_time = ack_timeout ? ack_timeout - 1 : 0,
	};
	memcpy(&path->sgid, wire->receiver_gid, sizeof(path->sgid));
	memcpy(&path->dgid, wire->sender_gid, sizeof(path->dgid));
	sa_path_set_slid(path, be16_to_cpu(wire->receiver_lid));
	sa_path_set_dlid(path, be16_to_cpu(wire->sender_lid));
}

static void decode_req_path(const struct cm_wire_req *req, const struct cm_wire_path *wire,
			    enum sa_path_rec_type type, struct sa_path_rec *path)
{
	decode_path(wire, type, path);
	path->service_id = req->service_id;
	path->pkey = req->pkey;
	path->mtu = FIELD_GET(CM_REQ_MTU, req->mtu_rnr);
}

void cm_decode_lap(const struct cm_mad *mad, struct sa_path_rec *path)
{
	const struct cm_wire_lap *lap = &mad->lap;
	struct cm_wire_path wire = {
		.flow_rate = be32_replace_bits(lap->flow_class, lap->rate & CM_PATH_RATE, CM_LAST_BYTE),
		.traffic_class = be32_get_bits(lap->flow_class, CM_LAST_BYTE),
		.hop_limit = lap->hop_limit,
		.sl_local = lap->sl_local,
		.ack_timeout = lap->ack_timeout,
	};

	memcpy(&wire.ends, lap->ends, sizeof(lap->ends));
	decode_path(&wire, SA_PATH_REC_TYPE_IB, path);
}

/* IB_QPT_MAX stands for a transport that we do not know. */
static enum ib_qp_type decode_qp_type(const struct cm_wire_req *req)
{
	switch (be32_get_bits(req->receiver_time_type, CM_REQ_TRANSPORT)) {
	case CM_TRANSPORT_RC:
		return IB_QPT_RC;
	case CM_TRANSPORT_UC:
		return IB_QPT_UC;
	case CM_TRANSPORT_EXTENDED:
		if (FIELD_GET(CM_REQ_EXT_TRANSPORT, req->retries_srq) == CM_EXT_TRANSPORT_XRC)
			return IB_QPT_XRC_TGT;
	}
	return IB_QPT_MAX;
}

void cm_decode_req(const struct cm_mad *mad, struct ib_cm_req_event_param *param,
		   struct sa_path_rec paths[2], enum sa_path_rec_type type)
{
	const struct cm_wire_req *req = &mad->req;

	*param = (struct ib_cm_req_event_param){
		.primary_path = &paths[0],
		.remote_ca_guid = req->ca_guid,
		.remote_qkey = be32_to_cpu(req->qkey),
		.remote_qpn = be32_get_bits(req->qpn_resources, CM_NUMBER),
		.qp_type = decode_qp_type(req),
		.starting_psn = be32_get_bits(req->psn_sender_time, CM_NUMBER),
		.responder_resources = be32_get_bits(req->eecn_depth, CM_LAST_BYTE),
		.initiator_depth = be32_get_bits(req->qpn_resources, CM_LAST_BYTE),
		.local_cm_response_timeout = be32_get_bits(req->receiver_time_type, CM_TIME),
		.flow_control = be32_get_bits(req->receiver_time_type, CM_REQ_FLOW_CONTROL),
		.remote_cm_response_timeout = be32_get_bits(req->psn_sender_time, CM_TIME),
		.retry_count = be32_get_bits(req->psn_sender_time, CM_REQ_RETRY_COUNT),
		.rnr_retry_count = FIELD_GET(CM_REQ_RNR_RETRY, req->mtu_rnr),
		.srq = FIELD_GET(CM_REQ_SRQ, req->retries_srq),
		.ece.vendor_id = be32_get_bits(mad->req_vendor, CM_REQ_VENDOR),
		.ece.attr_mod = be32_to_cpu(mad->hdr.attr_mod),
	};
	decode_req_path(req, &req->primary, type, &paths[0]);
	if (req->alternate.sender_lid ||
	    memchr_inv(req->alternate.sender_gid, 0, sizeof(req->alternate.sender_gid))) {
		decode_req_path(req, &req->alternate, type, &paths[1]);
		param->alternate_path = &paths[1];
	}
}

void cm_decode_rep(const struct cm_mad *mad, struct ib_cm_rep_event_param *param)
{
	const struct cm_wire_rep *rep = &mad->rep;

	*param = (struct ib_cm_rep_event_param){
		.remote_ca_guid = rep->ca_guid,
		.remote_qkey = be32_to_cpu(rep->qkey),
		.remote_qpn = be32_get_bits(rep->qpn, CM_NUMBER) ?:
			      be32_get_bits(rep->eecn, CM_NUMBER),
		.starting_psn = be32_get_bits(rep->psn, CM_NUMBER),
		.responder_resources = rep->initiator_depth,
		.initiator_depth = rep->responder_resources,
		.target_ack_delay = FIELD_GET(CM_TIME, rep->ack_delay),
		.failover_accepted = FIELD_GET(CM_REP_FAILOVER, rep->ack_delay),
		.flow_control = FIELD_GET(CM_REP_FLOW_CONTROL, rep->ack_delay),
		.rnr_retry_count = FIELD_GET(CM_REP_RNR_RETRY, rep->rnr_srq),
		.srq = FIELD_GET(CM_REP_SRQ, rep->rnr_srq),
		.ece.vendor_id = be32_get_bits(rep->qpn, CM_LAST_BYTE) << 16 |
				 be32_get_bits(rep->eecn, CM_LAST_BYTE) << 8 |
				 be32_get_bits(rep->psn, CM_LAST_BYTE),
		.ece.attr_mod = be32_to_cpu(mad->hdr.attr_mod),
	};
}

void cm_decode_event(struct cm_mad *mad, struct ib_cm_event *event)
{
	event->private_data = private_data(mad);

	switch (mad->hdr.attr_id) {
	case CM_REP_ATTR_ID:
		cm_decode_rep(mad, &event->param.rep_rcvd);
		break;
	case CM_MRA_ATTR_ID:
		event->param.mra_rcvd.service_timeout =
			FIELD_GET(CM_TIME, mad->mra.service_timeout);
		break;
	case CM_REJ_ATTR_ID:
		event->param.rej_rcvd = (struct ib_cm_rej_event_param){
			.reason = be16_to_cpu(mad->rej.reason),
			.ari = mad->rej.ari,
			.ari_length = min_t(u8, FIELD_GET(CM_REJ_ARI_LENGTH, mad->rej.ari_length),
					    sizeof(mad->rej.ari)),
		};
		break;
	case CM_APR_ATTR_ID:
		event->param.apr_rcvd = (struct ib_cm_apr_event_param){
			.ap_status = mad->apr.status,
			.apr_info = mad->apr.info,
			.info_len = min_t(u8, mad->apr.info_length, sizeof(mad->apr.info)),
		};
		break;
	case CM_SIDR_REQ_ATTR_ID:
		event->param.sidr_req_rcvd.service_id = mad->sidr_req.service_id;
		event->param.sidr_req_rcvd.pkey = be16_to_cpu(mad->sidr_pkey);
		break;
	case CM_SIDR_REP_ATTR_ID:
		event->param.sidr_rep_rcvd = (struct ib_cm_sidr_rep_event_param){
			.status = mad->sidr_status,
			.qkey = be32_to_cpu(mad->sidr_rep.qkey),
			.qpn = be32_get_bits(mad->sidr_rep.qpn_vendor, CM_NUMBER),
			.info = mad->sidr_rep.info,
			.info_len = min_t(u8, mad->sidr_info_length, sizeof(mad->sidr_rep.info)),
		};
		break;
	}
}
