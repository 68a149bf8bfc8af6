// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which frames reach which work queue, and who may ask for them. */
#include <arpa/inet.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/raw.h"

#define ROCE_V1_TYPE	0x8915
#define ROCE_V2_PORT	4791
#define MAX_FLOWS	4096

#define HASH_IPV4	(IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define HASH_IPV6	(IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define HASH_TCP	(IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define HASH_UDP	(IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

static const char * const both_families[] = { "203.0.113.7", "2001:db8::7" };

static struct receiver receiver_for(struct eth_rule rule)
{
	struct receiver receiver = new_queue(WITH_FCS);

	post_all_slots(&receiver);
	attach_rule(&receiver, rule);
	return receiver;
}

static struct frame ports_frame(const char *address, uint8_t protocol, uint16_t from, uint16_t to)
{
	return ip_frame(&(struct datagram){
		.source = address,
		.destination = address,
		.protocol = protocol,
		.source_port = from,
		.destination_port = to,
	});
}

static struct frame tagged(struct frame frame, uint16_t control)
{
	push_tag(&frame, ETH_P_8021Q, control);
	return frame;
}

TEST(a_rule_takes_frames_from_the_host_while_it_exists)
{
	struct frame taken = test_frame(100), other = changed(test_frame(101), 5, 0x10);
	struct receiver receiver = new_receiver(WITH_FCS);
	int host = host_socket(TEST_ETHER_TYPE);

	for (int round = 0; round < 2; round++) {
		check_goes_to(&receiver, taken);
		send_frame(&other);
		expect_at_socket(host, &other);

		CHECK_EQ(ibv_destroy_flow(receiver.flow), 0);
		send_frame(&taken);
		expect_at_socket(host, &taken);
		attach_rule(&receiver, test_rule());
	}
}

TEST(only_masked_bits_count)
{
	struct eth_rule rule = test_rule(), rest = { .attr = { .priority = 1, .port = 1 } };
	struct frame frame = tagged(test_frame(80), 0x6123);
	struct receiver match, others;

	memcpy(rule.eth.val.src_mac, frame.bytes + ETH_ALEN, ETH_ALEN);
	rule.eth.mask.src_mac[5] = 0x0f;
	rule.eth.val.ether_type = htons(TEST_ETHER_TYPE);
	rule.eth.mask.ether_type = htons(0xff00);
	rule.eth.val.vlan_tag = htons(0xe123);
	rule.eth.mask.vlan_tag = htons(0x0fff);
	match = receiver_for(rule);
	rest.attr.num_of_specs = 1;
	rest.eth = rule.eth;
	memset(&rest.eth.mask, 0, sizeof(rest.eth.mask));
	memset(rest.eth.mask.src_mac, 0xff, 4);
	others = receiver_for(rest);

	check_goes_to(&match, frame);
	check_goes_to(&others, changed(frame, 2, 0x01));
	check_goes_to(&match, changed(frame, 11, 0xf0));
	check_goes_to(&others, changed(frame, 11, 0x08));
	check_goes_to(&match, changed(frame, 14, 0x20));
	check_goes_to(&others, changed(frame, 15, 0x01));
	check_goes_to(&match, changed(frame, 17, 0x03));
	check_goes_to(&others, changed(frame, 16, 0x01));
	check_goes_to(&others, test_frame(80));
	check_goes_to(&match, tagged(tagged(test_frame(80), 9), 0x123));
}

TEST(a_rule_for_vlan_0_needs_a_tag)
{
	struct eth_rule rule = test_rule();
	struct receiver match, others;

	rule.eth.mask.vlan_tag = htons(0x0fff);
	match = receiver_for(rule);
	others = receiver_for(test_rule());
	check_goes_to(&others, test_frame(80));
	check_goes_to(&match, tagged(test_frame(80), 0));
}

