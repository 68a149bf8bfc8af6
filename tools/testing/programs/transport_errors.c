// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What must fail does, with the right status, and harms nothing. Arguments: see lib/pair.h. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <rdma/softhca-abi.h>

#include "lib/pair.h"

static void expect_traffic(void)
{
	end_receive(&b, 0, 100);
	end_send(&a, IBV_WR_SEND, 0, 10);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
}

/* Both a WRITE and a READ of that range of the peer's are refused. */
static void expect_no_access(uint64_t addr, uint32_t length, uint32_t rkey)
{
	const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };
	struct ibv_sge sge = end_sge(&a, 0, length);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct ibv_send_wr wr = end_request(&a, opcodes[i], &sge);

		memset(a.bytes, 0xaa, length);
		wr.wr.rdma.remote_addr = addr;
		wr.wr.rdma.rkey = rkey;
		end_post(&a, &wr);
		EXPECT_WC(a.send_cq, IBV_WC_REM_ACCESS_ERR);
		CHECK_EQ(end_next_event(&b), IBV_EVENT_QP_ACCESS_ERR);
		CHECK_EQ(end_state(&a), IBV_QPS_ERR);
		CHECK_EQ(end_state(&b), IBV_QPS_ERR);
		CHECK(!memchr(a.bytes, 0, length) && all_zero(b.bytes, options.bytes));
		pair_reconnect();
	}
}

TEST(a_key_opens_its_own_range_alone)
{
	uintptr_t start;

	pair_connect();
	start = (uintptr_t)b.bytes;
	expect_no_access(start, 8, b.mr->rkey ^ 1);
	expect_no_access(start, 8, 0);
	expect_no_access(start - 1, 8, b.mr->rkey);
	expect_no_access(start + options.bytes - 4999, 5000, b.mr->rkey);
	expect_no_access(UINT64_MAX - 3, 8, b.mr->rkey);
	expect_traffic();
}

TEST(a_key_needs_the_right_its_pd_and_its_region)
{
	struct ibv_mr *mr;
	uint32_t rkey;

	pair_connect();
	mr = CHECK(ibv_reg_mr(b.pd, b.bytes, 100, IBV_ACCESS_LOCAL_WRITE));
	expect_no_access((uintptr_t)b.bytes, 8, mr->rkey);

	mr = CHECK(ibv_reg_mr(CHECK(ibv_alloc_pd(b.context)), b.bytes, 100, ACCESS_ALL));
	expect_no_access((uintptr_t)b.bytes, 8, mr->rkey);

	mr = CHECK(ibv_reg_mr(b.pd, b.bytes, 100, ACCESS_ALL));
	rkey = mr->rkey;
	CHECK_EQ(ibv_dereg_mr(mr), 0);
	expect_no_access((uintptr_t)b.bytes, 8, rkey);
}

TEST(a_qp_without_remote_access_refuses)
{
	options.access = 0;
	pair_connect();
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 8);
	EXPECT_WC(a.send_cq, IBV_WC_REM_INV_REQ_ERR);
	CHECK_EQ(end_next_event(&b), IBV_EVENT_QP_REQ_ERR);
	pair_reconnect();
	end_send(&a, IBV_WR_RDMA_READ, 0, 8);
	EXPECT_WC(a.send_cq, IBV_WC_REM_INV_REQ_ERR);
}

TEST(a_bad_local_key_fails_in_its_turn)
{
	struct ibv_send_wr wr[3];
	struct ibv_sge sge[3];

	pair_connect();
	for (int i = 0; i < 3; i++) {
		sge[i] = end_sge(&a, i, 8);
		wr[i] = end_request(&a, IBV_WR_RDMA_WRITE, &sge[i]);
		wr[i].next = i < 2 ? &wr[i + 1] : NULL;
	}
	sge[1].lkey ^= 1;
	wr[1].send_flags = 0;
	wr[2].send_flags = 0;
	end_post(&a, wr);
	CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, 0);
	CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_LOC_PROT_ERR).wr_id, 1);
	CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 2);
}

