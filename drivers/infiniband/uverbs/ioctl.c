// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ioctl() door. A method is a command of the table together with a map,
 * which says where in the request or the response each attribute belongs.
 */

#include <linux/nospec.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "command.h"

/* The core's attributes are numbered from 0, and we file the driver's two after them. */
enum {
	CORE_SLOTS = 16,
	DRIVER_IN_SLOT = CORE_SLOTS,
	DRIVER_OUT_SLOT,
	SLOTS
};

enum form {
	UNKNOWN,
	/* Of 4 or 8 bytes; must fit its field. */
	NUMBER_IN,
	BYTES_IN,
	/* Or a file descriptor. One that is left out reads as UVERBS_NONE. */
	HANDLE_IN,
	BUFFER_IN,

	HANDLE_OUT,
	BYTES_OUT,
	/* The handler writes to it. */
	BUFFER_OUT,
};

struct slot {
	u8 form;
	bool optional;
	/* The field in struct uverbs_call; for a buffer, the ib_udata. */
	u16 offset, size;
	/* Bits that a number must not have. */
	u32 refused;
};

struct method {
	u16 row;
	const struct slot *slots;
	/* Completes a request that the map alone cannot express. */
	int (*adjust)(union uverbs_request *request);
	bool no_driver_data;
};

struct arguments {
	unsigned long present;
	struct argument {
		struct ib_uverbs_attr __user *user;
		u64 data;
		u16 length, flags;
	} slots[SLOTS];
};

#define FIELD(form_, member, ...) {						\
	.form = form_, .offset = offsetof(struct uverbs_call, member),		\
	.size = sizeof_field(struct uverbs_call, member), __VA_ARGS__		\
}

/* The five members of struct ib_uverbs_qp_cap, beginning with this one. */
#define QP_CAPS(form_, member) {						\
	.form = form_, .offset = offsetof(struct uverbs_call, member),		\
	.size = sizeof(struct ib_uverbs_qp_cap)					\
}

#define OPTIONAL	.optional = true
#define EVENT_FD	FIELD(HANDLE_IN, event_fd, OPTIONAL)
#define ATTR(name)	UVERBS_ATTR_##name

static const struct slot driver_slots[] = {
	FIELD(BUFFER_IN, bundle.driver_udata, OPTIONAL),
	FIELD(BUFFER_OUT, bundle.driver_udata, OPTIONAL),
};

static const struct slot invoke_write[CORE_SLOTS] = {
	[ATTR(CORE_IN)] = FIELD(BUFFER_IN, buffers, OPTIONAL),
	[ATTR(CORE_OUT)] = FIELD(BUFFER_OUT, buffers, OPTIONAL),
	[ATTR(WRITE_CMD)] = FIELD(NUMBER_IN, number),
};

static const struct slot get_context[CORE_SLOTS] = {
	[ATTR(GET_CONTEXT_NUM_COMP_VECTORS)] =
		FIELD(BYTES_OUT, response.get_context.legacy.num_comp_vectors, OPTIONAL),
	[ATTR(GET_CONTEXT_CORE_SUPPORT)] =
		FIELD(BYTES_OUT, response.get_context.core_support, OPTIONAL),
};

static const struct slot query_context[CORE_SLOTS] = {
	[ATTR(QUERY_CONTEXT_NUM_COMP_VECTORS)] =
		FIELD(BYTES_OUT, response.get_context.legacy.num_comp_vectors, OPTIONAL),
	[ATTR(QUERY_CONTEXT_CORE_SUPPORT)] =
		FIELD(BYTES_OUT, response.get_context.core_support, OPTIONAL),
};

static const struct slot open_async_queue[CORE_SLOTS] = {
	[ATTR(ASYNC_EVENT_ALLOC_FD_HANDLE)] = FIELD(HANDLE_OUT, response.number),
};

static const struct slot query_port[CORE_SLOTS] = {
	[ATTR(QUERY_PORT_PORT_NUM)] = FIELD(NUMBER_IN, request.query_port.port_num),
	[ATTR(QUERY_PORT_RESP)] = FIELD(BYTES_OUT, response.query_port),
};

