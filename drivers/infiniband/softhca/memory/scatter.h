/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Moves bytes out of and into lists of keyed ranges. Softirqs must be off. */
#ifndef SHCA_SCATTER_H
#define SHCA_SCATTER_H

#include <linux/uio.h>

#include "fault.h"
#include "key.h"

/* Bytes @offset to @offset + @length of @sge, which must have that many. */
struct shca_extent {
	const struct ib_pd *pd;
	struct shca_accessor *accessor;
	const struct ib_sge *sge;
	u32 offset;
	u32 length;
	int access;
};

/*
 * Each of these fails with -EACCES if a key does not allow it, and with -EAGAIN if it
 * has raised a page fault. Up to SHCA_BURST_BYTES, a failure has moved no byte.
 */

/*
 * Points @iter at an extent of at most SHCA_BURST_BYTES, until shca_gather_end().
 * A CPU has one gather at a time.
 */
int shca_gather_begin(const struct shca_extent *from, struct iov_iter *iter);
void shca_gather_end(void);

/*
 * Fills an extent from @iter. If that @ends_message, the last byte becomes visible
 * after all the others, since programs poll it.
 */
int shca_scatter(const struct shca_extent *to, struct iov_iter *iter, bool ends_message);

/* Finds the 8 bytes of an atomic operation, until shca_word_end(). -EINVAL if misaligned. */
int shca_word_begin(const struct shca_extent *extent, atomic64_t **word);
void shca_word_end(void);

int shca_scatter_init(void);
void shca_scatter_exit(void);

/* No status of a completion: the request waits for a page, and will be tried again. */
#define SHCA_WC_PAGE_FAULT ((enum ib_wc_status)0x1f)

/* What one of the errors above means for a request's own buffers. */
static inline enum ib_wc_status shca_local_status(int err)
{
	if (!err)
		return IB_WC_SUCCESS;
	return err == -EAGAIN ? SHCA_WC_PAGE_FAULT : IB_WC_LOC_PROT_ERR;
}

#endif
