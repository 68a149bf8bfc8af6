// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* rdma_cm as the kernel's protocols and rdma_ucm use it, where lockdep and KASAN watch. */

#include <kunit/test.h>

#include "softhca/netdev.h"
#include "ucma/ucma.h"

#define PATIENCE	(20 * HZ)
#define EVENT(name)	BIT(RDMA_CM_EVENT_##name)

/* What one id's handler does, and has seen. */
struct party {
	struct fixture *fixture;
	struct rdma_cm_id *id;
	unsigned long seen;
	/* The events at which the handler has its id destroyed. */
	unsigned long fatal;
	char refusal[8];
};

struct fixture {
	struct ib_device *ibdev;
	struct ib_pd *pd;
	struct ib_cq *cq;
	wait_queue_head_t wait;
	struct party listener, server, client;
	bool refuse;
};

static struct sockaddr_in service;

static int create_qp(struct party *party)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.send_cq = party->fixture->cq,
		.recv_cq = party->fixture->cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1 },
	};

	return rdma_create_qp(party->id, party->fixture->pd, &init);
}

static int answer(struct party *server, struct rdma_cm_id *id)
{
	if (server->fixture->refuse) {
		rdma_reject(id, "busy", 5, IB_CM_REJ_CONSUMER_DEFINED);
		return -ECONNREFUSED;
	}
	id->context = server;
	server->id = id;
	return create_qp(server) ?:
	       rdma_accept(id, &(struct rdma_conn_param){ .responder_resources = 3 });
}

static int react(struct party *party, struct rdma_cm_event *event)
{
	struct rdma_conn_param param = { .initiator_depth = 3 };
	const char *data;
	u8 length;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return create_qp(party) ?: rdma_resolve_route(party->id, 1000);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return rdma_set_min_rnr_timer(party->id, IB_RNR_TIMER_000_32) ?:
		       rdma_connect_locked(party->id, &param);
	case RDMA_CM_EVENT_REJECTED:
		data = rdma_consumer_reject_data(party->id, event, &length);
		strscpy(party->refusal, data ?: "none");
		return 0;
	case RDMA_CM_EVENT_DISCONNECTED:
		return rdma_disconnect(party->id);
	default:
		return 0;
	}
}

static void drop_qp(struct party *party)
{
	if (party->id->qp)
		rdma_destroy_qp(party->id);
}

static int handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct party *party = id->context;
	int verdict;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return answer(&party->fixture->server, id);
	verdict = party->fatal & BIT(event->event) ? 1 : react(party, event);
	if (verdict) {
		drop_qp(party);
		party->id = NULL;
	}
	set_bit(event->event, &party->seen);
	wake_up(&party->fixture->wait);
	return verdict;
}

#define AWAIT(test, party, name) \
	KUNIT_ASSERT_TRUE(test, wait_event_timeout((party)->fixture->wait, \
						   (party)->seen & EVENT(name), PATIENCE))

static void create_id(struct kunit *test, struct party *party)
{
	party->id = rdma_create_id(&init_net, handler, party, RDMA_PS_TCP, IB_QPT_RC);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, party->id);
}

static void start_listening(struct kunit *test, struct party *party)
{
	create_id(test, party);
	KUNIT_ASSERT_EQ(test, rdma_bind_addr(party->id, (struct sockaddr *)&service), 0);
	KUNIT_ASSERT_EQ(test, rdma_listen(party->id, 1), 0);
}

static void start_connecting(struct kunit *test, struct party *party)
{
	create_id(test, party);
	KUNIT_ASSERT_EQ(test, rdma_resolve_addr(party->id, NULL, (void *)&service, 1000), 0);
}

static void establish(struct kunit *test, struct fixture *f)
{
	start_listening(test, &f->listener);
	start_connecting(test, &f->client);
	AWAIT(test, &f->client, ESTABLISHED);
	AWAIT(test, &f->server, ESTABLISHED);
}

static struct ib_qp_attr attr_of(struct kunit *test, struct party *party)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	KUNIT_ASSERT_EQ(test, ib_query_qp(party->id->qp, &attr, ~0, &init), 0);
	return attr;
}

