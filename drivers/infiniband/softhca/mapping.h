/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The adapter's memory that a process maps. */
#ifndef SHCA_MAPPING_H
#define SHCA_MAPPING_H

#include "device.h"

/* Zeroed pages, charged to the calling process as the ones that hardware pins would be. */
struct shca_shared_pages {
	void *start;
	size_t count;
	struct mm_struct *mm;
};

int shca_shared_pages_alloc(struct shca_shared_pages *pages, size_t size);
void shca_shared_pages_free(struct shca_shared_pages *pages);
int shca_shared_pages_map(const struct shca_shared_pages *pages, struct vm_area_struct *vma);

/* Owns its pages, so that an mmap() under way outlives their user safely. */
struct shca_mapping {
	struct rdma_user_mmap_entry entry;
	struct shca_shared_pages pages;
};

/* Makes pages that the caller's context can map as @map says. */
struct shca_mapping *shca_mapping_new(size_t size, struct ib_udata *udata,
				      struct softhca_ring_map *map);

static inline void shca_mapping_remove(struct shca_mapping *mapping)
{
	rdma_user_mmap_entry_remove(&mapping->entry);
}

extern const struct ib_device_ops shca_mapping_ops;

#endif
