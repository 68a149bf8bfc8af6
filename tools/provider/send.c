// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting sends. ibv_post_send() and the ibv_wr_*() calls build a batch in the
 * ring with the same steps, publish it with one store, and ring at most once.
 *
 * The first step that fails sets the batch's error, and later ones do nothing.
 */
#include "provider.h"

#define OPCODE(name) (1U << IBV_WR_##name)
#define SENDS (OPCODE(SEND) | OPCODE(SEND_WITH_IMM))
#define WRITES (OPCODE(RDMA_WRITE) | OPCODE(RDMA_WRITE_WITH_IMM))

/* These bits are also those of enum ibv_qp_create_send_ops_flags. */
uint32_t send_opcodes(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
		return SENDS | WRITES | OPCODE(RDMA_READ);
	case IBV_QPT_UC:
		return SENDS | WRITES;
	case IBV_QPT_UD:
		return SENDS;
	default:
		return 0;
	}
}

static inline void refuse(struct send_queue *sq, int err)
{
	sq->wqe = NULL;
	if (!sq->error)
		sq->error = err;
}

static inline void begin_batch(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;

	pthread_spin_lock(&sq->lock);
	sq->wqe = NULL;
	sq->error = 0;
	if (!sq->opcodes)
		refuse(sq, EOPNOTSUPP);
	else if (qp->ibv.state < IBV_QPS_RTS || !sq->ring.shared)
		refuse(sq, EINVAL);
	else
		sq->next_index = ring_producer(&sq->ring);
}

/* Starts a request that has no data yet. */
static inline void add_request(struct send_queue *sq, uint64_t wr_id, uint32_t opcode,
			       uint32_t flags, __be32 imm_data)
{
	struct softhca_send_wqe *wqe;

	if (sq->error)
		return;
	if (opcode >= 32 || !(sq->opcodes & 1U << opcode))
		return refuse(sq, EINVAL);
	if (ring_full_at(&sq->ring, sq->next_index))
		return refuse(sq, ENOMEM);

	wqe = ring_slot(&sq->ring, sq->next_index);
	wqe->wr.wr_id = wr_id;
	wqe->wr.opcode = opcode;
	wqe->wr.send_flags = flags & ~IBV_SEND_INLINE;
	wqe->wr.imm_data = imm_data;
	wqe->data.num_sge = 0;
	sq->wqe = wqe;
	sq->next_index = ring_next(&sq->ring, sq->next_index);
}

static inline void set_remote_memory(struct send_queue *sq, uint32_t rkey, uint64_t address)
{
	if (!sq->wqe)
		return;

	sq->wqe->wr.rdma.remote_addr = address;
	sq->wqe->wr.rdma.rkey = rkey;
}

static inline void set_destination(struct send_queue *sq, struct ibv_ah *ah, uint32_t qpn,
				   uint32_t qkey)
{
	if (!sq->wqe || !ah)
		return refuse(sq, EINVAL);

	sq->wqe->wr.ud.ah_num = ((struct ah *)ah)->number;
	sq->wqe->wr.ud.remote_qpn = qpn;
	sq->wqe->wr.ud.remote_qkey = qkey;
}

static inline void set_gather_list(struct send_queue *sq, const struct ibv_sge *list, size_t count)
{
	if (!sq->wqe || count > sq->max_sge)
		return refuse(sq, EINVAL);

	store_sges(&sq->wqe->data, list, count);
}

static inline void begin_inline(struct send_queue *sq)
{
	if (!sq->wqe || sq->wqe->wr.opcode == IBV_WR_RDMA_READ)
		return refuse(sq, EINVAL);

	sq->wqe->wr.send_flags |= IBV_SEND_INLINE;
	sq->wqe->data.length = 0;
}

static inline void append_inline(struct send_queue *sq, const void *bytes, size_t length)
{
	struct softhca_send_wqe *wqe = sq->wqe;

	if (!wqe || length > sq->max_inline - wqe->data.length)
		return refuse(sq, EINVAL);

	memcpy((char *)(wqe + 1) + wqe->data.length, bytes, length);
	wqe->data.length += length;
}

static int ring_doorbell(struct ibv_qp *ibqp)
{
	struct ib_uverbs_post_send_resp out;
	struct ib_uverbs_post_send in = {
		.response = (uintptr_t)&out,
		.qp_handle = ibqp->handle,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};

	return run_fast(ibqp->context, PLAIN(POST_SEND), .in = BUFFER(in), .out = BUFFER(out));
}

/* Ends the batch, and has the kernel carry out its requests before @end_index. */
static inline int submit_batch(struct qp *qp, uint32_t end_index)
{
	uint32_t flags = ring_publish(&qp->sq.ring, end_index);

	pthread_spin_unlock(&qp->sq.lock);
	return flags & SOFTHCA_RING_AWAKE ? 0 : ring_doorbell(&qp->ibv);
}

static inline int discard_batch(struct qp *qp)
{
	int err = qp->sq.error;

	pthread_spin_unlock(&qp->sq.lock);
	return err;
}

static inline void add_listed_request(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct send_queue *sq = &qp->sq;

	add_request(sq, wr->wr_id, wr->opcode, wr->send_flags, wr->imm_data);
	if (qp->ibv.qp_type == IBV_QPT_UD)
		set_destination(sq, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	else
		set_remote_memory(sq, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);

	/* A read has nothing to send, so the flag means nothing to it. */
	if (!(wr->send_flags & IBV_SEND_INLINE) || wr->opcode == IBV_WR_RDMA_READ)
		return set_gather_list(sq, wr->sg_list, wr->num_sge);
	if (wr->num_sge < 0)
		return refuse(sq, EINVAL);

	begin_inline(sq);
	for (int i = 0; i < wr->num_sge && !sq->error; i++)
		append_inline(sq, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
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

void offer_wr_interface(struct qp *qp)
{
	qp->library.features |= LIBRARY_QP_EXTENDED;
	qp->library.ex = (struct ibv_qp_ex){
		.qp_base = qp->ibv,
		.wr_start = wr_start,
		.wr_complete = wr_complete,
		.wr_abort = wr_abort,
		.wr_send = wr_send,
		.wr_send_imm = wr_send_imm,
		.wr_rdma_write = wr_rdma_write,
		.wr_rdma_write_imm = wr_rdma_write_imm,
		.wr_rdma_read = wr_rdma_read,
		.wr_set_ud_addr = wr_set_ud_addr,
		.wr_set_sge = wr_set_sge,
		.wr_set_sge_list = wr_set_sge_list,
		.wr_set_inline_data = wr_set_inline_data,
		.wr_set_inline_data_list = wr_set_inline_data_list,
	};
}
