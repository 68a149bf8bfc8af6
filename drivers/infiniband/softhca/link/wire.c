// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/bitfield.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pack.h>

#include "compat/softhca.h"
#include "softhca/transport/psn.h"
#include "wire.h"

#define OPCODE_SERVICE	0xe0
#define OPCODE_CODE	0x1f
#define BTH_SOLICITED	0x80
#define BTH_MIGRATED	0x40
#define BTH_PAD		0x30
#define BTH_VERSION	0x0f
#define BTH_ACK_WANTED	BIT(31)
#define AETH_SYNDROME	GENMASK(31, 24)
#define AETH_MSN	GENMASK(23, 0)
#define FETH_PLACEMENT	GENMASK(3, 0)
#define FETH_SELECT	GENMASK(5, 4)
#define XRCETH_SRQ	GENMASK(23, 0)

/* The headers that may follow the BTH, in their order on the wire. */
enum header { XRCETH, DETH, FETH, RETH, ATOMICETH, AETH, ATOMICACKETH, IMMDT, HEADERS };

static const u8 header_sizes[HEADERS] = {
	[XRCETH] = 4, [DETH] = 8, [FETH] = 4, [RETH] = 16, [ATOMICETH] = 28, [AETH] = 4,
	[ATOMICACKETH] = 8, [IMMDT] = 4,
};

#define FIRST		SHCA_FIRST
#define LAST		SHCA_LAST
#define ONLY		(SHCA_FIRST | SHCA_LAST)
#define IMM		SHCA_IMMEDIATE
#define INV		SHCA_INVALIDATE

