// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions, which the driver allocates and frees. */

#include "user.h"
#include "verbs.h"

/* Completes what the driver returned, which may be an error. */
static struct ib_mr *adopt_mr(struct ib_mr *mr, struct ib_pd *pd, enum ib_mr_type type)
{
	if (IS_ERR(mr))
		return mr;
	mr->device = pd->device;
	mr->pd = pd;
	mr->type = type;
	mr->need_inval = false;
	verbs_label(&mr->res, RDMA_RESTRACK_MR, pd->res.kern_name);
	atomic_inc(&pd->usecnt);
	return mr;
}

struct ib_mr *verbs_get_dma_mr(struct ib_pd *pd, int access)
{
	return adopt_mr(pd->device->ops.get_dma_mr(pd, access), pd, IB_MR_TYPE_DMA);
}

struct ib_mr *ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type mr_type, u32 max_num_sg)
{
	if (!pd->device->ops.alloc_mr)
		return ERR_PTR(-EOPNOTSUPP);
	if (mr_type == IB_MR_TYPE_INTEGRITY)
		return ERR_PTR(-EINVAL);
	return adopt_mr(pd->device->ops.alloc_mr(pd, mr_type, max_num_sg), pd, mr_type);
}
EXPORT_SYMBOL(ib_alloc_mr);

static bool is_congruent(const struct ibc_user_region *region)
{
	return offset_in_page(region->start) == offset_in_page(region->iova);
}

struct ib_mr *ibc_reg_user_mr(struct ib_pd *pd, const struct ibc_user_region *region,
			      struct ib_udata *udata)
{
	int err = ib_check_mr_access(pd->device, region->access);
	struct ib_mr *mr;

	if (err)
		return ERR_PTR(err);
	if (!is_congruent(region))
		return ERR_PTR(-EINVAL);

	mr = pd->device->ops.reg_user_mr(pd, region->start, region->length, region->iova,
					 region->access, udata);
	if (!IS_ERR(mr)) {
		mr->iova = region->iova;
		mr->length = region->length;
	}
	return adopt_mr(mr, pd, IB_MR_TYPE_USER);
}
EXPORT_SYMBOL_GPL(ibc_reg_user_mr);

struct ib_mr *ibc_rereg_user_mr(struct ib_mr *mr, int flags, struct ib_pd *pd,
				const struct ibc_user_region *region, struct ib_udata *udata)
{
	int err = flags & IB_MR_REREG_ACCESS ? ib_check_mr_access(pd->device, region->access) : 0;
	struct ib_pd *old_pd = mr->pd;
	struct ib_mr *successor;

	if (err)
		return ERR_PTR(err);
	if (flags & IB_MR_REREG_TRANS && !is_congruent(region))
		return ERR_PTR(-EINVAL);

	successor = pd->device->ops.rereg_user_mr(mr, flags, region->start, region->length,
						  region->iova, region->access, pd, udata);
	if (IS_ERR(successor))
		return successor;
	if (successor) {
		successor->iova = mr->iova;
		successor->length = mr->length;
		WARN_ON_ONCE(ib_dereg_mr_user(mr, udata));
		mr = adopt_mr(successor, pd, IB_MR_TYPE_USER);
	} else {
		mr->pd = pd;
		atomic_inc(&pd->usecnt);
		atomic_dec(&old_pd->usecnt);
	}
	if (flags & IB_MR_REREG_TRANS) {
		mr->iova = region->iova;
		mr->length = region->length;
	}
	return mr;
}
EXPORT_SYMBOL_GPL(ibc_rereg_user_mr);

int ib_dereg_mr_user(struct ib_mr *mr, struct ib_udata *udata)
{
	struct ib_pd *pd = mr->pd;
	int err = mr->device->ops.dereg_mr(mr, udata);

	if (!err)
		atomic_dec(&pd->usecnt);
	return err;
}
EXPORT_SYMBOL(ib_dereg_mr_user);

int ib_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int sg_nents, unsigned int *sg_offset,
		 unsigned int page_size)
{
	const struct ib_device_ops *ops = &mr->device->ops;

	if (!ops->map_mr_sg)
		return -EOPNOTSUPP;
	mr->page_size = page_size;
	return ops->map_mr_sg(mr, sg, sg_nents, sg_offset);
}
EXPORT_SYMBOL(ib_map_mr_sg);

/*
 * Lists the pages of the longest prefix that a page list can describe: two
 * entries must either touch, or meet at page boundaries. Returns the number of
 * whole entries, and in @sg_offset how much of the next one fitted.
 */
int ib_sg_to_pages(struct ib_mr *mr, struct scatterlist *sgl, int sg_nents,
		   unsigned int *sg_offset, int (*set_page)(struct ib_mr *, u64))
{
	unsigned int skip = sg_offset ? *sg_offset : 0, partial = 0;
	u64 size = mr->page_size, previous_end = 0;
	struct scatterlist *sg;
	int whole, err = 0;

	if (sg_nents <= 0 || skip > sg_dma_len(sgl))
		return -EINVAL;
	mr->iova = sg_dma_address(sgl) + skip;
	mr->length = 0;

	for_each_sg(sgl, sg, sg_nents, whole) {
		u64 start = whole ? sg_dma_address(sg) : mr->iova;
		u64 end = sg_dma_address(sg) + sg_dma_len(sg);
		/* A later entry that starts inside a page finds it listed. */
		u64 page = whole ? round_up(start, size) : round_down(start, size);

		if (whole && start != previous_end && !IS_ALIGNED(start | previous_end, size))
			break;
		while (page < end && (err = set_page(mr, page)) >= 0)
			page += size;

		previous_end = clamp(page, start, end);
		mr->length += previous_end - start;
		if (err < 0) {
			partial = previous_end - sg_dma_address(sg);
			break;
		}
	}

	if (sg_offset)
		*sg_offset = partial;
	return err < 0 && !whole && !partial ? err : whole;
}
EXPORT_SYMBOL(ib_sg_to_pages);

/* A software adapter's DMA addresses are the kernel's virtual ones. */
int ib_dma_virt_map_sg(struct ib_device *dev, struct scatterlist *sg, int nents)
{
	for (int left = nents; left > 0; left--, sg = sg_next(sg)) {
		sg->dma_address = (unsigned long)sg_virt(sg);
		sg_dma_len(sg) = sg->length;
	}
	return nents;
}
EXPORT_SYMBOL(ib_dma_virt_map_sg);
