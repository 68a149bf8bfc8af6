/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The interfaces that adapters serve: their own, and those stacked on them, in
 * whichever network namespace. Packets are routed and received in the namespace of
 * the interface that has their GID.
 *
 * They change under RTNL and are found under RCU. Nothing here holds an interface
 * or a namespace: an entry goes when its interface is unregistered or moves.
 */
#ifndef SHCA_INTERFACE_H
#define SHCA_INTERFACE_H

#include "softhca/device.h"

struct shca_outlet;

/**
 * struct shca_interface - an interface, from when it is first served
 * @ndev: stays in one namespace for as long as it can be found here
 * @net: the cookie of that namespace
 * @dev: its own adapter, or else the nearest one beneath it; null if there is none now
 * @number: what paths call it. Never 0, and not soon reused.
 * @listening: whether it counts as a user of its namespace's sockets
 * @outlets: those that may hold a route from it
 * @by_ndev: in the table of all
 * @rcu: for freeing
 */
struct shca_interface {
	struct net_device *ndev;
	u64 net;
	struct shca_device __rcu *dev;
	u32 number;
	bool listening;
	struct hlist_head outlets;
	struct rhash_head by_ndev;
	struct rcu_head rcu;
};

struct shca_interface *shca_interface_of(const struct net_device *ndev);
struct shca_interface *shca_interface_by_number(u32 number);
/* One that @dev serves in a namespace, its own if it can; @net 0 is any. Needs RTNL. */
struct shca_interface *shca_interface_in(const struct shca_device *dev, u64 net);

/*
 * Hands @ndev to an adapter, or to none. Fails with -EADDRINUSE if its namespace's
 * UDP port is taken; it is served all the same, and a later call tries again.
 */
int shca_interface_serve(struct net_device *ndev, struct shca_device *dev);
/* For NETDEV_UNREGISTER, which comes an RCU grace period after the interface stopped. */
void shca_interface_forget(struct net_device *ndev);

/*
 * The interface of an outlet's path, if it is running. Only then, and only until
 * softirqs are on again, may the outlet use its route or look one up.
 */
struct net_device *shca_outlet_interface(struct shca_outlet *outlet);

int shca_interfaces_init(void);
void shca_interfaces_exit(void);

#endif
