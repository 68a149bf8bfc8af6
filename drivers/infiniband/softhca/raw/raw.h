/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the rest of the driver calls for raw Ethernet, which it does not offer yet. */
#ifndef SHCA_RAW_H
#define SHCA_RAW_H

#include "device.h"

static const struct ib_device_ops shca_raw_ops __maybe_unused;

static inline void shca_raw_query_device(struct ib_device_attr *attr)
{
}

static inline int shca_raw_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
				     struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static inline int shca_raw_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask)
{
	return -EOPNOTSUPP;
}

static inline int shca_raw_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr,
				    struct ib_qp_init_attr *init)
{
	return -EOPNOTSUPP;
}

static inline int shca_raw_destroy_qp(struct ib_qp *ibqp)
{
	return -EOPNOTSUPP;
}

#endif
