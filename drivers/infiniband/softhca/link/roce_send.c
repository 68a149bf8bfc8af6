// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Copies bursts into RoCE packets. Consecutive packets share one UDP GSO buffer
 * wherever their sizes allow, so the network stack runs once for all of them.
 */

#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/udp.h>

#include "compat/route.h"
#include "softhca/counters.h"
#include "interface.h"
#include "lane.h"
#include "link.h"
#include "roce.h"

/* A first packet up to this size lies in the buffer's head, with its network headers. */
#define HEAD_PACKET_SIZE	384
/* Keeps a train within one IP packet, and with its link header within GSO's limit. */
#define MAX_TRAIN_LENGTH	(GSO_LEGACY_MAX_SIZE - 128)
/* What devices that segment UDP themselves are known to cope with. */
#define MAX_TRAIN_PACKETS	64

/*
 * Larger packets are cut from these pages in turn. A page that the network has
 * given back is used again: it is in the cache, and needs no clearing.
 */
struct page_store {
	struct page *pages[4];
	unsigned int turn;
	unsigned int used;
};

static DEFINE_PER_CPU(struct page_store, page_store);

static struct page *page_with_room(struct page_store *store, u32 size)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_COMP | __GFP_NOWARN | __GFP_NOMEMALLOC;
	struct page **page = &store->pages[store->turn];

	if (*page && store->used + size <= page_size(*page))
		return *page;

	store->turn = (store->turn + 1) % ARRAY_SIZE(store->pages);
	store->used = 0;
	page = &store->pages[store->turn];
	if (*page && page_ref_count(*page) == 1)
		return *page;

	if (*page)
		put_page(*page);
	*page = alloc_pages(gfp, get_order(SZ_32K)) ?:
		alloc_pages(gfp, get_order(SHCA_MAX_HEADERS + SHCA_MAX_PAYLOAD + SHCA_ICRC_SIZE));
	return *page;
}

static void *append_in_page(struct sk_buff *skb, u32 size)
{
	struct page_store *store = this_cpu_ptr(&page_store);
	struct page *page = page_with_room(store, size);
	unsigned int frags = skb_shinfo(skb)->nr_frags;

	if (!page)
		return NULL;

	if (skb_can_coalesce(skb, frags, page, store->used)) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[frags - 1], size);
	} else {
		get_page(page);
		skb_fill_page_desc(skb, frags, page, store->used, size);
	}
	skb_len_add(skb, size);
	store->used += size;
	return page_address(page) + store->used - size;
}

void shca_roce_send_exit(void)
{
	int cpu, i;

	for_each_possible_cpu(cpu) {
		struct page_store *store = per_cpu_ptr(&page_store, cpu);

		for (i = 0; i < ARRAY_SIZE(store->pages); i++)
			if (store->pages[i])
				put_page(store->pages[i]);
	}
}

/*
 * Packets leave by the interface of their source GID. An address of this host is
 * the exception: it would not answer there, so the routing rules decide.
 */
static struct dst_entry *route_ipv4(struct shca_outlet *outlet, int ifindex)
{
	const struct shca_path *path = &outlet->path;
	struct net *net = outlet->net;
	struct flowi4 flow = {
		.flowi4_proto = IPPROTO_UDP,
		FLOWI4_DSFIELD(path->traffic_class),
		.saddr = ((const struct in6_addr *)&path->sgid)->s6_addr32[3],
		.daddr = ((const struct in6_addr *)&path->dgid)->s6_addr32[3],
		.fl4_sport = outlet->source_port,
		.fl4_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct rtable *route;

