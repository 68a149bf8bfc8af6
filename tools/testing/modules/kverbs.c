// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A kernel user of the verbs, which loads on either core. Writing "NAME ARGUMENT..."
 * to its parameter "probe" runs that probe, and reading it gives the answer.
 */

#include <linux/inet.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <rdma/ib_cache.h>

#include "kverbs.h"

#define QKEY		0x11111111
#define RECEIVES	4

static char *device_name;
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "The adapter to use");

struct ib_device *device;
char answer[80];

/* Whatever a transition requires of some type, with each attribute added or left out. */
static int probe_transitions(const char *arguments)
{
	const u32 peer = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	const u32 masks[] = {
		0, IB_QP_PORT, IB_QP_PKEY_INDEX | IB_QP_QKEY,
		IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY,
		IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		peer, peer | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		IB_QP_SQ_PSN, IB_QP_SQ_PSN | IB_QP_TIMEOUT,
		IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			IB_QP_MAX_QP_RD_ATOMIC,
	};
	const u32 states = IB_QPS_ERR + 1;
	u32 digest = 0, allowed = 0;

	for (u32 i = 0; i < states * states * IB_QPT_MAX; i++) {
		for (u32 j = 0; j < ARRAY_SIZE(masks) * 32; j++) {
			/* Linux 7 leaves the rate limit to drivers, and older kernels do not. */
			if (BIT(j % 32) == IB_QP_RATE_LIMIT ||
			    !ib_modify_qp_is_ok(i % states, i / states % states,
						i / states / states, masks[j / 32] ^ BIT(j % 32)))
				continue;
			digest = jhash_2words(i, j, digest);
			allowed++;
		}
	}
	return sprintf(answer, "%u allowed, digest %08x", allowed, digest);
}

static u32 pages_digest;

static int note_page(struct ib_mr *mr, u64 address)
{
	pages_digest = jhash_1word(address, pages_digest);
	return 0;
}

/* Seeded lists whose entries touch, meet at page boundaries or leave gaps. */
static int probe_pages(const char *arguments)
{
	struct ib_mr mr = { .page_size = SZ_4K };
	struct scatterlist list[6];
	struct rnd_state seed;
	int mapped = 0;

	prandom_seed_state(&seed, 1);
	pages_digest = 0;
	for (int round = 0; round < 20000; round++) {
		unsigned int offset;
		u64 end = SZ_1M;
		int whole;

		sg_init_table(list, ARRAY_SIZE(list));
		for (int i = 0; i < ARRAY_SIZE(list); i++) {
			u32 dice = prandom_u32_state(&seed);

			sg_dma_address(&list[i]) = end + (dice & 1 ? 0 : (dice >> 4) % 8 * SZ_2K);
			sg_dma_len(&list[i]) = (1 + (dice >> 8) % 6) * SZ_2K;
			end = sg_dma_address(&list[i]) + sg_dma_len(&list[i]);
		}
		offset = prandom_u32_state(&seed) % sg_dma_len(list);
		whole = ib_sg_to_pages(&mr, list, ARRAY_SIZE(list), &offset, note_page);
		pages_digest = jhash_3words(whole, offset, mr.length, pages_digest + mr.iova);
		mapped += whole;
	}
	return sprintf(answer, "%d entries, digest %08x", mapped, pages_digest);
}

static int parse_gid(const char *text, union ib_gid *gid)
{
	__be32 ipv4;

	if (!in4_pton(text, -1, (u8 *)&ipv4, -1, NULL))
		return in6_pton(text, -1, gid->raw, -1, NULL) ? 0 : -EINVAL;
	ipv6_addr_set_v4mapped(ipv4, (struct in6_addr *)gid);
	return 0;
}

