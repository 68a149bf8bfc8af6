// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Raw packet QPs with queues of their own: sending, offloads, loopback, states and errors. */
#include <netinet/in.h>

#include "lib/pair.h"
#include "lib/raw.h"

#define MTU		9000
#define QP_FCS		IBV_QP_CREATE_SCATTER_FCS
#define TCP_FLAGS	13
#define FIN		0x01
#define PSH		0x08
#define CWR		0x80

static struct ibv_mr *source(void)
{
	static struct ibv_mr *mr;

	if (!mr)
		mr = new_region(test_pd(), 1 << 18, 0);
	return mr;
}

static struct ibv_sge piece(size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)source()->addr + offset, length, source()->lkey };
}

static struct ibv_send_wr request(uint64_t wr_id, struct ibv_sge *list, int count,
				  unsigned int flags)
{
	return (struct ibv_send_wr){
		.wr_id = wr_id,
		.sg_list = list,
		.num_sge = count,
		.opcode = IBV_WR_SEND,
		.send_flags = flags,
	};
}

static void post(struct ibv_qp *qp, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	CHECK_EQ(ibv_post_send(qp, &wr, &bad), 0);
}

static void post_frame(struct ibv_qp *qp, const struct frame *frame, unsigned int flags)
{
	struct ibv_sge list[] = { piece(0, 5), piece(5, 0), piece(5, frame->length - 5) };

	memcpy(source()->addr, frame->bytes, frame->length);
	post(qp, request(frame->length, list, 3, flags));
}

static struct ibv_wc expect_status(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(cq);

	CHECK_EQ(wc.status, status);
	CHECK_EQ(wc.wr_id, wr_id);
	return wc;
}

static void transmit(struct ibv_qp *qp, struct frame frame, unsigned int flags)
{
	struct ibv_wc wc;

	post_frame(qp, &frame, flags | IBV_SEND_SIGNALED);
	wc = expect_status(qp->send_cq, frame.length, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, IBV_WC_SEND);
	CHECK_EQ(wc.qp_num, qp->qp_num);
}

static void check_sends(struct ibv_qp *qp, int peer, struct frame frame, unsigned int flags)
{
	transmit(qp, frame, flags);
	pad_frame(&frame);
	expect_at_socket(peer, &frame);
}

static void move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	CHECK_EQ(ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE), 0);
}

static enum ibv_qp_state state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQ(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init), 0);
	return attr.qp_state;
}

