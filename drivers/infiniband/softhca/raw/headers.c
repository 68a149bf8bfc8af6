// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reads the headers of a frame that has just arrived, without changing or trusting it. */
#include <linux/if_vlan.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "headers.h"

/* A frame with more tags matches as being of the type of the next one. */
#define MAX_TAGS	8

/* What is left of a frame. Offsets count from the end of the Ethernet header. */
struct reader {
	const struct sk_buff *skb;
	int offset;
	int end;
};

static const void *peek(const struct reader *reader, int size, void *buffer)
{
	if (reader->offset + size > reader->end)
		return NULL;
	return skb_header_pointer(reader->skb, reader->offset, size, buffer);
}

static void read_ports(struct reader *reader, u8 protocol, struct shca_headers *headers)
{
	const __be16 *ports;
	__be16 buffer[2];

	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
		return;
	ports = peek(reader, sizeof(buffer), buffer);
	if (!ports)
		return;

	headers->protocol = protocol;
	memcpy(headers->ports, ports, sizeof(headers->ports));
}

static void read_ipv4(struct reader *reader, struct shca_headers *headers)
{
	const struct iphdr *ip;
	struct iphdr buffer;

	ip = peek(reader, sizeof(buffer), &buffer);
	if (!ip || ip->version != 4 || ip->ihl < 5)
		return;

	headers->address_words = 1;
	memcpy(headers->addresses, &ip->addrs, sizeof(ip->addrs));
	headers->fragment = ip_is_fragment(ip);
	reader->offset += ip->ihl * 4;
	if (!(ip->frag_off & htons(IP_OFFSET)))
		read_ports(reader, ip->protocol, headers);
}

static void read_ipv6(struct reader *reader, struct shca_headers *headers)
{
	const struct ipv6hdr *ip;
	struct ipv6hdr buffer;
	__be16 fragment;
	u8 protocol;

	ip = peek(reader, sizeof(buffer), &buffer);
	if (!ip || ip->version != 6)
		return;

	headers->address_words = 4;
	memcpy(headers->addresses, &ip->addrs, sizeof(ip->addrs));
	protocol = ip->nexthdr;
	reader->offset = ipv6_skip_exthdr(reader->skb, reader->offset + sizeof(*ip), &protocol,
					  &fragment);
	headers->fragment = fragment;
	if (reader->offset >= 0 && !(fragment & htons(IP6_OFFSET)))
		read_ports(reader, protocol, headers);
}

/* Linux has taken the outermost tag out of the frame, and left the others. */
static void read_ethernet(struct reader *reader, union shca_flow_key *key)
{
	const struct ethhdr *eth = eth_hdr(reader->skb);
	const struct vlan_hdr *tag;
	struct vlan_hdr buffer;

	memcpy(key->dst_mac, eth->h_dest, ETH_ALEN);
	memcpy(key->src_mac, eth->h_source, ETH_ALEN);
	key->tagged = skb_vlan_tag_present(reader->skb);
	if (key->tagged)
		key->vlan_tag = htons(skb_vlan_tag_get(reader->skb));

	/* Not skb->protocol, which replaces the length field of IEEE 802.3. */
	key->ether_type = ((const __be16 *)reader->skb->data)[-1];
	for (int tags = 1; tags < MAX_TAGS && eth_type_vlan(key->ether_type); tags++) {
		tag = peek(reader, sizeof(buffer), &buffer);
		if (!tag)
			break;
		key->ether_type = tag->h_vlan_encapsulated_proto;
		reader->offset += sizeof(*tag);
	}
}

/* @skb is as an ingress hook gets it. Returns false if it has no whole Ethernet header. */
bool shca_read_headers(const struct sk_buff *skb, struct shca_headers *headers)
{
	struct reader reader = { .skb = skb, .end = skb->len };

	memset(headers, 0, offsetof(struct shca_headers, addresses));
	headers->has_fcs = READ_ONCE(skb->dev->features) & NETIF_F_RXFCS && !skb_is_gso(skb);
	if (headers->has_fcs)
		reader.end -= ETH_FCS_LEN;
	if (reader.end < 0 || !skb_mac_header_was_set(skb) || skb_mac_offset(skb) > -ETH_HLEN)
		return false;

	read_ethernet(&reader, &headers->key);
	if (headers->key.ether_type == htons(ETH_P_IP))
		read_ipv4(&reader, headers);
	else if (headers->key.ether_type == htons(ETH_P_IPV6))
		read_ipv6(&reader, headers);
	return true;
}

bool shca_headers_are_roce(const struct shca_headers *headers)
{
	return headers->key.ether_type == htons(ETH_P_IBOE) ||
	       (headers->protocol == IPPROTO_UDP && headers->ports[1] == htons(ROCE_V2_UDP_DPORT));
}
