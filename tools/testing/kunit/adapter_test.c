// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The whole driver through the kernel's verbs, where lockdep and KASAN watch it:
 * on one adapter, and between two whose packets pass the IP stack.
 */

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/inetdevice.h>
#include <linux/netfilter.h>
#include <linux/prandom.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "softhca/netdev.h"

#define BYTES		150000
#define IN_FLIGHT	8
#define REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
/* Of the model: what each end's memory is divided into, and how many requests are made. */
#define SLOT		6000
#define REQUESTS	300

struct end {
	struct net_device *ndev;
	struct ib_device *ibdev;
	union ib_gid gid;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	u8 *bytes;
	int events;
	bool event_in_softirq;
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

static void count_event(struct ib_cq *cq, void *context)
{
	struct end *end = context;

	end->events++;
	end->event_in_softirq = in_softirq();
}

static void make_queues(struct kunit *test, struct end *end)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { IN_FLIGHT, IN_FLIGHT, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	end->bytes = kunit_kzalloc(test, BYTES, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, end->bytes);
	end->pd = ib_alloc_pd(end->ibdev, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->pd);
	end->cq = ib_create_cq(end->ibdev, count_event, NULL, end,
			       &(struct ib_cq_init_attr){ .cqe = 2 * IN_FLIGHT });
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
		.qp_access_flags = REMOTE_ACCESS,
		.rq_psn = 0xffff00,
		.sq_psn = 0xffff00,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.max_rd_atomic = 2,
		.max_dest_rd_atomic = 2,
		.min_rnr_timer = 14,
		.timeout = 16,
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
		KUNIT_ASSERT_LT(test, waited, 40000);
		usleep_range(1000, 2000);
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

static void connect_both(struct kunit *test, struct end *a, struct end *b)
{
	make_queues(test, a);
	make_queues(test, b);
	connect(test, a, b);
	connect(test, b, a);
}

static void within_one_adapter(struct kunit *test)
{
	struct end *end = ((struct fixture *)test->priv)->end;

	add_adapter(test, &end[0], 1);
	end[1].gid = end[0].gid;
	end[1].ibdev = ib_device_get_by_netdev(end[0].ndev, RDMA_DRIVER_UNKNOWN);
	connect_both(test, &end[0], &end[1]);
	exchange(test, &end[0], &end[1]);
}

static struct end *connect_two_adapters(struct kunit *test)
{
	struct end *end = ((struct fixture *)test->priv)->end;

	configure(test, "lo", htonl(INADDR_LOOPBACK));
	add_adapter(test, &end[0], 1);
	add_adapter(test, &end[1], 2);
	connect_both(test, &end[0], &end[1]);
	return end;
}

static void between_two_adapters(struct kunit *test)
{
	struct end *end = connect_two_adapters(test);

	exchange(test, &end[0], &end[1]);
}

static void events_end_with_the_qp(struct kunit *test)
{
	struct end *end = connect_two_adapters(test);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	KUNIT_ASSERT_EQ(test, rdma_set_cq_moderation(end[1].cq, 10, U16_MAX), 0);
	for (int i = 0; i < 2; i++) {
		KUNIT_ASSERT_EQ(test, ib_req_notify_cq(end[i].cq, IB_CQ_NEXT_COMP), 0);
		KUNIT_ASSERT_EQ(test, ib_post_recv(end[i].qp, &(struct ib_recv_wr){}, NULL), 0);
		KUNIT_ASSERT_EQ(test, ib_modify_qp(end[i].qp, &attr, IB_QP_STATE), 0);
		ib_destroy_qp(end[i].qp);
		end[i].qp = NULL;
		KUNIT_EXPECT_EQ(test, end[i].events, 1);
		KUNIT_EXPECT_TRUE(test, end[i].event_in_softirq);
	}
}

/* Percentages of the packets. One that is delayed waits until another takes its place. */
static const struct network {
	u32 lost, repeated, delayed;
	bool trains;
} networks[] = {
	{ 20 }, { 0, 30 }, { 0, 0, 25 }, { 10, 10, 10 }, { 10, 10, 10, true }, { 5, 30, 20, true },
};

static void describe_network(const struct network *network, char *text)
{
	sprintf(text, "%u%% lost, %u%% repeated, %u%% delayed%s", network->lost, network->repeated,
		network->delayed, network->trains ? ", in trains" : "");
}

KUNIT_ARRAY_PARAM(network, networks, describe_network);

static struct {
	const struct network *network;
	struct rnd_state seed;
	struct sk_buff *delayed[5];
	int harmed;
} wire;

static void delay(struct sk_buff *skb)
{
	u32 place = prandom_u32_state(&wire.seed) % ARRAY_SIZE(wire.delayed);

	swap(skb, wire.delayed[place]);
	if (skb) {
		skb->mark = 1;
		netif_rx(skb);
	}
}

static unsigned int harm(void *unused, struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct network *network = wire.network;
	u32 fate = prandom_u32_state(&wire.seed) % 100;

	if (skb->mark || fate >= network->lost + network->repeated + network->delayed)
		return NF_ACCEPT;
	wire.harmed++;
	if (fate < network->lost)
		return NF_DROP;
	if (fate < network->lost + network->repeated) {
		delay(skb_copy(skb, GFP_ATOMIC));
		return NF_ACCEPT;
	}
	delay(skb);
	return NF_STOLEN;
}

static const struct nf_hook_ops harming = {
	.hook = harm, .pf = NFPROTO_IPV4, .hooknum = NF_INET_PRE_ROUTING,
};

static void repair_network(void *unused)
{
	nf_unregister_net_hook(&init_net, &harming);
	synchronize_net();
	for (int i = 0; i < ARRAY_SIZE(wire.delayed); i++)
		kfree_skb(wire.delayed[i]);
	init_net.loopback_dev->gso_max_segs = GSO_MAX_SEGS;
}

static void spoil_network(struct kunit *test, const struct network *network)
{
	memset(&wire, 0, sizeof(wire));
	wire.network = network;
	prandom_seed_state(&wire.seed, network - networks);
	init_net.loopback_dev->gso_max_segs = network->trains ? GSO_MAX_SEGS : 1;
	KUNIT_ASSERT_EQ(test, nf_register_net_hook(&init_net, &harming), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, repair_network, NULL), 0);
}

static void open_memory(struct kunit *test, struct end *end)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .access = IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS };
	struct scatterlist list;

	end->mr = ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, BYTES / PAGE_SIZE + 2);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->mr);
	sg_init_one(&list, end->bytes, BYTES);
	ib_dma_map_sg(end->ibdev, &list, 1, DMA_BIDIRECTIONAL);
	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(end->mr, &list, 1, NULL, PAGE_SIZE), 1);
	wr.mr = end->mr;
	wr.key = end->mr->rkey;
	KUNIT_ASSERT_EQ(test, ib_post_send(end->qp, &wr.wr, NULL), 0);
	KUNIT_ASSERT_EQ(test, next_status(test, end), IB_WC_SUCCESS);
}

