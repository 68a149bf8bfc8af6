# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_CM_FLUSH_ACCESS,rdma/ib_verbs.h,IB_ACCESS_FLUSH_GLOBAL)
compat-flags += $(call probe,HAVE_SEND_CM_MRA,rdma/ib_cm.h,ib_send_cm_mra)
