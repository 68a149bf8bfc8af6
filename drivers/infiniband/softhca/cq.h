/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_CQ_H
#define SHCA_CQ_H

#include <linux/hrtimer.h>

#include "ring.h"

struct shca_cq {
	struct ib_cq ibcq;
	/* Guards the ring's end and the fields below. Taken with interrupts off. */
	spinlock_t lock;
	struct shca_ring ring;
	/* Counts the entries ever written; the ring's index is its low bits. */
	u32 produced;
	/* IB_CQ_SOLICITED, IB_CQ_NEXT_COMP, both or neither. */
	u8 armed;
	bool overrun;
	bool user;
	/* enum ib_uverbs_ex_create_cq_flags */
	u8 flags;

	/* An event waits for this many completions or this long, if both are set. */
	u16 moderation_count;
	u16 moderation_us;
	/* The completions for which it waits, with the timer running. */
	u16 held_back;
	struct hrtimer timer;

	/* Keeps the ring in place while a resize reads it without the lock. */
	struct mutex resize_lock;
	/* The core forbids calling a kernel consumer from within one of its own calls. */
	struct work_struct notify_work;
	struct work_struct overrun_work;
};

struct shca_completion {
	/* With IB_WC_WITH_VLAN, @wc.vlan_id reaches user space as the stripped tag. */
	struct ib_wc wc;
	u32 qp_num;
	u32 flow_tag;
	bool solicited;
};

/* Returns false if the CQ has overrun, which its owner is told of. */
bool shca_cq_push(struct ib_cq *ibcq, const struct shca_completion *done);
/* Returns when the consumer has been told of the completions so far, if it asked to be. */
void shca_cq_finish_events(struct ib_cq *ibcq);

extern const struct ib_device_ops shca_cq_ops;

#endif
