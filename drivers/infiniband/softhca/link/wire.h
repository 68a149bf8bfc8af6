/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The InfiniBand transport headers of one packet, to and from a burst. */
#ifndef SHCA_WIRE_H
#define SHCA_WIRE_H

#include "softhca/transport/burst.h"

struct shca_bth {
	u8 opcode;
	u8 flags;
	__be16 pkey;
	/* The top byte holds the congestion bits. */
	__be32 dest_qpn;
	/* The top bit asks for an acknowledgement. */
	__be32 psn;
} __packed;

#define SHCA_QPN_MASK		GENMASK(23, 0)
#define SHCA_ICRC_SIZE		4
/* BTH, XRCETH and AtomicETH */
#define SHCA_MAX_HEADERS	44
#define SHCA_MAX_PAYLOAD	4096

void shca_wire_init(void);

/* The opcode of a packet of @burst at @position: SHCA_FIRST, SHCA_LAST, both or neither. */
u8 shca_wire_opcode(const struct shca_burst *burst, u8 position);
/* The size of the BTH and of the headers that follow it. */
u32 shca_wire_headers_size(u8 opcode);

static inline u32 shca_wire_packet_size(u8 opcode, u32 payload)
{
	return shca_wire_headers_size(opcode) + round_up(payload, 4) + SHCA_ICRC_SIZE;
}

/* Writes the headers of packet number @index of @burst. */
void shca_wire_encode(void *headers, u8 opcode, const struct shca_burst *burst, u32 index,
		      u32 payload);

/*
 * Describes a packet as a burst of one, all but its payload. Returns the number
 * of pad bytes, or -EPROTO for a transport version other than ours.
 */
int shca_wire_decode(const void *headers, struct shca_burst *burst);

#endif
