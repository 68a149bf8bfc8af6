// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The protocol: one table, and the one function that applies it. */

#include <linux/random.h>

#include "state.h"
#include "trace.h"

#define IN(state)	CM_IN(state)
#define IB_CM_SAME	CM_SAME_STATE
#define IB_CM_NONE	CM_NO_EVENT
#define RULE(input, states, next, event, answer) \
	{ CM_##input, states, IB_CM_##next, IB_CM_##event, CM_ANSWER_##answer }
#define LAP_RULE(input, states, next, event, answer) \
	{ CM_##input, IN(ESTABLISHED), IB_CM_##next, IB_CM_##event, CM_ANSWER_##answer, states }

#define CONNECTED	(CM_AWAITS_RTU | IN(ESTABLISHED))
#define QUIET		(IN(IDLE) | IN(LISTEN) | IN(DREQ_SENT) | IN(TIMEWAIT) | IN(SIDR_REQ_SENT))

/* The first rule that fits applies. What has none is refused, or dropped. */
static const struct cm_rule cm_rules[] = {
	/*   input		in		next		event		answer */
	RULE(LISTEN,		IN(IDLE),	LISTEN,		NONE,		NONE),

	/* The active side. */
	RULE(SEND_REQ,		IN(IDLE),	REQ_SENT,	NONE,		NONE),
	RULE(GOT_MRA_OF_REQ,	IN(REQ_SENT),	MRA_REQ_RCVD,	MRA_RECEIVED,	NONE),
	RULE(TIMEOUT,		CM_AWAITS_REP,	IDLE,		REQ_ERROR,	REJ_TIMEOUT),
	RULE(GOT_REP,		CM_AWAITS_REP,	REP_RCVD,	REP_RECEIVED,	NONE),
	RULE(GOT_STALE_REP,	CM_AWAITS_REP,	SAME,		NONE,		REJ_STALE),
	RULE(SEND_MRA,		IN(REP_RCVD),	MRA_REP_SENT,	NONE,		NONE),
	RULE(HOLD_MRA,		IN(REP_RCVD),	MRA_REP_SENT,	NONE,		NONE),
	RULE(SEND_RTU,		CM_OWES_RTU,	ESTABLISHED,	NONE,		NONE),
	RULE(GOT_REP,		IN(MRA_REP_SENT) | IN(ESTABLISHED),
						SAME,		NONE,		REPEAT),

	/* The passive side. */
	RULE(NEW_REQ,		IN(IDLE),	REQ_RCVD,	REQ_RECEIVED,	NONE),
	RULE(SEND_MRA,		IN(REQ_RCVD),	MRA_REQ_SENT,	NONE,		NONE),
	RULE(HOLD_MRA,		IN(REQ_RCVD),	MRA_REQ_SENT,	NONE,		NONE),
	RULE(SEND_REP,		CM_OWES_REP,	REP_SENT,	NONE,		NONE),
	RULE(GOT_REQ,		IN(MRA_REQ_SENT) | IN(REP_SENT),
						SAME,		NONE,		REPEAT),
	RULE(GOT_MRA_OF_REP,	IN(REP_SENT),	MRA_REP_RCVD,	MRA_RECEIVED,	NONE),
	RULE(TIMEOUT,		CM_AWAITS_RTU,	IDLE,		REP_ERROR,	REJ_TIMEOUT),
	RULE(GOT_RTU,		CM_AWAITS_RTU,	ESTABLISHED,	RTU_RECEIVED,	NONE),
	RULE(COMM_EST,		CM_AWAITS_RTU,	ESTABLISHED,	USER_ESTABLISHED, NONE),

	/* Rejection. The time wait is for QPs that may have packets in flight. */
	RULE(SEND_REJ,		CM_AWAITS_REP | CM_OWES_REP | CM_OWES_RTU,
						IDLE,		NONE,		NONE),
	RULE(SEND_REJ,		CM_AWAITS_RTU,	TIMEWAIT,	NONE,		NONE),
	RULE(GOT_REJ,		CM_AWAITS_REP | CM_OWES_REP | CM_AWAITS_RTU,
						IDLE,		REJ_RECEIVED,	NONE),
	RULE(GOT_REJ,		CM_OWES_RTU | IN(ESTABLISHED) | IN(DREQ_SENT),
						TIMEWAIT,	REJ_RECEIVED,	NONE),
	RULE(GOT_STALE_REJ,	CM_AWAITS_REP | CM_OWES_REP | CM_OWES_RTU | CONNECTED |
				IN(DREQ_SENT),	TIMEWAIT,	REJ_RECEIVED,	NONE),

	/* Alternate paths. */
	RULE(PATH_MIG,		IN(ESTABLISHED), SAME,		NONE,		NONE),
	LAP_RULE(SEND_LAP,	CM_LAP_AT_REST,	LAP_SENT,	NONE,		NONE),
	LAP_RULE(GOT_MRA_OF_LAP, IN(LAP_SENT),	MRA_LAP_RCVD,	MRA_RECEIVED,	NONE),
	LAP_RULE(TIMEOUT,	CM_AWAITS_APR,	LAP_IDLE,	LAP_ERROR,	NONE),
	LAP_RULE(GOT_APR,	CM_AWAITS_APR,	LAP_IDLE,	APR_RECEIVED,	NONE),
	LAP_RULE(GOT_LAP,	CM_LAP_AT_REST,	LAP_RCVD,	LAP_RECEIVED,	NONE),
	LAP_RULE(GOT_LAP,	CM_AWAITS_APR,	SAME,		NONE,		APR_REJECT),
	LAP_RULE(SEND_MRA,	IN(LAP_RCVD),	MRA_LAP_SENT,	NONE,		NONE),
	LAP_RULE(HOLD_MRA,	IN(LAP_RCVD),	MRA_LAP_SENT,	NONE,		NONE),
	LAP_RULE(SEND_APR,	CM_OWES_APR,	LAP_IDLE,	NONE,		NONE),
	LAP_RULE(GOT_LAP_AGAIN,	IN(MRA_LAP_SENT) | IN(LAP_IDLE),
						SAME,		NONE,		REPEAT),

	/* Disconnection. Both ends may begin it at once. */
	RULE(SEND_DREQ,		IN(ESTABLISHED), DREQ_SENT,	NONE,		NONE),
	RULE(TIMEOUT,		IN(DREQ_SENT),	TIMEWAIT,	DREQ_ERROR,	NONE),
	RULE(GOT_DREQ,		CONNECTED | IN(DREQ_SENT),
						DREQ_RCVD,	DREQ_RECEIVED,	NONE),
	RULE(NEW_DREQ,		IN(IDLE),	DREQ_RCVD,	DREQ_RECEIVED,	NONE),
	RULE(SEND_DREP,		IN(DREQ_RCVD),	TIMEWAIT,	NONE,		NONE),
	RULE(GOT_DREP,		IN(DREQ_SENT) | IN(DREQ_RCVD),
						TIMEWAIT,	DREP_RECEIVED,	NONE),
	RULE(GOT_DREQ,		IN(TIMEWAIT) | IN(IDLE),
						SAME,		NONE,		DREP),
	RULE(GOT_REQ,		IN(TIMEWAIT),	SAME,		NONE,		REJ_STALE),
	RULE(TIMEOUT,		IN(TIMEWAIT),	IDLE,		TIMEWAIT_EXIT,	NONE),

	/* Service id resolution. */
	RULE(SEND_SIDR_REQ,	IN(IDLE),	SIDR_REQ_SENT,	NONE,		NONE),
	RULE(TIMEOUT,		IN(SIDR_REQ_SENT), IDLE,	SIDR_REQ_ERROR,	NONE),
	RULE(GOT_SIDR_REP,	IN(SIDR_REQ_SENT), IDLE,	SIDR_REP_RECEIVED, NONE),
	RULE(NEW_SIDR_REQ,	IN(IDLE),	SIDR_REQ_RCVD,	SIDR_REQ_RECEIVED, NONE),
	RULE(SEND_SIDR_REP,	IN(SIDR_REQ_RCVD), IDLE,	NONE,		NONE),

	/* Closing works in every state, and leaves no peer waiting. */
	RULE(CLOSE,		QUIET,		IDLE,		NONE,		NONE),
	RULE(CLOSE,		CM_AWAITS_REP,	IDLE,		NONE,		REJ_TIMEOUT),
	RULE(CLOSE,		CM_OWES_REP | CM_AWAITS_RTU | CM_OWES_RTU,
						IDLE,		NONE,		REJ_CONSUMER),
	RULE(CLOSE,		IN(ESTABLISHED), IDLE,		NONE,		DREQ),
	RULE(CLOSE,		IN(DREQ_RCVD),	IDLE,		NONE,		DREP),
	RULE(CLOSE,		IN(SIDR_REQ_RCVD), IDLE,	NONE,		SIDR_REJECT),
	RULE(ABANDON,		U32_MAX,	IDLE,		NONE,		NONE),
};

const struct cm_rule *cm_find_rule(const struct ib_cm_id *id, enum cm_input input)
{
	for (const struct cm_rule *rule = cm_rules; rule < cm_rules + ARRAY_SIZE(cm_rules); rule++)
		if (rule->input == input && rule->states & BIT(id->state) &&
		    (!rule->lap_states || rule->lap_states & BIT(id->lap_state)))
			return rule;
	return NULL;
}

bool cm_can_step(struct cm_conn *conn, enum cm_input input)
{
	lockdep_assert_held(&conn->lock);
	return !conn->closed && cm_find_rule(&conn->id, input);
}

static u8 subject_in(enum ib_cm_state state)
{
	if (BIT(state) & CM_OWES_REP)
		return FIELD_PREP(CM_SUBJECT, CM_SUBJECT_REQ);
	if (BIT(state) & CM_OWES_RTU)
		return FIELD_PREP(CM_SUBJECT, CM_SUBJECT_REP);
	return FIELD_PREP(CM_SUBJECT, CM_SUBJECT_OTHER);
}

/* Fills in what @mad says about the connection, in the state that it leaves. */
static void stamp(struct cm_conn *conn, struct cm_mad *mad)
{
	__be32 receiver_qpn = be32_encode_bits(conn->terms.remote_qpn, CM_NUMBER);

	mad->sender_id = conn->id.local_id;

	switch (mad->hdr.attr_id) {
	case CM_LAP_ATTR_ID:
		mad->lap.receiver_qpn_time = receiver_qpn |
					     be32_encode_bits(conn->terms.peer_response_time, CM_TIME);
		mad->receiver_id = conn->id.remote_id;
		conn->tid = cpu_to_be64(get_random_u64());
		break;
	case CM_DREQ_ATTR_ID:
		mad->receiver_id = conn->id.remote_id;
		mad->dreq.receiver_qpn = receiver_qpn;
		fallthrough;
	case CM_REQ_ATTR_ID:
	case CM_SIDR_REQ_ATTR_ID:
		conn->tid = cpu_to_be64(get_random_u64());
		break;
	case CM_SIDR_REP_ATTR_ID:
		mad->sender_id = conn->id.remote_id;
		mad->sidr_rep.service_id = conn->id.service_id;
		break;
	case CM_REJ_ATTR_ID:
		/* The peer has not been told an id yet. */
		if (conn->id.state == IB_CM_REQ_RCVD)
			mad->sender_id = 0;
		mad->rej.subject = subject_in(conn->id.state);
		mad->receiver_id = conn->id.remote_id;
		break;
	case CM_MRA_ATTR_ID:
		mad->mra.subject = subject_in(conn->id.state);
		fallthrough;
	default:
		mad->receiver_id = conn->id.remote_id;
	}
	mad->hdr.tid = conn->tid;
}

/* The peer may still be missing the RTU while a LAP is under way. */
static struct cm_mad *last_message(struct cm_conn *conn, const struct cm_rule *rule)
{
	return rule->lap_states ? &conn->last_on_path : &conn->last;
}

static void repeat_last(struct cm_conn *conn, const struct cm_rule *rule)
{
	cm_count(conn->dev, IBC_CM_TX_REPEATED);
	cm_route_send(conn->route, last_message(conn, rule));
}

/* @cause is the peer's message, if that is what we answer. */
static void send_answer(struct cm_conn *conn, const struct cm_rule *rule, const struct cm_mad *cause)
{
	enum cm_answer answer = rule->answer;
	const __be64 *guid = &conn->id.device->node_guid;
	struct cm_mad mad;

	/* The owner's DREP has private data, which the peer has missed. */
	if (answer == CM_ANSWER_DREP && conn->last.hdr.attr_id == CM_DREP_ATTR_ID)
		answer = CM_ANSWER_REPEAT;

	switch (answer) {
	case CM_ANSWER_NONE:
		return;
	case CM_ANSWER_REPEAT:
		repeat_last(conn, rule);
		return;
	case CM_ANSWER_REJ_CONSUMER:
		cm_encode_rej(&mad, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0);
		break;
	case CM_ANSWER_REJ_STALE:
		cm_encode_rej(&mad, IB_CM_REJ_STALE_CONN, NULL, 0, NULL, 0);
		break;
	case CM_ANSWER_REJ_TIMEOUT:
		/* We may not know the peer's id, so it looks for our id and GUID. */
		cm_encode_rej(&mad, IB_CM_REJ_TIMEOUT, guid, sizeof(*guid), NULL, 0);
		break;
	case CM_ANSWER_DREQ:
		cm_encode(&mad, CM_DREQ_ATTR_ID, NULL, 0);
		break;
	case CM_ANSWER_DREP:
		cm_encode(&mad, CM_DREP_ATTR_ID, NULL, 0);
		break;
	case CM_ANSWER_APR_REJECT:
		cm_encode_apr(&mad, IB_CM_APR_REJECT, NULL, 0, NULL, 0);
		break;
	case CM_ANSWER_SIDR_REJECT:
		cm_encode(&mad, CM_SIDR_REP_ATTR_ID, NULL, 0);
		mad.sidr_status = IB_SIDR_REJECT;
		break;
	}

	stamp(conn, &mad);
	if (cause) {
		mad.hdr.tid = cause->hdr.tid;
		mad.receiver_id = cause->sender_id;
		if (answer == CM_ANSWER_REJ_STALE)
			mad.rej.subject = subject_in(cause->hdr.attr_id == CM_REQ_ATTR_ID ?
						     IB_CM_REQ_RCVD : IB_CM_REP_RCVD);
	}
	cm_route_send(conn->route, &mad);
}

static void start_timer(struct cm_conn *conn, unsigned long period, u8 retries)
{
	/* The current tick is partly over. */
	conn->deadline = jiffies + period + 1;
	conn->period = period;
	conn->retries_left = retries;
	mod_delayed_work(cm_event_wq, &conn->timer, period + 1);
}

/* Our REQ has met a stale connection. Returns whether we will try again. */
bool cm_repeat_soon(struct cm_conn *conn)
{
	u16 pause = conn->stale_pause_ms;

	lockdep_assert_held(&conn->lock);
	if (conn->id.state != IB_CM_REQ_SENT || !pause || !conn->retries_left)
		return false;
	conn->stale_pause_ms = pause < CM_LAST_STALE_PAUSE_MS ? 4 * pause : 0;
	conn->deadline = jiffies + msecs_to_jiffies(pause);
	mod_delayed_work(cm_event_wq, &conn->timer, msecs_to_jiffies(pause));
	return true;
}

/* How long a packet and its acknowledgement can stay in the network. */
static unsigned long round_trip(const struct cm_conn *conn)
{
	u8 life = conn->route ? conn->route->packet_life_time : 0;

	return cm_time_to_jiffies(cm_ack_timeout(life, conn->terms.peer_ack_delay));
}

static unsigned long service_time(const struct cm_mad *mad)
{
	return cm_time_to_jiffies(FIELD_GET(CM_TIME, mad->mra.service_timeout));
}

static void enter_state(struct cm_conn *conn, enum ib_cm_state state, const struct cm_mad *cause)
{
	conn->id.state = state;

	switch (state) {
	case IB_CM_REQ_SENT:
	case IB_CM_REP_SENT:
	case IB_CM_DREQ_SENT:
	case IB_CM_SIDR_REQ_SENT:
		start_timer(conn, conn->response_time, conn->max_retries);
		break;
	case IB_CM_MRA_REQ_RCVD:
	case IB_CM_MRA_REP_RCVD:
		start_timer(conn, service_time(cause) + round_trip(conn), conn->retries_left);
		break;
	case IB_CM_TIMEWAIT:
		start_timer(conn, round_trip(conn), 0);
		break;
	default:
		cancel_delayed_work(&conn->timer);
	}

	if (state == IB_CM_IDLE)
		cm_name_drop(conn, CM_NAME_PEER_ID);
	/* With its DREQ the peer has given up the QP, however long our owner takes to answer. */
	if (state == IB_CM_IDLE || state == IB_CM_TIMEWAIT || state == IB_CM_DREQ_RCVD)
		cm_name_drop(conn, CM_NAME_PEER_QP);
	if (state == IB_CM_IDLE || state == IB_CM_TIMEWAIT)
		cm_name_drop(conn, CM_NAME_LOCAL_QP);
}

/* @mad is the message that was sent or received, if any. */
static void enter_lap_state(struct cm_conn *conn, enum ib_cm_lap_state state,
			    const struct cm_mad *mad)
{
	conn->id.lap_state = state;
	if (state == IB_CM_LAP_SENT)
		start_timer(conn, conn->response_time, conn->max_retries);
	else if (state == IB_CM_MRA_LAP_RCVD)
		start_timer(conn, service_time(mad) + round_trip(conn), conn->retries_left);
	if (state != IB_CM_LAP_IDLE)
		return;

	cancel_delayed_work(&conn->timer);
	if (mad && mad->apr.status == IB_CM_APR_SUCCESS)
		swap(conn->alternate, conn->proposed);
	cm_route_put(conn->proposed);
	conn->proposed = NULL;
}

/**
 * cm_step() - feed one input to a connection
 * @conn: locked
 * @input: what happened
 * @mad: the message that a command sends or that the peer sent, if there is one
 *
 * A message that cannot be posted counts as lost: the protocol copes with that.
 *
 * Return: 0, or -EINVAL or -ENOMEM with nothing changed.
 */
int cm_step(struct cm_conn *conn, enum cm_input input, const struct cm_mad *mad)
{
	const struct cm_mad *received = input >= CM_NEW_REQ ? mad : NULL;
	const struct cm_rule *rule = cm_find_rule(&conn->id, input);
	bool stays = rule && (rule->next == CM_SAME_STATE || rule->lap_states);

	lockdep_assert_held(&conn->lock);
	if (!rule || conn->closed) {
		trace_ib_cm_refuse(conn, input, conn->id.state);
		return -EINVAL;
	}

	if (rule->event != CM_NO_EVENT) {
		struct cm_notice *notice = kzalloc(sizeof(*notice), GFP_ATOMIC);

		if (!notice)
			return -ENOMEM;
		notice->type = rule->event;
		if (received) {
			notice->mad = *received;
			conn->tid = received->hdr.tid;
		}
		list_add_tail(&notice->entry, &conn->notices);
		cm_schedule_delivery(conn);
	}

	if (mad && !received) {
		struct cm_mad *last = last_message(conn, rule);

		*last = *mad;
		stamp(conn, last);
		if (input != CM_HOLD_MRA)
			cm_route_send(conn->route, last);
	}
	send_answer(conn, rule, received);
	trace_ib_cm_step(conn, input, stays ? conn->id.state : rule->next);
	if (!stays)
		enter_state(conn, rule->next, received);
	else if (rule->next != CM_SAME_STATE)
		enter_lap_state(conn, rule->next, mad);
	return 0;
}

static void run_timer(struct cm_conn *conn)
{
	unsigned long now = jiffies;

	/* A step may have stopped or restarted the timer while we waited for the lock. */
	if (!cm_can_step(conn, CM_TIMEOUT))
		return;
	if (time_before(now, conn->deadline)) {
		mod_delayed_work(cm_event_wq, &conn->timer, conn->deadline - now);
	} else if (conn->retries_left) {
		repeat_last(conn, cm_find_rule(&conn->id, CM_TIMEOUT));
		start_timer(conn, conn->period, conn->retries_left - 1);
	} else if (cm_step(conn, CM_TIMEOUT, NULL)) {
		/* No memory for the event. */
		start_timer(conn, HZ / 10, 0);
	}
}

void cm_timer_work(struct work_struct *work)
{
	struct cm_conn *conn = container_of(to_delayed_work(work), struct cm_conn, timer);

	spin_lock_irq(&conn->lock);
	run_timer(conn);
	spin_unlock_irq(&conn->lock);
}
