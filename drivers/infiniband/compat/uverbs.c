// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the drivers of newer kernels import from ib_uverbs. */

#include <rdma/uverbs_ioctl.h>

#include "uverbs.h"

#ifdef HAVE_UMEM_GET_VA
/* No command of ours takes a buffer descriptor, so @attrs never has one. */
struct ib_umem *ib_umem_get_attr_or_va(struct ib_device *device,
				       const struct uverbs_attr_bundle *attrs, u16 attr_id,
				       u64 addr, size_t size, int access)
{
	return ib_umem_get(device, addr, size, access);
}
EXPORT_SYMBOL(ib_umem_get_attr_or_va);
#endif

#ifdef HAVE_VALIDATE_UDATA
/* A shorter request is padded with zeros, and a longer one must end in zeros. */
int _ib_copy_validate_udata_in(struct ib_udata *udata, void *req, size_t kernel_size,
			       size_t minimum_size)
{
	int err;

	if (udata->inlen < minimum_size)
		return -EINVAL;
	err = copy_struct_from_user(req, kernel_size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}
EXPORT_SYMBOL(_ib_copy_validate_udata_in);
#endif
