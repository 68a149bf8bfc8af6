/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Work queues, and the one parser of their entries: it copies an entry and checks
 * the copy, and only the copy is used. The queue's owner serialises these calls.
 */
#ifndef SHCA_WQE_H
#define SHCA_WQE_H

#include "cq.h"
#include "memory/scatter.h"

struct shca_sq {
	struct shca_ring ring;
	u32 max_sge;
	u32 max_inline;
	/* As the ring's flag says. */
	bool awake;

	/* The entry that was loaded last. */
	struct softhca_send_wr wr;
	u32 length;
	u32 flush_length;
	bool is_inline;
	union {
		struct ib_sge *sge;
		u8 *inline_data;
	};
};

/* Entries come from @srq if it is set, or else from @ring if it was made. */
struct shca_rq {
	struct shca_ring ring;
	struct shca_srq *srq;
	const struct ib_pd *pd;
	struct ib_cq *cq;
	/* Completions name this QP, and the accessor's number. */
	struct ib_qp *ibqp;
	struct shca_accessor accessor;
	u32 max_sge;

	/* The entry that was taken and is not yet complete, if @holding. */
	bool holding;
	bool malformed;
	u64 wr_id;
	u32 capacity;
	u32 filled;
	struct ib_sge *sge;
};

static inline void shca_sq_set_awake(struct shca_sq *sq, bool awake)
{
	WRITE_ONCE(sq->awake, awake);
	shca_ring_set_flags(&sq->ring, awake ? SOFTHCA_RING_AWAKE : 0);
}

/* Hardware, too, ignores the inline flag on other requests. */
static inline bool shca_can_be_inline(u32 opcode)
{
	return opcode == IB_WR_SEND || opcode == IB_WR_SEND_WITH_IMM ||
	       opcode == IB_WR_SEND_WITH_INV || opcode == IB_WR_RDMA_WRITE ||
	       opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

static inline struct ib_qp_cap shca_capacities(const struct shca_sq *sq, const struct shca_rq *rq)
{
	return (struct ib_qp_cap){
		.max_send_wr = sq->ring.mask,
		.max_send_sge = sq->max_sge,
		.max_inline_data = sq->max_inline,
		.max_recv_wr = rq->ring.mask,
		.max_recv_sge = rq->max_sge,
	};
}

/* These write the true capacities back. Limits past the adapter's give -EINVAL. */
int shca_sq_init(struct shca_sq *sq, struct ib_qp_cap *cap, struct ib_udata *udata,
		 struct softhca_ring_map *map);
int shca_recv_ring_init(struct shca_ring *ring, u32 *max_wr, u32 *max_sge, struct ib_udata *udata,
			struct softhca_ring_map *map);
/* The caller sets @pd, @cq, @ibqp and the accessor's number. */
int shca_rq_init(struct shca_rq *rq, u32 *max_wr, u32 *max_sge, struct ib_udata *udata,
		 struct softhca_ring_map *map);
/* Likewise, for one without a ring, whose SRQs have entries of up to @max_sge. */
int shca_rq_init_shared(struct shca_rq *rq, u32 max_sge);
/* These also take a zeroed queue, and one whose making failed. */
void shca_sq_destroy(struct shca_sq *sq);
void shca_rq_destroy(struct shca_rq *rq);

/* Loads the entry in slot @index. @sq->wr is set whatever the status. */
enum ib_wc_status shca_sq_load(struct shca_sq *sq, u32 index);

/* Has @rq hold the next entry of @ring. False if there is none. */
bool shca_rq_load(struct shca_rq *rq, struct shca_ring *ring, u32 max_sge);
/* Starts a message in the held entry, or else in the next. False if there is none. */
bool shca_rq_take(struct shca_rq *rq);
/* Appends all of @data to the held entry; nothing, if it does not fit or lacks a page. */
enum ib_wc_status shca_rq_fill(struct shca_rq *rq, struct iov_iter *data, bool ends_message);
/* Completes the held entry, adding its id and QP to @done. False if the CQ overran. */
bool shca_rq_complete(struct shca_rq *rq, struct shca_completion *done);
/* Completes every entry of its own as flushed, and asks to be told of later ones. */
void shca_rq_flush(struct shca_rq *rq);
/* Forgets every entry of its own. */
void shca_rq_reset(struct shca_rq *rq);

#endif
