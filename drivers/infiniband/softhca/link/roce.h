/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Shared by the parts of the RoCE link. */
#ifndef SHCA_ROCE_H
#define SHCA_ROCE_H

#include "path.h"

/*
 * Checks the packets in @skb, from its data pointer on, and hands them to the
 * transport. The link and network headers precede them, and fill in @from beyond
 * its @network and @interface, which is @ndev. Needs RCU, and softirqs off.
 */
void shca_roce_receive(struct shca_device *dev, struct net_device *ndev, struct sk_buff *skb,
		       struct shca_path *from);

int shca_roce_receive_init(void);
void shca_roce_receive_exit(void);
/* Frees the pages that CPUs keep for trains. */
void shca_roce_send_exit(void);

int shca_roce_init(void);
void shca_roce_exit(void);

/* Count the users of a namespace's UDP port, which is open while it has one. Need RTNL. */
int shca_roce_listen(struct net *net);
void shca_roce_unlisten(struct net *net);

#endif