/* The model carries each request out at once, on copies of the two memories. */
struct model {
	struct rnd_state seed;
	u8 near[BYTES], far[BYTES];
	int sends;
};

/*
 * Near slot N is the request's own. All far ranges lie in two slots, so that order shows.
 * Only a fence keeps a repeated read from seeing what came after it.
 */
static void request(struct kunit *test, struct model *model, struct end *end, int slot)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_RDMA_WRITE, IB_WR_RDMA_READ, IB_WR_ATOMIC_FETCH_AND_ADD,
	};
	enum ib_wr_opcode opcode = opcodes[prandom_u32_state(&model->seed) % ARRAY_SIZE(opcodes)];
	bool adds = opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
	u32 length = adds ? sizeof(u64) : prandom_u32_state(&model->seed) % SLOT;
	u32 here = slot * SLOT, there = prandom_u32_state(&model->seed) % SLOT & ~7;
	struct ib_sge local = { (uintptr_t)end[0].bytes + here, length, end[0].pd->local_dma_lkey };
	struct ib_sge remote = { (uintptr_t)end[1].bytes + there, length, end[1].mr->lkey };
	struct ib_recv_wr receive = { .sg_list = &remote, .num_sge = 1 };
	struct ib_send_wr wr = { .sg_list = &local, .num_sge = 1, .opcode = opcode };
	struct ib_atomic_wr atomic;
	struct ib_rdma_wr rdma;

	wr.send_flags = opcode == IB_WR_RDMA_READ ? 0 : IB_SEND_FENCE;
	atomic = (struct ib_atomic_wr){ wr, remote.addr, here + 1, .rkey = end[1].mr->rkey };
	rdma = (struct ib_rdma_wr){ wr, remote.addr, end[1].mr->rkey };
	if (adds || opcode == IB_WR_RDMA_READ) {
		memcpy(model->near + here, model->far + there, length);
		*(u64 *)(model->far + there) += adds ? atomic.compare_add : 0;
	} else {
		prandom_bytes_state(&model->seed, model->near + here, length);
		memcpy(end[0].bytes + here, model->near + here, length);
		memcpy(model->far + there, model->near + here, length);
	}
	if (opcode == IB_WR_SEND) {
		KUNIT_ASSERT_EQ(test, ib_post_recv(end[1].qp, &receive, NULL), 0);
		model->sends++;
	}
	KUNIT_ASSERT_EQ(test, ib_post_send(end[0].qp, adds ? &atomic.wr : &rdma.wr, NULL), 0);
}

