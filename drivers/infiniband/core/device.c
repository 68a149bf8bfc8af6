// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a device, from allocation to release. */

#include <linux/slab.h>

#include "compat/cgroup.h"
#include "device.h"
#include "stages.h"
#include "sysfs/sysfs.h"

#define COMMAND(name) BIT_ULL(IB_USER_VERBS_CMD_##name)

/* A driver opts in to these: its provider normally does them without the kernel. */
#define DATA_PATH_COMMANDS (COMMAND(POLL_CQ) | COMMAND(PEEK_CQ) | COMMAND(REQ_NOTIFY_CQ) | \
			    COMMAND(POST_SEND) | COMMAND(POST_RECV) | COMMAND(POST_SRQ_RECV))

/* Not ib_wq, which unregistration waits for. */
static struct workqueue_struct *unregister_wq;

static void device_release(struct device *dev)
{
	struct ib_device *ibdev = rdma_device_to_ibdev(dev);
	struct ibc_device *device = ibc_device(ibdev);

	ibc_ports_free(ibdev);
	ibc_resources_free(ibdev);
	xa_destroy(&ibdev->client_data);
	kfree_rcu(device, rcu);
}

static void unregister_work(struct work_struct *work)
{
	struct ib_device *ibdev = container_of(work, struct ib_device, unregistration_work);

	ib_unregister_device(ibdev);
	put_device(&ibdev->dev);
}

struct ib_device *_ib_alloc_device(AND_NET_PARAMETER(size_t size))
{
	struct ibc_device *device;
	struct ib_device *ibdev;

	if (WARN_ON(size < sizeof(*ibdev)))
		return NULL;
	device = kzalloc(size_add(offsetof(struct ibc_device, ibdev), size), GFP_KERNEL);
	if (!device)
		return NULL;
	ibdev = &device->ibdev;

	mutex_init(&device->lifecycle_lock);
	INIT_LIST_HEAD(&device->attachments);
	ibc_events_init(ibdev);
	ibc_resources_init(ibdev);

	xa_init(&ibdev->client_data);
	init_completion(&ibdev->unreg_completion);
	INIT_WORK(&ibdev->unregistration_work, unregister_work);
	spin_lock_init(&ibdev->qp_open_list_lock);
	spin_lock_init(&ibdev->cq_pools_lock);
	for (size_t i = 0; i < ARRAY_SIZE(ibdev->cq_pools); i++)
		INIT_LIST_HEAD(&ibdev->cq_pools[i]);
	ibdev->uverbs_cmd_mask = GENMASK_ULL(IB_USER_VERBS_CMD_OPEN_QP, 0) & ~DATA_PATH_COMMANDS;

	ibdev->coredev.owner = ibdev;
	write_pnet(&ibdev->coredev.rdma_net, &init_net);
	/* It is never added: see sysfs/class.c. The class names it in the log. */
	ibdev->dev.class = &ibc_shared_class;
	ibdev->dev.release = device_release;
	device_initialize(&ibdev->dev);
	return ibdev;
}
EXPORT_SYMBOL(_ib_alloc_device);

void ib_dealloc_device(struct ib_device *device)
{
	if (device->ops.dealloc_driver)
		device->ops.dealloc_driver(device);
	/* Only now, so that ib_unregister_driver() waits for the call above. */
	ibc_registry_remove(device);
	ibc_netdevs_unbind(device);
	put_device(&device->dev);
}
EXPORT_SYMBOL(ib_dealloc_device);

/* Drivers may call this several times. Whatever is set first stays. */
void ib_set_device_ops(struct ib_device *device, const struct ib_device_ops *ops)
{
	/* From here on each kernel has its own set of members, all pointers or sizes. */
	const size_t first = offsetof(struct ib_device_ops, device_group);

	device->ops.owner = device->ops.owner ?: ops->owner;
	device->ops.driver_id = device->ops.driver_id ?: ops->driver_id;
	device->ops.uverbs_abi_ver = device->ops.uverbs_abi_ver ?: ops->uverbs_abi_ver;
	device->ops.uverbs_no_driver_id_binding |= ops->uverbs_no_driver_id_binding;

	for (size_t offset = first; offset < sizeof(*ops); offset += sizeof(long)) {
		unsigned long *member = (void *)&device->ops + offset;

		if (!*member)
			*member = *(const unsigned long *)((const void *)ops + offset);
	}
}
EXPORT_SYMBOL(ib_set_device_ops);

static bool serves_kernel_verbs(const struct ib_device_ops *ops)
{
	return ops->alloc_pd && ops->dealloc_pd &&
	       ops->get_dma_mr && ops->reg_user_mr && ops->dereg_mr &&
	       ops->create_cq && ops->destroy_cq && ops->poll_cq && ops->req_notify_cq &&
	       ops->create_qp && ops->modify_qp && ops->destroy_qp &&
	       ops->post_send && ops->post_recv;
}

void ib_device_put(struct ib_device *device)
{
	if (refcount_dec_and_test(&device->refcount))
		complete(&device->unreg_completion);
}
EXPORT_SYMBOL(ib_device_put);

static void wait_for_users(struct ib_device *ibdev)
{
	ib_device_put(ibdev);
	wait_for_completion(&ibdev->unreg_completion);
}

