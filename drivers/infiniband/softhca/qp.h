/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_QP_H
#define SHCA_QP_H

#include "transport/requester.h"
#include "transport/responder.h"

#define SHCA_SMI_QPN	0
#define SHCA_GSI_QPN	1

/*
 * Apart from the core's ib_qp, which is freed as soon as it is destroyed, since
 * links find this under RCU. They look at the state under a lock before they
 * follow any pointer but @dev.
 */
struct shca_qp {
	struct shca_device *dev;
	struct ib_qp *ibqp;
	/* An XRC target has a domain instead; see shca_responder_use_srq(). */
	const struct ib_pd *pd;
	const struct ib_xrcd *xrcd;
	struct ib_cq *send_cq;
	u32 qpn;
	u8 service;
	bool user;
	bool signal_all;
	bool blocks_own_multicast;

	/* Changed with both halves' locks held, but either half may enter an error state. */
	enum ib_qp_state state;
	/* Changed with both locks held, but either half may arm the alternate path. */
	u8 mtu_shift;
	struct ib_qp_attr attr;
	/* One half has followed the peer to the alternate path. The work moves the other. */
	bool peer_migrated;

	struct shca_requester req ____cacheline_aligned_in_smp;
	struct shca_responder resp ____cacheline_aligned_in_smp;

	/* Serialises the kernel's posts, which make it the producer of both rings. */
	spinlock_t post_lock;
	/* A bit for each ib_event_type that the work has yet to report. */
	unsigned long events;
	/* Does whatever either half has put off. */
	struct work_struct work;
	struct rcu_head rcu;
};

struct shca_ibqp {
	struct ib_qp ibqp;
	union {
		struct shca_qp *qp;
		struct shca_raw_qp *raw;
	};
};

static inline struct shca_ibqp *to_shca_ibqp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct shca_ibqp, ibqp);
}

/* Where a QP is in @dev->qps. Each port has a QP0 and a QP1 of its own. */
static inline u32 shca_qp_slot(u32 qpn, u32 port)
{
	return qpn > SHCA_GSI_QPN ? qpn : qpn + 2 * (port - 1);
}

static inline void shca_qp_lock(struct shca_qp *qp)
	__acquires(&qp->req.lock) __acquires(&qp->resp.lock)
{
	spin_lock_bh(&qp->req.lock);
	spin_lock(&qp->resp.lock);
}

static inline void shca_qp_unlock(struct shca_qp *qp)
	__releases(&qp->resp.lock) __releases(&qp->req.lock)
{
	spin_unlock(&qp->resp.lock);
	spin_unlock_bh(&qp->req.lock);
}

static inline enum ib_qp_state shca_qp_state(const struct shca_qp *qp)
{
	return READ_ONCE(qp->state);
}

/* Whether sends may be posted, be it only to be flushed. */
static inline bool shca_qp_takes_sends(const struct shca_qp *qp)
{
	return shca_qp_state(qp) >= IB_QPS_RTS;
}

/* Whether the requester is at work, be it only on what it has begun. */
static inline bool shca_qp_sends(const struct shca_qp *qp)
{
	enum ib_qp_state state = shca_qp_state(qp);

	return state == IB_QPS_RTS || state == IB_QPS_SQD;
}

/* The buffers of the send queue's loaded entry. The caller sets the offset and length. */
static inline struct shca_extent shca_own_extent(struct shca_qp *qp, int access)
{
	return (struct shca_extent){ qp->pd, &qp->req.accessor, qp->req.sq.sge, .access = access };
}

/* The first @length bytes of a @range that the peer has named. */
static inline struct shca_extent shca_peer_extent(struct shca_qp *qp, const struct ib_sge *range,
						  u32 length, int access)
{
	return (struct shca_extent){ qp->pd, &qp->resp.rq.accessor, range, 0, length, access };
}

static inline void shca_qp_schedule(struct shca_qp *qp)
{
	queue_work(shca_wq, &qp->work);
}

/* These three need either half's lock. The work flushes both queues of a failed QP. */
void shca_qp_raise(struct shca_qp *qp, enum ib_event_type event);
void shca_qp_fail(struct shca_qp *qp);
/* For a failure that no completion reports. */
void shca_qp_fail_with(struct shca_qp *qp, enum ib_event_type event);

/* Has the QP, if it still exists, try again what waited for a page. */
void shca_qp_wake(struct shca_device *dev, u32 qpn);

/* Takes a QP number that leads to no QP, until it is erased from @dev->qps. */
int shca_qpn_reserve(struct shca_device *dev, u32 *qpn);
/* Takes the QP to the reset state, in which nothing runs or is started for it. */
void shca_qp_stop(struct shca_qp *qp);

extern const struct ib_device_ops shca_qp_ops;
extern const struct ib_device_ops shca_qp_attr_ops;
extern const struct ib_device_ops shca_post_ops;

#endif
