/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the kinds of region have in common. */
#ifndef SHCA_REGION_H
#define SHCA_REGION_H

#include "key.h"

struct shca_mr {
	struct ib_mr ibmr;
	struct shca_key key;
	/* The windows that are bound to it, or -1 while none may be. */
	atomic_t windows;
	/* Set if @key.memory.pages are pinned. */
	struct ib_umem *umem;

	/* A fast region's next pages, in the same allocation as @key.memory.pages. */
	void **staged;
	u32 staged_count;
	u32 max_pages;
};

static inline struct shca_mr *to_shca_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct shca_mr, ibmr);
}

static inline struct shca_mr *shca_key_region(struct shca_key *key)
{
	return container_of(key, struct shca_mr, key);
}

/* Whether a region can have these rights and addresses. */
int shca_region_check(int access, u64 iova, u64 length);
/* Makes a closed region with no memory. */
struct shca_mr *shca_region_new(struct ib_pd *pd, enum shca_key_kind kind);
/* Opens @mr->key.memory, under the key that it has. */
struct ib_mr *shca_region_open(struct shca_mr *mr, int access, u64 iova, u64 length);
void shca_region_free(struct shca_mr *mr);

#endif
