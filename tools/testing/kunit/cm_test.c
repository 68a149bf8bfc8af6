// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The CM's state table, and its kernel interface on an InfiniBand port. */

#include "cm/state.h"
#include "mad_adapter.h"

#define STATES		(IB_CM_SIDR_REQ_RCVD + 1)
#define LAP_STATES	(IB_CM_MRA_LAP_RCVD + 1)
#define OWN_LID		0x11
#define PEER_LID	0x22
#define SERVICE		cpu_to_be64(0x1122334455667788)

/* What goes on the wire: the attribute, and a REJ's reason or an APR's status above it. */
enum sent {
	SILENCE,
	REJ_TIMEOUT = 0x12 | IB_CM_REJ_TIMEOUT << 8,
	REJ_STALE = 0x12 | IB_CM_REJ_STALE_CONN << 8,
	REJ_CONSUMER = 0x12 | IB_CM_REJ_CONSUMER_DEFINED << 8,
	DREQ = 0x15,
	DREP = 0x16,
	SIDR_REP = 0x18,
	APR_REJECT = 0x1a | IB_CM_APR_REJECT << 8,
	/* Marks that the test puts on the command's message, and on the one before. */
	OWN = 0xf0,
	LAST = 0xf1,
};

struct outcome {
	bool allowed;
	int next;
	int event;
	enum sent sent;
};

#define IB_CM_NONE	(-1)
#define ON(next, event, sent) { true, IB_CM_##next, IB_CM_##event, sent }