TEST(the_lowest_priority_wins_and_then_the_oldest)
{
	static const int priorities[] = { 5, 2, 9, 2 }, order[] = { 1, 3, 0, 2 };
	struct receiver receivers[ARRAY_SIZE(order)];
	struct eth_rule rule = test_rule();

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		rule.attr.priority = priorities[i];
		receivers[i] = receiver_for(rule);
	}
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		check_goes_to(&receivers[order[i]], test_frame(70 + i));
		CHECK_EQ(ibv_destroy_flow(receivers[order[i]].flow), 0);
	}
}

TEST(no_rule_takes_roce)
{
	struct receiver receiver = new_receiver(WITH_FCS);
	struct frame frame = test_frame(100);
	int host = host_socket(ROCE_V1_TYPE);

	put_be16(frame.bytes + 12, ROCE_V1_TYPE);
	send_frame(&frame);
	expect_at_socket(host, &frame);

	for (int v6 = 0; v6 < 2; v6++) {
		const char *address = both_families[v6];

		frame = ports_frame(address, IPPROTO_UDP, 50000, ROCE_V2_PORT);
		send_frame(&frame);
		frame = tagged(frame, 5);
		send_frame(&frame);

		check_goes_to(&receiver, ports_frame(address, IPPROTO_TCP, 50000, ROCE_V2_PORT));
		check_goes_to(&receiver, ports_frame(address, IPPROTO_UDP, ROCE_V2_PORT, 50000));
	}
}

TEST(frames_cut_anywhere_in_their_headers_are_delivered)
{
	struct receiver receiver = new_queue(WITH_FCS);
	struct ibv_wq *wqs[] = { receiver.wq, receiver.wq };
	struct eth_rule rule = test_rule();

	post_all_slots(&receiver);
	CHECK(ibv_create_flow(CHECK(try_table_qp(wqs, 1, HASH_IPV4 | HASH_IPV6 | HASH_UDP)),
			      &rule.attr));
	for (int v6 = 0; v6 < 2; v6++) {
		struct frame frame = ports_frame(both_families[v6], IPPROTO_UDP, 1, 2);

		for (; frame.length >= ETH_HLEN; frame.length--)
			check_goes_to(&receiver, frame);
	}
}

/* From Microsoft's verification suite for receive-side scaling. */
static const struct {
	const char *source, *destination;
	uint16_t source_port, destination_port;
	uint32_t of_addresses, with_ports;
} hashes[] = {
	{ "66.9.149.187", "161.142.100.80", 2794, 1766, 0x323e8fc2, 0x51ccc178 },
	{ "199.92.111.2", "65.69.140.83", 14230, 4739, 0xd718262a, 0xc626b0ea },
	{ "24.19.198.95", "12.22.207.184", 12898, 38024, 0xd2d0a5de, 0x5c2b394a },
	{ "3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", 2794, 1766, 0x2cc18cd5, 0x40207d3d },
	{ "3ffe:501:8::260:97ff:fe40:efab", "ff02::1", 14230, 4739, 0x0f0c461c, 0xdde51bbf },
};

/* Sends @frame to a table of 256 entries, in which only that of @hash is @hit. */
static void check_hash(struct receiver *hit, struct receiver *miss, uint64_t fields,
		       struct frame frame, uint32_t hash)
{
	struct eth_rule rule = test_rule();
	struct ibv_wq *wqs[256];
	struct ibv_flow *flow;

	for (size_t i = 0; i < ARRAY_SIZE(wqs); i++)
		wqs[i] = i == hash % ARRAY_SIZE(wqs) ? hit->wq : miss->wq;
	flow = CHECK(ibv_create_flow(CHECK(try_table_qp(wqs, 8, fields)), &rule.attr));
	check_goes_to(hit, frame);
	check_goes_to(hit, tagged(tagged(frame, 1), 2));
	CHECK_EQ(ibv_destroy_flow(flow), 0);
}

