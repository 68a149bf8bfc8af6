// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work queues, tables and their QPs: capabilities, states and errors. */
#include <stdlib.h>

#include "lib/pair.h"
#include "lib/raw.h"

#define DEVICE_RAW_SCATTER_FCS	(1ULL << 34)

static struct ibv_device_attr_ex device_limits(void)
{
	struct ibv_device_attr_ex attr;

	CHECK_EQ(ibv_query_device_ex(test_pd()->context, NULL, &attr), 0);
	return attr;
}

static void check_dropped(void)
{
	struct end end = { .context = test_pd()->context };
	uint64_t before = end_counter(&end, "drop_no_buffer");
	struct frame frame = test_frame(99);

	send_frame(&frame);
	end_await_counter(&end, "drop_no_buffer", before + 1);
	CHECK_EQ(end_counter(&end, "drop_no_buffer"), before + 1);
}

static void check_works(struct receiver *receiver)
{
	struct frame frame = test_frame(100);

	send_frame(&frame);
	expect_with_fcs(receiver, frame);
}

static void expect_status(struct receiver *receiver, uint64_t wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(receiver->wq->cq);

	CHECK_EQ(wc.wr_id, wr_id);
	CHECK_EQ(wc.status, status);
}

TEST(capabilities_are_advertised)
{
	struct ibv_device_attr_ex attr = device_limits();

	CHECK_EQ(attr.raw_packet_caps,
		 IBV_RAW_PACKET_CAP_SCATTER_FCS | IBV_RAW_PACKET_CAP_CVLAN_STRIPPING |
		 IBV_RAW_PACKET_CAP_IP_CSUM);
	CHECK(attr.orig_attr.device_cap_flags & IBV_DEVICE_RAW_IP_CSUM);
	CHECK_EQ(attr.tso_caps.supported_qpts, 1 << IBV_QPT_RAW_PACKET);
	CHECK(attr.device_cap_flags_ex & DEVICE_RAW_SCATTER_FCS);
	CHECK(attr.orig_attr.device_cap_flags & IBV_DEVICE_MANAGED_FLOW_STEERING);
	CHECK(attr.max_wq_type_rq);
	CHECK_EQ(attr.rss_caps.supported_qpts, 1 << IBV_QPT_RAW_PACKET);
	CHECK_EQ(attr.rss_caps.rx_hash_function, IBV_RX_HASH_FUNC_TOEPLITZ);
	CHECK_EQ(attr.rss_caps.rx_hash_fields_mask, 0xff);
	CHECK(attr.rss_caps.max_rwq_indirection_tables);
}

TEST(unknown_flags_are_refused)
{
	struct receiver receiver = new_receiver(WITH_FCS);

	for (int bit = 2; bit < 32; bit++) {
		struct ibv_wq_init_attr attr = {
			.max_wr = 1,
			.max_sge = 1,
			.pd = test_pd(),
			.cq = receiver.wq->cq,
			.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
			.create_flags = WITH_FCS | 1U << bit,
		};
		struct ibv_wq_attr change = {
			.attr_mask = IBV_WQ_ATTR_FLAGS | IBV_WQ_ATTR_STATE,
			.wq_state = IBV_WQS_ERR,
			.flags = 1U << bit,
			.flags_mask = WITH_FCS | 1U << bit,
		};

		CHECK_NULL(ibv_create_wq(test_pd()->context, &attr), EOPNOTSUPP);
		CHECK_EQ(ibv_modify_wq(receiver.wq, &change), EOPNOTSUPP);
	}
	check_works(&receiver);
}

TEST(flags_count_only_under_their_masks)
{
	struct ibv_wq_attr change = { .attr_mask = IBV_WQ_ATTR_FLAGS, .flags_mask = STRIP_VLAN };
	struct receiver receiver = new_receiver(WITH_FCS);
	struct ibv_wq_init_attr attr = {
		.max_wr = 1,
		.max_sge = 1,
		.pd = test_pd(),
		.cq = receiver.wq->cq,
		.create_flags = ~0U,
	};

	CHECK(ibv_create_wq(test_pd()->context, &attr));
	CHECK_EQ(ibv_modify_wq(receiver.wq, &change), 0);
	check_works(&receiver);
}

