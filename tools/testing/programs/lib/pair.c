// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pair.h"

struct pair_options options = {
	.type = IBV_QPT_RC,
	.mtu = IBV_MTU_1024,
	.psn = 0x123456,
	.bytes = 1 << 16,
	.depth = 63,
	.sge = 1,
	.cqe = 255,
	.access = ACCESS_ALL,
	.global = true,
	.timeout = 18,
	.retry_cnt = 7,
	.rnr_retry = 7,
	.min_rnr_timer = 12,
	.reads = 4,
};

struct end a = { .peer = &b }, b = { .peer = &a };

void end_create_srq(struct end *end)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { options.depth, options.sge },
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = end->pd,
		.xrcd = end->xrcd,
		.cq = end->recv_cq,
		.srq_type = IBV_SRQT_XRC,
	};

	if (end->xrcd)
		init.comp_mask |= IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_XRCD |
				  IBV_SRQ_INIT_ATTR_CQ;
	end->srq = CHECK(ibv_create_srq_ex(end->context, &init));
}

void end_create_qp(struct end *end)
{
	struct ibv_qp_init_attr init = {
		.qp_type = options.type,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.srq = end->srq,
		.cap = { options.depth, options.depth, options.sge, options.sge, 64 },
	};
	struct ibv_qp_init_attr_ex target = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = end->xrcd,
	};

	end->qp = CHECK(ibv_create_qp(end->pd, &init));
	end->cap = init.cap;
	if (end->xrcd)
		end->target = CHECK(ibv_create_qp_ex(end->context, &target));
}

void end_use_region(struct end *end, struct ibv_mr *mr)
{
	end->mr = mr;
	end->bytes = mr->addr;
}

static void end_create(struct end *end, const char *device, const char *gid_index)
{
	end->context = open_device(device);
	end->gid_index = atoi(gid_index);
	CHECK_EQ(ibv_query_gid(end->context, 1, end->gid_index, &end->gid), 0);
	end->lid = port_lid(end->context, 1);
	end->pd = CHECK(ibv_alloc_pd(end->context));
	end->channel = CHECK(ibv_create_comp_channel(end->context));
	end->send_cq = CHECK(ibv_create_cq(end->context, options.cqe, NULL, NULL, 0));
	end->recv_cq = CHECK(ibv_create_cq(end->context, options.cqe, NULL, end->channel, 0));
	if (options.type == IBV_QPT_XRC_SEND)
		end->xrcd = CHECK(open_xrcd(end->context, -1, O_CREAT));
	if (end->xrcd || options.shared)
		end_create_srq(end);
	end_create_qp(end);
	end_use_region(end, new_region(end->pd, options.bytes, ACCESS_ALL));
}

void pair_create(void)
{
	end_create(&a, test_arg(0), test_arg(1));
	end_create(&b, test_arg(2), test_arg(3));
}

/* The attributes that a QP of @type needs to enter @state. */
static int needed_attributes(enum ibv_qp_type type, enum ibv_qp_state state)
{
	bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
	bool requests = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && type == IBV_QPT_UD)
		return 0;
	if (state == IBV_QPS_RTR)
		return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		       (responds ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	return IBV_QP_SQ_PSN | (requests || responds ? IBV_QP_TIMEOUT : 0) |
	       (requests ? IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC : 0);
}

static void advance(struct ibv_qp *qp, struct ibv_qp *remote, struct ibv_qp_attr *attr)
{
	int mask = IBV_QP_STATE | needed_attributes(qp->qp_type, attr->qp_state);

	attr->dest_qp_num = remote->qp_num;
	CHECK_EQ(ibv_modify_qp(qp, attr, mask), 0);
}

