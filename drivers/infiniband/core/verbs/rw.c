// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Turns a kernel user's scatterlist into a chain of RDMA READ or WRITE requests.
 *
 * Only iWARP needs the local memory to be registered for that, and this core runs
 * no iWARP. So the requests name it by the PD's DMA key, and a context holds no
 * region. One entry lies in the context itself; more take one allocation.
 */

#include <rdma/rw.h>

enum storage { IN_CONTEXT, ALLOCATED };

static struct ib_rdma_wr *requests_of(struct rdma_rw_ctx *ctx)
{
	return ctx->type == IN_CONTEXT ? &ctx->single.wr : ctx->map.wrs;
}

/* Returns the room for @entries scatter entries, which follows that for the requests. */
static struct ib_sge *make_room(struct rdma_rw_ctx *ctx, u32 entries, u32 per_request)
{
	ctx->nr_ops = DIV_ROUND_UP(entries, per_request);
	ctx->type = entries == 1 ? IN_CONTEXT : ALLOCATED;
	if (ctx->type == IN_CONTEXT)
		return &ctx->single.sge;
	ctx->map.wrs = kmalloc(size_add(array_size(ctx->nr_ops, sizeof(struct ib_rdma_wr)),
					array_size(entries, sizeof(struct ib_sge))), GFP_KERNEL);
	return ctx->map.wrs ? (struct ib_sge *)(ctx->map.wrs + ctx->nr_ops) : NULL;
}

/* @wr is the model of the first request, and the others follow on from it. */
static int build_chain(struct rdma_rw_ctx *ctx, struct ib_qp *qp, struct scatterlist *sg,
		       u32 entries, u32 skip, struct ib_rdma_wr wr)
{
	u32 per_request = wr.wr.opcode == IB_WR_RDMA_READ ? qp->max_read_sge : qp->max_write_sge;
	struct ib_rdma_wr *request = NULL;
	struct ib_sge *sge;

	for (; entries && skip >= sg_dma_len(sg); entries--, sg = sg_next(sg))
		skip -= sg_dma_len(sg);
	if (!entries || !per_request)
		return -EINVAL;
	sge = make_room(ctx, entries, per_request);
	if (!sge)
		return -ENOMEM;

	for (; entries; entries--, sg = sg_next(sg), sge++, skip = 0) {
		if (!request || request->wr.num_sge == per_request) {
			if (request)
				request->wr.next = &request[1].wr;
			request = request ? request + 1 : requests_of(ctx);
			*request = wr;
			request->wr.sg_list = sge;
		}
		*sge = (struct ib_sge){
			.addr = sg_dma_address(sg) + skip,
			.length = sg_dma_len(sg) - skip,
			.lkey = qp->pd->local_dma_lkey,
		};
		request->wr.num_sge++;
		wr.remote_addr += sge->length;
	}
	return ctx->nr_ops;
}

/* Returns the number of requests. */
int rdma_rw_ctx_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
		     struct scatterlist *sg, u32 sg_cnt, u32 sg_offset, u64 remote_addr, u32 rkey,
		     enum dma_data_direction dir)
{
	struct ib_rdma_wr model = {
		.wr.opcode = dir == DMA_TO_DEVICE ? IB_WR_RDMA_WRITE : IB_WR_RDMA_READ,
		.remote_addr = remote_addr,
		.rkey = rkey,
	};
	int result = ib_dma_map_sg(qp->device, sg, sg_cnt, dir);

	if (!result)
		return -EIO;
	result = build_chain(ctx, qp, sg, result, sg_offset, model);
	if (result < 0)
		ib_dma_unmap_sg(qp->device, sg, sg_cnt, dir);
	return result;
}
EXPORT_SYMBOL(rdma_rw_ctx_init);

void rdma_rw_ctx_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			 struct scatterlist *sg, u32 sg_cnt, enum dma_data_direction dir)
{
	ib_dma_unmap_sg(qp->device, sg, sg_cnt, dir);
	if (ctx->type == ALLOCATED)
		kfree(ctx->map.wrs);
}
EXPORT_SYMBOL(rdma_rw_ctx_destroy);

/* The chain goes on with @chain_wr, or else ends in a completion for @cqe. */
struct ib_send_wr *rdma_rw_ctx_wrs(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
				   struct ib_cqe *cqe, struct ib_send_wr *chain_wr)
{
	struct ib_rdma_wr *requests = requests_of(ctx);
	struct ib_send_wr *last = &requests[ctx->nr_ops - 1].wr;

	last->next = chain_wr;
	if (!chain_wr) {
		last->send_flags |= IB_SEND_SIGNALED;
		last->wr_cqe = cqe;
	}
	return &requests->wr;
}
EXPORT_SYMBOL(rdma_rw_ctx_wrs);

int rdma_rw_ctx_post(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num, struct ib_cqe *cqe,
		     struct ib_send_wr *chain_wr)
{
	return ib_post_send(qp, rdma_rw_ctx_wrs(ctx, qp, port_num, cqe, chain_wr), NULL);
}
EXPORT_SYMBOL(rdma_rw_ctx_post);

/* How many of a QP's max_rdma_ctxs a transfer of so many pages uses up. */
unsigned int rdma_rw_mr_factor(struct ib_device *device, u32 port_num, unsigned int maxpages)
{
	return DIV_ROUND_UP(maxpages, max(device->attrs.max_sge_rd, 1));
}
EXPORT_SYMBOL(rdma_rw_mr_factor);

/* With nothing to register or invalidate, each is one request. */
unsigned int rdma_rw_max_send_wr(struct ib_device *dev, u32 port_num, unsigned int max_rdma_ctxs,
				 u32 create_flags)
{
	return max_rdma_ctxs;
}
EXPORT_SYMBOL(rdma_rw_max_send_wr);
