// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* NETLINK_RDMA: a socket in each namespace, and the checks that every request goes through. */

#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <net/netns/generic.h>
#include <net/sock.h>

#include "core/stages.h"
#include "netlink.h"

enum command_flags {
	/* Needs CAP_NET_ADMIN in the first user namespace. */
	ADMIN = BIT(0),
	NEEDS_DEVICE = BIT(1),
	NEEDS_PORT = BIT(2),
	REPLIES = BIT(3),
	/* The handler decides what the root of the namespace's owner may do. */
	DELEGABLE = BIT(4),
};

struct command {
	int (*handle)(struct ibc_nl_request *request);
	unsigned int flags;
	/* Answers NLM_F_DUMP by calling @handle for each of several objects. */
	int (*dump)(struct ibc_nl_request *request, struct netlink_callback *cb);
	enum rdma_restrack_type type;
};

static int dump_devices(struct ibc_nl_request *request, struct netlink_callback *cb);
static int dump_ports(struct ibc_nl_request *request, struct netlink_callback *cb);
static int dump_objects(struct ibc_nl_request *request, struct netlink_callback *cb);

#define OBJECTS(type) { ibc_nl_get_objects, NEEDS_DEVICE | REPLIES, dump_objects, type }

static const struct command commands[RDMA_NLDEV_NUM_OPS] = {
	[RDMA_NLDEV_CMD_GET] = { ibc_nl_get_device, NEEDS_DEVICE | REPLIES, dump_devices },
	[RDMA_NLDEV_CMD_SET] = { ibc_nl_set_device, NEEDS_DEVICE | ADMIN | DELEGABLE },
	[RDMA_NLDEV_CMD_NEWLINK] = { ibc_nl_new_link, ADMIN | DELEGABLE },
	[RDMA_NLDEV_CMD_DELLINK] = { ibc_nl_delete_link, NEEDS_DEVICE | ADMIN | DELEGABLE },
	[RDMA_NLDEV_CMD_PORT_GET] = { ibc_nl_get_port, NEEDS_PORT | REPLIES, dump_ports },
	[RDMA_NLDEV_CMD_SYS_GET] = { ibc_nl_get_system, REPLIES },
	[RDMA_NLDEV_CMD_SYS_SET] = { ibc_nl_set_system, ADMIN },
	[RDMA_NLDEV_CMD_GET_CHARDEV] = { ibc_nl_get_chardev, REPLIES },
	[RDMA_NLDEV_CMD_STAT_GET] = { ibc_nl_get_counters, NEEDS_PORT | REPLIES },
	[RDMA_NLDEV_CMD_RES_GET] = { ibc_nl_count_objects, NEEDS_DEVICE | REPLIES, dump_devices },
	[RDMA_NLDEV_CMD_RES_PD_GET] = OBJECTS(RDMA_RESTRACK_PD),
	[RDMA_NLDEV_CMD_RES_CQ_GET] = OBJECTS(RDMA_RESTRACK_CQ),
	[RDMA_NLDEV_CMD_RES_QP_GET] = OBJECTS(RDMA_RESTRACK_QP),
	[RDMA_NLDEV_CMD_RES_CM_ID_GET] = OBJECTS(RDMA_RESTRACK_CM_ID),
	[RDMA_NLDEV_CMD_RES_MR_GET] = OBJECTS(RDMA_RESTRACK_MR),
	[RDMA_NLDEV_CMD_RES_CTX_GET] = OBJECTS(RDMA_RESTRACK_CTX),
	[RDMA_NLDEV_CMD_RES_SRQ_GET] = OBJECTS(RDMA_RESTRACK_SRQ),
};

#define STRING_OF(size) { .type = NLA_NUL_STRING, .len = (size) - 1 }

