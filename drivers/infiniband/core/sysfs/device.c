// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The files of /sys/class/infiniband/DEVICE. */

#include "sysfs.h"

static ssize_t node_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[RDMA_NODE_IB_CA] = "CA",
		[RDMA_NODE_IB_SWITCH] = "switch",
		[RDMA_NODE_IB_ROUTER] = "router",
	};

	return ibc_emit_named(buf, rdma_device_to_ibdev(dev)->node_type, names, ARRAY_SIZE(names));
}
static DEVICE_ATTR_RO(node_type);

static ssize_t emit_guid(char *buf, __be64 guid)
{
	u64 value = be64_to_cpu(guid);

	return sysfs_emit(buf, "%04x:%04x:%04x:%04x\n", (u16)(value >> 48), (u16)(value >> 32),
			  (u16)(value >> 16), (u16)value);
}

static ssize_t node_guid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return emit_guid(buf, rdma_device_to_ibdev(dev)->node_guid);
}
static DEVICE_ATTR_RO(node_guid);

static ssize_t sys_image_guid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return emit_guid(buf, rdma_device_to_ibdev(dev)->attrs.sys_image_guid);
}
static DEVICE_ATTR_RO(sys_image_guid);

static ssize_t fw_ver_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	char version[IB_FW_VERSION_NAME_MAX];

	ib_get_device_fw_str(rdma_device_to_ibdev(dev), version);
	return sysfs_emit(buf, "%s\n", version);
}
static DEVICE_ATTR_RO(fw_ver);

/* A description that fills its field has no terminator. */
static ssize_t node_desc_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%.*s\n", IB_DEVICE_NODE_DESC_MAX,
			  rdma_device_to_ibdev(dev)->node_desc);
}

static ssize_t node_desc_store(struct device *dev, struct device_attribute *attr, const char *buf,
			       size_t count)
{
	size_t length = min_t(size_t, strcspn(buf, "\n"), IB_DEVICE_NODE_DESC_MAX);
	struct ib_device_modify change = {};

	memcpy(change.node_desc, buf, length);
	return ib_modify_device(rdma_device_to_ibdev(dev), IB_DEVICE_MODIFY_NODE_DESC, &change) ?:
	       count;
}
static DEVICE_ATTR_RW(node_desc);

static struct attribute *adapter_attrs[] = {
	&dev_attr_node_type.attr,
	&dev_attr_node_guid.attr,
	&dev_attr_sys_image_guid.attr,
	&dev_attr_fw_ver.attr,
	&dev_attr_node_desc.attr,
	NULL
};

static const struct attribute_group adapter_group = { .attrs = adapter_attrs };
const struct attribute_group *ibc_device_groups[] = { &adapter_group, NULL };
