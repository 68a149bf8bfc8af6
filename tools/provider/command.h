/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Commands of <rdma/ib_user_verbs.h>, and methods of <rdma/ib_user_ioctl_cmds.h> for what
 * commands cannot say. A result is 0 or an errno.
 */
#ifndef PROVIDER_COMMAND_H
#define PROVIDER_COMMAND_H

#include <errno.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>

#define PLAIN(name)	IB_USER_VERBS_CMD_##name
#define EXTENDED(name)	(IB_USER_VERBS_EX_CMD_##name | IB_USER_VERBS_CMD_FLAG_EXTENDED)

struct buffer {
	void *data;
	size_t size;
};

#define MAX_ATTRIBUTES	16
#define BUFFER(object) { &(object), sizeof(object) }

/* A command leaves out the buffers that it has no use for. */
struct command {
	uint32_t number;
	struct buffer in, out;
	struct buffer driver_in, driver_out;
};

/* For the result of destroying: an adapter that was removed took the kernel's object with it. */
static inline int unless_removed(int err)
{
	return err == EIO ? 0 : err;
}

int command_run(struct ibv_context *context, const struct command *command);
/*
 * For a plain command of the data path, without driver data. If it has a
 * response, @command->in begins with the address of @command->out.
 */
int command_run_fast(struct ibv_context *context, const struct command *command);
/* Succeeds if the caller may free its object. The response must come zeroed. */
int command_run_destroy(struct ibv_context *context, const struct command *command);
/* For an object that is only memory: @size zeroed bytes, or null with errno set. */
void *command_new_object(struct ibv_context *context, size_t size, const struct command *command);
int command_free_object(struct ibv_context *context, void *object, const struct command *command);

/* These end with the members of a struct command. */
#define run(context, ...) command_run(context, &(struct command){ __VA_ARGS__ })
#define run_fast(context, ...) command_run_fast(context, &(struct command){ __VA_ARGS__ })
#define run_destroy(context, ...) command_run_destroy(context, &(struct command){ __VA_ARGS__ })
#define new_object(context, size, ...) \
	command_new_object(context, size, &(struct command){ __VA_ARGS__ })
#define free_object(context, object, ...) \
	command_free_object(context, object, &(struct command){ __VA_ARGS__ })

/* An attribute of a method. An empty buffer or NO_HANDLE leaves it out. */
struct attribute {
	uint16_t id;
	enum { INPUT, OUTPUT, OLD_HANDLE, NEW_HANDLE } role;
	struct buffer buffer;
};

#define NO_HANDLE		UINT32_MAX
#define HANDLE_OF(object)	((object) ? (object)->handle : NO_HANDLE)

#define ATTRIBUTE(name, role, ...)	{ UVERBS_ATTR_##name, role, __VA_ARGS__ }
#define IN(name, object)		ATTRIBUTE(name, INPUT, BUFFER(object))
#define IN32(name, value)		IN(name, (uint32_t){ value })
#define IN64(name, value)		IN(name, (uint64_t){ value })
#define OUT(name, object)		ATTRIBUTE(name, OUTPUT, BUFFER(object))
/* File descriptors are handles too. */
#define HANDLE(name, value)		ATTRIBUTE(name, OLD_HANDLE, BUFFER((uint32_t){ value }))
#define NEW(name, handle)		ATTRIBUTE(name, NEW_HANDLE, BUFFER(handle))

int command_call(struct ibv_context *context, uint16_t object, uint16_t method,
		 const struct attribute *attributes, size_t count);

/* This ends with the attributes. */
#define call(context, object, method, ...) ({						\
	const struct attribute attributes[] = { __VA_ARGS__ };				\
	enum { ATTRIBUTES = sizeof(attributes) / sizeof(*attributes) };			\
											\
	_Static_assert(ATTRIBUTES <= MAX_ATTRIBUTES, "too many attributes");		\
	command_call(context, UVERBS_OBJECT_##object, UVERBS_METHOD_##method,		\
		     attributes, ATTRIBUTES);						\
})

/* Waits until the application has acknowledged the events that it read for an object. */
void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acked,
		uint32_t reported);

#endif
