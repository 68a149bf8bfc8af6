// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making, changing and destroying queue pairs. */
#include "provider.h"

#define INIT_ATTRS (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
		    IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH | \
		    IBV_QP_INIT_ATTR_MAX_TSO_HEADER | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
#define CREATE_FLAGS (IBV_QP_CREATE_BLOCK_SELF_MCAST_LB | IBV_QP_CREATE_SCATTER_FCS | \
		      IBV_QP_CREATE_CVLAN_STRIPPING)
#define OPEN_ATTRS (IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE)

/* A member of @attr that counts only with its bit in the mask. */
#define GIVEN(attr, bit, member) ({							\
	const struct ibv_qp_init_attr_ex *given = (attr), nothing = {};			\
											\
	(given->comp_mask & IBV_QP_INIT_ATTR_##bit ? given : &nothing)->member;		\
})

/* The library's structures and the kernel's agree on names, but not on layout. */
#define COPY_CAPACITIES(to, from) do {				\
	__auto_type cap = (to);					\
	__auto_type source = (from);				\
								\
	cap->max_send_wr = source->max_send_wr;			\
	cap->max_send_sge = source->max_send_sge;		\
	cap->max_inline_data = source->max_inline_data;		\
	cap->max_recv_wr = source->max_recv_wr;			\
	cap->max_recv_sge = source->max_recv_sge;		\
} while (0)

#define COPY_SETTINGS(to, from) do {				\
	__auto_type qp = (to);					\
	__auto_type source = (from);				\
								\
	qp->qp_state = source->qp_state;			\
	qp->cur_qp_state = source->cur_qp_state;		\
	qp->qp_access_flags = source->qp_access_flags;		\
	qp->port_num = source->port_num;			\
	qp->pkey_index = source->pkey_index;			\
	qp->qkey = source->qkey;				\
	qp->dest_qp_num = source->dest_qp_num;			\
	qp->path_mtu = source->path_mtu;			\
	qp->sq_psn = source->sq_psn;				\
	qp->max_rd_atomic = source->max_rd_atomic;		\
	qp->timeout = source->timeout;				\
	qp->retry_cnt = source->retry_cnt;			\
	qp->rnr_retry = source->rnr_retry;			\
	qp->rq_psn = source->rq_psn;				\
	qp->max_dest_rd_atomic = source->max_dest_rd_atomic;	\
	qp->min_rnr_timer = source->min_rnr_timer;		\
	qp->path_mig_state = source->path_mig_state;		\
	qp->alt_port_num = source->alt_port_num;		\
	qp->alt_pkey_index = source->alt_pkey_index;		\
	qp->alt_timeout = source->alt_timeout;			\
} while (0)

/* Takes the objects that a QP of this type uses. Programs leave anything in the others. */
static int take_objects(struct qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *ibqp = &qp->ibv;

	/* An XRC target has no use for a PD, but librdmacm reads it back. */
	ibqp->pd = GIVEN(attr, PD, pd);
	if (attr->qp_type == IBV_QPT_XRC_RECV) {
		qp->xrcd = to_xrcd(GIVEN(attr, XRCD, xrcd));
		return qp->xrcd ? 0 : EINVAL;
	}

	ibqp->send_cq = attr->send_cq;
	if (!ibqp->pd)
		return EINVAL;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE) {
		qp->sq.opcodes = 0;
		return attr->rwq_ind_tbl && !attr->srq ? 0 : EINVAL;
	}
	if (attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH || !ibqp->send_cq)
		return EINVAL;
	if (attr->qp_type == IBV_QPT_XRC_SEND)
		return 0;

	ibqp->srq = attr->srq;
	ibqp->recv_cq = attr->recv_cq;
	return ibqp->recv_cq ? 0 : EINVAL;
}

static int encode_hash(struct softhca_create_rss_qp *rss, const struct ibv_rx_hash_conf *hash)
{
	if (hash->rx_hash_function != IBV_RX_HASH_FUNC_TOEPLITZ)
		return EOPNOTSUPP;
	if (hash->rx_hash_key_len != sizeof(rss->toeplitz_key) || !hash->rx_hash_key)
		return EINVAL;

	rss->hash_fields = hash->rx_hash_fields_mask;
	memcpy(rss->toeplitz_key, hash->rx_hash_key, sizeof(rss->toeplitz_key));
	return 0;
}

/* Sets the QP's handle and number, and the real capacities in @attr. */
static int create_in_kernel(struct qp *qp, struct ibv_qp_init_attr_ex *attr,
			    struct softhca_create_qp_resp *rings)
{
	struct ibv_rwq_ind_table *table = GIVEN(attr, IND_TABLE, rwq_ind_tbl);
	uint32_t flags = GIVEN(attr, CREATE_FLAGS, create_flags);
	struct softhca_create_rss_qp rss = {};
	struct ibv_qp *ibqp = &qp->ibv;
	struct ib_uverbs_qp_cap caps;
	int err;

