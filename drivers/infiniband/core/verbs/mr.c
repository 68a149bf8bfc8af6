// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions, which the driver allocates and frees. */

#include <rdma/uverbs_ioctl.h>

#include "compat/ops.h"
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
	mr->dm = NULL;
	mr->need_inval = false;
	ibc_resource_label(&mr->res, RDMA_RESTRACK_MR, pd->res.kern_name);
	atomic_inc(&pd->usecnt);
	return mr;
}

static struct ib_mr *list_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	if (!IS_ERR(mr))
		ibc_resource_add(mr->device, &mr->res, udata);
	return mr;
}

/* It is part of its PD, and not listed apart. */
struct ib_mr *verbs_get_dma_mr(struct ib_pd *pd, int access)
{
	return adopt_mr(pd->device->ops.get_dma_mr(pd, access), pd, IB_MR_TYPE_DMA);
}

struct ib_mr *ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type mr_type, u32 max_num_sg)
{
	const struct ib_device_ops *ops = &pd->device->ops;

	if (!ops->alloc_mr)
		return ERR_PTR(-EOPNOTSUPP);
	if (mr_type == IB_MR_TYPE_INTEGRITY)
		return ERR_PTR(-EINVAL);
	return list_mr(adopt_mr(ops->alloc_mr(pd, mr_type, max_num_sg), pd, mr_type), NULL);
}
EXPORT_SYMBOL(ib_alloc_mr);

static bool is_congruent(const struct ibc_user_region *region)
{
	return offset_in_page(region->start) == offset_in_page(region->iova);
}

static struct ib_mr *reg_region(struct ib_pd *pd, const struct ibc_user_region *region,
				struct ib_udata *udata)
{
	struct ib_mr *mr = call_reg_user_mr(&pd->device->ops, udata, pd, region->start,
					    region->length, region->iova, region->access);

	if (!IS_ERR(mr)) {
		mr->iova = region->iova;
		mr->length = region->length;
	}
	return list_mr(adopt_mr(mr, pd, IB_MR_TYPE_USER), udata);
}

struct ib_mr *ibc_reg_user_mr(struct ib_pd *pd, const struct ibc_user_region *region,
			      struct ib_udata *udata)
{
	int err = ib_check_mr_access(pd->device, region->access);

	if (err)
		return ERR_PTR(err);
	return is_congruent(region) ? reg_region(pd, region, udata) : ERR_PTR(-EINVAL);
}
EXPORT_SYMBOL_GPL(ibc_reg_user_mr);

/* A kernel user registers memory of the process that it is serving. */
struct ib_mr *ib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 virt_addr,
			     int mr_access_flags)
{
	struct ibc_user_region region = { start, length, virt_addr, mr_access_flags };

	if (region.access & IB_ACCESS_ON_DEMAND &&
	    !(pd->device->attrs.kernel_cap_flags & IBK_ON_DEMAND_PAGING))
		return ERR_PTR(-EINVAL);
	return reg_region(pd, &region, NULL);
}
EXPORT_SYMBOL(ib_reg_user_mr);

int ib_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		 struct ib_sge *sg_list, u32 num_sge)
{
	const struct ib_device_ops *ops = &pd->device->ops;

	if (!ops->advise_mr)
		return -EOPNOTSUPP;
	return num_sge ? ops->advise_mr(pd, advice, flags, sg_list, num_sge, NULL) : 0;
}
EXPORT_SYMBOL(ib_advise_mr);

struct ib_mr *ibc_reg_dm_mr(struct ib_pd *pd, struct ib_dm *dm, struct ib_dm_mr_attr *attr,
			    struct uverbs_attr_bundle *bundle)
{
	int err = ib_check_mr_access(pd->device, attr->access_flags);
	struct ib_mr *mr;
	u64 end;

	/* Device memory has no address but its offset. */
	if (!(attr->access_flags & IB_ZERO_BASED))
		return ERR_PTR(-EINVAL);
	if (err)
		return ERR_PTR(err);
	if (check_add_overflow(attr->offset, attr->length, &end) || end > dm->length)
		return ERR_PTR(-EINVAL);

	mr = adopt_mr(pd->device->ops.reg_dm_mr(pd, dm, attr, bundle), pd, IB_MR_TYPE_DM);
	if (!IS_ERR(mr)) {
		mr->dm = dm;
		atomic_inc(&dm->usecnt);
	}
	return list_mr(mr, &bundle->driver_udata);
}
EXPORT_SYMBOL_GPL(ibc_reg_dm_mr);

struct ib_mr *ibc_rereg_user_mr(struct ib_mr *mr, int flags, struct ib_pd *pd,
				const struct ibc_user_region *region, struct ib_udata *udata)
{
	int err = flags & IB_MR_REREG_ACCESS ? ib_check_mr_access(pd->device, region->access) : 0;
	struct ib_pd *old_pd = mr->pd;
	struct ib_mr *successor;

	if (err)
		return ERR_PTR(err);
	if (mr->dm || (flags & IB_MR_REREG_TRANS && !is_congruent(region)))
		return ERR_PTR(-EINVAL);

	ibc_resource_hide(pd->device, &mr->res);
	successor = pd->device->ops.rereg_user_mr(mr, flags, region->start, region->length,
						  region->iova, region->access, pd, udata);
	if (IS_ERR(successor)) {
		ibc_resource_show(pd->device, &mr->res);
		return successor;
	}

	if (flags & IB_MR_REREG_TRANS) {
		mr->iova = region->iova;
		mr->length = region->length;
	}
	if (successor) {
		successor->iova = mr->iova;
		successor->length = mr->length;
		WARN_ON_ONCE(ib_dereg_mr_user(mr, udata));
		return list_mr(adopt_mr(successor, pd, IB_MR_TYPE_USER), udata);
	}
	mr->pd = pd;
	atomic_inc(&pd->usecnt);
	atomic_dec(&old_pd->usecnt);
	ibc_resource_show(pd->device, &mr->res);
	return mr;
}
EXPORT_SYMBOL_GPL(ibc_rereg_user_mr);

int ib_dereg_mr_user(struct ib_mr *mr, struct ib_udata *udata)
{
	struct rdma_restrack_entry res = mr->res;
	struct ib_device *device = mr->device;
	struct ib_pd *pd = mr->pd;
	struct ib_dm *dm = mr->dm;
	int err;

	ibc_resource_hide(device, &res);
	err = verbs_settle_listing(device, &res, device->ops.dereg_mr(mr, udata));
	if (err)
		return err;
	atomic_dec(&pd->usecnt);
	if (dm)
		atomic_dec(&dm->usecnt);
	return 0;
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
