// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* XRC, within a process and between two. Arguments: see lib/pair.h. */

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/pair.h"

#define LENGTH		70000

static void create_xrc(void)
{
	options.type = IBV_QPT_XRC_SEND;
	options.bytes = LENGTH;
	pair_create();
}

static void connect_xrc(void)
{
	create_xrc();
	pair_reconnect();
}

static enum ibv_wc_status send_to(uint32_t srq_num)
{
	struct ibv_sge sge = end_sge(&a, 0, 3000);
	struct ibv_send_wr wr = end_request(&a, IBV_WR_SEND, &sge);

	wr.qp_type.xrc.remote_srqn = srq_num;
	return end_perform(&a, &wr);
}

static uint32_t number_of(struct ibv_srq *srq)
{
	uint32_t number;

	CHECK_EQ(ibv_get_srq_num(srq, &number), 0);
	return number;
}

TEST(every_operation_works)
{
	struct ibv_wc wc;

	connect_xrc();
	CHECK(device_attributes(a.context).orig_attr.device_cap_flags & IBV_DEVICE_XRC);
	for (uint32_t length = 1023; length <= 1025; length++)
		end_expect_delivery(&a, length);
	end_expect_delivery(&b, LENGTH);

	fill_pattern(a.bytes, LENGTH, 100);
	end_receive(&b, 5, 0);
	end_send(&a, IBV_WR_RDMA_WRITE_WITH_IMM, 0, LENGTH);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
	CHECK(wc.wr_id == 5 && be32toh(wc.imm_data) == LENGTH);
	CHECK_EQ(wc.qp_num, b.target->qp_num);
	CHECK_BYTES(b.bytes, a.bytes, LENGTH);

	fill_pattern(b.bytes, LENGTH, 101);
	CHECK_EQ(end_access(&a, IBV_WR_RDMA_READ, (uintptr_t)b.bytes, LENGTH, b.mr->rkey), 0);
	CHECK_BYTES(a.bytes, b.bytes, LENGTH);
	CHECK_EQ(end_access(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, (uintptr_t)b.bytes, 8, b.mr->rkey), 0);
	CHECK_EQ(*(uint64_t *)b.bytes, *(uint64_t *)a.bytes + 1);

	end_use_region(&a, new_region(a.pd, LENGTH, ACCESS_ALL | IBV_ACCESS_ON_DEMAND));
	end_use_region(&b, new_region(b.pd, LENGTH, ACCESS_ALL | IBV_ACCESS_ON_DEMAND));
	end_expect_delivery(&a, LENGTH);
}

TEST(each_request_names_its_srq_and_so_its_pd)
{
	struct end first, second;

	connect_xrc();
	first = b;
	b.pd = CHECK(ibv_alloc_pd(b.context));
	b.recv_cq = CHECK(ibv_create_cq(b.context, 16, NULL, NULL, 0));
	end_create_srq(&b);
	end_use_region(&b, new_region(b.pd, LENGTH, ACCESS_ALL));
	second = b;

	/* All four are posted before any can be delivered. */
	fill_pattern(a.bytes, LENGTH, 1);
	for (int i = 0; i < 4; i++) {
		b = i & 1 ? second : first;
		end_send(&a, IBV_WR_SEND, 8 * i, 8);
	}
	for (int i = 0; i < 4; i++) {
		b = i & 1 ? second : first;
		end_receive(&b, 8 * i, 8);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
		CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).wr_id, 8 * i);
		CHECK_BYTES(b.bytes + 8 * i, a.bytes + 8 * i, 8);
	}
	CHECK_EQ(end_access(&a, IBV_WR_RDMA_READ, (uintptr_t)first.bytes, 8, first.mr->rkey),
		 IBV_WC_REM_ACCESS_ERR);
	end_expect_event(&b, IBV_EVENT_QP_ACCESS_ERR, b.target);
}

TEST(an_srq_outside_the_domain_is_out_of_reach)
{
	struct end other;
	uint32_t gone;

	connect_xrc();
	other = b;
	for (int i = 0; i < 2; i++) {
		other.xrcd = CHECK(open_xrcd(b.context, -1, O_CREAT));
		if (i)
			other.xrcd = b.xrcd;
		end_create_srq(&other);
		end_receive(&other, 0, 3000);
		gone = number_of(other.srq);
		if (i)
			CHECK_EQ(ibv_destroy_srq(other.srq), 0);
		CHECK_EQ(send_to(gone), IBV_WC_REM_INV_REQ_ERR);
		expect_no_completion(b.recv_cq, 0);
		pair_reconnect();
	}
	end_expect_delivery(&a, 100);
}

