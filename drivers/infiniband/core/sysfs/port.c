// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* /sys/class/infiniband/DEVICE/ports/PORT and all below it. */

#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_sysfs.h>

#include "core/gid/view.h"
#include "sysfs.h"

#define MAX_LIFESPAN_MS 10000

/* Shows one of a folder's files, all of which are alike but for their index. */
typedef ssize_t show_fn(struct ibc_port *port, u32 index, char *buf);

struct folder_file {
	struct attribute attr;
	u32 index;
	char number[sizeof("4294967295")];
};

/* A folder owns those below it. The port's own folder holds ib_port_attributes. */
struct folder {
	struct kobject kobj;
	struct ibc_port *port;
	show_fn *show;
	struct list_head children;
	struct list_head sibling;
	struct folder_file files[];
};

static struct folder *folder_of(struct kobject *kobj)
{
	return container_of(kobj, struct folder, kobj);
}

struct ibc_port *ibc_port_of_folder(struct kobject *folder)
{
	return folder_of(folder)->port;
}

#define PORT_FILE(name, expression)							\
static ssize_t name##_show(struct ib_device *ibdev, u32 port_num,			\
			   struct ib_port_attribute *file, char *buf)			\
{											\
	struct ib_port_attr attr;							\
											\
	return ib_query_port(ibdev, port_num, &attr) ?: (expression);			\
}											\
static IB_PORT_ATTR_RO(name)

static const char *const state_names[] = {
	[IB_PORT_NOP] = "NOP",
	[IB_PORT_DOWN] = "DOWN",
	[IB_PORT_INIT] = "INIT",
	[IB_PORT_ARMED] = "ARMED",
	[IB_PORT_ACTIVE] = "ACTIVE",
	[IB_PORT_ACTIVE_DEFER] = "ACTIVE_DEFER",
};

static const char *const phys_state_names[] = {
	[IB_PORT_PHYS_STATE_SLEEP] = "Sleep",
	[IB_PORT_PHYS_STATE_POLLING] = "Polling",
	[IB_PORT_PHYS_STATE_DISABLED] = "Disabled",
	[IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING] = "PortConfigurationTraining",
	[IB_PORT_PHYS_STATE_LINK_UP] = "LinkUp",
	[IB_PORT_PHYS_STATE_LINK_ERROR_RECOVERY] = "LinkErrorRecovery",
	[IB_PORT_PHYS_STATE_PHY_TEST] = "Phy Test",
};

static ssize_t emit_rate(char *buf, const struct ib_port_attr *attr)
{
	const struct ibc_lane_speed *speed = ibc_lane_speed(attr->active_speed);
	int lanes = ib_width_enum_to_int(attr->active_width);

	if (lanes < 0)
		return -EINVAL;
	return sysfs_emit(buf, "%u%s Gb/sec (%dX %s)\n", speed->mbps * lanes / 1000,
			  speed->mbps * lanes % 1000 ? ".5" : "", lanes, speed->name);
}

PORT_FILE(state, ibc_emit_named(buf, attr.state, state_names, ARRAY_SIZE(state_names)));
PORT_FILE(phys_state,
	  ibc_emit_named(buf, attr.phys_state, phys_state_names, ARRAY_SIZE(phys_state_names)));
PORT_FILE(rate, emit_rate(buf, &attr));
PORT_FILE(cap_mask, sysfs_emit(buf, "0x%08x\n", attr.port_cap_flags));
PORT_FILE(lid, sysfs_emit(buf, "0x%x\n", attr.lid));
PORT_FILE(lid_mask_count, sysfs_emit(buf, "%u\n", attr.lmc));
PORT_FILE(sm_lid, sysfs_emit(buf, "0x%x\n", attr.sm_lid));
PORT_FILE(sm_sl, sysfs_emit(buf, "%u\n", attr.sm_sl));

static ssize_t link_layer_show(struct ib_device *ibdev, u32 port_num,
			       struct ib_port_attribute *file, char *buf)
{
	bool ethernet = rdma_port_get_link_layer(ibdev, port_num) == IB_LINK_LAYER_ETHERNET;

	return sysfs_emit(buf, "%s\n", ethernet ? "Ethernet" : "InfiniBand");
}
static IB_PORT_ATTR_RO(link_layer);

