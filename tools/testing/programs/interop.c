// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: interop DEVICE GID_INDEX DEVICE GID_INDEX LARGEST_MESSAGE
 *
 * The first adapter makes requests of the second, and every byte is compared.
 * Either may belong to any driver.
 */

#include <endian.h>
#include <stdlib.h>

#include "lib/verbs.h"

#define QKEY		0x1badcafe
#define GRH_SIZE	40
/* Room in a slot beyond its message. */
#define SPARE		64
/* The PSN wraps in the middle of a message. */
#define FIRST_PSN	0xffffe0

/* Around the padding and the MTU of 1024. */
static const uint32_t sizes[] = { 0, 1, 2, 3, 1023, 1024, 1025, 2048, 4099, 16384, 65536, 100003 };
static int count;

/* Message i uses slot i of each region. */
static struct end {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	union ibv_gid gid;
	int gid_index;
} requester, responder;

static size_t slot_offset(int i)
{
	return i ? slot_offset(i - 1) + sizes[i - 1] + SPARE : 0;
}

static char *slot(const struct end *end, int i)
{
	return (char *)end->mr->addr + slot_offset(i);
}

static void open_end(struct end *end, int first_arg, enum ibv_qp_type type)
{
	struct ibv_context *context = open_device(test_arg(first_arg));
	struct ibv_qp_init_attr init = {
		.cap = { count, count, 1, 1 },
		.qp_type = type,
		.sq_sig_all = 1,
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ACCESS_ALL,
	};

	end->gid_index = atoi(test_arg(first_arg + 1));
	CHECK_EQ(ibv_query_gid(context, 1, end->gid_index, &end->gid), 0);
	end->pd = CHECK(ibv_alloc_pd(context));
	end->mr = new_region(end->pd, slot_offset(count), ACCESS_ALL);
	end->cq = CHECK(ibv_create_cq(context, count, NULL, NULL, 0));
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	end->qp = CHECK(ibv_create_qp(end->pd, &init));
	CHECK_EQ(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			       (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)), 0);
}

static struct ibv_ah_attr path(const struct end *from, const struct end *to)
{
	return (struct ibv_ah_attr) {
		.grh = { .dgid = to->gid, .sgid_index = from->gid_index, .hop_limit = 64 },
		.is_global = 1,
		.port_num = 1,
	};
}

static void make_ready(struct end *end, const struct end *peer)
{
	int to_receive = IBV_QP_STATE, to_send = IBV_QP_STATE | IBV_QP_SQ_PSN;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = path(end, peer),
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 20,
		.timeout = 15,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	if (end->qp->qp_type == IBV_QPT_RC) {
		to_receive |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		to_send |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			   IBV_QP_MAX_QP_RD_ATOMIC;
	}
	CHECK_EQ(ibv_modify_qp(end->qp, &attr, to_receive), 0);
	attr.qp_state = IBV_QPS_RTS;
	CHECK_EQ(ibv_modify_qp(end->qp, &attr, to_send), 0);
}

static void set_up(enum ibv_qp_type type, const struct end *source)
{
	uint32_t largest = type == IBV_QPT_UD ? 1024 : atoi(test_arg(4));

	while (count < (int)ARRAY_SIZE(sizes) && sizes[count] <= largest)
		count++;
	open_end(&requester, 0, type);
	open_end(&responder, 2, type);
	make_ready(&requester, &responder);
	make_ready(&responder, &requester);
	fill_pattern(source->mr->addr, source->mr->length, type);
}

static void post_receives(void)
{
	for (int i = 0; i < count; i++) {
		struct ibv_sge sge = { (uintptr_t)slot(&responder, i), sizes[i] + SPARE,
				       responder.mr->lkey };
		struct ibv_recv_wr *bad, wr = { .wr_id = i, .sg_list = &sge, .num_sge = 1 };

		CHECK_EQ(ibv_post_recv(responder.qp, &wr, &bad), 0);
	}
}

static void post_requests(enum ibv_wr_opcode opcode)
{
	struct ibv_ah_attr to = path(&requester, &responder);

	for (int i = 0; i < count; i++) {
		struct ibv_sge sge = { (uintptr_t)slot(&requester, i), sizes[i],
				       requester.mr->lkey };
		struct ibv_send_wr *bad, wr = {
			.wr_id = i,
			.sg_list = &sge,
			.num_sge = !!sizes[i],
			.opcode = opcode,
			.imm_data = htobe32(0x01020300 + i),
			.wr.rdma = { (uintptr_t)slot(&responder, i), responder.mr->rkey },
		};

		if (requester.qp->qp_type == IBV_QPT_UD) {
			wr.wr.ud.ah = CHECK(ibv_create_ah(requester.pd, &to));
			wr.wr.ud.remote_qpn = responder.qp->qp_num;
			wr.wr.ud.remote_qkey = QKEY;
		}
		CHECK_EQ(ibv_post_send(requester.qp, &wr, &bad), 0);
	}
}

static struct ibv_wc expect_success(const struct end *end, int i)
{
	struct ibv_wc wc = next_completion(end->cq);

	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	CHECK_EQ(wc.wr_id, i);
	return wc;
}

static void expect_receives(bool immediate)
{
	bool datagram = responder.qp->qp_type == IBV_QPT_UD;

	for (int i = 0; i < count; i++) {
		struct ibv_wc wc = expect_success(&responder, i);

		CHECK_EQ(wc.byte_len, sizes[i] + (datagram ? GRH_SIZE : 0));
		CHECK_EQ(!!(wc.wc_flags & IBV_WC_WITH_IMM), immediate);
		if (immediate)
			CHECK_EQ(be32toh(wc.imm_data), 0x01020300 + i);
		if (datagram)
			CHECK_EQ(wc.src_qp, requester.qp->qp_num);
	}
}

/* Each message lies at @offset in its slot of @sink, and neither padding nor ICRC follows. */
static void expect_data(const struct end *source, const struct end *sink, int offset)
{
	static const char zeros[8];

	for (int i = 0; i < count; i++) {
		expect_success(&requester, i);
		CHECK_BYTES(slot(sink, i) + offset, slot(source, i), sizes[i]);
		CHECK_BYTES(slot(sink, i) + offset + sizes[i], zeros, sizeof(zeros));
	}
}

static void deliver(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	set_up(type, &requester);
	post_receives();
	post_requests(opcode);
	if (opcode != IBV_WR_RDMA_WRITE)
		expect_receives(opcode != IBV_WR_SEND);
	expect_data(&requester, &responder, type == IBV_QPT_UD ? GRH_SIZE : 0);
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
	set_up(IBV_QPT_RC, &requester);
	post_requests(IBV_WR_SEND);
	expect_no_completion(requester.cq, 30);
	post_receives();
	expect_receives(false);
	expect_data(&requester, &responder, 0);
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
	set_up(IBV_QPT_RC, &responder);
	post_requests(IBV_WR_RDMA_READ);
	expect_data(&responder, &requester, 0);
}

TEST(ud_send)
{
	deliver(IBV_QPT_UD, IBV_WR_SEND);
}

TEST(ud_send_with_immediate)
{
	deliver(IBV_QPT_UD, IBV_WR_SEND_WITH_IMM);
}
