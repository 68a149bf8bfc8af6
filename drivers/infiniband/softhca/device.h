/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The adapter, and the rules that hold throughout the driver.
 *
 * Locks, outermost first. Those from the socket on are held with softirqs off.
 *
 *	RTNL			which adapters exist, and their sockets
 *	shca_net.dequeue_lock	the order of packets out of a socket
 *	shca_lane.lock		the order of packets of one flow
 *	requester.lock		the sending half of a QP
 *	responder.lock		the receiving half of the same or another QP
 *	shca_key.lock, shca_srq.lock, shca_cq.lock, outlets_lock or fabric_lock
 *
 * The data path finds adapters, QPs, keys, groups and address handles under RCU and
 * writes no shared count, with one exception: a key is held while bytes move, so
 * that deregistering and invalidating wait for those bytes alone.
 */
#ifndef SHCA_DEVICE_H
#define SHCA_DEVICE_H

#include <linux/rhashtable-types.h>
#include <linux/sizes.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <uapi/rdma/softhca-abi.h>

/* The one port of an adapter on Ethernet. */
#define SHCA_PORT		1
#define SHCA_MAX_WR		(SZ_32K - 1)
#define SHCA_MAX_CQE		(SZ_2M - 1)
#define SHCA_MAX_SGE		32
#define SHCA_MAX_INLINE		512
#define SHCA_MAX_READS		128
#define SHCA_MAX_MESSAGE	SZ_2G
/* Of each kind of object, on one adapter. */
#define SHCA_MAX_OBJECTS	SZ_1M

/* The most that is copied under one hold of a lock. */
#define SHCA_BURST_BYTES	SZ_64K
/* The smallest page of a fast region, whatever the processor's is. */
#define SHCA_MIN_PAGE_SIZE	SZ_4K

enum shca_object {
	SHCA_PD,
	SHCA_CQ,
	SHCA_QP,
	SHCA_MR,
	SHCA_MW,
	SHCA_SRQ,
	SHCA_XRCD,
	SHCA_AH,
	SHCA_WQ,
	SHCA_TABLE,
	SHCA_FLOW_COUNTERS,
	SHCA_OBJECT_KINDS
};

struct shca_device {
	struct ib_device ibdev;
	/* It has the one or the other. */
	struct fabric_node *node;
	struct net_device *ndev;
	/* Where @ndev is. It changes under RTNL, and is valid while @attached. */
	struct net *net;

	struct xarray qps;
	u32 next_qpn;
	struct xarray address_handles;
	u32 next_ah;
	struct xarray xrc_srqs;
	u32 next_xrc_srq;
	struct rhashtable keys;
	struct rhashtable groups;
	/* Held to change the multicast groups. Taken after RTNL. */
	struct mutex groups_lock;
	atomic_t objects[SHCA_OBJECT_KINDS];
	struct shca_counters __percpu *counters;
	/* The virtual device that it lies under in sysfs, and the number in that one's name. */
	struct device *parent;
	int number;

	/* Read from the interface at the first query after each change of it. */
	atomic_t rate_known;
	u16 speed;
	u8 width;

	/* Written under RTNL. */
	bool attached;
	struct list_head entry;
	/* The cookie of the namespace that the adapter was made in. */
	u64 origin;
	bool active;
	enum ib_mtu mtu;
	struct kobject *net_dir;
	char net_link[IFNAMSIZ];
	struct shca_steering __rcu *steering;
};

struct shca_pd {
	struct ib_pd ibpd;
	bool user;
	/* The cookie of the network namespace where its context was opened; 0 in the kernel. */
	u64 net;
};

static inline struct shca_device *to_shca(struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca_device, ibdev);
}

static inline struct shca_pd *to_shca_pd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct shca_pd, ibpd);
}

static inline int shca_object_charge(struct shca_device *dev, enum shca_object kind)
{
	return atomic_add_unless(&dev->objects[kind], 1, SHCA_MAX_OBJECTS) ? 0 : -ENOMEM;
}

static inline void shca_object_uncharge(struct shca_device *dev, enum shca_object kind)
{
	atomic_dec(&dev->objects[kind]);
}

/* Sends a verb's driver response, all of which must fit. */
static inline int shca_respond(struct ib_udata *udata, void *response, size_t size)
{
	return udata->outlen < size ? -EINVAL : ib_copy_to_udata(udata, response, size);
}

/* Takes the bits out of @pending, and gives @handler an @event of each one's type. */
void shca_report_events(unsigned long *pending, struct ib_event *event,
			void (*handler)(struct ib_event *, void *), void *context);

/* Runs what the data path puts off. */
extern struct workqueue_struct *shca_wq;

/*
 * An adapter with every verb, and @port_ops for its kind of port. Their dealloc_driver()
 * ends with shca_device_release().
 */
struct shca_device *shca_device_alloc(const struct ib_device_ops *port_ops);
void shca_device_release(struct shca_device *dev);
int shca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change);

#endif
