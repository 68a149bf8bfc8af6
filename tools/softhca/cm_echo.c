// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <errno.h>
#include <stdlib.h>

#include "cm_echo.h"

/* For the verbs that return an error number. */
static bool succeeded(int error)
{
	errno = error;
	return !error;
}

static unsigned char next_byte(uint32_t *state, bool reply)
{
	*state = *state * 1664525 + 1013904223;
	return (reply ? ~*state : *state) >> 24;
}

bool echo_create(struct echo *echo, struct ibv_pd *pd, struct ibv_comp_channel *channel,
		 void *owner)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	size_t length = 2 * echo->size ?: 1;

	echo->buffer = calloc(1, length);
	if (!echo->buffer)
		return false;
	echo->mr = ibv_reg_mr(pd, echo->buffer, length, IBV_ACCESS_LOCAL_WRITE);
	if (!echo->mr)
		return false;
	echo->cq = ibv_create_cq(pd->context, 2, owner, channel, 0);
	if (!echo->cq)
		return false;
	attr.send_cq = echo->cq;
	attr.recv_cq = echo->cq;
	echo->qp = ibv_create_qp(pd, &attr);
	return echo->qp && succeeded(ibv_req_notify_cq(echo->cq, 0));
}

static bool move_to(struct echo *echo, struct ib_cm_id *id, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	if (ib_cm_init_qp_attr(id, &attr, &mask))
		return false;
	/* The CM learns it only with our REP, which must wait for the QP. */
	attr.rq_psn = echo->first_psn;
	return succeeded(ibv_modify_qp(echo->qp, &attr, mask));
}

bool echo_connect(struct echo *echo, struct ib_cm_id *id)
{
	struct ibv_sge sge = { (uintptr_t)echo->buffer, echo->size, echo->mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	return move_to(echo, id, IBV_QPS_INIT) &&
	       (!echo->size || succeeded(ibv_post_recv(echo->qp, &wr, &bad))) &&
	       move_to(echo, id, IBV_QPS_RTR) && move_to(echo, id, IBV_QPS_RTS);
}

bool echo_send(struct echo *echo, bool reply)
{
	unsigned char *bytes = echo->buffer + echo->size;
	struct ibv_sge sge = { (uintptr_t)bytes, echo->size, echo->mr->lkey };
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 }, *bad;
	uint32_t state = echo->seed;

	for (uint32_t i = 0; i < echo->size; i++)
		bytes[i] = next_byte(&state, reply);
	return succeeded(ibv_post_send(echo->qp, &wr, &bad));
}

bool echo_check(const struct echo *echo, uint32_t length, bool reply)
{
	uint32_t state = echo->seed;

	for (uint32_t i = 0; i < echo->size; i++)
		if (echo->buffer[i] != next_byte(&state, reply))
			return false;
	return length == echo->size;
}

void echo_destroy(struct echo *echo)
{
	if (echo->qp)
		ibv_destroy_qp(echo->qp);
	if (echo->cq)
		ibv_destroy_cq(echo->cq);
	if (echo->mr)
		ibv_dereg_mr(echo->mr);
	free(echo->buffer);
}
