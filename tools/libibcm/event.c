// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <stdlib.h>

#include "library.h"

/* An event with all that it points to. */
struct whole_event {
	struct ib_cm_event event;
	/* Whose destruction waits for it: for a request, the listener. */
	struct counted_id *owner;
	struct ibv_sa_path_rec primary;
	struct ibv_sa_path_rec alternate;
	/* Programs cast these to their own structures. */
	uint8_t data[IB_CM_RTU_PRIVATE_DATA_SIZE] __attribute__((aligned(8)));
	uint8_t info[IB_CM_REJ_ARI_LENGTH] __attribute__((aligned(8)));
};

static void decode_req(struct whole_event *whole, const struct ib_ucm_event_resp *response)
{
	const struct ib_ucm_req_event_resp *req = &response->u.req_resp;

	path_from_kernel(&whole->primary, &req->primary_path);
	path_from_kernel(&whole->alternate, &req->alternate_path);
	whole->event.param.req_rcvd = (struct ib_cm_req_event_param){
		.listen_id = &whole->owner->id,
		.remote_ca_guid = req->remote_ca_guid,
		.port = req->port,
		.primary_path = &whole->primary,
		.alternate_path = response->present & IB_UCM_PRES_ALTERNATE ?
				  &whole->alternate : NULL,
		.qp_type = req->qp_type,
		.remote_qpn = req->remote_qpn,
		.remote_qkey = req->remote_qkey,
		.srq = req->srq,
		.starting_psn = req->starting_psn,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
		.flow_control = req->flow_control,
		.initiator_depth = req->initiator_depth,
		.responder_resources = req->responder_resources,
		.remote_cm_response_timeout = req->remote_cm_response_timeout,
		.local_cm_response_timeout = req->local_cm_response_timeout,
	};
}

static struct ib_cm_rep_event_param decode_rep(const struct ib_ucm_rep_event_resp *rep)
{
	return (struct ib_cm_rep_event_param){
		.remote_ca_guid = rep->remote_ca_guid,
		.failover_accepted = rep->failover_accepted,
		.target_ack_delay = rep->target_ack_delay,
		.remote_qpn = rep->remote_qpn,
		.remote_qkey = rep->remote_qkey,
		.srq = rep->srq,
		.starting_psn = rep->starting_psn,
		.rnr_retry_count = rep->rnr_retry_count,
		.flow_control = rep->flow_control,
		.initiator_depth = rep->initiator_depth,
		.responder_resources = rep->responder_resources,
	};
}

static void decode(struct whole_event *whole, const struct ib_ucm_event_resp *response)
{
	uint8_t info_length = response->present & IB_UCM_PRES_INFO ? sizeof(whole->info) : 0;
	struct ib_cm_event *event = &whole->event;

	whole->owner = (struct counted_id *)(uintptr_t)response->uid;
	event->cm_id = &whole->owner->id;
	event->event = response->event;
	event->private_data = response->present & IB_UCM_PRES_DATA ? whole->data : NULL;

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		decode_req(whole, response);
		break;
	case IB_CM_REP_RECEIVED:
		event->param.rep_rcvd = decode_rep(&response->u.rep_resp);
		break;
	case IB_CM_REJ_RECEIVED:
		event->param.rej_rcvd = (struct ib_cm_rej_event_param){
			response->u.rej_resp.reason, whole->info, info_length
		};
		break;
	case IB_CM_MRA_RECEIVED:
		event->param.mra_rcvd.service_timeout = response->u.mra_resp.timeout;
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		event->param.sidr_req_rcvd = (struct ib_cm_sidr_req_event_param){
			event->cm_id, response->u.sidr_req_resp.port, response->u.sidr_req_resp.pkey
		};
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		event->param.sidr_rep_rcvd = (struct ib_cm_sidr_rep_event_param){
			response->u.sidr_rep_resp.status, response->u.sidr_rep_resp.qkey,
			response->u.sidr_rep_resp.qpn, whole->info, info_length
		};
		break;
	case IB_CM_LAP_RECEIVED:
		path_from_kernel(&whole->alternate, &response->u.lap_resp.path);
		event->param.lap_rcvd.alternate_path = &whole->alternate;
		break;
	case IB_CM_APR_RECEIVED:
		event->param.apr_rcvd = (struct ib_cm_apr_event_param){
			response->u.apr_resp.status, whole->info, info_length
		};
		break;
	default:
		event->param.send_status = response->u.send_status;
	}
}

static int fetch(struct ib_cm_device *device, struct whole_event *whole,
		 struct ib_ucm_event_resp *response)
{
	struct ib_ucm_event_get body = {
		.response = (uintptr_t)response,
		.data = (uintptr_t)whole->data,
		.info = (uintptr_t)whole->info,
		.data_len = sizeof(whole->data),
		.info_len = sizeof(whole->info),
	};

	return EXECUTE(device, EVENT, &body, sizeof(*response));
}

int ib_cm_get_event(struct ib_cm_device *device, struct ib_cm_event **event)
{
	struct ib_ucm_event_resp response = {};
	struct whole_event *whole;
	struct counted_id *spare;

	if (!event)
		return fail(EINVAL);
	/* An event cannot be put back, so nothing may fail once it is fetched. */
	whole = calloc(1, sizeof(*whole));
	spare = id_alloc(device);
	if (!whole || !spare || fetch(device, whole, &response)) {
		id_free(spare);
		free(whole);
		return -1;
	}

	decode(whole, &response);
	if (response.event == IB_CM_REQ_RECEIVED || response.event == IB_CM_SIDR_REQ_RECEIVED) {
		spare->id.handle = response.id;
		spare->id.context = whole->owner->id.context;
		whole->event.cm_id = &spare->id;
	} else {
		id_free(spare);
	}
	*event = &whole->event;
	return 0;
}

int ib_cm_ack_event(struct ib_cm_event *event)
{
	struct counted_id *owner;

	if (!event)
		return fail(EINVAL);
	owner = ((struct whole_event *)event)->owner;
	free(event);

	pthread_mutex_lock(&owner->lock);
	owner->events_acked++;
	pthread_cond_signal(&owner->acked);
	pthread_mutex_unlock(&owner->lock);
	return 0;
}
