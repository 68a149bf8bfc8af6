// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ids and their handles. */

#include "ucm.h"

/* One table for all files, since the ABI tells another file's id from none. */
static DEFINE_XARRAY_ALLOC(ucm_handles);

static void release_id(struct kref *kref)
{
	kfree(container_of(kref, struct ucm_id, kref));
}

/* The id takes over @cm_id, unless this fails. */
struct ucm_id *ucm_id_add(struct ucm_file *file, struct ib_cm_id *cm_id)
{
	struct ucm_id *id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);

	if (!id)
		return NULL;
	id->file = file;
	id->cm_id = cm_id;
	kref_init(&id->kref);
	mutex_init(&id->lock);
	INIT_LIST_HEAD(&id->events);

	spin_lock(&file->lock);
	if (file->id_count >= UCM_MAX_IDS) {
		spin_unlock(&file->lock);
		kfree(id);
		return NULL;
	}
	file->id_count++;
	cm_id->context = id;
	list_add_tail(&id->entry, &file->running_ids);
	spin_unlock(&file->lock);
	return id;
}

int ucm_id_reserve_handle(struct ucm_id *id)
{
	return xa_alloc(&ucm_handles, &id->handle, NULL, xa_limit_31b, GFP_KERNEL_ACCOUNT);
}

void ucm_id_release_handle(struct ucm_id *id)
{
	xa_release(&ucm_handles, id->handle);
}

void ucm_id_publish(struct ucm_id *id)
{
	/* The slot is reserved, so this allocates nothing and cannot fail. */
	xa_store(&ucm_handles, id->handle, id, GFP_KERNEL);
}

static struct ucm_id *find_id(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id = xa_load(&ucm_handles, handle);

	lockdep_assert_held(&ucm_handles.xa_lock);
	if (!id)
		return ERR_PTR(-ENOENT);
	return id->file == file ? id : ERR_PTR(-EINVAL);
}

/* Returns the id with its CM id, and so its device, held in place. */
struct ucm_id *ucm_id_lock(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id;

	xa_lock(&ucm_handles);
	id = find_id(file, handle);
	if (!IS_ERR(id))
		kref_get(&id->kref);
	xa_unlock(&ucm_handles);
	if (IS_ERR(id))
		return id;

	mutex_lock(&id->lock);
	if (id->cm_id)
		return id;
	ucm_id_unlock(id);
	return ERR_PTR(ibc_node_gone(file->base.node) ? -EIO : -ENOENT);
}

void ucm_id_unlock(struct ucm_id *id)
{
	mutex_unlock(&id->lock);
	kref_put(&id->kref, release_id);
}

static void stop_id(struct ucm_id *id)
{
	guard(mutex)(&id->lock);
	if (!id->cm_id)
		return;
	ib_destroy_cm_id(id->cm_id);
	id->cm_id = NULL;
	scoped_guard(spinlock, &id->file->lock)
		list_move_tail(&id->entry, &id->file->stopped_ids);
}

/* Ends an id that has no handle. Returns how many of its events were fetched. */
u32 ucm_id_discard(struct ucm_id *id)
{
	struct ucm_file *file = id->file;
	u32 reported = id->events_reported;

	lockdep_assert_held(&file->fetch_lock);
	stop_id(id);
	ucm_drop_events(id);
	scoped_guard(spinlock, &file->lock) {
		list_del(&id->entry);
		file->id_count--;
	}
	kref_put(&id->kref, release_id);
	return reported;
}

static struct ucm_id *get_running_id(struct ucm_file *file)
{
	struct ucm_id *id;

	spin_lock(&file->lock);
	id = list_first_entry_or_null(&file->running_ids, struct ucm_id, entry);
	if (id)
		kref_get(&id->kref);
	spin_unlock(&file->lock);
	return id;
}

/* A listener adds ids until it is stopped, and is on the list until then. */
void ucm_stop_ids(struct ucm_file *file)
{
	struct ucm_id *id;

	while ((id = get_running_id(file))) {
		stop_id(id);
		kref_put(&id->kref, release_id);
		cond_resched();
	}
}

/*
 * For a file that is closed and whose ids are stopped. The id of a request that
 * was never fetched has no handle, and goes with its listener.
 */
void ucm_free_ids(struct ucm_file *file)
{
	guard(mutex)(&file->fetch_lock);
	while (!list_empty(&file->stopped_ids)) {
		struct ucm_id *id = list_first_entry(&file->stopped_ids, struct ucm_id, entry);

		if (xa_cmpxchg(&ucm_handles, id->handle, id, NULL, 0) == id)
			ucm_id_discard(id);
		else
			list_move_tail(&id->entry, &file->stopped_ids);
	}
}

static struct ucm_id *add_idle_id(struct ucm_file *file)
{
	struct ib_cm_id *cm_id;
	struct ucm_id *id;

	cm_id = ibc_cm_create_user_id(file->base.node->ibdev, &file->user, ucm_handle_event, NULL);
	if (IS_ERR(cm_id))
		return ERR_CAST(cm_id);
	id = ucm_id_add(file, cm_id);
	if (id)
		return id;
	ib_destroy_cm_id(cm_id);
	return ERR_PTR(-ENOMEM);
}

int ucm_create_id(struct ucm_file *file, const struct ucm_request *in, bool nonblock)
{
	struct ib_ucm_create_id_resp __user *response = u64_to_user_ptr(in->create.response);
	int ticket = ibc_node_enter(file->base.node), error;
	struct ucm_id *id;

	if (ticket < 0)
		return ticket;
	id = add_idle_id(file);
	ibc_node_leave(file->base.node, ticket);
	if (IS_ERR(id))
		return PTR_ERR(id);

	ucm_set_uid(id, in->create.uid);
	error = ucm_id_reserve_handle(id);
	if (error)
		goto discard;
	error = put_user(id->handle, &response->id);
	if (error)
		goto release_handle;
	ucm_id_publish(id);
	return 0;

release_handle:
	ucm_id_release_handle(id);
discard:
	scoped_guard(mutex, &file->fetch_lock)
		ucm_id_discard(id);
	return error;
}

/* Works without the device too, so that a program can clean up. */
int ucm_destroy_id(struct ucm_file *file, const struct ucm_request *in, bool nonblock)
{
	struct ib_ucm_destroy_id_resp __user *response = u64_to_user_ptr(in->destroy.response);
	struct ucm_id *id;
	u32 reported;

	/* A bad address must not cost the caller the id and its count. */
	if (put_user(0, &response->events_reported))
		return -EFAULT;

	xa_lock(&ucm_handles);
	id = find_id(file, in->destroy.id);
	if (!IS_ERR(id))
		__xa_erase(&ucm_handles, id->handle);
	xa_unlock(&ucm_handles);
	if (IS_ERR(id))
		return PTR_ERR(id);

	/* This may wait for a command on the id; others can fetch events meanwhile. */
	stop_id(id);
	scoped_guard(mutex, &file->fetch_lock)
		reported = ucm_id_discard(id);
	return put_user(reported, &response->events_reported);
}
