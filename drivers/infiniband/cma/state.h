/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CMA_STATE_H
#define CMA_STATE_H

#include "cma.h"

enum cma_input {
	CMA_BIND,
	CMA_LISTEN,
	CMA_RESOLVE_ADDR,
	CMA_ADDR_FOUND,
	CMA_ADDR_FAILED,
	CMA_RESOLVE_ROUTE,
	CMA_ROUTE_FOUND,
	CMA_ROUTE_FAILED,
	CMA_SET_ROUTE,
	CMA_CONNECT,
	CMA_REQUEST,
	CMA_DISCONNECTED,
	CMA_REMOVE,
	CMA_DESTROY,
	CMA_INPUTS
};

#define CMA_IN(state)	BIT(IBC_CM_##state)
/* The states in which the owner still gets events. */
#define CMA_ALIVE	(~(CMA_IN(DEVICE_REMOVAL) | CMA_IN(DESTROYING)))

static inline bool cma_is_in(const struct cma_id *id, unsigned long states)
{
	lockdep_assert_held(&id->lock);
	return BIT(id->state) & states;
}

bool cma_can_step(const struct cma_id *id, enum cma_input input);
/* Returns false, and changes nothing, if the state does not allow @input. */
bool cma_step(struct cma_id *id, enum cma_input input);

#endif