static void qps_follow_their_connection(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct ib_qp_attr attr;

	establish(test, f);
	attr = attr_of(test, &f->client);
	KUNIT_EXPECT_EQ(test, attr.qp_state, IB_QPS_RTS);
	KUNIT_EXPECT_EQ(test, attr.dest_qp_num, f->server.id->qp->qp_num);
	KUNIT_EXPECT_EQ(test, attr.min_rnr_timer, IB_RNR_TIMER_000_32);
	KUNIT_EXPECT_EQ(test, attr.max_rd_atomic, 3);
	KUNIT_EXPECT_EQ(test, attr.sq_psn, attr_of(test, &f->server).rq_psn);
	KUNIT_EXPECT_TRUE(test, attr_of(test, &f->server).qp_access_flags & IB_ACCESS_REMOTE_READ);
	KUNIT_EXPECT_NOT_NULL(test, f->server.id->route.path_rec);
	KUNIT_EXPECT_EQ(test, rdma_notify(f->server.id, IB_EVENT_COMM_EST), -EISCONN);

	KUNIT_EXPECT_EQ(test, rdma_disconnect(f->client.id), 0);
	AWAIT(test, &f->server, DISCONNECTED);
	AWAIT(test, &f->client, TIMEWAIT_EXIT);
	KUNIT_EXPECT_EQ(test, attr_of(test, &f->server).qp_state, IB_QPS_ERR);
}

static void a_handler_can_refuse_a_request(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->refuse = true;
	start_listening(test, &f->listener);
	start_connecting(test, &f->client);
	AWAIT(test, &f->client, REJECTED);
	KUNIT_EXPECT_STREQ(test, f->client.refusal, "busy");
	KUNIT_EXPECT_EQ(test, attr_of(test, &f->client).qp_state, IB_QPS_ERR);
}

static void a_handler_can_destroy_its_id(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->client.fatal = EVENT(ROUTE_RESOLVED);
	start_connecting(test, &f->client);
	AWAIT(test, &f->client, ROUTE_RESOLVED);

	f->client.fatal = EVENT(ESTABLISHED);
	f->server.fatal = EVENT(DISCONNECTED);
	establish(test, f);
	AWAIT(test, &f->server, DISCONNECTED);
}

static void free_verbs(struct fixture *f)
{
	ib_destroy_cq(f->cq);
	ib_dealloc_pd(f->pd);
	f->pd = NULL;
}

static void removal_waits_for_the_kernels_ids(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->listener.fatal = EVENT(DEVICE_REMOVAL);
	f->server.fatal = EVENT(DEVICE_REMOVAL);
	establish(test, f);
	ib_unregister_device_queued(f->ibdev);
	AWAIT(test, &f->client, DEVICE_REMOVAL);
	AWAIT(test, &f->server, DEVICE_REMOVAL);

	/* The client's id still holds the device. */
	KUNIT_EXPECT_EQ(test, rdma_disconnect(f->client.id), 0);
	KUNIT_EXPECT_EQ(test, attr_of(test, &f->client).qp_state, IB_QPS_ERR);
	drop_qp(&f->client);
	free_verbs(f);
}

static u32 next_event(struct kunit *test, struct file *filp, enum rdma_cm_event_type type)
{
	struct ucma_call call = { .filp = filp };

	KUNIT_ASSERT_EQ(test, ucma_get_event(filp->private_data, &call), 0);
	KUNIT_ASSERT_EQ(test, call.out.event.event, type);
	return call.out.event.id;
}

static void run(struct kunit *test, struct file *filp, u32 handle,
		int (*command)(struct ucma_id *id, struct ucma_call *call), struct ucma_call *call)
{
	struct ucma_id *id = ucma_id_lock(&ucma_ids, filp->private_data, handle);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, id);
	KUNIT_EXPECT_EQ(test, command(id, call), 0);
	ucma_id_unlock(id);
}

