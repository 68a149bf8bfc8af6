/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The objects behind a file's handles.
 *
 * Any number of callers may hold an object, which never waits. To destroy or
 * replace it a caller claims it: that turns new holders away with EBUSY and
 * waits for the present ones. Nobody claims while holding, so the wait ends.
 * Objects that depend on one another are counted apart from this, in the
 * usecnt of the verbs objects.
 */
#ifndef UVERBS_OBJECT_H
#define UVERBS_OBJECT_H

#include <linux/wait_bit.h>

#include "event.h"

/* Each kind depends only on later ones. */
enum uverbs_kind {
	UVERBS_FLOW,
	UVERBS_COUNTERS,
	UVERBS_MW,
	UVERBS_QP,
	UVERBS_TABLE,
	UVERBS_WQ,
	UVERBS_SRQ,
	UVERBS_AH,
	UVERBS_MR,
	UVERBS_DM,
	UVERBS_CQ,
	UVERBS_XRCD,
	UVERBS_PD,
	UVERBS_KINDS
};

/* In place of a handle or a file descriptor. */
#define UVERBS_NONE	U32_MAX

#define UVERBS_CLAIMED	INT_MIN

struct uverbs_object {
	/* The number of holders, plus UVERBS_CLAIMED. */
	atomic_t users;
	enum uverbs_kind kind;
	union {
		void *verbs;
		struct ib_flow *flow;
		struct ib_counters *counters;
		struct ib_mw *mw;
		struct ib_qp *qp;
		struct ib_rwq_ind_table *table;
		struct ib_wq *wq;
		struct ib_srq *srq;
		struct ib_ah *ah;
		struct ib_mr *mr;
		struct ib_dm *dm;
		struct ib_cq *cq;
		struct uverbs_domain *domain;
		struct ib_pd *pd;
	};
	u32 handle;
	struct ib_rdmacg_object charge;
	/* What names the object in its events. */
	u64 user_handle;
	struct uverbs_source async, completions;
	struct mutex lock;
	/* Of an XRC domain's handle: how many QPs and SRQs name it as their @xrcd_handle. */
	atomic_t members;
	struct uverbs_object *xrcd_handle;
	/* Those that a flow counts in, or null. */
	struct ib_counters *flow_counters;
	/* Among the handles of an XRC target QP. */
	struct list_head in_target;
	union {
		/* The multicast groups of a QP, under @lock. */
		struct list_head groups;
		struct rcu_head rcu;
	};
};

/* Fails with ENOENT for no object, EINVAL for one of another kind, or EBUSY. */
static inline struct uverbs_object *uverbs_object_hold(struct uverbs_file *file,
						       enum uverbs_kind kind, u32 handle)
{
	struct uverbs_object *object;

	rcu_read_lock();
	object = xa_load(&file->objects, handle);
	if (unlikely(!object))
		object = ERR_PTR(-ENOENT);
	else if (unlikely(object->kind != kind))
		object = ERR_PTR(-EINVAL);
	else if (unlikely(!atomic_inc_unless_negative(&object->users)))
		object = ERR_PTR(-EBUSY);
	rcu_read_unlock();
	return object;
}

static inline void uverbs_object_put(struct uverbs_object *object)
{
	/* The object may be gone at once; waking uses only its address. */
	if (unlikely(atomic_dec_return(&object->users) == UVERBS_CLAIMED))
		wake_up_var(&object->users);
}

struct uverbs_object *uverbs_object_claim(struct uverbs_file *file, enum uverbs_kind kind,
					  u32 handle);
void uverbs_object_unclaim(struct uverbs_object *object);

/* Has a handle, which finds nothing until the object is published. */
struct uverbs_object *uverbs_object_reserve(struct uverbs_file *file, enum uverbs_kind kind);
void uverbs_object_publish(struct uverbs_file *file, struct uverbs_object *object);

/* @read gets the counts of the object's events. */
int uverbs_destroy_handle(struct uverbs_file *file, enum uverbs_kind kind, u32 handle,
			  struct uverbs_attr_bundle *bundle,
			  struct ib_uverbs_destroy_cq_resp *read);
/* The same once the device is gone, and with it all but the handle. */
int uverbs_destroy_empty_handle(struct uverbs_file *file, enum uverbs_kind kind, u32 handle,
				struct ib_uverbs_destroy_cq_resp *read);
/* Takes back an object that was never published. */
void uverbs_object_discard(struct uverbs_file *file, struct uverbs_object *object);
/* Destroys every object, and leaves the handles claimed for good. */
void uverbs_empty_handles(struct uverbs_file *file);
void uverbs_free_handles(struct uverbs_file *file);

/* The event handler of every verbs object, whose context is its uverbs_object. */
void uverbs_object_event(struct ib_event *event, void *context);

/* The kinds that only processes have, and what a QP must leave before it goes. */
int uverbs_destroy_counters(struct ib_counters *counters);
int uverbs_destroy_dm(struct ib_dm *dm, struct uverbs_attr_bundle *bundle);
int uverbs_destroy_flow(struct uverbs_object *object);
int uverbs_destroy_mw(struct ib_mw *mw);
int uverbs_destroy_table(struct ib_rwq_ind_table *table);
int uverbs_destroy_wq(struct ib_wq *wq, struct ib_udata *udata);
void uverbs_leave_groups(struct uverbs_object *object);

#endif