TEST(memory_that_is_not_writable_takes_nothing)
{
	pair_connect();
	memset(a.bytes, 1, 100);
	b.mr = CHECK(ibv_reg_mr(b.pd, b.bytes, 100, 0));
	end_receive(&b, 0, 100);
	end_send(&a, IBV_WR_SEND, 0, 100);
	EXPECT_WC(b.recv_cq, IBV_WC_LOC_PROT_ERR);
	EXPECT_WC(a.send_cq, IBV_WC_REM_OP_ERR);

	pair_reconnect();
	end_send(&b, IBV_WR_RDMA_READ, 0, 100);
	EXPECT_WC(b.send_cq, IBV_WC_LOC_PROT_ERR);
	CHECK(all_zero(b.bytes, 100));
}

TEST(too_short_a_receive_is_a_length_error)
{
	pair_connect();
	memset(a.bytes, 1, 3000);
	end_receive(&b, 0, 2999);
	end_receive(&b, 5000, 3000);
	end_send(&a, IBV_WR_SEND, 0, 3000);
	EXPECT_WC(b.recv_cq, IBV_WC_LOC_LEN_ERR);
	EXPECT_WC(b.recv_cq, IBV_WC_WR_FLUSH_ERR);
	EXPECT_WC(a.send_cq, IBV_WC_REM_INV_REQ_ERR);
	CHECK_EQ(b.bytes[2999], 0);
}

TEST(ends_that_disagree_on_the_mtu_fail)
{
	pair_create();
	end_bring_to(&a, IBV_QPS_RTS);
	options.mtu = IBV_MTU_512;
	end_bring_to(&b, IBV_QPS_RTS);
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 3000);
	EXPECT_WC(a.send_cq, IBV_WC_REM_INV_REQ_ERR);
}

TEST(rnr_retries_run_out)
{
	uint64_t refusals;
	int64_t start;

	options.rnr_retry = 2;
	options.min_rnr_timer = 22;
	pair_connect();
	refusals = end_counter(&b, "rnr_naks_sent");
	start = test_now_ms();
	end_send(&a, IBV_WR_SEND, 0, 8);
	EXPECT_WC(a.send_cq, IBV_WC_RNR_RETRY_EXC_ERR);
	/* Code 22 is 20.48 ms. */
	CHECK(test_now_ms() - start >= 2 * 20);
	CHECK(end_counter(&b, "rnr_naks_sent") >= refusals + 3);
}

TEST(a_silent_peer_uses_up_the_retries)
{
	uint64_t timeouts;
	int64_t start;

	options.timeout = 13;
	options.retry_cnt = 2;
	pair_connect();
	CHECK_EQ(ibv_destroy_qp(b.qp), 0);
	timeouts = end_counter(&a, "ack_timeouts");
	start = test_now_ms();
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 8);
	end_send(&a, IBV_WR_RDMA_WRITE, 8, 8);
	EXPECT_WC(a.send_cq, IBV_WC_RETRY_EXC_ERR);
	/* Three tries of 4.096 us << 13 */
	CHECK(test_now_ms() - start >= 100);
	EXPECT_WC(a.send_cq, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(end_counter(&a, "ack_timeouts"), timeouts + 3);
}

TEST(a_late_peer_is_reached_and_told)
{
	uint64_t drops;

	pair_create();
	end_bring_to(&a, IBV_QPS_RTS);
	drops = end_counter(&b, "drop_no_qp");
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 8);
	end_await_counter(&b, "drop_no_qp", drops + 1);
	end_bring_to(&b, IBV_QPS_RTR);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	CHECK_EQ(end_next_event(&b), IBV_EVENT_COMM_EST);
}

TEST(a_connected_qp_hears_its_peer_alone)
{
	uint64_t drops;

	pair_create();
	end_bring_to(&a, IBV_QPS_RTS);
	/* B takes A for someone at B's own default GID. */
	b.gid_index = 0;
	CHECK_EQ(ibv_query_gid(b.context, 1, 0, &a.gid), 0);
	end_bring_to(&b, IBV_QPS_RTS);
	drops = end_counter(&b, "drop_wrong_peer");
	memset(a.bytes, 1, 8);
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 8);
	end_await_counter(&b, "drop_wrong_peer", drops + 1);
	CHECK(all_zero(b.bytes, 8));
}

