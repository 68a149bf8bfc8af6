// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. */

#include "command.h"
#include "xrc.h"

/* An XRC queue belongs to a domain, and has a CQ of its own. */
static int hold_xrc_parts(struct uverbs_call *call, struct uverbs_object *object,
			  struct ib_srq_init_attr *init)
{
	const struct ib_uverbs_create_xsrq *request = &call->request.create_xsrq;

	init->ext.xrc.xrcd = uverbs_enter_domain(call, object, request->xrcd_handle);
	init->ext.cq = uverbs_hold_verbs(call, UVERBS_CQ, request->cq_handle);
	return PTR_ERR_OR_ZERO(init->ext.xrc.xrcd) ?: PTR_ERR_OR_ZERO(init->ext.cq);
}

int uverbs_create_xsrq(struct uverbs_call *call)
{
	const struct ib_uverbs_create_xsrq *request = &call->request.create_xsrq;
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, request->pd_handle);
	struct ib_srq_init_attr init = {
		.event_handler = uverbs_object_event,
		.srq_type = request->srq_type,
		.attr = {
			.max_wr = request->max_wr,
			.max_sge = request->max_sge,
			.srq_limit = request->srq_limit,
		},
	};
	struct uverbs_object *object;
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	object = uverbs_create_with_events(call, UVERBS_SRQ, request->user_handle);
	if (IS_ERR(object))
		return PTR_ERR(object);
	err = init.srq_type == IB_SRQT_XRC ? hold_xrc_parts(call, object, &init) : 0;
	if (err)
		return err;

	init.srq_context = object;
	object->srq = ib_create_srq_user(pd, &init, NULL, uverbs_udata(call));
	if (IS_ERR(object->srq))
		return PTR_ERR(object->srq);
	call->response.create_srq = (struct ib_uverbs_create_srq_resp){
		.srq_handle = object->handle,
		.max_wr = init.attr.max_wr,
		.max_sge = init.attr.max_sge,
		.srqn = init.srq_type == IB_SRQT_XRC ? object->srq->ext.xrc.srq_num : 0,
	};
	return 0;
}

int uverbs_create_srq(struct uverbs_call *call)
{
	struct ib_uverbs_create_srq basic = call->request.create_srq;

	call->request.create_xsrq = (struct ib_uverbs_create_xsrq){
		.srq_type = IB_SRQT_BASIC,
		.user_handle = basic.user_handle,
		.pd_handle = basic.pd_handle,
		.max_wr = basic.max_wr,
		.max_sge = basic.max_sge,
		.srq_limit = basic.srq_limit,
	};
	return uverbs_create_xsrq(call);
}

int uverbs_modify_srq(struct uverbs_call *call)
{
	const struct ib_uverbs_modify_srq *request = &call->request.modify_srq;
	struct ib_srq_attr attr = { .max_wr = request->max_wr, .srq_limit = request->srq_limit };
	struct uverbs_object *object = uverbs_hold(call, UVERBS_SRQ, request->srq_handle);
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	mutex_lock(&object->lock);
	err = call->device->ops.modify_srq(object->srq, &attr, request->attr_mask,
					   uverbs_udata(call));
	mutex_unlock(&object->lock);
	return err;
}

int uverbs_query_srq(struct uverbs_call *call)
{
	u32 handle = call->request.query_srq.srq_handle;
	struct uverbs_object *object = uverbs_hold(call, UVERBS_SRQ, handle);
	struct ib_srq_attr attr = {};
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	/* A resize replaces the ring that the driver is about to measure. */
	mutex_lock(&object->lock);
	err = call->device->ops.query_srq(object->srq, &attr);
	mutex_unlock(&object->lock);
	call->response.query_srq = (struct ib_uverbs_query_srq_resp){
		.max_wr = attr.max_wr,
		.max_sge = attr.max_sge,
		.srq_limit = attr.srq_limit,
	};
	return err;
}

int uverbs_post_srq_recv(struct uverbs_call *call)
{
	struct ib_srq *srq = uverbs_hold_for_doorbell(call, UVERBS_SRQ);

	return PTR_ERR_OR_ZERO(srq) ?: ib_post_srq_recv(srq, NULL, NULL);
}
