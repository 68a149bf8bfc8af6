// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Data follows what the subnet manager programmed. Arguments: see lib/pair.h. The fabric is
 * a fat tree of 8 whose manager has ended, and the ends are host1 and host8. Each test puts
 * back what it changed.
 */

#include <stdlib.h>

#include "lib/pair.h"
#include "lib/subnet.h"

/* By spine1. */
#define FIRST_LEAF	ALONG("\1")
#define SPINE		ALONG("\1\3")
#define LAST_LEAF	ALONG("\1\3\4")
#define NEAR		ALONG("")
#define FAR		ALONG("\1\3\4\2")

#define GROUP_LID	0xc123
#define PARTITION	0x0123
#define FULL		0x8000

static uint8_t data[64];

static uint16_t lid_of(struct target node)
{
	return port_info_field(node, 0, PORT_LID, 2);
}

/* Returns the port that it replaces. */
static uint8_t set_route(struct target node, uint16_t lid, uint8_t port)
{
	uint8_t former;

	CHECK_EQ(smp_get(node, UMAD_SM_ATTR_LINEAR_FT, lid / 64, data), 0);
	former = data[lid % 64];
	data[lid % 64] = port;
	CHECK_EQ(smp_set(node, UMAD_SM_ATTR_LINEAR_FT, lid / 64, data), 0);
	return former;
}

static void connect_by_spine1(enum ibv_qp_type type)
{
	options.type = type;
	options.global = false;
	smp_open(test_arg(0));
	pair_connect();
	set_route(FIRST_LEAF, b.lid, 3);
	set_route(LAST_LEAF, a.lid, 3);
}

static void expect_loss(void)
{
	end_receive(&b, 0, 200);
	end_send(&a, IBV_WR_SEND, 0, 100);
	EXPECT_WC(a.send_cq, options.type == IBV_QPT_RC ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS);
	expect_no_completion(b.recv_cq, 20);
	pair_reconnect();
}

TEST(a_datagram_tells_where_it_came_from)
{
	struct ibv_ah_attr where = { .sl = 5, .port_num = 1 };
	struct ibv_grh *grh;
	struct ibv_wc wc;

	connect_by_spine1(IBV_QPT_UD);
	where.dlid = b.lid;
	where.grh = (struct ibv_global_route){ b.gid, 0x12345, 0, 9, 0x44 };
	for (where.is_global = 0; where.is_global <= 1; where.is_global++) {
		a.ah = CHECK(ibv_create_ah(a.pd, &where));
		end_receive(&b, 0, 200);
		end_send(&a, IBV_WR_SEND, 0, 100);
		wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
		CHECK_EQ(wc.slid, a.lid);
		CHECK_EQ(wc.sl, 5);
		CHECK_EQ(wc.wc_flags & IBV_WC_GRH, where.is_global);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	}
	grh = (struct ibv_grh *)b.bytes;
	CHECK_EQ(be32toh(grh->version_tclass_flow), 0x64412345);
	CHECK_EQ(be16toh(grh->paylen), 12 + 8 + 100 + 4);
	CHECK_EQ(grh->next_hdr, 0x1b);
	CHECK_BYTES(&grh->sgid, &a.gid, sizeof(a.gid));

	where.is_global = 1;
	where.grh.dgid = a.gid;
	a.ah = CHECK(ibv_create_ah(a.pd, &where));
	end_receive(&b, 0, 200);
	end_send(&a, IBV_WR_SEND, 0, 100);
	expect_no_completion(b.recv_cq, 20);
}

/* Three packets: LRH, BTH and ICRC are 24 bytes, and the first has a RETH of 16. */
TEST(each_port_on_the_way_counts)
{
	static const char *const names[] = { "PortXmitPkts", "PortXmitData", "PortRcvPkts", "PortRcvData" };
	const uint64_t expected[] = { 3, (3000 + 3 * 24 + 16) / 4, 1, (24 + 4) / 4 };
	uint64_t before[4];
	uint16_t spine;

	connect_by_spine1(IBV_QPT_RC);
	spine = lid_of(SPINE);
	for (int i = 0; i < 4; i++)
		before[i] = port_counter(spine, 4, names[i]);
	CHECK_EQ(end_access(&a, IBV_WR_RDMA_WRITE, (uintptr_t)b.bytes, 3000, b.mr->rkey), 0);
	for (int i = 0; i < 4; i++)
		CHECK_EQ(port_counter(spine, 4, names[i]) - before[i], expected[i]);
}

TEST(a_wrong_table_loses_traffic)
{
	/* No entry, back where it came from, the switch itself, and a leaf that sends it back. */
	static const uint8_t wrong[] = { 0xff, 1, 0, 2 };
	uint64_t errors;

	options.timeout = 10;
	options.retry_cnt = 1;
	connect_by_spine1(IBV_QPT_RC);
	errors = port_counter(lid_of(SPINE), 1, "PortRcvSwitchRelayErrors");
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		set_route(SPINE, b.lid, wrong[i]);
		set_route(ALONG("\1\3\2"), b.lid, 3);
		expect_loss();
		set_route(SPINE, b.lid, 4);
		end_expect_delivery(&a, 100);
	}
	CHECK(port_counter(lid_of(SPINE), 1, "PortRcvSwitchRelayErrors") > errors);
}

