// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Two namespaces share an adapter. Arguments: see lib/pair.h, with that adapter
 * twice, each time in a namespace that owns the GID and reaches the other.
 */

#include "lib/pair.h"

TEST(another_namespaces_gid_is_an_empty_slot)
{
	struct ibv_gid_entry entry, table[64];
	union ibv_gid gid;
	ssize_t count;

	pair_create();
	CHECK_EQ(ibv_query_gid_ex(a.context, 1, b.gid_index, &entry, 0), ENODATA);
	CHECK_EQ(ibv_query_gid(b.context, 1, a.gid_index, &gid), 0);
	CHECK(all_zero(gid.raw, sizeof(gid)));

	CHECK_EQ(ibv_query_gid_ex(b.context, 1, b.gid_index, &entry, 0), 0);
	count = ibv_query_gid_table(b.context, table, ARRAY_SIZE(table), 0);
	CHECK(count > 0);
	while (count--)
		CHECK_EQ(table[count].ndev_ifindex, entry.ndev_ifindex);
}

TEST(another_namespaces_gid_is_no_source)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.ah_attr = { .is_global = 1, .port_num = 1 },
	};
	const int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			 IBV_QP_RQ_PSN;

	options.type = IBV_QPT_UC;
	pair_create();
	end_bring_to(&b, IBV_QPS_INIT);
	attr.ah_attr.grh.dgid = a.gid;
	attr.ah_attr.grh.sgid_index = a.gid_index;
	CHECK(!ibv_create_ah(b.pd, &attr.ah_attr));
	CHECK_EQ(ibv_modify_qp(b.qp, &attr, mask), ENODATA);
	attr.ah_attr.grh.sgid_index = b.gid_index;
	CHECK_EQ(ibv_modify_qp(b.qp, &attr, mask), 0);
}

TEST(each_member_of_a_group_gets_one_copy)
{
	struct ibv_ah_attr group = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 };
	struct end *ends[] = { &a, &b };
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	options.type = IBV_QPT_UD;
	pair_connect();
	memcpy(group.grh.dgid.raw + 10, "\xff\xff\xef\1\2\3", 6);
	group.grh.sgid_index = a.gid_index;
	a.ah = CHECK(ibv_create_ah(a.pd, &group));
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		CHECK_EQ(ibv_attach_mcast(ends[i]->qp, &group.grh.dgid, 0), 0);
		end_receive(ends[i], 1000, 200);
		end_receive(ends[i], 2000, 200);
	}

	sge = end_sge(&a, 0, 100);
	wr = end_request(&a, IBV_WR_SEND, &sge);
	wr.wr.ud.remote_qpn = 0xffffff;
	end_post(&a, &wr);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		EXPECT_WC(ends[i]->recv_cq, IBV_WC_SUCCESS);
		expect_no_completion(ends[i]->recv_cq, 100);
	}
}

/* Deletes the second namespace, so it comes last. */
TEST(a_busy_qp_does_not_keep_its_namespace)
{
	const char *namespace = CHECK(strchr(test_arg(2), '@')) + 1;

	options.timeout = 14;
	pair_connect();
	end_send(&b, IBV_WR_RDMA_WRITE, 0, 100);
	EXPECT_WC(b.send_cq, IBV_WC_SUCCESS);

	test_shell("ip netns delete %s", namespace);
	for (int64_t deadline = test_now_ms() + 30000; test_now_ms() < deadline;) {
		end_send(&b, IBV_WR_RDMA_WRITE, 0, 100);
		if (next_completion(b.send_cq).status == IBV_WC_RETRY_EXC_ERR)
			return;
	}
	FAIL("the namespace's interface still carries traffic");
}