	if (flags & ~CREATE_FLAGS)
		return EOPNOTSUPP;
	if (attr->sq_sig_all)
		flags |= IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH) {
		err = encode_hash(&rss, &attr->rx_hash_conf);
		if (err)
			return err;
	}

	COPY_CAPACITIES(&caps, &attr->cap);
	if (!table && (ibqp->srq || !ibqp->recv_cq)) {
		caps.max_recv_wr = 0;
		caps.max_recv_sge = 0;
	}
	if (qp->xrcd)
		caps = (struct ib_uverbs_qp_cap){};
	err = call(ibqp->context, QP, QP_CREATE,
		   NEW(CREATE_QP_HANDLE, ibqp->handle),
		   IN64(CREATE_QP_USER_HANDLE, (uintptr_t)ibqp),
		   IN64(CREATE_QP_TYPE, attr->qp_type),
		   IN(CREATE_QP_CAP, caps),
		   IN32(CREATE_QP_FLAGS, flags),
		   HANDLE(CREATE_QP_PD_HANDLE, qp->xrcd ? NO_HANDLE : HANDLE_OF(ibqp->pd)),
		   HANDLE(CREATE_QP_XRCD_HANDLE, HANDLE_OF(qp->xrcd)),
		   HANDLE(CREATE_QP_SEND_CQ_HANDLE, HANDLE_OF(ibqp->send_cq)),
		   HANDLE(CREATE_QP_RECV_CQ_HANDLE, HANDLE_OF(ibqp->recv_cq)),
		   HANDLE(CREATE_QP_SRQ_HANDLE, HANDLE_OF(ibqp->srq)),
		   HANDLE(CREATE_QP_IND_TABLE_HANDLE, table ? table->ind_tbl_handle : -1),
		   HANDLE(CREATE_QP_EVENT_FD, ibqp->context->async_fd),
		   ATTRIBUTE(UHW_IN, INPUT, { &rss, table ? sizeof(rss) : 0 }),
		   OUT(CREATE_QP_RESP_QP_NUM, ibqp->qp_num),
		   OUT(CREATE_QP_RESP_CAP, caps),
		   OUT(UHW_OUT, *rings));
	if (!err)
		COPY_CAPACITIES(&attr->cap, &caps);
	return err;
}

static struct qp *new_qp(struct ibv_context *context, enum ibv_qp_type type, void *qp_context)
{
	struct qp *qp = calloc(1, sizeof(*qp));

	if (!qp)
		return NULL;

	qp->ibv.context = context;
	qp->ibv.qp_context = qp_context;
	qp->ibv.qp_type = type;
	qp->ibv.state = IBV_QPS_RESET;
	pthread_mutex_init(&qp->ibv.mutex, NULL);
	pthread_cond_init(&qp->ibv.cond, NULL);
	qp->sq.opcodes = send_opcodes(type);
	return qp;
}

struct ibv_qp *softhca_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct softhca_create_qp_resp rings = {};
	bool single_threaded;
	struct qp *qp;
	int err;

	if (attr->comp_mask & ~INIT_ATTRS)
		return fail(EOPNOTSUPP);
	if (GIVEN(attr, MAX_TSO_HEADER, max_tso_header) && attr->qp_type != IBV_QPT_RAW_PACKET)
		return fail(EOPNOTSUPP);

	qp = new_qp(context, attr->qp_type, attr->qp_context);
	if (!qp)
		return NULL;

	err = take_objects(qp, attr);
	if (!err && attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		err = offer_builders(qp, attr->send_ops_flags);
	if (!err)
		err = create_in_kernel(qp, attr, &rings);
	if (err)
		return made(qp, err);

	cq_get(qp->ibv.send_cq);
	cq_get(qp->ibv.recv_cq);
	err = ring_map(&qp->sq.ring, context, &rings.send_ring) ?:
	      ring_map(&qp->rq.ring, context, &rings.recv_ring);
	if (err) {
		softhca_destroy_qp(&qp->ibv);
		return fail(err);
	}

	if (GIVEN(attr, MAX_TSO_HEADER, max_tso_header))
		attr->max_tso_header = SOFTHCA_MAX_TSO_HEADER;
	single_threaded = qp->ibv.pd && is_single_threaded(qp->ibv.pd);
	lock_init(&qp->sq.lock, single_threaded);
	qp->sq.max_sge = attr->cap.max_send_sge;
	qp->sq.max_inline = attr->cap.max_inline_data;
	lock_init(&qp->rq.lock, single_threaded);
	qp->rq.max_sge = attr->cap.max_recv_sge;
	return &qp->ibv;
}

