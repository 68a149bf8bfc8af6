// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What our rdma_ucm does and the stock one does not. Argument: the type of the adapters. */

#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/ucma.h"

TEST(a_qp_reconnects_before_the_server_has_answered_its_disconnect)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT);
	uint32_t qpn = fresh_qpn();

	for (int round = 0; round < 20; round++) {
		struct id active = find_route(create(RDMA_PS_TCP), FAR, PORT);

		CHECK_EQ(connect_qp(active, qpn), 0);
		establish(active, listener);
		destroy(active);
		EXPECT(listener, DISCONNECTED, 0);
	}
}

/* The id goes without a word to its peer. */
static void crash(struct id id)
{
	test_shell("tc filter add block 1 matchall action drop");
	destroy(id);
	test_shell("tc filter del block 1");
}

TEST(a_client_that_has_forgotten_its_connection_connects_again)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT);
	struct id active = find_route(create(RDMA_PS_TCP), FAR, PORT);
	struct id again = find_route(create(RDMA_PS_TCP), FAR, PORT), old;
	uint32_t qpn = fresh_qpn();

	CHECK_EQ(connect_qp(active, qpn), 0);
	old = establish(active, listener);
	crash(active);
	CHECK(!has_event(listener.fd, 0));

	CHECK_EQ(connect_qp(again, qpn), 0);
	CHECK_EQ(EXPECT(listener, DISCONNECTED, 0).id, old.handle);
	destroy(old);
	establish(again, listener);
}

TEST(a_server_that_has_forgotten_its_connection_is_reached_again)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT);
	struct id old = call(RDMA_PS_TCP, FAR, PORT), passive = take_request(listener), again;
	uint32_t qpn = fresh_qpn();

	CHECK_EQ(accept_qp(passive, qpn), 0);
	EXPECT(old, CONNECT_RESPONSE, 0);
	CHECK_EQ(TELL(old, ACCEPT, accept), 0);
	EXPECT(passive, ESTABLISHED, 0);
	crash(passive);

	/* The first reply names a QP that the client still takes for connected. */
	again = call(RDMA_PS_TCP, FAR, PORT);
	passive = take_request(listener);
	CHECK_EQ(accept_qp(passive, qpn), 0);
	EXPECT(passive, REJECTED, STALE);
	destroy(passive);
	EXPECT(old, DISCONNECTED, 0);
	CHECK_EQ(accept_qp(take_request(listener), qpn), 0);
	EXPECT(again, CONNECT_RESPONSE, 0);
}

TEST(another_users_qp_cannot_be_named)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT);
	struct id active = find_route(create(RDMA_PS_TCP), FAR, PORT);
	uint32_t qpn = fresh_qpn();

	CHECK_EQ(connect_qp(active, qpn), 0);
	establish(active, listener);
	CHECK_EQ(setuid(NOBODY), 0);
	CHECK_EQ(connect_qp(find_route(create(RDMA_PS_TCP), FAR, PORT), qpn), EADDRINUSE);
}

TEST(a_loopback_listener_hears_only_loopback)
{
	struct id listener = listen_on(RDMA_PS_TCP, "127.0.0.1", PORT), passive;
	struct rdma_ucm_query_addr_resp names;

	EXPECT(call(RDMA_PS_TCP, FAR, PORT), REJECTED, NO_LISTENER);
	establish(call(RDMA_PS_TCP, "0.0.0.0", PORT), listener);
	passive = establish(call(RDMA_PS_TCP, "127.0.0.1", PORT), listener);
	names = query(passive, RDMA_USER_CM_QUERY_ADDR);
	check_address(&names.src_addr, "127.0.0.1", PORT);
	listener = listen_on(RDMA_PS_TCP, "::1", PORT);
	establish(call(RDMA_PS_TCP, "::1", PORT), listener);
}

static struct __kernel_sockaddr_storage gid_address(const char *text, uint64_t sid)
{
	struct sockaddr_ib ib = { AF_IB, 0xffff, .sid = htobe64(sid), .sid_mask = UINT64_MAX };
	struct __kernel_sockaddr_storage any = {};

	CHECK(inet_pton(AF_INET6, text, &ib.gid));
	memcpy(&any, &ib, sizeof(ib));
	return any;
}

static void find_route_by_gid(struct id id, uint64_t sid)
{
	CHECK_EQ(TELL(id, RESOLVE_ADDR, resolve_addr, .timeout_ms = PATIENCE_MS,
		      .dst_size = sizeof(struct sockaddr_ib),
		      .dst_addr = gid_address("::ffff:" FAR, sid)), 0);
	EXPECT(id, ADDR_RESOLVED, 0);
	CHECK_EQ(TELL(id, RESOLVE_ROUTE, resolve_route, .timeout_ms = PATIENCE_MS), 0);
	EXPECT(id, ROUTE_RESOLVED, 0);
}

