/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBC_SYSFS_H
#define IBC_SYSFS_H

#include "core/device.h"

/* class.c */
extern struct class ibc_shared_class;

int ibc_sysfs_init(bool shared);
void ibc_sysfs_exit(void);
int ibc_sysfs_set_mode(bool shared);

/* Shows a device to its home, or to all. Whatever the result, ibc_sysfs_remove() follows. */
int ibc_sysfs_add(struct ib_device *ibdev);
/* Tells udev. */
void ibc_sysfs_announce(struct ib_device *ibdev);
/* Waits for readers, after which sysfs no longer calls the driver. */
void ibc_sysfs_remove(struct ib_device *ibdev);
/* Also sets @ibdev->name. */
int ibc_sysfs_rename(struct ib_device *ibdev, const char *name);

/* device.c */
extern const struct attribute_group *ibc_device_groups[];

/* port.c */
int ibc_sysfs_add_ports(struct ib_core_device *face);
void ibc_sysfs_remove_ports(struct ib_core_device *face);
struct ibc_port *ibc_port_of_folder(struct kobject *folder);

/* pma.c */
int ibc_sysfs_add_pma(struct kobject *folder);

/* Emits a value with its name, as in "4: ACTIVE". */
static inline ssize_t ibc_emit_named(char *buf, unsigned int value, const char *const *names,
				     size_t count)
{
	return sysfs_emit(buf, "%u: %s\n", value,
			  value < count && names[value] ? names[value] : "<unknown>");
}

#endif
