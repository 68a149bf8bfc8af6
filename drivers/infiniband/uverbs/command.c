// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of commands, and the course of a call. */

#include <linux/file.h>
#include <linux/nospec.h>

#include "compat/ops.h"
#include "command.h"

static int destroy(struct uverbs_call *call, u32 handle, struct ib_uverbs_destroy_cq_resp *read)
{
	enum uverbs_kind kind = call->command->kind;

	if (call->ticket < 0)
		return uverbs_destroy_empty_handle(call->file, kind, handle, read);
	return uverbs_destroy_handle(call->file, kind, handle, &call->bundle, read);
}

static int destroy_plain(struct uverbs_call *call)
{
	struct ib_uverbs_destroy_cq_resp *read = &call->response.destroy_cq;
	int err = destroy(call, call->request.handle, read);

	if (call->command->kind != UVERBS_CQ)
		call->response.number = read->async_events_reported;
	return err;
}

static int destroy_extended(struct uverbs_call *call)
{
	struct ib_uverbs_destroy_cq_resp read = {};
	int err;

	if (call->request.ex_destroy.comp_mask)
		return -EOPNOTSUPP;
	err = destroy(call, call->request.ex_destroy.handle, &read);
	call->response.destroy_wq.response_length = uverbs_response_length(call);
	call->response.destroy_wq.events_reported = read.async_events_reported;
	return err;
}

