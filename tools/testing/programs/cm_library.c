// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connections through libibcm, on a network that loses nothing. Arguments: see lib/cm.h. */

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "lib/cm.h"

static uint8_t bytes[256];

/* Other bytes for each message. */
static void *data_for(enum ib_cm_event_type type)
{
	fill_pattern(bytes, sizeof(bytes), type);
	return bytes;
}

static struct ib_cm_event *expect_data(struct end *end, enum ib_cm_event_type type, size_t size)
{
	struct ib_cm_event *event = expect(end, type);

	CHECK_BYTES(CHECK(event->private_data), data_for(type), size);
	return event;
}

static struct ib_cm_attr_param attr_of(struct ib_cm_id *id)
{
	struct ib_cm_attr_param attr;

	CHECK_EQ(ib_cm_attr_id(id, &attr), 0);
	return attr;
}

/* RoCE always has one. */
static void ask_for_a_grh(void)
{
	if (active.path.dlid)
		active.path.hop_limit = 2;
}

TEST(connected_qps_carry_data)
{
	struct queues a, p;

	open_ends();
	connect_queues(&a, &p);
	move_data(&a, &p, 1);
	move_data(&p, &a, 2);
}

TEST(each_message_carries_its_private_data)
{
	open_ends();
	req.private_data = data_for(IB_CM_REQ_RECEIVED);
	req.private_data_len = 92;
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	expect_data(&passive, IB_CM_REQ_RECEIVED, 92);
	CHECK_EQ(ib_cm_send_mra(passive.id, PATIENT, data_for(IB_CM_MRA_RECEIVED), 222), 0);
	CHECK_EQ(expect_data(&active, IB_CM_MRA_RECEIVED, 222)->param.mra_rcvd.service_timeout,
		 PATIENT);
	rep.private_data = data_for(IB_CM_REP_RECEIVED);
	rep.private_data_len = 196;
	CHECK_EQ(ib_cm_send_rep(passive.id, &rep), 0);
	expect_data(&active, IB_CM_REP_RECEIVED, 196);
	CHECK_EQ(ib_cm_send_mra(active.id, PATIENT, data_for(IB_CM_MRA_RECEIVED), 222), 0);
	expect_data(&passive, IB_CM_MRA_RECEIVED, 222);
	CHECK_EQ(ib_cm_send_rtu(active.id, data_for(IB_CM_RTU_RECEIVED), 224), 0);
	expect_data(&passive, IB_CM_RTU_RECEIVED, 224);
	CHECK_EQ(ib_cm_send_dreq(passive.id, data_for(IB_CM_DREQ_RECEIVED), 220), 0);
	expect_data(&active, IB_CM_DREQ_RECEIVED, 220);
	CHECK_EQ(ib_cm_send_drep(active.id, data_for(IB_CM_DREP_RECEIVED), 224), 0);
	expect_data(&passive, IB_CM_DREP_RECEIVED, 224);
	CHECK(!expect(&active, IB_CM_TIMEWAIT_EXIT)->private_data);
	expect(&passive, IB_CM_TIMEWAIT_EXIT);
}

static void set_distinct_parameters(void)
{
	active.path.flow_label = htobe32(0x12345);
	active.path.traffic_class = 0x28;
	active.path.sl = 3;
	active.path.rate = IBV_RATE_40_GBPS;
	active.path.mtu = IBV_MTU_512;
	active.path.packet_life_time = 18;
	req.starting_psn = 0x010203;
	req.responder_resources = 11;
	req.initiator_depth = 12;
	req.local_cm_response_timeout = 25;
	req.remote_cm_response_timeout = 26;
	req.retry_count = 5;
	req.rnr_retry_count = 6;
	req.flow_control = 1;
	rep.starting_psn = 0x040506;
	rep.responder_resources = 9;
	rep.initiator_depth = 8;
	rep.rnr_retry_count = 3;
	rep.failover_accepted = 1;
	rep.srq = 1;
}

