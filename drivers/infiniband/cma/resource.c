// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What `rdma resource show cm_id` lists. */

#include "cma.h"

/* The listeners that have no device, by their device_entry. Under cma_devices_lock. */
static LIST_HEAD(wildcard_listeners);

static enum ibc_cm_state read_state(const struct rdma_cm_id *public, u32 *qp_num)
{
	*qp_num = READ_ONCE(to_cma_id(public)->qp_num);
	return READ_ONCE(to_cma_id(public)->state);
}

void cma_list(struct cma_id *id, struct ibc_cm_resource *resource, struct ib_device *ibdev)
{
	*resource = (struct ibc_cm_resource){ .id = &id->public, .state = read_state };
	ibc_resource_label(&resource->res, RDMA_RESTRACK_CM_ID, id->module);
	ibc_cm_resource_add(ibdev, resource, id->process);
}

/* Without memory the listener works all the same, but is not shown. */
static void list_on(struct cma_id *id, struct ib_device *ibdev)
{
	struct ibc_cm_resource *resource;

	lockdep_assert_held(&cma_devices_lock);
	if (!rdma_dev_access_netns(ibdev, cma_net(id)))
		return;
	resource = kmalloc(sizeof(*resource), GFP_KERNEL_ACCOUNT);
	if (resource && !xa_insert(&id->listings, ibdev->index, resource, GFP_KERNEL_ACCOUNT))
		cma_list(id, resource, ibdev);
	else
		kfree(resource);
}

static void unlist_on(struct cma_id *id, struct ib_device *ibdev)
{
	struct ibc_cm_resource *resource = xa_erase(&id->listings, ibdev->index);

	lockdep_assert_held(&cma_devices_lock);
	if (resource)
		ibc_resource_remove(ibdev, &resource->res);
	kfree(resource);
}

void cma_list_everywhere(struct cma_id *id)
{
	struct cma_device *dev;

	guard(mutex)(&cma_devices_lock);
	list_add_tail(&id->device_entry, &wildcard_listeners);
	list_for_each_entry(dev, &cma_devices, entry)
		list_on(id, dev->ibdev);
}

void cma_unlist_everywhere(struct cma_id *id)
{
	struct cma_device *dev;

	guard(mutex)(&cma_devices_lock);
	list_del_init(&id->device_entry);
	list_for_each_entry(dev, &cma_devices, entry)
		unlist_on(id, dev->ibdev);
}

void cma_list_listeners(struct ib_device *ibdev)
{
	struct cma_id *id;

	list_for_each_entry(id, &wildcard_listeners, device_entry)
		list_on(id, ibdev);
}

void cma_unlist_listeners(struct ib_device *ibdev)
{
	struct cma_id *id;

	list_for_each_entry(id, &wildcard_listeners, device_entry)
		unlist_on(id, ibdev);
}
