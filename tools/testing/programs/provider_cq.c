// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Timestamps, moderation and size of CQs. Arguments: see lib/pair.h; both ends are on one
 * adapter, so that a request has completed when posting it returns.
 */

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/pair.h"

#define MILLION		1000000
#define LIST		20000
#define WRITES		3000

static void replace_send_cq(struct ibv_cq *cq)
{
	a.send_cq = CHECK(cq);
	end_create_qp(&a);
	pair_reconnect();
}

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return nanoseconds(now);
}

static uint64_t adapter_ticks(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	CHECK_EQ(ibv_query_rt_values_ex(a.context, &values), 0);
	CHECK_EQ(values.comp_mask, IBV_VALUES_MASK_RAW_CLOCK);
	return nanoseconds(values.raw_clock);
}

TEST(a_timestamp_is_the_time_of_completion_on_both_clocks)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 8,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_poll_cq_attr poll = {};
	uint64_t ticks[4], wall[4];
	struct ibv_cq_ex *cq;

	pair_create();
	CHECK_EQ(device_attributes(a.context).hca_core_clock, 1000000);
	CHECK_EQ(device_attributes(a.context).completion_timestamp_mask, UINT64_MAX);
	cq = CHECK(ibv_create_cq_ex(a.context, &attr));
	replace_send_cq(ibv_cq_ex_to_cq(cq));
	for (int i = 0; i < 4; i++) {
		ticks[i] = adapter_ticks();
		wall[i] = clock_ns(CLOCK_REALTIME);
		end_send(&a, IBV_WR_RDMA_WRITE, i, 8);
	}
	CHECK_EQ(ibv_resize_cq(a.send_cq, 100), 0);

	for (int i = 0; i < 3; i++) {
		CHECK_EQ(i ? ibv_next_poll(cq) : ibv_start_poll(cq, &poll), 0);
		CHECK(ibv_wc_read_completion_ts(cq) > ticks[i]);
		CHECK(ibv_wc_read_completion_ts(cq) < ticks[i + 1]);
		CHECK(ibv_wc_read_completion_wallclock_ns(cq) > wall[i]);
		CHECK(ibv_wc_read_completion_wallclock_ns(cq) < wall[i + 1]);
	}
	ibv_end_poll(cq);
}

static bool event_within(int ms)
{
	struct pollfd fd = { a.channel->fd, POLLIN, 0 };
	struct ibv_cq *cq;
	void *unused;

	if (!poll(&fd, 1, ms))
		return false;
	CHECK_EQ(ibv_get_cq_event(a.channel, &cq, &unused), 0);
	ibv_ack_cq_events(cq, 1);
	return true;
}

/* Arms the CQ, and makes that many completions. Returns the time before the first. */
static uint64_t complete_moderated(uint16_t count, uint16_t period, int completions)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { count, period } };
	uint64_t start;

	CHECK_EQ(ibv_modify_cq(a.send_cq, &attr), 0);
	CHECK_EQ(ibv_req_notify_cq(a.send_cq, 0), 0);
	start = clock_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < completions; i++) {
		end_send(&a, IBV_WR_RDMA_WRITE, 0, 8);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	}
	return start;
}

TEST(a_moderated_event_waits_for_its_count_or_its_period)
{
	struct ibv_cq_moderation_caps most;
	uint64_t start;

	pair_create();
	most = device_attributes(a.context).cq_mod_caps;
	CHECK(most.max_cq_count >= 4 && most.max_cq_period >= 1000);
	replace_send_cq(ibv_create_cq(a.context, 16, NULL, a.channel, 0));

	start = complete_moderated(4, most.max_cq_period, 3);
	CHECK(event_within(30000));
	CHECK(clock_ns(CLOCK_MONOTONIC) - start >= most.max_cq_period * 1000ULL);

	complete_moderated(4, most.max_cq_period, 4);
	CHECK(event_within(0));
	CHECK(!event_within(most.max_cq_period / 1000 + 20));

	complete_moderated(0, 0, 1);
	CHECK(event_within(0));

	/* With an event still to come. */
	complete_moderated(4, most.max_cq_period, 1);
	CHECK_EQ(ibv_destroy_qp(a.qp), 0);
	CHECK_EQ(ibv_destroy_cq(a.send_cq), 0);
}

