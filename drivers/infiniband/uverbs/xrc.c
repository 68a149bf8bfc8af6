// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * XRC domains and their target QPs, the only objects that several contexts share.
 * Each context has a handle of its own, and the last handle takes the object along.
 *
 * Locks, outermost first:
 *   domains_lock          the table of domains, and each one's count of handles
 *   xrcd->tgt_qps_rwsem   a domain's targets, and changes to their lists of handles
 *   target->events_lock   such a list again, for events, which come in any context
 */

#include <linux/file.h>
#include <linux/path.h>
#include <linux/rhashtable.h>

#include "command.h"
#include "core/security.h"
#include "core/verbs/user.h"
#include "xrc.h"

struct domain_name {
	struct ib_device *device;
	/* Null for a private domain, which is not in the table. */
	struct inode *inode;
};

struct uverbs_domain {
	struct ib_xrcd *xrcd;
	unsigned long handles;
	struct domain_name name;
	struct rhash_head in_table;
	/* Keeps the inode. The open file would not do: it may be the one that holds us. */
	struct path path;
	struct rcu_head rcu;
};

struct uverbs_target {
	struct list_head handles;
	spinlock_t events_lock;
	struct mutex change_lock;
};

static const struct rhashtable_params table_layout = {
	.key_offset = offsetof(struct uverbs_domain, name),
	.key_len = sizeof(struct domain_name),
	.head_offset = offsetof(struct uverbs_domain, in_table),
	.automatic_shrinking = true,
};

static DEFINE_MUTEX(domains_lock);
static struct rhashtable domains;

int uverbs_xrc_init(void)
{
	return rhashtable_init(&domains, &table_layout);
}

void uverbs_xrc_exit(void)
{
	rhashtable_destroy(&domains);
}

static void free_domain(struct uverbs_domain *domain)
{
	lockdep_assert_held(&domains_lock);
	if (domain->name.inode) {
		rhashtable_remove_fast(&domains, &domain->in_table, table_layout);
		path_put(&domain->path);
	}
	/* The table's own worker may be walking past it. */
	kfree_rcu(domain, rcu);
}

static struct uverbs_domain *new_domain(struct uverbs_call *call, struct file *filp)
{
	struct uverbs_domain *domain = kzalloc(sizeof(*domain), GFP_KERNEL_ACCOUNT);
	int err = 0;

	lockdep_assert_held(&domains_lock);
	if (!domain)
		return ERR_PTR(-ENOMEM);
	if (filp) {
		domain->name = (struct domain_name){ call->device, file_inode(filp) };
		domain->path = filp->f_path;
		path_get(&domain->path);
		err = rhashtable_insert_fast(&domains, &domain->in_table, table_layout);
	}
	if (!err) {
		domain->xrcd = ibc_alloc_xrcd(call->device, domain->name.inode, uverbs_udata(call));
		err = PTR_ERR_OR_ZERO(domain->xrcd);
	}
	if (!err)
		return domain;
	free_domain(domain);
	return ERR_PTR(err);
}

static struct uverbs_domain *open_named(struct uverbs_call *call, struct file *filp, u32 flags)
{
	struct domain_name name = { call->device, file_inode(filp) };
	struct uverbs_domain *domain = rhashtable_lookup_fast(&domains, &name, table_layout);

	if (domain)
		return flags & O_EXCL ? ERR_PTR(-EINVAL) : domain;
	return flags & O_CREAT ? new_domain(call, filp) : ERR_PTR(-EAGAIN);
}

int uverbs_open_xrcd(struct uverbs_call *call)
{
	const struct ib_uverbs_open_xrcd *request = &call->request.open_xrcd;
	struct uverbs_object *object = uverbs_create(call, UVERBS_XRCD);
	struct file *filp = NULL;

	if (IS_ERR(object))
		return PTR_ERR(object);
	if (request->fd != UVERBS_NONE) {
		filp = fget(request->fd);
		if (!filp)
			return -EBADF;
	}

	mutex_lock(&domains_lock);
	object->domain = filp ? open_named(call, filp, request->oflags) : new_domain(call, NULL);
	if (!IS_ERR(object->domain))
		object->domain->handles++;
	mutex_unlock(&domains_lock);

	if (filp)
		fput(filp);
	call->response.number = object->handle;
	return PTR_ERR_OR_ZERO(object->domain);
}

int uverbs_close_xrcd(struct uverbs_object *object, struct ib_udata *udata)
{
	struct uverbs_domain *domain = object->domain;
	int err = 0;

	/* The last member has then finished with the domain. */
	if (atomic_read_acquire(&object->members))
		return -EBUSY;
	mutex_lock(&domains_lock);
	if (domain->handles > 1) {
		domain->handles--;
	} else {
		err = ibc_dealloc_xrcd(domain->xrcd, udata);
		if (!err)
			free_domain(domain);
	}
	mutex_unlock(&domains_lock);
	return err;
}