static void any_network_gives_what_the_model_does(struct kunit *test)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	struct end *end = connect_two_adapters(test);
	struct ib_wc wc;

	KUNIT_ASSERT_NOT_NULL(test, model);
	open_memory(test, &end[1]);
	spoil_network(test, test->param_value);
	model->seed = wire.seed;
	for (int i = 0; i < REQUESTS + IN_FLIGHT; i++) {
		int slot = i % IN_FLIGHT;

		if (i >= IN_FLIGHT) {
			KUNIT_ASSERT_EQ(test, next_status(test, &end[0]), IB_WC_SUCCESS);
			KUNIT_ASSERT_EQ_MSG(test, memcmp(end[0].bytes + slot * SLOT,
							 model->near + slot * SLOT, SLOT), 0,
					    "request %d", i - IN_FLIGHT);
		}
		for (; ib_poll_cq(end[1].cq, 1, &wc); model->sends--)
			KUNIT_ASSERT_EQ(test, wc.status, IB_WC_SUCCESS);
		if (i < REQUESTS)
			request(test, model, end, slot);
	}
	KUNIT_EXPECT_EQ(test, model->sends, 0);
	KUNIT_EXPECT_EQ(test, memcmp(end[1].bytes, model->far, BYTES), 0);
	KUNIT_EXPECT_GT(test, wire.harmed, REQUESTS / 10);
}

static int adapter_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct fixture), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static void adapter_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	/* Delayed packets hold routes. */
	kunit_release_action(test, repair_network, NULL);
	for (struct end *end = f->end + 1; end >= f->end; end--) {
		if (!IS_ERR_OR_NULL(end->qp))
			ib_destroy_qp(end->qp);
		if (!IS_ERR_OR_NULL(end->mr))
			ib_dereg_mr(end->mr);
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
	KUNIT_CASE(events_end_with_the_qp),
	KUNIT_CASE_PARAM(any_network_gives_what_the_model_does, network_gen_params),
	{}
};

static struct kunit_suite adapter_suite = {
	.name = "adapter",
	.init = adapter_init,
	.exit = adapter_exit,
	.test_cases = adapter_cases,
};

kunit_test_suite(adapter_suite);
