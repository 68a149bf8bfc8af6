/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The RC QP of a connection that softhca cm makes, and the exchange that tests it:
 * one end sends bytes that follow from a seed, the other checks them and returns
 * their complement.
 */
#ifndef SOFTHCA_CM_ECHO_H
#define SOFTHCA_CM_ECHO_H

#include <infiniband/cm.h>
#include <stdbool.h>

#define ECHO_MAX_SIZE	(16 << 20)

struct echo {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	/* @size bytes to receive into, then as many to send from. */
	unsigned char *buffer;
	uint32_t size;
	uint32_t seed;
	/* What the QP expects first. */
	uint32_t first_psn;
};

/* These return false with errno set. @owner becomes the context of the CQ. */
bool echo_create(struct echo *echo, struct ibv_pd *pd, struct ibv_comp_channel *channel,
		 void *owner);
/* Takes the QP to RTS, as the CM says, and makes it ready to receive. */
bool echo_connect(struct echo *echo, struct ib_cm_id *id);
bool echo_send(struct echo *echo, bool reply);

/* Whether @length bytes have come, and are what echo_send() sends. */
bool echo_check(const struct echo *echo, uint32_t length, bool reply);
/* Also after echo_create() has failed. */
void echo_destroy(struct echo *echo);

#endif
