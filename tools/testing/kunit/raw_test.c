// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The FCS against values from zlib, and the Toeplitz hash against published ones. */

#include <kunit/test.h>
#include <linux/inet.h>
#include <net/ipv6.h>

#include "softhca/raw/frame.h"
#include "softhca/raw/offload.h"

#define LONGEST		300
#define TAG_CONTROL	0xb123
#define BOTH_FLAGS	(IB_WQ_FLAGS_SCATTER_FCS | IB_WQ_FLAGS_CVLAN_STRIPPING)

/* zlib.crc32() of the first bytes of make_bytes(), without and with a tag, padded to 60. */
static const struct {
	u32 length, untagged, tagged;
} checks[] = {
	{ 14, 0x77d2c1a7, 0x616e552b },
	{ 59, 0x6d07d162, 0xa95b2d28 },
	{ 60, 0x7ab06f21, 0xf0a9a219 },
	{ 61, 0x38ad18db, 0x1025b988 },
	{ LONGEST, 0x3704c6fd, 0x69d08135 },
};

static void make_bytes(u8 *bytes, u32 length)
{
	for (u32 i = 0; i < length; i++)
		bytes[i] = i * 7 + 1;
	bytes[12] = 0x88;
	bytes[13] = 0xb5;
}

/* As an ingress hook gets it, with what follows @head bytes in a page. */
static struct sk_buff *make_skb(struct kunit *test, const u8 *bytes, u32 length, u32 head)
{
	struct sk_buff *skb = alloc_skb(head, GFP_KERNEL);
	struct page *page;

	KUNIT_ASSERT_NOT_NULL(test, skb);
	skb_put_data(skb, bytes, head);
	skb_reset_mac_header(skb);
	if (head < length) {
		page = alloc_page(GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, page);
		memcpy(page_address(page) + 1, bytes + head, length - head);
		skb_add_rx_frag(skb, 0, page, 1, length - head, PAGE_SIZE);
	}
	skb_pull(skb, ETH_HLEN);
	return skb;
}

/* Returns the length of what a queue with @flags gets. */
static size_t restore(struct kunit *test, struct sk_buff *skb, bool has_fcs, u32 flags, u8 *to,
		      u16 cvlan)
{
	struct shca_frame *frame = kunit_kzalloc(test, sizeof(*frame), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, frame);
	KUNIT_ASSERT_TRUE(test, shca_frame_restore(frame, skb, has_fcs, flags));
	KUNIT_EXPECT_EQ(test, frame->cvlan, cvlan);
	return _copy_from_iter(to, LONGEST + VLAN_HLEN + ETH_FCS_LEN, &frame->bytes);
}

static void check_fcs(struct kunit *test, u32 length, u32 head, bool tagged, u32 flags, u32 crc)
{
	bool stripped = tagged && flags & IB_WQ_FLAGS_CVLAN_STRIPPING;
	u8 wire[LONGEST + VLAN_HLEN + ETH_FCS_LEN] = {}, got[sizeof(wire)];
	__le32 fcs = cpu_to_le32(crc);
	struct sk_buff *skb;

	make_bytes(wire, length);
	skb = make_skb(test, wire, length, head);
	if (tagged)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), TAG_CONTROL);
	if (tagged && !stripped) {
		memmove(wire + 16, wire + 12, length - 12);
		memcpy(wire + 12, "\x81\x00\xb1\x23", VLAN_HLEN);
		length += VLAN_HLEN;
	}
	length = max_t(u32, length, stripped ? ETH_ZLEN - VLAN_HLEN : ETH_ZLEN);
	memcpy(wire + length, &fcs, sizeof(fcs));
	if (flags & IB_WQ_FLAGS_SCATTER_FCS)
		length += sizeof(fcs);

	KUNIT_EXPECT_EQ(test, restore(test, skb, false, flags, got, stripped ? TAG_CONTROL : 0),
			length);
	KUNIT_EXPECT_MEMEQ(test, got, wire, length);
	kfree_skb(skb);
}

static void fcs_is_zlibs_however_the_frame_lies(struct kunit *test)
{
	for (int i = 0; i < ARRAY_SIZE(checks); i++) {
		u32 length = checks[i].length;

		for (u32 flags = 0; flags <= BOTH_FLAGS; flags++) {
			for (u32 head = ETH_HLEN; head <= length; head += 23) {
				check_fcs(test, length, head, false, flags, checks[i].untagged);
				check_fcs(test, length, head, true, flags, checks[i].tagged);
			}
		}
	}
}

