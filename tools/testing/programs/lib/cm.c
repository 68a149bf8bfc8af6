// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <arpa/inet.h>
#include <poll.h>

#include "cm.h"

struct end active, passive;
struct ib_cm_id *listener;
struct ib_cm_req_param req;
struct ib_cm_rep_param rep;

static void open_end(struct end *end, int argument)
{
	const char *address = test_arg(argument + 1);

	end->verbs = open_device(test_arg(argument));
	end->cm = CHECK(ib_cm_open_device(end->verbs));
	if (inet_pton(AF_INET, address, &end->gid.raw[12]) == 1)
		memset(&end->gid.raw[10], 0xff, 2);
	else
		CHECK_EQ(inet_pton(AF_INET6, address, &end->gid), 1);
	end->path = (struct ibv_sa_path_rec){
		.sgid = end->gid,
		.pkey = htobe16(0xffff),
		.mtu = IBV_MTU_1024,
		.packet_life_time = 10,
	};
}

struct ib_cm_id *new_id(struct end *end)
{
	struct ib_cm_id *id;

	CHECK_EQ(ib_cm_create_id(end->cm, &id, end), 0);
	return id;
}

void open_ends(void)
{
	open_end(&active, 0);
	open_end(&passive, 2);
	active.path.dgid = passive.gid;
	passive.path.dgid = active.gid;
	active.id = new_id(&active);
	listener = new_id(&passive);
	CHECK_EQ(ib_cm_listen(listener, htobe64(SERVICE), 0), 0);

	req = (struct ib_cm_req_param){
		.service_id = htobe64(SERVICE),
		.primary_path = &active.path,
		.qp_type = IBV_QPT_RC,
		.qp_num = 0xa1a2a3,
		.local_cm_response_timeout = PATIENT,
		.remote_cm_response_timeout = PATIENT,
	};
	rep = (struct ib_cm_rep_param){ .qp_num = 0xb1b2b3 };
}

static bool has_event(struct end *end, int ms)
{
	return poll(&(struct pollfd){ .fd = end->cm->fd, .events = POLLIN }, 1, ms);
}

struct ib_cm_event *expect(struct end *end, enum ib_cm_event_type type)
{
	const char *who = end == &active ? "active" : "passive";
	struct ib_cm_event *event;

	if (!has_event(end, 30000))
		FAIL("the %s end got no event %d", who, type);
	CHECK_EQ(ib_cm_get_event(end->cm, &event), 0);
	if (event->event != type)
		FAIL("the %s end got event %d (%d), not %d", who, event->event,
		     event->param.send_status, type);
	if (type == IB_CM_REQ_RECEIVED || type == IB_CM_SIDR_REQ_RECEIVED)
		end->id = event->cm_id;
	CHECK(event->cm_id == end->id);
	CHECK(event->cm_id->context == end);
	return event;
}

void expect_ack(struct end *end, enum ib_cm_event_type type)
{
	CHECK_EQ(ib_cm_ack_event(expect(end, type)), 0);
}

void expect_rej(struct end *end, enum ib_cm_rej_reason reason)
{
	struct ib_cm_event *event = expect(end, IB_CM_REJ_RECEIVED);

	CHECK_EQ(event->param.rej_rcvd.reason, reason);
	ib_cm_ack_event(event);
}

void expect_nothing(struct end *end, int ms)
{
	struct ib_cm_event *event;

	if (has_event(end, ms) && !ib_cm_get_event(end->cm, &event))
		FAIL("event %d came", event->event);
}

void request(void)
{
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	expect_ack(&passive, IB_CM_REQ_RECEIVED);
}

void reply(void)
{
	CHECK_EQ(ib_cm_send_rep(passive.id, &rep), 0);
	expect_ack(&active, IB_CM_REP_RECEIVED);
}

void establish(void)
{
	request();
	reply();
	CHECK_EQ(ib_cm_send_rtu(active.id, NULL, 0), 0);
	expect_ack(&passive, IB_CM_RTU_RECEIVED);
}

/* Loads the providers once, and not in each test's process. */
static __attribute__((constructor)) void load_providers(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (devices)
		ibv_free_device_list(devices);
}