static const struct slot query_gid_entry[CORE_SLOTS] = {
	[ATTR(QUERY_GID_ENTRY_PORT)] = FIELD(NUMBER_IN, request.query_gid.port),
	[ATTR(QUERY_GID_ENTRY_GID_INDEX)] = FIELD(NUMBER_IN, request.query_gid.index),
	[ATTR(QUERY_GID_ENTRY_FLAGS)] = FIELD(NUMBER_IN, request.query_gid.flags, .refused = ~0),
	[ATTR(QUERY_GID_ENTRY_RESP_ENTRY)] = FIELD(BYTES_OUT, response.gid_entry),
};

static const struct slot query_gid_table[CORE_SLOTS] = {
	[ATTR(QUERY_GID_TABLE_ENTRY_SIZE)] = FIELD(NUMBER_IN, request.query_gid.entry_size),
	[ATTR(QUERY_GID_TABLE_FLAGS)] =
		FIELD(NUMBER_IN, request.query_gid.flags, OPTIONAL, .refused = ~0),
	[ATTR(QUERY_GID_TABLE_RESP_ENTRIES)] = FIELD(BUFFER_OUT, buffers),
	[ATTR(QUERY_GID_TABLE_RESP_NUM_ENTRIES)] = FIELD(BYTES_OUT, response.gid_count),
};

static const struct slot query_mr[CORE_SLOTS] = {
	[ATTR(QUERY_MR_HANDLE)] = FIELD(HANDLE_IN, request.handle),
	[ATTR(QUERY_MR_RESP_LKEY)] = FIELD(BYTES_OUT, response.query_mr.lkey),
	[ATTR(QUERY_MR_RESP_RKEY)] = FIELD(BYTES_OUT, response.query_mr.rkey),
	[ATTR(QUERY_MR_RESP_LENGTH)] = FIELD(BYTES_OUT, response.query_mr.length),
	[ATTR(QUERY_MR_RESP_IOVA)] = FIELD(BYTES_OUT, response.query_mr.iova, OPTIONAL),
};

static const struct slot advise_mr[CORE_SLOTS] = {
	[ATTR(ADVISE_MR_PD_HANDLE)] = FIELD(HANDLE_IN, request.advise_mr.pd_handle),
	[ATTR(ADVISE_MR_ADVICE)] = FIELD(NUMBER_IN, request.advise_mr.advice),
	[ATTR(ADVISE_MR_FLAGS)] = FIELD(NUMBER_IN, request.advise_mr.flags,
				      .refused = ~IB_UVERBS_ADVISE_MR_FLAG_FLUSH),
	[ATTR(ADVISE_MR_SGE_LIST)] = FIELD(BUFFER_IN, buffers),
};

static const struct slot alloc_dm[CORE_SLOTS] = {
	[ATTR(ALLOC_DM_LENGTH)] = FIELD(NUMBER_IN, request.alloc_dm.length),
	[ATTR(ALLOC_DM_ALIGNMENT)] = FIELD(NUMBER_IN, request.alloc_dm.alignment),
	[ATTR(ALLOC_DM_HANDLE)] = FIELD(HANDLE_OUT, response.number),
};

static const struct slot reg_dm_mr[CORE_SLOTS] = {
	[ATTR(REG_DM_MR_PD_HANDLE)] = FIELD(HANDLE_IN, request.reg_dm_mr.pd_handle),
	[ATTR(REG_DM_MR_DM_HANDLE)] = FIELD(HANDLE_IN, request.reg_dm_mr.dm_handle),
	[ATTR(REG_DM_MR_OFFSET)] = FIELD(NUMBER_IN, request.reg_dm_mr.attr.offset),
	[ATTR(REG_DM_MR_LENGTH)] = FIELD(NUMBER_IN, request.reg_dm_mr.attr.length),
	[ATTR(REG_DM_MR_ACCESS_FLAGS)] =
		FIELD(NUMBER_IN, request.reg_dm_mr.attr.access_flags, OPTIONAL),
	[ATTR(REG_DM_MR_HANDLE)] = FIELD(HANDLE_OUT, response.reg_mr.mr_handle),
	[ATTR(REG_DM_MR_RESP_LKEY)] = FIELD(BYTES_OUT, response.reg_mr.lkey),
	[ATTR(REG_DM_MR_RESP_RKEY)] = FIELD(BYTES_OUT, response.reg_mr.rkey),
};

