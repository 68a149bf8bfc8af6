// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <sys/mman.h>

#include "provider.h"

int ring_map(struct ring *ring, struct ibv_context *context, const struct softhca_ring_map *map)
{
	struct softhca_ring *shared;

	if (!map->size)
		return 0;

	shared = mmap64(NULL, map->size, PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd,
			map->offset);
	if (shared == MAP_FAILED)
		return errno;

	*ring = (struct ring){
		.shared = shared,
		.index_mask = shared->index_mask,
		.slot_shift = shared->slot_shift,
		.mapped_size = map->size,
	};
	return 0;
}

int ring_remap(struct ring *ring, struct ibv_context *context, const struct softhca_ring_map *map)
{
	struct ring old = *ring;
	int err = ring_map(ring, context, map);

	if (ring->shared != old.shared)
		ring_unmap(&old);
	return err;
}

void ring_unmap(struct ring *ring)
{
	if (ring->shared)
		munmap(ring->shared, ring->mapped_size);
}
