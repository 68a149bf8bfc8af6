// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The way of packets over links and through switches, and what each port counts of them. */

#include <linux/random.h>

#include "softhca/link/wire.h"
#include "fabric.h"
#include "link.h"

#define LRH_SIZE	8
/* Wrong tables can make a loop. On hardware the packet's life time ends it. */
#define MAX_HOPS	64
#define MAX_FLOOD_DEPTH	32
#define MAX_FLOOD_LINKS	SOFTHCA_FABRIC_MAX_NODES

static u32 packet_size(const struct shca_burst *burst, u8 position, u32 payload)
{
	return shca_wire_packet_size(shca_wire_opcode(burst, position), payload);
}

void fabric_measure(struct fabric_trip *trip)
{
	const struct shca_burst *burst = trip->burst;
	u32 full = burst->packets - 1, last = shca_burst_length(burst) - full * burst->stride;
	u32 size = burst->packets * (LRH_SIZE + (trip->path.ib.global ? sizeof(struct ib_grh) : 0));

	if (full)
		size += packet_size(burst, burst->flags & SHCA_FIRST, burst->stride) +
			(full - 1) * packet_size(burst, 0, burst->stride);
	size += packet_size(burst, burst->flags & (full ? SHCA_LAST : SHCA_FIRST | SHCA_LAST), last);
	trip->words = size / 4;
}

static struct fabric_port *lose(struct fabric_port *port, int counter, struct fabric_trip *trip)
{
	fabric_count(port, counter, trip->burst->packets);
	return NULL;
}

/* Partition 0 is none: it marks an unused entry. */
static int find_entry(const struct fabric_port *port, u16 entry)
{
	for (int i = 0; (entry & ~PKEY_FULL) && i < FABRIC_PKEYS; i++)
		if (READ_ONCE(port->pkeys[i]) == entry)
			return i;
	return -ENOENT;
}

/* Two limited members cannot talk to each other. */
int fabric_find_pkey(const struct fabric_port *port, u16 pkey)
{
	int index = find_entry(port, pkey | PKEY_FULL);

	return index >= 0 || !(pkey & PKEY_FULL) ? index : find_entry(port, pkey & ~PKEY_FULL);
}

/* A switch's table repeats that of the adapter, which may claim no more than it was given. */
static bool may_enter_switch(const struct fabric_port *port, u16 pkey)
{
	return find_entry(port, pkey | PKEY_FULL) >= 0 || find_entry(port, pkey) >= 0;
}

/* Cuts the burst short of the first packet that is garbled. False if nothing is left. */
static bool survives_noise(struct fabric_port *in, struct fabric_trip *trip, u32 loss)
{
	u32 intact = 0;

	while (intact < trip->burst->packets && get_random_u32() % SOFTHCA_FABRIC_ALL_LOST >= loss)
		intact++;
	if (intact == trip->burst->packets)
		return true;

	fabric_count(in, SOFTHCA_SYMBOL_ERRORS, 1);
	fabric_count(in, SOFTHCA_RCV_ERRORS, 1);
	if (intact) {
		shca_burst_keep(trip->burst, intact);
		fabric_measure(trip);
	}
	return intact;
}

static bool is_multicast(u16 lid)
{
	return lid >= FABRIC_MULTICAST_LID && lid != FABRIC_PERMISSIVE_LID;
}

static bool fits_link(const struct fabric_port *out, const struct shca_burst *burst)
{
	return min(burst->stride, shca_burst_length(burst)) <= 128U << READ_ONCE(out->mtu);
}

/* Takes the trip over the link of @out. */
struct fabric_port *fabric_cross(struct fabric_port *out, struct fabric_trip *trip)
{
	bool multicast = is_multicast(trip->path.ib.dlid), data = !trip->management;
	struct fabric_port *in = READ_ONCE(out->peer);
	u16 pkey = trip->path.ib.pkey;
	u32 loss;

	if (!in || READ_ONCE(out->state) < (data ? IB_PORT_ACTIVE : IB_PORT_INIT) ||
	    !fits_link(out, trip->burst))
		return lose(out, SOFTHCA_XMIT_DISCARDS, trip);
	if (data && READ_ONCE(out->checks_pkey_out) && fabric_find_pkey(out, pkey) < 0)
		return lose(out, SOFTHCA_XMIT_CONSTRAINT_ERRORS, trip);

	fabric_count(out, SHCA_XMIT_WORDS, trip->words);
	fabric_count(out, multicast ? SHCA_XMIT_MULTICAST : SHCA_XMIT_UNICAST, trip->burst->packets);
	fabric_count(in, SHCA_RCV_WORDS, trip->words);
	fabric_count(in, multicast ? SHCA_RCV_MULTICAST : SHCA_RCV_UNICAST, trip->burst->packets);