static const struct slot create_cq[CORE_SLOTS] = {
	[ATTR(CREATE_CQ_CQE)] = FIELD(NUMBER_IN, request.create_cq.cqe),
	[ATTR(CREATE_CQ_USER_HANDLE)] = FIELD(NUMBER_IN, request.create_cq.user_handle),
	[ATTR(CREATE_CQ_COMP_CHANNEL)] = FIELD(HANDLE_IN, request.create_cq.comp_channel, OPTIONAL),
	[ATTR(CREATE_CQ_COMP_VECTOR)] = FIELD(NUMBER_IN, request.create_cq.comp_vector),
	[ATTR(CREATE_CQ_FLAGS)] = FIELD(NUMBER_IN, request.create_cq.flags, OPTIONAL,
				      .refused = ~(IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION |
						   IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN)),
	[ATTR(CREATE_CQ_EVENT_FD)] = EVENT_FD,
	[ATTR(CREATE_CQ_HANDLE)] = FIELD(HANDLE_OUT, response.create_cq.base.cq_handle),
	[ATTR(CREATE_CQ_RESP_CQE)] = FIELD(BYTES_OUT, response.create_cq.base.cqe),
};

static const struct slot create_qp[CORE_SLOTS] = {
	[ATTR(CREATE_QP_PD_HANDLE)] = FIELD(HANDLE_IN, request.create_qp.pd_handle, OPTIONAL),
	[ATTR(CREATE_QP_XRCD_HANDLE)] =
		FIELD(HANDLE_IN, request.create_qp_method.xrcd_handle, OPTIONAL),
	[ATTR(CREATE_QP_SRQ_HANDLE)] = FIELD(HANDLE_IN, request.create_qp.srq_handle, OPTIONAL),
	[ATTR(CREATE_QP_SEND_CQ_HANDLE)] =
		FIELD(HANDLE_IN, request.create_qp.send_cq_handle, OPTIONAL),
	[ATTR(CREATE_QP_RECV_CQ_HANDLE)] =
		FIELD(HANDLE_IN, request.create_qp.recv_cq_handle, OPTIONAL),
	[ATTR(CREATE_QP_IND_TABLE_HANDLE)] =
		FIELD(HANDLE_IN, request.create_qp.rwq_ind_tbl_handle, OPTIONAL),
	[ATTR(CREATE_QP_USER_HANDLE)] = FIELD(NUMBER_IN, request.create_qp.user_handle),
	[ATTR(CREATE_QP_CAP)] = QP_CAPS(BYTES_IN, request.create_qp.max_send_wr),
	[ATTR(CREATE_QP_TYPE)] = FIELD(NUMBER_IN, request.create_qp.qp_type),
	[ATTR(CREATE_QP_FLAGS)] = FIELD(NUMBER_IN, request.create_qp.create_flags, OPTIONAL),
	[ATTR(CREATE_QP_EVENT_FD)] = EVENT_FD,
	[ATTR(CREATE_QP_HANDLE)] = FIELD(HANDLE_OUT, response.create_qp.base.qp_handle),
	[ATTR(CREATE_QP_RESP_CAP)] = QP_CAPS(BYTES_OUT, response.create_qp.base.max_send_wr),
	[ATTR(CREATE_QP_RESP_QP_NUM)] = FIELD(BYTES_OUT, response.create_qp.base.qpn),
};

static int adjust_create_qp(union uverbs_request *request)
{
	struct ib_uverbs_ex_create_qp *qp = &request->create_qp;
	u32 xrcd_handle = request->create_qp_method.xrcd_handle;

	qp->is_srq = qp->srq_handle != UVERBS_NONE;
	if (qp->rwq_ind_tbl_handle != UVERBS_NONE)
		qp->comp_mask = IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
	qp->sq_sig_all = !!(qp->create_flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL);
	qp->create_flags &= ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL;

	if (qp->qp_type == IB_QPT_XRC_INI && qp->is_srq)
		return -EINVAL;
	if (qp->qp_type != IB_QPT_XRC_TGT)
		return xrcd_handle == UVERBS_NONE ? 0 : -EINVAL;
	if (qp->pd_handle != UVERBS_NONE || qp->send_cq_handle != UVERBS_NONE ||
	    qp->recv_cq_handle != UVERBS_NONE || qp->comp_mask)
		return -EINVAL;
	qp->pd_handle = xrcd_handle;
	return 0;
}