TEST(a_loop_in_the_tables_ends)
{
	connect_by_spine1(IBV_QPT_UD);
	set_route(LAST_LEAF, b.lid, 4);
	set_route(ALONG("\1\4"), b.lid, 1);
	expect_loss();
	set_route(ALONG("\1\4"), b.lid, 4);
	set_route(LAST_LEAF, b.lid, 2);
	end_expect_delivery(&a, 100);
}

TEST(a_transfer_waits_for_its_route_to_come_back)
{
	connect_by_spine1(IBV_QPT_RC);
	fill_pattern(b.bytes, options.bytes, 1);
	set_route(SPINE, a.lid, 0xff);
	end_send(&a, IBV_WR_RDMA_READ, 0, options.bytes);
	expect_no_completion(a.send_cq, 20);
	set_route(SPINE, a.lid, 1);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	CHECK_BYTES(a.bytes, b.bytes, options.bytes);
}

TEST(a_link_carries_no_more_than_its_mtu)
{
	connect_by_spine1(IBV_QPT_UD);
	CHECK_EQ(change_port_info(SPINE, 4, PORT_MTU, 1, IBV_MTU_256 << 4), 0);
	end_expect_delivery(&a, 256);
	end_receive(&b, 0, 1000);
	end_send(&a, IBV_WR_SEND, 0, 257);
	expect_no_completion(b.recv_cq, 20);
	CHECK_EQ(change_port_info(SPINE, 4, PORT_MTU, 1, IBV_MTU_4096 << 4), 0);
}

TEST(a_service_level_that_maps_to_vl15_is_dropped)
{
	connect_by_spine1(IBV_QPT_UD);
	for (int lane = 15; lane >= 0; lane -= 15) {
		memset(data, 0, sizeof(data));
		data[0] = lane << 4;
		CHECK_EQ(smp_set(SPINE, UMAD_SM_ATTR_SLVL_TABLE, 1 << 8 | 4, data), 0);
		if (lane)
			expect_loss();
	}
	end_expect_delivery(&a, 100);
}

static void set_pkey(struct target node, int port, uint16_t pkey)
{
	CHECK_EQ(smp_get(node, UMAD_SM_ATTR_PKEY_TABLE, port << 16, data), 0);
	put_field(data + 2, 2, pkey);
	CHECK_EQ(smp_set(node, UMAD_SM_ATTR_PKEY_TABLE, port << 16, data), 0);
}

/* As a manager does, in the second entry of each end and of the port that it is cabled to. */
static void set_pkeys(uint16_t near, uint16_t far)
{
	set_pkey(NEAR, 0, near);
	set_pkey(FIRST_LEAF, 1, near);
	set_pkey(FAR, 0, far);
	set_pkey(LAST_LEAF, 2, far);
}

static void check_partitions(enum ibv_qp_type type)
{
	uint64_t count;

	options.timeout = 10;
	options.retry_cnt = 1;
	options.pkey_index = 1;
	connect_by_spine1(type);
	set_pkeys(FULL | PARTITION, PARTITION);
	end_expect_delivery(&a, 100);
	end_expect_delivery(&b, 100);

	count = port_counter(lid_of(LAST_LEAF), 2, "PortXmitConstraintErrors");
	set_pkeys(PARTITION, PARTITION);
	expect_loss();
	CHECK(port_counter(lid_of(LAST_LEAF), 2, "PortXmitConstraintErrors") > count);

	/* An adapter that claims to be a full member gets no further than its switch. */
	count = port_counter(lid_of(FIRST_LEAF), 1, "PortRcvConstraintErrors");
	set_pkey(NEAR, 0, FULL | PARTITION);
	expect_loss();
	CHECK(port_counter(lid_of(FIRST_LEAF), 1, "PortRcvConstraintErrors") > count);

	count = port_info_field(FAR, 1, PORT_PKEY_VIOLATIONS, 2);
	set_pkeys(FULL | PARTITION, FULL | PARTITION);
	set_pkey(FAR, 0, FULL | (PARTITION + 1));
	expect_loss();
	CHECK(port_info_field(FAR, 1, PORT_PKEY_VIOLATIONS, 2) > count);

	set_pkeys(0, 0);
	expect_loss();
}

TEST(partitions_keep_connections_apart)
{
	check_partitions(IBV_QPT_RC);
}

TEST(partitions_keep_datagrams_apart)
{
	check_partitions(IBV_QPT_UD);
}

