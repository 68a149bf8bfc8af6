// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listeners, and the way of a request to them. A listener is only a binding: each
 * device hears all requests, so one that is added later needs no setting up.
 */

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <rdma/ib_cache.h>
#include <rdma/rdma_cm_ib.h>

#include "state.h"

int rdma_listen(struct rdma_cm_id *public, int backlog)
{
	struct sockaddr_storage any = { .ss_family = AF_INET };
	struct cma_id *id = to_cma_id(public);
	int error = 0;

	guard(mutex)(&id->lock);
	if (!cma_can_step(id, CMA_LISTEN))
		error = cma_bind(id, (struct sockaddr *)&any, NULL);
	error = error ?: cma_binding_listen(&id->binding);
	if (error)
		return error;
	cma_step(id, CMA_LISTEN);
	if (id->process)
		id->memcg = get_mem_cgroup_from_mm(current->mm);
	if (!id->port)
		cma_list_everywhere(id);
	return 0;
}
EXPORT_SYMBOL(rdma_listen);

/* An address must be the GID that the packet had, or that of a port talking to itself. */
bool cma_request_names(const struct cma_request *request, const union ib_gid *ip,
		       const union ib_gid *gid)
{
	bool from_itself = cma_gid_equal(&request->gid, &request->peer_gid);

	return cma_gid_equal(ip, gid) || (from_itself && cma_gid_is_loopback(ip));
}

static bool comes_from_own_port(const struct cma_request *request)
{
	struct ib_port_attr port;

	return !ib_query_port(request->port->dev->ibdev, request->port->number, &port) &&
	       !((rdma_ah_get_dlid(&request->back) ^ port.lid) >> port.lmc);
}

/* Within a subnet a packet has no GIDs, but a REQ names them. */
static void read_ends(struct cma_request *request, const struct ib_cm_event *cm_event)
{
	const struct ib_cm_req_event_param *req = &cm_event->param.req_rcvd;

	if (cm_event->event == IB_CM_REQ_RECEIVED) {
		request->qp_type = req->qp_type;
		request->gid = req->primary_path->sgid;
		request->peer_gid = req->primary_path->dgid;
		request->pkey = req->bth_pkey;
		return;
	}

	request->qp_type = IB_QPT_UD;
	request->pkey = cm_event->param.sidr_req_rcvd.bth_pkey;
	if (request->back.grh.sgid_attr) {
		request->gid = request->back.grh.sgid_attr->gid;
		request->peer_gid = request->back.grh.dgid;
	} else {
		rdma_query_gid(request->port->dev->ibdev, request->port->number, 0, &request->gid);
		if (comes_from_own_port(request))
			request->peer_gid = request->gid;
	}
}

static int read_request(struct cma_request *request, struct ib_cm_id *cm_id,
			const struct ib_cm_event *cm_event)
{
	u64 service_id = be64_to_cpu(cm_id->service_id);
	struct cma_device *dev = cm_id->context;

	request->port = &dev->ports[request->back.port_num];
	read_ends(request, cm_event);
	request->header = cm_event->private_data;
	request->family = cma_header_read(request->header, &request->peer_ip, &request->ip);

	/* Only the LID shows that a sender is who it says it is. */
	if (request->back.type == RDMA_AH_ATTR_TYPE_IB &&
	    cma_gid_equal(&request->gid, &request->peer_gid) && !comes_from_own_port(request))
		return -EPERM;
	if (!request->port->link->find_recipient(request))
		return -ENODEV;
	request->key = (struct cma_port_key){
		request->own.net, (u16)(service_id >> 16), (u16)service_id
	};
	return 0;
}

static bool is_addressed(const struct cma_binding *binding, const struct cma_request *request)
{
	const struct cma_host *host = &binding->host;

	if (host->scope && host->scope != request->own.bound_dev_if)
		return false;
	if (binding->family == AF_IB)
		return cma_gid_is_any(&host->gid) ||
		       cma_request_names(request, &host->gid, &request->gid);
	if (!request->family || (binding->one_family && binding->family != request->family))
		return false;
	return cma_gid_is_any(&host->gid) || cma_gid_equal(&host->gid, &request->ip);
}

static bool take_listener(struct cma_binding *binding, void *context)
{
	struct cma_id *listener = container_of(binding, struct cma_id, binding);
	const struct cma_request *request = context;

	/* A listener's port does not change while it has its binding. */
	if (!is_addressed(binding, request) ||
	    (listener->port && listener->port != request->port) ||
	    !rdma_dev_access_netns(request->port->dev->ibdev, cma_net(listener)))
		return false;
	kref_get(&listener->kref);
	return true;
}

static void set_addresses(struct cma_id *id, const struct cma_request *request, bool by_gid)
{
	struct sockaddr *source = cma_source(id), *destination = cma_destination(id);
	__be16 pkey = cpu_to_be16(ib_addr_get_pkey(cma_dev_addr(id)));
	int ifindex = request->own.bound_dev_if;

	id->peer_gid = request->peer_gid;
	source->sa_family = by_gid ? AF_IB : request->family;
	destination->sa_family = source->sa_family;
	cma_addr_set_host(source, by_gid ? &id->gid : &request->ip, ifindex);
	cma_addr_set_host(destination, by_gid ? &id->peer_gid : &request->peer_ip, ifindex);
	cma_addr_set_port(source, request->key.space, request->key.port);
	if (by_gid) {
		((struct sockaddr_ib *)source)->sib_pkey = pkey;
		((struct sockaddr_ib *)destination)->sib_pkey = pkey;
	} else {
		cma_addr_set_port(destination, request->key.space,
				  ntohs(request->header->source_port));
	}
}

