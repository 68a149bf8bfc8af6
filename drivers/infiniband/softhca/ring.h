/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's end of a ring. softhca-abi.h has the layout and the barriers. */
#ifndef SHCA_RING_H
#define SHCA_RING_H

#include "device.h"

struct shca_ring {
	/* User space may change any of this at any time. */
	struct softhca_ring *shared;
	/* The index that this end moves: the consumer's, but for a CQ. */
	u32 index;
	u32 mask;
	u32 slot_shift;
	/* Null for a ring of the kernel's. */
	struct shca_mapping *mapping;
};

/*
 * Makes room for at least @entries; @ring->mask is the true capacity. With
 * @udata, the ring can be mapped as @map says.
 */
int shca_ring_init(struct shca_ring *ring, u32 entries, size_t slot_size, struct ib_udata *udata,
		   struct softhca_ring_map *map);
/* Also takes a zeroed ring, and one whose making failed. */
void shca_ring_destroy(struct shca_ring *ring);
/* Copies entries to a ring of equal slots. Entry number N lies at N & mask in each. */
void shca_ring_copy(struct shca_ring *to, const struct shca_ring *from, u32 first, u32 end);

static inline void *shca_ring_slot(const struct shca_ring *ring, u32 index)
{
	return ring->shared->slots + ((size_t)index << ring->slot_shift);
}

static inline u32 shca_ring_next(const struct shca_ring *ring, u32 index)
{
	return (index + 1) & ring->mask;
}

static inline u32 shca_ring_producer(const struct shca_ring *ring)
{
	/* Pairs with the producer's release: the slots before it are filled. */
	return smp_load_acquire(&ring->shared->producer) & ring->mask;
}

static inline u32 shca_ring_consumer(const struct shca_ring *ring)
{
	/* Pairs with the consumer's release: the slots before it were read. */
	return smp_load_acquire(&ring->shared->consumer) & ring->mask;
}

static inline void shca_ring_produce_to(struct shca_ring *ring, u32 index)
{
	/* Pairs with shca_ring_producer() and its twin in the provider. */
	smp_store_release(&ring->shared->producer, index);
}

static inline void shca_ring_consume_to(struct shca_ring *ring, u32 index)
{
	ring->index = index;
	/* Pairs with shca_ring_consumer() and its twin in the provider. */
	smp_store_release(&ring->shared->consumer, index);
}

/* The caller reads the producer's index after this, not before. */
static inline void shca_ring_set_flags(struct shca_ring *ring, u32 flags)
{
	/* Pairs with the barrier between the producer's index and its look at the flags. */
	smp_store_mb(ring->shared->flags, flags);
}

#endif
