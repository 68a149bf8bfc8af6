/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A command on its way from a door, through its handler, and back. */
#ifndef UVERBS_COMMAND_H
#define UVERBS_COMMAND_H

#include <rdma/uverbs_ioctl.h>

#include "object.h"

/* Where a command has a legacy and an extended form, the latter holds both. */
union uverbs_request {
	u32 handle;
	struct {
		u32 comp_mask;
		u32 handle;
	} ex_destroy;
	struct ib_uverbs_ex_query_device query_device;
	struct ib_uverbs_query_port query_port;
	struct {
		u32 port;
		u32 index;
		u32 entry_size;
		u32 flags;
	} query_gid;
	struct ib_uverbs_reg_mr reg_mr;
	struct ib_uverbs_rereg_mr rereg_mr;
	struct {
		u32 pd_handle;
		u32 advice;
		u32 flags;
	} advise_mr;
	struct ib_dm_alloc_attr alloc_dm;
	struct {
		u32 pd_handle;
		u32 dm_handle;
		struct ib_dm_mr_attr attr;
	} reg_dm_mr;
	struct ib_uverbs_alloc_mw alloc_mw;
	struct ib_uverbs_open_xrcd open_xrcd;
	struct ib_uverbs_ex_create_cq create_cq;
	struct ib_uverbs_resize_cq resize_cq;
	struct ib_uverbs_ex_modify_cq modify_cq;
	struct ib_uverbs_req_notify_cq req_notify_cq;
	struct ib_uverbs_ex_create_qp create_qp;
	/* The command has one field for a PD or an XRC domain, and the method has two. */
	struct {
		struct ib_uverbs_ex_create_qp command;
		u32 xrcd_handle;
	} create_qp_method;
	struct ib_uverbs_open_qp open_qp;
	struct ib_uverbs_ex_modify_qp modify_qp;
	struct ib_uverbs_query_qp query_qp;
	struct ib_uverbs_post_send post;
	struct ib_uverbs_attach_mcast mcast;
	struct ib_uverbs_create_ah create_ah;
	struct ib_uverbs_create_srq create_srq;
	struct ib_uverbs_create_xsrq create_xsrq;
	struct ib_uverbs_modify_srq modify_srq;
	struct ib_uverbs_query_srq query_srq;
	struct ib_uverbs_ex_create_wq create_wq;
	struct ib_uverbs_ex_modify_wq modify_wq;
	struct ib_uverbs_ex_create_rwq_ind_table create_table;
	struct ib_uverbs_create_flow create_flow;
	struct {
		u32 handle;
		u32 flags;
	} read_counters;
};

union uverbs_response {
	/* A handle, a file descriptor or a count. */
	u32 number;
	struct {
		struct ib_uverbs_get_context_resp legacy;
		u64 core_support;
	} get_context;
	struct ib_uverbs_ex_query_device_resp query_device;
	struct ib_uverbs_query_port_resp_ex query_port;
	struct ib_uverbs_gid_entry gid_entry;
	u64 gid_count;
	struct ib_uverbs_reg_mr_resp reg_mr;
	struct ib_uverbs_rereg_mr_resp rereg_mr;
	struct {
		u32 lkey, rkey;
		u64 length, iova;
	} query_mr;
	struct ib_uverbs_alloc_mw_resp alloc_mw;
	struct ib_uverbs_ex_create_cq_resp create_cq;
	struct ib_uverbs_destroy_cq_resp destroy_cq;
	struct ib_uverbs_ex_create_qp_resp create_qp;
	struct ib_uverbs_ex_modify_qp_resp modify_qp;
	struct ib_uverbs_query_qp_resp query_qp;
	struct ib_uverbs_create_srq_resp create_srq;
	struct ib_uverbs_query_srq_resp query_srq;
	struct ib_uverbs_ex_create_wq_resp create_wq;
	struct ib_uverbs_ex_destroy_wq_resp destroy_wq;
	struct ib_uverbs_ex_create_rwq_ind_table_resp create_table;
	struct ib_uverbs_create_flow_resp create_flow;
};

