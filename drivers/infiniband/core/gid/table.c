// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Putting records into rows, and taking them out. */

#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "gid.h"

int ibc_gid_table_alloc(struct ibc_port *port)
{
	struct ib_device *ibdev = port->ibdev;
	int length = ibdev->port_data[port->number].immutable.gid_tbl_len;
	struct ibc_gid_table *table;

	/* An attribute has 16 bits for its index. */
	if (length < 0 || length > U16_MAX + 1)
		return -EINVAL;
	table = kvzalloc(struct_size(table, rows, length), GFP_KERNEL);
	if (!table)
		return -ENOMEM;

	if (rdma_protocol_roce_eth_encap(ibdev, port->number))
		table->types[table->width++] = IB_GID_TYPE_ROCE;
	if (rdma_protocol_roce_udp_encap(ibdev, port->number))
		table->types[table->width++] = IB_GID_TYPE_ROCE_UDP_ENCAP;
	if (!table->width)
		table->types[table->width++] = IB_GID_TYPE_IB;
	table->port = port;
	table->length = length;
	table->row_count = length / table->width;
	mutex_init(&table->lock);
	port->gids = table;
	return 0;
}

/* The table must have been cleared. */
void ibc_gid_table_free(struct ibc_gid_table *table)
{
	kvfree(table);
}

static void record_release(struct kref *kref)
{
	struct ibc_gid_record *record = container_of(kref, struct ibc_gid_record, kref);

	kfree_rcu(record, rcu);
}

void ibc_gid_record_put(struct ibc_gid_record *record)
{
	kref_put(&record->kref, record_release);
}

static bool driver_keeps_copy(const struct ibc_gid_table *table)
{
	return rdma_cap_roce_gid_table(table->port->ibdev, table->port->number);
}

static void close_slot(struct ibc_gid_table *table, struct ibc_gid_slot *slot)
{
	if (driver_keeps_copy(table))
		table->port->ibdev->ops.del_gid(&slot->attr, &slot->driver_context);
	RCU_INIT_POINTER(slot->attr.ndev, NULL);
}

/* Makes the record live. Whoever held on to one of its attributes can use it again. */
int ibc_gid_activate(struct ibc_gid_table *table, struct ibc_gid_record *record)
{
	lockdep_assert_held(&table->lock);
	for (u32 i = 0; i < table->width; i++) {
		struct ibc_gid_slot *slot = &record->slots[i];
		int err = 0;

		rcu_assign_pointer(slot->attr.ndev, record->home);
		if (driver_keeps_copy(table))
			err = table->port->ibdev->ops.add_gid(&slot->attr, &slot->driver_context);
		if (err) {
			RCU_INIT_POINTER(slot->attr.ndev, NULL);
			while (i--)
				close_slot(table, &record->slots[i]);
			return err;
		}
	}
	/* Pairs with is_live() in lookup.c. */
	smp_store_release(&record->live, true);
	table->changed = true;
	return 0;
}

/* Hides the record from lookups. It stays in its row. */
void ibc_gid_retire(struct ibc_gid_table *table, struct ibc_gid_record *record)
{
	lockdep_assert_held(&table->lock);
	if (!record->live)
		return;
	WRITE_ONCE(record->live, false);
	for (u32 i = 0; i < table->width; i++)
		close_slot(table, &record->slots[i]);
	table->changed = true;
}

static void vacate(struct ibc_gid_table *table, u32 row)
{
	struct ibc_gid_record *record = ibc_gid_row(table, row);

	if (!record)
		return;
	ibc_gid_retire(table, record);
	RCU_INIT_POINTER(table->rows[row], NULL);
	hash_del_rcu(&record->link);
	ibc_gid_record_put(record);
}

/* Gives the row a new record, not yet live. The one that was there never lives again. */
struct ibc_gid_record *ibc_gid_install(struct ibc_gid_table *table, u32 row,
				       const union ib_gid *gid, struct net_device *ndev)
{
	struct ibc_gid_record *record = kzalloc(sizeof(*record), GFP_KERNEL);

	lockdep_assert_held(&table->lock);
	if (!record)
		return NULL;
	kref_init(&record->kref);
	record->row = row;
	record->home = ndev;
	for (u32 i = 0; i < table->width; i++) {
		record->slots[i].record = record;
		record->slots[i].attr = (struct ib_gid_attr){
			.device = table->port->ibdev,
			.port_num = table->port->number,
			.index = row * table->width + i,
			.gid = *gid,
			.gid_type = table->types[i],
		};
	}

	vacate(table, row);
	hash_add_rcu(table->by_address, &record->link, ibc_gid_hash(gid));
	rcu_assign_pointer(table->rows[row], record);
	if (row >= table->rows_used)
		WRITE_ONCE(table->rows_used, row + 1);
	return record;
}

static int reload_row(struct ibc_gid_table *table, u32 row)
{
	struct ibc_gid_record *record = ibc_gid_row(table, row);
	struct ib_device *ibdev = table->port->ibdev;
	union ib_gid gid = {};
	int err;

	err = ibdev->ops.query_gid(ibdev, table->port->number, row, &gid);
	if (err || (record && ibc_gid_equal(ibc_record_gid(record), &gid)))
		return err;
	if (rdma_is_zero_gid(&gid)) {
		vacate(table, row);
		return 0;
	}
	record = ibc_gid_install(table, row, &gid, NULL);
	return record ? ibc_gid_activate(table, record) : -ENOMEM;
}

/* Reads an InfiniBand port's GIDs from its driver. */
int ibc_gid_table_reload(struct ibc_gid_table *table)
{
	int err = 0;

	if (!table->port->ibdev->ops.query_gid)
		return 0;
	mutex_lock(&table->lock);
	for (u32 row = 0; row < table->row_count && !err; row++)
		err = reload_row(table, row);
	mutex_unlock(&table->lock);
	return err;
}

void ibc_gid_table_clear(struct ibc_gid_table *table)
{
	mutex_lock(&table->lock);
	for (u32 row = 0; row < table->rows_used; row++)
		vacate(table, row);
	mutex_unlock(&table->lock);
}
