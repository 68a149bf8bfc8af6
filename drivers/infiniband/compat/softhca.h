/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_SOFTHCA_H
#define COMPAT_SOFTHCA_H

#include <linux/hrtimer.h>
#include <rdma/uverbs_ioctl.h>

/* The last argument of create_cq(), and the driver data in it. */
#ifdef HAVE_CREATE_CQ_BUNDLE
#define shca_cq_call		uverbs_attr_bundle
#define shca_cq_udata(call)	(&(call)->driver_udata)
#else
#define shca_cq_call		ib_udata
#define shca_cq_udata(call)	(call)
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#endif
