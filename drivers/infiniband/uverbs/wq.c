// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive work queues, and the indirection tables that spread traffic over them. */

#include "command.h"

int uverbs_create_wq(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_wq *request = &call->request.create_wq;
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, request->pd_handle);
	struct ib_cq *cq = uverbs_hold_verbs(call, UVERBS_CQ, request->cq_handle);
	struct ib_wq_init_attr attr = {
		.wq_type = IB_WQT_RQ,
		.cq = cq,
		.max_wr = request->max_wr,
		.max_sge = request->max_sge,
		.create_flags = request->create_flags,
		.event_handler = uverbs_object_event,
	};
	struct uverbs_object *object;
	struct ib_wq *wq;

	if (request->comp_mask)
		return -EOPNOTSUPP;
	if (request->wq_type != IB_WQT_RQ)
		return -EINVAL;
	if (IS_ERR(pd) || IS_ERR(cq))
		return PTR_ERR_OR_ZERO(pd) ?: PTR_ERR(cq);
	object = uverbs_create_with_events(call, UVERBS_WQ, request->user_handle);
	if (IS_ERR(object))
		return PTR_ERR(object);

	attr.wq_context = object;
	wq = call->device->ops.create_wq(pd, &attr, uverbs_udata(call));
	if (IS_ERR(wq))
		return PTR_ERR(wq);
	wq->device = call->device;
	wq->wq_type = attr.wq_type;
	wq->wq_context = object;
	wq->event_handler = uverbs_object_event;
	wq->pd = pd;
	wq->cq = cq;
	atomic_set(&wq->usecnt, 0);
	atomic_inc(&pd->usecnt);
	atomic_inc(&cq->usecnt);
	object->wq = wq;

	call->response.create_wq = (struct ib_uverbs_ex_create_wq_resp){
		.response_length = uverbs_response_length(call),
		.wq_handle = object->handle,
		.wqn = wq->wq_num,
		.max_wr = attr.max_wr,
		.max_sge = attr.max_sge,
	};
	return 0;
}

int uverbs_modify_wq(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_modify_wq *request = &call->request.modify_wq;
	struct uverbs_object *object = uverbs_hold(call, UVERBS_WQ, request->wq_handle);
	u32 mask = request->attr_mask;
	struct ib_wq_attr attr = {};
	int err = -EINVAL;

	if (IS_ERR(object))
		return PTR_ERR(object);
	if (!mask || mask & ~(IB_WQ_STATE | IB_WQ_CUR_STATE | IB_WQ_FLAGS))
		return -EINVAL;
	if (mask & IB_WQ_FLAGS) {
		attr.flags = request->flags;
		attr.flags_mask = request->flags_mask;
	}

	/* Drivers expect both states, named or not. */
	mutex_lock(&object->lock);
	attr.curr_wq_state = mask & IB_WQ_CUR_STATE ? request->curr_wq_state : object->wq->state;
	attr.wq_state = mask & IB_WQ_STATE ? request->wq_state : attr.curr_wq_state;
	if (attr.curr_wq_state <= IB_WQS_ERR && attr.wq_state <= IB_WQS_ERR)
		err = call->device->ops.modify_wq(object->wq, &attr, mask, uverbs_udata(call));
	mutex_unlock(&object->lock);
	return err;
}

int uverbs_destroy_wq(struct ib_wq *wq, struct ib_udata *udata)
{
	/* The driver frees the queue. */
	atomic_t *pd_uses = &wq->pd->usecnt, *cq_uses = &wq->cq->usecnt;
	int err = atomic_read(&wq->usecnt) ? -EBUSY : wq->device->ops.destroy_wq(wq, udata);

	if (err)
		return err;
	atomic_dec(cq_uses);
	atomic_dec(pd_uses);
	return 0;
}

/* Also takes a table that is only partly filled. */
static void free_table(struct ib_rwq_ind_table *table)
{
	for (size_t i = 0; i < BIT(table->log_ind_tbl_size) && table->ind_tbl[i]; i++)
		atomic_dec(&table->ind_tbl[i]->usecnt);
	kvfree(table->ind_tbl);
	kfree(table);
}

static struct ib_rwq_ind_table *alloc_table(struct ib_device *device, u32 log_size)
{
	struct ib_rwq_ind_table *table;

	table = rdma_zalloc_drv_obj_gfp(device, ib_rwq_ind_table, GFP_KERNEL_ACCOUNT);
	if (!table)
		return NULL;
	table->device = device;
	table->log_ind_tbl_size = log_size;
	table->ind_tbl = kvcalloc(BIT(log_size), sizeof(*table->ind_tbl), GFP_KERNEL_ACCOUNT);
	if (table->ind_tbl)
		return table;
	kfree(table);
	return NULL;
}

static int fill_table(struct uverbs_call *call, struct ib_rwq_ind_table *table)
{
	size_t count = BIT(table->log_ind_tbl_size);
	u32 *handles = kvmalloc_array(count, sizeof(*handles), GFP_KERNEL);
	int err = handles ? uverbs_read_tail(call, handles, count * sizeof(*handles)) : -ENOMEM;

	for (size_t i = 0; i < count && !err; i++) {
		struct uverbs_object *entry = uverbs_object_hold(call->file, UVERBS_WQ, handles[i]);

		err = PTR_ERR_OR_ZERO(entry);
		if (err)
			break;
		table->ind_tbl[i] = entry->wq;
		atomic_inc(&entry->wq->usecnt);
		uverbs_object_put(entry);
	}
	kvfree(handles);
	return err;
}

int uverbs_create_table(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_rwq_ind_table *request = &call->request.create_table;
	struct ib_rwq_ind_table_init_attr attr = { .log_ind_tbl_size = request->log_ind_tbl_size };
	struct ib_rwq_ind_table *table;
	struct uverbs_object *object;
	int err;

	if (request->comp_mask)
		return -EOPNOTSUPP;
	if (attr.log_ind_tbl_size > IB_USER_VERBS_MAX_LOG_IND_TBL_SIZE)
		return -EINVAL;
	object = uverbs_create(call, UVERBS_TABLE);
	if (IS_ERR(object))
		return PTR_ERR(object);
	table = alloc_table(call->device, attr.log_ind_tbl_size);
	if (!table)
		return -ENOMEM;

	attr.ind_tbl = table->ind_tbl;
	err = fill_table(call, table) ?:
	      call->device->ops.create_rwq_ind_table(table, &attr, uverbs_udata(call));
	if (err) {
		free_table(table);
		return err;
	}
	object->table = table;
	call->response.create_table = (struct ib_uverbs_ex_create_rwq_ind_table_resp){
		.response_length = uverbs_response_length(call),
		.ind_tbl_handle = object->handle,
		.ind_tbl_num = table->ind_tbl_num,
	};
	return 0;
}

int uverbs_destroy_table(struct ib_rwq_ind_table *table)
{
	int err = -EBUSY;

	if (!atomic_read(&table->usecnt))
		err = table->device->ops.destroy_rwq_ind_table(table);
	if (!err)
		free_table(table);
	return err;
}
