// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns messages into inputs, and takes new requests to their listeners. */

#include <rdma/ib_cache.h>

#include "state.h"

/* Requests beyond this many on their way to a listener are dropped. */
#define CM_MAX_STRANGERS	4096

/* The peer has put a QP to new use, so it has forgotten @conn. */
static void end_stale(struct cm_conn *conn)
{
	if (conn) {
		ib_send_cm_dreq(&conn->id, NULL, 0);
		cm_conn_put(conn);
	}
}

/* Returns null, or the connection that the peer's QP is still in. */
static struct cm_conn *claim_peer_qp(struct cm_conn *conn, __be64 ca_guid, u32 qpn)
{
	struct cm_key key = {
		.kind = CM_NAME_PEER_QP,
		.number = qpn,
		.peer = conn->route->peer,
		.ca_guid = ca_guid,
		.net = conn->route->net,
	};

	return cm_name_claim(conn, &key);
}

static struct cm_key peer_id_key(const struct cm_origin *origin, const struct cm_mad *mad)
{
	return (struct cm_key){
		.kind = CM_NAME_PEER_ID,
		.number = be32_to_cpu(mad->sender_id),
		.peer = origin->address,
	};
}

/* Completes the primary path from the packet that brought it. */
static bool adopt_path(struct sa_path_rec *path, const struct cm_route *back,
		       const struct ib_wc *wc)
{
	const struct ib_global_route *grh = &back->attr.grh;

	if (!sa_path_is_roce(path)) {
		if (path->ib.dlid == IB_LID_PERMISSIVE)
			path->sl = wc->sl;
		if (path->ib.slid == IB_LID_PERMISSIVE)
			sa_path_set_slid(path, wc->dlid_path_bits);
		sa_path_set_dlid(path, wc->slid);
		path->hop_limit = grh->hop_limit;
		return true;
	}

	path->hop_limit = grh->hop_limit;
	memcpy(path->roce.dmac, back->attr.roce.dmac, ETH_ALEN);
	path->roce.route_resolved = true;
	/* Otherwise anyone could aim our QP at a third party. */
	return !memcmp(&path->dgid, &grh->dgid, sizeof(path->dgid)) &&
	       !memcmp(&path->sgid, &grh->sgid_attr->gid, sizeof(path->sgid));
}

/* Replaces the route back by the REQ's own. Returns 0, or why it must be rejected. */
static enum ib_cm_rej_reason follow_paths(struct cm_conn *conn, struct ib_cm_req_event_param *req)
{
	struct cm_route *route = conn->route, *alternate = NULL;

	if (!adopt_path(req->primary_path, route, &conn->origin.wc))
		return IB_CM_REJ_INVALID_GID;
	route = cm_route_along(conn->dev, req->primary_path, route->attr.grh.sgid_attr, NULL);
	if (IS_ERR(route))
		return IB_CM_REJ_INVALID_GID;
	if (req->alternate_path)
		alternate = cm_route_along(conn->dev, req->alternate_path, NULL, route->net);
	if (IS_ERR(alternate)) {
		cm_route_put(route);
		return IB_CM_REJ_INVALID_ALT_GID;
	}

	scoped_guard(spinlock_irqsave, &conn->lock) {
		swap(conn->route, route);
		conn->alternate = alternate;
	}
	cm_route_put(route);
	return 0;
}

/* Returns 0, or why the REQ must be rejected. */
static enum ib_cm_rej_reason take_terms(struct cm_conn *conn, const struct cm_mad *mad,
					const struct ib_cm_req_event_param *req)
{
	const struct sa_path_rec *path = req->primary_path;
	struct cm_conn *stale = NULL;

	if (req->qp_type == IB_QPT_MAX)
		return IB_CM_REJ_INVALID_TRANSPORT_TYPE;
	if (ib_mtu_enum_to_int(path->mtu) < 0)
		return IB_CM_REJ_INVALID_MTU;

	scoped_guard(spinlock_irqsave, &conn->lock) {
		conn->terms = (struct cm_terms){
			.qp_type = req->qp_type,
			.mtu = path->mtu,
			.pkey = path->pkey,
			.peer_response_time = req->remote_cm_response_timeout,
			.remote_qpn = req->remote_qpn,
			.sq_psn = req->starting_psn,
			.data_dlid = be16_to_cpu(mad->req.primary.sender_lid),
			.initiator_depth = req->initiator_depth,
			.responder_resources = req->responder_resources,
			.retry_count = req->retry_count,
			.rnr_retry_count = req->rnr_retry_count,
		};
		conn->response_time = cm_time_to_jiffies(req->remote_cm_response_timeout) +
				      2 * cm_time_to_jiffies(path->packet_life_time);
		conn->max_retries = FIELD_GET(CM_REQ_MAX_RETRIES, mad->req.retries_srq);
		if (cm_can_step(conn, CM_SEND_REP))
			stale = claim_peer_qp(conn, req->remote_ca_guid, req->remote_qpn);
	}
	end_stale(stale);
	return stale ? IB_CM_REJ_STALE_CONN : 0;
}

