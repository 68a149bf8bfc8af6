// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The two queries before a connection: which port reaches the peer, and by which path. */

#include <net/addrconf.h>
#include <net/route.h>
#include <rdma/ib_cache.h>
#include <rdma/rdma_cm_ib.h>

#include "compat/route.h"
#include "state.h"

/* The address and the interface that IP would send from. */
static int ask_routing(struct net *net, const struct cma_host *peer, struct cma_host *source)
{
	struct in6_addr *address = (struct in6_addr *)&source->gid;
	struct dst_entry *route = ERR_PTR(-EAFNOSUPPORT);

	if (cma_gid_is_ipv4(&peer->gid)) {
		struct flowi4 flow = { .daddr = cma_in6(&peer->gid)->s6_addr32[3] };
		struct rtable *route4 = ip_route_output_key(net, &flow);

		route = IS_ERR(route4) ? ERR_CAST(route4) : &route4->dst;
		ipv6_addr_set_v4mapped(flow.saddr, address);
	} else if (IS_ENABLED(CONFIG_IPV6)) {
		struct flowi6 flow = { .daddr = *cma_in6(&peer->gid), .flowi6_oif = peer->scope };

		route = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
		*address = flow.saddr;
	}
	if (IS_ERR(route))
		return PTR_ERR(route);

	rcu_read_lock();
	source->scope = peer->scope ?: READ_ONCE(route->dev)->ifindex;
	rcu_read_unlock();
	dst_release(route);
	return 0;
}

static int attach_towards(struct cma_id *id, const struct cma_host *peer)
{
	struct cma_host source = {};
	int error;

	/* Routing knows nothing about these. Failing a nearer port, every one will do. */
	if (cma_gid_is_loopback(&peer->gid) ||
	    (id->binding.family == AF_IB && cma_gid_is_link_local(&peer->gid) && !peer->scope))
		return cma_attach(id, peer) && cma_attach_in_subnet(id, peer) ?
		       cma_attach(id, NULL) : 0;
	if (cma_gid_is_loopback(&id->binding.host.gid))
		return -EINVAL;

	error = ask_routing(cma_net(id), peer, &source) ?: cma_attach(id, &source);
	/* A subnet's prefix need not be the link-local one. */
	if (error && peer->is_gid)
		return cma_attach_in_subnet(id, peer) ? error : 0;
	if (error != -ENODEV || peer->scope)
		return error;
	/* The route to an address of our own leads over lo. */
	source.scope = 0;
	return cma_attach(id, &source);
}

/* An id that was bound to no device stays so unless this succeeds. */
static int try_peer(struct cma_id *id, const void **neighbour)
{
	struct cma_host peer = cma_addr_host(cma_destination(id));
	bool loopback = cma_gid_is_loopback(&peer.gid), attached = id->port;
	int error = attached ? 0 : attach_towards(id, &peer);

	if (error)
		return error;
	id->peer_gid = loopback ? id->gid : peer.gid;
	error = id->port->link->find_peer(id, neighbour);
	if (attached)
		return error;

	if (error)
		cma_detach(id);
	else if (cma_gid_is_any(&id->binding.host.gid))
		cma_addr_set_host(cma_source(id), loopback ? &peer.gid : &id->ip,
				  cma_dev_addr(id)->bound_dev_if);
	return error;
}

static int find_peer(struct cma_id *id)
{
	const void *neighbour = NULL;
	int error = try_peer(id, &neighbour);

	if (error != -EAGAIN || neighbour == id->neighbour)
		return error;
	/* Its answer may have come before we began to wait. */
	cma_await_neighbour(id, neighbour);
	cma_kick(id);
	return error;
}

void cma_query_timeout(struct timer_list *timer)
{
	cma_kick(container_of(timer, struct cma_id, timer));
}

void cma_stop_query(struct cma_id *id)
{
	timer_delete_sync(&id->timer);
	cma_await_neighbour(id, NULL);
	ib_sa_cancel_query(id->query_id, id->query);
}

static void publish_path(struct cma_id *id)
{
	id->paths->service_id = rdma_get_service_id(&id->public, cma_destination(id));
	id->public.route.path_rec = id->paths;
	id->public.route.num_pri_alt_paths = 1;
}

static bool finish_route_query(struct cma_id *id, struct rdma_cm_event *event)
{
	/* Pairs with the release that follows the administrator's answer. */
	int outcome = smp_load_acquire(&id->outcome);

	if (outcome == -EAGAIN)
		return false;
	if (!outcome)
		publish_path(id);
	cma_step(id, outcome ? CMA_ROUTE_FAILED : CMA_ROUTE_FOUND);
	event->event = outcome ? RDMA_CM_EVENT_ROUTE_ERROR : RDMA_CM_EVENT_ROUTE_RESOLVED;
	event->status = outcome;
	return true;
}