TEST(events_tell_the_parameters)
{
	struct ib_cm_req_event_param *asked;
	struct ib_cm_rep_event_param *answered;
	struct ibv_sa_path_rec *path;

	open_ends();
	set_distinct_parameters();
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	asked = &expect(&passive, IB_CM_REQ_RECEIVED)->param.req_rcvd;
	CHECK(asked->listen_id == listener && !asked->alternate_path);
	CHECK(asked->remote_ca_guid == ibv_get_device_guid(active.verbs->device));
	CHECK(asked->port == 1 && asked->qp_type == IBV_QPT_RC);
	CHECK(asked->remote_qpn == req.qp_num && asked->starting_psn == 0x010203);
	CHECK(asked->responder_resources == 12 && asked->initiator_depth == 11);
	CHECK(asked->local_cm_response_timeout == 26 && asked->remote_cm_response_timeout == 25);
	CHECK(asked->retry_count == 5 && asked->rnr_retry_count == 6);
	CHECK(asked->flow_control && !asked->srq);

	path = asked->primary_path;
	CHECK_BYTES(&path->sgid, &passive.gid, 16);
	CHECK_BYTES(&path->dgid, &active.gid, 16);
	CHECK(path->flow_label == htobe32(0x12345) && path->traffic_class == 0x28);
	CHECK(path->sl == 3 && path->rate == IBV_RATE_40_GBPS && path->mtu == IBV_MTU_512);
	CHECK(path->pkey == htobe16(0xffff) && path->packet_life_time == 18 && !path->preference);

	CHECK_EQ(ib_cm_send_rep(passive.id, &rep), 0);
	answered = &expect(&active, IB_CM_REP_RECEIVED)->param.rep_rcvd;
	CHECK(answered->remote_ca_guid == ibv_get_device_guid(passive.verbs->device));
	CHECK(answered->remote_qpn == rep.qp_num && answered->starting_psn == 0x040506);
	CHECK(answered->responder_resources == 8 && answered->initiator_depth == 9);
	CHECK(answered->rnr_retry_count == 3 && answered->failover_accepted == 1);
	CHECK(answered->srq && !answered->flow_control);

	CHECK(attr_of(active.id).local_id == attr_of(passive.id).remote_id);
	CHECK(attr_of(active.id).remote_id == attr_of(passive.id).local_id);
}

TEST(qp_attributes_follow_the_handshake)
{
	struct ibv_qp_attr a = { .qp_state = IBV_QPS_INIT }, p;
	int mask;

	open_ends();
	set_distinct_parameters();
	ask_for_a_grh();
	CHECK_ERRNO(ib_cm_init_qp_attr(active.id, &a, &mask), EINVAL);
	request();
	CHECK_EQ(qp_attr(&active, IBV_QPS_INIT, &mask).port_num, 1);
	a.qp_state = IBV_QPS_RTR;
	CHECK_ERRNO(ib_cm_init_qp_attr(active.id, &a, &mask), EINVAL);
	reply();

	a = qp_attr(&active, IBV_QPS_RTR, &mask);
	p = qp_attr(&passive, IBV_QPS_RTR, &mask);
	CHECK(a.dest_qp_num == rep.qp_num && p.dest_qp_num == req.qp_num);
	CHECK(a.rq_psn == 0x010203 && p.rq_psn == 0x040506);
	CHECK(a.max_dest_rd_atomic == 8 && p.max_dest_rd_atomic == 9);
	CHECK(a.path_mtu == IBV_MTU_512 && p.path_mtu == IBV_MTU_512);
	CHECK(a.ah_attr.is_global && a.ah_attr.grh.hop_limit);
	CHECK_EQ(a.ah_attr.grh.flow_label, 0x12345);
	CHECK_BYTES(&a.ah_attr.grh.dgid, &passive.gid, 16);
	CHECK_BYTES(&p.ah_attr.grh.dgid, &active.gid, 16);

	a = qp_attr(&active, IBV_QPS_RTS, &mask);
	p = qp_attr(&passive, IBV_QPS_RTS, &mask);
	CHECK(a.sq_psn == 0x040506 && p.sq_psn == 0x010203);
	CHECK(a.max_rd_atomic == 9 && p.max_rd_atomic == 8);
	CHECK(a.retry_cnt == 5 && p.retry_cnt == 5 && a.rnr_retry == 3 && p.rnr_retry == 6);
	CHECK(a.timeout == 19 && p.timeout == 19);
}

