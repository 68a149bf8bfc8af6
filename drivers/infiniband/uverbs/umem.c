// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Pins a process's memory for a driver, against its RLIMIT_MEMLOCK. */

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "compat/uverbs.h"

#define PAGES_AT_ONCE 512UL

/* Unlike ib_umem_num_pages(), this does not depend on the iova, which drivers change. */
static unsigned long pages_of(const struct ib_umem *umem)
{
	return PFN_UP(umem->address + umem->length) - PFN_DOWN(umem->address);
}

static bool charge(struct mm_struct *mm, unsigned long pages)
{
	if (atomic64_add_return(pages, &mm->pinned_vm) <= PFN_DOWN(rlimit(RLIMIT_MEMLOCK)) ||
	    capable(CAP_IPC_LOCK))
		return true;
	atomic64_sub(pages, &mm->pinned_vm);
	return false;
}

/* Pins some of the @left pages from @address on, and returns how many. */
static int pin_some(struct ib_umem *umem, unsigned long address, unsigned long left,
		    struct page **pages)
{
	unsigned int flags = FOLL_LONGTERM | (umem->writable ? FOLL_WRITE : FOLL_READ_ONLY_PIN);
	int count = pin_user_pages_fast(address, min(left, PAGES_AT_ONCE), flags, pages);
	int err;

	if (count <= 0)
		return count ?: -EFAULT;
	err = sg_alloc_append_table_from_pages(&umem->sgt_append, pages, count, 0,
					       count * PAGE_SIZE, ib_dma_max_seg_size(umem->ibdev),
					       left - count, GFP_KERNEL_ACCOUNT);
	if (err)
		unpin_user_pages(pages, count);
	return err ?: count;
}

static int pin_all(struct ib_umem *umem)
{
	unsigned long total = pages_of(umem), first = umem->address & PAGE_MASK;
	struct page **pages = kmalloc_array(min(total, PAGES_AT_ONCE), sizeof(*pages), GFP_KERNEL);
	int count = pages ? 0 : -ENOMEM;

	for (unsigned long done = 0; count >= 0 && done < total; done += count) {
		count = pin_some(umem, first + done * PAGE_SIZE, total - done, pages);
		cond_resched();
	}
	kfree(pages);
	return min(count, 0);
}

static void free_umem(struct ib_umem *umem, bool dirty)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_sg(&umem->sgt_append.sgt, sg, i) {
		unpin_user_page_range_dirty_lock(sg_page(sg), PFN_DOWN(sg->length), dirty);
		cond_resched();
	}
	sg_free_append_table(&umem->sgt_append);
	atomic64_sub(pages_of(umem), &umem->owning_mm->pinned_vm);
	mmdrop(umem->owning_mm);
	kfree(umem);
}

struct ib_umem *ib_umem_get(struct ib_device *device, unsigned long addr, size_t size, int access)
{
	struct ib_umem wanted = {
		.ibdev = device,
		.owning_mm = current->mm,
		.address = addr,
		.iova = addr,
		.length = size,
		.writable = ib_access_writable(access),
	};
	struct ib_umem *umem;
	unsigned long end;
	int err;

	if (check_add_overflow(addr, (unsigned long)size, &end) || end > PAGE_MASK ||
	    !pages_of(&wanted) || pages_of(&wanted) > UINT_MAX)
		return ERR_PTR(-EINVAL);
	if (access & IB_ACCESS_ON_DEMAND)
		return ERR_PTR(-EOPNOTSUPP);
	if (!can_do_mlock())
		return ERR_PTR(-EPERM);

	umem = kmemdup(&wanted, sizeof(wanted), GFP_KERNEL_ACCOUNT);
	if (!umem || !charge(current->mm, pages_of(umem))) {
		kfree(umem);
		return ERR_PTR(-ENOMEM);
	}
	mmgrab(current->mm);

	err = pin_all(umem) ?:
	      ib_dma_map_sgtable_attrs(device, &umem->sgt_append.sgt, DMA_BIDIRECTIONAL, 0);
	if (err) {
		free_umem(umem, false);
		return ERR_PTR(err);
	}
	return umem;
}
EXPORT_SYMBOL(ib_umem_get);

void ib_umem_release(struct ib_umem *umem)
{
	if (!umem || release_odp_umem(umem))
		return;
	ib_dma_unmap_sgtable_attrs(umem->ibdev, &umem->sgt_append.sgt, DMA_BIDIRECTIONAL, 0);
	free_umem(umem, umem->writable);
}
EXPORT_SYMBOL(ib_umem_release);

/* Pages that were pinned for reading may be shared with others, and must stay so. */
int ib_umem_check_rereg(struct ib_umem *umem, int flags, int new_access_flags)
{
	bool keeps_pages = umem && !(flags & IB_MR_REREG_TRANS);
	bool will_write = flags & IB_MR_REREG_ACCESS && ib_access_writable(new_access_flags);

	return keeps_pages && will_write && !umem->writable ? -EACCES : 0;
}
EXPORT_SYMBOL(ib_umem_check_rereg);
