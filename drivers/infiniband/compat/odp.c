// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * User memory that is paged on demand, as newer kernels' rxe asks for it. A software
 * driver needs no DMA addresses, only map.pfn_list: an entry for each page, zero while
 * the page is absent. umem_mutex guards the list, and the driver's notifier holds it
 * to empty entries.
 */

#include <linux/hmm.h>
#include <linux/sched/mm.h>

#include "uverbs.h"

#ifdef HAVE_ODP_UMEM

struct ib_umem_odp *ib_umem_odp_get(struct ib_device *device, unsigned long addr, size_t size,
				    int access, const struct mmu_interval_notifier_ops *ops)
{
	unsigned long start = addr & PAGE_MASK, end;
	struct ib_umem_odp *odp;
	int err = -ENOMEM;

	if (!(access & IB_ACCESS_ON_DEMAND) || !size)
		return ERR_PTR(-EINVAL);
	if (check_add_overflow(addr, size, &end) || end > PAGE_MASK)
		return ERR_PTR(-EOVERFLOW);
	if (!ib_uses_virt_dma(device))
		return ERR_PTR(-EOPNOTSUPP);
	end = PAGE_ALIGN(end);

	odp = kzalloc(sizeof(*odp), GFP_KERNEL_ACCOUNT);
	if (!odp)
		return ERR_PTR(-ENOMEM);
	odp->umem = (struct ib_umem){
		.ibdev = device,
		.owning_mm = current->mm,
		.address = addr,
		.length = size,
		.writable = ib_access_writable(access),
		.is_odp = true,
	};
	odp->page_shift = PAGE_SHIFT;
	mutex_init(&odp->umem_mutex);
	odp->map.pfn_list = kvcalloc(PFN_DOWN(end - start), sizeof(*odp->map.pfn_list),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (odp->map.pfn_list)
		err = mmu_interval_notifier_insert(&odp->notifier, current->mm, start, end - start,
						   ops);
	if (!err)
		return odp;

	kvfree(odp->map.pfn_list);
	kfree(odp);
	return ERR_PTR(err);
}
EXPORT_SYMBOL(ib_umem_odp_get);

void ib_umem_odp_release(struct ib_umem_odp *odp)
{
	mutex_lock(&odp->umem_mutex);
	ib_umem_odp_unmap_dma_pages(odp, ib_umem_start(odp), ib_umem_end(odp));
	mutex_unlock(&odp->umem_mutex);
	mmu_interval_notifier_remove(&odp->notifier);
	kvfree(odp->map.pfn_list);
	kfree(odp);
}
EXPORT_SYMBOL(ib_umem_odp_release);

static unsigned long *entry_of(struct ib_umem_odp *odp, unsigned long address)
{
	return odp->map.pfn_list + PFN_DOWN(address - ib_umem_start(odp));
}

/* Returns 0 with the mutex held, and nothing invalidated since the walk. */
static int walk_and_lock(struct ib_umem_odp *odp, struct hmm_range *range)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(HMM_RANGE_DEFAULT_TIMEOUT);
	struct mm_struct *mm = odp->umem.owning_mm;
	int err;

	if (!mmget_not_zero(mm))
		return -EINVAL;
	do {
		range->notifier_seq = mmu_interval_read_begin(&odp->notifier);
		mmap_read_lock(mm);
		err = hmm_range_fault(range);
		mmap_read_unlock(mm);
	} while (err == -EBUSY && time_before(jiffies, deadline));
	/* The last reference would run the notifier, which takes the mutex. */
	mmput(mm);
	if (err)
		return err;

	mutex_lock(&odp->umem_mutex);
	if (!mmu_interval_read_retry(&odp->notifier, range->notifier_seq))
		return 0;
	mutex_unlock(&odp->umem_mutex);
	return -EAGAIN;
}

/* Returns the number of pages, with the mutex held. Without @fault some may be absent. */
int ib_umem_odp_map_dma_and_lock(struct ib_umem_odp *odp, u64 address, u64 length,
				 u64 access_mask, bool fault)
{
	struct hmm_range range = {
		.notifier = &odp->notifier,
		.start = address & PAGE_MASK,
		.end = PAGE_ALIGN(address + length),
	};
	unsigned long pages = PFN_DOWN(range.end - range.start), *entries;
	int err;

	if (address < ib_umem_start(odp) || address > ib_umem_end(odp) ||
	    length > ib_umem_end(odp) - address)
		return -EFAULT;
	if (fault)
		range.default_flags = HMM_PFN_REQ_FAULT |
				      (access_mask & HMM_PFN_WRITE ? HMM_PFN_REQ_WRITE : 0);
	range.hmm_pfns = kvcalloc(pages, sizeof(*entries), GFP_KERNEL_ACCOUNT);
	if (!range.hmm_pfns)
		return -ENOMEM;

	do
		err = walk_and_lock(odp, &range);
	while (err == -EAGAIN);

	entries = entry_of(odp, range.start);
	for (unsigned long i = 0; !err && i < pages; i++) {
		if (range.hmm_pfns[i] & HMM_PFN_VALID) {
			odp->npages += !entries[i];
			entries[i] = range.hmm_pfns[i];
		}
	}
	kvfree(range.hmm_pfns);
	return err ?: pages;
}
EXPORT_SYMBOL(ib_umem_odp_map_dma_and_lock);

void ib_umem_odp_unmap_dma_pages(struct ib_umem_odp *odp, u64 start, u64 end)
{
	lockdep_assert_held(&odp->umem_mutex);

	end = min_t(u64, end, ib_umem_end(odp));
	for (start = max_t(u64, start, ib_umem_start(odp)); start < end; start += PAGE_SIZE) {
		unsigned long *entry = entry_of(odp, start);

		/* The page's lock may be held by whoever is invalidating it. */
		if (*entry & HMM_PFN_WRITE)
			set_page_dirty(hmm_pfn_to_page(*entry));
		odp->npages -= !!*entry;
		*entry = 0;
	}
}
EXPORT_SYMBOL(ib_umem_odp_unmap_dma_pages);

#endif