TEST(uc_and_xrc_get_their_own_attributes)
{
	static const struct {
		enum ibv_qp_type asked, seen;
		int passive_mask;
	} kinds[] = {
		{ IBV_QPT_UC, IBV_QPT_UC, IBV_QP_SQ_PSN },
		{ IBV_QPT_XRC_SEND, IBV_QPT_XRC_RECV, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT },
	};
	int mask;

	open_ends();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++, req.qp_num++, rep.qp_num++) {
		active.id = new_id(&active);
		req.qp_type = kinds[i].asked;
		CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
		CHECK_EQ(expect(&passive, IB_CM_REQ_RECEIVED)->param.req_rcvd.qp_type,
			 kinds[i].seen);
		reply();
		CHECK_EQ(qp_attr(&active, IBV_QPS_RTR, &mask).dest_qp_num, rep.qp_num);
		qp_attr(&passive, IBV_QPS_RTS, &mask);
		CHECK_EQ(mask, IBV_QP_STATE | kinds[i].passive_mask);
	}
}

TEST(a_listener_rejects_and_the_id_tries_again)
{
	struct ib_cm_rej_event_param *rej;
	uint8_t ari[72];
	__be32 first_id;

	open_ends();
	fill_pattern(ari, sizeof(ari), 99);
	request();
	first_id = attr_of(active.id).local_id;
	CHECK_EQ(ib_cm_send_rej(passive.id, IB_CM_REJ_NO_QP, ari, 72, data_for(IB_CM_REJ_RECEIVED),
				148), 0);
	rej = &expect_data(&active, IB_CM_REJ_RECEIVED, 148)->param.rej_rcvd;
	CHECK_EQ(rej->reason, IB_CM_REJ_NO_QP);
	CHECK_BYTES(rej->ari, ari, 72);
	establish();
	CHECK(attr_of(active.id).local_id != first_id);
}

TEST(the_active_end_rejects_a_reply)
{
	open_ends();
	request();
	reply();
	CHECK_EQ(ib_cm_send_rej(active.id, IB_CM_REJ_INVALID_RNR_RETRY, NULL, 0, NULL, 0), 0);
	expect_rej(&passive, IB_CM_REJ_INVALID_RNR_RETRY);
}

TEST(destroying_an_id_tells_the_peer)
{
	open_ends();
	request();
	CHECK_EQ(ib_cm_destroy_id(passive.id), 0);
	expect_rej(&active, IB_CM_REJ_CONSUMER_DEFINED);

	request();
	reply();
	CHECK_EQ(ib_cm_destroy_id(active.id), 0);
	expect_rej(&passive, IB_CM_REJ_CONSUMER_DEFINED);

	active.id = new_id(&active);
	establish();
	ib_cm_close_device(active.cm);
	expect_ack(&passive, IB_CM_DREQ_RECEIVED);
}

TEST(a_connection_outlives_its_listener)
{
	open_ends();
	establish();
	CHECK_EQ(ib_cm_destroy_id(listener), 0);
	CHECK_EQ(ib_cm_send_dreq(active.id, NULL, 0), 0);
	expect_ack(&passive, IB_CM_DREQ_RECEIVED);
	CHECK_EQ(ib_cm_destroy_id(passive.id), 0);
	expect_ack(&active, IB_CM_DREP_RECEIVED);
	expect_ack(&active, IB_CM_TIMEWAIT_EXIT);
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	expect_rej(&active, IB_CM_REJ_INVALID_SERVICE_ID);
}

static void expect_timeout(struct end *end, enum ib_cm_event_type type)
{
	CHECK_EQ(expect(end, type)->param.send_status, IBV_WC_RESP_TIMEOUT_ERR);
}

TEST(an_unanswered_req_times_out_after_every_try)
{
	int64_t start;

	open_ends();
	req.remote_cm_response_timeout = HASTY;
	req.max_cm_retries = 3;
	start = test_now_ms();
	request();
	expect_timeout(&active, IB_CM_REQ_ERROR);
	CHECK(test_now_ms() - start >= 4 * 33);
	/* The copies made no further request. */
	expect_nothing(&passive, 50);
}

