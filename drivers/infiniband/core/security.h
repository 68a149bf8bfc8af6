/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Asks the kernel's security module who may use which InfiniBand partition, and who
 * may manage a subnet. A QP or an agent is labelled as the task that makes it.
 * Devices without an InfiniBand port are outside such policies.
 *
 * Sleeping locks, outermost first:
 *   guards_lock	the list of labelled QPs; held throughout a review
 *   a guard's mutex	one QP's labels and partitions; held while the driver changes it
 */
#ifndef IBC_SECURITY_H
#define IBC_SECURITY_H

#include <rdma/ib_mad.h>

/* The driver's operations, as far as the policy allows them. */
int ibc_guarded_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
int ibc_guarded_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata);
int ibc_guarded_destroy_qp(struct ib_qp *qp, struct ib_udata *udata);

/* While it has @handle, the calling task too must be allowed into the QP's partitions. */
int ibc_security_share_qp(struct ib_qp *qp, const void *handle);
void ibc_security_unshare_qp(struct ib_qp *qp, const void *handle);

/* Stops the QPs that are no longer allowed where they are: of one device, or of all if null. */
void ibc_security_review(const struct ib_device *device);

int ibc_security_add_agent(struct ib_mad_agent *agent);
void ibc_security_remove_agent(struct ib_mad_agent *agent);
/* Whether the agent may send or receive in a partition: 0 or an error. For any context. */
int ibc_security_check_mad(const struct ib_mad_agent *agent, u16 pkey_index);

#endif
