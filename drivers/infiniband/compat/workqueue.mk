# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_WQ_PERCPU,linux/workqueue.h,WQ_PERCPU\s*=)
