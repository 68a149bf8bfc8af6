// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Events, from rdma_cm's handler to GET_EVENT. */

#include <linux/poll.h>

#include "ucma.h"

struct ucma_event {
	struct list_head file_entry;
	struct list_head id_entry;
	/* For a request, the listener and the new id. */
	struct ucma_id *id;
	struct ucma_id *child;
	struct ucma_group *group;
	struct rdma_ucm_event_resp response;
};

static void describe_conn(struct rdma_ucm_conn_param *out, const struct rdma_conn_param *conn)
{
	out->qp_num = conn->qp_num;
	out->srq = conn->srq;
	out->initiator_depth = conn->initiator_depth;
	out->responder_resources = conn->responder_resources;
	out->flow_control = conn->flow_control;
	out->retry_count = conn->retry_count;
	out->rnr_retry_count = conn->rnr_retry_count;
	out->private_data_len = conn->private_data_len;
	memcpy(out->private_data, conn->private_data, conn->private_data_len);
}

static void describe_ud(struct rdma_ucm_ud_param *out, const struct rdma_ud_param *ud)
{
	out->qp_num = ud->qp_num;
	out->qkey = ud->qkey;
	ibc_cm_export_address(&out->ah_attr, &ud->ah_attr);
	out->private_data_len = ud->private_data_len;
	memcpy(out->private_data, ud->private_data, ud->private_data_len);
}

static void show(struct ucma_file *file, struct ucma_event *event)
{
	lockdep_assert_held(&file->lock);
	list_add_tail(&event->file_entry, &file->events);
	wake_up_interruptible_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
}

/* librdmacm reads the parameters by the type of @id, also for a request. */
static void enqueue(struct ucma_id *id, enum ib_qp_type qp_type, struct ucma_event *event,
		    const struct rdma_cm_event *from)
{
	struct rdma_ucm_event_resp *response = &event->response;

	event->id = id;
	response->uid = event->group ? event->group->uid : id->uid;
	response->id = event->group ? event->group->handle : (event->child ?: id)->handle;
	response->event = from->event;
	response->status = from->status;
	response->ece = from->ece;
	if (qp_type == IB_QPT_UD)
		describe_ud(&response->param.ud, &from->param.ud);
	else
		describe_conn(&response->param.conn, &from->param.conn);

	spin_lock(&id->file->lock);
	list_add_tail(&event->id_entry, &id->events);
	WRITE_ONCE(id->event_count, id->event_count + 1);
	show(id->file, event);
	spin_unlock(&id->file->lock);
}

/* With -ENOMEM the CM drops the request in silence, and the peer will ask again. */
static int handle_request(struct ucma_id *listener, struct rdma_cm_id *cm,
			  const struct rdma_cm_event *from)
{
	struct ucma_event *event;

	if (READ_ONCE(listener->event_count) >= listener->backlog)
		return -ENOMEM;
	event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT);
	if (event)
		event->child = ucma_id_alloc();
	if (!event || !event->child) {
		kfree(event);
		return -ENOMEM;
	}
	event->child->cm = cm;
	cm->context = event->child;
	enqueue(listener, listener->cm->qp_type, event, from);
	return 0;
}

int ucma_handle_event(struct rdma_cm_id *cm, struct rdma_cm_event *from)
{
	struct ucma_id *id = cm->context;
	struct ucma_event *event;

	if (from->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return handle_request(id, cm, from);
	if (from->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		id->removed = true;
	/* The program could not tell whose event it is. */
	if (!id->uid)
		return 0;

	/* The state has changed, and a program that is not told would wait for ever. */
	event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
	if (from->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
	    from->event == RDMA_CM_EVENT_MULTICAST_ERROR)
		event->group = container_of((void *)from->param.ud.private_data, struct ucma_group,
					    base);
	enqueue(id, cm->qp_type, event, from);
	return 0;
}

/* For the commands that could otherwise cause events without end. */
bool ucma_has_room(struct ucma_id *id)
{
	return READ_ONCE(id->event_count) < UCMA_MAX_EVENTS;
}

/* This and the next take an id's events from one file's queue to another's. */
void ucma_withdraw_events(struct ucma_id *id)
{
	struct ucma_event *event;

	lockdep_assert_held(&id->file->lock);
	list_for_each_entry(event, &id->events, id_entry)
		list_del(&event->file_entry);
}

void ucma_show_events(struct ucma_id *id)
{
	struct ucma_event *event;

	list_for_each_entry(event, &id->events, id_entry)
		show(id->file, event);
}

static void dequeue(struct ucma_event *event)
{
	struct ucma_id *id = event->id;

	lockdep_assert_held(&id->file->lock);
	list_del(&event->file_entry);
	list_del(&event->id_entry);
	WRITE_ONCE(id->event_count, id->event_count - 1);
}

/* Drops the unfetched events of one group, or all. That rejects the requests among them. */
void ucma_drop_events(struct ucma_id *id, const struct ucma_group *only)
{
	struct ucma_event *event, *next;
	LIST_HEAD(dropped);

	spin_lock(&id->file->lock);
	list_for_each_entry_safe(event, next, &id->events, id_entry) {
		if (only && event->group != only)
			continue;
		dequeue(event);
		list_add_tail(&event->id_entry, &dropped);
	}
	spin_unlock(&id->file->lock);

	list_for_each_entry_safe(event, next, &dropped, id_entry) {
		if (event->child)
			ucma_id_discard(event->child);
		kfree(event);
	}
}

static bool fetch(struct ucma_file *file, struct rdma_ucm_event_resp *response)
{
	struct ucma_event *event;

	spin_lock(&file->lock);
	event = list_first_entry_or_null(&file->events, struct ucma_event, file_entry);
	if (event) {
		dequeue(event);
		event->id->events_reported++;
		if (event->group)
			event->group->events_reported++;
		if (event->child)
			ucma_id_enter_file(event->child, file);
	}
	spin_unlock(&file->lock);
	if (!event)
		return false;
	*response = event->response;
	kfree(event);
	return true;
}

int ucma_get_event(struct ucma_file *file, struct ucma_call *call)
{
	if (call->filp->f_flags & O_NONBLOCK)
		return fetch(file, &call->out.event) ? 0 : -EAGAIN;
	return wait_event_interruptible(file->wait, fetch(file, &call->out.event));
}
