// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * T10 protection information, which only hardware offloads. Storage protocols link
 * to these calls, and use them if a device has IBK_INTEGRITY_HANDOVER. No driver
 * that runs on this core has, and each call answers as it must for such a device.
 */

#include <rdma/rw.h>

struct ib_mr *ib_alloc_mr_integrity(struct ib_pd *pd, u32 max_num_data_sg, u32 max_num_meta_sg)
{
	return ERR_PTR(-EOPNOTSUPP);
}
EXPORT_SYMBOL(ib_alloc_mr_integrity);

int ib_map_mr_sg_pi(struct ib_mr *mr, struct scatterlist *data_sg, int data_sg_nents,
		    unsigned int *data_sg_offset, struct scatterlist *meta_sg, int meta_sg_nents,
		    unsigned int *meta_sg_offset, unsigned int page_size)
{
	return -EOPNOTSUPP;
}
EXPORT_SYMBOL(ib_map_mr_sg_pi);

int ib_check_mr_status(struct ib_mr *mr, u32 check_mask, struct ib_mr_status *mr_status)
{
	return -EOPNOTSUPP;
}
EXPORT_SYMBOL(ib_check_mr_status);

int rdma_rw_ctx_signature_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			       struct scatterlist *sg, u32 sg_cnt, struct scatterlist *prot_sg,
			       u32 prot_sg_cnt, struct ib_sig_attrs *sig_attrs, u64 remote_addr,
			       u32 rkey, enum dma_data_direction dir)
{
	return -EOPNOTSUPP;
}
EXPORT_SYMBOL(rdma_rw_ctx_signature_init);

void rdma_rw_ctx_destroy_signature(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
				   struct scatterlist *sg, u32 sg_cnt, struct scatterlist *prot_sg,
				   u32 prot_sg_cnt, enum dma_data_direction dir)
{
	WARN_ONCE(true, "destroying a signature context that cannot have been made\n");
}
EXPORT_SYMBOL(rdma_rw_ctx_destroy_signature);
