/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBC_NETLINK_H
#define IBC_NETLINK_H

#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "core/device.h"

/**
 * struct ibc_nl_request - a request that has passed the checks of its command
 * @net: the sender's namespace
 * @attrs: its attributes, by type
 * @extack: for an explanation of a refusal
 * @ibdev: the device that it names, with a reference; a handler may take both
 * @port: the port that it names, which exists
 * @reply: where a handler that answers puts its attributes
 */
struct ibc_nl_request {
	struct net *net;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	struct ib_device *ibdev;
	u32 port;
	struct sk_buff *reply;
};

/* query.c */
int ibc_nl_get_device(struct ibc_nl_request *request);
int ibc_nl_get_port(struct ibc_nl_request *request);
int ibc_nl_get_counters(struct ibc_nl_request *request);
int ibc_nl_get_chardev(struct ibc_nl_request *request);
int ibc_nl_get_system(struct ibc_nl_request *request);

/* change.c */
int ibc_nl_new_link(struct ibc_nl_request *request);
int ibc_nl_delete_link(struct ibc_nl_request *request);
int ibc_nl_set_device(struct ibc_nl_request *request);
int ibc_nl_set_system(struct ibc_nl_request *request);

#endif
