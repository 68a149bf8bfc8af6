/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The two ends of a MAD test, from the arguments DEVICE GID_INDEX DEVICE GID_INDEX. */
#ifndef TEST_ENDS_H
#define TEST_ENDS_H

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "namespace.h"

enum end { NEAR, FAR };

static inline const char *end_device(enum end end)
{
	return test_arg(2 * end);
}

static inline int end_gid_index(enum end end)
{
	return atoi(test_arg(2 * end + 1));
}

/* The first word of a file, or "" if there is no such file. Valid until the next call. */
static inline const char *first_word(const char *path)
{
	FILE *file = fopen(path, "r");
	static char word[64];

	if (!file)
		return "";
	CHECK_EQ(fscanf(file, "%63s", word), 1);
	fclose(file);
	return word;
}

static inline void end_gid(enum end end, uint8_t gid[16])
{
	int before = enter_namespace_of(end_device(end));
	char path[128];

	sprintf(path, "/sys/class/infiniband/%s/ports/1/gids/%d", end_device(end),
		end_gid_index(end));
	CHECK_EQ(inet_pton(AF_INET6, first_word(path), gid), 1);
	leave_namespace(before);
}

static inline uint16_t end_lid(enum end end)
{
	char path[128];

	sprintf(path, "/sys/class/infiniband/%s/ports/1/lid", end_device(end));
	return strtoul(first_word(path), NULL, 16);
}

#endif
