/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lanes keep each flow's packets in order, while different flows run side by side.
 *
 * A packet is received at once, on the CPU that brought it. But over veth that is the
 * sender's, which would wait while each is checked. So long trains go to a worker on
 * another CPU, if one is free of them, and the two ICRC passes run side by side.
 */
#ifndef SHCA_LANE_H
#define SHCA_LANE_H

#include "path.h"

/*
 * Set while this CPU hands a packet to the network with a QP's lock held. Some
 * paths (a bridge, a tc redirect) deliver it before they return, and receiving
 * has to wait until the lock is dropped.
 */
DECLARE_PER_CPU(bool, shca_transmitting);

/* Set while this CPU works off a lane in which more is waiting. Only a hint. */
DECLARE_PER_CPU(bool, shca_lane_backlog);

struct shca_lane;

/*
 * Takes @skb, which starts at its first BTH and holds no route or socket, and gives it its
 * place in its flow. The caller passes a lane that this returns to shca_lane_receive(),
 * once it holds no lock. Both need softirqs off.
 */
struct shca_lane *shca_lane_enter(struct sk_buff *skb, u32 flow, u8 network, u32 interface);
void shca_lane_receive(struct shca_lane *lane);

int shca_lanes_init(void);
void shca_lanes_exit(void);

#endif
