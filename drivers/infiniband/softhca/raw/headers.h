/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What steering and hashing need to know of a received frame. */
#ifndef SHCA_RAW_HEADERS_H
#define SHCA_RAW_HEADERS_H

#include <linux/skbuff.h>
#include <rdma/ib_verbs.h>
#include <uapi/rdma/softhca-abi.h>

/* The fields that a rule can match. They are compared a word at a time. */
union shca_flow_key {
	struct {
		u8 dst_mac[ETH_ALEN];
		u8 src_mac[ETH_ALEN];
		/* The type behind all tags, and the control bits of the outermost. */
		__be16 ether_type;
		__be16 vlan_tag;
		bool tagged;
	};
	u64 words[3];
};

struct shca_headers {
	union shca_flow_key key;
	/* Whether the skb ends in the FCS that the interface received. */
	bool has_fcs;
	/* The size of an IP address in words, or 0 without a whole IP header. */
	u8 address_words;
	/* IPPROTO_TCP or IPPROTO_UDP if there are ports, else 0. */
	u8 protocol;
	/* The first fragment of a datagram has ports, but the others do not. */
	bool fragment;
	/* Each is the source and then the destination. */
	__be32 addresses[2 * 4];
	__be16 ports[2];
};

bool shca_read_headers(const struct sk_buff *skb, struct shca_headers *headers);
bool shca_headers_are_roce(const struct shca_headers *headers);
u32 shca_rss_hash(const struct softhca_create_rss_qp *rss, const struct shca_headers *headers);

#endif
