// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Turns a packet, or a train of them, back into bursts. No packet is handed on
 * before its ICRC is checked: after GRO, a train from a wire looks like a local one.
 */

#include <linux/etherdevice.h>
#include <rdma/ib_mad.h>

#include "softhca/counters.h"
#include "softhca/transport/dispatch.h"
#include "softhca/transport/psn.h"
#include "icrc.h"
#include "roce.h"

/* A burst takes no more packets once it has half of these, so the next one finds room. */
#define MAX_PIECES 256

struct parser {
	struct shca_device *dev;
	const struct shca_path *from;
	struct sk_buff *skb;
	struct shca_icrc icrc;

	/* The contiguous bytes that are next, and where in the buffer they end. */
	struct skb_seq_state blocks;
	const u8 *next;
	u32 left;
	u32 block_end;

	/* The burst so far, if it has packets: @length bytes in the first @burst_pieces. */
	struct shca_burst burst;
	u32 length;
	u32 burst_pieces;
	/* The payload of the packet in hand follows those. */
	u32 pieces;
	struct kvec piece[MAX_PIECES];
};

static struct parser __percpu *parsers __read_mostly;

int shca_roce_receive_init(void)
{
	parsers = alloc_percpu(struct parser);
	return parsers ? 0 : -ENOMEM;
}

void shca_roce_receive_exit(void)
{
	free_percpu(parsers);
}

static void seek(struct parser *parser, u32 offset)
{
	skb_prepare_seq_read(parser->skb, offset, parser->skb->len, &parser->blocks);
	parser->block_end = 0;
	parser->left = 0;
}

/* Takes up to @size contiguous bytes; none if they lie in a device's memory. */
static const u8 *take(struct parser *parser, u32 *size)
{
	if (!parser->left) {
		parser->left = skb_seq_read(parser->block_end, &parser->next, &parser->blocks);
		parser->block_end += parser->left;
	}
	*size = min(*size, parser->left);
	parser->left -= *size;
	parser->next += *size;
	return parser->next - *size;
}

static bool take_copy(struct parser *parser, void *to, u32 size)
{
	while (size) {
		u32 run = size;
		const u8 *from = take(parser, &run);

		if (!run)
			return false;
		memcpy(to, from, run);
		to += run;
		size -= run;
	}
	return true;
}

static bool take_payload(struct parser *parser, u32 size)
{
	while (size) {
		u32 run = size;
		const u8 *from = take(parser, &run);

		if (!run || parser->pieces == MAX_PIECES)
			return false;
		parser->piece[parser->pieces++] = (struct kvec){ (void *)from, run };
		size -= run;
	}
	return true;
}

/* One packet, but for its payload. */
struct packet {
	struct shca_burst fields;
	u8 headers[SHCA_MAX_HEADERS] __aligned(4);
	u32 headers_size;
	u32 size;
	u32 payload;
	u32 pad;
	u8 padding[3];
	__le32 icrc;
};

static bool take_packet(struct parser *parser, struct packet *packet)
{
	const u32 bth_size = sizeof(struct shca_bth);
	int pad;

	if (packet->size < bth_size + SHCA_ICRC_SIZE || packet->size % 4 ||
	    !take_copy(parser, packet->headers, bth_size))
		return false;

	packet->headers_size = shca_wire_headers_size(packet->headers[0]);
	if (packet->size < packet->headers_size + SHCA_ICRC_SIZE ||
	    !take_copy(parser, packet->headers + bth_size, packet->headers_size - bth_size))
		return false;

	pad = shca_wire_decode(packet->headers, &packet->fields);
	if (pad < 0)
		return false;

	/* Too long a pad makes this wrap, and so be refused. */
	packet->pad = pad;
	packet->payload = packet->size - packet->headers_size - pad - SHCA_ICRC_SIZE;
	return packet->payload <= SHCA_MAX_PAYLOAD && take_payload(parser, packet->payload) &&
	       take_copy(parser, packet->padding, pad) &&
	       take_copy(parser, &packet->icrc, SHCA_ICRC_SIZE);
}

static bool icrc_matches(struct parser *parser, const struct packet *packet, u16 id_step)
{
	u32 i, crc = shca_icrc_begin(&parser->icrc, packet->size, id_step, packet->headers,
				     packet->headers_size);

	for (i = parser->burst_pieces; i < parser->pieces; i++)
		crc = shca_crc32(crc, parser->piece[i].iov_base, parser->piece[i].iov_len);
	if (packet->pad)
		crc = crc32_le(crc, packet->padding, packet->pad);
	return shca_icrc_end(crc) == packet->icrc;
}

static void deliver(struct parser *parser)
{
	iov_iter_kvec(&parser->burst.payload, ITER_SOURCE, parser->piece, parser->burst_pieces,
		      parser->length);
	shca_dispatch(parser->dev, &parser->burst, parser->from, NULL);
}

