// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "engine.h"

#define MAX_CHANGES	8
#define MAX_KEPT	16384
#define TRADED		251
/* Headers decide most. */
#define HEAD_SIZE	64
#define SLAB_POISON	0x6b6b6b6b
#define STACK_POISON	0xfefefefe

enum change_kind { SET, SET_BIG_ENDIAN, FLIP, ADD, COPY, RESIZE, CUT, REPEAT, CHANGE_KINDS };

struct change {
	uint8_t kind, width;
	uint16_t offset, other;
	uint64_t value;
};

struct recipe {
	uint32_t sort, count;
	struct change changes[MAX_CHANGES];
};

/* Writers may tear one, which is only another change. */
struct traded {
	uint64_t label, address;
	size_t length, size;
	uint64_t words[SAMPLE_MAX / 8];
};

static struct state {
	_Atomic uint64_t sent, leaks, streams, kept;
	struct traded traded[TRADED];
	struct recipe recipes[MAX_KEPT];
} *state;
static int coverage_fd;

static __attribute__((constructor)) void map_state(void)
{
	int fd = open(getenv("FUZZ_STATE") ?: "", O_RDWR | O_CREAT, 0600);

	if (fd < 0 || ftruncate(fd, sizeof(*state)))
		err(EXIT_FAILURE, "$FUZZ_STATE");
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (state == MAP_FAILED)
		err(EXIT_FAILURE, "$FUZZ_STATE");
	close(fd);
	coverage_fd = open("/sys/module/softhca_blocks/parameters/reached", O_RDONLY | O_CLOEXEC);
}

__attribute__((weak)) unsigned long fuzz_coverage(void)
{
	char text[24] = "";

	return coverage_fd >= 0 && pread(coverage_fd, text, sizeof(text) - 1, 0) > 0 ? atol(text) : 0;
}

bool fuzz_targets(const char *name)
{
	return !strcmp(getenv("FUZZ_TARGET") ?: "", name);
}

uint32_t fuzz_random(uint32_t below)
{
	static __thread unsigned short stream[3];
	static __thread pid_t owner;

	/* A child would otherwise repeat its siblings. */
	if (owner != getpid()) {
		uint64_t seed = atol(getenv("FUZZ_SEED") ?: "0") * 1000003 + ++state->streams;

		seed *= 0x9e3779b97f4a7c15;
		memcpy(stream, (char *)&seed + 2, sizeof(stream));
		owner = getpid();
	}
	return (uint64_t)(uint32_t)jrand48(stream) * below >> 32;
}

int fuzz_count(void)
{
	return 1 + fuzz_random(4 << fuzz_random(9));
}

/* Small numbers are handles and opcodes, and limits lie round powers of two. */
static uint64_t random_value(int bits)
{
	switch (fuzz_random(5)) {
	case 0:
		return fuzz_random(8);
	case 1:
		return fuzz_random(128);
	case 2:
		return (1ULL << fuzz_random(bits)) + fuzz_random(3) - 1;
	case 3:
		return -(uint64_t)fuzz_random(10);
	default:
		return (uint64_t)fuzz_random(UINT32_MAX) << 32 | fuzz_random(UINT32_MAX);
	}
}

static struct change random_change(size_t size)
{
	struct change change = { .width = 1 << fuzz_random(4) };

	change.kind = fuzz_random(fuzz_random(4) ? RESIZE : CHANGE_KINDS);
	change.offset = fuzz_random(fuzz_random(3) ? size : MIN(size, HEAD_SIZE)) & -change.width;
	change.other = fuzz_random(size) & -change.width;
	change.value = random_value(8 * change.width);
	return change;
}

