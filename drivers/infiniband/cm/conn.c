// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a connection, and the delivery of its events. */

#include <linux/wait_bit.h>

#include "state.h"

static void release_conn(struct kref *kref)
{
	struct cm_conn *conn = container_of(kref, struct cm_conn, kref);
	atomic_t *conns = &conn->dev->conns;
	struct cm_notice *notice, *next;

	list_for_each_entry_safe(notice, next, &conn->notices, entry)
		kfree(notice);
	cm_route_put(conn->route);
	cm_route_put(conn->alternate);
	cm_route_put(conn->proposed);
	kfree(conn);
	if (atomic_dec_return(conns) == INT_MIN)
		wake_up_var(conns);
}

void cm_conn_put(struct cm_conn *conn)
{
	kref_put(&conn->kref, release_conn);
}

/* Keeps the owner from destroying @conn until cm_handler_leave(), unless it has begun to. */
bool cm_handler_enter(struct cm_conn *conn)
{
	bool open;
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	open = !conn->closed;
	conn->handlers += open;
	spin_unlock_irqrestore(&conn->lock, flags);
	return open;
}

void cm_handler_leave(struct cm_conn *conn)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	if (!--conn->handlers && conn->closed) {
		/* wake_up_var() looks for sleepers without a barrier of its own. */
		smp_mb();
		wake_up_var(&conn->handlers);
	}
	spin_unlock_irqrestore(&conn->lock, flags);
}

static bool handlers_have_left(struct cm_conn *conn)
{
	unsigned long flags;
	bool left;

	spin_lock_irqsave(&conn->lock, flags);
	left = !conn->handlers;
	spin_unlock_irqrestore(&conn->lock, flags);
	return left;
}

static struct cm_notice *next_notice(struct cm_conn *conn)
{
	struct cm_notice *notice;
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	notice = list_first_entry_or_null(&conn->notices, struct cm_notice, entry);
	if (notice)
		list_del(&notice->entry);
	spin_unlock_irqrestore(&conn->lock, flags);
	return notice;
}

static int report(struct cm_conn *conn, struct cm_notice *notice)
{
	struct ib_cm_event event = { .event = notice->type };
	struct cm_route *route = NULL;
	struct sa_path_rec path;
	int error;

	if (notice->mad.hdr.attr_id)
		cm_decode_event(&notice->mad, &event);
	else if (notice->type != IB_CM_USER_ESTABLISHED && notice->type != IB_CM_TIMEWAIT_EXIT)
		event.param.send_status = IB_WC_RESP_TIMEOUT_ERR;

	if (notice->type == IB_CM_LAP_RECEIVED) {
		cm_path_of_lap(conn, &notice->mad, &path);
		event.param.lap_rcvd.alternate_path = &path;
	}
	/* The id is idle again, so its owner may give it another route meanwhile. */
	if (notice->type == IB_CM_SIDR_REP_RECEIVED) {
		spin_lock_irq(&conn->lock);
		route = conn->route;
		if (route) {
			kref_get(&route->kref);
			event.param.sidr_rep_rcvd.sgid_attr = route->attr.grh.sgid_attr;
		}
		spin_unlock_irq(&conn->lock);
	}
	error = conn->id.cm_handler(&conn->id, &event);
	cm_route_put(route);
	return error;
}

static void deliver_work(struct work_struct *work)
{
	struct cm_conn *conn = container_of(work, struct cm_conn, deliver);
	struct cm_notice *notice;
	int error = 0;

	if (cm_handler_enter(conn)) {
		while (!error && !READ_ONCE(conn->closed) && (notice = next_notice(conn))) {
			error = report(conn, notice);
			kfree(notice);
		}
		cm_handler_leave(conn);
	}
	if (error)
		cm_conn_close(conn, error);
	cm_conn_put(conn);
}

void cm_schedule_delivery(struct cm_conn *conn)
{
	/* The work cannot get past the lock, and drop this reference, before we take it. */
	lockdep_assert_held(&conn->lock);
	if (conn->owned && !list_empty(&conn->notices) && queue_work(cm_event_wq, &conn->deliver))
		kref_get(&conn->kref);
}

