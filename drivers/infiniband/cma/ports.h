/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Who has which port. Each namespace has its own port spaces. */
#ifndef CMA_PORTS_H
#define CMA_PORTS_H

#include <linux/rbtree.h>

#include "address.h"

struct cma_port_key {
	struct net *net;
	u16 space;
	u16 port;
};

/* Once it is claimed, only the functions below change it. */
struct cma_binding {
	struct rb_node node;
	struct cma_port_key key;
	sa_family_t family;
	struct cma_host host;
	/* The peer of an id that was bound in order to connect; else port 0. */
	union ib_gid peer_gid;
	u16 peer_port;
	/* Others who say so too may have the same address and port, until one listens. */
	bool reusable;
	/* A wildcard stands only for addresses of @family. */
	bool one_family;
	bool listening;
};

/* Chooses a port if the key has 0. */
int cma_binding_claim(struct cma_binding *binding);
/* These accept a binding that is not claimed. */
void cma_binding_release(struct cma_binding *binding);
void cma_binding_set_reusable(struct cma_binding *binding, bool reusable);
void cma_binding_set_one_family(struct cma_binding *binding, bool one_family);

int cma_binding_listen(struct cma_binding *binding);
/*
 * Returns the first listener on the port that @take accepts, or null. No binding
 * changes meanwhile, so @take can get a reference to what contains it.
 */
struct cma_binding *cma_find_listener(const struct cma_port_key *key,
				      bool (*take)(struct cma_binding *binding, void *context),
				      void *context);

#endif
