// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows, which end b opens onto a region that is otherwise closed. See lib/pair.h. */

#include "lib/pair.h"

#define START		1000
#define LENGTH		5000
#define READ_WRITE	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

static struct ibv_mw *window;
/* What the next bind asks for. */
static struct ibv_mw_bind_info view;

static struct ibv_mr *cover(struct ibv_pd *pd, int access)
{
	return CHECK(ibv_reg_mr(pd, b.bytes, START + LENGTH + START, access));
}

static void prepare(enum ibv_mw_type type)
{
	pair_connect();
	window = CHECK(ibv_alloc_mw(b.pd, type));
	view.mr = cover(b.pd, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	view.addr = (uintptr_t)b.bytes + START;
	view.length = LENGTH;
	view.mw_access_flags = READ_WRITE;
}

/* The window's rkey changes only if the bind succeeds. */
static enum ibv_wc_status bind_window(void)
{
	struct ibv_mw_bind bind = { .wr_id = 7, .send_flags = IBV_SEND_SIGNALED, .bind_info = view };
	uint32_t old = window->rkey;
	struct ibv_send_wr wr = {
		.wr_id = 7,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { window, ibv_inc_rkey(old), view },
	};
	struct ibv_wc wc;

	if (window->type == IBV_MW_TYPE_1)
		CHECK_EQ(ibv_bind_mw(b.qp, window, &bind), 0);
	else
		end_post(&b, &wr);
	wc = next_completion(b.send_cq);
	CHECK_EQ(wc.wr_id, 7);
	CHECK(wc.status || wc.opcode == IBV_WC_BIND_MW);
	window->rkey = wc.status ? old : wr.bind_mw.rkey;
	return wc.status;
}

static enum ibv_wc_status invalidate(struct end *end, enum ibv_wr_opcode opcode, uint32_t rkey)
{
	struct ibv_send_wr wr = {
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.invalidate_rkey = rkey,
	};

	return end_perform(end, &wr);
}

/* @address must stand for the window's first byte. */
static void expect_open(struct end *from, uint64_t address)
{
	fill_pattern(a.bytes, LENGTH, window->rkey);
	CHECK_EQ(end_access(from, IBV_WR_RDMA_WRITE, address, LENGTH, window->rkey), 0);
	CHECK_BYTES(b.bytes + START, a.bytes, LENGTH);
	CHECK(all_zero(b.bytes, START) && all_zero(b.bytes + START + LENGTH, START));
	CHECK_EQ(end_access(from, IBV_WR_RDMA_READ, address + LENGTH - 9, 9, window->rkey), 0);
	CHECK_BYTES(a.bytes, b.bytes + START + LENGTH - 9, 9);
}

static void expect_closed(enum ibv_wr_opcode opcode, uint64_t address, uint32_t rkey)
{
	memset(b.bytes, 0, options.bytes);
	memset(a.bytes, 1, 8);
	CHECK_EQ(end_access(&a, opcode, address, 8, rkey), IBV_WC_REM_ACCESS_ERR);
	CHECK(all_zero(b.bytes, options.bytes) && a.bytes[0]);
	pair_reconnect();
}

TEST(a_window_opens_its_range_with_its_rights)
{
	struct end a2, b2;

	prepare(IBV_MW_TYPE_1);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, window->rkey);
	CHECK_EQ(bind_window(), 0);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr - 1, window->rkey);
	expect_closed(IBV_WR_RDMA_READ, view.addr + LENGTH - 7, window->rkey);
	expect_closed(IBV_WR_ATOMIC_FETCH_AND_ADD, view.addr, window->rkey);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, view.mr->rkey);
	expect_open(&a, view.addr);
	/* Type 1 belongs to the PD. */
	pair_add(&a2, &b2);
	expect_open(&a2, view.addr);

	view.mw_access_flags = IBV_ACCESS_REMOTE_ATOMIC;
	CHECK_EQ(bind_window(), 0);
	expect_closed(IBV_WR_RDMA_READ, view.addr, window->rkey);
	CHECK_EQ(end_access(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, view.addr, 8, window->rkey), 0);
	CHECK_EQ(*(uint64_t *)(b.bytes + START), 1);
}

