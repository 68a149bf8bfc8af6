// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listeners, and the way of a request to them. A listener is only a binding: each
 * device hears all requests, so one that is added later needs no setting up.
 */

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <rdma/rdma_cm_ib.h>

#include "state.h"

/* A REQ or a SIDR_REQ. */
struct request {
	struct cma_port *port;
	struct cma_port_key key;
	enum ib_qp_type qp_type;
	/* The way back, which begins at the GID that was asked for. */
	struct rdma_ah_attr back;
	int ifindex;

	const struct cma_header *header;
	/* What the header says; AF_UNSPEC if there is none, or it is not true. */
	sa_family_t family;
	union ib_gid ip;
	union ib_gid peer_ip;
};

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

static const union ib_gid *own_gid(const struct request *request)
{
	return &request->back.grh.sgid_attr->gid;
}

/* An address must be the GID that the packet had, or that of a port talking to itself. */
static bool stands_for(const struct request *request, const union ib_gid *ip,
		       const union ib_gid *gid)
{
	bool from_itself = cma_gid_equal(own_gid(request), &request->back.grh.dgid);

	return cma_gid_equal(ip, gid) || (from_itself && cma_gid_is_loopback(ip));
}

static int read_request(struct request *request, struct ib_cm_id *cm_id,
			const struct ib_cm_event *cm_event)
{
	u64 service_id = be64_to_cpu(cm_id->service_id);
	struct cma_device *dev = cm_id->context;
	struct rdma_dev_addr addr = {};

	request->port = &dev->ports[request->back.port_num];
	if (!request->port->link ||
	    request->port->link->describe(request->back.grh.sgid_attr, &addr))
		return -ENODEV;
	request->key = (struct cma_port_key){ addr.net, (u16)(service_id >> 16), (u16)service_id };
	request->ifindex = addr.bound_dev_if;
	request->qp_type = cm_event->event == IB_CM_REQ_RECEIVED ?
			   cm_event->param.req_rcvd.qp_type : IB_QPT_UD;

	request->header = cm_event->private_data;
	request->family = cma_header_read(request->header, &request->peer_ip, &request->ip);
	if (!stands_for(request, &request->ip, own_gid(request)) ||
	    !stands_for(request, &request->peer_ip, &request->back.grh.dgid))
		request->family = AF_UNSPEC;
	return 0;
}

static bool is_addressed(const struct cma_binding *binding, const struct request *request)
{
	const struct cma_host *host = &binding->host;

	if (host->scope && host->scope != request->ifindex)
		return false;
	if (binding->family == AF_IB)
		return cma_gid_is_any(&host->gid) ||
		       stands_for(request, &host->gid, own_gid(request));
	if (!request->family || (binding->one_family && binding->family != request->family))
		return false;
	return cma_gid_is_any(&host->gid) || cma_gid_equal(&host->gid, &request->ip);
}

static bool take_listener(struct cma_binding *binding, void *context)
{
	struct cma_id *listener = container_of(binding, struct cma_id, binding);
	const struct request *request = context;

	/* A listener's port does not change while it has its binding. */
	if (!is_addressed(binding, request) ||
	    (listener->port && listener->port != request->port) ||
	    !rdma_dev_access_netns(request->port->dev->ibdev, cma_net(listener)))
		return false;
	kref_get(&listener->kref);
	return true;
}

static void set_addresses(struct cma_id *id, const struct request *request, bool by_gid)
{
	struct sockaddr *source = cma_source(id), *destination = cma_destination(id);
	__be16 pkey = cpu_to_be16(ib_addr_get_pkey(cma_dev_addr(id)));

	id->peer_gid = request->back.grh.dgid;
	memcpy(cma_dev_addr(id)->dst_dev_addr, request->back.roce.dmac, ETH_ALEN);
	cma_dev_addr(id)->hoplimit = request->back.grh.hop_limit;

	source->sa_family = by_gid ? AF_IB : request->family;
	destination->sa_family = source->sa_family;
	cma_addr_set_host(source, by_gid ? &id->gid : &request->ip, request->ifindex);
	cma_addr_set_host(destination, by_gid ? &id->peer_gid : &request->peer_ip,
			  request->ifindex);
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
static int take_request(struct cma_id *id, const struct request *request, bool by_gid,
			struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event,
			struct rdma_cm_event *event)
{
	size_t skip = by_gid ? 0 : sizeof(struct cma_header);
	int error;

	guard(mutex)(&id->lock);
	error = cma_attach_to(id, request->port, request->back.grh.sgid_attr);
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
		event->param.ud.qkey = RDMA_UDP_QKEY;
		event->param.ud.private_data = cm_event->private_data + skip;
		event->param.ud.private_data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE - skip;
	} else {
		take_req(id, &cm_event->param.req_rcvd, event);
		event->param.conn.private_data = cm_event->private_data + skip;
		event->param.conn.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE - skip;
	}
	return 0;
}

static int hand_over(struct cma_id *listener, const struct request *request,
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

static int route_request(struct request *request, struct ib_cm_id *cm_id,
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
	struct request request = {};
	int verdict;

	ibc_cm_query_route(cm_id, &request.back);
	verdict = route_request(&request, cm_id, cm_event);
	rdma_destroy_ah_attr(&request.back);
	return verdict;
}