static int publish(struct ib_device *ibdev)
{
	struct ib_udata no_udata = {};
	int err;

	err = ibc_ports_start(ibdev);
	if (err)
		return err;
	err = ibdev->ops.query_device(ibdev, &ibdev->attrs, &no_udata);
	if (err)
		goto stop_ports;

	ibdev->groups[0] = ibdev->ops.device_group;
	err = ibc_sysfs_add(ibdev);
	if (err)
		goto leave_sysfs;

	refcount_set(&ibdev->refcount, 1);
	err = ibdev->ops.enable_driver ? ibdev->ops.enable_driver(ibdev) : 0;
	if (err)
		goto drain;

	/* Clients start from the state that the driver has just announced. */
	ibc_events_flush(ibdev);
	ibc_cgroup_register(ibdev);
	err = ibc_clients_attach(ibdev);
	if (err)
		goto detach_clients;
	/* udev is told last, when all that its rules look at is there. */
	ibc_sysfs_announce(ibdev);
	return 0;

detach_clients:
	ibc_clients_detach(ibdev);
	ibc_cgroup_unregister(ibdev);
drain:
	wait_for_users(ibdev);
leave_sysfs:
	ibc_sysfs_remove(ibdev);
stop_ports:
	ibc_ports_stop(ibdev);
	return err;
}

/*
 * Each step ends one way into the driver: clients, holders of a reference,
 * readers of sysfs, and last the core's own work on events and GIDs.
 */
static void withdraw(struct ib_device *ibdev)
{
	ibc_clients_detach(ibdev);
	ibc_cgroup_unregister(ibdev);
	wait_for_users(ibdev);
	ibc_sysfs_remove(ibdev);
	ibc_ports_stop(ibdev);
	ibc_netdevs_unbind(ibdev);
}

int ib_register_device(struct ib_device *device, const char *name, struct device *dma_device)
{
	const struct ib_device_ops *ops = &device->ops;
	struct ibc_device *core = ibc_device(device);
	struct net *home;
	int err;

	if (!ops->query_device || !ops->query_port || !ops->get_port_immutable)
		return -EINVAL;
	/* Such a driver changes its net device without telling, so GIDs would go stale. */
	if (ops->get_netdev)
		return -EOPNOTSUPP;
	device->dma_device = dma_device;
	device->kverbs_provider = serves_kernel_verbs(ops);

	/* An unregistration may be waiting for the lock, and free the device at once. */
	get_device(&device->dev);
	home = ibc_device_get_birthplace(device);
	write_pnet(&device->coredev.rdma_net, home);
	mutex_lock(&core->lifecycle_lock);
	err = ibc_registry_add(device, name) ?: publish(device);
	core->registered = !err;
	mutex_unlock(&core->lifecycle_lock);
	put_net(home);
	put_device(&device->dev);
	return err;
}
EXPORT_SYMBOL(ib_register_device);

/* Of several callers the first does the work, and the others wait for it. */
void ib_unregister_device(struct ib_device *device)
{
	struct ibc_device *core = ibc_device(device);

	get_device(&device->dev);
	mutex_lock(&core->lifecycle_lock);
	if (core->registered) {
		core->registered = false;
		withdraw(device);
		if (device->ops.dealloc_driver)
			ib_dealloc_device(device);
	}
	mutex_unlock(&core->lifecycle_lock);
	put_device(&device->dev);
}
EXPORT_SYMBOL(ib_unregister_device);

void ib_unregister_device_and_put(struct ib_device *device)
{
	get_device(&device->dev);
	ib_device_put(device);
	ib_unregister_device(device);
	put_device(&device->dev);
}
EXPORT_SYMBOL(ib_unregister_device_and_put);

void ib_unregister_device_queued(struct ib_device *ib_dev)
{
	get_device(&ib_dev->dev);
	if (!queue_work(unregister_wq, &ib_dev->unregistration_work))
		put_device(&ib_dev->dev);
}
EXPORT_SYMBOL(ib_unregister_device_queued);

void ib_unregister_driver(enum rdma_driver_id driver_id)
{
	struct ib_device *ibdev;
	unsigned long index;

	xa_lock(&ibc_devices);
	xa_for_each(&ibc_devices, index, ibdev) {
		if (ibdev->ops.driver_id != driver_id)
			continue;
		get_device(&ibdev->dev);
		xa_unlock(&ibc_devices);
		ib_unregister_device(ibdev);
		put_device(&ibdev->dev);
		xa_lock(&ibc_devices);
	}
	xa_unlock(&ibc_devices);
}
EXPORT_SYMBOL(ib_unregister_driver);

int ib_modify_device(struct ib_device *device, int device_modify_mask,
		     struct ib_device_modify *device_modify)
{
	return device->ops.modify_device ?
	       device->ops.modify_device(device, device_modify_mask, device_modify) : -EOPNOTSUPP;
}
EXPORT_SYMBOL(ib_modify_device);

void ib_get_device_fw_str(struct ib_device *device, char *str)
{
	*str = '\0';
	if (device->ops.get_dev_fw_str)
		device->ops.get_dev_fw_str(device, str);
}
EXPORT_SYMBOL(ib_get_device_fw_str);

int ibc_devices_init(void)
{
	unregister_wq = alloc_workqueue("ib_unregister", WQ_UNBOUND, 0);
	return unregister_wq ? 0 : -ENOMEM;
}

void ibc_devices_exit(void)
{
	destroy_workqueue(unregister_wq);
	WARN_ON(!xa_empty(&ibc_devices));
}
