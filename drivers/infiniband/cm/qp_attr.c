// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What ib_modify_qp() needs for each step towards a connected QP. */

#include "compat/cm.h"
#include "state.h"

#define KNOWS_PEER	(CM_OWES_REP | CM_OWES_RTU | CM_AWAITS_RTU | CM_IN(ESTABLISHED))

static int attr_for_init(const struct cm_conn *conn, struct ib_qp_attr *attr)
{
	attr->port_num = conn->route->port->number;
	attr->pkey_index = conn->route->pkey_index;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (conn->terms.responder_resources)
		attr->qp_access_flags |= IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |
					 cm_flush_access(conn->id.device);
	return IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS;
}

static int attr_of_alternate(const struct cm_conn *conn, const struct cm_route *route,
			     struct ib_qp_attr *attr)
{
	attr->alt_ah_attr = route->attr;
	attr->alt_port_num = route->port->number;
	attr->alt_pkey_index = route->pkey_index;
	attr->alt_timeout = cm_ack_timeout(route->packet_life_time, conn->terms.peer_ack_delay);
	return IB_QP_ALT_PATH;
}

/* After a LAP the QP is sending already, and needs only the new path. */
static int attr_for_rearming(const struct cm_conn *conn, struct ib_qp_attr *attr)
{
	const struct cm_route *route = conn->proposed ?: conn->alternate;

	attr->path_mig_state = IB_MIG_REARM;
	return route ? attr_of_alternate(conn, route, attr) | IB_QP_PATH_MIG_STATE : 0;
}

static int attr_for_rtr(const struct cm_conn *conn, struct ib_qp_attr *attr)
{
	int mask = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	const struct cm_terms *terms = &conn->terms;

	attr->ah_attr = conn->route->attr;
	if (terms->data_dlid && terms->data_dlid != be16_to_cpu(IB_LID_PERMISSIVE))
		rdma_ah_set_dlid(&attr->ah_attr, terms->data_dlid);
	attr->path_mtu = terms->mtu;
	attr->dest_qp_num = terms->remote_qpn;
	attr->rq_psn = terms->rq_psn;

	if (terms->qp_type == IB_QPT_RC || terms->qp_type == IB_QPT_XRC_TGT) {
		attr->max_dest_rd_atomic = terms->responder_resources;
		attr->min_rnr_timer = IB_RNR_TIMER_655_36;
		mask |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
	}
	if (conn->alternate)
		mask |= attr_of_alternate(conn, conn->alternate, attr);
	return mask;
}

static int attr_for_rts(const struct cm_conn *conn, struct ib_qp_attr *attr)
{
	const struct cm_terms *terms = &conn->terms;
	int mask = IB_QP_SQ_PSN;

	attr->sq_psn = terms->sq_psn;
	if (terms->qp_type != IB_QPT_UC) {
		attr->timeout = cm_ack_timeout(conn->route->packet_life_time,
					       terms->peer_ack_delay);
		mask |= IB_QP_TIMEOUT;
	}
	if (terms->qp_type == IB_QPT_RC || terms->qp_type == IB_QPT_XRC_INI) {
		attr->retry_cnt = terms->retry_count;
		attr->rnr_retry = terms->rnr_retry_count;
		attr->max_rd_atomic = terms->initiator_depth;
		mask |= IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	}
	if (conn->alternate) {
		attr->path_mig_state = IB_MIG_REARM;
		mask |= IB_QP_PATH_MIG_STATE;
	}
	return mask;
}

/* The address in @qp_attr borrows the id's reference to its source GID. */
int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr, int *qp_attr_mask)
{
	struct cm_conn *conn = to_cm_conn(cm_id);
	unsigned long flags;
	int mask = 0;
	u32 state;

	spin_lock_irqsave(&conn->lock, flags);
	state = BIT(cm_id->state);
	if (qp_attr->qp_state == IB_QPS_INIT && state & (KNOWS_PEER | CM_AWAITS_REP))
		mask = attr_for_init(conn, qp_attr);
	else if (qp_attr->qp_state == IB_QPS_RTR && state & KNOWS_PEER)
		mask = attr_for_rtr(conn, qp_attr);
	else if (qp_attr->qp_state == IB_QPS_RTS && state & KNOWS_PEER)
		mask = cm_id->lap_state == IB_CM_LAP_UNINIT ? attr_for_rts(conn, qp_attr) :
							      attr_for_rearming(conn, qp_attr);
	spin_unlock_irqrestore(&conn->lock, flags);
	if (!mask)
		return -EINVAL;
	*qp_attr_mask = IB_QP_STATE | mask;
	return 0;
}
EXPORT_SYMBOL(ib_cm_init_qp_attr);
