/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * rdma_cm for user space. Each open file is an event channel.
 *
 * Lock order: ucma_id.lock, the id's handler lock in rdma_cm, the lock of a table of
 * handles, ucma_file.lock. A command on an id holds the first two, and the handler the
 * second. No lock is held while user memory is touched, so no process can hold up the
 * removal of a device.
 *
 * An id belongs to one file, where its events queue. The id of a request belongs to the
 * listener's event instead, until that is fetched; it has no events before it is accepted.
 * Whoever takes an id's handle out of the table destroys it: first the rdma_cm id, which
 * ends its events, then the events and groups. Commands that had found it hold a
 * reference, and see that the rdma_cm id is gone.
 */
#ifndef UCMA_UCMA_H
#define UCMA_UCMA_H

#include <linux/kref.h>
#include <linux/xarray.h>

#include "cm/user.h"
#include "cma/user.h"

/* For each id. With that many unfetched events it may not ask for more. */
#define UCMA_MAX_BACKLOG	1024
#define UCMA_MAX_EVENTS		1024
#define UCMA_MAX_GROUPS		1024
/* In one option, as many as librdmacm knows. */
#define UCMA_MAX_PATHS		6

/* What the ABI answers to an option, query or command that it has a number for but lacks. */
#define UCMA_UNKNOWN		(-ENOSYS)

struct ucma_file {
	wait_queue_head_t wait;
	spinlock_t lock;		/* guards the lists */
	struct list_head ids;
	struct list_head events;
};

struct ucma_id {
	struct kref kref;
	u32 handle;

	struct mutex lock;		/* guards @cm, which is null once destroyed */
	struct rdma_cm_id *cm;

	/* Under the handler lock. */
	u64 uid;
	bool removed;
	u32 backlog;
	struct list_head groups;
	unsigned int group_count;

	/* Null until a request is fetched. Moving it needs all locks. */
	struct ucma_file *file;
	/* Under the file's lock. */
	struct list_head entry;
	struct list_head events;
	unsigned int event_count;
	u32 events_reported;
};

struct ucma_group {
	struct ibc_cma_group base;
	struct list_head entry;
	u64 uid;
	u32 handle;
	/* Under the file's lock. */
	u32 events_reported;
};

/* A command, with copies of all that it reads and writes. What was not given is zero. */
struct ucma_call {
	struct rdma_ucm_cmd_hdr hdr;
	union {
		struct rdma_ucm_create_id create;
		struct rdma_ucm_destroy_id destroy;
		struct rdma_ucm_migrate_id migrate;
		struct rdma_ucm_get_event event;
		struct rdma_ucm_set_option option;
		struct rdma_ucm_query query;
		struct rdma_ucm_init_qp_attr qp_attr;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_resolve_addr resolve;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_route route;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_join_mcast join;
		struct rdma_ucm_join_ip_mcast join_ip;
	} in;
	union {
		/* A handle, or a count of events. */
		u32 number;
		struct rdma_ucm_event_resp event;
		struct rdma_ucm_query_route_resp route;
		struct rdma_ucm_query_addr_resp addr;
		struct ib_uverbs_qp_attr qp_attr;
		struct {
			u32 count;
			u32 reserved;
			struct ib_path_rec_data paths[2];
		} path;
	} out;
	union {
		u8 byte;
		int flag;
		struct ib_path_rec_data paths[UCMA_MAX_PATHS];
	} value;
	/* How much of @out is copied. A command may lower it. */
	size_t out_size;
	struct file *filp;
};

/* main.c */
extern const struct file_operations ucma_fops;

/* command.c */
ssize_t ucma_write(struct file *filp, const char __user *buffer, size_t length, loff_t *pos);

/* id.c */
extern struct xarray ucma_ids;

struct ucma_id *ucma_id_alloc(void);
void ucma_id_enter_file(struct ucma_id *id, struct ucma_file *file);
void ucma_id_discard(struct ucma_id *id);
struct ucma_id *ucma_id_lock(struct xarray *table, struct ucma_file *file, u32 handle);
void ucma_id_unlock(struct ucma_id *id);
int ucma_create_id(struct ucma_file *file, struct ucma_call *call);
int ucma_destroy_id(struct ucma_file *file, struct ucma_call *call);
int ucma_migrate_id(struct ucma_file *file, struct ucma_call *call);

/* event.c */
int ucma_handle_event(struct rdma_cm_id *cm, struct rdma_cm_event *from);
bool ucma_has_room(struct ucma_id *id);
void ucma_withdraw_events(struct ucma_id *id);
void ucma_show_events(struct ucma_id *id);
void ucma_drop_events(struct ucma_id *id, const struct ucma_group *only);
int ucma_get_event(struct ucma_file *file, struct ucma_call *call);

/* connect.c */
int ucma_bind(struct ucma_id *id, struct ucma_call *call);
int ucma_bind_ip(struct ucma_id *id, struct ucma_call *call);
int ucma_resolve_addr(struct ucma_id *id, struct ucma_call *call);
int ucma_resolve_ip(struct ucma_id *id, struct ucma_call *call);
int ucma_resolve_route(struct ucma_id *id, struct ucma_call *call);
int ucma_listen(struct ucma_id *id, struct ucma_call *call);
int ucma_connect(struct ucma_id *id, struct ucma_call *call);
int ucma_accept(struct ucma_id *id, struct ucma_call *call);
int ucma_reject(struct ucma_id *id, struct ucma_call *call);
int ucma_notify(struct ucma_id *id, struct ucma_call *call);
int ucma_disconnect(struct ucma_id *id, struct ucma_call *call);
int ucma_set_option(struct ucma_id *id, struct ucma_call *call);

/* query.c */
int ucma_query(struct ucma_id *id, struct ucma_call *call);
int ucma_query_route(struct ucma_id *id, struct ucma_call *call);
int ucma_init_qp_attr(struct ucma_id *id, struct ucma_call *call);

/* group.c */
int ucma_join(struct ucma_id *id, struct ucma_call *call);
int ucma_join_ip(struct ucma_id *id, struct ucma_call *call);
int ucma_leave(struct ucma_file *file, struct ucma_call *call);
void ucma_free_groups(struct ucma_id *id);

/* The flags of a path that serves a whole connection. */
#define UCMA_WHOLE_PATH		(IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

/* Whether the older commands, which have room for a sockaddr_in6, were given an address. */
static inline bool ucma_is_ip(const struct sockaddr_in6 *addr)
{
	return addr->sin6_family == AF_INET || addr->sin6_family == AF_INET6;
}

static inline bool ucma_has_size(const struct sockaddr_storage *addr, u16 size)
{
	return size && size == ibc_cma_addr_size(addr);
}

#endif
