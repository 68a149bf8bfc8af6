/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What `rdma resource` lists.
 *
 * An object is labelled before its driver sees it, and added once it is whole.
 * From then on netlink may read it and what it points to, and query a QP. So it is
 * hidden while its driver destroys it, or while its PD is replaced:
 *
 *	ibc_resource_hide(device, &pd->res);
 *	err = device->ops.dealloc_pd(pd, udata);
 *	if (err)
 *		ibc_resource_show(device, &pd->res);
 *	else
 *		ibc_resource_remove(device, &pd->res);
 *
 * Removing waits for readers too, so what cannot fail to go need not be hidden. A
 * driver frees an MR itself: pass a copy of its entry to the call that follows.
 * All of these sleep, and all accept a labelled entry that was never added.
 */
#ifndef IBC_RESOURCE_H
#define IBC_RESOURCE_H

#include <rdma/ib_verbs.h>

struct rdma_cm_id;

/* @module is the name of the kernel user, or null for a process. */
static inline void ibc_resource_label(struct rdma_restrack_entry *res,
				      enum rdma_restrack_type type, const char *module)
{
	res->type = type;
	res->kern_name = module;
	res->user = !module;
	res->valid = false;
}

/*
 * Lists a PD, CQ, QP, MR, SRQ or context, and sets @res->id. A process's object
 * belongs to the calling one, and to the context of @udata, which may be null.
 */
void ibc_resource_add(struct ib_device *ibdev, struct rdma_restrack_entry *res,
		      struct ib_udata *udata);
void ibc_resource_hide(struct ib_device *ibdev, const struct rdma_restrack_entry *res);
void ibc_resource_show(struct ib_device *ibdev, const struct rdma_restrack_entry *res);
void ibc_resource_remove(struct ib_device *ibdev, struct rdma_restrack_entry *res);

/* The states of a CM id as netlink numbers them. */
enum ibc_cm_state {
	IBC_CM_IDLE,
	IBC_CM_ADDR_QUERY,
	IBC_CM_ADDR_RESOLVED,
	IBC_CM_ROUTE_QUERY,
	IBC_CM_ROUTE_RESOLVED,
	IBC_CM_CONNECT,
	IBC_CM_DISCONNECT,
	IBC_CM_ADDR_BOUND,
	IBC_CM_LISTEN,
	IBC_CM_DEVICE_REMOVAL,
	IBC_CM_DESTROYING,
};

/**
 * struct ibc_cm_resource - a CM id on one device; a wildcard listener has one for each
 * @res: labelled RDMA_RESTRACK_CM_ID. ibc_resource_remove() takes it off the list.
 * @id: its addresses, namespace, port space, port and QP type are read without a lock
 * @state: returns the state, and sets *@qp_num if there is a QP. It must not take a
 *	lock that is held around any call of this header.
 */
struct ibc_cm_resource {
	struct rdma_restrack_entry res;
	const struct rdma_cm_id *id;
	enum ibc_cm_state (*state)(const struct rdma_cm_id *id, u32 *qp_num);
};

/* @owner is the task_tgid() of the process that made the id, or null. */
void ibc_cm_resource_add(struct ib_device *ibdev, struct ibc_cm_resource *cm, struct pid *owner);

#endif
