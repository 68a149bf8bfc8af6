// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The owner's calls as messages of the CM, and the CM's events as the owner's. */

#include <rdma/rdma_cm_ib.h>

#include "compat/cm.h"
#include "state.h"

/* As exponents of 4.096 us: 4.3 s for an answer, and 69 s once a program has been asked. */
#define RESPONSE_TIME	20
#define RESPONSE_MS	4300
#define SERVICE_TIME	24
#define CM_RETRIES	15
#define MAX_QP_RETRIES	7

static u8 qp_retries(u8 wanted)
{
	return min_t(u8, wanted, MAX_QP_RETRIES);
}

static void note_qp(struct cma_id *id, const struct rdma_conn_param *param)
{
	if (param && !id->public.qp) {
		WRITE_ONCE(id->qp_num, param->qp_num);
		id->srq = param->srq;
	}
}

static int send_sidr_req(struct cma_id *id, struct ib_cm_id *cm_id, const void *data, u8 length)
{
	struct ib_cm_sidr_req_param req = {
		.service_id = id->paths->service_id,
		.path = id->paths,
		.sgid_attr = cma_dev_addr(id)->sgid_attr,
		.private_data = data,
		.private_data_len = length,
		.timeout_ms = RESPONSE_MS,
		.max_cm_retries = CM_RETRIES,
	};

	return ib_send_cm_sidr_req(cm_id, &req);
}

static int send_req(struct cma_id *id, struct ib_cm_id *cm_id, const struct rdma_conn_param *param,
		    const void *data, u8 length)
{
	struct ib_cm_req_param req = {
		.service_id = id->paths->service_id,
		.primary_path = id->paths,
		.ppath_sgid_attr = cma_dev_addr(id)->sgid_attr,
		.private_data = data,
		.private_data_len = length,
		.local_cm_response_timeout = RESPONSE_TIME,
		.remote_cm_response_timeout = RESPONSE_TIME,
		.max_cm_retries = CM_RETRIES,
		.qp_type = id->public.qp_type,
		.qp_num = id->qp_num,
		.srq = id->srq,
		.starting_psn = id->psn,
		.ece = id->ece,
		.initiator_depth = param->initiator_depth,
		.responder_resources = param->responder_resources,
		.flow_control = !!param->flow_control,
		.retry_count = qp_retries(param->retry_count),
		.rnr_retry_count = qp_retries(param->rnr_retry_count),
	};

	ibc_cm_outlast_stale(cm_id);
	return ib_send_cm_req(cm_id, &req);
}

int rdma_connect_locked(struct rdma_cm_id *public, struct rdma_conn_param *param)
{
	u8 data[IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE] = {};
	struct cma_id *id = to_cma_id(public);
	struct ib_cm_id *cm_id;
	size_t length;
	int error;

	guard(mutex)(&id->lock);
	if (!cma_can_step(id, CMA_CONNECT))
		return -EINVAL;
	length = cma_header_write(data, cma_source(id), cma_destination(id));
	if (param->private_data_len > sizeof(data) - length)
		return -EINVAL;
	if (param->private_data)
		memcpy(data + length, param->private_data, param->private_data_len);
	length += param->private_data_len;

	cm_id = ibc_cm_create_user_id(public->device, &id->user, cma_handle_cm_event, id);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	note_qp(id, param);
	error = cma_is_datagram(id) ? send_sidr_req(id, cm_id, data, length) :
		send_req(id, cm_id, param, data, length);
	if (error) {
		/* It has sent nothing, so no handler waits for our locks. */
		ib_destroy_cm_id(cm_id);
		return error;
	}
	WRITE_ONCE(id->cm_id, cm_id);
	cma_step(id, CMA_CONNECT);
	return 0;
}
EXPORT_SYMBOL(rdma_connect_locked);

int rdma_connect(struct rdma_cm_id *public, struct rdma_conn_param *param)
{
	struct cma_id *id = to_cma_id(public);
	int error;

	/* The answer may come, and its handler destroy the id, before we are out of the mutex. */
	kref_get(&id->kref);
	scoped_guard(mutex, &id->handler_lock)
		error = rdma_connect_locked(public, param);
	cma_id_put(id);
	return error;
}
EXPORT_SYMBOL(rdma_connect);

