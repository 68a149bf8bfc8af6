// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <arpa/inet.h>
#include <endian.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/uio.h>
#include <zlib.h>

#include "raw.h"

#define TYPE_OFFSET	12
#define TAG_SIZE	4
#define POISON		0xa5

static const uint8_t addresses[TYPE_OFFSET] = { 2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2 };

void put_be16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

struct frame test_frame(size_t length)
{
	struct frame frame = { .length = length };

	fill_pattern(frame.bytes, length, length);
	memcpy(frame.bytes, addresses, sizeof(addresses));
	put_be16(frame.bytes + TYPE_OFFSET, TEST_ETHER_TYPE);
	return frame;
}

static uint16_t ones_sum(uint32_t sum, const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

void leave_checksum_partial(struct frame *frame, struct virtio_net_hdr *offload)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;
	bool v6 = ip[0] >> 4 == 6;
	uint8_t protocol = ip[v6 ? 6 : 9];

	offload->flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
	offload->csum_start = ETH_HLEN + (v6 ? 40 : 20);
	offload->csum_offset = protocol == IPPROTO_TCP ? 16 : 6;
	put_be16(frame->bytes + offload->csum_start + offload->csum_offset,
		 ones_sum(protocol + frame->length - offload->csum_start, ip + (v6 ? 8 : 12),
			  v6 ? 32 : 8));
}

/* Returns the end of the header. @length is that of what follows it. */
static uint8_t *put_ip_header(struct frame *frame, const struct datagram *datagram, size_t length)
{
	uint8_t *ip = frame->bytes + ETH_HLEN;

	if (strchr(datagram->source, ':')) {
		put_be16(frame->bytes + TYPE_OFFSET, ETH_P_IPV6);
		ip[0] = 0x60;
		put_be16(ip + 4, length);
		ip[6] = datagram->protocol;
		ip[7] = 64;
		CHECK_EQ(inet_pton(AF_INET6, datagram->source, ip + 8), 1);
		CHECK_EQ(inet_pton(AF_INET6, datagram->destination, ip + 24), 1);
		return ip + 40;
	}
	put_be16(frame->bytes + TYPE_OFFSET, ETH_P_IP);
	ip[0] = 0x45;
	put_be16(ip + 2, 20 + length);
	put_be16(ip + 4, datagram->id);
	ip[8] = 64;
	ip[9] = datagram->protocol;
	CHECK_EQ(inet_pton(AF_INET, datagram->source, ip + 12), 1);
	CHECK_EQ(inet_pton(AF_INET, datagram->destination, ip + 16), 1);
	put_be16(ip + 10, ~ones_sum(0, ip, 20));
	return ip + 20;
}

struct frame ip_frame(const struct datagram *datagram)
{
	size_t header_size = datagram->protocol == IPPROTO_TCP ? 20 : 8;
	size_t length = header_size + datagram->length;
	struct frame frame = test_frame(ETH_HLEN);
	uint8_t *header = put_ip_header(&frame, datagram, length);
	struct virtio_net_hdr offload;

	put_be16(header, datagram->source_port);
	put_be16(header + 2, datagram->destination_port);
	if (datagram->protocol == IPPROTO_TCP) {
		put_be16(header + 4, datagram->sequence >> 16);
		put_be16(header + 6, datagram->sequence);
		/* Five words, and ACK. */
		put_be16(header + 12, 0x5010);
	} else {
		put_be16(header + 4, length);
	}
	if (datagram->length)
		memcpy(header + header_size, datagram->payload, datagram->length);
	frame.length = header + length - frame.bytes;
	leave_checksum_partial(&frame, &offload);
	put_be16(header + offload.csum_offset, ~ones_sum(0, header, length));
	return frame;
}

void push_tag(struct frame *frame, uint16_t type, uint16_t control)
{
	uint8_t *tag = frame->bytes + TYPE_OFFSET;

	memmove(tag + TAG_SIZE, tag, frame->length - TYPE_OFFSET);
	put_be16(tag, type);
	put_be16(tag + 2, control);
	frame->length += TAG_SIZE;
}

struct frame changed(struct frame frame, int offset, uint8_t bits)
{
	frame.bytes[offset] ^= bits;
	return frame;
}

void pop_tag(struct frame *frame)
{
	uint8_t *tag = frame->bytes + TYPE_OFFSET;

	frame->length -= TAG_SIZE;
	memmove(tag, tag + TAG_SIZE, frame->length - TYPE_OFFSET);
}

