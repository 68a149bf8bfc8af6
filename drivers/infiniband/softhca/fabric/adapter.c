// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An adapter of the fabric as an RDMA device. */

#include "fabric.h"
#include "link.h"

static unsigned int attached_count;

static struct fabric_port *port_of(struct ib_device *ibdev, u32 number)
{
	return &to_shca(ibdev)->node->ports[number];
}

void fabric_announce(struct fabric_port *port, enum ib_event_type type)
{
	struct shca_device *dev = rcu_dereference_protected(port->node->dev,
							    lockdep_is_held(&fabric_lock));
	struct ib_event event = { .element.port_num = port->number, .event = type };

	if (dev && ib_device_try_get(&dev->ibdev)) {
		event.device = &dev->ibdev;
		ib_dispatch_event(&event);
		ib_device_put(&dev->ibdev);
	}
}

static int adapter_query_port(struct ib_device *ibdev, u32 number, struct ib_port_attr *attr)
{
	const struct fabric_port *port = port_of(ibdev, number);
	const struct fabric_endpoint *end = port->end;
	unsigned long flags;

	spin_lock_irqsave(&fabric_lock, flags);
	*attr = (struct ib_port_attr){
		.state = port->state,
		.phys_state = fabric_physical_state(port),
		.active_width = port->active.widths,
		.active_speed = port->active.speeds,
		.max_mtu = IB_MTU_4096,
		.active_mtu = port->mtu,
		.max_msg_sz = SHCA_MAX_MESSAGE,
		.max_vl_num = FABRIC_VL_CAP,
		.init_type_reply = port->init_type_reply,
		.gid_tbl_len = FABRIC_GUIDS,
		.pkey_tbl_len = FABRIC_PKEYS,
		.port_cap_flags = end->capabilities,
		.port_cap_flags2 = FABRIC_CAPABILITIES2,
		.subnet_prefix = be64_to_cpu(end->prefix),
		.lid = end->lid,
		.lmc = end->lmc,
		.sm_lid = end->sm_lid,
		.sm_sl = end->sm_sl,
		.subnet_timeout = end->subnet_timeout,
		.bad_pkey_cntr = atomic_read(&end->pkey_violations),
		.qkey_viol_cntr = atomic_read(&end->qkey_violations),
	};
	spin_unlock_irqrestore(&fabric_lock, flags);
	return 0;
}

