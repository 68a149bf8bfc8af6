// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "compat/softhca.h"
#include "srq.h"
#include "trace.h"

static_assert(sizeof(struct softhca_send_wqe) == 208);
static_assert(sizeof(struct softhca_recv_wqe) == 40);
static_assert(sizeof(struct ib_sge) == sizeof(struct ib_uverbs_sge));

int shca_sq_init(struct shca_sq *sq, struct ib_qp_cap *cap, struct ib_udata *udata,
		 struct softhca_ring_map *map)
{
	size_t room;
	int err;

	if (cap->max_send_wr > SHCA_MAX_WR || cap->max_send_sge > SHCA_MAX_SGE ||
	    cap->max_inline_data > SHCA_MAX_INLINE)
		return -EINVAL;

	room = max_t(size_t, cap->max_send_sge * sizeof(struct ib_sge), cap->max_inline_data);
	err = shca_ring_init(&sq->ring, cap->max_send_wr, sizeof(struct softhca_send_wqe) + room,
			     udata, map);
	if (err)
		return err;

	room = BIT(sq->ring.slot_shift) - sizeof(struct softhca_send_wqe);
	sq->max_sge = min_t(u32, room / sizeof(struct ib_sge), SHCA_MAX_SGE);
	sq->max_inline = min_t(u32, room, SHCA_MAX_INLINE);
	cap->max_send_wr = sq->ring.mask;
	cap->max_send_sge = sq->max_sge;
	cap->max_inline_data = sq->max_inline;
	sq->sge = kzalloc(max_t(size_t, sq->max_sge * sizeof(*sq->sge), sq->max_inline),
			  GFP_KERNEL_ACCOUNT);
	return sq->sge ? 0 : -ENOMEM;
}

void shca_sq_destroy(struct shca_sq *sq)
{
	kfree(sq->sge);
	shca_ring_destroy(&sq->ring);
}

int shca_recv_ring_init(struct shca_ring *ring, u32 *max_wr, u32 *max_sge, struct ib_udata *udata,
			struct softhca_ring_map *map)
{
	size_t head = sizeof(struct softhca_recv_wqe);
	int err;

	if (*max_wr > SHCA_MAX_WR || *max_sge > SHCA_MAX_SGE)
		return -EINVAL;

	err = shca_ring_init(ring, *max_wr, head + *max_sge * sizeof(struct ib_sge), udata, map);
	if (err)
		return err;

	*max_wr = ring->mask;
	*max_sge = min_t(u32, (BIT(ring->slot_shift) - head) / sizeof(struct ib_sge), SHCA_MAX_SGE);
	return 0;
}

int shca_rq_init_shared(struct shca_rq *rq, u32 max_sge)
{
	rq->sge = kcalloc(max_sge, sizeof(*rq->sge), GFP_KERNEL_ACCOUNT);
	return rq->sge ? 0 : -ENOMEM;
}

int shca_rq_init(struct shca_rq *rq, u32 *max_wr, u32 *max_sge, struct ib_udata *udata,
		 struct softhca_ring_map *map)
{
	int err = shca_recv_ring_init(&rq->ring, max_wr, max_sge, udata, map);

	rq->max_sge = *max_sge;
	return err ?: shca_rq_init_shared(rq, rq->max_sge);
}

void shca_rq_destroy(struct shca_rq *rq)
{
	shca_fault_forget(&rq->accessor);
	kfree(rq->sge);
	shca_ring_destroy(&rq->ring);
}

/* Returns the entries' total length, or -EINVAL if there are too many. */
static s64 load_sges(struct ib_sge *sge, const struct softhca_wqe_data *data, u32 max_sge)
{
	const struct ib_sge *shared = (const void *)(data + 1);
	u32 i, count = READ_ONCE(data->num_sge);
	s64 total = 0;

	if (count > max_sge)
		return -EINVAL;

	for (i = 0; i < count; i++) {
		sge[i].addr = READ_ONCE(shared[i].addr);
		sge[i].length = READ_ONCE(shared[i].length);
		sge[i].lkey = READ_ONCE(shared[i].lkey);
		total += sge[i].length;
	}
	return total;
}

static enum ib_wc_status load_inline(struct shca_sq *sq, const struct softhca_send_wqe *wqe,
				     u32 length)
{
	if (length > sq->max_inline)
		return IB_WC_LOC_LEN_ERR;

	memcpy(sq->inline_data, wqe + 1, length);
	sq->length = length;
	sq->is_inline = true;
	return IB_WC_SUCCESS;
}

