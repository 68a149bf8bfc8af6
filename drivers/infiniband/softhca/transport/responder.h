/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The receiving half of a QP: responder.c keeps requests in order, execute.c carries
 * them out, replies.c answers them, and datagram.c serves UD. Every call needs the
 * responder's lock.
 */
#ifndef SHCA_RESPONDER_H
#define SHCA_RESPONDER_H

#include "softhca/link/link.h"
#include "softhca/wqe.h"

/* What a request that gets a response of its own is still owed. */
struct shca_reply {
	/* Empty but for a READ. */
	struct ib_sge range;
	u64 original;
	u32 psn;
	u32 srq_num;
	bool atomic;
	bool started;
	bool repeated;
};

/* What an atomic request found, kept for its duplicates. */
struct shca_result {
	u64 original;
	u32 psn;
};

/* One slot of each of two rings, whose size follows max_dest_rd_atomic. */
struct shca_resource {
	struct shca_reply reply;
	struct shca_result result;
};

struct shca_responder {
	/* Guards all of this. */
	spinlock_t lock;
	u32 expected_psn;
	u32 msn;
	/* After one NAK, packets that are ahead get no answer until the expected one comes. */
	bool gap_reported;
	bool established;
	/* The expected request found no page. It is asked for again when the fault is served. */
	bool starved;
	bool flushed;

	/* The SEND or WRITE that is under way, or SHCA_OP_NONE between messages. */
	u8 operation;
	struct ib_sge write_range;
	u32 written;
	/* XRC: the SRQ of that message, and of the receive that is held. */
	u32 srq_num;

	struct shca_resource *resources;
	u32 resources_mask;
	u64 results;
	/* Replies leave in order: these, then one acknowledgement. */
	u32 first_reply;
	u32 reply_count;
	bool ack_due;
	u8 ack_syndrome;
	u32 ack_psn;

	struct shca_outlet outlet;
	struct shca_rq rq;
};

/* Forgets the message under way and what is owed, but not the receive queue. */
void shca_responder_reset(struct shca_qp *qp, u32 psn);
void shca_responder_execute(struct shca_qp *qp, struct shca_burst *request);
/* Flushes what the failed QP has of receives. */
void shca_responder_flush(struct shca_qp *qp);
/*
 * An XRC target has the PD, receives and CQ of whichever SRQ a request names, until
 * the lock is dropped. False if its domain has no such SRQ. Other QPs stay as they are.
 */
bool shca_responder_use_srq(struct shca_qp *qp, u32 srq_num);
/* As shca_rq_take(). A QP fails if its SRQ has. */
bool shca_responder_take(struct shca_qp *qp);
/* Completes the receive that @request ended or failed in, given the other fields of @done. */
void shca_responder_complete(struct shca_qp *qp, const struct shca_burst *request,
			     struct shca_completion *done);
void shca_datagram_receive(struct shca_qp *qp, struct shca_burst *datagram,
			   const struct shca_path *from);

/* Moves into @resources if they are more than the QP has, and leaves the others there. */
void shca_replies_grow(struct shca_qp *qp, struct shca_resource **resources, u32 mask);
void shca_reply_with_ack(struct shca_qp *qp, u8 syndrome, u32 psn);
void shca_reply_with(struct shca_qp *qp, const struct shca_reply *reply);
/* Refuses the request at @psn for good, which stops the QP. */
void shca_reply_with_error(struct shca_qp *qp, u8 syndrome, u32 psn);
/*
 * Sends up to a burst's worth of what is owed; see shca_outlet_send() for
 * @requester. If it returns true, the caller sees to another call.
 */
bool shca_replies_send(struct shca_qp *qp, struct shca_qp *requester);

#endif
