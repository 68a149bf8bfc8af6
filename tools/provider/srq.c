// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues, plain and XRC. */
#include "provider.h"

#define XRC_ATTRS (IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | \
		   IBV_SRQ_INIT_ATTR_CQ)

struct srq {
	struct ibv_srq ibv;
	struct recv_queue rq;
	bool xrc;
	uint32_t number;
};

static struct srq *to_srq(struct ibv_srq *ibsrq)
{
	return (struct srq *)ibsrq;
}

/* A plain SRQ has neither @xrcd nor @cq. Sets the real capacities in @attr. */
static struct ibv_srq *create(struct ibv_pd *pd, struct xrcd *xrcd, struct ibv_cq *cq,
			      struct ibv_srq_attr *attr, void *srq_context)
{
	struct softhca_create_srq_resp driver_out = {};
	struct srq *srq = calloc(1, sizeof(*srq));
	struct ibv_context *context = pd->context;
	int err;

	if (!srq)
		return NULL;

	srq->ibv.context = context;
	srq->ibv.srq_context = srq_context;
	srq->ibv.pd = pd;
	pthread_mutex_init(&srq->ibv.mutex, NULL);
	pthread_cond_init(&srq->ibv.cond, NULL);
	/* Only ibv_modify_srq() arms the limit. */
	err = call(context, SRQ, SRQ_CREATE,
		   NEW(CREATE_SRQ_HANDLE, srq->ibv.handle),
		   IN64(CREATE_SRQ_USER_HANDLE, (uintptr_t)srq),
		   IN64(CREATE_SRQ_TYPE, xrcd ? IB_UVERBS_SRQT_XRC : IB_UVERBS_SRQT_BASIC),
		   IN32(CREATE_SRQ_MAX_WR, attr->max_wr),
		   IN32(CREATE_SRQ_MAX_SGE, attr->max_sge),
		   IN32(CREATE_SRQ_LIMIT, 0),
		   HANDLE(CREATE_SRQ_PD_HANDLE, pd->handle),
		   HANDLE(CREATE_SRQ_XRCD_HANDLE, HANDLE_OF(xrcd)),
		   HANDLE(CREATE_SRQ_CQ_HANDLE, HANDLE_OF(cq)),
		   HANDLE(CREATE_SRQ_EVENT_FD, context->async_fd),
		   OUT(CREATE_SRQ_RESP_MAX_WR, attr->max_wr),
		   OUT(CREATE_SRQ_RESP_MAX_SGE, attr->max_sge),
		   OUT(CREATE_SRQ_RESP_SRQ_NUM, srq->number),
		   OUT(UHW_OUT, driver_out));
	if (err)
		return made(srq, err);

	err = ring_map(&srq->rq.ring, context, &driver_out.ring);
	if (err) {
		softhca_destroy_srq(&srq->ibv);
		return fail(err);
	}

	lock_init(&srq->rq.lock, is_single_threaded(pd));
	srq->rq.max_sge = attr->max_sge;
	srq->xrc = xrcd;
	srq->number = driver_out.srq_num;
	return &srq->ibv;
}

struct ibv_srq *softhca_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	return create(pd, NULL, NULL, &attr->attr, attr->srq_context);
}

struct ibv_srq *softhca_create_srq_ex(struct ibv_context *context,
				      struct ibv_srq_init_attr_ex *attr)
{
	enum ibv_srq_type type = IBV_SRQT_BASIC;

	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE)
		type = attr->srq_type;
	if (attr->comp_mask & ~XRC_ATTRS || (type != IBV_SRQT_BASIC && type != IBV_SRQT_XRC))
		return fail(EOPNOTSUPP);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		return fail(EINVAL);
	if (type == IBV_SRQT_BASIC)
		return create(attr->pd, NULL, NULL, &attr->attr, attr->srq_context);
	if (attr->comp_mask != XRC_ATTRS || !attr->xrcd || !attr->cq)
		return fail(EINVAL);

	return create(attr->pd, to_xrcd(attr->xrcd), attr->cq, &attr->attr, attr->srq_context);
}

int softhca_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask)
{
	struct ib_uverbs_modify_srq in = {
		.srq_handle = ibsrq->handle,
		.attr_mask = mask,
		.max_wr = attr->max_wr,
		.srq_limit = attr->srq_limit,
	};
	struct softhca_ring_map map = {};
	struct softhca_modify_srq driver_in = { .ring_map_addr = (uintptr_t)&map };
	const struct command command = {
		PLAIN(MODIFY_SRQ), .in = BUFFER(in), .driver_in = BUFFER(driver_in)
	};
	struct recv_queue *rq = &to_srq(ibsrq)->rq;
	int err;

	if (!(mask & IBV_SRQ_MAX_WR))
		return command_run(ibsrq->context, &command);

	/* The kernel moves what has been posted, so nobody may post meanwhile. */
	lock_take(&rq->lock);
	err = command_run(ibsrq->context, &command) ?: ring_remap(&rq->ring, ibsrq->context, &map);
	if (!err)
		attr->max_wr = rq->ring.index_mask;
	lock_drop(&rq->lock);
	return err;
}

int softhca_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct ib_uverbs_query_srq in = { .srq_handle = ibsrq->handle };
	struct ib_uverbs_query_srq_resp out = {};
	int err;

	err = run(ibsrq->context, PLAIN(QUERY_SRQ), .in = BUFFER(in), .out = BUFFER(out));
	if (!err)
		*attr = (struct ibv_srq_attr){ out.max_wr, out.max_sge, out.srq_limit };
	return err;
}

int softhca_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number)
{
	if (!to_srq(ibsrq)->xrc)
		return EOPNOTSUPP;

	*number = to_srq(ibsrq)->number;
	return 0;
}

int softhca_destroy_srq(struct ibv_srq *ibsrq)
{
	struct ib_uverbs_destroy_srq in = { .srq_handle = ibsrq->handle };
	struct ib_uverbs_destroy_srq_resp out = {};
	int err;

	err = run_destroy(ibsrq->context, PLAIN(DESTROY_SRQ), .in = BUFFER(in), .out = BUFFER(out));
	if (err)
		return err;

	await_acks(&ibsrq->mutex, &ibsrq->cond, &ibsrq->events_completed, out.events_reported);
	ring_unmap(&to_srq(ibsrq)->rq.ring);
	free(ibsrq);
	return 0;
}

int softhca_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **bad_wr)
{
	bool never_flushing;

	return recv_queue_post(&to_srq(ibsrq)->rq, wr, bad_wr, &never_flushing);
}
