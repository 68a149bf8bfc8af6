/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A file can use the GIDs of the network namespace where it was opened, so a test
 * that drives both ends of a cable opens each adapter in its namespace.
 */
#ifndef TEST_NAMESPACE_H
#define TEST_NAMESPACE_H

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "harness.h"

static inline bool sees_default_gid(const char *device)
{
	char text[128];
	FILE *file;
	bool seen;

	snprintf(text, sizeof(text), "/sys/class/infiniband/%s/ports/1/gids/0", device);
	file = fopen(text, "r");
	if (!file)
		return true;
	seen = fgetc(file) != '0';
	fclose(file);
	return seen;
}

/*
 * Enters the namespace of DEVICE@NAMESPACE, or "far" for a plain DEVICE whose
 * interface is not here. Returns what leave_namespace() needs.
 */
static inline int enter_namespace_of(const char *device)
{
	const char *at = strchr(device, '@');
	int there, here;
	char path[128];

	snprintf(path, sizeof(path), "/run/netns/%s", at ? at + 1 : "far");
	if (!at && (access(path, F_OK) || sees_default_gid(device)))
		return -1;
	here = open("/proc/thread-self/ns/net", O_RDONLY);
	there = open(path, O_RDONLY);
	CHECK_EQ(setns(there, CLONE_NEWNET), 0);
	close(there);
	return here;
}

static inline void leave_namespace(int before)
{
	if (before < 0)
		return;
	CHECK_EQ(setns(before, CLONE_NEWNET), 0);
	close(before);
}

#endif
