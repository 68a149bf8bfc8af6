// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#define CREATE_TRACE_POINTS
#include "trace.h"

#define STATE(name) \
	[IB_CM_##name] = #name
#define INPUT(name) \
	[CM_##name] = #name

static const char *const state_names[] = {
	STATE(IDLE), STATE(LISTEN), STATE(REQ_SENT), STATE(REQ_RCVD), STATE(MRA_REQ_SENT),
	STATE(MRA_REQ_RCVD), STATE(REP_SENT), STATE(REP_RCVD), STATE(MRA_REP_SENT),
	STATE(MRA_REP_RCVD), STATE(ESTABLISHED), STATE(DREQ_SENT), STATE(DREQ_RCVD),
	STATE(TIMEWAIT), STATE(SIDR_REQ_SENT), STATE(SIDR_REQ_RCVD),
};

/* The last is for a message that means nothing to its connection. */
static const char *const input_names[] = {
	INPUT(LISTEN), INPUT(SEND_REQ), INPUT(SEND_REP), INPUT(SEND_RTU), INPUT(SEND_MRA),
	INPUT(HOLD_MRA), INPUT(SEND_REJ), INPUT(SEND_DREQ), INPUT(SEND_DREP), INPUT(SEND_SIDR_REQ),
	INPUT(SEND_SIDR_REP), INPUT(SEND_LAP), INPUT(SEND_APR), INPUT(COMM_EST), INPUT(PATH_MIG),
	INPUT(CLOSE), INPUT(ABANDON), INPUT(NEW_REQ), INPUT(NEW_SIDR_REQ), INPUT(NEW_DREQ),
	INPUT(GOT_REQ), INPUT(GOT_REP), INPUT(GOT_STALE_REP), INPUT(GOT_RTU), INPUT(GOT_MRA_OF_REQ),
	INPUT(GOT_MRA_OF_REP), INPUT(GOT_REJ), INPUT(GOT_STALE_REJ), INPUT(GOT_DREQ),
	INPUT(GOT_DREP), INPUT(GOT_LAP), INPUT(GOT_LAP_AGAIN), INPUT(GOT_MRA_OF_LAP),
	INPUT(GOT_APR), INPUT(GOT_SIDR_REP), INPUT(TIMEOUT),
	[CM_INPUTS] = "GOT_OTHER",
};

void cm_trace_state(char *name, enum ib_cm_state state)
{
	strscpy_pad(name, state_names[state], CM_TRACE_NAME_SIZE);
}

void cm_trace_input(char *name, enum cm_input input)
{
	strscpy_pad(name, input_names[input], CM_TRACE_NAME_SIZE);
}
