/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBC_VERBS_RESOLVE_H
#define IBC_VERBS_RESOLVE_H

#include <rdma/ib_addr.h>

/**
 * ibc_resolve_ah_attr() - find the next hop to a RoCE destination
 * @attr: has grh.sgid_attr and grh.dgid; gets roce.dmac, and grh.hop_limit if a
 *        route was consulted. Attributes of other types are left as they are.
 *
 * The route is looked up from the source GID's interface, in that interface's
 * namespace. Sleeps for up to a second, and only if the neighbour is unknown.
 *
 * Return: 0, -EINVAL if the GIDs are of different families, -ENODEV if the
 * interface is gone, -ENETUNREACH (also for RoCE v1 through a router) or another
 * error of routing, -ETIMEDOUT, or -EINTR if the caller was killed.
 */
int ibc_resolve_ah_attr(struct rdma_ah_attr *attr);
/*
 * With @awaited it asks an unknown neighbour and fails at once with -ETIMEDOUT.
 * *@awaited is then the pointer that NETEVENT_NEIGH_UPDATE will bring, to compare only.
 */
int ibc_try_resolve_ah_attr(struct rdma_ah_attr *attr, const void **awaited);
/* Likewise for an IPoIB interface, which @addr names. It gets the peer's link address. */
int ibc_try_resolve_neighbour(struct rdma_dev_addr *addr, const union ib_gid *source,
			      const union ib_gid *destination, const void **awaited);

/*
 * ib_init_ah_attr_from_wc() without the search for the next hop, so that it never
 * sleeps. roce.dmac is zero unless the completion has the sender's MAC.
 */
int ibc_return_path_from_wc(struct ib_device *device, u32 port_num, const struct ib_wc *wc,
			    const struct ib_grh *grh, struct rdma_ah_attr *ah_attr);

#endif
