// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A node for each port that has a MAD service. */

#include "umad.h"

#include <linux/module.h>
#include <rdma/rdma_netlink.h>

static int umad_open(struct inode *inode, struct file *filp)
{
	struct umad_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	int err;

	if (!file)
		return -ENOMEM;

	init_rwsem(&file->agents_lock);
	file->header_size = sizeof(struct ib_user_mad_hdr_old);
	mutex_init(&file->read_lock);
	init_waitqueue_head(&file->readable);
	spin_lock_init(&file->queue_lock);
	INIT_LIST_HEAD(&file->queue);

	err = ibc_file_open(&file->base, &umad_type, inode);
	if (err) {
		kfree(file);
		return err;
	}
	filp->private_data = file;
	return stream_open(inode, filp);
}

static void umad_detach(struct ibc_file *base)
{
	struct umad_file *file = container_of(base, struct umad_file, base);

	umad_unregister_all(file);
	wake_up_interruptible_all(&file->readable);
}

static int umad_release(struct inode *inode, struct file *filp)
{
	struct umad_file *file = filp->private_data;
	struct umad_message *message, *next;

	ibc_file_close(&file->base);
	list_for_each_entry_safe(message, next, &file->queue, link) {
		umad_message_free(file, message);
		cond_resched();
	}
	kfree(file);
	return 0;
}

static const struct file_operations umad_fops = {
	.owner = THIS_MODULE,
	.open = umad_open,
	.release = umad_release,
	.read = umad_read,
	.write = umad_write,
	.poll = umad_poll,
	.unlocked_ioctl = umad_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* A node's data is its port's drop counters. */
struct ibc_node_type umad_type = {
	.name = "umad",
	.class_name = "infiniband_mad",
	.abi_version = IB_USER_MAD_ABI_VERSION,
	.fixed_minors = UMAD_FIXED_MINORS,
	.per_port = true,
	.fops = &umad_fops,
	.detach = umad_detach,
};

static ssize_t drops_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	uintptr_t reason = (uintptr_t)container_of(attr, struct dev_ext_attribute, attr)->var;
	atomic_long_t *drops = container_of(dev, struct ibc_node, dev)->data;

	return sysfs_emit(buf, "%lu\n", atomic_long_read(&drops[reason]));
}

#define DROPS_ATTR(name, reason)				\
	struct dev_ext_attribute drops_##name = {		\
		__ATTR(name, 0444, drops_show, NULL), (void *)(reason)	\
	}

static DROPS_ATTR(malformed, IBC_MAD_MALFORMED);
static DROPS_ATTR(unmatched, IBC_MAD_UNMATCHED);
static DROPS_ATTR(overflow, IBC_MAD_OVERFLOW);

static struct attribute *drops_attrs[] = {
	&drops_malformed.attr.attr,
	&drops_unmatched.attr.attr,
	&drops_overflow.attr.attr,
	NULL
};

static const struct attribute_group drops_group = {
	.name = "drops",
	.attrs = drops_attrs,
};

/* A device's client data is an array of these, indexed by port number. */
struct umad_port {
	struct ibc_node *umad;
	struct ibc_node *issm;
};

static void umad_remove_device(struct ib_device *device, void *data)
{
	struct umad_port *ports = data;
	u32 number;

	rdma_for_each_port(device, number) {
		if (!IS_ERR_OR_NULL(ports[number].issm))
			ibc_node_destroy(ports[number].issm);
		if (!IS_ERR_OR_NULL(ports[number].umad))
			ibc_node_destroy(ports[number].umad);
	}
	kfree(ports);
}

static int add_port(struct ib_device *device, u32 number, struct umad_port *port)
{
	atomic_long_t *drops = ibc_mad_drops(device, number);
	int err;

	if (!drops)
		return 0;
	port->umad = ibc_node_create(&umad_type, device, number, drops);
	err = PTR_ERR_OR_ZERO(port->umad) ?: device_add_group(&port->umad->dev, &drops_group);
	if (err || !rdma_cap_ib_smi(device, number))
		return err;
	port->issm = ibc_node_create_companion(&issm_type, port->umad);
	return PTR_ERR_OR_ZERO(port->issm);
}

static struct ib_client umad_client;

static int umad_add_device(struct ib_device *device)
{
	struct umad_port *ports = kcalloc(rdma_end_port(device) + 1, sizeof(*ports), GFP_KERNEL);
	u32 number;

	if (!ports)
		return -ENOMEM;

	rdma_for_each_port(device, number) {
		int err = add_port(device, number, &ports[number]);

		if (err) {
			umad_remove_device(device, ports);
			return err;
		}
	}
	ib_set_client_data(device, &umad_client, ports);
	return 0;
}

static struct ib_client umad_client = {
	.name = "umad",
	.add = umad_add_device,
	.remove = umad_remove_device,
};

static int __init umad_init(void)
{
	int err = ibc_node_type_register(&umad_type);

	if (err)
		return err;
	err = ibc_node_type_register(&issm_type);
	if (err)
		goto unregister_umad;
	err = ib_register_client(&umad_client);
	if (err)
		goto unregister_issm;
	return 0;

unregister_issm:
	ibc_node_type_unregister(&issm_type);
unregister_umad:
	ibc_node_type_unregister(&umad_type);
	return err;
}

static void __exit umad_exit(void)
{
	ib_unregister_client(&umad_client);
	ibc_node_type_unregister(&issm_type);
	ibc_node_type_unregister(&umad_type);
}

module_init(umad_init);
module_exit(umad_exit);

MODULE_ALIAS_RDMA_CLIENT("umad");
MODULE_ALIAS_RDMA_CLIENT("issm");
MODULE_DESCRIPTION("Management datagrams for user space");
MODULE_LICENSE("Dual BSD/GPL");
