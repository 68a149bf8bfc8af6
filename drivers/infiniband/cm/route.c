// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses, and the posting of messages. Making a route sleeps; using it does not. */

#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "cm.h"

static const struct net *net_of_gid(const struct ib_gid_attr *entry)
{
	const struct net_device *ndev;
	const struct net *net;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(entry);
	net = IS_ERR_OR_NULL(ndev) ? NULL : dev_net(ndev);
	rcu_read_unlock();
	return net;
}

static enum sa_path_rec_type path_type_of_gid(const struct ib_gid_attr *entry)
{
	if (!rdma_protocol_roce(entry->device, entry->port_num))
		return SA_PATH_REC_TYPE_IB;
	return sa_conv_gid_to_pathrec_type(entry->gid_type);
}

struct wanted_gid {
	enum sa_path_rec_type type;
	const struct net *net;
};

static bool is_wanted(const union ib_gid *gid, const struct ib_gid_attr *entry, void *context)
{
	const struct wanted_gid *wanted = context;

	return path_type_of_gid(entry) == wanted->type &&
	       (wanted->type == SA_PATH_REC_TYPE_IB || net_of_gid(entry) == wanted->net);
}

const struct ib_gid_attr *ibc_cm_find_gid(struct ib_device *device, const union ib_gid *gid,
					  enum sa_path_rec_type type, const struct net *net)
{
	struct wanted_gid wanted = { type, net };
	const struct ib_gid_attr *entry;
	u32 port;

	rdma_for_each_port(device, port) {
		entry = rdma_find_gid_by_filter(device, gid, port, is_wanted, &wanted);
		if (!IS_ERR(entry))
			return entry;
	}
	return ERR_PTR(-EINVAL);
}
EXPORT_SYMBOL_GPL(ibc_cm_find_gid);

int cm_origin_init(struct cm_origin *origin, struct cm_port *port,
		   const struct ib_mad_recv_wc *received)
{
	const union rdma_network_hdr *header = (const void *)&origin->grh;
	const struct ib_wc *wc = received->wc;
	enum rdma_network_type network;
	union ib_gid own_gid;

	*origin = (struct cm_origin){ .address.port = port->number, .wc = *wc };
	if (wc->wc_flags & IB_WC_GRH)
		origin->grh = *received->recv_buf.grh;
	if (!rdma_protocol_roce(port->dev->ibdev, port->number)) {
		origin->address.lid = wc->slid;
		return 0;
	}

	if (!(wc->wc_flags & IB_WC_GRH))
		return -EPROTOTYPE;
	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		network = wc->network_hdr_type;
	else if (ib_get_rdma_header_version(header) == 4)
		network = RDMA_NETWORK_IPV4;
	else
		network = RDMA_NETWORK_IPV6;
	return ib_get_gids_from_rdma_hdr(header, network, &origin->address.gid, &own_gid);
}

static void release_route(struct kref *kref)
{
	struct cm_route *route = container_of(kref, struct cm_route, kref);

	rdma_destroy_ah(route->ah, 0);
	rdma_destroy_ah_attr(&route->attr);
	kfree(route);
}

void cm_route_put(struct cm_route *route)
{
	if (!IS_ERR_OR_NULL(route))
		kref_put(&route->kref, release_route);
}

/* Takes over @attr, also when it fails. */
static struct cm_route *create_route(struct cm_device *dev, struct rdma_ah_attr *attr,
				     u16 pkey_index, u8 packet_life_time)
{
	struct cm_port *port = &dev->ports[attr->port_num];
	struct cm_route *route = kzalloc(sizeof(*route), GFP_KERNEL_ACCOUNT);
	struct ib_ah *ah = ERR_PTR(route ? -EINVAL : -ENOMEM);

	if (route && port->agent)
		ah = rdma_create_ah(port->agent->qp->pd, attr, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah)) {
		rdma_destroy_ah_attr(attr);
		kfree(route);
		return ERR_CAST(ah);
	}

	kref_init(&route->kref);
	route->port = port;
	route->attr = *attr;
	route->ah = ah;
	route->pkey_index = pkey_index;
	route->packet_life_time = packet_life_time;
	route->peer.port = port->number;
	if (attr->type == RDMA_AH_ATTR_TYPE_ROCE) {
		route->peer.gid = attr->grh.dgid;
		route->net = net_of_gid(attr->grh.sgid_attr);
	} else {
		route->peer.lid = rdma_ah_get_dlid(attr);
	}
	return route;
}

