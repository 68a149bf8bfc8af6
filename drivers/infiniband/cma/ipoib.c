// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The IPoIB interfaces of all namespaces. They give InfiniBand ports their IP addresses. */

#include <linux/if_infiniband.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "cma.h"

/* Holds no reference: it goes when its interface is unregistered or moves. */
struct ipoib_interface {
	struct list_head entry;
	struct net_device *ndev;
	struct rcu_head rcu;
};

/* Changes under RTNL. */
static LIST_HEAD(interfaces);

static bool has_address(const struct net_device *ndev, const struct cma_host *host)
{
	const struct in_device *ipv4 = __in_dev_get_rcu(ndev);
	const struct in_ifaddr *address;

	if (host->scope && host->scope != ndev->ifindex)
		return false;
	if (!cma_gid_is_ipv4(&host->gid))
		return IS_ENABLED(CONFIG_IPV6) &&
		       ipv6_chk_addr(dev_net(ndev), cma_in6(&host->gid), ndev, true);
	if (ipv4)
		in_dev_for_each_ifa_rcu(address, ipv4)
			if (address->ifa_local == cma_in6(&host->gid)->s6_addr32[3])
				return true;
	return false;
}

bool cma_ipoib_find(const struct cma_host *host, struct rdma_dev_addr *addr,
		    bool (*suits)(struct rdma_dev_addr *addr, void *context), void *context)
{
	const struct ipoib_interface *interface;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(interface, &interfaces, entry) {
		const struct net_device *ndev = interface->ndev;

		if (!has_address(ndev, host))
			continue;
		*addr = (struct rdma_dev_addr){
			.net = dev_net(ndev),
			.dev_type = ARPHRD_INFINIBAND,
			.bound_dev_if = ndev->ifindex,
		};
		memcpy(addr->src_dev_addr, ndev->dev_addr, INFINIBAND_ALEN);
		memcpy(addr->broadcast, ndev->broadcast, INFINIBAND_ALEN);
		found = suits(addr, context);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

/* A bond gets its type with its first member, so any event may make a difference. */
void cma_ipoib_track(struct net_device *ndev, unsigned long event)
{
	bool wanted = ndev->type == ARPHRD_INFINIBAND && event != NETDEV_UNREGISTER &&
		      __dev_get_by_index(dev_net(ndev), ndev->ifindex) == ndev;
	struct ipoib_interface *interface;

	ASSERT_RTNL();

	list_for_each_entry(interface, &interfaces, entry) {
		if (interface->ndev != ndev)
			continue;
		if (!wanted) {
			list_del_rcu(&interface->entry);
			kfree_rcu(interface, rcu);
		}
		return;
	}

	/* Without memory it is noted at its next event, which comes before it is of use. */
	interface = wanted ? kmalloc(sizeof(*interface), GFP_KERNEL) : NULL;
	if (!interface)
		return;
	interface->ndev = ndev;
	list_add_tail_rcu(&interface->entry, &interfaces);
}
