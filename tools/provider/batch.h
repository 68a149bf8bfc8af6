/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ibv_post_send() and the ibv_wr_*() calls build a batch in the send ring with these
 * steps, publish it with one store, and ring at most once.
 *
 * The first step that fails sets the batch's error, and later ones do nothing.
 */
#ifndef PROVIDER_BATCH_H
#define PROVIDER_BATCH_H

#include "provider.h"

#define OPCODE(name)	(1U << IBV_WR_##name)
#define SENDS		(OPCODE(SEND) | OPCODE(SEND_WITH_IMM))
#define WRITES		(OPCODE(RDMA_WRITE) | OPCODE(RDMA_WRITE_WITH_IMM))
#define FETCHES		(OPCODE(RDMA_READ) | OPCODE(ATOMIC_CMP_AND_SWP) | \
			 OPCODE(ATOMIC_FETCH_AND_ADD))
#define LOCAL_OPS	(OPCODE(BIND_MW) | OPCODE(LOCAL_INV))
#define WITH_PAYLOAD	(SENDS | WRITES | OPCODE(SEND_WITH_INV))

int ring_doorbell(struct ibv_qp *ibqp);

static inline void refuse(struct send_queue *sq, int err)
{
	sq->wqe = NULL;
	if (!sq->error)
		sq->error = err;
}

static inline void begin_batch(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;

	lock_take(&sq->lock);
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
	wqe->wr.remote_srq_num = 0;
	wqe->wr.opcode = opcode;
	wqe->wr.send_flags = flags & ~IBV_SEND_INLINE;
	wqe->wr.imm_data = imm_data;
	wqe->data.num_sge = 0;
	sq->wqe = wqe;
	sq->next_index = ring_next(&sq->ring, sq->next_index);
}

/* Whether there is a current request, with one of these opcodes. */
static inline bool building(const struct send_queue *sq, uint32_t opcodes)
{
	return sq->wqe && 1U << (sq->wqe->wr.opcode & 31) & opcodes;
}

static inline void set_remote_memory(struct send_queue *sq, uint32_t rkey, uint64_t address)
{
	if (!sq->wqe)
		return;

	sq->wqe->wr.rdma.remote_addr = address;
	sq->wqe->wr.rdma.rkey = rkey;
}

static inline void set_atomic(struct send_queue *sq, uint32_t rkey, uint64_t address,
			      uint64_t compare_add, uint64_t swap)
{
	if (!sq->wqe)
		return;

	sq->wqe->wr.atomic.remote_addr = address;
	sq->wqe->wr.atomic.compare_add = compare_add;
	sq->wqe->wr.atomic.swap = swap;
	sq->wqe->wr.atomic.rkey = rkey;
}

static inline void set_binding(struct send_queue *sq, const struct ibv_mw *mw, uint32_t rkey,
			       const struct ibv_mw_bind_info *info)
{
	if (!sq->wqe || !mw || (!info->mr && info->length))
		return refuse(sq, EINVAL);

	sq->wqe->wr.bind.addr = info->addr;
	sq->wqe->wr.bind.length = info->length;
	sq->wqe->wr.bind.mr_lkey = info->mr ? info->mr->lkey : 0;
	sq->wqe->wr.bind.mw_rkey = mw->rkey;
	sq->wqe->wr.bind.rkey = rkey;
	sq->wqe->wr.bind.access = info->mw_access_flags;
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

static inline void set_segmentation(struct send_queue *sq, const void *header, uint16_t size,
				    uint16_t mss)
{
	if (!sq->wqe || !size || size > SOFTHCA_MAX_TSO_HEADER || !mss)
		return refuse(sq, EINVAL);

	sq->wqe->wr.tso.header_size = size;
	sq->wqe->wr.tso.mss = mss;
	memcpy(sq->wqe->tso_header, header, size);
}

static inline void set_gather_list(struct send_queue *sq, const struct ibv_sge *list, size_t count)
{
	if (!sq->wqe || count > sq->max_sge)
		return refuse(sq, EINVAL);

	store_sges(&sq->wqe->data, list, count);
}

static inline void begin_inline(struct send_queue *sq)
{
	if (!building(sq, WITH_PAYLOAD))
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

/* Ends the batch, and has the kernel carry out its requests before @end_index. */
static inline int submit_batch(struct qp *qp, uint32_t end_index)
{
	uint32_t flags = ring_publish(&qp->sq.ring, end_index);

	lock_drop(&qp->sq.lock);
	return flags & SOFTHCA_RING_AWAKE ? 0 : ring_doorbell(&qp->ibv);
}

static inline int discard_batch(struct qp *qp)
{
	int err = qp->sq.error;

	lock_drop(&qp->sq.lock);
	return err;
}

#endif
