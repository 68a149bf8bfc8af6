// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <err.h>
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>

#include "kernel.h"

#define ATTR(name) SOFTHCA_FABRIC_##name

static struct nl_sock *channel;
static int family;

static void open_channel(void)
{
	channel = nl_socket_alloc();
	if (!channel || genl_connect(channel))
		errx(EXIT_FAILURE, "cannot open a netlink socket");
	family = genl_ctrl_resolve(channel, SOFTHCA_FABRIC_FAMILY);
	if (family < 0)
		errx(EXIT_FAILURE, "the driver is not loaded; try: modprobe softhca");
}

/* A message has a page of room, which none of ours can fill. */
static struct nl_msg *begin(enum softhca_fabric_command command, int flags, const struct node *node)
{
	struct nl_msg *message = nlmsg_alloc();

	if (!channel)
		open_channel();
	if (!message || !genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags, command,
				     SOFTHCA_FABRIC_VERSION))
		errx(EXIT_FAILURE, "out of memory");
	if (node)
		nla_put_u32(message, ATTR(NODE), node->index);
	return message;
}

static struct nl_msg *begin_on_port(enum softhca_fabric_command command,
				    const struct node_port *port)
{
	struct nl_msg *message = begin(command, 0, port->node);

	nla_put_u8(message, ATTR(PORT), port->number);
	return message;
}

/* libnl's own codes merge errnos that we must tell apart. */
static int note_errno(struct sockaddr_nl *from, struct nlmsgerr *answer, void *error)
{
	*(int *)error = -answer->error;
	return NL_STOP;
}

static int submit(struct nl_msg *message)
{
	static int error;

	error = EIO;
	nl_socket_modify_err_cb(channel, NL_CB_CUSTOM, note_errno, &error);
	return nl_send_sync(channel, message) < 0 ? error : 0;
}

int kernel_add_node(const struct node *node)
{
	struct nl_msg *message = begin(SOFTHCA_FABRIC_ADD_NODE, 0, node);
	bool is_switch = node->type == SOFTHCA_NODE_SWITCH;
	uint64_t guids[SOFTHCA_FABRIC_MAX_END_PORTS];
	int count = is_switch ? 1 : node->port_count;

	for (int i = 0; i < count; i++)
		guids[i] = node->ports[i + !is_switch].guid;
	nla_put_u8(message, ATTR(TYPE), node->type);
	nla_put_string(message, ATTR(NAME), node->name);
	nla_put_string(message, ATTR(DESCRIPTION), node->description);
	nla_put_u64(message, ATTR(GUID), node->guid);
	nla_put_u64(message, ATTR(SYSTEM_GUID), node->system_guid);
	nla_put_u32(message, ATTR(VENDOR_ID), node->vendor_id);
	nla_put_u16(message, ATTR(DEVICE_ID), node->device_id);
	nla_put_u8(message, ATTR(PORT_COUNT), node->port_count);
	nla_put(message, ATTR(PORT_GUIDS), count * sizeof(*guids), guids);
	if (node->enhanced)
		nla_put_flag(message, ATTR(ENHANCED));
	return submit(message);
}

int kernel_plug(const struct node_port *port, const struct node_port *peer, struct rate rate)
{
	struct nl_msg *message = begin_on_port(SOFTHCA_FABRIC_PLUG, port);

	if (peer) {
		nla_put_u32(message, ATTR(PEER_NODE), peer->node->index);
		nla_put_u8(message, ATTR(PEER_PORT), peer->number);
		nla_put_u8(message, ATTR(LANES), rate.lanes);
		nla_put_u8(message, ATTR(SPEED), rate.speed);
	}
	return submit(message);
}

int kernel_pull(const struct node_port *port)
{
	return submit(begin_on_port(SOFTHCA_FABRIC_PULL, port));
}

int kernel_attach(const struct node *node, const char *device)
{
	struct nl_msg *message = begin(SOFTHCA_FABRIC_ATTACH, 0, node);

	if (device)
		nla_put_string(message, ATTR(DEVICE), device);
	return submit(message);
}

