// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues whose consumer polls them. */

#include "compat/verbs.h"
#include "user.h"
#include "verbs.h"

static struct ib_cq *new_cq(struct ib_device *device, const struct ib_cq_init_attr *attr,
			    const struct ibc_cq_handlers *handlers, const char *module,
			    struct ib_udata *udata)
{
	struct ib_cq *cq = rdma_zalloc_drv_obj_gfp(device, ib_cq, verbs_gfp(udata));
	int err;

	if (!cq)
		return ERR_PTR(-ENOMEM);
	cq->device = device;
	cq->comp_handler = handlers->completion;
	cq->event_handler = handlers->event;
	cq->cq_context = handlers->context;
	cq->comp_vector = attr->comp_vector;
	verbs_label(&cq->res, RDMA_RESTRACK_CQ, module);

	err = device->ops.create_cq(cq, attr, create_cq_argument(udata));
	if (err) {
		kfree(cq);
		return ERR_PTR(err);
	}
	return cq;
}

struct ib_cq *ibc_create_user_cq(struct ib_device *device, const struct ib_cq_init_attr *attr,
				 const struct ibc_cq_handlers *handlers, struct ib_udata *udata)
{
	return new_cq(device, attr, handlers, NULL, udata);
}
EXPORT_SYMBOL_GPL(ibc_create_user_cq);

struct ib_cq *__ib_create_cq(struct ib_device *device, ib_comp_handler comp_handler,
			     void (*event_handler)(struct ib_event *, void *), void *cq_context,
			     const struct ib_cq_init_attr *cq_attr, const char *caller)
{
	struct ibc_cq_handlers handlers = { comp_handler, event_handler, cq_context };

	return new_cq(device, cq_attr, &handlers, caller, NULL);
}
EXPORT_SYMBOL(__ib_create_cq);

int ib_destroy_cq_user(struct ib_cq *cq, struct ib_udata *udata)
{
	int err = atomic_read(&cq->usecnt) ? -EBUSY : cq->device->ops.destroy_cq(cq, udata);

	if (!err)
		kfree(cq);
	return err;
}
EXPORT_SYMBOL(ib_destroy_cq_user);
