// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Netlink requests that change something. */

#include <linux/kmod.h>
#include <linux/module.h>
#include <uapi/rdma/softhca-abi.h>

#include "netlink.h"

/*
 * Off by default: an adapter takes a name from the whole machine, and whoever makes
 * a new one escapes the limits that the rdma cgroup has for the others.
 */
static unsigned int max_user_adapters;
module_param(max_user_adapters, uint, 0644);
MODULE_PARM_DESC(max_user_adapters, "How many adapters user namespaces may have in all");

static DEFINE_MUTEX(delegation_lock);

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

static int add_link(struct ibc_nl_request *request, const char *type, const char *name,
		    struct net_device *ndev)
{
	int err = -EINVAL;

	if (!ask_driver(type, name, ndev, &err)) {
		request_module("rdma-link-%s", type);
		if (!ask_driver(type, name, ndev, &err))
			NL_SET_ERR_MSG(request->extack, "No driver has that link type");
	}
	return err;
}

bool ibc_nl_delegates(void)
{
	return READ_ONCE(max_user_adapters);
}

static unsigned int count_delegated(void)
{
	struct ib_device *ibdev;
	unsigned int count = 0;
	unsigned long index;

	xa_lock(&ibc_devices);
	xa_for_each(&ibc_devices, index, ibdev)
		count += ibc_device(ibdev)->delegated;
	xa_unlock(&ibc_devices);
	return count;
}

/* Other drivers were not written for such owners. */
static int add_delegated_link(struct ibc_nl_request *request, const char *type, const char *name,
			      struct net_device *ndev)
{
	struct ib_device *ibdev = NULL;
	int err = -EDQUOT;

	if (strcmp(type, "softhca"))
		return -EPERM;
	mutex_lock(&delegation_lock);
	if (count_delegated() < READ_ONCE(max_user_adapters))
		err = add_link(request, type, name, ndev);
	if (!err)
		ibdev = ib_device_get_by_netdev(ndev, (enum rdma_driver_id)SOFTHCA_DRIVER_ID);
	if (ibdev) {
		ibc_device(ibdev)->delegated = true;
		ib_device_put(ibdev);
	}
	mutex_unlock(&delegation_lock);
	return err;
}

static bool may_change(const struct ibc_nl_request *request)
{
	return ibc_nl_administers(request) ||
	       (ibc_device(request->ibdev)->delegated &&
		net_eq(request->net, ibc_device_home(request->ibdev)));
}

int ibc_nl_new_link(struct ibc_nl_request *request)
{
	const char *ndev_name = string_of(request, RDMA_NLDEV_ATTR_NDEV_NAME);
	const char *type = string_of(request, RDMA_NLDEV_ATTR_LINK_TYPE);
	const char *name = string_of(request, RDMA_NLDEV_ATTR_DEV_NAME);
	struct net_device *ndev;
	int err;

	/* Checked here too: drivers use the name before they register, and "%d" is theirs. */
	if (!ndev_name || !type || !name || !ibc_device_name_is_valid(name))
		return -EINVAL;
	ndev = dev_get_by_name(request->net, ndev_name);
	if (!ndev)
		return -ENODEV;

	err = request->privileged ? add_link(request, type, name, ndev) :
				    add_delegated_link(request, type, name, ndev);
	dev_put(ndev);
	return err;
}

int ibc_nl_delete_link(struct ibc_nl_request *request)
{
	static DEFINE_MUTEX(dellink_lock);
	int err;

	if (!may_change(request))
		return -EPERM;
	if (!(request->ibdev->attrs.kernel_cap_flags & IBK_ALLOW_USER_UNREG))
		return -EINVAL;
	mutex_lock(&dellink_lock);
	err = driver_dellink(request->ibdev);
	mutex_unlock(&dellink_lock);
	if (err)
		return err;
	ib_unregister_device_and_put(request->ibdev);
	request->ibdev = NULL;
	return 0;
}

static int move_device(struct ibc_nl_request *request, int fd)
{
	struct ib_device *ibdev = request->ibdev;
	struct net *to;
	int err;

	if (!request->privileged)
		return -EPERM;
	if (ibc_devices_are_shared()) {
		NL_SET_ERR_MSG(request->extack, "Devices are shared by all namespaces");
		return -EOPNOTSUPP;
	}
	to = get_net_ns_by_fd(fd);
	if (IS_ERR(to))
		return PTR_ERR(to);

	/* An unregistration that the move waits for would wait for the request's reference. */
	get_device(&ibdev->dev);
	ib_device_put(ibdev);
	request->ibdev = NULL;
	err = ibc_device_move(ibdev, request->net, to);
	put_device(&ibdev->dev);
	put_net(to);
	return err;
}

int ibc_nl_set_device(struct ibc_nl_request *request)
{
	const struct nlattr *moderation = request->attrs[RDMA_NLDEV_ATTR_DEV_DIM];
	const char *name = string_of(request, RDMA_NLDEV_ATTR_DEV_NAME);

	if (!may_change(request))
		return -EPERM;
	if (name)
		return ibc_device_rename(request->ibdev, name);
	if (request->attrs[RDMA_NLDEV_NET_NS_FD])
		return move_device(request, nla_get_u32(request->attrs[RDMA_NLDEV_NET_NS_FD]));
	if (!moderation || nla_get_u8(moderation) > 1)
		return -EINVAL;
	return nla_get_u8(moderation) ? -EOPNOTSUPP : 0;
}

int ibc_nl_set_system(struct ibc_nl_request *request)
{
	const struct nlattr *shared = request->attrs[RDMA_NLDEV_SYS_ATTR_NETNS_MODE];
	int err;

	if (!shared || nla_get_u8(shared) > 1)
		return -EINVAL;
	err = ibc_devices_share(nla_get_u8(shared));
	if (err == -EBUSY)
		NL_SET_ERR_MSG(request->extack, "There are other network namespaces");
	return err;
}
