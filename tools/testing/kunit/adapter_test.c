// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The whole driver through the kernel's verbs, where lockdep and KASAN watch it:
 * on one adapter, and between two whose packets pass the IP stack.
 */

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/inetdevice.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "softhca/netdev.h"

#define BYTES 150000

struct end {
	struct net_device *ndev;
	struct ib_device *ibdev;
	union ib_gid gid;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u8 *bytes;
};

struct fixture {
	struct end end[2];
};

static netdev_tx_t discard(struct sk_buff *skb, struct net_device *ndev)
{
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops interface_ops = { .ndo_start_xmit = discard };

static void configure(struct kunit *test, const char *name, __be32 address)
{
	struct ifreq request = {};
	struct sockaddr_in *in = (struct sockaddr_in *)&request.ifr_addr;

	strscpy(request.ifr_name, name);
	*in = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr.s_addr = address };
	KUNIT_ASSERT_EQ(test, devinet_ioctl(&init_net, SIOCSIFADDR, &request), 0);
	request.ifr_flags = IFF_UP;
	KUNIT_ASSERT_EQ(test, devinet_ioctl(&init_net, SIOCSIFFLAGS, &request), 0);
}

static void add_adapter(struct kunit *test, struct end *end, u32 host)
{
	struct net_device *ndev = alloc_etherdev(0);
	__be32 address = htonl(0xc0000200 | host);

	KUNIT_ASSERT_NOT_NULL(test, ndev);
	ndev->netdev_ops = &interface_ops;
	ndev->needs_free_netdev = true;
	eth_hw_addr_random(ndev);
	KUNIT_ASSERT_EQ(test, register_netdev(ndev), 0);
	end->ndev = ndev;
	configure(test, ndev->name, address);
	ipv6_addr_set_v4mapped(address, (struct in6_addr *)&end->gid);

	KUNIT_ASSERT_EQ(test, shca_roce_adapter_add(ndev->name, ndev), 0);
	end->ibdev = ib_device_get_by_netdev(ndev, RDMA_DRIVER_UNKNOWN);
	KUNIT_ASSERT_NOT_NULL(test, end->ibdev);
}

static void make_queues(struct kunit *test, struct end *end)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	end->bytes = kunit_kzalloc(test, BYTES, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, end->bytes);
	end->pd = ib_alloc_pd(end->ibdev, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->pd);
	end->cq = ib_create_cq(end->ibdev, NULL, NULL, NULL, &(struct ib_cq_init_attr){ .cqe = 8 });
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->cq);
	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	end->qp = ib_create_qp(end->pd, &init);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->qp);
}

static void connect(struct kunit *test, struct end *end, struct end *peer)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.max_rd_atomic = 2,
		.max_dest_rd_atomic = 2,
		.min_rnr_timer = 14,
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 },
	};
	const struct ib_gid_attr *source;

	source = rdma_find_gid_by_port(end->ibdev, &end->gid, IB_GID_TYPE_ROCE_UDP_ENCAP, 1, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, source);
	rdma_ah_set_grh(&attr.ah_attr, &peer->gid, 0, source->index, 64, 0);
	rdma_put_gid_attr(source);
	for (attr.qp_state = IB_QPS_INIT; attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		KUNIT_ASSERT_EQ(test, ib_modify_qp(end->qp, &attr, IB_QP_STATE | masks[attr.qp_state]),
				0);
}

static enum ib_wc_status next_status(struct kunit *test, struct end *end)
{
	struct ib_wc wc;

	for (int waited = 0; ib_poll_cq(end->cq, 1, &wc) != 1; waited++) {
		KUNIT_ASSERT_LT(test, waited, 2000);
		msleep(20);
	}
	KUNIT_EXPECT_PTR_EQ(test, wc.qp, end->qp);
	return wc.status;
}

static void exchange(struct kunit *test, struct end *from, struct end *to)
{
	struct ib_sge source = { (uintptr_t)from->bytes, BYTES, from->pd->local_dma_lkey };
	struct ib_sge sink = { (uintptr_t)to->bytes, BYTES, to->pd->local_dma_lkey };
	struct ib_recv_wr receive = { .sg_list = &sink, .num_sge = 1 };
	struct ib_rdma_wr wr = { .wr = { .sg_list = &source, .num_sge = 1, .opcode = IB_WR_SEND } };
	unsigned long flags;
	int err;

	/* With interrupts off, and before there is a receive. */
	get_random_bytes(from->bytes, BYTES);
	local_irq_save(flags);
	err = ib_post_send(from->qp, &wr.wr, NULL);
	local_irq_restore(flags);
	KUNIT_ASSERT_EQ(test, err, 0);
	msleep(20);
	KUNIT_ASSERT_EQ(test, ib_post_recv(to->qp, &receive, NULL), 0);
	KUNIT_EXPECT_EQ(test, next_status(test, from), IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, next_status(test, to), IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, memcmp(to->bytes, from->bytes, BYTES), 0);

	/* The key to the kernel's memory is for local use alone. */
	KUNIT_ASSERT_EQ(test, ib_post_recv(to->qp, &receive, NULL), 0);
	wr.wr.opcode = IB_WR_RDMA_READ;
	wr.remote_addr = sink.addr;
	wr.rkey = sink.lkey;
	KUNIT_ASSERT_EQ(test, ib_post_send(from->qp, &wr.wr, NULL), 0);
	KUNIT_EXPECT_EQ(test, next_status(test, from), IB_WC_REM_ACCESS_ERR);
	KUNIT_EXPECT_EQ(test, next_status(test, to), IB_WC_WR_FLUSH_ERR);
}

static void connect_and_exchange(struct kunit *test, struct end *a, struct end *b)
{
	make_queues(test, a);
	make_queues(test, b);
	connect(test, a, b);
	connect(test, b, a);
	exchange(test, a, b);
}

static void within_one_adapter(struct kunit *test)
{
	struct end *end = ((struct fixture *)test->priv)->end;

	add_adapter(test, &end[0], 1);
	end[1].gid = end[0].gid;
	end[1].ibdev = ib_device_get_by_netdev(end[0].ndev, RDMA_DRIVER_UNKNOWN);
	connect_and_exchange(test, &end[0], &end[1]);
}

static void between_two_adapters(struct kunit *test)
{
	struct end *end = ((struct fixture *)test->priv)->end;

	configure(test, "lo", htonl(INADDR_LOOPBACK));
	add_adapter(test, &end[0], 1);
	add_adapter(test, &end[1], 2);
	connect_and_exchange(test, &end[0], &end[1]);
}

static int adapter_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct fixture), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static void adapter_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (struct end *end = f->end + 1; end >= f->end; end--) {
		if (!IS_ERR_OR_NULL(end->qp))
			ib_destroy_qp(end->qp);
		if (!IS_ERR_OR_NULL(end->cq))
			ib_destroy_cq(end->cq);
		if (!IS_ERR_OR_NULL(end->pd))
			ib_dealloc_pd(end->pd);
		if (end->ibdev)
			ib_device_put(end->ibdev);
		/* This waits for the adapter's removal. */
		if (end->ndev)
			unregister_netdev(end->ndev);
	}
}

static struct kunit_case adapter_cases[] = {
	KUNIT_CASE(within_one_adapter),
	KUNIT_CASE(between_two_adapters),
	{}
};

static struct kunit_suite adapter_suite = {
	.name = "adapter",
	.init = adapter_init,
	.exit = adapter_exit,
	.test_cases = adapter_cases,
};

kunit_test_suite(adapter_suite);