/* By state, where the table goes by subject. CM_ABANDON is allowed everywhere. */
static const struct outcome expected[STATES][CM_INPUTS] = {
	[IB_CM_IDLE] = {
		[CM_LISTEN] = ON(LISTEN, NONE, SILENCE),
		[CM_SEND_REQ] = ON(REQ_SENT, NONE, OWN),
		[CM_SEND_SIDR_REQ] = ON(SIDR_REQ_SENT, NONE, OWN),
		[CM_NEW_REQ] = ON(REQ_RCVD, REQ_RECEIVED, SILENCE),
		[CM_NEW_SIDR_REQ] = ON(SIDR_REQ_RCVD, SIDR_REQ_RECEIVED, SILENCE),
		[CM_NEW_DREQ] = ON(DREQ_RCVD, DREQ_RECEIVED, SILENCE),
		[CM_GOT_DREQ] = ON(IDLE, NONE, DREP),
		[CM_CLOSE] = ON(IDLE, NONE, SILENCE),
	},
	[IB_CM_LISTEN] = {
		[CM_CLOSE] = ON(IDLE, NONE, SILENCE),
	},
	[IB_CM_REQ_SENT] = {
		[CM_GOT_REP] = ON(REP_RCVD, REP_RECEIVED, SILENCE),
		[CM_GOT_STALE_REP] = ON(REQ_SENT, NONE, REJ_STALE),
		[CM_GOT_REJ] = ON(IDLE, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_SEND_REJ] = ON(IDLE, NONE, OWN),
		[CM_TIMEOUT] = ON(IDLE, REQ_ERROR, REJ_TIMEOUT),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_TIMEOUT),
		[CM_GOT_MRA_OF_REQ] = ON(MRA_REQ_RCVD, MRA_RECEIVED, SILENCE),
	},
	[IB_CM_MRA_REQ_RCVD] = {
		[CM_GOT_REP] = ON(REP_RCVD, REP_RECEIVED, SILENCE),
		[CM_GOT_STALE_REP] = ON(MRA_REQ_RCVD, NONE, REJ_STALE),
		[CM_GOT_REJ] = ON(IDLE, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_SEND_REJ] = ON(IDLE, NONE, OWN),
		[CM_TIMEOUT] = ON(IDLE, REQ_ERROR, REJ_TIMEOUT),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_TIMEOUT),
	},
	[IB_CM_REQ_RCVD] = {
		[CM_SEND_REP] = ON(REP_SENT, NONE, OWN),
		[CM_SEND_REJ] = ON(IDLE, NONE, OWN),
		[CM_GOT_REJ] = ON(IDLE, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_CONSUMER),
		[CM_SEND_MRA] = ON(MRA_REQ_SENT, NONE, OWN),
		[CM_HOLD_MRA] = ON(MRA_REQ_SENT, NONE, SILENCE),
	},
	[IB_CM_MRA_REQ_SENT] = {
		[CM_SEND_REP] = ON(REP_SENT, NONE, OWN),
		[CM_SEND_REJ] = ON(IDLE, NONE, OWN),
		[CM_GOT_REJ] = ON(IDLE, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_CONSUMER),
		[CM_GOT_REQ] = ON(MRA_REQ_SENT, NONE, LAST),
	},
	[IB_CM_REP_SENT] = {
		[CM_GOT_RTU] = ON(ESTABLISHED, RTU_RECEIVED, SILENCE),
		[CM_COMM_EST] = ON(ESTABLISHED, USER_ESTABLISHED, SILENCE),
		[CM_GOT_DREQ] = ON(DREQ_RCVD, DREQ_RECEIVED, SILENCE),
		[CM_GOT_REJ] = ON(IDLE, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_SEND_REJ] = ON(TIMEWAIT, NONE, OWN),
		[CM_TIMEOUT] = ON(IDLE, REP_ERROR, REJ_TIMEOUT),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_CONSUMER),
		[CM_GOT_REQ] = ON(REP_SENT, NONE, LAST),
		[CM_GOT_MRA_OF_REP] = ON(MRA_REP_RCVD, MRA_RECEIVED, SILENCE),
	},
	[IB_CM_MRA_REP_RCVD] = {
		[CM_GOT_RTU] = ON(ESTABLISHED, RTU_RECEIVED, SILENCE),
		[CM_COMM_EST] = ON(ESTABLISHED, USER_ESTABLISHED, SILENCE),
		[CM_GOT_DREQ] = ON(DREQ_RCVD, DREQ_RECEIVED, SILENCE),
		[CM_GOT_REJ] = ON(IDLE, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_SEND_REJ] = ON(TIMEWAIT, NONE, OWN),
		[CM_TIMEOUT] = ON(IDLE, REP_ERROR, REJ_TIMEOUT),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_CONSUMER),
	},
	[IB_CM_REP_RCVD] = {
		[CM_SEND_RTU] = ON(ESTABLISHED, NONE, OWN),
		[CM_SEND_REJ] = ON(IDLE, NONE, OWN),
		[CM_GOT_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_CONSUMER),
		[CM_SEND_MRA] = ON(MRA_REP_SENT, NONE, OWN),
		[CM_HOLD_MRA] = ON(MRA_REP_SENT, NONE, SILENCE),
	},
	[IB_CM_MRA_REP_SENT] = {
		[CM_SEND_RTU] = ON(ESTABLISHED, NONE, OWN),
		[CM_SEND_REJ] = ON(IDLE, NONE, OWN),
		[CM_GOT_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, REJ_CONSUMER),
		[CM_GOT_REP] = ON(MRA_REP_SENT, NONE, LAST),
	},
	[IB_CM_ESTABLISHED] = {
		[CM_SEND_DREQ] = ON(DREQ_SENT, NONE, OWN),
		[CM_GOT_DREQ] = ON(DREQ_RCVD, DREQ_RECEIVED, SILENCE),
		[CM_GOT_REP] = ON(ESTABLISHED, NONE, LAST),
		[CM_PATH_MIG] = ON(ESTABLISHED, NONE, SILENCE),
		[CM_GOT_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, DREQ),
	},
	[IB_CM_DREQ_SENT] = {
		[CM_GOT_DREP] = ON(TIMEWAIT, DREP_RECEIVED, SILENCE),
		[CM_GOT_DREQ] = ON(DREQ_RCVD, DREQ_RECEIVED, SILENCE),
		[CM_GOT_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_GOT_STALE_REJ] = ON(TIMEWAIT, REJ_RECEIVED, SILENCE),
		[CM_TIMEOUT] = ON(TIMEWAIT, DREQ_ERROR, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, SILENCE),
	},
	[IB_CM_DREQ_RCVD] = {
		[CM_SEND_DREP] = ON(TIMEWAIT, NONE, OWN),
		[CM_GOT_DREP] = ON(TIMEWAIT, DREP_RECEIVED, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, DREP),
	},
	[IB_CM_TIMEWAIT] = {
		[CM_GOT_REQ] = ON(TIMEWAIT, NONE, REJ_STALE),
		[CM_GOT_DREQ] = ON(TIMEWAIT, NONE, DREP),
		[CM_TIMEOUT] = ON(IDLE, TIMEWAIT_EXIT, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, SILENCE),
	},
	[IB_CM_SIDR_REQ_SENT] = {
		[CM_GOT_SIDR_REP] = ON(IDLE, SIDR_REP_RECEIVED, SILENCE),
		[CM_TIMEOUT] = ON(IDLE, SIDR_REQ_ERROR, SILENCE),
		[CM_CLOSE] = ON(IDLE, NONE, SILENCE),
	},
	[IB_CM_SIDR_REQ_RCVD] = {
		[CM_SEND_SIDR_REP] = ON(IDLE, NONE, OWN),
		[CM_CLOSE] = ON(IDLE, NONE, SIDR_REP),
	},
};

