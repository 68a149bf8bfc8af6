/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_cm

#if !defined(CMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CMA_TRACE_H

#include <linux/tracepoint.h>

#include "cm/trace_names.h"
#include "cma/cma.h"

#define CMA_TRACE_STATES(X) \
	X(IBC_CM_, IDLE) X(IBC_CM_, ADDR_BOUND) X(IBC_CM_, LISTEN) X(IBC_CM_, ADDR_QUERY) \
	X(IBC_CM_, ADDR_RESOLVED) X(IBC_CM_, ROUTE_QUERY) X(IBC_CM_, ROUTE_RESOLVED) \
	X(IBC_CM_, CONNECT) X(IBC_CM_, DISCONNECT) X(IBC_CM_, DEVICE_REMOVAL) \
	X(IBC_CM_, DESTROYING)

CMA_TRACE_STATES(TRACE_VALUE)

TRACE_EVENT(rdma_cm_step,
	TP_PROTO(const struct cma_id *id, enum ibc_cm_state next),
	TP_ARGS(id, next),
	TP_STRUCT__entry(
		__field(u32, id)
		__array(u8, source, sizeof(struct sockaddr_in6))
		__array(u8, destination, sizeof(struct sockaddr_in6))
		__field(u8, state)
		__field(u8, next)
	),
	TP_fast_assign(
		__entry->id = id->serial;
		cma_addr_to_ip(__entry->source, &id->public.route.addr.src_addr);
		cma_addr_to_ip(__entry->destination, &id->public.route.addr.dst_addr);
		__entry->state = id->state;
		__entry->next = next;
	),
	TP_printk("id=%u src=%pISpc dst=%pISpc %s -> %s",
		  __entry->id, __entry->source, __entry->destination,
		  TRACE_NAME_OF(__entry->state, CMA_TRACE_STATES),
		  TRACE_NAME_OF(__entry->next, CMA_TRACE_STATES))
);

TRACE_EVENT(rdma_cm_event,
	TP_PROTO(const struct cma_id *id, const struct rdma_cm_event *event),
	TP_ARGS(id, event),
	TP_STRUCT__entry(
		__field(u32, id)
		__field(u32, qpn)
		__array(char, event, 24)
		__field(int, status)
	),
	TP_fast_assign(
		__entry->id = id->serial;
		__entry->qpn = READ_ONCE(id->qp_num);
		strscpy_pad(__entry->event, rdma_event_msg(event->event), sizeof(__entry->event));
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
