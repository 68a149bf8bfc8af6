// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "offload.h"

static bool is_ipv4(const struct shca_headers *headers)
{
	return headers->key.outer.present & SHCA_HAS_IPV4;
}

static bool is_udp(const struct shca_headers *headers)
{
	return headers->key.outer.protocol == IPPROTO_UDP;
}

static bool is_whole_datagram(const struct shca_headers *headers)
{
	return headers->key.outer.present & SHCA_HAS_PORTS && !headers->fragment;
}

static int checksum_offset(const struct shca_headers *headers)
{
	return headers->transport + (is_udp(headers) ? offsetof(struct udphdr, check) :
						       offsetof(struct tcphdr, check));
}

/* What the header at @ip gives its TCP or UDP datagram, or 0 if that is short or not all there. */
static int transport_length(const void *ip, const struct shca_headers *headers)
{
	int least = is_udp(headers) ? sizeof(struct udphdr) : sizeof(struct tcphdr);
	int end = headers->network;

	if (is_ipv4(headers))
		end += ntohs(((const struct iphdr *)ip)->tot_len);
	else
		end += sizeof(struct ipv6hdr) + ntohs(((const struct ipv6hdr *)ip)->payload_len);
	if (end > headers->end || end < headers->transport + least)
		return 0;
	return end - headers->transport;
}

static __sum16 with_pseudo_header(const struct shca_headers *headers, int length, __wsum sum)
{
	const struct shca_layers *layers = &headers->key.outer;
	const struct in6_addr *v6 = (const void *)layers->addresses;

	if (!is_ipv4(headers))
		return csum_ipv6_magic(&v6[0], &v6[1], length, layers->protocol, sum);
	return csum_tcpudp_magic(layers->addresses[0], layers->addresses[1], length,
				 layers->protocol, sum);
}

static bool has_no_checksum(const struct sk_buff *skb, const struct shca_headers *headers)
{
	const __sum16 *check;
	__sum16 buffer;

	check = skb_header_pointer(skb, checksum_offset(headers), sizeof(buffer), &buffer);
	return is_udp(headers) && check && !*check;
}

bool shca_checksums_hold(const struct sk_buff *skb, const struct shca_headers *headers)
{
	int size = headers->transport - headers->network, length;
	u32 buffer[(sizeof(struct iphdr) + MAX_IPOPTLEN) / sizeof(u32)];
	const struct iphdr *ip;

	if (!is_ipv4(headers) || !is_whole_datagram(headers))
		return false;
	ip = skb_header_pointer(skb, headers->network, size, buffer);
	if (!ip || ip_fast_csum(ip, size / sizeof(u32)))
		return false;
	/* GRO merges nothing that it has not checked, and splitting makes the sums anew. */
	if (skb_is_gso(skb))
		return true;

	length = transport_length(ip, headers);
	if (!length)
		return false;
	if (skb->ip_summed == CHECKSUM_UNNECESSARY || skb->ip_summed == CHECKSUM_PARTIAL ||
	    has_no_checksum(skb, headers))
		return true;
	/* A good IP header adds nothing to the interface's sum. */
	if (skb->ip_summed == CHECKSUM_COMPLETE && size + length == skb->len)
		return !with_pseudo_header(headers, length, skb->csum);
	return !with_pseudo_header(headers, length,
				   skb_checksum(skb, headers->transport, length, 0));
}

static void set_checksums(u8 *frame, const struct shca_headers *headers)
{
	void *ip = frame + headers->network;
	__sum16 *check;
	int length;

	if (is_ipv4(headers))
		ip_send_check(ip);
	length = is_whole_datagram(headers) ? transport_length(ip, headers) : 0;
	if (!length)
		return;

	check = (__sum16 *)(frame + checksum_offset(headers));
	*check = 0;
	*check = with_pseudo_header(headers, length,
				    csum_partial(frame + headers->transport, length, 0));
	if (!*check && is_udp(headers))
		*check = CSUM_MANGLED_0;
}

void shca_set_checksums(struct sk_buff *skb)
{
	struct shca_headers headers;

	if (shca_read_headers(skb, false, &headers))
		set_checksums(skb->data, &headers);
}

bool shca_finish_segment(struct sk_buff *skb, const struct shca_segment *segment)
{
	struct shca_headers headers;
	struct tcphdr *tcp;
	int ip_length;

	if (!shca_read_headers(skb, false, &headers) || !is_whole_datagram(&headers) ||
	    is_udp(&headers) || headers.transport + sizeof(*tcp) > segment->header_size)
		return false;
	tcp = (struct tcphdr *)(skb->data + headers.transport);
	ip_length = skb->len - headers.network;
	if (headers.transport + __tcp_hdrlen(tcp) != segment->header_size || ip_length > U16_MAX)
		return false;

	skb_set_network_header(skb, headers.network);
	if (is_ipv4(&headers)) {
		ip_hdr(skb)->tot_len = htons(ip_length);
		be16_add_cpu(&ip_hdr(skb)->id, segment->number);
	} else {
		ipv6_hdr(skb)->payload_len = htons(ip_length - sizeof(struct ipv6hdr));
	}

	be32_add_cpu(&tcp->seq, segment->offset);
	if (segment->number)
		tcp_flag_word(tcp) &= ~TCP_FLAG_CWR;
	if (!segment->last)
		tcp_flag_word(tcp) &= ~(TCP_FLAG_FIN | TCP_FLAG_PSH);
	set_checksums(skb->data, &headers);
	return true;
}