static u16 pkey_of_packet(const struct cm_conn *conn)
{
	u16 pkey;

	return ib_get_cached_pkey(conn->id.device, conn->origin.address.port,
				  conn->origin.wc.pkey_index, &pkey) ? 0 : pkey;
}

/* Calls the listener's handler, with the new id, and leaves the listener. */
static int hand_over(struct cm_conn *conn, struct cm_conn *listener, struct ib_cm_event *event)
{
	int error;

	conn->user = listener->user;
	conn->id.cm_handler = listener->id.cm_handler;
	conn->id.context = listener->id.context;

	/* Nobody else knows the id yet, so it cannot be closed. */
	cm_handler_enter(conn);
	error = conn->id.cm_handler(&conn->id, event);
	cm_handler_leave(conn);
	cm_handler_leave(listener);
	return error;
}

static int admit_req(struct cm_conn *conn, struct cm_mad *mad)
{
	struct ib_cm_event event = { .event = IB_CM_REQ_RECEIVED };
	struct ib_cm_req_event_param *req = &event.param.req_rcvd;
	enum sa_path_rec_type type = SA_PATH_REC_TYPE_IB;
	enum ib_cm_rej_reason reason;
	struct sa_path_rec paths[2];
	struct cm_conn *listener;

	if (conn->route->attr.type == RDMA_AH_ATTR_TYPE_ROCE)
		type = sa_conv_gid_to_pathrec_type(conn->route->attr.grh.sgid_attr->gid_type);
	cm_decode_req(mad, req, paths, type);
	cm_decode_event(mad, &event);

	reason = follow_paths(conn, req) ?: take_terms(conn, mad, req);
	listener = reason ? NULL :
		   cm_listener_enter(conn->dev, conn->id.service_id, conn->route->net);
	if (!listener) {
		ib_send_cm_rej(&conn->id, reason ?: IB_CM_REJ_INVALID_SERVICE_ID, NULL, 0, NULL, 0);
		return -ECONNREFUSED;
	}

	req->listen_id = &listener->id;
	req->bth_pkey = pkey_of_packet(conn);
	req->port = conn->route->port->number;
	req->ppath_sgid_attr = conn->route->attr.grh.sgid_attr;
	return hand_over(conn, listener, &event);
}

static int admit_sidr_req(struct cm_conn *conn, struct cm_mad *mad)
{
	struct ib_cm_event event = { .event = IB_CM_SIDR_REQ_RECEIVED };
	struct ib_cm_sidr_req_event_param *req = &event.param.sidr_req_rcvd;
	struct cm_conn *listener;

	listener = cm_listener_enter(conn->dev, conn->id.service_id, conn->route->net);
	if (!listener) {
		struct ib_cm_sidr_rep_param refusal = { .status = IB_SIDR_UNSUPPORTED };

		ib_send_cm_sidr_rep(&conn->id, &refusal);
		return -ECONNREFUSED;
	}

	cm_decode_event(mad, &event);
	req->listen_id = &listener->id;
	req->bth_pkey = pkey_of_packet(conn);
	req->port = conn->route->port->number;
	req->sgid_attr = conn->route->attr.grh.sgid_attr;
	return hand_over(conn, listener, &event);
}

/* Returns 0 if the connection has found an owner. */
static int admit(struct cm_conn *conn)
{
	struct cm_route *route = cm_route_back(conn->dev, &conn->origin);
	struct cm_notice *request __free(kfree) = NULL;

	if (IS_ERR(route)) {
		cm_count(conn->dev, IBC_CM_RX_DROPPED);
		return PTR_ERR(route);
	}
	scoped_guard(spinlock_irqsave, &conn->lock) {
		conn->route = route;
		request = list_first_entry(&conn->notices, struct cm_notice, entry);
		list_del(&request->entry);
	}

	if (request->type == IB_CM_REQ_RECEIVED)
		return admit_req(conn, &request->mad);
	if (request->type == IB_CM_SIDR_REQ_RECEIVED)
		return admit_sidr_req(conn, &request->mad);
	/* A DREQ for a connection that we have forgotten. Closing answers it. */
	return -ENOTCONN;
}

