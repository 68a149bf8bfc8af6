/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The pages of a process that an on-demand region has at hand. They are not pinned:
 * before the kernel takes one away, it is forgotten and RCU's readers are waited for.
 */
#ifndef SHCA_PAGER_H
#define SHCA_PAGER_H

#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/xarray.h>

struct shca_pager {
	struct mmu_interval_notifier notifier;
	/* By the process's page number. A page that may be written has a tag of 1. */
	struct xarray pages;
	/* Held to enter or forget pages. Reclaim takes it, so nothing is allocated under it. */
	struct mutex lock;
	struct kref users;
	atomic_t prefetches;
};

/* For a range of the calling process. */
struct shca_pager *shca_pager_new(u64 start, u64 length);
void shca_pager_put(struct shca_pager *pager);

static inline struct mm_struct *shca_pager_mm(const struct shca_pager *pager)
{
	return pager->notifier.mm;
}

/*
 * Finds @address in kernel memory and cuts @length to its page, or returns null.
 * The result holds while softirqs stay off.
 */
static inline void *shca_pager_span(struct shca_pager *pager, unsigned long address, u32 *length,
				    bool write)
{
	void *entry = xa_load(&pager->pages, PFN_DOWN(address));

	if (!entry || (write && !xa_pointer_tag(entry)))
		return NULL;

	*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(address));
	return page_address(xa_untag_pointer(entry)) + offset_in_page(address);
}

/*
 * Brings in a range's pages, with FOLL_WRITE or FOLL_NOFAULT if in @flags. Stops at
 * the first that cannot be had, and returns how many came before it.
 */
unsigned long shca_pager_fetch(struct shca_pager *pager, unsigned long first_page,
			       unsigned long count, unsigned int flags);

#endif
