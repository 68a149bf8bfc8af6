// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Fast registration: the kernel's consumers list pages, and a send queue opens them. */

#include "memory.h"
#include "region.h"

static struct ib_mr *shca_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct shca_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (to_shca_pd(pd)->user || !max_pages || max_pages > SHCA_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);

	mr = shca_region_new(pd, SHCA_KEY_FAST);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	/* Two lists, since consumers write the next one while the last is still open. */
	mr->key.memory.pages = kvmalloc_array(2 * max_pages, sizeof(void *), GFP_KERNEL);
	if (!mr->key.memory.pages) {
		shca_region_free(mr);
		return ERR_PTR(-ENOMEM);
	}

	mr->staged = mr->key.memory.pages + max_pages;
	mr->max_pages = max_pages;
	return &mr->ibmr;
}

static int stage_page(struct ib_mr *ibmr, u64 dma_address)
{
	struct shca_mr *mr = to_shca_mr(ibmr);

	if (mr->staged_count == mr->max_pages)
		return -ENOMEM;

	/* We have no DMA device, so such an address is the kernel's own. */
	mr->staged[mr->staged_count++] = (void *)(uintptr_t)dma_address;
	return 0;
}

static int shca_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count,
			  unsigned int *offset)
{
	if (ibmr->page_size < SHCA_MIN_PAGE_SIZE || !is_power_of_2(ibmr->page_size))
		return -EINVAL;

	to_shca_mr(ibmr)->staged_count = 0;
	return ib_sg_to_pages(ibmr, sg, count, offset, stage_page);
}

static int open_staged(struct shca_key *key, const void *how)
{
	const struct softhca_send_wr *wr = how;
	struct shca_mr *mr = shca_key_region(key);
	struct shca_memory *memory = &key->memory;

	if (key->kind != SHCA_KEY_FAST || key->open || !mr->staged_count)
		return -EINVAL;

	memory->page_shift = ilog2(mr->ibmr.page_size);
	memory->offset = wr->bind.addr & (mr->ibmr.page_size - 1);
	if (wr->bind.length > ((u64)mr->staged_count << memory->page_shift) - memory->offset)
		return -EINVAL;

	memcpy(memory->pages, mr->staged, mr->staged_count * sizeof(*mr->staged));
	key->access = wr->bind.access | SHCA_ACCESS_LOCAL_READ;
	key->iova = wr->bind.addr;
	key->length = wr->bind.length;
	shca_key_open(key, wr->bind.rkey);
	return 0;
}

int shca_fast_register(const struct ib_pd *pd, const struct softhca_send_wr *wr)
{
	return shca_key_change(pd, wr->bind.rkey, open_staged, wr);
}

const struct ib_device_ops shca_fast_ops = {
	.alloc_mr = shca_alloc_mr,
	.map_mr_sg = shca_map_mr_sg,
};
