/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The receiving half of a QP: responder.c carries out requests, replies.c answers
 * them, and datagram.c serves UD. Every call needs the responder's lock.
 */
#ifndef SHCA_RESPONDER_H
#define SHCA_RESPONDER_H

#include "softhca/link/link.h"
#include "softhca/wqe.h"

/* What a READ is still owed. */
struct shca_read {
	struct ib_sge range;
	u32 psn;
	bool started;
	bool repeated;
};

struct shca_responder {
	/* Guards all of this. */
	spinlock_t lock;
	u32 expected_psn;
	u32 msn;
	/* After one NAK, packets that are ahead get no answer until the expected one comes. */
	bool gap_reported;
	bool established;

	/* The SEND or WRITE that is under way, or SHCA_OP_UNSUPPORTED between messages. */
	u8 operation;
	struct ib_sge write_range;
	u32 written;

	/* Replies leave in order: the data of READs, then one acknowledgement. */
	struct shca_read *reads;
	u32 reads_mask;
	u32 first_read;
	u32 read_count;
	bool ack_due;
	u8 ack_syndrome;
	u32 ack_psn;

	struct shca_outlet outlet;
	struct shca_rq rq;
};

/* Forgets the message under way and what is owed, but not the receive queue. */
void shca_responder_reset(struct shca_qp *qp, u32 psn);
void shca_responder_execute(struct shca_qp *qp, struct shca_burst *request);
/* Completes the receive that @request ended or failed in, given the other fields of @done. */
void shca_responder_complete(struct shca_qp *qp, const struct shca_burst *request,
			     struct shca_completion *done);
void shca_datagram_receive(struct shca_qp *qp, struct shca_burst *datagram,
			   const struct shca_path *from);

void shca_reply_with_ack(struct shca_qp *qp, u8 syndrome, u32 psn);
void shca_reply_with_data(struct shca_qp *qp, const struct shca_burst *read, u32 psn,
			  bool repeated);
/* Refuses the request at @psn for good, which stops the QP. */
void shca_reply_with_error(struct shca_qp *qp, u8 syndrome, u32 psn);
/*
 * Sends up to a burst's worth of what is owed; see shca_outlet_send() for
 * @requester. If it returns true, the caller sees to another call.
 */
bool shca_replies_send(struct shca_qp *qp, struct shca_qp *requester);

#endif
