// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Page faults of on-demand regions, and the advice that forestalls them. */

#include <linux/memcontrol.h>
#include <linux/nospec.h>
#include <linux/sched/mm.h>

#include "softhca/counters.h"
#include "softhca/qp.h"
#include "key.h"
#include "memory.h"
#include "pager.h"

/* Enough to make faults rare, without filling much of a buffer that a message leaves empty. */
#define FETCH_AHEAD	SZ_512K
/* For one region. Advice is a hint, so more of it is dropped. */
#define MAX_PREFETCHES	64

/*
 * It holds neither the region nor the QP, so that nothing of theirs waits for a
 * page, which a file system may take any time to bring.
 */
struct shca_fault {
	struct work_struct work;
	/* The work, and the accessor if there is one. */
	struct kref users;
	struct shca_pager *pager;
	unsigned long first_page;
	unsigned long pages;
	unsigned int flags;
	/* Whom to wake. A prefetch has nobody. */
	struct shca_device *dev;
	u32 qpn;
	enum { PENDING, SERVED, FAILED } state;
};

/* Not the driver's own queue, on which reclaim depends. */
static struct workqueue_struct *fault_wq;

static void free_fault(struct kref *users)
{
	kfree(container_of(users, struct shca_fault, users));
}

static void serve(struct work_struct *work)
{
	struct shca_fault *fault = container_of(work, struct shca_fault, work);
	struct mem_cgroup *owner = get_mem_cgroup_from_mm(shca_pager_mm(fault->pager));
	struct mem_cgroup *own = set_active_memcg(owner);
	bool served = shca_pager_fetch(fault->pager, fault->first_page, fault->pages, fault->flags);

	set_active_memcg(own);
	mem_cgroup_put(owner);

	/* Pairs with state_of(): the pages are there. */
	smp_store_release(&fault->state, served ? SERVED : FAILED);
	if (fault->dev) {
		shca_qp_wake(fault->dev, fault->qpn);
		put_device(&fault->dev->ibdev.dev);
	} else {
		atomic_dec(&fault->pager->prefetches);
	}
	shca_pager_put(fault->pager);
	kref_put(&fault->users, free_fault);
}

static unsigned long pages_of(unsigned long address, u32 length)
{
	return PFN_UP((u64)offset_in_page(address) + length);
}

static struct shca_fault *new_fault(struct shca_pager *pager, unsigned long address, u32 length,
				    unsigned int flags, gfp_t gfp)
{
	struct shca_fault *fault = kzalloc(sizeof(*fault), gfp | __GFP_NOWARN);

	if (!fault)
		return NULL;

	INIT_WORK(&fault->work, serve);
	kref_init(&fault->users);
	kref_get(&pager->users);
	fault->pager = pager;
	fault->first_page = PFN_DOWN(address);
	fault->pages = pages_of(address, length);
	fault->flags = flags;
	return fault;
}

static int state_of(const struct shca_fault *fault)
{
	/* Pairs with serve(). */
	return smp_load_acquire(&fault->state);
}

bool shca_fault_pending(const struct shca_accessor *accessor)
{
	return accessor->fault && state_of(accessor->fault) == PENDING;
}

void shca_fault_forget(struct shca_accessor *accessor)
{
	if (accessor->fault)
		kref_put(&accessor->fault->users, free_fault);
	accessor->fault = NULL;
}

int shca_fault_raise(struct shca_accessor *accessor, struct shca_device *dev,
		     struct shca_pager *pager, unsigned long address, u32 length, bool write)
{
	struct shca_fault *fault = accessor->fault;
	bool hopeless;

	if (shca_fault_pending(accessor))
		return -EAGAIN;

	hopeless = fault && fault->state == FAILED && fault->first_page == PFN_DOWN(address);
	shca_fault_forget(accessor);
	if (hopeless)
		return -EACCES;

	/* Without memory nobody is woken, and a requester's timer has the next try made. */
	fault = new_fault(pager, address, min_t(u32, length, FETCH_AHEAD), write ? FOLL_WRITE : 0,
			  GFP_ATOMIC);
	if (fault) {
		shca_count(dev, SHCA_PAGE_FAULTS, 1);
		get_device(&dev->ibdev.dev);
		fault->dev = dev;
		fault->qpn = accessor->qpn;
		kref_get(&fault->users);
		accessor->fault = fault;
		queue_work(fault_wq, &fault->work);
	}
	return -EAGAIN;
}

static void prefetch_later(struct shca_pager *pager, unsigned long address, u32 length,
			   unsigned int flags)
{
	struct shca_fault *fault;

	if (!atomic_add_unless(&pager->prefetches, 1, MAX_PREFETCHES))
		return;

	fault = new_fault(pager, address, length, flags, GFP_KERNEL_ACCOUNT);
	if (fault)
		queue_work(fault_wq, &fault->work);
	else
		atomic_dec(&pager->prefetches);
}

/* Returns the pager of @range with a reference, and where the range is in its process. */
static struct shca_pager *get_pager(struct ib_pd *pd, const struct ib_sge *range, bool write,
				    unsigned long *address)
{
	struct shca_key *key = shca_key_get_range(pd, 0, range, SHCA_ACCESS_LOCAL_READ);
	struct shca_pager *pager;

	if (!key)
		return ERR_PTR(-EFAULT);

	pager = key->memory.pager;
	*address = key->memory.offset + (range->addr - key->iova);
	if (!pager)
		pager = ERR_PTR(-EINVAL);
	else if (write && !(key->access & IB_ACCESS_LOCAL_WRITE))
		pager = ERR_PTR(-EPERM);
	else
		kref_get(&pager->users);
	shca_key_put(key);
	return pager;
}

static int take_advice(struct ib_pd *pd, const struct ib_sge *range, unsigned int flags,
		       bool wait)
{
	unsigned long address, pages;
	struct shca_pager *pager;
	int err = 0;

	local_bh_disable();
	pager = get_pager(pd, range, flags & FOLL_WRITE, &address);
	local_bh_enable();
	if (IS_ERR(pager))
		return PTR_ERR(pager);

	pages = pages_of(address, range->length);
	if (range->length && !wait)
		prefetch_later(pager, address, range->length, flags);
	else if (range->length && shca_pager_fetch(pager, PFN_DOWN(address), pages, flags) < pages)
		err = flags & FOLL_NOFAULT ? 0 : -EFAULT;
	shca_pager_put(pager);
	return err;
}

static int shca_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
			  struct ib_sge *ranges, u32 count, struct uverbs_attr_bundle *attrs)
{
	static const unsigned int ways[] = {
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH] = 0,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE] = FOLL_WRITE,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT] = FOLL_NOFAULT,
	};
	int err = 0;

	if (advice >= ARRAY_SIZE(ways))
		return -EOPNOTSUPP;

	for (; count && !err; count--)
		err = take_advice(pd, ranges++, ways[array_index_nospec(advice, ARRAY_SIZE(ways))],
				  flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH);
	return err;
}

const struct ib_device_ops shca_fault_ops = {
	.advise_mr = shca_advise_mr,
};

int shca_fault_init(void)
{
	fault_wq = alloc_workqueue("softhca_fault", WQ_UNBOUND, 0);
	return fault_wq ? 0 : -ENOMEM;
}

void shca_fault_exit(void)
{
	destroy_workqueue(fault_wq);
}