	loss = READ_ONCE(in->loss);
	if (loss && !survives_noise(in, trip, loss))
		return NULL;
	if (data && READ_ONCE(in->state) < IB_PORT_ARMED)
		return lose(in, SOFTHCA_RCV_ERRORS, trip);
	if (data && READ_ONCE(in->checks_pkey_in) && !may_enter_switch(in, pkey))
		return lose(in, SOFTHCA_RCV_CONSTRAINT_ERRORS, trip);
	return in;
}

/* As fabric_cross(), for what has come by @in of the same node, and needs a lane. */
static struct fabric_port *relay(struct fabric_port *in, struct fabric_port *out,
				 struct fabric_trip *trip)
{
	/* The codes stand for 1, 2, 4 and 8 lanes. */
	if (!trip->management &&
	    fabric_vl(in, out, trip->path.ib.sl) >= BIT(READ_ONCE(out->operational_vls) - 1))
		return lose(in, in == out ? SOFTHCA_XMIT_DISCARDS : SOFTHCA_RCV_RELAY_ERRORS, trip);
	return fabric_cross(out, trip);
}

static bool has_lid(const struct fabric_port *port, u16 lid)
{
	const struct fabric_endpoint *end = port->end;

	return lid && !((lid ^ READ_ONCE(end->lid)) >> READ_ONCE(end->lmc));
}

static struct fabric_port *way_out(struct fabric_port *in, u16 dlid)
{
	struct fabric_port *out = fabric_port(in->node, fabric_next_port(in->node, dlid));

	return out == in ? NULL : out;
}

struct fabric_port *fabric_route(struct fabric_port *from, struct fabric_trip *trip)
{
	u16 dlid = trip->path.ib.dlid;
	struct fabric_port *in = from;

	if (dlid == FABRIC_PERMISSIVE_LID)
		return trip->management ? fabric_cross(from, trip) :
					  lose(from, SOFTHCA_XMIT_DISCARDS, trip);
	if (has_lid(from, dlid))
		return trip->management || READ_ONCE(from->state) == IB_PORT_ACTIVE ? from :
		       lose(from, SOFTHCA_XMIT_DISCARDS, trip);
	if (!fabric_is_switch(from->node))
		in = relay(from, from, trip);

	for (int hops = 0; in && fabric_is_switch(in->node); hops++) {
		struct fabric_port *out = way_out(in, dlid);

		if (!out || hops == MAX_HOPS)
			return lose(in, SOFTHCA_RCV_RELAY_ERRORS, trip);
		if (!out->number)
			break;
		in = relay(in, out, trip);
	}
	return !in || has_lid(in, dlid) ? in : lose(in, SOFTHCA_RCV_RELAY_ERRORS, trip);
}

/* Follows the tables alone, and counts nothing. */
struct shca_device *shca_fabric_peer(struct shca_device *dev, const struct shca_path *path)
{
	struct fabric_port *in = &dev->node->ports[path->ib.port];

	if (!has_lid(in, path->ib.dlid))
		in = READ_ONCE(in->peer);
	for (int hops = 0; in && fabric_is_switch(in->node) && hops < MAX_HOPS; hops++) {
		struct fabric_port *out = way_out(in, path->ib.dlid);

		in = out ? READ_ONCE(out->peer) : NULL;
	}
	return in ? rcu_dereference(in->node->dev) : NULL;
}

/* Calls @arrive for each port of an adapter that the multicast tables lead a datagram to. */
void fabric_flood(struct fabric_port *from, struct fabric_trip *trip,
		  void (*arrive)(struct fabric_port *in, struct fabric_trip *trip))
{
	/* The switches on the way here, and the last port that each has considered. */
	struct fabric_port *entered[MAX_FLOOD_DEPTH], *in = relay(from, from, trip);
	u8 tried[MAX_FLOOD_DEPTH];
	int depth = 0, links = 0;

	while (in || depth) {
		if (in && !fabric_is_switch(in->node)) {
			arrive(in, trip);
		} else if (in && (depth == MAX_FLOOD_DEPTH || links >= MAX_FLOOD_LINKS)) {
			lose(in, SOFTHCA_RCV_RELAY_ERRORS, trip);
		} else if (in) {
			entered[depth] = in;
			tried[depth++] = 0;
		}

		for (in = NULL; !in && depth;) {
			struct fabric_port *at = entered[depth - 1];
			struct fabric_port *out = fabric_port(at->node, ++tried[depth - 1]);

			if (!out) {
				depth--;
			} else if (out != at &&
				   fabric_floods(at->node, trip->path.ib.dlid, out->number)) {
				in = relay(at, out, trip);
				links++;
			}
		}
	}
}
