// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel's interface to GID tables. Nothing here sleeps or takes a lock. */

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/nospec.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "gid.h"
#include "view.h"

#define NO_VLAN 0xffff
/* No namespace has this cookie. */
#define ANY_NET 0

union ib_gid zgid;
EXPORT_SYMBOL(zgid);

bool rdma_is_zero_gid(const union ib_gid *gid)
{
	return ibc_gid_equal(gid, &zgid);
}
EXPORT_SYMBOL(rdma_is_zero_gid);

static const struct ibc_gid_slot *slot_of(const struct ib_gid_attr *attr)
{
	return container_of(attr, struct ibc_gid_slot, attr);
}

/* Null for a wrong port, and for a driver that asks before its ports are set up. */
static struct ibc_gid_table *table_of(const struct ib_device *ibdev, u32 port)
{
	return rdma_is_port_valid(ibdev, port) && ibc_device(ibdev)->ports ?
	       ibc_port(ibdev, port)->gids : NULL;
}

static bool is_live(const struct ibc_gid_record *record)
{
	/* Pairs with ibc_gid_activate(): the slots are ready by then. */
	return record && smp_load_acquire(&record->live);
}

static const struct ib_gid_attr *attr_at(const struct ibc_gid_table *table, int index)
{
	struct ibc_gid_record *record;
	u32 slots;

	if (!table || index < 0 || index >= table->length)
		return ERR_PTR(-EINVAL);
	slots = table->row_count * table->width;
	if (index >= slots)
		return ERR_PTR(-ENODATA);
	index = array_index_nospec(index, slots);
	record = ibc_gid_row(table, index / table->width);
	return is_live(record) ? &record->slots[index % table->width].attr : ERR_PTR(-ENODATA);
}

static bool try_hold(const struct ib_gid_attr *attr)
{
	return kref_get_unless_zero(&slot_of(attr)->record->kref);
}

const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *device, u32 port_num, int index)
{
	const struct ib_gid_attr *attr;

	rcu_read_lock();
	attr = attr_at(table_of(device, port_num), index);
	if (!IS_ERR(attr) && !try_hold(attr))
		attr = ERR_PTR(-ENODATA);
	rcu_read_unlock();
	return attr;
}
EXPORT_SYMBOL(rdma_get_gid_attr);

bool ibc_gid_is_in(const struct ib_gid_attr *attr, u64 net)
{
	const struct net_device *ndev;
	bool inside;

	if (net == ANY_NET || !rdma_protocol_roce(attr->device, attr->port_num))
		return true;
	rcu_read_lock();
	ndev = rcu_dereference(attr->ndev);
	inside = ndev && dev_net(ndev)->net_cookie == net;
	rcu_read_unlock();
	return inside;
}
EXPORT_SYMBOL_GPL(ibc_gid_is_in);

const struct ib_gid_attr *ibc_get_gid_in(struct ib_device *ibdev, u32 port, int index, u64 net)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(ibdev, port, index);

	if (IS_ERR(attr) || ibc_gid_is_in(attr, net))
		return attr;
	rdma_put_gid_attr(attr);
	return ERR_PTR(-ENODATA);
}
EXPORT_SYMBOL_GPL(ibc_get_gid_in);

void rdma_hold_gid_attr(const struct ib_gid_attr *attr)
{
	kref_get(&slot_of(attr)->record->kref);
}
EXPORT_SYMBOL(rdma_hold_gid_attr);

void rdma_put_gid_attr(const struct ib_gid_attr *attr)
{
	ibc_gid_record_put(slot_of(attr)->record);
}
EXPORT_SYMBOL(rdma_put_gid_attr);

int rdma_query_gid(struct ib_device *device, u32 port_num, int index, union ib_gid *gid)
{
	const struct ib_gid_attr *attr;

	rcu_read_lock();
	attr = attr_at(table_of(device, port_num), index);
	if (!IS_ERR(attr))
		*gid = attr->gid;
	rcu_read_unlock();
	return attr == ERR_PTR(-ENODATA) ? -ENOENT : PTR_ERR_OR_ZERO(attr);
}
EXPORT_SYMBOL(rdma_query_gid);

ssize_t ibc_query_gids_in(struct ib_device *ibdev, struct ib_uverbs_gid_entry *entries,
			  size_t max_entries, u64 net)
{
	size_t count = 0;
	u32 port;

	rcu_read_lock();
	rdma_for_each_port(ibdev, port) {
		const struct ibc_gid_table *table = table_of(ibdev, port);
		u32 slots = READ_ONCE(table->rows_used) * table->width;

		for (u32 index = 0; index < slots; index++) {
			const struct ib_gid_attr *attr = attr_at(table, index);
			const struct net_device *ndev;

			if (IS_ERR(attr) || !ibc_gid_is_in(attr, net) || count++ >= max_entries)
				continue;
			ndev = rcu_dereference(attr->ndev);
			*entries = (struct ib_uverbs_gid_entry){
				.port_num = port,
				.gid_index = index,
				.gid_type = attr->gid_type,
				.netdev_ifindex = ndev ? READ_ONCE(ndev->ifindex) : 0,
			};
			memcpy(entries++->gid, &attr->gid, sizeof(attr->gid));
		}
	}
	rcu_read_unlock();
	return count > max_entries ? -EINVAL : count;
}
EXPORT_SYMBOL_GPL(ibc_query_gids_in);

