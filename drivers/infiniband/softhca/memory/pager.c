// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat/softhca.h"
#include "pager.h"

#define BATCH 64UL

/* Returns whether there were any. */
static bool forget_pages(struct shca_pager *pager, unsigned long first, unsigned long last)
{
	unsigned long number;
	bool found = false;
	void *entry;

	xa_for_each_range(&pager->pages, number, entry, first, last) {
		xa_erase(&pager->pages, number);
		/* We wrote past the page table, which still maps the page. */
		if (xa_pointer_tag(entry))
			set_page_dirty(xa_untag_pointer(entry));
		found = true;
	}
	return found;
}

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct shca_pager *pager = container_of(notifier, struct shca_pager, notifier);

	if (!mmu_notifier_range_blockable(range))
		return false;

	mutex_lock(&pager->lock);
	mmu_interval_set_seq(notifier, sequence);
	if (forget_pages(pager, PFN_DOWN(range->start), PFN_DOWN(range->end - 1)))
		synchronize_rcu_expedited();
	mutex_unlock(&pager->lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

struct shca_pager *shca_pager_new(u64 start, u64 length)
{
	struct shca_pager *pager;
	int err;

	if (!length || start > ULONG_MAX || length - 1 > ULONG_MAX - start)
		return ERR_PTR(-EINVAL);

	pager = kzalloc(sizeof(*pager), GFP_KERNEL_ACCOUNT);
	if (!pager)
		return ERR_PTR(-ENOMEM);

	xa_init_flags(&pager->pages, XA_FLAGS_ACCOUNT);
	mutex_init(&pager->lock);
	kref_init(&pager->users);
	err = mmu_interval_notifier_insert(&pager->notifier, current->mm, start, length,
					   &notifier_ops);
	if (err) {
		kfree(pager);
		return ERR_PTR(err);
	}
	return pager;
}

static void release(struct kref *users)
{
	struct shca_pager *pager = container_of(users, struct shca_pager, users);

	/* First, because only the notifier keeps the pages ours to touch. */
	mutex_lock(&pager->lock);
	forget_pages(pager, 0, ULONG_MAX);
	mutex_unlock(&pager->lock);

	mmu_interval_notifier_remove(&pager->notifier);
	xa_destroy(&pager->pages);
	kfree(pager);
}

void shca_pager_put(struct shca_pager *pager)
{
	kref_put(&pager->users, release);
}

/* Returns -EAGAIN if the process's memory has changed since @sequence. */
static int enter_pages(struct shca_pager *pager, unsigned long first, struct page **pages,
		       int count, bool write, unsigned long sequence)
{
	int i, err = 0;

	for (i = 0; i < count && !err; i++)
		err = xa_reserve(&pager->pages, first + i, GFP_KERNEL);
	if (err)
		return err;

	mutex_lock(&pager->lock);
	if (mmu_interval_read_retry(&pager->notifier, sequence))
		err = -EAGAIN;
	/* A page that is there already may have more rights than a reader asked for. */
	for (i = 0; i < count && !err; i++)
		if (write || !xa_load(&pager->pages, first + i))
			err = xa_err(xa_store(&pager->pages, first + i,
					      xa_tag_pointer(pages[i], write), GFP_NOWAIT));
	mutex_unlock(&pager->lock);
	return err;
}

/*
 * Unlike hmm_range_fault(), this way of asking refuses secret memory, which has no
 * kernel address, and never waits for a userfaultfd.
 */
static long fetch_batch(struct shca_pager *pager, unsigned long first, int count, unsigned int flags)
{
	struct mm_struct *mm = shca_pager_mm(pager);
	struct page *pages[BATCH];
	long found, i;
	int err;

	do {
		unsigned long sequence = mmu_interval_read_begin(&pager->notifier);

		mmap_read_lock(mm);
		found = shca_get_user_pages(mm, PFN_PHYS(first), count, flags, pages);
		mmap_read_unlock(mm);
		if (found <= 0)
			return 0;

		err = enter_pages(pager, first, pages, found, flags & FOLL_WRITE, sequence);
		for (i = 0; i < found; i++)
			put_page(pages[i]);
		cond_resched();
	} while (err == -EAGAIN && !fatal_signal_pending(current));
	return err ? 0 : found;
}

unsigned long shca_pager_fetch(struct shca_pager *pager, unsigned long first_page,
			       unsigned long count, unsigned int flags)
{
	unsigned long done = 0;
	long found;

	if (!mmget_not_zero(shca_pager_mm(pager)))
		return 0;

	do {
		found = fetch_batch(pager, first_page + done, min(count - done, BATCH), flags);
		done += found;
	} while (found == BATCH && done < count);
	mmput(shca_pager_mm(pager));
	return done;
}
