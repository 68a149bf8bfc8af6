/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_cm

#if !defined(CM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CM_TRACE_H

#include <linux/tracepoint.h>

#include "cm/state.h"

#define CM_TRACE_NAME_SIZE	20

void cm_trace_state(char *name, enum ib_cm_state state);
void cm_trace_input(char *name, enum cm_input input);

DECLARE_EVENT_CLASS(ib_cm_input,
	TP_PROTO(const struct cm_conn *conn, enum cm_input input, enum ib_cm_state next),
	TP_ARGS(conn, input, next),
	TP_STRUCT__entry(
		__array(char, device, IB_DEVICE_NAME_MAX)
		__field(u32, local_id)
		__field(u32, remote_id)
		__field(u32, qpn)
		__array(char, input, CM_TRACE_NAME_SIZE)
		__array(char, state, CM_TRACE_NAME_SIZE)
		__array(char, next, CM_TRACE_NAME_SIZE)
	),
	TP_fast_assign(
		memcpy(__entry->device, conn->id.device->name, IB_DEVICE_NAME_MAX);
		__entry->local_id = be32_to_cpu(conn->id.local_id);
		__entry->remote_id = be32_to_cpu(conn->id.remote_id);
		__entry->qpn = conn->terms.local_qpn;
		cm_trace_input(__entry->input, input);
		cm_trace_state(__entry->state, conn->id.state);
		cm_trace_state(__entry->next, next);
	),
	TP_printk("%s local_id=%08x remote_id=%08x qpn=%u %s: %s -> %s",
		  __entry->device, __entry->local_id, __entry->remote_id, __entry->qpn,
		  __entry->input, __entry->state, __entry->next)
);

DEFINE_EVENT(ib_cm_input, ib_cm_step,
	TP_PROTO(const struct cm_conn *conn, enum cm_input input, enum ib_cm_state next),
	TP_ARGS(conn, input, next)
);

/* The state has no rule for the input. */
DEFINE_EVENT(ib_cm_input, ib_cm_refuse,
	TP_PROTO(const struct cm_conn *conn, enum cm_input input, enum ib_cm_state next),
	TP_ARGS(conn, input, next)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH cm
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
