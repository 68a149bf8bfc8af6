// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The door: all that user space points to is measured and copied here. */

#include <linux/nospec.h>
#include <rdma/ib.h>

#include "ucm.h"

/* Offsets in struct ucm_request. The header is at 0, which so means "no such field". */
#define AT(field)	offsetof(struct ucm_request, field)

struct ucm_bytes {
	u8 address;
	u8 length;
	u8 limit;
};

struct ucm_command {
	u8 body_size;
	u8 response_size;
	/* A command on the file, which writes its own response. */
	int (*on_file)(struct ucm_file *file, const struct ucm_request *in, bool nonblock);
	/* A command on an id, which is locked meanwhile. */
	int (*on_id)(struct ucm_id *id, struct ucm_call *call);
	u8 id;
	u8 response;
	/* A command that has a place for a path needs one. */
	u8 path;
	u8 alternate;
	struct ucm_bytes data;
	struct ucm_bytes info;
};

#define ON_FILE(body, run, result) \
	.body_size = sizeof_field(struct ucm_request, body), .on_file = run, \
	.response_size = sizeof(struct result)
#define ON_ID(body, run) \
	.body_size = sizeof_field(struct ucm_request, body), .on_id = run, .id = AT(body.id)
#define RESPONSE(body) \
	.response = AT(body.response), .response_size = sizeof_field(struct ucm_call, out.body)
