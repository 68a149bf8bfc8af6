/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Our end of a ring. <rdma/softhca-abi.h> says how it pairs with the kernel's. */
#ifndef PROVIDER_RING_H
#define PROVIDER_RING_H

#include <infiniband/verbs.h>
#include <rdma/softhca-abi.h>

struct ring {
	/* Null for a ring that its owner lacks. */
	struct softhca_ring *shared;
	uint32_t index_mask;
	uint32_t slot_shift;
	uint32_t mapped_size;
};

int ring_map(struct ring *ring, struct ibv_context *context, const struct softhca_ring_map *map);
/* After a resize. If it fails, the old mapping stays, so that using the ring does not crash. */
int ring_remap(struct ring *ring, struct ibv_context *context, const struct softhca_ring_map *map);
void ring_unmap(struct ring *ring);

static inline void *ring_slot(const struct ring *ring, uint32_t index)
{
	return ring->shared->slots + ((size_t)index << ring->slot_shift);
}

static inline uint32_t ring_next(const struct ring *ring, uint32_t index)
{
	return (index + 1) & ring->index_mask;
}

static inline uint32_t ring_previous(const struct ring *ring, uint32_t index)
{
	return (index - 1) & ring->index_mask;
}

static inline uint32_t ring_producer(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->producer, __ATOMIC_ACQUIRE);
}

static inline uint32_t ring_consumer(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->consumer, __ATOMIC_ACQUIRE);
}

/* Whether a producer that has come to @index must leave that slot alone. */
static inline bool ring_full_at(const struct ring *ring, uint32_t index)
{
	return ring_next(ring, index) == ring_consumer(ring);
}

/* Hands over the slots before @index, and returns the flags as they are after that. */
static inline uint32_t ring_publish(struct ring *ring, uint32_t index)
{
	__atomic_store_n(&ring->shared->producer, index, __ATOMIC_SEQ_CST);
	return __atomic_load_n(&ring->shared->flags, __ATOMIC_SEQ_CST);
}

/* Gives back the slots before @index. */
static inline void ring_release(struct ring *ring, uint32_t index)
{
	__atomic_store_n(&ring->shared->consumer, index, __ATOMIC_RELEASE);
}

#endif
