// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ports, and the attributes of theirs that are cached for callers who cannot sleep. */

#include <linux/nospec.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "device.h"
#include "gid/gid.h"

/* The port number of a MAD or an address vector is one byte, and 255 is reserved. */
#define MAX_PORTS	254
#define PKEY_FULL	0x8000

/* Drivers tie ports to net devices before they register, so either may come here first. */
int ibc_ports_alloc(struct ib_device *ibdev)
{
	struct ibc_device *device = ibc_device(ibdev);
	u32 count = rdma_end_port(ibdev) + 1, number;

	if (device->ports)
		return 0;
	if (!ibdev->phys_port_cnt || ibdev->phys_port_cnt > MAX_PORTS)
		return -EINVAL;

	/* The kernel's inline helpers read the immutable attributes from port_data. */
	ibdev->port_data = ibdev->port_data ?: kcalloc(count, sizeof(*ibdev->port_data), GFP_KERNEL);
	if (!ibdev->port_data)
		return -ENOMEM;
	device->ports = kcalloc(count, sizeof(*device->ports), GFP_KERNEL);
	if (!device->ports)
		return -ENOMEM;

	rdma_for_each_port(ibdev, number) {
		struct ibc_port *port = ibc_port(ibdev, number);

		port->ibdev = ibdev;
		port->number = number;
		spin_lock_init(&port->binding_lock);
		mutex_init(&port->refresh_lock);
	}
	return 0;
}

void ibc_ports_free(struct ib_device *ibdev)
{
	struct ibc_device *device = ibc_device(ibdev);
	u32 number;

	if (device->ports) {
		rdma_for_each_port(ibdev, number) {
			struct ibc_port *port = ibc_port(ibdev, number);

			ibc_gid_table_free(port->gids);
			rdma_free_hw_stats_struct(port->counters);
			kfree(port->pkeys);
		}
	}
	kfree(device->ports);
	kfree(ibdev->port_data);
}

static int pkey_count(const struct ib_device *ibdev, u32 number)
{
	return ibdev->port_data[number].immutable.pkey_tbl_len;
}

static int port_prepare(struct ibc_port *port)
{
	struct ib_device *ibdev = port->ibdev;
	u32 number = port->number;
	int err;

	err = ibdev->ops.get_port_immutable(ibdev, number, &ibdev->port_data[number].immutable);
	if (err)
		return err;
	if (rdma_protocol_iwarp(ibdev, number) || rdma_cap_opa_mad(ibdev, number))
		return -EOPNOTSUPP;

	port->pkeys = kcalloc(pkey_count(ibdev, number), sizeof(*port->pkeys), GFP_KERNEL);
	if (!port->pkeys)
		return -ENOMEM;
	return ibc_gid_table_alloc(port) ?: ibc_counters_alloc(port);
}

int ibc_port_refresh(struct ibc_port *port)
{
	struct ib_device *ibdev = port->ibdev;
	struct ib_port_attr attr;
	int err;

	mutex_lock(&port->refresh_lock);
	err = ib_query_port(ibdev, port->number, &attr);
	if (err)
		goto unlock;
	WRITE_ONCE(port->state, attr.state);
	WRITE_ONCE(port->lmc, attr.lmc);

	for (int i = 0; i < pkey_count(ibdev, port->number); i++) {
		u16 pkey;

		err = ib_query_pkey(ibdev, port->number, i, &pkey);
		if (err)
			goto unlock;
		WRITE_ONCE(port->pkeys[i], pkey);
	}
	if (!rdma_protocol_roce(ibdev, port->number))
		err = ibc_gid_table_reload(port->gids);
unlock:
	mutex_unlock(&port->refresh_lock);
	return err;
}

int ibc_ports_start(struct ib_device *ibdev)
{
	int err = ibc_ports_alloc(ibdev);
	u32 number;

	if (err)
		return err;
	rdma_for_each_port(ibdev, number) {
		err = port_prepare(ibc_port(ibdev, number));
		if (err)
			return err;
	}

	/* Before the first reading, so that no change falls between the two. */
	ibc_events_open(ibdev);
	rdma_for_each_port(ibdev, number) {
		struct ibc_port *port = ibc_port(ibdev, number);

		err = ibc_port_refresh(port);
		if (!err && rdma_protocol_roce(ibdev, number))
			err = ibc_gid_tracker_start(port);
		if (err) {
			ibc_ports_stop(ibdev);
			return err;
		}
	}
	return 0;
}

void ibc_ports_stop(struct ib_device *ibdev)
{
	u32 number;

	ibc_events_close(ibdev);
	rdma_for_each_port(ibdev, number) {
		struct ibc_port *port = ibc_port(ibdev, number);

		if (rdma_protocol_roce(ibdev, number))
			ibc_gid_tracker_stop(port);
		else
			ibc_gid_table_clear(port->gids);
	}
}