/* "FROM TO v1|v2": the MAC to which a reply to such a datagram would go. */
static int probe_reply(const char *arguments)
{
	struct ib_wc wc = { .wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE };
	char from[INET6_ADDRSTRLEN], to[INET6_ADDRSTRLEN];
	union rdma_network_hdr header = {};
	struct rdma_ah_attr attr;
	int version, err;

	if (sscanf(arguments, "%45s %45s v%d", from, to, &version) != 3 ||
	    parse_gid(from, &header.ibgrh.sgid) || parse_gid(to, &header.ibgrh.dgid))
		return -EINVAL;
	wc.network_hdr_type = version == 1 ? RDMA_NETWORK_ROCE_V1 : RDMA_NETWORK_IPV6;

	err = ib_init_ah_attr_from_wc(device, 1, &wc, &header.ibgrh, &attr);
	if (err)
		return sprintf(answer, "%pe", ERR_PTR(err));
	sprintf(answer, "%pM", attr.roce.dmac);
	rdma_destroy_ah_attr(&attr);
	return 0;
}

struct echo {
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct ib_cqe received, sent;
	struct ib_wc arrival;
	atomic_t arrived, flushed;
	struct completion news;
	struct ib_grh buffers[RECEIVES];
};

static void on_receive(struct ib_cq *cq, struct ib_wc *wc)
{
	struct echo *echo = cq->cq_context;

	echo->arrival = *wc;
	atomic_inc(wc->status == IB_WC_SUCCESS ? &echo->arrived : &echo->flushed);
	complete(&echo->news);
}

static void on_send(struct ib_cq *cq, struct ib_wc *wc)
{
}

static int start_qp(struct echo *echo)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .port_num = 1, .qkey = QKEY };
	int err;

	err = ib_modify_qp(echo->qp, &attr,
			   IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY);
	for (int i = 0; i < RECEIVES && !err; i++) {
		struct ib_sge sge = {
			.addr = (uintptr_t)&echo->buffers[i],
			.length = sizeof(echo->buffers[i]),
			.lkey = echo->pd->local_dma_lkey,
		};
		struct ib_recv_wr wr = { .wr_cqe = &echo->received, .sg_list = &sge, .num_sge = 1 };

		err = echo->srq ? ib_post_srq_recv(echo->srq, &wr, NULL) :
				  ib_post_recv(echo->qp, &wr, NULL);
	}
	attr.qp_state = IB_QPS_RTR;
	err = err ?: ib_modify_qp(echo->qp, &attr, IB_QP_STATE);
	attr.qp_state = IB_QPS_RTS;
	return err ?: ib_modify_qp(echo->qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN);
}

/* Sends an empty datagram to the QP itself, and waits for it. */
static int bounce(struct echo *echo, struct ib_ah *ah)
{
	struct ib_ud_wr send = {
		.wr = { .wr_cqe = &echo->sent, .opcode = IB_WR_SEND },
		.ah = ah,
		.remote_qpn = echo->qp->qp_num,
		.remote_qkey = QKEY,
	};
	unsigned long deadline = jiffies + PATIENCE;
	int err = PTR_ERR_OR_ZERO(ah) ?: ib_post_send(echo->qp, &send.wr, NULL);

	while (!err && !wait_for_completion_timeout(&echo->news, 1)) {
		if (echo->cq->poll_ctx == IB_POLL_DIRECT)
			ib_process_cq_direct(echo->cq, -1);
		if (time_after(jiffies, deadline))
			err = -ETIMEDOUT;
	}
	return err;
}

/* The second datagram is a reply to the first. Draining flushes the other receives. */
static int exchange(struct echo *echo, int gid_index)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 };
	struct ib_ah *out, *back = NULL;
	union ib_gid gid;
	int err = start_qp(echo) ?: rdma_query_gid(device, 1, gid_index, &gid);

	if (err)
		return err;
	rdma_ah_set_grh(&attr, &gid, 0, gid_index, 64, 0);
	out = rdma_create_user_ah(echo->pd, &attr, NULL);
	err = bounce(echo, out);
	if (!err) {
		back = ib_create_ah_from_wc(echo->pd, &echo->arrival, echo->buffers, 1);
		err = bounce(echo, back);
	}
	ib_drain_qp(echo->qp);
	sprintf(answer, "%d arrived, %d flushed", atomic_read(&echo->arrived),
		atomic_read(&echo->flushed));

	if (!IS_ERR_OR_NULL(back))
		rdma_destroy_ah(back, RDMA_DESTROY_AH_SLEEPABLE);
	if (!IS_ERR(out))
		rdma_destroy_ah(out, RDMA_DESTROY_AH_SLEEPABLE);
	return err;
}

