// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Fails each allocation and each copy beneath our code in turn. Arguments: see
 * lib/pair.h, then a spare interface; or for the test of modules, their files.
 */

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/objects.h"

#define NEVER	1000000
#define ENDS	50

static int fail_nth;

static void arm(int nth)
{
	if (!fail_nth)
		fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	CHECK(dprintf(fail_nth, "%d", nth) > 0);
}

/* Returns how far off the fault still was, or 0 if it came. Keeps errno. */
static int disarm(void)
{
	int error = errno;
	char left[16] = "";

	CHECK(pread(fail_nth, left, sizeof(left) - 1, 0) > 0);
	arm(0);
	errno = error;
	return atoi(left);
}

static long pinned_kib(void)
{
	FILE *status = CHECK(fopen("/proc/self/status", "r"));
	char line[128];

	while (strncmp(CHECK(fgets(line, sizeof(line), status)), "VmPin:", 6))
		;
	fclose(status);
	return atol(line + 6);
}

static int lowest_free_file(void)
{
	int fd = dup(0);

	close(fd);
	return fd;
}

/* A closed file is released as the call returns, so nothing has to be waited for. */
static int sweep_object(enum object_kind kind)
{
	long in_use = objects_in_use(), pinned = pinned_kib();
	int free_file = lowest_free_file(), failures = 0;

	for (int nth = 1;; nth++) {
		bool made;

		arm(nth);
		made = make_object(kind);
		if (disarm()) {
			if (!made || !failures)
				FAIL("kind %d: made is %d after %d failures: %m", kind, made, failures);
			return nth - 1;
		}
		if (made && destroy_object(kind))
			FAIL("kind %d, fault %d: it cannot be destroyed: %m", kind, nth);
		/* The libraries report the last of the paths that they have tried to open. */
		if (!made && errno != ENOMEM && errno != EFAULT && errno != ENOBUFS &&
		    (errno != ENOENT || (kind != CONTEXT && kind != CM_CONNECTION)))
			FAIL("kind %d, fault %d: %m", kind, nth);
		failures += !made;
		if (objects_in_use() != in_use || pinned_kib() != pinned ||
		    lowest_free_file() != free_file)
			FAIL("kind %d, fault %d: something is left", kind, nth);
	}
}

TEST(making_each_kind_of_object)
{
	int places = 0;

	alarm(0);
	arm(0);
	objects_in_use();
	/* The libraries keep what they have opened once. */
	make_objects(KINDS);
	destroy_objects(KINDS);
	for (enum object_kind kind = 0; kind < KINDS; kind++) {
		/* The provider destroys a region on the way, which only a bad pointer could stop. */
		if (kind == DEVICE_MEMORY || kind == DEVICE_MEMORY + 1)
			test_shell("echo %lu >/sys/kernel/debug/fail_usercopy/reject-end",
				   kind == DEVICE_MEMORY ? ULONG_MAX : 0);
		places += sweep_object(kind);
	}
	printf("# %d places\n", places);
	destroy_objects(KINDS);
}

static size_t count_files(const char *pattern)
{
	glob_t found = {};
	size_t count = glob(pattern, GLOB_BRACE, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

/* In the middle it makes hundreds of files and buffers alike, of which some will do. */
TEST(adding_an_adapter)
{
	static const char traces[] = "{/sys/class/infiniband*/*,/sys/devices/softhca*,/dev/infiniband/*}";
	size_t files = count_files(traces);
	int failures = 0, total;

	alarm(0);
	arm(NEVER);
	CHECK_EQ(add_adapter("faulty", test_arg(4)), 0);
	total = NEVER - disarm();
	CHECK_EQ(delete_adapter("faulty"), 0);

	for (int nth = 1; nth <= total; nth += nth < ENDS || nth > total - 2 * ENDS ? 1 : total / ENDS + 1) {
		int error;

		arm(nth);
		error = add_adapter("faulty", test_arg(4));
		disarm();
		/* Netlink says ENOBUFS when the command has run, and its answer found no memory. */
		if (!error || (error == ENOBUFS && count_files(traces) != files))
			CHECK_EQ(delete_adapter("faulty"), 0);
		else if (error != ENOMEM && error != ENOBUFS && error != EFAULT)
			FAIL("fault %d: %s", nth, strerror(error));
		failures += !!error;
		if (count_files(traces) != files)
			FAIL("fault %d: a file is left", nth);
	}
	printf("# %d places, %d failures\n", total, failures);
	CHECK(failures);
}

/* Leaves it loaded. Returns how often loading failed. */
static int sweep_module(const char *file)
{
	char *name = strndupa(basename(file), strcspn(basename(file), "."));
	int fd = open(file, O_RDONLY), failures = 0;
	size_t size = lseek(fd, 0, SEEK_END);
	void *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);

	for (int nth = 1;; nth++) {
		long result;

		arm(nth);
		result = syscall(SYS_init_module, image, size, "");
		if (disarm()) {
			CHECK_EQ(result, 0);
			printf("# %s: %d faults\n", name, nth - 1);
			return failures;
		}
		if (!result)
			CHECK_EQ(syscall(SYS_delete_module, name, 0), 0);
		else if (errno != ENOMEM)
			FAIL("%s, fault %d: %m", name, nth);
		failures += !!result;
	}
}

TEST(loading_each_module)
{
	alarm(0);
	for (int i = 0; strcmp(test_arg(i), "--"); i++)
		if (!sweep_module(test_arg(i)))
			FAIL("%s never failed", test_arg(i));
}
