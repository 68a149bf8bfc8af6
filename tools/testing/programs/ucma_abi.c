// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * rdma_ucm, as both cores have it; where the stock one differs, the test says so.
 * Arguments: the type of the adapters, and the core, "ours" or "stock".
 */

#include <endian.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "lib/ucma.h"

struct paths {
	uint32_t count, reserved;
	struct ib_path_rec_data data[2];
};

/* Bytes of a PathRecord. */
enum { PATH_DGID = 8, PATH_TCLASS = 48, PATH_MTU = 54 };

static bool ours(void)
{
	return !strcmp(test_arg(1), "ours");
}

static uint16_t port_of(struct id id)
{
	struct rdma_ucm_query_addr_resp names = query(id, RDMA_USER_CM_QUERY_ADDR);

	return ntohs(((struct sockaddr_in *)&names.src_addr)->sin_port);
}

static struct ib_uverbs_qp_attr qp_attr(struct id id, uint32_t state)
{
	struct ib_uverbs_qp_attr attr;

	CHECK_EQ(ASK(id, INIT_QP_ATTR, init_qp_attr, attr, .qp_state = state), 0);
	return attr;
}

TEST(commands_are_checked)
{
	struct id id = create(RDMA_PS_TCP), stranger = { open_channel(), id.handle };
	struct rdma_ucm_cmd_hdr hdr = { .cmd = RDMA_USER_CM_CMD_LISTEN, .in = 8 };
	struct rdma_ucm_event_resp event;
	struct ib_uverbs_qp_attr attr;
	uint32_t handle;
	int status;

	CHECK_ERRNO(write(id.fd, &hdr, sizeof(hdr) - 1), EINVAL);
	CHECK_ERRNO(write(id.fd, &hdr, sizeof(hdr)), EINVAL);
	CHECK_EQ(ucma_write(id.fd, RDMA_USER_CM_CMD_JOIN_MCAST + 1, "", 0, 0), EINVAL);
	CHECK_EQ(ucma_write(id.fd, RDMA_USER_CM_CMD_GET_OPTION, "", 0, 0), ENOSYS);
	CHECK_EQ(ucma_write(id.fd, RDMA_USER_CM_CMD_CONNECT, "", 1, 0), EINVAL);
	CHECK_EQ(CALL(id.fd, CREATE_ID, create_id, 3, .ps = RDMA_PS_TCP), ENOSPC);
	CHECK_EQ(CALL(id.fd, CREATE_ID, create_id, 4, .response = ADDRESS(handle), .ps = 7),
		 EINVAL);
	CHECK_EQ(CALL(id.fd, CREATE_ID, create_id, 4, .response = BAD_ADDRESS, .ps = RDMA_PS_TCP),
		 EFAULT);
	CHECK_EQ(CALL(id.fd, LISTEN, listen, 0, .id = UINT32_MAX), ENOENT);
	CHECK_EQ(TELL(stranger, LISTEN, listen), EINVAL);
	CHECK_EQ(ASK(stranger, DESTROY_ID, destroy_id, handle), EINVAL);
	CHECK_EQ(ASK(id, QUERY, query, event, .option = 3), ENOSYS);
	CHECK_EQ(ASK(id, QUERY, query, handle), ENOSPC);
	CHECK_EQ(CALL(id.fd, GET_EVENT, get_event, sizeof(event), ADDRESS(event)), EAGAIN);

	/* An idle id allows none of these. */
	CHECK_EQ(TELL(id, RESOLVE_ROUTE, resolve_route, .timeout_ms = 1), EINVAL);
	CHECK_EQ(connect_qp(id, 2), EINVAL);
	CHECK_EQ(accept_qp(id, 2), EINVAL);
	CHECK_EQ(TELL(id, REJECT, reject), EINVAL);
	CHECK_EQ(TELL(id, NOTIFY, notify), EINVAL);
	CHECK_EQ(TELL(id, DISCONNECT, disconnect), EINVAL);
	CHECK_EQ(ASK(id, INIT_QP_ATTR, init_qp_attr, attr, .qp_state = QPS_INIT), EINVAL);
	CHECK_EQ(join(id, GROUP, 0, &handle), EINVAL);

	if (!fork())
		_exit(TELL(id, LISTEN, listen));
	CHECK(wait(&status) > 0);
	CHECK_EQ(WEXITSTATUS(status), EACCES);

	/* A bad address loses no event. */
	CHECK_EQ(resolve(id, NEAR, PORT, PATIENCE_MS), 0);
	CHECK(has_event(id.fd, PATIENCE_MS));
	CHECK_EQ(CALL(id.fd, GET_EVENT, get_event, sizeof(event), BAD_ADDRESS), EFAULT);
	CHECK_EQ(EXPECT(id, ADDR_RESOLVED, 0).uid, CREATED_UID);
	CHECK_EQ(destroy(id), 1);
	CHECK_EQ(TELL(id, LISTEN, listen), ENOENT);
}

