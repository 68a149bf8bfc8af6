// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Brings a RoCE port's table in line with a set of addresses, and decides which
 * row each gets. Documentation/gids.md states the rules for users.
 */

#include <linux/slab.h>
#include <net/addrconf.h>
#include <net/ipv6.h>

#include "gid.h"

#define DEFAULT_ROW	0
#define IPV4_ROW	1
#define FIRST_FREE_ROW	2
/* An address vector has one byte for its GID index. */
#define ADDRESSABLE_SLOTS 256

struct address {
	union ib_gid gid;
	struct net_device *ndev;
};

struct ibc_gid_scan {
	struct ibc_gid_table *table;
	struct address default_address;
	/* No row from FIRST_FREE_ROW on can be had. */
	bool full;
	bool overfull;
	bool retry;
	/* Addresses that have no record. No more than a table full could get one. */
	u32 new_count;
	struct address new[];
};

static const struct in6_addr *as_ipv6(const union ib_gid *gid)
{
	return (const struct in6_addr *)gid->raw;
}

static bool record_is(const struct ibc_gid_record *record, const struct address *address)
{
	return record->home == address->ndev &&
	       ibc_gid_equal(ibc_record_gid(record), &address->gid);
}

static void mark_seen(struct ibc_gid_table *table, struct ibc_gid_record *record)
{
	record->last_seen = table->scans;
	if (strcmp(record->home_name, record->home->name)) {
		strscpy(record->home_name, record->home->name, sizeof(record->home_name));
		table->changed |= record->live;
	}
}

static bool was_seen(const struct ibc_gid_table *table, const struct ibc_gid_record *record)
{
	return record->last_seen == table->scans;
}

static struct ibc_gid_record *find_record(struct ibc_gid_table *table,
					  const struct address *address)
{
	struct ibc_gid_record *record;

	ibc_for_each_gid_candidate(table, record, &address->gid)
		if (record->row != DEFAULT_ROW && record_is(record, address))
			return record;
	return NULL;
}

struct ibc_gid_scan *ibc_gid_scan_begin(struct ibc_gid_table *table, struct net_device *ndev)
{
	struct ibc_gid_scan *scan = kvmalloc(struct_size(scan, new, table->row_count), GFP_KERNEL);

	if (!scan)
		return NULL;
	*scan = (struct ibc_gid_scan){ .table = table };
	if (ndev && table->row_count) {
		scan->default_address.ndev = ndev;
		scan->default_address.gid.global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
		addrconf_ifid_eui48(&scan->default_address.gid.raw[8], ndev);
	}
	mutex_lock(&table->lock);
	table->scans++;
	return scan;
}

void ibc_gid_scan_add(struct ibc_gid_scan *scan, const union ib_gid *gid, struct net_device *ndev)
{
	struct address address = { *gid, ndev };
	struct ibc_gid_record *record;

	/* The usual link-local address is the default GID, and needs no second row. */
	if (ndev == scan->default_address.ndev && ibc_gid_equal(gid, &scan->default_address.gid))
		return;

	record = find_record(scan->table, &address);
	/* The last place in the list is kept for IPv4, like its row. */
	if (record)
		mark_seen(scan->table, record);
	else if (scan->new_count + !ipv6_addr_v4mapped(as_ipv6(gid)) < scan->table->row_count)
		scan->new[scan->new_count++] = address;
}

static void activate(struct ibc_gid_scan *scan, struct ibc_gid_record *record)
{
	int err = ibc_gid_activate(scan->table, record);

	if (err)
		ibdev_warn_ratelimited(scan->table->port->ibdev, "the driver refused GID %pI6c: %d\n",
				       ibc_record_gid(record), err);
}

static void place(struct ibc_gid_scan *scan, u32 row, const struct address *address)
{
	struct ibc_gid_record *record;

	record = ibc_gid_install(scan->table, row, &address->gid, address->ndev);
	if (!record) {
		scan->retry = true;
		return;
	}
	mark_seen(scan->table, record);
	activate(scan, record);
}

/*
 * The row that the address had on another net device, best on one of the same
 * name. Only that counts for a link-local address, which all VLANs share.
 */
static int former_row(struct ibc_gid_scan *scan, const struct address *address)
{
	bool link_local = ipv6_addr_type(as_ipv6(&address->gid)) & IPV6_ADDR_LINKLOCAL;
	struct ibc_gid_record *record;
	int row = -ENOENT;

	ibc_for_each_gid_candidate(scan->table, record, &address->gid) {
		if (record->row == DEFAULT_ROW || was_seen(scan->table, record) ||
		    !ibc_gid_equal(ibc_record_gid(record), &address->gid))
			continue;
		if (!strcmp(record->home_name, address->ndev->name))
			return record->row;
		if (!link_local)
			row = record->row;
	}
	return row;
}

