/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The verbs layer stands between a consumer and the driver. It allocates the
 * objects, counts in usecnt what depends on each, and holds the GIDs that they
 * name. An object in use is not destroyed: the call fails with EBUSY.
 *
 * Only the pools have locks. The owner of an object, a kernel user or ib_uverbs,
 * keeps destroying it from racing with any use, and modifying it from racing with
 * itself. A udata marks a call from user space; without one it is the kernel's.
 */
#ifndef IBC_VERBS_VERBS_H
#define IBC_VERBS_VERBS_H

#include "core/resource.h"

extern struct ib_client verbs_cq_pool_client;

int verbs_poll_init(void);
void verbs_poll_exit(void);
int verbs_resolve_init(void);
void verbs_resolve_exit(void);

/* What a process creates is charged to its memory cgroup. */
static inline gfp_t verbs_gfp(const struct ib_udata *udata)
{
	return udata ? GFP_KERNEL_ACCOUNT : GFP_KERNEL;
}

/* Follows ibc_resource_hide() and the driver's attempt to destroy. Returns its @err. */
int verbs_settle_listing(struct ib_device *device, struct rdma_restrack_entry *res, int err);

/* A negative @hint spreads callers over the vectors. */
unsigned int verbs_pick_vector(const struct ib_device *device, int hint);

struct ib_mr *verbs_get_dma_mr(struct ib_pd *pd, int access);

int verbs_bind_ah_attr(struct ib_device *device, struct rdma_ah_attr *bound,
		       const struct rdma_ah_attr *attr, bool resolve);

/* Whether the QP, which has an SRQ, stopped taking requests from it in time. */
bool verbs_wait_for_last_wqe(struct ib_qp *qp, unsigned long timeout);

#endif
