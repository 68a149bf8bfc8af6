// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What storage protocols do with memory, between two RC QPs of one PD. The
 * "far" pages are reached through a fast registration, and the "near" ones by rdma_rw.
 */

#include <linux/mman.h>
#include <linux/prandom.h>
#include <rdma/ib_cache.h>
#include <rdma/rw.h>

#include "kverbs.h"

#define PAGES		24
#define NEAR_ENTRIES	64
#define DEPTH		128
#define REMOTE_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

struct waiter {
	struct ib_cqe cqe;
	struct ib_wc wc;
	struct completion done;
};

struct rig {
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp, *peer;
	struct ib_mr *mr;
	struct waiter sent, received;
	struct rnd_state seed;
	struct scatterlist far[PAGES], near[NEAR_ENTRIES];
	int far_count, near_count;
	u8 far_bytes[PAGES * PAGE_SIZE] __aligned(PAGE_SIZE);
	u8 near_bytes[2 * PAGES * PAGE_SIZE];
	u8 far_copy[PAGES * PAGE_SIZE], near_copy[PAGES * PAGE_SIZE];
};

static void on_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct waiter *waiter = container_of(wc->wr_cqe, struct waiter, cqe);

	waiter->wc = *wc;
	complete(&waiter->done);
}

/* Returns the completion's status, or a negative errno. */
static int await(struct waiter *waiter)
{
	return wait_for_completion_timeout(&waiter->done, PATIENCE) ? waiter->wc.status : -ETIME;
}

static int execute(struct rig *rig, struct ib_send_wr *wr)
{
	wr->wr_cqe = &rig->sent.cqe;
	wr->send_flags = IB_SEND_SIGNALED;
	return ib_post_send(rig->qp, wr, NULL) ?: await(&rig->sent);
}

/* A number from @least to @most. */
static u32 roll(struct rig *rig, u32 least, u32 most)
{
	return least + prandom_u32_state(&rig->seed) % (most - least + 1);
}

static int connect_qp(struct ib_qp *qp, const struct ib_qp *peer, int gid_index)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(qp->device, 1, gid_index);
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT, .port_num = 1, .qp_access_flags = REMOTE_ACCESS,
		.path_mtu = IB_MTU_1024, .dest_qp_num = peer->qp_num, .timeout = 18,
		.retry_cnt = 7, .max_rd_atomic = 4, .max_dest_rd_atomic = 4,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 },
	};
	int err;

	if (IS_ERR(gid))
		return PTR_ERR(gid);
	rdma_ah_set_grh(&attr.ah_attr, (union ib_gid *)&gid->gid, 0, gid_index, 64, 0);
	err = rdma_read_gid_l2_fields(gid, NULL, attr.ah_attr.roce.dmac);
	rdma_put_gid_attr(gid);

	err = err ?: ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
					     IB_QP_ACCESS_FLAGS);
	attr.qp_state = IB_QPS_RTR;
	err = err ?: ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
					     IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_MIN_RNR_TIMER |
					     IB_QP_MAX_DEST_RD_ATOMIC);
	attr.qp_state = IB_QPS_RTS;
	return err ?: ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT |
					      IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
					      IB_QP_MAX_QP_RD_ATOMIC);
}

/* Pages in falling order, which begin and end anywhere, under a new key. */
static int register_far(struct rig *rig, int access)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = rig->mr, .access = access };
	int count = roll(rig, 2, PAGES);

	sg_init_table(rig->far, count);
	for (int i = 0; i < count; i++) {
		u32 start = i ? 0 : roll(rig, 0, PAGE_SIZE - 1);
		u32 end = i < count - 1 ? PAGE_SIZE : roll(rig, 1, PAGE_SIZE);

		sg_set_buf(&rig->far[i], rig->far_bytes + (PAGES - 1 - i) * PAGE_SIZE + start,
			   end - start);
	}
	rig->far_count = count;
	if (ib_dma_map_sg(device, rig->far, count, DMA_BIDIRECTIONAL) != count ||
	    ib_map_mr_sg(rig->mr, rig->far, count, NULL, PAGE_SIZE) != count)
		return -EIO;
	ib_update_fast_reg_key(rig->mr, ib_inc_rkey(rig->mr->rkey));
	wr.key = rig->mr->rkey;
	return execute(rig, &wr.wr);
}