static int adapter_get_port_immutable(struct ib_device *ibdev, u32 number,
				      struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable){
		.pkey_tbl_len = FABRIC_PKEYS,
		.gid_tbl_len = FABRIC_GUIDS,
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static int adapter_query_pkey(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey)
{
	if (index >= FABRIC_PKEYS)
		return -EINVAL;
	*pkey = READ_ONCE(port_of(ibdev, number)->pkeys[index]);
	return 0;
}

static int adapter_query_gid(struct ib_device *ibdev, u32 number, int index, union ib_gid *gid)
{
	if (index < 0 || index >= FABRIC_GUIDS)
		return -EINVAL;
	*gid = fabric_gid(port_of(ibdev, number)->end, index);
	if (!gid->global.interface_id)
		gid->global.subnet_prefix = 0;
	return 0;
}

static int adapter_modify_port(struct ib_device *ibdev, u32 number, int mask,
			       struct ib_port_modify *change)
{
	struct fabric_port *port = port_of(ibdev, number);
	unsigned long flags;
	u32 capabilities;

	if (mask & ~IB_PORT_RESET_QKEY_CNTR)
		return -EOPNOTSUPP;
	if (mask)
		atomic_set(&port->end->qkey_violations, 0);

	spin_lock_irqsave(&fabric_lock, flags);
	capabilities = (port->end->capabilities | change->set_port_cap_mask) &
		       ~change->clr_port_cap_mask;
	if (capabilities != port->end->capabilities) {
		port->end->capabilities = capabilities;
		fabric_raise_trap(port, FABRIC_TRAP_CAPABILITIES);
	}
	spin_unlock_irqrestore(&fabric_lock, flags);
	return 0;
}

static int adapter_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
{
	struct fabric_node *node = to_shca(ibdev)->node;
	struct fabric_port *port;
	unsigned long flags;
	int err;

	spin_lock_irqsave(&fabric_lock, flags);
	err = shca_modify_device(ibdev, mask, change);
	if (!err && mask) {
		memcpy(node->description, ibdev->node_desc, sizeof(node->description));
		fabric_for_each_port(node, port)
			fabric_raise_trap(port, FABRIC_TRAP_DESCRIPTION);
	}
	spin_unlock_irqrestore(&fabric_lock, flags);
	return err;
}

/* The fabric has served what came over a link. This is for what the host asks of its own port. */
static int adapter_process_mad(struct ib_device *ibdev, int flags, u32 number,
			       const struct ib_wc *wc, const struct ib_grh *grh,
			       const struct ib_mad *in, struct ib_mad *out, size_t *size,
			       u16 *pkey_index)
{
	*out = *in;
	return fabric_serve(port_of(ibdev, number), out, !(flags & IB_MAD_IGNORE_MKEY));
}

__be64 shca_fabric_system_guid(const struct shca_device *dev)
{
	return dev->node->system_guid;
}

/* The core has read the ports already, and a manager may have changed them since. */
static int adapter_enable(struct ib_device *ibdev)
{
	struct fabric_node *node = to_shca(ibdev)->node;
	struct fabric_port *port;

	spin_lock_irq(&fabric_lock);
	rcu_assign_pointer(node->dev, to_shca(ibdev));
	attached_count++;
	fabric_for_each_port(node, port) {
		fabric_announce(port, IB_EVENT_PKEY_CHANGE);
		fabric_announce(port, IB_EVENT_GID_CHANGE);
	}
	spin_unlock_irq(&fabric_lock);
	return 0;
}

/* Every QP is gone, but a packet from elsewhere may still be looking for one. */
static void adapter_dealloc_driver(struct ib_device *ibdev)
{
	struct shca_device *dev = to_shca(ibdev);

	scoped_guard(spinlock_irqsave, &fabric_lock) {
		attached_count -= !!rcu_access_pointer(dev->node->dev);
		RCU_INIT_POINTER(dev->node->dev, NULL);
	}
	synchronize_rcu_expedited();
	shca_device_release(dev);
}

static const struct ib_device_ops adapter_ops = {
	.dealloc_driver = adapter_dealloc_driver,
	.enable_driver = adapter_enable,
	.get_port_immutable = adapter_get_port_immutable,
	.modify_device = adapter_modify_device,
	.modify_port = adapter_modify_port,
	.process_mad = adapter_process_mad,
	.query_gid = adapter_query_gid,
	.query_pkey = adapter_query_pkey,
	.query_port = adapter_query_port,
};

/* The node's device, with its memory held, or null. */
struct ib_device *fabric_get_device(struct fabric_node *node)
{
	struct shca_device *dev;

	spin_lock_irq(&fabric_lock);
	dev = rcu_dereference_protected(node->dev, lockdep_is_held(&fabric_lock));
	if (dev)
		get_device(&dev->ibdev.dev);
	spin_unlock_irq(&fabric_lock);
	return dev ? &dev->ibdev : NULL;
}

int fabric_attach(struct fabric_node *node, const char *name)
{
	struct shca_device *dev;
	int err;

	lockdep_assert_held(&fabric_mutex);

	if (node->type != SOFTHCA_NODE_ADAPTER)
		return -EOPNOTSUPP;
	if (rcu_access_pointer(node->dev))
		return -EALREADY;
	if (READ_ONCE(attached_count) >= SOFTHCA_FABRIC_MAX_ATTACHED)
		return -ENOSPC;

	dev = shca_device_alloc(&adapter_ops);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	dev->node = node;
	dev->mtu = IB_MTU_4096;
	dev->ibdev.node_guid = node->guid;
	dev->ibdev.phys_port_cnt = node->port_count;
	memcpy(dev->ibdev.node_desc, node->description, sizeof(node->description));

	err = ib_register_device(&dev->ibdev, name, NULL);
	if (err)
		ib_dealloc_device(&dev->ibdev);
	return err;
}

/* If somebody else is removing the device, this waits for them. */
int fabric_detach(struct fabric_node *node)
{
	struct ib_device *ibdev = fabric_get_device(node);

	lockdep_assert_held(&fabric_mutex);

	if (!ibdev)
		return -EALREADY;
	ib_unregister_device(ibdev);
	put_device(&ibdev->dev);
	return 0;
}
