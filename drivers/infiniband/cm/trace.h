/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_cm

#if !defined(CM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CM_TRACE_H

#include <linux/tracepoint.h>

#include "cm/state.h"

#define CM_TRACE_STATES(X) \
	X(IB_CM_, IDLE) X(IB_CM_, LISTEN) X(IB_CM_, REQ_SENT) X(IB_CM_, REQ_RCVD) \
	X(IB_CM_, MRA_REQ_SENT) X(IB_CM_, MRA_REQ_RCVD) X(IB_CM_, REP_SENT) X(IB_CM_, REP_RCVD) \
	X(IB_CM_, MRA_REP_SENT) X(IB_CM_, MRA_REP_RCVD) X(IB_CM_, ESTABLISHED) \
	X(IB_CM_, DREQ_SENT) X(IB_CM_, DREQ_RCVD) X(IB_CM_, TIMEWAIT) X(IB_CM_, SIDR_REQ_SENT) \
	X(IB_CM_, SIDR_REQ_RCVD)

#define CM_TRACE_INPUTS(X) \
	X(CM_, LISTEN) X(CM_, SEND_REQ) X(CM_, SEND_REP) X(CM_, SEND_RTU) X(CM_, SEND_MRA) \
	X(CM_, HOLD_MRA) X(CM_, SEND_REJ) X(CM_, SEND_DREQ) X(CM_, SEND_DREP) \
	X(CM_, SEND_SIDR_REQ) X(CM_, SEND_SIDR_REP) X(CM_, COMM_EST) X(CM_, PATH_MIG) \
	X(CM_, CLOSE) X(CM_, ABANDON) X(CM_, NEW_REQ) X(CM_, NEW_SIDR_REQ) X(CM_, NEW_DREQ) \
	X(CM_, GOT_REQ) X(CM_, GOT_REP) X(CM_, GOT_STALE_REP) X(CM_, GOT_RTU) \
	X(CM_, GOT_MRA_OF_REQ) X(CM_, GOT_MRA_OF_REP) X(CM_, GOT_REJ) X(CM_, GOT_STALE_REJ) \
	X(CM_, GOT_DREQ) X(CM_, GOT_DREP) X(CM_, GOT_LAP) X(CM_, GOT_SIDR_REP) X(CM_, TIMEOUT)

#include "cm/trace_names.h"

CM_TRACE_STATES(TRACE_VALUE)
CM_TRACE_INPUTS(TRACE_VALUE)

DECLARE_EVENT_CLASS(ib_cm_input,
	TP_PROTO(const struct cm_conn *conn, enum cm_input input, enum ib_cm_state next),
	TP_ARGS(conn, input, next),
	TP_STRUCT__entry(
		__array(char, device, IB_DEVICE_NAME_MAX)
		__field(u32, local_id)
		__field(u32, remote_id)
		__field(u32, qpn)
		__field(u8, input)
		__field(u8, state)
		__field(u8, next)
	),
	TP_fast_assign(
		memcpy(__entry->device, conn->id.device->name, IB_DEVICE_NAME_MAX);
		__entry->local_id = be32_to_cpu(conn->id.local_id);
		__entry->remote_id = be32_to_cpu(conn->id.remote_id);
		__entry->qpn = conn->terms.local_qpn;
		__entry->input = input;
		__entry->state = conn->id.state;
		__entry->next = next;
	),
	TP_printk("%s local_id=%08x remote_id=%08x qpn=%u %s: %s -> %s",
		  __entry->device, __entry->local_id, __entry->remote_id, __entry->qpn,
		  TRACE_NAME_OF(__entry->input, CM_TRACE_INPUTS),
		  TRACE_NAME_OF(__entry->state, CM_TRACE_STATES),
		  TRACE_NAME_OF(__entry->next, CM_TRACE_STATES))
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
