// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every operation moves the right bytes, and no others. Arguments: see lib/pair.h. */

#include <netinet/ip.h>
#include <poll.h>

#include "lib/pair.h"

/* Around a packet, a pad, a page and a burst. */
static const uint32_t sizes[] = {
	0, 1, 3, 4, 5, 255, 1023, 1024, 1025, 2048, 4097, 65535, 65536, 65537, 200001,
};

#define LARGEST		200001
#define UNALIGNED	4093
#define GUARD		64

static void transfer(enum ibv_wr_opcode opcode, uint32_t size)
{
	bool immediate = opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	bool send = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
	uint8_t *from = (opcode == IBV_WR_RDMA_READ ? b : a).bytes + UNALIGNED;
	uint8_t *to = (opcode == IBV_WR_RDMA_READ ? a : b).bytes + UNALIGNED;
	struct ibv_wc wc;

	fill_pattern(from - GUARD, size + 2 * GUARD, size);
	memset(to - GUARD, 0, size + 2 * GUARD);
	if (send || immediate)
		end_receive(&b, UNALIGNED, send ? size + GUARD : 0);
	end_send(&a, opcode, UNALIGNED, size);

	wc = EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	CHECK_EQ(wc.wr_id, UNALIGNED);
	CHECK_EQ(wc.qp_num, a.qp->qp_num);
	if (opcode == IBV_WR_RDMA_READ) {
		CHECK_EQ(wc.opcode, IBV_WC_RDMA_READ);
		CHECK_EQ(wc.byte_len, size);
	} else {
		CHECK_EQ(wc.opcode, send ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
	}

	if (send || immediate) {
		wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
		CHECK_EQ(wc.opcode, send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
		CHECK_EQ(wc.byte_len, size);
		CHECK_EQ(wc.qp_num, b.qp->qp_num);
		CHECK_EQ(wc.wc_flags, immediate ? IBV_WC_WITH_IMM : 0);
		CHECK(!immediate || be32toh(wc.imm_data) == size);
	}
	CHECK_BYTES(to, from, size);
	CHECK(all_zero(to - GUARD, GUARD) && all_zero(to + size, GUARD));
}

static void transfer_all_sizes(enum ibv_wr_opcode opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		transfer(opcode, sizes[i]);
}

static void connect_large(void)
{
	options.bytes = UNALIGNED + LARGEST + 2 * GUARD;
	pair_connect();
}

TEST(rc_send_of_all_sizes)
{
	connect_large();
	transfer_all_sizes(IBV_WR_SEND);
	transfer_all_sizes(IBV_WR_SEND_WITH_IMM);
}

TEST(rc_write_of_all_sizes)
{
	connect_large();
	transfer_all_sizes(IBV_WR_RDMA_WRITE);
	transfer_all_sizes(IBV_WR_RDMA_WRITE_WITH_IMM);
}

TEST(rc_read_of_all_sizes)
{
	connect_large();
	transfer_all_sizes(IBV_WR_RDMA_READ);
}

TEST(uc_send_and_write_of_all_sizes)
{
	options.type = IBV_QPT_UC;
	connect_large();
	transfer_all_sizes(IBV_WR_SEND_WITH_IMM);
	transfer_all_sizes(IBV_WR_RDMA_WRITE_WITH_IMM);
}

TEST(each_path_mtu_across_the_wrap_of_psns)
{
	struct ibv_port_attr port;

	options.psn = 0xffffff - 20;
	connect_large();
	CHECK_EQ(ibv_query_port(a.context, 1, &port), 0);
	for (options.mtu = IBV_MTU_256; options.mtu <= port.active_mtu; options.mtu++) {
		const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_READ };

		for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
			end_set_state(&a, IBV_QPS_RESET);
			end_set_state(&b, IBV_QPS_RESET);
			end_bring_to(&a, IBV_QPS_RTS);
			end_bring_to(&b, IBV_QPS_RTS);
			transfer(opcodes[i], LARGEST);
		}
		/* Where no packet that is still on its way can pass for a new one. */
		options.psn -= 2;
	}
}

/* Cuts @total bytes into 32 entries with gaps between them, some of them empty. */
static void scatter(struct end *end, struct ibv_sge *sge, uint32_t total, uint32_t step)
{
	size_t offset = 1;

	for (int i = 0; i < 32; i++) {
		uint32_t length = i == 31 ? total : i % 5 * step;

		sge[i] = end_sge(end, offset, length);
		offset += length + 3;
		total -= length;
	}
}

