// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Changes the requests in a program's rings, also while the kernel reads them. */

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <rdma/softhca-abi.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

#define MAX_RINGS	64
#define MAX_STEPS	32
#define SEND_SHIFT	8
#define REAL(function)	((typeof(&function))dlvsym(RTLD_NEXT, #function, "IBVERBS_1.1"))

/* The geometry is copied, since the ring's own may have been changed. */
static struct ring {
	struct softhca_ring *shared;
	uint32_t mask, shift;
	bool of_completions;
} rings[MAX_RINGS];
static int ring_count;
static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;

static __thread bool making_cq, reviving;

/* How the program has connected its QPs. */
static struct step {
	struct ibv_qp *qp;
	struct ibv_qp_attr attr;
	int mask;
} steps[MAX_STEPS];
static int step_count;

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
		rings[ring_count++] = (struct ring){ ring, ring->index_mask, ring->slot_shift,
						     making_cq };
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

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cookie,
			     struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq *cq;

	making_cq = true;
	cq = REAL(ibv_create_cq)(context, entries, cookie, channel, vector);
	making_cq = false;
	return cq;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	if (step_count < MAX_STEPS)
		steps[step_count++] = (struct step){ qp, *attr, mask };
	return REAL(ibv_modify_qp)(qp, attr, mask);
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	step_count = 0;
	return REAL(ibv_destroy_qp)(qp);
}

static void *slot(const struct ring *ring, uint32_t index)
{
	return ring->shared->slots + ((index & ring->mask) << ring->shift);
}

static bool has_failed(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	return !REAL(ibv_query_qp)(qp, &attr, IBV_QP_STATE, &init) && attr.qp_state >= IBV_QPS_SQE;
}

/* Most changed requests end their QP, and those after them would only be flushed. */
static void revive(void)
{
	struct step *step, *end = steps + step_count;
	bool failed = false;

	reviving = true;
	for (step = steps; step < end && !failed; step++)
		failed = step->attr.qp_state == IBV_QPS_RTS && has_failed(step->qp);
	for (step = steps; step < end && failed; step++) {
		if (step->attr.qp_state == IBV_QPS_INIT)
			REAL(ibv_modify_qp)(step->qp, &(struct ibv_qp_attr){}, IBV_QP_STATE);
		REAL(ibv_modify_qp)(step->qp, &step->attr, step->mask);
	}
	reviving = false;
}

/* Empties a CQ. A receive queue gets its first request again. */
static void tend(const struct ring *ring)
{
	struct softhca_ring *shared = ring->shared;

	if (ring->of_completions) {
		shared->consumer = shared->producer;
	} else if (ring->shift < SEND_SHIFT && shared->producer == shared->consumer) {
		memmove(slot(ring, shared->producer), slot(ring, 0), 1 << ring->shift);
		shared->producer = (shared->producer + 1) & ring->mask;
	}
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
	revive();
	for (int i = 0; i < ring_count; i++)
		tend(&rings[i]);
}

void fuzz_rings(int fd, const void *message, size_t length)
{
	struct doorbell doorbell = { fd, message, length, NULL };
	static struct sample sample;
	static bool decided;
	pthread_t thread;

	if (reviving)
		return;
	if (!decided && !fuzz_random(3))
		pthread_create(&thread, NULL, keep_flickering, NULL);
	decided = true;

	pthread_mutex_lock(&rings_lock);
	for (struct ring *ring = rings; ring < rings + ring_count; ring++) {
		const struct softhca_send_wr *last = slot(ring, ring->shared->producer - 1);

		if (ring->of_completions || ring->shared->producer == ring->shared->consumer ||
		    !takes_this_turn())
			continue;
		doorbell.ring = ring;
		sample.size = MIN(1 << ring->shift, 256);
		sample.length = sample.size;
		memcpy(sample.bytes, last, sample.size);
		fuzz(ring->shift << 8 | (ring->shift >= SEND_SHIFT ? last->opcode : 0), &sample,
		     ring->shift >= SEND_SHIFT ? fuzz_count() : 2, post, &doorbell);
	}
	pthread_mutex_unlock(&rings_lock);
}
