// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "mr.h"
#include "scatter.h"

/* An extent as kernel memory. Each range may begin and end within a page. */
struct pieces {
	unsigned int count;
	unsigned int regions;
	struct shca_mr *region[SHCA_MAX_SGE];
	struct kvec vec[SHCA_BURST_BYTES / PAGE_SIZE + 2 * SHCA_MAX_SGE];
};

/* Two, because the local link scatters straight from a gather. */
static DEFINE_PER_CPU(struct pieces, gathered);
static DEFINE_PER_CPU(struct pieces, scattered);

static void release(struct pieces *pieces)
{
	while (pieces->regions)
		shca_mr_put(pieces->region[--pieces->regions]);
}

static int resolve(struct pieces *pieces, const struct shca_extent *extent, u32 done, u32 length)
{
	const struct ib_sge *sge = extent->sge;
	u32 offset = extent->offset + done;

	lockdep_assert(softirq_count());

	for (pieces->count = 0; length; sge++) {
		struct shca_mr *mr;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		mr = shca_mr_get(extent->pd, sge, extent->access);
		if (!mr) {
			release(pieces);
			return -EACCES;
		}
		pieces->region[pieces->regions++] = mr;

		do {
			u32 run = min(length, sge->length - offset);
			void *start = shca_mr_span(mr, sge->addr + offset, &run);

			pieces->vec[pieces->count++] = (struct kvec){ start, run };
			offset += run;
			length -= run;
		} while (length && offset < sge->length);
		offset = 0;
	}
	return 0;
}

int shca_gather_begin(const struct shca_extent *from, struct iov_iter *iter)
{
	struct pieces *pieces = this_cpu_ptr(&gathered);
	int err;

	err = resolve(pieces, from, 0, from->length);
	if (!err)
		iov_iter_kvec(iter, ITER_SOURCE, pieces->vec, pieces->count, from->length);
	return err;
}

void shca_gather_end(void)
{
	release(this_cpu_ptr(&gathered));
}

static void fill(struct pieces *pieces, struct iov_iter *iter, bool ends_message)
{
	struct kvec *vec, *last = &pieces->vec[pieces->count - 1];

	last->iov_len -= ends_message;
	for (vec = pieces->vec; vec <= last; vec++)
		WARN_ON_ONCE(_copy_from_iter(vec->iov_base, vec->iov_len, iter) != vec->iov_len);

	if (ends_message) {
		/* memcpy() stores in any order. Pairs with the barrier after a program's poll. */
		smp_wmb();
		WARN_ON_ONCE(!_copy_from_iter(last->iov_base + last->iov_len, 1, iter));
	}
}

int shca_scatter(const struct shca_extent *to, struct iov_iter *iter, bool ends_message)
{
	struct pieces *pieces = this_cpu_ptr(&scattered);
	u32 done, length;

	for (done = 0; done < to->length; done += length) {
		length = min_t(u32, to->length - done, SHCA_BURST_BYTES);
		if (resolve(pieces, to, done, length))
			return -EACCES;

		fill(pieces, iter, ends_message && done + length == to->length);
		release(pieces);
	}
	return 0;
}
