/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Raw Ethernet. A rule takes a frame for its QP, whose hash picks a work queue
 * from its table.
 *
 * RTNL guards an adapter's rules and hook. Frames follow the rules under RCU and
 * take only the work queue's lock, and inside that its CQ's. The core keeps a
 * queue while a table names it, a table while a QP does, and a QP while a rule
 * does; so only destroying a QP has to wait for the frames that are under way.
 */
#ifndef SHCA_RAW_H
#define SHCA_RAW_H

#include "softhca/device.h"

extern const struct ib_device_ops shca_flow_ops;
extern const struct ib_device_ops shca_wq_ops;

void shca_raw_query_device(struct ib_device_attr *attr);
/* The interface is going away, or to another namespace. */
void shca_raw_detach(struct shca_device *dev);

int shca_raw_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int shca_raw_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask);
int shca_raw_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, struct ib_qp_init_attr *init);
int shca_raw_destroy_qp(struct ib_qp *ibqp);

#endif
