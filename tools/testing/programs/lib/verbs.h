/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Verbs objects for tests. Any failure fails the test; exit frees them. */
#ifndef TEST_VERBS_H
#define TEST_VERBS_H

#include <infiniband/verbs.h>

#include "harness.h"

#define ACCESS_ALL (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
		    IBV_ACCESS_REMOTE_ATOMIC)

/* In its network namespace: see namespace.h. */
struct ibv_context *open_device(const char *name);
/* Whether the suite has arranged for the stock rxe provider to drive this adapter. */
bool has_stock_provider(struct ibv_context *context);
struct ibv_device_attr_ex device_attributes(struct ibv_context *context);
uint16_t port_lid(struct ibv_context *context, int port);
/* Null if it fails. */
struct ibv_xrcd *open_xrcd(struct ibv_context *context, int fd, int flags);
/* The slot of a mapped ring that begins with @wr_id. */
void *find_request(uint64_t wr_id);
/* Fresh, zeroed and private. */
void *new_pages(size_t length);
/* A region over fresh, zeroed pages. */
struct ibv_mr *new_region(struct ibv_pd *pd, size_t length, int access);
/* Bytes that differ for each seed and do not repeat. */
void fill_pattern(void *buffer, size_t length, uint32_t seed);
/* The next completion, which must come within 30 seconds. */
struct ibv_wc next_completion(struct ibv_cq *cq);
/* No completion may come for @ms milliseconds. */
void expect_no_completion(struct ibv_cq *cq, int ms);
/* Waits for a forked part of the test, which must have passed. */
void expect_child_passed(pid_t child);

#endif
