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
	uint16_t lid;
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
	/* Takes the receives, with options.shared or on XRC. */
	struct ibv_srq *srq;
	/* On XRC @qp only sends, and @target receives. */
	struct ibv_xrcd *xrcd;
	struct ibv_qp *target;
};

struct pair_options {
	enum ibv_qp_type type;
	enum ibv_mtu mtu;
	uint32_t psn;
	size_t bytes;
	int depth, sge, cqe, access;
	bool shared, global;
	uint16_t pkey_index;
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
/* Resets both ends, discards their completions and events, and connects them again. */
void pair_reconnect(void);
/* Connects two more QPs, which share all else with those of a and b. */
void pair_add(struct end *like_a, struct end *like_b);
/* These replace what the end has, building on its other objects as they are now. */
void end_create_srq(struct end *end);
void end_create_qp(struct end *end);
/* Has the end use @mr, and the memory at its address, in place of its own. */
void end_use_region(struct end *end, struct ibv_mr *mr);

void end_set_state(struct end *end, enum ibv_qp_state state);
enum ibv_qp_state end_state(struct end *end);
uint64_t end_counter(struct end *end, const char *name);
void end_await_counter(struct end *end, const char *name, uint64_t at_least);
/* The next asynchronous event, but for changes of GIDs. It must come soon. */
enum ibv_event_type end_next_event(struct end *end);
/* The next one must be of @type, and about @object. */
void end_expect_event(struct end *end, enum ibv_event_type type, void *object);
void end_expect_no_event(struct end *end);

struct ibv_sge end_sge(struct end *end, size_t offset, uint32_t length);
/* A signalled request with the one entry @sge, aimed at the same offset of the peer's region. */
struct ibv_send_wr end_request(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge *sge);
void end_post(struct end *end, struct ibv_send_wr *wr);
/* Their wr_id is @offset. */
void end_send(struct end *end, enum ibv_wr_opcode opcode, size_t offset, uint32_t length);
void end_receive(struct end *end, size_t offset, uint32_t length);
/* Posts @wr, and returns the status of its completion. */
enum ibv_wc_status end_perform(struct end *end, struct ibv_send_wr *wr);
/* The same between the start of the end's region and the peer's @address. An addition adds 1. */
enum ibv_wc_status end_access(struct end *end, enum ibv_wr_opcode opcode, uint64_t address,
			      uint32_t length, uint32_t rkey);
/* A message of fresh bytes goes from the start of the end's region to the peer's. */
void end_expect_delivery(struct end *end, uint32_t length);

/* The next completion, which must have @status. */
#define EXPECT_WC(cq, expected) ({			\
	struct ibv_wc next = next_completion(cq);	\
	CHECK_EQ(next.status, expected);		\
	next;						\
})

/* A QP like that of end a, with these builders, or null. */
struct ibv_qp *try_extended_qp(uint64_t ops);

bool all_zero(const uint8_t *bytes, size_t length);

#endif
