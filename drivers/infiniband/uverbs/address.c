// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Destinations: paths, address handles and multicast groups. */

#include "core/gid/view.h"
#include "command.h"

struct membership {
	struct list_head entry;
	union ib_gid gid;
	u16 lid;
};

#define ROUTE(from)								\
	.flow_label = (from).flow_label, .traffic_class = (from).traffic_class,	\
	.sgid_index = (from).sgid_index, .hop_limit = (from).hop_limit

#define LINK(from) .port_num = (from).port_num, .sl = (from).sl, .static_rate = (from).static_rate

/* The path then holds its source GID, until rdma_destroy_ah_attr(). */
int uverbs_decode_path(struct uverbs_call *call, struct rdma_ah_attr *attr,
		       const struct ib_uverbs_qp_dest *path)
{
	struct ib_device *device = call->device;

	if (!rdma_is_port_valid(device, path->port_num))
		return -EINVAL;
	*attr = (struct rdma_ah_attr){
		.type = rdma_ah_find_type(device, path->port_num),
		LINK(*path),
	};
	rdma_ah_set_dlid(attr, path->dlid);
	rdma_ah_set_path_bits(attr, path->src_path_bits);
	if (path->is_global) {
		attr->ah_flags = IB_AH_GRH;
		attr->grh = (struct ib_global_route){ ROUTE(*path) };
		memcpy(&attr->grh.dgid, path->dgid, sizeof(path->dgid));
	}
	return ibc_hold_source_in(device, attr, call->file->node_file.net);
}

struct ib_uverbs_qp_dest uverbs_encode_path(const struct rdma_ah_attr *attr)
{
	bool global = attr->ah_flags & IB_AH_GRH;
	struct ib_global_route grh = global ? attr->grh : (struct ib_global_route){};
	struct ib_uverbs_qp_dest path = {
		.dlid = rdma_ah_get_dlid(attr),
		.src_path_bits = rdma_ah_get_path_bits(attr),
		.is_global = global,
		LINK(*attr),
		ROUTE(grh),
	};

	memcpy(path.dgid, &grh.dgid, sizeof(path.dgid));
	return path;
}

static int decode_address(struct uverbs_call *call, struct rdma_ah_attr *attr,
			  const struct ib_uverbs_ah_attr *address)
{
	struct ib_uverbs_qp_dest path = {
		.dlid = address->dlid,
		.src_path_bits = address->src_path_bits,
		.is_global = address->is_global,
		LINK(*address),
		ROUTE(address->grh),
	};

	memcpy(path.dgid, address->grh.dgid, sizeof(path.dgid));
	return uverbs_decode_path(call, attr, &path);
}

int uverbs_create_ah(struct uverbs_call *call)
{
	const struct ib_uverbs_create_ah *request = &call->request.create_ah;
	struct ib_pd *pd = uverbs_hold_verbs(call, UVERBS_PD, request->pd_handle);
	struct uverbs_object *object = IS_ERR(pd) ? ERR_CAST(pd) : uverbs_create(call, UVERBS_AH);
	struct rdma_ah_attr attr;
	int err = PTR_ERR_OR_ZERO(object) ?: decode_address(call, &attr, &request->attr);

	if (err)
		return err;
	object->ah = rdma_create_user_ah(pd, &attr, uverbs_udata(call));
	rdma_destroy_ah_attr(&attr);
	call->response.number = object->handle;
	return PTR_ERR_OR_ZERO(object->ah);
}

static struct membership *find_membership(struct uverbs_object *object,
					  const struct ib_uverbs_attach_mcast *group)
{
	struct membership *member;

	lockdep_assert_held(&object->lock);
	list_for_each_entry(member, &object->groups, entry)
		if (member->lid == group->mlid &&
		    !memcmp(&member->gid, group->gid, sizeof(group->gid)))
			return member;
	return NULL;
}

static int join(struct uverbs_object *object, const struct ib_uverbs_attach_mcast *group)
{
	struct membership *member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	int err;

	if (!member)
		return -ENOMEM;
	memcpy(&member->gid, group->gid, sizeof(group->gid));
	member->lid = group->mlid;
	err = ib_attach_mcast(object->qp, &member->gid, member->lid);
	if (err)
		kfree(member);
	else
		list_add(&member->entry, &object->groups);
	return err;
}

static int leave(struct uverbs_object *object, struct membership *member)
{
	int err = ib_detach_mcast(object->qp, &member->gid, member->lid);

	if (err)
		return err;
	list_del(&member->entry);
	kfree(member);
	return 0;
}

static int set_membership(struct uverbs_call *call, bool wanted)
{
	const struct ib_uverbs_attach_mcast *group = &call->request.mcast;
	struct uverbs_object *object = uverbs_hold(call, UVERBS_QP, group->qp_handle);
	struct membership *member;
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	mutex_lock(&object->lock);
	member = find_membership(object, group);
	if (wanted)
		err = member ? 0 : join(object, group);
	else
		err = member ? leave(object, member) : -EINVAL;
	mutex_unlock(&object->lock);
	return err;
}

int uverbs_attach_mcast(struct uverbs_call *call)
{
	return set_membership(call, true);
}

int uverbs_detach_mcast(struct uverbs_call *call)
{
	return set_membership(call, false);
}

void uverbs_leave_groups(struct uverbs_object *object)
{
	struct membership *member, *next;

	list_for_each_entry_safe(member, next, &object->groups, entry)
		leave(object, member);
}
