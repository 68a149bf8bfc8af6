/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each opcode of a send queue asks for. */
#ifndef SHCA_VERBS_H
#define SHCA_VERBS_H

#include "burst.h"

struct shca_qp;

struct shca_verb {
	/* None for what the adapter does by itself, with no packet. */
	u8 operation;
	u8 flags;
	u8 wc_opcode;
	/* A bit for each service that has it. */
	u8 services;
	/* The response that it must get, or none if any acknowledgement will do. */
	u8 response;
};

/* By enum ib_wr_opcode. */
extern const struct shca_verb shca_verbs[IB_WR_REG_MR + 1];

/* These two work on the entry that the QP's send queue has loaded. */

/* Sets the fields of @burst that say where it acts, from byte @offset of its message on. */
void shca_verb_describe(const struct shca_qp *qp, struct shca_burst *burst, u32 offset, u32 length);
/* Carries out a verb that has no operation. */
enum ib_wc_status shca_verb_execute(struct shca_qp *qp);

#endif
