// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that build, change and show the fabric. */

#include <linux/ctype.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "fabric.h"
#include "link.h"

#define ATTR(name)		SOFTHCA_FABRIC_##name
#define DEFAULT_DEVICE_NAME	"softib%d"
#define MAX_VENDOR_ID		0xffffff

static struct genl_family family;

static const struct nla_policy policy[SOFTHCA_FABRIC_ATTRIBUTES] = {
	[ATTR(NODE)] = NLA_POLICY_MAX(NLA_U32, SOFTHCA_FABRIC_MAX_NODES - 1),
	[ATTR(TYPE)] = NLA_POLICY_RANGE(NLA_U8, SOFTHCA_NODE_ADAPTER, SOFTHCA_NODE_ROUTER),
	[ATTR(NAME)] = { .type = NLA_NUL_STRING, .len = SOFTHCA_FABRIC_MAX_TEXT },
	[ATTR(DESCRIPTION)] = { .type = NLA_NUL_STRING, .len = SOFTHCA_FABRIC_MAX_TEXT },
	[ATTR(GUID)] = { .type = NLA_U64 },
	[ATTR(SYSTEM_GUID)] = { .type = NLA_U64 },
	[ATTR(VENDOR_ID)] = { .type = NLA_U32 },
	[ATTR(DEVICE_ID)] = { .type = NLA_U16 },
	[ATTR(PORT_COUNT)] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTHCA_FABRIC_MAX_SWITCH_PORTS),
	[ATTR(PORT_GUIDS)] = { .type = NLA_BINARY, .len = SOFTHCA_FABRIC_MAX_END_PORTS * sizeof(u64) },
	[ATTR(ENHANCED)] = { .type = NLA_FLAG },
	[ATTR(DEVICE)] = { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[ATTR(PORT)] = NLA_POLICY_MIN(NLA_U8, 1),
	[ATTR(PEER_NODE)] = NLA_POLICY_MAX(NLA_U32, SOFTHCA_FABRIC_MAX_NODES - 1),
	[ATTR(PEER_PORT)] = NLA_POLICY_MIN(NLA_U8, 1),
	[ATTR(LANES)] = { .type = NLA_U8 },
	[ATTR(SPEED)] = NLA_POLICY_MAX(NLA_U8, SOFTHCA_SPEEDS - 1),
	[ATTR(LOSS)] = { .type = NLA_U32 },
	[ATTR(COUNTER)] = NLA_POLICY_MAX(NLA_U8, SOFTHCA_ERROR_COUNTERS - 1),
	[ATTR(AMOUNT)] = { .type = NLA_U32 },
};

/* The attributes that each command needs, and those that it may have besides. */
#define HAS(name)	BIT(ATTR(name))
#define A_PORT		(HAS(NODE) | HAS(PORT))
#define A_CABLE		(HAS(PEER_NODE) | HAS(PEER_PORT) | HAS(LANES) | HAS(SPEED))
#define AN_ERROR	(HAS(COUNTER) | HAS(AMOUNT))

static u32 given_attributes(const struct genl_info *info)
{
	u32 given = 0;

	for (int type = 0; type < SOFTHCA_FABRIC_ATTRIBUTES; type++)
		given |= info->attrs[type] ? BIT(type) : 0;
	return given;
}

static bool has_all_or_none(const struct genl_info *info, u32 group)
{
	u32 given = given_attributes(info) & group;

	return !given || given == group;
}

static struct fabric_node *find_node(struct genl_info *info, int type)
{
	return xa_load(&fabric_nodes, nla_get_u32(info->attrs[type]));
}

static struct fabric_port *find_port(struct genl_info *info, int node_type, int port_type)
{
	struct fabric_node *node = find_node(info, node_type);

	return node ? fabric_port(node, nla_get_u8(info->attrs[port_type])) : NULL;
}

static int add_node(struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	u8 type = nla_get_u8(attrs[ATTR(TYPE)]), ports = nla_get_u8(attrs[ATTR(PORT_COUNT)]);
	size_t ends = type == SOFTHCA_NODE_SWITCH ? 1 : ports;
	u64 guids[SOFTHCA_FABRIC_MAX_END_PORTS];
	struct fabric_node *node;

	if (nla_len(attrs[ATTR(PORT_GUIDS)]) != ends * sizeof(u64) ||
	    nla_get_u32(attrs[ATTR(VENDOR_ID)]) > MAX_VENDOR_ID || !nla_get_u64(attrs[ATTR(GUID)]))
		return -EINVAL;
	nla_memcpy(guids, attrs[ATTR(PORT_GUIDS)], sizeof(guids));
	for (size_t i = 0; i < ends; i++)
		if (!guids[i])
			return -EINVAL;

	node = fabric_node_alloc(type, ports);
	if (!node)
		return -ENOMEM;
	node->index = nla_get_u32(attrs[ATTR(NODE)]);
	node->guid = cpu_to_be64(nla_get_u64(attrs[ATTR(GUID)]));
	node->system_guid = cpu_to_be64(nla_get_u64(attrs[ATTR(SYSTEM_GUID)]));
	node->vendor_id = nla_get_u32(attrs[ATTR(VENDOR_ID)]);
	node->device_id = nla_get_u16(attrs[ATTR(DEVICE_ID)]);
	node->enhanced = nla_get_flag(attrs[ATTR(ENHANCED)]);
	nla_strscpy(node->name, attrs[ATTR(NAME)], sizeof(node->name));
	nla_memcpy(node->description, attrs[ATTR(DESCRIPTION)], sizeof(node->description));
	for (size_t i = 0; i < ends; i++)
		node->ends[i].guids[0] = cpu_to_be64(guids[i]);
	return fabric_node_add(node);
}