static struct attribute *port_attrs[] = {
	&ib_port_attr_state.attr,
	&ib_port_attr_phys_state.attr,
	&ib_port_attr_rate.attr,
	&ib_port_attr_cap_mask.attr,
	&ib_port_attr_lid.attr,
	&ib_port_attr_lid_mask_count.attr,
	&ib_port_attr_sm_lid.attr,
	&ib_port_attr_sm_sl.attr,
	&ib_port_attr_link_layer.attr,
	NULL
};

static const struct attribute_group port_group = { .attrs = port_attrs };

static const struct ib_gid_attr *get_readers_gid(struct ibc_port *port, u32 index)
{
	const struct net *net = current->nsproxy->net_ns;

	return ibc_get_gid_in(port->ibdev, port->number, index, net->net_cookie);
}

static ssize_t show_gid(struct ibc_port *port, u32 index, char *buf)
{
	const struct ib_gid_attr *attr = get_readers_gid(port, index);
	ssize_t length = sysfs_emit(buf, "%pI6\n", IS_ERR(attr) ? &zgid : &attr->gid);

	if (!IS_ERR(attr))
		rdma_put_gid_attr(attr);
	return length;
}

/* For an empty slot libibverbs expects EINVAL, from this file and the next. */
static ssize_t show_gid_type(struct ibc_port *port, u32 index, char *buf)
{
	const struct ib_gid_attr *attr = get_readers_gid(port, index);
	bool routable;

	if (IS_ERR(attr))
		return -EINVAL;
	routable = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
	rdma_put_gid_attr(attr);
	return sysfs_emit(buf, "%s\n", routable ? "RoCE v2" : "IB/RoCE v1");
}

static ssize_t show_gid_netdev(struct ibc_port *port, u32 index, char *buf)
{
	const struct ib_gid_attr *attr = get_readers_gid(port, index);
	struct net_device *ndev;
	ssize_t length;

	if (IS_ERR(attr))
		return -EINVAL;
	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(attr);
	length = IS_ERR(ndev) ? -EINVAL : sysfs_emit(buf, "%s\n", ndev->name);
	rcu_read_unlock();
	rdma_put_gid_attr(attr);
	return length;
}

static ssize_t show_pkey(struct ibc_port *port, u32 index, char *buf)
{
	u16 pkey;

	return ib_query_pkey(port->ibdev, port->number, index, &pkey) ?:
	       sysfs_emit(buf, "0x%04x\n", pkey);
}

/* The file after the last counter is "lifespan". */
static ssize_t show_counter(struct ibc_port *port, u32 index, char *buf)
{
	u64 value;

	if (index == port->counters->num_counters)
		return sysfs_emit(buf, "%u\n", jiffies_to_msecs(READ_ONCE(port->counters->lifespan)));
	return ibc_counter_read(port, index, &value) ?: sysfs_emit(buf, "%llu\n", value);
}

static int store_lifespan(struct ibc_port *port, const char *buf)
{
	unsigned int ms;

	if (kstrtouint(buf, 10, &ms) || ms > MAX_LIFESPAN_MS)
		return -EINVAL;
	mutex_lock(&port->counters->lock);
	WRITE_ONCE(port->counters->lifespan, msecs_to_jiffies(ms));
	mutex_unlock(&port->counters->lock);
	return 0;
}

static ssize_t folder_show(struct kobject *kobj, struct attribute *attr, char *buf)
{
	struct ib_port_attribute *file = container_of(attr, struct ib_port_attribute, attr);
	struct folder *folder = folder_of(kobj);
	struct ibc_port *port = folder->port;

	if (folder->show)
		return folder->show(port, container_of(attr, struct folder_file, attr)->index, buf);
	return file->show ? file->show(port->ibdev, port->number, file, buf) : -EIO;
}

static ssize_t folder_store(struct kobject *kobj, struct attribute *attr, const char *buf,
			    size_t count)
{
	struct ib_port_attribute *file = container_of(attr, struct ib_port_attribute, attr);
	struct folder *folder = folder_of(kobj);
	struct ibc_port *port = folder->port;

	/* Root can chmod any file. Of the indexed ones only "lifespan" takes a value. */
	if (!(attr->mode & 0200))
		return -EIO;
	if (folder->show)
		return store_lifespan(port, buf) ?: count;
	return file->store ? file->store(port->ibdev, port->number, file, buf, count) : -EIO;
}

static void folder_release(struct kobject *kobj)
{
	kvfree(folder_of(kobj));
}

static const struct sysfs_ops folder_ops = {
	.show = folder_show,
	.store = folder_store,
};

static const struct kobj_type folder_type = {
	.sysfs_ops = &folder_ops,
	.release = folder_release,
};

