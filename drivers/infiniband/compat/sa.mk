# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_UNSIGNED_PATH_COUNT,rdma/ib_sa.h,unsigned int num_prs)
