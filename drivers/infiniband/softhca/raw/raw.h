/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Raw Ethernet. A rule leads a frame to its QP, which has a receive queue of its
 * own, or a hash that picks a work queue from a table. The former kind also sends.
 *
 * RTNL guards an adapter's rules, hooks and address filters. Frames follow the rules
 * under RCU. The other locks are held with softirqs off; outermost first:
 *
 *	shca_raw_sender.lock	a QP's send queue
 *	the interface's transmit lock
 *	shca_raw_queue.lock	the receive queue of the same or another QP, or a work queue
 *	those of keys, SRQs and CQs
 *
 * The core keeps a work queue while a table names it, a table while a QP does, and a
 * QP and counters while a rule does; so only destroying those two has to wait for
 * the frames that are under way.
 */
#ifndef SHCA_RAW_H
#define SHCA_RAW_H

#include "softhca/device.h"

extern const struct ib_device_ops shca_flow_ops;
extern const struct ib_device_ops shca_wq_ops;

void shca_raw_query_device(struct ib_device_attr *attr);
/* The interface is going away, or to another namespace. Its rules end for good. */
void shca_raw_detach(struct shca_device *dev);

int shca_raw_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int shca_raw_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask);
int shca_raw_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, struct ib_qp_init_attr *init);
int shca_raw_destroy_qp(struct ib_qp *ibqp);
/* The provider has posted sends, or receives that are to be flushed. */
int shca_raw_send_doorbell(struct ib_qp *ibqp);
int shca_raw_recv_doorbell(struct ib_qp *ibqp);

#endif