void pad_frame(struct frame *frame)
{
	while (frame->length < ETH_ZLEN)
		frame->bytes[frame->length++] = 0;
}

void append_fcs(struct frame *frame)
{
	uint32_t crc = crc32(0, frame->bytes, frame->length);

	for (int i = 0; i < ETH_FCS_LEN; i++)
		frame->bytes[frame->length++] = crc >> 8 * i;
}

void send_offloaded(const struct frame *frame, const struct virtio_net_hdr *offload)
{
	struct iovec parts[] = {
		{ (void *)offload, sizeof(*offload) },
		{ (void *)frame->bytes, frame->length },
	};
	static int fd;

	if (!fd) {
		struct sockaddr_ll peer = {
			.sll_family = AF_PACKET,
			.sll_ifindex = CHECK(if_nametoindex(test_arg(2))),
		};
		int on = 1;

		fd = socket(AF_PACKET, SOCK_RAW, 0);
		CHECK_EQ(bind(fd, (struct sockaddr *)&peer, sizeof(peer)), 0);
		CHECK_EQ(setsockopt(fd, SOL_PACKET, PACKET_VNET_HDR, &on, sizeof(on)), 0);
	}
	CHECK_EQ(writev(fd, parts, 2), sizeof(*offload) + frame->length);
}

void send_frame(const struct frame *frame)
{
	send_offloaded(frame, &(struct virtio_net_hdr){});
}

static int socket_on(const char *interface, uint16_t type)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = htobe16(type),
		.sll_ifindex = CHECK(if_nametoindex(interface)),
	};
	struct timeval patience = { .tv_sec = 30 };
	int fd = socket(AF_PACKET, SOCK_RAW, 0), room = 8 << 20;

	CHECK_EQ(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)), 0);
	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)), 0);
	return fd;
}

int host_socket(uint16_t type)
{
	return socket_on(test_arg(1), type);
}

int peer_socket(uint16_t type)
{
	return socket_on(test_arg(2), type);
}

void expect_at_socket(int fd, const struct frame *frame)
{
	struct frame seen;

	CHECK_EQ(recv(fd, seen.bytes, sizeof(seen.bytes), 0), frame->length);
	CHECK_BYTES(seen.bytes, frame->bytes, frame->length);
}

struct ibv_pd *test_pd(void)
{
	static struct ibv_pd *pd;

	if (!pd)
		pd = CHECK(ibv_alloc_pd(open_device(test_arg(0))));
	return pd;
}

int set_wq_state(struct ibv_wq *wq, enum ibv_wq_state state)
{
	struct ibv_wq_attr attr = { .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state };

	return ibv_modify_wq(wq, &attr);
}

struct ibv_qp *try_table_qp(struct ibv_wq **wqs, int log_size, uint64_t hash_fields)
{
	/* The key of Microsoft's verification suite for receive-side scaling. */
	static uint8_t key[] = {
		0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
		0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
		0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
	};
	struct ibv_rwq_ind_table_init_attr table = { .log_ind_tbl_size = log_size, .ind_tbl = wqs };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
			     IBV_QP_INIT_ATTR_RX_HASH,
		.pd = test_pd(),
		.rwq_ind_tbl = CHECK(ibv_create_rwq_ind_table(test_pd()->context, &table)),
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, hash_fields },
	};

	return ibv_create_qp_ex(test_pd()->context, &attr);
}

struct ibv_qp *try_packet_qp(struct ibv_cq *send_cq, struct ibv_cq *recv_cq, uint32_t flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.send_cq = send_cq,
		.recv_cq = recv_cq,
		.cap = { SEND_COUNT, SLOT_COUNT, 3, 3, .max_inline_data = 128 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
			     IBV_QP_INIT_ATTR_MAX_TSO_HEADER | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = test_pd(),
		.create_flags = flags,
		.max_tso_header = 128,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_TSO,
	};

	return ibv_create_qp_ex(test_pd()->context, &attr);
}

void start_packet_qp(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	for (int port = IBV_QP_PORT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++, port = 0)
		CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | port), 0);
}

struct eth_rule test_rule(void)
{
	struct eth_rule rule = {
		.attr = { .size = sizeof(rule), .num_of_specs = 1, .port = 1 },
		.eth = { .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.eth) },
	};

	memcpy(rule.eth.val.dst_mac, addresses, ETH_ALEN);
	memset(rule.eth.mask.dst_mac, 0xff, ETH_ALEN);
	return rule;
}