TEST(af_ib_names_gids_and_has_no_header)
{
	struct id listener = create(RDMA_PS_IB), active = create(RDMA_PS_IB), passive = listener;
	struct rdma_ucm_conn_param request = param_of('q', 92, 1);
	uint16_t size = sizeof(struct sockaddr_ib);
	uint64_t sid = RDMA_PS_TCP << 16 | PORT;
	struct rdma_ucm_query_addr_resp names;
	struct rdma_ucm_event_resp event;

	CHECK_EQ(TELL(listener, BIND, bind, .addr_size = size,
		      .addr = gid_address("::", 1ULL << 40)), EPROTONOSUPPORT);
	CHECK_EQ(TELL(listener, BIND, bind, .addr_size = size, .addr = gid_address("::", sid)), 0);
	CHECK_EQ(TELL(listener, LISTEN, listen), 0);
	CHECK_EQ(bind_to(create(RDMA_PS_TCP), FAR, PORT), EADDRNOTAVAIL);

	find_route_by_gid(active, sid);
	CHECK_EQ(TELL(active, CONNECT, connect, .conn_param = request), 0);
	event = EXPECT(listener, CONNECT_REQUEST, 0);
	check_param(&event.param.conn, &request);
	passive.handle = event.id;
	names = query(passive, RDMA_USER_CM_QUERY_ADDR);
	CHECK_EQ(names.dst_size, size);
	CHECK_EQ(be64toh(((struct sockaddr_ib *)&names.src_addr)->sid), sid);
	check_gid(&((struct sockaddr_ib *)&names.dst_addr)->gid, "::ffff:" NEAR);

	/* Without a header one can be made up, but only a true one is believed. */
	destroy(listener);
	listener = listen_on(RDMA_PS_TCP, FAR, PORT);
	for (int host = 9; host > 0; host -= 8) {
		uint8_t header[36] = { 0, 0x40, [16] = 192, 0, 2, host, [32] = 192, 0, 2, 2 };

		active = create(RDMA_PS_TCP);
		memcpy(request.private_data, header, sizeof(header));
		request.qp_num = fresh_qpn();
		find_route_by_gid(active, sid);
		CHECK_EQ(TELL(active, CONNECT, connect, .conn_param = request), 0);
		if (host == 1)
			establish(active, listener);
		else
			EXPECT(active, REJECTED, NO_LISTENER);
	}
}

TEST(a_new_mac_address_is_reported_once)
{
	struct id id, other = listen_on(RDMA_PS_TCP, NEAR, PORT);

	add_solo_adapter();
	id = listen_on(RDMA_PS_TCP, SOLO, PORT);
	test_shell("ip link set solo address 02:00:00:00:%02x:%02x", getpid() >> 8 & 255,
		   getpid() & 255);
	EXPECT(id, ADDR_CHANGE, 0);
	test_shell("rdma link delete solo0");
	EXPECT(id, DEVICE_REMOVAL, 0);
	CHECK(!has_event(other.fd, 0));
}

TEST(an_id_has_limits)
{
	struct id id = create(RDMA_PS_UDP);
	uint32_t handle;

	for (int i = 0; i < LIMIT; i++)
		CHECK_EQ(resolve(id, SOLO, PORT, 1000), 0);
	CHECK_EQ(resolve(id, SOLO, PORT, 1000), ENOBUFS);
	EXPECT(id, ADDR_ERROR, -ENODEV);
	CHECK_EQ(resolve(id, NEAR, PORT, 1000), 0);

	CHECK_EQ(join(id, NEAR, 0, &handle), EINVAL);
	CHECK_EQ(join(id, "ff0e::1", 0, &handle), EINVAL);
	for (int i = 0; i < LIMIT; i++)
		CHECK_EQ(join(id, GROUP, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, &handle), 0);
	CHECK_EQ(join(id, GROUP, 0, &handle), ENOBUFS);
}

static int channels[2];
static atomic_bool stop;

/* Any of these may fail; the kernel must only stay sound. */
static void *meddle(void *seed)
{
	unsigned int state = (uintptr_t)seed;
	struct rdma_ucm_event_resp event;
	uint32_t number;

	while (!stop) {
		int side = rand_r(&state) % 2;
		struct id id = { channels[side], rand_r(&state) % 12 };

		switch (rand_r(&state) % 9) {
		case 0:
			id = create_on(id.fd, side ? RDMA_PS_TCP : RDMA_PS_UDP, 0);
			if (id.handle >= 12)
				ASK(id, DESTROY_ID, destroy_id, number);
			break;
		case 1:
			ASK(id, DESTROY_ID, destroy_id, number);
			break;
		case 2:
			migrate(&id, channels[!side], &number);
			break;
		case 3:
			if (!bind_to(id, side ? SOLO : "0.0.0.0", PORT))
				TELL(id, LISTEN, listen);
			break;
		case 4:
		case 5:
			resolve(id, SOLO, PORT, 10);
			join(id, GROUP, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, &number);
			TELL(id, RESOLVE_ROUTE, resolve_route, .timeout_ms = 10);
			connect_qp(id, rand_r(&state));
			break;
		case 6:
			ASK(id, LEAVE_MCAST, destroy_id, number);
			TELL(id, DISCONNECT, disconnect);
			break;
		default:
			if (CALL(id.fd, GET_EVENT, get_event, sizeof(event), ADDRESS(event)))
				break;
			id.handle = event.id;
			if (event.event == CONNECT_REQUEST)
				accept_qp(id, rand_r(&state));
			else if (event.event == CONNECT_RESPONSE)
				TELL(id, ACCEPT, accept);
		}
	}
	return NULL;
}

TEST(threads_race_with_each_other_and_with_removal)
{
	pthread_t threads[3];
	struct id listener;

	channels[0] = open_channel();
	channels[1] = open_channel();
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, meddle, (void *)i), 0);
	for (int round = 0; round < 3; round++) {
		add_solo_adapter();
		usleep(200000);
		test_shell("rdma link delete solo0");
	}
	stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
	close(channels[0]);
	close(channels[1]);

	listener = listen_on(RDMA_PS_TCP, "0.0.0.0", PORT);
	CHECK_EQ(listener.handle, 0);
	establish(call(RDMA_PS_TCP, FAR, PORT), listener);
}