static void expect_event(enum ibv_event_type type)
{
	struct ibv_async_event event;

	do {
		CHECK_EQ(ibv_get_async_event(test_pd()->context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
}

static struct receiver listening_qp(uint32_t flags, struct eth_rule rule)
{
	struct receiver receiver = new_packet_qp(flags);

	post_all_slots(&receiver);
	receiver.flow = CHECK(ibv_create_flow(receiver.qp, &rule.attr));
	return receiver;
}

TEST(frames_reach_the_wire_padded)
{
	static const size_t lengths[] = { 14, 59, 60, 61, 128, 1514, 3700, 4096, MTU + ETH_HLEN };
	struct ibv_qp *qp = new_packet_qp(0).qp;
	int peer = peer_socket(TEST_ETHER_TYPE);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		check_sends(qp, peer, test_frame(lengths[i]), 0);
		if (lengths[i] <= 128)
			check_sends(qp, peer, test_frame(lengths[i]), IBV_SEND_INLINE);
	}
}

TEST(a_full_ring_is_sent_in_order_and_only_what_is_signalled_completes)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(new_packet_qp(0).qp);
	struct frame frame = test_frame(64);
	int peer = peer_socket(TEST_ETHER_TYPE);

	ibv_wr_start(qp);
	for (qp->wr_id = 1; qp->wr_id <= SEND_COUNT; qp->wr_id++) {
		put_be16(frame.bytes + ETH_HLEN, qp->wr_id);
		qp->wr_flags = qp->wr_id % 1365 ? 0 : IBV_SEND_SIGNALED;
		ibv_wr_send(qp);
		ibv_wr_set_inline_data(qp, frame.bytes, frame.length);
	}
	CHECK_EQ(ibv_wr_complete(qp), 0);

	for (int id = 1365; id <= SEND_COUNT; id += 1365)
		expect_status(qp->qp_base.send_cq, id, IBV_WC_SUCCESS);
	/* The far end keeps no more than 1,000 frames waiting, and may fall behind. */
	for (int id = 1; id <= 500; id++) {
		put_be16(frame.bytes + ETH_HLEN, id);
		expect_at_socket(peer, &frame);
	}
}

TEST(create_flags_give_the_fcs_and_strip_the_tag)
{
	for (int flags = 0; flags < 4; flags++) {
		bool fcs = flags & 1, strip = flags & 2;
		struct receiver receiver = listening_qp((fcs ? QP_FCS : 0) |
							(strip ? IBV_QP_CREATE_CVLAN_STRIPPING : 0),
							test_rule());
		struct frame sent = test_frame(30), expected;

		push_tag(&sent, ETH_P_8021Q, 0x2007);
		expected = sent;
		pad_frame(&expected);
		if (fcs)
			append_fcs(&expected);
		if (strip)
			pop_tag(&expected);

		send_frame(&sent);
		CHECK_EQ(expect_frame(&receiver, &expected), strip ? 0x2007 : 0);
		transmit(new_packet_qp(0).qp, sent, 0);
		CHECK_EQ(expect_frame(&receiver, &expected), strip ? 0x2007 : 0);
		CHECK_EQ(ibv_destroy_flow(receiver.flow), 0);
	}
}

TEST(frames_loop_back_and_go_out_too)
{
	struct receiver receiver = new_receiver(WITH_FCS);
	struct ibv_qp *qp = new_packet_qp(0).qp;
	int peer = peer_socket(TEST_ETHER_TYPE);

	check_sends(qp, peer, changed(test_frame(99), 5, 0x10), 0);
	check_sends(qp, peer, test_frame(100), 0);
	expect_with_fcs(&receiver, test_frame(100));
}

TEST(a_qp_hears_itself_only_at_an_address_that_it_named)
{
	struct frame unicast = test_frame(100), multicast = changed(test_frame(101), 0, 0x01);
	struct eth_rule group = test_rule(), any = test_rule();
	struct receiver self;

	group.eth.val.dst_mac[0] |= 0x01;
	any.eth.mask.dst_mac[5] = 0;
	self = listening_qp(QP_FCS, any);
	transmit(self.qp, test_frame(99), 0);
	check_goes_to(&self, unicast);
	CHECK_EQ(ibv_destroy_flow(self.flow), 0);

	self = listening_qp(QP_FCS | IBV_QP_CREATE_BLOCK_SELF_MCAST_LB, test_rule());
	self.flow = CHECK(ibv_create_flow(self.qp, &group.attr));
	transmit(self.qp, multicast, 0);
	transmit(self.qp, unicast, 0);
	expect_with_fcs(&self, unicast);
	CHECK_EQ(ibv_destroy_flow(self.flow), 0);

	self = listening_qp(QP_FCS, group);
	transmit(self.qp, multicast, 0);
	expect_with_fcs(&self, multicast);
}

static struct datagram some_datagram(bool v6, uint8_t protocol, size_t length)
{
	fill_pattern(source()->addr + SLOT_SIZE, length, length);
	return (struct datagram){
		.source = v6 ? "2001:db8::7" : "203.0.113.7",
		.destination = v6 ? "2001:db8::8" : "203.0.113.8",
		.protocol = protocol,
		.source_port = 1234,
		.destination_port = 5678,
		.id = 0xfffe,
		.sequence = 0xffffff00,
		.payload = source()->addr + SLOT_SIZE,
		.length = length,
	};
}

TEST(checksums_are_filled_in_if_asked_for)
{
	struct receiver receiver = new_receiver(WITH_FCS);
	struct ibv_qp *qp = new_packet_qp(0).qp;

	for (int i = 0; i < 16; i++) {
		bool v6 = i & 1, tcp = i & 2;
		struct datagram datagram = some_datagram(v6, tcp ? IPPROTO_TCP : IPPROTO_UDP,
							 i & 4 ? 1001 : 1);
		struct frame right = ip_frame(&datagram), wrong;

		wrong = changed(right, ETH_HLEN + (v6 ? 40 : 20) + (tcp ? 16 : 6), 0x55);
		if (!v6)
			wrong = changed(wrong, ETH_HLEN + 10, 0x55);
		if (i & 8) {
			push_tag(&right, ETH_P_8021Q, 5);
			push_tag(&wrong, ETH_P_8021Q, 5);
		}
		transmit(qp, wrong, IBV_SEND_IP_CSUM);
		expect_with_fcs(&receiver, right);
		transmit(qp, wrong, 0);
		expect_with_fcs(&receiver, wrong);
	}
}

TEST(checksum_offload_stays_within_a_frame_that_is_cut_short)
{
	struct receiver receiver = new_receiver(WITH_FCS);
	struct ibv_qp *qp = new_packet_qp(0).qp;

	for (int v6 = 0; v6 < 2; v6++) {
		struct datagram datagram = some_datagram(v6, IPPROTO_TCP, 4);

		for (struct frame frame = ip_frame(&datagram); --frame.length >= ETH_HLEN;) {
			transmit(qp, frame, IBV_SEND_IP_CSUM);
			expect_with_fcs(&receiver, frame);
		}
	}
}

/* Sets flags beside ACK, and mends the checksum for them. */
static struct frame flagged(struct frame frame, size_t tcp, uint8_t flags)
{
	uint32_t sum = (uint16_t)~(frame.bytes[tcp + 16] << 8 | frame.bytes[tcp + 17]) + flags;

	frame.bytes[tcp + TCP_FLAGS] |= flags;
	put_be16(frame.bytes + tcp + 16, ~(sum + (sum >> 16)));
	return frame;
}

static void check_tso(struct ibv_qp *qp, int peer, bool v6, uint32_t length, uint16_t mss)
{
	struct datagram datagram = some_datagram(v6, IPPROTO_TCP, length);
	struct ibv_sge list[] = { piece(SLOT_SIZE, length / 3),
				  piece(SLOT_SIZE + length / 3, length - length / 3) };
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);
	size_t tcp = ETH_HLEN + (v6 ? 40 : 20);
	uint32_t left = length;
	struct frame frame;

	datagram.length = 0;
	frame = flagged(ip_frame(&datagram), tcp, FIN | PSH | CWR);
	if (v6) {
		ibv_wr_start(ex);
		ex->wr_id = 7;
		ex->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_send_tso(ex, frame.bytes, frame.length, mss);
		ibv_wr_set_sge_list(ex, 2, list);
		CHECK_EQ(ibv_wr_complete(ex), 0);
	} else {
		post(qp, (struct ibv_send_wr){ 7, NULL, list, 2, IBV_WR_TSO, IBV_SEND_SIGNALED,
					       .tso = { frame.bytes, frame.length, mss } });
	}
	CHECK_EQ(expect_status(qp->send_cq, 7, IBV_WC_SUCCESS).opcode, IBV_WC_TSO);

	do {
		datagram.length = left < mss ? left : mss;
		frame = flagged(ip_frame(&datagram), tcp,
				(left == length ? CWR : 0) | (left <= mss ? FIN | PSH : 0));
		pad_frame(&frame);
		expect_at_socket(peer, &frame);
		datagram.id++;
		datagram.sequence += mss;
		datagram.payload += mss;
		left -= datagram.length;
	} while (left);
}