enum rdma_transport_type rdma_node_get_transport(unsigned int node_type)
{
	switch (node_type) {
	case RDMA_NODE_RNIC:
		return RDMA_TRANSPORT_IWARP;
	case RDMA_NODE_USNIC:
		return RDMA_TRANSPORT_USNIC;
	case RDMA_NODE_USNIC_UDP:
		return RDMA_TRANSPORT_USNIC_UDP;
	case RDMA_NODE_UNSPECIFIED:
		return RDMA_TRANSPORT_UNSPECIFIED;
	default:
		return RDMA_TRANSPORT_IB;
	}
}
EXPORT_SYMBOL(rdma_node_get_transport);

enum rdma_link_layer rdma_port_get_link_layer(struct ib_device *device, u32 port_num)
{
	if (device->ops.get_link_layer)
		return device->ops.get_link_layer(device, port_num);
	return rdma_node_get_transport(device->node_type) == RDMA_TRANSPORT_IB ?
	       IB_LINK_LAYER_INFINIBAND : IB_LINK_LAYER_ETHERNET;
}
EXPORT_SYMBOL(rdma_port_get_link_layer);

int ib_query_port(struct ib_device *device, u32 port_num, struct ib_port_attr *port_attr)
{
	union ib_gid gid;
	int err;

	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	memset(port_attr, 0, sizeof(*port_attr));
	err = device->ops.query_port(device, port_num, port_attr);
	if (err)
		return err;

	if (!port_attr->subnet_prefix && rdma_protocol_ib(device, port_num) &&
	    !rdma_query_gid(device, port_num, 0, &gid))
		port_attr->subnet_prefix = be64_to_cpu(gid.global.subnet_prefix);
	return 0;
}
EXPORT_SYMBOL(ib_query_port);

int ib_modify_port(struct ib_device *device, u32 port_num, int port_modify_mask,
		   struct ib_port_modify *port_modify)
{
	u32 changed = port_modify->set_port_cap_mask | port_modify->clr_port_cap_mask;

	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	if (device->ops.modify_port)
		return device->ops.modify_port(device, port_num, port_modify_mask, port_modify);
	/* The CM announces itself on every port, but on Ethernet nobody can read the bit. */
	return rdma_protocol_roce(device, port_num) && !(changed & ~IB_PORT_CM_SUP) ?
	       0 : -EOPNOTSUPP;
}
EXPORT_SYMBOL(ib_modify_port);

int ib_get_cached_port_state(struct ib_device *device, u32 port_num,
			     enum ib_port_state *port_active)
{
	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	*port_active = READ_ONCE(ibc_port(device, port_num)->state);
	return 0;
}
EXPORT_SYMBOL(ib_get_cached_port_state);

int ib_get_cached_lmc(struct ib_device *device, u32 port_num, u8 *lmc)
{
	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	*lmc = READ_ONCE(ibc_port(device, port_num)->lmc);
	return 0;
}
EXPORT_SYMBOL(ib_get_cached_lmc);

int ib_query_pkey(struct ib_device *device, u32 port_num, u16 index, u16 *pkey)
{
	if (!rdma_is_port_valid(device, port_num))
		return -EINVAL;
	return device->ops.query_pkey ?
	       device->ops.query_pkey(device, port_num, index, pkey) : -EOPNOTSUPP;
}
EXPORT_SYMBOL(ib_query_pkey);

static int read_cached_pkey(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey)
{
	*pkey = READ_ONCE(ibc_port(ibdev, number)->pkeys[index]);
	return 0;
}

int ib_get_cached_pkey(struct ib_device *device, u32 port_num, int index, u16 *pkey)
{
	if (!rdma_is_port_valid(device, port_num) || index < 0 ||
	    index >= pkey_count(device, port_num))
		return -EINVAL;
	return read_cached_pkey(device, port_num,
				array_index_nospec(index, pkey_count(device, port_num)), pkey);
}
EXPORT_SYMBOL(ib_get_cached_pkey);

/* Finds the partition of @pkey, as a full member if the port is one. */
static int find_partition(struct ib_device *ibdev, u32 number, u16 pkey, u16 *index,
			  int (*read)(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey))
{
	int result = -ENOENT;

	if (!rdma_is_port_valid(ibdev, number))
		return -EINVAL;
	for (int i = 0; i < pkey_count(ibdev, number); i++) {
		u16 entry;
		int err = read(ibdev, number, i, &entry);

		if (err)
			return err;
		if (entry == (pkey | PKEY_FULL)) {
			*index = i;
			return 0;
		}
		if (result && entry == (pkey & ~PKEY_FULL)) {
			*index = i;
			result = 0;
		}
	}
	return result;
}

int ib_find_pkey(struct ib_device *device, u32 port_num, u16 pkey, u16 *index)
{
	return find_partition(device, port_num, pkey, index, ib_query_pkey);
}
EXPORT_SYMBOL(ib_find_pkey);

int ib_find_cached_pkey(struct ib_device *device, u32 port_num, u16 pkey, u16 *index)
{
	return find_partition(device, port_num, pkey, index, read_cached_pkey);
}
EXPORT_SYMBOL(ib_find_cached_pkey);
