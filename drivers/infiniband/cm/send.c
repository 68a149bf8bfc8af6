// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The owner's commands. Only the two that open a conversation sleep. */

#include "compat/cm.h"
#include "state.h"

static int command(struct ib_cm_id *id, enum cm_input input, const struct cm_mad *mad)
{
	struct cm_conn *conn = to_cm_conn(id);
	unsigned long flags;
	int error;

	spin_lock_irqsave(&conn->lock, flags);
	error = cm_step(conn, input, mad);
	spin_unlock_irqrestore(&conn->lock, flags);
	return error;
}

/* Forgets the last conversation, and leaves its routes in @routes. */
static void begin(struct cm_conn *conn, __be64 service_id, struct cm_route *routes[2])
{
	lockdep_assert_held(&conn->lock);
	/* Its late messages must not be taken for answers. */
	if (conn->route)
		cm_choose_local_id(conn);
	swap(conn->route, routes[0]);
	swap(conn->alternate, routes[1]);
	conn->active = true;
	conn->id.remote_id = 0;
	conn->id.lap_state = IB_CM_LAP_UNINIT;
	conn->id.service_id = service_id;
	conn->service_mask = cpu_to_be64(U64_MAX);
	conn->terms = (struct cm_terms){};
}

static int start_connecting(struct cm_conn *conn, const struct ib_cm_req_param *param,
			    struct cm_route *routes[2], const struct cm_mad *mad)
{
	int error;

	lockdep_assert_held(&conn->lock);
	if (!cm_can_step(conn, CM_SEND_REQ))
		return -EINVAL;
	error = cm_claim_local_qp(conn, param->qp_num);
	if (error)
		return error;

	begin(conn, param->service_id, routes);
	conn->terms.qp_type = param->qp_type;
	conn->terms.mtu = param->primary_path->mtu;
	conn->terms.pkey = param->primary_path->pkey;
	conn->terms.peer_response_time = param->remote_cm_response_timeout;
	conn->terms.local_qpn = param->qp_num;
	conn->terms.rq_psn = be32_get_bits(mad->req.psn_sender_time, CM_NUMBER);
	conn->terms.initiator_depth = param->initiator_depth;
	conn->terms.responder_resources = param->responder_resources;
	conn->terms.retry_count = param->retry_count;
	if (param->primary_path_outbound)
		conn->terms.data_dlid = be16_to_cpu(param->primary_path_outbound->ib.dlid);
	conn->response_time = cm_time_to_jiffies(param->remote_cm_response_timeout) +
			      2 * cm_time_to_jiffies(conn->route->packet_life_time);
	conn->max_retries = param->max_cm_retries;
	return cm_step(conn, CM_SEND_REQ, mad);
}

int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_route *routes[2] = {};
	struct cm_mad mad;
	int error;

	error = cm_encode_req(&mad, cm_id->device, param);
	if (error)
		return error;
	routes[0] = cm_route_along(conn->dev, param->primary_path, param->ppath_sgid_attr,
				   conn->user.net ?: &init_net);
	if (IS_ERR(routes[0]))
		return PTR_ERR(routes[0]);
	if (param->alternate_path)
		routes[1] = cm_route_along(conn->dev, param->alternate_path, NULL, routes[0]->net);

	spin_lock_irq(&conn->lock);
	error = PTR_ERR_OR_ZERO(routes[1]) ?: start_connecting(conn, param, routes, &mad);
	spin_unlock_irq(&conn->lock);
	cm_route_put(routes[0]);
	cm_route_put(routes[1]);
	return error;
}
EXPORT_SYMBOL(ib_send_cm_req);

static int reply(struct cm_conn *conn, const struct ib_cm_rep_param *param)
{
	bool xrc = conn->terms.qp_type == IB_QPT_XRC_TGT;
	struct cm_mad mad;
	int error;

	lockdep_assert_held(&conn->lock);
	if (!cm_can_step(conn, CM_SEND_REP))
		return -EINVAL;
	error = cm_encode_rep(&mad, conn->id.device, xrc, param) ?:
		cm_claim_local_qp(conn, param->qp_num);
	if (error)
		return error;

	conn->terms.local_qpn = param->qp_num;
	conn->terms.rq_psn = be32_get_bits(mad.rep.psn, CM_NUMBER);
	conn->terms.initiator_depth = param->initiator_depth;
	conn->terms.responder_resources = param->responder_resources;
	return cm_step(conn, CM_SEND_REP, &mad);
}

