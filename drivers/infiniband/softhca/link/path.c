// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths, from address attributes and to and from network headers. */

#include <net/dsfield.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "softhca/fabric/link.h"
#include "interface.h"
#include "path.h"

static_assert(sizeof(struct shca_path) == offsetofend(struct shca_path, traffic_class));

static bool is_ipv4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped((const struct in6_addr *)gid);
}

bool shca_has_gid(struct shca_device *dev, const union ib_gid *gid, enum ib_gid_type type,
		  struct net_device *ndev)
{
	const struct ib_gid_attr *own = rdma_find_gid_by_port(&dev->ibdev, gid, type, SHCA_PORT, ndev);

	if (IS_ERR(own))
		return false;

	rdma_put_gid_attr(own);
	return true;
}

u16 shca_path_vlan(struct shca_device *dev, const struct shca_path *from)
{
	const struct shca_interface *interface = shca_interface_by_number(from->interface);
	const struct ib_gid_attr *own;
	u16 vlan = U16_MAX;

	if (!interface)
		return vlan;
	own = rdma_find_gid_by_port(&dev->ibdev, &from->dgid, ib_network_to_gid_type(from->network),
				    SHCA_PORT, interface->ndev);
	if (!IS_ERR(own)) {
		rdma_read_gid_l2_fields(own, &vlan, NULL);
		rdma_put_gid_attr(own);
	}
	return vlan;
}

static int find_interface(struct shca_path *path, struct shca_device *dev,
			  const struct ib_gid_attr *source)
{
	struct net_device *ndev = rdma_read_gid_attr_ndev_rcu(source);
	struct shca_interface *interface;

	if (IS_ERR(ndev))
		return PTR_ERR(ndev);
	/* An interface's packets go to one adapter, though several may list its GIDs. */
	interface = shca_interface_of(ndev);
	if (!interface || rcu_access_pointer(interface->dev) != dev)
		return -ENETUNREACH;

	path->interface = interface->number;
	path->local = shca_has_gid(dev, &path->dgid, source->gid_type, ndev);
	return 0;
}

/* An IPv4 group is also written ff0e::ffff:a.b.c.d, as rdma_cm does. */
static bool is_one_family(const struct shca_path *path)
{
	const struct in6_addr *destination = (const struct in6_addr *)&path->dgid;

	if (is_ipv4(&path->sgid) && ipv6_addr_is_multicast(destination))
		return destination->s6_addr32[2] == htonl(0xffff) &&
		       ipv4_is_multicast(destination->s6_addr32[3]);
	return is_ipv4(&path->sgid) == is_ipv4(&path->dgid);
}

int shca_path_init(struct shca_path *path, struct shca_device *dev,
		   const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	int err;

	if (dev->node)
		return shca_fabric_path_init(path, dev, attr);
	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH) || !grh->sgid_attr)
		return -EINVAL;

	*path = (struct shca_path){
		.sgid = grh->sgid_attr->gid,
		.dgid = grh->dgid,
		.flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK,
		.network = rdma_gid_attr_network_type(grh->sgid_attr),
		.hop_limit = grh->hop_limit,
		.traffic_class = grh->traffic_class,
	};
	memcpy(path->dmac, attr->roce.dmac, ETH_ALEN);
	if (path->network != RDMA_NETWORK_ROCE_V1 && !is_one_family(path))
		return -EINVAL;

	rcu_read_lock();
	err = find_interface(path, dev, grh->sgid_attr);
	rcu_read_unlock();
	return err;
}

void shca_path_write_header(const struct shca_path *path, void *header, u32 length)
{
	const struct in6_addr *source = (const struct in6_addr *)&path->sgid;
	const struct in6_addr *destination = (const struct in6_addr *)&path->dgid;
	struct ipv6hdr *ip6 = header;
	struct iphdr *ip4 = header;

	length += shca_udp_size(path->network);
	if (path->network == RDMA_NETWORK_IPV4) {
		*ip4 = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(*ip4) / 4,
			.tos = path->traffic_class,
			.tot_len = htons(sizeof(*ip4) + length),
			.frag_off = htons(IP_DF),
			.ttl = path->hop_limit,
			.protocol = IPPROTO_UDP,
		};
		ip4->saddr = source->s6_addr32[3];
		ip4->daddr = destination->s6_addr32[3];
		return;
	}

	ip6_flow_hdr(ip6, path->traffic_class, htonl(path->flow_label));
	ip6->payload_len = htons(length);
	ip6->nexthdr = path->network == RDMA_NETWORK_IPV6 ? IPPROTO_UDP : SHCA_ROCE_V1_NEXT_HEADER;
	ip6->hop_limit = path->hop_limit;
	ip6->saddr = *source;
	ip6->daddr = *destination;
}

void shca_path_read_header(struct shca_path *path, const void *header)
{
	struct in6_addr *source = (struct in6_addr *)&path->sgid;
	struct in6_addr *destination = (struct in6_addr *)&path->dgid;
	const struct ipv6hdr *ip6 = header;
	const struct iphdr *ip4 = header;

	if (path->network == RDMA_NETWORK_IPV4) {
		ipv6_addr_set_v4mapped(ip4->saddr, source);
		ipv6_addr_set_v4mapped(ip4->daddr, destination);
		path->traffic_class = ip4->tos;
		path->hop_limit = ip4->ttl;
		return;
	}

	*source = ip6->saddr;
	*destination = ip6->daddr;
	path->traffic_class = ipv6_get_dsfield(ip6);
	path->flow_label = ntohl(ip6_flowlabel(ip6));
	path->hop_limit = ip6->hop_limit;
}
