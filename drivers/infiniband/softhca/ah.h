/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_AH_H
#define SHCA_AH_H

#include "link/path.h"

struct shca_ah {
	struct ib_ah ibah;
	/* What a send queue entry calls it by. Never 0. */
	u32 number;
	struct rdma_ah_attr attr;
};

static inline u32 shca_ah_number(struct ib_ah *ibah)
{
	return container_of(ibah, struct shca_ah, ibah)->number;
}

/* The path of @pd's address handle @number, or null. Needs RCU. */
const struct shca_path *shca_ah_path(const struct ib_pd *pd, u32 number);

extern const struct ib_device_ops shca_ah_ops;

#endif