void end_bring_to(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.pkey_index = options.pkey_index,
		.qkey = PAIR_QKEY,
		.qp_access_flags = options.access,
		.path_mtu = options.mtu,
		.rq_psn = options.psn,
		.sq_psn = options.psn,
		.timeout = options.timeout,
		.retry_cnt = options.retry_cnt,
		.rnr_retry = options.rnr_retry,
		.min_rnr_timer = options.min_rnr_timer,
		.max_rd_atomic = options.reads,
		.max_dest_rd_atomic = options.reads,
		.ah_attr = {
			.dlid = end->peer->lid,
			.is_global = options.global,
			.port_num = 1,
			.grh = { end->peer->gid, .sgid_index = end->gid_index, .hop_limit = 64 },
		},
	};

	for (attr.qp_state = end_state(end) + 1; attr.qp_state <= state; attr.qp_state++) {
		advance(end->qp, end->peer->target ?: end->peer->qp, &attr);
		if (end->target)
			advance(end->target, end->peer->qp, &attr);
	}
	if (options.type == IBV_QPT_UD)
		end->ah = CHECK(ibv_create_ah(end->pd, &attr.ah_attr));
}

void pair_connect(void)
{
	pair_create();
	end_bring_to(&a, IBV_QPS_RTS);
	end_bring_to(&b, IBV_QPS_RTS);
}

static bool next_event(struct end *end, struct ibv_async_event *event, int ms)
{
	struct pollfd fd = { end->context->async_fd, POLLIN, 0 };

	do {
		if (!poll(&fd, 1, ms))
			return false;
		CHECK_EQ(ibv_get_async_event(end->context, event), 0);
		ibv_ack_async_event(event);
	} while (event->event_type == IBV_EVENT_GID_CHANGE);
	return true;
}

static void end_reset(struct end *end)
{
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	struct ibv_async_event event;
	struct ibv_wc wc;

	end_set_state(end, IBV_QPS_RESET);
	if (end->target)
		CHECK_EQ(ibv_modify_qp(end->target, &reset, IBV_QP_STATE), 0);
	while (next_event(end, &event, 0))
		;
	/* Ours has removed the QP's completions. */
	while (has_stock_provider(end->context) &&
	       (ibv_poll_cq(end->send_cq, 1, &wc) || ibv_poll_cq(end->recv_cq, 1, &wc)))
		;
}

void pair_reconnect(void)
{
	/* Clear of any packet that is still on its way. */
	options.psn += 0x1000;
	end_reset(&a);
	end_reset(&b);
	end_bring_to(&a, IBV_QPS_RTS);
	end_bring_to(&b, IBV_QPS_RTS);
}

void pair_add(struct end *like_a, struct end *like_b)
{
	*like_a = a;
	*like_b = b;
	like_a->peer = like_b;
	like_b->peer = like_a;
	end_create_qp(like_a);
	end_create_qp(like_b);
	end_bring_to(like_a, IBV_QPS_RTS);
	end_bring_to(like_b, IBV_QPS_RTS);
}

void end_set_state(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	CHECK_EQ(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE), 0);
}

enum ibv_qp_state end_state(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQ(ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init), 0);
	return attr.qp_state;
}

uint64_t end_counter(struct end *end, const char *name)
{
	char path[IBV_SYSFS_PATH_MAX + 64];
	uint64_t value;
	FILE *file;

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/%s",
		 end->context->device->ibdev_path, name);
	file = CHECK(fopen(path, "r"));
	CHECK_EQ(fscanf(file, "%" SCNu64, &value), 1);
	fclose(file);
	return value;
}

void end_await_counter(struct end *end, const char *name, uint64_t at_least)
{
	int64_t deadline = test_now_ms() + 30000;

	while (end_counter(end, name) < at_least) {
		if (test_now_ms() > deadline)
			FAIL("%s never reached %" PRIu64, name, at_least);
		usleep(1000);
	}
}

enum ibv_event_type end_next_event(struct end *end)
{
	struct ibv_async_event event;

	CHECK(next_event(end, &event, 30000));
	return event.event_type;
}

void end_expect_event(struct end *end, enum ibv_event_type type, void *object)
{
	struct ibv_async_event event;

	CHECK(next_event(end, &event, 30000));
	CHECK_EQ(event.event_type, type);
	CHECK(event.element.qp == object);
}

void end_expect_no_event(struct end *end)
{
	struct ibv_async_event event;

	if (next_event(end, &event, 20))
		FAIL("an event came: %s", ibv_event_type_str(event.event_type));
}

