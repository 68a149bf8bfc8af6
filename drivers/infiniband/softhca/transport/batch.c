// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/sched/clock.h>

#include "softhca/qp.h"

#define WORTHWHILE	8
#define MIN_PATIENCE	16
/* Rare enough to stay out of a 99.9th percentile. */
#define MAX_PATIENCE	4096
#define MAX_WAIT_NS	(100 * NSEC_PER_USEC)

void shca_batch_reset(struct shca_batch *batch)
{
	batch->gathering = false;
	batch->countdown = MIN_PATIENCE;
	batch->patience = MIN_PATIENCE;
}

bool shca_batch_run(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_batch *batch = &req->batch;
	u32 psn = req->sent_psn;
	u64 start;
	bool more;

	if (batch->gathering)
		return false;
	/* The kernel's consumers post lists, and the local link has no cost to share. */
	if (!qp->user || req->outlet.path.local)
		return shca_requester_run(qp);

	if (!batch->countdown) {
		batch->gathering = true;
		shca_requester_set_pace(qp, SHCA_BUSY);
		hrtimer_start(&batch->timer, batch->wait_ns, HRTIMER_MODE_REL_PINNED_SOFT);
		return false;
	}

	start = batch->countdown == 1 ? local_clock() : 0;
	more = shca_requester_run(qp);
	if (req->sent_psn == psn + 1 && !--batch->countdown)
		batch->wait_ns = min_t(u64, WORTHWHILE * (local_clock() - start), MAX_WAIT_NS);
	return more;
}

static void judge_wait(struct shca_requester *req)
{
	const struct shca_ring *ring = &req->sq.ring;
	struct shca_batch *batch = &req->batch;

	if (((shca_ring_producer(ring) - req->admitted) & ring->mask) >= WORTHWHILE) {
		batch->patience = MIN_PATIENCE;
	} else {
		batch->countdown = batch->patience;
		batch->patience = min(batch->patience * 4, MAX_PATIENCE);
	}
}

enum hrtimer_restart shca_batch_timer(struct hrtimer *timer)
{
	struct shca_qp *qp = container_of(timer, struct shca_qp, req.batch.timer);
	struct shca_requester *req = &qp->req;

	spin_lock(&req->lock);
	if (req->batch.gathering) {
		req->batch.gathering = false;
		judge_wait(req);
		if (shca_requester_run(qp))
			shca_qp_schedule(qp);
	}
	spin_unlock(&req->lock);
	return HRTIMER_NORESTART;
}
