// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module, its nodes and their open files. uverbs.h has the rules. */

#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "uapi/rdma/softhca-abi.h"
#include "uverbs.h"
#include "xrc.h"

static struct ibc_node_type node_type;

static void free_file(struct kref *ref)
{
	kfree(container_of(ref, struct uverbs_file, ref));
}

void uverbs_file_put(struct uverbs_file *file)
{
	kref_put(&file->ref, free_file);
}

/* The stock rxe provider takes any adapter of such a name, and calls it by rxe's id. */
static u32 driver_alias(const struct ib_device *device)
{
	u32 id = device->ops.driver_id;

	return id == SOFTHCA_DRIVER_ID && strstarts(device->name, "rxe") ? RDMA_DRIVER_RXE : id;
}

static int uverbs_open(struct inode *inode, struct file *filp)
{
	struct uverbs_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	int err;

	if (!file)
		return -ENOMEM;
	xa_init_flags(&file->objects, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	init_completion(&file->detached);
	mutex_init(&file->lock);
	for (int kind = 0; kind < UVERBS_QUEUE_KINDS; kind++)
		INIT_LIST_HEAD(&file->queues[kind]);
	kref_init(&file->ref);

	err = ibc_file_open(&file->node_file, &node_type, inode);
	if (err) {
		kfree(file);
		return err;
	}
	file->device = file->node_file.node->ibdev;
	file->command_mask = file->device->uverbs_cmd_mask;
	file->driver_alias = driver_alias(file->device);
	filp->private_data = file;
	return stream_open(inode, filp);
}

static void uverbs_detach(struct ibc_file *node_file)
{
	uverbs_detach_context(container_of(node_file, struct uverbs_file, node_file));
}

static int uverbs_release(struct inode *inode, struct file *filp)
{
	struct uverbs_file *file = filp->private_data;

	/* Closing may drop the last reference to the device, which the context names. */
	get_device(&file->device->dev);
	ibc_file_close(&file->node_file);
	uverbs_free_handles(file);
	if (file->context)
		uverbs_free_context(file->context);
	put_device(&file->device->dev);
	uverbs_file_put(file);
	return 0;
}

static int uverbs_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct uverbs_file *file = filp->private_data;
	struct ib_ucontext *context = uverbs_context(file);
	int ticket = ibc_node_enter(file->node_file.node), err;

	if (ticket < 0)
		return ticket;
	if (!context)
		err = -EINVAL;
	else if (!file->device->ops.mmap)
		err = -ENODEV;
	else
		err = file->device->ops.mmap(context, vma);
	ibc_node_leave(file->node_file.node, ticket);
	return err;
}

static const struct file_operations uverbs_fops = {
	.owner = THIS_MODULE,
	.open = uverbs_open,
	.release = uverbs_release,
	.write = uverbs_write,
	.unlocked_ioctl = uverbs_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = uverbs_mmap,
};

static struct ibc_node_type node_type = {
	.name = "uverbs",
	.class_name = "infiniband_verbs",
	.abi_version = IB_USER_VERBS_ABI_VERSION,
	.first_minor = 192,
	.fixed_minors = 32,
	.mode = 0666,
	.driver_abi = true,
	.fops = &uverbs_fops,
	.detach = uverbs_detach,
};

static struct ib_client uverbs_client;

static int uverbs_add_device(struct ib_device *device)
{
	struct ibc_node *node;

	if (!device->ops.alloc_ucontext)
		return -EOPNOTSUPP;
	node = ibc_node_create(&node_type, device, 0, NULL);
	if (IS_ERR(node))
		return PTR_ERR(node);
	ib_set_client_data(device, &uverbs_client, node);
	return 0;
}

static void uverbs_remove_device(struct ib_device *device, void *node)
{
	ibc_node_destroy(node);
}

static struct ib_client uverbs_client = {
	.name = "uverbs",
	.add = uverbs_add_device,
	.remove = uverbs_remove_device,
	.no_kverbs_req = true,
};

static int __init uverbs_init(void)
{
	int err = uverbs_xrc_init();

	if (err)
		return err;
	err = ibc_node_type_register(&node_type);
	if (err)
		goto exit_xrc;
	err = ib_register_client(&uverbs_client);
	if (err)
		goto unregister_type;
	return 0;

unregister_type:
	ibc_node_type_unregister(&node_type);
exit_xrc:
	uverbs_xrc_exit();
	return err;
}

static void __exit uverbs_exit(void)
{
	ib_unregister_client(&uverbs_client);
	ibc_node_type_unregister(&node_type);
	uverbs_xrc_exit();
}

module_init(uverbs_init);
module_exit(uverbs_exit);

MODULE_ALIAS_RDMA_CLIENT("uverbs");
MODULE_DESCRIPTION("InfiniBand verbs for user space, of softhca");
MODULE_LICENSE("Dual BSD/GPL");
