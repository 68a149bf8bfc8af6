// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* PSN arithmetic, the transport headers and the ICRC. */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "softhca/link/icrc.h"
#include "softhca/transport/psn.h"

static void psn_distance_wraps(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, shca_psn_distance(5, 5), 0);
	KUNIT_EXPECT_EQ(test, shca_psn_distance(2, 0xfffffe), 4);
	KUNIT_EXPECT_EQ(test, shca_psn_distance(0xfffffe, 2), -4);
	KUNIT_EXPECT_EQ(test, shca_psn_distance(0x7fffff, 0), 0x7fffff);
	KUNIT_EXPECT_EQ(test, shca_psn_distance(0x800000, 0), -0x800000);
	KUNIT_EXPECT_EQ(test, shca_psn_distance(0x000001, 0x35ffffff), 2);
}

static void psn_expands_to_the_nearest(struct kunit *test)
{
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int i = 0; i < 1000; i++) {
		s32 offset = (s32)prandom_u32_state(&random) >> 8;
		u32 near = i % 2 ? prandom_u32_state(&random) : U32_MAX - i;
		u32 psn = near + offset;

		KUNIT_ASSERT_EQ(test, shca_psn_expand(psn & SHCA_PSN_MASK, near), psn);
		KUNIT_ASSERT_EQ(test, shca_psn_before(psn, near), offset < 0);
	}
}

static void a_message_takes_whole_packets(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, shca_packets(0, 10), 1);
	KUNIT_EXPECT_EQ(test, shca_packets(1024, 10), 1);
	KUNIT_EXPECT_EQ(test, shca_packets(1025, 10), 2);
	KUNIT_EXPECT_EQ(test, shca_packets(SZ_2G, 8), 1 << 23);
}

static bool fits(u8 flags, u32 packets, u32 stride, u32 length)
{
	struct shca_burst burst = { .flags = flags, .packets = packets, .stride = stride };

	burst.payload.count = length;
	return shca_burst_fits_mtu(&burst, 10);
}

static void only_a_last_packet_is_short(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, fits(SHCA_FIRST | SHCA_LAST, 1, 0, 0));
	KUNIT_EXPECT_TRUE(test, fits(SHCA_FIRST, 2, 1024, 2048));
	KUNIT_EXPECT_TRUE(test, fits(SHCA_LAST, 3, 1024, 2049));
	KUNIT_EXPECT_FALSE(test, fits(SHCA_LAST, 1, 0, 0));
	KUNIT_EXPECT_FALSE(test, fits(SHCA_FIRST, 1, 1020, 1020));
	KUNIT_EXPECT_FALSE(test, fits(SHCA_FIRST | SHCA_LAST, 1, 1028, 1028));
	KUNIT_EXPECT_FALSE(test, fits(SHCA_LAST, 2, 1000, 1500));
}

/* An RC SEND of "hello" over IPv4, as scapy makes it. */
static const u8 hello[] __aligned(4) = {
	0x45, 0x08, 0x00, 0x34, 0x12, 0x34, 0x40, 0x00, 0x40, 0x11, 0xa4, 0x79,
	0xc0, 0x00, 0x02, 0x01, 0xc0, 0x00, 0x02, 0x02,
	0xc0, 0x01, 0x12, 0xb7, 0x00, 0x20, 0x2f, 0xe0,
	0x04, 0x70, 0xff, 0xff, 0x00, 0x00, 0x00, 0x11, 0x80, 0xab, 0xcd, 0xef,
	0x68, 0x65, 0x6c, 0x6c, 0x6f, 0x00, 0x00, 0x00,
	0x5b, 0xec, 0x86, 0x36,
};

enum { TOS = 1, ID = 5, TTL = 8, CHECKSUM = 10, UDP_CHECKSUM = 26, BTH = 28, PAYLOAD = 40, END = 48 };

static bool icrc_holds(const u8 *packet, u16 id_step)
{
	struct shca_icrc icrc;
	u32 crc;

	shca_icrc_init(&icrc, RDMA_NETWORK_IPV4, packet);
	crc = shca_icrc_begin(&icrc, sizeof(hello) - BTH, id_step, packet + BTH, PAYLOAD - BTH);
	crc = shca_crc32(crc, packet + PAYLOAD, END - PAYLOAD);
	return shca_icrc_end(crc) == *(const __le32 *)(packet + END);
}

static void icrc_covers_all_but_what_routers_change(struct kunit *test)
{
	/* The two lengths come from the packet's size, since a train's headers hold its own. */
	static const u8 uncovered[] = {
		TOS, 2, 3, TTL, CHECKSUM, CHECKSUM + 1, 24, 25, UDP_CHECKSUM, UDP_CHECKSUM + 1, BTH + 4,
	};
	u8 packet[sizeof(hello)] __aligned(4);

	KUNIT_ASSERT_TRUE(test, icrc_holds(hello, 0));
	for (int i = 0; i < sizeof(hello); i++) {
		memcpy(packet, hello, sizeof(hello));
		packet[i] ^= 0x10;
		KUNIT_EXPECT_EQ_MSG(test, icrc_holds(packet, 0),
				    !!memchr(uncovered, i, sizeof(uncovered)), "byte %d", i);
	}
}

