// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ring memory, and its mapping into user space. */

#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "ring.h"

/* Owns the memory of a user's ring, so that an mmap() under way outlives the queue safely. */
struct shca_mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

static struct shca_mapping *to_mapping(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct shca_mapping, entry);
}

static int offer_mapping(struct shca_ring *ring, size_t size, struct ib_udata *udata,
			 struct softhca_ring_map *map)
{
	struct uverbs_attr_bundle *call = rdma_udata_to_uverbs_attr_bundle(udata);
	struct shca_mapping *mapping;
	int err;

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return -ENOMEM;

	mapping->memory = ring->shared;
	err = rdma_user_mmap_entry_insert(call->context, &mapping->entry, size);
	if (err) {
		kfree(mapping);
		return err;
	}

	ring->mapping = &mapping->entry;
	map->offset = rdma_user_mmap_get_offset(ring->mapping);
	map->size = size;
	return 0;
}

int shca_ring_init(struct shca_ring *ring, u32 entries, size_t slot_size, struct ib_udata *udata,
		   struct softhca_ring_map *map)
{
	size_t slots = roundup_pow_of_two(max(entries, 1U) + 1);
	size_t size;
	int err;

	*ring = (struct shca_ring){ .mask = slots - 1, .slot_shift = order_base_2(slot_size) };
	size = PAGE_ALIGN(sizeof(*ring->shared) + (slots << ring->slot_shift));
	ring->shared = vmalloc_user(size);
	if (!ring->shared)
		return -ENOMEM;

	ring->shared->slot_shift = ring->slot_shift;
	ring->shared->index_mask = ring->mask;

	err = udata ? offer_mapping(ring, size, udata, map) : 0;
	if (err) {
		vfree(ring->shared);
		ring->shared = NULL;
	}
	return err;
}

void shca_ring_destroy(struct shca_ring *ring)
{
	if (ring->mapping)
		rdma_user_mmap_entry_remove(ring->mapping);
	else
		vfree(ring->shared);
}

/* The pages are counted, so a mapping stays harmless when its ring or adapter is gone. */
static int shca_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	int err;

	entry = rdma_user_mmap_entry_get(context, vma);
	if (!entry)
		return -EINVAL;

	err = remap_vmalloc_range(vma, to_mapping(entry)->memory, 0);
	rdma_user_mmap_entry_put(entry);
	return err;
}

static void shca_mmap_free(struct rdma_user_mmap_entry *entry)
{
	vfree(to_mapping(entry)->memory);
	kfree(to_mapping(entry));
}

const struct ib_device_ops shca_ring_ops = {
	.mmap = shca_mmap,
	.mmap_free = shca_mmap_free,
};
