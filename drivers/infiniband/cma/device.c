// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices, the ids that are attached to them, and what those hear of changes. */

#include <rdma/ib_cache.h>

#include "state.h"

DEFINE_MUTEX(cma_devices_lock);
LIST_HEAD(cma_devices);

static struct ib_client cma_client;

static int attach_locked(struct cma_id *id, struct cma_port *port, const struct ib_gid_attr *entry)
{
	struct rdma_dev_addr addr = {};
	struct cma_device *dev = port->dev;
	int error = port->link->describe(entry, &addr);

	lockdep_assert_held(&id->lock);
	lockdep_assert_held(&cma_devices_lock);
	if (error || addr.net != cma_net(id))
		return -ENODEV;
	/* That space's Q_Key comes from a broadcast group, which only InfiniBand has. */
	if (id->public.ps == RDMA_PS_IPOIB && addr.dev_type != ARPHRD_INFINIBAND)
		return -EINVAL;

	rdma_hold_gid_attr(entry);
	addr.sgid_attr = entry;
	addr.transport = rdma_node_get_transport(dev->ibdev->node_type);
	*cma_dev_addr(id) = addr;
	id->gid = entry->gid;
	id->port = port;
	id->public.device = dev->ibdev;
	id->public.port_num = port->number;
	list_add_tail(&id->device_entry, &dev->ids);
	dev->users++;
	cma_list(id, &id->resource, dev->ibdev);
	return 0;
}

/* For the id of a request. Removal waits for requests before it looks for ids. */
int cma_attach_to(struct cma_id *id, struct cma_port *port, const struct ib_gid_attr *entry)
{
	guard(mutex)(&cma_devices_lock);
	return attach_locked(id, port, entry);
}

static const struct ib_gid_attr *find_source(const struct cma_port *port, const struct net *net,
					     const struct cma_host *host)
{
	struct ib_device *ibdev = port->dev->ibdev;
	enum ib_port_state state;

	if (!port->link || !rdma_dev_access_netns(ibdev, net))
		return NULL;
	if (!host && (ib_get_cached_port_state(ibdev, port->number, &state) ||
		      state != IB_PORT_ACTIVE))
		return NULL;
	return port->link->find_source(port, net, host);
}

/* Attaches to the port that has @host, or to any active one if that is null. */
int cma_attach(struct cma_id *id, const struct cma_host *host)
{
	const struct ib_gid_attr *entry;
	struct cma_device *dev;
	u32 number;
	int error;

	guard(mutex)(&cma_devices_lock);
	list_for_each_entry(dev, &cma_devices, entry) {
		rdma_for_each_port(dev->ibdev, number) {
			entry = find_source(&dev->ports[number], cma_net(id), host);
			if (!entry)
				continue;
			error = attach_locked(id, &dev->ports[number], entry);
			rdma_put_gid_attr(entry);
			return error;
		}
	}
	return -ENODEV;
}

static void put_device_locked(struct cma_device *dev)
{
	lockdep_assert_held(&cma_devices_lock);
	if (!--dev->users)
		complete(&dev->unused);
}

void cma_detach(struct cma_id *id)
{
	struct rdma_dev_addr *addr = cma_dev_addr(id);
	struct cma_device *dev = id->port->dev;

	lockdep_assert_held(&id->lock);
	guard(mutex)(&cma_devices_lock);
	ibc_resource_remove(dev->ibdev, &id->resource.res);
	list_del_init(&id->device_entry);
	rdma_put_gid_attr(addr->sgid_attr);
	addr->sgid_attr = NULL;
	addr->bound_dev_if = 0;
	id->gid = zgid;
	id->peer_gid = zgid;
	id->port = NULL;
	id->public.device = NULL;
	id->public.port_num = 0;
	put_device_locked(dev);
}

/* A call may have attached the id, and then failed and detached it. */
static bool mark_removed(struct cma_id *id, const struct cma_device *dev)
{
	guard(mutex)(&id->lock);
	return id->port && id->port->dev == dev && cma_step(id, CMA_REMOVE);
}

static void report_removal(struct cma_id *id, const struct cma_device *dev)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_DEVICE_REMOVAL };
	bool removed;
	int verdict;

	mutex_lock(&id->handler_lock);
	/* Some users wait for the end of a query, and for nothing else. */
	verdict = cma_deliver(id);
	removed = !verdict && mark_removed(id, dev);
	if (removed)
		verdict = cma_report(id, &event);
	cma_unlock_handler(id, verdict);
	if (removed && id->process)
		cma_release(id);
}

