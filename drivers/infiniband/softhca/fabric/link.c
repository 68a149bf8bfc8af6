// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where the bursts of an attached adapter enter the fabric, and leave it. */

#include "softhca/counters.h"
#include "softhca/multicast.h"
#include "softhca/qp.h"
#include "softhca/transport/dispatch.h"
#include "fabric.h"
#include "link.h"

#define MAX_SL 15

int shca_fabric_path_init(struct shca_path *path, struct shca_device *dev,
			  const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	if (!fabric_port(dev->node, attr->port_num) || attr->sl > MAX_SL)
		return -EINVAL;

	*path = (struct shca_path){
		.network = RDMA_NETWORK_IB,
		.local = true,
		.ib.port = attr->port_num,
		.ib.dlid = rdma_ah_get_dlid(attr),
		.ib.path_bits = rdma_ah_get_path_bits(attr),
		.ib.sl = attr->sl,
	};
	if (!(attr->ah_flags & IB_AH_GRH))
		return 0;
	if (grh->sgid_index >= FABRIC_GUIDS)
		return -EINVAL;

	path->ib.global = true;
	path->ib.gid_index = grh->sgid_index;
	path->dgid = grh->dgid;
	path->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	path->hop_limit = grh->hop_limit;
	path->traffic_class = grh->traffic_class;
	return 0;
}

static bool has_gid(const struct fabric_endpoint *end, const union ib_gid *gid)
{
	__be64 guid = gid->global.interface_id;

	if (gid->global.subnet_prefix != READ_ONCE(end->prefix) &&
	    be64_to_cpu(gid->global.subnet_prefix) != FABRIC_DEFAULT_PREFIX)
		return false;
	for (int i = 0; guid && i < FABRIC_GUIDS; i++)
		if (READ_ONCE(end->guids[i]) == guid)
			return true;
	return be64_to_cpu(guid) == IB_SA_WELL_KNOWN_GUID;
}

/* Gives the burst to the adapter of the port where it has arrived, if that is attached. */
void fabric_hand_over(struct fabric_port *in, struct fabric_trip *trip, struct shca_qp *requester)
{
	struct shca_device *dev = rcu_dereference(in->node->dev);
	struct shca_path *from = &trip->path;
	int index = 0;

	if (!dev)
		return;
	if (from->ib.global && !shca_path_is_multicast(from) && !has_gid(in->end, &from->dgid)) {
		shca_count(dev, SHCA_DROP_WRONG_PEER, trip->burst->packets);
		return;
	}
	/* QP1 is in every partition of its port, and is told of which it hears. */
	if (trip->burst->dest_qpn == 1)
		index = max(fabric_find_pkey(in, from->ib.pkey), 0);

	from->ib.port = in->number;
	from->ib.pkey_index = index;
	from->ib.path_bits = from->ib.dlid & (BIT(READ_ONCE(in->end->lmc)) - 1);
	shca_dispatch(dev, trip->burst, from, requester);
}

static void hand_over_copy(struct fabric_port *in, struct fabric_trip *trip)
{
	fabric_hand_over(in, trip, NULL);
}

/* A port's own members of a group get their copies without the link. */
static void send_to_group(struct shca_device *dev, struct fabric_port *port,
			  struct fabric_trip *trip, struct shca_qp *requester)
{
	if (trip->burst->service != SHCA_UD || trip->burst->dest_qpn != SHCA_MULTICAST_QPN ||
	    !trip->path.ib.global || trip->management) {
		shca_count(dev, SHCA_TX_DROPPED, trip->burst->packets);
		return;
	}
	if (READ_ONCE(port->state) == IB_PORT_ACTIVE && shca_group_members(dev, &trip->path.dgid))
		fabric_hand_over(port, trip, requester);
	fabric_flood(port, trip, hand_over_copy);
}

void shca_fabric_send(struct shca_device *dev, const struct shca_path *path,
		      struct shca_burst *burst, struct shca_qp *requester)
{
	struct fabric_port *port = &dev->node->ports[path->ib.port], *in;
	struct fabric_trip trip = { *path, burst, burst->service == SHCA_UD && !burst->source_qpn };
	struct shca_ib_path *header = &trip.path.ib;

	header->source_lmc = READ_ONCE(port->end->lmc);
	header->slid = READ_ONCE(port->end->lid) | (header->path_bits & (BIT(header->source_lmc) - 1));
	if (header->dlid == FABRIC_PERMISSIVE_LID)
		header->slid = FABRIC_PERMISSIVE_LID;
	header->pkey = READ_ONCE(port->pkeys[header->pkey_index % FABRIC_PKEYS]);
	if (header->global)
		trip.path.sgid = fabric_gid(port->end, header->gid_index);
	fabric_measure(&trip);

	if (header->dlid >= FABRIC_MULTICAST_LID && header->dlid != FABRIC_PERMISSIVE_LID) {
		send_to_group(dev, port, &trip, requester);
		return;
	}
	/* Only QP0 may talk to QP0, and to nobody else. */
	if (trip.management == !!burst->dest_qpn) {
		shca_count(dev, SHCA_TX_DROPPED, burst->packets);
		return;
	}

	in = fabric_route(port, &trip);
	if (in && burst->service == SHCA_UD && burst->dest_qpn <= 1)
		fabric_manage(in, &trip);
	else if (in)
		fabric_hand_over(in, &trip, requester);
}

bool shca_fabric_in_partition(struct shca_device *dev, const struct shca_path *from, u16 index)
{
	struct fabric_port *port = &dev->node->ports[from->ib.port];
	u16 own = READ_ONCE(port->pkeys[index]), pkey = from->ib.pkey;

	if ((own & ~PKEY_FULL) && !((own ^ pkey) & ~PKEY_FULL) && ((own | pkey) & PKEY_FULL))
		return true;
	atomic_add_unless(&port->end->pkey_violations, 1, U16_MAX);
	return false;
}

void shca_fabric_count_bad_qkey(struct shca_device *dev, const struct shca_path *from)
{
	atomic_add_unless(&dev->node->ports[from->ib.port].end->qkey_violations, 1, U16_MAX);
}