static void collect(uint8_t *to, const struct ibv_sge *sge)
{
	for (int i = 0; i < 32; i++)
		to = mempcpy(to, (void *)(uintptr_t)sge[i].addr, sge[i].length);
}

TEST(scattered_buffers)
{
	static uint8_t sent[150000], received[sizeof(sent)];
	struct ibv_sge from[32], to[32];
	struct ibv_recv_wr *bad, receive = { .sg_list = to, .num_sge = 32 };
	struct ibv_send_wr wr;

	options.sge = 32;
	connect_large();
	fill_pattern(a.bytes, options.bytes, 1);
	scatter(&a, from, sizeof(sent), 2111);
	scatter(&b, to, sizeof(sent), 7);
	collect(sent, from);

	CHECK_EQ(ibv_post_recv(b.qp, &receive, &bad), 0);
	wr = end_request(&a, IBV_WR_SEND, from);
	wr.num_sge = 32;
	end_post(&a, &wr);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).byte_len, sizeof(sent));
	collect(received, to);
	CHECK_BYTES(received, sent, sizeof(sent));

	wr.opcode = IBV_WR_RDMA_READ;
	end_post(&a, &wr);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	collect(received, from);
	CHECK_BYTES(received, b.bytes + wr.wr_id, sizeof(received));
}

TEST(a_read_only_region_shows_what_is_stored_later)
{
	pair_connect();
	end_use_region(&a, new_region(a.pd, 10000, 0));
	end_expect_delivery(&a, 10000);
}

TEST(inline_data_is_taken_at_posting)
{
	char text[] = "needs no key, and may change once posted";
	struct ibv_sge sge = { (uintptr_t)text, sizeof(text), 0 };
	struct ibv_send_wr wr;

	pair_connect();
	wr = end_request(&a, IBV_WR_SEND, &sge);
	wr.send_flags |= IBV_SEND_INLINE;
	/* With no receive posted yet, only a retransmission gets through. */
	end_post(&a, &wr);
	text[0] = 'N';
	end_receive(&b, 0, 100);
	CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).byte_len, sizeof(text));
	CHECK(!strcmp((char *)b.bytes, "needs no key, and may change once posted"));
}

TEST(a_list_completes_in_order_and_only_where_signalled)
{
	struct ibv_send_wr wr[60];
	struct ibv_sge sge[60];

	pair_connect();
	fill_pattern(a.bytes, 6000, 2);
	for (int i = 0; i < 60; i++) {
		sge[i] = end_sge(&a, i * 100, 100);
		wr[i] = end_request(&a, IBV_WR_SEND, &sge[i]);
		wr[i].send_flags = i % 20 == 19 ? IBV_SEND_SIGNALED : 0;
		wr[i].next = i < 59 ? &wr[i + 1] : NULL;
		end_receive(&b, i * 100, 100);
	}
	end_post(&a, wr);

	for (int i = 0; i < 60; i++)
		CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).wr_id, i * 100);
	for (int i = 19; i < 60; i += 20)
		CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, i * 100);
	expect_no_completion(a.send_cq, 10);
	CHECK_BYTES(b.bytes, a.bytes, 6000);
}

/* Posted one by one, which the RoCE link gathers; then lone ones, which must not be held. */
TEST(a_stream_of_small_messages_and_its_end)
{
	pair_connect();
	for (int round = 0; round < 60; round++) {
		int count = round < 20 ? options.depth : 1;

		fill_pattern(a.bytes, count * 100, round);
		for (int i = 0; i < count; i++)
			end_receive(&b, i * 100, 100);
		for (int i = 0; i < count; i++)
			end_send(&a, IBV_WR_SEND, i * 100, 100);
		for (int i = 0; i < count; i++) {
			CHECK_EQ(EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).wr_id, i * 100);
			CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).wr_id, i * 100);
		}
		CHECK_BYTES(b.bytes, a.bytes, count * 100U);
	}
}

TEST(a_fence_waits_for_reads)
{
	struct ibv_send_wr read, write;
	struct ibv_sge sge;

	pair_connect();
	fill_pattern(b.bytes, 20000, 3);
	sge = end_sge(&a, 0, 20000);
	read = end_request(&a, IBV_WR_RDMA_READ, &sge);
	write = end_request(&a, IBV_WR_RDMA_WRITE, &sge);
	write.wr.rdma.remote_addr += 20000;
	write.send_flags |= IBV_SEND_FENCE;
	read.next = &write;
	end_post(&a, &read);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	CHECK_BYTES(b.bytes + 20000, b.bytes, 20000);
}