/* Takes from @least to @most bytes of the scatter entries. */
static enum ib_wc_status load_buffers(struct shca_sq *sq, const struct softhca_send_wqe *wqe,
				      u32 least, u32 most)
{
	s64 length = load_sges(sq->sge, &wqe->data, sq->max_sge);

	if (length < 0)
		return IB_WC_LOC_QP_OP_ERR;
	if (length < least || length > SHCA_MAX_MESSAGE)
		return IB_WC_LOC_LEN_ERR;

	sq->length = min_t(u32, length, most);
	return IB_WC_SUCCESS;
}

enum ib_wc_status shca_sq_load(struct shca_sq *sq, u32 index)
{
	const struct softhca_send_wqe *wqe = shca_ring_slot(&sq->ring, index);

	sq->wr = wqe->wr;
	/* Keeps the compiler from going back to the ring for a field of the copy. */
	barrier();
	sq->is_inline = false;

	if (shca_can_be_inline(sq->wr.opcode))
		return sq->wr.send_flags & IB_SEND_INLINE ?
		       load_inline(sq, wqe, READ_ONCE(wqe->data.length)) :
		       load_buffers(sq, wqe, 0, SHCA_MAX_MESSAGE);

	switch (sq->wr.opcode) {
	case IB_WR_RDMA_READ:
	case IB_WR_LSO:
		return load_buffers(sq, wqe, 0, SHCA_MAX_MESSAGE);
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		return load_buffers(sq, wqe, sizeof(u64), sizeof(u64));
	case IB_WR_ATOMIC_WRITE:
		return load_inline(sq, wqe, sizeof(u64));
	case IB_WR_FLUSH:
		sq->flush_length = READ_ONCE(wqe->data.length);
		fallthrough;
	default:
		sq->length = 0;
		return IB_WC_SUCCESS;
	}
}

bool shca_rq_load(struct shca_rq *rq, struct shca_ring *ring, u32 max_sge)
{
	const struct softhca_recv_wqe *wqe;
	s64 length;

	if (ring->index == shca_ring_producer(ring))
		return false;

	wqe = shca_ring_slot(ring, ring->index);
	rq->wr_id = READ_ONCE(wqe->wr_id);
	length = load_sges(rq->sge, &wqe->data, max_sge);
	rq->malformed = length < 0;
	rq->capacity = clamp_t(s64, length, 0, SHCA_MAX_MESSAGE);
	rq->holding = true;
	shca_ring_consume_to(ring, shca_ring_next(ring, ring->index));
	trace_softhca_post_recv(rq->pd->device, rq->accessor.qpn, rq->wr_id, rq->capacity);
	return true;
}

bool shca_rq_take(struct shca_rq *rq)
{
	rq->filled = 0;
	if (rq->holding)
		return true;
	return rq->srq ? shca_srq_take(rq->srq, rq) : shca_rq_load(rq, &rq->ring, rq->max_sge);
}

enum ib_wc_status shca_rq_fill(struct shca_rq *rq, struct iov_iter *data, bool ends_message)
{
	struct shca_extent to = {
		.pd = rq->pd,
		.accessor = &rq->accessor,
		.sge = rq->sge,
		.offset = rq->filled,
		.length = iov_iter_count(data),
		.access = IB_ACCESS_LOCAL_WRITE,
	};
	int err;

	if (rq->malformed)
		return IB_WC_LOC_QP_OP_ERR;
	if (to.length > rq->capacity - rq->filled)
		return IB_WC_LOC_LEN_ERR;

	err = shca_scatter(&to, data, ends_message);
	if (!err)
		rq->filled += to.length;
	return shca_local_status(err);
}

bool shca_rq_complete(struct shca_rq *rq, struct shca_completion *done)
{
	rq->holding = false;
	done->wc.wr_id = rq->wr_id;
	done->wc.qp = rq->ibqp;
	done->qp_num = rq->accessor.qpn;
	return shca_cq_push(rq->cq, done);
}

void shca_rq_flush(struct shca_rq *rq)
{
	struct shca_completion done = { .wc.status = IB_WC_WR_FLUSH_ERR, .wc.opcode = IB_WC_RECV };
	u32 left;

	if (rq->holding)
		shca_rq_complete(rq, &done);
	if (!rq->ring.shared)
		return;

	shca_ring_set_flags(&rq->ring, SOFTHCA_RING_FLUSHING);
	/* Bounded, since the producer need not stop. What it adds now, it will report. */
	for (left = rq->ring.mask; left && shca_rq_take(rq); left--)
		shca_rq_complete(rq, &done);
}

void shca_rq_reset(struct shca_rq *rq)
{
	rq->holding = false;
	shca_fault_forget(&rq->accessor);
	if (!rq->ring.shared)
		return;

	shca_ring_set_flags(&rq->ring, 0);
	shca_ring_consume_to(&rq->ring, shca_ring_producer(&rq->ring));
}
