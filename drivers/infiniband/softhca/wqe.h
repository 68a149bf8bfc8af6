/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Work queues, and the one parser of their entries: it copies an entry and checks
 * the copy, and only the copy is used. The queue's owner serialises these calls.
 */
#ifndef SHCA_WQE_H
#define SHCA_WQE_H

#include "cq.h"
#include "scatter.h"

struct shca_sq {
	struct shca_ring ring;
	u32 max_sge;
	u32 max_inline;

	/* The entry that was loaded last. */
	struct softhca_send_wr wr;
	u32 length;
	union {
		struct ib_sge sge[SHCA_MAX_SGE];
		u8 inline_data[SHCA_MAX_INLINE];
	};
};

struct shca_rq {
	struct shca_ring ring;
	const struct ib_pd *pd;
	struct ib_cq *cq;
	/* What completions name as their QP. */
	struct ib_qp *ibqp;
	u32 qp_num;
	u32 max_sge;

	/* The entry that was taken and is not yet complete, if @holding. */
	bool holding;
	bool malformed;
	u64 wr_id;
	u32 capacity;
	u32 filled;
	struct ib_sge sge[SHCA_MAX_SGE];
};

/* Both write the true capacities back. Limits past the adapter's give -EINVAL. */
int shca_sq_init(struct shca_sq *sq, struct ib_qp_cap *cap, struct ib_udata *udata,
		 struct softhca_ring_map *map);
/* The caller sets @pd, @cq, @ibqp and @qp_num. */
int shca_rq_init(struct shca_rq *rq, u32 *max_wr, u32 *max_sge, struct ib_udata *udata,
		 struct softhca_ring_map *map);

/* Loads the entry in slot @index. @sq->wr is set whatever the status. */
enum ib_wc_status shca_sq_load(struct shca_sq *sq, u32 index);

/* Starts a message in the held entry, or else in the next. False if there is none. */
bool shca_rq_take(struct shca_rq *rq);
/* Appends all of @data to the held entry; nothing, if it does not fit. */
enum ib_wc_status shca_rq_fill(struct shca_rq *rq, struct iov_iter *data, bool ends_message);
/* Completes the held entry, adding its id and QP to @done. False if the CQ overran. */
bool shca_rq_complete(struct shca_rq *rq, struct shca_completion *done);
/* Completes every entry as flushed, and asks to be told of later ones. */
void shca_rq_flush(struct shca_rq *rq);
/* Forgets every entry. */
void shca_rq_reset(struct shca_rq *rq);

#endif
