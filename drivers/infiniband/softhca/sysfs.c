// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The driver's own files in /sys/class/infiniband/DEVICE. */

#include <linux/nsproxy.h>
#include <linux/rtnetlink.h>

#include "link/interface.h"
#include "netdev.h"

/* Exporters label the counters with the type and the board, and skip a device without them. */
static ssize_t model_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "softhca\n");
}

static struct device_attribute dev_attr_hca_type = __ATTR(hca_type, 0444, model_show, NULL);
static struct device_attribute dev_attr_board_id = __ATTR(board_id, 0444, model_show, NULL);

static ssize_t udp_port_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct shca_device *dev = to_shca(rdma_device_to_ibdev(device));
	const struct shca_interface *interface;
	const char *state = "unused";

	rtnl_lock();
	interface = shca_interface_in(dev, current->nsproxy->net_ns->net_cookie);
	if (interface)
		state = interface->listening ? "open" : "taken";
	rtnl_unlock();
	return sysfs_emit(buf, "%s\n", state);
}
static DEVICE_ATTR_RO(udp_port);

static struct attribute *adapter_attrs[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_board_id.attr,
	&dev_attr_udp_port.attr,
	NULL
};

static umode_t adapter_attr_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	struct shca_device *dev = to_shca(rdma_device_to_ibdev(kobj_to_dev(kobj)));

	return attr == &dev_attr_udp_port.attr && dev->node ? 0 : attr->mode;
}

const struct attribute_group shca_sysfs_group = {
	.attrs = adapter_attrs,
	.is_visible = adapter_attr_mode,
};