static struct receiver new_buffers(void)
{
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = 2 * SLOT_COUNT,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_CVLAN | IBV_WC_EX_WITH_FLOW_TAG |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};

	return (struct receiver){
		.cq = CHECK(ibv_create_cq_ex(test_pd()->context, &cq_attr)),
		.mr = new_region(test_pd(), SLOT_COUNT * SLOT_SIZE, IBV_ACCESS_LOCAL_WRITE),
	};
}

struct receiver new_packet_qp(uint32_t flags)
{
	struct receiver receiver = new_buffers();
	struct ibv_cq *send_cq = CHECK(ibv_create_cq(receiver.mr->context, SEND_COUNT, NULL, NULL,
						     0));

	receiver.qp = CHECK(try_packet_qp(send_cq, ibv_cq_ex_to_cq(receiver.cq), flags));
	start_packet_qp(receiver.qp);
	return receiver;
}

struct receiver new_queue(uint32_t flags)
{
	struct receiver receiver = new_buffers();
	struct ibv_pd *pd = test_pd();
	struct ibv_wq_init_attr attr = {
		.max_wr = SLOT_COUNT,
		.max_sge = 3,
		.pd = pd,
		.cq = ibv_cq_ex_to_cq(receiver.cq),
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
		.create_flags = flags,
	};

	receiver.wq = CHECK(ibv_create_wq(pd->context, &attr));
	CHECK_EQ(set_wq_state(receiver.wq, IBV_WQS_RDY), 0);
	return receiver;
}

static uint8_t *slot_bytes(struct receiver *receiver, int slot)
{
	return (uint8_t *)receiver->mr->addr + slot * SLOT_SIZE;
}

void post_slot(struct receiver *receiver, int slot)
{
	struct ibv_sge sge = { (uintptr_t)slot_bytes(receiver, slot), SLOT_SIZE, receiver->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 }, *bad;

	memset(slot_bytes(receiver, slot), POISON, SLOT_SIZE);
	CHECK_EQ(receiver->wq ? ibv_post_wq_recv(receiver->wq, &wr, &bad) :
				ibv_post_recv(receiver->qp, &wr, &bad), 0);
}

void post_all_slots(struct receiver *receiver)
{
	for (int slot = 0; slot < SLOT_COUNT; slot++)
		post_slot(receiver, slot);
}

void attach_rule(struct receiver *receiver, struct eth_rule rule)
{
	receiver->qp = CHECK(try_table_qp(&receiver->wq, 0, 0));
	receiver->flow = CHECK(ibv_create_flow(receiver->qp, &rule.attr));
}

struct receiver new_receiver(uint32_t flags)
{
	struct receiver receiver = new_queue(flags);

	post_all_slots(&receiver);
	attach_rule(&receiver, test_rule());
	return receiver;
}

uint16_t expect_frame(struct receiver *receiver, const struct frame *expected)
{
	int64_t deadline = test_now_ms() + 30000;
	struct ibv_cq_ex *cq = receiver->cq;
	uint16_t tag;
	int slot;

	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){})) {
		if (test_now_ms() > deadline)
			FAIL("no frame of %zu bytes came", expected->length);
		sched_yield();
	}
	CHECK_EQ(cq->status, IBV_WC_SUCCESS);
	CHECK_EQ(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	CHECK_EQ(ibv_wc_read_qp_num(cq),
		 receiver->wq ? receiver->wq->wq_num : receiver->qp->qp_num);
	CHECK_EQ(ibv_wc_read_byte_len(cq), expected->length);
	receiver->wc_flags = ibv_wc_read_wc_flags(cq);
	CHECK_EQ(receiver->wc_flags & ~IBV_WC_IP_CSUM_OK, 0);
	receiver->flow_tag = ibv_wc_read_flow_tag(cq);
	receiver->timestamp = ibv_wc_read_completion_wallclock_ns(cq);
	tag = ibv_wc_read_cvlan(cq);
	slot = cq->wr_id;
	ibv_end_poll(cq);

	CHECK_BYTES(slot_bytes(receiver, slot), expected->bytes, expected->length);
	CHECK_EQ(slot_bytes(receiver, slot)[expected->length], POISON);
	post_slot(receiver, slot);
	return tag;
}

void expect_with_fcs(struct receiver *receiver, struct frame sent)
{
	pad_frame(&sent);
	append_fcs(&sent);
	CHECK_EQ(expect_frame(receiver, &sent), 0);
}

void check_goes_to(struct receiver *receiver, struct frame frame)
{
	send_frame(&frame);
	expect_with_fcs(receiver, frame);
}
