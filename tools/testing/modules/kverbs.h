/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef KVERBS_H
#define KVERBS_H

#include <rdma/ib_verbs.h>

#define PATIENCE	(20 * HZ)

/* The module's parameter lock guards both. */
extern struct ib_device *device;
extern char answer[80];

int probe_memory(const char *arguments);

#endif