struct uverbs_call {
	struct uverbs_file *file;
	struct ib_device *device;
	const struct uverbs_command *command;
	/* From the node's gate; negative if the device is gone. */
	int ticket;
	/* The request came in attributes, not in a structure of write(). */
	bool is_method;
	/* The number of a command of write() that came through ioctl(). */
	u32 number;
	union uverbs_request request;
	union uverbs_response response;
	/* The asynchronous queue for a new object's events, or UVERBS_NONE. */
	u32 event_fd;
	/* Input that follows the request, and room for output. */
	struct ib_udata buffers;

	/* Settled by uverbs_end_call(). */
	struct uverbs_object *held[5];
	unsigned int held_count;
	struct uverbs_object *new_object;
	struct ib_ucontext *new_context;
	struct file *new_queue;
	int new_fd;

	/* Drivers get its driver_udata, and find the context from there. */
	struct uverbs_attr_bundle bundle;
};

enum uverbs_command_flags {
	/* A plain write() of the command can carry data to and from the driver. */
	UVERBS_DRIVER_DATA = BIT(0),
	/* The handler reads what follows the request. */
	UVERBS_HAS_TAIL = BIT(1),
	/* Apart from the response's address, the request begins its extended form. */
	UVERBS_SKIP_ADDRESS = BIT(2),
	UVERBS_NO_CONTEXT = BIT(3),
};

struct uverbs_command {
	int (*handler)(struct uverbs_call *call);
	/* The sizes of today's structures, and of the first ones. */
	u16 request_size, least_request;
	u16 response_size, least_response;
	/* Where the driver operation that it needs lies in ib_device_ops, or 0. */
	u16 operation;
	u8 flags;
	/* What a destroying command destroys. */
	u8 kind;
};

/* The table has the plain commands, the extended ones, then those of ioctl() alone. */
#define UVERBS_NUMBERS		64
#define UVERBS_PLAIN(name)	IB_USER_VERBS_CMD_##name
#define UVERBS_EXTENDED(name)	(UVERBS_NUMBERS + IB_USER_VERBS_EX_CMD_##name)

enum {
	UVERBS_OPEN_CONTEXT = 2 * UVERBS_NUMBERS,
	UVERBS_QUERY_CONTEXT,
	UVERBS_OPEN_ASYNC_QUEUE,
	UVERBS_QUERY_GID_ENTRY,
	UVERBS_QUERY_GID_TABLE,
	UVERBS_QUERY_MR,
	UVERBS_ADVISE_MR,
	UVERBS_ALLOC_DM,
	UVERBS_FREE_DM,
	UVERBS_REG_DM_MR,
	UVERBS_CREATE_COUNTERS,
	UVERBS_READ_COUNTERS,
	UVERBS_DESTROY_COUNTERS,
	UVERBS_COMMANDS
};

/* These return null for a command that the device lacks. */
const struct uverbs_command *uverbs_command_at(struct uverbs_file *file, unsigned int row);
const struct uverbs_command *uverbs_command_numbered(struct uverbs_file *file, u64 number);

/* Enters the gate, which uverbs_end_call() leaves. */
void uverbs_begin_call(struct uverbs_call *call, struct uverbs_file *file,
		       const struct uverbs_command *command);
int uverbs_run(struct uverbs_call *call);
/* The same with the request and the response in call->buffers, as write() has them. */
int uverbs_run_buffered(struct uverbs_call *call);
/* Keeps what the call created unless @err is set, and returns @err. */
int uverbs_end_call(struct uverbs_call *call, int err);
/* Copies what fits, and clears the rest of the buffer. */
int uverbs_copy_out(void __user *to, size_t room, const void *from, size_t size);

/* For handlers. What they hold or create here is settled when the call ends. */
struct uverbs_object *uverbs_hold(struct uverbs_call *call, enum uverbs_kind kind, u32 handle);
void *uverbs_hold_verbs(struct uverbs_call *call, enum uverbs_kind kind, u32 handle);
struct uverbs_object *uverbs_create(struct uverbs_call *call, enum uverbs_kind kind);
struct uverbs_object *uverbs_create_with_events(struct uverbs_call *call, enum uverbs_kind kind,
						u64 user_handle);
