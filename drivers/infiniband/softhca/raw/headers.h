/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What steering, hashing and the offloads need to know of a frame. */
#ifndef SHCA_RAW_HEADERS_H
#define SHCA_RAW_HEADERS_H

#include <linux/skbuff.h>
#include <rdma/ib_verbs.h>
#include <uapi/rdma/softhca-abi.h>

/* A header counts only if it is whole; of TCP and UDP, the ports suffice. */
enum shca_header {
	SHCA_HAS_ETHERNET = BIT(0),
	SHCA_HAS_TAG = BIT(1),
	SHCA_HAS_IPV4 = BIT(2),
	SHCA_HAS_IPV6 = BIT(3),
	SHCA_HAS_PORTS = BIT(4),
};

/* The fields of a header that is not @present are 0. */
struct shca_layers {
	u8 dst_mac[ETH_ALEN];
	u8 src_mac[ETH_ALEN];
	/* The type behind all tags, and the control bits of the outermost. */
	__be16 ether_type;
	__be16 vlan_tag;

	u8 present;
	/* The one behind IPv6's extension headers. */
	u8 protocol;
	u8 tos;
	u8 ttl;
	/* Ports and addresses are the source and then the destination, without a gap. */
	__be16 ports[2];
	__be32 flow_label;
	/* enum ib_ipv4_flags */
	u8 ipv4_flags;
	__be32 addresses[2 * 4];
};

/* The fields that a rule can match. They are compared a word at a time. */
union shca_flow_key {
	struct {
		struct shca_layers outer;
		/* What a VXLAN datagram carries. */
		struct shca_layers inner;
		__be32 vni;
	};
	u64 words[DIV_ROUND_UP(2 * sizeof(struct shca_layers) + sizeof(__be32), sizeof(u64))];
};

struct shca_headers {
	/* Where the outer headers and the frame's end lie, counted from skb->data. */
	int network, transport, end;
	/* Whether the skb goes on with the FCS that the interface received. */
	bool has_fcs;
	/* The first fragment of a datagram has ports, but the others do not. */
	bool fragment;
	/* Until then, only the outer layers of the key are set. */
	bool tunnel_is_read;
	union shca_flow_key key;
};

bool shca_read_headers(const struct sk_buff *skb, bool has_fcs, struct shca_headers *headers);
void shca_read_tunnel(const struct sk_buff *skb, struct shca_headers *headers);
bool shca_headers_are_roce(const struct shca_headers *headers);
u32 shca_rss_hash(const struct softhca_create_rss_qp *rss, const struct shca_headers *headers);

#endif