TEST(the_toeplitz_hash_picks_the_queue)
{
	struct receiver hit = new_queue(WITH_FCS), miss = new_queue(0);
	uint64_t addresses = HASH_IPV4 | HASH_IPV6;
	struct eth_rule idle = test_rule();

	/* Keeps the hook in place, which saves time. */
	idle.attr.priority = 1;
	attach_rule(&miss, idle);
	post_all_slots(&hit);
	for (size_t i = 0; i < ARRAY_SIZE(hashes); i++) {
		struct frame frame = ip_frame(&(struct datagram){
			.source = hashes[i].source,
			.destination = hashes[i].destination,
			.protocol = i % 2 ? IPPROTO_UDP : IPPROTO_TCP,
			.source_port = hashes[i].source_port,
			.destination_port = hashes[i].destination_port,
		});
		bool v6 = strchr(hashes[i].source, ':');

		check_hash(&hit, &miss, addresses | (i % 2 ? HASH_UDP : HASH_TCP), frame,
			   hashes[i].with_ports);
		check_hash(&hit, &miss, addresses | (i % 2 ? HASH_TCP : HASH_UDP), frame,
			   hashes[i].of_addresses);
		check_hash(&hit, &miss, v6 ? HASH_IPV4 : HASH_IPV6, frame, 0);
		/* With more fragments to come, the ports do not count. */
		if (!v6)
			check_hash(&hit, &miss, addresses | HASH_TCP | HASH_UDP,
				   changed(frame, ETH_HLEN + 6, 0x20), hashes[i].of_addresses);
	}
	check_hash(&hit, &miss, addresses | HASH_TCP, test_frame(100), 0);
}

static void check_refused(struct ibv_qp *qp, struct eth_rule rule, int error)
{
	CHECK_NULL(ibv_create_flow(qp, &rule.attr), error);
}

TEST(rules_are_limited)
{
	struct receiver receiver = new_receiver(WITH_FCS);
	struct eth_rule rule = test_rule();

	for (int i = 1; i < MAX_FLOWS; i++)
		receiver.flow = CHECK(ibv_create_flow(receiver.qp, &rule.attr));
	check_refused(receiver.qp, rule, ENOMEM);
	CHECK_EQ(ibv_destroy_flow(receiver.flow), 0);
	CHECK(ibv_create_flow(receiver.qp, &rule.attr));
	check_goes_to(&receiver, test_frame(100));
}

/* What the process has made before goes on working. */
static void check_not_permitted(struct receiver *receiver)
{
	CHECK_NULL(try_table_qp(&receiver->wq, 0, 0), EPERM);
	CHECK_NULL(try_packet_qp(receiver->wq->cq, receiver->wq->cq, 0), EPERM);
	check_refused(receiver->qp, test_rule(), EPERM);
	check_goes_to(receiver, test_frame(100));
	CHECK_EQ(ibv_destroy_flow(receiver->flow), 0);
}

static struct receiver working_receiver(void)
{
	struct receiver receiver = new_receiver(WITH_FCS);

	check_goes_to(&receiver, test_frame(100));
	return receiver;
}

TEST(qps_and_rules_need_cap_net_raw)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	struct receiver receiver = working_receiver();

	CHECK_EQ(syscall(SYS_capget, &header, sets), 0);
	sets[0].effective &= ~CAP_TO_MASK(CAP_NET_RAW);
	CHECK_EQ(syscall(SYS_capset, &header, sets), 0);
	check_not_permitted(&receiver);
}

TEST(root_of_another_network_namespace_is_refused)
{
	struct receiver receiver = working_receiver();

	CHECK_EQ(unshare(CLONE_NEWNET), 0);
	check_not_permitted(&receiver);
}

TEST(root_of_another_user_namespace_is_refused)
{
	struct receiver receiver = working_receiver();

	CHECK_EQ(unshare(CLONE_NEWUSER), 0);
	check_not_permitted(&receiver);
}
