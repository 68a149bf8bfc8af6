/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The invariant CRC. It covers the network headers, with ones for what routers
 * change. The packets of a train share those headers but for lengths and IPv4 ID.
 */
#ifndef SHCA_ICRC_H
#define SHCA_ICRC_H

#include "compat/crc32.h"
#include "path.h"
#include "wire.h"

struct shca_icrc {
	u8 masked[sizeof(struct ipv6hdr) + sizeof(struct udphdr) + SHCA_MAX_HEADERS] __aligned(8);
	u8 network;
	u16 first_id;
};

/* @headers is the GRH, or the IP header and the UDP header. */
void shca_icrc_init(struct shca_icrc *icrc, u8 network, const void *headers);

/*
 * The CRC up to the end of a packet's transport headers; shca_crc32() continues
 * it. @packet_size runs from BTH to ICRC, and @id_step is added to the IPv4 ID.
 */
u32 shca_icrc_begin(struct shca_icrc *icrc, u32 packet_size, u16 id_step, const void *headers,
		    u32 headers_size);

static inline __le32 shca_icrc_end(u32 crc)
{
	return cpu_to_le32(~crc);
}

#endif
