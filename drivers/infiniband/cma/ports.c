// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/random.h>

#include "ports.h"

static DEFINE_MUTEX(ports_lock);
static struct rb_root bindings = RB_ROOT;

static struct cma_binding *to_binding(const struct rb_node *node)
{
	return rb_entry(node, struct cma_binding, node);
}

static int compare_key(const void *key, const struct rb_node *node)
{
	return memcmp(key, &to_binding(node)->key, offsetofend(struct cma_port_key, port));
}

static bool goes_before(struct rb_node *node, const struct rb_node *other)
{
	return compare_key(&to_binding(node)->key, other) < 0;
}

static int clash(const struct cma_binding *a, const struct cma_binding *b)
{
	if (a->one_family && b->one_family && a->family != b->family)
		return 0;
	/* Not the errno that sockets give, but the one that programs know from rdma_cm. */
	if (cma_gid_is_any(&a->host.gid) || cma_gid_is_any(&b->host.gid))
		return -EADDRNOTAVAIL;
	if (cma_gid_equal(&a->host.gid, &b->host.gid) && a->host.scope == b->host.scope)
		return -EADDRINUSE;
	return 0;
}

static int check_port(const struct cma_binding *binding, bool reuse)
{
	struct rb_node *node;

	lockdep_assert_held(&ports_lock);
	rb_for_each(node, &binding->key, &bindings, compare_key) {
		const struct cma_binding *other = to_binding(node);
		int error = clash(binding, other);

		if (error && other != binding && !(reuse && other->reusable))
			return error;
	}
	return 0;
}

/* Ids that connect to different peers can share a port that neither asked for. */
static bool port_is_spare(const struct cma_binding *binding)
{
	struct rb_node *node;

	lockdep_assert_held(&ports_lock);
	rb_for_each(node, &binding->key, &bindings, compare_key) {
		const struct cma_binding *other = to_binding(node);

		if (!binding->peer_port || !other->peer_port ||
		    (binding->peer_port == other->peer_port &&
		     cma_gid_equal(&binding->peer_gid, &other->peer_gid)))
			return false;
	}
	return true;
}

static int choose_port(struct cma_binding *binding)
{
	int low, high, count, first;

	inet_get_local_port_range(binding->key.net, &low, &high);
	count = high - low + 1;
	first = get_random_u32_below(count);
	for (int i = 0; i < count; i++) {
		binding->key.port = low + (first + i) % count;
		if (port_is_spare(binding))
			return 0;
		cond_resched();
	}
	return -EADDRNOTAVAIL;
}

int cma_binding_claim(struct cma_binding *binding)
{
	struct net *net = binding->key.net;
	u16 port = binding->key.port;
	int error;

	if (port && inet_port_requires_bind_service(net, port) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return -EACCES;

	guard(mutex)(&ports_lock);
	error = port ? check_port(binding, binding->reusable) : choose_port(binding);
	if (!error)
		rb_add(&binding->node, &bindings, goes_before);
	return error;
}

void cma_binding_release(struct cma_binding *binding)
{
	guard(mutex)(&ports_lock);
	if (!RB_EMPTY_NODE(&binding->node)) {
		rb_erase(&binding->node, &bindings);
		RB_CLEAR_NODE(&binding->node);
	}
}

void cma_binding_set_reusable(struct cma_binding *binding, bool reusable)
{
	guard(mutex)(&ports_lock);
	binding->reusable = reusable;
}

void cma_binding_set_one_family(struct cma_binding *binding, bool one_family)
{
	guard(mutex)(&ports_lock);
	binding->one_family = one_family;
}

int cma_binding_listen(struct cma_binding *binding)
{
	int error;

	guard(mutex)(&ports_lock);
	error = check_port(binding, false);
	if (error)
		return error;
	binding->reusable = false;
	binding->peer_port = 0;
	binding->listening = true;
	return 0;
}

struct cma_binding *cma_find_listener(const struct cma_port_key *key,
				      bool (*take)(struct cma_binding *binding, void *context),
				      void *context)
{
	struct rb_node *node;

	guard(mutex)(&ports_lock);
	rb_for_each(node, key, &bindings, compare_key)
		if (to_binding(node)->listening && take(to_binding(node), context))
			return to_binding(node);
	return NULL;
}
