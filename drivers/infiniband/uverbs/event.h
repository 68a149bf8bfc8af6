/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Event queues: the files from which a process reads asynchronous events or
 * learns of completions.
 *
 * Repeats of an event are counted instead of being stored, so a queue that
 * nobody reads neither grows nor loses anything. Events that differ are first
 * read in the order of their arrival, and then take turns.
 */
#ifndef UVERBS_EVENT_H
#define UVERBS_EVENT_H

#include "uverbs.h"

struct uverbs_queue;

/* Something that has events. Without a queue they are dropped. */
struct uverbs_source {
	struct uverbs_queue *queue;
	/* Guarded by the queue's lock. */
	struct hlist_head notices;
	u32 reported;
};

struct file *uverbs_queue_open(struct uverbs_file *file, enum uverbs_queue_kind kind);
/* Reports a device's or port's event on all asynchronous queues of the file. */
void uverbs_broadcast(struct uverbs_file *file, u64 port, enum ib_event_type type);
/* Once a queue is empty, its readers get EIO. */
void uverbs_end_queues(struct uverbs_file *file);

/* A negative @fd selects the file's oldest asynchronous queue, if it has one. */
int uverbs_source_connect(struct uverbs_source *source, struct uverbs_file *file,
			  enum uverbs_queue_kind kind, int fd);
/* Makes sure that posting this event needs no memory. Call it before any post. */
int uverbs_source_prepare(struct uverbs_source *source, u64 element, u32 type);
/* Any context. */
void uverbs_source_post(struct uverbs_source *source, u64 element, u32 type);
/* Withdraws the unread events. The count of those that were read is then final. */
void uverbs_source_disconnect(struct uverbs_source *source);

#endif
