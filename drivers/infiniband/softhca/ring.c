// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/vmalloc.h>

#include "mapping.h"
#include "ring.h"

int shca_ring_init(struct shca_ring *ring, u32 entries, size_t slot_size, struct ib_udata *udata,
		   struct softhca_ring_map *map)
{
	size_t slots = roundup_pow_of_two(max(entries, 1U) + 1);
	size_t size;

	*ring = (struct shca_ring){ .mask = slots - 1, .slot_shift = order_base_2(slot_size) };
	size = PAGE_ALIGN(sizeof(*ring->shared) + (slots << ring->slot_shift));
	if (udata) {
		ring->mapping = shca_mapping_new(size, udata, map);
		ring->shared = ring->mapping ? ring->mapping->pages.start : NULL;
	} else {
		/* The size is a little over a power of two, which kmalloc() would double. */
		ring->shared = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	}
	if (!ring->shared)
		return -ENOMEM;

	ring->shared->slot_shift = ring->slot_shift;
	ring->shared->index_mask = ring->mask;
	return 0;
}

void shca_ring_destroy(struct shca_ring *ring)
{
	if (ring->mapping)
		shca_mapping_remove(ring->mapping);
	else
		vfree(ring->shared);
}

void shca_ring_copy(struct shca_ring *to, const struct shca_ring *from, u32 first, u32 end)
{
	for (; first != end; first++)
		memcpy(shca_ring_slot(to, first & to->mask), shca_ring_slot(from, first & from->mask),
		       BIT(from->slot_shift));
}