/* Handlers read the value of no other attribute. */
static const struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_DEV_INDEX] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_PORT_INDEX] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_NET_NS_FD] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_RES_PDN] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_RES_CQN] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_RES_LQPN] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_RES_CM_IDN] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_RES_MRN] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_RES_CTXN] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_RES_SRQN] = NLA_POLICY_EXACT_LEN(sizeof(u32)),
	[RDMA_NLDEV_ATTR_DEV_DIM] = NLA_POLICY_EXACT_LEN(sizeof(u8)),
	[RDMA_NLDEV_SYS_ATTR_NETNS_MODE] = NLA_POLICY_EXACT_LEN(sizeof(u8)),
	[RDMA_NLDEV_ATTR_DEV_NAME] = STRING_OF(IB_DEVICE_NAME_MAX),
	[RDMA_NLDEV_ATTR_NDEV_NAME] = STRING_OF(IFNAMSIZ),
	[RDMA_NLDEV_ATTR_LINK_TYPE] = STRING_OF(IFNAMSIZ),
	[RDMA_NLDEV_ATTR_CHARDEV_TYPE] = STRING_OF(RDMA_NLDEV_ATTR_CHARDEV_TYPE_SIZE),
};

static unsigned int socket_id __read_mostly;

static const struct command *command_of(const struct nlmsghdr *header)
{
	return &commands[array_index_nospec(RDMA_NL_GET_OP(header->nlmsg_type),
					    ARRAY_SIZE(commands))];
}

/* Asks only where it matters, since security modules log each refusal. */
static bool is_privileged(const struct sk_buff *skb, const struct nlmsghdr *header)
{
	const struct command *command = command_of(header);
	bool has_keys = command->handle == ibc_nl_get_objects &&
			(command->type == RDMA_RESTRACK_PD || command->type == RDMA_RESTRACK_MR);

	return (command->flags & ADMIN || has_keys) && netlink_capable(skb, CAP_NET_ADMIN);
}

/* Parses a request and finds what it names. Whatever the result, request_end() follows. */
static int request_begin(struct ibc_nl_request *request, const struct nlmsghdr *header)
{
	const struct nlattr *device, *port;

	request->type = command_of(header)->type;
	request->attrs = kmalloc_array(RDMA_NLDEV_ATTR_MAX, sizeof(*request->attrs), GFP_KERNEL);
	if (!request->attrs)
		return -ENOMEM;
	/* Newer tools send attributes that this kernel does not know. */
	if (nlmsg_parse_deprecated(header, 0, request->attrs, RDMA_NLDEV_ATTR_MAX - 1, policy,
				   request->extack))
		return -EINVAL;

	device = request->attrs[RDMA_NLDEV_ATTR_DEV_INDEX];
	if (device) {
		unsigned long index = nla_get_u32(device);

		request->ibdev = ibc_device_get_next(request->net, &index);
		if (!request->ibdev || index != nla_get_u32(device))
			return -EINVAL;
	}
	port = request->attrs[RDMA_NLDEV_ATTR_PORT_INDEX];
	if (port) {
		request->port = nla_get_u32(port);
		if (!device || !rdma_is_port_valid(request->ibdev, request->port))
			return -EINVAL;
	}
	return 0;
}

static void request_end(struct ibc_nl_request *request)
{
	if (request->ibdev)
		ib_device_put(request->ibdev);
	kfree(request->attrs);
}

/* Appends one whole message to the reply, or nothing. */
static int put_answer(struct ibc_nl_request *request, const struct sk_buff *skb,
		      const struct nlmsghdr *header, int flags)
{
	struct nlmsghdr *answer = nlmsg_put(request->reply, NETLINK_CB(skb).portid,
					    header->nlmsg_seq, header->nlmsg_type, 0, flags);
	int err;

	if (!answer)
		return -EMSGSIZE;
	err = command_of(header)->handle(request);
	if (err)
		nlmsg_cancel(request->reply, answer);
	else
		nlmsg_end(request->reply, answer);
	return err;
}

static int dump_devices(struct ibc_nl_request *request, struct netlink_callback *cb)
{
	struct ibc_nl_request each = *request;
	unsigned long index = cb->args[0];
	int err = 0;

	while (!err && (each.ibdev = ibc_device_get_next(each.net, &index))) {
		err = put_answer(&each, cb->skb, cb->nlh, NLM_F_MULTI);
		ib_device_put(each.ibdev);
		if (!err)
			cb->args[0] = ++index;
	}
	return err;
}

static int dump_ports(struct ibc_nl_request *request, struct netlink_callback *cb)
{
	if (!request->ibdev)
		return -EINVAL;
	for (request->port = rdma_start_port(request->ibdev) + cb->args[0];
	     request->port <= rdma_end_port(request->ibdev); request->port++, cb->args[0]++) {
		int err = put_answer(request, cb->skb, cb->nlh, NLM_F_MULTI);

		if (err)
			return err;
	}
	return 0;
}

