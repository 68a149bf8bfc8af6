// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ids, their handles, and the file that they belong to. */

#include <linux/file.h>

#include "ucma.h"

/* One table for all files, since an id keeps its handle when it moves. */
DEFINE_XARRAY_ALLOC(ucma_ids);

/* No command finds the id before it has a file. */
struct ucma_id *ucma_id_alloc(void)
{
	struct ucma_id *id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);

	if (!id)
		return NULL;
	kref_init(&id->kref);
	mutex_init(&id->lock);
	INIT_LIST_HEAD(&id->groups);
	INIT_LIST_HEAD(&id->events);
	if (!xa_alloc(&ucma_ids, &id->handle, id, xa_limit_31b, GFP_KERNEL_ACCOUNT))
		return id;
	kfree(id);
	return NULL;
}

/* Undoes ucma_id_alloc(). */
static void abort_id(struct ucma_id *id)
{
	xa_erase(&ucma_ids, id->handle);
	kfree(id);
}

void ucma_id_enter_file(struct ucma_id *id, struct ucma_file *file)
{
	lockdep_assert_held(&file->lock);
	list_add_tail(&id->entry, &file->ids);
	/* Pairs with find_id(). */
	smp_store_release(&id->file, file);
}

static void free_id(struct kref *kref)
{
	kfree(container_of(kref, struct ucma_id, kref));
}

static struct ucma_id *find_id(struct xarray *table, struct ucma_file *file, u32 handle)
{
	struct ucma_id *id = xa_load(table, handle);
	/* An id that has a file is whole. */
	struct ucma_file *owner = id ? smp_load_acquire(&id->file) : NULL;

	lockdep_assert_held(&table->xa_lock);
	if (!owner)
		return ERR_PTR(-ENOENT);
	return owner == file ? id : ERR_PTR(-EINVAL);
}

/* @table leads from @handle to the id, and is that of ids or of groups. */
struct ucma_id *ucma_id_lock(struct xarray *table, struct ucma_file *file, u32 handle)
{
	struct ucma_id *id;

	xa_lock(table);
	id = find_id(table, file, handle);
	if (!IS_ERR(id))
		kref_get(&id->kref);
	xa_unlock(table);
	if (IS_ERR(id))
		return id;

	mutex_lock(&id->lock);
	if (id->cm && id->file == file) {
		rdma_lock_handler(id->cm);
		return id;
	}
	mutex_unlock(&id->lock);
	kref_put(&id->kref, free_id);
	return ERR_PTR(-ENOENT);
}

void ucma_id_unlock(struct ucma_id *id)
{
	rdma_unlock_handler(id->cm);
	mutex_unlock(&id->lock);
	kref_put(&id->kref, free_id);
}

/* For an id that is out of the table. Returns how many of its events were fetched. */
static u32 destroy(struct ucma_id *id)
{
	u32 reported = 0;

	scoped_guard(mutex, &id->lock) {
		rdma_destroy_id(id->cm);
		id->cm = NULL;
	}
	if (id->file) {
		ucma_drop_events(id, NULL);
		scoped_guard(spinlock, &id->file->lock) {
			list_del(&id->entry);
			reported = id->events_reported;
		}
	}
	ucma_free_groups(id);
	kref_put(&id->kref, free_id);
	return reported;
}

/* For an id that no command can find: it has no file, or that is being closed. */
void ucma_id_discard(struct ucma_id *id)
{
	xa_erase(&ucma_ids, id->handle);
	destroy(id);
	cond_resched();
}

int ucma_create_id(struct ucma_file *file, struct ucma_call *call)
{
	const struct rdma_ucm_create_id *in = &call->in.create;
	enum ib_qp_type qp_type = in->qp_type;
	struct ucma_id *id;

	if (in->ps == RDMA_PS_TCP)
		qp_type = IB_QPT_RC;
	else if (in->ps == RDMA_PS_UDP || in->ps == RDMA_PS_IPOIB)
		qp_type = IB_QPT_UD;
	else if (in->ps != RDMA_PS_IB)
		return -EINVAL;

	id = ucma_id_alloc();
	if (!id)
		return -ENOMEM;
	id->uid = in->uid;
	id->cm = ibc_cma_create_user_id(ucma_handle_event, id, in->ps, qp_type);
	if (IS_ERR(id->cm)) {
		abort_id(id);
		return -ENOMEM;
	}
	call->out.number = id->handle;
	spin_lock(&file->lock);
	ucma_id_enter_file(id, file);
	spin_unlock(&file->lock);
	return 0;
}

int ucma_destroy_id(struct ucma_file *file, struct ucma_call *call)
{
	struct ucma_id *id;

	xa_lock(&ucma_ids);
	id = find_id(&ucma_ids, file, call->in.destroy.id);
	if (!IS_ERR(id))
		__xa_erase(&ucma_ids, id->handle);
	xa_unlock(&ucma_ids);
	if (IS_ERR(id))
		return PTR_ERR(id);
	call->out.number = destroy(id);
	return 0;
}

/* The table's lock keeps DESTROY_ID out. One that came first counts on the old file. */
static int move(struct ucma_id *id, struct ucma_file *file, u32 *reported)
{
	bool in_table;

	xa_lock(&ucma_ids);
	in_table = xa_load(&ucma_ids, id->handle) == id;
	if (in_table) {
		spin_lock(&id->file->lock);
		list_del(&id->entry);
		ucma_withdraw_events(id);
		*reported = id->events_reported;
		spin_unlock(&id->file->lock);

		spin_lock(&file->lock);
		ucma_id_enter_file(id, file);
		ucma_show_events(id);
		spin_unlock(&file->lock);
	}
	xa_unlock(&ucma_ids);
	return in_table ? 0 : -ENOENT;
}

int ucma_migrate_id(struct ucma_file *file, struct ucma_call *call)
{
	struct file *old = fget(call->in.migrate.fd);
	struct ucma_id *id = ERR_PTR(-EINVAL);
	int error;

	if (!old)
		return -ENOENT;
	if (old->f_op == &ucma_fops)
		id = ucma_id_lock(&ucma_ids, old->private_data, call->in.migrate.id);
	error = PTR_ERR_OR_ZERO(id);
	if (!error) {
		error = move(id, file, &call->out.number);
		ucma_id_unlock(id);
	}
	fput(old);
	return error;
}
