// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. */

#include "verbs.h"

struct ib_srq *ib_create_srq_user(struct ib_pd *pd, struct ib_srq_init_attr *attr,
				  struct ib_usrq_object *uobject, struct ib_udata *udata)
{
	struct ib_device *device = pd->device;
	struct ib_srq *srq;
	int err;

	if (attr->srq_type != IB_SRQT_BASIC)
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
	verbs_label(&srq->res, RDMA_RESTRACK_SRQ, pd->res.kern_name);

	err = device->ops.create_srq(srq, attr, udata);
	if (err) {
		kfree(srq);
		return ERR_PTR(err);
	}
	atomic_inc(&pd->usecnt);
	return srq;
}
EXPORT_SYMBOL(ib_create_srq_user);

int ib_destroy_srq_user(struct ib_srq *srq, struct ib_udata *udata)
{
	int err = atomic_read(&srq->usecnt) ? -EBUSY : srq->device->ops.destroy_srq(srq, udata);

	if (err)
		return err;
	atomic_dec(&srq->pd->usecnt);
	kfree(srq);
	return 0;
}
EXPORT_SYMBOL(ib_destroy_srq_user);