int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	unsigned long flags;
	int error;

	spin_lock_irqsave(&conn->lock, flags);
	error = reply(conn, param);
	spin_unlock_irqrestore(&conn->lock, flags);
	return error;
}
EXPORT_SYMBOL(ib_send_cm_rep);

int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct cm_mad mad;

	return cm_encode(&mad, CM_RTU_ATTR_ID, private_data, private_data_len) ?:
	       command(cm_id, CM_SEND_RTU, &mad);
}
EXPORT_SYMBOL(ib_send_cm_rtu);

int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len)
{
	struct cm_mad mad;

	if (cm_encode(&mad, CM_MRA_ATTR_ID, private_data, private_data_len))
		return -EINVAL;
	mad.mra.service_timeout = FIELD_PREP(CM_TIME, service_timeout);
	return command(cm_id, service_timeout & IB_CM_MRA_FLAG_DELAY ? CM_HOLD_MRA : CM_SEND_MRA,
		       &mad);
}
EXPORT_SYMBOL(ib_send_cm_mra);

int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason, void *ari, u8 ari_length,
		   const void *private_data, u8 private_data_len)
{
	struct cm_mad mad;

	return cm_encode_rej(&mad, reason, ari, ari_length, private_data, private_data_len) ?:
	       command(cm_id, CM_SEND_REJ, &mad);
}
EXPORT_SYMBOL(ib_send_cm_rej);

int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct cm_mad mad;

	return cm_encode(&mad, CM_DREQ_ATTR_ID, private_data, private_data_len) ?:
	       command(cm_id, CM_SEND_DREQ, &mad);
}
EXPORT_SYMBOL(ib_send_cm_dreq);

int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct cm_mad mad;

	return cm_encode(&mad, CM_DREP_ATTR_ID, private_data, private_data_len) ?:
	       command(cm_id, CM_SEND_DREP, &mad);
}
EXPORT_SYMBOL(ib_send_cm_drep);

static int start_resolving(struct cm_conn *conn, const struct ib_cm_sidr_req_param *param,
			   struct cm_route *routes[2], const struct cm_mad *mad)
{
	lockdep_assert_held(&conn->lock);
	if (!cm_can_step(conn, CM_SEND_SIDR_REQ))
		return -EINVAL;
	begin(conn, param->service_id, routes);
	conn->response_time = msecs_to_jiffies(min_t(unsigned long, param->timeout_ms, INT_MAX));
	conn->max_retries = param->max_cm_retries;
	return cm_step(conn, CM_SEND_SIDR_REQ, mad);
}

int ib_send_cm_sidr_req(struct ib_cm_id *cm_id, struct ib_cm_sidr_req_param *param)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	struct cm_route *routes[2] = {};
	struct cm_mad mad;
	int error;

	error = cm_encode_sidr_req(&mad, param);
	if (error)
		return error;
	routes[0] = cm_route_along(conn->dev, param->path, param->sgid_attr,
				   conn->user.net ?: &init_net);
	spin_lock_irq(&conn->lock);
	error = PTR_ERR_OR_ZERO(routes[0]) ?: start_resolving(conn, param, routes, &mad);
	spin_unlock_irq(&conn->lock);
	cm_route_put(routes[0]);
	cm_route_put(routes[1]);
	return error;
}
EXPORT_SYMBOL(ib_send_cm_sidr_req);

int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id, struct ib_cm_sidr_rep_param *param)
{
	struct cm_mad mad;

	return cm_encode_sidr_rep(&mad, param) ?: command(cm_id, CM_SEND_SIDR_REP, &mad);
}
EXPORT_SYMBOL(ib_send_cm_sidr_rep);

static int notify(struct cm_conn *conn, enum ib_event_type event)
{
	lockdep_assert_held(&conn->lock);
	if (event == IB_EVENT_COMM_EST)
		return conn->id.state == IB_CM_ESTABLISHED ? -EISCONN :
		       cm_step(conn, CM_COMM_EST, NULL);
	if (event != IB_EVENT_PATH_MIG || !conn->alternate || cm_step(conn, CM_PATH_MIG, NULL))
		return -EINVAL;

	cm_route_put(conn->route);
	conn->route = conn->alternate;
	conn->alternate = NULL;
	conn->terms.data_dlid = 0;
	return 0;
}

int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	unsigned long flags;
	int error;

	spin_lock_irqsave(&conn->lock, flags);
	error = notify(conn, event);
	spin_unlock_irqrestore(&conn->lock, flags);
	return error;
}
EXPORT_SYMBOL(ib_cm_notify);
