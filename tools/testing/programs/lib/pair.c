// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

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
	.timeout = 18,
	.retry_cnt = 7,
	.rnr_retry = 7,
	.min_rnr_timer = 12,
	.reads = 4,
};

struct end a = { .peer = &b }, b = { .peer = &a };

static void end_create(struct end *end, const char *device, const char *gid_index)
{
	struct ibv_qp_init_attr init = {
		.qp_type = options.type,
		.cap = { options.depth, options.depth, options.sge, options.sge, 64 },
	};

	end->context = open_device(device);
	end->gid_index = atoi(gid_index);
	CHECK_EQ(ibv_query_gid(end->context, 1, end->gid_index, &end->gid), 0);
	end->pd = CHECK(ibv_alloc_pd(end->context));
	end->channel = CHECK(ibv_create_comp_channel(end->context));
	end->send_cq = CHECK(ibv_create_cq(end->context, options.cqe, NULL, NULL, 0));
	end->recv_cq = CHECK(ibv_create_cq(end->context, options.cqe, NULL, end->channel, 0));
	init.send_cq = end->send_cq;
	init.recv_cq = end->recv_cq;
	end->qp = CHECK(ibv_create_qp(end->pd, &init));
	end->cap = init.cap;
	end->mr = new_region(end->pd, options.bytes, ACCESS_ALL);
	end->bytes = end->mr->addr;
}

void pair_create(void)
{
	end_create(&a, test_arg(0), test_arg(1));
	end_create(&b, test_arg(2), test_arg(3));
}

void end_bring_to(struct end *end, enum ibv_qp_state state)
{
	const int connected[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	}, reliable[] = {
		[IBV_QPS_RTR] = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC,
	}, datagram[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qkey = PAIR_QKEY,
		.qp_access_flags = options.access,
		.path_mtu = options.mtu,
		.dest_qp_num = end->peer->qp->qp_num,
		.rq_psn = options.psn,
		.sq_psn = options.psn,
		.timeout = options.timeout,
		.retry_cnt = options.retry_cnt,
		.rnr_retry = options.rnr_retry,
		.min_rnr_timer = options.min_rnr_timer,
		.max_rd_atomic = options.reads,
		.max_dest_rd_atomic = options.reads,
		.ah_attr = {
			.is_global = 1,
			.port_num = 1,
			.grh = { end->peer->gid, .sgid_index = end->gid_index, .hop_limit = 64 },
		},
	};

	for (attr.qp_state = end_state(end) + 1; attr.qp_state <= state; attr.qp_state++) {
		int mask = (options.type == IBV_QPT_UD ? datagram : connected)[attr.qp_state];

		if (options.type == IBV_QPT_RC)
			mask |= reliable[attr.qp_state];
		CHECK_EQ(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | mask), 0);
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
	struct pollfd fd = { end->context->async_fd, POLLIN, 0 };
	struct ibv_async_event event;

	do {
		CHECK_EQ(poll(&fd, 1, 30000), 1);
		CHECK_EQ(ibv_get_async_event(end->context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type == IBV_EVENT_GID_CHANGE);
	return event.event_type;
}

struct ibv_sge end_sge(struct end *end, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->bytes + offset, length, end->mr->lkey };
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
	} else {
		wr.wr.rdma.remote_addr = (uintptr_t)end->peer->bytes + wr.wr_id;
		wr.wr.rdma.rkey = end->peer->mr->rkey;
	}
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

	CHECK_EQ(ibv_post_recv(end->qp, &wr, &bad), 0);
}

bool all_zero(const uint8_t *bytes, size_t length)
{
	return !length || (!bytes[0] && !memcmp(bytes, bytes + 1, length - 1));
}
