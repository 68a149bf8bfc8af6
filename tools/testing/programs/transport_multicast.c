// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast, in the address family of the two GIDs. Arguments: see lib/pair.h. */

#include <arpa/inet.h>

#include "lib/pair.h"

#define GROUP_QPN	0xffffff
#define LENGTH		300
#define SLOT		1024

static struct end a2, b2;
static union ibv_gid group, other_group;

static void prepare(void)
{
	bool ipv4;

	options.type = IBV_QPT_UD;
	pair_connect();
	pair_add(&a2, &b2);
	ipv4 = IN6_IS_ADDR_V4MAPPED(a.gid.raw);
	inet_pton(AF_INET6, ipv4 ? "::ffff:239.1.2.3" : "ff05::1:203", &group);
	inet_pton(AF_INET6, ipv4 ? "::ffff:239.129.2.3" : "ff05::1:0:1:203", &other_group);
}

static void join(struct end *end, const union ibv_gid *gid)
{
	CHECK_EQ(ibv_attach_mcast(end->qp, gid, 0), 0);
}

/* Of the four ends, those in @members must each get one copy, and the others none. */
static void expect_copies(const union ibv_gid *gid, struct end **members)
{
	struct ibv_ah_attr where = {
		.is_global = 1,
		.port_num = 1,
		.grh = { *gid, .sgid_index = a.gid_index, .hop_limit = 1 },
	};
	struct ibv_sge sge = end_sge(&a, 0, LENGTH);
	struct ibv_send_wr wr = end_request(&a, IBV_WR_SEND, &sge);
	struct end *all[] = { &a, &a2, &b, &b2 };
	unsigned int waiting = 0;
	static uint32_t seed;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		end_set_state(all[i], IBV_QPS_RESET);
		end_bring_to(all[i], IBV_QPS_RTS);
		end_receive(all[i], (i + 1) * SLOT, SLOT);
		end_receive(all[i], (i + 1) * SLOT, SLOT);
		for (struct end **member = members; *member; member++)
			waiting |= (*member == all[i]) << i;
	}
	fill_pattern(a.bytes, LENGTH, ++seed);
	wr.wr.ud.ah = CHECK(ibv_create_ah(a.pd, &where));
	wr.wr.ud.remote_qpn = GROUP_QPN;
	CHECK_EQ(end_perform(&a, &wr), IBV_WC_SUCCESS);

	for (struct end **member = members; *member; member++) {
		struct ibv_wc wc = EXPECT_WC((*member)->recv_cq, IBV_WC_SUCCESS);
		unsigned int index = wc.wr_id / SLOT - 1;
		uint8_t *copy = all[index]->bytes + wc.wr_id;

		CHECK(waiting & 1 << index);
		waiting &= ~(1 << index);
		CHECK_EQ(wc.qp_num, all[index]->qp->qp_num);
		CHECK_EQ(wc.src_qp, a.qp->qp_num);
		CHECK_EQ(wc.byte_len, PAIR_GRH + LENGTH);
		/* Both kinds of network header end with the destination. */
		CHECK_BYTES(copy + PAIR_GRH - 4, gid->raw + 12, 4);
		CHECK_BYTES(copy + PAIR_GRH, a.bytes, LENGTH);
	}
	expect_no_completion(a.recv_cq, 20);
	expect_no_completion(b.recv_cq, 0);
}

#define EXPECT_COPIES(gid, ...) do {			\
	struct end *members[5] = { __VA_ARGS__ };	\
							\
	expect_copies(gid, members);			\
} while (0)

TEST(each_member_gets_one_copy_until_it_leaves)
{
	prepare();
	EXPECT_COPIES(&group);
	join(&b, &group);
	join(&b, &group);
	EXPECT_COPIES(&group, &b);
	join(&b2, &group);
	EXPECT_COPIES(&group, &b, &b2);

	CHECK_EQ(ibv_destroy_qp(b.qp), EBUSY);
	CHECK_EQ(ibv_detach_mcast(b.qp, &group, 0), 0);
	CHECK_EQ(ibv_detach_mcast(b.qp, &group, 0), EINVAL);
	EXPECT_COPIES(&group, &b2);
	CHECK_EQ(ibv_detach_mcast(b2.qp, &group, 0), 0);
	EXPECT_COPIES(&group);
}

TEST(groups_with_one_ethernet_address_are_told_apart)
{
	prepare();
	join(&b, &group);
	join(&b2, &other_group);
	EXPECT_COPIES(&group, &b);
	EXPECT_COPIES(&other_group, &b2);
	CHECK_EQ(ibv_detach_mcast(b.qp, &group, 0), 0);
	EXPECT_COPIES(&other_group, &b2);
}

TEST(the_sender_and_its_neighbours_hear_it_too)
{
	prepare();
	join(&a, &group);
	join(&a2, &group);
	join(&b, &group);
	EXPECT_COPIES(&group, &a, &a2, &b);
}

TEST(a_sender_may_decline_its_own)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB,
	};

	prepare();
	init.pd = a.pd;
	init.send_cq = a.send_cq;
	init.recv_cq = a.recv_cq;
	init.cap = a.cap;
	if (has_stock_provider(a.context)) {
		CHECK_NULL(ibv_create_qp_ex(a.context, &init), EOPNOTSUPP);
		return;
	}
	a.qp = CHECK(ibv_create_qp_ex(a.context, &init));
	join(&a, &group);
	join(&a2, &group);
	EXPECT_COPIES(&group, &a2);
}

TEST(only_a_ud_qp_joins_and_only_a_group)
{
	prepare();
	CHECK_EQ(ibv_attach_mcast(a.qp, &b.gid, 0), EINVAL);
	options.type = IBV_QPT_RC;
	end_create_qp(&a);
	CHECK_EQ(ibv_attach_mcast(a.qp, &group, 0), EINVAL);
}