static int send_sidr_rep(struct cma_id *id, const struct rdma_conn_param *param)
{
	struct ib_cm_sidr_rep_param rep = {
		.status = IB_SIDR_SUCCESS,
		.qp_num = id->qp_num,
		.ece = id->ece,
	};
	int error = cma_get_qkey(id, &rep.qkey);

	if (error)
		return error;
	if (param) {
		rep.qkey = param->qkey ?: rep.qkey;
		rep.private_data = param->private_data;
		rep.private_data_len = param->private_data_len;
	}
	return ib_send_cm_sidr_rep(id->cm_id, &rep);
}

static int send_rep(struct cma_id *id, const struct rdma_conn_param *param)
{
	struct ib_cm_rep_param rep = {
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
		.qp_num = id->qp_num,
		.srq = id->srq,
		.starting_psn = id->psn,
		.ece = id->ece,
		.initiator_depth = param->initiator_depth,
		.responder_resources = param->responder_resources,
		.flow_control = !!param->flow_control,
		.rnr_retry_count = qp_retries(param->rnr_retry_count),
	};

	return ib_send_cm_rep(id->cm_id, &rep);
}

/* Does not sleep. */
static int reject(struct cma_id *id, struct ib_cm_id *cm_id, u8 reason, const void *data, u8 length)
{
	struct ib_cm_sidr_rep_param rep = {
		.status = IB_SIDR_REJECT,
		.private_data = data,
		.private_data_len = length,
	};

	return cma_is_datagram(id) ? ib_send_cm_sidr_rep(cm_id, &rep) :
	       ib_send_cm_rej(cm_id, reason, NULL, 0, data, length);
}

/* Answers a request, or a reply if there is no @param. What it cannot accept it rejects. */
static int accept(struct cma_id *id, const struct rdma_conn_param *param)
{
	int error;

	note_qp(id, param);
	if (cma_is_datagram(id))
		error = send_sidr_rep(id, param);
	else
		error = cma_qp_connect(id, param) ?:
			(param ? send_rep(id, param) : ib_send_cm_rtu(id->cm_id, NULL, 0));
	if (error) {
		cma_qp_break(id);
		reject(id, id->cm_id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0);
	}
	return error;
}

int rdma_accept(struct rdma_cm_id *public, struct rdma_conn_param *param)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	return cma_is_in(id, CMA_IN(CONNECT)) ? accept(id, param) : -EINVAL;
}
EXPORT_SYMBOL(rdma_accept);

/* This and the next take no lock: a QP's event handler may call them. */
int rdma_reject(struct rdma_cm_id *public, const void *private_data, u8 private_data_len, u8 reason)
{
	struct cma_id *id = to_cma_id(public);
	struct ib_cm_id *cm_id = READ_ONCE(id->cm_id);

	return cm_id ? reject(id, cm_id, reason, private_data, private_data_len) : -EINVAL;
}
EXPORT_SYMBOL(rdma_reject);

int rdma_notify(struct rdma_cm_id *public, enum ib_event_type event)
{
	struct ib_cm_id *cm_id = READ_ONCE(to_cma_id(public)->cm_id);

	return cm_id ? ib_cm_notify(cm_id, event) : -EINVAL;
}
EXPORT_SYMBOL(rdma_notify);

int rdma_disconnect(struct rdma_cm_id *public)
{
	struct cma_id *id = to_cma_id(public);
	int error;

	guard(mutex)(&id->lock);
	error = id->cm_id ? cma_qp_break(id) : -EINVAL;
	/* Either we are first, or the peer was, or the connection is over already. */
	if (!error && ib_send_cm_dreq(id->cm_id, NULL, 0))
		ib_send_cm_drep(id->cm_id, NULL, 0);
	return error;
}
EXPORT_SYMBOL(rdma_disconnect);

/* If the peer repeats a message that the owner has yet to answer, it is told to wait. */
void cma_ask_for_time(struct ib_cm_id *cm_id)
{
	ib_send_cm_mra(cm_id, IB_CM_MRA_FLAG_DELAY | SERVICE_TIME, NULL, 0);
}

