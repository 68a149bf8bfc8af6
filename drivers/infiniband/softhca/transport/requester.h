/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The sending half of a QP: requester.c makes bursts, responses.c takes the answers. */
#ifndef SHCA_REQUESTER_H
#define SHCA_REQUESTER_H

#include <linux/hrtimer.h>

#include "softhca/link/link.h"
#include "softhca/wqe.h"
#include "batch.h"
#include "recovery.h"
#include "verbs.h"

/* What is kept of a send queue entry from its first reading until it completes. */
struct shca_request {
	u64 wr_id;
	u32 psn;
	/* 0 for what the adapter does by itself. */
	u32 packets;
	u32 length;
	/* An enum ib_wr_opcode that the QP supports, if @status is good. */
	u8 opcode;
	u8 send_flags;
	/* An error found on this side, reported when the request's turn comes. */
	u8 status;
	/* It has no packets, was carried out, and waits only for its turn to complete. */
	bool executed;
};

enum shca_pace {
	/* Nothing to send; the next request rings the doorbell. */
	SHCA_IDLE,
	/* A response, the timer, a page or a change of state will let sending go on. */
	SHCA_BLOCKED,
	/* There is more, and whoever ran the requester last will come back for it. */
	SHCA_BUSY,
};

/*
 * In ring order: sq.ring.index, the oldest request, is not after @cursor, which is
 * not after @admitted. Likewise acked_psn <= cursor_psn <= sent_psn <= admitted_psn.
 */
struct shca_requester {
	/* Guards all of this. */
	spinlock_t lock;
	enum shca_pace pace;
	/* One for each slot of the ring. */
	struct shca_request *requests;

	/* What is sent next. Going back for a retransmission moves these two. */
	u32 cursor;
	u32 cursor_psn;
	/* Where the requests that have not been read yet begin. */
	u32 admitted;
	u32 admitted_psn;
	/* The first PSN that is not acknowledged, and the first that was never sent. */
	u32 acked_psn;
	u32 sent_psn;
	/* The slot that @sq holds a copy of. */
	u32 loaded;
	/* Requests that wait for a response of their own. Each piece of a READ is one. */
	u32 reads_pending;
	/* Went back to acked_psn already, so more news of the same gap changes nothing. */
	bool rewound;
	/* In the SQD state, until the requests that were begun are complete. */
	bool draining;

	enum { SHCA_TIMER_OFF, SHCA_TIMER_ACK, SHCA_TIMER_RNR, SHCA_TIMER_PAGES } waiting;
	struct hrtimer timer;
	struct shca_recovery recovery;
	struct shca_batch batch;
	struct shca_outlet outlet;
	struct shca_accessor accessor;
	struct shca_sq sq;
};

/* Sends what was posted, in the caller's context as far as that allows. */
void shca_requester_doorbell(struct shca_qp *qp);
enum hrtimer_restart shca_requester_timer(struct hrtimer *timer);

/* The rest need the requester's lock. */

/* Forgets every request and starts afresh at @psn. */
void shca_requester_reset(struct shca_qp *qp, u32 psn);
/* Sends up to a burst's worth. If it returns true, the caller sees to another run. */
bool shca_requester_run(struct shca_qp *qp);
void shca_requester_set_pace(struct shca_qp *qp, enum shca_pace pace);
/* Runs after a response or the timer, unless a run is coming anyway. */
void shca_requester_resume(struct shca_qp *qp);
/* Has @qp->req.sq hold the entry of the request in slot @index. */
enum ib_wc_status shca_requester_load(struct shca_qp *qp, u32 index);
/* Completes the oldest request. Any error stops the queue. */
void shca_requester_complete(struct shca_qp *qp, enum ib_wc_status status);
/* Completes the oldest requests, as long as they are executed ones. */
void shca_requester_complete_executed(struct shca_qp *qp);
/* Sends nothing until the page fault that it has raised is served. */
void shca_requester_await_pages(struct shca_qp *qp);
/* Takes every packet before @psn as delivered, up to a request that lacks its response. */
void shca_requester_acknowledge(struct shca_qp *qp, u32 psn);
void shca_requester_respond(struct shca_qp *qp, struct shca_burst *response);

#endif
