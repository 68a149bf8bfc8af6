// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The write() door, with shortcuts for the two commands of the data path. */

#include <rdma/ib.h>

#include "command.h"

struct doorbell {
	struct ib_uverbs_cmd_hdr header;
	u64 response;
	u32 qp_handle, wr_count, sge_count, wqe_size;
};

struct arming {
	struct ib_uverbs_cmd_hdr header;
	struct ib_uverbs_req_notify_cq request;
};

/*
 * A shortcut reads the few words that matter in one access to user memory, and
 * writes to nothing but its object. It returns false for all that is unusual,
 * which the table then handles or refuses.
 */
static bool ring_doorbell(struct uverbs_file *file, const struct doorbell __user *user, int *err)
{
	struct ib_uverbs_cmd_hdr header;
	struct uverbs_object *object;
	u32 handle, wr_count;

	if (!user_read_access_begin(user, sizeof(*user)))
		return false;
	unsafe_get_user(header.command, &user->header.command, fault);
	unsafe_get_user(header.in_words, &user->header.in_words, fault);
	unsafe_get_user(header.out_words, &user->header.out_words, fault);
	unsafe_get_user(handle, &user->qp_handle, fault);
	unsafe_get_user(wr_count, &user->wr_count, fault);
	user_read_access_end();

	if (header.command != UVERBS_PLAIN(POST_SEND) || header.in_words != sizeof(*user) / 4 ||
	    !header.out_words || wr_count ||
	    !(file->command_mask & BIT_ULL(UVERBS_PLAIN(POST_SEND))))
		return false;
	object = uverbs_object_hold(file, UVERBS_QP, handle);
	if (IS_ERR(object))
		return false;
	*err = ib_post_send(object->qp, NULL, NULL);
	uverbs_object_put(object);
	return true;

fault:
	user_read_access_end();
	return false;
}

static bool arm_cq(struct uverbs_file *file, const struct arming __user *user, int *err)
{
	struct uverbs_object *object;
	struct arming arming;

	if (copy_from_user(&arming, user, sizeof(arming)) ||
	    arming.header.command != UVERBS_PLAIN(REQ_NOTIFY_CQ) ||
	    arming.header.in_words != sizeof(arming) / 4 ||
	    !(file->command_mask & BIT_ULL(UVERBS_PLAIN(REQ_NOTIFY_CQ))))
		return false;
	object = uverbs_object_hold(file, UVERBS_CQ, arming.request.cq_handle);
	if (IS_ERR(object))
		return false;
	*err = uverbs_arm_cq(object->cq, arming.request.solicited_only);
	uverbs_object_put(object);
	return true;
}

/* Gives the driver what lies beyond the core's share of the buffers. */
static void split_buffers(struct uverbs_call *call, size_t core_in, size_t core_out)
{
	struct ib_udata *core = &call->buffers, *driver = uverbs_udata(call);

	if (core->inlen > core_in) {
		driver->inbuf = core->inbuf + core_in;
		driver->inlen = core->inlen - core_in;
		core->inlen = core_in;
	}
	if (core->outlen > core_out) {
		driver->outbuf = core->outbuf + core_out;
		driver->outlen = core->outlen - core_out;
		core->outlen = core_out;
	}
}

/* Lengths count words of 4 bytes, and include the header and the driver's data. */
static int locate_plain(struct uverbs_call *call, const struct ib_uverbs_cmd_hdr *header)
{
	const struct uverbs_command *command = call->command;
	struct ib_udata *buffers = &call->buffers;
	u64 address;

	if (header->in_words * 4 != sizeof(*header) + buffers->inlen)
		return -EINVAL;
	if (command->response_size && buffers->inlen >= sizeof(address)) {
		if (copy_from_user(&address, buffers->inbuf, sizeof(address)))
			return -EFAULT;
		buffers->outbuf = u64_to_user_ptr(address);
		buffers->outlen = header->out_words * 4;
	}
	if (command->flags & UVERBS_DRIVER_DATA)
		split_buffers(call, command->request_size, command->response_size);
	return 0;
}

/* Lengths count words of 8 bytes, without the headers, and the driver's apart. */
static int locate_extended(struct uverbs_call *call, const struct ib_uverbs_cmd_hdr *header)
{
	struct ib_udata *buffers = &call->buffers;
	struct ib_uverbs_ex_cmd_hdr more;

	if (buffers->inlen < sizeof(more))
		return -EINVAL;
	if (copy_from_user(&more, buffers->inbuf, sizeof(more)))
		return -EFAULT;
	buffers->inbuf += sizeof(more);
	buffers->inlen -= sizeof(more);
	buffers->outbuf = u64_to_user_ptr(more.response);
	buffers->outlen = (header->out_words + more.provider_out_words) * 8;

	if ((header->in_words + more.provider_in_words) * 8 != buffers->inlen ||
	    more.cmd_hdr_reserved || !more.response != !buffers->outlen)
		return -EINVAL;
	split_buffers(call, header->in_words * 8, header->out_words * 8);
	return 0;
}

/* Not inlined, so that the shortcuts do not pay for its stack frame. */
static noinline int write_command(struct uverbs_file *file, const char __user *buf, size_t count)
{
	const struct uverbs_command *command;
	struct ib_uverbs_cmd_hdr header;
	struct uverbs_call call;
	int err;

	if (count < sizeof(header))
		return -EINVAL;
	if (copy_from_user(&header, buf, sizeof(header)))
		return -EFAULT;
	command = uverbs_command_numbered(file, header.command);
	if (!command)
		return -EOPNOTSUPP;

	uverbs_begin_call(&call, file, command);
	call.buffers.inbuf = buf + sizeof(header);
	call.buffers.inlen = count - sizeof(header);
	if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		err = locate_extended(&call, &header);
	else
		err = locate_plain(&call, &header);
	return uverbs_end_call(&call, err ?: uverbs_run_buffered(&call));
}

ssize_t uverbs_write(struct file *filp, const char __user *buf, size_t count, loff_t *pos)
{
	struct uverbs_file *file = filp->private_data;
	const void __user *message = buf;
	int err;

	/* A set-uid program could be tricked into writing a command to its stderr. */
	if (unlikely(!ib_safe_file_access(filp)))
		return -EACCES;
	if (!(count == sizeof(struct doorbell) && ring_doorbell(file, message, &err)) &&
	    !(count == sizeof(struct arming) && arm_cq(file, message, &err)))
		err = write_command(file, buf, count);
	return err ? err : (ssize_t)count;
}
