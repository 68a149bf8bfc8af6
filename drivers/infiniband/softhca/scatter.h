/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Moves bytes out of and into lists of keyed ranges. Softirqs must be off. */
#ifndef SHCA_SCATTER_H
#define SHCA_SCATTER_H

#include <linux/uio.h>

#include "device.h"

/* Bytes @offset to @offset + @length of @sge, which must have that many. */
struct shca_extent {
	const struct ib_pd *pd;
	const struct ib_sge *sge;
	u32 offset;
	u32 length;
	int access;
};

/*
 * Points @iter at an extent of at most SHCA_BURST_BYTES, until shca_gather_end().
 * A CPU has one gather at a time. Returns -EACCES, with nothing to end, if a key
 * does not allow it.
 */
int shca_gather_begin(const struct shca_extent *from, struct iov_iter *iter);
void shca_gather_end(void);

/*
 * Fills an extent from @iter, or returns -EACCES. If that @ends_message, the last
 * byte becomes visible after all the others, since programs poll it.
 */
int shca_scatter(const struct shca_extent *to, struct iov_iter *iter, bool ends_message);

#endif