static u32 bound_user_id(struct kunit *test, struct file *filp, enum rdma_ucm_port_space ps)
{
	struct ucma_call call = { .in.create = { .uid = 1, .ps = ps } };

	KUNIT_ASSERT_EQ(test, ucma_create_id(filp->private_data, &call), 0);
	memcpy(&call.in.bind_ip.addr, &service, sizeof(service));
	run(test, filp, call.out.number, ucma_bind_ip, &call);
	return call.out.number;
}

static void a_process_is_cut_loose(struct kunit *test)
{
	struct file *filp = kunit_kzalloc(test, sizeof(*filp), GFP_KERNEL);
	struct ucma_call call = {};
	struct fixture *f = test->priv;
	struct sockaddr_in *group = (struct sockaddr_in *)&call.in.join_ip.addr;

	KUNIT_ASSERT_NOT_NULL(test, filp);
	KUNIT_ASSERT_EQ(test, ucma_fops.open(NULL, filp), 0);
	run(test, filp, bound_user_id(test, filp, RDMA_PS_TCP), ucma_listen, &call);
	start_connecting(test, &f->client);
	call.in.accept.uid = 2;
	call.in.accept.conn_param = (struct rdma_ucm_conn_param){ .qp_num = 9, .valid = 1 };
	run(test, filp, next_event(test, filp, RDMA_CM_EVENT_CONNECT_REQUEST), ucma_accept, &call);
	next_event(test, filp, RDMA_CM_EVENT_ESTABLISHED);

	*group = (struct sockaddr_in){ AF_INET, 0, { htonl(0xef010203) } };
	run(test, filp, bound_user_id(test, filp, RDMA_PS_UDP), ucma_join_ip, &call);
	next_event(test, filp, RDMA_CM_EVENT_MULTICAST_JOIN);

	ib_unregister_device_queued(f->ibdev);
	AWAIT(test, &f->client, DEVICE_REMOVAL);
	drop_qp(&f->client);
	free_verbs(f);
	rdma_destroy_id(f->client.id);
	f->client.id = NULL;
	ib_unregister_device(f->ibdev);
	next_event(test, filp, RDMA_CM_EVENT_DEVICE_REMOVAL);
	ucma_fops.release(NULL, filp);
}

static int set_up(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	struct net_device *lo = init_net.loopback_dev;

	KUNIT_ASSERT_NOT_NULL(test, f);
	service = (struct sockaddr_in){ AF_INET, htons(7000), { htonl(INADDR_LOOPBACK) } };
	init_waitqueue_head(&f->wait);
	f->listener.fixture = f;
	f->server.fixture = f;
	f->client.fixture = f;

	rtnl_lock();
	KUNIT_EXPECT_EQ(test, dev_open(lo, NULL), 0);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, shca_roce_adapter_add("cma0", lo), 0);
	f->ibdev = ib_device_get_by_netdev(lo, RDMA_DRIVER_UNKNOWN);
	KUNIT_ASSERT_NOT_NULL(test, f->ibdev);
	get_device(&f->ibdev->dev);
	ib_device_put(f->ibdev);
	f->pd = ib_alloc_pd(f->ibdev, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->pd);
	f->cq = ib_create_cq(f->ibdev, NULL, NULL, NULL, &(struct ib_cq_init_attr){ .cqe = 8 });
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->cq);
	test->priv = f;
	return 0;
}

static void end_party(struct party *party)
{
	if (party->id) {
		drop_qp(party);
		rdma_destroy_id(party->id);
	}
}

static void tear_down(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f)
		return;
	end_party(&f->listener);
	end_party(&f->client);
	end_party(&f->server);
	if (f->pd)
		free_verbs(f);
	ib_unregister_device(f->ibdev);
	put_device(&f->ibdev->dev);
}

static struct kunit_case cma_users_cases[] = {
	KUNIT_CASE(qps_follow_their_connection),
	KUNIT_CASE(a_handler_can_refuse_a_request),
	KUNIT_CASE(a_handler_can_destroy_its_id),
	KUNIT_CASE(removal_waits_for_the_kernels_ids),
	KUNIT_CASE(a_process_is_cut_loose),
	{}
};

static struct kunit_suite cma_users_suite = {
	.name = "cma_users",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cma_users_cases,
};

kunit_test_suite(cma_users_suite);
