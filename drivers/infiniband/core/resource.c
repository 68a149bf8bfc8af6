// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The lists of a device's objects. */

#include <linux/slab.h>
#include <rdma/uverbs_ioctl.h>

#include "device.h"
#include "resource.h"

void ibc_resources_init(struct ib_device *ibdev)
{
	struct ibc_device *device = ibc_device(ibdev);

	mutex_init(&device->resources_lock);
	for (int type = 0; type < RDMA_RESTRACK_MAX; type++)
		xa_init_flags(&device->resources[type].listings, XA_FLAGS_ALLOC);
}

void ibc_resources_free(struct ib_device *ibdev)
{
	for (int type = 0; type < RDMA_RESTRACK_MAX; type++)
		xa_destroy(&ibc_device(ibdev)->resources[type].listings);
}

static void free_listing(struct ibc_listing *listing)
{
	if (listing)
		put_pid(listing->owner);
	kfree(listing);
}

static int store_qp(struct ibc_resources *qps, struct ibc_listing *listing)
{
	struct ib_qp *qp = container_of(listing->res, struct ib_qp, res);
	struct ibc_listing *former;

	qp->res.id = ibc_qp_resource_id(qp->qp_num, qp->port);
	/* The driver may reuse a number before the QP that had it is removed here. */
	former = xa_store(&qps->listings, qp->res.id, listing, GFP_KERNEL);
	if (xa_is_err(former))
		return xa_err(former);
	qps->count -= !!former;
	free_listing(former);
	return 0;
}

/* Without memory for its listing an object works all the same. */
static void add(struct ib_device *ibdev, struct rdma_restrack_entry *res, struct pid *owner,
		const struct ib_ucontext *context)
{
	struct ibc_listing *listing = kmalloc(sizeof(*listing), GFP_KERNEL_ACCOUNT);
	struct ibc_device *device = ibc_device(ibdev);
	struct ibc_resources *kind = &device->resources[res->type];

	if (!listing)
		return;
	*listing = (struct ibc_listing){ .res = res, .owner = get_pid(owner), .context = context };

	mutex_lock(&device->resources_lock);
	if (res->type == RDMA_RESTRACK_QP)
		res->valid = !store_qp(kind, listing);
	else
		res->valid = xa_alloc_cyclic(&kind->listings, &res->id, listing, xa_limit_31b,
					     &kind->next_id, GFP_KERNEL) >= 0;
	kind->count += res->valid;
	mutex_unlock(&device->resources_lock);
	if (!res->valid)
		free_listing(listing);
}

void ibc_resource_add(struct ib_device *ibdev, struct rdma_restrack_entry *res,
		      struct ib_udata *udata)
{
	add(ibdev, res, res->user ? task_tgid(current) : NULL,
	    udata ? container_of(udata, struct uverbs_attr_bundle, driver_udata)->context : NULL);
}
EXPORT_SYMBOL_GPL(ibc_resource_add);

void ibc_cm_resource_add(struct ib_device *ibdev, struct ibc_cm_resource *cm, struct pid *owner)
{
	add(ibdev, &cm->res, owner, NULL);
}
EXPORT_SYMBOL_GPL(ibc_cm_resource_add);

static struct ibc_listing *listing_of(struct ibc_device *device,
				      const struct rdma_restrack_entry *res)
{
	struct ibc_listing *listing;

	lockdep_assert_held(&device->resources_lock);
	if (!res->valid)
		return NULL;
	listing = xa_load(&device->resources[res->type].listings, res->id);
	return listing && (res->type != RDMA_RESTRACK_QP || listing->res == res) ? listing : NULL;
}

static void set_hidden(struct ibc_device *device, const struct rdma_restrack_entry *res,
		       bool hidden)
{
	struct ibc_listing *listing;

	mutex_lock(&device->resources_lock);
	listing = listing_of(device, res);
	if (listing)
		listing->hidden = hidden;
	mutex_unlock(&device->resources_lock);
}

void ibc_resource_hide(struct ib_device *ibdev, const struct rdma_restrack_entry *res)
{
	set_hidden(ibc_device(ibdev), res, true);
}
EXPORT_SYMBOL_GPL(ibc_resource_hide);

void ibc_resource_show(struct ib_device *ibdev, const struct rdma_restrack_entry *res)
{
	set_hidden(ibc_device(ibdev), res, false);
}
EXPORT_SYMBOL_GPL(ibc_resource_show);

void ibc_resource_remove(struct ib_device *ibdev, struct rdma_restrack_entry *res)
{
	struct ibc_device *device = ibc_device(ibdev);
	struct ibc_listing *listing;

	mutex_lock(&device->resources_lock);
	listing = listing_of(device, res);
	if (listing) {
		xa_erase(&device->resources[res->type].listings, res->id);
		device->resources[res->type].count--;
	}
	res->valid = false;
	mutex_unlock(&device->resources_lock);
	free_listing(listing);
}
EXPORT_SYMBOL_GPL(ibc_resource_remove);
