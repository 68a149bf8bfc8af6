# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_CONST_CLASS_DEVICE,linux/device/class.h,devnode..const struct)
compat-flags += $(call probe,HAVE_IB_DEVICE_GET_NETDEV,rdma/ib_verbs.h,ib_device_get_netdev)
compat-flags += $(call probe,HAVE_IB_SPEED_XDR,rdma/ib_verbs.h,IB_SPEED_XDR)
compat-flags += $(call probe,HAVE_NAME_ASSIGN_TYPE,rdma/ib_verbs.h,name_assign_type;)
compat-flags += $(call probe,HAVE_ALLOC_DEVICE_NET,rdma/ib_verbs.h,ib_alloc_device_with_net)
compat-flags += $(call probe,HAVE_DEVICE_GET_BY_NAME,rdma/ib_verbs.h,ib_device_get_by_name)
compat-flags += $(call probe,HAVE_DELLINK,rdma/rdma_netlink.h,\*dellink)
compat-flags += $(call probe,HAVE_NS_COMMON_TAG,linux/device/class.h,ns_common \*.\*namespace)
