// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "pager.h"
#include "scatter.h"

#define WRITING (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* An extent as kernel memory. Each range may begin and end within a page. */
struct pieces {
	unsigned int count;
	unsigned int keys;
	struct shca_key *key[SHCA_MAX_SGE];
	struct kvec vec[SHCA_BURST_BYTES / SHCA_MIN_PAGE_SIZE + 2 * SHCA_MAX_SGE];
};

/* Two, because the local link scatters straight from a gather. */
static struct workspace {
	struct pieces gathered, scattered;
} __percpu *workspaces __read_mostly;

int shca_scatter_init(void)
{
	workspaces = alloc_percpu(struct workspace);
	return workspaces ? 0 : -ENOMEM;
}

void shca_scatter_exit(void)
{
	free_percpu(workspaces);
}

static void release(struct pieces *pieces)
{
	while (pieces->keys)
		shca_key_put(pieces->key[--pieces->keys]);
}

/* Adds @length bytes from @offset in @range, which @key covers. */
static int add_pieces(struct pieces *pieces, const struct shca_extent *extent,
		      const struct shca_key *key, const struct ib_sge *range, u32 offset, u32 length)
{
	const struct shca_memory *memory = &key->memory;
	u64 origin = memory->offset + (range->addr - key->iova);
	bool write = extent->access & WRITING;

	while (length) {
		u32 run = length;
		void *start;

		if (memory->pages)
			start = shca_pages_span(memory, origin + offset, &run);
		else if (memory->pager)
			start = shca_pager_span(memory->pager, origin + offset, &run, write);
		else
			start = (void *)(uintptr_t)(origin + offset);
		if (unlikely(!start && memory->pager))
			return shca_fault_raise(extent->accessor, to_shca(extent->pd->device),
						memory->pager, origin + offset,
						range->length - offset, write);

		pieces->vec[pieces->count++] = (struct kvec){ start, run };
		offset += run;
		length -= run;
	}
	return 0;
}

static int resolve(struct pieces *pieces, const struct shca_extent *extent, u32 done, u32 length)
{
	const struct ib_sge *sge = extent->sge;
	u32 offset = extent->offset + done;

	for (pieces->count = 0; length; sge++) {
		struct shca_key *key;
		int err = -EACCES;
		u32 run;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		run = min(length, sge->length - offset);
		key = shca_key_get_range(extent->pd, extent->accessor->qpn, sge, extent->access);
		if (key) {
			pieces->key[pieces->keys++] = key;
			err = add_pieces(pieces, extent, key, sge, offset, run);
		}
		if (err) {
			release(pieces);
			return err;
		}
		length -= run;
		offset = 0;
	}
	return 0;
}

/*
 * A requester goes on to wait for a responder's lock, whose holder may be waiting to
 * close a fast region. It need not hold one: the pages are its own consumer's, who
 * keeps them until the request completes.
 */
static void release_fast_regions(struct pieces *pieces)
{
	unsigned int i, kept = 0;

	for (i = 0; i < pieces->keys; i++) {
		if (pieces->key[i]->kind == SHCA_KEY_FAST)
			shca_key_put(pieces->key[i]);
		else
			pieces->key[kept++] = pieces->key[i];
	}
	pieces->keys = kept;
}

int shca_gather_begin(const struct shca_extent *from, struct iov_iter *iter)
{
	struct pieces *pieces = this_cpu_ptr(&workspaces->gathered);
	int err;

	err = resolve(pieces, from, 0, from->length);
	if (err)
		return err;

	if (from->access == SHCA_ACCESS_LOCAL_READ)
		release_fast_regions(pieces);
	iov_iter_kvec(iter, ITER_SOURCE, pieces->vec, pieces->count, from->length);
	return 0;
}

void shca_gather_end(void)
{
	release(this_cpu_ptr(&workspaces->gathered));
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
	struct pieces *pieces = this_cpu_ptr(&workspaces->scattered);
	u32 done, length;
	int err;

	for (done = 0; done < to->length; done += length) {
		length = min_t(u32, to->length - done, SHCA_BURST_BYTES);
		err = resolve(pieces, to, done, length);
		if (err)
			return err;

		fill(pieces, iter, ends_message && done + length == to->length);
		release(pieces);
	}
	return 0;
}

int shca_word_begin(const struct shca_extent *extent, atomic64_t **word)
{
	struct pieces *pieces = this_cpu_ptr(&workspaces->scattered);
	int err;

	err = resolve(pieces, extent, 0, sizeof(**word));
	if (err)
		return err;

	/* A key's addresses need not have the alignment of its memory. */
	*word = pieces->vec[0].iov_base;
	if (IS_ALIGNED((uintptr_t)*word | extent->sge->addr, sizeof(**word)))
		return 0;

	release(pieces);
	return -EINVAL;
}

void shca_word_end(void)
{
	release(this_cpu_ptr(&workspaces->scattered));
}
