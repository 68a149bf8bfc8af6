/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Multicast groups: the UD QPs that are attached to each. */
#ifndef SHCA_MULTICAST_H
#define SHCA_MULTICAST_H

#include <linux/rhashtable.h>

#include "device.h"

#define SHCA_MULTICAST_QPN	GENMASK(23, 0)
#define SHCA_MAX_GROUPS		8192
#define SHCA_MAX_GROUP_QPS	256

struct shca_member {
	struct hlist_node node;
	struct shca_qp *qp;
	unsigned int attachments;
	/* Where it joined. It hears only the interfaces of that namespace. */
	u32 interface;
	u64 net;
	struct rcu_head rcu;
};

/* The list of a group's shca_members, or null. Needs RCU. */
const struct hlist_head *shca_group_members(struct shca_device *dev, const union ib_gid *mgid);

int shca_groups_init(struct shca_device *dev);
void shca_groups_destroy(struct shca_device *dev);

extern const struct ib_device_ops shca_multicast_ops;

#endif
