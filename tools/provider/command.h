/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Commands of <rdma/ib_user_verbs.h>. A result is 0 or an errno. */
#ifndef PROVIDER_COMMAND_H
#define PROVIDER_COMMAND_H

#include <infiniband/verbs.h>

#define PLAIN(name)	IB_USER_VERBS_CMD_##name
#define EXTENDED(name)	(IB_USER_VERBS_EX_CMD_##name | IB_USER_VERBS_CMD_FLAG_EXTENDED)

struct buffer {
	void *data;
	size_t size;
};

#define BUFFER(object) { &(object), sizeof(object) }

/* A command leaves out the buffers that it has no use for. */
struct command {
	uint32_t number;
	struct buffer in, out;
	struct buffer driver_in, driver_out;
};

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

/* Waits until the application has acknowledged the events that it read for an object. */
void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acked,
		uint32_t reported);

#endif
