// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * /sys/class/infiniband. In exclusive mode the class is tagged by network
 * namespace, so that a mount of sysfs shows the devices of its own. In shared mode
 * it is not, and one folder serves every namespace.
 *
 * A class cannot change in that respect, and a struct device can be added only
 * once. So what sysfs shows is not the ib_device's own struct device but a face,
 * which is replaced when the mode or the device's home changes.
 */

#include <linux/slab.h>

#include "sysfs.h"

static struct ib_core_device *face_of(const struct device *dev)
{
	return container_of(dev, struct ib_core_device, dev);
}

static int face_uevent(class_const struct device *dev, struct kobj_uevent_env *env)
{
	return add_uevent_var(env, "NAME=%s", dev_name(dev));
}

static const sysfs_tag_t *face_namespace(class_const struct device *dev)
{
	return sysfs_tag_of(read_pnet(&face_of(dev)->rdma_net));
}

struct class ibc_shared_class = {
	.name = "infiniband",
	.dev_groups = ibc_device_groups,
	.dev_uevent = face_uevent,
};

static struct class exclusive_class = {
	.name = "infiniband",
	.dev_groups = ibc_device_groups,
	.dev_uevent = face_uevent,
	.ns_type = &net_ns_type_operations,
	.namespace = face_namespace,
};

/* Guards the two below, and each device's face. */
static DEFINE_MUTEX(faces_lock);
/* Null if a change of mode ran out of memory. */
static struct class *registered_class;
/* The devices that should have a face. */
static LIST_HEAD(shown);

static void face_release(struct device *dev)
{
	kfree(face_of(dev));
}

static int add_face(struct ib_device *ibdev)
{
	struct ib_core_device *face = registered_class ? kzalloc(sizeof(*face), GFP_KERNEL) : NULL;
	struct device *dev;
	int err;

	lockdep_assert_held(&faces_lock);
	if (!face)
		return -ENOMEM;
	face->owner = ibdev;
	write_pnet(&face->rdma_net, ibc_device_home(ibdev));
	dev = &face->dev;
	device_initialize(dev);
	dev->class = registered_class;
	dev->parent = ibdev->dev.parent;
	dev->groups = ibdev->groups;
	dev->release = face_release;
	dev_set_uevent_suppress(dev, true);

	err = dev_set_name(dev, "%s", ibdev->name) ?: device_add(dev);
	if (err) {
		put_device(dev);
		return err;
	}
	err = ibc_sysfs_add_ports(face);
	if (err)
		device_unregister(dev);
	else
		ibc_device(ibdev)->face = face;
	return err;
}

static void remove_face(struct ibc_device *device)
{
	lockdep_assert_held(&faces_lock);
	if (!device->face)
		return;
	ibc_sysfs_remove_ports(device->face);
	device_unregister(&device->face->dev);
	device->face = NULL;
}

static void announce_face(struct ibc_device *device)
{
	lockdep_assert_held(&faces_lock);
	if (!device->face)
		return;
	dev_set_uevent_suppress(&device->face->dev, false);
	kobject_uevent(&device->face->dev.kobj, KOBJ_ADD);
}

int ibc_sysfs_add(struct ib_device *ibdev)
{
	int err;

	mutex_lock(&faces_lock);
	list_add_tail(&ibc_device(ibdev)->shown, &shown);
	err = add_face(ibdev);
	mutex_unlock(&faces_lock);
	return err;
}

void ibc_sysfs_announce(struct ib_device *ibdev)
{
	mutex_lock(&faces_lock);
	announce_face(ibc_device(ibdev));
	mutex_unlock(&faces_lock);
}

void ibc_sysfs_remove(struct ib_device *ibdev)
{
	mutex_lock(&faces_lock);
	remove_face(ibc_device(ibdev));
	list_del(&ibc_device(ibdev)->shown);
	mutex_unlock(&faces_lock);
}

int ibc_sysfs_rename(struct ib_device *ibdev, const char *name)
{
	struct ibc_device *device = ibc_device(ibdev);
	int err;

	mutex_lock(&faces_lock);
	err = device->face ? device_rename(&device->face->dev, name) : 0;
	if (!err)
		strscpy(ibdev->name, name, sizeof(ibdev->name));
	mutex_unlock(&faces_lock);
	return err;
}

int ibc_sysfs_init(bool shared)
{
	struct class *class = shared ? &ibc_shared_class : &exclusive_class;
	int err = class_register(class);

	registered_class = err ? NULL : class;
	return err;
}

void ibc_sysfs_exit(void)
{
	if (registered_class)
		class_unregister(registered_class);
}

int ibc_sysfs_set_mode(bool shared)
{
	struct ibc_device *device;
	int err;

	mutex_lock(&faces_lock);
	list_for_each_entry(device, &shown, shown)
		remove_face(device);
	ibc_sysfs_exit();
	err = ibc_sysfs_init(shared);
	list_for_each_entry(device, &shown, shown) {
		err = add_face(&device->ibdev) ?: err;
		announce_face(device);
	}
	mutex_unlock(&faces_lock);
	return err;
}
