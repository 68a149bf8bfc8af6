/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_DISPATCH_H
#define SHCA_DISPATCH_H

#include "softhca/link/path.h"
#include "burst.h"

struct shca_qp;

/*
 * Where every link delivers: hands a burst to its QP, or counts it as dropped.
 * Needs RCU, and softirqs off. @requester is null but on the local link; see
 * shca_outlet_send().
 */
void shca_dispatch(struct shca_device *dev, struct shca_burst *burst, const struct shca_path *from,
		   struct shca_qp *requester);

/* As shca_replies_send(), for a caller that holds no lock. */
bool shca_dispatch_replies(struct shca_qp *qp);

#endif