static bool continues_burst(const struct parser *parser, const struct packet *packet)
{
	const struct shca_burst *burst = &parser->burst, *next = &packet->fields;

	return !(burst->flags & SHCA_LAST) && !(next->flags & SHCA_FIRST) &&
	       next->operation == burst->operation && next->service == burst->service &&
	       next->dest_qpn == burst->dest_qpn && next->srq_num == burst->srq_num &&
	       next->psn == ((burst->psn + burst->packets) & SHCA_PSN_MASK) &&
	       parser->length == burst->packets * burst->stride &&
	       packet->payload && packet->payload <= burst->stride &&
	       parser->length + packet->payload <= SHCA_BURST_BYTES &&
	       parser->pieces <= MAX_PIECES / 2;
}

static void add_packet(struct parser *parser, const struct packet *packet)
{
	struct shca_burst *burst = &parser->burst;

	if (burst->packets && continues_burst(parser, packet)) {
		burst->packets++;
		burst->flags |= packet->fields.flags;
		burst->immediate = packet->fields.immediate;
		parser->length += packet->payload;
		parser->burst_pieces = parser->pieces;
		return;
	}

	if (burst->packets) {
		if (packet->fields.dest_qpn == burst->dest_qpn &&
		    packet->fields.service == burst->service &&
		    shca_burst_is_response(&packet->fields) == shca_burst_is_response(burst))
			burst->flags |= SHCA_MORE;
		deliver(parser);
		parser->pieces -= parser->burst_pieces;
		memmove(parser->piece, parser->piece + parser->burst_pieces,
			parser->pieces * sizeof(*parser->piece));
	}
	*burst = packet->fields;
	burst->stride = packet->payload;
	parser->length = packet->payload;
	parser->burst_pieces = parser->pieces;
}

/* Returns the counter of the reason for dropping a packet, or SHCA_COUNTERS. */
static enum shca_counter check_packet(struct parser *parser, struct packet *packet, u32 index)
{
	const struct shca_bth *bth = (const void *)packet->headers;

	if (!take_packet(parser, packet))
		return SHCA_DROP_MALFORMED;

	/* GRO merges packets whose IPv4 IDs rise and packets whose ID is fixed, unrecorded. */
	if (!icrc_matches(parser, packet, index) && !(index && icrc_matches(parser, packet, 0)))
		return SHCA_DROP_ICRC;

	/* We are a full member of the one partition, so limited members may speak to us. */
	if ((ntohs(bth->pkey) & IB_DEFAULT_PKEY_PARTIAL) != IB_DEFAULT_PKEY_PARTIAL)
		return SHCA_DROP_PKEY;
	return SHCA_COUNTERS;
}

static bool is_for_us(struct shca_device *dev, struct net_device *ndev, const struct sk_buff *skb,
		      const struct shca_path *from)
{
	bool v1 = from->network == RDMA_NETWORK_ROCE_V1;

	/* RoCE has no IP options or extension headers. */
	if (!v1 && skb_network_header_len(skb) != shca_network_size(from->network)) {
		shca_count(dev, SHCA_DROP_MALFORMED, 1);
		return false;
	}
	/* What an adapter sends to a group, its own members have already been given. */
	if (shca_path_is_multicast(from))
		return !shca_has_gid(dev, &from->sgid, ib_network_to_gid_type(from->network), ndev);
	/* For v2, the address has led to the interface. */
	if (v1 && !shca_has_gid(dev, &from->dgid, IB_GID_TYPE_ROCE, ndev)) {
		shca_count(dev, SHCA_DROP_WRONG_PEER, 1);
		return false;
	}
	return true;
}

void shca_roce_receive(struct shca_device *dev, struct net_device *ndev, struct sk_buff *skb,
		       struct shca_path *from)
{
	u32 full_size = skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : skb->len;
	struct parser *parser = this_cpu_ptr(parsers);
	struct packet packet = {};
	u32 offset = 0, index = 0;

	shca_path_read_header(from, skb_network_header(skb));
	if (!is_for_us(dev, ndev, skb, from))
		return;
	if (skb_mac_header_was_set(skb) && skb_mac_header_len(skb) >= ETH_HLEN)
		ether_addr_copy(from->smac, eth_hdr(skb)->h_source);

	parser->dev = dev;
	parser->from = from;
	parser->skb = skb;
	parser->burst.packets = 0;
	parser->burst_pieces = 0;
	parser->pieces = 0;
	shca_icrc_init(&parser->icrc, from->network, skb_network_header(skb));
	seek(parser, 0);

	do {
		enum shca_counter drop;

		packet.size = min(full_size, skb->len - offset);
		offset += packet.size;
		drop = check_packet(parser, &packet, index++);
		if (likely(drop == SHCA_COUNTERS)) {
			add_packet(parser, &packet);
			continue;
		}

		shca_count(dev, drop, 1);
		parser->pieces = parser->burst_pieces;
		skb_abort_seq_read(&parser->blocks);
		seek(parser, offset);
	} while (offset < skb->len);

	/* Pieces outlast this, since without HIGHMEM every page stays mapped. */
	BUILD_BUG_ON(IS_ENABLED(CONFIG_HIGHMEM));
	skb_abort_seq_read(&parser->blocks);
	if (parser->burst.packets)
		deliver(parser);
}
