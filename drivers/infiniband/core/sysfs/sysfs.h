/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBC_SYSFS_H
#define IBC_SYSFS_H

#include "core/device.h"

extern struct class ibc_class;

int ibc_sysfs_add_ports(struct ib_device *ibdev);
/* Waits for readers, after which sysfs no longer calls the driver for a port. */
void ibc_sysfs_remove_ports(struct ib_device *ibdev);

/* Emits a value with its name, as in "4: ACTIVE". */
static inline ssize_t ibc_emit_named(char *buf, unsigned int value, const char *const *names,
				     size_t count)
{
	return sysfs_emit(buf, "%u: %s\n", value,
			  value < count && names[value] ? names[value] : "<unknown>");
}

#endif
