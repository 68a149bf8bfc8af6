// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Connects two RC queue pairs with libibcm, and sends one message.
 *
 *	cc -o cm_hello cm_hello.c -libcm -libverbs
 *	./cm_hello DEVICE				listens
 *	./cm_hello DEVICE OWN_GID PEER_GID [PEER_LID]	connects; the LID is for InfiniBand
 */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <infiniband/cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SERVICE_ID	0x1000
/* As exponents of 4.096 us: 4 s for an answer, and 67 ms for a packet to cross. */
#define RESPONSE_TIME	20
#define LIFE_TIME	14

static struct ibv_context *verbs;
static struct ib_cm_device *cm;
static struct ibv_qp *qp;
static char message[32];
static struct ibv_sge buffer = { .length = sizeof(message) };

static void check(int failed, const char *step)
{
	if (failed)
		err(EXIT_FAILURE, "cannot %s", step);
}

static void open_adapter(const char *name)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 } };
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_pd *pd;
	struct ibv_mr *mr;

	while (device && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	if (!device || !*device)
		errx(EXIT_FAILURE, "there is no adapter %s", name);
	verbs = ibv_open_device(*device);
	check(!verbs, "open the adapter");
	cm = ib_cm_open_device(verbs);
	check(!cm, "open its CM");

	pd = ibv_alloc_pd(verbs);
	mr = pd ? ibv_reg_mr(pd, message, sizeof(message), IBV_ACCESS_LOCAL_WRITE) : NULL;
	attr.send_cq = ibv_create_cq(verbs, 2, NULL, NULL, 0);
	attr.recv_cq = attr.send_cq;
	qp = mr && attr.send_cq ? ibv_create_qp(pd, &attr) : NULL;
	check(!qp, "make a QP");
	buffer.addr = (uintptr_t)message;
	buffer.lkey = mr->lkey;
}

/* Returns the id that the event is about. A request brings a new one. */
static struct ib_cm_id *await_event(enum ib_cm_event_type wanted)
{
	struct ib_cm_event *event;
	struct ib_cm_id *id;

	check(ib_cm_get_event(cm, &event), "get an event");
	if (event->event != wanted)
		errx(EXIT_FAILURE, "event %d came, not %d", event->event, wanted);
	id = event->cm_id;
	ib_cm_ack_event(event);
	return id;
}

/* The CM knows all that the QP needs. Both ends start at PSN 0. */
static void make_ready(struct ib_cm_id *id)
{
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr = { .qp_state = state };
		int mask;

		check(ib_cm_init_qp_attr(id, &attr, &mask), "get the QP's attributes");
		errno = ibv_modify_qp(qp, &attr, mask);
		check(errno, "modify the QP");
	}
}

static void await_completion(void)
{
	struct ibv_wc wc = { .status = IBV_WC_GENERAL_ERR };

	while (!ibv_poll_cq(qp->send_cq, 1, &wc))
		;
	if (wc.status)
		errx(EXIT_FAILURE, "%s", ibv_wc_status_str(wc.status));
}

static void serve(struct ib_cm_id *listener)
{
	struct ibv_recv_wr receive = { .sg_list = &buffer, .num_sge = 1 }, *bad;
	struct ib_cm_rep_param reply = { .qp_num = qp->qp_num };
	struct ib_cm_id *id;

	/* Service ids are in network byte order. */
	check(ib_cm_listen(listener, htobe64(SERVICE_ID), 0), "listen");
	puts("listening");
	id = await_event(IB_CM_REQ_RECEIVED);
	make_ready(id);
	check(ibv_post_recv(qp, &receive, &bad), "post a receive");
	check(ib_cm_send_rep(id, &reply), "reply");
	await_event(IB_CM_RTU_RECEIVED);

	await_completion();
	printf("received: %.*s\n", (int)sizeof(message), message);
	await_event(IB_CM_DREQ_RECEIVED);
	check(ib_cm_send_drep(id, NULL, 0), "confirm the end");
}

static void call(struct ib_cm_id *id, const char *own_gid, const char *peer_gid, int peer_lid)
{
	struct ibv_send_wr send = {
		.sg_list = &buffer,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	}, *bad;
	struct ibv_sa_path_rec path = {
		.dlid = htobe16(peer_lid),
		.pkey = htobe16(0xffff),
		.mtu = IBV_MTU_1024,
		.packet_life_time = LIFE_TIME,
	};
	struct ib_cm_req_param request = {
		.service_id = htobe64(SERVICE_ID),
		.primary_path = &path,
		.qp_type = IBV_QPT_RC,
		.qp_num = qp->qp_num,
		.local_cm_response_timeout = RESPONSE_TIME,
		.remote_cm_response_timeout = RESPONSE_TIME,
		.max_cm_retries = 3,
		.retry_count = 7,
	};
	struct ibv_port_attr port;

	if (inet_pton(AF_INET6, own_gid, &path.sgid) != 1 ||
	    inet_pton(AF_INET6, peer_gid, &path.dgid) != 1)
		errx(EXIT_FAILURE, "a GID looks like fe80::1 or ::ffff:192.0.2.1");
	check(ibv_query_port(verbs, 1, &port), "query the port");
	path.slid = htobe16(port.lid);

	check(ib_cm_send_req(id, &request), "send the request");
	await_event(IB_CM_REP_RECEIVED);
	make_ready(id);
	check(ib_cm_send_rtu(id, NULL, 0), "confirm the connection");

	strcpy(message, "hello");
	check(ibv_post_send(qp, &send, &bad), "send");
	await_completion();
	check(ib_cm_send_dreq(id, NULL, 0), "disconnect");
	await_event(IB_CM_DREP_RECEIVED);
}

int main(int argc, char **argv)
{
	struct ib_cm_id *id;

	if (argc != 2 && argc != 4 && argc != 5)
		errx(EXIT_FAILURE, "usage: cm_hello DEVICE [OWN_GID PEER_GID [PEER_LID]]");
	setlinebuf(stdout);
	open_adapter(argv[1]);
	check(ib_cm_create_id(cm, &id, NULL), "make an id");
	if (argc == 2)
		serve(id);
	else
		call(id, argv[2], argv[3], argc == 5 ? atoi(argv[4]) : 0);
	return EXIT_SUCCESS;
}
