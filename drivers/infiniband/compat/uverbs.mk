# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_ACTIVE_SPEED_EX,uapi/rdma/ib_user_ioctl_verbs.h,active_speed_ex)
compat-flags += $(call probe,HAVE_UMEM_CHECK_REREG,rdma/ib_umem.h,ib_umem_check_rereg)
