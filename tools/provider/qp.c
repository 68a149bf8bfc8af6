// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making, changing and destroying queue pairs. */
#include <stdlib.h>

#include "provider.h"

#define INIT_ATTRS (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
		    IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH | \
		    IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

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

static int check_init_attr(const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->comp_mask & ~INIT_ATTRS || attr->srq)
		return EOPNOTSUPP;
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		return EINVAL;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
	    attr->send_ops_flags & ~(uint64_t)send_opcodes(attr->qp_type))
		return EOPNOTSUPP;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		return attr->rwq_ind_tbl ? 0 : EINVAL;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH || !attr->send_cq || !attr->recv_cq)
		return EINVAL;
	return 0;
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
static int create_in_kernel(struct ibv_qp *ibqp, struct ibv_qp_init_attr_ex *attr,
			    struct softhca_create_qp_resp *rings)
{
	struct ib_uverbs_ex_create_qp in = {
		.user_handle = (uintptr_t)ibqp,
		.qp_type = attr->qp_type,
		.pd_handle = attr->pd->handle,
		.send_cq_handle = attr->send_cq ? attr->send_cq->handle : UINT32_MAX,
		.recv_cq_handle = attr->recv_cq ? attr->recv_cq->handle : UINT32_MAX,
		.sq_sig_all = !!attr->sq_sig_all,
	};
	struct ib_uverbs_ex_create_qp_resp out = {};
	struct softhca_create_rss_qp rss = {};
	struct buffer driver_in = {};
	int err;

	COPY_CAPACITIES(&in, &attr->cap);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		in.create_flags = attr->create_flags;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE) {
		in.comp_mask = IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
		in.rwq_ind_tbl_handle = attr->rwq_ind_tbl->ind_tbl_handle;
		driver_in = (struct buffer)BUFFER(rss);
	}
	if (attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH) {
		err = encode_hash(&rss, &attr->rx_hash_conf);
		if (err)
			return err;
	}

	err = run(ibqp->context, EXTENDED(CREATE_QP), .in = BUFFER(in), .out = BUFFER(out),
		  .driver_in = driver_in, .driver_out = BUFFER(*rings));
	if (err)
		return err;

	ibqp->handle = out.base.qp_handle;
	ibqp->qp_num = out.base.qpn;
	COPY_CAPACITIES(&attr->cap, &out.base);
	return 0;
}

struct ibv_qp *softhca_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct softhca_create_qp_resp rings = {};
	struct qp *qp;
	int err;

	err = check_init_attr(attr);
	if (err)
		return fail(err);

	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	qp->ibv = (struct ibv_qp){
		.context = context,
		.qp_context = attr->qp_context,
		.qp_type = attr->qp_type,
		.pd = attr->pd,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.state = IBV_QPS_RESET,
	};
	pthread_mutex_init(&qp->ibv.mutex, NULL);
	pthread_cond_init(&qp->ibv.cond, NULL);
	err = create_in_kernel(&qp->ibv, attr, &rings);
	if (err) {
		free(qp);
		return fail(err);
	}

	err = ring_map(&qp->sq.ring, context, &rings.send_ring) ?:
	      ring_map(&qp->rq.ring, context, &rings.recv_ring);
	if (err) {
		softhca_destroy_qp(&qp->ibv);
		return fail(err);
	}

	pthread_spin_init(&qp->sq.lock, PTHREAD_PROCESS_PRIVATE);
	qp->sq.max_sge = attr->cap.max_send_sge;
	qp->sq.max_inline = attr->cap.max_inline_data;
	qp->sq.opcodes = send_opcodes(attr->qp_type);
	pthread_spin_init(&qp->rq.lock, PTHREAD_PROCESS_PRIVATE);
	qp->rq.max_sge = attr->cap.max_recv_sge;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		offer_wr_interface(qp);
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

	COPY_SETTINGS(&in, attr);
	if (mask & IBV_QP_AV)
		encode_dest(&in.dest, &attr->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		encode_dest(&in.alt_dest, &attr->alt_ah_attr);
	return run(ibqp->context, PLAIN(MODIFY_QP), .in = BUFFER(in));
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

	await_acks(&ibqp->mutex, &ibqp->cond, &ibqp->events_completed, out.events_reported);
	ring_unmap(&qp->sq.ring);
	ring_unmap(&qp->rq.ring);
	free(qp);
	return 0;
}