TEST(a_program_cannot_reach_qp0_or_qp1)
{
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	uint64_t violations;

	connect_by_spine1(IBV_QPT_UD);
	violations = port_info_field(FAR, 1, PORT_QKEY_VIOLATIONS, 2);
	read_port_info(FAR, 1, data);
	put_field(data + PORT_LID, 2, 0x777);
	*(struct umad_smp *)a.bytes = smp_request(AT_LID(b.lid), UMAD_METHOD_SET,
						  UMAD_SM_ATTR_PORT_INFO, 1);
	memcpy(((struct umad_smp *)a.bytes)->data, data, sizeof(data));
	sge = end_sge(&a, 0, sizeof(struct umad_smp));
	wr = end_request(&a, IBV_WR_SEND, &sge);
	wr.wr.ud.remote_qkey = UMAD_QKEY;
	for (wr.wr.ud.remote_qpn = 0; wr.wr.ud.remote_qpn < 4; wr.wr.ud.remote_qpn++)
		CHECK_EQ(end_perform(&a, &wr), IBV_WC_SUCCESS);
	CHECK_EQ(lid_of(FAR), b.lid);
	CHECK_EQ(port_info_field(FAR, 1, PORT_QKEY_VIOLATIONS, 2), violations + 1);
}

static void set_group_ports(struct target node, uint16_t ports)
{
	memset(data, 0, sizeof(data));
	put_field(data + GROUP_LID % 32 * 2, 2, ports);
	CHECK_EQ(smp_set(node, UMAD_SM_ATTR_MCAST_FT, (GROUP_LID - 0xc000) / 32, data), 0);
}

static int copies_at(struct end *end)
{
	struct ibv_wc wc[64];

	return ibv_poll_cq(end->recv_cq, ARRAY_SIZE(wc), wc);
}

TEST(multicast_follows_its_own_tables)
{
	struct ibv_ah_attr where = { .dlid = GROUP_LID, .is_global = 1, .port_num = 1 };
	const union ibv_gid *group = &where.grh.dgid;
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	connect_by_spine1(IBV_QPT_UD);
	memcpy(&where.grh.dgid, "\xff\x12\x34", 3);
	CHECK_EQ(ibv_attach_mcast(a.qp, group, 0), EINVAL);
	CHECK_EQ(ibv_attach_mcast(a.qp, group, GROUP_LID), 0);
	CHECK_EQ(ibv_attach_mcast(b.qp, group, GROUP_LID), 0);
	for (int i = 0; i < 40; i++) {
		end_receive(&a, 1000, 200);
		end_receive(&b, 1000, 200);
	}
	sge = end_sge(&a, 0, 100);
	wr = end_request(&a, IBV_WR_SEND, &sge);
	wr.wr.ud.ah = CHECK(ibv_create_ah(a.pd, &where));
	wr.wr.ud.remote_qpn = 0xffffff;

	end_perform(&a, &wr);
	CHECK_EQ(copies_at(&a), 1);
	CHECK_EQ(copies_at(&b), 0);

	set_group_ports(FIRST_LEAF, 1 << 1 | 1 << 3);
	set_group_ports(SPINE, 1 << 1 | 1 << 4);
	set_group_ports(LAST_LEAF, 1 << 2 | 1 << 3);
	end_perform(&a, &wr);
	CHECK_EQ(copies_at(&a), 1);
	CHECK_EQ(copies_at(&b), 1);

	/* A ring by the other spine brings copies, but not for ever. */
	set_group_ports(LAST_LEAF, 1 << 2 | 1 << 4);
	set_group_ports(ALONG("\1\4"), 1 << 1);
	end_perform(&a, &wr);
	CHECK_EQ(copies_at(&b), 8);
	set_group_ports(FIRST_LEAF, 0);
}

TEST(a_port_hears_of_what_its_manager_changes)
{
	connect_by_spine1(IBV_QPT_UD);
	CHECK_EQ(change_port_info(FAR, 1, PORT_LID, 2, 0x777), 0);
	CHECK_EQ(end_next_event(&b), IBV_EVENT_LID_CHANGE);
	CHECK_EQ(change_port_info(FAR, 1, PORT_LID, 2, b.lid), 0);
	CHECK_EQ(end_next_event(&b), IBV_EVENT_LID_CHANGE);
	CHECK_EQ(change_port_info(FAR, 1, PORT_SM_LID, 2, b.lid), 0);
	CHECK_EQ(end_next_event(&b), IBV_EVENT_SM_CHANGE);
	CHECK_EQ(change_port_info(FAR, 1, PORT_REREGISTER, 1, 0x80), 0);
	CHECK_EQ(end_next_event(&b), IBV_EVENT_CLIENT_REREGISTER);
	set_pkey(FAR, 0, PARTITION);
	CHECK_EQ(end_next_event(&b), IBV_EVENT_PKEY_CHANGE);

	test_shell("softhca fabric pull host8 && softhca fabric plug host8");
	CHECK_EQ(end_next_event(&b), IBV_EVENT_PORT_ERR);
	for (int state = IBV_PORT_ARMED; state <= IBV_PORT_ACTIVE; state++) {
		expect_loss();
		CHECK_EQ(change_port_info(FAR, 1, PORT_STATE, 1, state), 0);
		CHECK_EQ(change_port_info(LAST_LEAF, 2, PORT_STATE, 1, state), 0);
	}
	CHECK_EQ(end_next_event(&b), IBV_EVENT_PORT_ACTIVE);
	end_expect_delivery(&a, 100);
}
