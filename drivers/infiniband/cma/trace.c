// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#define CREATE_TRACE_POINTS
#include "trace.h"

#define STATE(name) \
	[IBC_CM_##name] = #name

static const char *const state_names[] = {
	STATE(IDLE), STATE(ADDR_BOUND), STATE(LISTEN), STATE(ADDR_QUERY), STATE(ADDR_RESOLVED),
	STATE(ROUTE_QUERY), STATE(ROUTE_RESOLVED), STATE(CONNECT), STATE(DISCONNECT),
	STATE(DEVICE_REMOVAL), STATE(DESTROYING),
};

void cma_trace_state(char *name, enum ibc_cm_state state)
{
	strscpy_pad(name, state_names[state], CMA_TRACE_NAME_SIZE);
}

/* The kernel prints no AF_IB address, but a GID reads as an IPv6 one. */
void cma_trace_address(void *to, const struct sockaddr_storage *from)
{
	struct cma_host host = cma_addr_host((const struct sockaddr *)from);
	struct sockaddr_storage ip = {};

	ip.ss_family = from->ss_family == AF_INET ? AF_INET : AF_INET6;
	cma_addr_set_host((struct sockaddr *)&ip, &host.gid, host.scope);
	cma_addr_set_port((struct sockaddr *)&ip, 0, cma_addr_port((const struct sockaddr *)from));
	memcpy(to, &ip, sizeof(struct sockaddr_in6));
}
