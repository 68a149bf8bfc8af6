// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory: the adapter's own pages, which a process maps. */

#include "softhca/mapping.h"
#include "memory.h"
#include "region.h"

struct shca_dm {
	struct ib_dm ibdm;
	const struct ib_ucontext *context;
	/* A struct softhca_dm. */
	struct shca_shared_pages pages;
};

static struct shca_dm *to_dm(struct ib_dm *ibdm)
{
	return container_of(ibdm, struct shca_dm, ibdm);
}

/* Its addresses start at 0, which has every alignment. */
static struct ib_dm *shca_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
				   struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct softhca_dm *shared;
	struct shca_dm *dm;

	if (!attr->length || attr->length > SHCA_MAX_DEVICE_MEMORY)
		return ERR_PTR(-EINVAL);

	dm = kzalloc(sizeof(*dm), GFP_KERNEL_ACCOUNT);
	if (!dm || shca_shared_pages_alloc(&dm->pages, struct_size(shared, bytes, attr->length))) {
		kfree(dm);
		return ERR_PTR(-ENOMEM);
	}

	shared = dm->pages.start;
	shared->length = attr->length;
	dm->context = context;
	return &dm->ibdm;
}

static int shca_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	shca_shared_pages_free(&to_dm(ibdm)->pages);
	kfree(to_dm(ibdm));
	return 0;
}

/* The core has checked the range, and keeps the memory until the region is gone. */
static struct ib_mr *shca_reg_dm_mr(struct ib_pd *pd, struct ib_dm *ibdm,
				    struct ib_dm_mr_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct softhca_dm *shared = to_dm(ibdm)->pages.start;
	struct shca_mr *mr;
	int err;

	err = attr->access_flags & IB_ACCESS_ON_DEMAND ? -EINVAL :
	      shca_region_check(attr->access_flags, 0, attr->length);
	if (err)
		return ERR_PTR(err);

	mr = shca_region_new(pd, SHCA_KEY_DEVICE_MEMORY);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->ibmr.dm = ibdm;
	mr->ibmr.length = attr->length;
	mr->key.memory.offset = (uintptr_t)shared->bytes + attr->offset;
	return shca_region_open(mr, attr->access_flags, 0, attr->length);
}

int shca_dm_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	u32 value = (vma->vm_pgoff - SOFTHCA_DM_FIRST_PAGE) << SHCA_KEY_INDEX_SHIFT;
	struct shca_key *key;
	struct shca_dm *dm;
	int err;

	rcu_read_lock();
	key = shca_key_find(to_shca(context->device), value);
	/* Pairs with shca_key_open(): the region knows its memory. */
	if (key && !(key->kind == SHCA_KEY_DEVICE_MEMORY && smp_load_acquire(&key->open) &&
		     refcount_inc_not_zero(&key->holders)))
		key = NULL;
	rcu_read_unlock();
	if (!key)
		return -EINVAL;

	dm = to_dm(shca_key_region(key)->ibmr.dm);
	err = dm->context == context && (vma->vm_flags & VM_SHARED) ?
	      shca_shared_pages_map(&dm->pages, vma) : -EINVAL;
	shca_key_put(key);
	return err;
}

const struct ib_device_ops shca_dm_ops = {
	.alloc_dm = shca_alloc_dm,
	.dealloc_dm = shca_dealloc_dm,
	.reg_dm_mr = shca_reg_dm_mr,
};