static int with_queues(struct echo *echo, int gid_index, bool shared)
{
	struct ib_srq_init_attr srq = { .attr = { .max_wr = RECEIVES, .max_sge = 1 } };
	struct ib_qp_init_attr qp = {
		.qp_type = IB_QPT_UD,
		.send_cq = echo->cq,
		.recv_cq = echo->cq,
		.cap = { RECEIVES, 2 * RECEIVES, 1, 1 },
	};
	int err;

	echo->srq = shared ? ib_create_srq(echo->pd, &srq) : NULL;
	if (IS_ERR(echo->srq))
		return PTR_ERR(echo->srq);
	qp.srq = echo->srq;
	echo->qp = ib_create_qp(echo->pd, &qp);
	err = PTR_ERR_OR_ZERO(echo->qp) ?: exchange(echo, gid_index);
	if (!IS_ERR(echo->qp))
		ib_destroy_qp(echo->qp);
	if (shared)
		ib_destroy_srq(echo->srq);
	return err;
}

/* "GID_INDEX POLL_CONTEXT SHARED" */
static int probe_echo(const char *arguments)
{
	int gid_index, context, shared, err;
	struct echo *echo;

	if (sscanf(arguments, "%d %d %d", &gid_index, &context, &shared) != 3)
		return -EINVAL;
	echo = kzalloc(sizeof(*echo), GFP_KERNEL);
	if (!echo)
		return -ENOMEM;
	echo->received.done = on_receive;
	echo->sent.done = on_send;
	init_completion(&echo->news);

	echo->pd = ib_alloc_pd(device, 0);
	echo->cq = ib_alloc_cq_any(device, echo, 4 * RECEIVES, context);
	err = PTR_ERR_OR_ZERO(echo->pd) ?: PTR_ERR_OR_ZERO(echo->cq) ?:
	      with_queues(echo, gid_index, shared);
	if (!IS_ERR(echo->cq))
		ib_free_cq(echo->cq);
	if (!IS_ERR(echo->pd))
		ib_dealloc_pd(echo->pd);
	kfree(echo);
	return err;
}

static int set_probe(const char *text, const struct kernel_param *parameter)
{
	static const struct {
		const char *name;
		int (*run)(const char *arguments);
	} probes[] = {
		{ "transitions", probe_transitions },
		{ "pages", probe_pages },
		{ "reply ", probe_reply },
		{ "echo ", probe_echo },
		{ "memory ", probe_memory },
	};

	answer[0] = '\0';
	for (size_t i = 0; device && i < ARRAY_SIZE(probes); i++) {
		if (strstarts(text, probes[i].name)) {
			int result = probes[i].run(text + strlen(probes[i].name));

			return min(result, 0);
		}
	}
	return -EINVAL;
}

static int get_probe(char *buffer, const struct kernel_param *parameter)
{
	return sprintf(buffer, "%s\n", answer);
}

static const struct kernel_param_ops probe_ops = { .set = set_probe, .get = get_probe };
module_param_cb(probe, &probe_ops, NULL, 0600);

static int kverbs_add(struct ib_device *added)
{
	if (device_name && !strcmp(added->name, device_name))
		device = added;
	return 0;
}

static void kverbs_remove(struct ib_device *removed, void *data)
{
	kernel_param_lock(THIS_MODULE);
	if (device == removed)
		device = NULL;
	kernel_param_unlock(THIS_MODULE);
}

static struct ib_client kverbs_client = {
	.name = KBUILD_MODNAME,
	.add = kverbs_add,
	.remove = kverbs_remove,
};

static int __init kverbs_init(void)
{
	return ib_register_client(&kverbs_client);
}

static void __exit kverbs_exit(void)
{
	ib_unregister_client(&kverbs_client);
}

module_init(kverbs_init);
module_exit(kverbs_exit);

MODULE_DESCRIPTION("Probes of the kernel's verbs, for tests");
MODULE_LICENSE("Dual BSD/GPL");
