// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ethernet ports. Their GIDs are IP addresses, and there is no subnet manager to ask. */

#include <linux/net.h>
#include <net/route.h>
#include <rdma/ib_cache.h>
#include <rdma/rdma_cm_ib.h>

#include "cma.h"
#include "core/verbs/resolve.h"

/* 268 ms, which gives QPs a timeout of twice that. */
#define PACKET_LIFE_TIME	16

struct wanted_source {
	enum ib_gid_type type;
	const struct net *net;
	int ifindex;
};

static bool is_wanted(const union ib_gid *gid, const struct ib_gid_attr *entry, void *context)
{
	const struct wanted_source *wanted = context;
	const struct net_device *ndev;
	bool result;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(entry);
	result = !IS_ERR(ndev) && entry->gid_type == wanted->type && dev_net(ndev) == wanted->net &&
		 (!wanted->ifindex || ndev->ifindex == wanted->ifindex);
	rcu_read_unlock();
	return result;
}

static const struct ib_gid_attr *find_entry(const struct cma_port *port, const struct net *net,
					    const struct cma_host *host)
{
	struct wanted_source wanted = { port->gid_type, net, host ? host->scope : 0 };
	struct ib_device *ibdev = port->dev->ibdev;
	const struct ib_gid_attr *entry;

	if (host) {
		entry = rdma_find_gid_by_filter(ibdev, &host->gid, port->number, is_wanted,
						&wanted);
		return IS_ERR(entry) ? NULL : entry;
	}
	for (int i = 0; i < ibdev->port_data[port->number].immutable.gid_tbl_len; i++) {
		entry = rdma_get_gid_attr(ibdev, port->number, i);
		if (IS_ERR(entry))
			continue;
		if (is_wanted(&entry->gid, entry, &wanted))
			return entry;
		rdma_put_gid_attr(entry);
	}
	return NULL;
}

/* Takes over the reference to @entry. */
static bool describe(const struct ib_gid_attr *entry, struct rdma_dev_addr *addr)
{
	const struct net_device *ndev;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(entry);
	if (!IS_ERR(ndev)) {
		addr->net = dev_net(ndev);
		addr->bound_dev_if = ndev->ifindex;
		memcpy(addr->src_dev_addr, ndev->dev_addr, ETH_ALEN);
		memcpy(addr->broadcast, ndev->broadcast, ETH_ALEN);
	}
	rcu_read_unlock();

	addr->dev_type = ARPHRD_ETHER;
	addr->network = RDMA_NETWORK_ROCE_V1;
	if (entry->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP)
		addr->network = cma_gid_is_ipv4(&entry->gid) ? RDMA_NETWORK_IPV4 :
				RDMA_NETWORK_IPV6;
	ib_addr_set_pkey(addr, IB_DEFAULT_PKEY_FULL);
	addr->sgid_attr = IS_ERR(ndev) ? NULL : entry;
	if (IS_ERR(ndev))
		rdma_put_gid_attr(entry);
	return addr->sgid_attr;
}

static bool roce_find_source(const struct cma_port *port, const struct net *net,
			     const struct cma_host *host, struct rdma_dev_addr *addr)
{
	const struct ib_gid_attr *entry = find_entry(port, net, host);

	*addr = (struct rdma_dev_addr){};
	return entry && describe(entry, addr);
}

static bool roce_find_recipient(struct cma_request *request)
{
	if (!cma_request_names(request, &request->ip, &request->gid) ||
	    !cma_request_names(request, &request->peer_ip, &request->peer_gid))
		request->family = AF_UNSPEC;
	memcpy(request->own.dst_dev_addr, request->back.roce.dmac, ETH_ALEN);
	request->own.hoplimit = request->back.grh.hop_limit;
	rdma_hold_gid_attr(request->back.grh.sgid_attr);
	return describe(request->back.grh.sgid_attr, &request->own);
}

static u8 tos_of(const struct cma_id *id)
{
	return id->tos == CMA_UNSET ? READ_ONCE(id->port->tos) : id->tos;
}

/* @attr borrows the id's reference to the source GID. */
static void aim_at(struct cma_id *id, union ib_gid *gid, struct rdma_ah_attr *attr)
{
	*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_ROCE };
	attr->port_num = id->port->number;
	rdma_move_grh_sgid_attr(attr, gid, 0, IPV6_DEFAULT_HOPLIMIT, tos_of(id),
				cma_dev_addr(id)->sgid_attr);
}

static int roce_find_peer(struct cma_id *id, const void **neighbour)
{
	struct rdma_ah_attr attr;
	int error;

	aim_at(id, &id->peer_gid, &attr);
	error = ibc_try_resolve_ah_attr(&attr, neighbour);
	if (error)
		return error == -ETIMEDOUT ? -EAGAIN : error;
	memcpy(cma_dev_addr(id)->dst_dev_addr, attr.roce.dmac, ETH_ALEN);
	cma_dev_addr(id)->hoplimit = attr.grh.hop_limit;
	return 0;
}

static int roce_adopt_path(struct cma_id *id, struct sa_path_rec *path)
{
	const struct rdma_dev_addr *addr = cma_dev_addr(id);

	/* The next hop that we know is that of the resolved address. */
	if (!cma_gid_equal(&path->sgid, &id->gid) || !cma_gid_equal(&path->dgid, &id->peer_gid) ||
	    ib_mtu_enum_to_int(path->mtu) < 0)
		return -EINVAL;
	path->rec_type = sa_conv_gid_to_pathrec_type(addr->sgid_attr->gid_type);
	path->roce = (struct sa_path_rec_roce){ .route_resolved = true };
	memcpy(path->roce.dmac, addr->dst_dev_addr, ETH_ALEN);
	return 0;
}

