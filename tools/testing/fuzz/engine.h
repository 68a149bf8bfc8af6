/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The fuzzer takes the valid messages of real programs, and sends changed copies of
 * them. It keeps the changes that reach new code, and builds on those when it meets a
 * message of the same sort: that one has its own live handles, keys and numbers.
 *
 * $FUZZ_STATE is a file that all processes share. It begins with two 64-bit numbers:
 * how many copies were sent, and how many answers held uninitialised memory.
 */
#ifndef FUZZ_ENGINE_H
#define FUZZ_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAMPLE_MAX 8192

struct sample {
	/* What is sent. Changes also reach the rest of @size, which it points to. */
	size_t length, size;
	/* The kernel may be told to write 64 KiB anywhere in it. */
	uint8_t bytes[SAMPLE_MAX + 65536] __attribute__((aligned(8)));
};

typedef void (*fuzz_send_t)(struct sample *sample, void *context);

/* Whether $FUZZ_TARGET is @name. */
bool fuzz_targets(const char *name);
/* Follows from $FUZZ_SEED, and differs in each thread and process. */
uint32_t fuzz_random(uint32_t below);
/* How many copies to send: mostly few, so that the program gets on, and sometimes a thousand. */
int fuzz_count(void);
/* Sends @count changed copies of a message. Afterwards @sample is as it was. */
void fuzz(uint32_t sort, struct sample *sample, int count, fuzz_send_t send, void *context);
/*
 * Keeps a message for other programs, whose objects it has not met. Sometimes it takes
 * one of theirs in exchange, which then replaces @sample and its @label.
 */
void fuzz_trade(struct sample *sample, uint64_t *label);
/* Looks in what the kernel wrote for the patterns that test kernels put in new memory. */
void fuzz_check_answer(const void *bytes, size_t length);
/* Grows when code is reached for the first time. A program may have its own. */
unsigned long fuzz_coverage(void);

/* A target in user space supplies these, for the compiler and the linker to call. */
void __sanitizer_cov_trace_pc(void);
void __wrap_errx(int status, const char *format, ...);

#endif
