/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM softhca

#if !defined(SHCA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SHCA_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

/* Posting makes no call, so these two fire when the adapter first reads a request. */
TRACE_EVENT(softhca_post_send,
	    TP_PROTO(const struct ib_device *device, u32 qpn, u64 wr_id, u32 opcode, u32 flags,
		     u32 length, u32 psn),
	    TP_ARGS(device, qpn, wr_id, opcode, flags, length, psn),
	    TP_STRUCT__entry(__array(char, device, IB_DEVICE_NAME_MAX)
			     __field(u64, wr_id)
			     __field(u32, qpn)
			     __field(u32, opcode)
			     __field(u32, flags)
			     __field(u32, length)
			     __field(u32, psn)),
	    TP_fast_assign(strscpy_pad(__entry->device, device->name, IB_DEVICE_NAME_MAX);
			   __entry->wr_id = wr_id;
			   __entry->qpn = qpn;
			   __entry->opcode = opcode;
			   __entry->flags = flags;
			   __entry->length = length;
			   __entry->psn = psn;),
	    TP_printk("device=%s qpn=%u wr_id=%#llx opcode=%u flags=%#x length=%u psn=%u",
		      __entry->device, __entry->qpn, __entry->wr_id, __entry->opcode,
		      __entry->flags, __entry->length, __entry->psn));

TRACE_EVENT(softhca_post_recv,
	    TP_PROTO(const struct ib_device *device, u32 qpn, u64 wr_id, u32 length),
	    TP_ARGS(device, qpn, wr_id, length),
	    TP_STRUCT__entry(__array(char, device, IB_DEVICE_NAME_MAX)
			     __field(u64, wr_id)
			     __field(u32, qpn)
			     __field(u32, length)),
	    TP_fast_assign(strscpy_pad(__entry->device, device->name, IB_DEVICE_NAME_MAX);
			   __entry->wr_id = wr_id;
			   __entry->qpn = qpn;
			   __entry->length = length;),
	    TP_printk("device=%s qpn=%u wr_id=%#llx length=%u",
		      __entry->device, __entry->qpn, __entry->wr_id, __entry->length));

TRACE_EVENT(softhca_completion,
	    TP_PROTO(const struct ib_device *device, u32 qpn, const struct ib_wc *wc),
	    TP_ARGS(device, qpn, wc),
	    TP_STRUCT__entry(__array(char, device, IB_DEVICE_NAME_MAX)
			     __field(u64, wr_id)
			     __field(u32, qpn)
			     __field(u32, opcode)
			     __field(u32, status)
			     __field(u32, length)),
	    TP_fast_assign(strscpy_pad(__entry->device, device->name, IB_DEVICE_NAME_MAX);
			   __entry->wr_id = wc->wr_id;
			   __entry->qpn = qpn;
			   __entry->opcode = wc->opcode;
			   __entry->status = wc->status;
			   __entry->length = wc->byte_len;),
	    TP_printk("device=%s qpn=%u wr_id=%#llx opcode=%u status=%u length=%u",
		      __entry->device, __entry->qpn, __entry->wr_id, __entry->opcode,
		      __entry->status, __entry->length));

TRACE_EVENT(softhca_drop,
	    TP_PROTO(const struct ib_device *device, const char *counter, u32 packets),
	    TP_ARGS(device, counter, packets),
	    TP_STRUCT__entry(__array(char, device, IB_DEVICE_NAME_MAX)
			     __array(char, counter, 32)
			     __field(u32, packets)),
	    TP_fast_assign(strscpy_pad(__entry->device, device->name, IB_DEVICE_NAME_MAX);
			   strscpy_pad(__entry->counter, counter, sizeof(__entry->counter));
			   __entry->packets = packets;),
	    TP_printk("device=%s counter=%s packets=%u",
		      __entry->device, __entry->counter, __entry->packets));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH softhca
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
