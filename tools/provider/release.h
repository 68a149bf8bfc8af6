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
	any_op unused_import;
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
