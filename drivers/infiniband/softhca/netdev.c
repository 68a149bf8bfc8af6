// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An adapter follows its interface: its state, its MTU, its name and its end. */

#include <linux/idr.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_addr.h>

#include "link/roce.h"
#include "netdev.h"
#include "raw/raw.h"

static DEFINE_IDA(parent_numbers);

static int link_interface(struct shca_device *dev)
{
	strscpy(dev->net_link, dev->ndev->name, sizeof(dev->net_link));
	return sysfs_create_link(dev->net_dir, &dev->ndev->dev.kobj, dev->net_link);
}

/*
 * Tools find the interface as device/net/NAME. The interface's own parent will not
 * do: udev would rename the adapter after it, and a hardware provider could claim it.
 */
static int make_parent(struct shca_device *dev)
{
	char name[sizeof("softhca.") + 10];
	struct device *parent;

	dev->number = ida_alloc(&parent_numbers, GFP_KERNEL);
	if (dev->number < 0)
		return dev->number;

	snprintf(name, sizeof(name), "softhca.%d", dev->number);
	parent = root_device_register(name);
	if (IS_ERR(parent)) {
		ida_free(&parent_numbers, dev->number);
		return PTR_ERR(parent);
	}

	dev->parent = parent;
	dev->net_dir = kobject_create_and_add("net", &parent->kobj);
	return dev->net_dir ? 0 : -ENOMEM;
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

static int attach(struct shca_device *dev)
{
	if (dev->ndev->reg_state != NETREG_REGISTERED)
		return -ENODEV;

	read_interface(dev);
	return shca_roce_attach(dev) ?: link_interface(dev);
}

static void detach(struct shca_device *dev)
{
	sysfs_remove_link(dev->net_dir, dev->net_link);
	shca_raw_detach(dev);
	shca_roce_detach(dev);
}

int shca_netdev_bind(struct shca_device *dev, struct net_device *ndev)
{
	int err;

	if (ndev->type != ARPHRD_ETHER && ndev->type != ARPHRD_LOOPBACK) {
		pr_err("%s is not an Ethernet interface\n", ndev->name);
		return -EINVAL;
	}

	dev_hold(ndev);
	dev->ndev = ndev;
	err = make_parent(dev);
	if (err)
		return err;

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
	shca_roce_forget(dev);

	if (dev->parent) {
		kobject_put(dev->net_dir);
		root_device_unregister(dev->parent);
		ida_free(&parent_numbers, dev->number);
	}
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

static int interface_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct shca_device *dev = shca_roce_find(netdev_notifier_info_to_dev(info));

	if (!dev)
		return NOTIFY_DONE;

	if (event == NETDEV_UNREGISTER) {
		detach(dev);
		remove_later(dev);
	} else if (event == NETDEV_CHANGENAME) {
		sysfs_remove_link(dev->net_dir, dev->net_link);
		if (link_interface(dev))
			pr_warn("cannot show %s in sysfs\n", dev->net_link);
	} else if (read_interface(dev)) {
		announce_state(dev);
	}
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
