/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the rest of the driver asks of the fabric. */
#ifndef SHCA_FABRIC_LINK_H
#define SHCA_FABRIC_LINK_H

#include "softhca/link/path.h"

struct shca_burst;
struct shca_qp;

int shca_fabric_path_init(struct shca_path *path, struct shca_device *dev,
			  const struct rdma_ah_attr *attr);

/* These need RCU, and softirqs off. See shca_outlet_send() for @requester. */
void shca_fabric_send(struct shca_device *dev, const struct shca_path *path,
		      struct shca_burst *burst, struct shca_qp *requester);
/* The adapter that @path leads to now, or null. Needs RCU. */
struct shca_device *shca_fabric_peer(struct shca_device *dev, const struct shca_path *path);
/* Whether a QP with this entry of the port's table may take what came by @from. */
bool shca_fabric_in_partition(struct shca_device *dev, const struct shca_path *from, u16 index);
void shca_fabric_count_bad_qkey(struct shca_device *dev, const struct shca_path *from);

__be64 shca_fabric_system_guid(const struct shca_device *dev);

int shca_fabric_init(void);
void shca_fabric_exit(void);

#endif
