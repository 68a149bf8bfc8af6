// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From an IP address, which on RoCE is the GID, to the link address of the next hop. */

#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/netevent.h>
#include <net/route.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "compat/route.h"
#include "resolve.h"
#include "verbs.h"

#define NEIGHBOUR_TIMEOUT HZ

struct lookup {
	/* The source GID's interface and its namespace, both held. */
	struct net_device *ndev;
	struct net *net;
	const struct in6_addr *source, *destination;
	bool ipv4;
	/* Where to name a neighbour instead of waiting for it, or null. */
	const void **awaited;
	bool needs_same_link;

	struct dst_entry *route;
	bool through_router;
	u8 hop_limit;
};

static DECLARE_WAIT_QUEUE_HEAD(neighbour_news);

static int on_netevent(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == NETEVENT_NEIGH_UPDATE && wq_has_sleeper(&neighbour_news))
		wake_up_all(&neighbour_news);
	return NOTIFY_DONE;
}

static struct notifier_block netevent_block = { .notifier_call = on_netevent };

static int hold_interface(struct lookup *lookup, const struct ib_gid_attr *source)
{
	rcu_read_lock();
	lookup->ndev = rdma_read_gid_attr_ndev_rcu(source);
	if (!IS_ERR(lookup->ndev))
		lookup->net = maybe_get_net(dev_net(lookup->ndev));
	if (lookup->net)
		dev_hold(lookup->ndev);
	rcu_read_unlock();
	return lookup->net ? 0 : -ENODEV;
}

static int find_route4(struct lookup *lookup)
{
	struct flowi4 flow = {
		.flowi4_oif = lookup->ndev->ifindex,
		.saddr = lookup->source->s6_addr32[3],
		.daddr = lookup->destination->s6_addr32[3],
	};
	struct rtable *route = ip_route_output_key(lookup->net, &flow);

	if (IS_ERR(route))
		return PTR_ERR(route);
	lookup->route = &route->dst;
	lookup->through_router = route->rt_uses_gateway;
	lookup->hop_limit = ip4_dst_hoplimit(&route->dst);
	return 0;
}

static int find_route6(struct lookup *lookup)
{
	struct flowi6 flow = {
		.flowi6_oif = lookup->ndev->ifindex,
		.saddr = *lookup->source,
		.daddr = *lookup->destination,
	};
	struct dst_entry *route;

	if (!IS_ENABLED(CONFIG_IPV6))
		return -EAFNOSUPPORT;
	route = ip6_dst_lookup_flow(lookup->net, NULL, &flow, NULL);
	if (IS_ERR(route))
		return PTR_ERR(route);
	lookup->route = route;
	lookup->through_router = container_of(route, struct rt6_info, dst)->rt6i_flags &
				 RTF_GATEWAY;
	lookup->hop_limit = ip6_dst_hoplimit(route);
	return 0;
}

/* Linux does not answer its own ARP requests, so look among its interfaces. */
static bool find_local_mac(const struct lookup *lookup, u8 *mac)
{
	const struct in6_addr *address = lookup->destination;
	struct net_device *owner = NULL;

	rcu_read_lock();
	if (lookup->ipv4)
		owner = __ip_dev_find(lookup->net, address->s6_addr32[3], false);
	else if (IS_ENABLED(CONFIG_IPV6))
		owner = ipv6_dev_find(lookup->net, address,
				      rt6_need_strict(address) ? lookup->ndev : NULL);
	if (owner)
		memcpy(mac, (owner->type == lookup->ndev->type ? owner : lookup->ndev)->dev_addr,
		       lookup->ndev->addr_len);
	rcu_read_unlock();
	return owner;
}

static int ask_neighbour(const struct lookup *lookup, u8 *mac)
{
	const __be32 *key = &lookup->destination->s6_addr32[lookup->ipv4 ? 3 : 0];
	struct neighbour *neighbour = dst_neigh_lookup(lookup->route, key);
	char address[MAX_ADDR_LEN] = {};
	long left;

	if (!neighbour)
		return -ENOBUFS;
	neigh_event_send(neighbour, NULL);
	left = wait_event_killable_timeout(neighbour_news,
					   READ_ONCE(neighbour->nud_state) & NUD_VALID,
					   lookup->awaited ? 0 : NEIGHBOUR_TIMEOUT);
	if (lookup->awaited)
		*lookup->awaited = neighbour;
	neigh_ha_snapshot(address, neighbour, neighbour->dev);
	neigh_release(neighbour);

	if (left <= 0)
		return left ? -EINTR : -ETIMEDOUT;
	memcpy(mac, address, lookup->ndev->addr_len);
	return 0;
}

