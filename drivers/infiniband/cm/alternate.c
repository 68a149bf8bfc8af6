// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading an alternate path into a connection: the LAP that proposes it, and the APR. */

#include "state.h"

/* Takes the step, after which the connection has @route as the one that is proposed. */
static int propose(struct cm_conn *conn, enum cm_input input, const struct cm_mad *mad,
		   struct cm_route *route)
{
	bool was_at_rest;
	int error;

	spin_lock_irq(&conn->lock);
	was_at_rest = BIT(conn->id.lap_state) & CM_LAP_AT_REST;
	error = cm_step(conn, input, mad);
	if (!error && was_at_rest)
		swap(conn->proposed, route);
	spin_unlock_irq(&conn->lock);
	cm_route_put(route);
	return error;
}

int ibc_cm_send_lap(struct ib_cm_id *id, struct sa_path_rec *path, const void *data, u8 length)
{
	struct cm_conn *conn = to_cm_conn(id);
	struct cm_route *route;
	struct cm_mad mad;

	/* The message has no room for these two. */
	if (sa_path_is_roce(path) || path->pkey != conn->terms.pkey || path->mtu < conn->terms.mtu ||
	    cm_encode_lap(&mad, id->device, path, data, length))
		return -EINVAL;
	route = cm_route_along(conn->dev, path, NULL, NULL);
	return PTR_ERR_OR_ZERO(route) ?: propose(conn, CM_SEND_LAP, &mad, route);
}
EXPORT_SYMBOL_GPL(ibc_cm_send_lap);

int ibc_cm_send_apr(struct ib_cm_id *id, enum ib_cm_apr_status status, const void *info,
		    u8 info_length, const void *data, u8 length)
{
	struct cm_conn *conn = to_cm_conn(id);
	struct cm_mad mad;
	int error = cm_encode_apr(&mad, status, info, info_length, data, length);

	scoped_guard(spinlock_irqsave, &conn->lock)
		error = error ?: cm_step(conn, CM_SEND_APR, &mad);
	return error;
}
EXPORT_SYMBOL_GPL(ibc_cm_send_apr);

void cm_path_of_lap(const struct cm_conn *conn, const struct cm_mad *mad, struct sa_path_rec *path)
{
	cm_decode_lap(mad, path);
	path->service_id = conn->id.service_id;
	path->pkey = conn->terms.pkey;
	path->mtu = conn->terms.mtu;
}

/* For what the owner need not be asked about. */
static int refuse(struct cm_conn *conn, const struct cm_mad *lap, enum ib_cm_apr_status status)
{
	struct cm_mad apr;
	bool connected;

	cm_encode_apr(&apr, status, NULL, 0, NULL, 0);
	apr.hdr.tid = lap->hdr.tid;
	apr.sender_id = lap->receiver_id;
	apr.receiver_id = lap->sender_id;

	spin_lock_irq(&conn->lock);
	connected = BIT(conn->id.state) & (CM_AWAITS_RTU | CM_IN(ESTABLISHED));
	if (connected)
		cm_route_send(conn->route, &apr);
	spin_unlock_irq(&conn->lock);
	return connected ? 0 : -EINVAL;
}

/* Making the route sleeps, so @conn is not locked. */
int cm_receive_lap(struct cm_conn *conn, const struct cm_mad *mad)
{
	struct sa_path_rec path;
	struct cm_route *route;
	u32 qpn;

	scoped_guard(spinlock_irqsave, &conn->lock) {
		if (conn->id.lap_state != IB_CM_LAP_UNINIT && mad->hdr.tid == conn->last_on_path.hdr.tid)
			return cm_step(conn, CM_GOT_LAP_AGAIN, mad);
		cm_path_of_lap(conn, mad, &path);
		qpn = conn->terms.local_qpn;
	}

	if (!rdma_protocol_ib(conn->id.device, rdma_start_port(conn->id.device)))
		return refuse(conn, mad, IB_CM_APR_UNSUPPORTED);
	if (be32_get_bits(mad->lap.receiver_qpn_time, CM_NUMBER) != qpn)
		return refuse(conn, mad, IB_CM_APR_INVALID_QPN_EECN);
	if (!path.ib.dlid || be16_to_cpu(path.ib.dlid) >= be16_to_cpu(IB_MULTICAST_LID_BASE))
		return refuse(conn, mad, IB_CM_APR_INVALID_LID);
	route = cm_route_along(conn->dev, &path, NULL, NULL);
	if (route == ERR_PTR(-EINVAL))
		return refuse(conn, mad, IB_CM_APR_INVALID_GID);
	return PTR_ERR_OR_ZERO(route) ?: propose(conn, CM_GOT_LAP, mad, route);
}
