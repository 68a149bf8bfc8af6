// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory, and the regions that lie in it. */

#include "command.h"
#include "core/verbs/user.h"

int uverbs_alloc_dm(struct uverbs_call *call)
{
	struct ib_dm_alloc_attr *attr = &call->request.alloc_dm;
	struct uverbs_object *object = uverbs_create(call, UVERBS_DM);
	struct ib_device *device = call->device;
	struct ib_dm *dm;

	if (IS_ERR(object))
		return PTR_ERR(object);
	dm = device->ops.alloc_dm(device, call->bundle.context, attr, &call->bundle);
	if (IS_ERR(dm))
		return PTR_ERR(dm);
	dm->device = device;
	dm->length = attr->length;
	atomic_set(&dm->usecnt, 0);
	object->dm = dm;
	call->response.number = object->handle;
	return 0;
}

int uverbs_destroy_dm(struct ib_dm *dm, struct uverbs_attr_bundle *bundle)
{
	return atomic_read(&dm->usecnt) ? -EBUSY : dm->device->ops.dealloc_dm(dm, bundle);
}

int uverbs_reg_dm_mr(struct uverbs_call *call)
{
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, call->request.reg_dm_mr.pd_handle);
	struct ib_dm *dm = uverbs_hold_verbs(call, UVERBS_DM, call->request.reg_dm_mr.dm_handle);
	struct uverbs_object *object;

	if (IS_ERR(pd) || IS_ERR(dm))
		return PTR_ERR_OR_ZERO(pd) ?: PTR_ERR(dm);
	object = uverbs_create(call, UVERBS_MR);
	if (IS_ERR(object))
		return PTR_ERR(object);
	object->mr = ibc_reg_dm_mr(pd, dm, &call->request.reg_dm_mr.attr, &call->bundle);
	return uverbs_report_new_mr(call, object);
}
