// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>

#include "compat/core.h"
#include "node.h"

#define FIXED_MAJOR	231
#define OVERFLOW_MINORS	4096
/* Marks a node that has its name and is in sysfs. */
#define NODE_ADDED	XA_MARK_1

static DEFINE_MUTEX(types_lock);
static LIST_HEAD(types);
static LIST_HEAD(lone_nodes);

static struct ibc_node *node_of(const struct device *dev)
{
	return container_of(dev, struct ibc_node, dev);
}

static ssize_t ibdev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", node_of(dev)->ibdev->name);
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t port_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", node_of(dev)->port);
}
static DEVICE_ATTR_RO(port);

static ssize_t abi_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", node_of(dev)->ibdev->ops.uverbs_abi_ver);
}
static DEVICE_ATTR_RO(abi_version);

static umode_t node_attr_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	const struct ibc_node_type *type = node_of(kobj_to_dev(kobj))->type;

	if ((attr == &dev_attr_port.attr && !type->per_port) ||
	    (attr == &dev_attr_abi_version.attr && !type->driver_abi))
		return 0;
	return attr->mode;
}

static struct attribute *node_attrs[] = {
	&dev_attr_ibdev.attr,
	&dev_attr_port.attr,
	&dev_attr_abi_version.attr,
	NULL
};

static const struct attribute_group node_group = {
	.attrs = node_attrs,
	.is_visible = node_attr_mode,
};
__ATTRIBUTE_GROUPS(node);

static char *node_path(class_const struct device *dev, umode_t *mode)
{
	if (mode)
		*mode = node_of(dev)->type->mode;
	return kasprintf(GFP_KERNEL, "infiniband/%s", dev_name(dev));
}

static struct class *class_of(struct ibc_node_type *type)
{
	return &(type->companion_of ?: type)->class;
}

static int add_class(struct ibc_node_type *type)
{
	int err;

	type->class = (struct class){
		.name = type->class_name,
		.devnode = node_path,
		.dev_groups = node_groups,
	};
	snprintf(type->abi_text, sizeof(type->abi_text), "%u", type->abi_version);
	type->abi_attr = (struct class_attribute_string)
		_CLASS_ATTR_STRING(abi_version, 0444, type->abi_text);
	sysfs_attr_init(&type->abi_attr.attr.attr);

	err = class_register(&type->class);
	if (err)
		return err;
	err = class_create_file(&type->class, &type->abi_attr.attr);
	if (err)
		class_unregister(&type->class);
	return err;
}

int ibc_node_type_register(struct ibc_node_type *type)
{
	const char *region = (type->companion_of ?: type)->class_name;
	int err;

	xa_init_flags(&type->nodes, XA_FLAGS_ALLOC);
	err = __register_chrdev(FIXED_MAJOR, type->first_minor, type->fixed_minors, region,
				type->fops);
	if (err)
		return err;
	err = __register_chrdev(0, 0, OVERFLOW_MINORS, region, type->fops);
	if (err < 0)
		goto unregister_fixed;
	type->overflow_major = err;
	err = type->companion_of ? 0 : add_class(type);
	if (err)
		goto unregister_overflow;

	mutex_lock(&types_lock);
	list_add(&type->entry, &types);
	mutex_unlock(&types_lock);
	return 0;

unregister_overflow:
	__unregister_chrdev(type->overflow_major, 0, OVERFLOW_MINORS, region);
unregister_fixed:
	__unregister_chrdev(FIXED_MAJOR, type->first_minor, type->fixed_minors, region);
	return err;
}
EXPORT_SYMBOL_GPL(ibc_node_type_register);

void ibc_node_type_unregister(struct ibc_node_type *type)
{
	const char *region = class_of(type)->name;

	mutex_lock(&types_lock);
	list_del(&type->entry);
	mutex_unlock(&types_lock);

	WARN_ON(!xa_empty(&type->nodes));
	if (!type->companion_of) {
		class_remove_file(&type->class, &type->abi_attr.attr);
		class_unregister(&type->class);
	}
	__unregister_chrdev(type->overflow_major, 0, OVERFLOW_MINORS, region);
	__unregister_chrdev(FIXED_MAJOR, type->first_minor, type->fixed_minors, region);
}
EXPORT_SYMBOL_GPL(ibc_node_type_unregister);