TEST(an_unanswered_rep_times_out)
{
	open_ends();
	req.local_cm_response_timeout = HASTY;
	req.max_cm_retries = 1;
	request();
	reply();
	expect_timeout(&passive, IB_CM_REP_ERROR);
	expect_rej(&active, IB_CM_REJ_TIMEOUT);
}

TEST(an_unanswered_dreq_times_out)
{
	open_ends();
	/* The passive end's timer runs from the REP to the RTU too, and must last that long. */
	req.local_cm_response_timeout = HASTY + 1;
	req.max_cm_retries = 15;
	establish();
	CHECK_EQ(ib_cm_send_dreq(passive.id, NULL, 0), 0);
	expect_ack(&active, IB_CM_DREQ_RECEIVED);
	expect_timeout(&passive, IB_CM_DREQ_ERROR);
	expect_ack(&passive, IB_CM_TIMEWAIT_EXIT);
	expect_nothing(&active, 0);
}

TEST(a_held_mra_answers_a_repeated_req_and_buys_time)
{
	open_ends();
	req.remote_cm_response_timeout = HASTY + 1;
	req.max_cm_retries = 15;
	request();
	CHECK_EQ(ib_cm_send_mra(passive.id, IB_CM_MRA_FLAG_DELAY | PATIENT, NULL, 0), 0);
	expect_ack(&active, IB_CM_MRA_RECEIVED);
	/* Longer than all the tries would have taken. */
	expect_nothing(&active, 1500);
	reply();
}

TEST(notify_stands_in_for_the_rtu)
{
	open_ends();
	request();
	CHECK_ERRNO(ib_cm_notify(passive.id, IBV_EVENT_COMM_EST), EINVAL);
	reply();
	CHECK_EQ(ib_cm_notify(passive.id, IBV_EVENT_COMM_EST), 0);
	expect_ack(&passive, IB_CM_USER_ESTABLISHED);
	CHECK_ERRNO(ib_cm_notify(passive.id, IBV_EVENT_COMM_EST), EISCONN);
	CHECK_ERRNO(ib_cm_notify(passive.id, IBV_EVENT_PATH_MIG), EINVAL);
	CHECK_EQ(ib_cm_send_rtu(active.id, NULL, 0), 0);
	CHECK_EQ(ib_cm_send_dreq(active.id, NULL, 0), 0);
	expect_ack(&passive, IB_CM_DREQ_RECEIVED);
}

TEST(a_req_can_bring_an_alternate_path)
{
	struct ibv_sa_path_rec alternate;
	int mask;

	open_ends();
	ask_for_a_grh();
	alternate = active.path;
	alternate.traffic_class = 0x48;
	req.alternate_path = &alternate;
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	CHECK_EQ(CHECK(expect(&passive, IB_CM_REQ_RECEIVED)->param.req_rcvd.alternate_path)
		 ->traffic_class, 0x48);
	reply();
	CHECK_EQ(qp_attr(&active, IBV_QPS_RTR, &mask).alt_ah_attr.grh.traffic_class, 0x48);
	CHECK(mask & IBV_QP_ALT_PATH);
	CHECK_EQ(ib_cm_send_rtu(active.id, NULL, 0), 0);
	CHECK_EQ(ib_cm_notify(active.id, IBV_EVENT_PATH_MIG), 0);
	CHECK_EQ(qp_attr(&active, IBV_QPS_RTR, &mask).ah_attr.grh.traffic_class, 0x48);
	if (active.path.dlid)
		return;
	CHECK_ERRNO(ib_cm_send_lap(active.id, &alternate, NULL, 0), EOPNOTSUPP);
	CHECK_ERRNO(ib_cm_send_apr(active.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), EOPNOTSUPP);
}

TEST(a_req_for_a_connected_qp_ends_the_stale_connection)
{
	struct ib_cm_id *old;
	bool rejected = false, ended = false;

	open_ends();
	establish();
	old = active.id;
	active.id = new_id(&active);
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	while (!rejected || !ended) {
		struct ib_cm_event *event;

		CHECK_EQ(ib_cm_get_event(active.cm, &event), 0);
		rejected |= event->cm_id == active.id && event->event == IB_CM_REJ_RECEIVED &&
			    event->param.rej_rcvd.reason == IB_CM_REJ_STALE_CONN;
		ended |= event->cm_id == old && event->event == IB_CM_DREQ_RECEIVED;
	}
	expect_nothing(&passive, 0);
}

