// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The tie between a port and its net device. */

#include <linux/hashtable.h>
#include <linux/netdevice.h>
#include <linux/slab.h>

#include "compat/ops.h"
#include "device.h"
#include "gid/gid.h"

struct ibc_binding {
	struct hlist_node link;
	struct net_device *ndev;
	struct ib_device *ibdev;
	u32 port;
	/* As last announced. */
	bool active;
	netdevice_tracker tracker;
	struct rcu_head rcu;
};

/* By net device. Drivers search it for each packet, under RCU. */
static DEFINE_HASHTABLE(bindings, 7);
static DEFINE_MUTEX(bindings_lock);

static bool is_active(const struct net_device *ndev)
{
	return netif_running(ndev) && netif_carrier_ok(ndev);
}

static void rebind(struct ibc_port *port, struct ibc_binding *binding)
{
	mutex_lock(&bindings_lock);
	/* The ports beneath a net device have its addresses only while it has no port itself. */
	if (binding) {
		hash_add_rcu(bindings, &binding->link, (unsigned long)binding->ndev);
		ibc_gid_trackers_kick_below(binding->ndev);
	}
	spin_lock_irq(&port->binding_lock);
	swap(port->binding, binding);
	spin_unlock_irq(&port->binding_lock);
	if (binding) {
		hash_del_rcu(&binding->link);
		ibc_gid_trackers_kick_below(binding->ndev);
		netdev_put(binding->ndev, &binding->tracker);
		kfree_rcu(binding, rcu);
	}
	mutex_unlock(&bindings_lock);
}

int ib_device_set_netdev(struct ib_device *ib_dev, struct net_device *ndev, unsigned int port)
{
	struct ibc_binding *binding = NULL;
	int err;

	if (!rdma_is_port_valid(ib_dev, port))
		return -EINVAL;
	err = ibc_ports_alloc(ib_dev);
	if (err)
		return err;

	if (ndev) {
		binding = kzalloc(sizeof(*binding), GFP_KERNEL);
		if (!binding)
			return -ENOMEM;
		binding->ndev = ndev;
		binding->ibdev = ib_dev;
		binding->port = port;
		binding->active = is_active(ndev);
		netdev_hold(ndev, &binding->tracker, GFP_KERNEL);
	}
	rebind(ibc_port(ib_dev, port), binding);
	ibc_gid_tracker_kick(ibc_port(ib_dev, port));
	return 0;
}
EXPORT_SYMBOL(ib_device_set_netdev);

void ibc_netdevs_unbind(struct ib_device *ibdev)
{
	u32 number;

	if (ibc_device(ibdev)->ports)
		rdma_for_each_port(ibdev, number)
			rebind(ibc_port(ibdev, number), NULL);
}

static void announce_state(struct ibc_binding *binding, unsigned long cause)
{
	struct ib_event event = { .device = binding->ibdev, .element.port_num = binding->port };

	if (driver_takes_port_event(binding->ibdev, binding->ndev, cause) ||
	    binding->active == is_active(binding->ndev))
		return;
	binding->active = !binding->active;
	event.event = binding->active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR;
	ib_dispatch_event(&event);
}

void ibc_netdev_changed_state(const struct net_device *ndev, unsigned long event)
{
	struct ibc_binding *binding;

	guard(mutex)(&bindings_lock);
	hash_for_each_possible(bindings, binding, link, (unsigned long)ndev) {
		if (binding->ndev == ndev && ib_device_try_get(binding->ibdev)) {
			announce_state(binding, event);
			ib_device_put(binding->ibdev);
		}
	}
}

struct net_device *ib_device_get_netdev(struct ib_device *ib_dev, u32 port)
{
	struct net_device *ndev;
	struct ibc_port *bound;
	unsigned long flags;

	if (!rdma_is_port_valid(ib_dev, port) || !ibc_device(ib_dev)->ports)
		return NULL;
	bound = ibc_port(ib_dev, port);

	spin_lock_irqsave(&bound->binding_lock, flags);
	ndev = bound->binding ? bound->binding->ndev : NULL;
	dev_hold(ndev);
	spin_unlock_irqrestore(&bound->binding_lock, flags);
	return ndev;
}
EXPORT_SYMBOL(ib_device_get_netdev);

bool ibc_netdev_is_bound(const struct net_device *ndev, enum rdma_driver_id driver_id)
{
	struct ibc_binding *binding;

	hash_for_each_possible_rcu(bindings, binding, link, (unsigned long)ndev)
		if (binding->ndev == ndev && binding->ibdev->ops.driver_id == driver_id)
			return true;
	return false;
}

struct ib_device *ib_device_get_by_netdev(struct net_device *ndev, enum rdma_driver_id driver_id)
{
	struct ibc_binding *binding;
	struct ib_device *ibdev;

	rcu_read_lock();
	hash_for_each_possible_rcu(bindings, binding, link, (unsigned long)ndev)
		if (binding->ndev == ndev && ibc_device_get_of_driver(binding->ibdev, driver_id))
			break;
	ibdev = binding ? binding->ibdev : NULL;
	rcu_read_unlock();
	return ibdev;
}
EXPORT_SYMBOL(ib_device_get_by_netdev);
