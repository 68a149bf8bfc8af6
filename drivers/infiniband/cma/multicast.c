// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memberships of multicast groups. The owner attaches its QP itself. */

#include <rdma/rdma_cm_ib.h>

#include "state.h"

static int join(struct cma_id *id, struct ibc_cma_group *group, const struct sockaddr *addr,
		struct rdma_ah_attr *attr)
{
	int error;

	guard(mutex)(&id->lock);
	if (!id->port || !cma_is_datagram(id) ||
	    !cma_is_in(id, CMA_IN(ADDR_BOUND) | CMA_IN(ADDR_RESOLVED)))
		return -EINVAL;
	group->socket = NULL;
	error = id->port->link->join(id, group, addr, attr);
	if (!error)
		list_add(&group->entry, &id->groups);
	return error;
}

int ibc_cma_join(struct rdma_cm_id *public, struct ibc_cma_group *group,
		 const struct sockaddr *addr)
{
	struct rdma_cm_event event = {
		.event = RDMA_CM_EVENT_MULTICAST_JOIN,
		.param.ud.private_data = group,
		.param.ud.qp_num = IB_MULTICAST_QPN,
		.param.ud.qkey = RDMA_UDP_QKEY,
	};
	struct cma_id *id = to_cma_id(public);

	return join(id, group, addr, &event.param.ud.ah_attr) ?: cma_report(id, &event);
}
EXPORT_SYMBOL_GPL(ibc_cma_join);

static void leave(struct cma_id *id, struct ibc_cma_group *group)
{
	lockdep_assert_held(&id->lock);
	id->port->link->leave(group);
	list_del_init(&group->entry);
}

void ibc_cma_leave(struct rdma_cm_id *public, struct ibc_cma_group *group)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	/* Else the device has gone. */
	if (!list_empty(&group->entry))
		leave(id, group);
}
EXPORT_SYMBOL_GPL(ibc_cma_leave);

void cma_leave_groups(struct cma_id *id)
{
	struct ibc_cma_group *group, *next;

	list_for_each_entry_safe(group, next, &id->groups, entry)
		leave(id, group);
}