static const struct slot create_srq[CORE_SLOTS] = {
	[ATTR(CREATE_SRQ_PD_HANDLE)] = FIELD(HANDLE_IN, request.create_xsrq.pd_handle),
	[ATTR(CREATE_SRQ_XRCD_HANDLE)] =
		FIELD(HANDLE_IN, request.create_xsrq.xrcd_handle, OPTIONAL),
	[ATTR(CREATE_SRQ_CQ_HANDLE)] = FIELD(HANDLE_IN, request.create_xsrq.cq_handle, OPTIONAL),
	[ATTR(CREATE_SRQ_USER_HANDLE)] = FIELD(NUMBER_IN, request.create_xsrq.user_handle),
	[ATTR(CREATE_SRQ_MAX_WR)] = FIELD(NUMBER_IN, request.create_xsrq.max_wr),
	[ATTR(CREATE_SRQ_MAX_SGE)] = FIELD(NUMBER_IN, request.create_xsrq.max_sge),
	[ATTR(CREATE_SRQ_LIMIT)] = FIELD(NUMBER_IN, request.create_xsrq.srq_limit),
	[ATTR(CREATE_SRQ_TYPE)] = FIELD(NUMBER_IN, request.create_xsrq.srq_type),
	[ATTR(CREATE_SRQ_EVENT_FD)] = EVENT_FD,
	[ATTR(CREATE_SRQ_HANDLE)] = FIELD(HANDLE_OUT, response.create_srq.srq_handle),
	[ATTR(CREATE_SRQ_RESP_MAX_WR)] = FIELD(BYTES_OUT, response.create_srq.max_wr),
	[ATTR(CREATE_SRQ_RESP_MAX_SGE)] = FIELD(BYTES_OUT, response.create_srq.max_sge),
	[ATTR(CREATE_SRQ_RESP_SRQ_NUM)] = FIELD(BYTES_OUT, response.create_srq.srqn, OPTIONAL),
};

#define WQ_FLAGS (IB_WQ_FLAGS_CVLAN_STRIPPING | IB_WQ_FLAGS_SCATTER_FCS | \
		  IB_WQ_FLAGS_DELAY_DROP | IB_WQ_FLAGS_PCI_WRITE_END_PADDING)

static const struct slot create_wq[CORE_SLOTS] = {
	[ATTR(CREATE_WQ_PD_HANDLE)] = FIELD(HANDLE_IN, request.create_wq.pd_handle),
	[ATTR(CREATE_WQ_CQ_HANDLE)] = FIELD(HANDLE_IN, request.create_wq.cq_handle),
	[ATTR(CREATE_WQ_USER_HANDLE)] = FIELD(NUMBER_IN, request.create_wq.user_handle),
	[ATTR(CREATE_WQ_TYPE)] = FIELD(NUMBER_IN, request.create_wq.wq_type),
	[ATTR(CREATE_WQ_MAX_WR)] = FIELD(NUMBER_IN, request.create_wq.max_wr),
	[ATTR(CREATE_WQ_MAX_SGE)] = FIELD(NUMBER_IN, request.create_wq.max_sge),
	[ATTR(CREATE_WQ_FLAGS)] = FIELD(NUMBER_IN, request.create_wq.create_flags, OPTIONAL,
				      .refused = ~WQ_FLAGS),
	[ATTR(CREATE_WQ_EVENT_FD)] = EVENT_FD,
	[ATTR(CREATE_WQ_HANDLE)] = FIELD(HANDLE_OUT, response.create_wq.wq_handle),
	[ATTR(CREATE_WQ_RESP_MAX_WR)] = FIELD(BYTES_OUT, response.create_wq.max_wr),
	[ATTR(CREATE_WQ_RESP_MAX_SGE)] = FIELD(BYTES_OUT, response.create_wq.max_sge),
	[ATTR(CREATE_WQ_RESP_WQ_NUM)] = FIELD(BYTES_OUT, response.create_wq.wqn, OPTIONAL),
};

static const struct slot create_counters[CORE_SLOTS] = {
	[ATTR(CREATE_COUNTERS_HANDLE)] = FIELD(HANDLE_OUT, response.number),
};

