/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_cm

#if !defined(CMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CMA_TRACE_H

#include <linux/tracepoint.h>

#include "cma/cma.h"

#define CMA_TRACE_NAME_SIZE	24

void cma_trace_state(char *name, enum ibc_cm_state state);
/* Writes a struct sockaddr_in6, or a sockaddr_in in its place. */
void cma_trace_address(void *to, const struct sockaddr_storage *from);

TRACE_EVENT(rdma_cm_step,
	TP_PROTO(const struct cma_id *id, enum ibc_cm_state next),
	TP_ARGS(id, next),
	TP_STRUCT__entry(
		__field(u32, id)
		__array(u8, source, sizeof(struct sockaddr_in6))
		__array(u8, destination, sizeof(struct sockaddr_in6))
		__array(char, state, CMA_TRACE_NAME_SIZE)
		__array(char, next, CMA_TRACE_NAME_SIZE)
	),
	TP_fast_assign(
		__entry->id = id->serial;
		cma_trace_address(__entry->source, &id->public.route.addr.src_addr);
		cma_trace_address(__entry->destination, &id->public.route.addr.dst_addr);
		cma_trace_state(__entry->state, id->state);
		cma_trace_state(__entry->next, next);
	),
	TP_printk("id=%u src=%pISpc dst=%pISpc %s -> %s",
		  __entry->id, __entry->source, __entry->destination, __entry->state,
		  __entry->next)
);

TRACE_EVENT(rdma_cm_event,
	TP_PROTO(const struct cma_id *id, const struct rdma_cm_event *event),
	TP_ARGS(id, event),
	TP_STRUCT__entry(
		__field(u32, id)
		__field(u32, qpn)
		__array(char, event, CMA_TRACE_NAME_SIZE)
		__field(int, status)
	),
	TP_fast_assign(
		__entry->id = id->serial;
		__entry->qpn = READ_ONCE(id->qp_num);
		strscpy_pad(__entry->event, rdma_event_msg(event->event), CMA_TRACE_NAME_SIZE);
		__entry->status = event->status;
	),
	TP_printk("id=%u qpn=%u %s, status %d",
		  __entry->id, __entry->qpn, __entry->event, __entry->status)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH cma
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
