/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A queue that receives frames: that of a work queue, or a raw packet QP's own. */
#ifndef SHCA_RAW_QUEUE_H
#define SHCA_RAW_QUEUE_H

#include "softhca/wqe.h"

struct shca_raw_queue {
	/* Guards the rest. */
	spinlock_t lock;
	enum ib_wq_state state;
	/* enum ib_wq_flags */
	u32 flags;
	struct shca_rq rq;
	/* Called with the lock, once a bad buffer or an @overrun CQ has put it in error. */
	void (*failed)(struct shca_raw_queue *queue, bool overrun);
};

struct shca_work_queue {
	struct ib_wq ibwq;
	struct shca_raw_queue queue;
};

/* What holds for all the frames of one buffer. */
struct shca_arrival {
	u32 flow_tag;
	bool has_fcs;
	bool checksums_hold;
};

static inline struct shca_work_queue *to_shca_wq(struct ib_wq *ibwq)
{
	return container_of(ibwq, struct shca_work_queue, ibwq);
}

/* Leaves @queue->rq to the caller. */
void shca_raw_queue_init(struct shca_raw_queue *queue, u32 flags,
			 void (*failed)(struct shca_raw_queue *queue, bool overrun));
/* Entering the error state flushes the buffers, and entering reset discards them. */
void shca_raw_queue_enter(struct shca_raw_queue *queue, enum ib_wq_state state);
/* Copies one of shca_frame_undo_offloads()'s frames. Returns false if it was lost. */
bool shca_raw_queue_put(struct shca_raw_queue *queue, const struct sk_buff *skb,
			const struct shca_arrival *arrival);

#endif
