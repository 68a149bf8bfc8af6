/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A link moves bursts and decides nothing. The local one hands a burst to the
 * transport in the sender's context, and so does the fabric, once the burst has
 * found its way. The RoCE one makes packets of it.
 */
#ifndef SHCA_LINK_H
#define SHCA_LINK_H

#include <net/dst.h>

#include "icrc.h"

struct shca_qp;

/* Packets of one size, but for a shorter last one, in one UDP GSO buffer. */
struct shca_train {
	struct sk_buff *skb;
	u32 packets;
	u32 packet_size;
	/* From the first BTH on. */
	u32 length;
	struct shca_icrc icrc;
};

/* Where the bursts of one half of a QP leave. The lock of that half guards it. */
struct shca_outlet {
	struct shca_device *dev;
	struct shca_path path;
	__be16 source_port;
	u16 next_ip_id;
	u32 route_cookie;
	struct dst_entry *route;
	/* The namespace of the train's route. */
	struct net *net;
	/* The end of the interface that it is listed on takes the route away. */
	struct hlist_node by_interface;
	u32 listed_on;
	struct shca_train train;
};

static inline void shca_outlet_drop_route(struct shca_outlet *outlet)
{
	if (READ_ONCE(outlet->route))
		dst_release(xchg(&outlet->route, NULL));
}

/* Chooses where the following bursts go. The two QP numbers name the flow. */
void shca_outlet_aim(struct shca_outlet *outlet, const struct shca_path *path, u32 qpn,
		     u32 dest_qpn);
/* Lets go of the route, and must precede freeing or clearing the outlet. */
void shca_outlet_release(struct shca_outlet *outlet);

/*
 * Sends a burst, or loses it as a wire might. The payload has been read on return.
 * @requester is the QP whose requester's lock this context holds, if any: the
 * local link and the fabric deliver responses to that QP alone.
 */
void shca_outlet_send(struct shca_outlet *outlet, struct shca_burst *burst,
		      struct shca_qp *requester);

void shca_roce_send(struct shca_outlet *outlet, struct shca_burst *burst);
void shca_roce_flush(struct shca_outlet *outlet);

/* Ends a run of sends, before the lock is dropped. */
static inline void shca_outlet_flush(struct shca_outlet *outlet)
{
	if (outlet->train.skb)
		shca_roce_flush(outlet);
}

#endif