#define SIZE(name)		sizeof(struct ib_uverbs_##name)
#define THROUGH(name, member)	offsetofend(struct ib_uverbs_##name, member)
#define IN(name)		.request_size = SIZE(name), .least_request = SIZE(name)
#define OUT(name)		.response_size = SIZE(name), .least_response = SIZE(name)
#define IN_OUT(name)		.request_size = SIZE(name), .least_request = SIZE(name), \
				OUT(name##_resp)
#define GROWN_IN(name, last)	.request_size = SIZE(name), .least_request = THROUGH(name, last)
#define NEEDS(op)		.operation = offsetof(const struct ib_device_ops, op)

static const struct uverbs_command commands[UVERBS_COMMANDS] = {
	[UVERBS_PLAIN(GET_CONTEXT)] = {
		uverbs_get_context, IN_OUT(get_context),
		.flags = UVERBS_DRIVER_DATA | UVERBS_NO_CONTEXT,
	},
	[UVERBS_OPEN_CONTEXT] = { uverbs_open_context, .flags = UVERBS_NO_CONTEXT },
	[UVERBS_QUERY_CONTEXT] = { uverbs_query_context },
	[UVERBS_OPEN_ASYNC_QUEUE] = { uverbs_open_async_queue },

	[UVERBS_PLAIN(QUERY_DEVICE)] = {
		uverbs_query_device, IN_OUT(query_device), .flags = UVERBS_SKIP_ADDRESS,
	},
	[UVERBS_EXTENDED(QUERY_DEVICE)] = {
		uverbs_query_device, IN(ex_query_device),
		.response_size = SIZE(ex_query_device_resp),
		.least_response = THROUGH(ex_query_device_resp, response_length),
	},
	[UVERBS_PLAIN(QUERY_PORT)] = { uverbs_query_port, IN_OUT(query_port) },
	[UVERBS_QUERY_GID_ENTRY] = { uverbs_query_gid_entry },
	[UVERBS_QUERY_GID_TABLE] = { uverbs_query_gid_table },

	[UVERBS_PLAIN(ALLOC_PD)] = {
		uverbs_alloc_pd, IN_OUT(alloc_pd), NEEDS(alloc_pd), .flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(DEALLOC_PD)] = { destroy_plain, IN(dealloc_pd), .kind = UVERBS_PD },
	[UVERBS_PLAIN(REG_MR)] = {
		uverbs_reg_mr, IN_OUT(reg_mr), NEEDS(reg_user_mr), .flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(REREG_MR)] = {
		uverbs_rereg_mr, IN_OUT(rereg_mr), NEEDS(rereg_user_mr),
		.flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_QUERY_MR] = { uverbs_query_mr },
	[UVERBS_ADVISE_MR] = { uverbs_advise_mr },
	[UVERBS_PLAIN(DEREG_MR)] = { destroy_plain, IN(dereg_mr), .kind = UVERBS_MR },
	[UVERBS_PLAIN(ALLOC_MW)] = {
		uverbs_alloc_mw, IN_OUT(alloc_mw), NEEDS(alloc_mw), .flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(DEALLOC_MW)] = { destroy_plain, IN(dealloc_mw), .kind = UVERBS_MW },
	[UVERBS_ALLOC_DM] = { uverbs_alloc_dm, NEEDS(alloc_dm) },
	[UVERBS_REG_DM_MR] = { uverbs_reg_dm_mr, NEEDS(reg_dm_mr) },
	[UVERBS_FREE_DM] = { destroy_plain, NEEDS(dealloc_dm), .kind = UVERBS_DM },

	[UVERBS_PLAIN(OPEN_XRCD)] = {
		uverbs_open_xrcd, IN_OUT(open_xrcd), NEEDS(alloc_xrcd), .flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(OPEN_QP)] = {
		uverbs_open_qp, IN(open_qp), OUT(create_qp_resp), NEEDS(alloc_xrcd),
		.flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(CLOSE_XRCD)] = {
		destroy_plain, IN(close_xrcd), NEEDS(dealloc_xrcd), .kind = UVERBS_XRCD,
	},

	[UVERBS_PLAIN(CREATE_COMP_CHANNEL)] = {
		uverbs_create_channel, IN_OUT(create_comp_channel),
	},
	[UVERBS_PLAIN(CREATE_CQ)] = {
		uverbs_create_cq, IN_OUT(create_cq), NEEDS(create_cq),
		.flags = UVERBS_DRIVER_DATA | UVERBS_SKIP_ADDRESS,
	},
	[UVERBS_EXTENDED(CREATE_CQ)] = { uverbs_create_cq, IN_OUT(ex_create_cq), NEEDS(create_cq) },
	[UVERBS_PLAIN(RESIZE_CQ)] = {
		uverbs_resize_cq, IN_OUT(resize_cq), NEEDS(RESIZE_CQ_OP),
		.flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_EXTENDED(MODIFY_CQ)] = { uverbs_modify_cq, IN(ex_modify_cq), NEEDS(modify_cq) },
	[UVERBS_PLAIN(REQ_NOTIFY_CQ)] = { uverbs_req_notify_cq, IN(req_notify_cq) },
	[UVERBS_PLAIN(DESTROY_CQ)] = {
		destroy_plain, IN_OUT(destroy_cq), .flags = UVERBS_SKIP_ADDRESS, .kind = UVERBS_CQ,
	},

	[UVERBS_PLAIN(CREATE_QP)] = {
		uverbs_create_qp, IN_OUT(create_qp), NEEDS(create_qp),
		.flags = UVERBS_DRIVER_DATA | UVERBS_SKIP_ADDRESS,
	},
	[UVERBS_EXTENDED(CREATE_QP)] = {
		uverbs_create_qp, GROWN_IN(ex_create_qp, comp_mask), OUT(ex_create_qp_resp),
		NEEDS(create_qp),
	},
	[UVERBS_PLAIN(MODIFY_QP)] = { uverbs_modify_qp, IN(modify_qp), NEEDS(modify_qp) },
	[UVERBS_EXTENDED(MODIFY_QP)] = {
		uverbs_modify_qp, GROWN_IN(ex_modify_qp, base), OUT(ex_modify_qp_resp),
		NEEDS(modify_qp),
	},
	[UVERBS_PLAIN(QUERY_QP)] = { uverbs_query_qp, IN_OUT(query_qp) },
	[UVERBS_PLAIN(POST_SEND)] = { uverbs_post_send, IN_OUT(post_send) },
	[UVERBS_PLAIN(POST_RECV)] = { uverbs_post_recv, IN_OUT(post_recv) },
	[UVERBS_PLAIN(DESTROY_QP)] = {
		destroy_plain, IN_OUT(destroy_qp), .flags = UVERBS_SKIP_ADDRESS, .kind = UVERBS_QP,
	},

	[UVERBS_PLAIN(CREATE_AH)] = {
		uverbs_create_ah, IN_OUT(create_ah), .flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(DESTROY_AH)] = { destroy_plain, IN(destroy_ah), .kind = UVERBS_AH },
	[UVERBS_PLAIN(ATTACH_MCAST)] = { uverbs_attach_mcast, IN(attach_mcast) },
	[UVERBS_PLAIN(DETACH_MCAST)] = {
		uverbs_detach_mcast, IN(detach_mcast), NEEDS(detach_mcast),
	},

	[UVERBS_PLAIN(CREATE_SRQ)] = {
		uverbs_create_srq, IN_OUT(create_srq), NEEDS(create_srq),
		.flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(CREATE_XSRQ)] = {
		uverbs_create_xsrq, IN(create_xsrq), OUT(create_srq_resp), NEEDS(create_srq),
		.flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(MODIFY_SRQ)] = {
		uverbs_modify_srq, IN(modify_srq), NEEDS(modify_srq), .flags = UVERBS_DRIVER_DATA,
	},
	[UVERBS_PLAIN(QUERY_SRQ)] = { uverbs_query_srq, IN_OUT(query_srq), NEEDS(query_srq) },
	[UVERBS_PLAIN(POST_SRQ_RECV)] = {
		uverbs_post_srq_recv, IN_OUT(post_srq_recv), NEEDS(post_srq_recv),
	},
	[UVERBS_PLAIN(DESTROY_SRQ)] = {
		destroy_plain, IN_OUT(destroy_srq), .flags = UVERBS_SKIP_ADDRESS,
		.kind = UVERBS_SRQ,
	},

	[UVERBS_EXTENDED(CREATE_WQ)] = {
		uverbs_create_wq, GROWN_IN(ex_create_wq, max_sge), OUT(ex_create_wq_resp),
		NEEDS(create_wq),
	},
	[UVERBS_EXTENDED(MODIFY_WQ)] = {
		uverbs_modify_wq, GROWN_IN(ex_modify_wq, curr_wq_state), NEEDS(modify_wq),
	},
	[UVERBS_EXTENDED(DESTROY_WQ)] = {
		destroy_extended, IN_OUT(ex_destroy_wq), .kind = UVERBS_WQ,
	},
	[UVERBS_EXTENDED(CREATE_RWQ_IND_TBL)] = {
		uverbs_create_table, IN_OUT(ex_create_rwq_ind_table), NEEDS(create_rwq_ind_table),
		.flags = UVERBS_HAS_TAIL,
	},
	[UVERBS_EXTENDED(DESTROY_RWQ_IND_TBL)] = {
		destroy_extended, IN(ex_destroy_rwq_ind_table), .kind = UVERBS_TABLE,
	},
	[UVERBS_EXTENDED(CREATE_FLOW)] = {
		uverbs_create_flow, IN_OUT(create_flow), NEEDS(create_flow),
		.flags = UVERBS_HAS_TAIL,
	},
	[UVERBS_EXTENDED(DESTROY_FLOW)] = {
		destroy_extended, IN(destroy_flow), .kind = UVERBS_FLOW,
	},
	[UVERBS_CREATE_COUNTERS] = { uverbs_create_counters, NEEDS(create_counters) },
	[UVERBS_READ_COUNTERS] = { uverbs_read_counters, NEEDS(read_counters) },
	[UVERBS_DESTROY_COUNTERS] = {
		destroy_plain, NEEDS(destroy_counters), .kind = UVERBS_COUNTERS,
	},
};

const struct uverbs_command *uverbs_command_at(struct uverbs_file *file, unsigned int row)
{
	const struct uverbs_command *command = &commands[row];
	void *const *operation = (void *)&file->device->ops + command->operation;

	if (!command->handler || (command->operation && !*operation))
		return NULL;
	if (row < UVERBS_NUMBERS && !(file->command_mask & BIT_ULL(row)))
		return NULL;
	return command;
}

const struct uverbs_command *uverbs_command_numbered(struct uverbs_file *file, u64 number)
{
	unsigned int first = number & IB_USER_VERBS_CMD_FLAG_EXTENDED ? UVERBS_NUMBERS : 0;
	u64 index = number & ~(u64)IB_USER_VERBS_CMD_FLAG_EXTENDED;

	if (index >= UVERBS_NUMBERS)
		return NULL;
	return uverbs_command_at(file, first + array_index_nospec((u32)index, UVERBS_NUMBERS));
}

void uverbs_begin_call(struct uverbs_call *call, struct uverbs_file *file,
		       const struct uverbs_command *command)
{
	memset(call, 0, sizeof(*call));
	call->file = file;
	call->device = file->device;
	call->command = command;
	call->ticket = ibc_node_enter(file->node_file.node);
	call->event_fd = UVERBS_NONE;
	call->bundle.context = uverbs_context(file);
}

int uverbs_run(struct uverbs_call *call)
{
	const struct uverbs_command *command = call->command;
	bool destroys = command->handler == destroy_plain || command->handler == destroy_extended;

	if (call->ticket < 0 && !destroys)
		return call->ticket;
	if (!call->bundle.context && !(command->flags & UVERBS_NO_CONTEXT))
		return -EINVAL;
	return command->handler(call);
}

static int take_input(struct uverbs_call *call, void *to, size_t size)
{
	struct ib_udata *buffers = &call->buffers;

	if (buffers->inlen < size)
		return -ENOSPC;
	if (to && copy_from_user(to, buffers->inbuf, size))
		return -EFAULT;
	buffers->inbuf += size;
	buffers->inlen -= size;
	return 0;
}

/* A newer library may send more than we know of, as long as it does not use it. */
static int end_input(struct uverbs_call *call)
{
	int zeroed = check_zeroed_user(call->buffers.inbuf, call->buffers.inlen);

	return zeroed ? min(zeroed, 0) : -EOPNOTSUPP;
}

int uverbs_read_tail(struct uverbs_call *call, void *to, size_t size)
{
	return take_input(call, to, size) ?: end_input(call);
}

int uverbs_copy_out(void __user *to, size_t room, const void *from, size_t size)
{
	size = min(size, room);
	if (size && copy_to_user(to, from, size))
		return -EFAULT;
	return room > size && clear_user(to + size, room - size) ? -EFAULT : 0;
}

int uverbs_run_buffered(struct uverbs_call *call)
{
	const struct uverbs_command *command = call->command;
	size_t skipped = command->flags & UVERBS_SKIP_ADDRESS ? sizeof(u64) : 0;
	size_t size = min_t(size_t, call->buffers.inlen, command->request_size);
	int err;

	if (size < command->least_request || call->buffers.outlen < command->least_response)
		return -ENOSPC;
	if (WARN_ON_ONCE(size - skipped > sizeof(call->request)))
		return -EINVAL;

	err = take_input(call, NULL, skipped) ?: take_input(call, &call->request, size - skipped);
	if (!err && !(command->flags & UVERBS_HAS_TAIL))
		err = end_input(call);
	return err ?: uverbs_run(call) ?:
	       uverbs_copy_out(call->buffers.outbuf, call->buffers.outlen, &call->response,
			       command->response_size);
}

int uverbs_end_call(struct uverbs_call *call, int err)
{
	if (call->new_object && err)
		uverbs_object_discard(call->file, call->new_object);
	else if (call->new_object)
		uverbs_object_publish(call->file, call->new_object);

	if (call->new_context && err)
		uverbs_abandon_context(call->file, call->new_context);
	else if (call->new_context)
		uverbs_publish_context(call->file, call->new_context);

	if (call->new_queue && err) {
		put_unused_fd(call->new_fd);
		fput(call->new_queue);
	} else if (call->new_queue) {
		fd_install(call->new_fd, call->new_queue);
	}

	while (call->held_count)
		uverbs_object_put(call->held[--call->held_count]);
	if (call->ticket >= 0)
		ibc_node_leave(call->file->node_file.node, call->ticket);
	return err;
}

struct uverbs_object *uverbs_hold(struct uverbs_call *call, enum uverbs_kind kind, u32 handle)
{
	struct uverbs_object *object;

	if (WARN_ON_ONCE(call->held_count == ARRAY_SIZE(call->held)))
		return ERR_PTR(-EINVAL);
	object = uverbs_object_hold(call->file, kind, handle);
	if (!IS_ERR(object))
		call->held[call->held_count++] = object;
	return object;
}

void *uverbs_hold_verbs(struct uverbs_call *call, enum uverbs_kind kind, u32 handle)
{
	struct uverbs_object *object = uverbs_hold(call, kind, handle);

	return IS_ERR(object) ? object : object->verbs;
}

void *uverbs_hold_for_doorbell(struct uverbs_call *call, enum uverbs_kind kind)
{
	/* The three commands that post begin alike. */
	if (call->request.post.wr_count)
		return ERR_PTR(-EOPNOTSUPP);
	return uverbs_hold_verbs(call, kind, call->request.post.qp_handle);
}

struct uverbs_object *uverbs_create(struct uverbs_call *call, enum uverbs_kind kind)
{
	struct uverbs_object *object = uverbs_object_reserve(call->file, kind);

	if (!IS_ERR(object))
		call->new_object = object;
	return object;
}

struct uverbs_object *uverbs_create_with_events(struct uverbs_call *call, enum uverbs_kind kind,
						u64 user_handle)
{
	struct uverbs_object *object = uverbs_create(call, kind);
	int err;

	if (IS_ERR(object))
		return object;
	object->user_handle = user_handle;
	err = uverbs_source_connect(&object->async, call->file, UVERBS_ASYNC_QUEUE, call->event_fd);
	return err ? ERR_PTR(err) : object;
}

int uverbs_create_queue(struct uverbs_call *call, enum uverbs_queue_kind kind, u32 *fd)
{
	struct file *queue;

	call->new_fd = get_unused_fd_flags(O_CLOEXEC);
	if (call->new_fd < 0)
		return call->new_fd;
	queue = uverbs_queue_open(call->file, kind);
	if (IS_ERR(queue)) {
		put_unused_fd(call->new_fd);
		return PTR_ERR(queue);
	}
	call->new_queue = queue;
	*fd = call->new_fd;
	return 0;
}