TEST(addresses_are_checked)
{
	struct id id = create(RDMA_PS_TCP);

	CHECK_EQ(TELL(id, BIND, bind, .addr_size = 17, .addr = address(NEAR, 0)), EINVAL);
	CHECK_EQ(TELL(id, BIND, bind, .addr_size = 16, .addr.ss_family = AF_UNIX), EINVAL);
	CHECK_EQ(TELL(id, BIND_IP, bind_ip, .addr.sin6_family = AF_IB), EINVAL);
	CHECK_EQ(bind_to(id, "192.0.2.77", 0), EADDRNOTAVAIL);
	CHECK_EQ(bind_to(create(RDMA_PS_TCP), SOLO, 0), ENODEV);
	CHECK_EQ(bind_to(create(RDMA_PS_TCP), "fe80::1", 0), EINVAL);
	CHECK_EQ(bind_to(create(RDMA_PS_IPOIB), NEAR, 0), EINVAL);
	CHECK_EQ(bind_to(id, NEAR, 0), 0);
	CHECK_EQ(bind_to(id, NEAR, 0), EINVAL);
	CHECK_EQ(resolve(id, "2001:db8::2", PORT, 1000), EINVAL);

	CHECK_EQ(resolve(create(RDMA_PS_TCP), "203.0.113.1", PORT, 1000), ENETUNREACH);
	id = create(RDMA_PS_TCP);
	CHECK_EQ(resolve(id, SOLO, PORT, 1000), 0);
	EXPECT(id, ADDR_ERROR, -ENODEV);
}

TEST(a_silent_neighbour_times_out_and_the_id_can_try_another)
{
	struct id id = create(RDMA_PS_TCP);
	int64_t start = test_now_ms();

	CHECK_EQ(resolve(id, "192.0.2.77", PORT, 200), 0);
	EXPECT(id, ADDR_ERROR, -ETIMEDOUT);
	CHECK(test_now_ms() - start >= 190);
	CHECK_EQ(query(id, RDMA_USER_CM_QUERY_ADDR).node_guid, 0);
	find_route(id, NEAR, PORT);

	/* A neighbour that turns up ends the wait, and so does destroying the id. */
	id = create(RDMA_PS_TCP);
	CHECK_EQ(resolve(id, "192.0.2.78", PORT, 10 * PATIENCE_MS), 0);
	test_shell("ip neigh replace 192.0.2.78 lladdr 02:00:00:00:00:78 dev va");
	EXPECT(id, ADDR_RESOLVED, 0);
	test_shell("ip neigh del 192.0.2.78 dev va");
	id = create(RDMA_PS_TCP);
	CHECK_EQ(resolve(id, "192.0.2.79", PORT, 10 * PATIENCE_MS), 0);
	CHECK_EQ(destroy(id), 0);
}

TEST(a_port_has_one_owner)
{
	struct id first = listen_on(RDMA_PS_TCP, NEAR, PORT), id = create(RDMA_PS_TCP);

	CHECK_EQ(bind_to(id, NEAR, PORT), EADDRINUSE);
	CHECK_EQ(bind_to(id, "0.0.0.0", PORT), EADDRNOTAVAIL);
	CHECK_EQ(bind_to(create(RDMA_PS_TCP), "::", PORT), EADDRNOTAVAIL);
	listen_on(RDMA_PS_TCP, FAR, PORT);
	listen_on(RDMA_PS_UDP, NEAR, PORT);
	listen_on(RDMA_PS_IB, NEAR, PORT);
	destroy(first);
	CHECK_EQ(bind_to(id, NEAR, PORT), 0);

	/* A listener that was not bound gets any address and a spare port. */
	id = create(RDMA_PS_TCP);
	CHECK_EQ(TELL(id, LISTEN, listen), 0);
	CHECK(port_of(id) >= 32768);
	establish(call(RDMA_PS_TCP, FAR, port_of(id)), id);

	CHECK_EQ(bind_to(create(RDMA_PS_TCP), NEAR, 1023), 0);
	CHECK_EQ(setuid(NOBODY), 0);
	CHECK_EQ(bind_to(create(RDMA_PS_TCP), FAR, 1023), EACCES);
}

