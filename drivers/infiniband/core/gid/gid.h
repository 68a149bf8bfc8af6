/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * GID tables. A table is cut into rows: a row holds one address, in one slot for
 * each GID type of the port. InfiniBand ports get their rows from the driver.
 * RoCE ports get them from scans of their net devices (tracker.c), and keep the
 * record of an address that has gone, so that it can have its row back (scan.c).
 *
 * Writers hold the table's lock, and on RoCE ports the RTNL. Readers use RCU.
 *
 * Records take no reference to their net device. They let go of it when it
 * announces its unregistration, which an RCU grace period always follows.
 */
#ifndef IBC_GID_H
#define IBC_GID_H

#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/kref.h>

#include "core/device.h"

#define IBC_GID_MAX_TYPES 2

struct ibc_gid_slot {
	struct ib_gid_attr attr;
	struct ibc_gid_record *record;
	void *driver_context;
};

/**
 * struct ibc_gid_record - an address in a row; neither ever changes
 * @link: in the table's hash while the record is in its row
 * @live: whether lookups find it. The attributes name their net device only then.
 * @row: its place in the table
 * @kref: one for the row, and one for each holder of an attribute
 * @home: its net device, live or not, until that is unregistered
 * @home_name: what that was last called
 * @last_seen: the number of the last scan that found the address
 * @rcu: for freeing
 * @slots: one for each type
 */
struct ibc_gid_record {
	struct hlist_node link;
	bool live;
	u32 row;
	struct kref kref;
	struct net_device *home;
	char home_name[IFNAMSIZ];
	u64 last_seen;
	struct rcu_head rcu;
	struct ibc_gid_slot slots[IBC_GID_MAX_TYPES];
};

/**
 * struct ibc_gid_table - the GIDs of one port
 * @port: its owner
 * @length: the number of slots, which need not fill the last row
 * @width: slots in a row
 * @types: the type of each of them
 * @row_count: the number of whole rows
 * @rows_used: no row from here on has ever held a record
 * @lock: serialises writers
 * @scans: how many scans have begun
 * @changed: whether a record came, went or was renamed since the last announcement
 * @overfull: whether the last scan left an address out
 * @by_address: all records that are in a row
 * @rows: null until first used
 */
struct ibc_gid_table {
	struct ibc_port *port;
	u32 length;
	u32 width;
	enum ib_gid_type types[IBC_GID_MAX_TYPES];
	u32 row_count;
	u32 rows_used;
	struct mutex lock;
	u64 scans;
	bool changed;
	bool overfull;
	DECLARE_HASHTABLE(by_address, 8);
	struct ibc_gid_record __rcu *rows[];
};

static inline bool ibc_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline u32 ibc_gid_hash(const union ib_gid *gid)
{
	return jhash(gid, sizeof(*gid), 0);
}

static inline const union ib_gid *ibc_record_gid(const struct ibc_gid_record *record)
{
	return &record->slots[0].attr.gid;
}

/* Needs RCU or the table's lock, as does the next. */
static inline struct ibc_gid_record *ibc_gid_row(const struct ibc_gid_table *table, u32 row)
{
	return rcu_dereference_check(table->rows[row], lockdep_is_held(&table->lock));
}

/* Visits the records that may hold @gid, live or not. */
#define ibc_for_each_gid_candidate(table, record, gid)				\
	hash_for_each_possible_rcu((table)->by_address, record, link, ibc_gid_hash(gid), \
				   lockdep_is_held(&(table)->lock))

/* table.c */
int ibc_gid_table_alloc(struct ibc_port *port);
void ibc_gid_table_free(struct ibc_gid_table *table);
int ibc_gid_table_reload(struct ibc_gid_table *table);
void ibc_gid_table_clear(struct ibc_gid_table *table);
struct ibc_gid_record *ibc_gid_install(struct ibc_gid_table *table, u32 row,
				       const union ib_gid *gid, struct net_device *ndev);
int ibc_gid_activate(struct ibc_gid_table *table, struct ibc_gid_record *record);
void ibc_gid_retire(struct ibc_gid_table *table, struct ibc_gid_record *record);
void ibc_gid_record_put(struct ibc_gid_record *record);

/*
 * scan.c. A scan names every address that the port should have: begin, with the
 * port's own net device or null; add, which does not sleep; end. Ending returns
 * -EAGAIN if a later scan might place an address that this one could not.
 */
struct ibc_gid_scan;

struct ibc_gid_scan *ibc_gid_scan_begin(struct ibc_gid_table *table, struct net_device *ndev);
void ibc_gid_scan_add(struct ibc_gid_scan *scan, const union ib_gid *gid, struct net_device *ndev);
int ibc_gid_scan_end(struct ibc_gid_scan *scan);
void ibc_gid_forget_netdev(struct ibc_gid_table *table, const struct net_device *ndev);

/* tracker.c */
int ibc_gid_tracker_start(struct ibc_port *port);
void ibc_gid_tracker_stop(struct ibc_port *port);
void ibc_gid_tracker_kick(struct ibc_port *port);
/* Those of the ports on @ndev and beneath it. Returns NOTIFY_DONE. */
int ibc_gid_trackers_kick_below(struct net_device *ndev);

#endif
