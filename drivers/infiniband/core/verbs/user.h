/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How ib_uverbs creates the objects that kernel users can have too. Every udata
 * lies in a uverbs_attr_bundle. The kernel's own calls destroy them.
 */
#ifndef IBC_VERBS_USER_H
#define IBC_VERBS_USER_H

#include <rdma/ib_verbs.h>

struct ibc_cq_handlers {
	ib_comp_handler completion;
	void (*event)(struct ib_event *event, void *context);
	void *context;
};

struct ib_pd *ibc_alloc_user_pd(struct ib_device *device, struct ib_udata *udata);
struct ib_cq *ibc_create_user_cq(struct ib_device *device, const struct ib_cq_init_attr *attr,
				 const struct ibc_cq_handlers *handlers, struct ib_udata *udata);
struct ib_qp *ibc_create_user_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				 struct ib_udata *udata);

struct ib_xrcd *ibc_alloc_xrcd(struct ib_device *device, struct inode *inode,
			       struct ib_udata *udata);
int ibc_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata);
/* An XRC target may outlive its creator, so to the driver it is @module's, without a udata. */
struct ib_qp *ibc_create_target_qp(struct ib_qp_init_attr *attr, const char *module);

struct ibc_user_region {
	u64 start;
	u64 length;
	u64 iova;
	int access;
};

struct ib_mr *ibc_reg_user_mr(struct ib_pd *pd, const struct ibc_user_region *region,
			      struct ib_udata *udata);
/* Changes what @flags name. Returns @mr, or the region that has replaced it. */
struct ib_mr *ibc_rereg_user_mr(struct ib_mr *mr, int flags, struct ib_pd *pd,
				const struct ibc_user_region *region, struct ib_udata *udata);
struct ib_mr *ibc_reg_dm_mr(struct ib_pd *pd, struct ib_dm *dm, struct ib_dm_mr_attr *attr,
			    struct uverbs_attr_bundle *bundle);

#endif