TEST(reuseaddr_shares_a_port_until_one_listens)
{
	struct id a = create(RDMA_PS_TCP), b = create(RDMA_PS_TCP), c = create(RDMA_PS_TCP);

	CHECK_EQ(SET_OPTION(a, REUSEADDR, char, 1), EINVAL);
	CHECK_EQ(SET_OPTION(a, REUSEADDR, int, 1), 0);
	CHECK_EQ(SET_OPTION(b, REUSEADDR, int, 1), 0);
	CHECK_EQ(bind_to(a, NEAR, PORT), 0);
	CHECK_EQ(bind_to(b, NEAR, PORT), 0);
	CHECK_EQ(bind_to(c, NEAR, PORT), EADDRINUSE);
	CHECK_EQ(SET_OPTION(a, REUSEADDR, int, 0), EINVAL);
	CHECK_EQ(TELL(a, LISTEN, listen), EADDRINUSE);
	destroy(b);
	CHECK_EQ(TELL(a, LISTEN, listen), 0);
	CHECK_EQ(SET_OPTION(c, REUSEADDR, int, 1), 0);
	CHECK_EQ(bind_to(c, NEAR, PORT), EADDRINUSE);
}

TEST(afonly_keeps_ipv4_from_an_ipv6_wildcard)
{
	struct id both = listen_on(RDMA_PS_TCP, "::", PORT), only = create(RDMA_PS_TCP);
	struct rdma_ucm_query_addr_resp names;

	names = query(establish(call(RDMA_PS_TCP, FAR, PORT), both), RDMA_USER_CM_QUERY_ADDR);
	check_address(&names.src_addr, FAR, PORT);
	CHECK_EQ(SET_OPTION(both, AFONLY, int, 1), EINVAL);
	destroy(both);

	CHECK_EQ(SET_OPTION(only, AFONLY, int, 1), 0);
	CHECK_EQ(bind_to(only, "::", PORT), 0);
	CHECK_EQ(TELL(only, LISTEN, listen), 0);
	EXPECT(call(RDMA_PS_TCP, FAR, PORT), REJECTED, ours() ? NO_LISTENER : BY_CONSUMER);
	both = listen_on(RDMA_PS_TCP, "0.0.0.0", PORT);
	establish(call(RDMA_PS_TCP, FAR, PORT), both);
}

