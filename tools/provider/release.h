/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What we need of libibverbs' private ABI, for which it installs no header. All
 * that depends on the release of rdma-core is here and in release.c.
 */
#ifndef PROVIDER_RELEASE_H
#define PROVIDER_RELEASE_H

#include <infiniband/verbs.h>

typedef void (*any_op)(void);

struct library_mr {
	struct ibv_mr ibv;
	/* The library minds fork() for an ordinary region, and re-registers no other. */
	enum { MR_ORDINARY, MR_NULL, MR_IMPORTED } kind;
	int access;
};

/* What later releases appended to ibv_qp_ex: wr_atomic_write, then wr_flush. */
#define OPTIONAL_BUILDERS	2

struct library_qp {
	union {
		struct ibv_qp_ex ex;
		struct {
			char common[offsetof(struct ibv_qp_ex, wr_abort) + sizeof(any_op)];
			/* The builders that the library knows, its features, an XRC domain. */
			union {
				any_op builder;
				uint32_t features;
			} tail[OPTIONAL_BUILDERS + 2];
		};
	};
};

/* The feature that ibv_qp_to_qp_ex() asks for. */
#define LIBRARY_QP_EXTENDED	(1 << 1)

/* The header that we are built with may be older than these. */
#define WR_FLUSH		14
#define WR_ATOMIC_WRITE		15
#define WITH_FLUSH		(1 << 11)
#define WITH_ATOMIC_WRITE	(1 << 12)
#define DEVICE_FLUSH_GLOBAL	(1ULL << 38)
#define DEVICE_ATOMIC_WRITE	(1ULL << 40)

#define OP_SLOTS		93
#define MATCH_BY_DRIVER_ID	3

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
	/* These two return the library's verbs_context. */
	void *(*open)(struct ibv_device *device, int fd, void *private);
	void *(*import)(struct ibv_device *device, int fd);
	struct library_device *(*new_device)(void *sysfs);
	void (*free_device)(void *device);
};

/* Those of WITH_ATOMIC_WRITE and WITH_FLUSH for which the library has a builder. */
uint64_t library_builder_flags(void);
/* Makes ibv_qp_to_qp_ex() accept @qp, whose other builders are set. */
void library_extend_qp(struct library_qp *qp, const any_op builders[OPTIONAL_BUILDERS]);

#endif
