// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a region, and regions of a process's memory or of all the kernel's. */

#include <rdma/ib_umem.h>

#include "compat/ops.h"
#include "compat/softhca.h"
#include "memory.h"
#include "pager.h"
#include "region.h"

#define ACCESS_SUPPORTED (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |		\
			  IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |		\
			  IB_ACCESS_MW_BIND | IB_ZERO_BASED | IB_ACCESS_ON_DEMAND |	\
			  IB_ACCESS_HUGETLB | IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_OPTIONAL)

int shca_region_check(int access, u64 iova, u64 length)
{
	if (access & ~ACCESS_SUPPORTED)
		return -EOPNOTSUPP;
	return length && iova + (length - 1) < iova ? -EINVAL : 0;
}

struct shca_mr *shca_region_new(struct ib_pd *pd, enum shca_key_kind kind)
{
	struct shca_device *dev = to_shca(pd->device);
	struct shca_mr *mr;

	if (shca_object_charge(dev, SHCA_MR))
		return NULL;

	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr || shca_key_add(&mr->key, pd, kind)) {
		kfree(mr);
		shca_object_uncharge(dev, SHCA_MR);
		return NULL;
	}

	mr->ibmr.lkey = mr->key.value;
	mr->ibmr.rkey = mr->key.value;
	return mr;
}

struct ib_mr *shca_region_open(struct shca_mr *mr, int access, u64 iova, u64 length)
{
	mr->key.access = access | SHCA_ACCESS_LOCAL_READ;
	mr->key.iova = access & IB_ZERO_BASED ? 0 : iova;
	mr->key.length = length;
	shca_key_open(&mr->key, mr->key.value);
	return &mr->ibmr;
}

static void release_memory(struct shca_memory *memory, struct ib_umem *umem)
{
	if (umem)
		ib_umem_release(umem);
	if (memory->pager)
		shca_pager_put(memory->pager);
	kvfree(memory->pages);
}

void shca_region_free(struct shca_mr *mr)
{
	shca_key_remove(&mr->key);
	release_memory(&mr->key.memory, mr->umem);
	shca_object_uncharge(to_shca(mr->key.pd->device), SHCA_MR);
	kfree_rcu(mr, key.rcu);
}

static bool bar_windows(struct shca_mr *mr)
{
	return !atomic_cmpxchg(&mr->windows, 0, -1);
}

static int shca_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	if (!bar_windows(to_shca_mr(ibmr)))
		return -EBUSY;

	shca_region_free(to_shca_mr(ibmr));
	return 0;
}

static struct ib_mr *shca_get_dma_mr(struct ib_pd *pd, int access)
{
	struct shca_mr *mr;
	int err;

	/* Its key opens all of the kernel's memory to the PD's queues. */
	err = to_shca_pd(pd)->user ? -EPERM : shca_region_check(access, 0, U64_MAX);
	if (err)
		return ERR_PTR(err);

	mr = shca_region_new(pd, SHCA_KEY_PLAIN);
	return mr ? shca_region_open(mr, access, 0, U64_MAX) : ERR_PTR(-ENOMEM);
}

/* Memory of the calling process, pinned or paged on demand. */
struct user_memory {
	struct shca_memory memory;
	struct ib_umem *umem;
};

static int pin(struct user_memory *user, struct ib_device *ibdev, u64 start, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, start, length, access);
	struct sg_page_iter iter;
	void **page;

	if (IS_ERR(umem))
		return PTR_ERR(umem);

	page = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*page),
			      GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!page) {
		ib_umem_release(umem);
		return -ENOMEM;
	}

	user->umem = umem;
	user->memory.pages = page;
	user->memory.offset = ib_umem_offset(umem);
	user->memory.page_shift = PAGE_SHIFT;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		*page++ = page_address(sg_page_iter_page(&iter));
	return 0;
}

static int take_memory(struct user_memory *user, struct ib_device *ibdev, u64 start, u64 length,
		       int access)
{
	struct shca_pager *pager;

	if (!(access & IB_ACCESS_ON_DEMAND))
		return pin(user, ibdev, start, length, access);

	pager = shca_pager_new(start, length);
	if (IS_ERR(pager))
		return PTR_ERR(pager);

	user->memory.pager = pager;
	user->memory.offset = start;
	return 0;
}

static struct ib_mr *shca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				      int access, DMAH_PARAMETER_AND(struct ib_udata *udata))
{
	struct user_memory user = {};
	struct shca_mr *mr;
	int err;

	err = shca_region_check(access, iova, length) ?:
	      take_memory(&user, pd->device, start, length, access);
	if (err)
		return ERR_PTR(err);

	mr = shca_region_new(pd, SHCA_KEY_PLAIN);
	if (!mr) {
		release_memory(&user.memory, user.umem);
		return ERR_PTR(-ENOMEM);
	}

	mr->key.memory = user.memory;
	mr->umem = user.umem;
	return shca_region_open(mr, access, iova, length);
}

/* Whether @access needs the pages taken in another way than they are. */
static bool needs_retaking(const struct shca_mr *mr, int access)
{
	return ((access ^ mr->key.access) & IB_ACCESS_ON_DEMAND) ||
	       (mr->umem && !mr->umem->writable && ib_access_writable(access));
}

static int retake_memory(struct user_memory *user, const struct shca_mr *mr, int access)
{
	const struct shca_key *key = &mr->key;

	/* A process that imported the region has other memory at these addresses. */
	if (current->mm != (mr->umem ? mr->umem->owning_mm : shca_pager_mm(key->memory.pager)))
		return -EINVAL;

	return take_memory(user, key->pd->device, mr->umem ? mr->umem->address : key->memory.offset,
			   key->length, access);
}

/* The keys stay. If it fails, the region is as it was. */
static struct ib_mr *shca_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
					u64 iova, int access, struct ib_pd *pd,
					struct ib_udata *udata)
{
	struct shca_mr *mr = to_shca_mr(ibmr);
	struct user_memory user = {};
	int err;

	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->key.access & ~SHCA_ACCESS_LOCAL_READ;
	if (!(flags & IB_MR_REREG_TRANS)) {
		iova = ibmr->iova;
		length = mr->key.length;
	}

	err = shca_region_check(access, iova, length);
	if (err || !bar_windows(mr))
		return ERR_PTR(err ?: -EBUSY);

	if (flags & IB_MR_REREG_TRANS)
		err = take_memory(&user, ibmr->device, start, length, access);
	else if (needs_retaking(mr, access))
		err = retake_memory(&user, mr, access);

	if (!err) {
		shca_key_close(&mr->key);
		if (user.umem || user.memory.pager) {
			swap(mr->key.memory, user.memory);
			swap(mr->umem, user.umem);
		}
		if (flags & IB_MR_REREG_PD)
			mr->key.pd = pd;
		shca_region_open(mr, access, iova, length);
		release_memory(&user.memory, user.umem);
	}
	atomic_set_release(&mr->windows, 0);
	return ERR_PTR(err);
}

const struct ib_device_ops shca_region_ops = {
	.dereg_mr = shca_dereg_mr,
	.get_dma_mr = shca_get_dma_mr,
	.reg_user_mr = shca_reg_user_mr,
	.rereg_user_mr = shca_rereg_user_mr,
};