TEST(a_connection_carries_all_that_is_checked)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT), passive = listener;
	struct id active = find_route(create(RDMA_PS_TCP), FAR, PORT);
	struct rdma_ucm_conn_param request = param_of('q', 56, 2), reply = param_of('p', 196, 5);
	struct rdma_ucm_query_addr_resp names;
	struct rdma_ucm_event_resp event;

	CHECK_EQ(TELL(active, CONNECT, connect, .conn_param = param_of('q', 57, 2)), EINVAL);
	CHECK_EQ(TELL(active, CONNECT, connect, .conn_param = request, .ece = { 0xabcdef, 9 }), 0);
	event = EXPECT(listener, CONNECT_REQUEST, 0);
	passive.handle = event.id;
	CHECK(event.uid == CREATED_UID && event.id != listener.handle);
	check_param(&event.param.conn, &request);
	CHECK_EQ(event.param.conn.retry_count, 7);
	CHECK(event.ece.vendor_id == 0xabcdef && event.ece.attr_mod == 9);

	names = query(passive, RDMA_USER_CM_QUERY_ADDR);
	check_address(&names.src_addr, FAR, PORT);
	check_address(&names.dst_addr, NEAR, port_of(active));
	CHECK_EQ(names.node_guid, query(listener, RDMA_USER_CM_QUERY_ADDR).node_guid);
	CHECK(names.ibdev_index != query(active, RDMA_USER_CM_QUERY_ADDR).ibdev_index);
	names = query(passive, RDMA_USER_CM_QUERY_GID);
	check_gid(&((struct sockaddr_ib *)&names.dst_addr)->gid, "::ffff:" NEAR);
	CHECK_EQ(be64toh(((struct sockaddr_ib *)&names.src_addr)->sid), RDMA_PS_TCP << 16 | PORT);

	CHECK_EQ(TELL(passive, ACCEPT, accept, .uid = 5, .conn_param = reply,
		      .ece = { 0x123456, 4 }), 0);
	event = EXPECT(active, CONNECT_RESPONSE, 0);
	check_param(&event.param.conn, &reply);
	CHECK_EQ(event.ece.attr_mod, 4);
	CHECK_EQ(event.ece.vendor_id, 0x123456);
	CHECK_EQ(qp_attr(active, QPS_RTR).dest_qp_num, reply.qp_num);
	CHECK_EQ(qp_attr(active, QPS_RTR).rq_psn, qp_attr(passive, QPS_RTS).sq_psn);
	CHECK_EQ(qp_attr(passive, QPS_RTR).rq_psn, qp_attr(active, QPS_RTS).sq_psn);
	CHECK_EQ(qp_attr(passive, QPS_RTR).path_mtu, 3);

	/* Data that comes before the RTU does as well. */
	CHECK_EQ(TELL(passive, NOTIFY, notify, .event = 4), 0);
	CHECK_EQ(EXPECT(passive, ESTABLISHED, 0).uid, 5);
	CHECK_EQ(TELL(active, ACCEPT, accept), 0);

	CHECK_EQ(TELL(active, DISCONNECT, disconnect), 0);
	EXPECT(passive, DISCONNECTED, 0);
	CHECK_EQ(TELL(passive, DISCONNECT, disconnect), 0);
	EXPECT(active, DISCONNECTED, 0);
	EXPECT(active, TIMEWAIT_EXIT, 0);
	CHECK_EQ(destroy(active), 5);
	CHECK_EQ(destroy(listener), 1);
}

TEST(the_older_commands_are_checked)
{
	struct __kernel_sockaddr_storage far = address(FAR, PORT);
	struct id listener = create(RDMA_PS_TCP), active = create(RDMA_PS_TCP);
	struct rdma_ucm_connect connect = {
		.id = active.handle, .conn_param = param_of('q', 0, 1), .ece = { 1, 1 }
	};
	struct rdma_ucm_query_route_resp route;
	struct rdma_ucm_event_resp event;
	struct sockaddr_in6 addr;

	memcpy(&addr, &far, sizeof(addr));
	CHECK_EQ(TELL(listener, BIND_IP, bind_ip, .addr = addr), 0);
	CHECK_EQ(TELL(listener, LISTEN, listen), 0);
	CHECK_EQ(TELL(active, RESOLVE_IP, resolve_ip, .dst_addr = addr,
		      .timeout_ms = PATIENCE_MS), 0);
	CHECK(has_event(active.fd, PATIENCE_MS));
	memset(&event, 0xee, sizeof(event));
	CHECK_EQ(CALL(active.fd, GET_EVENT, get_event, sizeof(event) - 13, ADDRESS(event)), ENOSPC);
	CHECK_EQ(CALL(active.fd, GET_EVENT, get_event, sizeof(event) - 12, ADDRESS(event)), 0);
	CHECK(event.event == ADDR_RESOLVED && event.reserved == 0xeeeeeeee);

	route.ibdev_index = 1234;
	CHECK_EQ(CALL(active.fd, QUERY_ROUTE, query, sizeof(route) - 8, .id = active.handle,
		      .response = ADDRESS(route)), 0);
	CHECK(route.ibdev_index == 1234 && route.num_paths == 0 && route.port_num == 1);
	check_gid(route.ib_route[0].dgid, "::ffff:" FAR);
	CHECK_EQ(route.ib_route[0].pkey, 0xffff);
	CHECK_EQ(TELL(active, RESOLVE_ROUTE, resolve_route), EINVAL);
	CHECK_EQ(TELL(active, RESOLVE_ROUTE, resolve_route, .timeout_ms = 1000), 0);
	EXPECT(active, ROUTE_RESOLVED, 0);
	CHECK_EQ(ASK(active, QUERY_ROUTE, query, route), 0);
	CHECK(route.num_paths == 1 && route.ib_route[0].mtu == 3);
	check_address(&route.dst_addr, FAR, PORT);

	CHECK_EQ(ucma_write(active.fd, RDMA_USER_CM_CMD_CONNECT, &connect, sizeof(connect) - 8, 0),
		 0);
	CHECK_EQ(EXPECT(listener, CONNECT_REQUEST, 0).ece.vendor_id, 0);
}

