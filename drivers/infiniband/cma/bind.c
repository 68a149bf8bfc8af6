// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Giving an id its own address and port. */

#include <net/addrconf.h>
#include <net/route.h>

#include "state.h"

static bool is_local(struct net *net, const union ib_gid *gid)
{
	if (cma_gid_is_ipv4(gid))
		return inet_addr_type(net, cma_in6(gid)->s6_addr32[3]) == RTN_LOCAL;
	return IS_ENABLED(CONFIG_IPV6) && ipv6_chk_addr(net, cma_in6(gid), NULL, 0);
}

static int attach_for_binding(struct cma_id *id, const struct cma_host *host, sa_family_t family)
{
	int error;

	if (cma_gid_is_any(&host->gid))
		return 0;
	if (family == AF_INET6 && cma_gid_is_link_local(&host->gid) && !host->scope)
		return -EINVAL;
	error = cma_attach(id, host);
	if (error != -ENODEV)
		return error;
	/* Unless an adapter has that very address, each can loop back. */
	if (cma_gid_is_loopback(&host->gid))
		return 0;
	return family == AF_IB || is_local(cma_net(id), &host->gid) ? -ENODEV : -EADDRNOTAVAIL;
}

static bool is_one_family(struct cma_id *id, sa_family_t family)
{
	if (id->afonly != CMA_UNSET)
		return id->afonly;
#if IS_ENABLED(CONFIG_IPV6)
	if (family == AF_INET6)
		return cma_net(id)->ipv6.sysctl.bindv6only;
#endif
	return family == AF_INET;
}

/* @peer is null unless the id is bound in order to connect. */
int cma_bind(struct cma_id *id, const struct sockaddr *addr, const struct sockaddr *peer)
{
	struct cma_binding *binding = &id->binding;
	size_t size = ibc_cma_addr_size(addr);
	int error;

	if (!size)
		return -EAFNOSUPPORT;
	if (!cma_can_step(id, CMA_BIND))
		return -EINVAL;

	binding->key.net = cma_net(id);
	binding->key.space = cma_addr_space(addr, id->public.ps);
	binding->key.port = cma_addr_port(addr);
	binding->family = addr->sa_family;
	binding->host = cma_addr_host(addr);
	binding->one_family = is_one_family(id, addr->sa_family);
	binding->peer_gid = peer ? cma_addr_host(peer).gid : zgid;
	binding->peer_port = peer ? cma_addr_port(peer) : 0;
	if (!binding->key.space)
		return -EPROTONOSUPPORT;

	error = attach_for_binding(id, &binding->host, addr->sa_family) ?:
		cma_binding_claim(binding);
	if (error) {
		if (id->port)
			cma_detach(id);
		return error;
	}

	memmove(cma_source(id), addr, size);
	cma_addr_set_port(cma_source(id), binding->key.space, binding->key.port);
	cma_destination(id)->sa_family = addr->sa_family;
	cma_step(id, CMA_BIND);
	return 0;
}

int rdma_bind_addr(struct rdma_cm_id *public, struct sockaddr *addr)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	return cma_bind(id, addr, NULL);
}
EXPORT_SYMBOL(rdma_bind_addr);

int rdma_set_reuseaddr(struct rdma_cm_id *public, int reuse)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	/* Others may have joined a bound id because it was reusable. */
	if (!cma_is_in(id, reuse ? ~CMA_IN(LISTEN) : CMA_IN(IDLE)))
		return -EINVAL;
	cma_binding_set_reusable(&id->binding, reuse);
	return 0;
}
EXPORT_SYMBOL(rdma_set_reuseaddr);

int rdma_set_afonly(struct rdma_cm_id *public, int afonly)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	if (!cma_is_in(id, CMA_IN(IDLE) | CMA_IN(ADDR_BOUND)))
		return -EINVAL;
	id->afonly = !!afonly;
	cma_binding_set_one_family(&id->binding, afonly);
	return 0;
}
EXPORT_SYMBOL(rdma_set_afonly);