TEST(an_xrc_srq_has_a_limit_and_can_grow)
{
	struct ibv_srq_attr attr = { .max_wr = 500, .srq_limit = 1 };

	connect_xrc();
	CHECK_EQ(ibv_modify_srq(b.srq, &attr, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT), 0);
	CHECK(attr.max_wr >= 500);
	end_expect_delivery(&a, 100);
	end_expect_event(&b, IBV_EVENT_SRQ_LIMIT_REACHED, b.srq);
}

TEST(each_half_refuses_the_other_s_requests)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr recv = {}, *bad_recv;

	connect_xrc();
	CHECK_EQ(ibv_post_recv(a.qp, &recv, &bad_recv), EINVAL);
	CHECK_EQ(ibv_post_recv(a.target, &recv, &bad_recv), EINVAL);
	CHECK_EQ(ibv_post_send(a.target, &send, &bad_send), EOPNOTSUPP);
	CHECK_EQ(ibv_close_xrcd(a.xrcd), EBUSY);
	CHECK_EQ(ibv_destroy_qp(a.target), 0);
	CHECK_EQ(ibv_close_xrcd(a.xrcd), EBUSY);
	CHECK_EQ(ibv_destroy_srq(a.srq), 0);
	CHECK_EQ(ibv_close_xrcd(a.xrcd), 0);
}

static void tell(int fd, uint32_t value)
{
	CHECK_EQ(write(fd, &value, sizeof(value)), sizeof(value));
}

static uint32_t hear(int fd)
{
	uint32_t value;

	CHECK_EQ(read(fd, &value, sizeof(value)), sizeof(value));
	return value;
}

static void join_domain(int file, int flags)
{
	b.xrcd = CHECK(open_xrcd(b.context, file, flags));
	end_create_srq(&b);
}

/* Has an SRQ in the parent's domain, and outlasts the parent's hold on the receive QP. */
static void be_the_neighbour(int file, int parent)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_type = IBV_QPT_XRC_RECV,
		.qp_num = hear(parent),
	};
	struct ibv_qp *qp;

	create_xrc();
	attr.xrcd = b.xrcd;
	CHECK_NULL(ibv_open_qp(b.context, &attr), EINVAL);
	CHECK_NULL(open_xrcd(b.context, file, O_CREAT | O_EXCL), EINVAL);
	join_domain(file, 0);
	attr.xrcd = b.xrcd;
	qp = CHECK(ibv_open_qp(b.context, &attr));
	CHECK_EQ(qp->qp_num, attr.qp_num);
	tell(parent, number_of(b.srq));

	for (int seed = 0; seed < 2; seed++) {
		end_receive(&b, 0, 3000);
		CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).qp_num, qp->qp_num);
		fill_pattern(a.bytes, 3000, seed);
		CHECK_BYTES(b.bytes, a.bytes, 3000);
	}
	hear(parent);
	CHECK_EQ(ibv_destroy_qp(qp), 0);
}

TEST(processes_share_a_domain_and_its_receive_qp)
{
	int file = memfd_create("domain", 0), talk[2];
	uint32_t theirs;
	pid_t child;

	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, talk), 0);
	child = fork();
	close(talk[!child]);
	if (!child)
		return be_the_neighbour(file, talk[0]);

	options.timeout = 14;
	create_xrc();
	CHECK_NULL(open_xrcd(b.context, file, 0), EAGAIN);
	join_domain(file, O_CREAT | O_EXCL);
	end_create_qp(&b);
	pair_reconnect();
	tell(talk[1], b.target->qp_num);
	theirs = hear(talk[1]);

	end_expect_delivery(&a, 100);
	fill_pattern(a.bytes, 3000, 0);
	CHECK_EQ(send_to(theirs), IBV_WC_SUCCESS);
	CHECK_EQ(ibv_destroy_qp(b.target), 0);
	fill_pattern(a.bytes, 3000, 1);
	CHECK_EQ(send_to(theirs), IBV_WC_SUCCESS);

	tell(talk[1], 0);
	expect_child_passed(child);
	CHECK_EQ(send_to(number_of(b.srq)), IBV_WC_RETRY_EXC_ERR);
}
