// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Newer kernels' NFS server gives rdma_rw its pages as bio_vecs. */

#include <rdma/rw.h>

#ifdef HAVE_RW_BVEC

/* Only devices without DMA run on this core, so no mapping has to outlive the call. */
int rdma_rw_ctx_init_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			  const struct bio_vec *bvecs, u32 nr_bvec, struct bvec_iter iter,
			  u64 remote_addr, u32 rkey, enum dma_data_direction dir)
{
	struct scatterlist *list;
	u32 count;
	int result;

	if (!nr_bvec || !iter.bi_size)
		return -EINVAL;
	if (!ib_uses_virt_dma(qp->device))
		return -EOPNOTSUPP;
	list = kmalloc_array(nr_bvec, sizeof(*list), GFP_KERNEL);
	if (!list)
		return -ENOMEM;

	sg_init_table(list, nr_bvec);
	for (count = 0; count < nr_bvec && iter.bi_size; count++) {
		struct bio_vec piece = mp_bvec_iter_bvec(bvecs, iter);

		sg_set_page(&list[count], piece.bv_page, piece.bv_len, piece.bv_offset);
		bvec_iter_advance_single(bvecs, &iter, piece.bv_len);
	}
	result = rdma_rw_ctx_init(ctx, qp, port_num, list, count, 0, remote_addr, rkey, dir);
	kfree(list);
	return result;
}
EXPORT_SYMBOL(rdma_rw_ctx_init_bvec);

void rdma_rw_ctx_destroy_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			      const struct bio_vec *bvecs, u32 nr_bvec,
			      enum dma_data_direction dir)
{
	rdma_rw_ctx_destroy(ctx, qp, port_num, NULL, 0, dir);
}
EXPORT_SYMBOL(rdma_rw_ctx_destroy_bvec);

#endif
