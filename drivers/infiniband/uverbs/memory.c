// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains, memory regions and memory windows. */

#include "command.h"
#include "core/verbs/user.h"

int uverbs_alloc_pd(struct uverbs_call *call)
{
	struct uverbs_object *object = uverbs_create(call, UVERBS_PD);

	if (IS_ERR(object))
		return PTR_ERR(object);
	object->pd = ibc_alloc_user_pd(call->device, uverbs_udata(call));
	call->response.number = object->handle;
	return PTR_ERR_OR_ZERO(object->pd);
}

#define REGION_OF(request) (&(struct ibc_user_region){				\
	.start = (request)->start, .length = (request)->length,			\
	.iova = (request)->hca_va, .access = (request)->access_flags,		\
})

int uverbs_report_new_mr(struct uverbs_call *call, const struct uverbs_object *object)
{
	if (IS_ERR(object->mr))
		return PTR_ERR(object->mr);
	call->response.reg_mr = (struct ib_uverbs_reg_mr_resp){
		.mr_handle = object->handle,
		.lkey = object->mr->lkey,
		.rkey = object->mr->rkey,
	};
	return 0;
}

int uverbs_reg_mr(struct uverbs_call *call)
{
	const struct ib_uverbs_reg_mr *request = &call->request.reg_mr;
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, request->pd_handle);
	struct uverbs_object *object = IS_ERR(pd) ? ERR_CAST(pd) : uverbs_create(call, UVERBS_MR);

	if (IS_ERR(object))
		return PTR_ERR(object);
	object->mr = ibc_reg_user_mr(pd, REGION_OF(request), uverbs_udata(call));
	return uverbs_report_new_mr(call, object);
}

static int rereg_claimed_mr(struct uverbs_call *call, struct uverbs_object *object)
{
	const struct ib_uverbs_rereg_mr *request = &call->request.rereg_mr;
	struct ib_pd *pd = object->mr->pd;
	struct ib_mr *mr;

	if (request->flags & IB_MR_REREG_PD)
		pd = uverbs_hold_verbs(call, UVERBS_PD, request->pd_handle);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	mr = ibc_rereg_user_mr(object->mr, request->flags, pd, REGION_OF(request),
			       uverbs_udata(call));
	if (IS_ERR(mr))
		return PTR_ERR(mr);

	object->mr = mr;
	call->response.rereg_mr.lkey = mr->lkey;
	call->response.rereg_mr.rkey = mr->rkey;
	return 0;
}

int uverbs_rereg_mr(struct uverbs_call *call)
{
	const struct ib_uverbs_rereg_mr *request = &call->request.rereg_mr;
	struct uverbs_object *object;
	int err;

	if (request->flags & ~IB_MR_REREG_SUPPORTED)
		return -EOPNOTSUPP;
	if (!request->flags)
		return -EINVAL;
	object = uverbs_object_claim(call->file, UVERBS_MR, request->mr_handle);
	if (IS_ERR(object))
		return PTR_ERR(object);
	err = rereg_claimed_mr(call, object);
	uverbs_object_unclaim(object);
	return err;
}

int uverbs_query_mr(struct uverbs_call *call)
{
	struct ib_mr *mr = uverbs_hold_verbs(call, UVERBS_MR, call->request.handle);

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	call->response.query_mr.lkey = mr->lkey;
	call->response.query_mr.rkey = mr->rkey;
	call->response.query_mr.length = mr->length;
	call->response.query_mr.iova = mr->iova;
	return 0;
}

int uverbs_advise_mr(struct uverbs_call *call)
{
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, call->request.advise_mr.pd_handle);
	size_t size = call->buffers.inlen;
	struct ib_sge *ranges;
	int err;

	static_assert(sizeof(*ranges) == sizeof(struct ib_uverbs_sge));
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	if (!size || size % sizeof(*ranges))
		return -EINVAL;
	if (!call->device->ops.advise_mr)
		return -EOPNOTSUPP;

	ranges = vmemdup_user(call->buffers.inbuf, size);
	if (IS_ERR(ranges))
		return PTR_ERR(ranges);
	err = call->device->ops.advise_mr(pd, call->request.advise_mr.advice,
					  call->request.advise_mr.flags, ranges,
					  size / sizeof(*ranges), &call->bundle);
	kvfree(ranges);
	return err;
}

int uverbs_alloc_mw(struct uverbs_call *call)
{
	const struct ib_uverbs_alloc_mw *request = &call->request.alloc_mw;
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, request->pd_handle);
	struct uverbs_object *object = IS_ERR(pd) ? ERR_CAST(pd) : uverbs_create(call, UVERBS_MW);
	struct ib_device *device = call->device;
	struct ib_mw *mw;
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	if (request->mw_type != IB_MW_TYPE_1 && request->mw_type != IB_MW_TYPE_2)
		return -EINVAL;
	mw = rdma_zalloc_drv_obj_gfp(device, ib_mw, GFP_KERNEL_ACCOUNT);
	if (!mw)
		return -ENOMEM;
	*mw = (struct ib_mw){ .device = device, .pd = pd, .type = request->mw_type };

	err = device->ops.alloc_mw(mw, uverbs_udata(call));
	if (err) {
		kfree(mw);
		return err;
	}
	atomic_inc(&pd->usecnt);
	object->mw = mw;
	call->response.alloc_mw.mw_handle = object->handle;
	call->response.alloc_mw.rkey = mw->rkey;
	return 0;
}

int uverbs_destroy_mw(struct ib_mw *mw)
{
	int err = mw->device->ops.dealloc_mw(mw);

	if (err)
		return err;
	atomic_dec(&mw->pd->usecnt);
	kfree(mw);
	return 0;
}
