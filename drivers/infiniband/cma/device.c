// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices, the ids that are attached to them, and what those hear of changes. */

#include <rdma/ib_cache.h>

#include "state.h"

DEFINE_MUTEX(cma_devices_lock);
LIST_HEAD(cma_devices);

static struct ib_client cma_client;

static int attach_locked(struct cma_id *id, struct cma_port *port, const struct rdma_dev_addr *addr)
{
	struct cma_device *dev = port->dev;

	lockdep_assert_held(&id->lock);
	lockdep_assert_held(&cma_devices_lock);
	if (addr->net != cma_net(id))
		return -ENODEV;
	/* That space's Q_Key comes from a broadcast group, which only InfiniBand has. */
	if (id->public.ps == RDMA_PS_IPOIB && addr->dev_type != ARPHRD_INFINIBAND)
		return -EINVAL;

	rdma_hold_gid_attr(addr->sgid_attr);
	*cma_dev_addr(id) = *addr;
	cma_dev_addr(id)->transport = rdma_node_get_transport(dev->ibdev->node_type);
	id->gid = addr->sgid_attr->gid;
	id->ip = id->gid;
	id->port = port;
	id->public.device = dev->ibdev;
	id->public.port_num = port->number;
	list_add_tail(&id->device_entry, &dev->ids);
	dev->users++;
	cma_list(id, &id->resource, dev->ibdev);
	return 0;
}

/* For the id of a request. Removal waits for requests before it looks for ids. */
int cma_attach_to(struct cma_id *id, struct cma_port *port, const struct rdma_dev_addr *addr)
{
	guard(mutex)(&cma_devices_lock);
	return attach_locked(id, port, addr);
}

static bool is_active(const struct cma_port *port)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(port->dev->ibdev, port->number, &state) &&
	       state == IB_PORT_ACTIVE;
}

static bool has_host(const struct cma_port *port, const struct net *net,
		     const struct cma_host *host, struct rdma_dev_addr *addr)
{
	return (host || is_active(port)) && port->link->find_source(port, net, host, addr);
}

static bool shares_subnet(const struct cma_port *port, const struct net *net,
			  const struct cma_host *peer, struct rdma_dev_addr *addr)
{
	struct cma_host own = *peer;

	return peer->is_gid && port->link == &cma_infiniband_link && is_active(port) &&
	       !rdma_query_gid(port->dev->ibdev, port->number, 0, &own.gid) &&
	       own.gid.global.subnet_prefix == peer->gid.global.subnet_prefix &&
	       port->link->find_source(port, net, &own, addr);
}

static int attach_first(struct cma_id *id, const struct cma_host *host,
			bool (*suits)(const struct cma_port *port, const struct net *net,
				      const struct cma_host *host, struct rdma_dev_addr *addr))
{
	struct rdma_dev_addr addr;
	struct cma_device *dev;
	u32 number;
	int error;

	guard(mutex)(&cma_devices_lock);
	list_for_each_entry(dev, &cma_devices, entry) {
		rdma_for_each_port(dev->ibdev, number) {
			struct cma_port *port = &dev->ports[number];

			if (!port->link || !rdma_dev_access_netns(dev->ibdev, cma_net(id)) ||
			    !suits(port, cma_net(id), host, &addr))
				continue;
			error = attach_locked(id, port, &addr);
			rdma_put_gid_attr(addr.sgid_attr);
			return error;
		}
	}
	return -ENODEV;
}

/* Attaches to the port that has @host, or to any active one if that is null. */
int cma_attach(struct cma_id *id, const struct cma_host *host)
{
	int error = attach_first(id, host, has_host);

	if (!error && host)
		id->ip = host->gid;
	return error;
}

/* Attaches to an InfiniBand port whose GID has the prefix of the peer's. */
int cma_attach_in_subnet(struct cma_id *id, const struct cma_host *peer)
{
	return attach_first(id, peer, shares_subnet);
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

static void stop_listening(struct cma_device *dev)
{
	if (dev->ipoib_listener)
		ib_destroy_cm_id(dev->ipoib_listener);
	if (dev->listener)
		ib_destroy_cm_id(dev->listener);
}

static void cma_remove_device(struct ib_device *ibdev, void *data)
{
	struct cma_device *dev = data;
	struct cma_id *id;

	scoped_guard(mutex, &cma_devices_lock) {
		list_del(&dev->entry);
		cma_unlist_listeners(ibdev);
	}
	stop_listening(dev);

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
	if (!rdma_cap_ib_cm(dev->ibdev, number))
		return false;
	port->link = rdma_protocol_roce(dev->ibdev, number) ? &cma_roce_link : &cma_infiniband_link;
	port->gid_type = rdma_protocol_roce_udp_encap(dev->ibdev, number) ?
			 IB_GID_TYPE_ROCE_UDP_ENCAP : IB_GID_TYPE_ROCE;
	return true;
}

static int listen_for(struct cma_device *dev, struct ib_cm_id **listener, __be64 services,
		      __be64 mask)
{
	struct ib_cm_id *cm_id = ib_create_cm_id(dev->ibdev, cma_handle_request, dev);

	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	*listener = cm_id;
	return ibc_cm_listen_masked(cm_id, services, mask);
}

static int start_listening(struct cma_device *dev)
{
	int error = listen_for(dev, &dev->listener, CMA_SERVICES, CMA_SERVICES_MASK);

	if (!error && rdma_protocol_ib(dev->ibdev, rdma_start_port(dev->ibdev)))
		error = listen_for(dev, &dev->ipoib_listener, IBC_IPOIB_SERVICES,
				   IBC_IPOIB_SERVICES_MASK);
	if (error)
		stop_listening(dev);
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
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct cma_device *dev;
	struct cma_id *id;

	cma_ipoib_track(ndev, event);
	if (event != NETDEV_CHANGEADDR && event != NETDEV_BONDING_FAILOVER)
		return NOTIFY_DONE;
	guard(mutex)(&cma_devices_lock);
	list_for_each_entry(dev, &cma_devices, entry)
		list_for_each_entry(id, &dev->ids, device_entry)
			check_mac(id, ndev);
	return NOTIFY_DONE;
}

static struct notifier_block netdev_block = { .notifier_call = on_netdev_event };

int cma_devices_init(void)
{
	int error = register_netdevice_notifier(&netdev_block);

	if (error)
		return error;
	ib_sa_register_client(&cma_sa_client);
	error = ib_register_client(&cma_client);
	if (error)
		unregister_netdevice_notifier(&netdev_block);
	return error;
}

void cma_devices_exit(void)
{
	ib_unregister_client(&cma_client);
	ib_sa_unregister_client(&cma_sa_client);
	unregister_netdevice_notifier(&netdev_block);
}
