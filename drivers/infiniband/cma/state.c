// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of an id. The steps of a connection itself are the CM's. */

#include "state.h"
#include "trace.h"

static const struct {
	unsigned long from;
	enum ibc_cm_state to;
} cma_rules[CMA_INPUTS] = {
	[CMA_BIND] =		{ CMA_IN(IDLE),			IBC_CM_ADDR_BOUND },
	[CMA_LISTEN] =		{ CMA_IN(ADDR_BOUND),		IBC_CM_LISTEN },
	[CMA_RESOLVE_ADDR] =	{ CMA_IN(ADDR_BOUND),		IBC_CM_ADDR_QUERY },
	[CMA_ADDR_FOUND] =	{ CMA_IN(ADDR_QUERY),		IBC_CM_ADDR_RESOLVED },
	[CMA_ADDR_FAILED] =	{ CMA_IN(ADDR_QUERY),		IBC_CM_ADDR_BOUND },
	[CMA_RESOLVE_ROUTE] =	{ CMA_IN(ADDR_RESOLVED),	IBC_CM_ROUTE_QUERY },
	[CMA_ROUTE_FOUND] =	{ CMA_IN(ROUTE_QUERY),		IBC_CM_ROUTE_RESOLVED },
	[CMA_ROUTE_FAILED] =	{ CMA_IN(ROUTE_QUERY),		IBC_CM_ADDR_RESOLVED },
	[CMA_SET_ROUTE] =	{ CMA_IN(ADDR_RESOLVED),	IBC_CM_ROUTE_RESOLVED },
	[CMA_CONNECT] =		{ CMA_IN(ROUTE_RESOLVED),	IBC_CM_CONNECT },
	[CMA_REQUEST] =		{ CMA_IN(IDLE),			IBC_CM_CONNECT },
	[CMA_DISCONNECTED] =	{ CMA_IN(CONNECT),		IBC_CM_DISCONNECT },
	[CMA_REMOVE] =		{ CMA_ALIVE,			IBC_CM_DEVICE_REMOVAL },
	[CMA_DESTROY] =		{ ~CMA_IN(DESTROYING),		IBC_CM_DESTROYING },
};

bool cma_can_step(const struct cma_id *id, enum cma_input input)
{
	return cma_is_in(id, cma_rules[input].from);
}

bool cma_step(struct cma_id *id, enum cma_input input)
{
	if (!cma_can_step(id, input))
		return false;
	trace_rdma_cm_step(id, cma_rules[input].to);
	WRITE_ONCE(id->state, cma_rules[input].to);
	return true;
}
