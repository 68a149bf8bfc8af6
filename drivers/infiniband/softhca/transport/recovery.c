// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/ktime.h>
#include <linux/minmax.h>

#include "recovery.h"

#define MIN_WINDOW	(4 * 8)
#define FIRST_WINDOW	(128 * 8)
#define MAX_WINDOW	(2048 * 8)

/* A software peer waits for a CPU, and on a busy machine for long. */
#define MIN_LATENESS_NS	NSEC_PER_MSEC
#define MAX_LATENESS_NS	(64 * NSEC_PER_MSEC)
/* About 4 ms: a shorter timeout would end a QP whose peer merely waits for a CPU. */
#define MIN_TIMEOUT	10
#define MAX_BACKOFF	16
/* Asking an unready peer more often would only keep it from its CPU. */
#define MIN_RNR_WAIT_NS	(80 * NSEC_PER_USEC)
#define RNR_FOR_EVER	7

void shca_recovery_init(struct shca_recovery *recovery)
{
	*recovery = (struct shca_recovery){
		.window = FIRST_WINDOW,
		.threshold = MAX_WINDOW,
		.lateness_ns = MIN_LATENESS_NS,
	};
}

void shca_recovery_sent(struct shca_recovery *recovery, u32 psn)
{
	if (recovery->sample != SHCA_SAMPLE_WANTED)
		return;

	recovery->sample = SHCA_SAMPLE_TIMING;
	recovery->sample_psn = psn;
	recovery->sample_start_ns = ktime_get_ns();
}

static void peer_answered(struct shca_recovery *recovery)
{
	recovery->progressed = true;
	recovery->silence_ns = 0;
	recovery->retries = 0;
	/* Step by step: on a path slower than the timer, one packet must get to be timed. */
	if (recovery->backoff)
		recovery->backoff--;
}

void shca_recovery_progress(struct shca_recovery *recovery, u32 packets, u32 psn)
{
	u32 growth = recovery->window < recovery->threshold ? packets * 8 : packets;

	recovery->window = min_t(u32, recovery->window + growth, MAX_WINDOW);
	recovery->rnr_retries = 0;
	peer_answered(recovery);

	if (recovery->sample == SHCA_SAMPLE_TIMING && (s32)(psn - recovery->sample_psn) > 0) {
		u64 taken = ktime_get_ns() - recovery->sample_start_ns;

		recovery->round_trip_ns = (3 * (recovery->round_trip_ns ?: taken) + taken) / 4;
		recovery->sample = SHCA_SAMPLE_NONE;
		recovery->backoff = 0;
		recovery->former_window = 0;
		recovery->lateness_ns -= (recovery->lateness_ns - MIN_LATENESS_NS) / 16;
	}
}

void shca_recovery_false_alarm(struct shca_recovery *recovery)
{
	if (!recovery->former_window)
		return;

	recovery->window = recovery->former_window;
	recovery->threshold = recovery->former_threshold;
	recovery->former_window = 0;
	recovery->lateness_ns = min_t(u32, 2 * recovery->lateness_ns, MAX_LATENESS_NS);
}

void shca_recovery_loss(struct shca_recovery *recovery)
{
	recovery->window = max_t(u32, recovery->window / 2, MIN_WINDOW);
	recovery->threshold = recovery->window;
	recovery->former_window = 0;
	/* An answer could now be to either copy of the timed packet. */
	recovery->sample = SHCA_SAMPLE_NONE;
}

static u64 timeout_ns(u8 timeout)
{
	return 4096ULL << max_t(u8, timeout, MIN_TIMEOUT);
}

u64 shca_recovery_begin_period(struct shca_recovery *recovery, u8 timeout)
{
	u64 expected = 2 * recovery->round_trip_ns + recovery->lateness_ns;

	if (recovery->sample == SHCA_SAMPLE_NONE)
		recovery->sample = SHCA_SAMPLE_WANTED;
	recovery->progressed = false;
	recovery->period_ns = min(expected << recovery->backoff,
				  timeout_ns(timeout) - recovery->silence_ns);
	return recovery->period_ns;
}

enum shca_verdict shca_recovery_end_period(struct shca_recovery *recovery, u8 timeout,
					   u8 retry_cnt)
{
	if (recovery->progressed)
		return SHCA_KEEP_WAITING;

	/* The peer may only be late, so send little until it answers, then regrow quickly. */
	if (!recovery->silence_ns && !recovery->retries) {
		u32 window = recovery->window;

		recovery->former_threshold = recovery->threshold;
		shca_recovery_loss(recovery);
		recovery->former_window = window;
	}
	recovery->window = MIN_WINDOW;
	recovery->sample = SHCA_SAMPLE_NONE;
	recovery->backoff = min(recovery->backoff + 1, MAX_BACKOFF);

	recovery->silence_ns += recovery->period_ns;
	if (recovery->silence_ns < timeout_ns(timeout))
		return SHCA_RETRY_EARLY;

	recovery->silence_ns = 0;
	return recovery->retries++ < retry_cnt ? SHCA_RETRY : SHCA_GIVE_UP;
}

/* From 10 us at code 1 the wait doubles every second step. Code 0 is the longest. */
static u64 rnr_wait_ns(u8 code)
{
	const u64 unit = 10 * NSEC_PER_USEC;

	if (code == 1)
		return unit;
	code = code ?: 32;
	return (code % 2 ? unit * 3 / 2 : unit) << code / 2;
}

u64 shca_recovery_not_ready(struct shca_recovery *recovery, u8 rnr_timer, u8 rnr_retry)
{
	if (rnr_retry != RNR_FOR_EVER && recovery->rnr_retries++ >= rnr_retry)
		return 0;

	peer_answered(recovery);
	/* All that follows the refused packet is sent in vain as well. */
	shca_recovery_loss(recovery);
	return max_t(u64, rnr_wait_ns(rnr_timer), MIN_RNR_WAIT_NS);
}
