// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reads the headers of a frame, without changing or trusting it. */
#include <linux/if_vlan.h>
#include <net/dsfield.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/vxlan.h>

#include "headers.h"

/* A frame with more tags matches as being of the type of the next one. */
#define MAX_TAGS	8

/* What is left of a frame. Offsets count from skb->data, so the first may be negative. */
struct reader {
	const struct sk_buff *skb;
	int offset;
	int end;
	int network;
	bool fragment;
};

static const void *peek(const struct reader *reader, int size, void *buffer)
{
	if (reader->offset + size > reader->end)
		return NULL;
	return skb_header_pointer(reader->skb, reader->offset, size, buffer);
}

static void read_ports(struct reader *reader, struct shca_layers *layers)
{
	const __be16 *ports;
	__be16 buffer[2];

	if (layers->protocol != IPPROTO_TCP && layers->protocol != IPPROTO_UDP)
		return;
	ports = peek(reader, sizeof(buffer), buffer);
	if (!ports)
		return;

	layers->present |= SHCA_HAS_PORTS;
	memcpy(layers->ports, ports, sizeof(layers->ports));
}

static void read_ipv4(struct reader *reader, struct shca_layers *layers)
{
	const struct iphdr *ip;
	struct iphdr buffer;

	ip = peek(reader, sizeof(buffer), &buffer);
	if (!ip || ip->version != 4 || ip->ihl < 5 || reader->offset + ip->ihl * 4 > reader->end)
		return;

	layers->present |= SHCA_HAS_IPV4;
	layers->protocol = ip->protocol;
	layers->tos = ip->tos;
	layers->ttl = ip->ttl;
	layers->ipv4_flags = (ip->frag_off & htons(IP_DF) ? IB_IPV4_DONT_FRAG : 0) |
			     (ip->frag_off & htons(IP_MF) ? IB_IPV4_MORE_FRAG : 0);
	memcpy(layers->addresses, &ip->addrs, sizeof(ip->addrs));
	reader->fragment = ip_is_fragment(ip);
	reader->offset += ip->ihl * 4;
	if (!(ip->frag_off & htons(IP_OFFSET)))
		read_ports(reader, layers);
}

static void read_ipv6(struct reader *reader, struct shca_layers *layers)
{
	const struct ipv6hdr *ip;
	struct ipv6hdr buffer;
	__be16 fragment;

	ip = peek(reader, sizeof(buffer), &buffer);
	if (!ip || ip->version != 6)
		return;

	layers->present |= SHCA_HAS_IPV6;
	layers->protocol = ip->nexthdr;
	layers->tos = ipv6_get_dsfield(ip);
	layers->ttl = ip->hop_limit;
	layers->flow_label = ip6_flowlabel(ip);
	memcpy(layers->addresses, &ip->addrs, sizeof(ip->addrs));
	reader->offset = ipv6_skip_exthdr(reader->skb, reader->offset + sizeof(*ip),
					  &layers->protocol, &fragment);
	reader->fragment = fragment;
	if (reader->offset >= 0 && !(fragment & htons(IP6_OFFSET)))
		read_ports(reader, layers);
}

static void note_tag(struct shca_layers *layers, __be16 control)
{
	if (!(layers->present & SHCA_HAS_TAG))
		layers->vlan_tag = control;
	layers->present |= SHCA_HAS_TAG;
}

static void read_tags(struct reader *reader, struct shca_layers *layers)
{
	int tags = !!(layers->present & SHCA_HAS_TAG);
	const struct vlan_hdr *tag;
	struct vlan_hdr buffer;

	for (; tags < MAX_TAGS && eth_type_vlan(layers->ether_type); tags++) {
		tag = peek(reader, sizeof(buffer), &buffer);
		if (!tag)
			break;
		note_tag(layers, tag->h_vlan_TCI);
		layers->ether_type = tag->h_vlan_encapsulated_proto;
		reader->offset += sizeof(*tag);
	}
}

static bool read_layers(struct reader *reader, struct shca_layers *layers)
{
	const struct ethhdr *eth;
	struct ethhdr buffer;

	eth = peek(reader, sizeof(buffer), &buffer);
	if (!eth)
		return false;

	layers->present |= SHCA_HAS_ETHERNET;
	memcpy(layers->dst_mac, eth->h_dest, ETH_ALEN);
	memcpy(layers->src_mac, eth->h_source, ETH_ALEN);
	layers->ether_type = eth->h_proto;
	reader->offset += sizeof(*eth);
	read_tags(reader, layers);

	reader->network = reader->offset;
	if (layers->ether_type == htons(ETH_P_IP))
		read_ipv4(reader, layers);
	else if (layers->ether_type == htons(ETH_P_IPV6))
		read_ipv6(reader, layers);
	return true;
}

/* @skb is on its way in or out. Returns false if it has no whole Ethernet header. */
bool shca_read_headers(const struct sk_buff *skb, bool has_fcs, struct shca_headers *headers)
{
	struct reader reader = { .skb = skb, .end = skb->len - (has_fcs ? ETH_FCS_LEN : 0) };
	struct shca_layers *outer = &headers->key.outer;

	if (!skb_mac_header_was_set(skb))
		return false;
	reader.offset = skb_mac_offset(skb);
	if (reader.offset + ETH_HLEN > (int)skb_headlen(skb))
		return false;

	memset(outer, 0, sizeof(*outer));
	/* Linux may have taken the outermost tag out of the frame. */
	if (skb_vlan_tag_present(skb))
		note_tag(outer, htons(skb_vlan_tag_get(skb)));
	if (!read_layers(&reader, outer))
		return false;

	headers->network = reader.network;
	headers->transport = reader.offset;
	headers->end = reader.end;
	headers->has_fcs = has_fcs;
	headers->fragment = reader.fragment;
	headers->tunnel_is_read = false;
	return true;
}

/* Reads any UDP datagram that looks like VXLAN. Which ports carry that is up to the rules. */
void shca_read_tunnel(const struct sk_buff *skb, struct shca_headers *headers)
{
	struct reader reader = { skb, headers->transport + sizeof(struct udphdr), headers->end };
	union shca_flow_key *key = &headers->key;
	const struct vxlanhdr *vxlan;
	struct vxlanhdr buffer;

	headers->tunnel_is_read = true;
	memset_after(key, 0, outer);
	if (!(key->outer.present & SHCA_HAS_PORTS) || key->outer.protocol != IPPROTO_UDP)
		return;
	vxlan = peek(&reader, sizeof(buffer), &buffer);
	if (!vxlan || !(vxlan->vx_flags & VXLAN_HF_VNI))
		return;

	key->vni = vxlan_vni(vxlan->vx_vni);
	reader.offset += sizeof(*vxlan);
	read_layers(&reader, &key->inner);
}

bool shca_headers_are_roce(const struct shca_headers *headers)
{
	const struct shca_layers *outer = &headers->key.outer;

	return outer->ether_type == htons(ETH_P_IBOE) ||
	       (outer->protocol == IPPROTO_UDP && outer->ports[1] == htons(ROCE_V2_UDP_DPORT));
}