struct ib_xrcd *uverbs_enter_domain(struct uverbs_call *call, struct uverbs_object *member,
				    u32 handle)
{
	struct uverbs_object *object = uverbs_hold(call, UVERBS_XRCD, handle);

	/* The commands of write() give no reason. */
	if (IS_ERR(object))
		return call->is_method ? ERR_CAST(object) : ERR_PTR(-EINVAL);
	atomic_inc(&object->members);
	member->xrcd_handle = object;
	return object->domain->xrcd;
}

static void on_target_event(struct ib_event *event, void *context)
{
	struct uverbs_target *target = context;
	struct uverbs_object *object;
	unsigned long flags;

	spin_lock_irqsave(&target->events_lock, flags);
	list_for_each_entry(object, &target->handles, in_target)
		uverbs_object_event(event, object);
	spin_unlock_irqrestore(&target->events_lock, flags);
}

static void add_handle(struct ib_qp *qp, struct uverbs_object *object)
{
	struct uverbs_target *target = qp->qp_context;

	lockdep_assert_held_write(&qp->xrcd->tgt_qps_rwsem);
	spin_lock_irq(&target->events_lock);
	list_add_tail(&object->in_target, &target->handles);
	spin_unlock_irq(&target->events_lock);
}

struct ib_qp *uverbs_create_target(struct uverbs_object *object, struct ib_qp_init_attr *attr)
{
	struct uverbs_target *target = kmalloc(sizeof(*target), GFP_KERNEL_ACCOUNT);
	struct ib_xrcd *xrcd = attr->xrcd;
	struct ib_qp *qp;
	int err;

	if (!target)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&target->handles);
	spin_lock_init(&target->events_lock);
	mutex_init(&target->change_lock);
	attr->event_handler = on_target_event;
	attr->qp_context = target;

	qp = ibc_create_target_qp(attr, KBUILD_MODNAME);
	if (IS_ERR(qp)) {
		kfree(target);
		return qp;
	}
	down_write(&xrcd->tgt_qps_rwsem);
	err = xa_insert(&xrcd->tgt_qps, qp->qp_num, qp, GFP_KERNEL);
	if (!err)
		add_handle(qp, object);
	up_write(&xrcd->tgt_qps_rwsem);
	if (!err)
		return qp;

	ib_destroy_qp(qp);
	kfree(target);
	return ERR_PTR(err);
}

int uverbs_open_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_open_qp *request = &call->request.open_qp;
	struct uverbs_object *object;
	struct ib_xrcd *xrcd;
	int err;

	if (request->qp_type != IB_QPT_XRC_TGT)
		return -EINVAL;
	object = uverbs_create_with_events(call, UVERBS_QP, request->user_handle);
	xrcd = IS_ERR(object) ? ERR_CAST(object) :
				uverbs_enter_domain(call, object, request->pd_handle);
	if (IS_ERR(xrcd))
		return PTR_ERR(xrcd);

	down_write(&xrcd->tgt_qps_rwsem);
	object->qp = xa_load(&xrcd->tgt_qps, request->qpn);
	err = object->qp ? ibc_security_share_qp(object->qp, object) : -EINVAL;
	if (!err)
		add_handle(object->qp, object);
	up_write(&xrcd->tgt_qps_rwsem);

	call->response.create_qp.base.qp_handle = object->handle;
	call->response.create_qp.base.qpn = request->qpn;
	return err;
}

int uverbs_close_target(struct uverbs_object *object)
{
	struct uverbs_target *target = object->qp->qp_context;
	struct ib_xrcd *xrcd = object->qp->xrcd;
	u32 number = object->qp->qp_num;
	int err = 0;

	down_write(&xrcd->tgt_qps_rwsem);
	if (list_is_singular(&target->handles)) {
		err = ib_destroy_qp(object->qp);
		if (!err) {
			xa_erase(&xrcd->tgt_qps, number);
			kfree(target);
		}
	} else {
		ibc_security_unshare_qp(object->qp, object);
		spin_lock_irq(&target->events_lock);
		list_del(&object->in_target);
		spin_unlock_irq(&target->events_lock);
	}
	up_write(&xrcd->tgt_qps_rwsem);
	return err;
}

struct mutex *uverbs_target_lock(struct ib_qp *qp)
{
	struct uverbs_target *target = qp->qp_context;

	return &target->change_lock;
}
