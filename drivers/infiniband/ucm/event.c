// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Events, from the CM's handler to the EVENT command. */

#include <linux/poll.h>

#include "ucm.h"

struct ucm_event {
	struct list_head file_entry;
	struct list_head id_entry;
	/* For a request, the listener and the new id. */
	struct ucm_id *id;
	struct ucm_id *child;
	struct ib_ucm_event_resp response;
	u8 data_length;
	u8 info_length;
	u8 data[IB_CM_RTU_PRIVATE_DATA_SIZE];
	u8 info[IB_CM_REJ_ARI_LENGTH];
};

static const u8 data_lengths[] = {
	[IB_CM_REQ_RECEIVED] = IB_CM_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_REP_RECEIVED] = IB_CM_REP_PRIVATE_DATA_SIZE,
	[IB_CM_RTU_RECEIVED] = IB_CM_RTU_PRIVATE_DATA_SIZE,
	[IB_CM_DREQ_RECEIVED] = IB_CM_DREQ_PRIVATE_DATA_SIZE,
	[IB_CM_DREP_RECEIVED] = IB_CM_DREP_PRIVATE_DATA_SIZE,
	[IB_CM_MRA_RECEIVED] = IB_CM_MRA_PRIVATE_DATA_SIZE,
	[IB_CM_REJ_RECEIVED] = IB_CM_REJ_PRIVATE_DATA_SIZE,
	[IB_CM_LAP_RECEIVED] = IB_CM_LAP_PRIVATE_DATA_SIZE,
	[IB_CM_APR_RECEIVED] = IB_CM_APR_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REQ_RECEIVED] = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REP_RECEIVED] = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
};

static void describe_req(struct ib_ucm_event_resp *response,
			 const struct ib_cm_req_event_param *req)
{
	struct ib_ucm_req_event_resp *out = &response->u.req_resp;

	*out = (struct ib_ucm_req_event_resp){
		.port = req->port,
		.qp_type = req->qp_type,
		.srq = req->srq,
		.remote_ca_guid = req->remote_ca_guid,
		.remote_qpn = req->remote_qpn,
		.remote_qkey = req->remote_qkey,
		.starting_psn = req->starting_psn,
		.initiator_depth = req->initiator_depth,
		.responder_resources = req->responder_resources,
		.flow_control = req->flow_control,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
		.local_cm_response_timeout = req->local_cm_response_timeout,
		.remote_cm_response_timeout = req->remote_cm_response_timeout,
	};
	ucm_export_path(&out->primary_path, req->primary_path);
	response->present |= IB_UCM_PRES_PRIMARY;
	if (req->alternate_path) {
		ucm_export_path(&out->alternate_path, req->alternate_path);
		response->present |= IB_UCM_PRES_ALTERNATE;
	}
}

static void describe_rep(struct ib_ucm_rep_event_resp *out, const struct ib_cm_rep_event_param *rep)
{
	*out = (struct ib_ucm_rep_event_resp){
		.srq = rep->srq,
		.remote_ca_guid = rep->remote_ca_guid,
		.remote_qpn = rep->remote_qpn,
		.remote_qkey = rep->remote_qkey,
		.starting_psn = rep->starting_psn,
		.initiator_depth = rep->initiator_depth,
		.responder_resources = rep->responder_resources,
		.flow_control = rep->flow_control,
		.rnr_retry_count = rep->rnr_retry_count,
		.target_ack_delay = rep->target_ack_delay,
		.failover_accepted = rep->failover_accepted,
	};
}

static void describe(struct ucm_event *event, const struct ib_cm_event *from)
{
	struct ib_ucm_event_resp *response = &event->response;
	const void *info = NULL;

	response->event = from->event;
	switch (from->event) {
	case IB_CM_REQ_RECEIVED:
		describe_req(response, &from->param.req_rcvd);
		break;
	case IB_CM_REP_RECEIVED:
		describe_rep(&response->u.rep_resp, &from->param.rep_rcvd);
		break;
	case IB_CM_MRA_RECEIVED:
		response->u.mra_resp.timeout = from->param.mra_rcvd.service_timeout;
		break;
	case IB_CM_REJ_RECEIVED:
		response->u.rej_resp.reason = from->param.rej_rcvd.reason;
		info = from->param.rej_rcvd.ari;
		event->info_length = from->param.rej_rcvd.ari_length;
		break;
	case IB_CM_LAP_RECEIVED:
		ucm_export_path(&response->u.lap_resp.path, from->param.lap_rcvd.alternate_path);
		response->present |= IB_UCM_PRES_ALTERNATE;
		break;
	case IB_CM_APR_RECEIVED:
		response->u.apr_resp.status = from->param.apr_rcvd.ap_status;
		info = from->param.apr_rcvd.apr_info;
		event->info_length = from->param.apr_rcvd.info_len;
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		response->u.sidr_req_resp.pkey = from->param.sidr_req_rcvd.pkey;
		response->u.sidr_req_resp.port = from->param.sidr_req_rcvd.port;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		response->u.sidr_rep_resp.status = from->param.sidr_rep_rcvd.status;
		response->u.sidr_rep_resp.qkey = from->param.sidr_rep_rcvd.qkey;
		response->u.sidr_rep_resp.qpn = from->param.sidr_rep_rcvd.qpn;
		info = from->param.sidr_rep_rcvd.info;
		event->info_length = from->param.sidr_rep_rcvd.info_len;
		break;
	default:
		response->u.send_status = from->param.send_status;
	}

	event->data_length = data_lengths[from->event];
	if (event->data_length) {
		memcpy(event->data, from->private_data, event->data_length);
		response->present |= IB_UCM_PRES_DATA;
	}
	if (event->info_length) {
		memcpy(event->info, info, event->info_length);
		response->present |= IB_UCM_PRES_INFO;
	}
}