static void icrc_follows_the_ids_of_a_train(struct kunit *test)
{
	u8 packet[sizeof(hello)] __aligned(4);

	memcpy(packet, hello, sizeof(hello));
	packet[ID] -= 3;
	KUNIT_EXPECT_TRUE(test, icrc_holds(packet, 3));
	KUNIT_EXPECT_FALSE(test, icrc_holds(packet, 2));
}

static void the_fast_crc_is_the_plain_one(struct kunit *test)
{
	u8 *data = kunit_kmalloc(test, 5000, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, data);
	get_random_bytes(data, 5000);
	for (int length = 0; length < 4990; length += 61)
		KUNIT_ASSERT_EQ(test, shca_crc32(length, data + length % 8, length),
				crc32_le(length, data + length % 8, length));
}

static void headers_are_as_scapy_makes_them(struct kunit *test)
{
	struct shca_burst burst = {
		.service = SHCA_RC,
		.operation = SHCA_OP_SEND,
		.flags = SHCA_FIRST | SHCA_LAST | SHCA_ACK_WANTED,
		.dest_qpn = 0x11,
		.psn = 0x77abcdef,
		.packets = 1,
	};
	u8 headers[SHCA_MAX_HEADERS], opcode = shca_wire_opcode(&burst, SHCA_FIRST | SHCA_LAST);

	shca_wire_encode(headers, opcode, &burst, 0, 5);
	KUNIT_EXPECT_MEMEQ(test, headers, hello + BTH, PAYLOAD - BTH);
	KUNIT_EXPECT_EQ(test, shca_wire_packet_size(opcode, 5), sizeof(hello) - BTH);
}

/* Those of the DETH, XRCETH and FETH. */
static void clear_reserved_bits(u8 *headers)
{
	u8 service = headers[0] >> 5, code = headers[0] & 0x1f;
	u8 *next = headers + sizeof(struct shca_bth);

	if (service == SHCA_UD) {
		next[4] = 0;
		return;
	}
	if (service == SHCA_XRC && (code < 0x0d || code > 0x12)) {
		next[0] = 0;
		next += 4;
	}
	if (code == 0x1c)
		*(__be32 *)next &= htonl(0x3f);
}

static void every_known_header_survives_a_round_trip(struct kunit *test)
{
	u8 in[SHCA_MAX_HEADERS] __aligned(4), out[SHCA_MAX_HEADERS] __aligned(4);
	struct rnd_state random;
	int known = 0;

	prandom_seed_state(&random, 2);
	for (int opcode = 0; opcode < 256; opcode++) {
		u32 size = shca_wire_headers_size(opcode);
		struct shca_burst burst;
		int pad;

		KUNIT_ASSERT_LE(test, size, SHCA_MAX_HEADERS);
		prandom_bytes_state(&random, in, sizeof(in));
		in[0] = opcode;
		in[1] |= 1;
		KUNIT_ASSERT_EQ(test, shca_wire_decode(in, &burst), -EPROTO);

		/* What we always send the same: version, MigReq, P_Key and reserved bits. */
		in[1] = (in[1] & 0xb0) | 0x40;
		memset(in + 2, 0xff, 2);
		in[4] = 0;
		in[8] &= 0x80;
		clear_reserved_bits(in);
		pad = shca_wire_decode(in, &burst);
		if (burst.operation == SHCA_OP_NONE)
			continue;

		known++;
		KUNIT_ASSERT_EQ(test, shca_wire_opcode(&burst, burst.flags & (SHCA_FIRST | SHCA_LAST)),
				opcode);
		shca_wire_encode(out, opcode, &burst, 0, 8 - pad);
		KUNIT_ASSERT_MEMEQ_MSG(test, out, in, size, "opcode %#x", opcode);
	}
	KUNIT_EXPECT_EQ(test, known, 8 * 25);
}

static struct kunit_case packet_cases[] = {
	KUNIT_CASE(psn_distance_wraps),
	KUNIT_CASE(psn_expands_to_the_nearest),
	KUNIT_CASE(a_message_takes_whole_packets),
	KUNIT_CASE(only_a_last_packet_is_short),
	KUNIT_CASE(icrc_covers_all_but_what_routers_change),
	KUNIT_CASE(icrc_follows_the_ids_of_a_train),
	KUNIT_CASE(the_fast_crc_is_the_plain_one),
	KUNIT_CASE(headers_are_as_scapy_makes_them),
	KUNIT_CASE(every_known_header_survives_a_round_trip),
	{}
};

static struct kunit_suite packet_suite = { .name = "packet", .test_cases = packet_cases };

kunit_test_suite(packet_suite);
