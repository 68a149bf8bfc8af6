// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/security.h>
#include <rdma/ib_cache.h>

#include "security.h"
#include "stages.h"

/* An entry of a P_Key table, or none while @port is 0. */
struct partition {
	u32 port;
	u16 index;
};

struct placement {
	struct partition primary, alternate;
};

struct qp_guard {
	/* What ib_qp.qp_sec points to. We use its QP, its mutex and the creator's label. */
	struct ib_qp_security base;
	struct list_head link;
	struct placement placement;
	/* The labels of those who have opened the QP, by handle. */
	struct xarray sharers;
};

static DEFINE_MUTEX(guards_lock);
static LIST_HEAD(guards);

static bool is_policed(const struct ib_device *device, u32 port)
{
	return IS_ENABLED(CONFIG_SECURITY_INFINIBAND) && rdma_protocol_ib(device, port);
}

static int check_partition(struct ib_device *device, struct partition partition, void *label)
{
	union ib_gid gid = {};
	u16 pkey;
	int err;

	if (!partition.port)
		return 0;
	err = ib_get_cached_pkey(device, partition.port, partition.index, &pkey);
	if (!err && rdma_protocol_ib(device, partition.port))
		err = rdma_query_gid(device, partition.port, 0, &gid);
	return err ?: security_ib_pkey_access(label, be64_to_cpu(gid.global.subnet_prefix), pkey);
}

static int check_label(const struct qp_guard *guard, const struct placement *placement, void *label)
{
	struct ib_device *device = guard->base.qp->device;

	lockdep_assert_held(&guard->base.mutex);
	return check_partition(device, placement->primary, label) ?:
	       check_partition(device, placement->alternate, label);
}

static int check_all_labels(struct qp_guard *guard, const struct placement *placement)
{
	int err = check_label(guard, placement, guard->base.security);
	unsigned long handle;
	void *label;

	xa_for_each(&guard->sharers, handle, label)
		err = err ?: check_label(guard, placement, label);
	return err;
}

static struct qp_guard *guard_of(const struct ib_qp *qp)
{
	if (!IS_ENABLED(CONFIG_SECURITY_INFINIBAND) || !qp->qp_sec)
		return NULL;
	return container_of(qp->qp_sec, struct qp_guard, base);
}

/* Management QPs serve all partitions, and are policed MAD by MAD. */
static bool needs_guard(const struct ib_qp *qp)
{
	u32 port;

	if (qp->qp_type == IB_QPT_SMI || qp->qp_type == IB_QPT_GSI)
		return false;
	rdma_for_each_port(qp->device, port)
		if (is_policed(qp->device, port))
			return true;
	return false;
}

static int add_guard(struct ib_qp *qp)
{
	struct qp_guard *guard = kzalloc(sizeof(*guard), GFP_KERNEL_ACCOUNT);
	int err = guard ? security_ib_alloc_security(&guard->base.security) : -ENOMEM;

	if (err) {
		kfree(guard);
		return err;
	}
	guard->base.qp = qp;
	mutex_init(&guard->base.mutex);
	xa_init_flags(&guard->sharers, XA_FLAGS_ACCOUNT);
	qp->qp_sec = &guard->base;

	mutex_lock(&guards_lock);
	list_add_tail(&guard->link, &guards);
	mutex_unlock(&guards_lock);
	return 0;
}

static void remove_guard(struct qp_guard *guard)
{
	unsigned long handle;
	void *label;

	mutex_lock(&guards_lock);
	list_del(&guard->link);
	mutex_unlock(&guards_lock);

	xa_for_each(&guard->sharers, handle, label)
		security_ib_free_security(label);
	xa_destroy(&guard->sharers);
	security_ib_free_security(guard->base.security);
	kfree(guard);
}

int ibc_guarded_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	int err = needs_guard(qp) ? add_guard(qp) : 0;

	err = err ?: qp->device->ops.create_qp(qp, attr, udata);
	if (err && guard_of(qp))
		remove_guard(guard_of(qp));
	return err;
}

static struct placement placement_after(const struct qp_guard *guard, const struct ib_qp_attr *attr,
					int mask)
{
	struct placement next = guard->placement;

	/* A QP that is given a port but never a P_Key, as a raw one, is in no partition. */
	if (mask & IB_QP_PKEY_INDEX || next.primary.port)
		next.primary.port = mask & IB_QP_PORT ? attr->port_num : guard->base.qp->port;
	if (mask & IB_QP_PKEY_INDEX)
		next.primary.index = attr->pkey_index;
	if (mask & IB_QP_ALT_PATH)
		next.alternate = (struct partition){ attr->alt_port_num, attr->alt_pkey_index };
	return next;
}