static dev_t number_to_devt(const struct ibc_node_type *type, u32 number)
{
	if (number < type->fixed_minors)
		return MKDEV(FIXED_MAJOR, type->first_minor + number);
	return MKDEV(type->overflow_major, number - type->fixed_minors);
}

static u32 devt_to_number(const struct ibc_node_type *type, dev_t devt)
{
	if (MAJOR(devt) == FIXED_MAJOR)
		return MINOR(devt) - type->first_minor;
	return MINOR(devt) + type->fixed_minors;
}

static void node_release(struct device *dev)
{
	struct ibc_node *node = node_of(dev);

	cleanup_srcu_struct(&node->gate);
	put_device(&node->ibdev->dev);
	kfree(node);
}

/* Whoever opened the node while its creation failed is cut loose as on removal. */
static void node_retire(struct ibc_node *node)
{
	struct ibc_file *file;

	WRITE_ONCE(node->gone, true);
	synchronize_srcu(&node->gate);

	/* With the gate shut nobody changes the list, and those who close wait. */
	list_for_each_entry(file, &node->files, entry)
		node->type->detach(file);
	complete_all(&node->detached);

	xa_erase(&node->type->nodes, node->number);
	put_device(&node->dev);
}

static struct ibc_node *create(struct ibc_node_type *type, struct ib_device *ibdev, u32 port,
			       void *data, struct xa_limit numbers)
{
	struct ibc_node *node = kzalloc(sizeof(*node), GFP_KERNEL);
	int err;

	if (!node)
		return ERR_PTR(-ENOMEM);
	err = init_srcu_struct(&node->gate);
	if (err) {
		kfree(node);
		return ERR_PTR(err);
	}
	node->ibdev = ibdev;
	node->port = port;
	node->data = data;
	node->type = type;
	init_completion(&node->detached);
	spin_lock_init(&node->lock);
	INIT_LIST_HEAD(&node->files);

	get_device(&ibdev->dev);
	device_initialize(&node->dev);
	node->dev.class = class_of(type);
	/* Beside the adapter, where libibverbs looks when it has no netlink. */
	node->dev.parent = ibdev->dev.parent;
	node->dev.release = node_release;

	err = xa_alloc(&type->nodes, &node->number, node, numbers, GFP_KERNEL);
	if (err) {
		put_device(&node->dev);
		return ERR_PTR(err);
	}
	node->dev.devt = number_to_devt(type, node->number);
	err = dev_set_name(&node->dev, "%s%u", type->name, node->number) ?: device_add(&node->dev);
	if (err) {
		node_retire(node);
		return ERR_PTR(err);
	}
	xa_set_mark(&type->nodes, node->number, NODE_ADDED);
	return node;
}

struct ibc_node *ibc_node_create(struct ibc_node_type *type, struct ib_device *ibdev, u32 port,
				 void *data)
{
	return create(type, ibdev, port, data, XA_LIMIT(0, type->fixed_minors + OVERFLOW_MINORS - 1));
}
EXPORT_SYMBOL_GPL(ibc_node_create);

struct ibc_node *ibc_node_create_companion(struct ibc_node_type *type, const struct ibc_node *of)
{
	return create(type, of->ibdev, of->port, NULL, XA_LIMIT(of->number, of->number));
}
EXPORT_SYMBOL_GPL(ibc_node_create_companion);

void ibc_node_destroy(struct ibc_node *node)
{
	xa_clear_mark(&node->type->nodes, node->number, NODE_ADDED);
	device_del(&node->dev);
	node_retire(node);
}
EXPORT_SYMBOL_GPL(ibc_node_destroy);