static int follow_route(struct lookup *lookup, u8 *mac)
{
	int err = lookup->ipv4 ? find_route4(lookup) : find_route6(lookup);

	if (err)
		return err;
	if (lookup->through_router && lookup->needs_same_link)
		err = -ENETUNREACH;
	else if (lookup->through_router || !find_local_mac(lookup, mac))
		err = ask_neighbour(lookup, mac);
	dst_release(lookup->route);
	return err;
}

/* Some addresses contain their MAC. */
static bool derive_mac(struct rdma_ah_attr *attr)
{
	struct in6_addr *address = (struct in6_addr *)&attr->grh.dgid;
	bool made_from_mac = rdma_link_local_addr(address) &&
			     address->s6_addr[11] == 0xff && address->s6_addr[12] == 0xfe;

	if (ipv6_addr_is_multicast(address))
		ipv6_eth_mc_map(address, attr->roce.dmac);
	else if (rdma_is_multicast_addr(address))
		ip_eth_mc_map(address->s6_addr32[3], attr->roce.dmac);
	else if (made_from_mac && attr->grh.sgid_attr->gid_type == IB_GID_TYPE_ROCE)
		rdma_get_ll_mac(address, attr->roce.dmac);
	else
		return false;
	return true;
}

int ibc_try_resolve_ah_attr(struct rdma_ah_attr *attr, const void **awaited)
{
	struct lookup lookup = {
		.destination = (struct in6_addr *)&attr->grh.dgid,
		.awaited = awaited,
	};
	int err;

	might_sleep();
	if (attr->type != RDMA_AH_ATTR_TYPE_ROCE || derive_mac(attr))
		return 0;

	lookup.source = (const struct in6_addr *)&attr->grh.sgid_attr->gid;
	lookup.needs_same_link = attr->grh.sgid_attr->gid_type == IB_GID_TYPE_ROCE;
	lookup.ipv4 = ipv6_addr_v4mapped(lookup.source);
	if (lookup.ipv4 != ipv6_addr_v4mapped(lookup.destination))
		return -EINVAL;
	err = hold_interface(&lookup, attr->grh.sgid_attr);
	if (err)
		return err;

	/* The default GID reaches itself even where it is no address of the interface. */
	if (ipv6_addr_equal(lookup.source, lookup.destination))
		memcpy(attr->roce.dmac, lookup.ndev->dev_addr, ETH_ALEN);
	else if (lookup.ndev->addr_len != ETH_ALEN)
		err = -ENETUNREACH;
	else
		err = follow_route(&lookup, attr->roce.dmac);
	if (!err && lookup.route)
		attr->grh.hop_limit = lookup.hop_limit;

	dev_put(lookup.ndev);
	put_net(lookup.net);
	return err;
}
EXPORT_SYMBOL_GPL(ibc_try_resolve_ah_attr);

int ibc_resolve_ah_attr(struct rdma_ah_attr *attr)
{
	return ibc_try_resolve_ah_attr(attr, NULL);
}
EXPORT_SYMBOL_GPL(ibc_resolve_ah_attr);

int ibc_try_resolve_neighbour(struct rdma_dev_addr *addr, const union ib_gid *source,
			      const union ib_gid *destination, const void **awaited)
{
	struct lookup lookup = {
		.ndev = dev_get_by_index(addr->net, addr->bound_dev_if),
		.net = addr->net,
		.source = (const struct in6_addr *)source,
		.destination = (const struct in6_addr *)destination,
		.ipv4 = ipv6_addr_v4mapped((const struct in6_addr *)source),
		.awaited = awaited,
		.needs_same_link = true,
	};
	int err = -EINVAL;

	if (!lookup.ndev)
		return -ENODEV;
	if (lookup.ipv4 == ipv6_addr_v4mapped(lookup.destination))
		err = follow_route(&lookup, addr->dst_dev_addr);
	dev_put(lookup.ndev);
	return err;
}
EXPORT_SYMBOL_GPL(ibc_try_resolve_neighbour);

int verbs_resolve_init(void)
{
	return register_netevent_notifier(&netevent_block);
}

void verbs_resolve_exit(void)
{
	unregister_netevent_notifier(&netevent_block);
}
