// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Atomic operations, atomic write and FLUSH. Arguments: see lib/pair.h. */

#include <sys/mman.h>
#include <unistd.h>
#include <rdma/softhca-abi.h>

#include "lib/pair.h"

#define ADDITIONS		600
#define IN_FLIGHT		16

/* Not in the headers of rdma-core 44. */
#define WR_FLUSH		14
#define WC_FLUSH		8
#define PLACE_GLOBAL		1
#define ACCESS_FLUSH_GLOBAL	(1 << 8)
#define DEVICE_FLUSH_GLOBAL	(1ULL << 38)
#define DEVICE_ATOMIC_WRITE	(1ULL << 40)

static uint64_t *words(struct end *end)
{
	return (uint64_t *)end->bytes;
}

/* On the peer's word 1. Its old value comes to word @into. */
static void post_atomic(enum ibv_wr_opcode opcode, int into, uint64_t compare_add, uint64_t swap)
{
	struct ibv_sge sge = end_sge(&a, into * 8, 8);
	struct ibv_send_wr wr = end_request(&a, opcode, &sge);

	wr.wr.atomic.remote_addr = (uintptr_t)&words(&b)[1];
	wr.wr.atomic.compare_add = compare_add;
	wr.wr.atomic.swap = swap;
	end_post(&a, &wr);
}

static void expect_atomic(enum ibv_wc_opcode opcode, uint64_t before, uint64_t after)
{
	struct ibv_wc wc = EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);

	CHECK_EQ(wc.opcode, opcode);
	CHECK_EQ(wc.byte_len, 8);
	CHECK_EQ(words(&a)[1], before);
	CHECK_EQ(words(&b)[1], after);
	CHECK(!words(&a)[0] && !words(&a)[2] && !words(&b)[0] && !words(&b)[2]);
}

TEST(additions_carry_and_swaps_compare_all_64_bits)
{
	const uint64_t odd = 0x0102030405060708;

	pair_connect();
	CHECK(device_attributes(b.context).orig_attr.atomic_cap != IBV_ATOMIC_NONE);
	words(&b)[1] = UINT32_MAX;
	post_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 1, 77);
	expect_atomic(IBV_WC_FETCH_ADD, UINT32_MAX, 1ULL << 32);
	post_atomic(IBV_WR_ATOMIC_CMP_AND_SWP, 1, 0, odd);
	expect_atomic(IBV_WC_COMP_SWAP, 1ULL << 32, 1ULL << 32);
	post_atomic(IBV_WR_ATOMIC_CMP_AND_SWP, 1, 1ULL << 32, odd);
	expect_atomic(IBV_WC_COMP_SWAP, 1ULL << 32, odd);
	post_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, 1, -odd - 1, 0);
	expect_atomic(IBV_WC_FETCH_ADD, odd, UINT64_MAX);
}

static void expect_refusal(uint64_t address, uint32_t rkey, enum ibv_wc_status status)
{
	CHECK_EQ(end_access(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, address, 8, rkey), status);
	CHECK(all_zero(b.bytes, options.bytes));
	pair_reconnect();
}

TEST(an_atomic_needs_alignment_room_and_rights)
{
	const int without = ACCESS_ALL & ~IBV_ACCESS_REMOTE_ATOMIC;
	uintptr_t start;

	pair_connect();
	start = (uintptr_t)b.bytes;
	/* The stock provider refuses to post this one. */
	if (!has_stock_provider(a.context))
		expect_refusal(start + 4, b.mr->rkey, IBV_WC_REM_INV_REQ_ERR);
	expect_refusal(start + 8, CHECK(ibv_reg_mr(b.pd, b.bytes, 15, ACCESS_ALL))->rkey,
		       IBV_WC_REM_ACCESS_ERR);
	options.access = without;
	expect_refusal(start, CHECK(ibv_reg_mr(b.pd, b.bytes, 8, without))->rkey,
		       IBV_WC_REM_ACCESS_ERR);
	expect_refusal(start, b.mr->rkey, IBV_WC_REM_INV_REQ_ERR);
}

TEST(each_addition_happens_once_and_in_order)
{
	int posted = 0;

	options.psn = 0xffffff - ADDITIONS / 2;
	pair_connect();
	fill_pattern(b.bytes + 32768, 3000, 1);
	for (int done = 0; done < ADDITIONS; done++) {
		/* Reads share the responder's memory of what it has answered. */
		for (; posted < ADDITIONS && posted < done + IN_FLIGHT; posted++) {
			post_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, posted, 3, 0);
			if (posted % 7 == 0)
				end_send(&a, IBV_WR_RDMA_READ, 32768, 3000);
		}
		CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, done * 8);
		CHECK_EQ(words(&a)[done], 3 * done);
		if (done % 7 == 0)
			CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, 32768);
	}
	CHECK_EQ(words(&b)[1], 3 * ADDITIONS);
	CHECK_BYTES(a.bytes + 32768, b.bytes + 32768, 3000);
}

