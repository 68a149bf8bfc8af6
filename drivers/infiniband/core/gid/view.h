/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A GID table as a process sees it. A RoCE GID belongs to the network namespace of
 * its net device, and to all others its slot is empty. A namespace is named by its
 * net_cookie, which holds no reference and is never reused.
 */
#ifndef IBC_GID_VIEW_H
#define IBC_GID_VIEW_H

#include <rdma/ib_cache.h>

bool ibc_gid_is_in(const struct ib_gid_attr *attr, u64 net);

/* Like rdma_get_gid_attr() and rdma_query_gid_table(). */
const struct ib_gid_attr *ibc_get_gid_in(struct ib_device *ibdev, u32 port, int index, u64 net);
ssize_t ibc_query_gids_in(struct ib_device *ibdev, struct ib_uverbs_gid_entry *entries,
			  size_t max_entries, u64 net);

/* Makes a path that a process gave hold its source GID, until rdma_destroy_ah_attr(). */
static inline int ibc_hold_source_in(struct ib_device *ibdev, struct rdma_ah_attr *path, u64 net)
{
	const struct ib_gid_attr *source = NULL;

	if (path->ah_flags & IB_AH_GRH)
		source = ibc_get_gid_in(ibdev, path->port_num, path->grh.sgid_index, net);
	path->grh.sgid_attr = IS_ERR(source) ? NULL : source;
	return PTR_ERR_OR_ZERO(source);
}

#endif
