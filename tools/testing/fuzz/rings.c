// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Changes the requests in a program's rings, also while the kernel reads them. */

#include <pthread.h>
#include <rdma/softhca-abi.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

#define MAX_RINGS 64

/* The geometry is copied, since the ring's own may have been changed. */
static struct ring {
	struct softhca_ring *shared;
	uint32_t mask, shift;
} rings[MAX_RINGS];
static int ring_count;
static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;

struct doorbell {
	int fd;
	const void *message;
	size_t length;
	struct ring *ring;
};

void *mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset)
{
	struct softhca_ring *ring = (void *)syscall(SYS_mmap, address, length, protection, flags, fd,
						    offset);

	if (ring == MAP_FAILED || node_of(fd) != UVERBS || !ring->slot_shift || !fuzz_targets("rings"))
		return ring;
	pthread_mutex_lock(&rings_lock);
	if (ring_count < MAX_RINGS)
		rings[ring_count++] = (struct ring){ ring, ring->index_mask, ring->slot_shift };
	pthread_mutex_unlock(&rings_lock);
	return ring;
}

int munmap(void *address, size_t length)
{
	pthread_mutex_lock(&rings_lock);
	for (int i = 0; i < ring_count; i++)
		if (rings[i].shared == address)
			rings[i] = rings[--ring_count];
	pthread_mutex_unlock(&rings_lock);
	return syscall(SYS_munmap, address, length);
}

static void *slot(const struct ring *ring, uint32_t index)
{
	return ring->shared->slots + ((index & ring->mask) << ring->shift);
}

/* For a moment a word is wrong: between the kernel's check and its use, if there is a gap. */
static void flicker(const struct ring *ring)
{
	uint32_t *next = slot(ring, ring->shared->consumer);
	uint32_t *word = fuzz_random(8) ? next + fuzz_random(MIN(1 << ring->shift, 256) / 4) :
			 fuzz_random(2) ? &ring->shared->producer : &ring->shared->consumer;
	uint32_t bits = fuzz_random(UINT32_MAX) >> fuzz_random(32);

	for (int i = 0; i < 200; i++)
		__atomic_fetch_xor(word, bits, __ATOMIC_RELAXED);
}

static void *keep_flickering(void *unused)
{
	for (;; sched_yield()) {
		pthread_mutex_lock(&rings_lock);
		if (ring_count)
			flicker(&rings[fuzz_random(ring_count)]);
		pthread_mutex_unlock(&rings_lock);
	}
	return NULL;
}

static void post(struct sample *sample, void *context)
{
	const struct doorbell *doorbell = context;
	const struct ring *ring = doorbell->ring;
	uint32_t producer = ring->shared->producer;

	memcpy(slot(ring, producer), sample->bytes, sample->size);
	__atomic_store_n(&ring->shared->producer, (producer + 1) & ring->mask, __ATOMIC_RELEASE);
	syscall(SYS_write, doorbell->fd, doorbell->message, doorbell->length);
}

void fuzz_rings(int fd, const void *message, size_t length)
{
	struct doorbell doorbell = { fd, message, length, NULL };
	static struct sample sample;
	static bool decided;
	pthread_t thread;

	if (!decided && !fuzz_random(3))
		pthread_create(&thread, NULL, keep_flickering, NULL);
	decided = true;

	pthread_mutex_lock(&rings_lock);
	for (struct ring *ring = rings; ring < rings + ring_count; ring++) {
		const struct softhca_send_wr *last = slot(ring, ring->shared->producer - 1);

		if (ring->shared->producer == ring->shared->consumer || !takes_this_turn())
			continue;
		doorbell.ring = ring;
		sample.size = MIN(1 << ring->shift, 256);
		sample.length = sample.size;
		memcpy(sample.bytes, last, sample.size);
		fuzz(ring->shift << 8 | (ring->shift > 7 ? last->opcode : 0), &sample,
		     1 + fuzz_random(8), post, &doorbell);
	}
	pthread_mutex_unlock(&rings_lock);
}