static int plug(struct genl_info *info)
{
	struct fabric_port *port = find_port(info, ATTR(NODE), ATTR(PORT)), *peer;
	struct fabric_rates rates;

	if (!has_all_or_none(info, A_CABLE))
		return -EINVAL;
	if (!info->attrs[ATTR(PEER_NODE)])
		return port ? fabric_set_pulled(port, false) : -ENOENT;

	peer = find_port(info, ATTR(PEER_NODE), ATTR(PEER_PORT));
	if (!port || !peer)
		return -ENOENT;
	rates = fabric_rates_up_to(nla_get_u8(info->attrs[ATTR(LANES)]),
				   nla_get_u8(info->attrs[ATTR(SPEED)]));
	return port != peer && rates.widths ? fabric_plug(port, peer, rates) : -EINVAL;
}

static int pull(struct genl_info *info)
{
	struct fabric_port *port = find_port(info, ATTR(NODE), ATTR(PORT));

	return port ? fabric_set_pulled(port, true) : -ENOENT;
}

/* It becomes a folder in sysfs, and the stock core would take a % for a format. */
static bool is_device_name(const char *name)
{
	if (!isalnum(*name))
		return false;
	while (isalnum(*name) || *name == '_' || *name == '-' || *name == '.')
		name++;
	return !*name;
}

static int attach(struct genl_info *info)
{
	struct fabric_node *node = find_node(info, ATTR(NODE));
	struct nlattr *name = info->attrs[ATTR(DEVICE)];

	if (name && !is_device_name(nla_data(name)))
		return -EINVAL;
	return node ? fabric_attach(node, name ? nla_data(name) : DEFAULT_DEVICE_NAME) : -ENOENT;
}

static int detach(struct genl_info *info)
{
	struct fabric_node *node = find_node(info, ATTR(NODE));

	return node ? fabric_detach(node) : -ENOENT;
}

static int inject(struct genl_info *info)
{
	struct fabric_port *port = find_port(info, ATTR(NODE), ATTR(PORT));
	struct nlattr *loss = info->attrs[ATTR(LOSS)], *counter = info->attrs[ATTR(COUNTER)];

	if (!has_all_or_none(info, AN_ERROR) || (loss && nla_get_u32(loss) > SOFTHCA_FABRIC_ALL_LOST))
		return -EINVAL;
	if (!port)
		return -ENOENT;
	if (loss)
		WRITE_ONCE(port->loss, nla_get_u32(loss));
	if (counter)
		fabric_count(port, nla_get_u8(counter), nla_get_u32(info->attrs[ATTR(AMOUNT)]));
	return 0;
}

static int destroy(struct genl_info *info)
{
	fabric_destroy();
	return 0;
}

static const struct {
	int (*run)(struct genl_info *info);
	u32 needed, optional;
} commands[] = {
	[SOFTHCA_FABRIC_ADD_NODE] = { add_node, GENMASK(ATTR(PORT_GUIDS), ATTR(NODE)), HAS(ENHANCED) },
	[SOFTHCA_FABRIC_PLUG] = { plug, A_PORT, A_CABLE },
	[SOFTHCA_FABRIC_PULL] = { pull, A_PORT },
	[SOFTHCA_FABRIC_ATTACH] = { attach, HAS(NODE), HAS(DEVICE) },
	[SOFTHCA_FABRIC_DETACH] = { detach, HAS(NODE) },
	[SOFTHCA_FABRIC_INJECT] = { inject, A_PORT, HAS(LOSS) | AN_ERROR },
	[SOFTHCA_FABRIC_DESTROY] = { destroy },
};

static int run_command(struct sk_buff *skb, struct genl_info *info)
{
	const typeof(*commands) *command = &commands[info->genlhdr->cmd];

	if ((given_attributes(info) & ~command->optional) != command->needed) {
		GENL_SET_ERR_MSG(info, "an attribute is missing, or is not for this command");
		return -EINVAL;
	}
	guard(mutex)(&fabric_mutex);
	return command->run(info);
}