/* Shared listeners have no context, so the handler's record is global. */
static struct {
	struct mad_adapter *adapter;
	int event;
	int verdict;
	struct ib_cm_id *id;
	struct sa_path_rec path;
	enum ib_cm_rej_reason reason;
} seen;

static int record_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	seen.event = event->event;
	seen.id = id;
	if (event->event == IB_CM_REJ_RECEIVED)
		seen.reason = event->param.rej_rcvd.reason;
	if (event->event != IB_CM_REQ_RECEIVED)
		return 0;
	seen.path = *event->param.req_rcvd.primary_path;
	return seen.verdict;
}

static int cm_test_init(struct kunit *test)
{
	memset(&seen, 0, sizeof(seen));
	seen.adapter = mad_adapter_add(test);
	return 0;
}

static struct ib_cm_id *new_id(struct kunit *test)
{
	struct ib_cm_id *id = ib_create_cm_id(&seen.adapter->ibdev, record_event, NULL);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, id);
	return id;
}

static void settle(void)
{
	flush_workqueue(cm_admit_wq);
	flush_workqueue(cm_event_wq);
	mad_adapter_idle(seen.adapter);
}

static enum sent take_from_wire(void)
{
	struct wire_packet sent;
	struct cm_mad *mad = (struct cm_mad *)&sent.packet.mad;

	if (!kfifo_get(&seen.adapter->wire, &sent))
		return SILENCE;
	if (mad->hdr.attr_id == CM_REJ_ATTR_ID)
		return be16_to_cpu(mad->hdr.attr_id) | be16_to_cpu(mad->rej.reason) << 8;
	return be16_to_cpu(mad->hdr.attr_id) | mad->apr.status << 8;
}

#define ON_LAP_AT_REST(state) {							\
	[CM_SEND_LAP] = ON(LAP_SENT, NONE, OWN),				\
	[CM_GOT_LAP] = ON(LAP_RCVD, LAP_RECEIVED, SILENCE),			\
	[CM_GOT_LAP_AGAIN] = { IB_CM_##state == IB_CM_LAP_IDLE, IB_CM_##state, IB_CM_NONE, LAST }, \
}

