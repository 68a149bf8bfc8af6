/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Turns what Linux has made of frames back into the bytes of the wire. */
#ifndef SHCA_RAW_FRAME_H
#define SHCA_RAW_FRAME_H

#include <linux/if_vlan.h>
#include <linux/uio.h>

/* A frame for delivery. @bytes points into the rest of this, and into the skb. */
struct shca_frame {
	struct iov_iter bytes;
	/* The control bits of the tag that was stripped, or 0. */
	u16 cvlan;

	struct {
		__be16 type;
		__be16 control;
	} tag;
	__le32 fcs;
	unsigned int count;
	/* Addresses, tag, the rest of the head, the fragments, padding and FCS. */
	struct kvec pieces[MAX_SKB_FRAGS + 5];
};

struct sk_buff *shca_frame_undo_offloads(struct sk_buff *skb);
u32 shca_frame_length(const struct sk_buff *skb, bool has_fcs);
bool shca_frame_restore(struct shca_frame *frame, const struct sk_buff *skb, bool has_fcs,
			u32 wq_flags);

#endif