static void a_received_fcs_is_passed_on_or_cut_off(struct kunit *test)
{
	u8 wire[40], got[LONGEST + VLAN_HLEN + ETH_FCS_LEN];

	make_bytes(wire, sizeof(wire));
	for (u32 head = sizeof(wire) - 5; head <= sizeof(wire); head++) {
		struct sk_buff *skb = make_skb(test, wire, sizeof(wire), head);

		KUNIT_EXPECT_EQ(test, restore(test, skb, true, 0, got, 0), 36);
		KUNIT_EXPECT_MEMEQ(test, got, wire, 36);
		KUNIT_EXPECT_EQ(test, restore(test, skb, true, BOTH_FLAGS, got, 0), 40);
		KUNIT_EXPECT_MEMEQ(test, got, wire, 40);
		kfree_skb(skb);
	}
}

/* With nothing but the first @length bytes of @frame to be had. */
static void read_prefix(struct kunit *test, const u8 *frame, u32 length, u32 head,
			struct shca_headers *headers)
{
	struct sk_buff *skb = make_skb(test, frame, length, head);

	KUNIT_ASSERT_TRUE(test, shca_read_headers(skb, false, headers));
	shca_read_tunnel(skb, headers);
	KUNIT_EXPECT_FALSE(test, shca_checksums_hold(skb, headers));
	kfree_skb(skb);
}

static void a_header_counts_once_it_is_whole_wherever_it_lies(struct kunit *test)
{
	/* A tag, IPv4 with options, UDP, VXLAN, Ethernet, IPv6 with an extension, and TCP. */
	static const u8 frame[124] = {
		[12] = 0x81, [15] = 5, [16] = 0x08, [18] = 0x46, [27] = IPPROTO_UDP,
		[50] = 0x08, [56] = 7, [70] = 0x86, [71] = 0xdd, [72] = 0x60,
		[78] = NEXTHDR_DEST, [112] = IPPROTO_TCP, [123] = 80,
	};
	struct shca_headers headers;

	for (u32 length = ETH_HLEN; length <= sizeof(frame); length++) {
		u8 outer = SHCA_HAS_ETHERNET | (length >= 18 ? SHCA_HAS_TAG : 0) |
			   (length >= 42 ? SHCA_HAS_IPV4 : 0) | (length >= 46 ? SHCA_HAS_PORTS : 0);
		u8 inner = (length >= 72 ? SHCA_HAS_ETHERNET : 0) |
			   (length >= 112 ? SHCA_HAS_IPV6 : 0) |
			   (length >= 124 ? SHCA_HAS_PORTS : 0);

		for (u32 head = ETH_HLEN; head <= length; head += 5) {
			read_prefix(test, frame, length, head, &headers);
			KUNIT_ASSERT_EQ(test, headers.key.outer.present, outer);
			KUNIT_ASSERT_EQ(test, headers.key.inner.present, inner);
			KUNIT_ASSERT_EQ(test, ntohl(headers.key.vni), length >= 58 ? 7 : 0);
		}
	}
	KUNIT_EXPECT_EQ(test, ntohs(headers.key.inner.ports[1]), 80);
}

/* The key and the table of Microsoft's verification suite for receive-side scaling. */
static const u8 key[SOFTHCA_HASH_KEY_SIZE] __nonstring =
	"\x6d\x5a\x56\xda\x25\x5b\x0e\xc2\x41\x67\x25\x3d\x43\xa3\x8f\xb0\xd0\xca\x2b\xcb"
	"\xae\x7b\x30\xb4\x77\xcb\x2d\xa3\x80\x30\xf2\x0c\x6a\x42\xb7\x3b\xbe\xac\x01\xfa";

