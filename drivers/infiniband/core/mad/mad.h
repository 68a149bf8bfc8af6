/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The MAD layer shares each of a port's management QPs among agents.
 *
 * Locking. All that changes in a QP, its agents, sends and receptions is under
 * mad_qp.lock, which disables interrupts since agents post from any context.
 * Handlers are called without it, from the CQ's work or the QP's timer, and
 * never from within ib_post_send_mad() or ib_modify_mad(). What cannot be done
 * under the lock is left on mad_qp.finished and .garbage for mad_settle().
 *
 * Lifetime. The adapter sees only the QP's own slots, which packets are copied
 * to and from. It does see a send's address handle, so a send is reported only
 * once none of its packets is in flight. Each send buffer and each running
 * handler holds its agent; unregistering ends the agent's sends and receptions
 * and waits for those holds. This layer is a device's first client and so the
 * last to be removed: by then only its own agent is left on a QP.
 */
#ifndef IBC_MAD_H
#define IBC_MAD_H

#include <linux/completion.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/timerqueue.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "core/security.h"
#include "exports.h"

/* Rings keep one entry free. QP0 has no transfers of many packets, and needs fewer. */
#define MAD_SEND_SLOTS		127
#define MAD_RECV_SLOTS		511
#define SMP_SEND_SLOTS		31
#define SMP_RECV_SLOTS		127

/* Segments that a sender may be ahead of our last acknowledgment. */
#define RMPP_WINDOW		64
/* What peers can make a QP remember: transfers, and segments of unfinished ones. */
#define RMPP_MAX_RECEPTIONS	1024
#define RMPP_MAX_SEGMENTS	SZ_128K

struct ib_smp;
struct mad_qp;
struct mad_slot;

/* One direction of a transaction. Compared as bytes, so it has no padding. */
struct mad_key {
	__be64 tid;
	u16 mgmt_class;
	u16 is_reply;
	/* The peer: a LID on InfiniBand, a GID on Ethernet, and none on a directed route. */
	u32 lid;
	union ib_gid gid;
};

/* A member of mad_qp.sends or .receptions. */
struct mad_entry {
	struct rb_node node;
	struct mad_key key;
};

struct mad_deadline {
	struct timerqueue_node node;
	/* Called under the QP's lock. */
	void (*expire)(struct mad_deadline *deadline);
};

struct mad_agent {
	struct ib_mad_agent public;
	struct mad_qp *qp;
	/* The requests that it gets. The OUI is zero outside the vendor classes. */
	struct ib_mad_reg_req claim;
	struct list_head sends;
	bool closing;
	refcount_t holds;
	struct completion released;
};

/**
 * struct mad_send - a send buffer
 * @buf: the agent's view
 * @agent: its owner
 * @remote_qpn: the destination QP
 * @pkey_index: the partition
 * @unique: posted by ibc_mad_post_unique()
 * @for_own_port: an SMP whose directed route has no hops
 * @pending: posted, and its outcome still open
 * @entry: in mad_qp.sends while pending
 * @agent_link: in mad_agent.sends while pending
 * @link: in mad_qp.ready or .finished, or empty
 * @deadline: runs while nothing is left to transmit and an answer is awaited
 * @holds: packets in flight, and a reply being delivered; they delay the report
 * @next: the segment to transmit next, from 1. A plain MAD is one segment.
 * @window: the last segment that may be transmitted now
 * @acked: the last segment that the peer has acknowledged
 * @retries: the agent's allowance: for the reply, and anew for each RMPP window
 * @reply_retries: how much of it went on waiting for the reply
 * @ack_retries: how much of it went on the current window
 * @wc: the outcome
 * @mad: the headers, then the data of all segments
 */
struct mad_send {
	struct ib_mad_send_buf buf;
	struct mad_agent *agent;
	u32 remote_qpn;
	u16 pkey_index;
	bool unique;
	bool for_own_port;
	bool pending;
	struct mad_entry entry;
	struct list_head agent_link;
	struct list_head link;
	struct mad_deadline deadline;
	u32 holds;
	u32 next;
	u32 window;
	u32 acked;
	u32 retries;
	u32 reply_retries;
	u32 ack_retries;
	struct ib_mad_send_wc wc;
	u8 mad[] __aligned(8);
};

struct mad_packet {
	struct ib_grh grh;
	union {
		struct ib_mad mad;
		struct ib_rmpp_mad rmpp;
		struct ib_vendor_mad vendor;
	};
};

/* A received MAD. The first segment of a message lists all, itself included. */
struct mad_recv {
	struct ib_mad_recv_wc public;
	struct ib_wc wc;
	struct mad_packet packet;
};

enum mad_qp_state {
	MAD_QP_DOWN,		/* not started yet, or being recovered */
	MAD_QP_RUNNING,
	MAD_QP_CLOSING,
};

struct mad_qp {
	struct ib_device *device;
	u32 port;
	enum ib_qp_type type;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *ibqp;
	/* Those for receiving come first. */
	struct mad_slot **slots;
	unsigned int recv_slots;
	unsigned int send_slots;
	/* The port's, by enum ibc_mad_drop. */
	atomic_long_t *drops;

	/* Guards all below. */
	spinlock_t lock;
	enum mad_qp_state state;
	struct list_head free_send_slots;
	/* Slots of both kinds that the adapter has. */
	unsigned int posted;
	/* A send has failed since the last start. */
	bool blamed;
	struct delayed_work recovery;

