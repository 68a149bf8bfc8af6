/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * An InfiniBand subnet: nodes, their ports, and the cables between them. An adapter
 * that is attached is an RDMA device too. All other nodes only answer management.
 *
 * A packet travels the whole way in its sender's context, under RCU, and takes no lock
 * of the fabric's: each value that it reads on the way is one word, stored whole.
 *
 * Locks, outermost first:
 *	fabric_mutex	which nodes and cables exist, and what is attached
 *	a QP's locks	held by whoever sends a MAD
 *	fabric_lock	all that cables and subnet managers change. Disables interrupts.
 *
 * Nodes end all together. Their devices go first, and then the traps, after which
 * no packet is on its way and none can start.
 */
#ifndef SHCA_FABRIC_H
#define SHCA_FABRIC_H

#include <linux/nospec.h>
#include <rdma/ib_smi.h>

#include "softhca/link/path.h"
#include "softhca/pma.h"
#include "softhca/transport/burst.h"

struct shca_qp;

#define FABRIC_PKEYS		64
/* What a switch can enforce on each of its outer ports. */
#define FABRIC_SWITCH_PKEYS	32
#define FABRIC_GUIDS		8
#define FABRIC_MULTICAST_LID	0xc000
#define FABRIC_MULTICAST_LIDS	4096
#define FABRIC_PERMISSIVE_LID	0xffff
#define FABRIC_NO_PORT		0xff
#define FABRIC_DEFAULT_PREFIX	0xfe80000000000000
/* In PortInfo's code: VL0 to VL7. */
#define FABRIC_VL_CAP		4
#define FABRIC_CAPABILITIES2	(IB_PORT_LINK_WIDTH_2X_SUP | IB_PORT_LINK_SPEED_HDR_SUP | \
				 IB_PORT_LINK_SPEED_NDR_SUP)

#define PKEY_FULL		0x8000

/* What a subnet manager writes in blocks. One that it has not written has its default. */
enum fabric_table {
	FABRIC_UNICAST,
	FABRIC_MULTICAST,
	FABRIC_SL_TO_VL,
	FABRIC_VL_ARBITRATION,
	FABRIC_TABLES
};

enum fabric_trap {
	FABRIC_TRAP_LINK,
	FABRIC_TRAP_CAPABILITIES,
	FABRIC_TRAP_DESCRIPTION,
};

/* One end of a link: masks of IB_WIDTH_* and of IB_SPEED_*. */
struct fabric_rates {
	u8 widths;
	u8 speeds;
};

/* What only a port with an address has: an adapter's, or a switch's port 0. */
struct fabric_endpoint {
	struct fabric_port *port;
	__be64 prefix;
	__be64 guids[FABRIC_GUIDS];
	u32 capabilities;
	u16 lid;
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 subnet_timeout;

	u8 mkey_protection;
	__be64 mkey;
	u16 mkey_lease;
	bool lease_runs;
	unsigned long lease_end;
	u16 mkey_violations;
	atomic_t pkey_violations;
	atomic_t qkey_violations;

	/* A bit for each enum fabric_trap that the SM has not repressed. */
	u8 traps;
	u8 trap_tries;
	__be64 trap_tid;
	struct list_head trapping;
};

struct fabric_port {
	struct fabric_node *node;
	/* The far end of the cable, also while that is @pulled. */
	struct fabric_port *peer;
	/* Of all the ports of a switch, that of its port 0. */
	struct fabric_endpoint *end;
	u8 number;
	/* enum ib_port_state */
	u8 state;
	u8 mtu;
	u8 operational_vls;
	bool checks_pkey_in;
	bool checks_pkey_out;
	bool pulled;
	bool disabled;
	/* Of SOFTHCA_FABRIC_ALL_LOST packets that arrive. */
	u32 loss;
	atomic64_t counters[SHCA_PORT_COUNTERS];
	u16 pkeys[FABRIC_PKEYS];

	struct fabric_rates supported, enabled, active;
	/* These fields of PortInfo are only remembered. */
	u8 link_down_default;
	u8 vl_high_limit;
	u8 init_type_reply;
	u8 head_of_queue;
	u8 error_thresholds;
};

struct fabric_node {
	/* Changes under fabric_lock. */
	struct shca_device __rcu *dev;
	/* enum softhca_node_type */
	u8 type;
	u8 port_count;
	u16 unicast_top;
	struct xarray tables[FABRIC_TABLES];

	u32 index;
	__be64 guid;
	__be64 system_guid;
	u32 vendor_id;
	u16 device_id;
	bool enhanced;
	bool port_state_changed;
	u8 life_time;
	char name[SOFTHCA_FABRIC_MAX_TEXT + 1];
	/* Not always terminated. */
	char description[IB_DEVICE_NODE_DESC_MAX];

	struct fabric_endpoint *ends;
	/* By number. Only a switch uses port 0. */
	struct fabric_port ports[];
};

/* A burst on its way. The link decides nothing, but noise may cut the burst short. */
struct fabric_trip {
	struct shca_path path;
	struct shca_burst *burst;
	/* On VL15, to or from QP0. */
	bool management;
	/* Of all its packets. */
	u32 words;
};

