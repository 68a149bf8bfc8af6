// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* XRC domains. ib_uverbs shares them among processes, and keeps their target QPs. */

#include "user.h"
#include "verbs.h"

struct ib_xrcd *ibc_alloc_xrcd(struct ib_device *device, struct inode *inode,
			       struct ib_udata *udata)
{
	struct ib_xrcd *xrcd = rdma_zalloc_drv_obj_gfp(device, ib_xrcd, verbs_gfp(udata));
	int err;

	if (!xrcd)
		return ERR_PTR(-ENOMEM);
	xrcd->device = device;
	xrcd->inode = inode;
	init_rwsem(&xrcd->tgt_qps_rwsem);
	xa_init_flags(&xrcd->tgt_qps, XA_FLAGS_ACCOUNT);

	err = device->ops.alloc_xrcd(xrcd, udata);
	if (err) {
		kfree(xrcd);
		return ERR_PTR(err);
	}
	return xrcd;
}
EXPORT_SYMBOL_GPL(ibc_alloc_xrcd);

int ibc_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	int err = atomic_read(&xrcd->usecnt) ? -EBUSY : xrcd->device->ops.dealloc_xrcd(xrcd, udata);

	if (!err)
		kfree(xrcd);
	return err;
}
EXPORT_SYMBOL_GPL(ibc_dealloc_xrcd);
