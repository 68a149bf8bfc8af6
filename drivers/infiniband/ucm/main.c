// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module, its nodes and their files. */

#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/poll.h>

#include "ucm.h"

static struct ibc_node_type ucm_node_type;
static struct ib_client ucm_client;

static int ucm_open(struct inode *inode, struct file *filp)
{
	struct ucm_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	int error;

	if (!file)
		return -ENOMEM;
	init_waitqueue_head(&file->wait);
	mutex_init(&file->fetch_lock);
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->running_ids);
	INIT_LIST_HEAD(&file->stopped_ids);
	INIT_LIST_HEAD(&file->events);

	error = ibc_file_open(&file->base, &ucm_node_type, inode);
	if (error) {
		kfree(file);
		return error;
	}
	file->user.net = get_net(current->nsproxy->net_ns);
	file->user.uid = current_euid();
	filp->private_data = file;
	return stream_open(inode, filp);
}

static void ucm_detach(struct ibc_file *base)
{
	struct ucm_file *file = container_of(base, struct ucm_file, base);

	ucm_stop_ids(file);
	wake_up_interruptible_all(&file->wait);
}

static int ucm_release(struct inode *inode, struct file *filp)
{
	struct ucm_file *file = filp->private_data;

	ibc_file_close(&file->base);
	ucm_free_ids(file);
	put_net(file->user.net);
	kfree(file);
	return 0;
}

static __poll_t ucm_poll(struct file *filp, poll_table *table)
{
	struct ucm_file *file = filp->private_data;

	poll_wait(filp, &file->wait, table);
	if (ibc_node_gone(file->base.node))
		return EPOLLIN | EPOLLRDNORM | EPOLLERR | EPOLLHUP;
	return ucm_has_event(file) ? EPOLLIN | EPOLLRDNORM : 0;
}

static const struct file_operations ucm_fops = {
	.owner = THIS_MODULE,
	.open = ucm_open,
	.release = ucm_release,
	.write = ucm_write,
	.poll = ucm_poll,
};

static struct ibc_node_type ucm_node_type = {
	.name = "ucm",
	.class_name = "infiniband_cm",
	.abi_version = IB_USER_CM_ABI_VERSION,
	.first_minor = 224,
	.fixed_minors = 32,
	.mode = 0666,
	.fops = &ucm_fops,
	.detach = ucm_detach,
};

struct counter_attribute {
	struct device_attribute base;
	enum ibc_cm_counter counter;
};

/* Removing the files waits for readers, and the CM has the device until after that. */
static ssize_t counter_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	enum ibc_cm_counter counter = container_of(attr, struct counter_attribute, base)->counter;
	struct ibc_node *node = container_of(dev, struct ibc_node, dev);

	return sysfs_emit(buffer, "%lu\n", ibc_cm_read_counter(node->ibdev, counter));
}

#define COUNTER(name, counter) \
	struct counter_attribute name = { __ATTR(name, 0444, counter_show, NULL), counter }

static COUNTER(rx_dropped, IBC_CM_RX_DROPPED);
static COUNTER(tx_failed, IBC_CM_TX_FAILED);
static COUNTER(tx_repeated, IBC_CM_TX_REPEATED);

static struct attribute *counter_attrs[] = {
	&rx_dropped.base.attr,
	&tx_failed.base.attr,
	&tx_repeated.base.attr,
	NULL
};

static const struct attribute_group counter_group = {
	.name = "counters",
	.attrs = counter_attrs,
};

static int ucm_add_device(struct ib_device *ibdev)
{
	struct ibc_node *node;
	int error;

	if (!ibdev->ops.alloc_ucontext || !rdma_cap_ib_cm(ibdev, rdma_start_port(ibdev)))
		return -EOPNOTSUPP;
	node = ibc_node_create(&ucm_node_type, ibdev, 0, NULL);
	if (IS_ERR(node))
		return PTR_ERR(node);
	error = device_add_group(&node->dev, &counter_group);
	if (error)
		ibc_node_destroy(node);
	else
		ib_set_client_data(ibdev, &ucm_client, node);
	return error;
}

static void ucm_remove_device(struct ib_device *ibdev, void *data)
{
	struct ibc_node *node = data;

	device_remove_group(&node->dev, &counter_group);
	ibc_node_destroy(node);
}

static struct ib_client ucm_client = {
	.name = "ucm",
	.add = ucm_add_device,
	.remove = ucm_remove_device,
};

static int __init ucm_init(void)
{
	int error = ibc_node_type_register(&ucm_node_type);

	if (error)
		return error;
	error = ib_register_client(&ucm_client);
	if (error)
		ibc_node_type_unregister(&ucm_node_type);
	return error;
}
module_init(ucm_init);

static void __exit ucm_exit(void)
{
	ib_unregister_client(&ucm_client);
	ibc_node_type_unregister(&ucm_node_type);
}
module_exit(ucm_exit);

MODULE_DESCRIPTION("InfiniBand communication manager for user space");
MODULE_LICENSE("Dual BSD/GPL");
