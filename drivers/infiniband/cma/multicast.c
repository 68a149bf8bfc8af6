// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memberships of multicast groups. The owner attaches its QP itself. */

#include <rdma/rdma_cm_ib.h>

#include "state.h"

/* Guards the news of all groups. The administrator's answers cannot wait for an id's lock. */
static DEFINE_SPINLOCK(news_lock);

void cma_group_settle(struct ibc_cma_group *group, int status, const struct rdma_ud_param *ud)
{
	spin_lock(&news_lock);
	group->status = status;
	group->qkey = ud->qkey;
	group->address = ud->ah_attr;
	list_move_tail(&group->news, &group->id->group_news);
	spin_unlock(&news_lock);
}

static bool take_news(struct cma_id *id, struct rdma_cm_event *event)
{
	struct rdma_ud_param *ud = &event->param.ud;
	struct ibc_cma_group *group;

	group = list_first_entry_or_null(&id->group_news, struct ibc_cma_group, news);
	if (!group)
		return false;

	list_del_init(&group->news);
	event->status = group->status;
	event->event = group->status ? RDMA_CM_EVENT_MULTICAST_ERROR : RDMA_CM_EVENT_MULTICAST_JOIN;
	ud->private_data = group;
	if (!group->status) {
		ud->qp_num = IB_MULTICAST_QPN;
		ud->qkey = group->qkey;
		ud->ah_attr = group->address;
		ud->ah_attr.port_num = id->port->number;
		ud->ah_attr.grh.sgid_index = cma_dev_addr(id)->sgid_attr->index;
	}
	return true;
}

bool cma_take_group_news(struct cma_id *id, struct rdma_cm_event *event)
{
	bool found;

	spin_lock(&news_lock);
	found = take_news(id, event);
	spin_unlock(&news_lock);
	return found;
}

int ibc_cma_join(struct rdma_cm_id *public, struct ibc_cma_group *group,
		 const struct sockaddr *addr)
{
	struct cma_id *id = to_cma_id(public);
	int error = -EINVAL;

	group->id = id;
	INIT_LIST_HEAD(&group->news);
	mutex_lock(&id->lock);
	if (id->port && cma_is_datagram(id) &&
	    cma_is_in(id, CMA_IN(ADDR_BOUND) | CMA_IN(ADDR_RESOLVED)))
		error = id->port->link->join(id, group, addr);
	if (!error)
		list_add(&group->entry, &id->groups);
	return cma_end_call(id, error);
}
EXPORT_SYMBOL_GPL(ibc_cma_join);

static void leave(struct cma_id *id, struct ibc_cma_group *group)
{
	lockdep_assert_held(&id->lock);
	id->port->link->leave(group);
	list_del_init(&group->entry);
	/* The answer for another group may be changing that list. */
	spin_lock(&news_lock);
	list_del(&group->news);
	spin_unlock(&news_lock);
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
