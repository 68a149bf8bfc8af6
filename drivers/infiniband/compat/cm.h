/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_CM_H
#define COMPAT_CM_H

#include <rdma/ib_verbs.h>

/* The access flags that let a peer FLUSH, where kernel and device know that. */
static inline int cm_flush_access(const struct ib_device *device)
{
#ifdef HAVE_CM_FLUSH_ACCESS
	if (device->attrs.device_cap_flags & (IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT))
		return IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT;
#endif
	return 0;
}

#endif