TEST(sizes_are_checked)
{
	struct ibv_device_attr_ex limits = device_limits();
	struct receiver receiver = new_queue(0);
	struct ibv_context *context = test_pd()->context;
	struct ibv_wq_init_attr good = {
		.max_wr = 5,
		.max_sge = limits.orig_attr.max_sge,
		.pd = test_pd(),
		.cq = receiver.wq->cq,
	}, bad[] = { good, good, good };
	struct ibv_recv_wr wr = { .num_sge = 4 }, *refused;
	struct ibv_wq *wq, **wqs;
	int log_size;

	bad[0].max_wr = limits.orig_attr.max_qp_wr + 1;
	bad[1].max_sge++;
	bad[2].wq_type = 1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK_NULL(ibv_create_wq(context, &bad[i]), EINVAL);

	wq = CHECK(ibv_create_wq(context, &good));
	CHECK(good.max_wr >= 5 && wq->wq_num != receiver.wq->wq_num);
	wr.num_sge = good.max_sge + 1;
	CHECK_EQ(ibv_post_wq_recv(wq, &wr, &refused), EINVAL);
	wr.num_sge = 0;
	for (uint32_t i = 0; i < good.max_wr; i++)
		CHECK_EQ(ibv_post_wq_recv(wq, &wr, &refused), 0);
	CHECK_EQ(ibv_post_wq_recv(wq, &wr, &refused), ENOMEM);

	log_size = __builtin_ctz(limits.rss_caps.max_rwq_indirection_table_size);
	wqs = CHECK(calloc(2 << log_size, sizeof(*wqs)));
	for (int i = 0; i < 2 << log_size; i++)
		wqs[i] = wq;
	CHECK(try_table_qp(wqs, log_size, 0));
	CHECK_NULL(ibv_create_rwq_ind_table(context, &(struct ibv_rwq_ind_table_init_attr){
			   .log_ind_tbl_size = log_size + 1, .ind_tbl = wqs }), EINVAL);
}

TEST(unsupported_qps_are_refused)
{
	struct receiver receiver = new_queue(0);
	struct ibv_context *context = test_pd()->context;
	struct ibv_rwq_ind_table_init_attr table = { .ind_tbl = &receiver.wq };
	struct ibv_qp_init_attr_ex good = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE,
		.pd = test_pd(),
		.send_cq = receiver.wq->cq,
		.recv_cq = receiver.wq->cq,
		.rwq_ind_tbl = CHECK(ibv_create_rwq_ind_table(context, &table)),
	}, bad[] = { good, good, good, good };
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *refused_send;
	struct ibv_recv_wr recv = {}, *refused_recv;
	struct ibv_qp *qp;

	bad[0].qp_type = IBV_QPT_UD;
	bad[1].cap.max_send_wr = 1;
	bad[2].comp_mask |= IBV_QP_INIT_ATTR_RX_HASH;
	bad[3].comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	bad[3].create_flags = IBV_QP_CREATE_SCATTER_FCS;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK_NULL(ibv_create_qp_ex(context, &bad[i]), EOPNOTSUPP);
	CHECK_NULL(try_table_qp(&receiver.wq, 0, IBV_RX_HASH_IPSEC_SPI), EOPNOTSUPP);

	qp = CHECK(ibv_create_qp_ex(context, &good));
	CHECK_EQ(ibv_post_send(qp, &send, &refused_send), EOPNOTSUPP);
	CHECK_EQ(ibv_post_recv(qp, &recv, &refused_recv), EINVAL);
}

TEST(a_qp_receives_in_every_state_but_error)
{
	struct receiver receiver = new_receiver(WITH_FCS);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR, .port_num = 1 };
	struct ibv_qp_init_attr init;

	CHECK_EQ(ibv_modify_qp(receiver.qp, &attr, IBV_QP_STATE), EINVAL);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++) {
		int port = attr.qp_state == IBV_QPS_INIT ? IBV_QP_PORT : 0;

		CHECK_EQ(ibv_modify_qp(receiver.qp, &attr, IBV_QP_STATE | port), 0);
		check_works(&receiver);
	}
	attr.qp_state = IBV_QPS_ERR;
	CHECK_EQ(ibv_modify_qp(receiver.qp, &attr, IBV_QP_STATE), 0);
	check_dropped();

	memset(&attr, 0, sizeof(attr));
	CHECK_EQ(ibv_query_qp(receiver.qp, &attr, IBV_QP_STATE, &init), 0);
	CHECK_EQ(attr.qp_state, IBV_QPS_ERR);
}

