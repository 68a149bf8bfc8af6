// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Listeners. No request can match two of them, so the order of search does not matter. */

#include <linux/hash.h>
#include <linux/random.h>

#include "state.h"

#define EXACT	cpu_to_be64(U64_MAX)

static struct hlist_head *list_for(struct cm_device *dev, __be64 service_id, __be64 mask)
{
	if (mask != EXACT)
		return &dev->masked_listeners;
	return &dev->exact_listeners[hash_64(be64_to_cpu(service_id), CM_LISTEN_BITS)];
}

/* No namespace stands for all: the kernel's listeners, and requests on InfiniBand. */
static struct cm_conn *search(struct hlist_head *list, __be64 service_id, __be64 mask,
			      const struct net *net)
{
	struct cm_conn *conn;

	hlist_for_each_entry(conn, list, listen_entry)
		if (ibc_cm_services_overlap(conn->id.service_id, conn->service_mask,
					    service_id, mask) &&
		    (!net || !conn->user.net || net == conn->user.net))
			return conn;
	return NULL;
}

static struct cm_conn *find_overlap(struct cm_device *dev, __be64 service_id, __be64 mask,
				    const struct net *net)
{
	struct cm_conn *conn = search(&dev->masked_listeners, service_id, mask, net);

	lockdep_assert_held(&dev->listen_lock);
	if (mask == EXACT)
		return conn ?: search(list_for(dev, service_id, mask), service_id, mask, net);
	for (int i = 0; !conn && i < ARRAY_SIZE(dev->exact_listeners); i++)
		conn = search(&dev->exact_listeners[i], service_id, mask, net);
	return conn;
}

/* An InfiniBand port belongs to no namespace, so its listeners all share one. */
static const struct net *listening_net(struct cm_conn *conn)
{
	u32 port;

	rdma_for_each_port(conn->id.device, port)
		if (rdma_protocol_ib(conn->id.device, port))
			return NULL;
	return conn->user.net;
}

static int listen_locked(struct cm_conn *conn, __be64 service_id, __be64 mask)
{
	bool taken;
	int error;

	service_id &= mask;
	if (service_id == IB_CM_ASSIGN_SERVICE_ID) {
		service_id |= cpu_to_be64(get_random_u64()) & ~IB_SERVICE_ID_AGN_MASK;
		mask = EXACT;
	} else if ((service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID) {
		return -EINVAL;
	}
	taken = find_overlap(conn->dev, service_id, mask, listening_net(conn));

	spin_lock_irq(&conn->lock);
	error = taken && cm_can_step(conn, CM_LISTEN) ? -EBUSY : cm_step(conn, CM_LISTEN, NULL);
	if (!error) {
		conn->id.service_id = service_id;
		conn->service_mask = mask;
		conn->sharers = 1;
		hlist_add_head(&conn->listen_entry, list_for(conn->dev, service_id, mask));
	}
	spin_unlock_irq(&conn->lock);
	return error;
}

int ibc_cm_listen_masked(struct ib_cm_id *id, __be64 service_id, __be64 service_mask)
{
	struct cm_conn *conn = to_cm_conn(id);

	guard(mutex)(&conn->dev->listen_lock);
	return listen_locked(conn, service_id, service_mask);
}
EXPORT_SYMBOL_GPL(ibc_cm_listen_masked);

int ib_cm_listen(struct ib_cm_id *cm_id, __be64 service_id)
{
	return ibc_cm_listen_masked(cm_id, service_id, EXACT);
}
EXPORT_SYMBOL(ib_cm_listen);

__be64 ibc_cm_service_mask(struct ib_cm_id *id)
{
	struct cm_conn *conn = to_cm_conn(id);
	unsigned long flags;
	__be64 mask;

	spin_lock_irqsave(&conn->lock, flags);
	mask = conn->service_mask;
	spin_unlock_irqrestore(&conn->lock, flags);
	return mask;
}
EXPORT_SYMBOL_GPL(ibc_cm_service_mask);

/* Returns the id of @conn, or of the listener that it would duplicate. */
static struct ib_cm_id *listen_or_share(struct cm_conn *conn, __be64 service_id)
{
	struct cm_conn *other;
	int error;

	guard(mutex)(&conn->dev->listen_lock);
	error = listen_locked(conn, service_id, EXACT);
	if (error != -EBUSY)
		return error ? ERR_PTR(error) : &conn->id;

	other = find_overlap(conn->dev, service_id, EXACT, NULL);
	if (!other || other->id.cm_handler != conn->id.cm_handler || other->id.context)
		return ERR_PTR(-EINVAL);
	other->sharers++;
	return &other->id;
}

struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device, ib_cm_handler cm_handler,
				     __be64 service_id)
{
	struct ib_cm_id *fresh = ib_create_cm_id(device, cm_handler, NULL), *listener;

	if (IS_ERR(fresh))
		return fresh;
	listener = listen_or_share(to_cm_conn(fresh), service_id);
	if (listener != fresh)
		ib_destroy_cm_id(fresh);
	return listener;
}
EXPORT_SYMBOL(ib_cm_insert_listen);

/* The caller must cm_handler_leave() the listener, if there is one. */
struct cm_conn *cm_listener_enter(struct cm_device *dev, __be64 service_id, const struct net *net)
{
	struct cm_conn *conn;

	guard(mutex)(&dev->listen_lock);
	conn = find_overlap(dev, service_id, EXACT, net);
	return conn && cm_handler_enter(conn) ? conn : NULL;
}

/* One owner lets go of @conn, which need not be a listener. Was it the last? */
bool cm_listener_release(struct cm_conn *conn)
{
	/* Only the owner makes an id listen, and it does so until it is closed. */
	if (READ_ONCE(conn->id.state) != IB_CM_LISTEN)
		return true;

	guard(mutex)(&conn->dev->listen_lock);
	if (--conn->sharers)
		return false;
	hlist_del(&conn->listen_entry);
	return true;
}
