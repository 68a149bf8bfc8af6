/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Keys: what each opens, and the one check of that. Regions of every kind and
 * windows share this structure, and the adapter's table of them.
 *
 * Whoever uses a key holds it. What it opens changes only while it is closed and
 * has no holder, so holders read it without a lock.
 */
#ifndef SHCA_KEY_H
#define SHCA_KEY_H

#include "softhca/device.h"

#define SHCA_KEY_INDEX_SHIFT	8
/* A right of every region and of no window, whose key is for peers alone. */
#define SHCA_ACCESS_LOCAL_READ	BIT(30)

enum shca_key_kind {
	SHCA_KEY_PLAIN,
	SHCA_KEY_DEVICE_MEMORY,
	/* Send queues open and close these three. */
	SHCA_KEY_FAST,
	SHCA_KEY_WINDOW_1,
	SHCA_KEY_WINDOW_2,
};

/* Where a key's first byte lies. With neither pointer, @offset is a kernel address. */
struct shca_memory {
	/* @offset counts from the first of these. */
	void **pages;
	/* @offset is an address of its process. */
	struct shca_pager *pager;
	u64 offset;
	u8 page_shift;
};

struct shca_key {
	struct rhash_head node;
	/* A key is this random number and eight more bits. */
	u32 index;
	u32 value;
	bool open;
	u8 kind;
	int access;
	const struct ib_pd *pd;
	/* The one QP that it works through, or 0. */
	u32 qpn;
	/* The table is one of them. */
	refcount_t holders;
	u64 iova;
	u64 length;
	struct shca_memory memory;

	/* Serialises the send queues and responders that change it, and its removal. */
	spinlock_t lock;
	bool removed;
	struct completion released;
	struct rcu_head rcu;
};

static inline bool shca_key_covers(const struct shca_key *key, u64 addr, u64 length)
{
	return addr >= key->iova && length <= key->length && addr - key->iova <= key->length - length;
}

/*
 * Holds the key @value if it gives QP @qpn of @pd all of @access, or returns null.
 * Softirqs stay off meanwhile, or one that closes the key could wait for its own CPU.
 */
struct shca_key *shca_key_get(const struct ib_pd *pd, u32 qpn, u32 value, int access);

static inline void shca_key_put(struct shca_key *key)
{
	if (refcount_dec_and_test(&key->holders))
		complete(&key->released);
}

/* As shca_key_get(), for all of @range. */
static inline struct shca_key *shca_key_get_range(const struct ib_pd *pd, u32 qpn,
						  const struct ib_sge *range, int access)
{
	struct shca_key *key = shca_key_get(pd, qpn, range->lkey, access);

	if (key && !shca_key_covers(key, range->addr, range->length)) {
		shca_key_put(key);
		return NULL;
	}
	return key;
}

/* Finds byte @offset of @memory, which has pages, and cuts @length to what is contiguous. */
static inline void *shca_pages_span(const struct shca_memory *memory, u64 offset, u32 *length)
{
	size_t page_size = BIT(memory->page_shift);
	void **page = &memory->pages[offset >> memory->page_shift];
	void *start = *page + (offset & (page_size - 1));
	size_t run = *page + page_size - start;

	for (; run < *length && page[1] == page[0] + page_size; page++)
		run += page_size;
	*length = min_t(size_t, run, *length);
	return start;
}

/* Enters a zeroed key in the table, closed, and gives it its value. */
int shca_key_add(struct shca_key *key, const struct ib_pd *pd, enum shca_key_kind kind);
/* Sleeps until nobody holds it. Its memory must outlast an RCU grace period. */
void shca_key_remove(struct shca_key *key);
/* The entry that has the index of @value, open or not. Needs RCU. */
struct shca_key *shca_key_find(struct shca_device *dev, u32 value);

typedef int (*shca_key_change_t)(struct shca_key *key, const void *how);

/*
 * Calls @change with the lock of @pd's key that has the index of @value, if that is
 * of a kind that can be changed. Otherwise returns -EACCES. Softirqs must be off.
 */
int shca_key_change(const struct ib_pd *pd, u32 value, shca_key_change_t change, const void *how);
/* Returns when the last holder has let go. It spins, but for a region of the plain kind. */
void shca_key_close(struct shca_key *key);
/* Opens it with the low bits of @variant, and with the fields as they are now. */
void shca_key_open(struct shca_key *key, u32 variant);

int shca_key_table_init(struct shca_device *dev);
void shca_key_table_destroy(struct shca_device *dev);

#endif