/* Posts one bad or short buffer and one good one; the first fails and the second is flushed. */
static void check_fatal(struct receiver *receiver, struct ibv_sge sge, enum ibv_wc_status status)
{
	struct ibv_recv_wr wr = { .wr_id = 77, .sg_list = &sge, .num_sge = 1 }, *bad;
	struct frame frame = test_frame(100);
	struct ibv_async_event event;

	CHECK_EQ(ibv_post_wq_recv(receiver->wq, &wr, &bad), 0);
	post_slot(receiver, 1);
	send_frame(&frame);
	expect_status(receiver, 77, status);
	expect_status(receiver, 1, IBV_WC_WR_FLUSH_ERR);

	do {
		CHECK_EQ(ibv_get_async_event(test_pd()->context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != IBV_EVENT_WQ_FATAL);
	CHECK(event.element.wq == receiver->wq);

	CHECK_EQ(set_wq_state(receiver->wq, IBV_WQS_RDY), EINVAL);
	CHECK_EQ(set_wq_state(receiver->wq, IBV_WQS_RESET), 0);
	CHECK_EQ(set_wq_state(receiver->wq, IBV_WQS_RDY), 0);
}

TEST(a_short_buffer_gives_a_length_error)
{
	struct receiver receiver = new_queue(WITH_FCS);
	struct ibv_sge sge = { (uintptr_t)receiver.mr->addr, 0, receiver.mr->lkey };
	const uint8_t *buffer = receiver.mr->addr;

	attach_rule(&receiver, test_rule());
	for (sge.length = 99; sge.length < 104; sge.length++) {
		check_fatal(&receiver, sge, IBV_WC_LOC_LEN_ERR);
		CHECK(all_zero(buffer + sge.length, 8));
	}
	post_slot(&receiver, 0);
	check_works(&receiver);
}

TEST(a_forbidden_buffer_gives_a_protection_error)
{
	struct receiver receiver = new_queue(WITH_FCS);
	struct ibv_mr *read_only = new_region(test_pd(), 4096, 0);
	struct ibv_mr *foreign = new_region(CHECK(ibv_alloc_pd(test_pd()->context)), 4096,
					    IBV_ACCESS_LOCAL_WRITE);
	struct ibv_sge sges[] = {
		{ (uintptr_t)read_only->addr, 4096, read_only->lkey },
		{ (uintptr_t)foreign->addr, 4096, foreign->lkey },
		{ (uintptr_t)receiver.mr->addr - 1, 4096, receiver.mr->lkey },
	};

	attach_rule(&receiver, test_rule());
	for (size_t i = 0; i < ARRAY_SIZE(sges); i++)
		check_fatal(&receiver, sges[i], IBV_WC_LOC_PROT_ERR);
	CHECK(all_zero(read_only->addr, 128));
	CHECK(all_zero(foreign->addr, 128));
}

TEST(no_buffer_is_a_counted_drop)
{
	struct receiver receiver = new_queue(WITH_FCS);

	attach_rule(&receiver, test_rule());
	check_dropped();
	post_slot(&receiver, 0);
	check_works(&receiver);
}

TEST(error_flushes_and_reset_discards)
{
	struct ibv_wq_attr stale = {
		.attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE,
		.curr_wq_state = IBV_WQS_RESET,
		.wq_state = IBV_WQS_RDY,
	};
	struct receiver receiver = new_receiver(WITH_FCS);

	CHECK_EQ(ibv_modify_wq(receiver.wq, &stale), EINVAL);
	CHECK_EQ(set_wq_state(receiver.wq, IBV_WQS_UNKNOWN), EINVAL);
	CHECK_EQ(set_wq_state(receiver.wq, IBV_WQS_ERR), 0);
	for (int slot = 0; slot < SLOT_COUNT; slot++)
		expect_status(&receiver, slot, IBV_WC_WR_FLUSH_ERR);
	post_slot(&receiver, 3);
	expect_status(&receiver, 3, IBV_WC_WR_FLUSH_ERR);

	CHECK_EQ(set_wq_state(receiver.wq, IBV_WQS_RESET), 0);
	post_slot(&receiver, 4);
	check_dropped();
	CHECK_EQ(set_wq_state(receiver.wq, IBV_WQS_RDY), 0);
	check_works(&receiver);

	CHECK_EQ(set_wq_state(receiver.wq, IBV_WQS_RESET), 0);
	CHECK_EQ(set_wq_state(receiver.wq, IBV_WQS_RDY), 0);
	check_dropped();
	expect_no_completion(receiver.wq->cq, 0);
}

TEST(objects_are_destroyed_from_the_rule_inwards)
{
	struct receiver receiver = new_queue(0);
	struct ibv_rwq_ind_table_init_attr table = { .ind_tbl = &receiver.wq };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE,
		.pd = test_pd(),
		.rwq_ind_tbl = CHECK(ibv_create_rwq_ind_table(test_pd()->context, &table)),
	};
	struct ibv_qp *qp = CHECK(ibv_create_qp_ex(test_pd()->context, &attr));
	struct eth_rule rule = test_rule();
	struct ibv_flow *flow = CHECK(ibv_create_flow(qp, &rule.attr));

	CHECK_EQ(ibv_destroy_cq(receiver.wq->cq), EBUSY);
	CHECK_EQ(ibv_destroy_wq(receiver.wq), EBUSY);
	CHECK_EQ(ibv_destroy_rwq_ind_table(attr.rwq_ind_tbl), EBUSY);
	CHECK_EQ(ibv_destroy_qp(qp), EBUSY);

	CHECK_EQ(ibv_destroy_flow(flow), 0);
	CHECK_EQ(ibv_destroy_qp(qp), 0);
	CHECK_EQ(ibv_destroy_rwq_ind_table(attr.rwq_ind_tbl), 0);
	CHECK_EQ(ibv_destroy_wq(receiver.wq), 0);
	CHECK_EQ(ibv_destroy_cq(ibv_cq_ex_to_cq(receiver.cq)), 0);
	CHECK_EQ(ibv_dereg_mr(receiver.mr), 0);
	CHECK_EQ(ibv_dealloc_pd(test_pd()), 0);
}
