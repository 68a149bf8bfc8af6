// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What an operator sees of an adapter at work. Arguments: see lib/pair.h. The first
 * adapter is on va, with the second at the other end of far_cable, and cgroup v2
 * with the rdma controller is mounted at /sys/fs/cgroup.
 */

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/pair.h"

#define CGROUP "/sys/fs/cgroup/limited"

static uint64_t port_counter(struct end *end, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "../counters/%s", name);
	return end_counter(end, path);
}

TEST(counters_count_each_packet_and_byte)
{
	uint64_t sent, received, words, unicast, bytes;

	options.type = IBV_QPT_UC;
	options.mtu = IBV_MTU_1024;
	pair_connect();
	sent = port_counter(&a, "port_xmit_packets");
	received = port_counter(&b, "port_rcv_packets");
	unicast = port_counter(&b, "unicast_rcv_packets");
	words = port_counter(&a, "port_xmit_data") + port_counter(&b, "port_rcv_data");
	bytes = end_counter(&a, "tx_bytes");

	end_receive(&b, 0, 10000);
	end_send(&a, IBV_WR_SEND, 0, 10000);
	EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
	CHECK_EQ(end_counter(&a, "tx_bytes") - bytes, 10000);
	CHECK_EQ(port_counter(&a, "port_xmit_packets") - sent, 10);
	CHECK_EQ(port_counter(&b, "port_rcv_packets") - received, 10);
	CHECK_EQ(port_counter(&b, "unicast_rcv_packets") - unicast, 10);
	CHECK_EQ(port_counter(&a, "port_xmit_data") + port_counter(&b, "port_rcv_data") - words,
		 2 * (10000 + 10 * 16) / 4);
}

TEST(counters_count_multicast_apart)
{
	struct ibv_ah_attr group = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 };
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	options.type = IBV_QPT_UD;
	pair_connect();
	memcpy(group.grh.dgid.raw + 10, "\xff\xff\xef\1\2\3", 6);
	group.grh.sgid_index = a.gid_index;
	CHECK_EQ(ibv_attach_mcast(b.qp, &group.grh.dgid, 0), 0);
	a.ah = CHECK(ibv_create_ah(a.pd, &group));

	end_receive(&b, 0, 200);
	sge = end_sge(&a, 0, 100);
	wr = end_request(&a, IBV_WR_SEND, &sge);
	wr.wr.ud.remote_qpn = 0xffffff;
	end_post(&a, &wr);
	EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
	CHECK_EQ(port_counter(&a, "multicast_xmit_packets"), 1);
	CHECK_EQ(port_counter(&b, "multicast_rcv_packets"), 1);
}

TEST(counters_show_a_wrong_qkey_in_the_port)
{
	struct ibv_port_attr port;
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	options.type = IBV_QPT_UD;
	pair_connect();
	sge = end_sge(&a, 0, 8);
	wr = end_request(&a, IBV_WR_SEND, &sge);
	wr.wr.ud.remote_qkey++;
	end_post(&a, &wr);
	end_await_counter(&b, "drop_qkey", 1);
	CHECK_EQ(ibv_query_port(b.context, 1, &port), 0);
	CHECK_EQ(port.qkey_viol_cntr, 1);
}

TEST(counters_show_discards_and_retransmissions)
{
	pair_connect();
	test_shell("tc qdisc add dev va root pfifo limit 0");
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 100);
	end_await_counter(&a, "retransmitted_packets", 1);
	test_shell("tc qdisc del dev va root");
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	CHECK_EQ(port_counter(&a, "port_xmit_discards"), CHECK(end_counter(&a, "tx_dropped")));
}

static void await_event(struct end *end, enum ibv_event_type wanted)
{
	struct pollfd fd = { end->context->async_fd, POLLIN, 0 };
	struct ibv_async_event event;

	do {
		CHECK_EQ(poll(&fd, 1, 30000), 1);
		CHECK_EQ(ibv_get_async_event(end->context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != wanted);
	CHECK_EQ(event.element.port_num, 1);
}

static struct ibv_port_attr port_of(struct end *end)
{
	struct ibv_port_attr port;

	CHECK_EQ(ibv_query_port(end->context, 1, &port), 0);
	return port;
}

TEST(the_port_follows_its_interface_with_events)
{
	pair_connect();
	test_shell("ip address add 192.0.2.77/24 dev va");
	await_event(&a, IBV_EVENT_GID_CHANGE);
	test_shell("ip address delete 192.0.2.77/24 dev va");

	/* The far end loses its carrier. */
	test_shell("ip link set va down mtu 2200");
	await_event(&a, IBV_EVENT_PORT_ERR);
	await_event(&b, IBV_EVENT_PORT_ERR);
	CHECK_EQ(port_of(&b).state, IBV_PORT_DOWN);
	CHECK_EQ(port_of(&a).active_mtu, IBV_MTU_2048);
	CHECK_EQ(port_counter(&a, "link_downed"), 1);

	test_shell("ip link set va up mtu 1500");
	await_event(&a, IBV_EVENT_PORT_ACTIVE);
	await_event(&b, IBV_EVENT_PORT_ACTIVE);
	CHECK_EQ(port_of(&b).state, IBV_PORT_ACTIVE);
	CHECK_EQ(port_of(&a).active_mtu, IBV_MTU_1024);
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 100);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
}

static void expect_usage(int handles, int objects)
{
	test_shell("grep -qx '%s hca_handle=%d hca_object=%d ' " CGROUP "/rdma.current",
		   test_arg(0), handles, objects);
}

TEST(the_cgroups_limits_hold)
{
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;

	test_shell("mkdir -p " CGROUP " && echo %d >" CGROUP "/cgroup.procs", getpid());
	test_shell("echo %s hca_handle=1 hca_object=3 >" CGROUP "/rdma.max", test_arg(0));
	context = open_device(test_arg(0));
	CHECK_NULL(ibv_open_device(context->device), EAGAIN);
	open_device(test_arg(2));

	pd = CHECK(ibv_alloc_pd(context));
	cq = CHECK(ibv_create_cq(context, 1, NULL, NULL, 0));
	/* A failure leaves no charge. */
	CHECK(!ibv_reg_mr(pd, (void *)4096, 1, 0));
	new_region(pd, 1, 0);
	expect_usage(1, 3);
	CHECK_NULL(ibv_alloc_pd(context), EAGAIN);
	CHECK_EQ(ibv_destroy_cq(cq), 0);
	CHECK(ibv_alloc_pd(context));

	CHECK_EQ(ibv_close_device(context), 0);
	expect_usage(0, 0);
}

TEST(a_long_list_of_resources_is_whole)
{
	struct ibv_context *context = open_device(test_arg(0));

	for (int i = 0; i < 1500; i++)
		CHECK(ibv_alloc_pd(context));
	test_shell("rdma -j resource show pd dev %s pid %d | jq -e 'map(.pdn) | unique | length == 1500' >/dev/null",
		   test_arg(0), getpid());
}