TEST(binding_again_revokes_the_old_key)
{
	uint32_t old;

	prepare(IBV_MW_TYPE_1);
	CHECK_EQ(bind_window(), 0);
	old = window->rkey;
	CHECK_EQ(bind_window(), 0);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, old);
	expect_open(&a, view.addr);

	CHECK_EQ(ibv_dereg_mr(view.mr), EBUSY);
	view.length = 0;
	CHECK_EQ(bind_window(), 0);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, window->rkey);
	CHECK_EQ(ibv_dereg_mr(view.mr), 0);
}

TEST(a_window_is_no_local_key)
{
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	prepare(IBV_MW_TYPE_1);
	CHECK_EQ(bind_window(), 0);
	sge = end_sge(&b, START, 8);
	sge.lkey = window->rkey;
	wr = end_request(&b, IBV_WR_RDMA_WRITE, &sge);
	CHECK_EQ(end_perform(&b, &wr), IBV_WC_LOC_PROT_ERR);
}

static void expect_bind_error(struct ibv_mw_bind_info wrong)
{
	struct ibv_mw_bind_info right = view;

	view = wrong;
	CHECK_EQ(bind_window(), IBV_WC_MW_BIND_ERR);
	CHECK_EQ(end_state(&b), IBV_QPS_ERR);
	view = right;
	pair_reconnect();
}

#define VIEW(mr, addr, length) ((struct ibv_mw_bind_info){ mr, addr, length, READ_WRITE })

TEST(a_bind_grants_no_more_than_the_region_allows)
{
	const int bindable = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;

	prepare(IBV_MW_TYPE_2);
	expect_bind_error(VIEW(view.mr, view.addr - START - 1, 8));
	expect_bind_error(VIEW(view.mr, view.addr, LENGTH + START + 1));
	expect_bind_error(VIEW(view.mr, view.addr, UINT64_MAX - 8));
	expect_bind_error(VIEW(cover(b.pd, ACCESS_ALL), view.addr, 8));
	expect_bind_error(VIEW(cover(b.pd, IBV_ACCESS_MW_BIND), view.addr, 8));
	expect_bind_error(VIEW(cover(CHECK(ibv_alloc_pd(b.context)), bindable), view.addr, 8));
	CHECK_EQ(bind_window(), 0);
	expect_open(&a, view.addr);
	/* Type 2 must be invalidated first. */
	expect_bind_error(view);
}

TEST(type_2_answers_its_own_qp_alone)
{
	struct end a2, b2;

	prepare(IBV_MW_TYPE_2);
	pair_add(&a2, &b2);
	view.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	CHECK_EQ(bind_window(), 0);
	CHECK_EQ(end_access(&a2, IBV_WR_RDMA_WRITE, 0, 8, window->rkey), IBV_WC_REM_ACCESS_ERR);
	expect_open(&a, 0);
	expect_closed(IBV_WR_RDMA_WRITE, LENGTH - 7, window->rkey);

	CHECK_EQ(ibv_destroy_qp(b.qp), 0);
	CHECK_EQ(ibv_dealloc_mw(window), 0);
	CHECK_EQ(ibv_dereg_mr(view.mr), 0);
}

TEST(either_end_can_invalidate_type_2)
{
	struct ibv_wc wc;
	uint32_t last;

	prepare(IBV_MW_TYPE_2);
	CHECK_EQ(bind_window(), 0);
	CHECK_EQ(invalidate(&b, IBV_WR_LOCAL_INV, window->rkey), 0);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, window->rkey);

	CHECK_EQ(bind_window(), 0);
	expect_open(&a, view.addr);
	end_receive(&b, 0, 0);
	CHECK_EQ(invalidate(&a, IBV_WR_SEND_WITH_INV, window->rkey), 0);
	wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
	CHECK_EQ(wc.wc_flags, IBV_WC_WITH_INV);
	CHECK_EQ(wc.invalidated_rkey, window->rkey);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, window->rkey);

	CHECK_EQ(bind_window(), 0);
	last = window->rkey;
	CHECK_EQ(ibv_dealloc_mw(window), 0);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, last);
}