static void show(struct ucm_file *file, struct ucm_event *event)
{
	lockdep_assert_held(&file->lock);
	list_add_tail(&event->file_entry, &file->events);
	wake_up_interruptible_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
}

static void enqueue(struct ucm_id *id, struct ucm_event *event, const struct ib_cm_event *from)
{
	describe(event, from);
	event->id = id;
	INIT_LIST_HEAD(&event->file_entry);

	spin_lock(&id->file->lock);
	list_add_tail(&event->id_entry, &id->events);
	id->event_count++;
	if (id->uid)
		show(id->file, event);
	spin_unlock(&id->file->lock);
}

static void dequeue(struct ucm_event *event)
{
	struct ucm_id *id = event->id;

	lockdep_assert_held(&id->file->fetch_lock);
	spin_lock(&id->file->lock);
	list_del(&event->file_entry);
	list_del(&event->id_entry);
	id->event_count--;
	if (event->child)
		id->file->backlog--;
	spin_unlock(&id->file->lock);
}

static bool take_backlog_slot(struct ucm_file *file)
{
	bool room;

	spin_lock(&file->lock);
	room = file->backlog < UCM_MAX_BACKLOG;
	file->backlog += room;
	spin_unlock(&file->lock);
	return room;
}

/* With -ENOMEM the CM drops the request in silence, and the peer will ask again. */
static int handle_request(struct ucm_id *listener, struct ib_cm_id *cm_id,
			  const struct ib_cm_event *from)
{
	struct ucm_file *file = listener->file;
	struct ucm_event *event;

	if (!take_backlog_slot(file))
		return -ENOMEM;
	event = kzalloc(sizeof(*event), GFP_KERNEL);
	if (event)
		event->child = ucm_id_add(file, cm_id);
	if (event && event->child) {
		enqueue(listener, event, from);
		return 0;
	}

	kfree(event);
	spin_lock(&file->lock);
	file->backlog--;
	spin_unlock(&file->lock);
	return -ENOMEM;
}

int ucm_handle_event(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event)
{
	struct ucm_id *id = cm_id->context;

	if (cm_event->event == IB_CM_REQ_RECEIVED || cm_event->event == IB_CM_SIDR_REQ_RECEIVED)
		return handle_request(id, cm_id, cm_event);
	/* The state has changed, and a program that is not told would wait for ever. */
	enqueue(id, kzalloc(sizeof(struct ucm_event), GFP_KERNEL | __GFP_NOFAIL), cm_event);
	return 0;
}

/* libibcm takes the uid for a pointer, so no event is ever shown with 0. */
void ucm_set_uid(struct ucm_id *id, u64 uid)
{
	struct ucm_event *event;

	if (!uid)
		return;
	spin_lock(&id->file->lock);
	if (!id->uid)
		list_for_each_entry(event, &id->events, id_entry)
			show(id->file, event);
	id->uid = uid;
	spin_unlock(&id->file->lock);
}

/* For an id that is stopped, and so gets no more. */
void ucm_drop_events(struct ucm_id *id)
{
	struct ucm_event *event, *next;

	list_for_each_entry_safe(event, next, &id->events, id_entry) {
		dequeue(event);
		if (event->child)
			ucm_id_discard(event->child);
		kfree(event);
	}
}

static struct ucm_event *first_event(struct ucm_file *file)
{
	struct ucm_event *event;

	spin_lock(&file->lock);
	event = list_first_entry_or_null(&file->events, struct ucm_event, file_entry);
	spin_unlock(&file->lock);
	return event;
}

bool ucm_has_event(struct ucm_file *file)
{
	return first_event(file);
}

static int copy_out(struct ucm_event *event, const struct ib_ucm_event_get *in)
{
	struct ib_ucm_event_resp *response = &event->response;

	if (in->data_len < event->data_length || in->info_len < event->info_length)
		return -ENOMEM;
	response->id = (event->child ?: event->id)->handle;
	scoped_guard(spinlock, &event->id->file->lock)
		response->uid = event->id->uid;
	if (copy_to_user(u64_to_user_ptr(in->response), response, sizeof(*response)) ||
	    (event->data_length &&
	     copy_to_user(u64_to_user_ptr(in->data), event->data, event->data_length)) ||
	    (event->info_length &&
	     copy_to_user(u64_to_user_ptr(in->info), event->info, event->info_length)))
		return -EFAULT;
	return 0;
}

/* Changes nothing if it fails. */
static int fetch_first(struct ucm_file *file, const struct ib_ucm_event_get *in)
{
	struct ucm_event *event = first_event(file);
	int error;

	lockdep_assert_held(&file->fetch_lock);
	if (ibc_node_gone(file->base.node))
		return -EIO;
	if (!event)
		return -EAGAIN;
	error = event->child ? ucm_id_reserve_handle(event->child) : 0;
	if (error)
		return error;
	error = copy_out(event, in);
	if (error) {
		if (event->child)
			ucm_id_release_handle(event->child);
		return error;
	}

	dequeue(event);
	event->id->events_reported++;
	if (event->child)
		ucm_id_publish(event->child);
	kfree(event);
	return 0;
}

int ucm_fetch_event(struct ucm_file *file, const struct ucm_request *in, bool nonblock)
{
	for (;;) {
		int error;

		if (mutex_lock_interruptible(&file->fetch_lock))
			return -ERESTARTSYS;
		error = fetch_first(file, &in->event);
		mutex_unlock(&file->fetch_lock);
		if (error != -EAGAIN || nonblock)
			return error;
		if (wait_event_interruptible(file->wait,
					     ucm_has_event(file) || ibc_node_gone(file->base.node)))
			return -ERESTARTSYS;
	}
}