int ibc_guarded_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct qp_guard *guard = guard_of(qp);
	struct placement next;
	int err = 0;

	if (!guard)
		return qp->device->ops.modify_qp(qp, attr, mask, udata);
	/* Port 0 would pass for no partition at all. */
	if (mask & IB_QP_ALT_PATH && !attr->alt_port_num)
		return -EINVAL;

	mutex_lock(&guard->base.mutex);
	next = placement_after(guard, attr, mask);
	if (mask & (IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ALT_PATH))
		err = check_all_labels(guard, &next);
	err = err ?: qp->device->ops.modify_qp(qp, attr, mask, udata);
	if (!err)
		guard->placement = next;
	mutex_unlock(&guard->base.mutex);
	return err;
}

int ibc_guarded_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	struct qp_guard *guard = guard_of(qp);
	int err;

	if (!guard)
		return qp->device->ops.destroy_qp(qp, udata);

	mutex_lock(&guard->base.mutex);
	err = qp->device->ops.destroy_qp(qp, udata);
	/* A review leaves a QP alone that is in no partition. */
	if (!err)
		guard->placement = (struct placement){};
	mutex_unlock(&guard->base.mutex);
	if (!err)
		remove_guard(guard);
	return err;
}

int ibc_security_share_qp(struct ib_qp *qp, const void *handle)
{
	struct qp_guard *guard = guard_of(qp);
	void *label = NULL;
	int err;

	if (!guard)
		return 0;
	err = security_ib_alloc_security(&label);
	if (err)
		return err;

	mutex_lock(&guard->base.mutex);
	err = check_label(guard, &guard->placement, label) ?:
	      xa_err(xa_store(&guard->sharers, (unsigned long)handle, label, GFP_KERNEL));
	mutex_unlock(&guard->base.mutex);
	if (err)
		security_ib_free_security(label);
	return err;
}
EXPORT_SYMBOL_GPL(ibc_security_share_qp);

void ibc_security_unshare_qp(struct ib_qp *qp, const void *handle)
{
	struct qp_guard *guard = guard_of(qp);
	void *label;

	if (!guard)
		return;
	mutex_lock(&guard->base.mutex);
	label = xa_erase(&guard->sharers, (unsigned long)handle);
	mutex_unlock(&guard->base.mutex);
	if (label)
		security_ib_free_security(label);
}
EXPORT_SYMBOL_GPL(ibc_security_unshare_qp);

static void stop_qp(struct ib_qp *qp)
{
	struct ib_event event = { qp->device, { .qp = qp }, IB_EVENT_QP_FATAL };
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	int err = qp->device->ops.modify_qp(qp, &attr, IB_QP_STATE, NULL);

	if (err)
		dev_err(&qp->device->dev, "cannot stop QP %u, which the policy forbids: %pe\n",
			qp->qp_num, ERR_PTR(err));
	qp->event_handler(&event, qp->qp_context);
}

void ibc_security_review(const struct ib_device *device)
{
	struct qp_guard *guard;

	mutex_lock(&guards_lock);
	list_for_each_entry(guard, &guards, link) {
		if (device && device != guard->base.qp->device)
			continue;
		mutex_lock(&guard->base.mutex);
		if (check_all_labels(guard, &guard->placement))
			stop_qp(guard->base.qp);
		mutex_unlock(&guard->base.mutex);
		cond_resched();
	}
	mutex_unlock(&guards_lock);
}

/* Each MAD is checked, so agents need no review. */
int ibc_security_check_mad(const struct ib_mad_agent *agent, u16 pkey_index)
{
	if (!is_policed(agent->device, agent->port_num))
		return 0;
	if (agent->qp->qp_type == IB_QPT_SMI)
		return security_ib_endport_manage_subnet(agent->security, agent->device->name,
							 agent->port_num);
	return check_partition(agent->device, (struct partition){ agent->port_num, pkey_index },
			       agent->security);
}

int ibc_security_add_agent(struct ib_mad_agent *agent)
{
	int err;

	if (!is_policed(agent->device, agent->port_num))
		return 0;
	err = security_ib_alloc_security(&agent->security);
	if (err || agent->qp->qp_type != IB_QPT_SMI)
		return err;
	err = ibc_security_check_mad(agent, 0);
	if (err)
		security_ib_free_security(agent->security);
	return err;
}

void ibc_security_remove_agent(struct ib_mad_agent *agent)
{
	if (is_policed(agent->device, agent->port_num))
		security_ib_free_security(agent->security);
}

static int on_lsm_event(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == LSM_POLICY_CHANGE)
		ibc_security_review(NULL);
	return NOTIFY_DONE;
}

static struct notifier_block lsm_block = { .notifier_call = on_lsm_event };

int ibc_security_init(void)
{
	return register_blocking_lsm_notifier(&lsm_block);
}

void ibc_security_exit(void)
{
	unregister_blocking_lsm_notifier(&lsm_block);
}