static void apply(struct sample *sample, const struct change *change)
{
	uint8_t *at = sample->bytes + change->offset, *other = sample->bytes + change->other;
	size_t run = change->value % 128, rest = sample->length - MIN(change->offset, sample->length);
	uint64_t little = htole64(change->value), big = htobe64(change->value);

	switch (change->kind) {
	case SET:
		memcpy(at, &little, change->width);
		break;
	case SET_BIG_ENDIAN:
		memcpy(at, (char *)(&big + 1) - change->width, change->width);
		break;
	case FLIP:
		*at ^= 1 << change->value % 8;
		break;
	case ADD:
		*at += change->value % 17 - 8;
		break;
	case COPY:
		memmove(at, other, change->width);
		break;
	case RESIZE:
		sample->length = MIN(change->offset + run, SAMPLE_MAX);
		break;
	case CUT:
		run = MIN(run, rest);
		memmove(at, at + run, rest - run);
		sample->length -= run;
		break;
	case REPEAT:
		memmove(at + run, at, rest);
		memmove(at, other, run);
		sample->length = MIN(sample->length + run, SAMPLE_MAX);
		break;
	}
}

/* One that was kept for this sort of message, or else an empty one. */
static struct recipe choose_recipe(uint32_t sort)
{
	uint32_t kept = MIN(state->kept, MAX_KEPT), first = fuzz_random(kept);

	for (uint32_t i = fuzz_random(3) ? 0 : kept; i < kept; i++)
		if (state->recipes[(first + i) % kept].sort == sort)
			return state->recipes[(first + i) % kept];
	return (struct recipe){ .sort = sort };
}

void fuzz(uint32_t sort, struct sample *sample, int count, fuzz_send_t send, void *context)
{
	unsigned long after = fuzz_coverage();
	size_t length = sample->length;
	uint8_t original[SAMPLE_MAX];

	memcpy(original, sample->bytes, sample->size);
	while (sample->size && count--) {
		struct recipe recipe = choose_recipe(sort);
		unsigned long before = after;

		do {
			recipe.count = MIN(recipe.count + 1, MAX_CHANGES);
			recipe.changes[recipe.count - 1] = random_change(sample->size);
		} while (!fuzz_random(3));
		for (uint32_t i = 0; i < recipe.count; i++)
			apply(sample, &recipe.changes[i]);

		state->sent++;
		send(sample, context);
		/* In libfuzz.so this renews the program's time: only waiting uses that up. */
		if (!(count % 16))
			alarm(0);
		after = fuzz_coverage();
		if (after != before)
			state->recipes[state->kept++ % MAX_KEPT] = recipe;
		sample->length = length;
		memcpy(sample->bytes, original, sample->size);
	}
}

void fuzz_trade(struct sample *sample, uint64_t *label)
{
	struct traded *slot = &state->traded[*label % TRADED];
	uint64_t *words = (uint64_t *)sample->bytes;

	memcpy(slot->words, words, sample->size);
	slot->label = *label;
	slot->address = (uintptr_t)words;
	slot->length = sample->length;
	slot->size = sample->size;
	if (fuzz_random(2))
		return;

	do
		slot = &state->traded[fuzz_random(TRADED)];
	while (!slot->size);
	*label = slot->label;
	sample->length = slot->length;
	sample->size = slot->size;
	/* Its pointers into itself move with it. */
	for (size_t i = 0; i < sample->size / 8; i++) {
		uint64_t offset = slot->words[i] - slot->address;

		words[i] = offset < sample->size ? (uintptr_t)words + offset : slot->words[i];
	}
}

void fuzz_check_answer(const void *bytes, size_t length)
{
	static const uint32_t poisons[] = { SLAB_POISON, STACK_POISON };

	for (size_t i = 0; i < sizeof(poisons) / sizeof(*poisons); i++) {
		const char *found = memmem(bytes, length, &poisons[i], sizeof(*poisons));

		if (found && ++state->leaks < 10)
			dprintf(STDERR_FILENO, "uninitialised: %#x at %td of %zu, which begin %#lx\n",
				poisons[i], found - (const char *)bytes, length, *(const long *)bytes);
	}
}
