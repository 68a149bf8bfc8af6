// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Flow rules: matches beyond Ethernet, actions, types, and the filters that they add. */
#include <arpa/inet.h>
#include <rdma/softhca-abi.h>
#include <time.h>

#include "lib/raw.h"

#define IP		ETH_HLEN
#define VXLAN_PORT	4789

struct rule {
	struct ibv_flow_attr attr;
	uint8_t specs[512];
};

static void append(struct rule *rule, const void *spec, size_t size)
{
	memcpy((uint8_t *)rule + rule->attr.size, spec, size);
	rule->attr.size += size;
	rule->attr.num_of_specs++;
}

#define ADD(rule, name, kind, ...) do {								\
	struct ibv_flow_spec_##name spec = { .type = kind, .size = sizeof(spec), __VA_ARGS__ };	\
												\
	append(rule, &spec, sizeof(spec));							\
} while (0)

static struct rule empty_rule(void)
{
	return (struct rule){ .attr = { .size = sizeof(struct ibv_flow_attr), .port = 1 } };
}

/* For frames from the tests' address, so that none of the host's own gets in the way. */
static struct rule new_rule(enum ibv_flow_attr_type type, uint16_t priority, uint32_t tag)
{
	struct rule rule = empty_rule();

	rule.attr.type = type;
	rule.attr.priority = priority;
	ADD(&rule, eth, IBV_FLOW_SPEC_ETH, .val.src_mac = { 2, 0, 0, 0, 0, 2 },
	    .mask.src_mac = { 255, 255, 255, 255, 255, 255 }, .val.dst_mac = { 2 },
	    .mask.dst_mac = { 0xfe });
	ADD(&rule, action_tag, IBV_FLOW_SPEC_ACTION_TAG, tag);
	return rule;
}

static struct rule normal_rule(uint16_t priority, uint32_t tag)
{
	return new_rule(IBV_FLOW_ATTR_NORMAL, priority, tag);
}

static struct ibv_flow *attach(struct receiver *receiver, struct rule rule)
{
	return CHECK(ibv_create_flow(receiver->qp, &rule.attr));
}

static struct receiver bare_receiver(void)
{
	struct receiver receiver = new_packet_qp(IBV_QP_CREATE_SCATTER_FCS);

	post_all_slots(&receiver);
	return receiver;
}

/* It gets, with tag 0, whatever no other rule matches. */
static struct receiver receiver_of_all(void)
{
	struct receiver receiver = bare_receiver();

	attach(&receiver, new_rule(IBV_FLOW_ATTR_ALL_DEFAULT, 0, 0));
	return receiver;
}

static uint32_t tag_of(struct receiver *receiver, struct frame frame)
{
	check_goes_to(receiver, frame);
	return receiver->flow_tag;
}

static struct frame datagram(bool v6, uint8_t protocol, uint16_t port, const struct frame *payload)
{
	return ip_frame(&(struct datagram){
		.source = v6 ? "2001:db8::7" : "203.0.113.7",
		.destination = v6 ? "2001:db8::8" : "203.0.113.8",
		.protocol = protocol,
		.source_port = 1234,
		.destination_port = port,
		.payload = payload ? payload->bytes : NULL,
		.length = payload ? payload->length : 0,
	});
}

/* A change of a frame, and whether the rule with tag 1 still matches. */
struct change {
	int offset;
	uint8_t bits;
	bool matches;
};

#define KEEPS(offset, bits)	{ offset, bits, true }
#define BREAKS(offset, bits)	{ offset, bits, false }

static void check_changes(struct receiver *receiver, struct frame frame,
			  const struct change *change)
{
	struct frame tagged = frame;

	CHECK_EQ(tag_of(receiver, frame), 1);
	push_tag(&tagged, ETH_P_8021Q, 5);
	push_tag(&tagged, ETH_P_8021AD, 6);
	CHECK_EQ(tag_of(receiver, tagged), 1);
	for (; change->bits; change++)
		if (tag_of(receiver, changed(frame, change->offset, change->bits)) !=
		    change->matches)
			FAIL("wrong with bits %#x changed at %d", change->bits, change->offset);
}