TEST(a_cq_may_ignore_overruns)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 3,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
	};

	pair_create();
	replace_send_cq(ibv_cq_ex_to_cq(ibv_create_cq_ex(a.context, &attr)));
	for (int i = 0; i < 20; i++)
		end_send(&a, IBV_WR_RDMA_WRITE, i, 8);
	end_expect_no_event(&a);
	for (int i = 0; i < a.send_cq->cqe; i++)
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	end_expect_delivery(&a, 8);
}

TEST(a_qp_that_is_reset_or_destroyed_takes_its_completions_along)
{
	struct end a2, b2, a3, b3;
	struct end *ends[] = { &a, &a2, &a3 };

	options.cqe = 15;
	pair_connect();
	pair_add(&a2, &b2);
	pair_add(&a3, &b3);
	/* The entries wrap round the end of the ring. */
	for (int i = 0; i < 10; i++)
		end_expect_delivery(&a, 8);
	for (int i = 0; i < 12; i++)
		end_send(ends[i % 3], IBV_WR_RDMA_WRITE, i, 8);
	end_receive(&a, 0, 8);
	end_set_state(&a, IBV_QPS_ERR);

	end_set_state(&a, IBV_QPS_RESET);
	CHECK_EQ(ibv_destroy_qp(a3.qp), 0);
	for (int i = 1; i < 12; i += 3)
		CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, i);
	expect_no_completion(a.send_cq, 0);
	expect_no_completion(a.recv_cq, 0);
}

/* Flushing is the cheapest way to a completion. */
static void flush_a_million(struct end *end)
{
	struct ibv_recv_wr *rest, *list = CHECK(calloc(LIST, sizeof(*list)));
	int err;

	end_set_state(end, IBV_QPS_ERR);
	for (int i = 0; i < MILLION; i++) {
		list[i % LIST].wr_id = i;
		list[i % LIST].next = (i + 1) % LIST ? &list[i % LIST + 1] : NULL;
		if ((i + 1) % LIST)
			continue;
		/* A worker does the flushing, and the queue may be full meanwhile. */
		for (rest = list; (err = ibv_post_recv(end->qp, rest, &rest)); usleep(1000))
			CHECK_EQ(err, ENOMEM);
	}
}

static bool resized;

static void *write_until_resized(void *count)
{
	int *written = count;

	for (; *written < WRITES || !__atomic_load_n(&resized, __ATOMIC_RELAXED); ++*written) {
		end_send(&a, IBV_WR_RDMA_WRITE, *written % 1000, 8);
		if (*written >= WRITES)
			usleep(3000);
	}
	return NULL;
}

TEST(a_million_completions_survive_resizing_under_traffic)
{
	int written = 0, completed = 0, flushed = 0;
	struct end filler, unused;
	pthread_t writer;

	pair_create();
	a.recv_cq = CHECK(ibv_create_cq(a.context, MILLION + 40000, NULL, NULL, 0));
	replace_send_cq(a.recv_cq);
	options.depth = LIST;
	pair_add(&filler, &unused);
	flush_a_million(&filler);

	CHECK_EQ(pthread_create(&writer, NULL, write_until_resized, &written), 0);
	CHECK_EQ(ibv_resize_cq(a.send_cq, 2 * MILLION), 0);
	CHECK(a.send_cq->cqe >= 2 * MILLION);
	CHECK_EQ(ibv_resize_cq(a.send_cq, MILLION / 2), EINVAL);
	CHECK_EQ(ibv_resize_cq(a.send_cq, MILLION + 40000), 0);
	__atomic_store_n(&resized, true, __ATOMIC_RELAXED);
	CHECK_EQ(pthread_join(writer, NULL), 0);

	/* The two QPs' completions mingle, but each QP's are in order. */
	while (flushed < MILLION || completed < written) {
		struct ibv_wc wc;

		if (!ibv_poll_cq(a.send_cq, 1, &wc))
			wc = next_completion(a.send_cq);
		CHECK_EQ(wc.status, wc.qp_num == a.qp->qp_num ? 0 : IBV_WC_WR_FLUSH_ERR);
		CHECK_EQ(wc.wr_id, wc.status ? flushed++ : completed++ % 1000);
	}
	expect_no_completion(a.send_cq, 20);
}
