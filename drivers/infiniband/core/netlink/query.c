// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Netlink requests that anybody may make. */

#include <linux/kmod.h>

#include "core/node.h"
#include "netlink.h"

int ibc_nl_put_device(struct sk_buff *msg, const struct ib_device *ibdev)
{
	char name[IB_DEVICE_NAME_MAX];

	/* A rename must not change the length between measuring and copying. */
	strscpy(name, ibdev->name, sizeof(name));
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_DEV_INDEX, ibdev->index) ?:
	       nla_put_string(msg, RDMA_NLDEV_ATTR_DEV_NAME, name);
}

static int put_identity(struct sk_buff *msg, const struct ib_device *ibdev, u32 port)
{
	return ibc_nl_put_device(msg, ibdev) ?: nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, port);
}

int ibc_nl_get_device(struct ibc_nl_request *request)
{
	struct ib_device *ibdev = request->ibdev;
	bool roce = rdma_protocol_roce(ibdev, rdma_start_port(ibdev));
	char firmware[IB_FW_VERSION_NAME_MAX];
	struct sk_buff *msg = request->reply;

	ib_get_device_fw_str(ibdev, firmware);
	/* Here the port index is the number of ports. */
	return put_identity(msg, ibdev, rdma_end_port(ibdev)) ?:
	       nla_put_name_assign_type(msg, ibdev) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, ibdev->node_type) ?:
	       nla_put_string(msg, RDMA_NLDEV_ATTR_DEV_PROTOCOL, roce ? "roce" : "ib") ?:
	       ibc_nl_put_u64(msg, RDMA_NLDEV_ATTR_NODE_GUID, be64_to_cpu(ibdev->node_guid)) ?:
	       ibc_nl_put_u64(msg, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID,
			      be64_to_cpu(ibdev->attrs.sys_image_guid)) ?:
	       ibc_nl_put_u64(msg, RDMA_NLDEV_ATTR_CAP_FLAGS, ibdev->attrs.device_cap_flags) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_DIM, 0) ?:
	       (*firmware ? nla_put_string(msg, RDMA_NLDEV_ATTR_FW_VERSION, firmware) : 0);
}

static int put_subnet(struct sk_buff *msg, const struct ib_port_attr *attr)
{
	return ibc_nl_put_u64(msg, RDMA_NLDEV_ATTR_SUBNET_PREFIX, attr->subnet_prefix) ?:
	       nla_put_u32(msg, RDMA_NLDEV_ATTR_LID, attr->lid) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_LMC, attr->lmc) ?:
	       nla_put_u32(msg, RDMA_NLDEV_ATTR_SM_LID, attr->sm_lid) ?:
	       ibc_nl_put_u64(msg, RDMA_NLDEV_ATTR_CAP_FLAGS,
			      (u64)attr->port_cap_flags2 << 32 | attr->port_cap_flags);
}

/* In another namespace the index and the name would mean some other net device. */
static int put_netdev(struct ibc_nl_request *request)
{
	struct net_device *ndev = ib_device_get_netdev(request->ibdev, request->port);
	char name[IFNAMSIZ];
	int err = 0;

	if (ndev && net_eq(dev_net(ndev), request->net)) {
		strscpy(name, ndev->name, sizeof(name));
		err = nla_put_u32(request->reply, RDMA_NLDEV_ATTR_NDEV_INDEX, ndev->ifindex) ?:
		      nla_put_string(request->reply, RDMA_NLDEV_ATTR_NDEV_NAME, name);
	}
	dev_put(ndev);
	return err;
}

int ibc_nl_get_port(struct ibc_nl_request *request)
{
	struct ib_device *ibdev = request->ibdev;
	struct sk_buff *msg = request->reply;
	struct ib_port_attr attr;

	return ib_query_port(ibdev, request->port, &attr) ?:
	       put_identity(msg, ibdev, request->port) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_PORT_STATE, attr.state) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, attr.phys_state) ?:
	       (rdma_protocol_ib(ibdev, request->port) ? put_subnet(msg, &attr) : 0) ?:
	       put_netdev(request);
}

static int put_counter(struct sk_buff *msg, struct ibc_port *port, u32 index)
{
	struct nlattr *entry = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
	u64 value;
	int err;

	if (!entry)
		return -EMSGSIZE;
	err = ibc_counter_read(port, index, &value) ?:
	      nla_put_string(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
			     port->counters->descs[index].name) ?:
	      ibc_nl_put_u64(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value);
	nla_nest_end(msg, entry);
	return err;
}

int ibc_nl_get_counters(struct ibc_nl_request *request)
{
	struct ibc_port *port = ibc_port(request->ibdev, request->port);
	struct sk_buff *msg = request->reply;
	struct nlattr *list;
	int err;

	/* With that attribute the request is for the counters of QPs or MRs. */
	if (!port->counters || request->attrs[RDMA_NLDEV_ATTR_STAT_RES])
		return -EOPNOTSUPP;
	err = put_identity(msg, request->ibdev, request->port);
	if (err)
		return err;
	list = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!list)
		return -EMSGSIZE;
	for (int i = 0; i < port->counters->num_counters && !err; i++)
		if (ibc_counter_is_on(port, i))
			err = put_counter(msg, port, i);
	nla_nest_end(msg, list);
	return err;
}

int ibc_nl_get_chardev(struct ibc_nl_request *request)
{
	const u32 *port = request->attrs[RDMA_NLDEV_ATTR_PORT_INDEX] ? &request->port : NULL;
	const struct nlattr *type = request->attrs[RDMA_NLDEV_ATTR_CHARDEV_TYPE];
	int err;

	if (!type)
		return -EINVAL;
	err = ibc_node_describe(nla_data(type), request->ibdev, port, request->reply);
	if (err == -ENOENT) {
		request_module("rdma-client-%s", (const char *)nla_data(type));
		err = ibc_node_describe(nla_data(type), request->ibdev, port, request->reply);
	}
	return err == -ENOENT ? -EOPNOTSUPP : err;
}

int ibc_nl_get_system(struct ibc_nl_request *request)
{
	/* fork() copies pinned pages at once. */
	return nla_put_u8(request->reply, RDMA_NLDEV_SYS_ATTR_NETNS_MODE,
			  ibc_devices_are_shared()) ?:
	       nla_put_u8(request->reply, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, 1);
}
