/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_CM_H
#define COMPAT_CM_H

#include <rdma/ib_cm.h>

/* ib_ucm needs it, and newer kernels have no user of their own left. */
#ifndef HAVE_SEND_CM_MRA
#define IB_CM_MRA_FLAG_DELAY 0x80
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len);
#endif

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
