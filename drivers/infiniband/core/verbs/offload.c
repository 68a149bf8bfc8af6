// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What IPoIB asks of drivers that have virtual functions, or a net device of their own. */

#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#define CALL_OPTIONAL(device, operation, ...) ({					\
	struct ib_device *callee = (device);						\
											\
	callee->ops.operation ? callee->ops.operation(callee, __VA_ARGS__) : -EOPNOTSUPP; \
})

int ib_get_vf_config(struct ib_device *device, int vf, u32 port, struct ifla_vf_info *info)
{
	return CALL_OPTIONAL(device, get_vf_config, vf, port, info);
}
EXPORT_SYMBOL(ib_get_vf_config);

int ib_get_vf_guid(struct ib_device *device, int vf, u32 port, struct ifla_vf_guid *node_guid,
		   struct ifla_vf_guid *port_guid)
{
	return CALL_OPTIONAL(device, get_vf_guid, vf, port, node_guid, port_guid);
}
EXPORT_SYMBOL(ib_get_vf_guid);

int ib_get_vf_stats(struct ib_device *device, int vf, u32 port, struct ifla_vf_stats *stats)
{
	return CALL_OPTIONAL(device, get_vf_stats, vf, port, stats);
}
EXPORT_SYMBOL(ib_get_vf_stats);

int ib_set_vf_guid(struct ib_device *device, int vf, u32 port, u64 guid, int type)
{
	return CALL_OPTIONAL(device, set_vf_guid, vf, port, guid, type);
}
EXPORT_SYMBOL(ib_set_vf_guid);

int ib_set_vf_link_state(struct ib_device *device, int vf, u32 port, int state)
{
	return CALL_OPTIONAL(device, set_vf_link_state, vf, port, state);
}
EXPORT_SYMBOL(ib_set_vf_link_state);

/* On -EOPNOTSUPP from these two, IPoIB makes an ordinary net device. */
struct net_device *rdma_alloc_netdev(struct ib_device *device, u32 port_num,
				     enum rdma_netdev_t type, const char *name,
				     unsigned char name_assign_type,
				     void (*setup)(struct net_device *))
{
	struct rdma_netdev_alloc_params wanted = {};
	int err = CALL_OPTIONAL(device, rdma_netdev_get_params, port_num, type, &wanted);

	if (err)
		return ERR_PTR(err);
	return alloc_netdev_mqs(wanted.sizeof_priv, name, name_assign_type, setup, wanted.txqs,
				wanted.rxqs) ?: ERR_PTR(-ENOMEM);
}
EXPORT_SYMBOL(rdma_alloc_netdev);

int rdma_init_netdev(struct ib_device *device, u32 port_num, enum rdma_netdev_t type,
		     const char *name, unsigned char name_assign_type,
		     void (*setup)(struct net_device *), struct net_device *netdev)
{
	struct rdma_netdev_alloc_params wanted = {};

	return CALL_OPTIONAL(device, rdma_netdev_get_params, port_num, type, &wanted) ?:
	       wanted.initialize_rdma_netdev(device, port_num, netdev, wanted.param);
}
EXPORT_SYMBOL(rdma_init_netdev);
