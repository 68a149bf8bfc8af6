/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The rdma cgroup, which a kernel may be built without.
 *
 * A process's cgroup is charged for each context (RDMACG_RESOURCE_HCA_HANDLE) and
 * for each object with a handle in one (RDMACG_RESOURCE_HCA_OBJECT). Charging
 * fails with -EAGAIN at the limit. Every charge is returned by the time that the
 * clients have let go of the device.
 */
#ifndef COMPAT_CGROUP_H
#define COMPAT_CGROUP_H

#include <rdma/ib_verbs.h>

#ifdef CONFIG_CGROUP_RDMA
static inline void ibc_cgroup_register(struct ib_device *ibdev)
{
	ibdev->cg_device.name = ibdev->name;
	rdmacg_register_device(&ibdev->cg_device);
}

#define ibc_cgroup_unregister(ibdev) rdmacg_unregister_device(&(ibdev)->cg_device)

/* @charge points to a struct ib_rdmacg_object. */
#define ibc_cgroup_charge(charge, ibdev, type) \
	rdmacg_try_charge(&(charge)->cg, &(ibdev)->cg_device, type)
#define ibc_cgroup_uncharge(charge, ibdev, type) \
	rdmacg_uncharge((charge)->cg, &(ibdev)->cg_device, type)
#else
#define ibc_cgroup_register(ibdev) ((void)(ibdev))
#define ibc_cgroup_unregister(ibdev) ((void)(ibdev))
#define ibc_cgroup_charge(charge, ibdev, type) ((void)(charge), (void)(ibdev), 0)
#define ibc_cgroup_uncharge(charge, ibdev, type) ((void)(charge), (void)(ibdev))
#endif

#endif
