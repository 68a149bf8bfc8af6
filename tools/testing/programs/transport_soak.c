// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A seeded mix of operations in both directions at once arrives exactly once and
 * in order, across a wrap of the PSNs. Arguments: see lib/pair.h, then the number
 * of operations each way, which are 7 KiB on average.
 */

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/pair.h"

#define IN_FLIGHT	8
#define SLOT		70000

/* Each region holds these in turn, a slot for each operation in flight. */
enum area { SOURCE, READ_INTO, WRITTEN_TO, RECEIVED, SUM, AREAS };

struct side {
	struct end *end;
	int posted, completed, received;
	/* What the peer's word holds after the additions that have completed. */
	uint64_t sum;
};

static const enum ibv_wr_opcode opcodes[] = {
	IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
};

static struct plan {
	enum ibv_wr_opcode opcode;
	uint32_t source, length;
} *plans;
static int total;

static size_t slot(enum area area, int number)
{
	return (area * IN_FLIGHT + number % IN_FLIGHT) * SLOT;
}

static bool fetches(const struct plan *plan)
{
	return plan->opcode == IBV_WR_RDMA_READ || plan->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static void post(struct side *side)
{
	const struct plan *plan = &plans[side->posted];
	bool read = fetches(plan);
	struct end *end = side->end;
	struct ibv_sge sge = end_sge(end, read ? slot(READ_INTO, side->posted) : plan->source,
				     plan->length);
	struct ibv_send_wr wr = end_request(end, plan->opcode, &sge);

	wr.wr_id = side->posted;
	wr.imm_data = htobe32(side->posted);
	wr.wr.rdma.remote_addr = (uintptr_t)end->peer->bytes +
				 (read ? plan->source : slot(WRITTEN_TO, side->posted));
	if (plan->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = (uintptr_t)end->peer->bytes + slot(SUM, 0);
		wr.wr.atomic.compare_add = plan->source;
	}
	if (!read)
		end_receive(end->peer, slot(RECEIVED, side->posted), SLOT);
	end_post(end, &wr);
	side->posted++;
}

static void check_sent(struct side *side, const struct ibv_wc *wc)
{
	const struct plan *plan = &plans[side->completed];

	CHECK_EQ(wc->status, IBV_WC_SUCCESS);
	CHECK_EQ(wc->wr_id, side->completed);
	if (plan->opcode == IBV_WR_RDMA_READ)
		CHECK_BYTES(side->end->bytes + slot(READ_INTO, side->completed),
			    side->end->peer->bytes + plan->source, plan->length);
	if (plan->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		CHECK_BYTES(side->end->bytes + slot(READ_INTO, side->completed), &side->sum, 8);
		side->sum += plan->source;
	}
	side->completed++;
}

static void skip_reads(struct side *side)
{
	while (side->received < total && fetches(&plans[side->received]))
		side->received++;
}

static void check_received(struct side *side, const struct ibv_wc *wc)
{
	const struct plan *plan = &plans[side->received];
	enum area area = plan->opcode == IBV_WR_SEND_WITH_IMM ? RECEIVED : WRITTEN_TO;

	CHECK_EQ(wc->status, IBV_WC_SUCCESS);
	CHECK_EQ(be32toh(wc->imm_data), side->received);
	CHECK_EQ(wc->byte_len, plan->length);
	CHECK_BYTES(side->end->peer->bytes + slot(area, side->received),
		    side->end->bytes + plan->source, plan->length);
	side->received++;
	skip_reads(side);
}

/* Returns whether there is more to do. */
static bool advance(struct side *side)
{
	struct ibv_wc wc;

	if (side->posted < total && side->posted - side->completed < IN_FLIGHT &&
	    side->posted - side->received < IN_FLIGHT)
		post(side);
	if (ibv_poll_cq(side->end->send_cq, 1, &wc))
		check_sent(side, &wc);
	if (ibv_poll_cq(side->end->peer->recv_cq, 1, &wc))
		check_received(side, &wc);
	return side->completed < total || side->received < total;
}

TEST(mixed_traffic_arrives_once_and_in_order)
{
	struct side sides[] = { { .end = &a }, { .end = &b } };

	total = atoi(test_arg(4));
	plans = CHECK(calloc(total, sizeof(*plans)));
	srandom(total);
	for (int i = 0; i < total; i++) {
		plans[i].opcode = opcodes[random() % ARRAY_SIZE(opcodes)];
		plans[i].length = random() % (random() % 4 ? 3000 : SLOT);
		if (plans[i].opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
			plans[i].length = sizeof(uint64_t);
		plans[i].source = random() % ((IN_FLIGHT - 1) * SLOT);
	}

	/* How long it takes depends on the network. */
	alarm(120 + total / 50);
	options.psn = 0xffffff - total;
	options.bytes = slot(AREAS, 0);
	pair_connect();
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		fill_pattern(sides[i].end->bytes, slot(READ_INTO, 0), i);
		skip_reads(&sides[i]);
	}

	while (advance(&sides[0]) | advance(&sides[1]))
		sched_yield();
	expect_no_completion(a.recv_cq, 20);
	expect_no_completion(b.recv_cq, 0);
	CHECK_BYTES(b.bytes + slot(SUM, 0), &sides[0].sum, 8);
	CHECK_BYTES(a.bytes + slot(SUM, 0), &sides[1].sum, 8);
}