static void admit_work(struct work_struct *work)
{
	struct cm_conn *conn = container_of(work, struct cm_conn, admit);
	int error;

	/* The first reference goes to the owner, who may drop it at once. */
	kref_get(&conn->kref);
	error = admit(conn);
	if (error == -ENOMEM)
		cm_count(conn->dev, IBC_CM_RX_DROPPED);
	if (error) {
		cm_conn_close(conn, error);
	} else {
		spin_lock_irq(&conn->lock);
		conn->owned = true;
		cm_schedule_delivery(conn);
		spin_unlock_irq(&conn->lock);
	}
	atomic_dec(&conn->dev->strangers);
	cm_conn_put(conn);
}

/* The connection is made at once, so that copies of the message and a REJ find it. */
static int receive_stranger(struct cm_device *dev, const struct cm_origin *origin,
			    const struct cm_mad *mad, enum cm_input input)
{
	struct cm_key key = peer_id_key(origin, mad);
	struct cm_conn *conn;
	int error;

	if (!mad->sender_id || atomic_read(&dev->strangers) >= CM_MAX_STRANGERS)
		return -EINVAL;
	conn = cm_conn_create(dev, NULL, NULL, GFP_KERNEL);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	scoped_guard(spinlock_irqsave, &conn->lock) {
		conn->origin = *origin;
		conn->id.remote_id = mad->sender_id;
		if (input == CM_NEW_DREQ) {
			conn->id.local_id = mad->receiver_id;
		} else {
			conn->id.service_id = input == CM_NEW_REQ ? mad->req.service_id :
					      mad->sidr_req.service_id;
			conn->service_mask = cpu_to_be64(U64_MAX);
			cm_name_add(conn, &key);
		}
		error = cm_step(conn, input, mad);
	}
	if (error) {
		cm_conn_close(conn, error);
		return error;
	}

	atomic_inc(&dev->strangers);
	INIT_WORK(&conn->admit, admit_work);
	queue_work(cm_admit_wq, &conn->admit);
	return 0;
}

/* @stale gets a connection that must be ended, once @conn is unlocked. */
static int receive_rep(struct cm_conn *conn, const struct cm_mad *mad, struct cm_conn **stale)
{
	struct ib_cm_rep_event_param rep;
	int error;

	if (!conn->active || !mad->sender_id)
		return -EINVAL;
	if (!(BIT(conn->id.state) & CM_AWAITS_REP))
		return cm_step(conn, CM_GOT_REP, mad);

	cm_decode_rep(mad, &rep);
	*stale = claim_peer_qp(conn, rep.remote_ca_guid, rep.remote_qpn);
	if (*stale) {
		cm_repeat_soon(conn);
		return cm_step(conn, CM_GOT_STALE_REP, mad);
	}
	error = cm_step(conn, CM_GOT_REP, mad);
	if (error)
		return error;

	conn->id.remote_id = mad->sender_id;
	conn->terms.remote_qpn = rep.remote_qpn;
	conn->terms.sq_psn = rep.starting_psn;
	conn->terms.initiator_depth = rep.initiator_depth;
	conn->terms.responder_resources = rep.responder_resources;
	conn->terms.rnr_retry_count = rep.rnr_retry_count;
	conn->terms.peer_ack_delay = rep.target_ack_delay;
	return 0;
}

