// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the provider does by itself: refusals, ibv_wr_*(), extended polling, threads. */
#include <endian.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "lib/pair.h"

#define THREADS		4
#define PER_THREAD	2000
#define IMMEDIATE	htobe32(0x01020304)

#define SEND_OPS	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_OPS		(SEND_OPS | IBV_QP_EX_WITH_RDMA_WRITE | \
			 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ)

/* Connects the pair, with an extended QP at end a. */
static struct ibv_qp_ex *connect_extended(uint64_t ops)
{
	struct ibv_qp_ex *qp;

	options.sge = 2;
	pair_create();
	CHECK(!ibv_qp_to_qp_ex(a.qp));
	a.qp = CHECK(try_extended_qp(ops));
	end_bring_to(&a, IBV_QPS_RTS);
	end_bring_to(&b, IBV_QPS_RTS);
	fill_pattern(a.bytes, options.bytes, 1);
	qp = CHECK(ibv_qp_to_qp_ex(a.qp));
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void expect_sent(uint64_t wr_id, enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc = EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);

	CHECK_EQ(wc.wr_id, wr_id);
	CHECK_EQ(wc.opcode, opcode);
}

static void expect_received(uint32_t length, bool immediate)
{
	struct ibv_wc wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);

	CHECK_EQ(wc.byte_len, length);
	CHECK_EQ(!!(wc.wc_flags & IBV_WC_WITH_IMM), immediate);
	CHECK(!immediate || wc.imm_data == IMMEDIATE);
}

TEST(one_batch_of_every_operation_and_setter)
{
	struct ibv_qp_ex *qp = connect_extended(RC_OPS);
	struct ibv_data_buf pieces[] = { { a.bytes + 100, 3 }, { a.bytes + 103, 17 } };
	struct ibv_sge list[] = { end_sge(&a, 200, 7), end_sge(&a, 207, 23) };
	uint64_t remote = (uintptr_t)b.bytes;

	end_receive(&b, 0, 100);
	end_receive(&b, 100, 100);
	end_receive(&b, 0, 0);
	fill_pattern(b.bytes + 400, 50, 2);

	ibv_wr_start(qp);
	qp->wr_id = 0;
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, a.bytes, 10);
	qp->wr_id++;
	ibv_wr_send_imm(qp, IMMEDIATE);
	ibv_wr_set_inline_data_list(qp, 2, pieces);
	qp->wr_id++;
	ibv_wr_rdma_write(qp, b.mr->rkey, remote + 200);
	ibv_wr_set_sge_list(qp, 2, list);
	qp->wr_id++;
	ibv_wr_rdma_write_imm(qp, b.mr->rkey, remote + 300, IMMEDIATE);
	ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.bytes + 300, 40);
	qp->wr_id++;
	ibv_wr_rdma_read(qp, b.mr->rkey, remote + 400);
	ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.bytes + 400, 50);
	CHECK_EQ(ibv_wr_complete(qp), 0);

	for (int i = 0; i < 5; i++) {
		expect_sent(i, i < 2 ? IBV_WC_SEND : i < 4 ? IBV_WC_RDMA_WRITE : IBV_WC_RDMA_READ);
		CHECK_BYTES(b.bytes + 100 * i, a.bytes + 100 * i, 10 * (i + 1));
		CHECK_EQ(b.bytes[110 * i + 10], 0);
	}
	expect_received(10, false);
	expect_received(20, true);
	expect_received(40, true);
}

TEST(an_aborted_or_refused_batch_posts_nothing)
{
	struct ibv_qp_ex *qp = connect_extended(RC_OPS);

	CHECK_NULL(try_extended_qp(IBV_QP_EX_WITH_TSO), EOPNOTSUPP);
	end_receive(&b, 0, 100);

	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_abort(qp);

	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, a.bytes, a.cap.max_inline_data + 1);
	ibv_wr_send(qp);
	CHECK_EQ(ibv_wr_complete(qp), EINVAL);

	ibv_wr_start(qp);
	for (uint32_t i = 0; i <= a.cap.max_send_wr; i++)
		ibv_wr_send(qp);
	CHECK_EQ(ibv_wr_complete(qp), ENOMEM);

	ibv_wr_start(qp);
	CHECK_EQ(ibv_wr_complete(qp), 0);

	/* The slot has held inline data, of which nothing may remain. */
	ibv_wr_start(qp);
	qp->wr_id = 9;
	ibv_wr_send(qp);
	CHECK_EQ(ibv_wr_complete(qp), 0);
	expect_sent(9, IBV_WC_SEND);
	expect_received(0, false);
}

