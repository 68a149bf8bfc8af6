/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A lone small packet pays for a whole pass through the network stack, which a
 * train shares. So while a program streams such packets, its doorbell only starts
 * a short wait, and all that it posts meanwhile leaves together.
 *
 * Nothing but trying tells a stream from a program that waits for each answer.
 * The wait is as long as a few lone packets take, so it has paid if it gathers
 * that many. One that has not is tried again ever more rarely.
 */
#ifndef SHCA_BATCH_H
#define SHCA_BATCH_H

#include <linux/hrtimer.h>

struct shca_qp;

/* Part of a requester, and under its lock. */
struct shca_batch {
	bool gathering;
	/* Lone packets until the next wait, and how many should that wait fail. */
	u16 countdown;
	u16 patience;
	u32 wait_ns;
	struct hrtimer timer;
};

void shca_batch_reset(struct shca_batch *batch);
/* Like shca_requester_run(), but it may put the run off. */
bool shca_batch_run(struct shca_qp *qp);
enum hrtimer_restart shca_batch_timer(struct hrtimer *timer);

#endif