TEST(each_masked_field_of_ipv4_and_udp_counts)
{
	static const struct change changes[] = {
		BREAKS(IP + 1, 0x04), KEEPS(IP + 1, 0x01), BREAKS(IP + 6, 0x40),
		BREAKS(IP + 8, 0x01), BREAKS(IP + 9, IPPROTO_UDP ^ IPPROTO_TCP),
		BREAKS(IP + 14, 0x01), KEEPS(IP + 15, 0xff), BREAKS(IP + 19, 0x01),
		BREAKS(IP + 20, 0x01), KEEPS(IP + 21, 0xff), BREAKS(IP + 23, 0x01),
		/* A first fragment has ports, and a later one has none. */
		KEEPS(IP + 6, 0x20), BREAKS(IP + 7, 0x01),
		/* No IPv4: by type, by version, and by a header longer than the frame. */
		BREAKS(13, 0x01), BREAKS(IP, 0x10), BREAKS(IP, 0x0a), {}
	};
	struct receiver receiver = receiver_of_all();
	struct rule rule = normal_rule(0, 1);

	ADD(&rule, ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT,
	    { inet_addr("203.0.113.99"), inet_addr("203.0.113.8"), .ttl = 64 },
	    { inet_addr("255.255.255.0"), ~0U, .tos = 0xfc, .ttl = 0xff, .flags = 0x02 });
	ADD(&rule, tcp_udp, IBV_FLOW_SPEC_UDP, { htons(53), htons(1234) },
	    { 0xffff, htons(0xff00) });
	attach(&receiver, rule);
	check_changes(&receiver, datagram(false, IPPROTO_UDP, 53, NULL), changes);
}

TEST(each_masked_field_of_ipv6_and_tcp_counts)
{
	static const struct change changes[] = {
		BREAKS(IP, 0x01), KEEPS(IP + 1, 0x10), BREAKS(IP + 1, 0x01), KEEPS(IP + 3, 0x01),
		BREAKS(IP + 6, IPPROTO_UDP ^ IPPROTO_TCP), BREAKS(IP + 7, 0x01),
		BREAKS(IP + 11, 0x01), KEEPS(IP + 12, 0x01), BREAKS(IP + 39, 0x01),
		KEEPS(IP + 40, 0x01), BREAKS(IP + 43, 0x01),
		{}
	};
	struct frame frame = datagram(true, IPPROTO_TCP, 80, NULL);
	struct receiver receiver = receiver_of_all();
	struct rule rule = normal_rule(0, 1);

	ADD(&rule, ipv6, IBV_FLOW_SPEC_IPV6,
	    { .src_ip = { 0x20, 0x01, 0x0d, 0xb8 }, .dst_ip[15] = 8, .hop_limit = 64 },
	    { .src_ip = { 255, 255, 255, 255 }, .dst_ip[15] = 255, .flow_label = htonl(0xf0000),
	      .traffic_class = 0xf0, .hop_limit = 255 });
	ADD(&rule, tcp_udp, IBV_FLOW_SPEC_TCP, { .dst_port = htons(80) }, { .dst_port = 0xffff });
	attach(&receiver, rule);
	check_changes(&receiver, frame, changes);

	/* Behind an empty header of destination options. */
	memmove(frame.bytes + IP + 48, frame.bytes + IP + 40, 20);
	memcpy(frame.bytes + IP + 40, (uint8_t[8]) { IPPROTO_TCP }, 8);
	frame.bytes[IP + 6] = IPPROTO_DSTOPTS;
	frame.length += 8;
	CHECK_EQ(tag_of(&receiver, frame), 1);
}

static struct frame in_vxlan(uint16_t port, struct frame inner)
{
	memmove(inner.bytes + 8, inner.bytes, inner.length);
	memcpy(inner.bytes, (uint8_t[8]) { 0x08, 0, 0, 0, 0x12, 0x34, 0x56 }, 8);
	inner.length += 8;
	return datagram(false, IPPROTO_UDP, port, &inner);
}

