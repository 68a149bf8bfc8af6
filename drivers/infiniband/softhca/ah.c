// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles. Kernel consumers make and destroy them in any context. */

#include "ah.h"

/* What senders find under RCU, since the core frees an ib_ah as soon as it is destroyed. */
struct destination {
	struct shca_path path;
	const struct ib_pd *pd;
	struct rcu_head rcu;
};

static struct shca_ah *to_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct shca_ah, ibah);
}

const struct shca_path *shca_ah_path(const struct ib_pd *pd, u32 number)
{
	const struct destination *to = xa_load(&to_shca(pd->device)->address_handles, number);

	return to && to->pd == pd ? &to->path : NULL;
}

static int publish(struct shca_device *dev, struct shca_ah *ah, struct destination *to, gfp_t gfp)
{
	struct xarray *table = &dev->address_handles;
	int err;

	if (gfpflags_allow_blocking(gfp)) {
		err = xa_alloc_cyclic_irq(table, &ah->number, to, xa_limit_31b, &dev->next_ah, gfp);
	} else {
		unsigned long flags;

		xa_lock_irqsave(table, flags);
		err = __xa_alloc_cyclic(table, &ah->number, to, xa_limit_31b, &dev->next_ah, gfp);
		xa_unlock_irqrestore(table, flags);
	}
	return min(err, 0);
}

static int shca_destroy_ah(struct ib_ah *ibah, u32 destroy_flags)
{
	struct shca_device *dev = to_shca(ibah->device);
	struct destination *to;
	unsigned long flags;

	xa_lock_irqsave(&dev->address_handles, flags);
	to = __xa_erase(&dev->address_handles, to_ah(ibah)->number);
	xa_unlock_irqrestore(&dev->address_handles, flags);
	kfree_rcu(to, rcu);
	shca_object_uncharge(dev, SHCA_AH);
	return 0;
}

static int shca_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	gfp_t gfp = init->flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL_ACCOUNT : GFP_ATOMIC;
	struct shca_device *dev = to_shca(ibah->device);
	struct softhca_create_ah_resp response = {};
	struct shca_ah *ah = to_ah(ibah);
	struct destination *to;
	int err;

	err = shca_object_charge(dev, SHCA_AH);
	if (err)
		return err;

	to = kmalloc(sizeof(*to), gfp);
	if (!to) {
		err = -ENOMEM;
		goto uncharge;
	}

	to->pd = ibah->pd;
	err = shca_path_init(&to->path, dev, init->ah_attr) ?: publish(dev, ah, to, gfp);
	if (err)
		goto free_destination;

	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL;
	response.ah_num = ah->number;
	err = udata ? shca_respond(udata, &response, sizeof(response)) : 0;
	if (err)
		shca_destroy_ah(ibah, 0);
	return err;

free_destination:
	kfree(to);
uncharge:
	shca_object_uncharge(dev, SHCA_AH);
	return err;
}

static int shca_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ibah)->attr;
	return 0;
}

const struct ib_device_ops shca_ah_ops = {
	.create_ah = shca_create_ah,
	.create_user_ah = shca_create_ah,
	.destroy_ah = shca_destroy_ah,
	.query_ah = shca_query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, shca_ah, ibah),
};
