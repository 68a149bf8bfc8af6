/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The communication manager. Each ib_cm_id is a struct cm_conn, whose state
 * changes in cm_step() alone, by the table in state.c.
 *
 * Commands, messages and timers take a step at once, under the connection's lock
 * and in any context. What may sleep happens in work items: a new request gets
 * its route and its listener there, and each connection has one that calls the
 * owner's handler with its events, in order and with no lock held.
 *
 * Lock order: cm_device.listen_lock, cm_conn.lock, cm_device.names_lock. No two
 * connections are locked together.
 *
 * Teardown: a connection is closed once, which sends the peer a last message and
 * takes its names away, so that no new reference can be had. A closed one takes
 * no step and starts no handler. The closer waits for the handlers that are
 * running with it, and for its timer; the last reference frees it. A message in
 * flight holds only its route. A device's clients registered after us, so they
 * destroy their ids before we are told of its removal; we then wait for the
 * remaining references, and unregister the agents, which returns the messages.
 */
#ifndef CM_CM_H
#define CM_CM_H

#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/workqueue.h>

#include "user.h"
#include "wire.h"

#define CM_LISTEN_BITS	8

/* For what may wait for a neighbour, so that it cannot hold up the rest. */
extern struct workqueue_struct *cm_admit_wq;
extern struct workqueue_struct *cm_event_wq;

struct cm_port {
	struct cm_device *dev;
	u32 number;
	/* Null if the port has no use for a CM. */
	struct ib_mad_agent *agent;
};

struct cm_device {
	struct ib_device *ibdev;
	/* Connections in memory; negative once no more may be made. */
	atomic_t conns;
	/* Requests that have not yet reached a listener. */
	atomic_t strangers;
	atomic_long_t counters[IBC_CM_COUNTERS];

	spinlock_t names_lock;		/* guards @names */
	struct rb_root names;

	struct mutex listen_lock;	/* guards the lists, and cm_conn.sharers */
	struct hlist_head exact_listeners[BIT(CM_LISTEN_BITS)];
	struct hlist_head masked_listeners;

	/* By port number. */
	struct cm_port ports[];
};

/* Tells peers apart: by GID on RoCE, by LID on InfiniBand. */
struct cm_address {
	union ib_gid gid;
	u32 lid;
	u32 port;
};

/* Where a message came from. */
struct cm_origin {
	struct cm_address address;
	struct ib_wc wc;
	struct ib_grh grh;
};

/* The way to a peer. It never changes. */
struct cm_route {
	struct kref kref;
	struct cm_port *port;
	struct cm_address peer;
	/* Of the source GID's interface, to compare only. Null on InfiniBand. */
	const struct net *net;
	struct rdma_ah_attr attr;
	struct ib_ah *ah;
	u16 pkey_index;
	u8 packet_life_time;
};

enum cm_name_kind {
	/* What peers call the connection. */
	CM_NAME_LOCAL_ID,
	/* Finds the connection that an earlier copy of a request made. */
	CM_NAME_PEER_ID,
	/* Finds a connection that the peer has forgotten, when it uses the QP again. */
	CM_NAME_PEER_QP,
	/* Finds who has connected one of our QPs. */
	CM_NAME_LOCAL_QP,
	CM_NAME_KINDS
};

/* Compared as bytes. What a kind does not use is zero. */
struct cm_key {
	enum cm_name_kind kind;
	u32 number;
	struct cm_address peer;
	__be64 ca_guid;
	const struct net *net;
};

struct cm_name {
	struct rb_node node;
	struct cm_key key;
};

/* What the two ends have settled for the QP. */
struct cm_terms {
	enum ib_qp_type qp_type;
	enum ib_mtu mtu;
	__be16 pkey;
	u32 local_qpn;
	u32 remote_qpn;
	u32 rq_psn;
	u32 sq_psn;
	/* Replaces the route's for data, if not 0. */
	u16 data_dlid;
	u8 initiator_depth;
	u8 responder_resources;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 peer_ack_delay;
	/* How long the peer may take to answer, as an exponent. */
	u8 peer_response_time;
};

