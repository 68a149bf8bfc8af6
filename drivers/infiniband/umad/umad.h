/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ib_umad lets programs be agents of the MAD layer.
 *
 * Locking, outermost first: the node's gate, then one of
 *   umad_file.agents_lock	written to change agents, read to send through one
 *   umad_file.read_lock	lets one reader at a time copy the oldest message
 * and then umad_file.queue_lock. The MAD layer's handlers take only the last, so
 * an agent can be unregistered under the first, and a program that is slow to
 * page in its buffer does not hold up the port.
 *
 * Teardown. Unregistering an agent waits for its handlers and sends. That happens
 * to all of a file's agents when it is closed or its device goes. Queued messages
 * refer to neither agent nor device, and stay until the file is closed.
 */
#ifndef UMAD_H
#define UMAD_H

/* First and by its path, so that it takes the place of the kernel's copy. */
#include "../../../include/uapi/rdma/ib_user_mad.h"

#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/wait.h>

#include "core/mad/exports.h"
#include "core/node.h"

#define UMAD_MAX_AGENTS		32
#define UMAD_FIXED_MINORS	64

struct umad_file;

struct umad_agent {
	struct umad_file *file;
	/* NULL while the id is free. */
	struct ib_mad_agent *mad;
};

struct umad_file {
	struct ibc_file base;

	struct rw_semaphore agents_lock;
	struct umad_agent agents[UMAD_MAX_AGENTS];
	/* Fixed by the first registration. Readers look at it without the lock. */
	size_t header_size;
	bool header_fixed;

	struct mutex read_lock;	/* see above */
	wait_queue_head_t readable;

	/* Guards the rest. */
	spinlock_t queue_lock;
	struct list_head queue;
	/* Against their limits: received MADs, and sends until their notices are read. */
	size_t recv_bytes;
	size_t send_bytes;
};

/* A received MAD, or a sent one, which is queued as a notice if it times out. */
struct umad_message {
	struct list_head link;
	struct ib_user_mad_hdr header;
	/* Its share of umad_file.recv_bytes or .send_bytes. */
	size_t charge;
	struct ib_mad_recv_wc *received;
	struct ib_mad_hdr sent;
};

extern struct ibc_node_type umad_type;
extern struct ibc_node_type issm_type;

/* agents.c */
long umad_ioctl(struct file *filp, unsigned int command, unsigned long arg);
void umad_unregister_all(struct umad_file *file);

/* read.c */
struct umad_message *umad_message_new(struct umad_file *file, struct ib_mad_recv_wc *received,
				      size_t charge);
void umad_message_free(struct umad_file *file, struct umad_message *message);
void umad_enqueue(struct umad_file *file, struct umad_message *message);
void umad_received(struct ib_mad_agent *mad, struct ib_mad_send_buf *request,
		   struct ib_mad_recv_wc *wc);
ssize_t umad_read(struct file *filp, char __user *buf, size_t count, loff_t *pos);
__poll_t umad_poll(struct file *filp, struct poll_table_struct *wait);

/* write.c */
void umad_sent(struct ib_mad_agent *mad, struct ib_mad_send_wc *wc);
ssize_t umad_write(struct file *filp, const char __user *buf, size_t count, loff_t *pos);

#endif