int uverbs_create_queue(struct uverbs_call *call, enum uverbs_queue_kind kind, u32 *fd);
int uverbs_read_tail(struct uverbs_call *call, void *to, size_t size);
/* Fills the response from object->mr, or returns the error that is there. */
int uverbs_report_new_mr(struct uverbs_call *call, const struct uverbs_object *object);
/* Requests travel in rings that the driver shares. The commands only point it to them. */
void *uverbs_hold_for_doorbell(struct uverbs_call *call, enum uverbs_kind kind);

static inline struct ib_udata *uverbs_udata(struct uverbs_call *call)
{
	return &call->bundle.driver_udata;
}

static inline u32 uverbs_response_length(const struct uverbs_call *call)
{
	return min_t(size_t, call->buffers.outlen, call->command->response_size);
}

static inline bool uverbs_may_use_raw_packets(void)
{
	return ns_capable(current->nsproxy->net_ns->user_ns, CAP_NET_RAW);
}

int uverbs_decode_path(struct uverbs_call *call, struct rdma_ah_attr *attr,
		       const struct ib_uverbs_qp_dest *path);
struct ib_uverbs_qp_dest uverbs_encode_path(const struct rdma_ah_attr *attr);

int uverbs_open_context(struct uverbs_call *call);
int uverbs_query_context(struct uverbs_call *call);
int uverbs_open_async_queue(struct uverbs_call *call);
int uverbs_get_context(struct uverbs_call *call);

int uverbs_query_device(struct uverbs_call *call);
int uverbs_query_port(struct uverbs_call *call);
int uverbs_query_gid_entry(struct uverbs_call *call);
int uverbs_query_gid_table(struct uverbs_call *call);

int uverbs_alloc_pd(struct uverbs_call *call);
int uverbs_reg_mr(struct uverbs_call *call);
int uverbs_rereg_mr(struct uverbs_call *call);
int uverbs_query_mr(struct uverbs_call *call);
int uverbs_advise_mr(struct uverbs_call *call);
int uverbs_alloc_mw(struct uverbs_call *call);
int uverbs_alloc_dm(struct uverbs_call *call);
int uverbs_reg_dm_mr(struct uverbs_call *call);

int uverbs_open_xrcd(struct uverbs_call *call);
int uverbs_open_qp(struct uverbs_call *call);

int uverbs_create_channel(struct uverbs_call *call);
int uverbs_create_cq(struct uverbs_call *call);
int uverbs_resize_cq(struct uverbs_call *call);
int uverbs_modify_cq(struct uverbs_call *call);
int uverbs_req_notify_cq(struct uverbs_call *call);

int uverbs_create_qp(struct uverbs_call *call);
int uverbs_modify_qp(struct uverbs_call *call);
int uverbs_query_qp(struct uverbs_call *call);
int uverbs_post_send(struct uverbs_call *call);
int uverbs_post_recv(struct uverbs_call *call);

int uverbs_create_ah(struct uverbs_call *call);
int uverbs_attach_mcast(struct uverbs_call *call);
int uverbs_detach_mcast(struct uverbs_call *call);

int uverbs_create_srq(struct uverbs_call *call);
int uverbs_create_xsrq(struct uverbs_call *call);
int uverbs_modify_srq(struct uverbs_call *call);
int uverbs_query_srq(struct uverbs_call *call);
int uverbs_post_srq_recv(struct uverbs_call *call);

int uverbs_create_wq(struct uverbs_call *call);
int uverbs_modify_wq(struct uverbs_call *call);
int uverbs_create_table(struct uverbs_call *call);
int uverbs_create_flow(struct uverbs_call *call);
int uverbs_create_counters(struct uverbs_call *call);
int uverbs_read_counters(struct uverbs_call *call);

static inline int uverbs_arm_cq(struct ib_cq *cq, bool solicited_only)
{
	return ib_req_notify_cq(cq, solicited_only ? IB_CQ_SOLICITED : IB_CQ_NEXT_COMP);
}

#endif
