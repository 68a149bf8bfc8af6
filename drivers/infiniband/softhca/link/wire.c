// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/bitfield.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pack.h>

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

struct reth {
	__be64 addr;
	__be32 rkey;
	__be32 length;
} __packed;

struct deth {
	__be32 qkey;
	__be32 source_qpn;
} __packed;

#define FIRST		SHCA_FIRST
#define LAST		SHCA_LAST
#define ONLY		(SHCA_FIRST | SHCA_LAST)
#define IMM		SHCA_IMMEDIATE

/* By the low bits of an opcode. Those that are left out mean SHCA_OP_UNSUPPORTED. */
static const struct meaning {
	u8 operation;
	u8 flags;
	bool reth;
	bool aeth;
} meanings[OPCODE_CODE + 1] = {
	[IB_OPCODE_SEND_FIRST]			   = { SHCA_OP_SEND, FIRST },
	[IB_OPCODE_SEND_MIDDLE]			   = { SHCA_OP_SEND },
	[IB_OPCODE_SEND_LAST]			   = { SHCA_OP_SEND, LAST },
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE]	   = { SHCA_OP_SEND, LAST | IMM },
	[IB_OPCODE_SEND_ONLY]			   = { SHCA_OP_SEND, ONLY },
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE]	   = { SHCA_OP_SEND, ONLY | IMM },
	[IB_OPCODE_RDMA_WRITE_FIRST]		   = { SHCA_OP_WRITE, FIRST, .reth = true },
	[IB_OPCODE_RDMA_WRITE_MIDDLE]		   = { SHCA_OP_WRITE },
	[IB_OPCODE_RDMA_WRITE_LAST]		   = { SHCA_OP_WRITE, LAST },
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] = { SHCA_OP_WRITE, LAST | IMM },
	[IB_OPCODE_RDMA_WRITE_ONLY]		   = { SHCA_OP_WRITE, ONLY, .reth = true },
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] = { SHCA_OP_WRITE, ONLY | IMM, .reth = true },
	[IB_OPCODE_RDMA_READ_REQUEST]		   = { SHCA_OP_READ, ONLY, .reth = true },
	[IB_OPCODE_RDMA_READ_RESPONSE_FIRST]	   = { SHCA_OP_READ_RESPONSE, FIRST, .aeth = true },
	[IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE]	   = { SHCA_OP_READ_RESPONSE },
	[IB_OPCODE_RDMA_READ_RESPONSE_LAST]	   = { SHCA_OP_READ_RESPONSE, LAST, .aeth = true },
	[IB_OPCODE_RDMA_READ_RESPONSE_ONLY]	   = { SHCA_OP_READ_RESPONSE, ONLY, .aeth = true },
	[IB_OPCODE_ACKNOWLEDGE]			   = { SHCA_OP_ACK, ONLY, .aeth = true },
};

/* The table above, inverted. */
static u8 codes[SHCA_OPERATIONS][(ONLY | IMM) + 1] __ro_after_init;

void __init shca_wire_init(void)
{
	u8 code;

	for (code = 0; code < ARRAY_SIZE(meanings); code++)
		codes[meanings[code].operation][meanings[code].flags] = code;
}

static bool has_deth(u8 opcode)
{
	return FIELD_GET(OPCODE_SERVICE, opcode) == SHCA_UD;
}

u8 shca_wire_opcode(const struct shca_burst *burst, u8 position)
{
	if (position & SHCA_LAST)
		position |= burst->flags & SHCA_IMMEDIATE;
	return FIELD_PREP(OPCODE_SERVICE, burst->service) | codes[burst->operation][position];
}

u32 shca_wire_headers_size(u8 opcode)
{
	const struct meaning *meaning = &meanings[opcode & OPCODE_CODE];
	u32 size = sizeof(struct shca_bth);

	if (has_deth(opcode))
		size += sizeof(struct deth);
	else if (meaning->reth)
		size += sizeof(struct reth);
	else if (meaning->aeth)
		size += sizeof(__be32);
	return size + (meaning->flags & SHCA_IMMEDIATE ? sizeof(__be32) : 0);
}

void shca_wire_encode(void *headers, u8 opcode, const struct shca_burst *burst, u32 index,
		      u32 payload)
{
	const struct meaning *meaning = &meanings[opcode & OPCODE_CODE];
	u8 flags = index == burst->packets - 1 ? burst->flags : 0;
	struct shca_bth *bth = headers;
	void *next = bth + 1;

	bth->opcode = opcode;
	bth->flags = (flags & SHCA_SOLICITED ? BTH_SOLICITED : 0) | BTH_MIGRATED |
		     FIELD_PREP(BTH_PAD, -payload % 4);
	bth->pkey = htons(IB_DEFAULT_PKEY_FULL);
	bth->dest_qpn = htonl(burst->dest_qpn & SHCA_QPN_MASK);
	bth->psn = htonl((flags & SHCA_ACK_WANTED ? BTH_ACK_WANTED : 0) |
			 ((burst->psn + index) & SHCA_PSN_MASK));

	if (has_deth(opcode)) {
		*(struct deth *)next = (struct deth){ htonl(burst->qkey), htonl(burst->source_qpn) };
		next += sizeof(struct deth);
	} else if (meaning->reth) {
		*(struct reth *)next = (struct reth){
			cpu_to_be64(burst->remote.addr),
			htonl(burst->remote.rkey),
			htonl(burst->remote.length),
		};
		next += sizeof(struct reth);
	} else if (meaning->aeth) {
		*(__be32 *)next = htonl(FIELD_PREP(AETH_SYNDROME, burst->syndrome) |
					FIELD_PREP(AETH_MSN, burst->msn));
	}
	if (meaning->flags & SHCA_IMMEDIATE)
		*(__be32 *)next = burst->immediate;
}

int shca_wire_decode(const void *headers, struct shca_burst *burst)
{
	const struct shca_bth *bth = headers;
	const struct meaning *meaning = &meanings[bth->opcode & OPCODE_CODE];
	const void *next = bth + 1;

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
	burst->immediate = 0;

	if (has_deth(bth->opcode)) {
		const struct deth *deth = next;

		burst->qkey = ntohl(deth->qkey);
		burst->source_qpn = ntohl(deth->source_qpn) & SHCA_QPN_MASK;
		next = deth + 1;
	} else if (meaning->reth) {
		const struct reth *reth = next;

		burst->remote.addr = be64_to_cpu(reth->addr);
		burst->remote.rkey = ntohl(reth->rkey);
		burst->remote.length = ntohl(reth->length);
		next = reth + 1;
	} else if (meaning->aeth) {
		burst->syndrome = FIELD_GET(AETH_SYNDROME, be32_to_cpup(next));
		burst->msn = FIELD_GET(AETH_MSN, be32_to_cpup(next));
	}
	if (meaning->flags & SHCA_IMMEDIATE)
		burst->immediate = *(const __be32 *)next;
	return FIELD_GET(BTH_PAD, bth->flags);
}
