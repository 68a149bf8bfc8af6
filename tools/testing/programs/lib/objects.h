/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One object of every kind, on the second adapter of lib/pair.h's arguments. */
#ifndef TEST_OBJECTS_H
#define TEST_OBJECTS_H

#include "verbs.h"

/* Each may need those before it. */
enum object_kind {
	CONTEXT, CHANNEL, PD, CQ, RESIZED_CQ, MR, ON_DEMAND_MR, WINDOW, DEVICE_MEMORY, DEVICE_MR, AH,
	XRC_DOMAIN, SRQ, XRC_SRQ, CONNECTED_QP, UD_QP, XRC_TARGET, OPENED_TARGET, MEMBERSHIP, WQ,
	TABLE, RSS_QP, RAW_QP, COUNTERS, FLOW, VERBS_KINDS,
	MAD_AGENT = VERBS_KINDS, UCM_LISTENER, CM_CONNECTION, KINDS
};

extern void *objects[KINDS];

/* Fills in objects[@kind]. If that fails it leaves nothing, and sets errno. */
bool make_object(enum object_kind kind);
/* Returns 0, or else what the destroying call did. */
int destroy_object(enum object_kind kind);
/* These must succeed, for the kinds below @end. */
void make_objects(enum object_kind end);
void destroy_objects(enum object_kind end);

/* Contexts and objects that the cgroup "tests" holds. A test that asks is moved there first. */
long objects_in_use(void);

/* As "rdma link", without starting a program. They return 0 or an errno. */
int add_adapter(const char *name, const char *interface);
int delete_adapter(const char *name);

#endif
