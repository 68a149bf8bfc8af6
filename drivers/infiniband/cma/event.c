// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Calling the owner's handler. */

#include <rdma/ib_cm.h>

#include "state.h"
#include "trace.h"

/* Returns the handler's verdict, which the caller passes on to cma_unlock_handler(). */
int cma_report(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_lock);
	trace_rdma_cm_event(id, event);
	return id->public.event_handler(&id->public, event);
}

static bool next_event(struct cma_id *id, struct rdma_cm_event *event)
{
	*event = (struct rdma_cm_event){ .event = RDMA_CM_EVENT_ADDR_CHANGE };

	guard(mutex)(&id->lock);
	return cma_is_in(id, CMA_ALIVE) &&
	       (cma_finish_query(id, event) || cma_take_group_news(id, event) ||
		atomic_xchg(&id->mac_changed, 0));
}

/* Reports all that is due, and so what the handler itself asks for meanwhile. */
int cma_deliver(struct cma_id *id)
{
	struct rdma_cm_event event;
	int verdict = 0;

	while (!verdict && next_event(id, &event))
		verdict = cma_report(id, &event);
	return verdict;
}

void cma_deliver_work(struct work_struct *work)
{
	struct cma_id *id = container_of(work, struct cma_id, work);

	mutex_lock(&id->handler_lock);
	cma_unlock_handler(id, cma_deliver(id));
	cma_id_put(id);
}

/* An event may be due. Works in any context. */
void cma_kick(struct cma_id *id)
{
	kref_get(&id->kref);
	if (!queue_work(cma_wq, &id->work))
		cma_id_put(id);
}

/*
 * Ends a call that makes an event due unless it fails, in place of unlocking the id:
 * a kernel user's handler may destroy the id as soon as it gets the lock.
 */
int cma_end_call(struct cma_id *id, int error)
{
	bool at_once = id->process;

	kref_get(&id->kref);
	mutex_unlock(&id->lock);
	if (!error && at_once)
		cma_deliver(id);
	else if (!error)
		cma_kick(id);
	cma_id_put(id);
	return error;
}

const char *__attribute_const__ rdma_event_msg(enum rdma_cm_event_type event)
{
	static const char *const messages[] = {
		[RDMA_CM_EVENT_ADDR_RESOLVED] = "address found",
		[RDMA_CM_EVENT_ADDR_ERROR] = "address not found",
		[RDMA_CM_EVENT_ROUTE_RESOLVED] = "route found",
		[RDMA_CM_EVENT_ROUTE_ERROR] = "route not found",
		[RDMA_CM_EVENT_CONNECT_REQUEST] = "request received",
		[RDMA_CM_EVENT_CONNECT_RESPONSE] = "reply received",
		[RDMA_CM_EVENT_CONNECT_ERROR] = "connecting failed",
		[RDMA_CM_EVENT_UNREACHABLE] = "peer unreachable",
		[RDMA_CM_EVENT_REJECTED] = "rejected by the peer",
		[RDMA_CM_EVENT_ESTABLISHED] = "connected",
		[RDMA_CM_EVENT_DISCONNECTED] = "connection ended",
		[RDMA_CM_EVENT_DEVICE_REMOVAL] = "adapter removed",
		[RDMA_CM_EVENT_MULTICAST_JOIN] = "group joined",
		[RDMA_CM_EVENT_MULTICAST_ERROR] = "group lost",
		[RDMA_CM_EVENT_ADDR_CHANGE] = "link address changed",
		[RDMA_CM_EVENT_TIMEWAIT_EXIT] = "time wait over",
	};

	return (size_t)event < ARRAY_SIZE(messages) ? messages[event] : "unknown event";
}
EXPORT_SYMBOL(rdma_event_msg);

const char *__attribute_const__ rdma_reject_msg(struct rdma_cm_id *id, int reason)
{
	return ibcm_reject_msg(reason);
}
EXPORT_SYMBOL(rdma_reject_msg);

const void *rdma_consumer_reject_data(struct rdma_cm_id *id, struct rdma_cm_event *ev, u8 *data_len)
{
	bool from_consumer = ev->status == IB_CM_REJ_CONSUMER_DEFINED;

	*data_len = from_consumer ? ev->param.conn.private_data_len : 0;
	return from_consumer ? ev->param.conn.private_data : NULL;
}
EXPORT_SYMBOL(rdma_consumer_reject_data);