static int ask_interface(struct cma_id *id, struct sa_path_rec *path)
{
	u8 priority = rt_tos2priority(path->traffic_class);
	struct net_device *ndev;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(cma_dev_addr(id)->sgid_attr);
	if (!IS_ERR(ndev)) {
		path->mtu = iboe_get_mtu(READ_ONCE(ndev->mtu));
		if (is_vlan_dev(ndev))
			path->sl = vlan_dev_get_egress_qos_mask(ndev, priority) >> VLAN_PRIO_SHIFT;
	}
	rcu_read_unlock();
	return IS_ERR(ndev) ? -ENODEV : 0;
}

/* Drivers make the UDP source port of it, which spreads connections over links and CPUs. */
static __be32 flow_label_of(struct cma_id *id)
{
	const struct sockaddr_in6 *source = (struct sockaddr_in6 *)cma_source(id);
	__be32 chosen = source->sin6_family == AF_INET6 ? source->sin6_flowinfo : 0;

	return (chosen & IPV6_FLOWLABEL_MASK) ?:
	       cpu_to_be32(rdma_calc_flow_label(id->binding.key.port,
						cma_addr_port(cma_destination(id))));
}

static int roce_find_path(struct cma_id *id, unsigned long timeout_ms)
{
	struct sa_path_rec *path = id->paths;

	id->outcome = 0;
	*path = (struct sa_path_rec){
		.sgid = id->gid,
		.dgid = id->peer_gid,
		.reversible = 1,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.flow_label = flow_label_of(id),
		.hop_limit = cma_dev_addr(id)->hoplimit,
		.traffic_class = tos_of(id),
		.mtu_selector = IB_SA_EQ,
		.rate_selector = IB_SA_EQ,
		.rate = IB_RATE_PORT_CURRENT,
		.packet_life_time_selector = IB_SA_EQ,
		/* The peer's QP gets its timeout from this. */
		.packet_life_time = id->ack_timeout > 0 ? id->ack_timeout - 1 : PACKET_LIFE_TIME,
	};
	return ask_interface(id, path) ?: roce_adopt_path(id, path);
}

/* A socket that is a member makes the host tell switches and routers, as long as it is open. */
static int subscribe(struct cma_id *id, struct ibc_cma_group *group, const union ib_gid *gid)
{
	int ifindex = cma_dev_addr(id)->bound_dev_if, error;
	struct ipv6_mreq ipv6 = { .ipv6mr_multiaddr = *cma_in6(gid), .ipv6mr_ifindex = ifindex };
	struct ip_mreqn ipv4 = {
		.imr_multiaddr.s_addr = cma_in6(gid)->s6_addr32[3],
		.imr_ifindex = ifindex,
	};
	struct socket *socket;

	error = sock_create_kern(cma_net(id), cma_gid_is_ipv4(gid) ? AF_INET : AF_INET6, SOCK_DGRAM,
				 IPPROTO_UDP, &socket);
	if (error)
		return error;
	if (cma_gid_is_ipv4(gid))
		error = socket->ops->setsockopt(socket, SOL_IP, IP_ADD_MEMBERSHIP,
						KERNEL_SOCKPTR(&ipv4), sizeof(ipv4));
	else
		error = socket->ops->setsockopt(socket, SOL_IPV6, IPV6_ADD_MEMBERSHIP,
						KERNEL_SOCKPTR(&ipv6), sizeof(ipv6));
	if (error)
		sock_release(socket);
	else
		group->socket = socket;
	return error;
}

static int roce_join(struct cma_id *id, struct ibc_cma_group *group, const struct sockaddr *addr)
{
	bool over_ip = cma_dev_addr(id)->sgid_attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
	struct rdma_ud_param ud = { .qkey = RDMA_UDP_QKEY };
	union ib_gid gid = cma_addr_host(addr).gid;
	int error;

	if (!rdma_is_multicast_addr((struct in6_addr *)&gid) ||
	    (over_ip && cma_gid_is_ipv4(&gid) != cma_gid_is_ipv4(&id->gid)))
		return -EINVAL;
	/* RoCE v1 knows a group by the first byte of its GID. This one has global scope. */
	if (!over_ip && cma_gid_is_ipv4(&gid)) {
		gid.raw[0] = 0xff;
		gid.raw[1] = IPV6_ADDR_SCOPE_GLOBAL;
	}

	aim_at(id, &gid, &ud.ah_attr);
	group->socket = NULL;
	error = ibc_resolve_ah_attr(&ud.ah_attr);
	if (!error && over_ip && !group->send_only)
		error = subscribe(id, group, &gid);
	if (!error)
		cma_group_settle(group, 0, &ud);
	return error;
}

static void roce_leave(struct ibc_cma_group *group)
{
	if (group->socket)
		sock_release(group->socket);
}

const struct cma_link cma_roce_link = {
	.find_source = roce_find_source,
	.find_recipient = roce_find_recipient,
	.find_peer = roce_find_peer,
	.find_path = roce_find_path,
	.adopt_path = roce_adopt_path,
	.join = roce_join,
	.leave = roce_leave,
};