static void on_rep(struct cma_id *id, const struct ib_cm_event *from, struct rdma_cm_event *event)
{
	const struct ib_cm_rep_event_param *rep = &from->param.rep_rcvd;

	event->ece = rep->ece;
	event->param.conn = (struct rdma_conn_param){
		.private_data = from->private_data,
		.private_data_len = IB_CM_REP_PRIVATE_DATA_SIZE,
		.qp_num = rep->remote_qpn,
		.srq = rep->srq,
		.initiator_depth = rep->initiator_depth,
		.responder_resources = rep->responder_resources,
		.flow_control = rep->flow_control,
		.rnr_retry_count = rep->rnr_retry_count,
	};
	if (id->public.qp) {
		event->status = accept(id, NULL);
		event->event = event->status ? RDMA_CM_EVENT_CONNECT_ERROR :
			       RDMA_CM_EVENT_ESTABLISHED;
	} else {
		cma_ask_for_time(id->cm_id);
		event->event = RDMA_CM_EVENT_CONNECT_RESPONSE;
	}
}

static void on_sidr_rep(struct cma_id *id, const struct ib_cm_event *from,
			struct rdma_cm_event *event)
{
	const struct ib_cm_sidr_rep_event_param *rep = &from->param.sidr_rep_rcvd;
	struct rdma_ud_param *ud = &event->param.ud;

	ud->private_data = from->private_data;
	ud->private_data_len = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE;
	event->status = rep->status;
	event->event = rep->status ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_ESTABLISHED;
	if (rep->status)
		return;
	ud->qp_num = rep->qpn;
	ud->qkey = rep->qkey;
	ibc_cm_query_route(id->cm_id, &ud->ah_attr);
}

/* Returns whether the owner is to hear of it. */
static bool translate(struct cma_id *id, const struct ib_cm_event *from,
		      struct rdma_cm_event *event)
{
	bool afterwards = from->event == IB_CM_TIMEWAIT_EXIT;

	guard(mutex)(&id->lock);
	if (!cma_is_in(id, afterwards ? CMA_IN(DISCONNECT) : CMA_IN(CONNECT)))
		return false;

	switch (from->event) {
	case IB_CM_REP_RECEIVED:
		on_rep(id, from, event);
		return true;
	case IB_CM_SIDR_REP_RECEIVED:
		on_sidr_rep(id, from, event);
		return true;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
		event->event = RDMA_CM_EVENT_ESTABLISHED;
		return true;
	case IB_CM_REJ_RECEIVED:
		cma_qp_break(id);
		event->event = RDMA_CM_EVENT_REJECTED;
		event->status = from->param.rej_rcvd.reason;
		event->param.conn.private_data = from->private_data;
		event->param.conn.private_data_len = IB_CM_REJ_PRIVATE_DATA_SIZE;
		return true;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = -ETIMEDOUT;
		return true;
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
	case IB_CM_DREQ_ERROR:
		event->event = RDMA_CM_EVENT_DISCONNECTED;
		event->status = from->event == IB_CM_DREQ_ERROR ? -ETIMEDOUT : 0;
		return cma_step(id, CMA_DISCONNECTED);
	case IB_CM_TIMEWAIT_EXIT:
		event->event = RDMA_CM_EVENT_TIMEWAIT_EXIT;
		return true;
	case IB_CM_LAP_RECEIVED:
		ibc_cm_send_apr(id->cm_id, IB_CM_APR_UNSUPPORTED, NULL, 0, NULL, 0);
		return false;
	default:
		return false;
	}
}

/* cma_unlock_handler() inside a handler of the CM, which destroys its own id on such a verdict. */
void cma_leave_cm_handler(struct cma_id *id, int verdict)
{
	if (verdict) {
		guard(mutex)(&id->lock);
		WRITE_ONCE(id->cm_id, NULL);
	}
	cma_unlock_handler(id, verdict);
}

int cma_handle_cm_event(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event)
{
	struct cma_id *id = cm_id->context;
	struct rdma_cm_event event = {};
	int verdict = 0;

	mutex_lock(&id->handler_lock);
	if (translate(id, cm_event, &event))
		verdict = cma_report(id, &event);
	if (cm_event->event == IB_CM_SIDR_REP_RECEIVED)
		rdma_destroy_ah_attr(&event.param.ud.ah_attr);
	cma_leave_cm_handler(id, verdict);
	return verdict;
}
