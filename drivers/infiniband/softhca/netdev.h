/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_NETDEV_H
#define SHCA_NETDEV_H

#include "device.h"

/* Ties a new adapter to its interface. Whatever the result, shca_netdev_unbind() follows. */
int shca_netdev_bind(struct shca_device *dev, struct net_device *ndev);
/* Removes the adapter if its interface went away before it was registered. */
void shca_netdev_confirm(struct shca_device *dev);
void shca_netdev_unbind(struct shca_device *dev);

/* roce_port.c */
int shca_roce_adapter_add(const char *name, struct net_device *ndev);

/* sysfs.c */
extern const struct attribute_group shca_sysfs_group;

int shca_netdev_init(void);
void shca_netdev_exit(void);

#endif