static int invalidate_locally(struct rig *rig)
{
	struct ib_send_wr wr = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = rig->mr->rkey };

	return execute(rig, &wr);
}

static int invalidate_by_send(struct rig *rig)
{
	struct ib_recv_wr receive = { .wr_cqe = &rig->received.cqe };
	struct ib_wc *wc = &rig->received.wc;
	struct ib_send_wr send = {
		.opcode = IB_WR_SEND_WITH_INV,
		.ex.invalidate_rkey = rig->mr->rkey,
	};
	int result = ib_post_recv(rig->peer, &receive, NULL) ?: execute(rig, &send) ?:
		     await(&rig->received);

	if (result)
		return result;
	return wc->wc_flags & IB_WC_WITH_INVALIDATE && wc->ex.invalidate_rkey == rig->mr->rkey ?
	       0 : -EPROTO;
}

/* Pieces of any size, with gaps between them. */
static void scatter_near(struct rig *rig, u32 total)
{
	u8 *next = rig->near_bytes;
	int count = 0;

	sg_init_table(rig->near, NEAR_ENTRIES);
	while (total) {
		u32 size = count == NEAR_ENTRIES - 1 ? total : min(total, roll(rig, 1, 6000));

		sg_set_buf(&rig->near[count++], next, size);
		next += size + roll(rig, 0, 100);
		total -= size;
	}
	sg_mark_end(&rig->near[count - 1]);
	rig->near_count = count;
}

/* Moves @length bytes at the start of the region, to or from the near list after @skip. */
static int transfer(struct rig *rig, enum dma_data_direction dir, u32 rkey, u32 skip, u32 length)
{
	struct rdma_rw_ctx ctx;
	int result;

	scatter_near(rig, skip + length);
	result = rdma_rw_ctx_init(&ctx, rig->qp, 1, rig->near, rig->near_count, skip,
				  rig->mr->iova, rkey, dir);
	if (result < 0)
		return result;
	result = rdma_rw_ctx_post(&ctx, rig->qp, 1, &rig->sent.cqe, NULL) ?: await(&rig->sent);
	rdma_rw_ctx_destroy(&ctx, rig->qp, 1, rig->near, rig->near_count, dir);
	return result;
}

static int transfer_and_compare(struct rig *rig, enum dma_data_direction dir)
{
	u32 skip = roll(rig, 0, 1) * roll(rig, 0, 9000), length = rig->mr->length;
	int result;

	if (dir == DMA_TO_DEVICE)
		prandom_bytes_state(&rig->seed, rig->near_bytes, sizeof(rig->near_bytes));
	else
		prandom_bytes_state(&rig->seed, rig->far_bytes, sizeof(rig->far_bytes));
	result = transfer(rig, dir, rig->mr->rkey, skip, length);
	if (result)
		return result;
	sg_copy_to_buffer(rig->far, rig->far_count, rig->far_copy, length);
	sg_pcopy_to_buffer(rig->near, rig->near_count, rig->near_copy, length, skip);
	return memcmp(rig->far_copy, rig->near_copy, length) ? -EILSEQ : 0;
}

static int many_rounds(struct rig *rig)
{
	int result = 0;

	for (int round = 0; round < 40 && !result; round++)
		result = register_far(rig, REMOTE_ACCESS) ?:
			 transfer_and_compare(rig, round & 1 ? DMA_TO_DEVICE : DMA_FROM_DEVICE) ?:
			 (round & 2 ? invalidate_locally(rig) : invalidate_by_send(rig));
	return result;
}

/* A step before the one that must fail has failed if this is not zero. */
#define SET_UP(step) ((step) ? -EREMOTEIO : 0)

static int after_local_invalidate(struct rig *rig)
{
	return SET_UP(register_far(rig, REMOTE_ACCESS) ?: invalidate_locally(rig)) ?:
	       transfer(rig, DMA_TO_DEVICE, rig->mr->rkey, 0, 1);
}

