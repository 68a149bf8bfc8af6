// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The fabric's nodes, from their making to the end of all. */

#include "fabric.h"

#define LINK_DOWN_POLLS	2

#define CAPABILITIES	(IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP | \
			 IB_PORT_EXTENDED_SPEEDS_SUP | IB_PORT_CAP_MASK2_SUP |		\
			 IB_PORT_CAP_MASK_NOTICE_SUP | IB_PORT_OTHER_LOCAL_CHANGES_SUP)
#define ADAPTER_CAPABILITIES (IB_PORT_AUTO_MIGR_SUP | IB_PORT_CLIENT_REG_SUP)

DEFINE_MUTEX(fabric_mutex);
DEFINE_SPINLOCK(fabric_lock);
DEFINE_XARRAY(fabric_nodes);

static u32 port_total;

static void init_port(struct fabric_node *node, struct fabric_port *port)
{
	port->node = node;
	port->number = port - node->ports;
	port->end = &node->ends[fabric_is_switch(node) ? 0 : port->number - 1];
	port->state = IB_PORT_DOWN;
	port->mtu = IB_MTU_4096;
	port->operational_vls = FABRIC_VL_CAP;
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->link_down_default = LINK_DOWN_POLLS;
	port->supported = fabric_rates_up_to(4, SOFTHCA_SPEED_EDR);
	port->enabled = port->supported;
	port->active = (struct fabric_rates){ IB_WIDTH_4X, port->number ? IB_SPEED_SDR : IB_SPEED_EDR };
	if (port != fabric_end_port(port))
		return;

	port->end->port = port;
	port->end->prefix = cpu_to_be64(FABRIC_DEFAULT_PREFIX);
	port->end->capabilities = CAPABILITIES | (fabric_is_switch(node) ? 0 : ADAPTER_CAPABILITIES);
	INIT_LIST_HEAD(&port->end->trapping);
}

/* The caller says who the node is, and then adds it. */
struct fabric_node *fabric_node_alloc(u8 type, u8 port_count)
{
	size_t ends = type == SOFTHCA_NODE_SWITCH ? 1 : port_count;
	struct fabric_node *node;
	struct fabric_port *port;

	node = kvzalloc(struct_size(node, ports, port_count + 1) + ends * sizeof(*node->ends),
			GFP_KERNEL_ACCOUNT);
	if (!node)
		return NULL;

	node->type = type;
	node->port_count = port_count;
	node->ends = (struct fabric_endpoint *)&node->ports[port_count + 1];
	for (int table = 0; table < FABRIC_TABLES; table++)
		xa_init(&node->tables[table]);
	fabric_for_each_port(node, port)
		init_port(node, port);
	return node;
}

/* Frees the node if it fails. */
int fabric_node_add(struct fabric_node *node)
{
	int err = -ENOSPC;

	lockdep_assert_held(&fabric_mutex);

	/* A base port 0 has no states for a manager to step through. */
	if (fabric_is_switch(node))
		node->ports[0].state = node->enhanced ? IB_PORT_INIT : IB_PORT_ACTIVE;
	if (port_total + node->port_count <= SOFTHCA_FABRIC_MAX_PORTS)
		err = xa_insert(&fabric_nodes, node->index, node, GFP_KERNEL_ACCOUNT);
	if (err) {
		kvfree(node);
		return err == -EBUSY ? -EEXIST : err;
	}
	port_total += node->port_count;
	return 0;
}

void fabric_destroy(void)
{
	struct fabric_node *node;
	unsigned long index;

	lockdep_assert_held(&fabric_mutex);

	xa_for_each(&fabric_nodes, index, node)
		fabric_detach(node);
	fabric_traps_stop();
	xa_for_each(&fabric_nodes, index, node) {
		fabric_tables_free(node);
		kvfree(node);
		cond_resched();
	}
	xa_destroy(&fabric_nodes);
	port_total = 0;
}
