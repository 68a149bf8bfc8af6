// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module, its node and its files. */

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <rdma/rdma_netlink.h>

#include "core/node.h"
#include "ucma.h"

static int ucma_open(struct inode *inode, struct file *filp)
{
	struct ucma_file *file = kmalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	init_waitqueue_head(&file->wait);
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->ids);
	INIT_LIST_HEAD(&file->events);
	filp->private_data = file;
	return stream_open(inode, filp);
}

/* Only commands change the list of ids. */
static int ucma_release(struct inode *inode, struct file *filp)
{
	struct ucma_file *file = filp->private_data;
	struct ucma_id *id, *next;

	list_for_each_entry_safe(id, next, &file->ids, entry)
		ucma_id_discard(id);
	kfree(file);
	return 0;
}

static __poll_t ucma_poll(struct file *filp, poll_table *table)
{
	struct ucma_file *file = filp->private_data;
	bool empty;

	poll_wait(filp, &file->wait, table);
	spin_lock(&file->lock);
	empty = list_empty(&file->events);
	spin_unlock(&file->lock);
	return empty ? 0 : EPOLLIN | EPOLLRDNORM;
}

const struct file_operations ucma_fops = {
	.owner = THIS_MODULE,
	.open = ucma_open,
	.release = ucma_release,
	.write = ucma_write,
	.poll = ucma_poll,
};

static ssize_t abi_version_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, __stringify(RDMA_USER_CM_ABI_VERSION) "\n");
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *ucma_node_attrs[] = { &dev_attr_abi_version.attr, NULL };
ATTRIBUTE_GROUPS(ucma_node);

static struct miscdevice ucma_device = {
	.name = "rdma_cm",
	.nodename = "infiniband/rdma_cm",
	.minor = MISC_DYNAMIC_MINOR,
	.mode = 0666,
	.groups = ucma_node_groups,
	.fops = &ucma_fops,
};

static struct ibc_lone_node ucma_node = {
	.name = "rdma_cm",
	.abi_version = RDMA_USER_CM_ABI_VERSION,
};

static int __init ucma_init(void)
{
	int error = misc_register(&ucma_device);

	if (error)
		return error;
	ucma_node.dev = ucma_device.this_device;
	ibc_lone_node_register(&ucma_node);
	return 0;
}
module_init(ucma_init);

static void __exit ucma_exit(void)
{
	ibc_lone_node_unregister(&ucma_node);
	misc_deregister(&ucma_device);
}
module_exit(ucma_exit);

MODULE_ALIAS_RDMA_CLIENT("rdma_cm");
MODULE_DESCRIPTION("RDMA connections by address and port, for user space");
MODULE_LICENSE("Dual BSD/GPL");