TEST(type_1_and_registered_regions_cannot_be_invalidated)
{
	prepare(IBV_MW_TYPE_1);
	CHECK_EQ(bind_window(), 0);
	for (int i = 0; i < 2; i++) {
		uint32_t rkey = i ? window->rkey : b.mr->rkey;

		CHECK(invalidate(&b, IBV_WR_LOCAL_INV, rkey) != IBV_WC_SUCCESS);
		pair_reconnect();
		end_receive(&b, 0, 0);
		CHECK(invalidate(&a, IBV_WR_SEND_WITH_INV, rkey) != IBV_WC_SUCCESS);
		pair_reconnect();
		CHECK_EQ(end_access(&a, IBV_WR_RDMA_READ, view.addr, 8, rkey), 0);
	}
}

TEST(uc_can_bind_and_write)
{
	options.type = IBV_QPT_UC;
	prepare(IBV_MW_TYPE_2);
	CHECK_EQ(bind_window(), 0);
	fill_pattern(a.bytes, LENGTH, 1);
	end_receive(&b, 0, 0);
	CHECK_EQ(end_access(&a, IBV_WR_RDMA_WRITE_WITH_IMM, view.addr, LENGTH, window->rkey), 0);
	EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
	CHECK_BYTES(b.bytes + START, a.bytes, LENGTH);
}

TEST(builders_bind_and_invalidate_in_turn)
{
	struct ibv_qp_ex *qp;
	uint32_t first, second;

	pair_create();
	a.qp = CHECK(try_extended_qp(IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV));
	pair_reconnect();
	window = CHECK(ibv_alloc_mw(a.pd, IBV_MW_TYPE_2));
	view = VIEW(CHECK(ibv_reg_mr(a.pd, a.bytes, 8, ACCESS_ALL | IBV_ACCESS_MW_BIND)),
		    (uintptr_t)a.bytes, 8);
	first = ibv_inc_rkey(window->rkey);
	second = ibv_inc_rkey(first);

	qp = ibv_qp_to_qp_ex(a.qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_start(qp);
	ibv_wr_bind_mw(qp, window, first, &view);
	ibv_wr_local_inv(qp, first);
	ibv_wr_bind_mw(qp, window, second, &view);
	CHECK_EQ(ibv_wr_complete(qp), 0);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(EXPECT_WC(a.send_cq, 0).opcode, i == 1 ? IBV_WC_LOCAL_INV : IBV_WC_BIND_MW);
	CHECK_EQ(end_access(&b, IBV_WR_RDMA_READ, view.addr, 8, second), 0);
	CHECK_EQ(end_access(&b, IBV_WR_RDMA_READ, view.addr, 8, first), IBV_WC_REM_ACCESS_ERR);
}

TEST(a_builder_sends_with_invalidate)
{
	struct ibv_qp_ex *qp;

	prepare(IBV_MW_TYPE_2);
	a.qp = CHECK(try_extended_qp(IBV_QP_EX_WITH_SEND_WITH_INV));
	pair_reconnect();
	CHECK_EQ(bind_window(), 0);
	end_receive(&b, 0, 8);

	qp = ibv_qp_to_qp_ex(a.qp);
	ibv_wr_start(qp);
	ibv_wr_send_inv(qp, window->rkey);
	ibv_wr_set_inline_data(qp, "revoked", 8);
	CHECK_EQ(ibv_wr_complete(qp), 0);
	CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).invalidated_rkey, window->rkey);
	CHECK_BYTES(b.bytes, "revoked", 8);
	expect_closed(IBV_WR_RDMA_WRITE, view.addr, window->rkey);
}