int kernel_detach(const struct node *node)
{
	return submit(begin(SOFTHCA_FABRIC_DETACH, 0, node));
}

int kernel_set_loss(const struct node_port *port, uint32_t loss)
{
	struct nl_msg *message = begin_on_port(SOFTHCA_FABRIC_INJECT, port);

	nla_put_u32(message, ATTR(LOSS), loss);
	return submit(message);
}

int kernel_add_errors(const struct node_port *port, enum softhca_port_counter counter,
		      uint32_t amount)
{
	struct nl_msg *message = begin_on_port(SOFTHCA_FABRIC_INJECT, port);

	nla_put_u8(message, ATTR(COUNTER), counter);
	nla_put_u32(message, ATTR(AMOUNT), amount);
	return submit(message);
}

int kernel_destroy(void)
{
	return submit(begin(SOFTHCA_FABRIC_DESTROY, 0, NULL));
}

static void take_node(struct topology *topology, struct nlattr **attrs)
{
	struct node *node = topology_add(topology, nla_get_u32(attrs[ATTR(NODE)]),
					 nla_get_u8(attrs[ATTR(TYPE)]),
					 nla_get_u8(attrs[ATTR(PORT_COUNT)]));

	node->guid = nla_get_u64(attrs[ATTR(GUID)]);
	claim_guid(&topology->node_guids, &node->guid);
	nla_strlcpy(node->name, attrs[ATTR(NAME)], sizeof(node->name));
	nla_strlcpy(node->description, attrs[ATTR(DESCRIPTION)], sizeof(node->description));
	if (attrs[ATTR(DEVICE)])
		nla_strlcpy(node->device, attrs[ATTR(DEVICE)], sizeof(node->device));
}

/* Null if the fabric has changed since its nodes were read. */
static struct node_port *port_at(struct topology *topology, struct nlattr *index,
				 struct nlattr *number)
{
	struct node *node = index ? topology->nodes[nla_get_u32(index)] : NULL;

	return node && nla_get_u8(number) <= node->port_count ? &node->ports[nla_get_u8(number)] :
								NULL;
}

static void take_port(struct topology *topology, struct nlattr **attrs)
{
	struct node_port *port = port_at(topology, attrs[ATTR(NODE)], attrs[ATTR(PORT)]);

	if (!port)
		return;
	port->guid = nla_get_u64(attrs[ATTR(GUID)]);
	claim_guid(&topology->port_guids, &port->guid);
	port->state = nla_get_u8(attrs[ATTR(STATE)]);
	port->lid = nla_get_u16(attrs[ATTR(LID)]);
	port->loss = nla_get_u32(attrs[ATTR(LOSS)]);
	port->pulled = attrs[ATTR(PULLED)];
	port->peer = port_at(topology, attrs[ATTR(PEER_NODE)], attrs[ATTR(PEER_PORT)]);
}

static int take_message(struct nl_msg *message, void *topology)
{
	struct nlattr *attrs[SOFTHCA_FABRIC_ATTRIBUTES];

	if (genlmsg_parse(nlmsg_hdr(message), 0, attrs, SOFTHCA_FABRIC_ATTRIBUTES - 1, NULL))
		return -NLE_PARSE_ERR;
	(attrs[ATTR(PORT)] ? take_port : take_node)(topology, attrs);
	return NL_OK;
}

static void dump(enum softhca_fabric_command command, struct topology *topology)
{
	struct nl_msg *message = begin(command, NLM_F_DUMP, NULL);

	nl_socket_modify_cb(channel, NL_CB_VALID, NL_CB_CUSTOM, take_message, topology);
	errno = submit(message);
	if (errno)
		err(EXIT_FAILURE, "cannot read the fabric");
}

struct topology *kernel_topology(void)
{
	struct topology *topology = allocate(sizeof(*topology));

	dump(SOFTHCA_FABRIC_GET_NODES, topology);
	dump(SOFTHCA_FABRIC_GET_PORTS, topology);
	return topology;
}