TEST(a_rep_for_a_connected_qp_ends_the_stale_connection)
{
	struct ib_cm_id *old;
	struct ib_cm_event *event;

	open_ends();
	establish();
	old = passive.id;
	active.id = new_id(&active);
	req.qp_num++;
	request();
	CHECK_EQ(ib_cm_send_rep(passive.id, &rep), 0);
	for (int seen = 0; seen != 3;) {
		CHECK_EQ(ib_cm_get_event(passive.cm, &event), 0);
		if (event->cm_id == old && event->event == IB_CM_DREQ_RECEIVED)
			seen |= 1;
		if (event->cm_id == passive.id && event->event == IB_CM_REJ_RECEIVED &&
		    event->param.rej_rcvd.reason == IB_CM_REJ_STALE_CONN)
			seen |= 2;
	}
	expect_nothing(&active, 0);
}

static struct ib_cm_id *listen_on(uint64_t service_id, uint64_t mask)
{
	struct ib_cm_id *id = new_id(&passive);

	return ib_cm_listen(id, htobe64(service_id), htobe64(mask)) ? NULL : id;
}

/* Returns the listener that the request reaches. */
static struct ib_cm_id *ask_for(uint64_t service_id)
{
	struct ib_cm_event *event;

	active.id = new_id(&active);
	req.service_id = htobe64(service_id);
	req.qp_num++;
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	event = expect(&passive, IB_CM_REQ_RECEIVED);
	CHECK_EQ(be64toh(attr_of(passive.id).service_id), service_id);
	return event->param.req_rcvd.listen_id;
}

TEST(masks_choose_the_listener)
{
	struct ib_cm_id *range, *odd;

	open_ends();
	range = CHECK(listen_on(0x21223344556677ee, 0xffffffffffffff00));
	odd = CHECK(listen_on(0x3100000000000001, 0xff00000000000001));
	CHECK_EQ(be64toh(attr_of(range).service_id), 0x2122334455667700);
	CHECK_EQ(be64toh(attr_of(range).service_mask), 0xffffffffffffff00);
	CHECK_EQ(be64toh(attr_of(listener).service_mask), UINT64_MAX);

	CHECK(ask_for(0x2122334455667700) == range);
	CHECK(ask_for(0x21223344556677ff) == range);
	CHECK(ask_for(0x31abcdef01234567) == odd);
	CHECK(ask_for(SERVICE) == listener);
	active.id = new_id(&active);
	for (int bit = 8; bit < 64; bit += 11) {
		req.qp_num++;
		req.service_id = htobe64(0x2122334455667700 ^ 1ULL << bit);
		CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
		expect_rej(&active, IB_CM_REJ_INVALID_SERVICE_ID);
	}
}

TEST(listeners_cannot_overlap)
{
	struct ib_cm_id *range;

	open_ends();
	range = CHECK(listen_on(0x4100, 0xffffffffffffff00));
	CHECK_NULL(listen_on(SERVICE, 0), EBUSY);
	CHECK_NULL(listen_on(SERVICE ^ 1, 0xfffffffffffffffe), EBUSY);
	CHECK_NULL(listen_on(0x4142, 0), EBUSY);
	CHECK_NULL(listen_on(0x4042, 0xfffffffffffff0ff), EBUSY);
	CHECK(listen_on(0x4242, 0));
	CHECK_ERRNO(ib_cm_listen(listener, htobe64(0x5000), 0), EINVAL);
	CHECK_EQ(ib_cm_destroy_id(range), 0);
	CHECK(listen_on(0x4142, 0));
}

TEST(service_ids_are_assigned)
{
	struct ib_cm_id *one, *two;

	open_ends();
	one = CHECK(listen_on(0x0200000000000000, 0));
	two = CHECK(listen_on(0x0200000000000000, 0xff00000000000000));
	CHECK((attr_of(one).service_id & IB_CM_ASSIGN_SERVICE_ID_MASK) == IB_CM_ASSIGN_SERVICE_ID);
	CHECK_EQ(be64toh(attr_of(two).service_mask), UINT64_MAX);
	CHECK(ask_for(be64toh(attr_of(one).service_id)) == one);
	CHECK(ask_for(be64toh(attr_of(two).service_id)) == two);
	CHECK_NULL(listen_on(0x0200000000000001, 0), EINVAL);
}

