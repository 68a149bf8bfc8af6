/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory regions, and the one check of a key. */
#ifndef SHCA_MR_H
#define SHCA_MR_H

#include "device.h"

struct shca_mr {
	struct ib_mr ibmr;
	struct rhash_head node;
	/* A key is this random number and eight more bits. */
	u32 index;
	u32 key;
	const struct ib_pd *pd;
	int access;
	u64 iova;
	u64 length;
	/* Null for a region whose addresses are the kernel's own. */
	void **pages;
	u32 first_offset;
	refcount_t holders;
	struct completion released;
	struct ib_umem *umem;
	struct rcu_head rcu;
};

static inline bool shca_mr_allows(const struct shca_mr *mr, const struct ib_pd *pd,
				  const struct ib_sge *range, int access)
{
	return mr->key == range->lkey && mr->pd == pd && (mr->access & access) == access &&
	       range->addr >= mr->iova && range->length <= mr->length &&
	       range->addr - mr->iova <= mr->length - range->length;
}

/* Holds the region that allows @access to all of @range, or returns null. */
struct shca_mr *shca_mr_get(const struct ib_pd *pd, const struct ib_sge *range, int access);

static inline void shca_mr_put(struct shca_mr *mr)
{
	if (refcount_dec_and_test(&mr->holders))
		complete(&mr->released);
}

/* Finds @iova in kernel memory, and cuts @length to what is contiguous there. */
static inline void *shca_mr_span(const struct shca_mr *mr, u64 iova, u32 *length)
{
	u64 offset = iova - mr->iova + mr->first_offset;
	void **page, *start;
	u32 run;

	if (!mr->pages)
		return (void *)(uintptr_t)iova;

	page = &mr->pages[offset >> PAGE_SHIFT];
	start = *page + offset_in_page(offset);
	run = PAGE_SIZE - offset_in_page(offset);
	for (; run < *length && page[1] == page[0] + PAGE_SIZE; page++)
		run += PAGE_SIZE;
	*length = min(run, *length);
	return start;
}

int shca_mr_table_init(struct shca_device *dev);
void shca_mr_table_destroy(struct shca_device *dev);

extern const struct ib_device_ops shca_mr_ops;

#endif
