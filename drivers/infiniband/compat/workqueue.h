/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_WORKQUEUE_H
#define COMPAT_WORKQUEUE_H

#include <linux/workqueue.h>

/* It used to be the default. */
#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#endif
