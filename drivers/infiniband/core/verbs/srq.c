// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. */

#include "verbs.h"

static void count_uses(const struct ib_srq *srq, int change)
{
	atomic_add(change, &srq->pd->usecnt);
	if (srq->ext.cq)
		atomic_add(change, &srq->ext.cq->usecnt);
	if (srq->ext.xrc.xrcd)
		atomic_add(change, &srq->ext.xrc.xrcd->usecnt);
}

struct ib_srq *ib_create_srq_user(struct ib_pd *pd, struct ib_srq_init_attr *attr,
				  struct ib_usrq_object *uobject, struct ib_udata *udata)
{
	struct ib_device *device = pd->device;
	struct ib_srq *srq;
	int err;

	if (attr->srq_type != IB_SRQT_BASIC && attr->srq_type != IB_SRQT_XRC)
		return ERR_PTR(-EOPNOTSUPP);
	srq = rdma_zalloc_drv_obj_gfp(device, ib_srq, verbs_gfp(udata));
	if (!srq)
		return ERR_PTR(-ENOMEM);
	*srq = (struct ib_srq){
		.device = device,
		.pd = pd,
		.uobject = uobject,
		.event_handler = attr->event_handler,
		.srq_context = attr->srq_context,
		.srq_type = attr->srq_type,
	};
	if (attr->srq_type == IB_SRQT_XRC) {
		srq->ext.cq = attr->ext.cq;
		srq->ext.xrc.xrcd = attr->ext.xrc.xrcd;
	}
	ibc_resource_label(&srq->res, RDMA_RESTRACK_SRQ, pd->res.kern_name);

	err = device->ops.create_srq(srq, attr, udata);
	if (err) {
		kfree(srq);
		return ERR_PTR(err);
	}
	count_uses(srq, 1);
	ibc_resource_add(device, &srq->res, udata);
	return srq;
}
EXPORT_SYMBOL(ib_create_srq_user);

int ib_destroy_srq_user(struct ib_srq *srq, struct ib_udata *udata)
{
	struct ib_device *device = srq->device;
	int err;

	if (atomic_read(&srq->usecnt))
		return -EBUSY;
	ibc_resource_hide(device, &srq->res);
	err = verbs_settle_listing(device, &srq->res, device->ops.destroy_srq(srq, udata));
	if (err)
		return err;
	count_uses(srq, -1);
	kfree(srq);
	return 0;
}
EXPORT_SYMBOL(ib_destroy_srq_user);
