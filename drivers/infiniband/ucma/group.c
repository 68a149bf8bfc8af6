// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast groups, which have handles of their own. */

#include "ucma.h"

/* Leads from a group's handle to its id. */
static DEFINE_XARRAY_ALLOC(ucma_groups);

static void free_group(struct ucma_id *id, struct ucma_group *group)
{
	xa_erase(&ucma_groups, group->handle);
	list_del(&group->entry);
	id->group_count--;
	kfree(group);
}

static int join(struct ucma_id *id, struct ucma_call *call, u64 uid, const void *addr,
		bool send_only)
{
	struct ucma_group *group;
	int error;

	if (id->group_count >= UCMA_MAX_GROUPS)
		return -ENOBUFS;
	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group ||
	    xa_alloc(&ucma_groups, &group->handle, id, xa_limit_31b, GFP_KERNEL_ACCOUNT)) {
		kfree(group);
		return -ENOMEM;
	}
	group->uid = uid;
	group->base.send_only = send_only;
	list_add(&group->entry, &id->groups);
	id->group_count++;
	call->out.number = group->handle;

	error = ibc_cma_join(id->cm, &group->base, addr);
	if (error)
		free_group(id, group);
	return error;
}

int ucma_join(struct ucma_id *id, struct ucma_call *call)
{
	const struct rdma_ucm_join_mcast *in = &call->in.join;

	if (!ucma_has_size(&in->addr, in->addr_size) ||
	    in->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return -EINVAL;
	return join(id, call, in->uid, &in->addr,
		    in->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER);
}

int ucma_join_ip(struct ucma_id *id, struct ucma_call *call)
{
	const struct rdma_ucm_join_ip_mcast *in = &call->in.join_ip;

	return ucma_is_ip(&in->addr) ? join(id, call, in->uid, &in->addr, false) : -EINVAL;
}

static int leave(struct ucma_id *id, u32 handle, u32 *reported)
{
	struct ucma_group *group;

	list_for_each_entry(group, &id->groups, entry) {
		if (group->handle != handle)
			continue;
		ibc_cma_leave(id->cm, &group->base);
		ucma_drop_events(id, group);
		*reported = group->events_reported;
		free_group(id, group);
		return 0;
	}
	return -ENOENT;
}

/* Works without the device too, so that a program can clean up. */
int ucma_leave(struct ucma_file *file, struct ucma_call *call)
{
	struct ucma_id *id = ucma_id_lock(&ucma_groups, file, call->in.destroy.id);
	int error;

	if (IS_ERR(id))
		return PTR_ERR(id);
	error = leave(id, call->in.destroy.id, &call->out.number);
	ucma_id_unlock(id);
	return error;
}

/* For an id that rdma_cm has forgotten, and that has no events. */
void ucma_free_groups(struct ucma_id *id)
{
	struct ucma_group *group, *next;

	list_for_each_entry_safe(group, next, &id->groups, entry)
		free_group(id, group);
}