/* Returns whether a query has ended, with @event. */
bool cma_finish_query(struct cma_id *id, struct rdma_cm_event *event)
{
	if (cma_can_step(id, CMA_ROUTE_FOUND))
		return finish_route_query(id, event);
	if (!cma_can_step(id, CMA_ADDR_FOUND))
		return false;

	if (id->outcome == -EAGAIN)
		id->outcome = find_peer(id);
	if (id->outcome == -EAGAIN && timer_pending(&id->timer))
		return false;
	cma_stop_query(id);
	cma_step(id, id->outcome ? CMA_ADDR_FAILED : CMA_ADDR_FOUND);
	event->event = id->outcome ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED;
	event->status = id->outcome == -EAGAIN ? -ETIMEDOUT : id->outcome;
	return true;
}

/* An id that is bound already keeps its address. */
static int bind_for(struct cma_id *id, const struct sockaddr *source, const struct sockaddr *peer)
{
	struct sockaddr_storage any = { .ss_family = peer->sa_family };

	if (cma_can_step(id, CMA_RESOLVE_ADDR))
		return id->binding.family == peer->sa_family ? 0 : -EINVAL;
	if (source && source->sa_family) {
		if (source->sa_family != peer->sa_family)
			return ibc_cma_addr_size(source) ? -EINVAL : -EAFNOSUPPORT;
		return cma_bind(id, source, peer);
	}
	if (peer->sa_family == AF_IB)
		((struct sockaddr_ib *)&any)->sib_pkey = ((struct sockaddr_ib *)peer)->sib_pkey;
	return cma_bind(id, (struct sockaddr *)&any, peer);
}

static int start_addr_query(struct cma_id *id, const struct sockaddr *source,
			    const struct sockaddr *destination, unsigned long timeout_ms)
{
	int error = bind_for(id, source, destination);
	const struct cma_host *own = &id->binding.host;
	struct cma_host peer;

	if (error)
		return error;
	memmove(cma_destination(id), destination, ibc_cma_addr_size(destination));
	peer = cma_addr_host(destination);
	/* As for a socket, the wildcard means ourselves. */
	if (cma_gid_is_any(&peer.gid) && cma_gid_is_any(&own->gid))
		cma_addr_set_loopback(cma_destination(id));
	else if (cma_gid_is_any(&peer.gid))
		cma_addr_set_host(cma_destination(id), &own->gid, own->scope);

	/* Programs expect to hear of a missing route at once, and of a missing adapter later. */
	id->outcome = find_peer(id);
	if (id->outcome && id->outcome != -EAGAIN && id->outcome != -ENODEV)
		return id->outcome;
	if (id->outcome == -EAGAIN)
		mod_timer(&id->timer, jiffies + msecs_to_jiffies(min(timeout_ms, 1UL * INT_MAX)));
	cma_step(id, CMA_RESOLVE_ADDR);
	return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *public, struct sockaddr *src_addr,
		      const struct sockaddr *dst_addr, unsigned long timeout_ms)
{
	struct cma_id *id = to_cma_id(public);

	mutex_lock(&id->lock);
	return cma_end_call(id, start_addr_query(id, src_addr, dst_addr, timeout_ms));
}
EXPORT_SYMBOL(rdma_resolve_addr);

int rdma_resolve_route(struct rdma_cm_id *public, unsigned long timeout_ms)
{
	struct cma_id *id = to_cma_id(public);
	int error = -EINVAL;

	mutex_lock(&id->lock);
	if (timeout_ms && cma_can_step(id, CMA_RESOLVE_ROUTE))
		error = id->port->link->find_path(id, timeout_ms);
	if (!error)
		cma_step(id, CMA_RESOLVE_ROUTE);
	return cma_end_call(id, error);
}
EXPORT_SYMBOL(rdma_resolve_route);

int rdma_set_ib_path(struct rdma_cm_id *public, struct sa_path_rec *path_rec)
{
	struct cma_id *id = to_cma_id(public);
	int error;

	guard(mutex)(&id->lock);
	if (!cma_can_step(id, CMA_SET_ROUTE))
		return -EINVAL;
	id->paths[0] = *path_rec;
	error = id->port->link->adopt_path(id, id->paths);
	if (error)
		return error;
	publish_path(id);
	cma_step(id, CMA_SET_ROUTE);
	return 0;
}
EXPORT_SYMBOL(rdma_set_ib_path);