/* What an established connection allows besides. Here the next state is a LAP state. */
static const struct outcome expected_of_lap[LAP_STATES][CM_INPUTS] = {
	[IB_CM_LAP_UNINIT] = ON_LAP_AT_REST(LAP_UNINIT),
	[IB_CM_LAP_IDLE] = ON_LAP_AT_REST(LAP_IDLE),
	[IB_CM_LAP_SENT] = {
		[CM_GOT_APR] = ON(LAP_IDLE, APR_RECEIVED, SILENCE),
		[CM_GOT_MRA_OF_LAP] = ON(MRA_LAP_RCVD, MRA_RECEIVED, SILENCE),
		[CM_GOT_LAP] = ON(LAP_SENT, NONE, APR_REJECT),
		[CM_TIMEOUT] = ON(LAP_IDLE, LAP_ERROR, SILENCE),
	},
	[IB_CM_MRA_LAP_RCVD] = {
		[CM_GOT_APR] = ON(LAP_IDLE, APR_RECEIVED, SILENCE),
		[CM_GOT_LAP] = ON(MRA_LAP_RCVD, NONE, APR_REJECT),
		[CM_TIMEOUT] = ON(LAP_IDLE, LAP_ERROR, SILENCE),
	},
	[IB_CM_LAP_RCVD] = {
		[CM_SEND_APR] = ON(LAP_IDLE, NONE, OWN),
		[CM_SEND_MRA] = ON(MRA_LAP_SENT, NONE, OWN),
		[CM_HOLD_MRA] = ON(MRA_LAP_SENT, NONE, SILENCE),
	},
	[IB_CM_MRA_LAP_SENT] = {
		[CM_SEND_APR] = ON(LAP_IDLE, NONE, OWN),
		[CM_GOT_LAP_AGAIN] = ON(MRA_LAP_SENT, NONE, LAST),
	},
};

static bool has_message(enum cm_input input)
{
	return input != CM_LISTEN && input != CM_COMM_EST && input != CM_PATH_MIG &&
	       input != CM_CLOSE && input != CM_ABANDON && input != CM_TIMEOUT;
}

static void check_step(struct kunit *test, int state, int lap_state, enum cm_input input)
{
	bool of_lap = state == IB_CM_ESTABLISHED && expected_of_lap[lap_state][input].allowed;
	struct cm_origin peer = { .address.port = 1, .wc.slid = PEER_LID };
	struct outcome want = of_lap ? expected_of_lap[lap_state][input] : expected[state][input];
	struct cm_conn *conn = to_cm_conn(new_id(test));
	struct cm_mad mad;
	bool timed;
	int error;

	if (input == CM_ABANDON)
		want = (struct outcome){ true, IB_CM_IDLE, IB_CM_NONE };
	else if (!want.allowed)
		want = (struct outcome){ false, state, IB_CM_NONE };

	/* No timer may run out during the test. */
	conn->response_time = 1000 * HZ;
	conn->terms.peer_ack_delay = 31;
	conn->route = cm_route_back(conn->dev, &peer);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, conn->route);
	conn->id.state = state;
	conn->id.lap_state = lap_state;
	cm_encode(of_lap ? &conn->last_on_path : &conn->last, cpu_to_be16(LAST), NULL, 0);
	cm_encode(&mad, cpu_to_be16(OWN), NULL, 0);
	seen.event = IB_CM_NONE;

	scoped_guard(spinlock_irqsave, &conn->lock) {
		/* Requests are taken to a listener, and not delivered like this. */
		conn->owned = input != CM_NEW_REQ;
		error = cm_step(conn, input, has_message(input) ? &mad : NULL);
		timed = delayed_work_pending(&conn->timer);
		if (!conn->owned && !error)
			seen.event = list_entry(conn->notices.next, struct cm_notice, entry)->type;
	}
	settle();

#define EXPECT_STEP(got, wanted) \
	KUNIT_EXPECT_EQ_MSG(test, (int)(got), (int)(wanted), "states %d and %d, input %d", state, \
			    lap_state, input)
	EXPECT_STEP(error, want.allowed ? 0 : -EINVAL);
	EXPECT_STEP(conn->id.state, of_lap ? state : want.next);
	EXPECT_STEP(conn->id.lap_state, of_lap ? want.next : lap_state);
	EXPECT_STEP(seen.event, want.event);
	EXPECT_STEP(take_from_wire(), want.sent);
	EXPECT_STEP(take_from_wire(), SILENCE);
	/* A new state has a timer exactly if it has a use for one. */
	EXPECT_STEP(timed, want.next != (of_lap ? lap_state : state) &&
			   (of_lap ? expected_of_lap : expected)[want.next][CM_TIMEOUT].allowed);

	conn->id.state = IB_CM_IDLE;
	ib_destroy_cm_id(&conn->id);
}

