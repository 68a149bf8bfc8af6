// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "compat/softhca.h"
#include "softhca/memory/memory.h"
#include "softhca/qp.h"
#include "verbs.h"

#define RELIABLE	(BIT(SHCA_RC) | BIT(SHCA_XRC))
#define CONNECTED	(RELIABLE | BIT(SHCA_UC))
#define ANY_SERVICE	(CONNECTED | BIT(SHCA_UD))

#define ACKNOWLEDGED(operation, flags, wc, services) \
	{ SHCA_OP_##operation, flags, IB_WC_##wc, services }
#define ANSWERED(operation, wc, response) \
	{ SHCA_OP_##operation, 0, IB_WC_##wc, RELIABLE, SHCA_OP_##response }
#define LOCAL(wc) \
	{ SHCA_OP_NONE, 0, IB_WC_##wc, CONNECTED }

const struct shca_verb shca_verbs[] = {
	[IB_WR_SEND]			= ACKNOWLEDGED(SEND, 0, SEND, ANY_SERVICE),
	[IB_WR_SEND_WITH_IMM]		= ACKNOWLEDGED(SEND, SHCA_IMMEDIATE, SEND, ANY_SERVICE),
	[IB_WR_SEND_WITH_INV]		= ACKNOWLEDGED(SEND, SHCA_INVALIDATE, SEND, RELIABLE),
	[IB_WR_RDMA_WRITE]		= ACKNOWLEDGED(WRITE, 0, RDMA_WRITE, CONNECTED),
	[IB_WR_RDMA_WRITE_WITH_IMM]	= ACKNOWLEDGED(WRITE, SHCA_IMMEDIATE, RDMA_WRITE, CONNECTED),
	[IB_WR_RDMA_READ]		= ANSWERED(READ, RDMA_READ, READ_RESPONSE),
	[IB_WR_ATOMIC_CMP_AND_SWP]	= ANSWERED(COMPARE_SWAP, COMP_SWAP, ATOMIC_ACK),
	[IB_WR_ATOMIC_FETCH_AND_ADD]	= ANSWERED(FETCH_ADD, FETCH_ADD, ATOMIC_ACK),
	[IB_WR_ATOMIC_WRITE]		= ANSWERED(ATOMIC_WRITE, ATOMIC_WRITE, READ_RESPONSE),
	[IB_WR_FLUSH]			= ANSWERED(FLUSH, FLUSH, READ_RESPONSE),
	[IB_WR_BIND_MW]			= LOCAL(BIND_MW),
	[IB_WR_LOCAL_INV]		= LOCAL(LOCAL_INV),
	[IB_WR_REG_MR]			= LOCAL(REG_MR),
};

static void aim(struct shca_burst *burst, u64 addr, u32 rkey, u32 length)
{
	burst->remote.addr = addr;
	burst->remote.rkey = rkey;
	burst->remote.length = length;
}

void shca_verb_describe(const struct shca_qp *qp, struct shca_burst *burst, u32 offset, u32 length)
{
	const struct shca_sq *sq = &qp->req.sq;
	const struct softhca_send_wr *wr = &sq->wr;

	burst->srq_num = wr->remote_srq_num;
	burst->immediate = burst->flags & SHCA_INVALIDATE ? htonl(wr->invalidate_rkey) : wr->imm_data;

	switch (burst->operation) {
	case SHCA_OP_WRITE:
	case SHCA_OP_ATOMIC_WRITE:
		aim(burst, wr->rdma.remote_addr, wr->rdma.rkey, sq->length);
		break;
	case SHCA_OP_READ:
		aim(burst, wr->rdma.remote_addr + offset, wr->rdma.rkey, length);
		break;
	case SHCA_OP_COMPARE_SWAP:
		aim(burst, wr->atomic.remote_addr, wr->atomic.rkey, sizeof(u64));
		burst->compare = wr->atomic.compare_add;
		burst->operand = wr->atomic.swap;
		break;
	case SHCA_OP_FETCH_ADD:
		aim(burst, wr->atomic.remote_addr, wr->atomic.rkey, sizeof(u64));
		burst->operand = wr->atomic.compare_add;
		break;
	case SHCA_OP_FLUSH:
		aim(burst, wr->flush.remote_addr, wr->flush.rkey, sq->flush_length);
		burst->placement = wr->flush.placement;
		burst->selectivity = wr->flush.selectivity;
		break;
	}
}

enum ib_wc_status shca_verb_execute(struct shca_qp *qp)
{
	const struct softhca_send_wr *wr = &qp->req.sq.wr;
	int err;

	if (wr->opcode == IB_WR_BIND_MW)
		err = shca_window_bind(qp->pd, qp->qpn, wr);
	else if (wr->opcode == IB_WR_REG_MR)
		err = shca_fast_register(qp->pd, wr);
	else
		err = shca_invalidate(qp->pd, 0, wr->invalidate_rkey);
	return err ? IB_WC_MW_BIND_ERR : IB_WC_SUCCESS;
}
