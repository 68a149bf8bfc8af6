// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/rhashtable.h>
#include <linux/rtnetlink.h>

#include "interface.h"
#include "link.h"
#include "roce.h"

static const struct rhashtable_params by_ndev_params = {
	.key_offset = offsetof(struct shca_interface, ndev),
	.key_len = sizeof(struct net_device *),
	.head_offset = offsetof(struct shca_interface, by_ndev),
	.automatic_shrinking = true,
};

static struct rhashtable by_ndev;
static DEFINE_XARRAY_ALLOC1(by_number);
/* Guards every interface's list of outlets. */
static DEFINE_SPINLOCK(outlets_lock);

struct shca_interface *shca_interface_of(const struct net_device *ndev)
{
	return rhashtable_lookup_fast(&by_ndev, &ndev, by_ndev_params);
}

struct shca_interface *shca_interface_by_number(u32 number)
{
	return xa_load(&by_number, number);
}

struct shca_interface *shca_interface_in(const struct shca_device *dev, u64 net)
{
	struct shca_interface *interface = shca_interface_of(dev->ndev);
	unsigned long number;

	if (interface && rtnl_dereference(interface->dev) == dev && (!net || interface->net == net))
		return interface;
	xa_for_each(&by_number, number, interface)
		if (rtnl_dereference(interface->dev) == dev && interface->net == net)
			return interface;
	return NULL;
}

static struct shca_interface *add_interface(struct net_device *ndev)
{
	struct shca_interface *interface = kzalloc(sizeof(*interface), GFP_KERNEL);
	static u32 next_number;

	if (!interface)
		return NULL;
	interface->ndev = ndev;
	interface->net = dev_net(ndev)->net_cookie;
	if (xa_alloc_cyclic(&by_number, &interface->number, interface, xa_limit_31b, &next_number,
			    GFP_KERNEL) >= 0) {
		if (!rhashtable_insert_fast(&by_ndev, &interface->by_ndev, by_ndev_params))
			return interface;
		xa_erase(&by_number, interface->number);
	}
	kfree_rcu(interface, rcu);
	return NULL;
}

int shca_interface_serve(struct net_device *ndev, struct shca_device *dev)
{
	struct shca_interface *interface = shca_interface_of(ndev);
	int err = 0;

	ASSERT_RTNL();

	if (!interface && !dev)
		return 0;
	interface = interface ?: add_interface(ndev);
	if (!interface)
		return -ENOMEM;

	rcu_assign_pointer(interface->dev, dev);
	if (dev && !interface->listening)
		err = shca_roce_listen(dev_net(ndev));
	else if (!dev && interface->listening)
		shca_roce_unlisten(dev_net(ndev));
	interface->listening = dev && !err;
	return err;
}

void shca_interface_forget(struct net_device *ndev)
{
	struct shca_interface *interface = shca_interface_of(ndev);
	struct shca_outlet *outlet;
	struct hlist_node *next;

	if (!interface)
		return;
	shca_interface_serve(ndev, NULL);
	rhashtable_remove_fast(&by_ndev, &interface->by_ndev, by_ndev_params);
	xa_erase(&by_number, interface->number);

	/* A route must not outlive its namespace, but a QP may. */
	spin_lock_bh(&outlets_lock);
	hlist_for_each_entry_safe(outlet, next, &interface->outlets, by_interface) {
		shca_outlet_drop_route(outlet);
		hlist_del_init(&outlet->by_interface);
	}
	spin_unlock_bh(&outlets_lock);
	kfree_rcu(interface, rcu);
}

static void list_outlet(struct shca_outlet *outlet, struct shca_interface *interface)
{
	spin_lock_bh(&outlets_lock);
	hlist_del_init(&outlet->by_interface);
	if (interface)
		hlist_add_head(&outlet->by_interface, &interface->outlets);
	spin_unlock_bh(&outlets_lock);
	outlet->listed_on = interface ? interface->number : 0;
}

struct net_device *shca_outlet_interface(struct shca_outlet *outlet)
{
	struct shca_interface *interface = shca_interface_by_number(outlet->path.interface);

	if (!interface || rcu_access_pointer(interface->dev) != outlet->dev ||
	    !netif_running(interface->ndev))
		return NULL;
	if (outlet->listed_on != interface->number)
		list_outlet(outlet, interface);
	return interface->ndev;
}

void shca_outlet_release(struct shca_outlet *outlet)
{
	shca_outlet_drop_route(outlet);
	if (outlet->listed_on)
		list_outlet(outlet, NULL);
}

int shca_interfaces_init(void)
{
	return rhashtable_init(&by_ndev, &by_ndev_params);
}

void shca_interfaces_exit(void)
{
	WARN_ON(!xa_empty(&by_number));
	rhashtable_destroy(&by_ndev);
}