/* A connection for a peer's request has no @handler until a listener takes it. */
struct cm_conn *cm_conn_create(struct cm_device *dev, ib_cm_handler handler, void *context,
			       gfp_t gfp)
{
	struct cm_conn *conn;

	if (!dev)
		return ERR_PTR(-ENODEV);
	conn = kzalloc(sizeof(*conn), gfp);
	if (!conn)
		return ERR_PTR(-ENOMEM);
	if (!atomic_inc_unless_negative(&dev->conns)) {
		kfree(conn);
		return ERR_PTR(-ENODEV);
	}

	conn->id.device = dev->ibdev;
	conn->id.cm_handler = handler;
	conn->id.context = context;
	conn->id.remote_cm_qpn = 1;
	conn->dev = dev;
	conn->owned = handler;
	kref_init(&conn->kref);
	spin_lock_init(&conn->lock);
	INIT_LIST_HEAD(&conn->notices);
	INIT_WORK(&conn->deliver, deliver_work);
	INIT_DELAYED_WORK(&conn->timer, cm_timer_work);
	for (int kind = 0; kind < CM_NAME_KINDS; kind++)
		RB_CLEAR_NODE(&conn->names[kind].node);

	spin_lock_irq(&conn->lock);
	cm_choose_local_id(conn);
	spin_unlock_irq(&conn->lock);
	return conn;
}

static enum cm_input how_to_close(const struct cm_conn *conn, int error)
{
	/* Memory may be found by the time that the peer asks again. */
	if (error == -ENOMEM && BIT(conn->id.state) & (CM_IN(REQ_RCVD) | CM_IN(SIDR_REQ_RCVD)))
		return CM_ABANDON;
	/* An XRC target outlives the process that connected it. */
	if (conn->id.state == IB_CM_ESTABLISHED && conn->terms.qp_type == IB_QPT_XRC_TGT)
		return CM_ABANDON;
	return CM_CLOSE;
}

/* Drops the owner's reference. @error is what its handler returned, or 0. */
void cm_conn_close(struct cm_conn *conn, int error)
{
	might_sleep();
	if (!cm_listener_release(conn))
		return;

	scoped_guard(spinlock_irqsave, &conn->lock) {
		cm_step(conn, how_to_close(conn, error), NULL);
		cm_name_drop(conn, CM_NAME_LOCAL_ID);
		WRITE_ONCE(conn->closed, true);
	}
	cancel_delayed_work_sync(&conn->timer);
	wait_var_event(&conn->handlers, handlers_have_left(conn));
	cm_conn_put(conn);
}

struct ib_cm_id *ib_create_cm_id(struct ib_device *device, ib_cm_handler cm_handler, void *context)
{
	struct cm_conn *conn;

	conn = cm_conn_create(cm_device_of(device), cm_handler, context, GFP_KERNEL_ACCOUNT);
	return IS_ERR(conn) ? ERR_CAST(conn) : &conn->id;
}
EXPORT_SYMBOL(ib_create_cm_id);

struct ib_cm_id *ibc_cm_create_user_id(struct ib_device *device, const struct ibc_cm_user *user,
				       ib_cm_handler handler, void *context)
{
	struct cm_conn *conn;

	conn = cm_conn_create(cm_device_of(device), handler, context, GFP_KERNEL_ACCOUNT);
	if (IS_ERR(conn))
		return ERR_CAST(conn);
	conn->user = *user;
	return &conn->id;
}
EXPORT_SYMBOL_GPL(ibc_cm_create_user_id);

void ibc_cm_set_user(struct ib_cm_id *id, const struct ibc_cm_user *user)
{
	to_cm_conn(id)->user = *user;
}
EXPORT_SYMBOL_GPL(ibc_cm_set_user);

void ibc_cm_outlast_stale(struct ib_cm_id *id)
{
	struct cm_conn *conn = to_cm_conn(id);

	spin_lock_irq(&conn->lock);
	conn->stale_pause_ms = CM_FIRST_STALE_PAUSE_MS;
	spin_unlock_irq(&conn->lock);
}
EXPORT_SYMBOL_GPL(ibc_cm_outlast_stale);

void ibc_cm_query_route(struct ib_cm_id *id, struct rdma_ah_attr *attr)
{
	struct cm_conn *conn = to_cm_conn(id);

	spin_lock_irq(&conn->lock);
	rdma_copy_ah_attr(attr, &conn->route->attr);
	spin_unlock_irq(&conn->lock);
}
EXPORT_SYMBOL_GPL(ibc_cm_query_route);

void ib_destroy_cm_id(struct ib_cm_id *cm_id)
{
	cm_conn_close(to_cm_conn(cm_id), 0);
}
EXPORT_SYMBOL(ib_destroy_cm_id);
