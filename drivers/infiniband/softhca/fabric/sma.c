// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The subnet management agent of every node, and its simpler attributes. */

#include <linux/bitfield.h>

#include "fabric.h"

#define CLASS_VERSION		1
#define VENDOR_PORT_INFO	cpu_to_be16(0xff90)
#define PKEYS_IN_BLOCK		(IB_SMP_DATA_SIZE / sizeof(__be16))

enum mkey_protection {
	MKEY_READABLE,
	MKEY_HIDDEN,
};

struct switch_info {
	__be16 unicast_capacity;
	__be16 random_capacity;
	__be16 multicast_capacity;
	__be16 unicast_top;
	u8 default_ports[3];
	u8 life_state;
#define SWITCH_LIFE_TIME	GENMASK(7, 3)
#define SWITCH_STATE_CHANGED	BIT(2)
	__be16 lids_per_port;
	__be16 pkey_capacity;
	u8 abilities;
#define SWITCH_CHECKS_PKEYS	(BIT(7) | BIT(6))
#define SWITCH_ENHANCED		BIT(3)
} __packed;

static u16 node_description(const struct fabric_request *request)
{
	memcpy(request->answer, request->in->node->description, IB_DEVICE_NODE_DESC_MAX);
	return 0;
}

static u16 node_info(const struct fabric_request *request)
{
	const struct fabric_node *node = request->in->node;

	*(struct ib_node_info *)request->answer = (struct ib_node_info){
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = CLASS_VERSION,
		.node_type = node->type,
		.num_ports = node->port_count,
		.sys_guid = node->system_guid,
		.node_guid = node->guid,
		.port_guid = request->in->end->guids[0],
		.partition_cap = cpu_to_be16(FABRIC_PKEYS),
		.device_id = cpu_to_be16(node->device_id),
		.local_port_num = request->in->number,
		.vendor_id = { node->vendor_id >> 16, node->vendor_id >> 8, node->vendor_id },
	};
	return 0;
}

static u16 switch_info(const struct fabric_request *request)
{
	const struct switch_info *given = request->given;
	struct fabric_node *node = request->in->node;
	bool valid = !given || be16_to_cpu(given->unicast_top) < FABRIC_MULTICAST_LID;

	if (given && valid) {
		WRITE_ONCE(node->unicast_top, be16_to_cpu(given->unicast_top));
		node->life_time = FIELD_GET(SWITCH_LIFE_TIME, given->life_state);
		if (given->life_state & SWITCH_STATE_CHANGED)
			node->port_state_changed = false;
	}
	*(struct switch_info *)request->answer = (struct switch_info){
		.unicast_capacity = cpu_to_be16(FABRIC_MULTICAST_LID),
		.multicast_capacity = cpu_to_be16(FABRIC_MULTICAST_LIDS),
		.unicast_top = cpu_to_be16(node->unicast_top),
		.life_state = FIELD_PREP(SWITCH_LIFE_TIME, node->life_time) |
			      FIELD_PREP(SWITCH_STATE_CHANGED, node->port_state_changed),
		.pkey_capacity = cpu_to_be16(FABRIC_SWITCH_PKEYS),
		.abilities = SWITCH_CHECKS_PKEYS | FIELD_PREP(SWITCH_ENHANCED, node->enhanced),
	};
	return valid ? 0 : IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
}

/* The first GUID is the port's own for good. */
static u16 guid_info(const struct fabric_request *request)
{
	struct fabric_endpoint *end = request->in->end;
	const __be64 *given = request->given;
	bool changed = false;

	if (request->modifier)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	for (int i = 1; given && i < FABRIC_GUIDS; i++) {
		changed |= end->guids[i] != given[i];
		WRITE_ONCE(end->guids[i], given[i]);
	}
	if (changed)
		fabric_announce(request->in, IB_EVENT_GID_CHANGE);
	memcpy(request->answer, end->guids, sizeof(end->guids));
	return 0;
}

static u16 pkey_table(const struct fabric_request *request)
{
	u32 first = lower_16_bits(request->modifier) * PKEYS_IN_BLOCK;
	struct fabric_port *port = request->in;
	const __be16 *given = request->given;
	__be16 *answer = request->answer;
	bool changed = false;

	if (fabric_is_switch(port->node))
		port = fabric_port(port->node, upper_16_bits(request->modifier));
	if (!port || first >= (port == fabric_end_port(port) ? FABRIC_PKEYS : FABRIC_SWITCH_PKEYS))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	for (int i = 0; i < PKEYS_IN_BLOCK; i++) {
		u16 *entry = &port->pkeys[first + i];

		if (given && *entry != be16_to_cpu(given[i])) {
			WRITE_ONCE(*entry, be16_to_cpu(given[i]));
			changed = true;
		}
		answer[i] = cpu_to_be16(*entry);
	}
	if (changed)
		fabric_announce(port, IB_EVENT_PKEY_CHANGE);
	return 0;
}

