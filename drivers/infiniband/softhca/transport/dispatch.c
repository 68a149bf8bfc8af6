// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "softhca/counters.h"
#include "softhca/fabric/link.h"
#include "softhca/link/interface.h"
#include "softhca/multicast.h"
#include "softhca/qp.h"
#include "dispatch.h"
#include "migration.h"

static u8 port_of(const struct shca_path *from)
{
	return from->network == RDMA_NETWORK_IB ? from->ib.port : SHCA_PORT;
}

/* QP0 is in no partition, and QP1 in all of its port's. */
static bool in_partition(struct shca_qp *qp, const struct shca_path *from,
			 const struct shca_outlet *outlet)
{
	u16 index = qp->qpn == SHCA_GSI_QPN ? from->ib.pkey_index :
		    qp->service == SHCA_UD ? qp->attr.pkey_index : outlet->path.ib.pkey_index;

	return qp->qpn == SHCA_SMI_QPN || shca_fabric_in_partition(qp->dev, from, index);
}

static bool hears(struct shca_qp *qp, const struct shca_burst *burst, const struct shca_path *from,
		  struct shca_outlet *outlet, unsigned long states)
{
	if (!(BIT(shca_qp_state(qp)) & states)) {
		shca_count(qp->dev, SHCA_DROP_NO_QP, burst->packets);
		return false;
	}
	if (unlikely(READ_ONCE(qp->attr.path_mig_state) != IB_MIG_MIGRATED))
		shca_migration_follow(qp, from, outlet);
	if (qp->service == SHCA_UD ? qp->attr.port_num != port_of(from) :
				     !shca_path_is_reverse(from, &outlet->path)) {
		shca_count(qp->dev, SHCA_DROP_WRONG_PEER, burst->packets);
		return false;
	}
	if (from->network == RDMA_NETWORK_IB && !in_partition(qp, from, outlet)) {
		shca_count(qp->dev, SHCA_DROP_PKEY, burst->packets);
		return false;
	}
	return true;
}

static void dispatch_request(struct shca_qp *qp, struct shca_burst *request,
			     const struct shca_path *from, struct shca_qp *requester)
{
	bool reply_later = request->flags & SHCA_MORE;

	spin_lock(&qp->resp.lock);
	if (hears(qp, request, from, &qp->resp.outlet,
		  BIT(IB_QPS_RTR) | BIT(IB_QPS_RTS) | BIT(IB_QPS_SQD) | BIT(IB_QPS_SQE))) {
		if (qp->service == SHCA_UD)
			shca_datagram_receive(qp, request, from);
		else
			shca_responder_execute(qp, request);
	}
	if (!reply_later && shca_replies_send(qp, requester))
		shca_qp_schedule(qp);
	spin_unlock(&qp->resp.lock);
}

static void take_response(struct shca_qp *qp, struct shca_burst *response,
			  const struct shca_path *from)
{
	if (hears(qp, response, from, &qp->req.outlet, BIT(IB_QPS_RTS) | BIT(IB_QPS_SQD)))
		shca_requester_respond(qp, response);
}

static void dispatch_to_group(struct shca_device *dev, const struct shca_burst *datagram,
			      const struct shca_path *from, struct shca_qp *requester)
{
	const struct hlist_head *members = shca_group_members(dev, &from->dgid);
	const struct shca_interface *interface =
		dev->node ? NULL : shca_interface_by_number(from->interface);
	struct shca_member *member;

	if (!members || (!interface && !dev->node) || datagram->service != SHCA_UD ||
	    shca_burst_is_response(datagram)) {
		shca_count(dev, SHCA_DROP_NO_QP, datagram->packets);
		return;
	}

	hlist_for_each_entry_rcu(member, members, node) {
		struct shca_burst copy = *datagram;

		if ((interface ? member->net == interface->net :
				 READ_ONCE(member->qp->attr.port_num) == from->ib.port) &&
		    (member->qp != requester || !requester->blocks_own_multicast))
			dispatch_request(member->qp, &copy, from, requester);
	}
}

void shca_dispatch(struct shca_device *dev, struct shca_burst *burst, const struct shca_path *from,
		   struct shca_qp *requester)
{
	struct shca_qp *qp = xa_load(&dev->qps, shca_qp_slot(burst->dest_qpn, port_of(from)));

	shca_count(dev, SHCA_RX_PACKETS, burst->packets);
	shca_count(dev, SHCA_RX_BYTES, shca_burst_length(burst));
	if (shca_path_is_multicast(from))
		shca_count(dev, SHCA_RX_MULTICAST, burst->packets);

	if (burst->dest_qpn == SHCA_MULTICAST_QPN) {
		dispatch_to_group(dev, burst, from, requester);
	} else if (!qp || qp->qpn != burst->dest_qpn || qp->service != burst->service ||
		   (qp->service == SHCA_XRC && !qp->xrcd != shca_burst_is_response(burst))) {
		shca_count(dev, SHCA_DROP_NO_QP, burst->packets);
	} else if (!shca_burst_is_response(burst)) {
		dispatch_request(qp, burst, from, requester);
	} else if (!shca_is_reliable(qp->service)) {
		shca_count(dev, SHCA_DROP_MALFORMED, burst->packets);
	} else if (!from->local) {
		bool send_later = burst->flags & SHCA_MORE;

		spin_lock(&qp->req.lock);
		take_response(qp, burst, from);
		if (!send_later)
			shca_requester_resume(qp);
		spin_unlock(&qp->req.lock);
	} else if (qp == requester) {
		/* A responder's lock is held, and this QP's run goes on when the call returns. */
		take_response(qp, burst, from);
	} else {
		shca_count(dev, SHCA_DROP_WRONG_PEER, burst->packets);
	}
}

static bool send_replies(struct shca_qp *qp, struct shca_qp *requester)
{
	bool more;

	spin_lock_bh(&qp->resp.lock);
	more = shca_replies_send(qp, requester);
	spin_unlock_bh(&qp->resp.lock);
	return more;
}

/* The QP whose requester's lock a reply needs, if it arrives at once. */
static struct shca_qp *local_peer(struct shca_qp *qp)
{
	const struct shca_path *path = &qp->resp.outlet.path;
	struct shca_device *dev = NULL;
	u32 qpn;

	spin_lock_bh(&qp->resp.lock);
	if (path->local && shca_is_reliable(qp->service))
		dev = qp->dev->node ? shca_fabric_peer(qp->dev, path) : qp->dev;
	qpn = qp->attr.dest_qp_num;
	spin_unlock_bh(&qp->resp.lock);
	return dev ? xa_load(&dev->qps, qpn) : NULL;
}

bool shca_dispatch_replies(struct shca_qp *qp)
{
	struct shca_qp *peer;
	bool more;

	/* If the QP is being connected anew, the lock is the wrong one and a reply is lost. */
	rcu_read_lock();
	peer = local_peer(qp);
	if (peer) {
		spin_lock_bh(&peer->req.lock);
		more = send_replies(qp, peer);
		if (shca_qp_takes_sends(peer))
			shca_requester_resume(peer);
		spin_unlock_bh(&peer->req.lock);
	} else {
		more = send_replies(qp, NULL);
	}
	rcu_read_unlock();
	return more;
}