TEST(each_request_is_flushed_once)
{
	pair_connect();
	end_receive(&a, 1, 8);
	end_send(&a, IBV_WR_SEND, 1, 8);
	end_set_state(&a, IBV_QPS_ERR);
	end_receive(&a, 2, 8);
	end_send(&a, IBV_WR_SEND, 2, 8);
	for (int id = 1; id <= 2; id++) {
		CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_WR_FLUSH_ERR).wr_id, id);
		CHECK_EQ(EXPECT_WC(a.recv_cq, IBV_WC_WR_FLUSH_ERR).wr_id, id);
	}
	expect_no_completion(a.send_cq, 20);
	expect_no_completion(a.recv_cq, 0);
}

TEST(a_reset_forgets_what_was_posted)
{
	pair_connect();
	end_send(&a, IBV_WR_SEND, 1, 8);
	end_receive(&a, 1, 8);
	pair_reconnect();
	expect_traffic();
	end_set_state(&a, IBV_QPS_ERR);
	expect_no_completion(a.send_cq, 20);
	expect_no_completion(a.recv_cq, 0);
}

TEST(a_cq_that_overruns_says_so)
{
	unsigned int events = 0;

	options.cqe = 3;
	pair_connect();
	for (int i = 0; i <= a.send_cq->cqe; i++)
		end_send(&a, IBV_WR_RDMA_WRITE, i, 8);
	events |= 1 << end_next_event(&a);
	events |= 1 << end_next_event(&a);
	CHECK_EQ(events, 1 << IBV_EVENT_CQ_ERR | 1 << IBV_EVENT_QP_FATAL);
}

TEST(resizing_a_cq_keeps_its_entries)
{
	options.cqe = 7;
	pair_connect();
	for (int i = 0; i < 5; i++)
		expect_traffic();
	for (int i = 0; i < 6; i++) {
		end_receive(&b, i, 8);
		end_send(&a, IBV_WR_SEND, 0, 8);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	}
	CHECK_EQ(ibv_resize_cq(b.recv_cq, 5), EINVAL);
	CHECK_EQ(ibv_resize_cq(b.recv_cq, 1000), 0);
	CHECK(b.recv_cq->cqe >= 1000);
	for (int i = 0; i < 6; i++)
		CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).wr_id, i);
	expect_traffic();
}

TEST(attributes_past_their_limits_are_refused)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .min_rnr_timer = 32 };
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC };
	struct ibv_device_attr limits;

	pair_connect();
	CHECK_EQ(ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER), EINVAL);
	attr.qp_state = IBV_QPS_RTR;
	CHECK_EQ(ibv_modify_qp(a.qp, &attr, IBV_QP_STATE), EINVAL);

	CHECK_EQ(ibv_query_device(a.context, &limits), 0);
	CHECK_NULL(ibv_create_cq(a.context, limits.max_cqe + 1, NULL, NULL, 0), EINVAL);
	init.send_cq = a.send_cq;
	init.recv_cq = a.recv_cq;
	init.cap = (struct ibv_qp_cap){ .max_send_wr = limits.max_qp_wr + 1 };
	CHECK_NULL(ibv_create_qp(a.pd, &init), EINVAL);
	init.cap = (struct ibv_qp_cap){ .max_recv_sge = limits.max_sge + 1 };
	CHECK_NULL(ibv_create_qp(a.pd, &init), EINVAL);
	CHECK_NULL(ibv_reg_mr_iova(a.pd, a.bytes, 100, UINT64_MAX - 50, 0), EINVAL);
	expect_traffic();
}

TEST(rings_count_as_locked_memory)
{
	/* Room for one CQ of 4 MiB. */
	const struct rlimit limit = { 6 << 20, 6 << 20 };
	struct ibv_context *context;
	struct ibv_cq *cq;

	CHECK_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	CHECK_EQ(setuid(65534), 0);
	context = open_device(test_arg(0));
	cq = CHECK(ibv_create_cq(context, 65535, NULL, NULL, 0));
	CHECK_NULL(ibv_create_cq(context, 65535, NULL, NULL, 0), ENOMEM);
	CHECK_EQ(ibv_destroy_cq(cq), 0);
	CHECK(ibv_create_cq(context, 65535, NULL, NULL, 0));
}