static const struct subnet_attribute {
	__be16 id;
	u16 (*serve)(const struct fabric_request *request);
	bool writable;
	bool of_switches;
} attributes[] = {
	{ IB_SMP_ATTR_NODE_DESC,		node_description },
	{ IB_SMP_ATTR_NODE_INFO,		node_info },
	{ IB_SMP_ATTR_GUID_INFO,		guid_info,			true },
	{ IB_SMP_ATTR_PORT_INFO,		fabric_port_info,		true },
	{ VENDOR_PORT_INFO,			fabric_vendor_port_info,	true },
	{ IB_SMP_ATTR_PKEY_TABLE,		pkey_table,			true },
	{ IB_SMP_ATTR_SL_TO_VL_TABLE,		fabric_sl_to_vl_table,		true },
	{ IB_SMP_ATTR_VL_ARB_TABLE,		fabric_vl_arbitration_table,	true },
	{ IB_SMP_ATTR_SWITCH_INFO,		switch_info,			true, true },
	{ IB_SMP_ATTR_LINEAR_FORWARD_TABLE,	fabric_unicast_table,		true, true },
	{ IB_SMP_ATTR_MCAST_FORWARD_TABLE,	fabric_multicast_table,		true, true },
};

static u16 serve_attribute(__be16 id, const struct fabric_request *request)
{
	for (const struct subnet_attribute *at = attributes; at < attributes + ARRAY_SIZE(attributes);
	     at++)
		if (at->id == id && (at->writable || !request->given) &&
		    (!at->of_switches || fabric_is_switch(request->in->node)))
			return at->serve(request);
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}

/*
 * Whether a request without the port's M_Key is served. The first refusal starts a
 * lease. If the manager does not show that it is alive before that ends, the key
 * becomes readable, so that another can take over.
 */
static bool serves_stranger(struct fabric_endpoint *end, const struct ib_smp *smp)
{
	if (end->lease_runs && time_after(jiffies, end->lease_end)) {
		end->lease_runs = false;
		end->mkey_protection = MKEY_READABLE;
	}
	if (smp->method == IB_MGMT_METHOD_GET && end->mkey_protection <= MKEY_HIDDEN)
		return true;

	if (end->mkey_violations < U16_MAX)
		end->mkey_violations++;
	if (end->mkey_lease && !end->lease_runs) {
		end->lease_runs = true;
		end->lease_end = jiffies + (unsigned long)end->mkey_lease * HZ;
	}
	return false;
}

static int serve_smp(struct fabric_port *in, struct ib_smp *smp, bool check_mkey)
{
	const int consumed = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	struct fabric_request request = { in, be32_to_cpu(smp->attr_mod), .answer = smp->data };
	u8 given[IB_SMP_DATA_SIZE] __aligned(8);
	struct fabric_endpoint *end = in->end;
	u16 status;

	if (check_mkey && end->mkey && smp->mkey != end->mkey) {
		if (!serves_stranger(end, smp))
			return consumed;
		request.stranger = end->mkey_protection == MKEY_HIDDEN;
	} else {
		end->lease_runs = false;
	}
	if (smp->method == IB_MGMT_METHOD_TRAP_REPRESS) {
		fabric_repress_trap(in, smp->tid);
		return consumed;
	}

	if (smp->method == IB_MGMT_METHOD_SET)
		request.given = memcpy(given, smp->data, sizeof(given));
	memset(smp->data, 0, sizeof(smp->data));
	status = smp->class_version == CLASS_VERSION ? serve_attribute(smp->attr_id, &request) :
						       IB_MGMT_MAD_STATUS_BAD_VERSION;
	smp->method = IB_MGMT_METHOD_GET_RESP;
	smp->status = cpu_to_be16(status);
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		smp->status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

int fabric_serve_smp(struct fabric_port *in, struct ib_smp *smp, bool check_mkey)
{
	unsigned long flags;
	int result;

	/* The rest is for a subnet manager. */
	if (smp->attr_id == IB_SMP_ATTR_SM_INFO ||
	    (smp->method != IB_MGMT_METHOD_GET && smp->method != IB_MGMT_METHOD_SET &&
	     smp->method != IB_MGMT_METHOD_TRAP_REPRESS))
		return IB_MAD_RESULT_SUCCESS;

	spin_lock_irqsave(&fabric_lock, flags);
	result = serve_smp(in, smp, check_mkey);
	spin_unlock_irqrestore(&fabric_lock, flags);
	return result;
}
