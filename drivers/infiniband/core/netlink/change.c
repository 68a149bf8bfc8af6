// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Netlink requests that change something. */

#include <linux/kmod.h>

#include "netlink.h"

/* Held for reading across newlink(), so that a driver's unloading waits for it. */
static DECLARE_RWSEM(link_types_lock);
static LIST_HEAD(link_types);

static const struct rdma_link_ops *find_link_type(const char *type)
{
	const struct rdma_link_ops *ops;

	lockdep_assert_held(&link_types_lock);
	list_for_each_entry(ops, &link_types, list)
		if (!strcmp(ops->type, type))
			return ops;
	return NULL;
}

void rdma_link_register(struct rdma_link_ops *ops)
{
	down_write(&link_types_lock);
	if (WARN_ON(find_link_type(ops->type)))
		INIT_LIST_HEAD(&ops->list);
	else
		list_add(&ops->list, &link_types);
	up_write(&link_types_lock);
}
EXPORT_SYMBOL(rdma_link_register);

void rdma_link_unregister(struct rdma_link_ops *ops)
{
	down_write(&link_types_lock);
	list_del(&ops->list);
	up_write(&link_types_lock);
}
EXPORT_SYMBOL(rdma_link_unregister);

/* Returns false if no driver has that type, and else puts its answer in *@err. */
static bool ask_driver(const char *type, const char *name, struct net_device *ndev, int *err)
{
	const struct rdma_link_ops *ops;

	down_read(&link_types_lock);
	ops = find_link_type(type);
	if (ops)
		*err = ops->newlink(name, ndev);
	up_read(&link_types_lock);
	return ops;
}

static const char *string_of(const struct ibc_nl_request *request, int type)
{
	return request->attrs[type] ? nla_data(request->attrs[type]) : NULL;
}

int ibc_nl_new_link(struct ibc_nl_request *request)
{
	const char *ndev_name = string_of(request, RDMA_NLDEV_ATTR_NDEV_NAME);
	const char *type = string_of(request, RDMA_NLDEV_ATTR_LINK_TYPE);
	const char *name = string_of(request, RDMA_NLDEV_ATTR_DEV_NAME);
	struct net_device *ndev;
	int err = -EINVAL;

	/* Checked here too: drivers use the name before they register, and "%d" is theirs. */
	if (!ndev_name || !type || !name || !ibc_device_name_is_valid(name))
		return -EINVAL;
	ndev = dev_get_by_name(request->net, ndev_name);
	if (!ndev)
		return -ENODEV;

	if (!ask_driver(type, name, ndev, &err)) {
		request_module("rdma-link-%s", type);
		if (!ask_driver(type, name, ndev, &err))
			NL_SET_ERR_MSG(request->extack, "No driver has that link type");
	}
	dev_put(ndev);
	return err;
}

int ibc_nl_delete_link(struct ibc_nl_request *request)
{
	if (!(request->ibdev->attrs.kernel_cap_flags & IBK_ALLOW_USER_UNREG))
		return -EINVAL;
	ib_unregister_device_and_put(request->ibdev);
	request->ibdev = NULL;
	return 0;
}

/* For a switch that has only one position here. */
static int keep_setting(const struct nlattr *attr, u8 only)
{
	if (nla_get_u8(attr) > 1)
		return -EINVAL;
	return nla_get_u8(attr) == only ? 0 : -EOPNOTSUPP;
}

int ibc_nl_set_device(struct ibc_nl_request *request)
{
	const char *name = string_of(request, RDMA_NLDEV_ATTR_DEV_NAME);

	if (name)
		return ibc_device_rename(request->ibdev, name);
	if (request->attrs[RDMA_NLDEV_NET_NS_FD]) {
		NL_SET_ERR_MSG(request->extack, "Devices are shared by all namespaces");
		return -EOPNOTSUPP;
	}
	if (request->attrs[RDMA_NLDEV_ATTR_DEV_DIM])
		return keep_setting(request->attrs[RDMA_NLDEV_ATTR_DEV_DIM], 0);
	return -EINVAL;
}

int ibc_nl_set_system(struct ibc_nl_request *request)
{
	const struct nlattr *shared = request->attrs[RDMA_NLDEV_SYS_ATTR_NETNS_MODE];

	return shared ? keep_setting(shared, 1) : -EINVAL;
}
