// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <rdma/uverbs_ioctl.h>

#include "compat/cgroup.h"
#include "object.h"
#include "xrc.h"

struct uverbs_object *uverbs_object_reserve(struct uverbs_file *file, enum uverbs_kind kind)
{
	struct uverbs_object *object = kzalloc(sizeof(*object), GFP_KERNEL_ACCOUNT);
	int err;

	if (!object)
		return ERR_PTR(-ENOMEM);
	object->kind = kind;
	mutex_init(&object->lock);
	INIT_LIST_HEAD(&object->groups);

	err = ibc_cgroup_charge(&object->charge, file->device, RDMACG_RESOURCE_HCA_OBJECT);
	if (err)
		goto free;
	if (!xa_alloc(&file->objects, &object->handle, NULL, xa_limit_31b, GFP_KERNEL))
		return object;

	err = -ENOMEM;
	ibc_cgroup_uncharge(&object->charge, file->device, RDMACG_RESOURCE_HCA_OBJECT);
free:
	kfree(object);
	return ERR_PTR(err);
}

void uverbs_object_publish(struct uverbs_file *file, struct uverbs_object *object)
{
	/* The slot is reserved, so this cannot fail. */
	xa_store(&file->objects, object->handle, object, GFP_KERNEL);
}

static bool is_unheld(struct uverbs_object *object)
{
	return atomic_read_acquire(&object->users) == UVERBS_CLAIMED;
}

struct uverbs_object *uverbs_object_claim(struct uverbs_file *file, enum uverbs_kind kind,
					  u32 handle)
{
	struct uverbs_object *object = uverbs_object_hold(file, kind, handle);
	bool rival;

	if (IS_ERR(object))
		return object;
	rival = atomic_fetch_or(UVERBS_CLAIMED, &object->users) & UVERBS_CLAIMED;
	uverbs_object_put(object);
	if (rival)
		return ERR_PTR(-EBUSY);

	if (wait_var_event_killable(&object->users, is_unheld(object))) {
		uverbs_object_unclaim(object);
		return ERR_PTR(-EINTR);
	}
	return object;
}

void uverbs_object_unclaim(struct uverbs_object *object)
{
	atomic_fetch_andnot_release(UVERBS_CLAIMED, &object->users);
}

static int destroy_verbs_object(struct uverbs_object *object, struct uverbs_attr_bundle *bundle)
{
	struct ib_udata *udata = &bundle->driver_udata;

	switch (object->kind) {
	case UVERBS_FLOW:
		return uverbs_destroy_flow(object);
	case UVERBS_COUNTERS:
		return uverbs_destroy_counters(object->counters);
	case UVERBS_MW:
		return uverbs_destroy_mw(object->mw);
	case UVERBS_QP:
		if (object->qp->qp_type == IB_QPT_XRC_TGT)
			return uverbs_close_target(object);
		return ib_destroy_qp_user(object->qp, udata);
	case UVERBS_TABLE:
		return uverbs_destroy_table(object->table);
	case UVERBS_WQ:
		return uverbs_destroy_wq(object->wq, udata);
	case UVERBS_SRQ:
		return ib_destroy_srq_user(object->srq, udata);
	case UVERBS_AH:
		return rdma_destroy_ah_user(object->ah, RDMA_DESTROY_AH_SLEEPABLE, udata);
	case UVERBS_MR:
		return ib_dereg_mr_user(object->mr, udata);
	case UVERBS_DM:
		return uverbs_destroy_dm(object->dm, bundle);
	case UVERBS_CQ:
		return ib_destroy_cq_user(object->cq, udata);
	case UVERBS_XRCD:
		return uverbs_close_xrcd(object, udata);
	default:
		return ib_dealloc_pd_user(object->pd, udata);
	}
}

/* Releases all that a claimed or unpublished object holds, but its handle. */
static int empty_object(struct uverbs_file *file, struct uverbs_object *object,
			struct uverbs_attr_bundle *bundle)
{
	/* An object whose creation failed has an error, or nothing, there. */
	int err = IS_ERR_OR_NULL(object->verbs) ? 0 : destroy_verbs_object(object, bundle);

	if (err)
		return err;
	if (object->xrcd_handle)
		atomic_fetch_dec_release(&object->xrcd_handle->members);
	ibc_cgroup_uncharge(&object->charge, file->device, RDMACG_RESOURCE_HCA_OBJECT);
	/* The driver reports nothing more. */
	uverbs_source_disconnect(&object->async);
	uverbs_source_disconnect(&object->completions);
	return 0;
}

static void free_object(struct uverbs_object *object, struct ib_uverbs_destroy_cq_resp *read)
{
	read->async_events_reported = object->async.reported;
	read->comp_events_reported = object->completions.reported;
	/* Lookups that found the object see it claimed. */
	kfree_rcu(object, rcu);
}

int uverbs_destroy_handle(struct uverbs_file *file, enum uverbs_kind kind, u32 handle,
			  struct uverbs_attr_bundle *bundle,
			  struct ib_uverbs_destroy_cq_resp *read)
{
	struct uverbs_object *object = uverbs_object_claim(file, kind, handle);
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	err = empty_object(file, object, bundle);
	if (err) {
		uverbs_object_unclaim(object);
		return err;
	}
	xa_erase(&file->objects, handle);
	free_object(object, read);
	return 0;
}

int uverbs_destroy_empty_handle(struct uverbs_file *file, enum uverbs_kind kind, u32 handle,
				struct ib_uverbs_destroy_cq_resp *read)
{
	struct uverbs_object *object;
	int err = 0;

	if (wait_for_completion_killable(&file->detached))
		return -EINTR;
	xa_lock(&file->objects);
	object = xa_load(&file->objects, handle);
	if (!object)
		err = -ENOENT;
	else if (object->kind != kind)
		err = -EINVAL;
	else
		free_object(__xa_erase(&file->objects, handle), read);
	xa_unlock(&file->objects);
	return err;
}

/* Where nothing can depend on the object, and nobody can be told of a failure. */
static bool force_empty(struct uverbs_file *file, struct uverbs_object *object)
{
	struct uverbs_attr_bundle bundle = { .context = file->context };

	uverbs_leave_groups(object);
	/* What a driver refuses to destroy it may still use, so that is leaked. */
	return !WARN_ON_ONCE(empty_object(file, object, &bundle));
}

void uverbs_object_discard(struct uverbs_file *file, struct uverbs_object *object)
{
	xa_erase(&file->objects, object->handle);
	if (force_empty(file, object))
		kfree(object);
}

/* No command is running, but a shortcut may be. */
void uverbs_empty_handles(struct uverbs_file *file)
{
	struct uverbs_object *object;
	unsigned long handle;

	for (enum uverbs_kind kind = 0; kind < UVERBS_KINDS; kind++) {
		xa_for_each(&file->objects, handle, object) {
			if (object->kind != kind)
				continue;
			atomic_fetch_or(UVERBS_CLAIMED, &object->users);
			wait_var_event(&object->users, is_unheld(object));
			if (!force_empty(file, object))
				xa_erase(&file->objects, handle);
			cond_resched();
		}
	}
}

void uverbs_free_handles(struct uverbs_file *file)
{
	struct uverbs_object *object;
	unsigned long handle;

	xa_for_each(&file->objects, handle, object) {
		kfree(object);
		cond_resched();
	}
	xa_destroy(&file->objects);
}

void uverbs_object_event(struct ib_event *event, void *context)
{
	struct uverbs_object *object = context;

	uverbs_source_post(&object->async, object->user_handle, event->event);
}
