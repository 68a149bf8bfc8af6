/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What rdma_ucm needs beyond <rdma/rdma_cm.h>. */
#ifndef IBC_CMA_USER_H
#define IBC_CMA_USER_H

#include <rdma/ib.h>
#include <rdma/rdma_cm.h>

/* 0 for a family that rdma_cm does not know. */
static inline size_t ibc_cma_addr_size(const void *address)
{
	switch (((const struct sockaddr *)address)->sa_family) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	case AF_IB:
		return sizeof(struct sockaddr_ib);
	default:
		return 0;
	}
}

/*
 * An id of the calling process, in its namespace. It differs from the kernel's:
 *
 * - The owner holds rdma_lock_handler() around every call but rdma_destroy_id(). An
 *   event that a call can settle at once is reported before the call returns.
 * - The handler returns 0, except to refuse a request.
 * - After DEVICE_REMOVAL the id lets go of the device by itself. It can then only
 *   leave its groups and be destroyed.
 */
struct rdma_cm_id *ibc_cma_create_user_id(rdma_cm_event_handler handler, void *context,
					  enum rdma_ucm_port_space ps, enum ib_qp_type qp_type);

/* The connection options to send with the next request or reply. */
void ibc_cma_set_ece(struct rdma_cm_id *id, const struct rdma_ucm_ece *ece);

/* A membership of a multicast group. Its events have its address as their private data. */
struct ibc_cma_group {
	bool send_only;

	/* private: */
	struct cma_id *id;
	struct list_head entry;
	union {
		/* Keeps the group in IGMP's or MLD's reports. */
		struct socket *socket;
		struct ib_sa_multicast *membership;
	};
	/* What the owner has yet to hear, while this is in a list. */
	struct list_head news;
	int status;
	u32 qkey;
	struct rdma_ah_attr address;
};

/* For ids of a process. Destroying an id leaves its groups. */
int ibc_cma_join(struct rdma_cm_id *id, struct ibc_cma_group *group, const struct sockaddr *addr);
void ibc_cma_leave(struct rdma_cm_id *id, struct ibc_cma_group *group);

#endif
