// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* When a requester sends again, and when it gives up. */

#include <kunit/test.h>

#include "softhca/transport/recovery.h"

static void silence_lasts_as_long_as_the_attributes_say(struct kunit *test)
{
	for (u8 timeout = 10; timeout <= 31; timeout++) {
		struct shca_recovery recovery;
		int retries = 0, early = 0;
		enum shca_verdict verdict;
		u64 waited = 0;

		shca_recovery_init(&recovery);
		do {
			waited += shca_recovery_begin_period(&recovery, timeout);
			verdict = shca_recovery_end_period(&recovery, timeout, 3);
			retries += verdict == SHCA_RETRY;
			early += verdict == SHCA_RETRY_EARLY;
		} while (verdict != SHCA_GIVE_UP);

		KUNIT_EXPECT_EQ(test, waited, 4 * (4096ULL << timeout));
		KUNIT_EXPECT_EQ(test, retries, 3);
		KUNIT_EXPECT_GT(test, early, 0);
	}
}

static void progress_gives_the_retries_back(struct kunit *test)
{
	struct shca_recovery recovery;

	shca_recovery_init(&recovery);
	for (int round = 0; round < 20; round++) {
		enum shca_verdict verdict;

		do {
			shca_recovery_begin_period(&recovery, 12);
			verdict = shca_recovery_end_period(&recovery, 12, 1);
		} while (verdict == SHCA_RETRY_EARLY);
		KUNIT_ASSERT_EQ(test, verdict, SHCA_RETRY);

		shca_recovery_begin_period(&recovery, 12);
		shca_recovery_progress(&recovery, 1, round);
		KUNIT_ASSERT_EQ(test, shca_recovery_end_period(&recovery, 12, 1), SHCA_KEEP_WAITING);
	}
}

static void the_window_halves_on_loss_and_never_closes(struct kunit *test)
{
	struct shca_recovery recovery;
	u32 before;

	shca_recovery_init(&recovery);
	before = shca_recovery_window(&recovery);
	shca_recovery_loss(&recovery);
	KUNIT_EXPECT_EQ(test, shca_recovery_window(&recovery), before / 2);
	shca_recovery_progress(&recovery, 16, 16);
	KUNIT_EXPECT_EQ(test, shca_recovery_window(&recovery), before / 2 + 2);
	for (int i = 0; i < 40; i++)
		shca_recovery_loss(&recovery);
	KUNIT_EXPECT_GT(test, shca_recovery_window(&recovery), 0);
}

static void a_late_peer_costs_no_window_and_gets_more_time(struct kunit *test)
{
	struct shca_recovery recovery;
	u32 window;
	u64 period;

	shca_recovery_init(&recovery);
	window = shca_recovery_window(&recovery);
	period = shca_recovery_begin_period(&recovery, 14);
	KUNIT_ASSERT_EQ(test, shca_recovery_end_period(&recovery, 14, 7), SHCA_RETRY_EARLY);
	KUNIT_ASSERT_LT(test, shca_recovery_window(&recovery), window);

	shca_recovery_progress(&recovery, 64, 64);
	shca_recovery_false_alarm(&recovery);
	KUNIT_EXPECT_EQ(test, shca_recovery_window(&recovery), window);
	KUNIT_EXPECT_EQ(test, shca_recovery_begin_period(&recovery, 14), 2 * period);

	/* A gap that the peer reports is no false alarm. */
	shca_recovery_loss(&recovery);
	shca_recovery_false_alarm(&recovery);
	KUNIT_EXPECT_EQ(test, shca_recovery_window(&recovery), window / 2);
}

static void rnr_waits_follow_the_specification(struct kunit *test)
{
	static const u32 microseconds[][2] = {
		{ 0, 655360 }, { 7, 120 }, { 12, 640 }, { 13, 960 }, { 30, 327680 }, { 31, 491520 },
	};
	struct shca_recovery recovery;

	shca_recovery_init(&recovery);
	for (int i = 0; i < ARRAY_SIZE(microseconds); i++)
		KUNIT_EXPECT_EQ(test, shca_recovery_not_ready(&recovery, microseconds[i][0], 6),
				microseconds[i][1] * 1000ULL);
	KUNIT_EXPECT_EQ(test, shca_recovery_not_ready(&recovery, 12, 6), 0);
}

static struct kunit_case recovery_cases[] = {
	KUNIT_CASE(silence_lasts_as_long_as_the_attributes_say),
	KUNIT_CASE(progress_gives_the_retries_back),
	KUNIT_CASE(the_window_halves_on_loss_and_never_closes),
	KUNIT_CASE(a_late_peer_costs_no_window_and_gets_more_time),
	KUNIT_CASE(rnr_waits_follow_the_specification),
	{}
};

static struct kunit_suite recovery_suite = { .name = "recovery", .test_cases = recovery_cases };

kunit_test_suite(recovery_suite);
