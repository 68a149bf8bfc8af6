// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/random.h>
#include <linux/rhashtable.h>
#include <rdma/ib_umem.h>

#include "mr.h"

#define KEY_INDEX_SHIFT 8

#define ACCESS_SUPPORTED (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |		\
			  IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |		\
			  IB_ACCESS_MW_BIND | IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

/* An index is random already, and no user can choose it. */
static u32 hash_index(const void *index, u32 length, u32 seed)
{
	return *(const u32 *)index;
}

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct shca_mr, node),
	.key_offset = offsetof(struct shca_mr, index),
	.key_len = sizeof(u32),
	.hashfn = hash_index,
	.automatic_shrinking = true,
};

int shca_mr_table_init(struct shca_device *dev)
{
	return rhashtable_init(&dev->regions, &table_params);
}

void shca_mr_table_destroy(struct shca_device *dev)
{
	rhashtable_destroy(&dev->regions);
}

struct shca_mr *shca_mr_get(const struct ib_pd *pd, const struct ib_sge *range, int access)
{
	u32 index = range->lkey >> KEY_INDEX_SHIFT;
	struct shca_mr *mr;

	rcu_read_lock();
	mr = rhashtable_lookup(&to_shca(pd->device)->regions, &index, table_params);
	if (mr && !(shca_mr_allows(mr, pd, range, access) && refcount_inc_not_zero(&mr->holders)))
		mr = NULL;
	rcu_read_unlock();
	return mr;
}

static struct shca_mr *new_region(struct ib_pd *pd, int access, u64 iova, u64 length)
{
	struct shca_device *dev = to_shca(pd->device);
	struct shca_mr *mr;

	if (access & ~ACCESS_SUPPORTED)
		return ERR_PTR(-EOPNOTSUPP);
	if (length && iova + (length - 1) < iova)
		return ERR_PTR(-EINVAL);
	if (shca_object_charge(dev, SHCA_MR))
		return ERR_PTR(-ENOMEM);

	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr) {
		shca_object_uncharge(dev, SHCA_MR);
		return ERR_PTR(-ENOMEM);
	}

	mr->pd = pd;
	mr->access = access;
	mr->iova = iova;
	mr->length = length;
	refcount_set(&mr->holders, 1);
	init_completion(&mr->released);
	return mr;
}

static void free_region(struct shca_mr *mr)
{
	if (mr->umem)
		ib_umem_release(mr->umem);
	kvfree(mr->pages);
	shca_object_uncharge(to_shca(mr->pd->device), SHCA_MR);
	kfree_rcu(mr, rcu);
}

/* Gives the region its key, or frees it. */
static struct ib_mr *publish_region(struct shca_mr *mr)
{
	struct rhashtable *table = &to_shca(mr->pd->device)->regions;
	int err;

	/* At most one index in 16 is taken. Index 0 stays free, so that key 0 never works. */
	do {
		mr->key = get_random_u32();
		mr->index = mr->key >> KEY_INDEX_SHIFT;
		err = mr->index ? rhashtable_lookup_insert_fast(table, &mr->node, table_params) :
				  -EEXIST;
	} while (err == -EEXIST);
	if (err) {
		free_region(mr);
		return ERR_PTR(err);
	}

	mr->ibmr.lkey = mr->key;
	mr->ibmr.rkey = mr->key;
	return &mr->ibmr;
}

static struct ib_mr *shca_get_dma_mr(struct ib_pd *pd, int access)
{
	struct shca_mr *mr;

	/* Its key opens all of the kernel's memory to the PD's queues. */
	if (container_of(pd, struct shca_pd, ibpd)->user)
		return ERR_PTR(-EPERM);

	mr = new_region(pd, access, 0, U64_MAX);
	return IS_ERR(mr) ? ERR_CAST(mr) : publish_region(mr);
}

static int pin_region(struct shca_mr *mr, u64 start)
{
	struct sg_page_iter iter;
	struct ib_umem *umem;
	void **page;

	umem = ib_umem_get(mr->pd->device, start, mr->length, mr->access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);

	mr->umem = umem;
	mr->first_offset = ib_umem_offset(umem);
	mr->pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*mr->pages),
				   GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!mr->pages)
		return -ENOMEM;

	page = mr->pages;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		*page++ = page_address(sg_page_iter_page(&iter));
	return 0;
}

static struct ib_mr *shca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				      int access, struct ib_udata *udata)
{
	struct shca_mr *mr;
	int err;

	mr = new_region(pd, access, iova, length);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	err = pin_region(mr, start);
	if (err) {
		free_region(mr);
		return ERR_PTR(err);
	}
	return publish_region(mr);
}

/*
 * Nobody holds a region beyond one burst, and packets carry copies. So the wait
 * is short, and after it no byte of the region is read or written.
 */
static int shca_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct shca_mr *mr = container_of(ibmr, struct shca_mr, ibmr);

	rhashtable_remove_fast(&to_shca(mr->pd->device)->regions, &mr->node, table_params);
	shca_mr_put(mr);
	wait_for_completion(&mr->released);
	free_region(mr);
	return 0;
}

const struct ib_device_ops shca_mr_ops = {
	.dereg_mr = shca_dereg_mr,
	.get_dma_mr = shca_get_dma_mr,
	.reg_user_mr = shca_reg_user_mr,
};