static const struct slot read_counters[CORE_SLOTS] = {
	[ATTR(READ_COUNTERS_HANDLE)] = FIELD(HANDLE_IN, request.read_counters.handle),
	[ATTR(READ_COUNTERS_BUFF)] = FIELD(BUFFER_OUT, buffers),
	[ATTR(READ_COUNTERS_FLAGS)] = FIELD(NUMBER_IN, request.read_counters.flags, OPTIONAL,
					  .refused = ~IB_UVERBS_READ_COUNTERS_PREFER_CACHED),
};

/* Every destroying method has its handle first, and its event counts second. */
static const struct slot destroy[CORE_SLOTS] = {
	FIELD(HANDLE_IN, request.handle),
};

static const struct slot destroy_extended[CORE_SLOTS] = {
	FIELD(HANDLE_IN, request.ex_destroy.handle),
};

static const struct slot destroy_counting[CORE_SLOTS] = {
	FIELD(HANDLE_IN, request.handle),
	FIELD(BYTES_OUT, response.number),
};

static const struct slot destroy_cq[CORE_SLOTS] = {
	FIELD(HANDLE_IN, request.handle),
	FIELD(BYTES_OUT, response.destroy_cq),
};

static const struct slot destroy_wq[CORE_SLOTS] = {
	FIELD(HANDLE_IN, request.ex_destroy.handle),
	FIELD(BYTES_OUT, response.destroy_wq.events_reported),
};

#define OBJECTS			(UVERBS_OBJECT_ASYNC_EVENT + 1)
#define METHODS			(UVERBS_METHOD_QUERY_GID_ENTRY + 1)
#define METHOD(object, name)	(UVERBS_OBJECT_##object * METHODS + UVERBS_METHOD_##name)
#define DESTROY(object)		METHOD(object, object##_DESTROY)
#define CORE_ONLY		.no_driver_data = true

static const struct method methods[OBJECTS * METHODS] = {
	[METHOD(DEVICE, INVOKE_WRITE)] = { .slots = invoke_write },
	[METHOD(DEVICE, GET_CONTEXT)] = { UVERBS_OPEN_CONTEXT, get_context },
	[METHOD(DEVICE, QUERY_CONTEXT)] = { UVERBS_QUERY_CONTEXT, query_context, CORE_ONLY },
	[METHOD(DEVICE, QUERY_PORT)] = { UVERBS_PLAIN(QUERY_PORT), query_port },
	[METHOD(DEVICE, QUERY_GID_ENTRY)] = { UVERBS_QUERY_GID_ENTRY, query_gid_entry },
	[METHOD(DEVICE, QUERY_GID_TABLE)] = { UVERBS_QUERY_GID_TABLE, query_gid_table },
	[METHOD(ASYNC_EVENT, ASYNC_EVENT_ALLOC)] = { UVERBS_OPEN_ASYNC_QUEUE, open_async_queue },
	[METHOD(MR, QUERY_MR)] = { UVERBS_QUERY_MR, query_mr, CORE_ONLY },
	[METHOD(MR, ADVISE_MR)] = { UVERBS_ADVISE_MR, advise_mr, CORE_ONLY },
	[METHOD(MR, DM_MR_REG)] = { UVERBS_REG_DM_MR, reg_dm_mr, CORE_ONLY },
	[METHOD(DM, DM_ALLOC)] = { UVERBS_ALLOC_DM, alloc_dm, CORE_ONLY },
	[METHOD(DM, DM_FREE)] = { UVERBS_FREE_DM, destroy },
	[METHOD(CQ, CQ_CREATE)] = { UVERBS_EXTENDED(CREATE_CQ), create_cq },
	[METHOD(QP, QP_CREATE)] = { UVERBS_EXTENDED(CREATE_QP), create_qp, adjust_create_qp },
	[METHOD(SRQ, SRQ_CREATE)] = { UVERBS_PLAIN(CREATE_XSRQ), create_srq },
	[METHOD(WQ, WQ_CREATE)] = { UVERBS_EXTENDED(CREATE_WQ), create_wq },
	[METHOD(COUNTERS, COUNTERS_CREATE)] = {
		UVERBS_CREATE_COUNTERS, create_counters, CORE_ONLY
	},
	[METHOD(COUNTERS, COUNTERS_READ)] = { UVERBS_READ_COUNTERS, read_counters, CORE_ONLY },
	[DESTROY(COUNTERS)] = { UVERBS_DESTROY_COUNTERS, destroy },
	[DESTROY(PD)] = { UVERBS_PLAIN(DEALLOC_PD), destroy },
	[DESTROY(MR)] = { UVERBS_PLAIN(DEREG_MR), destroy },
	[DESTROY(MW)] = { UVERBS_PLAIN(DEALLOC_MW), destroy },
	[DESTROY(XRCD)] = { UVERBS_PLAIN(CLOSE_XRCD), destroy },
	[DESTROY(AH)] = { UVERBS_PLAIN(DESTROY_AH), destroy },
	[DESTROY(CQ)] = { UVERBS_PLAIN(DESTROY_CQ), destroy_cq },
	[DESTROY(QP)] = { UVERBS_PLAIN(DESTROY_QP), destroy_counting },
	[DESTROY(SRQ)] = { UVERBS_PLAIN(DESTROY_SRQ), destroy_counting },
	[DESTROY(WQ)] = { UVERBS_EXTENDED(DESTROY_WQ), destroy_wq },
	[DESTROY(RWQ_IND_TBL)] = { UVERBS_EXTENDED(DESTROY_RWQ_IND_TBL), destroy_extended },
	[DESTROY(FLOW)] = { UVERBS_EXTENDED(DESTROY_FLOW), destroy_extended },
};