static struct ib_cm_sidr_req_param sidr_req(uint64_t service_id, int timeout_ms)
{
	return (struct ib_cm_sidr_req_param){ &active.path, htobe64(service_id), timeout_ms,
					      data_for(IB_CM_SIDR_REQ_RECEIVED), 216, 2 };
}

TEST(sidr_resolves_a_service)
{
	struct ib_cm_sidr_req_event_param *asked;
	struct ib_cm_sidr_rep_event_param *told;
	struct ib_cm_sidr_req_param question;
	struct ib_cm_sidr_rep_param answer = { 0xc1c2c3, 0x01020304, .info = "info",
					       .info_length = 5 };

	open_ends();
	question = sidr_req(SERVICE, 60000);
	CHECK_EQ(ib_cm_send_sidr_req(active.id, &question), 0);
	asked = &expect_data(&passive, IB_CM_SIDR_REQ_RECEIVED, 216)->param.sidr_req_rcvd;
	CHECK(asked->listen_id == listener && asked->port == 1 && asked->pkey == 0xffff);
	CHECK_EQ(be64toh(attr_of(passive.id).service_id), SERVICE);

	answer.private_data = data_for(IB_CM_SIDR_REP_RECEIVED);
	answer.private_data_len = 136;
	CHECK_EQ(ib_cm_send_sidr_rep(passive.id, &answer), 0);
	told = &expect_data(&active, IB_CM_SIDR_REP_RECEIVED, 136)->param.sidr_rep_rcvd;
	CHECK(told->status == IB_SIDR_SUCCESS && told->qpn == 0xc1c2c3 && told->qkey == 0x01020304);
	CHECK_BYTES(told->info, "info", 5);
}

TEST(sidr_fails_in_three_ways)
{
	struct ib_cm_sidr_req_param question;

	open_ends();
	question = sidr_req(SERVICE + 1, 60000);
	CHECK_EQ(ib_cm_send_sidr_req(active.id, &question), 0);
	CHECK_EQ(expect(&active, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.status,
		 IB_SIDR_UNSUPPORTED);

	question = sidr_req(SERVICE, 60000);
	CHECK_EQ(ib_cm_send_sidr_req(active.id, &question), 0);
	expect_ack(&passive, IB_CM_SIDR_REQ_RECEIVED);
	CHECK_EQ(ib_cm_destroy_id(passive.id), 0);
	CHECK_EQ(expect(&active, IB_CM_SIDR_REP_RECEIVED)->param.sidr_rep_rcvd.status,
		 IB_SIDR_REJECT);

	question = sidr_req(SERVICE, 20);
	CHECK_EQ(ib_cm_send_sidr_req(active.id, &question), 0);
	expect_ack(&passive, IB_CM_SIDR_REQ_RECEIVED);
	expect_timeout(&active, IB_CM_SIDR_REQ_ERROR);
	expect_nothing(&passive, 50);
}

static atomic_bool destroyed;

static void *destroy_listener(void *unused)
{
	CHECK_EQ(ib_cm_destroy_id(listener), 0);
	destroyed = true;
	return NULL;
}

TEST(destroying_a_listener_waits_for_its_request_to_be_acknowledged)
{
	struct ib_cm_event *event;
	pthread_t thread;

	open_ends();
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	event = expect(&passive, IB_CM_REQ_RECEIVED);
	CHECK_EQ(pthread_create(&thread, NULL, destroy_listener, NULL), 0);
	CHECK_EQ(ib_cm_destroy_id(event->cm_id), 0);
	usleep(100000);
	CHECK(!destroyed);
	CHECK_EQ(ib_cm_ack_event(event), 0);
	CHECK_EQ(pthread_join(thread, NULL), 0);

	CHECK_EQ(fcntl(passive.cm->fd, F_SETFL, O_NONBLOCK), 0);
	CHECK_ERRNO(ib_cm_get_event(passive.cm, &event), EAGAIN);
}
