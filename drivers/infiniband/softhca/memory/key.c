// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/random.h>
#include <linux/rhashtable.h>

#include "key.h"

#define VARIANT_MASK (BIT(SHCA_KEY_INDEX_SHIFT) - 1)

/* An index is random already, and no user can choose it. */
static u32 hash_index(const void *index, u32 length, u32 seed)
{
	return *(const u32 *)index;
}

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct shca_key, node),
	.key_offset = offsetof(struct shca_key, index),
	.key_len = sizeof(u32),
	.hashfn = hash_index,
	.automatic_shrinking = true,
};

int shca_key_table_init(struct shca_device *dev)
{
	return rhashtable_init(&dev->keys, &table_params);
}

void shca_key_table_destroy(struct shca_device *dev)
{
	rhashtable_destroy(&dev->keys);
}

int shca_key_add(struct shca_key *key, const struct ib_pd *pd, enum shca_key_kind kind)
{
	struct rhashtable *table = &to_shca(pd->device)->keys;
	int err;

	key->pd = pd;
	key->kind = kind;
	refcount_set(&key->holders, 1);
	spin_lock_init(&key->lock);
	init_completion(&key->released);

	/* At most one index in 8 is taken. Index 0 stays free, so that key 0 never works. */
	do {
		key->value = get_random_u32();
		key->index = key->value >> SHCA_KEY_INDEX_SHIFT;
		err = key->index ? rhashtable_lookup_insert_fast(table, &key->node, table_params) :
				   -EEXIST;
	} while (err == -EEXIST);
	return err;
}

/*
 * Nobody holds a key beyond one burst, and packets carry copies. So the wait is
 * short, and after it no byte is read or written by this key.
 */
void shca_key_remove(struct shca_key *key)
{
	spin_lock_bh(&key->lock);
	key->removed = true;
	WRITE_ONCE(key->open, false);
	spin_unlock_bh(&key->lock);

	rhashtable_remove_fast(&to_shca(key->pd->device)->keys, &key->node, table_params);
	shca_key_put(key);
	wait_for_completion(&key->released);
}

struct shca_key *shca_key_find(struct shca_device *dev, u32 value)
{
	u32 index = value >> SHCA_KEY_INDEX_SHIFT;

	return rhashtable_lookup(&dev->keys, &index, table_params);
}

struct shca_key *shca_key_get(const struct ib_pd *pd, u32 qpn, u32 value, int access)
{
	struct shca_key *key;

	lockdep_assert(softirq_count());

	/* The first look at @open keeps a peer from holding up shca_key_close() for ever. */
	rcu_read_lock();
	key = shca_key_find(to_shca(pd->device), value);
	if (key && !(READ_ONCE(key->open) && refcount_inc_not_zero(&key->holders)))
		key = NULL;
	rcu_read_unlock();
	if (!key)
		return NULL;

	/* Pairs with shca_key_close(): it sees this holder, or this holder sees it closed. */
	smp_mb__after_atomic();
	/* Pairs with shca_key_open(). */
	if (smp_load_acquire(&key->open) && key->value == value && key->pd == pd &&
	    (key->access & access) == access && (!key->qpn || key->qpn == qpn))
		return key;

	shca_key_put(key);
	return NULL;
}

int shca_key_change(const struct ib_pd *pd, u32 value, shca_key_change_t change, const void *how)
{
	struct shca_key *key;
	int err = -EACCES;

	rcu_read_lock();
	key = shca_key_find(to_shca(pd->device), value);
	if (key && key->kind >= SHCA_KEY_FAST && key->pd == pd) {
		spin_lock(&key->lock);
		if (!key->removed)
			err = change(key, how);
		spin_unlock(&key->lock);
	}
	rcu_read_unlock();
	return err;
}

/*
 * Spinning is safe with a QP's lock held, since no holder of a key that can be
 * changed waits for such a lock; see shca_gather_begin().
 */
void shca_key_close(struct shca_key *key)
{
	/* Pairs with the barrier in shca_key_get(). */
	smp_store_mb(key->open, false);
	while (refcount_read(&key->holders) > 1) {
		if (key->kind == SHCA_KEY_PLAIN)
			cond_resched();
		cpu_relax();
	}
	/* Pairs with the release in shca_key_put(): the last holder's copying is over. */
	smp_mb();
}

void shca_key_open(struct shca_key *key, u32 variant)
{
	key->value = key->index << SHCA_KEY_INDEX_SHIFT | (variant & VARIANT_MASK);
	/* Pairs with shca_key_get(). */
	smp_store_release(&key->open, true);
}
