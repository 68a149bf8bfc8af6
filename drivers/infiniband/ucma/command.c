// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The door: all that user space points to is measured and copied here. */

#include <linux/nospec.h>
#include <linux/pagemap.h>

#include "ucma.h"

#define AT(field)	offsetof(struct ucma_call, field)
#define SIZE(field)	sizeof_field(struct ucma_call, field)

/* Older programs send, and have room for, less than the whole. */
struct ucma_sizes {
	u16 least;
	u16 whole;
};

struct ucma_command {
	int (*on_file)(struct ucma_file *file, struct ucma_call *call);
	/* The id is locked meanwhile, and its device has not been removed. */
	int (*on_id)(struct ucma_id *id, struct ucma_call *call);
	struct ucma_sizes in;
	struct ucma_sizes out;
	/* Offsets in struct ucma_call. */
	u16 id;
	u16 response;
};

#define UP_TO(end, whole)	{ AT(whole.end) - AT(whole), SIZE(whole) }
#define ALL(whole)		{ SIZE(whole), SIZE(whole) }
#define ON_FILE(body, run)	.on_file = run, .in = ALL(in.body)
#define ON_ID(body, run)	.on_id = run, .id = AT(in.body.id), .in = ALL(in.body)
#define ON_ID_ECE(body, run)	.on_id = run, .id = AT(in.body.id), .in = UP_TO(ece, in.body)
#define RESPONSE(body, ...)	.response = AT(in.body.response), .out = __VA_ARGS__

static const struct ucma_command ucma_commands[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = {
		ON_FILE(create, ucma_create_id), RESPONSE(create, ALL(out.number))
	},
	[RDMA_USER_CM_CMD_DESTROY_ID] = {
		ON_FILE(destroy, ucma_destroy_id), RESPONSE(destroy, ALL(out.number))
	},
	[RDMA_USER_CM_CMD_MIGRATE_ID] = {
		ON_FILE(migrate, ucma_migrate_id), RESPONSE(migrate, ALL(out.number))
	},
	[RDMA_USER_CM_CMD_GET_EVENT] = {
		ON_FILE(event, ucma_get_event), RESPONSE(event, UP_TO(reserved, out.event))
	},
	[RDMA_USER_CM_CMD_SET_OPTION] = { ON_ID(option, ucma_set_option) },

	[RDMA_USER_CM_CMD_BIND] = { ON_ID(bind, ucma_bind) },
	[RDMA_USER_CM_CMD_BIND_IP] = { ON_ID(bind_ip, ucma_bind_ip) },
	[RDMA_USER_CM_CMD_RESOLVE_ADDR] = { ON_ID(resolve, ucma_resolve_addr) },
	[RDMA_USER_CM_CMD_RESOLVE_IP] = { ON_ID(resolve_ip, ucma_resolve_ip) },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { ON_ID(route, ucma_resolve_route) },
	[RDMA_USER_CM_CMD_LISTEN] = { ON_ID(listen, ucma_listen) },
	[RDMA_USER_CM_CMD_CONNECT] = { ON_ID_ECE(connect, ucma_connect) },
	[RDMA_USER_CM_CMD_ACCEPT] = { ON_ID_ECE(accept, ucma_accept) },
	[RDMA_USER_CM_CMD_REJECT] = { ON_ID(reject, ucma_reject) },
	[RDMA_USER_CM_CMD_NOTIFY] = { ON_ID(notify, ucma_notify) },
	[RDMA_USER_CM_CMD_DISCONNECT] = { ON_ID(disconnect, ucma_disconnect) },

	[RDMA_USER_CM_CMD_QUERY] = {
		ON_ID(query, ucma_query), RESPONSE(query, { 0, SIZE(out.addr) })
	},
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = {
		ON_ID(query, ucma_query_route), RESPONSE(query, UP_TO(ibdev_index, out.route))
	},
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = {
		ON_ID(qp_attr, ucma_init_qp_attr), RESPONSE(qp_attr, ALL(out.qp_attr))
	},

	[RDMA_USER_CM_CMD_JOIN_MCAST] = {
		ON_ID(join, ucma_join), RESPONSE(join, ALL(out.number))
	},
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = {
		ON_ID(join_ip, ucma_join_ip), RESPONSE(join_ip, ALL(out.number))
	},
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = {
		ON_FILE(destroy, ucma_leave), RESPONSE(destroy, ALL(out.number))
	},
};

#define FIELD(type, call, offset)	(*(const type *)((const void *)(call) + (offset)))

static int run_on_id(struct ucma_file *file, const struct ucma_command *command,
		     struct ucma_call *call)
{
	const struct rdma_ucm_set_option *option = &call->in.option;
	struct ucma_id *id;
	int error;

	if (call->hdr.cmd == RDMA_USER_CM_CMD_SET_OPTION) {
		if (option->optlen > sizeof(call->value))
			return -EINVAL;
		if (copy_from_user(&call->value, u64_to_user_ptr(option->optval), option->optlen))
			return -EFAULT;
	}

	id = ucma_id_lock(&ucma_ids, file, FIELD(u32, call, command->id));
	if (IS_ERR(id))
		return PTR_ERR(id);
	error = id->removed ? -ENXIO : command->on_id(id, call);
	ucma_id_unlock(id);
	return error;
}

static int run(const struct ucma_command *command, struct ucma_call *call)
{
	void __user *response = u64_to_user_ptr(FIELD(u64, call, command->response));
	struct ucma_file *file = call->filp->private_data;
	int error;

	/* A bad address must not cost the caller an event, or the handle of a new id. */
	call->out_size = min(call->hdr.out, command->out.whole);
	if (fault_in_writeable(response, call->out_size))
		return -EFAULT;
	error = command->on_file ? command->on_file(file, call) : run_on_id(file, command, call);
	if (!error && call->out_size && copy_to_user(response, &call->out, call->out_size))
		return -EFAULT;
	return error;
}

ssize_t ucma_write(struct file *filp, const char __user *buffer, size_t length, loff_t *pos)
{
	const struct ucma_command *command;
	struct ucma_call call;
	struct rdma_ucm_cmd_hdr *hdr = &call.hdr;

	/* Else a privileged program could be tricked into writing a command. */
	if (!ib_safe_file_access(filp))
		return -EACCES;
	if (length < sizeof(*hdr))
		return -EINVAL;
	memset(&call, 0, sizeof(call));
	call.filp = filp;
	if (copy_from_user(hdr, buffer, sizeof(*hdr)))
		return -EFAULT;
	if (hdr->cmd >= ARRAY_SIZE(ucma_commands) || sizeof(*hdr) + hdr->in > length)
		return -EINVAL;

	command = &ucma_commands[array_index_nospec(hdr->cmd, ARRAY_SIZE(ucma_commands))];
	if (!command->in.whole)
		return UCMA_UNKNOWN;
	if (hdr->out < command->out.least)
		return -ENOSPC;
	if (hdr->in < command->in.least)
		return -EINVAL;
	if (copy_from_user(&call.in, buffer + sizeof(*hdr),
			   hdr->in < command->in.whole ? command->in.least : command->in.whole))
		return -EFAULT;
	return run(command, &call) ?: length;
}
