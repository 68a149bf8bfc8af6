// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "softhca/counters.h"
#include "softhca/fabric/link.h"
#include "softhca/multicast.h"
#include "softhca/transport/dispatch.h"
#include "link.h"

void shca_outlet_aim(struct shca_outlet *outlet, const struct shca_path *path, u32 qpn,
		     u32 dest_qpn)
{
	u32 flow = path->flow_label ?: rdma_calc_flow_label(qpn, dest_qpn);
	__be16 source_port = htons(rdma_flow_label_to_udp_sport(flow));

	if (source_port == outlet->source_port && !memcmp(path, &outlet->path, sizeof(*path)))
		return;

	shca_outlet_flush(outlet);
	shca_outlet_drop_route(outlet);
	outlet->path = *path;
	outlet->source_port = source_port;
}

static void send_on_ethernet(struct shca_outlet *outlet, struct shca_burst *burst,
			     struct shca_qp *requester)
{
	/* A group's members here get their copies at once, and ignore the packet. */
	if (burst->dest_qpn == SHCA_MULTICAST_QPN &&
	    shca_group_members(outlet->dev, &outlet->path.dgid))
		shca_dispatch(outlet->dev, burst, &outlet->path, requester);
	if (outlet->path.local)
		shca_dispatch(outlet->dev, burst, &outlet->path, requester);
	else
		shca_roce_send(outlet, burst);
}

void shca_outlet_send(struct shca_outlet *outlet, struct shca_burst *burst,
		      struct shca_qp *requester)
{
	shca_count(outlet->dev, SHCA_TX_PACKETS, burst->packets);
	shca_count(outlet->dev, SHCA_TX_BYTES, shca_burst_length(burst));
	if (shca_path_is_multicast(&outlet->path))
		shca_count(outlet->dev, SHCA_TX_MULTICAST, burst->packets);

	rcu_read_lock();
	if (outlet->dev->node)
		shca_fabric_send(outlet->dev, &outlet->path, burst, requester);
	else
		send_on_ethernet(outlet, burst, requester);
	rcu_read_unlock();
}
