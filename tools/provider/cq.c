// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. Polling makes no system call and stores our index once for each batch. */
#include "provider.h"

#define TIMESTAMPS (IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
		    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
#define WC_FIELDS (IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_CVLAN | IBV_WC_EX_WITH_FLOW_TAG | \
		   TIMESTAMPS)
#define INIT_ATTRS (IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)
#define CQ_FLAGS (IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

_Static_assert(sizeof(struct ibv_wc) == sizeof(struct ib_uverbs_wc), "completions are copied");

struct cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct ring ring;
	struct lock lock;
	/* The application's, and one for each queue of a QP. A removed adapter keeps no order. */
	int references;

	/* Between ibv_start_poll() and ibv_end_poll(). */
	const struct softhca_cqe *current;
	uint32_t next_index;
};

static struct cq *to_cq(void *ibcq)
{
	return ibcq;
}

int softhca_poll_cq(struct ibv_cq *ibcq, int wanted, struct ibv_wc *wc)
{
	struct cq *cq = to_cq(ibcq);
	uint32_t index, end;
	int found = 0;

	lock_take(&cq->lock);
	end = ring_producer(&cq->ring);
	for (index = ring_consumer(&cq->ring); index != end && found < wanted;
	     index = ring_next(&cq->ring, index))
		memcpy(&wc[found++], ring_slot(&cq->ring, index), sizeof(*wc));
	if (found)
		ring_release(&cq->ring, index);
	lock_drop(&cq->lock);
	return found;
}

/* These two do nothing for a null CQ. */
void cq_get(struct ibv_cq *ibcq)
{
	if (ibcq)
		__atomic_add_fetch(&to_cq(ibcq)->references, 1, __ATOMIC_RELAXED);
}

void cq_put(struct ibv_cq *ibcq)
{
	if (!ibcq || __atomic_sub_fetch(&to_cq(ibcq)->references, 1, __ATOMIC_ACQ_REL))
		return;

	ring_unmap(&to_cq(ibcq)->ring);
	free(ibcq);
}

/*
 * Removes the completions of a QP that has been reset or destroyed, as programs written for
 * hardware expect. The others close up towards the producer, which never looks back.
 */
void cq_forget_qp(struct ibv_cq *ibcq, uint32_t qp_num)
{
	struct cq *cq = to_cq(ibcq);
	struct ring *ring = &cq->ring;
	uint32_t from, to, left;

	lock_take(&cq->lock);
	from = ring_producer(ring);
	to = from;
	for (left = (from - ring_consumer(ring)) & ring->index_mask; left; left--) {
		const struct softhca_cqe *cqe;

		from = ring_previous(ring, from);
		cqe = ring_slot(ring, from);
		if (cqe->wc.qp_num == qp_num)
			continue;
		to = ring_previous(ring, to);
		if (to != from)
			memcpy(ring_slot(ring, to), cqe, sizeof(*cqe));
	}
	ring_release(ring, to);
	lock_drop(&cq->lock);
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = to_cq(ex);

	if (cq->next_index == ring_producer(&cq->ring))
		return ENOENT;

	cq->current = ring_slot(&cq->ring, cq->next_index);
	cq->next_index = ring_next(&cq->ring, cq->next_index);
	ex->wr_id = cq->current->wc.wr_id;
	ex->status = cq->current->wc.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = to_cq(ex);
	int err;

	if (attr && attr->comp_mask)
		return EINVAL;

	lock_take(&cq->lock);
	cq->next_index = ring_consumer(&cq->ring);
	err = next_poll(ex);
	if (err)
		lock_drop(&cq->lock);
	return err;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = to_cq(ex);

	ring_release(&cq->ring, cq->next_index);
	lock_drop(&cq->lock);
}

#define DEFINE_READER(result_t, name, member)			\
	static result_t read_##name(struct ibv_cq_ex *cq)	\
	{							\
		return to_cq(cq)->current->member;		\
	}

DEFINE_READER(enum ibv_wc_opcode, opcode, wc.opcode)
DEFINE_READER(uint32_t, vendor_err, wc.vendor_err)
DEFINE_READER(uint32_t, byte_len, wc.byte_len)
DEFINE_READER(__be32, imm_data, wc.ex.imm_data)
DEFINE_READER(uint32_t, qp_num, wc.qp_num)
DEFINE_READER(uint32_t, src_qp, wc.src_qp)
DEFINE_READER(unsigned int, wc_flags, wc.wc_flags)
DEFINE_READER(uint32_t, slid, wc.slid)
DEFINE_READER(uint8_t, sl, wc.sl)
DEFINE_READER(uint8_t, dlid_path_bits, wc.dlid_path_bits)
DEFINE_READER(uint16_t, cvlan, cvlan)
DEFINE_READER(uint32_t, flow_tag, flow_tag)
DEFINE_READER(uint64_t, timestamp, timestamp)

