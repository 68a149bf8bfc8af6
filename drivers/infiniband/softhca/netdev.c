// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An adapter follows its interface: its state, its MTU, its name, its namespace and its end. */

#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>

#include "counters.h"
#include "link/interface.h"
#include "netdev.h"
#include "raw/raw.h"

/* Those that are attached. Under RTNL. */
static LIST_HEAD(adapters);

/* Tools find the interface as device/net/NAME. */
static int link_interface(struct shca_device *dev)
{
	strscpy(dev->net_link, dev->ndev->name, sizeof(dev->net_link));
	return sysfs_create_link(dev->net_dir, &dev->ndev->dev.kobj, dev->net_link);
}

/* Returns whether the port has come up or gone down. */
static bool read_interface(struct shca_device *dev)
{
	bool was_active = dev->active;

	atomic_set(&dev->rate_known, false);
	WRITE_ONCE(dev->mtu, iboe_get_mtu(dev->ndev->mtu) ?: IB_MTU_256);
	WRITE_ONCE(dev->active, netif_running(dev->ndev) && netif_oper_up(dev->ndev));
	return dev->active != was_active;
}

static struct shca_device *adapter_on(const struct net_device *ndev)
{
	struct shca_device *dev;

	ASSERT_RTNL();

	list_for_each_entry(dev, &adapters, entry)
		if (dev->ndev == ndev)
			return dev;
	return NULL;
}

static int find_adapter(struct net_device *ndev, struct netdev_nested_priv *found)
{
	found->data = adapter_on(ndev);
	return !!found->data;
}

/* Hands an interface to its own adapter, or else to the nearest one beneath it. */
static int assign(struct net_device *ndev)
{
	struct netdev_nested_priv found = {};

	/* One that is on its way out of its namespace is no longer listed there. */
	if (__dev_get_by_index(dev_net(ndev), ndev->ifindex) == ndev && !find_adapter(ndev, &found))
		netdev_walk_all_lower_dev(ndev, find_adapter, &found);
	return shca_interface_serve(ndev, found.data);
}

/* An interface that cannot be served does not keep the others from it. */
static int assign_upper(struct net_device *ndev, struct netdev_nested_priv *unused)
{
	assign(ndev);
	return 0;
}

static int assign_stack(struct net_device *ndev)
{
	struct netdev_nested_priv unused = {};
	int err = assign(ndev);

	/* RTNL does for RCU here. */
	netdev_walk_all_upper_dev_rcu(ndev, assign_upper, &unused);
	return err;
}

/* Programs tell adapters apart by GUID, but VLANs share a MAC address, and lo has none. */
static void choose_guid(struct shca_device *dev)
{
	u8 mac[ETH_ALEN];
	struct shca_device *other;
	__be64 guid;

	addrconf_addr_eui48((u8 *)&guid, dev->ndev->dev_addr);
	list_for_each_entry(other, &adapters, entry) {
		if (other->ibdev.node_guid == guid) {
			eth_random_addr(mac);
			addrconf_addr_eui48((u8 *)&guid, mac);
		}
	}
	dev->ibdev.node_guid = guid;
}

static int attach(struct shca_device *dev)
{
	if (dev->ndev->reg_state != NETREG_REGISTERED)
		return -ENODEV;
	if (adapter_on(dev->ndev))
		return -EEXIST;

	read_interface(dev);
	choose_guid(dev);
	dev->net = dev_net(dev->ndev);
	dev->origin = dev->net->net_cookie;
	dev->attached = true;
	list_add(&dev->entry, &adapters);
	return link_interface(dev) ?: assign_stack(dev->ndev);
}

/* From then on the adapter neither sends nor receives. */
static void detach(struct shca_device *dev)
{
	sysfs_remove_link(dev->net_dir, dev->net_link);
	shca_raw_detach(dev);
	dev->attached = false;
	list_del(&dev->entry);
	assign_stack(dev->ndev);
	synchronize_net();
}

int shca_netdev_bind(struct shca_device *dev, struct net_device *ndev)
{
	int err;

	if (ndev->type != ARPHRD_ETHER && ndev->type != ARPHRD_LOOPBACK) {
		pr_err_ratelimited("%s is not an Ethernet interface\n", ndev->name);
		return -EINVAL;
	}

	dev_hold(ndev);
	dev->ndev = ndev;
	dev->net_dir = kobject_create_and_add("net", &dev->parent->kobj);
	if (!dev->net_dir)
		return -ENOMEM;

	rtnl_lock();
	err = attach(dev);
	rtnl_unlock();
	return err;
}

void shca_netdev_unbind(struct shca_device *dev)
{
	rtnl_lock();
	if (dev->attached)
		detach(dev);
	rtnl_unlock();

	kobject_put(dev->net_dir);
	dev_put(dev->ndev);
}

/* Removal takes RTNL, so it cannot be waited for here. */
static void remove_later(struct shca_device *dev)
{
	if (ib_device_try_get(&dev->ibdev)) {
		ib_unregister_device_queued(&dev->ibdev);
		ib_device_put(&dev->ibdev);
	}
}

static void announce_state(struct shca_device *dev)
{
	struct ib_event event = {
		.device = &dev->ibdev,
		.element.port_num = SHCA_PORT,
		.event = dev->active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	shca_count(dev, SHCA_LINK_DOWNED, !dev->active);
	if (ib_device_try_get(&dev->ibdev)) {
		ib_dispatch_event(&event);
		ib_device_put(&dev->ibdev);
	}
}

void shca_netdev_confirm(struct shca_device *dev)
{
	rtnl_lock();
	if (!dev->attached)
		remove_later(dev);
	rtnl_unlock();
}

/* An adapter moves with its interface, but ends with the namespace that it was made in. */
static bool survives_departure(const struct shca_device *dev)
{
	return dev->ndev->reg_state == NETREG_REGISTERED &&
	       (check_net(dev->net) || dev->net->net_cookie != dev->origin);
}

static void follow(struct shca_device *dev, unsigned long event)
{
	if (event == NETDEV_UNREGISTER && survives_departure(dev)) {
		/* The rules' owners have no right to the frames of another namespace. */
		shca_raw_detach(dev);
	} else if (event == NETDEV_UNREGISTER) {
		detach(dev);
		remove_later(dev);
	} else if (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME) {
		WRITE_ONCE(dev->net, dev_net(dev->ndev));
		sysfs_remove_link(dev->net_dir, dev->net_link);
		if (link_interface(dev))
			pr_warn("cannot show %s in sysfs\n", dev->net_link);
	} else if (read_interface(dev)) {
		announce_state(dev);
	}
}

static int interface_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct shca_device *dev = adapter_on(ndev);

	if (dev)
		follow(dev, event);

	/* Coming up is another chance for a namespace whose UDP port was taken. */
	if (event == NETDEV_REGISTER || event == NETDEV_UP)
		assign(ndev);
	else if (event == NETDEV_CHANGEUPPER)
		assign_stack(((struct netdev_notifier_changeupper_info *)info)->upper_dev);
	else if (event == NETDEV_UNREGISTER)
		shca_interface_forget(ndev);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = interface_changed };

int shca_netdev_init(void)
{
	return register_netdevice_notifier(&notifier);
}

void shca_netdev_exit(void)
{
	unregister_netdevice_notifier(&notifier);
}
