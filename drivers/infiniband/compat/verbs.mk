# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_CREATE_CQ_WITH_BUNDLE,rdma/ib_verbs.h,\
	\*create_cq\W[^;]*uverbs_attr_bundle)
compat-flags += $(call probe,HAVE_SRQ_DRAIN,rdma/ib_verbs.h,srq_completion)
compat-flags += $(call probe,HAVE_DISABLE_WORK,linux/workqueue.h,disable_work_sync)
compat-flags += $(call probe,HAVE_RW_BVEC,rdma/rw.h,rdma_rw_ctx_init_bvec)