static const struct vector {
	u32 with_ports, of_addresses;
	u16 source_port, destination_port;
	const char *source, *destination;
} vectors[] = {
	{ 0x51ccc178, 0x323e8fc2, 2794, 1766, "66.9.149.187", "161.142.100.80" },
	{ 0xc626b0ea, 0xd718262a, 14230, 4739, "199.92.111.2", "65.69.140.83" },
	{ 0x5c2b394a, 0xd2d0a5de, 12898, 38024, "24.19.198.95", "12.22.207.184" },
	{ 0xafc7327f, 0x82989176, 48228, 2217, "38.27.205.30", "209.142.163.6" },
	{ 0x10e828a2, 0x5d1809c5, 44251, 1303, "153.39.163.191", "202.188.127.2" },
	{ 0x40207d3d, 0x2cc18cd5, 2794, 1766, "3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1" },
	{ 0xdde51bbf, 0x0f0c461c, 14230, 4739, "3ffe:501:8::260:97ff:fe40:efab", "ff02::1" },
	{ 0x02d1feef, 0x4b61e985, 44251, 38024, "3ffe:1900:4545:3:200:f8ff:fe21:67cf",
	  "fe80::200:f8ff:fe21:67cf" },
};

static struct shca_headers headers_of(const struct vector *vector, u8 protocol)
{
	bool v6 = strchr(vector->source, ':');
	typeof(in4_pton) *parse = v6 ? in6_pton : in4_pton;
	struct shca_headers headers = {
		.key.outer.present = SHCA_HAS_PORTS | (v6 ? SHCA_HAS_IPV6 : SHCA_HAS_IPV4),
		.key.outer.protocol = protocol,
		.key.outer.ports = { htons(vector->source_port), htons(vector->destination_port) },
	};
	__be32 *addresses = headers.key.outer.addresses;

	parse(vector->source, -1, (u8 *)addresses, -1, NULL);
	parse(vector->destination, -1, (u8 *)(addresses + (v6 ? 4 : 1)), -1, NULL);
	return headers;
}

static u32 hash_of(const struct shca_headers *headers, u64 fields)
{
	struct softhca_create_rss_qp rss = { .hash_fields = fields };

	memcpy(rss.toeplitz_key, key, sizeof(key));
	return shca_rss_hash(&rss, headers);
}

static void toeplitz_gives_the_published_values(struct kunit *test)
{
	u64 no_tcp = SOFTHCA_HASH_ALL & ~(SOFTHCA_HASH_SRC_PORT_TCP | SOFTHCA_HASH_DST_PORT_TCP);

	for (int i = 0; i < ARRAY_SIZE(vectors); i++) {
		struct shca_headers tcp = headers_of(&vectors[i], IPPROTO_TCP);
		struct shca_headers udp = headers_of(&vectors[i], IPPROTO_UDP);

		KUNIT_EXPECT_EQ(test, hash_of(&tcp, SOFTHCA_HASH_ALL), vectors[i].with_ports);
		KUNIT_EXPECT_EQ(test, hash_of(&tcp, no_tcp), vectors[i].of_addresses);
		KUNIT_EXPECT_EQ(test, hash_of(&udp, no_tcp), vectors[i].with_ports);
		udp.fragment = true;
		KUNIT_EXPECT_EQ(test, hash_of(&udp, no_tcp), vectors[i].of_addresses);
	}
}

/* The first bit of input gives the first 32 bits of the key. */
static void a_field_that_is_not_chosen_leaves_no_gap(struct kunit *test)
{
	struct vector vector = { 0, 0, 0xffff, 0x8000, "255.255.255.255", "128.0.0.0" };
	struct shca_headers headers = headers_of(&vector, IPPROTO_UDP);

	KUNIT_EXPECT_EQ(test, hash_of(&headers, SOFTHCA_HASH_DST_IPV4), 0x6d5a56da);
	KUNIT_EXPECT_EQ(test, hash_of(&headers, SOFTHCA_HASH_DST_PORT_UDP), 0x6d5a56da);
	KUNIT_EXPECT_EQ(test, hash_of(&headers, SOFTHCA_HASH_SRC_IPV6), 0);
}

static struct kunit_case raw_cases[] = {
	KUNIT_CASE(fcs_is_zlibs_however_the_frame_lies),
	KUNIT_CASE(a_received_fcs_is_passed_on_or_cut_off),
	KUNIT_CASE(a_header_counts_once_it_is_whole_wherever_it_lies),
	KUNIT_CASE(toeplitz_gives_the_published_values),
	KUNIT_CASE(a_field_that_is_not_chosen_leaves_no_gap),
	{}
};

static struct kunit_suite raw_suite = {
	.name = "raw",
	.test_cases = raw_cases,
};

kunit_test_suite(raw_suite);
