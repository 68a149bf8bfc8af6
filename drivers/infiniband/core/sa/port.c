// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Keeps each InfiniBand port pointed at its subnet manager, wherever that moves. */

#include <rdma/ib_cache.h>

#include "core/stages.h"
#include "sa.h"

struct workqueue_struct *sa_wq;

struct sa_device {
	struct ib_event_handler events;
	/* Indexed by port number. */
	struct sa_port ports[];
};

static struct ib_client sa_device_client;

struct sa_port *sa_port_of(struct ib_device *device, u32 number)
{
	struct sa_device *dev = ib_get_client_data(device, &sa_device_client);

	if (!dev || !rdma_is_port_valid(device, number) || !dev->ports[number].agent)
		return NULL;
	return &dev->ports[number];
}

struct sa_route *sa_route_get(struct sa_port *port)
{
	struct sa_route *route;
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	route = port->route;
	if (route)
		kref_get(&route->kref);
	spin_unlock_irqrestore(&port->lock, flags);
	return route;
}

static void free_route(struct kref *kref)
{
	struct sa_route *route = container_of(kref, struct sa_route, kref);

	rdma_destroy_ah(route->ah, 0);
	kfree(route);
}

void sa_route_put(struct sa_route *route)
{
	if (route)
		kref_put(&route->kref, free_route);
}

static struct sa_route *find_manager(struct sa_port *port)
{
	struct rdma_ah_attr to = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = port->number };
	struct ib_port_attr attr;
	struct sa_route *route;

	if (ib_query_port(port->device, port->number, &attr) ||
	    !attr.sm_lid || attr.sm_lid >= be16_to_cpu(IB_MULTICAST_LID_BASE))
		return NULL;
	to.ib.dlid = attr.sm_lid;
	to.sl = attr.sm_sl;
	if (rdma_is_grh_required(port->device, port->number)) {
		to.ah_flags = IB_AH_GRH;
		to.grh.dgid.global.subnet_prefix = cpu_to_be64(attr.subnet_prefix);
		to.grh.dgid.global.interface_id = cpu_to_be64(IB_SA_WELL_KNOWN_GUID);
	}

	route = kzalloc(sizeof(*route), GFP_KERNEL);
	if (!route)
		return NULL;
	kref_init(&route->kref);
	/* A port outside the default partition tries its first. */
	ib_find_cached_pkey(port->device, port->number, IB_DEFAULT_PKEY_FULL, &route->pkey_index);
	route->ah = rdma_create_ah(port->agent->qp->pd, &to, RDMA_CREATE_AH_SLEEPABLE);
	if (!IS_ERR(route->ah))
		return route;
	kfree(route);
	return NULL;
}

static void reroute(struct sa_port *port)
{
	struct sa_route *route;

	mutex_lock(&port->reroute_lock);
	route = find_manager(port);
	spin_lock_irq(&port->lock);
	swap(port->route, route);
	spin_unlock_irq(&port->lock);
	mutex_unlock(&port->reroute_lock);
	sa_route_put(route);
}

/* This runs before our users' handlers, so what they ask in turn goes the new way. */
static void on_event(struct ib_event_handler *handler, struct ib_event *event)
{
	void (*update_groups)(struct sa_port *port) = NULL;
	struct sa_port *port;

	switch (event->event) {
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		update_groups = sa_groups_forget;
		break;
	case IB_EVENT_PKEY_CHANGE:
		update_groups = sa_groups_check_partitions;
		break;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_GID_CHANGE:
	/* A new master that does not know our groups asks for re-registration. */
	case IB_EVENT_SM_CHANGE:
		break;
	default:
		return;
	}

	port = sa_port_of(event->device, event->element.port_num);
	if (!port)
		return;
	reroute(port);
	if (update_groups)
		update_groups(port);
}

static int start_port(struct sa_port *port, struct ib_device *device, u32 number)
{
	struct ib_mad_agent *agent = sa_agent_register(device, number);

	if (IS_ERR(agent))
		return PTR_ERR(agent);
	port->device = device;
	port->number = number;
	port->agent = agent;
	mutex_init(&port->reroute_lock);
	spin_lock_init(&port->lock);
	sa_groups_init(port);
	return 0;
}

static void free_device(struct ib_device *device, struct sa_device *dev)
{
	u32 number;

	rdma_for_each_port(device, number) {
		struct sa_port *port = &dev->ports[number];
		struct sa_route *route = NULL;

		if (!port->agent)
			continue;
		sa_groups_drain(port);
		/* First, so that the callback of a cancelled query cannot start another. */
		spin_lock_irq(&port->lock);
		swap(port->route, route);
		spin_unlock_irq(&port->lock);
		sa_route_put(route);
		ib_unregister_mad_agent(port->agent);
	}
	ib_set_client_data(device, &sa_device_client, NULL);
	kfree(dev);
}

static bool has_administrator(struct ib_device *device)
{
	u32 number;

	rdma_for_each_port(device, number)
		if (rdma_cap_ib_sa(device, number))
			return true;
	return false;
}

static int sa_add_device(struct ib_device *device)
{
	struct sa_device *dev;
	u32 number;
	int err;

	if (!has_administrator(device))
		return -EOPNOTSUPP;
	dev = kzalloc(struct_size(dev, ports, rdma_end_port(device) + 1), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	rdma_for_each_port(device, number) {
		if (!rdma_cap_ib_sa(device, number))
			continue;
		err = start_port(&dev->ports[number], device, number);
		if (err) {
			free_device(device, dev);
			return err;
		}
	}
	ib_set_client_data(device, &sa_device_client, dev);

	/* Before the first reading, so that no change falls between the two. */
	INIT_IB_EVENT_HANDLER(&dev->events, device, on_event);
	ib_register_event_handler(&dev->events);
	rdma_for_each_port(device, number)
		if (dev->ports[number].agent)
			reroute(&dev->ports[number]);
	return 0;
}

static void sa_remove_device(struct ib_device *device, void *data)
{
	struct sa_device *dev = data;

	ib_unregister_event_handler(&dev->events);
	free_device(device, dev);
}

static struct ib_client sa_device_client = {
	.name = "sa",
	.add = sa_add_device,
	.remove = sa_remove_device,
};

int ibc_sa_init(void)
{
	int err;

	/* IPoIB may carry the traffic that frees memory. */
	sa_wq = alloc_workqueue("ib_sa", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!sa_wq)
		return -ENOMEM;
	err = ib_register_client(&sa_device_client);
	if (err)
		destroy_workqueue(sa_wq);
	return err;
}

void ibc_sa_exit(void)
{
	ib_unregister_client(&sa_device_client);
	destroy_workqueue(sa_wq);
}