static void every_input_in_every_state(struct kunit *test)
{
	for (int state = 0; state < STATES; state++)
		for (int lap_state = 0; lap_state < LAP_STATES; lap_state++)
			for (int input = 0; input < CM_INPUTS; input++)
				check_step(test, state, lap_state, input);
}

static void every_state_can_be_reached_and_closed(struct kunit *test)
{
	unsigned long reached = BIT(IB_CM_IDLE);
	int state;

	for (int round = 0; round < STATES; round++) {
		for_each_set_bit(state, &reached, STATES) {
			struct ib_cm_id id = { .state = state };

			KUNIT_ASSERT_NOT_NULL(test, cm_find_rule(&id, CM_CLOSE));
			for (int input = 0; input < CM_INPUTS; input++) {
				const struct cm_rule *rule = cm_find_rule(&id, input);

				if (rule && rule->next != CM_SAME_STATE && !rule->lap_states)
					reached |= BIT(rule->next);
			}
		}
	}
	KUNIT_EXPECT_EQ(test, reached, BIT(STATES) - 1);
}

/* The adapter plays both ends: what it sent to one LID arrives from the other. */
static void loop_back(void)
{
	struct wire_packet sent;

	seen.event = IB_CM_NONE;
	for (settle(); kfifo_get(&seen.adapter->wire, &sent); settle())
		mad_adapter_receive(seen.adapter, sent.lid ^ OWN_LID ^ PEER_LID, &sent.packet,
				    sizeof(struct ib_mad));
}

static struct ib_cm_id *connect_to(struct kunit *test, __be64 service_id)
{
	struct sa_path_rec path = {
		.sgid = mad_adapter_gid,
		.dgid = mad_adapter_gid,
		.ib = { .slid = cpu_to_be16(OWN_LID), .dlid = cpu_to_be16(PEER_LID) },
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_2048,
		.packet_life_time = 25,
	};
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.service_id = service_id,
		.qp_type = IB_QPT_RC,
		.qp_num = 0x100,
	};
	struct ib_cm_id *id = new_id(test);

	KUNIT_EXPECT_EQ(test, ib_send_cm_req(id, &req), 0);
	loop_back();
	return id;
}

static void a_connection_goes_by_lids(struct kunit *test)
{
	struct ib_cm_id *listener = new_id(test), *active, *passive;
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	KUNIT_EXPECT_EQ(test, ib_cm_listen(listener, SERVICE), 0);
	active = connect_to(test, SERVICE);
	KUNIT_ASSERT_EQ(test, seen.event, IB_CM_REQ_RECEIVED);
	passive = seen.id;
	KUNIT_EXPECT_EQ(test, be16_to_cpu(seen.path.ib.slid), PEER_LID);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(seen.path.ib.dlid), OWN_LID);

	KUNIT_EXPECT_EQ(test, ib_send_cm_rep(passive, &(struct ib_cm_rep_param){ 0x200 }), 0);
	loop_back();
	KUNIT_EXPECT_EQ(test, ib_cm_init_qp_attr(active, &attr, &mask), 0);
	KUNIT_EXPECT_EQ(test, rdma_ah_get_dlid(&attr.ah_attr), PEER_LID);
	KUNIT_EXPECT_FALSE(test, attr.ah_attr.ah_flags & IB_AH_GRH);
	KUNIT_EXPECT_EQ(test, attr.dest_qp_num, 0x200);
	KUNIT_EXPECT_EQ(test, ib_send_cm_rtu(active, NULL, 0), 0);
	loop_back();
	KUNIT_EXPECT_EQ(test, seen.event, IB_CM_RTU_RECEIVED);

	ib_destroy_cm_id(active);
	loop_back();
	KUNIT_EXPECT_EQ(test, passive->state, IB_CM_DREQ_RCVD);
	ib_destroy_cm_id(passive);
	ib_destroy_cm_id(listener);
}