/* CM_INPUTS, which no state allows, for a message that means nothing to @conn. */
static enum cm_input input_for(const struct cm_conn *conn, const struct cm_mad *mad)
{
	switch (mad->hdr.attr_id) {
	case CM_REQ_ATTR_ID:
		return CM_GOT_REQ;
	case CM_RTU_ATTR_ID:
		return CM_GOT_RTU;
	case CM_MRA_ATTR_ID:
		if (FIELD_GET(CM_SUBJECT, mad->mra.subject) == CM_SUBJECT_REQ)
			return CM_GOT_MRA_OF_REQ;
		if (FIELD_GET(CM_SUBJECT, mad->mra.subject) == CM_SUBJECT_REP)
			return CM_GOT_MRA_OF_REP;
		if (FIELD_GET(CM_SUBJECT, mad->mra.subject) == CM_SUBJECT_OTHER &&
		    mad->hdr.tid == conn->last_on_path.hdr.tid)
			return CM_GOT_MRA_OF_LAP;
		break;
	case CM_REJ_ATTR_ID:
		return be16_to_cpu(mad->rej.reason) == IB_CM_REJ_STALE_CONN ? CM_GOT_STALE_REJ :
		       CM_GOT_REJ;
	case CM_DREQ_ATTR_ID:
		if (be32_get_bits(mad->dreq.receiver_qpn, CM_NUMBER) == conn->terms.local_qpn)
			return CM_GOT_DREQ;
		break;
	case CM_DREP_ATTR_ID:
		return CM_GOT_DREP;
	case CM_APR_ATTR_ID:
		if (mad->hdr.tid == conn->last_on_path.hdr.tid)
			return CM_GOT_APR;
		break;
	case CM_SIDR_REP_ATTR_ID:
		return CM_GOT_SIDR_REP;
	}
	return CM_INPUTS;
}

static int receive_other(struct cm_conn *conn, const struct cm_mad *mad)
{
	enum cm_input input = input_for(conn, mad);

	return input == CM_GOT_STALE_REJ && cm_repeat_soon(conn) ? 0 : cm_step(conn, input, mad);
}

static bool is_from_peer(const struct cm_conn *conn, const struct cm_origin *origin,
			 const struct cm_mad *mad)
{
	/* Until it has replied, the peer has no id. */
	if (conn->id.remote_id && conn->id.remote_id != mad->sender_id)
		return false;
	if (!conn->route)
		return !memcmp(&conn->origin.address, &origin->address, sizeof(origin->address));
	return cm_route_leads_to(conn->route, &origin->address) ||
	       cm_route_leads_to(conn->alternate, &origin->address);
}

static struct cm_conn *find_receiver(struct cm_device *dev, const struct cm_origin *origin,
				     const struct cm_mad *mad)
{
	struct cm_key key = { .kind = CM_NAME_LOCAL_ID, .number = be32_to_cpu(mad->receiver_id) };
	__be16 attribute = mad->hdr.attr_id;

	/* The sender of these has not learnt our id. */
	if (attribute == CM_REQ_ATTR_ID || attribute == CM_SIDR_REQ_ATTR_ID ||
	    (attribute == CM_REJ_ATTR_ID && !mad->receiver_id))
		key = peer_id_key(origin, mad);
	else if (attribute == CM_SIDR_REP_ATTR_ID)
		key.number = be32_to_cpu(mad->sender_id);
	return cm_name_find(dev, &key);
}

static int dispatch(struct cm_device *dev, const struct cm_origin *origin, const struct cm_mad *mad)
{
	struct cm_conn *conn = find_receiver(dev, origin, mad), *stale = NULL;
	int error = -EINVAL;

	if (!conn) {
		switch (mad->hdr.attr_id) {
		case CM_REQ_ATTR_ID:
			return receive_stranger(dev, origin, mad, CM_NEW_REQ);
		case CM_SIDR_REQ_ATTR_ID:
			return receive_stranger(dev, origin, mad, CM_NEW_SIDR_REQ);
		case CM_DREQ_ATTR_ID:
			return receive_stranger(dev, origin, mad, CM_NEW_DREQ);
		}
		return -ENOENT;
	}

	scoped_guard(spinlock_irqsave, &conn->lock) {
		if (!is_from_peer(conn, origin, mad))
			error = -EPERM;
		else if (mad->hdr.attr_id == CM_REP_ATTR_ID)
			error = receive_rep(conn, mad, &stale);
		else if (mad->hdr.attr_id != CM_LAP_ATTR_ID)
			error = receive_other(conn, mad);
	}
	if (error != -EPERM && mad->hdr.attr_id == CM_LAP_ATTR_ID)
		error = cm_receive_lap(conn, mad);
	cm_conn_put(conn);
	end_stale(stale);
	return error;
}

void cm_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		struct ib_mad_recv_wc *received)
{
	struct cm_port *port = agent->context;
	struct cm_origin origin;

	if (received->mad_len < sizeof(struct cm_mad) || cm_origin_init(&origin, port, received) ||
	    dispatch(port->dev, &origin, (const struct cm_mad *)received->recv_buf.mad))
		cm_count(port->dev, IBC_CM_RX_DROPPED);
	ib_free_recv_mad(received);
}
