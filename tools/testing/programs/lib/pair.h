/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Two QPs that talk to each other. The program's arguments are DEVICE GID DEVICE GID. */
#ifndef TEST_PAIR_H
#define TEST_PAIR_H

#include "verbs.h"

#define PAIR_QKEY	0x11223344
#define PAIR_GRH	40

struct end {
	struct ibv_context *context;
	int gid_index;
	union ibv_gid gid;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *qp;
	struct ibv_qp_cap cap;
	struct ibv_mr *mr;
	uint8_t *bytes;
	struct end *peer;
	/* To the peer, on UD. */
	struct ibv_ah *ah;
};

struct pair_options {
	enum ibv_qp_type type;
	enum ibv_mtu mtu;
	uint32_t psn;
	size_t bytes;
	int depth, sge, cqe, access;
	uint8_t timeout, retry_cnt, rnr_retry, min_rnr_timer, reads;
};

/* A test changes these before it makes its pair. */
extern struct pair_options options;
extern struct end a, b;

/* Makes both ends, with their QPs in the reset state. */
void pair_create(void);
/* Takes one end to @state, which is INIT, RTR or RTS. */
void end_bring_to(struct end *end, enum ibv_qp_state state);
/* Both of the above, up to RTS. */
void pair_connect(void);

void end_set_state(struct end *end, enum ibv_qp_state state);
enum ibv_qp_state end_state(struct end *end);
uint64_t end_counter(struct end *end, const char *name);
void end_await_counter(struct end *end, const char *name, uint64_t at_least);
/* The next asynchronous event, but for changes of GIDs. It must come soon. */
enum ibv_event_type end_next_event(struct end *end);

struct ibv_sge end_sge(struct end *end, size_t offset, uint32_t length);
/* A signalled request with the one entry @sge, aimed at the same offset of the peer's region. */
struct ibv_send_wr end_request(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge *sge);
void end_post(struct end *end, struct ibv_send_wr *wr);
/* Their wr_id is @offset. */
void end_send(struct end *end, enum ibv_wr_opcode opcode, size_t offset, uint32_t length);
void end_receive(struct end *end, size_t offset, uint32_t length);

/* The next completion, which must have @status. */
#define EXPECT_WC(cq, expected) ({			\
	struct ibv_wc next = next_completion(cq);	\
	CHECK_EQ(next.status, expected);		\
	next;						\
})

bool all_zero(const uint8_t *bytes, size_t length);

#endif
