/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The parts of our objects that libibverbs reads but does not publish. All that
 * depends on the release of rdma-core is here and in release.c.
 */
#ifndef PROVIDER_RELEASE_H
#define PROVIDER_RELEASE_H

#include <infiniband/verbs.h>

struct library_mr {
	struct ibv_mr ibv;
	/* 0 for a region of ordinary memory. */
	int kind;
	int access;
};

struct library_qp {
	struct ibv_qp_ex ex;
	uint32_t features;
	void *xrc_domain;
};

/* The feature that ibv_qp_to_qp_ex() asks for. */
#define LIBRARY_QP_EXTENDED	(1 << 1)

#endif