extern struct mutex fabric_mutex;
extern spinlock_t fabric_lock;
extern struct xarray fabric_nodes;

static inline bool fabric_is_switch(const struct fabric_node *node)
{
	return node->type == SOFTHCA_NODE_SWITCH;
}

/* Null if there is none. */
static inline struct fabric_port *fabric_port(struct fabric_node *node, u32 number)
{
	if (number > node->port_count || (!number && !fabric_is_switch(node)))
		return NULL;
	return &node->ports[array_index_nospec(number, node->port_count + 1)];
}

/* The port that speaks for @port. */
static inline struct fabric_port *fabric_end_port(struct fabric_port *port)
{
	return fabric_is_switch(port->node) ? port->node->ports : port;
}

#define fabric_for_each_port(node, port)						\
	for ((port) = (node)->ports + !fabric_is_switch(node);				\
	     (port) <= (node)->ports + (node)->port_count; (port)++)

static inline void fabric_count(struct fabric_port *port, int counter, u32 amount)
{
	atomic64_add(amount, &port->counters[counter]);
}

static inline union ib_gid fabric_gid(const struct fabric_endpoint *end, u32 index)
{
	return (union ib_gid){ .global = { READ_ONCE(end->prefix), READ_ONCE(end->guids[index]) } };
}

/* node.c; these need fabric_mutex. */
struct fabric_node *fabric_node_alloc(u8 type, u8 port_count);
int fabric_node_add(struct fabric_node *node);
void fabric_destroy(void);

/* cable.c; the first two need fabric_mutex. */
int fabric_plug(struct fabric_port *port, struct fabric_port *peer, struct fabric_rates rates);
int fabric_set_pulled(struct fabric_port *port, bool pulled);
/* These two need fabric_lock. */
void fabric_train(struct fabric_port *port);
void fabric_set_state(struct fabric_port *port, enum ib_port_state state);
u8 fabric_physical_state(const struct fabric_port *port);
struct fabric_rates fabric_rates_up_to(u8 lanes, enum softhca_link_speed speed);
u8 fabric_best_width(u8 widths);

/* forward.c; these return the port where the trip has arrived, or null if it is lost. */
struct fabric_port *fabric_cross(struct fabric_port *out, struct fabric_trip *trip);
struct fabric_port *fabric_route(struct fabric_port *from, struct fabric_trip *trip);
void fabric_flood(struct fabric_port *from, struct fabric_trip *trip,
		  void (*arrive)(struct fabric_port *in, struct fabric_trip *trip));
void fabric_measure(struct fabric_trip *trip);
/* The index of an entry that lets @pkey in, or -ENOENT. */
int fabric_find_pkey(const struct fabric_port *port, u16 pkey);

/* link.c */
void fabric_hand_over(struct fabric_port *in, struct fabric_trip *trip, struct shca_qp *requester);

/* mads.c */
void fabric_manage(struct fabric_port *in, struct fabric_trip *trip);
void fabric_send_smp(struct fabric_port *from, const struct ib_smp *smp, u16 dlid);
/* As process_mad(), but the answer takes the request's place. */
int fabric_serve(struct fabric_port *in, struct ib_mad *mad, bool check_mkey);

/* sma.c, port_info.c and tables.c. An attribute's handler returns the answer's status. */
struct fabric_request {
	struct fabric_port *in;
	u32 modifier;
	/* Null for a Get. */
	const void *given;
	/* Zeroed. */
	void *answer;
	/* The request lacks the M_Key, and must not learn it. */
	bool stranger;
};

int fabric_serve_smp(struct fabric_port *in, struct ib_smp *smp, bool check_mkey);
u16 fabric_port_info(const struct fabric_request *request);
u16 fabric_vendor_port_info(const struct fabric_request *request);
u16 fabric_unicast_table(const struct fabric_request *request);
u16 fabric_multicast_table(const struct fabric_request *request);
u16 fabric_sl_to_vl_table(const struct fabric_request *request);
u16 fabric_vl_arbitration_table(const struct fabric_request *request);

/* What the tables say. These need RCU. */
u8 fabric_next_port(struct fabric_node *node, u16 dlid);
bool fabric_floods(struct fabric_node *node, u16 mlid, u8 number);
u8 fabric_vl(struct fabric_port *in, struct fabric_port *out, u8 sl);
void fabric_tables_free(struct fabric_node *node);

/* trap.c; the first two need fabric_lock. */
void fabric_raise_trap(struct fabric_port *port, enum fabric_trap trap);
void fabric_repress_trap(struct fabric_port *port, __be64 tid);
void fabric_traps_stop(void);

/* adapter.c */
struct ib_device *fabric_get_device(struct fabric_node *node);
int fabric_attach(struct fabric_node *node, const char *name);
int fabric_detach(struct fabric_node *node);
/* Tells the port's device, if it has one. Needs fabric_lock. */
void fabric_announce(struct fabric_port *port, enum ib_event_type event);

#endif
