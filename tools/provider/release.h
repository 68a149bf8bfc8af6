/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What we need of libibverbs' private ABI 34, for which it installs no header. All
 * that depends on the release of rdma-core is here and in release.c.
 */
#ifndef PROVIDER_RELEASE_H
#define PROVIDER_RELEASE_H

#include <infiniband/verbs.h>

struct library_mr {
	struct ibv_mr ibv;
	/* The library minds fork() for an ordinary region, and re-registers no other. */
	enum { MR_ORDINARY, MR_NULL, MR_IMPORTED } kind;
	int access;
};

struct library_qp {
	struct ibv_qp_ex ex;
	uint32_t features;
	void *xrc_domain;
};

/* The feature that ibv_qp_to_qp_ex() asks for. */
#define LIBRARY_QP_EXTENDED	(1 << 1)

/* Operations that later releases added; rules.mk probes for them. */
#define WR_FLUSH		14
#define WR_ATOMIC_WRITE		15
#define DEVICE_FLUSH_GLOBAL	(1ULL << 38)
#define DEVICE_ATOMIC_WRITE	(1ULL << 40)

#ifdef HAVE_WR_ATOMIC_WRITE
#define WITH_ATOMIC_WRITE		IBV_QP_EX_WITH_ATOMIC_WRITE
#define OFFER_ATOMIC_WRITE(ex, builder)	((ex)->wr_atomic_write = (builder))
#else
#define WITH_ATOMIC_WRITE		0
#define OFFER_ATOMIC_WRITE(ex, builder)	((void)(ex), (void)(builder))
#endif

#ifdef HAVE_WR_FLUSH
#define WITH_FLUSH			IBV_QP_EX_WITH_FLUSH
#define OFFER_FLUSH(ex, builder)	((ex)->wr_flush = (builder))
#else
#define WITH_FLUSH			0
#define OFFER_FLUSH(ex, builder)	((void)(ex), (void)(builder))
#endif

#define OP_SLOTS		76
#define MATCH_BY_DRIVER_ID	3

typedef void (*any_op)(void);

struct library_match {
	void *unused_data;
	uint64_t driver_id;
	uint16_t unused_pci_ids[2];
	uint8_t method;
};

struct library_device {
	struct ibv_device ibv;
	/* The library's own: four pointers, a counter and 64 feature bits. */
	uint64_t private[6];
};

struct library_driver {
	const char *name;
	uint32_t oldest_abi;
	uint32_t newest_abi;
	/* Ends with an entry of zeros. */
	const struct library_match *matches;
	void *unused_static_providers;
	any_op unused_match;
	struct verbs_context *(*open)(struct ibv_device *device, int fd, void *private);
	struct verbs_context *(*import)(struct ibv_device *device, int fd);
	struct library_device *(*new_device)(void *sysfs);
	void (*free_device)(void *device);
};

void verbs_register_driver_34(const struct library_driver *driver);
/* Closes @fd if it fails. @offset is that of the verbs_context in the @size bytes. */
void *_verbs_init_and_alloc_context(struct ibv_device *device, int fd, size_t size, void *offset,
				    uint32_t driver_id);
void verbs_set_ops(struct verbs_context *context, const any_op ops[OP_SLOTS]);
void verbs_uninit_context(struct verbs_context *context);

#endif
