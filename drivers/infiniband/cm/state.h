/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CM_STATE_H
#define CM_STATE_H

#include "cm.h"

enum cm_input {
	/* The owner's commands. */
	CM_LISTEN,
	CM_SEND_REQ,
	CM_SEND_REP,
	CM_SEND_RTU,
	CM_SEND_MRA,
	/* An MRA that is sent only if the peer asks again. */
	CM_HOLD_MRA,
	CM_SEND_REJ,
	CM_SEND_DREQ,
	CM_SEND_DREP,
	CM_SEND_SIDR_REQ,
	CM_SEND_SIDR_REP,
	CM_SEND_LAP,
	CM_SEND_APR,
	CM_COMM_EST,
	CM_PATH_MIG,
	CM_CLOSE,
	/* Closes without a word to the peer. */
	CM_ABANDON,

	/* Messages that belong to no connection, and so get a new one. */
	CM_NEW_REQ,
	CM_NEW_SIDR_REQ,
	CM_NEW_DREQ,

	/* Messages for a connection that exists. */
	CM_GOT_REQ,
	CM_GOT_REP,
	/* A REP that names a QP which is still in another connection. */
	CM_GOT_STALE_REP,
	CM_GOT_RTU,
	CM_GOT_MRA_OF_REQ,
	CM_GOT_MRA_OF_REP,
	CM_GOT_REJ,
	CM_GOT_STALE_REJ,
	CM_GOT_DREQ,
	CM_GOT_DREP,
	CM_GOT_LAP,
	CM_GOT_LAP_AGAIN,
	CM_GOT_MRA_OF_LAP,
	CM_GOT_APR,
	CM_GOT_SIDR_REP,

	/* The last retry, or the time wait, is over. */
	CM_TIMEOUT,
	CM_INPUTS
};

/* What the CM says to the peer without being asked to. */
enum cm_answer {
	CM_ANSWER_NONE,
	CM_ANSWER_REPEAT,
	CM_ANSWER_REJ_CONSUMER,
	CM_ANSWER_REJ_STALE,
	CM_ANSWER_REJ_TIMEOUT,
	CM_ANSWER_DREQ,
	CM_ANSWER_DREP,
	CM_ANSWER_APR_REJECT,
	CM_ANSWER_SIDR_REJECT,
};

#define CM_SAME_STATE	(-1)
#define CM_NO_EVENT	(-1)

#define CM_IN(state)	BIT(IB_CM_##state)
/* An MRA buys time and changes nothing else, so these states go in pairs. */
#define CM_AWAITS_REP	(CM_IN(REQ_SENT) | CM_IN(MRA_REQ_RCVD))
#define CM_OWES_REP	(CM_IN(REQ_RCVD) | CM_IN(MRA_REQ_SENT))
#define CM_AWAITS_RTU	(CM_IN(REP_SENT) | CM_IN(MRA_REP_RCVD))
#define CM_OWES_RTU	(CM_IN(REP_RCVD) | CM_IN(MRA_REP_SENT))

/* An established connection has a second state, for the loading of an alternate path. */
#define CM_LAP_AT_REST	(CM_IN(LAP_UNINIT) | CM_IN(LAP_IDLE))
#define CM_AWAITS_APR	(CM_IN(LAP_SENT) | CM_IN(MRA_LAP_RCVD))
#define CM_OWES_APR	(CM_IN(LAP_RCVD) | CM_IN(MRA_LAP_SENT))

/* Each pause is four times the last. */
#define CM_FIRST_STALE_PAUSE_MS	10
#define CM_LAST_STALE_PAUSE_MS	2560

struct cm_rule {
	enum cm_input input;
	/* The states in which it applies. */
	u32 states;
	s8 next;
	s8 event;
	enum cm_answer answer;
	/* If not 0, the LAP states in which it applies, and @next is a LAP state too. */
	u8 lap_states;
};

/* Null if the input is not allowed. */
const struct cm_rule *cm_find_rule(const struct ib_cm_id *id, enum cm_input input);
bool cm_can_step(struct cm_conn *conn, enum cm_input input);
int cm_step(struct cm_conn *conn, enum cm_input input, const struct cm_mad *mad);
bool cm_repeat_soon(struct cm_conn *conn);
void cm_timer_work(struct work_struct *work);

#endif