static void take_req(struct cma_id *id, const struct ib_cm_req_event_param *req,
		     struct rdma_cm_event *event)
{
	struct rdma_route *route = &id->public.route;

	route->path_rec = id->paths;
	route->path_rec[route->num_pri_alt_paths++] = *req->primary_path;
	if (req->alternate_path)
		route->path_rec[route->num_pri_alt_paths++] = *req->alternate_path;

	event->ece = req->ece;
	event->param.conn = (struct rdma_conn_param){
		.qp_num = req->remote_qpn,
		.srq = req->srq,
		.initiator_depth = req->initiator_depth,
		.responder_resources = req->responder_resources,
		.flow_control = req->flow_control,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
	};
}

/* Makes @id the passive end of the request, and describes that in @event. */
static int take_request(struct cma_id *id, const struct cma_request *request, bool by_gid,
			struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event,
			struct rdma_cm_event *event)
{
	size_t skip = by_gid ? 0 : sizeof(struct cma_header);
	int error;

	guard(mutex)(&id->lock);
	error = cma_attach_to(id, request->port, &request->own);
	if (error)
		return error;
	set_addresses(id, request, by_gid);
	cma_step(id, CMA_REQUEST);

	id->cm_id = cm_id;
	cm_id->context = id;
	cm_id->cm_handler = cma_handle_cm_event;
	ibc_cm_set_user(cm_id, &id->user);

	if (cma_is_datagram(id)) {
		/* The way back, for a server that has the first word. */
		event->param.ud.ah_attr = request->back;
		cma_get_qkey(id, &event->param.ud.qkey);
		event->param.ud.private_data = cm_event->private_data + skip;
		event->param.ud.private_data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE - skip;
	} else {
		take_req(id, &cm_event->param.req_rcvd, event);
		event->param.conn.private_data = cm_event->private_data + skip;
		event->param.conn.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE - skip;
	}
	return 0;
}

static int hand_over(struct cma_id *listener, const struct cma_request *request,
		     struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_CONNECT_REQUEST };
	struct cma_id *id;
	int verdict;

	lockdep_assert_held(&listener->handler_lock);
	/* Type 0 listens for all. */
	if (listener->public.qp_type && listener->public.qp_type != request->qp_type)
		return -EINVAL;
	id = cma_id_create_child(listener, request->qp_type);
	if (!id)
		return -ENOMEM;

	mutex_lock_nested(&id->handler_lock, SINGLE_DEPTH_NESTING);
	verdict = take_request(id, request, listener->binding.family == AF_IB, cm_id, cm_event,
			       &event) ?:
		  cma_report(id, &event);
	if (!verdict)
		cma_ask_for_time(cm_id);
	cma_leave_cm_handler(id, verdict);
	return verdict;
}

static int refuse(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event)
{
	struct ib_cm_sidr_rep_param refusal = { .status = IB_SIDR_UNSUPPORTED };

	if (cm_event->event == IB_CM_REQ_RECEIVED)
		ib_send_cm_rej(cm_id, IB_CM_REJ_INVALID_SERVICE_ID, NULL, 0, NULL, 0);
	else
		ib_send_cm_sidr_rep(cm_id, &refusal);
	return -ECONNREFUSED;
}

static bool still_listens(struct cma_id *listener)
{
	guard(mutex)(&listener->lock);
	return cma_is_in(listener, CMA_IN(LISTEN));
}

static int route_request(struct cma_request *request, struct ib_cm_id *cm_id,
			 const struct ib_cm_event *cm_event)
{
	struct cma_binding *binding = NULL;
	struct cma_id *listener;
	int verdict;

	if (!read_request(request, cm_id, cm_event))
		binding = cma_find_listener(&request->key, take_listener, request);
	if (!binding)
		return refuse(cm_id, cm_event);

	listener = container_of(binding, struct cma_id, binding);
	mutex_lock(&listener->handler_lock);
	if (still_listens(listener)) {
		struct mem_cgroup *own = set_active_memcg(listener->memcg);

		verdict = hand_over(listener, request, cm_id, cm_event);
		set_active_memcg(own);
	} else {
		verdict = refuse(cm_id, cm_event);
	}
	mutex_unlock(&listener->handler_lock);
	cma_id_put(listener);
	return verdict;
}

/* Unless this returns 0 the CM rejects the request; with -ENOMEM it lets the peer ask again. */
int cma_handle_request(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event)
{
	struct cma_request request = {};
	int verdict;

	ibc_cm_query_route(cm_id, &request.back);
	verdict = route_request(&request, cm_id, cm_event);
	if (request.own.sgid_attr)
		rdma_put_gid_attr(request.own.sgid_attr);
	rdma_destroy_ah_attr(&request.back);
	return verdict;
}
