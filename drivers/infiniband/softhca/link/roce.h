/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Shared by the parts of the RoCE link. */
#ifndef SHCA_ROCE_H
#define SHCA_ROCE_H

#include "path.h"

/*
 * Set while this CPU hands a packet to the network with a QP's lock held. Some
 * paths (a bridge, a tc redirect) deliver it before they return, and receiving
 * has to wait until the lock is dropped.
 */
DECLARE_PER_CPU(bool, shca_transmitting);

/*
 * Checks the packets in @skb, from its data pointer on, and hands them to the
 * transport. The link and network headers precede them, and fill in @from beyond
 * its @network and @ifindex. Needs RCU, and softirqs off.
 */
void shca_roce_receive(struct shca_device *dev, struct sk_buff *skb, struct shca_path *from);

/* Frees the pages that CPUs keep for trains. */
void shca_roce_send_exit(void);

int shca_roce_init(void);
void shca_roce_exit(void);

/* These three need RTNL. Once detached, an adapter neither sends nor receives. */
int shca_roce_attach(struct shca_device *dev);
void shca_roce_detach(struct shca_device *dev);
struct shca_device *shca_roce_find(const struct net_device *ndev);
/* Follows detaching once the adapter's last route is released, and lets its namespace go. */
void shca_roce_forget(struct shca_device *dev);

#endif