static const struct method *find_method(const struct ib_uverbs_ioctl_hdr *header)
{
	unsigned int index = header->object_id * METHODS + header->method_id;
	const struct method *method;

	if (header->object_id >= OBJECTS || header->method_id >= METHODS)
		return NULL;
	method = &methods[array_index_nospec(index, ARRAY_SIZE(methods))];
	return method->slots ? method : NULL;
}

static const struct slot *slot_at(const struct method *method, unsigned int index)
{
	return index < CORE_SLOTS ? &method->slots[index] : &driver_slots[index - CORE_SLOTS];
}

/* Returns SLOTS for an attribute that the method does not have. */
static unsigned int index_of(const struct method *method, u16 id)
{
	if (id == UVERBS_ATTR_UHW_IN && !method->no_driver_data)
		return DRIVER_IN_SLOT;
	if (id == UVERBS_ATTR_UHW_OUT && !method->no_driver_data)
		return DRIVER_OUT_SLOT;
	if (id >= CORE_SLOTS)
		return SLOTS;
	id = array_index_nospec(id, CORE_SLOTS);
	return method->slots[id].form == UNKNOWN ? SLOTS : id;
}

static int collect(struct arguments *arguments, const struct method *method,
		   struct ib_uverbs_attr __user *user, unsigned int count)
{
	arguments->present = 0;
	for (; count; count--, user++) {
		struct ib_uverbs_attr attr;
		unsigned int index;

		if (copy_from_user(&attr, user, sizeof(attr)))
			return -EFAULT;
		index = index_of(method, attr.attr_id);
		if (index == SLOTS && attr.flags & UVERBS_ATTR_F_MANDATORY)
			return -EPROTONOSUPPORT;
		if (index == SLOTS)
			continue;
		if (attr.attr_data.reserved || __test_and_set_bit(index, &arguments->present))
			return -EINVAL;
		arguments->slots[index] = (struct argument){
			user, attr.data, attr.len, attr.flags
		};
	}
	return 0;
}

static int store_number(void *field, const struct slot *slot, const struct argument *argument)
{
	u64 number = argument->data;
	u32 word;

	if (argument->length == sizeof(word)) {
		memcpy(&word, &argument->data, sizeof(word));
		number = word;
	} else if (argument->length != sizeof(number)) {
		return -EINVAL;
	}
	if (number & slot->refused || fls64(number) > slot->size * BITS_PER_BYTE)
		return -EINVAL;

	if (slot->size == sizeof(u8))
		*(u8 *)field = number;
	else if (slot->size == sizeof(u32))
		*(u32 *)field = number;
	else
		*(u64 *)field = number;
	return 0;
}

/* Input of up to 8 bytes lies in the attribute itself. */
static const void __user *input_of(const struct argument *argument)
{
	if (argument->length <= sizeof(argument->data))
		return argument->length ? &argument->user->data : NULL;
	return u64_to_user_ptr(argument->data);
}