TEST(vxlan_matches_by_its_id_and_by_what_it_carries)
{
	enum { VXLAN = IP + 28, INNER_IP = VXLAN + 8 + ETH_HLEN };
	static const struct change changes[] = {
		BREAKS(IP + 23, 0x01), BREAKS(VXLAN, 0x08), BREAKS(VXLAN + 4, 0x80),
		BREAKS(VXLAN + 6, 0x01), KEEPS(VXLAN + 7, 0x01), BREAKS(INNER_IP + 19, 0x01),
		KEEPS(INNER_IP + 15, 0x01), BREAKS(INNER_IP + 23, 0x01), {}
	};
	struct frame inner = datagram(false, IPPROTO_TCP, 80, NULL), frame;
	struct rule rule = normal_rule(0, 1), own_port = normal_rule(0, 2);
	struct receiver receiver = receiver_of_all();

	ADD(&rule, tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL, { htonl(0x123456) }, { htonl(0xffffff) });
	ADD(&rule, ipv4, IBV_FLOW_SPEC_IPV4 | IBV_FLOW_SPEC_INNER,
	    { .dst_ip = inet_addr("203.0.113.8") }, { .dst_ip = ~0U });
	ADD(&rule, tcp_udp, IBV_FLOW_SPEC_TCP | IBV_FLOW_SPEC_INNER, { .dst_port = htons(80) },
	    { .dst_port = 0xffff });
	attach(&receiver, rule);
	frame = in_vxlan(VXLAN_PORT, inner);
	check_changes(&receiver, frame, changes);
	for (; frame.length >= ETH_HLEN; frame.length--)
		CHECK_EQ(tag_of(&receiver, frame), frame.length >= INNER_IP + 24);

	ADD(&own_port, tcp_udp, IBV_FLOW_SPEC_UDP, { .dst_port = htons(8472) },
	    { .dst_port = 0xffff });
	ADD(&own_port, tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL, { htonl(0x123456) },
	    { htonl(0xffffff) });
	attach(&receiver, own_port);
	CHECK_EQ(tag_of(&receiver, in_vxlan(8472, inner)), 2);
}

static struct rule port_rule(uint16_t priority, uint16_t port, uint16_t mask, uint32_t tag)
{
	struct rule rule = normal_rule(priority, tag);

	ADD(&rule, tcp_udp, IBV_FLOW_SPEC_UDP, { .dst_port = htons(port) },
	    { .dst_port = htons(mask) });
	return rule;
}

TEST(many_rules_of_several_shapes_keep_their_priorities)
{
	struct receiver receiver = receiver_of_all();
	struct ibv_flow *first;

	attach(&receiver, port_rule(4, 0x100, 0xff00, 5001));
	for (int port = 1; port <= 1000; port++)
		attach(&receiver, port_rule(4, port, 0xffff, port));
	attach(&receiver, port_rule(4, 0x200, 0xff00, 5002));
	first = attach(&receiver, port_rule(3, 0x300, 0xfff0, 5003));

	for (int port = 1; port <= 1000; port += 7)
		CHECK_EQ(tag_of(&receiver, datagram(false, IPPROTO_UDP, port, NULL)),
			 port >> 8 == 1 ? 5001 : port >> 4 == 0x30 ? 5003 : port);
	CHECK_EQ(tag_of(&receiver, datagram(false, IPPROTO_UDP, 1001, NULL)), 0);
	CHECK_EQ(ibv_destroy_flow(first), 0);
	CHECK_EQ(tag_of(&receiver, datagram(false, IPPROTO_UDP, 0x300, NULL)), 0x300);
}

TEST(default_rules_come_last_and_that_for_multicast_first_of_them)
{
	struct receiver receiver = receiver_of_all();
	struct frame udp = datagram(false, IPPROTO_UDP, 7, NULL);

	attach(&receiver, new_rule(IBV_FLOW_ATTR_MC_DEFAULT, 9, 1));
	attach(&receiver, port_rule(UINT16_MAX, 7, 0xffff, 2));
	CHECK_EQ(tag_of(&receiver, test_frame(100)), 0);
	CHECK_EQ(tag_of(&receiver, changed(test_frame(100), 0, 0x01)), 1);
	CHECK_EQ(tag_of(&receiver, changed(udp, 0, 0x01)), 2);
}

