/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the core keeps for each device and port. Private to ib_core.
 *
 * A device has two counts. Its struct device keeps the memory. Its refcount is
 * positive only while it is registered, and whoever holds one may call the
 * driver: unregistration waits for them.
 *
 * Sleeping locks, outermost first:
 *   delegation_lock	the number of devices that user namespaces have made
 *   link_types_lock	the drivers that netlink can ask for a new device
 *   lifecycle_lock	one device's registration, moves and unregistration
 *   clients_lock	clients, and which devices they have been given
 *   names_lock		the names of all devices
 *   mode_lock		whether devices are shared
 *   faces_lock		what sysfs shows
 *   handlers_lock	one device's event handlers
 *   resources_lock	one device's listings; held while netlink reads an object
 *   refresh_lock	updates of one port's cached attributes
 *   RTNL		taken by drivers' query_port, and to follow addresses
 *   bindings_lock	which net devices ports are tied to
 *   a GID table's lock
 *
 * Lookups of devices, GIDs and P_Keys take none of them, and work in any context.
 */
#ifndef IBC_DEVICE_H
#define IBC_DEVICE_H

#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "compat/core.h"

struct ibc_port {
	struct ib_device *ibdev;
	u32 number;

	/* Guards @binding, the tie to a net device. */
	spinlock_t binding_lock;
	struct ibc_binding *binding;

	/* Serialises writers of the cached values. Readers take each on its own. */
	struct mutex refresh_lock;
	enum ib_port_state state;
	u8 lmc;
	u16 *pkeys;

	struct ibc_gid_table *gids;
	struct ibc_gid_tracker *tracker;
	struct rdma_hw_stats *counters;
	/* The bits of its performance agent's capability mask that promise 64-bit counters. */
	__be16 wide_counters;
};

/* An object in `rdma resource`. Unless it is @hidden, @res and @context can be followed. */
struct ibc_listing {
	struct rdma_restrack_entry *res;
	const struct ib_ucontext *context;
	struct pid *owner;
	bool hidden;
};

/* A device's objects of one type, by id. */
struct ibc_resources {
	struct xarray listings;
	u32 next_id;
	u32 count;
};

struct ibc_device {
	struct rcu_head rcu;
	/* Held across registration and unregistration, and guards @registered. */
	struct mutex lifecycle_lock;
	bool registered;
	/* Made by the root of a user namespace, who may therefore change it. */
	bool delegated;

	struct ib_core_device *face;
	struct list_head shown;

	/* Indexed by port number. */
	struct ibc_port *ports;
	/* The clients that accepted the device, latest first. */
	struct list_head attachments;

	/* Guards @events and @events_open. */
	spinlock_t events_lock;
	struct list_head events;
	bool events_open;
	struct work_struct events_work;
	struct rw_semaphore handlers_lock;
	struct list_head handlers;

	struct mutex resources_lock;
	struct ibc_resources resources[RDMA_RESTRACK_MAX];

	/* Last: it begins the driver's own structure. */
	struct ib_device ibdev ____cacheline_aligned;
};

static inline struct ibc_device *ibc_device(const struct ib_device *ibdev)
{
	return container_of(ibdev, struct ibc_device, ibdev);
}

static inline struct ibc_port *ibc_port(const struct ib_device *ibdev, u32 number)
{
	return &ibc_device(ibdev)->ports[number];
}

/* Takes a reference if the device is registered, and by that driver unless it is "unknown". */
static inline bool ibc_device_get_of_driver(struct ib_device *ibdev, enum rdma_driver_id id)
{
	return (id == RDMA_DRIVER_UNKNOWN || id == ibdev->ops.driver_id) &&
	       ib_device_try_get(ibdev);
}

/* registry.c: every device that has a name, by index. */
extern struct xarray ibc_devices;
/* Marks those that clients and user space can see. Changes under clients_lock. */
#define IBC_DEVICE_VISIBLE XA_MARK_1

bool ibc_device_name_is_valid(const char *name);
int ibc_registry_add(struct ib_device *ibdev, const char *name);
void ibc_registry_remove(struct ib_device *ibdev);
int ibc_device_rename(struct ib_device *ibdev, const char *name);
/* The first visible device from *@index on, to be released with ib_device_put(). */
struct ib_device *ibc_device_get_next(const struct net *net, unsigned long *index);

/* namespace.c */
bool ibc_devices_are_shared(void);
int ibc_devices_share(bool share);
/* The namespace of the device's net device, or else the first; with a reference. */
struct net *ibc_device_get_birthplace(struct ib_device *ibdev);
/* The caller holds the device's memory and @to, but not the device's refcount. */
int ibc_device_move(struct ib_device *ibdev, const struct net *from, struct net *to);

/* Only for comparing, unless lifecycle_lock is held. */
static inline struct net *ibc_device_home(const struct ib_device *ibdev)
{
	return read_pnet(&ibdev->coredev.rdma_net);
}

/* client.c */
int ibc_clients_attach(struct ib_device *ibdev);
void ibc_clients_detach(struct ib_device *ibdev);
void ibc_clients_rename(struct ib_device *ibdev);

/* event.c */
void ibc_events_init(struct ib_device *ibdev);
void ibc_events_open(struct ib_device *ibdev);
void ibc_events_flush(struct ib_device *ibdev);
void ibc_events_close(struct ib_device *ibdev);

/* port.c */
int ibc_ports_alloc(struct ib_device *ibdev);
int ibc_ports_start(struct ib_device *ibdev);
void ibc_ports_stop(struct ib_device *ibdev);
void ibc_ports_free(struct ib_device *ibdev);
int ibc_port_refresh(struct ibc_port *port);

/* netdev.c */
void ibc_netdevs_unbind(struct ib_device *ibdev);
void ibc_netdev_changed_state(const struct net_device *ndev, unsigned long event);
/* Whether a port of that driver's is tied to @ndev. Needs RCU. */
bool ibc_netdev_is_bound(const struct net_device *ndev, enum rdma_driver_id driver_id);

/* resource.c */
void ibc_resources_init(struct ib_device *ibdev);
void ibc_resources_free(struct ib_device *ibdev);

/* Each port has its own QP 0 and QP 1. */
static inline u32 ibc_qp_resource_id(u32 qp_num, u32 port)
{
	return qp_num > 1 ? qp_num : port << 24 | qp_num;
}

/* speed.c */
struct ibc_lane_speed {
	u16 code;
	u32 mbps;
	const char *name;
};

/* An unknown code counts as SDR. */
const struct ibc_lane_speed *ibc_lane_speed(u16 code);

/* counters.c */
int ibc_counters_alloc(struct ibc_port *port);
int ibc_counter_read(struct ibc_port *port, u32 index, u64 *value);

/* Optional counters are off until switched on, which nothing here does. */
static inline bool ibc_counter_is_on(const struct ibc_port *port, u32 index)
{
	return !(port->counters->descs[index].flags & IB_STAT_FLAG_OPTIONAL);
}

#endif
