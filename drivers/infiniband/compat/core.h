/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_CORE_H
#define COMPAT_CORE_H

#include <net/netlink.h>
#include <rdma/ib_verbs.h>

/* Qualifies the device that a class's callbacks are given. */
#ifdef HAVE_CONST_CLASS_DEVICE
#define class_const const
#else
#define class_const
#endif

#ifndef HAVE_IB_DEVICE_GET_NETDEV
struct net_device *ib_device_get_netdev(struct ib_device *ib_dev, u32 port);
#endif

#ifndef HAVE_IB_SPEED_XDR
#define IB_SPEED_XDR 256
#endif

/* Tells udev whether the user chose the device's name, which it then leaves alone. */
static inline int nla_put_name_assign_type(struct sk_buff *msg, const struct ib_device *ibdev)
{
#ifdef HAVE_NAME_ASSIGN_TYPE
	return nla_put_u8(msg, RDMA_NLDEV_ATTR_NAME_ASSIGN_TYPE, ibdev->name_assign_type);
#else
	return 0;
#endif
}

#endif
