// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <rdma/ib_verbs.h>

#include "compat/crc32.h"
#include "compat/gso.h"
#include "frame.h"

#define ADDRESSES_SIZE	(2 * ETH_ALEN)

static int finish(struct sk_buff *skb)
{
	if (skb_has_frag_list(skb) && __skb_linearize(skb))
		return -ENOMEM;
	return skb->ip_summed == CHECKSUM_PARTIAL ? skb_csum_hwoffload_help(skb, 0) : 0;
}

/* Consumes @skb. */
static struct sk_buff *split(struct sk_buff *skb)
{
	struct sk_buff *frames = NULL;
	int depth;

	/* Segmentation expects the network header behind the inner tags, not at them. */
	if (eth_type_vlan(skb->protocol)) {
		if (!vlan_get_protocol_and_depth(skb, skb->protocol, &depth))
			goto out;
		skb_set_network_header(skb, depth);
	}
	if (!skb_cow_head(skb, 0))
		frames = __skb_gso_segment(skb, NETIF_F_SG, false);
out:
	consume_skb(skb);
	return IS_ERR(frames) ? NULL : frames;
}

/*
 * Consumes a reference to @skb, and returns the list of the single frames that it
 * stands for, with their checksums finished; or null if that fails.
 */
struct sk_buff *shca_frame_undo_offloads(struct sk_buff *skb)
{
	struct sk_buff *frames;

	skb_mark_not_on_list(skb);
	if (!skb_is_gso(skb) && !skb_has_frag_list(skb) && skb->ip_summed != CHECKSUM_PARTIAL)
		return skb;

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NULL;

	skb_push_rcsum(skb, -skb_mac_offset(skb));
	frames = skb_is_gso(skb) ? split(skb) : skb;
	for (skb = frames; skb; skb = skb->next) {
		if (finish(skb)) {
			kfree_skb_list(frames);
			return NULL;
		}
	}
	return frames;
}

static u32 bytes_in(const struct sk_buff *skb)
{
	return skb->len - skb_mac_offset(skb) + (skb_vlan_tag_present(skb) ? VLAN_HLEN : 0);
}

/* With its tags and padding, and without its FCS. */
u32 shca_frame_length(const struct sk_buff *skb, bool has_fcs)
{
	return has_fcs ? bytes_in(skb) - ETH_FCS_LEN : max_t(u32, bytes_in(skb), ETH_ZLEN);
}

static void append(struct shca_frame *frame, const void *bytes, size_t length)
{
	frame->pieces[frame->count++] = (struct kvec){ (void *)bytes, length };
}

/* The outermost tag becomes piece 1, whether Linux keeps it beside the frame or in it. */
static bool append_skb(struct shca_frame *frame, const struct sk_buff *skb)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);
	const u8 *start = skb_mac_header(skb), *end = skb->data + skb_headlen(skb);
	const u8 *rest = start + ADDRESSES_SIZE;

	frame->tag.type = 0;
	if (skb_vlan_tag_present(skb)) {
		frame->tag.type = skb->vlan_proto;
		frame->tag.control = htons(skb_vlan_tag_get(skb));
	} else if (end - start >= VLAN_ETH_HLEN && eth_type_vlan(eth_hdr(skb)->h_proto)) {
		memcpy(&frame->tag, rest, sizeof(frame->tag));
		rest += sizeof(frame->tag);
	}
	if (frame->tag.type) {
		append(frame, start, ADDRESSES_SIZE);
		append(frame, &frame->tag, sizeof(frame->tag));
		start = rest;
	}
	append(frame, start, end - start);

	for (int i = 0; i < shared->nr_frags; i++) {
		const void *bytes = skb_frag_address_safe(&shared->frags[i]);

		if (!bytes)
			return false;
		append(frame, bytes, skb_frag_size(&shared->frags[i]));
	}
	return true;
}

static void append_fcs(struct shca_frame *frame)
{
	u32 crc = ~0;

	for (int i = 0; i < frame->count; i++)
		crc = shca_crc32(crc, frame->pieces[i].iov_base, frame->pieces[i].iov_len);
	frame->fcs = cpu_to_le32(~crc);
	append(frame, &frame->fcs, sizeof(frame->fcs));
}

/*
 * Describes one of shca_frame_undo_offloads()'s frames as a queue with @wq_flags
 * gets it, without copying. Returns false if its bytes are out of our reach.
 */
bool shca_frame_restore(struct shca_frame *frame, const struct sk_buff *skb, bool has_fcs,
			u32 wq_flags)
{
	static const u8 padding[ETH_ZLEN - ETH_HLEN];
	bool wants_fcs = wq_flags & IB_WQ_FLAGS_SCATTER_FCS;
	u32 length = bytes_in(skb);

	frame->count = 0;
	frame->cvlan = 0;
	if (!append_skb(frame, skb))
		return false;

	/* With the real FCS comes the real padding, or the real lack of it. */
	if (!has_fcs && length < ETH_ZLEN) {
		append(frame, padding, ETH_ZLEN - length);
		length = ETH_ZLEN;
	}
	if (wants_fcs && !has_fcs) {
		append_fcs(frame);
		length += ETH_FCS_LEN;
	} else if (has_fcs && !wants_fcs) {
		length -= ETH_FCS_LEN;
	}

	/* Last, since the FCS covers the tag. */
	if (frame->tag.type == htons(ETH_P_8021Q) && wq_flags & IB_WQ_FLAGS_CVLAN_STRIPPING) {
		frame->cvlan = ntohs(frame->tag.control);
		frame->pieces[1].iov_len = 0;
		length -= VLAN_HLEN;
	}
	iov_iter_kvec(&frame->bytes, ITER_SOURCE, frame->pieces, frame->count, length);
	return true;
}
