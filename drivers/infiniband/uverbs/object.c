// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <rdma/uverbs_ioctl.h>

#include "object.h"

struct uverbs_object *uverbs_object_reserve(struct uverbs_file *file, enum uverbs_kind kind)
{
	struct uverbs_object *object = kzalloc(sizeof(*object), GFP_KERNEL_ACCOUNT);

	if (!object)
		return ERR_PTR(-ENOMEM);
	if (xa_alloc(&file->objects, &object->handle, NULL, xa_limit_31b, GFP_KERNEL)) {
		kfree(object);
		return ERR_PTR(-ENOMEM);
	}
	object->kind = kind;
	mutex_init(&object->lock);
	INIT_LIST_HEAD(&object->groups);
	return object;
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

static int destroy_verbs_object(struct uverbs_object *object, struct ib_udata *udata)
{
	switch (object->kind) {
	case UVERBS_FLOW:
		return uverbs_destroy_flow(object->flow);
	case UVERBS_MW:
		return uverbs_destroy_mw(object->mw);
	case UVERBS_QP:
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
	case UVERBS_CQ:
		return ib_destroy_cq_user(object->cq, udata);
	default:
		return ib_dealloc_pd_user(object->pd, udata);
	}
}

int uverbs_object_destroy(struct uverbs_file *file, struct uverbs_object *object,
			  struct ib_udata *udata, struct ib_uverbs_destroy_cq_resp *read)
{
	/* An object whose creation failed has an error, or nothing, there. */
	int err = IS_ERR_OR_NULL(object->verbs) ? 0 : destroy_verbs_object(object, udata);

	if (err)
		return err;
	/* The driver reports nothing more. Lookups that found the object see it claimed. */
	read->async_events_reported = uverbs_source_disconnect(&object->async);
	read->comp_events_reported = uverbs_source_disconnect(&object->completions);
	xa_erase(&file->objects, object->handle);
	kfree_rcu(object, rcu);
	return 0;
}

void uverbs_object_discard(struct uverbs_file *file, struct uverbs_object *object)
{
	struct uverbs_attr_bundle bundle = { .context = file->context };
	struct ib_uverbs_destroy_cq_resp read;

	uverbs_leave_groups(object);
	/* What a driver refuses to destroy it may still use, so that is leaked. */
	WARN_ON_ONCE(uverbs_object_destroy(file, object, &bundle.driver_udata, &read));
}

/* No command is running, but a shortcut may be. */
void uverbs_discard_objects(struct uverbs_file *file)
{
	struct uverbs_object *object;
	unsigned long handle;

	for (enum uverbs_kind kind = 0; kind < UVERBS_KINDS; kind++) {
		xa_for_each(&file->objects, handle, object) {
			if (object->kind != kind)
				continue;
			atomic_fetch_or(UVERBS_CLAIMED, &object->users);
			wait_var_event(&object->users, is_unheld(object));
			uverbs_object_discard(file, object);
			cond_resched();
		}
	}
}

void uverbs_object_event(struct ib_event *event, void *context)
{
	struct uverbs_object *object = context;

	uverbs_source_post(&object->async, object->user_handle, event->event);
}