int ibc_file_open(struct ibc_file *file, struct ibc_node_type *type, struct inode *inode)
{
	struct ibc_node *node;
	int ticket, err;

	xa_lock(&type->nodes);
	node = xa_load(&type->nodes, devt_to_number(type, inode->i_rdev));
	if (node)
		get_device(&node->dev);
	xa_unlock(&type->nodes);
	if (!node)
		return -ENXIO;

	err = -EPERM;
	if (!rdma_dev_access_netns(node->ibdev, current->nsproxy->net_ns))
		goto put_node;
	err = -ENXIO;
	ticket = ibc_node_enter(node);
	if (ticket < 0)
		goto put_node;

	file->node = node;
	file->net = current->nsproxy->net_ns->net_cookie;
	spin_lock(&node->lock);
	list_add(&file->entry, &node->files);
	spin_unlock(&node->lock);
	ibc_node_leave(node, ticket);
	return 0;

put_node:
	put_device(&node->dev);
	return err;
}
EXPORT_SYMBOL_GPL(ibc_file_open);

void ibc_file_close(struct ibc_file *file)
{
	struct ibc_node *node = file->node;
	int ticket = ibc_node_enter(node);

	if (ticket < 0) {
		wait_for_completion(&node->detached);
	} else {
		spin_lock(&node->lock);
		list_del(&file->entry);
		spin_unlock(&node->lock);
		node->type->detach(file);
		ibc_node_leave(node, ticket);
	}
	put_device(&node->dev);
}
EXPORT_SYMBOL_GPL(ibc_file_close);

void ibc_lone_node_register(struct ibc_lone_node *node)
{
	mutex_lock(&types_lock);
	list_add(&node->entry, &lone_nodes);
	mutex_unlock(&types_lock);
}
EXPORT_SYMBOL_GPL(ibc_lone_node_register);

void ibc_lone_node_unregister(struct ibc_lone_node *node)
{
	mutex_lock(&types_lock);
	list_del(&node->entry);
	mutex_unlock(&types_lock);
}
EXPORT_SYMBOL_GPL(ibc_lone_node_unregister);

static int put_chardev(struct sk_buff *msg, const struct device *dev, u32 abi_version)
{
	return nla_put_string(msg, RDMA_NLDEV_ATTR_CHARDEV_NAME, dev_name(dev)) ?:
	       nla_put_u64_64bit(msg, RDMA_NLDEV_ATTR_CHARDEV, huge_encode_dev(dev->devt),
				 RDMA_NLDEV_ATTR_PAD) ?:
	       nla_put_u64_64bit(msg, RDMA_NLDEV_ATTR_CHARDEV_ABI, abi_version,
				 RDMA_NLDEV_ATTR_PAD);
}

static int put_node(struct sk_buff *msg, const struct ibc_node *node)
{
	const struct ib_device_ops *ops = &node->ibdev->ops;
	const struct ibc_node_type *type = node->type;
	int err;

	err = put_chardev(msg, &node->dev,
			  type->driver_abi ? ops->uverbs_abi_ver : type->abi_version);
	if (!err && type->driver_abi && !ops->uverbs_no_driver_id_binding)
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, ops->driver_id);
	return err;
}

static int describe(struct ibc_node_type *type, const struct ib_device *ibdev, const u32 *port,
		    struct sk_buff *msg)
{
	struct ibc_node *node;
	unsigned long number;
	int err = -ENOENT;

	if (!ibdev)
		return -ENOENT;
	if (type->per_port != !!port)
		return -EINVAL;
	xa_lock(&type->nodes);
	xa_for_each_marked(&type->nodes, number, node, NODE_ADDED) {
		if (node->ibdev == ibdev && (!port || node->port == *port)) {
			err = put_node(msg, node);
			break;
		}
	}
	xa_unlock(&type->nodes);
	return err;
}

int ibc_node_describe(const char *type_name, const struct ib_device *ibdev, const u32 *port,
		      struct sk_buff *msg)
{
	struct ibc_node_type *type;
	struct ibc_lone_node *lone;
	int err = -ENOENT;

	mutex_lock(&types_lock);
	list_for_each_entry(type, &types, entry)
		if (!strcmp(type->name, type_name))
			err = describe(type, ibdev, port, msg);
	list_for_each_entry(lone, &lone_nodes, entry)
		if (!ibdev && !strcmp(lone->name, type_name))
			err = put_chardev(msg, lone->dev, lone->abi_version);
	mutex_unlock(&types_lock);
	return err;
}