TEST(a_rejection_says_why)
{
	struct id listener, active, passive;
	struct rdma_ucm_event_resp event;

	EXPECT(call(RDMA_PS_TCP, FAR, PORT), REJECTED, NO_LISTENER);
	listener = listen_on(RDMA_PS_TCP, FAR, PORT);
	EXPECT(call(RDMA_PS_TCP, NEAR, PORT), REJECTED, NO_LISTENER);

	active = call(RDMA_PS_TCP, FAR, PORT);
	passive = take_request(listener);
	CHECK_EQ(TELL(passive, REJECT, reject, .reason = NO_LISTENER), EINVAL);
	CHECK_EQ(TELL(passive, REJECT, reject, .private_data_len = 149), EINVAL);
	CHECK_EQ(TELL(passive, REJECT, reject, .private_data = "no", .private_data_len = 148), 0);
	event = EXPECT(active, REJECTED, BY_CONSUMER);
	CHECK_BYTES(event.param.conn.private_data, "no", 3);

	active = call(RDMA_PS_TCP, FAR, PORT);
	passive = take_request(listener);
	CHECK_EQ(TELL(passive, REJECT, reject, .reason = BAD_VENDOR_OPTION), 0);
	EXPECT(active, REJECTED, BAD_VENDOR_OPTION);

	/* A request that was never fetched goes with its listener. */
	active = call(RDMA_PS_TCP, FAR, PORT);
	CHECK(has_event(listener.fd, PATIENCE_MS));
	CHECK_EQ(destroy(listener), 2);
	EXPECT(active, REJECTED, BY_CONSUMER);
	CHECK(!has_event(listener.fd, 0));
}

TEST(the_ib_port_space_carries_the_type_of_qp)
{
	struct id any = create_on(open_channel(), RDMA_PS_IB, 0);
	struct id rc = listen_on(RDMA_PS_IB, FAR, PORT);
	struct id uc = find_route(create_on(open_channel(), RDMA_PS_IB, QPT_UC), FAR, PORT);

	CHECK_EQ(connect_qp(uc, fresh_qpn()), 0);
	EXPECT(uc, REJECTED, BY_CONSUMER);
	destroy(rc);

	CHECK_EQ(bind_to(any, FAR, PORT), 0);
	CHECK_EQ(TELL(any, LISTEN, listen), 0);
	uc = find_route(create_on(open_channel(), RDMA_PS_IB, QPT_UC), FAR, PORT);
	CHECK_EQ(connect_qp(uc, fresh_qpn()), 0);
	/* The state and the PSN: UC has neither timeout nor retries. */
	CHECK_EQ(qp_attr(establish(uc, any), QPS_RTS).qp_attr_mask, 1 | 1 << 16);
}

TEST(the_udp_port_space_finds_a_qp)
{
	struct id listener, active, passive;
	struct rdma_ucm_event_resp event;

	EXPECT(call(RDMA_PS_UDP, FAR, PORT), UNREACHABLE, SIDR_UNSUPPORTED);
	listener = listen_on(RDMA_PS_UDP, "0.0.0.0", PORT);
	active = find_route(create(RDMA_PS_UDP), FAR, PORT);
	CHECK_EQ(qp_attr(active, QPS_INIT).qkey, UDP_QKEY);
	CHECK_EQ(TELL(active, CONNECT, connect, .conn_param = param_of('q', 181, 0)), EINVAL);
	CHECK_EQ(TELL(active, CONNECT, connect, .conn_param = param_of('q', 180, 0)), 0);
	event = EXPECT(listener, CONNECT_REQUEST, 0);
	CHECK(event.param.ud.private_data_len == 180 && event.param.ud.private_data[179] == 'q');
	/* The stock core does not tell the way back. */
	if (ours())
		check_gid(event.param.ud.ah_attr.grh.dgid, "::ffff:" NEAR);

	CHECK_EQ(accept_qp(((struct id){ listener.fd, event.id }), 0x1234), 0);
	event = EXPECT(active, ESTABLISHED, 0);
	CHECK(event.param.ud.qp_num == 0x1234 && event.param.ud.qkey == UDP_QKEY);
	CHECK(event.param.ud.ah_attr.is_global && event.param.ud.ah_attr.port_num == 1);
	check_gid(event.param.ud.ah_attr.grh.dgid, "::ffff:" FAR);

	active = call(RDMA_PS_UDP, FAR, PORT);
	passive = take_request(listener);
	CHECK_EQ(TELL(passive, REJECT, reject), 0);
	EXPECT(active, UNREACHABLE, SIDR_REJECT);
}

