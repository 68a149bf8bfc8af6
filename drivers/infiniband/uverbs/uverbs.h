/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ib_uverbs gives processes the verbs, through /dev/infiniband/uverbsN.
 *
 * write() and ioctl() are two doors to one table of commands. A door checks the
 * sizes and fills a struct uverbs_call; the command's handler reads the request
 * and fills the response; the door copies that out and ends the call, which
 * either publishes what the handler created or takes it back.
 *
 * Lifetime. Commands run inside the node's gate, so they never meet the detach
 * that destroys a file's objects on close or on removal of the device. The
 * shortcuts in write.c bypass the gate: they hold an object, and detach waits
 * for that as any destroy does. Detach leaves the handles, so that a process
 * whose device was removed can still destroy each one and learn its event counts.
 * The file itself lives until it is closed and its event queues are gone.
 *
 * Locks, none of which nests in another:
 *   object->users   who holds or has claimed an object; see object.h
 *   object->lock    serialises changes to one object
 *   file->lock      the lists of event queues; a queue's own lock nests inside
 * What several files share has its locks in xrc.c.
 */
#ifndef UVERBS_H
#define UVERBS_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "core/node.h"

enum uverbs_queue_kind {
	UVERBS_ASYNC_QUEUE,
	UVERBS_COMPLETION_QUEUE,
	UVERBS_QUEUE_KINDS
};

struct uverbs_file {
	/* Handles. An object is stored only once its creation has succeeded. */
	struct xarray objects;
	struct ib_device *device;
	/* The device's uverbs_cmd_mask, beside the rest that a doorbell reads. */
	u64 command_mask;
	/* What ioctl headers may name instead of the driver's own id. */
	u32 driver_alias;

	/* Set once, with release order, by the caller that has set @context_taken. */
	struct ib_ucontext *context;
	atomic_t context_taken;
	struct ib_event_handler device_events;
	/* The context has been cut loose, and its handles are empty. */
	struct completion detached;

	struct mutex lock;
	struct list_head queues[UVERBS_QUEUE_KINDS];

	struct ibc_file node_file;
	struct kref ref;
};

void uverbs_file_put(struct uverbs_file *file);

ssize_t uverbs_write(struct file *filp, const char __user *buf, size_t count, loff_t *pos);
long uverbs_ioctl(struct file *filp, unsigned int cmd, unsigned long arg);

/* Null until GET_CONTEXT has succeeded. */
static inline struct ib_ucontext *uverbs_context(struct uverbs_file *file)
{
	/* Pairs with uverbs_publish_context(). */
	return smp_load_acquire(&file->context);
}

void uverbs_publish_context(struct uverbs_file *file, struct ib_ucontext *context);
void uverbs_abandon_context(struct uverbs_file *file, struct ib_ucontext *context);
void uverbs_detach_context(struct uverbs_file *file);
void uverbs_free_context(struct ib_ucontext *context);

#endif