	/* By the upper half of their TIDs. */
	struct xarray agents;
	u32 next_hi_tid;
	/* Sends what this layer answers by itself. */
	struct mad_agent *replier;
	unsigned int replies;

	struct rb_root sends;
	/* Sends with a segment to transmit, which take turns. */
	struct list_head ready;
	struct list_head finished;
	/* Received MADs that never left the port. */
	struct list_head looped;

	struct rb_root receptions;
	/* Both oldest first. */
	struct list_head assembling;
	struct list_head assembled;
	unsigned int reception_count;
	unsigned int segment_count;
	/* Segments to free. */
	struct list_head garbage;

	struct timerqueue_head deadlines;
	struct delayed_work timer;
};

static inline struct mad_agent *to_mad_agent(struct ib_mad_agent *agent)
{
	return container_of(agent, struct mad_agent, public);
}

static inline bool mad_is_directed(const struct ib_mad_hdr *hdr)
{
	return hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline void mad_count_drop(struct mad_qp *qp, enum ibc_mad_drop reason)
{
	atomic_long_inc(&qp->drops[reason]);
}

static inline void mad_drop(struct mad_qp *qp, struct mad_recv *recv, enum ibc_mad_drop reason)
{
	mad_count_drop(qp, reason);
	kfree(recv);
}

static inline int mad_entry_compare(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct mad_entry, node)->key, sizeof(struct mad_key));
}

static inline bool mad_entry_less(struct rb_node *a, const struct rb_node *b)
{
	return mad_entry_compare(&rb_entry(a, struct mad_entry, node)->key, b) < 0;
}

/* The other direction of the same transaction. */
static inline struct mad_key mad_key_reverse(const struct mad_key *key)
{
	struct mad_key reverse = *key;

	reverse.is_reply = !key->is_reply;
	return reverse;
}

/* classes.c */
bool mad_class_is_vendor(u8 mgmt_class);
bool mad_class_is_subnet(u8 mgmt_class);
struct mad_key mad_key_of(const struct ib_mad_hdr *hdr);

/* client.c */
extern struct workqueue_struct *mad_timer_wq;
/* For work that may wait, for a neighbour or for the driver. */
extern struct workqueue_struct *mad_slow_wq;
bool mad_port_has(struct ib_device *device, u32 port, enum ib_qp_type type);
struct mad_qp *mad_qp_of(struct ib_device *device, u32 port, enum ib_qp_type type);

/* qp.c */
int mad_slots_init(void);
void mad_slots_exit(void);
struct mad_qp *mad_qp_create(struct ib_device *device, u32 port, enum ib_qp_type type,
			     atomic_long_t *drops);
void mad_qp_destroy(struct mad_qp *qp);
void mad_qp_transmit(struct mad_qp *qp);

/* directed.c */
int mad_smp_depart(struct ib_smp *smp, u32 port);
bool mad_smp_arrive(struct ib_smp *smp, u32 port);

/* deadline.c */
void mad_deadline_init(struct mad_deadline *deadline, void (*expire)(struct mad_deadline *));
void mad_deadline_set(struct mad_qp *qp, struct mad_deadline *deadline, u32 ms);
void mad_deadline_clear(struct mad_qp *qp, struct mad_deadline *deadline);
void mad_timer_update(struct mad_qp *qp);
void mad_timer_work(struct work_struct *work);
void mad_settle(struct mad_qp *qp);

/* agent.c */
struct ib_mad_agent *mad_agent_add(struct mad_qp *qp, const struct ib_mad_agent *template,
				   const struct ib_mad_reg_req *claim);
struct mad_agent *mad_agent_for(struct mad_qp *qp, const struct mad_packet *packet);
void mad_agent_hold(struct mad_agent *agent);
void mad_agent_release(struct mad_agent *agent);

/* send.c */
struct mad_send *mad_send_awaiting(struct mad_qp *qp, const struct mad_key *key);
bool mad_send_wants_reply(const struct mad_send *send);
void mad_send_next_packet(struct mad_send *send, struct mad_packet *packet);
void mad_send_advance(struct mad_send *send);
void mad_send_finish(struct mad_send *send, enum ib_wc_status status);
void mad_send_release(struct mad_send *send);

/* receive.c */
void mad_receive(struct mad_qp *qp, struct mad_recv *recv);
void mad_free_segments(struct list_head *segments);

/* reply.c */
int mad_replier_start(struct mad_qp *qp);
void mad_reply(struct mad_qp *qp, const struct mad_recv *to, const struct ib_mad *mad);

/* rmpp.c */
void rmpp_build_segment(const struct mad_send *send, u32 number, struct ib_rmpp_mad *segment);
void rmpp_answer(struct mad_qp *qp, const struct mad_recv *to, u8 type, u8 status, u32 segment,
		 u32 window);
void rmpp_abort(struct mad_qp *qp, const struct mad_recv *to, u8 status);
u8 rmpp_check_header(const struct ib_rmpp_hdr *hdr);
void rmpp_steer_send(struct mad_send *send, const struct mad_recv *recv);

/* rmpp_receive.c */
struct mad_recv *rmpp_receive(struct mad_agent *agent, const struct mad_key *key,
			      struct mad_recv *recv, struct mad_send *request);
u32 rmpp_turn_around(struct mad_qp *qp, const struct mad_key *key);
void rmpp_forget_agent(struct mad_agent *agent);

#endif
