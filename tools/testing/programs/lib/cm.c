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
}

struct ibv_sa_path_rec path_between(struct end *from, struct end *to, int port)
{
	struct ibv_sa_path_rec path = {
		.sgid = from->gid,
		.dgid = to->gid,
		.slid = htobe16(port_lid(from->verbs, port)),
		.dlid = htobe16(port_lid(to->verbs, port)),
		.pkey = htobe16(0xffff),
		.mtu = IBV_MTU_1024,
		.packet_life_time = 10,
	};

	if (port > 1) {
		CHECK_EQ(ibv_query_gid(from->verbs, port, 0, &path.sgid), 0);
		CHECK_EQ(ibv_query_gid(to->verbs, port, 0, &path.dgid), 0);
	}
	return path;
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
	active.path = path_between(&active, &passive, 1);
	passive.path = path_between(&passive, &active, 1);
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

struct ibv_qp_attr qp_attr(struct end *end, enum ibv_qp_state state, int *mask)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	CHECK_EQ(ib_cm_init_qp_attr(end->id, &attr, mask), 0);
	return attr;
}

#define PART 5000

static struct queues new_queues(struct end *end)
{
	struct ibv_pd *pd = CHECK(ibv_alloc_pd(end->verbs));
	struct ibv_cq *cq = CHECK(ibv_create_cq(end->verbs, 8, NULL, NULL, 0));
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, .send_cq = cq, .recv_cq = cq, .sq_sig_all = 1,
		.cap = { .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	return (struct queues){ new_region(pd, 4 * PART, ACCESS_ALL),
				CHECK(ibv_create_qp(pd, &attr)) };
}

static void bring_up(struct end *end, struct queues *queues)
{
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		int mask;
		struct ibv_qp_attr attr = qp_attr(end, state, &mask);

		/* The CM has not seen the REP yet. */
		if (end == &passive)
			attr.rq_psn = rep.starting_psn;
		CHECK_EQ(ibv_modify_qp(queues->qp, &attr, mask), 0);
	}
}

static struct ibv_sge part(struct queues *queues, int number)
{
	return (struct ibv_sge){ (uintptr_t)queues->mr->addr + number * PART, PART,
				 queues->mr->lkey };
}

static void post(struct queues *from, int local, enum ibv_wr_opcode opcode, struct queues *to,
		 int remote)
{
	struct ibv_sge sge = part(from, local);
	struct ibv_send_wr wr = {
		.opcode = opcode, .sg_list = &sge, .num_sge = 1,
		.wr.rdma = { part(to, remote).addr, to->mr->rkey },
	}, *bad;

	CHECK_EQ(ibv_post_send(from->qp, &wr, &bad), 0);
	CHECK_EQ(next_completion(from->qp->send_cq).status, IBV_WC_SUCCESS);
	if (opcode == IBV_WR_SEND)
		CHECK_EQ(next_completion(to->qp->recv_cq).byte_len, PART);
}

void move_data(struct queues *from, struct queues *to, uint32_t seed)
{
	struct ibv_sge sge = part(to, 1);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	fill_pattern(from->mr->addr, PART, seed);
	CHECK_EQ(ibv_post_recv(to->qp, &wr, &bad), 0);
	post(from, 0, IBV_WR_SEND, to, 1);
	post(from, 0, IBV_WR_RDMA_WRITE, to, 2);
	post(from, 3, IBV_WR_RDMA_READ, to, 2);
	CHECK_BYTES(to->mr->addr + PART, from->mr->addr, PART);
	CHECK_BYTES(from->mr->addr + 3 * PART, from->mr->addr, PART);
}

void connect_queues(struct queues *a, struct queues *p)
{
	*a = new_queues(&active);
	*p = new_queues(&passive);
	active.path.packet_life_time = 15;
	req.qp_num = a->qp->qp_num;
	req.starting_psn = 0xfffffe;
	req.retry_count = 7;
	req.initiator_depth = 1;
	req.responder_resources = 1;
	rep = (struct ib_cm_rep_param){ p->qp->qp_num, 0x123456, .initiator_depth = 1,
					.responder_resources = 1 };
	request();
	bring_up(&passive, p);
	reply();
	bring_up(&active, a);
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
