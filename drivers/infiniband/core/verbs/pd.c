// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains. */

#include "user.h"
#include "verbs.h"

static struct ib_pd *new_pd(struct ib_device *device, unsigned int flags, const char *module,
			    struct ib_udata *udata)
{
	struct ib_pd *pd = rdma_zalloc_drv_obj_gfp(device, ib_pd, verbs_gfp(udata));
	int err;

	if (!pd)
		return ERR_PTR(-ENOMEM);
	pd->device = device;
	pd->flags = flags;
	ibc_resource_label(&pd->res, RDMA_RESTRACK_PD, module);

	err = device->ops.alloc_pd(pd, udata);
	if (err) {
		kfree(pd);
		return ERR_PTR(err);
	}
	return pd;
}

struct ib_pd *ibc_alloc_user_pd(struct ib_device *device, struct ib_udata *udata)
{
	struct ib_pd *pd = new_pd(device, 0, NULL, udata);

	if (!IS_ERR(pd))
		ibc_resource_add(device, &pd->res, udata);
	return pd;
}
EXPORT_SYMBOL_GPL(ibc_alloc_user_pd);

/* Gives a kernel user's PD its keys to all of memory. */
static int add_dma_keys(struct ib_pd *pd)
{
	bool has_lkey = pd->device->attrs.kernel_cap_flags & IBK_LOCAL_DMA_LKEY;
	bool wants_rkey = pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY;
	int access = has_lkey ? 0 : IB_ACCESS_LOCAL_WRITE;
	struct ib_mr *mr;

	pd->local_dma_lkey = pd->device->local_dma_lkey;
	if (wants_rkey) {
		dev_warn(&pd->device->dev, "%s opens all of memory to its peers\n",
			 pd->res.kern_name);
		access |= IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	}
	if (!access)
		return 0;

	mr = verbs_get_dma_mr(pd, access);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	pd->__internal_mr = mr;
	if (!has_lkey)
		pd->local_dma_lkey = mr->lkey;
	if (wants_rkey)
		pd->unsafe_global_rkey = mr->rkey;
	return 0;
}

struct ib_pd *__ib_alloc_pd(struct ib_device *device, unsigned int flags, const char *caller)
{
	struct ib_pd *pd = new_pd(device, flags, caller, NULL);
	int err;

	if (IS_ERR(pd))
		return pd;
	err = add_dma_keys(pd);
	if (err) {
		ib_dealloc_pd(pd);
		return ERR_PTR(err);
	}
	ibc_resource_add(device, &pd->res, NULL);
	return pd;
}
EXPORT_SYMBOL(__ib_alloc_pd);

int ib_dealloc_pd_user(struct ib_pd *pd, struct ib_udata *udata)
{
	struct ib_mr *own_mr = pd->__internal_mr;
	int err;

	if (atomic_read(&pd->usecnt) > (own_mr ? 1 : 0))
		return -EBUSY;
	if (own_mr) {
		err = ib_dereg_mr(own_mr);
		if (err)
			return err;
		pd->__internal_mr = NULL;
	}

	ibc_resource_hide(pd->device, &pd->res);
	err = verbs_settle_listing(pd->device, &pd->res, pd->device->ops.dealloc_pd(pd, udata));
	if (!err)
		kfree(pd);
	return err;
}
EXPORT_SYMBOL(ib_dealloc_pd_user);