struct ibv_qp *softhca_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex ex = {
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *ibqp;

	/* The extended structure begins with the plain one, less its padding. */
	memcpy(&ex, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	ibqp = softhca_create_qp_ex(pd->context, &ex);
	attr->cap = ex.cap;
	return ibqp;
}

struct ibv_qp *softhca_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct ib_uverbs_open_qp in = { .qpn = attr->qp_num, .qp_type = attr->qp_type };
	struct ib_uverbs_create_qp_resp out = {};
	struct qp *qp;
	int err;

	if (attr->comp_mask & ~(OPEN_ATTRS | IBV_QP_OPEN_ATTR_CONTEXT))
		return fail(EOPNOTSUPP);
	if (~attr->comp_mask & OPEN_ATTRS || !attr->xrcd || attr->qp_type != IBV_QPT_XRC_RECV)
		return fail(EINVAL);

	qp = new_qp(context, attr->qp_type,
		    attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT ? attr->qp_context : NULL);
	if (!qp)
		return NULL;

	qp->xrcd = to_xrcd(attr->xrcd);
	in.user_handle = (uintptr_t)qp;
	in.pd_handle = qp->xrcd->handle;
	err = run(context, PLAIN(OPEN_QP), .in = BUFFER(in), .out = BUFFER(out));
	qp->ibv.handle = out.qp_handle;
	qp->ibv.qp_num = out.qpn;
	return made(qp, err);
}

static void forget_completions(struct ibv_qp *ibqp)
{
	if (ibqp->send_cq)
		cq_forget_qp(ibqp->send_cq, ibqp->qp_num);
	if (ibqp->recv_cq && ibqp->recv_cq != ibqp->send_cq)
		cq_forget_qp(ibqp->recv_cq, ibqp->qp_num);
}

static void encode_dest(struct ib_uverbs_qp_dest *dest, const struct ibv_ah_attr *attr)
{
	COPY_PATH(dest, attr);
	COPY_ROUTE(dest, &attr->grh);
}

static void decode_dest(struct ibv_ah_attr *attr, const struct ib_uverbs_qp_dest *dest)
{
	COPY_PATH(attr, dest);
	COPY_ROUTE(&attr->grh, dest);
}

int softhca_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct ib_uverbs_modify_qp in = {
		.qp_handle = ibqp->handle,
		.attr_mask = mask,
		.en_sqd_async_notify = attr->en_sqd_async_notify,
	};
	int err;

	COPY_SETTINGS(&in, attr);
	if (mask & IBV_QP_AV)
		encode_dest(&in.dest, &attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		encode_dest(&in.alt_dest, &attr->alt_ah_attr);
	err = run(ibqp->context, PLAIN(MODIFY_QP), .in = BUFFER(in));
	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		forget_completions(ibqp);
	return err;
}

int softhca_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init)
{
	struct ib_uverbs_query_qp in = { .qp_handle = ibqp->handle, .attr_mask = mask };
	struct ib_uverbs_query_qp_resp out = {};
	int err;

	if (mask & IBV_QP_RATE_LIMIT)
		return EOPNOTSUPP;

	err = run(ibqp->context, PLAIN(QUERY_QP), .in = BUFFER(in), .out = BUFFER(out));
	if (err)
		return err;

	COPY_SETTINGS(attr, &out);
	COPY_CAPACITIES(&attr->cap, &out);
	decode_dest(&attr->ah_attr, &out.dest);
	decode_dest(&attr->alt_ah_attr, &out.alt_dest);
	attr->sq_draining = out.sq_draining;

	/* One by one: the padding of @init is a member of an extended structure. */
	init->qp_type = ibqp->qp_type;
	init->cap = attr->cap;
	init->sq_sig_all = out.sq_sig_all;
	init->srq = ibqp->srq;
	init->recv_cq = ibqp->recv_cq;
	init->send_cq = ibqp->send_cq;
	init->qp_context = ibqp->qp_context;
	return 0;
}

int softhca_destroy_qp(struct ibv_qp *ibqp)
{
	struct ib_uverbs_destroy_qp in = { .qp_handle = ibqp->handle };
	struct ib_uverbs_destroy_qp_resp out = {};
	struct qp *qp = to_qp(ibqp);
	int err;

	err = run_destroy(ibqp->context, PLAIN(DESTROY_QP), .in = BUFFER(in), .out = BUFFER(out));
	if (err)
		return err;

	forget_completions(ibqp);
	await_acks(&ibqp->mutex, &ibqp->cond, &ibqp->events_completed, out.events_reported);
	cq_put(ibqp->send_cq);
	cq_put(ibqp->recv_cq);
	ring_unmap(&qp->sq.ring);
	ring_unmap(&qp->rq.ring);
	free(qp);
	return 0;
}
