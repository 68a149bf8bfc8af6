// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The bytes that a work queue delivers, over a cable with MTU 9000. The tests
 * named rx_fcs_* are for an interface with rx-fcs instead, the others wire_*.
 */
#include <arpa/inet.h>
#include <netinet/udp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/raw.h"

#define SEGMENT_SIZE	1000

static const size_t lengths[] = { 14, 15, 42, 55, 56, 57, 59, 60, 61, 64, 1514, 4097, 9014 };

TEST(wire_fcs_follows_the_padded_frame)
{
	struct receiver receiver = new_receiver(WITH_FCS);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct frame frame = test_frame(lengths[i]);

		send_frame(&frame);
		expect_with_fcs(&receiver, frame);
	}
}

TEST(wire_no_fcs_without_the_flag)
{
	struct receiver receiver = new_receiver(0);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct frame frame = test_frame(lengths[i]);

		send_frame(&frame);
		pad_frame(&frame);
		expect_frame(&receiver, &frame);
	}
}

/* Sends @frame and expects what @flags make of it. @tag is its strippable tag, or 0. */
static void check_flags(struct receiver *receiver, uint32_t flags, struct frame frame,
			uint16_t tag, bool send_fcs)
{
	struct ibv_wq_attr attr = {
		.attr_mask = IBV_WQ_ATTR_FLAGS,
		.flags = flags,
		.flags_mask = WITH_FCS | STRIP_VLAN,
	};

	CHECK_EQ(ibv_modify_wq(receiver->wq, &attr), 0);
	if (!send_fcs)
		send_frame(&frame);
	pad_frame(&frame);
	append_fcs(&frame);
	if (send_fcs)
		send_frame(&frame);

	if (!(flags & WITH_FCS))
		frame.length -= ETH_FCS_LEN;
	if (!(flags & STRIP_VLAN))
		tag = 0;
	if (tag)
		pop_tag(&frame);
	CHECK_EQ(expect_frame(receiver, &frame), tag);
}

static void check_tags(bool send_fcs)
{
	/* The types of the outer and the inner tag. */
	static const uint16_t stacks[][2] = {
		{}, { ETH_P_8021Q }, { ETH_P_8021AD }, { ETH_P_8021Q, ETH_P_8021Q },
		{ ETH_P_8021AD, ETH_P_8021Q },
	};
	static const size_t sizes[] = { 20, 55, 56, 57, 1400 };
	struct receiver receiver = new_receiver(0);

	for (size_t i = 0; i < ARRAY_SIZE(stacks) * ARRAY_SIZE(sizes); i++) {
		const uint16_t *types = stacks[i / ARRAY_SIZE(sizes)];
		struct frame frame = test_frame(sizes[i % ARRAY_SIZE(sizes)]);

		if (types[1])
			push_tag(&frame, types[1], 0x2007);
		if (types[0])
			push_tag(&frame, types[0], 0xb123);
		for (uint32_t flags = 0; flags <= (WITH_FCS | STRIP_VLAN); flags++)
			check_flags(&receiver, flags, frame, types[0] == ETH_P_8021Q ? 0xb123 : 0,
				    send_fcs);
	}
}

TEST(wire_tags_with_each_pair_of_flags)
{
	check_tags(false);
}

/* Each frame is delivered wholly under the old flags or wholly under the new. */
TEST(wire_flags_change_under_traffic)
{
	struct ibv_wq_attr change = { .attr_mask = IBV_WQ_ATTR_FLAGS, .flags_mask = WITH_FCS };
	struct receiver receiver = new_receiver(0);
	struct frame sent = test_frame(100), wire = sent;
	pid_t sender = fork();

	if (!sender) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			send_frame(&sent);
	}

	append_fcs(&wire);
	for (int changes = 0; changes < 50;) {
		struct ibv_wc wc = next_completion(receiver.wq->cq);

		CHECK(!wc.status && (wc.byte_len == sent.length || wc.byte_len == wire.length));
		CHECK_BYTES(receiver.mr->addr + wc.wr_id * SLOT_SIZE, wire.bytes, wc.byte_len);
		post_slot(&receiver, wc.wr_id);
		if ((wc.byte_len == wire.length) == !!change.flags) {
			change.flags ^= WITH_FCS;
			CHECK_EQ(ibv_modify_wq(receiver.wq, &change), 0);
			changes++;
		}
	}
	CHECK_EQ(kill(sender, SIGKILL), 0);
	CHECK_EQ(waitpid(sender, NULL, 0), sender);
}

TEST(wire_tag_of_zero_is_kept_or_stripped)
{
	struct receiver keeper = new_receiver(WITH_FCS), stripper;
	struct frame frame = test_frame(100);

	push_tag(&frame, ETH_P_8021Q, 0);
	send_frame(&frame);
	expect_with_fcs(&keeper, frame);

	CHECK_EQ(ibv_destroy_flow(keeper.flow), 0);
	stripper = new_receiver(STRIP_VLAN);
	send_frame(&frame);
	pop_tag(&frame);
	CHECK_EQ(expect_frame(&stripper, &frame), 0);
}

