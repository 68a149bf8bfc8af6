// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Forwarding and lane tables. A block takes memory once it differs from its default,
 * and then changes in place: a packet reads one byte of it, old or new.
 */

#include <linux/bitfield.h>

#include "fabric.h"

#define LIDS_IN_BLOCK		IB_SMP_DATA_SIZE
/* A multicast block has a mask of 16 ports for each of 32 LIDs. */
#define MLIDS_IN_BLOCK		32
#define PORTS_IN_MASK		16
#define MLID_BLOCKS		(FABRIC_MULTICAST_LIDS / MLIDS_IN_BLOCK)

/* The parts of attribute modifiers. */
#define MASK_POSITION		GENMASK(31, 28)
#define MLID_BLOCK		GENMASK(8, 0)
#define INPUT_PORT		GENMASK(15, 8)
#define OUTPUT_PORT		GENMASK(7, 0)
#define ARBITRATION_BLOCK	GENMASK(31, 16)

enum { LOW_PRIORITY_BLOCK = 1, HIGH_PRIORITY_BLOCK = 3 };

static const struct {
	u8 size;
	u8 unwritten;
} blocks[FABRIC_TABLES] = {
	[FABRIC_UNICAST] = { IB_SMP_DATA_SIZE, FABRIC_NO_PORT },
	[FABRIC_MULTICAST] = { IB_SMP_DATA_SIZE },
	[FABRIC_SL_TO_VL] = { 8 },
	[FABRIC_VL_ARBITRATION] = { 16 },
};

static u8 read_byte(struct fabric_node *node, enum fabric_table table, u32 index, u32 offset)
{
	const u8 *block = xa_load(&node->tables[table], index);

	return block ? READ_ONCE(block[offset]) : blocks[table].unwritten;
}

static bool write_block(struct fabric_node *node, enum fabric_table table, u32 index,
			const u8 *given)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	u8 *block = xa_load(&node->tables[table], index);
	size_t size = blocks[table].size;

	lockdep_assert_held(&fabric_lock);

	for (size_t i = 0; block && i < size; i++)
		WRITE_ONCE(block[i], given[i]);
	if (block || !memchr_inv(given, blocks[table].unwritten, size))
		return true;

	block = kmemdup(given, size, gfp);
	if (block && !xa_err(xa_store(&node->tables[table], index, block, gfp)))
		return true;
	kfree(block);
	return false;
}

static u16 serve_block(const struct fabric_request *request, enum fabric_table table, u32 index)
{
	struct fabric_node *node = request->in->node;
	bool done = !request->given || write_block(node, table, index, request->given);
	const u8 *block = xa_load(&node->tables[table], index);

	if (block)
		memcpy(request->answer, block, blocks[table].size);
	else
		memset(request->answer, blocks[table].unwritten, blocks[table].size);
	return done ? 0 : IB_MGMT_MAD_STATUS_BUSY;
}

void fabric_tables_free(struct fabric_node *node)
{
	unsigned long index;
	void *block;

	for (int table = 0; table < FABRIC_TABLES; table++) {
		xa_for_each(&node->tables[table], index, block)
			kfree(block);
		xa_destroy(&node->tables[table]);
	}
}

u16 fabric_unicast_table(const struct fabric_request *request)
{
	if (request->modifier >= FABRIC_MULTICAST_LID / LIDS_IN_BLOCK)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	return serve_block(request, FABRIC_UNICAST, request->modifier);
}

u8 fabric_next_port(struct fabric_node *node, u16 dlid)
{
	if (dlid > READ_ONCE(node->unicast_top))
		return FABRIC_NO_PORT;
	return read_byte(node, FABRIC_UNICAST, dlid / LIDS_IN_BLOCK, dlid % LIDS_IN_BLOCK);
}

u16 fabric_multicast_table(const struct fabric_request *request)
{
	u32 position = FIELD_GET(MASK_POSITION, request->modifier);
	u32 block = FIELD_GET(MLID_BLOCK, request->modifier);

	if (block >= MLID_BLOCKS || position > request->in->node->port_count / PORTS_IN_MASK)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	return serve_block(request, FABRIC_MULTICAST, position * MLID_BLOCKS + block);
}

bool fabric_floods(struct fabric_node *node, u16 mlid, u8 number)
{
	u32 group = mlid - FABRIC_MULTICAST_LID, bit = number % PORTS_IN_MASK;
	u32 index = number / PORTS_IN_MASK * MLID_BLOCKS + group / MLIDS_IN_BLOCK;
	/* The masks are big-endian. */
	u32 offset = group % MLIDS_IN_BLOCK * 2 + (bit < BITS_PER_BYTE);

	return group < FABRIC_MULTICAST_LIDS &&
	       read_byte(node, FABRIC_MULTICAST, index, offset) & BIT(bit % BITS_PER_BYTE);
}

/* An adapter's port has one map, that from itself to itself. */
static u32 map_index(const struct fabric_port *in, const struct fabric_port *out)
{
	return in->number * (in->node->port_count + 1) + out->number;
}

static struct fabric_port *named_port(const struct fabric_request *request, u8 number)
{
	struct fabric_node *node = request->in->node;

	return fabric_is_switch(node) ? fabric_port(node, number) : request->in;
}

u16 fabric_sl_to_vl_table(const struct fabric_request *request)
{
	struct fabric_port *in = named_port(request, FIELD_GET(INPUT_PORT, request->modifier));
	struct fabric_port *out = named_port(request, FIELD_GET(OUTPUT_PORT, request->modifier));

	if (!in || !out)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	return serve_block(request, FABRIC_SL_TO_VL, map_index(in, out));
}

u8 fabric_vl(struct fabric_port *in, struct fabric_port *out, u8 sl)
{
	u8 pair;

	/* Few subnets have any, and this is asked at each hop. */
	if (xa_empty(&in->node->tables[FABRIC_SL_TO_VL]))
		return 0;
	pair = read_byte(in->node, FABRIC_SL_TO_VL, map_index(in, out), sl / 2);
	return sl % 2 ? pair & 0xf : pair >> 4;
}

/* No packet ever waits for a link, so the weights are only remembered. */
u16 fabric_vl_arbitration_table(const struct fabric_request *request)
{
	struct fabric_port *port = named_port(request, FIELD_GET(OUTPUT_PORT, request->modifier));
	u32 block = FIELD_GET(ARBITRATION_BLOCK, request->modifier);

	if (!port || (block != LOW_PRIORITY_BLOCK && block != HIGH_PRIORITY_BLOCK))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	return serve_block(request, FABRIC_VL_ARBITRATION,
			   port->number * 2 + (block == HIGH_PRIORITY_BLOCK));
}