#define DATA(body, length, message) \
	.data = { AT(body.data), AT(body.length), IB_CM_##message##_PRIVATE_DATA_SIZE }
#define INFO(body, limit) \
	.info = { AT(body.info), AT(body.info_len), limit }

static const struct ucm_command ucm_commands[] = {
	[IB_USER_CM_CMD_CREATE_ID] = {
		ON_FILE(create, ucm_create_id, ib_ucm_create_id_resp)
	},
	[IB_USER_CM_CMD_DESTROY_ID] = {
		ON_FILE(destroy, ucm_destroy_id, ib_ucm_destroy_id_resp)
	},
	[IB_USER_CM_CMD_ATTR_ID] = {
		ON_ID(attr, ucm_attr_id), RESPONSE(attr)
	},
	[IB_USER_CM_CMD_LISTEN] = {
		ON_ID(listen, ucm_listen)
	},
	[IB_USER_CM_CMD_NOTIFY] = {
		ON_ID(notify, ucm_notify)
	},
	[IB_USER_CM_CMD_SEND_REQ] = {
		ON_ID(req, ucm_send_req), DATA(req, len, REQ),
		.path = AT(req.primary_path), .alternate = AT(req.alternate_path)
	},
	[IB_USER_CM_CMD_SEND_REP] = {
		ON_ID(rep, ucm_send_rep), DATA(rep, len, REP)
	},
	[IB_USER_CM_CMD_SEND_RTU] = {
		ON_ID(plain, ucm_send_rtu), DATA(plain, len, RTU)
	},
	[IB_USER_CM_CMD_SEND_DREQ] = {
		ON_ID(plain, ucm_send_dreq), DATA(plain, len, DREQ)
	},
	[IB_USER_CM_CMD_SEND_DREP] = {
		ON_ID(plain, ucm_send_drep), DATA(plain, len, DREP)
	},
	[IB_USER_CM_CMD_SEND_REJ] = {
		ON_ID(info, ucm_send_rej), DATA(info, data_len, REJ),
		INFO(info, IB_CM_REJ_ARI_LENGTH)
	},
	[IB_USER_CM_CMD_SEND_MRA] = {
		ON_ID(mra, ucm_send_mra), DATA(mra, len, MRA)
	},
	[IB_USER_CM_CMD_SEND_LAP] = {
		ON_ID(lap, ucm_send_lap), DATA(lap, len, LAP), .path = AT(lap.path)
	},
	[IB_USER_CM_CMD_SEND_APR] = {
		ON_ID(info, ucm_send_apr), DATA(info, data_len, APR),
		INFO(info, IB_CM_APR_INFO_LENGTH)
	},
	[IB_USER_CM_CMD_SEND_SIDR_REQ] = {
		ON_ID(sidr_req, ucm_send_sidr_req), DATA(sidr_req, len, SIDR_REQ),
		.path = AT(sidr_req.path)
	},
	[IB_USER_CM_CMD_SEND_SIDR_REP] = {
		ON_ID(sidr_rep, ucm_send_sidr_rep),
		DATA(sidr_rep, data_len, SIDR_REP), INFO(sidr_rep, IB_CM_SIDR_REP_INFO_LENGTH)
	},
	[IB_USER_CM_CMD_EVENT] = {
		ON_FILE(event, ucm_fetch_event, ib_ucm_event_resp)
	},
	[IB_USER_CM_CMD_INIT_QP_ATTR] = {
		ON_ID(qp_attr, ucm_init_qp_attr), RESPONSE(qp_attr)
	},
};

#define FIELD(type, in, offset)	(*(const type *)((const void *)(in) + (offset)))

static void __user *address_at(const struct ucm_request *in, u8 offset)
{
	return offset ? u64_to_user_ptr(FIELD(u64, in, offset)) : NULL;
}

static int copy_bytes(u8 *to, const struct ucm_request *in, const struct ucm_bytes *bytes)
{
	u8 length = bytes->length ? FIELD(u8, in, bytes->length) : 0;

	if (length > bytes->limit)
		return -EINVAL;
	return length && copy_from_user(to, address_at(in, bytes->address), length) ? -EFAULT : 0;
}

static int copy_path(struct ib_user_path_rec *to, const void __user *from)
{
	return from && copy_from_user(to, from, sizeof(*to)) ? -EFAULT : 0;
}

static int run_on_id(struct ucm_file *file, const struct ucm_command *command,
		     struct ucm_call *call)
{
	const struct ucm_request *in = &call->in;
	struct ucm_id *id;
	int error;

	if (command->path && !address_at(in, command->path))
		return -EINVAL;
	error = copy_bytes(call->data, in, &command->data) ?:
		copy_bytes(call->info, in, &command->info) ?:
		copy_path(&call->path, address_at(in, command->path)) ?:
		copy_path(&call->alternate, address_at(in, command->alternate));
	if (error)
		return error;

	id = ucm_id_lock(file, FIELD(u32, in, command->id));
	if (IS_ERR(id))
		return PTR_ERR(id);
	error = command->on_id(id, call);
	ucm_id_unlock(id);

	if (!error && command->response &&
	    copy_to_user(address_at(in, command->response), &call->out, command->response_size))
		return -EFAULT;
	return error;
}

ssize_t ucm_write(struct file *filp, const char __user *buffer, size_t length, loff_t *pos)
{
	struct ucm_file *file = filp->private_data;
	const struct ucm_command *command;
	struct ucm_call call;
	struct ib_ucm_cmd_hdr *hdr = &call.in.hdr;
	int error;

	/* Else a privileged program could be tricked into writing a command. */
	if (!ib_safe_file_access(filp))
		return -EACCES;
	if (length < sizeof(*hdr))
		return -EINVAL;
	memset(&call, 0, sizeof(call));
	if (copy_from_user(hdr, buffer, sizeof(*hdr)))
		return -EFAULT;
	if (hdr->cmd >= ARRAY_SIZE(ucm_commands))
		return -EINVAL;
	command = &ucm_commands[array_index_nospec(hdr->cmd, ARRAY_SIZE(ucm_commands))];

	if (hdr->in < command->body_size || sizeof(*hdr) + hdr->in > length)
		return -EINVAL;
	if (hdr->out < command->response_size)
		return -ENOSPC;
	if (copy_from_user(&call.in.req, buffer + sizeof(*hdr), command->body_size))
		return -EFAULT;

	if (command->on_file)
		error = command->on_file(file, &call.in, filp->f_flags & O_NONBLOCK);
	else
		error = run_on_id(file, command, &call);
	return error ?: length;
}
