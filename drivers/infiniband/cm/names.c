// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The numbers by which a device finds its connections. Peers choose the keys, so
 * they go in a tree, which has no bad case. Of equal keys the newest is found.
 */

#include <linux/random.h>

#include "cm.h"

static int compare_key(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct cm_name, node)->key,
		      offsetofend(struct cm_key, net));
}

static bool goes_before(struct rb_node *node, const struct rb_node *other)
{
	return compare_key(&rb_entry(node, struct cm_name, node)->key, other) <= 0;
}

static struct cm_conn *find_locked(struct cm_device *dev, const struct cm_key *key)
{
	struct rb_node *node = rb_find_first(key, &dev->names, compare_key);

	lockdep_assert_held(&dev->names_lock);
	if (!node)
		return NULL;
	return container_of(rb_entry(node, struct cm_name, node) - key->kind, struct cm_conn,
			    names[0]);
}

static void drop_locked(struct cm_conn *conn, enum cm_name_kind kind)
{
	struct rb_node *node = &conn->names[kind].node;

	lockdep_assert_held(&conn->lock);
	lockdep_assert_held(&conn->dev->names_lock);
	if (!RB_EMPTY_NODE(node)) {
		rb_erase(node, &conn->dev->names);
		RB_CLEAR_NODE(node);
	}
}

static void add_locked(struct cm_conn *conn, const struct cm_key *key)
{
	struct cm_name *name = &conn->names[key->kind];

	drop_locked(conn, key->kind);
	name->key = *key;
	rb_add(&name->node, &conn->dev->names, goes_before);
}

/* Returns a reference, or null. */
struct cm_conn *cm_name_find(struct cm_device *dev, const struct cm_key *key)
{
	struct cm_conn *conn;
	unsigned long flags;

	spin_lock_irqsave(&dev->names_lock, flags);
	conn = find_locked(dev, key);
	if (conn)
		kref_get(&conn->kref);
	spin_unlock_irqrestore(&dev->names_lock, flags);
	return conn;
}

void cm_name_add(struct cm_conn *conn, const struct cm_key *key)
{
	spin_lock(&conn->dev->names_lock);
	add_locked(conn, key);
	spin_unlock(&conn->dev->names_lock);
}

/* Returns null, or a reference to the other connection that has this name. */
struct cm_conn *cm_name_claim(struct cm_conn *conn, const struct cm_key *key)
{
	struct cm_conn *holder;

	spin_lock(&conn->dev->names_lock);
	holder = find_locked(conn->dev, key);
	if (holder == conn)
		holder = NULL;
	if (holder)
		kref_get(&holder->kref);
	else
		add_locked(conn, key);
	spin_unlock(&conn->dev->names_lock);
	return holder;
}

void cm_name_drop(struct cm_conn *conn, enum cm_name_kind kind)
{
	spin_lock(&conn->dev->names_lock);
	drop_locked(conn, kind);
	spin_unlock(&conn->dev->names_lock);
}

/* Whoever knows the id can end the connection, so it is hard to guess. */
void cm_choose_local_id(struct cm_conn *conn)
{
	struct cm_key key = { .kind = CM_NAME_LOCAL_ID };

	spin_lock(&conn->dev->names_lock);
	do
		key.number = get_random_u32();
	while (!key.number || find_locked(conn->dev, &key));
	add_locked(conn, &key);
	conn->id.local_id = cpu_to_be32(key.number);
	spin_unlock(&conn->dev->names_lock);
}

/*
 * The kernel may name any QP. Each user before it passed this test, so the
 * newest holder speaks for all.
 */
int cm_claim_local_qp(struct cm_conn *conn, u32 qpn)
{
	struct cm_key key = { .kind = CM_NAME_LOCAL_QP, .number = qpn };
	struct cm_conn *holder;
	int error = 0;

	spin_lock(&conn->dev->names_lock);
	holder = find_locked(conn->dev, &key);
	if (holder && conn->user.net &&
	    (!holder->user.net || !uid_eq(holder->user.uid, conn->user.uid)))
		error = -EADDRINUSE;
	else
		add_locked(conn, &key);
	spin_unlock(&conn->dev->names_lock);
	return error;
}
