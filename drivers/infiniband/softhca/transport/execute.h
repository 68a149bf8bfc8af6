/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each request does to a responder's memory and queues. Order is responder.c's matter. */
#ifndef SHCA_EXECUTE_H
#define SHCA_EXECUTE_H

#include "burst.h"

struct shca_qp;

enum shca_outcome {
	SHCA_DONE,
	/* These two have changed nothing, so the request can come again. */
	SHCA_NO_RECEIVE,
	SHCA_NO_PAGE,
	SHCA_INVALID,
	SHCA_ACCESS_DENIED,
	SHCA_RECEIVE_FAULTY,
};

/*
 * Carries out a request that has the expected PSN. One that gets a response of its
 * own is left with that response's number of packets, and wanting no acknowledgement.
 */
enum shca_outcome shca_execute(struct shca_qp *qp, struct shca_burst *request);
/* Gives a duplicate at @psn its response again. False if any acknowledgement will do. */
bool shca_execute_again(struct shca_qp *qp, const struct shca_burst *request, u32 psn);

#endif