TEST(large_sends_are_cut_into_segments)
{
	struct ibv_qp *qp = new_packet_qp(0).qp;

	for (int v6 = 0; v6 < 2; v6++) {
		int peer = peer_socket(v6 ? ETH_P_IPV6 : ETH_P_IP);

		check_tso(qp, peer, v6, 0, 1000);
		check_tso(qp, peer, v6, 2000, 1000);
		check_tso(qp, peer, v6, 2001, 1000);
		check_tso(qp, peer, v6, 100000, 1001);
	}
}

/* A bad request between two good ones fails, and the QP can be started again. */
static void check_fails(struct ibv_qp *qp, int peer, struct ibv_send_wr bad,
			enum ibv_wc_status status)
{
	struct frame frame = test_frame(100);
	struct ibv_sge sge = piece(0, frame.length);
	struct ibv_send_wr first = request(1, &sge, 1, IBV_SEND_SIGNALED);
	struct ibv_send_wr last = request(3, &sge, 1, 0);

	memcpy(source()->addr, frame.bytes, frame.length);
	bad.wr_id = 2;
	bad.next = &last;
	first.next = &bad;
	post(qp, first);
	expect_status(qp->send_cq, 1, IBV_WC_SUCCESS);
	expect_status(qp->send_cq, 2, status);
	expect_status(qp->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	expect_at_socket(peer, &frame);
	CHECK_EQ(state_of(qp), IBV_QPS_SQE);

	post(qp, last);
	expect_status(qp->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	move(qp, IBV_QPS_RTS);
	check_sends(qp, peer, test_frame(101), 0);
}

TEST(a_bad_send_stops_the_send_queue)
{
	struct datagram datagram = some_datagram(false, IPPROTO_TCP, 0);
	struct frame header = ip_frame(&datagram);
	struct ibv_qp *qp = new_packet_qp(0).qp;
	int peer = peer_socket(TEST_ETHER_TYPE);
	struct ibv_sge sge = piece(0, ETH_HLEN - 1);
	struct ibv_send_wr wr = request(0, &sge, 1, 0), *bad;

	check_fails(qp, peer, wr, IBV_WC_LOC_LEN_ERR);
	sge.length = MTU + ETH_HLEN + 1;
	check_fails(qp, peer, wr, IBV_WC_LOC_LEN_ERR);
	sge.length = 1 << 17;
	check_fails(qp, peer, wr, IBV_WC_LOC_LEN_ERR);
	sge = piece(source()->length - 50, 100);
	check_fails(qp, peer, wr, IBV_WC_LOC_PROT_ERR);

	sge = piece(0, 2 * MTU);
	wr.opcode = IBV_WR_TSO;
	wr.tso = (typeof(wr.tso)){ header.bytes, header.length, MTU };
	check_fails(qp, peer, wr, IBV_WC_LOC_LEN_ERR);
	wr.tso = (typeof(wr.tso)){ header.bytes, header.length - 1, 1000 };
	check_fails(qp, peer, wr, IBV_WC_LOC_QP_OP_ERR);

	wr.tso.mss = 0;
	CHECK_EQ(ibv_post_send(qp, &wr, &bad), EINVAL);
	wr.tso = (typeof(wr.tso)){ header.bytes, 129, 1000 };
	CHECK_EQ(ibv_post_send(qp, &wr, &bad), EINVAL);
	wr.opcode = IBV_WR_RDMA_WRITE;
	CHECK_EQ(ibv_post_send(qp, &wr, &bad), EINVAL);
}

TEST(a_short_buffer_fails_the_qp_until_it_is_reset)
{
	struct receiver receiver = new_packet_qp(QP_FCS);
	struct ibv_sge sge = { (uintptr_t)receiver.mr->addr, 103, receiver.mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = 77, .sg_list = &sge, .num_sge = 1 }, *bad;
	struct eth_rule rule = test_rule();
	struct frame frame = test_frame(100);
	struct ibv_qp *qp = receiver.qp;

	CHECK(ibv_create_flow(qp, &rule.attr));
	CHECK_EQ(ibv_post_recv(qp, &wr, &bad), 0);
	post_slot(&receiver, 1);
	send_frame(&frame);
	expect_status(qp->recv_cq, 77, IBV_WC_LOC_LEN_ERR);
	expect_status(qp->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(state_of(qp), IBV_QPS_ERR);
	post_slot(&receiver, 2);
	expect_status(qp->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
	post_frame(qp, &frame, 0);
	expect_status(qp->send_cq, frame.length, IBV_WC_WR_FLUSH_ERR);

	move(qp, IBV_QPS_RESET);
	start_packet_qp(qp);
	post_slot(&receiver, 3);
	check_goes_to(&receiver, frame);
	move(qp, IBV_QPS_ERR);
	expect_status(qp->recv_cq, 3, IBV_WC_WR_FLUSH_ERR);
}

TEST(a_drained_queue_holds_its_sends)
{
	struct ibv_qp *qp = new_packet_qp(0).qp;
	struct frame frame = test_frame(100);

	move(qp, IBV_QPS_SQD);
	post_frame(qp, &frame, IBV_SEND_SIGNALED);
	expect_no_completion(qp->send_cq, 20);
	move(qp, IBV_QPS_RTS);
	expect_status(qp->send_cq, frame.length, IBV_WC_SUCCESS);
}

TEST(an_overrun_cq_fails_the_qp)
{
	struct ibv_cq *cq = CHECK(ibv_create_cq(test_pd()->context, 1, NULL, NULL, 0));
	struct ibv_qp *qp = CHECK(try_packet_qp(cq, cq, 0));
	struct frame frame = test_frame(100);

	start_packet_qp(qp);
	for (int i = 0; i <= cq->cqe; i++)
		post_frame(qp, &frame, IBV_SEND_SIGNALED);
	expect_event(IBV_EVENT_QP_FATAL);
	CHECK_EQ(state_of(qp), IBV_QPS_ERR);
}

TEST(buffers_may_come_from_an_srq)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_mr *mr = new_region(test_pd(), SLOT_SIZE, IBV_ACCESS_LOCAL_WRITE);
	struct ibv_cq *cq = CHECK(ibv_create_cq(test_pd()->context, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = CHECK(ibv_create_srq(test_pd(), &srq)),
	};
	struct ibv_sge sge = { (uintptr_t)mr->addr, SLOT_SIZE, mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = 5, .sg_list = &sge, .num_sge = 1 }, *bad;
	struct ibv_qp *qp = CHECK(ibv_create_qp(test_pd(), &attr));
	struct eth_rule rule = test_rule();
	struct frame frame = test_frame(100);

	start_packet_qp(qp);
	CHECK(ibv_create_flow(qp, &rule.attr));
	CHECK_EQ(ibv_post_srq_recv(attr.srq, &wr, &bad), 0);
	send_frame(&frame);
	CHECK_EQ(expect_status(cq, 5, IBV_WC_SUCCESS).byte_len, frame.length);
	CHECK_BYTES(mr->addr, frame.bytes, frame.length);
	move(qp, IBV_QPS_ERR);
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED);
}

TEST(a_send_waits_for_its_page)
{
	struct frame frame = test_frame(100);
	struct ibv_mr *mr = new_region(test_pd(), 4096, IBV_ACCESS_ON_DEMAND);
	struct ibv_sge sge = { (uintptr_t)mr->addr, frame.length, mr->lkey };
	int peer = peer_socket(TEST_ETHER_TYPE);

	memcpy(mr->addr, frame.bytes, frame.length);
	post(new_packet_qp(0).qp, request(1, &sge, 1, 0));
	expect_at_socket(peer, &frame);
}

TEST(without_a_link_frames_are_counted_as_lost)
{
	struct end end = { .context = test_pd()->context };
	uint64_t before = end_counter(&end, "tx_dropped");
	struct ibv_qp *qp = new_packet_qp(0).qp;

	test_shell("ip link set %s down", test_arg(1));
	transmit(qp, test_frame(100), 0);
	test_shell("ip link set %s up", test_arg(1));
	CHECK_EQ(end_counter(&end, "tx_dropped"), before + 1);
}
