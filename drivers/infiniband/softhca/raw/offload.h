/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Checksums and TCP segmentation. They are done here and not left to the interface,
 * since a virtual one would pass the frame on unfinished.
 */
#ifndef SHCA_RAW_OFFLOAD_H
#define SHCA_RAW_OFFLOAD_H

#include "headers.h"

/* Where a frame lies in a large TCP send. */
struct shca_segment {
	u32 header_size;
	/* How many segments and how many bytes of payload went before it. */
	u32 number;
	u32 offset;
	bool last;
};

/* Whether this is TCP or UDP over IPv4, with both checksums right. */
bool shca_checksums_hold(const struct sk_buff *skb, const struct shca_headers *headers);

/* These two take a linear frame that is being made. What is no IP stays as it is. */
void shca_set_checksums(struct sk_buff *skb);
/* Adapts the headers of the whole send to @segment. False if they are not those of TCP. */
bool shca_finish_segment(struct sk_buff *skb, const struct shca_segment *segment);

#endif
