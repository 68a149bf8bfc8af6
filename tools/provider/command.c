// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Commands travel by ioctl(), which goes on working after a process has forked
 * or given up its privileges. write() does not, but costs less.
 */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "provider.h"

#define MAX_ATTRIBUTES	5
#define MAX_FAST_INPUT	sizeof(struct ib_uverbs_post_send)

static void add_attribute(struct ib_uverbs_ioctl_hdr *header, uint16_t id, size_t size,
			  uint64_t data)
{
	if (!size)
		return;

	header->attrs[header->num_attrs++] = (struct ib_uverbs_attr){
		.attr_id = id,
		.len = size,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = data,
	};
	header->length += sizeof(struct ib_uverbs_attr);
}

static void add_input(struct ib_uverbs_ioctl_hdr *header, uint16_t id, struct buffer input)
{
	uint64_t data = (uintptr_t)input.data;

	/* What fits takes the place of its address. */
	if (input.size && input.size <= sizeof(data))
		memcpy(&data, input.data, input.size);
	add_attribute(header, id, input.size, data);
}

static void add_output(struct ib_uverbs_ioctl_hdr *header, uint16_t id, struct buffer output)
{
	add_attribute(header, id, output.size, (uintptr_t)output.data);
}

int command_run(struct ibv_context *context, const struct command *command)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) +
			  MAX_ATTRIBUTES * sizeof(struct ib_uverbs_attr)];
	} call;

	call.header = (struct ib_uverbs_ioctl_hdr){
		.length = sizeof(call.header),
		.object_id = UVERBS_OBJECT_DEVICE,
		.method_id = UVERBS_METHOD_INVOKE_WRITE,
		.driver_id = SOFTHCA_DRIVER_ID,
	};
	add_attribute(&call.header, UVERBS_ATTR_WRITE_CMD, sizeof(uint64_t), command->number);
	add_input(&call.header, UVERBS_ATTR_CORE_IN, command->in);
	add_output(&call.header, UVERBS_ATTR_CORE_OUT, command->out);
	add_input(&call.header, UVERBS_ATTR_UHW_IN, command->driver_in);
	add_output(&call.header, UVERBS_ATTR_UHW_OUT, command->driver_out);
	return ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, &call) ? errno : 0;
}

int command_run_fast(struct ibv_context *context, const struct command *command)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		char in[MAX_FAST_INPUT];
	} call;
	size_t size = sizeof(call.header) + command->in.size;

	call.header = (struct ib_uverbs_cmd_hdr){
		.command = command->number,
		.in_words = size / 4,
		.out_words = command->out.size / 4,
	};
	memcpy(call.in, command->in.data, command->in.size);
	if (write(context->cmd_fd, &call, size) >= 0)
		return 0;
	return errno == EACCES ? command_run(context, command) : errno;
}

int command_run_destroy(struct ibv_context *context, const struct command *command)
{
	int err = command_run(context, command);

	/* The adapter was removed, and took the kernel's object with it. */
	return err == EIO ? 0 : err;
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
