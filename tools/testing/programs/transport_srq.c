// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. Arguments: see lib/pair.h. */

#include <pthread.h>
#include <unistd.h>
#include <rdma/softhca-abi.h>

#include "lib/pair.h"

#define LARGE		150000
#define MESSAGES	400

static struct end a2, b2;

static void connect_shared(void)
{
	options.shared = true;
	pair_connect();
}

static struct ibv_srq_attr query(void)
{
	struct ibv_srq_attr attr;

	CHECK_EQ(ibv_query_srq(b.srq, &attr), 0);
	return attr;
}

static int modify(int mask, uint32_t value)
{
	struct ibv_srq_attr attr = { .max_wr = value, .srq_limit = value };

	return ibv_modify_srq(b.srq, &attr, mask);
}

/* A message from @from must take the receive @wr_id. */
static void consume(struct end *from, uint64_t wr_id)
{
	struct ibv_wc wc;

	end_send(from, IBV_WR_SEND, 0, 8);
	EXPECT_WC(from->send_cq, IBV_WC_SUCCESS);
	wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
	CHECK_EQ(wc.wr_id, wr_id);
	CHECK_EQ(wc.qp_num, from->peer->qp->qp_num);
}

static void post_receives(int first, int count)
{
	for (int i = first; i < first + count; i++)
		end_receive(&b, i, PAIR_GRH + 8);
}

TEST(qps_of_each_type_take_receives_in_order)
{
	const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_UD };
	struct ibv_recv_wr wr = {}, *bad;

	connect_shared();
	CHECK_EQ(ibv_post_recv(b.qp, &wr, &bad), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		options.type = types[i];
		pair_add(&a2, &b2);
		end_expect_delivery(&a2, 1000);
		post_receives(0, 2);
		consume(&a2, 0);
		options.type = IBV_QPT_RC;
		consume(&a, 1);
	}
}

TEST(long_messages_of_two_qps_keep_to_their_own_receives)
{
	options.bytes = 2 * LARGE;
	connect_shared();
	pair_add(&a2, &b2);
	fill_pattern(a.bytes, options.bytes, 1);
	/* Both wait at the responder, and then go on side by side. */
	end_send(&a, IBV_WR_SEND, 0, LARGE);
	end_send(&a2, IBV_WR_SEND, LARGE, LARGE);
	expect_no_completion(a.send_cq, 20);
	end_receive(&b, 0, LARGE);
	end_receive(&b, LARGE, LARGE);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);

		CHECK_BYTES(b.bytes + wc.wr_id, a.bytes + (wc.qp_num == b.qp->qp_num ? 0 : LARGE),
			    LARGE);
	}
}

TEST(the_limit_gives_one_event_when_fewer_are_left)
{
	connect_shared();
	CHECK_EQ(modify(IBV_SRQ_LIMIT, query().max_wr + 1), EINVAL);
	post_receives(0, 6);
	CHECK_EQ(modify(IBV_SRQ_LIMIT, 4), 0);
	consume(&a, 0);
	consume(&a, 1);
	end_expect_no_event(&b);
	CHECK_EQ(query().srq_limit, 4);

	consume(&a, 2);
	end_expect_event(&b, IBV_EVENT_SRQ_LIMIT_REACHED, b.srq);
	CHECK_EQ(query().srq_limit, 0);
	consume(&a, 3);
	end_expect_no_event(&b);

	CHECK_EQ(modify(IBV_SRQ_LIMIT, 1), 0);
	consume(&a, 4);
	consume(&a, 5);
	end_expect_event(&b, IBV_EVENT_SRQ_LIMIT_REACHED, b.srq);
}

TEST(resizing_keeps_what_was_posted)
{
	struct ibv_recv_wr wr = {}, *bad;
	struct ibv_device_attr device;

	options.depth = 7;
	connect_shared();
	device = device_attributes(b.context).orig_attr;
	CHECK(device.device_cap_flags & IBV_DEVICE_SRQ_RESIZE);
	/* The entries wrap round the end of the ring. */
	post_receives(0, 5);
	for (int i = 0; i < 5; i++)
		consume(&a, i);
	post_receives(0, query().max_wr);
	CHECK_EQ(ibv_post_srq_recv(b.srq, &wr, &bad), ENOMEM);
	CHECK_EQ(query().max_wr, 7);

	CHECK_EQ(modify(IBV_SRQ_MAX_WR, 3), EINVAL);
	CHECK_EQ(modify(IBV_SRQ_MAX_WR, device.max_srq_wr + 1), EINVAL);
	CHECK_EQ(modify(IBV_SRQ_MAX_WR, 100), 0);
	CHECK(query().max_wr >= 100);
	post_receives(7, 93);
	for (int i = 0; i < 98; i++)
		consume(&a, i);
	CHECK_EQ(modify(IBV_SRQ_MAX_WR, 2), 0);
	consume(&a, 98);
	consume(&a, 99);
}

