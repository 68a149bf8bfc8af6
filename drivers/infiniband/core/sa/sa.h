/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The client of the subnet administrator (SA), on InfiniBand ports.
 *
 * Locking. All that changes in a port, its groups and their members is under
 * sa_port.lock, which disables interrupts since users ask from any context. The
 * table of queries nests inside it, and the MAD layer's lock inside both. Users
 * are called without a lock: about paths from the MAD layer's handlers, and about
 * groups from sa_port.work, so one at a time.
 *
 * Lifetime. A query that has started ends exactly once, in the agent's send
 * handler. Queries and members hold their ib_sa_client until the last callback has
 * returned. Those who join groups are later clients of the device, so they are
 * removed first; our removal waits until they have freed their members and the SA
 * has been told, and then cancels the remaining queries.
 */
#ifndef IBC_SA_H
#define IBC_SA_H

#include <linux/kref.h>
#include <linux/rbtree.h>
#include <rdma/ib_sa.h>

#include "compat/sa.h"

/* The way to the SA. A query keeps the one that it started on. */
struct sa_route {
	struct kref kref;
	struct ib_ah *ah;
	u16 pkey_index;
};

struct sa_port {
	struct ib_device *device;
	u32 number;
	/* Null if the port is not InfiniBand. */
	struct ib_mad_agent *agent;
	/* Serialises those who make a new route. */
	struct mutex reroute_lock;

	/* Guards all below. */
	spinlock_t lock;
	/* Null while the port knows of no subnet manager. */
	struct sa_route *route;
	/* By MGID. */
	struct rb_root groups;
	/* What @work has to see to: groups that changed, and members to tell of their loss. */
	struct list_head changed;
	struct list_head evicted;
	struct work_struct work;
	unsigned long members;
	/* Woken when a callback returns, and when a member or a group goes. */
	wait_queue_head_t progress;
};

struct sa_request {
	u8 method;
	u16 attribute;
	ib_sa_comp_mask components;
	unsigned long timeout_ms;
	/* @record is the SA's answer if @status is 0. */
	void (*done)(struct ib_sa_query *query, int status, void *record);
};

/* Part of its owner, which may free or reuse it from done() on. */
struct ib_sa_query {
	struct sa_request request;
	u32 id;
	struct sa_route *route;
	struct ib_mad_send_buf *buf;
	int status;
	/* What to send, and later the answer. It has room for the records that we ask for. */
	u8 record[64];
};

/* port.c */
extern struct workqueue_struct *sa_wq;
struct sa_port *sa_port_of(struct ib_device *device, u32 number);
struct sa_route *sa_route_get(struct sa_port *port);
void sa_route_put(struct sa_route *route);

/* query.c */
void sa_client_hold(struct ib_sa_client *client);
void sa_client_release(struct ib_sa_client *client);
struct ib_mad_agent *sa_agent_register(struct ib_device *device, u32 port);
int sa_query_start(struct sa_port *port, struct ib_sa_query *query, gfp_t gfp);

/* records.c */
void sa_pack_member(const struct ib_sa_mcmember_rec *rec, void *attribute);
void sa_unpack_member(const void *attribute, struct ib_sa_mcmember_rec *rec);
bool sa_group_suits(const struct ib_sa_mcmember_rec *group, const struct ib_sa_mcmember_rec *wish,
		    ib_sa_comp_mask components);

/* multicast.c */
void sa_groups_init(struct sa_port *port);
void sa_groups_forget(struct sa_port *port);
void sa_groups_check_partitions(struct sa_port *port);
void sa_groups_drain(struct sa_port *port);

#endif
