# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_RESIZE_USER_CQ,rdma/ib_verbs.h,resize_user_cq)
compat-flags += $(call probe,HAVE_DMAH,rdma/ib_verbs.h,\*reg_user_mr\W[^;]*ib_dmah)
compat-flags += $(call probe,HAVE_REPORT_PORT_EVENT,rdma/ib_verbs.h,report_port_event)