static void a_handler_that_fails_destroys_the_id(struct kunit *test)
{
	int of_rdma_cm = atomic_read(&cm_device_of(&seen.adapter->ibdev)->conns);
	struct ib_cm_id *listener = new_id(test), *active;

	KUNIT_EXPECT_EQ(test, ib_cm_listen(listener, SERVICE), 0);
	seen.verdict = -EPERM;
	active = connect_to(test, SERVICE);
	KUNIT_EXPECT_EQ(test, seen.reason, IB_CM_REJ_CONSUMER_DEFINED);
	ib_destroy_cm_id(active);

	/* Lack of memory is no refusal. */
	seen.verdict = -ENOMEM;
	active = connect_to(test, SERVICE);
	KUNIT_EXPECT_EQ(test, seen.event, IB_CM_REQ_RECEIVED);
	KUNIT_EXPECT_EQ(test, active->state, IB_CM_REQ_SENT);
	ib_destroy_cm_id(active);
	ib_destroy_cm_id(listener);
	settle();
	KUNIT_EXPECT_EQ(test, atomic_read(&cm_device_of(&seen.adapter->ibdev)->conns), of_rdma_cm);
}

static int another_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	return -EINVAL;
}

static void a_shared_listener_lasts_until_its_last_owner(struct kunit *test)
{
	struct ib_device *device = &seen.adapter->ibdev;
	struct ib_cm_id *listener = ib_cm_insert_listen(device, record_event, SERVICE);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, listener);
	KUNIT_ASSERT_PTR_EQ(test, ib_cm_insert_listen(device, record_event, SERVICE), listener);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_cm_insert_listen(device, another_handler, SERVICE)),
			-EINVAL);
	seen.verdict = -EPERM;

	ib_destroy_cm_id(listener);
	ib_destroy_cm_id(connect_to(test, SERVICE));
	KUNIT_EXPECT_EQ(test, seen.reason, IB_CM_REJ_CONSUMER_DEFINED);
	ib_destroy_cm_id(listener);
	ib_destroy_cm_id(connect_to(test, SERVICE));
	KUNIT_EXPECT_EQ(test, seen.reason, IB_CM_REJ_INVALID_SERVICE_ID);
}

static void times_are_rounded_to_powers_of_two(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, cm_ack_timeout(16, 0), 17);
	KUNIT_EXPECT_EQ(test, cm_ack_timeout(16, 15), 17);
	KUNIT_EXPECT_EQ(test, cm_ack_timeout(16, 16), 18);
	KUNIT_EXPECT_EQ(test, cm_ack_timeout(3, 15), 15);
	KUNIT_EXPECT_EQ(test, cm_ack_timeout(255, 31), 31);
	KUNIT_EXPECT_EQ(test, cm_time_to_jiffies(0), 1);
	KUNIT_EXPECT_EQ(test, cm_time_to_jiffies(20), msecs_to_jiffies(4295));
}

static struct kunit_case cm_cases[] = {
	KUNIT_CASE(every_input_in_every_state),
	KUNIT_CASE(every_state_can_be_reached_and_closed),
	KUNIT_CASE(a_connection_goes_by_lids),
	KUNIT_CASE(a_handler_that_fails_destroys_the_id),
	KUNIT_CASE(a_shared_listener_lasts_until_its_last_owner),
	KUNIT_CASE(times_are_rounded_to_powers_of_two),
	{}
};

static struct kunit_suite cm_suite = {
	.name = "cm",
	.init = cm_test_init,
	.test_cases = cm_cases,
};

kunit_test_suite(cm_suite);
