# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_CONST_CLASS_DEVICE,linux/device/class.h,devnode..const struct)
compat-flags += $(call probe,HAVE_IB_DEVICE_GET_NETDEV,rdma/ib_verbs.h,ib_device_get_netdev)
compat-flags += $(call probe,HAVE_IB_SPEED_XDR,rdma/ib_verbs.h,IB_SPEED_XDR)
compat-flags += $(call probe,HAVE_NAME_ASSIGN_TYPE,rdma/ib_verbs.h,name_assign_type;)
