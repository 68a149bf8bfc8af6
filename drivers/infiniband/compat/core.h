/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_CORE_H
#define COMPAT_CORE_H

#include <net/netlink.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>

/* Qualifies the device that a class's callbacks are given. */
#ifdef HAVE_CONST_CLASS_DEVICE
#define class_const const
#else
#define class_const
#endif

/* What a class's namespace() returns for a network namespace. */
#ifdef HAVE_NS_COMMON_TAG
#define sysfs_tag_t		struct ns_common
#define sysfs_tag_of(net)	(&(net)->ns)
#else
#define sysfs_tag_t		void
#define sysfs_tag_of(net)	(net)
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

/* Round the first parameter of _ib_alloc_device(). Its interface gives a device its home. */
#ifdef HAVE_ALLOC_DEVICE_NET
#define AND_NET_PARAMETER(first)	first, struct net *net
#else
#define AND_NET_PARAMETER(first)	first
#endif

#ifndef HAVE_DEVICE_GET_BY_NAME
struct ib_device *ib_device_get_by_name(const char *name, enum rdma_driver_id driver_id);
#endif

/* Lets the driver release what newlink() took. Calls for one device must not overlap. */
static inline int driver_dellink(struct ib_device *ibdev)
{
#ifdef HAVE_DELLINK
	if (ibdev->link_ops && ibdev->link_ops->dellink)
		return ibdev->link_ops->dellink(ibdev);
#endif
	return 0;
}

#endif
