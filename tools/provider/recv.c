// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting receives, which makes a system call only for a queue in error. */
#include "provider.h"

/* Sets @flushing if the kernel must be told to flush what was posted. */
int recv_queue_post(struct recv_queue *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr,
		    bool *flushing)
{
	uint32_t index;
	int err = 0;

	lock_take(&rq->lock);
	for (index = ring_producer(&rq->ring); wr; wr = wr->next) {
		struct softhca_recv_wqe *wqe = ring_slot(&rq->ring, index);

		if ((uint32_t)wr->num_sge > rq->max_sge)
			err = EINVAL;
		else if (ring_full_at(&rq->ring, index))
			err = ENOMEM;
		if (err) {
			*bad_wr = wr;
			break;
		}

		wqe->wr_id = wr->wr_id;
		store_sges(&wqe->data, wr->sg_list, wr->num_sge);
		index = ring_next(&rq->ring, index);
	}
	*flushing = ring_publish(&rq->ring, index) & SOFTHCA_RING_FLUSHING;
	lock_drop(&rq->lock);
	return err;
}

static int flush_receives(struct ibv_qp *ibqp)
{
	struct ib_uverbs_post_recv in = {
		.qp_handle = ibqp->handle,
		.wqe_size = sizeof(struct ib_uverbs_recv_wr),
	};
	struct ib_uverbs_post_recv_resp out;

	return run(ibqp->context, PLAIN(POST_RECV), .in = BUFFER(in), .out = BUFFER(out));
}

int softhca_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct recv_queue *rq = &to_qp(ibqp)->rq;
	int refusal, err = EINVAL;
	bool flushing;

	if (ibqp->state != IBV_QPS_RESET && rq->ring.shared) {
		refusal = recv_queue_post(rq, wr, bad_wr, &flushing);
		err = flushing ? flush_receives(ibqp) : 0;
		if (!err)
			return refusal;
	}
	*bad_wr = wr;
	return err;
}
