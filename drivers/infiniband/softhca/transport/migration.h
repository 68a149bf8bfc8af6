/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Automatic path migration, on InfiniBand. A QP that is given an alternate path and
 * rearmed says so in each packet. It moves to that path when it is told to, when its
 * retries run out, or when its peer has moved.
 */
#ifndef SHCA_MIGRATION_H
#define SHCA_MIGRATION_H

#include "softhca/link/link.h"

/* These two need both halves' locks. */
void shca_qp_aim(struct shca_qp *qp, const struct shca_path *path);
void shca_qp_migrate(struct shca_qp *qp);

/* Notes what a packet says of its sender, and may turn @outlet. Needs that half's lock. */
void shca_migration_follow(struct shca_qp *qp, const struct shca_path *from,
			   struct shca_outlet *outlet);

#endif
