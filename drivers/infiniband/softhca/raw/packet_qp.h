/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_RAW_PACKET_QP_H
#define SHCA_RAW_PACKET_QP_H

#include "headers.h"
#include "queue.h"

struct shca_raw_sender {
	/* Guards the rest. */
	spinlock_t lock;
	struct shca_sq sq;
	struct shca_accessor accessor;
	/* Made, and not yet taken by the interface. Their requests keep their slots. */
	struct sk_buff_head frames;
	/* The slot to make frames of. It is still loaded if some of its bytes are @framed. */
	u32 next;
	u32 framed;
	u8 tso_header[SOFTHCA_MAX_TSO_HEADER];
};

/* One over a table has no rings, and so nothing to do for its sender, its queue or its work. */
struct shca_raw_qp {
	struct shca_device *dev;
	struct ib_qp *ibqp;
	/* Changed with both locks held, but either half may enter an error state. */
	enum ib_qp_state state;
	/* The cookie of the network namespace in which its owner had the right to make it. */
	u64 net;
	u32 create_flags;
	bool signal_all;
	/* Whether a frame may ever have been led here. */
	bool had_rule;
	struct softhca_create_rss_qp rss;

	/* A bit for each ib_event_type that the work has yet to report. */
	unsigned long events;
	/* Does whatever either half has put off. */
	struct work_struct work;

	struct shca_raw_sender sender ____cacheline_aligned_in_smp;
	struct shca_raw_queue queue ____cacheline_aligned_in_smp;
};

enum shca_send_progress {
	SHCA_SEND_IDLE,
	SHCA_SEND_MORE,
	/* For room in the interface, for memory or for a page. Nobody tells us of those. */
	SHCA_SEND_WAITING,
};

/* Whether the caller may take frames from the adapter's interface, and send on it. */
bool shca_raw_permitted(const struct shca_device *dev);
/* Null if the QP drops the frame. */
struct shca_raw_queue *shca_raw_qp_queue(struct shca_raw_qp *qp,
					 const struct shca_headers *headers);
/* Needs either half's lock. The work then flushes both queues. */
void shca_raw_qp_fail(struct shca_raw_qp *qp, bool overrun);

/* Sends a batch, or flushes. Unless that leaves it idle, the caller sees to another run. */
enum shca_send_progress shca_raw_sender_run(struct shca_raw_qp *qp);
/* These two need the sender's lock. */
void shca_raw_sender_flush(struct shca_raw_qp *qp);
void shca_raw_sender_reset(struct shca_raw_qp *qp);

#endif