static void *send_numbers(void *unused)
{
	for (int i = 0; i < MESSAGES; i++) {
		end_send(&a, IBV_WR_SEND_WITH_IMM, 0, i);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	}
	return NULL;
}

TEST(resizing_under_traffic_loses_nothing)
{
	pthread_t sender;

	options.min_rnr_timer = 1;
	connect_shared();
	for (int i = 0; i < 20; i++)
		end_receive(&b, i, MESSAGES);
	CHECK_EQ(pthread_create(&sender, NULL, send_numbers, NULL), 0);
	for (int i = 0; i < MESSAGES; i++) {
		struct ibv_wc wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);

		CHECK_EQ(wc.wr_id, i);
		CHECK_EQ(wc.byte_len, i);
		end_receive(&b, i + 20, MESSAGES);
		if (i % 4 == 0)
			CHECK_EQ(modify(IBV_SRQ_MAX_WR, 20 << i % 3), 0);
	}
	CHECK_EQ(pthread_join(sender, NULL), 0);
}

TEST(a_qp_in_error_leaves_the_receives_to_the_others)
{
	connect_shared();
	pair_add(&a2, &b2);
	post_receives(0, 2);
	end_set_state(&b, IBV_QPS_ERR);
	end_expect_event(&b, IBV_EVENT_QP_LAST_WQE_REACHED, b.qp);
	end_set_state(&b, IBV_QPS_ERR);
	post_receives(2, 1);
	end_expect_no_event(&b);
	expect_no_completion(b.recv_cq, 0);

	CHECK_EQ(ibv_destroy_qp(b.qp), 0);
	for (int i = 0; i < 3; i++)
		consume(&a2, i);
	CHECK_EQ(ibv_destroy_srq(b.srq), EBUSY);
	CHECK_EQ(ibv_destroy_qp(b2.qp), 0);
	CHECK_EQ(ibv_destroy_srq(b.srq), 0);
}

TEST(a_receive_that_was_begun_is_flushed_once)
{
	struct ibv_send_wr wr;
	struct ibv_sge sge[2];

	options.bytes = LARGE;
	options.sge = 2;
	connect_shared();
	end_receive(&b, 0, LARGE);
	end_receive(&b, 1, 8);

	/* The message breaks off where its second entry, on demand, has nothing mapped. */
	sge[0] = end_sge(&a, 0, LARGE - 8);
	sge[1] = (struct ibv_sge){ .addr = 4096, .length = 8 };
	sge[1].lkey = CHECK(ibv_reg_mr(a.pd, (void *)4096, 8, IBV_ACCESS_ON_DEMAND))->lkey;
	wr = end_request(&a, IBV_WR_SEND, sge);
	wr.num_sge = 2;
	a.bytes[0] = 1;
	CHECK_EQ(end_perform(&a, &wr), IBV_WC_LOC_PROT_ERR);
	for (int64_t deadline = test_now_ms() + 30000; !b.bytes[0];)
		CHECK(!usleep(1000) && test_now_ms() < deadline);

	end_set_state(&b, IBV_QPS_ERR);
	end_expect_event(&b, IBV_EVENT_QP_LAST_WQE_REACHED, b.qp);
	CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 0);
	expect_no_completion(b.recv_cq, 20);
	pair_reconnect();
	consume(&a, 1);
}

TEST(a_malformed_receive_is_an_error_of_the_srq)
{
	struct ibv_recv_wr wr = { .wr_id = 0x7a7a7a7a7a7a7a7a }, *bad;
	struct softhca_recv_wqe *wqe;
	unsigned int events = 0;

	connect_shared();
	CHECK_EQ(ibv_post_srq_recv(b.srq, &wr, &bad), 0);
	wqe = find_request(wr.wr_id);
	wqe->data.num_sge = 1000;
	end_send(&a, IBV_WR_SEND, 0, 8);
	EXPECT_WC(a.send_cq, IBV_WC_REM_OP_ERR);
	while (!(events & 1 << IBV_EVENT_SRQ_ERR) || !(events & 1 << IBV_EVENT_QP_LAST_WQE_REACHED))
		events |= 1 << end_next_event(&b);
}