/* An event that waits for the owner's handler. */
struct cm_notice {
	struct list_head entry;
	enum ib_cm_event_type type;
	/* All zero unless a message caused it. */
	struct cm_mad mad;
};

struct cm_conn {
	struct ib_cm_id id;
	struct cm_device *dev;
	struct kref kref;
	/* All zero for the kernel. */
	struct ibc_cm_user user;
	struct work_struct deliver;
	struct delayed_work timer;

	/* Of the request that made this connection. */
	struct cm_origin origin;
	struct work_struct admit;

	struct hlist_node listen_entry;
	unsigned int sharers;

	spinlock_t lock;		/* guards the rest, and what changes in @id */
	struct cm_name names[CM_NAME_KINDS];
	__be64 service_mask;
	/* We sent the request. */
	bool active;
	/* Events wait until a listener has taken the request. */
	bool owned;
	bool closed;
	/* Handlers that were given this id, as their own or as the listener. */
	unsigned int handlers;
	struct list_head notices;

	struct cm_route *route;
	struct cm_route *alternate;
	/* That of the LAP which is not answered yet. */
	struct cm_route *proposed;
	struct cm_terms terms;

	/* The transaction that our next answer belongs to. */
	__be64 tid;
	/* For repeating: the owner's latest message, and that about an alternate path. */
	struct cm_mad last;
	struct cm_mad last_on_path;
	/* How long the peer may take to answer, in jiffies, and how often we ask again. */
	unsigned long response_time;
	u8 max_retries;
	/* The running timer. */
	unsigned long period;
	unsigned long deadline;
	u8 retries_left;
	/* From a stale connection to the next copy of our REQ; 0 to give up. */
	u16 stale_pause_ms;
};

static inline struct cm_conn *to_cm_conn(struct ib_cm_id *id)
{
	return container_of(id, struct cm_conn, id);
}

static inline void cm_count(struct cm_device *dev, enum ibc_cm_counter counter)
{
	atomic_long_inc(&dev->counters[counter]);
}

/* main.c */
struct cm_device *cm_device_alloc(struct ib_device *ibdev);
void cm_device_drain(struct cm_device *dev);
struct cm_device *cm_device_of(struct ib_device *ibdev);

/* conn.c */
struct cm_conn *cm_conn_create(struct cm_device *dev, ib_cm_handler handler, void *context,
			       gfp_t gfp);
void cm_conn_put(struct cm_conn *conn);
void cm_conn_close(struct cm_conn *conn, int error);
bool cm_handler_enter(struct cm_conn *conn);
void cm_handler_leave(struct cm_conn *conn);
void cm_schedule_delivery(struct cm_conn *conn);

/* names.c */
void cm_name_add(struct cm_conn *conn, const struct cm_key *key);
struct cm_conn *cm_name_claim(struct cm_conn *conn, const struct cm_key *key);
void cm_name_drop(struct cm_conn *conn, enum cm_name_kind kind);
struct cm_conn *cm_name_find(struct cm_device *dev, const struct cm_key *key);
void cm_choose_local_id(struct cm_conn *conn);
int cm_claim_local_qp(struct cm_conn *conn, u32 qpn);

/* listen.c */
struct cm_conn *cm_listener_enter(struct cm_device *dev, __be64 service_id, const struct net *net);
bool cm_listener_release(struct cm_conn *conn);

/* route.c */
int cm_origin_init(struct cm_origin *origin, struct cm_port *port,
		   const struct ib_mad_recv_wc *received);
struct cm_route *cm_route_back(struct cm_device *dev, const struct cm_origin *origin);
struct cm_route *cm_route_along(struct cm_device *dev, struct sa_path_rec *path,
				const struct ib_gid_attr *sgid, const struct net *net);
void cm_route_put(struct cm_route *route);
bool cm_route_leads_to(const struct cm_route *route, const struct cm_address *address);
void cm_route_send(struct cm_route *route, const struct cm_mad *mad);
void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *done);

/* alternate.c */
void cm_path_of_lap(const struct cm_conn *conn, const struct cm_mad *mad, struct sa_path_rec *path);
int cm_receive_lap(struct cm_conn *conn, const struct cm_mad *mad);

/* receive.c */
void cm_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		struct ib_mad_recv_wc *received);

#endif