static struct rule dont_trap(uint16_t priority)
{
	struct rule rule = normal_rule(priority, 0);

	rule.attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	return rule;
}

TEST(dont_trap_rules_copy_until_a_rule_takes)
{
	struct receiver early = bare_receiver(), late = bare_receiver(), taker = bare_receiver();
	struct frame taken = test_frame(100), passed = test_frame(101);
	int host = host_socket(TEST_ETHER_TYPE);
	struct ibv_flow *flow;

	attach(&early, dont_trap(1));
	attach(&late, dont_trap(3));
	flow = attach(&taker, normal_rule(2, 0));
	check_goes_to(&taker, taken);
	expect_with_fcs(&early, taken);

	CHECK_EQ(ibv_destroy_flow(flow), 0);
	check_goes_to(&early, passed);
	expect_with_fcs(&late, passed);
	expect_at_socket(host, &passed);
}

TEST(sniffers_see_what_is_taken_what_is_sent_and_roce)
{
	struct receiver sniffers[] = { bare_receiver(), bare_receiver() }, taker = bare_receiver();
	struct frame frames[] = { datagram(false, IPPROTO_UDP, 7, NULL), test_frame(100),
				  datagram(false, IPPROTO_UDP, 4791, NULL), test_frame(40) };
	int host = host_socket(TEST_ETHER_TYPE);

	attach(&taker, port_rule(0, 7, 0xffff, 0));
	for (int i = 0; i < 2; i++)
		attach(&sniffers[i], new_rule(IBV_FLOW_ATTR_SNIFFER, 9, 0));
	check_goes_to(&taker, frames[0]);
	send_frame(&frames[1]);
	expect_at_socket(host, &frames[1]);
	send_frame(&frames[2]);
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		if (i == 3)
			CHECK_EQ(send(host, frames[i].bytes, frames[i].length, 0),
				 frames[i].length);
		expect_with_fcs(&sniffers[0], frames[i]);
		expect_with_fcs(&sniffers[1], frames[i]);
	}
}

TEST(a_copy_has_its_offloads_undone_and_the_original_does_not)
{
	struct frame payload = test_frame(500), whole = datagram(false, IPPROTO_UDP, 7, &payload);
	struct receiver sniffer = bare_receiver(), copier = bare_receiver();
	struct virtio_net_hdr offload = {};
	int host = host_socket(ETH_P_IP);
	struct frame partial = whole;

	attach(&sniffer, new_rule(IBV_FLOW_ATTR_SNIFFER, 0, 0));
	attach(&copier, dont_trap(0));
	leave_checksum_partial(&partial, &offload);
	send_offloaded(&partial, &offload);
	expect_with_fcs(&sniffer, whole);
	expect_with_fcs(&copier, whole);
	expect_at_socket(host, &partial);
}

static int add_point(struct ibv_counters *counters, uint32_t description, uint32_t index)
{
	struct ibv_counter_attach_attr attr = { .counter_desc = description, .index = index };

	return ibv_attach_counters_point_flow(counters, &attr, NULL);
}