/* The first row in the range that was never used, or else the one left longest ago. */
static int spare_row(struct ibc_gid_scan *scan, u32 first, u32 end, bool *some_held)
{
	struct ibc_gid_table *table = scan->table;
	struct ibc_gid_record *oldest = NULL;

	for (u32 row = first; row < min(end, table->row_count); row++) {
		struct ibc_gid_record *record = ibc_gid_row(table, row);

		if (!record)
			return row;
		if (was_seen(table, record))
			continue;
		if (kref_read(&record->kref) > 1)
			*some_held = true;
		else if (!oldest || record->last_seen < oldest->last_seen)
			oldest = record;
	}
	return oldest ? oldest->row : -ENOSPC;
}

static int new_row(struct ibc_gid_scan *scan, const struct address *address)
{
	u32 addressable = ADDRESSABLE_SLOTS / scan->table->width;
	bool some_held = false;
	int row = -ENOSPC;

	if (ipv6_addr_v4mapped(as_ipv6(&address->gid)))
		row = spare_row(scan, IPV4_ROW, IPV4_ROW + 1, &some_held);
	if (row < 0 && !scan->full) {
		/* Memories give way before an address gets an index that QPs cannot name. */
		row = spare_row(scan, FIRST_FREE_ROW, addressable, &some_held);
		if (row < 0)
			row = spare_row(scan, addressable, U32_MAX, &some_held);
		scan->full = row < 0;
	}
	if (row < 0) {
		scan->overfull = true;
		scan->retry |= some_held;
	}
	return row;
}

static void place_new(struct ibc_gid_scan *scan,
		      int (*choose)(struct ibc_gid_scan *scan, const struct address *address))
{
	for (u32 i = 0; i < scan->new_count; i++) {
		int row;

		/* Placed by an earlier pass, or configured twice with different prefixes. */
		if (find_record(scan->table, &scan->new[i]))
			continue;
		row = choose(scan, &scan->new[i]);
		if (row >= 0)
			place(scan, row, &scan->new[i]);
	}
}

static void announce_and_unlock(struct ibc_gid_table *table)
{
	struct ib_event event = {
		.device = table->port->ibdev,
		.element.port_num = table->port->number,
		.event = IB_EVENT_GID_CHANGE,
	};

	if (table->changed)
		ib_dispatch_event(&event);
	table->changed = false;
	mutex_unlock(&table->lock);
}

int ibc_gid_scan_end(struct ibc_gid_scan *scan)
{
	struct ibc_gid_table *table = scan->table;
	struct ibc_gid_record *record;
	int err;

	if (scan->default_address.ndev) {
		record = ibc_gid_row(table, DEFAULT_ROW);
		if (record && record_is(record, &scan->default_address))
			mark_seen(table, record);
		else
			place(scan, DEFAULT_ROW, &scan->default_address);
	}
	for (u32 row = 0; row < table->rows_used; row++) {
		record = ibc_gid_row(table, row);
		if (!record)
			continue;
		if (!was_seen(table, record))
			ibc_gid_retire(table, record);
		else if (!record->live)
			activate(scan, record);
	}
	/* Those that come back go first, or a stranger might take their rows. */
	place_new(scan, former_row);
	place_new(scan, new_row);

	if (scan->overfull && !table->overfull)
		ibdev_warn_ratelimited(table->port->ibdev,
				       "port %u has more addresses than its GID table holds\n",
				       table->port->number);
	table->overfull = scan->overfull;
	announce_and_unlock(table);

	err = scan->retry ? -EAGAIN : 0;
	kvfree(scan);
	return err;
}

/*
 * Holders of these GIDs lose them for good, though the addresses keep their rows:
 * the net device that brings one back may belong to another namespace.
 */
void ibc_gid_forget_netdev(struct ibc_gid_table *table, const struct net_device *ndev)
{
	mutex_lock(&table->lock);
	for (u32 row = 0; row < table->rows_used; row++) {
		struct ibc_gid_record *record = ibc_gid_row(table, row);

		if (record && record->home == ndev) {
			ibc_gid_retire(table, record);
			strscpy(record->home_name, ndev->name, sizeof(record->home_name));
			record->home = NULL;
		}
	}
	announce_and_unlock(table);
}