struct ibv_sge end_sge(struct end *end, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->bytes + offset, length, end->mr->lkey };
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

struct ibv_send_wr end_request(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge *sge)
{
	struct ibv_send_wr wr = {
		.wr_id = sge->addr - (uintptr_t)end->bytes,
		.sg_list = sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htobe32(sge->length),
	};

	if (options.type == IBV_QPT_UD) {
		wr.wr.ud.ah = end->ah;
		wr.wr.ud.remote_qpn = end->peer->qp->qp_num;
		wr.wr.ud.remote_qkey = PAIR_QKEY;
	} else if (is_atomic(opcode)) {
		wr.wr.atomic.remote_addr = (uintptr_t)end->peer->bytes + wr.wr_id;
		wr.wr.atomic.rkey = end->peer->mr->rkey;
	} else {
		wr.wr.rdma.remote_addr = (uintptr_t)end->peer->bytes + wr.wr_id;
		wr.wr.rdma.rkey = end->peer->mr->rkey;
	}
	if (end->xrcd)
		CHECK_EQ(ibv_get_srq_num(end->peer->srq, &wr.qp_type.xrc.remote_srqn), 0);
	return wr;
}

void end_post(struct end *end, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	CHECK_EQ(ibv_post_send(end->qp, wr, &bad), 0);
}

void end_send(struct end *end, enum ibv_wr_opcode opcode, size_t offset, uint32_t length)
{
	struct ibv_sge sge = end_sge(end, offset, length);
	struct ibv_send_wr wr = end_request(end, opcode, &sge);

	end_post(end, &wr);
}

void end_receive(struct end *end, size_t offset, uint32_t length)
{
	struct ibv_sge sge = end_sge(end, offset, length);
	struct ibv_recv_wr *bad, wr = { .wr_id = offset, .sg_list = &sge, .num_sge = 1 };

	if (end->srq)
		CHECK_EQ(ibv_post_srq_recv(end->srq, &wr, &bad), 0);
	else
		CHECK_EQ(ibv_post_recv(end->qp, &wr, &bad), 0);
}

enum ibv_wc_status end_perform(struct end *end, struct ibv_send_wr *wr)
{
	end_post(end, wr);
	return next_completion(end->send_cq).status;
}

enum ibv_wc_status end_access(struct end *end, enum ibv_wr_opcode opcode, uint64_t address,
			      uint32_t length, uint32_t rkey)
{
	struct ibv_sge sge = end_sge(end, 0, length);
	struct ibv_send_wr wr = end_request(end, opcode, &sge);

	if (is_atomic(opcode)) {
		wr.wr.atomic.remote_addr = address;
		wr.wr.atomic.rkey = rkey;
		wr.wr.atomic.compare_add = 1;
	} else {
		wr.wr.rdma.remote_addr = address;
		wr.wr.rdma.rkey = rkey;
	}
	return end_perform(end, &wr);
}

void end_expect_delivery(struct end *end, uint32_t length)
{
	size_t skip = options.type == IBV_QPT_UD ? PAIR_GRH : 0;
	static uint32_t seed;

	fill_pattern(end->bytes, length, ++seed);
	end_receive(end->peer, 0, skip + length);
	end_send(end, IBV_WR_SEND, 0, length);
	EXPECT_WC(end->send_cq, IBV_WC_SUCCESS);
	CHECK_EQ(EXPECT_WC(end->peer->recv_cq, IBV_WC_SUCCESS).byte_len, skip + length);
	CHECK_BYTES(end->peer->bytes + skip, end->bytes, length);
}

struct ibv_qp *try_extended_qp(uint64_t ops)
{
	struct ibv_qp_init_attr_ex attr = {
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = ops,
		.qp_type = options.type,
		.pd = a.pd,
		.send_cq = a.send_cq,
		.recv_cq = a.recv_cq,
		.cap = a.cap,
	};

	return ibv_create_qp_ex(a.context, &attr);
}

bool all_zero(const uint8_t *bytes, size_t length)
{
	return !length || (!bytes[0] && !memcmp(bytes, bytes + 1, length - 1));
}
