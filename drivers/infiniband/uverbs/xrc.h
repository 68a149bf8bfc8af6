/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef UVERBS_XRC_H
#define UVERBS_XRC_H

#include "object.h"

struct uverbs_call;

int uverbs_xrc_init(void);
void uverbs_xrc_exit(void);

/* The domain's @handle cannot be closed from now until @member is destroyed. */
struct ib_xrcd *uverbs_enter_domain(struct uverbs_call *call, struct uverbs_object *member,
				    u32 handle);
int uverbs_close_xrcd(struct uverbs_object *object, struct ib_udata *udata);

/* Creates a target QP in attr->xrcd, with @object as its first handle. */
struct ib_qp *uverbs_create_target(struct uverbs_object *object, struct ib_qp_init_attr *attr);
int uverbs_close_target(struct uverbs_object *object);
/* Serialises changes to a target QP, which the lock of one handle cannot. */
struct mutex *uverbs_target_lock(struct ib_qp *qp);

#endif
