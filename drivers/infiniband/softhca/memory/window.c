// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows, and the invalidation that they share with fast regions. */

#include "memory.h"
#include "region.h"

#define REMOTE_CHANGE	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* Apart from the core's ib_mw, which is freed without waiting for RCU. */
struct window {
	struct shca_key key;
	/* What it is bound to, while it is open. */
	struct shca_mr *region;
};

struct shca_mw {
	struct ib_mw ibmw;
	struct window *window;
};

static void unbind(struct window *window)
{
	if (window->region)
		atomic_dec_return_release(&window->region->windows);
	window->region = NULL;
}

static int shca_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibmw->device);
	struct window *window;

	if (shca_object_charge(dev, SHCA_MW))
		return -ENOMEM;

	window = kzalloc(sizeof(*window), GFP_KERNEL_ACCOUNT);
	if (!window || shca_key_add(&window->key, ibmw->pd, ibmw->type == IB_MW_TYPE_1 ?
				    SHCA_KEY_WINDOW_1 : SHCA_KEY_WINDOW_2)) {
		kfree(window);
		shca_object_uncharge(dev, SHCA_MW);
		return -ENOMEM;
	}

	container_of(ibmw, struct shca_mw, ibmw)->window = window;
	ibmw->rkey = window->key.value;
	return 0;
}

static int shca_dealloc_mw(struct ib_mw *ibmw)
{
	struct window *window = container_of(ibmw, struct shca_mw, ibmw)->window;

	shca_key_remove(&window->key);
	unbind(window);
	shca_object_uncharge(to_shca(ibmw->device), SHCA_MW);
	kfree_rcu(window, key.rcu);
	return 0;
}

/* Counts a window against the region that @wr names, which then stays as it is. */
static struct shca_mr *claim_region(const struct ib_pd *pd, const struct softhca_send_wr *wr)
{
	int needed = IB_ACCESS_MW_BIND | (wr->bind.access & REMOTE_CHANGE ? IB_ACCESS_LOCAL_WRITE : 0);
	struct shca_key *key = shca_key_get(pd, 0, wr->bind.mr_lkey, needed);
	bool claimed;

	if (!key)
		return NULL;

	claimed = key->kind != SHCA_KEY_FAST && shca_key_covers(key, wr->bind.addr, wr->bind.length) &&
		  atomic_inc_unless_negative(&shca_key_region(key)->windows);
	shca_key_put(key);
	return claimed ? shca_key_region(key) : NULL;
}

struct binding {
	const struct softhca_send_wr *wr;
	u32 qpn;
};

static int bind(struct shca_key *key, const void *how)
{
	struct window *window = container_of(key, struct window, key);
	const struct binding *binding = how;
	const struct softhca_send_wr *wr = binding->wr;
	bool zero_based = wr->bind.access & IB_ZERO_BASED;
	struct shca_mr *region = NULL;

	/* Type 1 is bound anew, or to nothing. Type 2 has to be invalidated first. */
	if (key->kind == SHCA_KEY_WINDOW_1 ? zero_based :
	    key->kind != SHCA_KEY_WINDOW_2 || key->open || !wr->bind.length)
		return -EINVAL;

	if (wr->bind.length) {
		region = claim_region(key->pd, wr);
		if (!region)
			return -EACCES;
	}

	shca_key_close(key);
	unbind(window);
	if (!region)
		return 0;

	window->region = region;
	key->memory = region->key.memory;
	key->memory.offset += wr->bind.addr - region->key.iova;
	key->access = wr->bind.access & (IB_ACCESS_REMOTE_READ | REMOTE_CHANGE);
	key->qpn = key->kind == SHCA_KEY_WINDOW_2 ? binding->qpn : 0;
	key->iova = zero_based ? 0 : wr->bind.addr;
	key->length = wr->bind.length;
	shca_key_open(key, wr->bind.rkey);
	return 0;
}

int shca_window_bind(const struct ib_pd *pd, u32 qpn, const struct softhca_send_wr *wr)
{
	return shca_key_change(pd, wr->bind.mw_rkey, bind, &(struct binding){ wr, qpn });
}

struct invalidation {
	u32 value;
	u32 peer_qpn;
};

static int invalidate(struct shca_key *key, const void *how)
{
	const struct invalidation *asked = how;
	bool fast = key->kind == SHCA_KEY_FAST;

	if (key->kind == SHCA_KEY_WINDOW_1)
		return -EINVAL;
	/* A region's owner may name it by a key that it prepared and never came to post. */
	if (key->value != asked->value && (asked->peer_qpn || !fast))
		return -EACCES;
	if (asked->peer_qpn && key->qpn && key->qpn != asked->peer_qpn)
		return -EACCES;

	shca_key_close(key);
	if (!fast)
		unbind(container_of(key, struct window, key));
	return 0;
}

int shca_invalidate(const struct ib_pd *pd, u32 peer_qpn, u32 value)
{
	return shca_key_change(pd, value, invalidate, &(struct invalidation){ value, peer_qpn });
}

const struct ib_device_ops shca_window_ops = {
	.alloc_mw = shca_alloc_mw,
	.dealloc_mw = shca_dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, shca_mw, ibmw),
};