static int decode_argument(void *field, const struct slot *slot, const struct argument *argument)
{
	struct ib_udata *buffers = field;
	int err;

	switch (slot->form) {
	case NUMBER_IN:
		return store_number(field, slot, argument);
	case BYTES_IN:
		if (argument->length < slot->size)
			return -EINVAL;
		err = copy_struct_from_user(field, slot->size, input_of(argument),
					    argument->length);
		return err == -E2BIG ? -EOPNOTSUPP : err;
	case HANDLE_IN:
		*(u32 *)field = argument->data;
		return argument->length || argument->data > S32_MAX ? -EINVAL : 0;
	case BUFFER_IN:
		buffers->inbuf = input_of(argument);
		buffers->inlen = argument->length;
		return 0;
	case HANDLE_OUT:
		return argument->length ? -EINVAL : 0;
	case BYTES_OUT:
		return argument->length < slot->size ? -EINVAL : 0;
	default:
		buffers->outbuf = argument->length ? u64_to_user_ptr(argument->data) : NULL;
		buffers->outlen = argument->length;
		return 0;
	}
}

static int decode(struct uverbs_call *call, const struct method *method,
		  const struct arguments *arguments)
{
	int err = 0;

	for (unsigned int index = 0; index < SLOTS && !err; index++) {
		const struct slot *slot = slot_at(method, index);
		void *field = (void *)call + slot->offset;

		if (arguments->present & BIT(index))
			err = decode_argument(field, slot, &arguments->slots[index]);
		else if (slot->form != UNKNOWN && !slot->optional)
			err = -EINVAL;
		else if (slot->form == HANDLE_IN)
			*(u32 *)field = UVERBS_NONE;
	}
	if (!err && method->adjust)
		err = method->adjust(&call->request);
	return err;
}

static int encode(const struct uverbs_call *call, const struct method *method,
		  const struct arguments *arguments)
{
	unsigned int index;

	for_each_set_bit(index, &arguments->present, SLOTS) {
		const struct argument *argument = &arguments->slots[index];
		const struct slot *slot = slot_at(method, index);
		const void *field = (const void *)call + slot->offset;
		int err = 0;

		if (slot->form == HANDLE_OUT)
			err = put_user(*(const u32 *)field, &argument->user->data);
		else if (slot->form == BYTES_OUT)
			err = uverbs_copy_out(u64_to_user_ptr(argument->data), argument->length,
					      field, slot->size);
		if (!err && (slot->form == BYTES_OUT || slot->form == BUFFER_OUT))
			err = put_user(argument->flags | UVERBS_ATTR_F_VALID_OUTPUT,
				       &argument->user->flags);
		if (err)
			return err;
	}
	return 0;
}

static int run_invoked(struct uverbs_call *call)
{
	call->command = uverbs_command_numbered(call->file, call->number);
	return call->command ? uverbs_run_buffered(call) : -EOPNOTSUPP;
}

static int call_method(struct uverbs_file *file, const struct ib_uverbs_ioctl_hdr *header,
		       struct ib_uverbs_attr __user *attrs)
{
	const struct method *method = find_method(header);
	const struct uverbs_command *command = NULL;
	struct arguments arguments;
	struct uverbs_call call;
	int err;

	if (header->driver_id != file->device->ops.driver_id &&
	    header->driver_id != file->driver_alias)
		return -EINVAL;
	if (!method)
		return -EPROTONOSUPPORT;
	if (method->slots != invoke_write) {
		command = uverbs_command_at(file, method->row);
		if (!command)
			return -EPROTONOSUPPORT;
	}

	uverbs_begin_call(&call, file, command);
	call.is_method = command;
	err = collect(&arguments, method, attrs, header->num_attrs) ?:
	      decode(&call, method, &arguments) ?:
	      (command ? uverbs_run(&call) : run_invoked(&call)) ?:
	      encode(&call, method, &arguments);
	return uverbs_end_call(&call, err);
}

long uverbs_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct ib_uverbs_ioctl_hdr __user *user = (void __user *)arg;
	struct ib_uverbs_ioctl_hdr header;

	if (cmd != RDMA_VERBS_IOCTL)
		return -ENOTTY;
	if (copy_from_user(&header, user, sizeof(header)))
		return -EFAULT;
	if (header.length != struct_size(&header, attrs, header.num_attrs) || header.length > SZ_4K)
		return -EINVAL;
	if (header.reserved1 || header.reserved2)
		return -EPROTONOSUPPORT;
	return call_method(filp->private_data, &header, user->attrs);
}
