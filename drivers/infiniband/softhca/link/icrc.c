// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <net/ipv6.h>

#include "icrc.h"

/* The CRC register after the eight bytes of ones that stand for InfiniBand's LRH. */
#define AFTER_LRH 0xdebb20e3

void shca_icrc_init(struct shca_icrc *icrc, u8 network, const void *headers)
{
	struct udphdr *udp = (void *)icrc->masked + shca_network_size(network);
	struct ipv6hdr *ip6 = (void *)icrc->masked;
	struct iphdr *ip4 = (void *)icrc->masked;

	icrc->network = network;
	memcpy(icrc->masked, headers, shca_network_size(network) + shca_udp_size(network));
	if (network == RDMA_NETWORK_IPV4) {
		icrc->first_id = ntohs(ip4->id);
		ip4->tos = 0xff;
		ip4->ttl = 0xff;
		ip4->check = CSUM_MANGLED_0;
	} else {
		*(__be32 *)ip6 |= IPV6_FLOWINFO_MASK;
		ip6->hop_limit = 0xff;
	}
	if (shca_udp_size(network))
		udp->check = CSUM_MANGLED_0;
}

u32 shca_icrc_begin(struct shca_icrc *icrc, u32 packet_size, u16 id_step, const void *headers,
		    u32 headers_size)
{
	u32 network_size = shca_network_size(icrc->network);
	u32 udp_size = shca_udp_size(icrc->network);
	struct udphdr *udp = (void *)icrc->masked + network_size;
	struct shca_bth *bth = (void *)udp + udp_size;
	struct ipv6hdr *ip6 = (void *)icrc->masked;
	struct iphdr *ip4 = (void *)icrc->masked;

	if (icrc->network == RDMA_NETWORK_IPV4) {
		ip4->tot_len = htons(network_size + udp_size + packet_size);
		ip4->id = htons(icrc->first_id + id_step);
	} else {
		ip6->payload_len = htons(udp_size + packet_size);
	}
	if (udp_size)
		udp->len = htons(udp_size + packet_size);

	memcpy((void *)udp + udp_size, headers, headers_size);
	bth->dest_qpn |= htonl(~(u32)SHCA_QPN_MASK);
	return crc32_le(AFTER_LRH, icrc->masked, network_size + udp_size + headers_size);
}
