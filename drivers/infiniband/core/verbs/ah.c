// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles, and their attributes, which may hold a reference to a GID. */

#include <rdma/ib_cache.h>

#include "resolve.h"
#include "verbs.h"

void rdma_destroy_ah_attr(struct rdma_ah_attr *ah_attr)
{
	const struct ib_gid_attr *source = ah_attr->grh.sgid_attr;

	ah_attr->grh.sgid_attr = NULL;
	if (source)
		rdma_put_gid_attr(source);
}
EXPORT_SYMBOL(rdma_destroy_ah_attr);

void rdma_copy_ah_attr(struct rdma_ah_attr *dest, const struct rdma_ah_attr *src)
{
	if (src->grh.sgid_attr)
		rdma_hold_gid_attr(src->grh.sgid_attr);
	*dest = *src;
}
EXPORT_SYMBOL(rdma_copy_ah_attr);

void rdma_move_ah_attr(struct rdma_ah_attr *dest, struct rdma_ah_attr *src)
{
	rdma_destroy_ah_attr(dest);
	*dest = *src;
	src->grh.sgid_attr = NULL;
}
EXPORT_SYMBOL(rdma_move_ah_attr);

void rdma_move_grh_sgid_attr(struct rdma_ah_attr *attr, union ib_gid *dgid, u32 flow_label,
			     u8 hop_limit, u8 traffic_class, const struct ib_gid_attr *sgid_attr)
{
	rdma_ah_set_grh(attr, dgid, flow_label, sgid_attr->index, hop_limit, traffic_class);
	rdma_ah_retrieve_grh(attr)->sgid_attr = sgid_attr;
}
EXPORT_SYMBOL(rdma_move_grh_sgid_attr);

/*
 * Checks @attr and copies it to @bound, which then holds the source GID if there
 * is a global route. Kernel users bring their own MAC; a process's is resolved.
 * On failure @bound holds nothing.
 */
int verbs_bind_ah_attr(struct ib_device *device, struct rdma_ah_attr *bound,
		       const struct rdma_ah_attr *attr, bool resolve)
{
	const struct ib_gid_attr *source = attr->grh.sgid_attr;
	u32 port = attr->port_num;
	int err;

	*bound = *attr;
	bound->grh.sgid_attr = NULL;
	if (!rdma_is_port_valid(device, port))
		return -EINVAL;
	if (!(attr->ah_flags & IB_AH_GRH))
		return rdma_is_grh_required(device, port) ? -EINVAL : 0;

	if (!source)
		source = rdma_get_gid_attr(device, port, attr->grh.sgid_index);
	else if (source->port_num == port && source->index == attr->grh.sgid_index)
		rdma_hold_gid_attr(source);
	else
		return -EINVAL;
	if (IS_ERR(source))
		return PTR_ERR(source);
	bound->grh.sgid_attr = source;

	err = resolve ? ibc_resolve_ah_attr(bound) : 0;
	if (err)
		rdma_destroy_ah_attr(bound);
	return err;
}

static struct ib_ah *new_ah(struct ib_pd *pd, const struct rdma_ah_attr *attr, u32 flags,
			    bool resolve, struct ib_udata *udata)
{
	gfp_t gfp = flags & RDMA_CREATE_AH_SLEEPABLE ? verbs_gfp(udata) : GFP_ATOMIC;
	struct ib_device *device = pd->device;
	typeof(device->ops.create_ah) create;
	struct rdma_ah_attr bound;
	struct rdma_ah_init_attr init = { .ah_attr = &bound, .flags = flags };
	struct ib_ah *ah;
	int err;

	create = udata ? device->ops.create_user_ah : device->ops.create_ah;
	if (!create)
		return ERR_PTR(-EOPNOTSUPP);
	ah = rdma_zalloc_drv_obj_gfp(device, ib_ah, gfp);
	if (!ah)
		return ERR_PTR(-ENOMEM);
	err = verbs_bind_ah_attr(device, &bound, attr, resolve);
	if (err)
		goto free;

	*ah = (struct ib_ah){
		.device = device,
		.pd = pd,
		.sgid_attr = bound.grh.sgid_attr,
		.type = bound.type,
	};
	err = create(ah, &init, udata);
	if (err)
		goto put_gid;
	atomic_inc(&pd->usecnt);
	return ah;

put_gid:
	rdma_destroy_ah_attr(&bound);
free:
	kfree(ah);
	return ERR_PTR(err);
}

struct ib_ah *rdma_create_ah(struct ib_pd *pd, struct rdma_ah_attr *ah_attr, u32 flags)
{
	return new_ah(pd, ah_attr, flags, false, NULL);
}
EXPORT_SYMBOL(rdma_create_ah);

struct ib_ah *rdma_create_user_ah(struct ib_pd *pd, struct rdma_ah_attr *ah_attr,
				  struct ib_udata *udata)
{
	return new_ah(pd, ah_attr, RDMA_CREATE_AH_SLEEPABLE, true, udata);
}
EXPORT_SYMBOL(rdma_create_user_ah);

int rdma_query_ah(struct ib_ah *ah, struct rdma_ah_attr *ah_attr)
{
	memset(ah_attr, 0, sizeof(*ah_attr));
	if (!ah->device->ops.query_ah)
		return -EOPNOTSUPP;
	return ah->device->ops.query_ah(ah, ah_attr);
}
EXPORT_SYMBOL(rdma_query_ah);

int rdma_destroy_ah_user(struct ib_ah *ah, u32 flags, struct ib_udata *udata)
{
	int err = ah->device->ops.destroy_ah(ah, flags);

	if (err)
		return err;
	if (ah->sgid_attr)
		rdma_put_gid_attr(ah->sgid_attr);
	atomic_dec(&ah->pd->usecnt);
	kfree(ah);
	return 0;
}
EXPORT_SYMBOL(rdma_destroy_ah_user);