static int put_guid(struct sk_buff *skb, int type, __be64 guid)
{
	return nla_put_u64_64bit(skb, type, be64_to_cpu(guid), ATTR(PAD));
}

static int put_node(struct sk_buff *skb, struct fabric_port *first)
{
	char description[SOFTHCA_FABRIC_MAX_TEXT + 1] = {};
	struct fabric_node *node = first->node;
	struct ib_device *ibdev = fabric_get_device(node);
	char device[IB_DEVICE_NAME_MAX] = {};

	if (ibdev) {
		memcpy(device, ibdev->name, sizeof(device) - 1);
		put_device(&ibdev->dev);
	}
	scoped_guard(spinlock_irqsave, &fabric_lock)
		memcpy(description, node->description, sizeof(node->description));

	return nla_put_u8(skb, ATTR(TYPE), node->type) ||
	       nla_put_u8(skb, ATTR(PORT_COUNT), node->port_count) ||
	       nla_put_string(skb, ATTR(NAME), node->name) ||
	       nla_put_string(skb, ATTR(DESCRIPTION), description) ||
	       put_guid(skb, ATTR(GUID), node->guid) ||
	       (ibdev && nla_put_string(skb, ATTR(DEVICE), device));
}

static int put_cable(struct sk_buff *skb, const struct fabric_port *port)
{
	u8 width = fabric_best_width(port->supported.widths);

	return nla_put_u32(skb, ATTR(PEER_NODE), port->peer->node->index) ||
	       nla_put_u8(skb, ATTR(PEER_PORT), port->peer->number) ||
	       nla_put_u8(skb, ATTR(LANES), ib_width_enum_to_int(width)) ||
	       nla_put_u8(skb, ATTR(SPEED), __fls(port->supported.speeds)) ||
	       (port->pulled && nla_put_flag(skb, ATTR(PULLED)));
}

static int put_port(struct sk_buff *skb, struct fabric_port *port)
{
	return nla_put_u8(skb, ATTR(PORT), port->number) ||
	       put_guid(skb, ATTR(GUID), port->end->guids[0]) ||
	       nla_put_u8(skb, ATTR(STATE), READ_ONCE(port->state)) ||
	       nla_put_u16(skb, ATTR(LID), READ_ONCE(port->end->lid)) ||
	       nla_put_u32(skb, ATTR(LOSS), port->loss) || (port->peer && put_cable(skb, port));
}

static bool put_message(struct sk_buff *skb, struct netlink_callback *cb, u8 command,
			struct fabric_port *port)
{
	void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
				   NLM_F_MULTI, command);

	if (!header)
		return false;
	if (nla_put_u32(skb, ATTR(NODE), port->node->index) ||
	    (command == SOFTHCA_FABRIC_GET_NODES ? put_node : put_port)(skb, port)) {
		genlmsg_cancel(skb, header);
		return false;
	}
	genlmsg_end(skb, header);
	return true;
}

static int dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	u8 command = ((struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd;
	long *next_node = &cb->args[0], *ports_done = &cb->args[1];
	struct fabric_node *node;
	unsigned long index;

	guard(mutex)(&fabric_mutex);
	xa_for_each_start(&fabric_nodes, index, node, *next_node) {
		int messages = command == SOFTHCA_FABRIC_GET_NODES ? 1 : node->port_count;

		for (; *ports_done < messages; ++*ports_done)
			if (!put_message(skb, cb, command, &node->ports[*ports_done + 1]))
				return skb->len;
		*next_node = index + 1;
		*ports_done = 0;
	}
	return skb->len;
}

#define CHANGE(name) { .cmd = SOFTHCA_FABRIC_##name, .doit = run_command, .flags = GENL_ADMIN_PERM }

static const struct genl_small_ops operations[] = {
	CHANGE(ADD_NODE), CHANGE(PLUG), CHANGE(PULL), CHANGE(ATTACH), CHANGE(DETACH),
	CHANGE(INJECT), CHANGE(DESTROY),
	{ .cmd = SOFTHCA_FABRIC_GET_NODES, .dumpit = dump },
	{ .cmd = SOFTHCA_FABRIC_GET_PORTS, .dumpit = dump },
};

static struct genl_family family = {
	.name = SOFTHCA_FABRIC_FAMILY,
	.version = SOFTHCA_FABRIC_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	/* Attaching calls every client of the core, which must not find generic netlink locked. */
	.parallel_ops = true,
	.policy = policy,
	.maxattr = SOFTHCA_FABRIC_ATTRIBUTES - 1,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

int shca_fabric_init(void)
{
	return genl_register_family(&family);
}

void shca_fabric_exit(void)
{
	genl_unregister_family(&family);
	guard(mutex)(&fabric_mutex);
	fabric_destroy();
}

MODULE_ALIAS_GENL_FAMILY(SOFTHCA_FABRIC_FAMILY);