static struct cma_id *take_id(struct cma_device *dev)
{
	struct cma_id *id;

	guard(mutex)(&cma_devices_lock);
	id = list_first_entry_or_null(&dev->ids, struct cma_id, device_entry);
	if (id) {
		list_del_init(&id->device_entry);
		kref_get(&id->kref);
	}
	return id;
}

static void cma_remove_device(struct ib_device *ibdev, void *data)
{
	struct cma_device *dev = data;
	struct cma_id *id;

	scoped_guard(mutex, &cma_devices_lock) {
		list_del(&dev->entry);
		cma_unlist_listeners(ibdev);
	}
	ib_destroy_cm_id(dev->listener);

	while ((id = take_id(dev))) {
		report_removal(id, dev);
		cma_id_put(id);
		cond_resched();
	}
	scoped_guard(mutex, &cma_devices_lock)
		put_device_locked(dev);
	wait_for_completion(&dev->unused);
	kfree(dev);
}

/* Returns whether we can use the port. */
static bool init_port(struct cma_device *dev, u32 number)
{
	struct cma_port *port = &dev->ports[number];

	port->dev = dev;
	port->number = number;
	if (!rdma_cap_ib_cm(dev->ibdev, number) || !rdma_protocol_roce(dev->ibdev, number))
		return false;
	port->link = &cma_roce_link;
	port->gid_type = rdma_protocol_roce_udp_encap(dev->ibdev, number) ?
			 IB_GID_TYPE_ROCE_UDP_ENCAP : IB_GID_TYPE_ROCE;
	return true;
}

static int start_listening(struct cma_device *dev)
{
	int error;

	dev->listener = ib_create_cm_id(dev->ibdev, cma_handle_request, dev);
	if (IS_ERR(dev->listener))
		return PTR_ERR(dev->listener);
	error = ibc_cm_listen_masked(dev->listener, CMA_SERVICES, CMA_SERVICES_MASK);
	if (error)
		ib_destroy_cm_id(dev->listener);
	return error;
}

static int cma_add_device(struct ib_device *ibdev)
{
	struct cma_device *dev = kzalloc(struct_size(dev, ports, rdma_end_port(ibdev) + 1),
					 GFP_KERNEL);
	bool usable = false;
	u32 number;
	int error;

	if (!dev)
		return -ENOMEM;
	dev->ibdev = ibdev;
	dev->users = 1;
	INIT_LIST_HEAD(&dev->ids);
	init_completion(&dev->unused);
	rdma_for_each_port(ibdev, number)
		usable |= init_port(dev, number);
	error = usable ? start_listening(dev) : -EOPNOTSUPP;
	if (error) {
		kfree(dev);
		return error;
	}

	ib_set_client_data(ibdev, &cma_client, dev);
	guard(mutex)(&cma_devices_lock);
	list_add_tail(&dev->entry, &cma_devices);
	cma_list_listeners(ibdev);
	return 0;
}

static struct ib_client cma_client = {
	.name = "cma",
	.add = cma_add_device,
	.remove = cma_remove_device,
};

static void check_mac(struct cma_id *id, const struct net_device *ndev)
{
	struct rdma_dev_addr *addr = cma_dev_addr(id);

	if (addr->bound_dev_if != ndev->ifindex || addr->net != dev_net(ndev) ||
	    !memcmp(addr->src_dev_addr, ndev->dev_addr, ndev->addr_len))
		return;
	memcpy(addr->src_dev_addr, ndev->dev_addr, ndev->addr_len);
	atomic_set(&id->mac_changed, 1);
	cma_kick(id);
}

static int on_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct cma_device *dev;
	struct cma_id *id;

	if (event != NETDEV_CHANGEADDR && event != NETDEV_BONDING_FAILOVER)
		return NOTIFY_DONE;
	guard(mutex)(&cma_devices_lock);
	list_for_each_entry(dev, &cma_devices, entry)
		list_for_each_entry(id, &dev->ids, device_entry)
			check_mac(id, netdev_notifier_info_to_dev(info));
	return NOTIFY_DONE;
}

static struct notifier_block netdev_block = { .notifier_call = on_netdev_event };

int cma_devices_init(void)
{
	int error = register_netdevice_notifier(&netdev_block);

	if (error)
		return error;
	error = ib_register_client(&cma_client);
	if (error)
		unregister_netdevice_notifier(&netdev_block);
	return error;
}

void cma_devices_exit(void)
{
	ib_unregister_client(&cma_client);
	unregister_netdevice_notifier(&netdev_block);
}
