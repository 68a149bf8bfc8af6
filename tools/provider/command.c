// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Commands travel by ioctl(), which goes on working after a process has forked
 * or given up its privileges. write() does not, but costs less.
 */
#include <sys/ioctl.h>
#include <unistd.h>

#include <rdma/rdma_user_ioctl_cmds.h>

#include "provider.h"

#define MAX_FAST_INPUT	sizeof(struct ib_uverbs_post_send)

/* Returns whether the attribute is to be sent. */
static bool encode(struct ib_uverbs_attr *to, const struct attribute *from)
{
	const struct buffer *buffer = &from->buffer;

	*to = (struct ib_uverbs_attr){ .attr_id = from->id, .flags = UVERBS_ATTR_F_MANDATORY };
	if (from->role == NEW_HANDLE)
		return true;
	if (from->role == OLD_HANDLE) {
		to->data = *(uint32_t *)buffer->data;
		return to->data != NO_HANDLE;
	}
	if (!buffer->size)
		return false;

	to->len = buffer->size;
	/* Input that fits takes the place of its address. */
	if (from->role == INPUT && buffer->size <= sizeof(to->data))
		memcpy(&to->data, buffer->data, buffer->size);
	else
		to->data = (uintptr_t)buffer->data;
	return true;
}

int command_call(struct ibv_context *context, uint16_t object, uint16_t method,
		 const struct attribute *attributes, size_t count)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) +
			  MAX_ATTRIBUTES * sizeof(struct ib_uverbs_attr)];
	} message;
	struct ib_uverbs_attr *next = message.header.attrs, *created = NULL;
	uint32_t *new_handle = NULL;

	for (const struct attribute *from = attributes; from < attributes + count; from++) {
		if (from->role == NEW_HANDLE) {
			new_handle = from->buffer.data;
			created = next;
		}
		next += encode(next, from);
	}
	message.header = (struct ib_uverbs_ioctl_hdr){
		.length = (char *)next - message.room,
		.object_id = object,
		.method_id = method,
		.num_attrs = next - message.header.attrs,
		.driver_id = SOFTHCA_DRIVER_ID,
	};
	if (ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, &message))
		return errno == EPROTONOSUPPORT ? EOPNOTSUPP : errno;

	if (created)
		*new_handle = created->data;
	return 0;
}

int command_run(struct ibv_context *context, const struct command *command)
{
	return call(context, DEVICE, INVOKE_WRITE,
		    IN64(WRITE_CMD, command->number),
		    ATTRIBUTE(CORE_IN, INPUT, command->in),
		    ATTRIBUTE(CORE_OUT, OUTPUT, command->out),
		    ATTRIBUTE(UHW_IN, INPUT, command->driver_in),
		    ATTRIBUTE(UHW_OUT, OUTPUT, command->driver_out));
}

int command_run_fast(struct ibv_context *context, const struct command *command)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		char in[MAX_FAST_INPUT];
	} message;
	size_t size = sizeof(message.header) + command->in.size;

	message.header = (struct ib_uverbs_cmd_hdr){
		.command = command->number,
		.in_words = size / 4,
		.out_words = command->out.size / 4,
	};
	memcpy(message.in, command->in.data, command->in.size);
	if (write(context->cmd_fd, &message, size) >= 0)
		return 0;
	return errno == EACCES ? command_run(context, command) : errno;
}

int command_run_destroy(struct ibv_context *context, const struct command *command)
{
	return unless_removed(command_run(context, command));
}

void *command_new_object(struct ibv_context *context, size_t size, const struct command *command)
{
	void *object = calloc(1, size);
	int err;

	if (!object)
		return NULL;

	err = command_run(context, command);
	if (err) {
		free(object);
		return fail(err);
	}
	return object;
}

int command_free_object(struct ibv_context *context, void *object, const struct command *command)
{
	int err = command_run_destroy(context, command);

	if (!err)
		free(object);
	return err;
}

void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acked,
		uint32_t reported)
{
	/* A removed adapter reports none, whatever was acknowledged. */
	if (!reported)
		return;

	pthread_mutex_lock(mutex);
	while (*acked != reported)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}