	if (inet_addr_type(net, flow.daddr) != RTN_LOCAL)
		flow.flowi4_oif = ifindex;
	route = ip_route_output_key(net, &flow);
	return IS_ERR(route) ? NULL : &route->dst;
}

static struct dst_entry *route_ipv6(struct shca_outlet *outlet, int ifindex)
{
	const struct shca_path *path = &outlet->path;
	struct net *net = outlet->net;
	struct flowi6 flow = {
		.flowi6_proto = IPPROTO_UDP,
		.flowlabel = ip6_make_flowinfo(path->traffic_class, htonl(path->flow_label)),
		.saddr = *(const struct in6_addr *)&path->sgid,
		.daddr = *(const struct in6_addr *)&path->dgid,
		.fl6_sport = outlet->source_port,
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *route;

	if (rt6_need_strict(&flow.daddr) || !ipv6_chk_addr(net, &flow.daddr, NULL, 0))
		flow.flowi6_oif = ifindex;
	route = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	if (IS_ERR(route))
		return NULL;

	outlet->route_cookie = rt6_get_cookie(container_of(route, struct rt6_info, dst));
	return route;
}

static struct net_device *find_egress(struct shca_outlet *outlet)
{
	struct net_device *ndev = shca_outlet_interface(outlet);

	if (!ndev || outlet->path.network == RDMA_NETWORK_ROCE_V1)
		return ndev;

