/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Packet sequence numbers have 24 bits on the wire. A QP counts in 32, so that
 * distances are plain differences.
 */
#ifndef SHCA_PSN_H
#define SHCA_PSN_H

#include <linux/bitops.h>

#define SHCA_PSN_MASK GENMASK(23, 0)

/* How far @a is ahead of @b, modulo 2^24: half the space lies behind. */
static inline s32 shca_psn_distance(u32 a, u32 b)
{
	return sign_extend32(a - b, 23);
}

/* The counted PSN nearest to @near that ends in the bits of @wire. */
static inline u32 shca_psn_expand(u32 wire, u32 near)
{
	return near + shca_psn_distance(wire, near);
}

static inline bool shca_psn_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* How many PSNs a message takes. An empty one still takes a packet. */
static inline u32 shca_packets(u32 length, u32 mtu_shift)
{
	return length ? ((length - 1) >> mtu_shift) + 1 : 1;
}

#endif