TEST(two_processes_add_to_one_word)
{
	struct { uint64_t unused, sum; uint8_t fetched[2 * ADDITIONS]; } *shared;
	pid_t child;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	CHECK(shared != MAP_FAILED);
	child = fork();
	pair_connect();
	end_use_region(&b, CHECK(ibv_reg_mr(b.pd, shared, 16, ACCESS_ALL)));
	for (int done = 0; done < ADDITIONS; done += 10) {
		for (int i = 0; i < 10; i++)
			post_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, i, 1, 0);
		for (int i = 0; i < 10; i++) {
			EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
			CHECK(words(&a)[i] < sizeof(shared->fetched));
			shared->fetched[words(&a)[i]] = true;
		}
	}
	if (!child)
		return;

	expect_child_passed(child);
	CHECK_EQ(shared->sum, 2 * ADDITIONS);
	CHECK(!memchr(shared->fetched, false, sizeof(shared->fetched)));
}

TEST(a_fence_waits_for_an_atomic)
{
	struct ibv_send_wr add, send;
	struct ibv_sge sge;

	pair_connect();
	sge = end_sge(&a, 0, 8);
	add = end_request(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, &sge);
	send = end_request(&a, IBV_WR_SEND, &sge);
	send.send_flags |= IBV_SEND_FENCE;
	add.wr.atomic.compare_add = 1;
	add.next = &send;
	for (int i = 0; i < 20; i++) {
		end_receive(&b, 8, 8);
		end_post(&a, &add);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
		EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
		CHECK_EQ(words(&b)[1], i);
	}
}

static struct ibv_qp_ex *connect_if_capable(uint64_t capability, uint64_t ops)
{
	struct ibv_qp_ex *qp;

	pair_create();
	if (!(device_attributes(a.context).device_cap_flags_ex & capability))
		test_skip("this kernel's headers lack the operation");

	a.qp = CHECK(try_extended_qp(ops));
	pair_reconnect();
	qp = ibv_qp_to_qp_ex(a.qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static struct ibv_wc write_atomically(struct ibv_qp_ex *qp, uint32_t rkey, size_t offset)
{
	ibv_wr_start(qp);
	ibv_wr_atomic_write(qp, rkey, (uintptr_t)b.bytes + offset, "12345678");
	CHECK_EQ(ibv_wr_complete(qp), 0);
	return next_completion(a.send_cq);
}

TEST(an_atomic_write_stores_one_aligned_word)
{
	struct ibv_qp_ex *qp = connect_if_capable(DEVICE_ATOMIC_WRITE, IBV_QP_EX_WITH_ATOMIC_WRITE);
	struct ibv_mr *read_only = CHECK(ibv_reg_mr(b.pd, b.bytes, 64, IBV_ACCESS_REMOTE_READ));
	struct ibv_wc wc;

	CHECK_EQ(write_atomically(qp, b.mr->rkey, 4).status, IBV_WC_REM_INV_REQ_ERR);
	pair_reconnect();
	CHECK_EQ(write_atomically(qp, read_only->rkey, 0).status, IBV_WC_REM_ACCESS_ERR);
	pair_reconnect();

	wc = write_atomically(qp, b.mr->rkey, 8);
	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, IBV_WC_ATOMIC_WRITE);
	CHECK_BYTES(b.bytes + 8, "12345678", 8);
	CHECK(!words(&b)[0] && !words(&b)[2]);
}

#ifdef HAVE_WR_FLUSH
#define FLUSH_OPS (IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_FLUSH)

static void add_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint32_t length)
{
	ibv_wr_flush(qp, rkey, (uintptr_t)b.bytes, length, PLACE_GLOBAL, IBV_FLUSH_RANGE);
}
#else
#define FLUSH_OPS IBV_QP_EX_WITH_RDMA_WRITE

/* Without the builder, turns a write into a FLUSH where it lies in the ring. */
static void add_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint32_t length)
{
	static uint64_t unique = 0x7a7a7a7a00000000;
	struct softhca_send_wqe *wqe;

	qp->wr_id = ++unique;
	ibv_wr_rdma_write(qp, 0, (uintptr_t)b.bytes);
	wqe = find_request(unique);
	wqe->wr.opcode = WR_FLUSH;
	wqe->wr.flush.rkey = rkey;
	wqe->wr.flush.placement = PLACE_GLOBAL;
	wqe->wr.flush.selectivity = 0;
	wqe->data.length = length;
}
#endif

static struct ibv_wc write_and_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint32_t length)
{
	ibv_wr_start(qp);
	qp->wr_flags = 0;
	qp->wr_id = 0;
	ibv_wr_rdma_write(qp, b.mr->rkey, (uintptr_t)b.bytes);
	ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.bytes, 5000);
	qp->wr_flags = IBV_SEND_SIGNALED;
	add_flush(qp, rkey, length);
	CHECK_EQ(ibv_wr_complete(qp), 0);
	return next_completion(a.send_cq);
}

TEST(a_flush_follows_the_writes_before_it)
{
	struct ibv_qp_ex *qp;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	options.access |= ACCESS_FLUSH_GLOBAL;
	qp = connect_if_capable(DEVICE_FLUSH_GLOBAL, FLUSH_OPS);
	mr = CHECK(ibv_reg_mr(b.pd, b.bytes, 5000, options.access));
	fill_pattern(a.bytes, 5000, 1);
	wc = write_and_flush(qp, mr->rkey, 5000);
	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, WC_FLUSH);
	CHECK_BYTES(b.bytes, a.bytes, 5000);

	CHECK_EQ(write_and_flush(qp, mr->rkey, 5001).status, IBV_WC_REM_ACCESS_ERR);
	pair_reconnect();
	CHECK_EQ(write_and_flush(qp, b.mr->rkey, 5000).status, IBV_WC_REM_ACCESS_ERR);
}
