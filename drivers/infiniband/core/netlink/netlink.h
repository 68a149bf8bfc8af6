/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBC_NETLINK_H
#define IBC_NETLINK_H

#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "core/device.h"

/**
 * struct ibc_nl_request - a request that has passed the checks of its command
 * @net: the sender's namespace
 * @privileged: whether the sender has CAP_NET_ADMIN in the first user namespace
 * @attrs: its attributes, by type
 * @extack: for an explanation of a refusal
 * @ibdev: the device that it names, with a reference; a handler may take both
 * @port: the port that it names, which exists
 * @type: of the objects that it asks about
 * @cursor: in a dump of objects, the lowest id that is still to come
 * @reply: where a handler that answers puts its attributes
 */
struct ibc_nl_request {
	struct net *net;
	bool privileged;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	struct ib_device *ibdev;
	u32 port;
	enum rdma_restrack_type type;
	long *cursor;
	struct sk_buff *reply;
};

static inline int ibc_nl_put_u64(struct sk_buff *msg, int type, u64 value)
{
	return nla_put_u64_64bit(msg, type, value, RDMA_NLDEV_ATTR_PAD);
}

/* A container's root has no say over the devices that it merely shares. */
static inline bool ibc_nl_administers(const struct ibc_nl_request *request)
{
	return request->privileged && (net_eq(request->net, &init_net) ||
				       net_eq(request->net, ibc_device_home(request->ibdev)));
}

/* objects.c. A dump with nothing more to tell gives -ENODATA. */
int ibc_nl_count_objects(struct ibc_nl_request *request);
int ibc_nl_get_objects(struct ibc_nl_request *request);

/* query.c */
int ibc_nl_put_device(struct sk_buff *msg, const struct ib_device *ibdev);
int ibc_nl_get_device(struct ibc_nl_request *request);
int ibc_nl_get_port(struct ibc_nl_request *request);
int ibc_nl_get_counters(struct ibc_nl_request *request);
int ibc_nl_get_chardev(struct ibc_nl_request *request);
int ibc_nl_get_system(struct ibc_nl_request *request);

/* change.c */
/* Whether the root of a user namespace may have any device at all. */
bool ibc_nl_delegates(void);
int ibc_nl_new_link(struct ibc_nl_request *request);
int ibc_nl_delete_link(struct ibc_nl_request *request);
int ibc_nl_set_device(struct ibc_nl_request *request);
int ibc_nl_set_system(struct ibc_nl_request *request);

#endif
