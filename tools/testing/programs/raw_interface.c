// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Raw packet QPs on the interface of modules/softhca_nic.c, which has no addresses. */
#include <netinet/in.h>

#include "lib/pair.h"
#include "lib/raw.h"

#define PARAMETERS	"/sys/module/softhca_nic/parameters/"
#define PLENTY		1000000

/* Frames of 100 bytes and up, which have their length for a wr_id. */
static void post_frames(struct ibv_qp *qp, int count)
{
	struct ibv_mr *mr = new_region(test_pd(), 4096, 0);

	memcpy(mr->addr, test_frame(1000).bytes, 1000);
	for (int length = 100; length < 100 + count; length++) {
		struct ibv_sge sge = { (uintptr_t)mr->addr, length, mr->lkey };
		struct ibv_send_wr *bad, wr = {
			.wr_id = length, .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
			.send_flags = IBV_SEND_SIGNALED,
		};

		CHECK_EQ(ibv_post_send(qp, &wr, &bad), 0);
	}
}

static void expect_sent(struct ibv_qp *qp, int fd, int first, int end)
{
	for (int length = 100 + first; length < 100 + end; length++) {
		struct frame frame = test_frame(1000);

		frame.length = length;
		CHECK_EQ(EXPECT_WC(qp->send_cq, IBV_WC_SUCCESS).wr_id, length);
		expect_at_socket(fd, &frame);
	}
	expect_no_completion(qp->send_cq, 50);
}

static void make_room(int frames)
{
	test_shell("echo %d >" PARAMETERS "room", frames);
}

TEST(sends_wait_for_a_full_queue_and_keep_their_order)
{
	struct ibv_qp *qp = new_packet_qp(0).qp;
	int fd = peer_socket(TEST_ETHER_TYPE);

	/* First the driver refuses a frame, and then it stops its queue in time. */
	make_room(0);
	post_frames(qp, 100);
	expect_no_completion(qp->send_cq, 50);
	make_room(30);
	expect_sent(qp, fd, 0, 30);
	make_room(PLENTY);
	expect_sent(qp, fd, 30, 100);
}

TEST(waiting_sends_are_flushed_or_go_with_their_qp)
{
	struct ibv_qp *flushed = new_packet_qp(0).qp, *destroyed = new_packet_qp(0).qp;
	int fd = peer_socket(TEST_ETHER_TYPE);

	make_room(0);
	post_frames(flushed, 70);
	post_frames(destroyed, 70);
	end_set_state(&(struct end){ .qp = flushed }, IBV_QPS_ERR);
	for (int i = 0; i < 70; i++)
		CHECK_EQ(EXPECT_WC(flushed->send_cq, IBV_WC_WR_FLUSH_ERR).wr_id, 100 + i);
	CHECK_EQ(ibv_destroy_qp(destroyed), 0);
	make_room(PLENTY);
	CHECK_ERRNO(recv(fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
}

TEST(a_rule_for_one_vlan_adds_it_to_the_filter)
{
	struct ibv_qp *qp = new_packet_qp(0).qp;
	struct eth_rule rule = test_rule();
	struct ibv_flow *flow;

	rule.eth.val.vlan_tag = htons(77);
	rule.eth.mask.vlan_tag = htons(0xfff);
	flow = CHECK(ibv_create_flow(qp, &rule.attr));
	test_shell("grep -qx 77 " PARAMETERS "vlan");
	CHECK_EQ(ibv_destroy_flow(flow), 0);
	test_shell("grep -qx 0 " PARAMETERS "vlan");
}

TEST(a_qp_neither_sends_nor_receives_in_another_namespace)
{
	struct end end = { .context = test_pd()->context };
	uint64_t dropped = end_counter(&end, "tx_dropped");
	struct receiver receiver = new_receiver(0);
	struct ibv_qp *qp = new_packet_qp(0).qp;
	struct eth_rule sniffer = { .attr = { .type = IBV_FLOW_ATTR_SNIFFER, .port = 1 } };

	sniffer.attr.size = sizeof(sniffer.attr);
	CHECK(ibv_create_flow(receiver.qp, &sniffer.attr));
	test_shell("ip netns add other && ip link set %s netns other up", test_arg(1));
	test_shell("ip -n other address add 192.0.2.1/24 dev %s", test_arg(1));
	test_shell("ip netns exec other bash -c 'echo >/dev/udp/192.0.2.2/9'");
	post_frames(qp, 1);
	EXPECT_WC(qp->send_cq, IBV_WC_SUCCESS);
	CHECK_EQ(end_counter(&end, "tx_dropped"), dropped + 1);
	expect_no_completion(ibv_cq_ex_to_cq(receiver.cq), 50);
	CHECK_NULL(ibv_create_flow(receiver.qp, &sniffer.attr), EPERM);
	test_shell("ip -n other -d link show %s | grep -q 'promiscuity 0'", test_arg(1));
	test_shell("ip -n other link set %s netns 1 && ip netns delete other", test_arg(1));
}