TEST(rules_count_what_they_drop_deliver_and_lose)
{
	struct ibv_counters_init_attr plain = {};
	struct ibv_counters *counters = CHECK(ibv_create_counters(test_pd()->context, &plain));
	struct receiver receiver = receiver_of_all(), no_buffers = new_packet_qp(0);
	struct frame payload = test_frame(58);
	int host = host_socket(ETH_P_IP);
	struct ibv_flow *flows[3];
	uint64_t values[5];

	CHECK_EQ(add_point(counters, IBV_COUNTER_BYTES, 0), 0);
	CHECK_EQ(add_point(counters, IBV_COUNTER_PACKETS, 1), 0);
	CHECK_EQ(add_point(counters, SOFTHCA_COUNTER_LOST, 2), 0);
	CHECK_EQ(add_point(counters, IBV_COUNTER_BYTES, 4), 0);
	CHECK_EQ(add_point(counters, IBV_COUNTER_PACKETS, 4), 0);
	CHECK_EQ(add_point(counters, IBV_COUNTER_PACKETS, 5), 0);
	CHECK_EQ(add_point(counters, 2, 0), EOPNOTSUPP);
	CHECK_EQ(ibv_read_counters(counters, values, 5, 0), EINVAL);
	for (int i = 0; i < 3; i++) {
		struct rule rule = port_rule(0, i + 1, 0xffff, 1);

		ADD(&rule, counter_action, IBV_FLOW_SPEC_ACTION_COUNT, counters);
		if (i == 0)
			ADD(&rule, action_drop, IBV_FLOW_SPEC_ACTION_DROP);
		flows[i] = attach(i == 1 ? &no_buffers : &receiver, rule);
	}

	for (int port = 1; port <= 2; port++) {
		struct frame frame = datagram(false, IPPROTO_UDP, port, NULL);

		send_frame(&frame);
	}
	CHECK_EQ(tag_of(&receiver, datagram(false, IPPROTO_UDP, 3, &payload)), 1);
	CHECK_EQ(tag_of(&receiver, datagram(false, IPPROTO_UDP, 4, NULL)), 0);
	CHECK_ERRNO(recv(host, payload.bytes, 1, MSG_DONTWAIT), EAGAIN);
	CHECK_EQ(ibv_read_counters(counters, values, 5, 0), 0);
	CHECK_BYTES(values, ((uint64_t[]){ 220, 3, 1, 0, 223 }), sizeof(values));

	for (int i = 0; i < 3; i++) {
		CHECK_EQ(add_point(counters, IBV_COUNTER_BYTES, 3), EBUSY);
		CHECK_EQ(ibv_destroy_counters(counters), EBUSY);
		CHECK_EQ(ibv_destroy_flow(flows[i]), 0);
	}
	CHECK_EQ(ibv_destroy_counters(counters), 0);
}

static uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static bool checksums_hold(struct receiver *receiver, struct frame frame)
{
	uint64_t before = wall_clock();

	check_goes_to(receiver, frame);
	CHECK(before <= receiver->timestamp && receiver->timestamp <= wall_clock());
	return receiver->wc_flags & IBV_WC_IP_CSUM_OK;
}

TEST(completions_have_the_time_and_the_state_of_the_checksums)
{
	struct receiver receiver = receiver_of_all();
	struct frame payload = test_frame(15), frame;

	CHECK(!checksums_hold(&receiver, test_frame(100)));
	for (int udp = 0; udp < 2; udp++) {
		frame = datagram(false, udp ? IPPROTO_UDP : IPPROTO_TCP, 7, &payload);
		CHECK(checksums_hold(&receiver, frame));
		CHECK(!checksums_hold(&receiver, changed(frame, IP + 8, 0x01)));
		CHECK(!checksums_hold(&receiver, changed(frame, frame.length - 1, 0x01)));
		frame.length--;
		CHECK(!checksums_hold(&receiver, frame));
		/* What follows the datagram is no part of it. */
		frame.length += 2;
		CHECK(checksums_hold(&receiver, changed(frame, frame.length - 1, 0xff)));
	}
	put_be16(frame.bytes + IP + 26, 0);
	CHECK(checksums_hold(&receiver, frame));
}

/* @shown is a shell command that succeeds while the filter is in place. */
static void check_filter(struct receiver *receiver, struct rule rule, const char *shown)
{
	struct ibv_flow *flows[] = { attach(receiver, rule), attach(receiver, rule) };

	CHECK_EQ(ibv_destroy_flow(flows[0]), 0);
	test_shell("i=%s; %s", test_arg(1), shown);
	CHECK_EQ(ibv_destroy_flow(flows[1]), 0);
	test_shell("i=%s; ! %s", test_arg(1), shown);
}

