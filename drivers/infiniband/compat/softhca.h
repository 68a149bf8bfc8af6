/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_SOFTHCA_H
#define COMPAT_SOFTHCA_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <rdma/uverbs_ioctl.h>

/* The last argument of create_cq(), and the driver data in it. */
#ifdef HAVE_CREATE_CQ_BUNDLE
#define shca_cq_call		uverbs_attr_bundle
#define shca_cq_udata(call)	(&(call)->driver_udata)
#else
#define shca_cq_call		ib_udata
#define shca_cq_udata(call)	(call)
#endif

#ifndef __uninitialized
#define __uninitialized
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

#ifdef HAVE_GUP_VMAS
#define shca_get_user_pages(...)	get_user_pages_remote(__VA_ARGS__, NULL, NULL)
#else
#define shca_get_user_pages(...)	get_user_pages_remote(__VA_ARGS__, NULL)
#endif

/* These are user space's numbers. A core that lacks them refuses FLUSH's access flags. */
#ifndef HAVE_FLUSH_AND_ATOMIC_WRITE
#define IB_WR_FLUSH			14
#define IB_WR_ATOMIC_WRITE		15
#define IB_WC_FLUSH			8
#define IB_WC_ATOMIC_WRITE		9
#define IB_OPCODE_FLUSH			0x1c
#define IB_OPCODE_ATOMIC_WRITE		0x1d
#define IB_FLUSH_GLOBAL			1
#define IB_FLUSH_RANGE			0
#define IB_FLUSH_MR			1
#define IB_ACCESS_FLUSH_GLOBAL		BIT(8)
#define IB_DEVICE_ATOMIC_WRITE		BIT_ULL(40)
#define IB_DEVICE_FLUSH_GLOBAL		0
#endif

#ifndef HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#endif
