/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Supplies main(). Each TEST runs in a process of its own, in the order of the
 * source, and ends at its first failed check. TEST_ONLY=text in the environment
 * selects the tests whose names contain the text.
 */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

void test_register(const char *name, void (*run)(void));
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
_Noreturn void test_skip(const char *reason);

/* The program's argument @index, counted from 0. */
const char *test_arg(int index);
/* Runs a shell command, which must succeed. */
void test_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Milliseconds on the monotonic clock. */
int64_t test_now_ms(void);

#define TEST(name)							\
	static void test_##name(void);					\
	static __attribute__((constructor)) void register_##name(void)	\
	{								\
		test_register(#name, test_##name);			\
	}								\
	static void test_##name(void)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)

/* Yields its argument, which must not be zero or null. */
#define CHECK(expression) ({						\
	__auto_type checked = (expression);				\
	if (!checked)							\
		FAIL("%s (errno: %m)", #expression);			\
	checked;							\
})

#define CHECK_EQ(actual, expected) do {					\
	long long got = (actual), wanted = (expected);			\
	if (got != wanted)						\
		FAIL("%s is %lld (%#llx), not %lld (errno: %m)",	\
		     #actual, got, got, wanted);			\
} while (0)

/* For calls that return -1 and set errno. */
#define CHECK_ERRNO(call, error) do {					\
	CHECK_EQ(call, -1);						\
	CHECK_EQ(errno, error);						\
} while (0)

/* For calls that return null and set errno. */
#define CHECK_NULL(call, error) do {					\
	CHECK(!(call));							\
	CHECK_EQ(errno, error);						\
} while (0)

#define CHECK_BYTES(actual, expected, length) CHECK_EQ(memcmp(actual, expected, length), 0)

#endif
