/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How much a requester may have on the way, and how long it waits for an answer.
 * Ethernet drops packets, so neither can be left to the QP's attributes alone.
 */
#ifndef SHCA_RECOVERY_H
#define SHCA_RECOVERY_H

#include <linux/types.h>

struct shca_recovery {
	/* The congestion window, and where its quick growth ends, in eighths of a packet. */
	u32 window;
	u32 threshold;
	/* The two before the timer cut them, while that may yet prove needless. */
	u32 former_window;
	u32 former_threshold;

	u64 round_trip_ns;
	/* How much later than usual the peer may answer with nothing lost. */
	u32 lateness_ns;
	/* One packet is timed for each period of the timer, to spare the clock. */
	enum { SHCA_SAMPLE_NONE, SHCA_SAMPLE_WANTED, SHCA_SAMPLE_TIMING } sample;
	u32 sample_psn;
	u64 sample_start_ns;

	/* The timer's current period, and whether the peer answered within it. */
	u64 period_ns;
	bool progressed;
	u8 backoff;
	u64 silence_ns;
	/* Used up since the last progress. */
	u8 retries;
	u8 rnr_retries;
};

void shca_recovery_init(struct shca_recovery *recovery);

static inline u32 shca_recovery_window(const struct shca_recovery *recovery)
{
	return recovery->window / 8;
}

/* Packet @psn leaves for the first time. */
void shca_recovery_sent(struct shca_recovery *recovery, u32 psn);
/* @packets more are acknowledged: now all before @psn. */
void shca_recovery_progress(struct shca_recovery *recovery, u32 packets, u32 psn);
/* Packets are acknowledged that have not been sent again yet, so they were never lost. */
void shca_recovery_false_alarm(struct shca_recovery *recovery);
/* The peer has reported a gap. */
void shca_recovery_loss(struct shca_recovery *recovery);

/* Starts a period of the timer and returns its length. @timeout is the QP's, not 0. */
u64 shca_recovery_begin_period(struct shca_recovery *recovery, u8 timeout);

enum shca_verdict {
	SHCA_KEEP_WAITING,
	/* Send again, before the QP's timeout and at no cost in retries. */
	SHCA_RETRY_EARLY,
	SHCA_RETRY,
	SHCA_GIVE_UP,
};

/* The period has ended with packets still unacknowledged. */
enum shca_verdict shca_recovery_end_period(struct shca_recovery *recovery, u8 timeout,
					   u8 retry_cnt);

/* The peer is not ready. Returns how long to wait, or 0 to give up. */
u64 shca_recovery_not_ready(struct shca_recovery *recovery, u8 rnr_timer, u8 rnr_retry);

#endif
