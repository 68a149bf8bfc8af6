// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Draining a send queue, flushing under load, and what a watcher sees. See lib/pair.h. */

#include <pthread.h>
#include <sched.h>

#include "lib/pair.h"

#define ROUNDS		20
#define PER_ROUND	60

static void drain(bool notify)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = notify };

	CHECK_EQ(ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
}

static struct ibv_qp_attr query(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQ(ibv_query_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT, &init), 0);
	return attr;
}

TEST(sqd_finishes_what_has_begun_and_holds_the_rest)
{
	struct ibv_qp_attr change = { .qp_state = IBV_QPS_SQD, .timeout = 19 };
	uint64_t refusals;

	pair_connect();
	fill_pattern(a.bytes, 2000, 1);
	refusals = end_counter(&b, "rnr_naks_sent");
	end_send(&a, IBV_WR_SEND, 0, 1000);
	end_await_counter(&b, "rnr_naks_sent", refusals + 1);
	drain(true);
	end_send(&a, IBV_WR_RDMA_WRITE, 1000, 1000);
	end_expect_no_event(&a);
	CHECK(query().sq_draining);

	end_receive(&b, 0, 1000);
	end_expect_event(&a, IBV_EVENT_SQ_DRAINED, a.qp);
	CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, 0);
	CHECK(query().qp_state == IBV_QPS_SQD && !query().sq_draining);
	CHECK_EQ(ibv_modify_qp(a.qp, &change, IBV_QP_STATE | IBV_QP_TIMEOUT), 0);
	CHECK_EQ(query().timeout, 19);
	/* It still responds. */
	end_send(&b, IBV_WR_RDMA_WRITE, 0, 8);
	EXPECT_WC(b.send_cq, IBV_WC_SUCCESS);
	expect_no_completion(a.send_cq, 20);
	CHECK(all_zero(b.bytes + 1000, 1000));

	end_set_state(&a, IBV_QPS_RTS);
	CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, 1000);
	CHECK_BYTES(b.bytes, a.bytes, 2000);
	end_expect_no_event(&a);
}

TEST(an_idle_queue_is_drained_at_once)
{
	const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		options.type = types[i];
		pair_connect();
		drain(false);
		end_expect_no_event(&a);
		end_set_state(&a, IBV_QPS_RTS);
		end_expect_delivery(&a, 100);

		drain(true);
		end_expect_event(&a, IBV_EVENT_SQ_DRAINED, a.qp);
		end_send(&a, IBV_WR_SEND, 0, 8);
		expect_no_completion(a.send_cq, 20);
		end_set_state(&a, IBV_QPS_ERR);
		EXPECT_WC(a.send_cq, IBV_WC_WR_FLUSH_ERR);
	}
}

static int posted;

static void *post_a_round(void *receives)
{
	for (int i = 0; i < PER_ROUND; i++) {
		end_send(&a, IBV_WR_RDMA_WRITE, i, 8);
		if (receives)
			end_receive(&a, i, 8);
		__atomic_store_n(&posted, i + 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

TEST(requests_that_race_with_an_error_complete_once_each)
{
	/* The stock provider does not tell the kernel of receives. */
	void *receives;

	pair_connect();
	receives = has_stock_provider(a.context) ? NULL : &a;
	for (int round = 0; round < ROUNDS; round++) {
		enum ibv_wc_status status = IBV_WC_SUCCESS;
		pthread_t poster;

		posted = 0;
		CHECK_EQ(pthread_create(&poster, NULL, post_a_round, receives), 0);
		while (__atomic_load_n(&posted, __ATOMIC_RELAXED) < round * PER_ROUND / ROUNDS)
			sched_yield();
		end_set_state(&a, IBV_QPS_ERR);
		CHECK_EQ(pthread_join(poster, NULL), 0);

		for (int i = 0; i < PER_ROUND; i++) {
			struct ibv_wc wc = next_completion(a.send_cq);

			CHECK_EQ(wc.wr_id, i);
			if (wc.status)
				status = IBV_WC_WR_FLUSH_ERR;
			CHECK_EQ(wc.status, status);
			if (receives)
				CHECK_EQ(EXPECT_WC(a.recv_cq, IBV_WC_WR_FLUSH_ERR).wr_id, i);
		}
		expect_no_completion(a.send_cq, 2);
		expect_no_completion(a.recv_cq, 0);
		pair_reconnect();
	}
}

#define LARGEST		70001

/* Sizes at which a copy may store its tail first, or is cut into packets and bursts. */
static const uint32_t sizes[] = { 2, 15, 63, 200, 1024, 1025, 5000, 65536, LARGEST };
static const enum ibv_wr_opcode operations[] = {
	IBV_WR_RDMA_WRITE, IBV_WR_SEND, IBV_WR_RDMA_READ,
};

#define MESSAGES	(6 * ARRAY_SIZE(sizes) * ARRAY_SIZE(operations))
#define SIZE_OF(n)	sizes[(n) % ARRAY_SIZE(sizes)]
#define OPCODE_OF(n)	operations[(n) / ARRAY_SIZE(sizes) % ARRAY_SIZE(operations)]

static size_t watched;

static void *watch_last_bytes(void *unused)
{
	for (size_t n = 0; n < MESSAGES; n++) {
		uint8_t *bytes = (OPCODE_OF(n) == IBV_WR_RDMA_READ ? a : b).bytes + LARGEST;
		uint32_t size = SIZE_OF(n);

		memset(bytes, 0, size);
		__atomic_store_n(&watched, n + 1, __ATOMIC_RELEASE);
		for (int spins = 1; !__atomic_load_n(&bytes[size - 1], __ATOMIC_ACQUIRE); spins++)
			if (spins % 100000 == 0)
				sched_yield();
		/* Backwards, since a late byte is likely to be near the end. */
		CHECK(!memrchr(bytes, 0, size));
	}
	return NULL;
}

TEST(the_last_byte_is_the_last_to_be_seen)
{
	pthread_t watcher;

	options.bytes = 2 * LARGEST;
	pair_connect();
	memset(a.bytes, 1, LARGEST);
	memset(b.bytes, 1, LARGEST);
	CHECK_EQ(pthread_create(&watcher, NULL, watch_last_bytes, NULL), 0);
	for (size_t n = 0; n < MESSAGES; n++) {
		bool read = OPCODE_OF(n) == IBV_WR_RDMA_READ;
		struct ibv_sge sge = end_sge(&a, read ? LARGEST : 0, SIZE_OF(n));
		struct ibv_send_wr wr = end_request(&a, OPCODE_OF(n), &sge);

		wr.wr.rdma.remote_addr = (uintptr_t)b.bytes + (read ? 0 : LARGEST);
		while (__atomic_load_n(&watched, __ATOMIC_ACQUIRE) <= n)
			sched_yield();
		if (wr.opcode == IBV_WR_SEND)
			end_receive(&b, LARGEST, LARGEST);
		CHECK_EQ(end_perform(&a, &wr), IBV_WC_SUCCESS);
	}
	CHECK_EQ(pthread_join(watcher, NULL), 0);
}