ssize_t rdma_query_gid_table(struct ib_device *device, struct ib_uverbs_gid_entry *entries,
			     size_t max_entries)
{
	return ibc_query_gids_in(device, entries, max_entries, ANY_NET);
}
EXPORT_SYMBOL(rdma_query_gid_table);

/* Of several slots that pass the filter, the lowest wins. */
const struct ib_gid_attr *
rdma_find_gid_by_filter(struct ib_device *device, const union ib_gid *gid, u32 port_num,
			bool (*filter)(const union ib_gid *gid, const struct ib_gid_attr *attr,
				       void *context),
			void *context)
{
	struct ibc_gid_table *table = table_of(device, port_num);
	const struct ib_gid_attr *best = NULL;
	struct ibc_gid_record *record;

	if (!table)
		return ERR_PTR(-EINVAL);
	rcu_read_lock();
	ibc_for_each_gid_candidate(table, record, gid) {
		if (!is_live(record) || !ibc_gid_equal(ibc_record_gid(record), gid))
			continue;
		for (u32 i = 0; i < table->width; i++) {
			const struct ib_gid_attr *attr = &record->slots[i].attr;

			if ((!best || attr->index < best->index) && filter(gid, attr, context))
				best = attr;
		}
	}
	if (!best || !try_hold(best))
		best = ERR_PTR(-ENOENT);
	rcu_read_unlock();
	return best;
}
EXPORT_SYMBOL(rdma_find_gid_by_filter);

struct wanted {
	enum ib_gid_type type;
	/* Null for any. */
	const struct net_device *ndev;
};

static bool is_wanted(const union ib_gid *gid, const struct ib_gid_attr *attr, void *context)
{
	const struct wanted *wanted = context;

	return attr->gid_type == wanted->type &&
	       (!wanted->ndev || rcu_access_pointer(attr->ndev) == wanted->ndev);
}

const struct ib_gid_attr *rdma_find_gid_by_port(struct ib_device *ib_dev, const union ib_gid *gid,
						enum ib_gid_type gid_type, u32 port,
						struct net_device *ndev)
{
	struct wanted wanted = { gid_type, ndev };
	const struct ib_gid_attr *attr;

	attr = rdma_find_gid_by_filter(ib_dev, gid, port, is_wanted, &wanted);
	return IS_ERR(attr) ? ERR_PTR(-ENOENT) : attr;
}
EXPORT_SYMBOL(rdma_find_gid_by_port);

const struct ib_gid_attr *rdma_find_gid(struct ib_device *device, const union ib_gid *gid,
					enum ib_gid_type gid_type, struct net_device *ndev)
{
	const struct ib_gid_attr *attr = ERR_PTR(-ENOENT);
	u32 port;

	rdma_for_each_port(device, port) {
		attr = rdma_find_gid_by_port(device, gid, gid_type, port, ndev);
		if (!IS_ERR(attr))
			break;
	}
	return attr;
}
EXPORT_SYMBOL(rdma_find_gid);

/* Searches InfiniBand ports only. */
int ib_find_gid(struct ib_device *device, union ib_gid *gid, u32 *port_num, u16 *index)
{
	const struct ib_gid_attr *attr = rdma_find_gid(device, gid, IB_GID_TYPE_IB, NULL);

	if (IS_ERR(attr))
		return PTR_ERR(attr);
	*port_num = attr->port_num;
	if (index)
		*index = attr->index;
	rdma_put_gid_attr(attr);
	return 0;
}
EXPORT_SYMBOL(ib_find_gid);

struct net_device *rdma_read_gid_attr_ndev_rcu(const struct ib_gid_attr *attr)
{
	if (!is_live(slot_of(attr)->record))
		return ERR_PTR(-EINVAL);
	return rcu_dereference(attr->ndev) ?: ERR_PTR(-ENODEV);
}
EXPORT_SYMBOL(rdma_read_gid_attr_ndev_rcu);

static int read_vlan_id(struct net_device *ndev, struct netdev_nested_priv *priv)
{
	if (!is_vlan_dev(ndev))
		return 0;
	*(u16 *)priv->data = vlan_dev_vlan_id(ndev);
	return 1;
}

int rdma_read_gid_l2_fields(const struct ib_gid_attr *attr, u16 *vlan_id, u8 *smac)
{
	struct netdev_nested_priv priv = { .data = vlan_id };
	struct net_device *ndev;

	rcu_read_lock();
	ndev = rcu_dereference(attr->ndev);
	if (ndev && smac)
		ether_addr_copy(smac, ndev->dev_addr);
	/* The tag may be that of a VLAN under a macvlan. */
	if (ndev && vlan_id && !read_vlan_id(ndev, &priv) &&
	    !netdev_walk_all_lower_dev_rcu(ndev, read_vlan_id, &priv))
		*vlan_id = NO_VLAN;
	rcu_read_unlock();
	return ndev ? 0 : -ENODEV;
}
EXPORT_SYMBOL(rdma_read_gid_l2_fields);