TEST(wire_fcs_straddles_scatter_entries)
{
	struct receiver receiver = new_queue(WITH_FCS);
	struct frame sent = test_frame(100), wire = sent;
	uint8_t *buffer = receiver.mr->addr;

	attach_rule(&receiver, test_rule());
	append_fcs(&wire);
	for (uint32_t cut = 99; cut < wire.length; cut++) {
		struct ibv_sge list[] = {
			{ (uintptr_t)buffer + 1000, cut, receiver.mr->lkey },
			{ (uintptr_t)buffer, 0, receiver.mr->lkey },
			{ (uintptr_t)buffer + 4095, wire.length - cut, receiver.mr->lkey },
		};
		struct ibv_recv_wr wr = { .sg_list = list, .num_sge = 3 }, *bad;
		struct ibv_wc wc;

		memset(buffer, 0, SLOT_SIZE);
		CHECK_EQ(ibv_post_wq_recv(receiver.wq, &wr, &bad), 0);
		send_frame(&sent);
		wc = next_completion(receiver.wq->cq);
		CHECK_EQ(wc.status, IBV_WC_SUCCESS);
		CHECK_EQ(wc.byte_len, wire.length);
		CHECK_BYTES(buffer + 1000, wire.bytes, cut);
		CHECK_BYTES(buffer + 4095, wire.bytes + cut, wire.length - cut);
	}
}

static void push_tags(struct frame *frame, int count)
{
	for (int i = 0; i < count; i++)
		push_tag(frame, i ? ETH_P_8021AD : ETH_P_8021Q, 10 + i);
}

/* Sends @length bytes in one buffer, and expects finished frames of SEGMENT_SIZE. */
static void check_offloads(struct receiver *receiver, bool v6, uint8_t protocol, size_t length,
			   int tags)
{
	static uint8_t payload[4 * SEGMENT_SIZE];
	struct datagram datagram = {
		.source = v6 ? "2001:db8::7" : "203.0.113.7",
		.destination = v6 ? "2001:db8::8" : "203.0.113.8",
		.protocol = protocol,
		.source_port = 1234,
		.destination_port = 5678,
		.id = 77,
		.payload = payload,
		.length = length,
	};
	struct virtio_net_hdr offload = {};
	struct frame frame;

	fill_pattern(payload, length, length);
	frame = ip_frame(&datagram);
	leave_checksum_partial(&frame, &offload);
	push_tags(&frame, tags);
	offload.csum_start += 4 * tags;
	if (length > SEGMENT_SIZE) {
		offload.gso_size = SEGMENT_SIZE;
		offload.gso_type = v6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4;
	}
	send_offloaded(&frame, &offload);

	for (size_t done = 0; done < length; done += SEGMENT_SIZE, datagram.id++) {
		datagram.sequence = done;
		datagram.payload = payload + done;
		datagram.length = length - done < SEGMENT_SIZE ? length - done : SEGMENT_SIZE;
		frame = ip_frame(&datagram);
		push_tags(&frame, tags);
		expect_with_fcs(receiver, frame);
		CHECK_EQ(receiver->wc_flags, v6 ? 0 : IBV_WC_IP_CSUM_OK);
	}
}

TEST(wire_partial_checksums_are_finished)
{
	struct receiver receiver = new_receiver(WITH_FCS);

	for (int v6 = 0; v6 < 2; v6++) {
		for (int tags = 0; tags <= 2; tags++) {
			check_offloads(&receiver, v6, IPPROTO_UDP, 3, tags);
			check_offloads(&receiver, v6, IPPROTO_TCP, 999, tags);
		}
	}
}

TEST(wire_large_tcp_buffers_are_split)
{
	struct receiver receiver = new_receiver(WITH_FCS);

	for (int v6 = 0; v6 < 2; v6++)
		for (int tags = 0; tags <= 2; tags++)
			check_offloads(&receiver, v6, IPPROTO_TCP, 3 * SEGMENT_SIZE + 1, tags);
}

/* The suite has given the far interface the source address, and a neighbour to send to. */
TEST(wire_large_udp_buffers_are_split)
{
	static uint8_t payload[5 * SEGMENT_SIZE];
	struct datagram datagram = {
		.source = "2001:db8::2",
		.destination = "2001:db8::77",
		.protocol = IPPROTO_UDP,
		.source_port = 1234,
		.destination_port = 1234,
		.length = SEGMENT_SIZE,
	};
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htobe16(1234) };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0), size = SEGMENT_SIZE, off = 0;
	struct receiver receiver = new_receiver(WITH_FCS);

	fill_pattern(payload, sizeof(payload), 1);
	CHECK_EQ(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	CHECK_EQ(setsockopt(fd, SOL_IPV6, IPV6_AUTOFLOWLABEL, &off, sizeof(off)), 0);
	CHECK_EQ(setsockopt(fd, SOL_UDP, UDP_SEGMENT, &size, sizeof(size)), 0);
	CHECK_EQ(inet_pton(AF_INET6, datagram.destination, &address.sin6_addr), 1);
	CHECK_EQ(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	CHECK_EQ(send(fd, payload, sizeof(payload), 0), sizeof(payload));

	for (size_t done = 0; done < sizeof(payload); done += SEGMENT_SIZE) {
		datagram.payload = payload + done;
		expect_with_fcs(&receiver, ip_frame(&datagram));
	}
}

TEST(rx_fcs_tags_with_each_pair_of_flags)
{
	check_tags(true);
}

TEST(rx_fcs_bad_fcs_and_runts_arrive_unchanged)
{
	static const size_t sizes[] = { 18, 40, 64, 1000 };
	struct receiver receiver = new_receiver(WITH_FCS);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct frame frame = test_frame(sizes[i]);

		send_frame(&frame);
		expect_frame(&receiver, &frame);
	}
}

TEST(rx_fcs_frames_without_a_whole_header_match_nothing)
{
	struct receiver receiver = new_receiver(0);

	for (size_t length = ETH_HLEN; length < ETH_HLEN + ETH_FCS_LEN; length++) {
		struct frame frame = test_frame(length);

		send_frame(&frame);
	}
	check_flags(&receiver, 0, test_frame(70), 0, true);
}