TEST(a_datagram_needs_its_own_address)
{
	struct ibv_qp_ex *qp;

	options.type = IBV_QPT_UD;
	options.depth = 1;
	qp = connect_extended(SEND_OPS);
	CHECK_NULL(try_extended_qp(IBV_QP_EX_WITH_RDMA_WRITE), EOPNOTSUPP);

	/* Every slot gets to hold an address. */
	for (uint32_t i = 0; i <= a.cap.max_send_wr; i++) {
		end_receive(&b, 0, 100);
		ibv_wr_start(qp);
		ibv_wr_send_imm(qp, IMMEDIATE);
		ibv_wr_set_ud_addr(qp, a.ah, b.qp->qp_num, PAIR_QKEY);
		ibv_wr_set_inline_data(qp, a.bytes, 8);
		CHECK_EQ(ibv_wr_complete(qp), 0);
		expect_sent(0, IBV_WC_SEND);
		expect_received(PAIR_GRH + 8, true);
	}
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	CHECK_EQ(ibv_wr_complete(qp), 0);
	CHECK(next_completion(a.send_cq).status != IBV_WC_SUCCESS);
}

TEST(a_list_is_posted_up_to_its_first_bad_request)
{
	struct ibv_send_wr good, wrong[4], *bad;
	struct ibv_sge sge, big;

	options.type = IBV_QPT_UC;
	pair_connect();
	sge = end_sge(&a, 8, 8);
	big = end_sge(&a, 0, a.cap.max_inline_data + 1);
	good = end_request(&a, IBV_WR_RDMA_WRITE, &sge);
	wrong[0] = end_request(&a, IBV_WR_RDMA_READ, &big);
	wrong[1] = end_request(&a, 200, &big);
	wrong[2] = end_request(&a, IBV_WR_SEND, &big);
	wrong[2].send_flags |= IBV_SEND_INLINE;
	wrong[3] = end_request(&a, IBV_WR_SEND, &big);
	wrong[3].num_sge = a.cap.max_send_sge + 1;

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		good.next = &wrong[i];
		CHECK_EQ(ibv_post_send(a.qp, &good, &bad), EINVAL);
		CHECK(bad == &wrong[i]);
		expect_sent(8, IBV_WC_RDMA_WRITE);
	}
	expect_no_completion(a.send_cq, 20);
}

TEST(early_and_surplus_requests_are_refused)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND, .wr_id = 1 }, *bad_send;
	struct ibv_recv_wr recv = {}, *bad_recv;

	pair_create();
	CHECK_EQ(ibv_post_recv(a.qp, &recv, &bad_recv), EINVAL);
	end_bring_to(&a, IBV_QPS_RTR);
	CHECK_EQ(ibv_post_send(a.qp, &send, &bad_send), EINVAL);
	CHECK(bad_send == &send && bad_recv == &recv);

	/* The peer is not ready, so nothing leaves either queue. */
	end_bring_to(&a, IBV_QPS_RTS);
	send.wr_id = 2;
	send.next = &send;
	recv.next = &recv;
	CHECK_EQ(ibv_post_send(a.qp, &send, &bad_send), ENOMEM);
	CHECK_EQ(ibv_post_recv(a.qp, &recv, &bad_recv), ENOMEM);

	end_set_state(&a, IBV_QPS_ERR);
	for (uint32_t i = 0; i < a.cap.max_send_wr; i++)
		CHECK_EQ(next_completion(a.send_cq).wr_id, 2);
	for (uint32_t i = 0; i < a.cap.max_recv_wr; i++)
		EXPECT_WC(a.recv_cq, IBV_WC_WR_FLUSH_ERR);
	expect_no_completion(a.send_cq, 20);
	expect_no_completion(a.recv_cq, 0);
}

TEST(extended_polling_consumes_what_it_has_shown)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 4,
		.wc_flags = IBV_WC_EX_WITH_TM_INFO,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
	};
	struct ibv_poll_cq_attr poll = {};
	struct ibv_cq_ex *cq;

	pair_create();
	CHECK_NULL(ibv_create_cq_ex(a.context, &attr), EOPNOTSUPP);
	attr.wc_flags = IBV_WC_STANDARD_FLAGS;
	cq = CHECK(ibv_create_cq_ex(a.context, &attr));
	a.recv_cq = ibv_cq_ex_to_cq(cq);
	a.qp = CHECK(try_extended_qp(0));
	end_bring_to(&a, IBV_QPS_RTS);
	end_bring_to(&b, IBV_QPS_RTS);

	for (int round = 0; round < 5; round++) {
		CHECK_EQ(ibv_start_poll(cq, &poll), ENOENT);
		for (int i = 0; i < 3; i++) {
			end_receive(&a, i, 100);
			end_send(&b, IBV_WR_SEND, 0, 10 + i);
			EXPECT_WC(b.send_cq, IBV_WC_SUCCESS);
		}
		CHECK_EQ(ibv_start_poll(cq, &poll), 0);
		CHECK_EQ(cq->wr_id, 0);
		ibv_end_poll(cq);

		CHECK_EQ(ibv_start_poll(cq, &poll), 0);
		CHECK_EQ(ibv_wc_read_byte_len(cq), 11);
		CHECK_EQ(ibv_next_poll(cq), 0);
		CHECK_EQ(ibv_wc_read_byte_len(cq), 12);
		CHECK_EQ(ibv_wc_read_qp_num(cq), a.qp->qp_num);
		CHECK_EQ(ibv_next_poll(cq), ENOENT);
		ibv_end_poll(cq);
	}
}

