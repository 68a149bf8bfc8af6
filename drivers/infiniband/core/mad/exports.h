/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the MAD layer offers beyond <rdma/ib_mad.h>.
 *
 * In a send buffer, the data of all RMPP segments follows the headers in one piece.
 * So there is no ib_get_rmpp_segment(), and the kernel's own ib_umad, its only
 * user, does not load on this core.
 */
#ifndef IBC_MAD_EXPORTS_H
#define IBC_MAD_EXPORTS_H

#include <linux/sizes.h>
#include <rdma/ib_mad.h>

/* The most data in one RMPP message, sent or received. */
#define IBC_MAD_MAX_DATA SZ_16M

/* Why a received MAD reached nobody. */
enum ibc_mad_drop {
	IBC_MAD_MALFORMED,
	IBC_MAD_UNMATCHED,
	IBC_MAD_OVERFLOW,
	IBC_MAD_DROP_REASONS
};

/* A port's counters, by reason, or NULL if it has no MAD service. For ib_clients. */
atomic_long_t *ibc_mad_drops(struct ib_device *device, u32 port);

/*
 * Posts one MAD as ib_post_send_mad() does, but fails with -EINVAL if one that was
 * posted this way is pending on the port, and is a request with the same TID and
 * class, or such a reply to the same peer.
 */
int ibc_mad_post_unique(struct ib_mad_send_buf *buf);

/* Whether a MAD, of which 36 bytes must be there, is part of an RMPP transfer. */
static inline bool ibc_mad_is_rmpp(const void *mad)
{
	const struct ib_rmpp_mad *packet = mad;

	return ib_is_mad_class_rmpp(packet->mad_hdr.mgmt_class) &&
	       (packet->rmpp_hdr.rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE);
}

#endif
