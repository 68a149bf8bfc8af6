// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Once access has been revoked, not one more byte is read or written, although packets are
 * still on their way. Arguments: see lib/pair.h.
 */

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "lib/pair.h"

#define SIZE		(1 << 20)
#define IN_FLIGHT	4
#define OLD		0x11
#define NEW		0xee

static pthread_t streamer;
static atomic_int completed;

static void *send_until_refused(void *request)
{
	for (int i = 0; i < IN_FLIGHT; i++)
		end_post(&a, request);
	for (; next_completion(a.send_cq).status == IBV_WC_SUCCESS; completed++)
		end_post(&a, request);
	for (int i = 1; i < IN_FLIGHT; i++)
		EXPECT_WC(a.send_cq, IBV_WC_WR_FLUSH_ERR);
	return NULL;
}

static void stream(enum ibv_wr_opcode opcode, uint32_t rkey)
{
	static struct ibv_send_wr wr;
	static struct ibv_sge sge;

	sge = end_sge(&a, 0, SIZE);
	wr = end_request(&a, opcode, &sge);
	wr.wr.rdma.rkey = rkey;
	CHECK_EQ(pthread_create(&streamer, NULL, send_until_refused, &wr), 0);
	while (completed < 2)
		sched_yield();
}

static void start(enum ibv_wr_opcode opcode)
{
	options.bytes = SIZE;
	options.timeout = 15;
	options.retry_cnt = 3;
	pair_connect();
	memset(opcode == IBV_WR_RDMA_READ ? b.bytes : a.bytes, OLD, SIZE);
}

/* The memory is given other bytes, which neither change nor reach @other. */
static void check_untouched(struct end *revoked, const struct end *other)
{
	memset(revoked->bytes, NEW, SIZE);
	CHECK_EQ(pthread_join(streamer, NULL), 0);
	expect_no_completion(a.send_cq, 50);
	CHECK(revoked->bytes[0] == NEW && !memcmp(revoked->bytes, revoked->bytes + 1, SIZE - 1));
	CHECK(!memchr(other->bytes, NEW, SIZE));
}

static void deregister_under(enum ibv_wr_opcode opcode, struct end *end)
{
	start(opcode);
	stream(opcode, b.mr->rkey);
	CHECK_EQ(ibv_dereg_mr(end->mr), 0);
	check_untouched(end, end->peer);
}

static void invalidate_under(enum ibv_wr_opcode opcode)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_mw *window;
	uint32_t rkey;

	start(opcode);
	window = CHECK(ibv_alloc_mw(b.pd, IBV_MW_TYPE_2));
	rkey = ibv_inc_rkey(window->rkey);
	wr.bind_mw.mw = window;
	wr.bind_mw.rkey = rkey;
	wr.bind_mw.bind_info = (struct ibv_mw_bind_info){
		CHECK(ibv_reg_mr(b.pd, b.bytes, SIZE, ACCESS_ALL | IBV_ACCESS_MW_BIND)),
		(uintptr_t)b.bytes, SIZE, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
	};
	CHECK_EQ(end_perform(&b, &wr), IBV_WC_SUCCESS);

	stream(opcode, rkey);
	wr.opcode = IBV_WR_LOCAL_INV;
	wr.invalidate_rkey = rkey;
	CHECK_EQ(end_perform(&b, &wr), IBV_WC_SUCCESS);
	check_untouched(&b, &a);
}

TEST(the_target_of_writes_is_deregistered)
{
	deregister_under(IBV_WR_RDMA_WRITE, &b);
}

TEST(the_source_of_writes_is_deregistered)
{
	deregister_under(IBV_WR_RDMA_WRITE, &a);
}

TEST(the_source_of_reads_is_deregistered)
{
	deregister_under(IBV_WR_RDMA_READ, &b);
}

TEST(the_target_of_reads_is_deregistered)
{
	deregister_under(IBV_WR_RDMA_READ, &a);
}

TEST(a_window_is_invalidated_under_writes)
{
	invalidate_under(IBV_WR_RDMA_WRITE);
}

TEST(a_window_is_invalidated_under_reads)
{
	invalidate_under(IBV_WR_RDMA_READ);
}

/* The two contexts may be on one adapter, whose keys are all in one table. */
TEST(the_key_of_another_context_opens_nothing)
{
	struct ibv_mr *foreign;

	pair_connect();
	foreign = new_region(CHECK(ibv_alloc_pd(open_device(test_arg(2)))), 4096, ACCESS_ALL);
	memset(a.bytes, NEW, 8);
	CHECK_EQ(end_access(&a, IBV_WR_RDMA_WRITE, (uintptr_t)foreign->addr, 8, foreign->rkey),
		 IBV_WC_REM_ACCESS_ERR);
	CHECK(all_zero(foreign->addr, 4096));
}