static unsigned int tickets, completed;
static uint8_t times_completed[THREADS * PER_THREAD];

/* Any thread may find any thread's completions. */
static void reap(void)
{
	struct ibv_wc wc[8];
	int found = ibv_poll_cq(a.send_cq, ARRAY_SIZE(wc), wc);

	for (int i = 0; i < found; i++) {
		CHECK_EQ(wc[i].status, IBV_WC_SUCCESS);
		CHECK_EQ(__atomic_add_fetch(&times_completed[wc[i].wr_id], 1, __ATOMIC_RELAXED), 1);
	}
	__atomic_add_fetch(&completed, found, __ATOMIC_RELAXED);
	if (!found)
		sched_yield();
}

static void *write_bytes(void *unused)
{
	for (int i = 0; i < PER_THREAD; i++) {
		unsigned int ticket = __atomic_fetch_add(&tickets, 1, __ATOMIC_RELAXED);

		while (ticket >= __atomic_load_n(&completed, __ATOMIC_RELAXED) + a.cap.max_send_wr)
			reap();
		end_send(&a, IBV_WR_RDMA_WRITE, ticket, 1);
	}
	return NULL;
}

TEST(threads_share_a_qp_and_a_cq_that_is_resized)
{
	pthread_t threads[THREADS];

	pair_connect();
	fill_pattern(a.bytes, sizeof(times_completed), 3);
	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, write_bytes, NULL), 0);
	for (int i = 0; i < 20; i++)
		CHECK_EQ(ibv_resize_cq(a.send_cq, 64 << i % 4), 0);
	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
	while (completed < sizeof(times_completed))
		reap();
	CHECK_BYTES(b.bytes, a.bytes, sizeof(times_completed));
}

static bool acknowledged;

static void *acknowledge_late(void *cq)
{
	usleep(100000);
	acknowledged = true;
	ibv_ack_cq_events(cq, 1);
	return NULL;
}

/* Leaves one event of b's receive CQ read, but not acknowledged. */
static void exchange_with_event(void)
{
	struct ibv_cq *cq;
	void *unused;

	CHECK_EQ(ibv_req_notify_cq(b.recv_cq, 0), 0);
	end_receive(&b, 0, 8);
	end_send(&a, IBV_WR_SEND, 0, 8);
	CHECK_EQ(ibv_get_cq_event(b.channel, &cq, &unused), 0);
	CHECK(cq == b.recv_cq);
	expect_received(8, false);
}

TEST(destroying_waits_for_acknowledgements)
{
	pthread_t thread;

	pair_connect();
	exchange_with_event();
	CHECK_EQ(ibv_destroy_qp(b.qp), 0);
	CHECK_EQ(pthread_create(&thread, NULL, acknowledge_late, b.recv_cq), 0);
	CHECK_EQ(ibv_destroy_cq(b.recv_cq), 0);
	CHECK(acknowledged);
}

TEST(verbs_go_on_after_giving_up_root)
{
	pair_connect();
	CHECK_EQ(setuid(65534), 0);
	exchange_with_event();
	CHECK_EQ(ibv_destroy_qp(a.qp), 0);
}

TEST(objects_of_a_removed_adapter_can_be_destroyed)
{
	pair_connect();
	exchange_with_event();
	ibv_ack_cq_events(b.recv_cq, 1);
	test_shell("rdma link delete %s", test_arg(2));

	CHECK_NULL(ibv_alloc_pd(b.context), EIO);
	CHECK_EQ(ibv_destroy_qp(b.qp), 0);
	CHECK_EQ(ibv_destroy_cq(b.recv_cq), 0);
	CHECK_EQ(ibv_dereg_mr(b.mr), 0);
	/* In any order. */
	CHECK_EQ(ibv_destroy_cq(a.send_cq), 0);
	CHECK_EQ(ibv_destroy_qp(a.qp), 0);
	CHECK_EQ(ibv_close_device(b.context), 0);
}