#define CODE(name, operation, flags, headers) \
	[IB_OPCODE_##name] = { SHCA_OP_##operation, flags, headers }

/* By the low bits of an opcode. Those that are left out mean SHCA_OP_NONE. */
static const struct meaning {
	u8 operation;
	u8 flags;
	u8 headers;
} meanings[OPCODE_CODE + 1] = {
	CODE(SEND_FIRST,		     SEND,	    FIRST,	0),
	CODE(SEND_MIDDLE,		     SEND,	    0,		0),
	CODE(SEND_LAST,			     SEND,	    LAST,	0),
	CODE(SEND_LAST_WITH_IMMEDIATE,	     SEND,	    LAST | IMM,	0),
	CODE(SEND_LAST_WITH_INVALIDATE,	     SEND,	    LAST | INV,	0),
	CODE(SEND_ONLY,			     SEND,	    ONLY,	0),
	CODE(SEND_ONLY_WITH_IMMEDIATE,	     SEND,	    ONLY | IMM,	0),
	CODE(SEND_ONLY_WITH_INVALIDATE,	     SEND,	    ONLY | INV,	0),
	CODE(RDMA_WRITE_FIRST,		     WRITE,	    FIRST,	BIT(RETH)),
	CODE(RDMA_WRITE_MIDDLE,		     WRITE,	    0,		0),
	CODE(RDMA_WRITE_LAST,		     WRITE,	    LAST,	0),
	CODE(RDMA_WRITE_LAST_WITH_IMMEDIATE, WRITE,	    LAST | IMM,	0),
	CODE(RDMA_WRITE_ONLY,		     WRITE,	    ONLY,	BIT(RETH)),
	CODE(RDMA_WRITE_ONLY_WITH_IMMEDIATE, WRITE,	    ONLY | IMM,	BIT(RETH)),
	CODE(RDMA_READ_REQUEST,		     READ,	    ONLY,	BIT(RETH)),
	CODE(COMPARE_SWAP,		     COMPARE_SWAP,  ONLY,	BIT(ATOMICETH)),
	CODE(FETCH_ADD,			     FETCH_ADD,	    ONLY,	BIT(ATOMICETH)),
	CODE(ATOMIC_WRITE,		     ATOMIC_WRITE,  ONLY,	BIT(RETH)),
	CODE(FLUSH,			     FLUSH,	    ONLY,	BIT(FETH) | BIT(RETH)),
	CODE(RDMA_READ_RESPONSE_FIRST,	     READ_RESPONSE, FIRST,	BIT(AETH)),
	CODE(RDMA_READ_RESPONSE_MIDDLE,	     READ_RESPONSE, 0,		0),
	CODE(RDMA_READ_RESPONSE_LAST,	     READ_RESPONSE, LAST,	BIT(AETH)),
	CODE(RDMA_READ_RESPONSE_ONLY,	     READ_RESPONSE, ONLY,	BIT(AETH)),
	CODE(ATOMIC_ACKNOWLEDGE,	     ATOMIC_ACK,    ONLY,	BIT(AETH) | BIT(ATOMICACKETH)),
	CODE(ACKNOWLEDGE,		     ACK,	    ONLY,	BIT(AETH)),
};

/* The table above, inverted. */
static u8 codes[SHCA_OPERATIONS][(ONLY | IMM | INV) + 1] __ro_after_init;

/* By the whole opcode: a bit for each header, and their size with the BTH's. */
static struct layout {
	u8 headers;
	u8 size;
} layouts[U8_MAX + 1] __ro_after_init;

static struct layout __init lay_out(u8 opcode)
{
	const struct meaning *meaning = &meanings[opcode & OPCODE_CODE];
	struct layout layout = { meaning->headers, sizeof(struct shca_bth) };
	u8 service = FIELD_GET(OPCODE_SERVICE, opcode);
	int header;

	if (service == SHCA_UD)
		layout.headers = BIT(DETH);
	if (service == SHCA_XRC && meaning->operation < SHCA_OP_READ_RESPONSE)
		layout.headers |= BIT(XRCETH);
	/* The key to invalidate lies where immediate data would. */
	if (meaning->flags & (IMM | INV))
		layout.headers |= BIT(IMMDT);

	for (header = 0; header < HEADERS; header++)
		if (layout.headers & BIT(header))
			layout.size += header_sizes[header];
	return layout;
}

void __init shca_wire_init(void)
{
	int code;

	for (code = 0; code < ARRAY_SIZE(meanings); code++)
		codes[meanings[code].operation][meanings[code].flags] = code;
	for (code = 0; code < ARRAY_SIZE(layouts); code++)
		layouts[code] = lay_out(code);
}

u8 shca_wire_opcode(const struct shca_burst *burst, u8 position)
{
	if (position & SHCA_LAST)
		position |= burst->flags & (IMM | INV);
	return FIELD_PREP(OPCODE_SERVICE, burst->service) | codes[burst->operation][position];
}

u32 shca_wire_headers_size(u8 opcode)
{
	return layouts[opcode].size;
}

/* Headers are aligned to four bytes only. */
static void put64(__be32 *word, u64 value)
{
	word[0] = htonl(upper_32_bits(value));
	word[1] = htonl(lower_32_bits(value));
}

static u64 get64(const __be32 *word)
{
	return (u64)ntohl(word[0]) << 32 | ntohl(word[1]);
}

static void encode_header(enum header header, __be32 *word, const struct shca_burst *burst)
{
	switch (header) {
	case XRCETH:
		word[0] = htonl(burst->srq_num & XRCETH_SRQ);
		break;
	case DETH:
		word[0] = htonl(burst->qkey);
		word[1] = htonl(burst->source_qpn);
		break;
	case FETH:
		word[0] = htonl(FIELD_PREP(FETH_PLACEMENT, burst->placement) |
				FIELD_PREP(FETH_SELECT, burst->selectivity));
		break;
	case RETH:
		put64(word, burst->remote.addr);
		word[2] = htonl(burst->remote.rkey);
		word[3] = htonl(burst->remote.length);
		break;
	case ATOMICETH:
		put64(word, burst->remote.addr);
		word[2] = htonl(burst->remote.rkey);
		put64(word + 3, burst->operand);
		put64(word + 5, burst->compare);
		break;
	case AETH:
		word[0] = htonl(FIELD_PREP(AETH_SYNDROME, burst->syndrome) |
				FIELD_PREP(AETH_MSN, burst->msn));
		break;
	case ATOMICACKETH:
		put64(word, burst->operand);
		break;
	default:
		word[0] = burst->immediate;
	}
}

static void decode_header(enum header header, const __be32 *word, struct shca_burst *burst)
{
	switch (header) {
	case XRCETH:
		burst->srq_num = ntohl(word[0]) & XRCETH_SRQ;
		break;
	case DETH:
		burst->qkey = ntohl(word[0]);
		burst->source_qpn = ntohl(word[1]) & SHCA_QPN_MASK;
		break;
	case FETH:
		burst->placement = FIELD_GET(FETH_PLACEMENT, ntohl(word[0]));
		burst->selectivity = FIELD_GET(FETH_SELECT, ntohl(word[0]));
		break;
	case RETH:
		burst->remote.addr = get64(word);
		burst->remote.rkey = ntohl(word[2]);
		burst->remote.length = ntohl(word[3]);
		break;
	case ATOMICETH:
		burst->remote.addr = get64(word);
		burst->remote.rkey = ntohl(word[2]);
		burst->remote.length = sizeof(u64);
		burst->operand = get64(word + 3);
		burst->compare = get64(word + 5);
		break;
	case AETH:
		burst->syndrome = FIELD_GET(AETH_SYNDROME, ntohl(word[0]));
		burst->msn = FIELD_GET(AETH_MSN, ntohl(word[0]));
		break;
	case ATOMICACKETH:
		burst->operand = get64(word);
		break;
	default:
		burst->immediate = word[0];
	}
}

void shca_wire_encode(void *headers, u8 opcode, const struct shca_burst *burst, u32 index,
		      u32 payload)
{
	u8 flags = index == burst->packets - 1 ? burst->flags : 0;
	unsigned long present = layouts[opcode].headers;
	struct shca_bth *bth = headers;
	void *next = bth + 1;
	int header;

	bth->opcode = opcode;
	bth->flags = (flags & SHCA_SOLICITED ? BTH_SOLICITED : 0) | BTH_MIGRATED |
		     FIELD_PREP(BTH_PAD, -payload % 4);
	bth->pkey = htons(IB_DEFAULT_PKEY_FULL);
	bth->dest_qpn = htonl(burst->dest_qpn & SHCA_QPN_MASK);
	bth->psn = htonl((flags & SHCA_ACK_WANTED ? BTH_ACK_WANTED : 0) |
			 ((burst->psn + index) & SHCA_PSN_MASK));

	for_each_set_bit(header, &present, HEADERS) {
		encode_header(header, next, burst);
		next += header_sizes[header];
	}
}

int shca_wire_decode(const void *headers, struct shca_burst *burst)
{
	const struct shca_bth *bth = headers;
	const struct meaning *meaning = &meanings[bth->opcode & OPCODE_CODE];
	unsigned long present = layouts[bth->opcode].headers;
	const void *next = bth + 1;
	int header;

	if (bth->flags & BTH_VERSION)
		return -EPROTO;

	burst->service = FIELD_GET(OPCODE_SERVICE, bth->opcode);
	burst->operation = meaning->operation;
	burst->flags = meaning->flags | (bth->flags & BTH_SOLICITED ? SHCA_SOLICITED : 0) |
		       (ntohl(bth->psn) & BTH_ACK_WANTED ? SHCA_ACK_WANTED : 0);
	burst->syndrome = SHCA_SYNDROME_ACK;
	burst->dest_qpn = ntohl(bth->dest_qpn) & SHCA_QPN_MASK;
	burst->psn = ntohl(bth->psn) & SHCA_PSN_MASK;
	burst->packets = 1;
	burst->srq_num = 0;
	burst->immediate = 0;

	for_each_set_bit(header, &present, HEADERS) {
		decode_header(header, next, burst);
		next += header_sizes[header];
	}
	return FIELD_GET(BTH_PAD, bth->flags);
}