static int after_remote_invalidate(struct rig *rig)
{
	return SET_UP(register_far(rig, REMOTE_ACCESS) ?: invalidate_by_send(rig)) ?:
	       transfer(rig, DMA_FROM_DEVICE, rig->mr->rkey, 0, 1);
}

static int with_the_former_key(struct rig *rig)
{
	int err = SET_UP(register_far(rig, REMOTE_ACCESS) ?: invalidate_locally(rig));
	u32 former = rig->mr->rkey;

	return err ?: SET_UP(register_far(rig, REMOTE_ACCESS)) ?:
	       transfer(rig, DMA_TO_DEVICE, former, 0, 1);
}

static int past_the_end(struct rig *rig)
{
	return SET_UP(register_far(rig, REMOTE_ACCESS)) ?:
	       transfer(rig, DMA_FROM_DEVICE, rig->mr->rkey, 0, rig->mr->length + 1);
}

static int without_the_right(struct rig *rig)
{
	return SET_UP(register_far(rig, IB_ACCESS_REMOTE_READ)) ?:
	       transfer(rig, DMA_TO_DEVICE, rig->mr->rkey, 0, 1);
}

static int with_the_dma_key(struct rig *rig)
{
	return SET_UP(register_far(rig, REMOTE_ACCESS)) ?:
	       transfer(rig, DMA_FROM_DEVICE, rig->pd->local_dma_lkey, 0, 1);
}

static int write_to_process(struct rig *rig, struct ib_mr *mr, void __user *bytes)
{
	struct ib_sge range = { mr->iova, mr->length, mr->lkey };
	int result = ib_advise_mr(rig->pd, IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				  IB_UVERBS_ADVISE_MR_FLAG_FLUSH, &range, 1);

	prandom_bytes_state(&rig->seed, rig->near_bytes, sizeof(rig->near_bytes));
	swap(rig->mr, mr);
	result = result ?: transfer(rig, DMA_TO_DEVICE, rig->mr->rkey, 0, range.length);
	swap(rig->mr, mr);
	if (result || copy_from_user(rig->far_copy, bytes, range.length))
		return result ?: -EFAULT;
	sg_copy_to_buffer(rig->near, rig->near_count, rig->near_copy, range.length);
	return memcmp(rig->far_copy, rig->near_copy, range.length) ? -EILSEQ : 0;
}

/* As RDS does with memory that cannot be pinned: on demand, and counted from zero. */
static int into_a_process(struct rig *rig)
{
	const size_t size = PAGES * PAGE_SIZE, offset = 100;
	unsigned long start = vm_mmap(NULL, 0, size, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, 0);
	struct ib_mr *mr;
	int result;

	if (IS_ERR_VALUE(start))
		return start;
	mr = ib_reg_user_mr(rig->pd, start + offset, size - offset, 0,
			    REMOTE_ACCESS | IB_ACCESS_ON_DEMAND);
	result = PTR_ERR_OR_ZERO(mr) ?: write_to_process(rig, mr, (void __user *)start + offset);
	if (!IS_ERR(mr))
		ib_dereg_mr(mr);
	vm_munmap(start, size);
	return result;
}

/* A small booking joins the rig's, and one for a whole queue cannot. */
static int sharing_a_cq(struct rig *rig)
{
	struct ib_cq *small = ib_cq_pool_get(device, 1, 0, IB_POLL_SOFTIRQ);
	struct ib_cq *whole = ib_cq_pool_get(device, rig->cq->cqe, 0, IB_POLL_SOFTIRQ);
	bool right = !IS_ERR(small) && !IS_ERR(whole) && whole != rig->cq &&
		     small == rig->cq && whole->cqe >= rig->cq->cqe && !whole->comp_vector &&
		     rdma_set_cq_moderation(small, 2, 2) == -EOPNOTSUPP;

	if (!IS_ERR(whole))
		ib_cq_pool_put(whole, rig->cq->cqe);
	if (!IS_ERR(small))
		ib_cq_pool_put(small, 1);
	return right ? 0 : -EPROTO;
}