struct cm_route *cm_route_back(struct cm_device *dev, const struct cm_origin *origin)
{
	struct rdma_ah_attr attr;
	struct cm_route *route;
	int error;

	error = ib_init_ah_attr_from_wc(dev->ibdev, origin->address.port, &origin->wc, &origin->grh,
					&attr);
	if (error)
		return ERR_PTR(error);
	route = create_route(dev, &attr, origin->wc.pkey_index, 0);
	/* The interface has just gone, and no namespace would mean any. */
	if (!IS_ERR(route) && attr.type == RDMA_AH_ATTR_TYPE_ROCE && !route->net) {
		cm_route_put(route);
		return ERR_PTR(-ENODEV);
	}
	return route;
}

static struct cm_route *route_from(struct cm_device *dev, const struct sa_path_rec *given,
				   const struct ib_gid_attr *sgid)
{
	struct sa_path_rec path = *given;
	struct rdma_ah_attr attr;
	u16 pkey_index;
	int error;

	if (sgid->device != dev->ibdev ||
	    ib_find_cached_pkey(dev->ibdev, sgid->port_num, be16_to_cpu(path.pkey), &pkey_index))
		return ERR_PTR(-EINVAL);

	/* A path within a subnet has a hop limit of 0, which IP cannot send. */
	if (sa_path_is_roce(&path) && !path.hop_limit)
		path.hop_limit = IPV6_DEFAULT_HOPLIMIT;
	error = ib_init_ah_attr_from_path(dev->ibdev, sgid->port_num, &path, &attr, sgid);
	return error ? ERR_PTR(error) : create_route(dev, &attr, pkey_index, path.packet_life_time);
}

/* Without @sgid, the path's source GID is looked up in @net. */
struct cm_route *cm_route_along(struct cm_device *dev, struct sa_path_rec *path,
				const struct ib_gid_attr *sgid, const struct net *net)
{
	struct cm_route *route;

	if (sgid)
		return route_from(dev, path, sgid);

	sgid = ibc_cm_find_gid(dev->ibdev, &path->sgid, path->rec_type, net);
	if (IS_ERR(sgid))
		return ERR_CAST(sgid);
	route = route_from(dev, path, sgid);
	rdma_put_gid_attr(sgid);
	return route;
}

bool cm_route_leads_to(const struct cm_route *route, const struct cm_address *address)
{
	return route && !memcmp(&route->peer, address, sizeof(*address));
}

/* A request whose sender cannot be reached has no route, and gets no answer. */
void cm_route_send(struct cm_route *route, const struct cm_mad *mad)
{
	struct ib_mad_send_buf *buffer;

	if (!route)
		return;
	buffer = ib_create_send_mad(route->port->agent, 1, route->pkey_index, false,
				    IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_ATOMIC,
				    IB_MGMT_BASE_VERSION);
	if (IS_ERR(buffer)) {
		cm_count(route->port->dev, IBC_CM_TX_FAILED);
		return;
	}

	memcpy(buffer->mad, mad, sizeof(*mad));
	buffer->ah = route->ah;
	buffer->context[0] = route;
	kref_get(&route->kref);
	if (ib_post_send_mad(buffer, NULL))
		cm_send_done(route->port->agent,
			     &(struct ib_mad_send_wc){ buffer, IB_WC_GENERAL_ERR });
}

void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *done)
{
	struct cm_route *route = done->send_buf->context[0];

	if (done->status != IB_WC_SUCCESS)
		cm_count(route->port->dev, IBC_CM_TX_FAILED);
	/* In this order: the agent, and with it the AH's PD, may go with the last buffer. */
	cm_route_put(route);
	ib_free_send_mad(done->send_buf);
}