TEST(tos_and_ack_timeout_reach_both_qps)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT), active = create(RDMA_PS_TCP);
	struct id passive, datagram = create(RDMA_PS_UDP);

	CHECK_EQ(SET_OPTION(active, TOS, int, 1), EINVAL);
	CHECK_EQ(SET_OPTION(datagram, ACK_TIMEOUT, uint8_t, 9), EINVAL);
	CHECK_EQ(TELL(active, SET_OPTION, set_option, .optname = 4), ENOSYS);
	CHECK_EQ(TELL(active, SET_OPTION, set_option, .level = 2), ENOSYS);
	CHECK_EQ(TELL(active, SET_OPTION, set_option, .optval = BAD_ADDRESS, .optlen = 1), EFAULT);
	CHECK_EQ(TELL(active, SET_OPTION, set_option, .optlen = UINT32_MAX), EINVAL);
	CHECK_EQ(SET_OPTION(active, ACK_TIMEOUT, uint8_t, 32), ours() ? EINVAL : 0);
	CHECK_EQ(SET_OPTION(active, ACK_TIMEOUT, uint8_t, 21), 0);
	CHECK_EQ(SET_OPTION(active, TOS, uint8_t, 0x68), 0);

	CHECK_EQ(connect_qp(find_route(active, FAR, PORT), fresh_qpn()), 0);
	passive = establish(active, listener);
	CHECK_EQ(qp_attr(active, QPS_RTR).ah_attr.grh.traffic_class, 0x68);
	CHECK_EQ(qp_attr(passive, QPS_RTR).ah_attr.grh.traffic_class, 0x68);
	CHECK_EQ(qp_attr(active, QPS_RTS).timeout, 21);
	CHECK_EQ(qp_attr(passive, QPS_RTS).timeout, 21);
}

static int set_path(struct id id, const struct ib_path_rec_data *data, uint32_t length)
{
	return TELL(id, SET_OPTION, set_option, .level = RDMA_OPTION_IB,
		    .optname = RDMA_OPTION_IB_PATH, .optval = ADDRESS(*data), .optlen = length);
}

TEST(a_given_path_replaces_the_route_query)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT), active = create(RDMA_PS_TCP);
	struct id model = find_route(create(RDMA_PS_TCP), FAR, PORT);
	struct paths paths = {};
	uint8_t *record = (uint8_t *)paths.data[0].path_rec;
	struct ib_uverbs_qp_attr attr;

	CHECK_EQ(ASK(model, QUERY, query, paths, .option = RDMA_USER_CM_QUERY_PATH), 0);
	CHECK_EQ(paths.count, 1);
	check_gid(record + PATH_DGID, "::ffff:" FAR);
	CHECK_EQ(record[PATH_MTU], 0x80 | 3);
	record[PATH_MTU] = 0x80 | 2;
	record[PATH_TCLASS] = 0x20;

	CHECK_EQ(set_path(active, paths.data, sizeof(*paths.data)), EINVAL);
	CHECK_EQ(resolve(active, FAR, PORT, PATIENCE_MS), 0);
	EXPECT(active, ADDR_RESOLVED, 0);
	CHECK_EQ(set_path(active, paths.data, sizeof(*paths.data) - 1), EINVAL);
	CHECK_EQ(set_path(active, paths.data + 1, sizeof(*paths.data)), EINVAL);
	if (ours()) {
		record[PATH_DGID + 15]++;
		CHECK_EQ(set_path(active, paths.data, sizeof(paths.data)), EINVAL);
		record[PATH_DGID + 15]--;
	}
	CHECK_EQ(set_path(active, paths.data, sizeof(paths.data)), 0);
	EXPECT(active, ROUTE_RESOLVED, 0);
	CHECK_EQ(connect_qp(active, fresh_qpn()), 0);
	attr = qp_attr(establish(active, listener), QPS_RTR);
	CHECK(attr.path_mtu == 2 && attr.ah_attr.grh.traffic_class == 0x20);
}

