/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Raw frames for tests. Argument 0 of the program is an adapter, 1 its
 * interface, and 2 the interface from which frames reach that one.
 */
#ifndef TEST_RAW_H
#define TEST_RAW_H

#include <linux/if_ether.h>
#include <linux/virtio_net.h>

#include "verbs.h"

#define TEST_ETHER_TYPE	0x88b5
#define SLOT_SIZE	9216
#define SLOT_COUNT	16
#define SEND_COUNT	4095

#define WITH_FCS	IBV_WQ_FLAGS_SCATTER_FCS
#define STRIP_VLAN	IBV_WQ_FLAGS_CVLAN_STRIPPING

struct frame {
	size_t length;
	uint8_t bytes[SLOT_SIZE];
};

/* What a frame of IP carries. Addresses are text, of either family. */
struct datagram {
	const char *source, *destination;
	uint8_t protocol;
	uint16_t source_port, destination_port;
	/* The IPv4 ID, and the position in a TCP stream. */
	uint16_t id;
	uint32_t sequence;
	const void *payload;
	size_t length;
};

/*
 * A ready work queue with a CQ of its own, or else a QP in RTS that has its own queues.
 * Slot N of the region has wr_id N.
 */
struct receiver {
	struct ibv_cq_ex *cq;
	/* Of the last frame. */
	uint32_t wc_flags, flow_tag;
	uint64_t timestamp;
	struct ibv_wq *wq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct ibv_flow *flow;
};

struct eth_rule {
	struct ibv_flow_attr attr;
	struct ibv_flow_spec_eth eth;
};

void put_be16(uint8_t *at, uint16_t value);
/* A frame of TEST_ETHER_TYPE between the tests' two MAC addresses. */
struct frame test_frame(size_t length);
struct frame ip_frame(const struct datagram *datagram);
/* Puts in the UDP or TCP checksum field what Linux leaves there for an interface to finish. */
void leave_checksum_partial(struct frame *frame, struct virtio_net_hdr *offload);
void push_tag(struct frame *frame, uint16_t type, uint16_t control);
struct frame changed(struct frame frame, int offset, uint8_t bits);
void pop_tag(struct frame *frame);
void pad_frame(struct frame *frame);
/* By zlib. */
void append_fcs(struct frame *frame);

void send_frame(const struct frame *frame);
void send_offloaded(const struct frame *frame, const struct virtio_net_hdr *offload);
/* A socket for one type, unlike one for all, gets only what no rule has taken. */
int host_socket(uint16_t type);
/* The same at the far end of the cable. */
int peer_socket(uint16_t type);
void expect_at_socket(int fd, const struct frame *frame);

struct ibv_pd *test_pd(void);
int set_wq_state(struct ibv_wq *wq, enum ibv_wq_state state);
/* Null with errno set, if it is refused. */
struct ibv_qp *try_table_qp(struct ibv_wq **wqs, int log_size, uint64_t hash_fields);
struct ibv_qp *try_packet_qp(struct ibv_cq *send_cq, struct ibv_cq *recv_cq, uint32_t flags);
/* From RESET to RTS. */
void start_packet_qp(struct ibv_qp *qp);
/* A rule for all frames to the tests' MAC address. */
struct eth_rule test_rule(void);

/* With no buffer, QP or rule yet. */
struct receiver new_queue(uint32_t flags);
/* With no buffer or rule yet. @flags are those of creating a QP. */
struct receiver new_packet_qp(uint32_t flags);
void post_slot(struct receiver *receiver, int slot);
void post_all_slots(struct receiver *receiver);
/* Gives the queue a table, a QP and @rule. */
void attach_rule(struct receiver *receiver, struct eth_rule rule);
/* A queue with all its slots posted, behind test_rule(). */
struct receiver new_receiver(uint32_t flags);
/* Checks the next frame, posts its slot again, and returns the stripped tag. */
uint16_t expect_frame(struct receiver *receiver, const struct frame *expected);
/* Expects @sent as the wire carries it: padded, and with its FCS. */
void expect_with_fcs(struct receiver *receiver, struct frame sent);
/* Sends it and expects that. Frames keep their order, so a stray one fails the next check. */
void check_goes_to(struct receiver *receiver, struct frame frame);

#endif