	outlet->net = dev_net(ndev);
	if (!outlet->route || !dst_check(outlet->route, outlet->route_cookie)) {
		shca_outlet_drop_route(outlet);
		if (outlet->path.network == RDMA_NETWORK_IPV4)
			outlet->route = route_ipv4(outlet, ndev->ifindex);
		else if (IS_ENABLED(CONFIG_IPV6))
			outlet->route = route_ipv6(outlet, ndev->ifindex);
	}
	return outlet->route ? READ_ONCE(outlet->route->dev) : NULL;
}

static bool start_train(struct shca_outlet *outlet, u32 packet_size)
{
	struct net_device *ndev = find_egress(outlet);
	struct shca_train *train = &outlet->train;
	u8 network = outlet->path.network;
	struct sk_buff *skb;
	u32 headroom;

	if (!ndev)
		return false;

	headroom = LL_RESERVED_SPACE(ndev);
	skb = alloc_skb(headroom + shca_network_size(network) + shca_udp_size(network) +
			(packet_size <= HEAD_PACKET_SIZE ? packet_size : 0),
			GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return false;

	skb_reserve(skb, headroom);
	skb_reset_network_header(skb);
	shca_path_write_header(&outlet->path, skb_put(skb, shca_network_size(network)),
			       packet_size);
	if (network == RDMA_NETWORK_IPV4)
		ip_hdr(skb)->id = htons(outlet->next_ip_id);
	if (shca_udp_size(network)) {
		skb_set_transport_header(skb, skb->len);
		*(struct udphdr *)skb_put(skb, sizeof(struct udphdr)) = (struct udphdr){
			.source = outlet->source_port,
			.dest = htons(ROCE_V2_UDP_DPORT),
		};
	}

	shca_icrc_init(&train->icrc, network, skb->data);
	train->skb = skb;
	train->packets = 0;
	train->packet_size = packet_size;
	train->length = 0;
	return true;
}

static bool train_takes(const struct shca_outlet *outlet, u32 size)
{
	const struct shca_train *train = &outlet->train;

	return outlet->path.network != RDMA_NETWORK_ROCE_V1 && size <= train->packet_size &&
	       train->length == train->packets * train->packet_size &&
	       train->length + size <= MAX_TRAIN_LENGTH && train->packets < MAX_TRAIN_PACKETS &&
	       skb_shinfo(train->skb)->nr_frags < MAX_SKB_FRAGS;
}

/* Returns the place for one more packet, which the caller has to fill. */
static void *extend_train(struct shca_outlet *outlet, u32 size)
{
	struct shca_train *train = &outlet->train;
	void *packet;

	if (train->skb && !train_takes(outlet, size))
		shca_roce_flush(outlet);
	if (!train->skb && !start_train(outlet, size))
		return NULL;

	if (!train->packets && size <= HEAD_PACKET_SIZE)
		packet = skb_put(train->skb, size);
	else
		packet = append_in_page(train->skb, size);

	if (packet) {
		train->packets++;
		train->length += size;
	} else if (!train->packets) {
		kfree_skb(train->skb);
		train->skb = NULL;
	}
	return packet;
}

void shca_roce_send(struct shca_outlet *outlet, struct shca_burst *burst)
{
	struct shca_train *train = &outlet->train;
	u32 index;

	for (index = 0; index < burst->packets; index++) {
		bool last = index == burst->packets - 1;
		u8 position = burst->flags & ((index ? 0 : SHCA_FIRST) | (last ? SHCA_LAST : 0));
		u8 opcode = shca_wire_opcode(burst, position);
		u32 payload = last ? shca_burst_length(burst) : burst->stride;
		u32 headers = shca_wire_headers_size(opcode);
		u32 size = shca_wire_packet_size(opcode, payload);
		void *packet = extend_train(outlet, size);
		__le32 *end;
		u32 crc;

		if (!packet) {
			shca_count(outlet->dev, SHCA_TX_DROPPED, burst->packets - index);
			return;
		}

		end = packet + size - SHCA_ICRC_SIZE;
		/* The pad, where the headers and the payload do not overwrite it. */
		end[-1] = 0;
		shca_wire_encode(packet, opcode, burst, index, payload);
		if (payload)
			WARN_ON_ONCE(_copy_from_iter(packet + headers, payload, &burst->payload) !=
				     payload);

		/* Segmentation will number the IPv4 IDs upwards from the train's. */
		crc = shca_icrc_begin(&train->icrc, size, train->packets - 1, packet, headers);
		*end = shca_icrc_end(shca_crc32(crc, packet + headers, round_up(payload, 4)));
	}
}

static int transmit_v1(struct shca_outlet *outlet, struct sk_buff *skb)
{
	skb->dev = find_egress(outlet);
	skb->protocol = htons(ETH_P_IBOE);
	if (!skb->dev ||
	    dev_hard_header(skb, skb->dev, ETH_P_IBOE, outlet->path.dmac, NULL, skb->len) < 0) {
		kfree_skb(skb);
		return -ENODEV;
	}
	return dev_queue_xmit(skb);
}

static int transmit_v2(struct shca_outlet *outlet, struct sk_buff *skb)
{
	const struct shca_train *train = &outlet->train;
	u32 length = sizeof(struct udphdr) + train->length;
	struct udphdr *udp = udp_hdr(skb);

	if (train->packets > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = train->packet_size;
		skb_shinfo(skb)->gso_segs = train->packets;
	}

	/* RoCE needs no UDP checksum, but the receiver's GRO does. */
	udp->len = htons(length);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
	skb_dst_set_noref(skb, outlet->route);

	if (IS_ENABLED(CONFIG_IPV6) && outlet->path.network == RDMA_NETWORK_IPV6) {
		udp->check = ~udp_v6_check(length, &ipv6_hdr(skb)->saddr, &ipv6_hdr(skb)->daddr, 0);
		return ip6_local_out(outlet->net, NULL, skb);
	}

	outlet->next_ip_id += train->packets;
	udp->check = ~udp_v4_check(length, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, 0);
	return ip_local_out(outlet->net, NULL, skb);
}

void shca_roce_flush(struct shca_outlet *outlet)
{
	struct sk_buff *skb = outlet->train.skb;
	int status;

	outlet->train.skb = NULL;
	rcu_read_lock();
	__this_cpu_write(shca_transmitting, true);
	if (outlet->path.network == RDMA_NETWORK_ROCE_V1)
		status = transmit_v1(outlet, skb);
	else
		status = transmit_v2(outlet, skb);
	__this_cpu_write(shca_transmitting, false);
	rcu_read_unlock();

	if (net_xmit_eval(status))
		shca_count(outlet->dev, SHCA_TX_DROPPED, outlet->train.packets);
}
