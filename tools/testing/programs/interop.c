// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: interop DEVICE GID_INDEX DEVICE GID_INDEX LARGEST_MESSAGE
 *
 * The first adapter makes requests of the second, and every byte is compared.
 * Either may belong to any driver.
 */

#include <endian.h>
#include <stdlib.h>

#include "lib/pair.h"

/* Room in a slot beyond its message. */
#define SPARE		64
/* The PSN wraps in the middle of a message. */
#define FIRST_PSN	0xffffe0

/* Around the padding and the MTU of 1024. */
static const uint32_t sizes[] = { 0, 1, 2, 3, 1023, 1024, 1025, 2048, 4099, 16384, 65536, 100003 };
static int count;

/* Message i uses slot i of each region. */
static size_t slot_offset(int i)
{
	return i ? slot_offset(i - 1) + sizes[i - 1] + SPARE : 0;
}

static uint8_t *slot(const struct end *end, int i)
{
	return end->bytes + slot_offset(i);
}

static void set_up(enum ibv_qp_type type, const struct end *source)
{
	uint32_t largest = type == IBV_QPT_UD ? 1024 : atoi(test_arg(4));

	while (count < (int)ARRAY_SIZE(sizes) && sizes[count] <= largest)
		count++;
	options.type = type;
	options.bytes = slot_offset(count);
	options.psn = FIRST_PSN;
	options.min_rnr_timer = 20;
	options.timeout = 15;
	pair_connect();
	fill_pattern(source->bytes, options.bytes, type);
}

static void post_receives(void)
{
	for (int i = 0; i < count; i++)
		end_receive(&b, slot_offset(i), sizes[i] + SPARE);
}

static void post_requests(enum ibv_wr_opcode opcode)
{
	for (int i = 0; i < count; i++) {
		struct ibv_sge sge = end_sge(&a, slot_offset(i), sizes[i]);
		struct ibv_send_wr wr = end_request(&a, opcode, &sge);

		wr.num_sge = !!sizes[i];
		wr.imm_data = htobe32(0x01020300 + i);
		end_post(&a, &wr);
	}
}

static struct ibv_wc expect_success(struct ibv_cq *cq, int i)
{
	struct ibv_wc wc = EXPECT_WC(cq, IBV_WC_SUCCESS);

	CHECK_EQ(wc.wr_id, slot_offset(i));
	return wc;
}

static void expect_receives(bool immediate)
{
	bool datagram = options.type == IBV_QPT_UD;

	for (int i = 0; i < count; i++) {
		struct ibv_wc wc = expect_success(b.recv_cq, i);

		CHECK_EQ(wc.byte_len, sizes[i] + (datagram ? PAIR_GRH : 0));
		CHECK_EQ(!!(wc.wc_flags & IBV_WC_WITH_IMM), immediate);
		if (immediate)
			CHECK_EQ(be32toh(wc.imm_data), 0x01020300 + i);
		if (datagram)
			CHECK_EQ(wc.src_qp, a.qp->qp_num);
	}
}

/* Each message lies at @offset in its slot of @sink, and neither padding nor ICRC follows. */
static void expect_data(const struct end *source, const struct end *sink, int offset)
{
	static const char zeros[8];

	for (int i = 0; i < count; i++) {
		expect_success(a.send_cq, i);
		CHECK_BYTES(slot(sink, i) + offset, slot(source, i), sizes[i]);
		CHECK_BYTES(slot(sink, i) + offset + sizes[i], zeros, sizeof(zeros));
	}
}

static void deliver(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	set_up(type, &a);
	post_receives();
	post_requests(opcode);
	if (opcode != IBV_WR_RDMA_WRITE)
		expect_receives(opcode != IBV_WR_SEND);
	expect_data(&a, &b, type == IBV_QPT_UD ? PAIR_GRH : 0);
}

TEST(rc_send)
{
	deliver(IBV_QPT_RC, IBV_WR_SEND);
}

TEST(rc_send_with_immediate)
{
	deliver(IBV_QPT_RC, IBV_WR_SEND_WITH_IMM);
}

TEST(rc_send_before_the_receiver_is_ready)
{
	set_up(IBV_QPT_RC, &a);
	post_requests(IBV_WR_SEND);
	expect_no_completion(a.send_cq, 30);
	post_receives();
	expect_receives(false);
	expect_data(&a, &b, 0);
}

TEST(rc_write)
{
	deliver(IBV_QPT_RC, IBV_WR_RDMA_WRITE);
}

TEST(rc_write_with_immediate)
{
	deliver(IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM);
}

TEST(rc_read)
{
	set_up(IBV_QPT_RC, &b);
	post_requests(IBV_WR_RDMA_READ);
	expect_data(&b, &a, 0);
}

/* Each operation meets the word that the one before it left. */
TEST(rc_atomics)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		uint64_t compare_add, swap, result;
	} steps[] = {
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 0x01020304ffffffff, 0, 0x01020304ffffffff },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 0, 0x0102030500000001 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 1, 7, 0x0102030500000001 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 0x0102030500000001, 0xf1f2f3f4f5f6f7f8,
		  0xf1f2f3f4f5f6f7f8 },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 0x0e0d0c0b0a090808, 0, 0 },
	};
	/* Enough for some to be lost on a bad network, where none may be carried out twice. */
	const int rounds = 12, total = rounds * ARRAY_SIZE(steps);
	uint64_t before = 0;
	struct ibv_mr *word;

	options.access |= IBV_ACCESS_REMOTE_ATOMIC;
	set_up(IBV_QPT_RC, &a);
	word = new_region(b.pd, sizeof(before), options.access);
	for (int i = 0; i < total; i++) {
		struct ibv_sge sge = end_sge(&a, i * sizeof(before), sizeof(before));
		struct ibv_send_wr wr = end_request(&a, steps[i % ARRAY_SIZE(steps)].opcode, &sge);

		wr.wr.atomic.remote_addr = (uintptr_t)word->addr;
		wr.wr.atomic.rkey = word->rkey;
		wr.wr.atomic.compare_add = steps[i % ARRAY_SIZE(steps)].compare_add;
		wr.wr.atomic.swap = steps[i % ARRAY_SIZE(steps)].swap;
		end_post(&a, &wr);
	}
	for (int i = 0; i < total; i++) {
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
		CHECK_EQ(((uint64_t *)a.bytes)[i], before);
		before = steps[i % ARRAY_SIZE(steps)].result;
	}
	CHECK_EQ(*(uint64_t *)word->addr, before);
}

TEST(uc_send)
{
	deliver(IBV_QPT_UC, IBV_WR_SEND);
}

TEST(uc_send_with_immediate)
{
	deliver(IBV_QPT_UC, IBV_WR_SEND_WITH_IMM);
}

TEST(uc_write_with_immediate)
{
	deliver(IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM);
}

TEST(ud_send)
{
	deliver(IBV_QPT_UD, IBV_WR_SEND);
}

TEST(ud_send_with_immediate)
{
	deliver(IBV_QPT_UD, IBV_WR_SEND_WITH_IMM);
}
