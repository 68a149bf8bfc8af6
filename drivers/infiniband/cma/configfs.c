// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A port's defaults, in /sys/kernel/config/rdma_cm/DEVICE/ports/N. The folder is only a
 * view, which finds the device by name at each access: the values stay when it is removed.
 */

#include <linux/configfs.h>
#include <linux/module.h>

#include "cma.h"

struct port_folder {
	struct config_group group;
	const struct config_item *device;
	u32 number;
};

struct device_folder {
	struct config_group group;
	struct config_group ports_group;
	struct port_folder ports[];
};

static const char *const mode_names[] = {
	[IB_GID_TYPE_ROCE] = "IB/RoCE v1",
	[IB_GID_TYPE_ROCE_UDP_ENCAP] = "RoCE v2",
};

static struct cma_device *find_device(const char *name)
{
	struct cma_device *dev;

	lockdep_assert_held(&cma_devices_lock);
	list_for_each_entry(dev, &cma_devices, entry)
		if (!strncmp(dev->ibdev->name, name, sizeof(dev->ibdev->name)))
			return dev;
	return NULL;
}

static struct cma_port *find_port(struct config_item *item)
{
	struct port_folder *folder = container_of(item, struct port_folder, group.cg_item);
	struct cma_device *dev = find_device(folder->device->ci_name);

	if (!dev || !rdma_is_port_valid(dev->ibdev, folder->number) ||
	    !rdma_protocol_roce(dev->ibdev, folder->number))
		return NULL;
	return &dev->ports[folder->number];
}

static ssize_t default_roce_mode_show(struct config_item *item, char *text)
{
	struct cma_port *port;

	guard(mutex)(&cma_devices_lock);
	port = find_port(item);
	return port ? sysfs_emit(text, "%s\n", mode_names[port->gid_type]) : -ENODEV;
}

static ssize_t default_roce_mode_store(struct config_item *item, const char *text, size_t length)
{
	bool v2 = sysfs_streq(text, mode_names[IB_GID_TYPE_ROCE_UDP_ENCAP]);
	struct cma_port *port;

	if (!v2 && !sysfs_streq(text, mode_names[IB_GID_TYPE_ROCE]))
		return -EINVAL;
	guard(mutex)(&cma_devices_lock);
	port = find_port(item);
	if (!port)
		return -ENODEV;
	if (v2 ? !rdma_protocol_roce_udp_encap(port->dev->ibdev, port->number) :
		 !rdma_protocol_roce_eth_encap(port->dev->ibdev, port->number))
		return -EINVAL;
	port->gid_type = v2 ? IB_GID_TYPE_ROCE_UDP_ENCAP : IB_GID_TYPE_ROCE;
	return length;
}

static ssize_t default_roce_tos_show(struct config_item *item, char *text)
{
	struct cma_port *port;

	guard(mutex)(&cma_devices_lock);
	port = find_port(item);
	return port ? sysfs_emit(text, "%u\n", port->tos) : -ENODEV;
}

static ssize_t default_roce_tos_store(struct config_item *item, const char *text, size_t length)
{
	struct cma_port *port;
	u8 tos;
	int error = kstrtou8(text, 0, &tos);

	if (error)
		return error;
	guard(mutex)(&cma_devices_lock);
	port = find_port(item);
	if (!port)
		return -ENODEV;
	WRITE_ONCE(port->tos, tos);
	return length;
}

CONFIGFS_ATTR(, default_roce_mode);
CONFIGFS_ATTR(, default_roce_tos);

static const struct config_item_type port_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = (struct configfs_attribute *[]){
		&attr_default_roce_mode, &attr_default_roce_tos, NULL
	},
};

static const struct config_item_type ports_type = { .ct_owner = THIS_MODULE };

/* The folders inside have been unlinked by now. */
static void free_folder(struct config_item *item)
{
	kfree(container_of(item, struct device_folder, group.cg_item));
}

static const struct config_item_type device_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &(struct configfs_item_operations){ .release = free_folder },
};

static u32 count_ports(const char *name)
{
	struct cma_device *dev;

	guard(mutex)(&cma_devices_lock);
	dev = find_device(name);
	return dev ? dev->ibdev->phys_port_cnt : 0;
}

static struct config_group *make_folder(struct config_group *root, const char *name)
{
	u32 count = count_ports(name);
	struct device_folder *folder;

	if (!count)
		return ERR_PTR(-ENODEV);
	folder = kzalloc(struct_size(folder, ports, count), GFP_KERNEL);
	if (!folder)
		return ERR_PTR(-ENOMEM);
	config_group_init_type_name(&folder->group, name, &device_type);
	config_group_init_type_name(&folder->ports_group, "ports", &ports_type);
	configfs_add_default_group(&folder->ports_group, &folder->group);

	for (u32 i = 0; i < count; i++) {
		struct port_folder *port = &folder->ports[i];
		char number[12];

		port->device = &folder->group.cg_item;
		port->number = i + 1;
		snprintf(number, sizeof(number), "%u", port->number);
		config_group_init_type_name(&port->group, number, &port_type);
		configfs_add_default_group(&port->group, &folder->ports_group);
	}
	return &folder->group;
}

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &(struct configfs_group_operations){ .make_group = make_folder },
};

static struct configfs_subsystem subsystem = {
	.su_mutex = __MUTEX_INITIALIZER(subsystem.su_mutex),
};

int cma_configfs_init(void)
{
	config_group_init_type_name(&subsystem.su_group, "rdma_cm", &root_type);
	return configfs_register_subsystem(&subsystem);
}

void cma_configfs_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
}