TEST(datagrams_that_cannot_be_taken_are_counted)
{
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	uint64_t drops;

	options.type = IBV_QPT_UD;
	pair_connect();
	drops = end_counter(&b, "drop_no_buffer");
	end_send(&a, IBV_WR_SEND, 0, 8);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	end_await_counter(&b, "drop_no_buffer", drops + 1);

	drops = end_counter(&b, "drop_qkey");
	end_receive(&b, 0, PAIR_GRH + 8);
	sge = end_sge(&a, 0, 8);
	wr = end_request(&a, IBV_WR_SEND, &sge);
	wr.wr.ud.remote_qkey++;
	end_post(&a, &wr);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	end_await_counter(&b, "drop_qkey", drops + 1);
	expect_no_completion(b.recv_cq, 0);

	/* A key with the top bit set stands for the QP's own. */
	wr.wr.ud.remote_qkey = 0x80010000;
	sge.length = 9;
	end_post(&a, &wr);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	EXPECT_WC(b.recv_cq, IBV_WC_LOC_LEN_ERR);
	expect_traffic();
}

TEST(a_bad_datagram_stops_the_send_queue_alone)
{
	struct ibv_ah_attr where = { .is_global = 1, .port_num = 1 };
	struct ibv_ah *own;

	options.type = IBV_QPT_UD;
	pair_connect();
	end_send(&a, IBV_WR_SEND, 0, 4097);
	EXPECT_WC(a.send_cq, IBV_WC_LOC_LEN_ERR);
	CHECK_EQ(end_state(&a), IBV_QPS_SQE);
	end_receive(&a, 0, 100);
	end_send(&b, IBV_WR_SEND, 0, 8);
	EXPECT_WC(a.recv_cq, IBV_WC_SUCCESS);
	end_set_state(&a, IBV_QPS_RTS);

	own = a.ah;
	where.grh = (struct ibv_global_route){ b.gid, .sgid_index = a.gid_index };
	a.ah = CHECK(ibv_create_ah(CHECK(ibv_alloc_pd(a.context)), &where));
	end_send(&a, IBV_WR_SEND, 0, 8);
	EXPECT_WC(a.send_cq, IBV_WC_LOC_QP_OP_ERR);
	end_set_state(&a, IBV_QPS_RTS);
	a.ah = own;
	expect_traffic();
}

/* Fills every ring of the process with words that are noise, small numbers or real keys. */
static void scribble_on_rings(void)
{
	FILE *maps = CHECK(fopen("/proc/self/maps", "r"));
	uint32_t *word, *end;
	char line[256];
	int rings = 0;

	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "/uverbs") || sscanf(line, "%p-%p", &word, &end) != 2)
			continue;
		for (rings++; word < end; word++) {
			const uint32_t choices[] = {
				random(), random() % 5, random() % 16, 0, 0, a.mr->lkey, b.mr->lkey,
			};

			*word = choices[random() % ARRAY_SIZE(choices)];
		}
	}
	fclose(maps);
	CHECK(rings >= 8);
}

static void ring_doorbell(struct end *end)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
		uint32_t qp_handle, wr_count, sge_count, wqe_size;
	} command = {
		{ IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, sizeof(response) / 4 },
		(uintptr_t)&response, end->qp->handle, 0, 0, sizeof(struct ibv_send_wr),
	};

	CHECK_EQ(write(end->context->cmd_fd, &command, sizeof(command)), sizeof(command));
}

TEST(noise_in_the_rings_harms_their_owner_alone)
{
	options.depth = 7;
	options.cqe = 31;
	pair_connect();
	srandom(1);
	for (int round = 0; round < 30; round++) {
		/* One request waits in the kernel while its entry changes. */
		scribble_on_rings();
		ring_doorbell(&a);
		scribble_on_rings();
		ring_doorbell(&b);
		ring_doorbell(&a);
		pair_reconnect();
	}
	pair_connect();
	expect_traffic();
}
