/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_SRQ_H
#define SHCA_SRQ_H

#include "wqe.h"

struct shca_srq {
	struct ib_srq ibsrq;
	/* Guards both ends of the ring and the fields below. Taken with interrupts off. */
	spinlock_t lock;
	struct shca_ring ring;
	u32 max_sge;
	u32 limit;
	bool failed;
	/* A bit for each ib_event_type that the work has yet to report. */
	unsigned long events;
	struct work_struct work;
};

static inline struct shca_srq *to_shca_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct shca_srq, ibsrq);
}

/* Moves the next entry into @rq. False if there is none, or if the SRQ has failed. */
bool shca_srq_take(struct shca_srq *srq, struct shca_rq *rq);
void shca_srq_fail(struct shca_srq *srq);
/* The XRC SRQ @number of @xrcd, or null. It, its PD and its CQ last while softirqs stay off. */
struct shca_srq *shca_srq_find(const struct ib_xrcd *xrcd, u32 number);

extern const struct ib_device_ops shca_srq_ops;

#endif