TEST(an_id_migrates_with_its_events)
{
	struct id listener = listen_on(RDMA_PS_TCP, FAR, PORT);
	struct id active = call(RDMA_PS_TCP, FAR, PORT), old = establish(active, listener);
	struct id passive = old, foreign = { STDIN_FILENO, old.handle }, closed = { 999, 0 };
	uint32_t reported;

	CHECK_EQ(migrate(&foreign, active.fd, &reported), EINVAL);
	CHECK_EQ(migrate(&closed, active.fd, &reported), ENOENT);
	destroy(active);
	CHECK(has_event(old.fd, PATIENCE_MS));
	CHECK_EQ(migrate(&passive, open_channel(), &reported), 0);
	CHECK_EQ(reported, 1);
	CHECK(!has_event(old.fd, 0));
	CHECK_EQ(TELL(old, DISCONNECT, disconnect), EINVAL);
	EXPECT(passive, DISCONNECTED, 0);
	CHECK_EQ(migrate(&passive, passive.fd, &reported), 0);
	CHECK_EQ(destroy(passive), 2);

	/* The stock core leaves the ids of waiting requests behind. */
	if (!ours())
		return;
	active = call(RDMA_PS_TCP, FAR, PORT);
	CHECK(has_event(old.fd, PATIENCE_MS));
	CHECK_EQ(migrate(&listener, passive.fd, &reported), 0);
	close(old.fd);
	establish(active, listener);
}

TEST(requests_beyond_the_backlog_are_repeated)
{
	struct id listener = create(RDMA_PS_TCP), first, second;

	CHECK_EQ(bind_to(listener, FAR, PORT), 0);
	CHECK_EQ(TELL(listener, LISTEN, listen, .backlog = 1), 0);
	first = call(RDMA_PS_TCP, FAR, PORT);
	CHECK(has_event(listener.fd, PATIENCE_MS));
	second = call(RDMA_PS_TCP, FAR, PORT);
	/* This answer comes after the second request has arrived, and no rejection does. */
	EXPECT(call(RDMA_PS_TCP, FAR, PORT + 1), REJECTED, NO_LISTENER);
	CHECK(!has_event(second.fd, 200));
	establish(first, listener);
	establish(second, listener);
}

TEST(a_killed_server_disconnects_and_frees_its_port_at_once)
{
	uint16_t port = PORT;
	struct id active, listener;
	int ready[2];
	pid_t server;

	CHECK_EQ(pipe(ready), 0);
	server = fork();
	if (!server) {
		listener = listen_on(RDMA_PS_TCP, FAR, port);
		close(ready[1]);
		CHECK_EQ(accept_qp(take_request(listener), fresh_qpn()), 0);
		EXPECT(listener, ESTABLISHED, 0);
		raise(SIGKILL);
	}
	close(ready[1]);
	CHECK_EQ(read(ready[0], &ready[1], 1), 0);
	active = call(RDMA_PS_TCP, FAR, port);
	EXPECT(active, CONNECT_RESPONSE, 0);
	CHECK_EQ(TELL(active, ACCEPT, accept), 0);
	EXPECT(active, DISCONNECTED, 0);
	CHECK_EQ(waitpid(server, NULL, 0), server);

	listener = listen_on(RDMA_PS_TCP, FAR, port);
	establish(call(RDMA_PS_TCP, FAR, port), listener);
}

static void join_group(struct id id, uint16_t flags, uint32_t *handle)
{
	struct rdma_ucm_event_resp event;

	CHECK_EQ(join(id, GROUP, flags, handle), 0);
	event = EXPECT(id, MULTICAST_JOIN, 0);
	CHECK(event.uid == 77 && event.id == *handle);
	CHECK(event.param.ud.qp_num == 0xffffff && event.param.ud.qkey == UDP_QKEY);
	check_gid(event.param.ud.ah_attr.grh.dgid, "::ffff:" GROUP);
}