TEST(an_unready_receiver_is_waited_for)
{
	const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM };

	pair_connect();
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		/* More than rnr_retry's 7, which means for ever. */
		uint64_t refusals = end_counter(&b, "rnr_naks_sent") + 9;

		fill_pattern(a.bytes, 5000, i);
		end_send(&a, opcodes[i], 0, 5000);
		end_await_counter(&b, "rnr_naks_sent", refusals);
		expect_no_completion(a.send_cq, 0);
		end_receive(&b, 0, 5000);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
		CHECK_EQ(EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS).byte_len, 5000);
		CHECK_BYTES(b.bytes, a.bytes, 5000);
	}
}

static bool completion_event_comes(int ms)
{
	struct pollfd fd = { b.channel->fd, POLLIN, 0 };
	struct ibv_cq *cq;
	void *context;

	if (!poll(&fd, 1, ms))
		return false;
	CHECK_EQ(ibv_get_cq_event(b.channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	return cq == b.recv_cq;
}

static void deliver(unsigned int flags)
{
	struct ibv_sge sge = end_sge(&a, 0, 3000);
	struct ibv_send_wr wr = end_request(&a, IBV_WR_SEND, &sge);

	wr.send_flags |= flags;
	end_receive(&b, 0, 3000);
	end_post(&a, &wr);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
}

TEST(an_armed_cq_gives_one_event)
{
	pair_connect();
	deliver(0);
	CHECK_EQ(ibv_req_notify_cq(b.recv_cq, 0), 0);
	CHECK(!completion_event_comes(0));
	deliver(0);
	deliver(0);
	CHECK(completion_event_comes(30000));
	CHECK(!completion_event_comes(0));

	CHECK_EQ(ibv_req_notify_cq(b.recv_cq, 1), 0);
	deliver(0);
	CHECK(!completion_event_comes(0));
	deliver(IBV_SEND_SOLICITED);
	CHECK(completion_event_comes(30000));
}

static void check_grh(const uint8_t *received, uint32_t packet_size)
{
	const struct iphdr *ip = (const void *)(received + 20);
	const struct ibv_grh *grh = (const void *)received;
	struct ibv_gid_entry entry;

	CHECK_EQ(ibv_query_gid_ex(a.context, 1, a.gid_index, &entry, 0), 0);
	if (entry.gid_type == IBV_GID_TYPE_ROCE_V2 && IN6_IS_ADDR_V4MAPPED(&a.gid)) {
		CHECK_BYTES(&ip->saddr, a.gid.raw + 12, 4);
		CHECK_BYTES(&ip->daddr, b.gid.raw + 12, 4);
		CHECK_EQ(be16toh(ip->tot_len), 20 + 8 + packet_size);
		return;
	}

	CHECK_BYTES(&grh->sgid, &a.gid, 16);
	CHECK_BYTES(&grh->dgid, &b.gid, 16);
	CHECK_EQ(grh->next_hdr, entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? IPPROTO_UDP : 0x1b);
	CHECK_EQ(be16toh(grh->paylen), packet_size + (grh->next_hdr == IPPROTO_UDP ? 8 : 0));
}

TEST(a_datagram_tells_where_to_answer)
{
	const uint32_t lengths[] = { 0, 1, 1021, 1024 };
	struct ibv_wc wc;

	options.type = IBV_QPT_UD;
	pair_connect();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		fill_pattern(a.bytes, lengths[i], i);
		end_receive(&b, 0, PAIR_GRH + lengths[i]);
		end_send(&a, IBV_WR_SEND_WITH_IMM, 0, lengths[i]);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
		wc = EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
		CHECK_EQ(wc.byte_len, PAIR_GRH + lengths[i]);
		CHECK_EQ(wc.src_qp, a.qp->qp_num);
		CHECK_EQ(wc.wc_flags, IBV_WC_GRH | IBV_WC_WITH_IMM);
		CHECK_EQ(be32toh(wc.imm_data), lengths[i]);
		CHECK_BYTES(b.bytes + PAIR_GRH, a.bytes, lengths[i]);
		/* BTH, DETH, immediate data, padded payload, ICRC */
		check_grh(b.bytes, 12 + 8 + 4 + (lengths[i] + 3) / 4 * 4 + 4);
	}

	b.ah = CHECK(ibv_create_ah_from_wc(b.pd, &wc, (struct ibv_grh *)b.bytes, 1));
	end_receive(&a, 0, 100);
	end_send(&b, IBV_WR_SEND, 0, 8);
	CHECK_EQ(EXPECT_WC(a.recv_cq, IBV_WC_SUCCESS).src_qp, b.qp->qp_num);
}
