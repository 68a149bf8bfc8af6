// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting lists of sends. */
#include "batch.h"

/* These bits are also those of enum ibv_qp_create_send_ops_flags. */
uint32_t send_opcodes(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
	case IBV_QPT_XRC_SEND:
		return WITH_PAYLOAD | FETCHES | LOCAL_OPS;
	case IBV_QPT_UC:
		return SENDS | WRITES | LOCAL_OPS;
	case IBV_QPT_UD:
		return SENDS;
	case IBV_QPT_RAW_PACKET:
		return OPCODE(SEND) | OPCODE(TSO);
	default:
		return 0;
	}
}

int ring_doorbell(struct ibv_qp *ibqp)
{
	struct ib_uverbs_post_send_resp out;
	struct ib_uverbs_post_send in = {
		.response = (uintptr_t)&out,
		.qp_handle = ibqp->handle,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};

	return run_fast(ibqp->context, PLAIN(POST_SEND), .in = BUFFER(in), .out = BUFFER(out));
}

static inline void set_listed_data(struct send_queue *sq, const struct ibv_send_wr *wr)
{
	/* A request that fetches has nothing to send, so the flag means nothing to it. */
	if (!(wr->send_flags & IBV_SEND_INLINE) || building(sq, FETCHES))
		return set_gather_list(sq, wr->sg_list, wr->num_sge);
	if (wr->num_sge < 0)
		return refuse(sq, EINVAL);

	begin_inline(sq);
	for (int i = 0; i < wr->num_sge && !sq->error; i++)
		append_inline(sq, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
}

static inline void add_listed_request(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct send_queue *sq = &qp->sq;

	add_request(sq, wr->wr_id, wr->opcode, wr->send_flags, wr->imm_data);
	if (!sq->wqe)
		return;
	if (qp->ibv.qp_type == IBV_QPT_XRC_SEND)
		sq->wqe->wr.remote_srq_num = wr->qp_type.xrc.remote_srqn;

	switch (wr->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_SEND_WITH_INV:
		if (qp->ibv.qp_type == IBV_QPT_UD)
			set_destination(sq, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					wr->wr.ud.remote_qkey);
		break;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
		set_remote_memory(sq, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		set_atomic(sq, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			   wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_TSO:
		set_segmentation(sq, wr->tso.hdr, wr->tso.hdr_sz, wr->tso.mss);
		return set_gather_list(sq, wr->sg_list, wr->num_sge);
	case IBV_WR_BIND_MW:
		return set_binding(sq, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
	case IBV_WR_LOCAL_INV:
		return;
	default:
		/* A list has no place for the arguments of the rest. */
		return refuse(sq, EINVAL);
	}
	set_listed_data(sq, wr);
}

int softhca_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct ibv_send_wr *first = wr;
	struct qp *qp = to_qp(ibqp);
	uint32_t end_index = 0;
	bool any = false;
	int refusal, err;

	begin_batch(qp);
	for (; wr; wr = wr->next) {
		add_listed_request(qp, wr);
		if (qp->sq.error)
			break;
		end_index = qp->sq.next_index;
		any = true;
	}

	/* The requests before a refused one are carried out. */
	refusal = qp->sq.error;
	err = any ? submit_batch(qp, end_index) : discard_batch(qp);
	if (err || refusal)
		*bad_wr = err ? first : wr;
	return err ?: refusal;
}

/* For a window of type 1, whose keys are ours to choose. */
int softhca_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int err;

	if (bind->bind_info.mw_access_flags & IBV_ACCESS_ZERO_BASED)
		return EINVAL;

	err = softhca_post_send(ibqp, &wr, &bad);
	if (!err)
		mw->rkey = wr.bind_mw.rkey;
	return err;
}
