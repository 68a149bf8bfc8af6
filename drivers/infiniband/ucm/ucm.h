/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The communication manager for user space.
 *
 * Lock order: ucm_file.fetch_lock, ucm_id.lock, ucm_file.lock. The CM's handler
 * takes the last alone. Only fetch_lock is held while user memory is touched, and
 * neither the handler nor the removal of a device needs it, so no process can
 * hold those up.
 *
 * An id is made in three steps, and ends in three: it joins its file's list,
 * reserves a handle, and is published once user space has been told the handle.
 * It loses the handle, is stopped, which destroys its CM id and so ends its
 * events, and leaves the list with the events that are left. Removing the device
 * only stops the ids. A command finds an id by its handle, with a reference, and
 * uses the CM id under the id's lock.
 */
#ifndef UCM_UCM_H
#define UCM_UCM_H

#include <uapi/rdma/ib_user_cm.h>

#include "cm/user.h"
#include "core/node.h"

/* For each file: its ids, and of those the requests that it has not fetched. */
#define UCM_MAX_IDS		16384
#define UCM_MAX_BACKLOG		1024
/* An id with this many unfetched events may not cause more by starting afresh. */
#define UCM_MAX_ID_EVENTS	8

struct ucm_file {
	struct ibc_file base;
	struct ibc_cm_user user;
	wait_queue_head_t wait;
	/* Held to free an event, so that the first one stays while it is copied out. */
	struct mutex fetch_lock;

	spinlock_t lock;		/* guards the rest */
	struct list_head running_ids;
	struct list_head stopped_ids;
	struct list_head events;
	unsigned int id_count;
	unsigned int backlog;
};

struct ucm_id {
	struct ucm_file *file;
	struct kref kref;
	u32 handle;
	/* Under the file's fetch_lock. */
	u32 events_reported;

	struct mutex lock;		/* guards @cm_id, which is null once stopped */
	struct ib_cm_id *cm_id;

	/* Under the file's lock. */
	struct list_head entry;
	u64 uid;
	/* Unfetched. They are in the file's queue too, once there is a @uid to show. */
	struct list_head events;
	unsigned int event_count;
};

struct ucm_request {
	struct ib_ucm_cmd_hdr hdr;
	union {
		struct ib_ucm_create_id create;
		struct ib_ucm_destroy_id destroy;
		struct ib_ucm_attr_id attr;
		struct ib_ucm_listen listen;
		struct ib_ucm_notify notify;
		struct ib_ucm_req req;
		struct ib_ucm_rep rep;
		struct ib_ucm_private_data plain;
		struct ib_ucm_info info;
		struct ib_ucm_mra mra;
		struct ib_ucm_lap lap;
		struct ib_ucm_sidr_req sidr_req;
		struct ib_ucm_sidr_rep sidr_rep;
		struct ib_ucm_event_get event;
		struct ib_ucm_init_qp_attr qp_attr;
	};
};

/* A command on an id, with copies of all that it points to. */
struct ucm_call {
	struct ucm_request in;
	u8 data[IB_CM_RTU_PRIVATE_DATA_SIZE];
	u8 info[IB_CM_REJ_ARI_LENGTH];
	struct ib_user_path_rec path;
	struct ib_user_path_rec alternate;
	union {
		struct ib_ucm_attr_id_resp attr;
		struct ib_uverbs_qp_attr qp_attr;
	} out;
};

/* command.c */
ssize_t ucm_write(struct file *filp, const char __user *buffer, size_t length, loff_t *pos);

/* id.c */
struct ucm_id *ucm_id_add(struct ucm_file *file, struct ib_cm_id *cm_id);
int ucm_id_reserve_handle(struct ucm_id *id);
void ucm_id_release_handle(struct ucm_id *id);
void ucm_id_publish(struct ucm_id *id);
u32 ucm_id_discard(struct ucm_id *id);
struct ucm_id *ucm_id_lock(struct ucm_file *file, u32 handle);
void ucm_id_unlock(struct ucm_id *id);
void ucm_stop_ids(struct ucm_file *file);
void ucm_free_ids(struct ucm_file *file);
int ucm_create_id(struct ucm_file *file, const struct ucm_request *in, bool nonblock);
int ucm_destroy_id(struct ucm_file *file, const struct ucm_request *in, bool nonblock);

/* event.c */
int ucm_handle_event(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event);
void ucm_set_uid(struct ucm_id *id, u64 uid);
void ucm_drop_events(struct ucm_id *id);
bool ucm_has_event(struct ucm_file *file);
int ucm_fetch_event(struct ucm_file *file, const struct ucm_request *in, bool nonblock);

/* message.c */
int ucm_attr_id(struct ucm_id *id, struct ucm_call *call);
int ucm_listen(struct ucm_id *id, struct ucm_call *call);
int ucm_notify(struct ucm_id *id, struct ucm_call *call);
int ucm_send_req(struct ucm_id *id, struct ucm_call *call);
int ucm_send_rep(struct ucm_id *id, struct ucm_call *call);
int ucm_send_rtu(struct ucm_id *id, struct ucm_call *call);
int ucm_send_dreq(struct ucm_id *id, struct ucm_call *call);
int ucm_send_drep(struct ucm_id *id, struct ucm_call *call);
int ucm_send_rej(struct ucm_id *id, struct ucm_call *call);
int ucm_send_mra(struct ucm_id *id, struct ucm_call *call);
int ucm_send_lap(struct ucm_id *id, struct ucm_call *call);
int ucm_send_apr(struct ucm_id *id, struct ucm_call *call);
int ucm_send_sidr_req(struct ucm_id *id, struct ucm_call *call);
int ucm_send_sidr_rep(struct ucm_id *id, struct ucm_call *call);
int ucm_init_qp_attr(struct ucm_id *id, struct ucm_call *call);

/* record.c */
const struct ib_gid_attr *ucm_import_path(struct ucm_id *id, struct sa_path_rec *path,
					  const struct ib_user_path_rec *record);
void ucm_export_path(struct ib_user_path_rec *record, struct sa_path_rec *path);

#endif
