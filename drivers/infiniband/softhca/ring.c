// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ring memory, and its mapping into user space. */

#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "ring.h"

/* Owns the memory of a user's ring, so that an mmap() under way outlives the queue safely. */
struct shca_mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
	/* Charged for the pages, as it would be for the rings that hardware pins. */
	struct mm_struct *mm;
	size_t pages;
};

static struct shca_mapping *to_mapping(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct shca_mapping, entry);
}

static void shca_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct shca_mapping *mapping = to_mapping(entry);

	vfree(mapping->memory);
	atomic64_sub(mapping->pages, &mapping->mm->pinned_vm);
	mmdrop(mapping->mm);
	kfree(mapping);
}

static int alloc_for_user(struct shca_ring *ring, size_t size, struct ib_udata *udata,
			  struct softhca_ring_map *map)
{
	struct ib_ucontext *context = rdma_udata_to_uverbs_attr_bundle(udata)->context;
	struct shca_mapping *mapping;
	u64 pinned;
	int err;

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return -ENOMEM;

	mapping->mm = current->mm;
	mapping->pages = PFN_UP(size);
	mmgrab(mapping->mm);
	pinned = atomic64_add_return(mapping->pages, &mapping->mm->pinned_vm);
	if (pinned <= PFN_DOWN(rlimit(RLIMIT_MEMLOCK)) || capable(CAP_IPC_LOCK))
		mapping->memory = vmalloc_user(size);

	err = mapping->memory ? rdma_user_mmap_entry_insert(context, &mapping->entry, size) :
				-ENOMEM;
	if (err) {
		shca_mmap_free(&mapping->entry);
		return err;
	}

	ring->shared = mapping->memory;
	ring->mapping = &mapping->entry;
	map->offset = rdma_user_mmap_get_offset(ring->mapping);
	map->size = size;
	return 0;
}

static int alloc_for_kernel(struct shca_ring *ring, size_t size)
{
	ring->shared = vzalloc(size);
	return ring->shared ? 0 : -ENOMEM;
}

int shca_ring_init(struct shca_ring *ring, u32 entries, size_t slot_size, struct ib_udata *udata,
		   struct softhca_ring_map *map)
{
	size_t slots = roundup_pow_of_two(max(entries, 1U) + 1);
	size_t size;
	int err;

	*ring = (struct shca_ring){ .mask = slots - 1, .slot_shift = order_base_2(slot_size) };
	size = PAGE_ALIGN(sizeof(*ring->shared) + (slots << ring->slot_shift));
	err = udata ? alloc_for_user(ring, size, udata, map) : alloc_for_kernel(ring, size);
	if (err)
		return err;

	ring->shared->slot_shift = ring->slot_shift;
	ring->shared->index_mask = ring->mask;
	return 0;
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

const struct ib_device_ops shca_ring_ops = {
	.mmap = shca_mmap,
	.mmap_free = shca_mmap_free,
};