static struct folder *folder_create(struct kobject *parent, const char *name,
				    struct ibc_port *port, u32 files, show_fn *show)
{
	struct folder *folder = kvzalloc(struct_size(folder, files, files), GFP_KERNEL);
	int err;

	if (!folder)
		return ERR_PTR(-ENOMEM);
	folder->port = port;
	folder->show = show;
	INIT_LIST_HEAD(&folder->children);
	err = kobject_init_and_add(&folder->kobj, &folder_type, parent, "%s", name);
	if (err) {
		kobject_put(&folder->kobj);
		return ERR_PTR(err);
	}
	if (parent->ktype == &folder_type)
		list_add(&folder->sibling, &folder_of(parent)->children);
	return folder;
}

static void folder_destroy(struct folder *folder)
{
	struct folder *child, *next;

	list_for_each_entry_safe(child, next, &folder->children, sibling)
		folder_destroy(child);
	kobject_del(&folder->kobj);
	kobject_put(&folder->kobj);
}

/* Without a name, the file is called by its index. */
static int add_file(struct folder *folder, u32 index, const char *name, umode_t mode)
{
	struct folder_file *file = &folder->files[index];

	snprintf(file->number, sizeof(file->number), "%u", index);
	sysfs_attr_init(&file->attr);
	file->attr.name = name ?: file->number;
	file->attr.mode = mode;
	file->index = index;
	return sysfs_create_file(&folder->kobj, &file->attr);
}

static int add_table(struct folder *parent, const char *name, u32 length, show_fn *show)
{
	struct folder *folder = folder_create(&parent->kobj, name, parent->port, length, show);
	int err = PTR_ERR_OR_ZERO(folder);

	for (u32 i = 0; i < length && !err; i++)
		err = add_file(folder, i, NULL, 0444);
	return err;
}

static int add_gids(struct folder *parent, u32 length)
{
	struct folder *attrs = folder_create(&parent->kobj, "gid_attrs", parent->port, 0, NULL);

	return PTR_ERR_OR_ZERO(attrs) ?:
	       add_table(attrs, "types", length, show_gid_type) ?:
	       add_table(attrs, "ndevs", length, show_gid_netdev) ?:
	       add_table(parent, "gids", length, show_gid);
}

static int add_counters(struct folder *parent)
{
	struct ibc_port *port = parent->port;
	u32 count = port->counters->num_counters;
	struct folder *folder;
	int err;

	folder = folder_create(&parent->kobj, "hw_counters", port, count + 1, show_counter);
	err = PTR_ERR_OR_ZERO(folder);
	for (u32 i = 0; i < count && !err; i++)
		if (ibc_counter_is_on(port, i))
			err = add_file(folder, i, port->counters->descs[i].name, 0444);
	return err ?: add_file(folder, count, "lifespan", 0644);
}

static int add_port(struct folder *ports, struct ibc_port *port)
{
	const struct ib_port_immutable *sizes = &port->ibdev->port_data[port->number].immutable;
	char name[sizeof("4294967295")];
	struct folder *folder;
	int err;

	snprintf(name, sizeof(name), "%u", port->number);
	folder = folder_create(&ports->kobj, name, port, 0, NULL);
	err = PTR_ERR_OR_ZERO(folder) ?:
	      sysfs_create_group(&folder->kobj, &port_group) ?:
	      sysfs_create_groups(&folder->kobj, port->ibdev->ops.port_groups) ?:
	      ibc_sysfs_add_pma(&folder->kobj) ?:
	      add_gids(folder, sizes->gid_tbl_len);
	if (!err && sizes->pkey_tbl_len)
		err = add_table(folder, "pkeys", sizes->pkey_tbl_len, show_pkey);
	if (!err && port->counters)
		err = add_counters(folder);
	return err;
}

int ibc_sysfs_add_ports(struct ib_core_device *face)
{
	struct folder *ports = folder_create(&face->dev.kobj, "ports", NULL, 0, NULL);
	struct ib_device *ibdev = face->owner;
	u32 number;

	if (IS_ERR(ports))
		return PTR_ERR(ports);
	rdma_for_each_port(ibdev, number) {
		int err = add_port(ports, ibc_port(ibdev, number));

		if (err) {
			folder_destroy(ports);
			return err;
		}
	}
	face->ports_kobj = &ports->kobj;
	return 0;
}

void ibc_sysfs_remove_ports(struct ib_core_device *face)
{
	folder_destroy(folder_of(face->ports_kobj));
}