static struct rule address_rule(uint8_t first, uint8_t last_mask)
{
	struct rule rule = empty_rule();

	ADD(&rule, eth, IBV_FLOW_SPEC_ETH, .val.dst_mac = { first, 0, 0, 0, 0, 0x77 },
	    .mask.dst_mac = { 255, 255, 255, 255, 255, last_mask });
	return rule;
}

TEST(rules_add_the_filters_that_they_need_and_give_them_back)
{
	static const char promiscuous[] = "[ $(($(cat /sys/class/net/$i/flags) & 0x100)) != 0 ]";
	static const char all_multicast[] = "[ $(($(cat /sys/class/net/$i/flags) & 0x300)) = 512 ]";
	struct receiver receiver = bare_receiver();
	struct rule rule = empty_rule();

	check_filter(&receiver, address_rule(2, 255), "bridge fdb show dev $i | grep -q ^02.*:77");
	check_filter(&receiver, address_rule(3, 255), "grep -q 030000000077 /proc/net/dev_mcast");
	check_filter(&receiver, address_rule(2, 0), promiscuous);
	check_filter(&receiver, address_rule(3, 0), all_multicast);
	rule.attr.type = IBV_FLOW_ATTR_MC_DEFAULT;
	check_filter(&receiver, rule, all_multicast);
	rule.attr.type = IBV_FLOW_ATTR_SNIFFER;
	check_filter(&receiver, rule, promiscuous);
}

TEST(malformed_rules_are_refused)
{
	struct receiver receiver = bare_receiver();
	struct rule rules[13];

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		rules[i] = port_rule(0, 7, 0xffff, 1);
	rules[0].attr.port = 2;
	rules[1].specs[offsetof(struct ibv_flow_spec_eth, size)]--;
	rules[2].attr.type = IBV_FLOW_ATTR_SNIFFER + 1;
	rules[3].attr.flags = 1 << 8;
	rules[4].attr.num_of_specs = 11;
	ADD(&rules[5], eth, 0x77);
	ADD(&rules[6], eth, IBV_FLOW_SPEC_ETH);
	ADD(&rules[7], tcp_udp, IBV_FLOW_SPEC_TCP);
	ADD(&rules[8], ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT, .val.proto = IPPROTO_TCP,
	    .mask.proto = 255);
	ADD(&rules[9], ipv6, IBV_FLOW_SPEC_IPV6, .mask.flow_label = htonl(1 << 20));
	ADD(&rules[10], counter_action, IBV_FLOW_SPEC_ACTION_COUNT, NULL);
	ADD(&rules[11], action_drop, IBV_FLOW_SPEC_ACTION_DROP);
	rules[11].attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	rules[12].attr.type = IBV_FLOW_ATTR_ALL_DEFAULT;
	rules[12].attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (ibv_create_flow(receiver.qp, &rules[i].attr) || errno != EINVAL)
			FAIL("rule %zu: %m", i);
}

TEST(unsupported_rules_are_refused)
{
	struct receiver receiver = bare_receiver();
	struct ibv_qp_init_attr ud = {
		.qp_type = IBV_QPT_UD,
		.send_cq = receiver.qp->send_cq,
		.recv_cq = receiver.qp->send_cq,
	};
	struct rule rules[] = { empty_rule(), empty_rule(), empty_rule(), empty_rule() };

	CHECK_NULL(ibv_create_flow(CHECK(ibv_create_qp(test_pd(), &ud)), &rules[0].attr),
		   EOPNOTSUPP);
	rules[0].attr.flags = IBV_FLOW_ATTR_FLAGS_EGRESS;
	ADD(&rules[1], esp, IBV_FLOW_SPEC_ESP);
	ADD(&rules[2], gre, IBV_FLOW_SPEC_GRE);
	ADD(&rules[3], mpls, IBV_FLOW_SPEC_MPLS);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		CHECK_NULL(ibv_create_flow(receiver.qp, &rules[i].attr), EOPNOTSUPP);
}