static const struct scenario {
	const char *name;
	int (*run)(struct rig *rig);
} scenarios[] = {
	{ "rounds", many_rounds },
	{ "process", into_a_process },
	{ "pool", sharing_a_cq },
	{ "invalidated", after_local_invalidate },
	{ "invalidated-by-peer", after_remote_invalidate },
	{ "former-key", with_the_former_key },
	{ "past-the-end", past_the_end },
	{ "read-only", without_the_right },
	{ "dma-key", with_the_dma_key },
};

static int with_region(struct rig *rig, const struct scenario *scenario)
{
	struct ib_qp *qp = rig->qp;
	int result = ib_mr_pool_init(qp, &qp->rdma_mrs, 1, IB_MR_TYPE_MEM_REG, PAGES, 0);

	if (result)
		return result;
	rig->mr = ib_mr_pool_get(qp, &qp->rdma_mrs);
	result = ib_mr_pool_get(qp, &qp->rdma_mrs) ? -EPROTO : scenario->run(rig);
	ib_drain_qp(qp);
	ib_drain_qp(rig->peer);
	ib_mr_pool_put(qp, &qp->rdma_mrs, rig->mr);
	ib_mr_pool_destroy(qp, &qp->rdma_mrs);
	return result;
}

static int with_qps(struct rig *rig, int gid_index, const struct scenario *scenario)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.send_cq = rig->cq,
		.recv_cq = rig->cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { 2, 2, 3, 1, .max_rdma_ctxs = NEAR_ENTRIES },
		.port_num = 1,
	};
	int result;

	rig->qp = ib_create_qp(rig->pd, &attr);
	attr.cap = (struct ib_qp_cap){ 1, 2, 1, 1 };
	rig->peer = ib_create_qp(rig->pd, &attr);
	result = PTR_ERR_OR_ZERO(rig->qp) ?: PTR_ERR_OR_ZERO(rig->peer) ?:
		 connect_qp(rig->qp, rig->peer, gid_index) ?:
		 connect_qp(rig->peer, rig->qp, gid_index) ?: with_region(rig, scenario);
	if (!IS_ERR(rig->peer))
		ib_destroy_qp(rig->peer);
	if (!IS_ERR(rig->qp))
		ib_destroy_qp(rig->qp);
	return result;
}

static int with_rig(int gid_index, const struct scenario *scenario)
{
	/* Not vmalloc: a software adapter's DMA needs the kernel's direct mapping. */
	struct rig *rig = kzalloc(sizeof(*rig), GFP_KERNEL);
	int result;

	if (!rig)
		return -ENOMEM;
	rig->sent.cqe.done = on_done;
	rig->received.cqe.done = on_done;
	init_completion(&rig->sent.done);
	init_completion(&rig->received.done);
	prandom_seed_state(&rig->seed, 7);

	rig->pd = ib_alloc_pd(device, 0);
	rig->cq = ib_cq_pool_get(device, DEPTH, 0, IB_POLL_SOFTIRQ);
	result = PTR_ERR_OR_ZERO(rig->pd) ?: PTR_ERR_OR_ZERO(rig->cq) ?:
		 with_qps(rig, gid_index, scenario);
	if (!IS_ERR(rig->cq))
		ib_cq_pool_put(rig->cq, DEPTH);
	if (!IS_ERR(rig->pd))
		ib_dealloc_pd(rig->pd);
	kfree(rig);
	return result;
}

/* "GID_INDEX SCENARIO": the status of the last completion, or the error. */
int probe_memory(const char *arguments)
{
	int gid_index, result;
	char name[24];

	if (sscanf(arguments, "%d %23s", &gid_index, name) != 2)
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(name, scenarios[i].name))
			continue;
		result = with_rig(gid_index, &scenarios[i]);
		return result < 0 ? sprintf(answer, "%pe", ERR_PTR(result)) :
				    sprintf(answer, "status %d", result);
	}
	return -EINVAL;
}
