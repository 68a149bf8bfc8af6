// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <rdma/ib_verbs.h>

/* Devices are shared: every network namespace sees all of them. */
bool rdma_dev_access_netns(const struct ib_device *device, const struct net *net)
{
	return true;
}
EXPORT_SYMBOL(rdma_dev_access_netns);
