/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_VERBS_H
#define COMPAT_VERBS_H

#include <linux/workqueue.h>
#include <rdma/uverbs_ioctl.h>

/* The last argument of the driver's create_cq, from a udata that may be null. */
#ifdef HAVE_CREATE_CQ_WITH_BUNDLE
static inline struct uverbs_attr_bundle *create_cq_argument(struct ib_udata *udata)
{
	return udata ? container_of(udata, struct uverbs_attr_bundle, driver_udata) : NULL;
}
#else
#define create_cq_argument(udata) (udata)
#endif

/* Where the kernel's own core does not wait for this event, its rxe does not raise it. */
#ifdef HAVE_SRQ_DRAIN
#define LAST_WQE_TIMEOUT (60 * HZ)
#else
#define LAST_WQE_TIMEOUT 0
#endif

#ifndef HAVE_DISABLE_WORK
#define disable_work_sync cancel_work_sync
#endif

#endif
