// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting sends with the ibv_wr_*() calls. */
#include "batch.h"

static struct send_queue *to_sq(struct ibv_qp_ex *ex)
{
	return &to_qp(&ex->qp_base)->sq;
}

static void wr_start(struct ibv_qp_ex *ex)
{
	begin_batch(to_qp(&ex->qp_base));
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct qp *qp = to_qp(&ex->qp_base);

	/* Without a current request, the batch is either refused or empty. */
	return qp->sq.wqe ? submit_batch(qp, qp->sq.next_index) : discard_batch(qp);
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	discard_batch(to_qp(&ex->qp_base));
}

static inline void wr_add(struct ibv_qp_ex *ex, uint32_t opcode, __be32 imm_data, uint32_t rkey,
			  uint64_t address)
{
	struct send_queue *sq = to_sq(ex);

	add_request(sq, ex->wr_id, opcode, ex->wr_flags, imm_data);
	if (ex->qp_base.qp_type != IBV_QPT_UD)
		set_remote_memory(sq, rkey, address);
	else if (sq->wqe)
		/* If no address is set, the slot's previous one must not serve. */
		sq->wqe->wr.ud.ah_num = 0;
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 imm_data)
{
	wr_add(ex, IBV_WR_SEND_WITH_IMM, imm_data, 0, 0);
}

static void wr_send(struct ibv_qp_ex *ex)
{
	wr_add(ex, IBV_WR_SEND, 0, 0, 0);
}

static void wr_send_tso(struct ibv_qp_ex *ex, void *header, uint16_t size, uint16_t mss)
{
	wr_add(ex, IBV_WR_TSO, 0, 0, 0);
	set_segmentation(to_sq(ex), header, size, mss);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
			      __be32 imm_data)
{
	wr_add(ex, IBV_WR_RDMA_WRITE_WITH_IMM, imm_data, rkey, address);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	wr_add(ex, IBV_WR_RDMA_WRITE, 0, rkey, address);
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	wr_add(ex, IBV_WR_RDMA_READ, 0, rkey, address);
}

static void wr_add_invalidating(struct ibv_qp_ex *ex, uint32_t opcode, uint32_t rkey)
{
	wr_add(ex, opcode, 0, 0, 0);
	if (to_sq(ex)->wqe)
		to_sq(ex)->wqe->wr.invalidate_rkey = rkey;
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	wr_add_invalidating(ex, IBV_WR_SEND_WITH_INV, rkey);
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	wr_add_invalidating(ex, IBV_WR_LOCAL_INV, rkey);
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	wr_add(ex, IBV_WR_BIND_MW, 0, 0, 0);
	set_binding(to_sq(ex), mw, rkey, info);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	wr_add(ex, IBV_WR_ATOMIC_CMP_AND_SWP, 0, 0, 0);
	set_atomic(to_sq(ex), rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, uint64_t add)
{
	wr_add(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 0);
	set_atomic(to_sq(ex), rkey, address, add, 0);
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
			    const void *value)
{
	wr_add(ex, WR_ATOMIC_WRITE, 0, rkey, address);
	if (to_sq(ex)->wqe)
		memcpy(to_sq(ex)->wqe + 1, value, sizeof(uint64_t));
}

static void wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, size_t length,
		     uint8_t placement, uint8_t selectivity)
{
	struct send_queue *sq = to_sq(ex);

	wr_add(ex, WR_FLUSH, 0, 0, 0);
	if (!sq->wqe || length != (uint32_t)length)
		return refuse(sq, EINVAL);

	sq->wqe->wr.flush.remote_addr = address;
	sq->wqe->wr.flush.rkey = rkey;
	sq->wqe->wr.flush.placement = placement;
	sq->wqe->wr.flush.selectivity = selectivity;
	sq->wqe->data.length = length;
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t number)
{
	if (!to_sq(ex)->wqe || ex->qp_base.qp_type != IBV_QPT_XRC_SEND)
		return refuse(to_sq(ex), EINVAL);

	to_sq(ex)->wqe->wr.remote_srq_num = number;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	if (ex->qp_base.qp_type != IBV_QPT_UD)
		return refuse(to_sq(ex), EINVAL);

	set_destination(to_sq(ex), ah, qpn, qkey);
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
	set_gather_list(to_sq(ex), list, count);
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	struct ibv_sge sge = { .addr = address, .length = length, .lkey = lkey };

	set_gather_list(to_sq(ex), &sge, 1);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *list)
{
	begin_inline(to_sq(ex));
	for (size_t i = 0; i < count; i++)
		append_inline(to_sq(ex), list[i].addr, list[i].length);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *bytes, size_t length)
{
	begin_inline(to_sq(ex));
	append_inline(to_sq(ex), bytes, length);
}

/* Gives the QP those of the @wanted operations that not every kernel has. Returns the others. */
static uint64_t add_optional_opcodes(struct qp *qp, uint64_t wanted)
{
	static const struct {
		uint64_t flag, capability;
		uint32_t opcode;
	} optional[] = {
		{ WITH_ATOMIC_WRITE, DEVICE_ATOMIC_WRITE, WR_ATOMIC_WRITE },
		{ WITH_FLUSH, DEVICE_FLUSH_GLOBAL, WR_FLUSH },
	};
	struct ibv_device_attr_ex device;

	if (!(wanted & library_builder_flags()) || !(qp->sq.opcodes & FETCHES) ||
	    ibv_query_device_ex(qp->ibv.context, NULL, &device))
		return wanted;

	for (size_t i = 0; i < sizeof(optional) / sizeof(*optional); i++) {
		if (wanted & library_builder_flags() & optional[i].flag &&
		    device.device_cap_flags_ex & optional[i].capability) {
			qp->sq.opcodes |= 1U << optional[i].opcode;
			wanted &= ~optional[i].flag;
		}
	}
	return wanted;
}

int offer_builders(struct qp *qp, uint64_t wanted)
{
	static const any_op optional[] = { (any_op)wr_atomic_write, (any_op)wr_flush };

	if (add_optional_opcodes(qp, wanted) & ~(uint64_t)send_opcodes(qp->ibv.qp_type))
		return EOPNOTSUPP;

	qp->library.ex = (struct ibv_qp_ex){
		.qp_base = qp->ibv,
		.wr_start = wr_start,
		.wr_complete = wr_complete,
		.wr_abort = wr_abort,
		.wr_send = wr_send,
		.wr_send_imm = wr_send_imm,
		.wr_send_inv = wr_send_inv,
		.wr_send_tso = wr_send_tso,
		.wr_rdma_write = wr_rdma_write,
		.wr_rdma_write_imm = wr_rdma_write_imm,
		.wr_rdma_read = wr_rdma_read,
		.wr_atomic_cmp_swp = wr_atomic_cmp_swp,
		.wr_atomic_fetch_add = wr_atomic_fetch_add,
		.wr_bind_mw = wr_bind_mw,
		.wr_local_inv = wr_local_inv,
		.wr_set_ud_addr = wr_set_ud_addr,
		.wr_set_xrc_srqn = wr_set_xrc_srqn,
		.wr_set_sge = wr_set_sge,
		.wr_set_sge_list = wr_set_sge_list,
		.wr_set_inline_data = wr_set_inline_data,
		.wr_set_inline_data_list = wr_set_inline_data_list,
	};
	library_extend_qp(&qp->library, optional);
	return 0;
}