TEST(a_full_member_is_reported_by_igmp_and_a_sender_is_not)
{
	struct id id = create(RDMA_PS_UDP), group = id, tcp = create(RDMA_PS_TCP);
	uint32_t reported;

	CHECK_EQ(bind_to(tcp, NEAR, 0), 0);
	CHECK_EQ(join(tcp, GROUP, 0, &group.handle), EINVAL);
	CHECK_EQ(bind_to(id, NEAR, 0), 0);
	CHECK_EQ(join(id, "0.0.0.0", 0, &group.handle), EINVAL);
	CHECK_EQ(join(id, GROUP, RDMA_MC_JOIN_FLAG_RESERVED, &group.handle), EINVAL);

	join_group(id, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, &group.handle);
	test_shell("! grep -q " GROUP_IN_PROC " /proc/net/igmp");
	CHECK_EQ(ASK(group, LEAVE_MCAST, destroy_id, reported), 0);
	CHECK_EQ(reported, 1);
	CHECK_EQ(ASK(group, LEAVE_MCAST, destroy_id, reported), ENOENT);

	/* Leaving takes the event that was not fetched along. */
	CHECK_EQ(join(id, GROUP, 0, &group.handle), 0);
	CHECK(has_event(id.fd, PATIENCE_MS));
	CHECK_EQ(ASK(((struct id){ tcp.fd, group.handle }), LEAVE_MCAST, destroy_id, reported),
		 EINVAL);
	CHECK_EQ(ASK(group, LEAVE_MCAST, destroy_id, reported), 0);
	CHECK(!reported && !has_event(id.fd, 0));

	join_group(id, RDMA_MC_JOIN_FLAG_FULLMEMBER, &group.handle);
	test_shell("grep -q " GROUP_IN_PROC " /proc/net/igmp");
	CHECK_EQ(destroy(id), 2);
	test_shell("! grep -q " GROUP_IN_PROC " /proc/net/igmp");
}

TEST(a_namespace_has_its_own_ports_and_addresses)
{
	struct id outer = listen_on(RDMA_PS_TCP, "0.0.0.0", PORT), inner;
	struct id active = create(RDMA_PS_TCP), late = create(RDMA_PS_TCP);

	CHECK_EQ(unshare(CLONE_NEWNET), 0);
	inner = listen_on(RDMA_PS_TCP, "0.0.0.0", PORT);
	CHECK_EQ(bind_to(create(RDMA_PS_TCP), NEAR, 0), EADDRNOTAVAIL);
	CHECK_EQ(connect_qp(find_route(active, FAR, PORT), fresh_qpn()), 0);
	establish(active, outer);

	destroy(outer);
	CHECK_EQ(connect_qp(find_route(late, FAR, PORT), fresh_qpn()), 0);
	EXPECT(late, REJECTED, ours() ? NO_LISTENER : BY_CONSUMER);
	CHECK(!has_event(inner.fd, 0));
}

TEST(removal_waits_for_no_process_and_a_wildcard_outlives_it)
{
	struct id wildcard = listen_on(RDMA_PS_TCP, "0.0.0.0", PORT), bound, active, passive;

	add_solo_adapter();
	bound = listen_on(RDMA_PS_UDP, SOLO, PORT);
	active = call(RDMA_PS_TCP, SOLO, PORT);
	passive = establish(active, wildcard);
	call(RDMA_PS_UDP, SOLO, PORT);
	CHECK(has_event(bound.fd, PATIENCE_MS));

	test_shell("rdma link delete solo0");
	take_request(bound);
	EXPECT(bound, DEVICE_REMOVAL, 0);
	EXPECT(active, DEVICE_REMOVAL, 0);
	CHECK_EQ(TELL(active, DISCONNECT, disconnect), ENXIO);
	CHECK_EQ(destroy(active), 4);
	destroy(passive);

	add_solo_adapter();
	listen_on(RDMA_PS_UDP, SOLO, PORT);
	establish(call(RDMA_PS_TCP, SOLO, PORT), wildcard);
	test_shell("rdma link delete solo0");
}