static int dump_objects(struct ibc_nl_request *request, struct netlink_callback *cb)
{
	int err;

	if (!request->ibdev)
		return -EINVAL;
	request->cursor = &cb->args[0];
	err = put_answer(request, cb->skb, cb->nlh, NLM_F_MULTI);
	return err == -ENODATA ? 0 : err;
}

/* Called for each buffer of a dump, until it returns 0 or an error. */
static int dump_some(struct sk_buff *reply, struct netlink_callback *cb)
{
	struct ibc_nl_request request = {
		.net = sock_net(reply->sk),
		.privileged = is_privileged(cb->skb, cb->nlh),
		.extack = cb->extack,
		.reply = reply,
	};
	int err = request_begin(&request, cb->nlh) ?: command_of(cb->nlh)->dump(&request, cb);

	request_end(&request);
	return !err || (err == -EMSGSIZE && reply->len) ? reply->len : err;
}

static int run(struct ibc_nl_request *request, struct sk_buff *skb, const struct nlmsghdr *header)
{
	const struct command *command = command_of(header);
	int err;

	if ((command->flags & NEEDS_DEVICE && !request->ibdev) ||
	    (command->flags & NEEDS_PORT && !request->attrs[RDMA_NLDEV_ATTR_PORT_INDEX]))
		return -EINVAL;
	if (!(command->flags & REPLIES))
		return command->handle(request);

	request->reply = nlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!request->reply)
		return -ENOMEM;
	err = put_answer(request, skb, header, 0);
	if (err) {
		nlmsg_free(request->reply);
		return err;
	}
	return nlmsg_unicast(skb->sk, request->reply, NETLINK_CB(skb).portid);
}

static int receive_message(struct sk_buff *skb, struct nlmsghdr *header,
			   struct netlink_ext_ack *extack)
{
	struct ibc_nl_request request = { .net = sock_net(skb->sk), .extack = extack };
	struct netlink_dump_control dump = { .dump = dump_some };
	const struct command *command;
	int err;

	if (RDMA_NL_GET_CLIENT(header->nlmsg_type) != RDMA_NL_NLDEV ||
	    RDMA_NL_GET_OP(header->nlmsg_type) >= ARRAY_SIZE(commands))
		return -EINVAL;
	command = command_of(header);
	if (!command->handle)
		return -EOPNOTSUPP;
	request.privileged = is_privileged(skb, header);
	if (command->flags & ADMIN && !request.privileged &&
	    !(command->flags & DELEGABLE && ibc_nl_delegates() &&
	      netlink_net_capable(skb, CAP_NET_ADMIN)))
		return -EPERM;

	/* In a request that changes something, the same bits mean "replace" and "exclusive". */
	if (command->flags & REPLIES && header->nlmsg_flags & NLM_F_DUMP)
		return command->dump ? netlink_dump_start(skb->sk, skb, header, &dump) : -EOPNOTSUPP;

	err = request_begin(&request, header) ?: run(&request, skb, header);
	request_end(&request);
	return err;
}

static void receive(struct sk_buff *skb)
{
	netlink_rcv_skb(skb, receive_message);
}

static int __net_init socket_open(struct net *net)
{
	struct netlink_kernel_cfg config = { .input = receive };
	struct sock **sock = net_generic(net, socket_id);

	*sock = netlink_kernel_create(net, NETLINK_RDMA, &config);
	return *sock ? 0 : -ENOMEM;
}

static void __net_exit socket_close(struct net *net)
{
	netlink_kernel_release(*(struct sock **)net_generic(net, socket_id));
}

static struct pernet_operations socket_ops = {
	.init = socket_open,
	.exit = socket_close,
	.id = &socket_id,
	.size = sizeof(struct sock *),
};

int ibc_netlink_init(void)
{
	return register_pernet_subsys(&socket_ops);
}

void ibc_netlink_exit(void)
{
	unregister_pernet_subsys(&socket_ops);
}

MODULE_ALIAS_NET_PF_PROTO(PF_NETLINK, NETLINK_RDMA);
MODULE_ALIAS_RDMA_NETLINK(RDMA_NL_NLDEV, 5);