static const struct ibv_cq_ex polling_interface = {
	.start_poll = start_poll,
	.next_poll = next_poll,
	.end_poll = end_poll,
	.read_opcode = read_opcode,
	.read_vendor_err = read_vendor_err,
	.read_byte_len = read_byte_len,
	.read_imm_data = read_imm_data,
	.read_qp_num = read_qp_num,
	.read_src_qp = read_src_qp,
	.read_wc_flags = read_wc_flags,
	.read_slid = read_slid,
	.read_sl = read_sl,
	.read_dlid_path_bits = read_dlid_path_bits,
	.read_cvlan = read_cvlan,
	.read_flow_tag = read_flow_tag,
	.read_completion_ts = read_timestamp,
	/* The adapter's clock is the wall clock. */
	.read_completion_wallclock_ns = read_timestamp,
};

int softhca_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	struct ib_uverbs_req_notify_cq in = {
		.cq_handle = ibcq->handle,
		.solicited_only = !!solicited_only,
	};

	return run_fast(ibcq->context, PLAIN(REQ_NOTIFY_CQ), .in = BUFFER(in));
}

struct ibv_cq_ex *softhca_create_cq_ex(struct ibv_context *context,
				       struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	bool single_threaded = flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
	struct softhca_create_cq_resp driver_out = {};
	uint32_t kernel_flags = 0;
	struct cq *cq;
	int err;

	if (attr->comp_mask & ~INIT_ATTRS || attr->wc_flags & ~WC_FIELDS || flags & ~CQ_FLAGS)
		return fail(EOPNOTSUPP);
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		if (!attr->parent_domain)
			return fail(EINVAL);
		single_threaded |= is_single_threaded(attr->parent_domain);
	}
	if (flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)
		kernel_flags |= IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	if (attr->wc_flags & TIMESTAMPS)
		kernel_flags |= IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;

	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;

	cq->ex = polling_interface;
	cq->ex.context = context;
	cq->references = 1;
	lock_init(&cq->lock, single_threaded);
	err = call(context, CQ, CQ_CREATE,
		   NEW(CREATE_CQ_HANDLE, cq->ex.handle),
		   IN64(CREATE_CQ_USER_HANDLE, (uintptr_t)cq),
		   IN32(CREATE_CQ_CQE, attr->cqe),
		   IN32(CREATE_CQ_COMP_VECTOR, attr->comp_vector),
		   IN32(CREATE_CQ_FLAGS, kernel_flags),
		   HANDLE(CREATE_CQ_COMP_CHANNEL, attr->channel ? attr->channel->fd : -1),
		   HANDLE(CREATE_CQ_EVENT_FD, context->async_fd),
		   OUT(CREATE_CQ_RESP_CQE, cq->ex.cqe),
		   OUT(UHW_OUT, driver_out));
	if (err)
		return made(cq, err);

	err = ring_map(&cq->ring, context, &driver_out.ring);
	if (err) {
		softhca_destroy_cq(&cq->ibv);
		return fail(err);
	}
	return &cq->ex;
}

struct ibv_cq *softhca_create_cq(struct ibv_context *context, int cqe,
				 struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = cqe,
		.channel = channel,
		.comp_vector = comp_vector,
	};

	return ibv_cq_ex_to_cq(softhca_create_cq_ex(context, &attr));
}

int softhca_resize_cq(struct ibv_cq *ibcq, int cqe)
{
	struct ib_uverbs_resize_cq in = { .cq_handle = ibcq->handle, .cqe = cqe };
	struct softhca_create_cq_resp driver_out = {};
	struct ib_uverbs_resize_cq_resp out = {};
	struct cq *cq = to_cq(ibcq);
	int err;

	/* The kernel moves what has not been polled, so nobody may poll meanwhile. */
	lock_take(&cq->lock);
	err = run(ibcq->context, PLAIN(RESIZE_CQ), .in = BUFFER(in), .out = BUFFER(out),
		  .driver_out = BUFFER(driver_out));
	if (!err)
		err = ring_remap(&cq->ring, ibcq->context, &driver_out.ring);
	if (!err)
		ibcq->cqe = out.cqe;
	lock_drop(&cq->lock);
	return err;
}

int softhca_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr)
{
	struct ib_uverbs_ex_modify_cq in = {
		.cq_handle = ibcq->handle,
		.attr_mask = attr->attr_mask,
		.attr = { attr->moderate.cq_count, attr->moderate.cq_period },
	};

	return run(ibcq->context, EXTENDED(MODIFY_CQ), .in = BUFFER(in));
}

int softhca_destroy_cq(struct ibv_cq *ibcq)
{
	struct ib_uverbs_destroy_cq in = { .cq_handle = ibcq->handle };
	struct ib_uverbs_destroy_cq_resp out = {};
	int err;

	err = run_destroy(ibcq->context, PLAIN(DESTROY_CQ), .in = BUFFER(in), .out = BUFFER(out));
	if (err)
		return err;

	await_acks(&ibcq->mutex, &ibcq->cond, &ibcq->comp_events_completed,
		   out.comp_events_reported);
	await_acks(&ibcq->mutex, &ibcq->cond, &ibcq->async_events_completed,
		   out.async_events_reported);
	cq_put(ibcq);
	return 0;
}
