// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work queues, which receive raw frames, and their tables. */
#include "provider.h"

struct wq {
	struct ibv_wq ibv;
	struct recv_queue rq;
};

static struct wq *to_wq(struct ibv_wq *ibwq)
{
	return (struct wq *)ibwq;
}

static int post_wq_recv(struct ibv_wq *ibwq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	/* Naming the current state keeps this from undoing another thread's reset. */
	static const struct ibv_wq_attr flush = {
		.attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE,
		.curr_wq_state = IBV_WQS_ERR,
		.wq_state = IBV_WQS_ERR,
	};
	bool flushing;
	int refusal;

	refusal = recv_queue_post(&to_wq(ibwq)->rq, wr, bad_wr, &flushing);
	if (flushing && softhca_modify_wq(ibwq, &flush) == EIO) {
		*bad_wr = wr;
		return EIO;
	}
	return refusal;
}

struct ibv_wq *softhca_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	uint32_t flags = attr->comp_mask & IBV_WQ_INIT_ATTR_FLAGS ? attr->create_flags : 0;
	struct softhca_create_wq_resp driver_out = {};
	struct wq *wq;
	int err;

	if (attr->comp_mask & ~IBV_WQ_INIT_ATTR_FLAGS || flags >= IBV_WQ_FLAGS_RESERVED)
		return fail(EOPNOTSUPP);
	if (!attr->pd || !attr->cq)
		return fail(EINVAL);

	wq = calloc(1, sizeof(*wq));
	if (!wq)
		return NULL;

	wq->ibv = (struct ibv_wq){
		.context = context,
		.wq_type = attr->wq_type,
		.pd = attr->pd,
		.cq = attr->cq,
		.state = IBV_WQS_RESET,
		.post_recv = post_wq_recv,
	};
	err = call(context, WQ, WQ_CREATE,
		   NEW(CREATE_WQ_HANDLE, wq->ibv.handle),
		   IN64(CREATE_WQ_USER_HANDLE, (uintptr_t)wq),
		   IN64(CREATE_WQ_TYPE, attr->wq_type),
		   IN32(CREATE_WQ_MAX_WR, attr->max_wr),
		   IN32(CREATE_WQ_MAX_SGE, attr->max_sge),
		   IN32(CREATE_WQ_FLAGS, flags),
		   HANDLE(CREATE_WQ_PD_HANDLE, attr->pd->handle),
		   HANDLE(CREATE_WQ_CQ_HANDLE, attr->cq->handle),
		   HANDLE(CREATE_WQ_EVENT_FD, context->async_fd),
		   OUT(CREATE_WQ_RESP_WQ_NUM, wq->ibv.wq_num),
		   OUT(CREATE_WQ_RESP_MAX_WR, attr->max_wr),
		   OUT(CREATE_WQ_RESP_MAX_SGE, attr->max_sge),
		   OUT(UHW_OUT, driver_out));
	if (err)
		return made(wq, err);

	err = ring_map(&wq->rq.ring, context, &driver_out.ring);
	if (err) {
		softhca_destroy_wq(&wq->ibv);
		return fail(err);
	}

	lock_init(&wq->rq.lock, is_single_threaded(attr->pd));
	wq->rq.max_sge = attr->max_sge;
	return &wq->ibv;
}

int softhca_modify_wq(struct ibv_wq *ibwq, const struct ibv_wq_attr *attr)
{
	struct ib_uverbs_ex_modify_wq in = {
		.wq_handle = ibwq->handle,
		.attr_mask = attr->attr_mask,
		.wq_state = attr->attr_mask & IBV_WQ_ATTR_STATE ? attr->wq_state : 0,
		.curr_wq_state = attr->attr_mask & IBV_WQ_ATTR_CURR_STATE ? attr->curr_wq_state : 0,
		.flags = attr->flags,
		.flags_mask = attr->flags_mask,
	};
	int err;

	/* The stock core refuses these too, but then the WQ can never be destroyed. */
	if (in.wq_state > IBV_WQS_ERR || in.curr_wq_state > IBV_WQS_ERR)
		return EINVAL;

	err = run(ibwq->context, EXTENDED(MODIFY_WQ), .in = BUFFER(in));
	if (!err && attr->attr_mask & IBV_WQ_ATTR_STATE)
		ibwq->state = attr->wq_state;
	return err;
}

int softhca_destroy_wq(struct ibv_wq *ibwq)
{
	struct ib_uverbs_ex_destroy_wq in = { .wq_handle = ibwq->handle };
	struct ib_uverbs_ex_destroy_wq_resp out = {};
	int err;

	err = run_destroy(ibwq->context, EXTENDED(DESTROY_WQ), .in = BUFFER(in),
			  .out = BUFFER(out));
	if (err)
		return err;

	await_acks(&ibwq->mutex, &ibwq->cond, &ibwq->events_completed, out.events_reported);
	ring_unmap(&to_wq(ibwq)->rq.ring);
	free(ibwq);
	return 0;
}

static struct ibv_rwq_ind_table *create_table(struct ibv_context *context, struct buffer in)
{
	struct ib_uverbs_ex_create_rwq_ind_table_resp out = {};
	struct ibv_rwq_ind_table *table;

	table = new_object(context, sizeof(*table), EXTENDED(CREATE_RWQ_IND_TBL), .in = in,
			   .out = BUFFER(out));
	if (!table)
		return NULL;

	table->context = context;
	table->ind_tbl_handle = out.ind_tbl_handle;
	table->ind_tbl_num = out.ind_tbl_num;
	return table;
}

struct ibv_rwq_ind_table *softhca_create_rwq_ind_table(struct ibv_context *context,
						       struct ibv_rwq_ind_table_init_attr *attr)
{
	struct ib_uverbs_ex_create_rwq_ind_table *in;
	struct ibv_rwq_ind_table *table;
	size_t entries, size;

	if (attr->comp_mask)
		return fail(EOPNOTSUPP);
	if (attr->log_ind_tbl_size > IB_USER_VERBS_MAX_LOG_IND_TBL_SIZE)
		return fail(EINVAL);

	entries = 1U << attr->log_ind_tbl_size;
	size = sizeof(*in) + entries * sizeof(*in->wq_handles);
	in = calloc(1, size);
	if (!in)
		return NULL;

	in->log_ind_tbl_size = attr->log_ind_tbl_size;
	for (size_t i = 0; i < entries; i++)
		in->wq_handles[i] = attr->ind_tbl[i]->handle;
	table = create_table(context, (struct buffer){ in, size });
	free(in);
	return table;
}

int softhca_destroy_rwq_ind_table(struct ibv_rwq_ind_table *table)
{
	struct ib_uverbs_ex_destroy_rwq_ind_table in = { .ind_tbl_handle = table->ind_tbl_handle };

	return free_object(table->context, table, EXTENDED(DESTROY_RWQ_IND_TBL), .in = BUFFER(in));
}
