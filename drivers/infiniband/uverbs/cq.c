// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues and completion channels. */

#include "compat/ops.h"
#include "command.h"
#include "core/verbs/user.h"

int uverbs_create_channel(struct uverbs_call *call)
{
	return uverbs_create_queue(call, UVERBS_COMPLETION_QUEUE, &call->response.number);
}

static void on_completion(struct ib_cq *cq, void *context)
{
	struct uverbs_object *object = context;

	uverbs_source_post(&object->completions, object->user_handle, 0);
}

static int connect_channel(struct uverbs_file *file, struct uverbs_object *object, int fd)
{
	if (fd < 0)
		return 0;
	return uverbs_source_connect(&object->completions, file, UVERBS_COMPLETION_QUEUE, fd) ?:
	       uverbs_source_prepare(&object->completions, object->user_handle, 0);
}

int uverbs_create_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_cq *request = &call->request.create_cq;
	struct ibc_cq_handlers handlers = { on_completion, uverbs_object_event };
	struct ib_cq_init_attr attr = {
		.cqe = request->cqe,
		.comp_vector = request->comp_vector,
		.flags = request->flags,
	};
	struct uverbs_object *object;
	int err;

	if (request->comp_mask || request->reserved ||
	    request->comp_vector >= call->device->num_comp_vectors)
		return -EINVAL;
	object = uverbs_create_with_events(call, UVERBS_CQ, request->user_handle);
	if (IS_ERR(object))
		return PTR_ERR(object);
	err = connect_channel(call->file, object, request->comp_channel);
	if (err)
		return err;

	handlers.context = object;
	object->cq = ibc_create_user_cq(call->device, &attr, &handlers, uverbs_udata(call));
	if (IS_ERR(object->cq))
		return PTR_ERR(object->cq);
	call->response.create_cq = (struct ib_uverbs_ex_create_cq_resp){
		.base = { .cq_handle = object->handle, .cqe = object->cq->cqe },
		.response_length = uverbs_response_length(call),
	};
	return 0;
}

int uverbs_resize_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_resize_cq *request = &call->request.resize_cq;
	struct uverbs_object *object = uverbs_hold(call, UVERBS_CQ, request->cq_handle);
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	mutex_lock(&object->lock);
	err = call->device->ops.RESIZE_CQ_OP(object->cq, request->cqe, uverbs_udata(call));
	call->response.number = object->cq->cqe;
	mutex_unlock(&object->lock);
	return err;
}

int uverbs_modify_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_modify_cq *request = &call->request.modify_cq;
	struct ib_cq *cq;

	if (!request->attr_mask || request->reserved)
		return -EINVAL;
	if (request->attr_mask != IB_CQ_MODERATE)
		return -EOPNOTSUPP;
	cq = uverbs_hold_verbs(call, UVERBS_CQ, request->cq_handle);
	return PTR_ERR_OR_ZERO(cq) ?:
	       rdma_set_cq_moderation(cq, request->attr.cq_count, request->attr.cq_period);
}

int uverbs_req_notify_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_req_notify_cq *request = &call->request.req_notify_cq;
	struct ib_cq *cq = uverbs_hold_verbs(call, UVERBS_CQ, request->cq_handle);

	return IS_ERR(cq) ? PTR_ERR(cq) : uverbs_arm_cq(cq, request->solicited_only);
}
