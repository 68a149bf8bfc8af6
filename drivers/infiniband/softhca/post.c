// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting. A provider fills the rings itself and only rings the doorbell; for the
 * kernel's consumers this file does the same to the same rings.
 */

#include "ah.h"
#include "qp.h"
#include "raw/raw.h"
#include "srq.h"

/* The kernel's own ring, so its index can be trusted. */
static void *free_slot(struct shca_ring *ring)
{
	u32 index = ring->shared->producer;

	if (shca_ring_next(ring, index) == shca_ring_consumer(ring))
		return NULL;
	return shca_ring_slot(ring, index);
}

static void publish_slot(struct shca_ring *ring)
{
	shca_ring_produce_to(ring, shca_ring_next(ring, ring->shared->producer));
}

static void write_sges(struct softhca_wqe_data *data, const struct ib_sge *sge, int count)
{
	struct ib_sge *to = (void *)(data + 1);

	data->num_sge = count;
	while (count--)
		to[count] = sge[count];
}

static int write_inline(const struct shca_sq *sq, struct softhca_wqe_data *data,
			const struct ib_send_wr *wr)
{
	u8 *to = (void *)(data + 1);
	int i;

	data->length = 0;
	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > sq->max_inline - data->length)
			return -EINVAL;
		unsafe_memcpy(to + data->length, (void *)(uintptr_t)sge->addr, sge->length,
			      /* The slot has max_inline bytes after the structure. */);
		data->length += sge->length;
	}
	return 0;
}

/* Sets the fields that depend on the opcode. */
static int write_operands(const struct shca_qp *qp, struct softhca_send_wr *to,
			  const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		if (qp->service == SHCA_UD) {
			to->ud.ah_num = shca_ah_number(ud_wr(wr)->ah);
			to->ud.remote_qpn = ud_wr(wr)->remote_qpn;
			to->ud.remote_qkey = ud_wr(wr)->remote_qkey;
			to->ud.pkey_index = ud_wr(wr)->pkey_index;
		}
		return 0;
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		to->invalidate_rkey = wr->ex.invalidate_rkey;
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		to->rdma.remote_addr = rdma_wr(wr)->remote_addr;
		to->rdma.rkey = rdma_wr(wr)->rkey;
		return 0;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		to->atomic.remote_addr = atomic_wr(wr)->remote_addr;
		to->atomic.rkey = atomic_wr(wr)->rkey;
		to->atomic.compare_add = atomic_wr(wr)->compare_add;
		to->atomic.swap = atomic_wr(wr)->swap;
		return 0;
	case IB_WR_REG_MR:
		to->bind.addr = reg_wr(wr)->mr->iova;
		to->bind.length = reg_wr(wr)->mr->length;
		to->bind.rkey = reg_wr(wr)->key;
		to->bind.access = reg_wr(wr)->access;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static int write_buffers(const struct shca_sq *sq, struct softhca_wqe_data *data,
			 const struct ib_send_wr *wr)
{
	/* Consumers leave the list of these two unset. */
	if (wr->opcode == IB_WR_REG_MR || wr->opcode == IB_WR_LOCAL_INV)
		return 0;
	if ((u32)wr->num_sge > sq->max_sge)
		return -EINVAL;
	if ((wr->send_flags & IB_SEND_INLINE) && shca_can_be_inline(wr->opcode))
		return write_inline(sq, data, wr);

	write_sges(data, wr->sg_list, wr->num_sge);
	return 0;
}

static int write_send(struct shca_qp *qp, const struct ib_send_wr *wr)
{
	struct shca_sq *sq = &qp->req.sq;
	struct softhca_send_wqe *wqe = free_slot(&sq->ring);
	int err;

	if (!wqe)
		return -ENOMEM;

	wqe->wr = (struct softhca_send_wr){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.send_flags = wr->send_flags,
		.imm_data = wr->ex.imm_data,
	};
	err = write_operands(qp, &wqe->wr, wr) ?: write_buffers(sq, &wqe->data, wr);
	if (!err)
		publish_slot(&sq->ring);
	return err;
}

static int write_recv(struct shca_ring *ring, u32 max_sge, const struct ib_recv_wr *wr)
{
	struct softhca_recv_wqe *wqe = free_slot(ring);

	if (!wqe)
		return -ENOMEM;
	if ((u32)wr->num_sge > max_sge)
		return -EINVAL;

	wqe->wr_id = wr->wr_id;
	write_sges(&wqe->data, wr->sg_list, wr->num_sge);
	publish_slot(ring);
	return 0;
}

/* Moves @first to the request that is refused, if there is one. */
static int write_receives(struct shca_ring *ring, u32 max_sge, const struct ib_recv_wr **first)
{
	const struct ib_recv_wr *wr = *first;
	int err = 0;

	while (wr && !(err = write_recv(ring, max_sge, wr)))
		wr = wr->next;
	if (err)
		*first = wr;
	return err;
}

/* Returns null if the QP takes no requests this way. */
static struct shca_qp *posting_to(struct ib_qp *ibqp, bool has_requests)
{
	struct shca_qp *qp;

	if (ibqp->qp_type == IB_QPT_RAW_PACKET || ibqp->qp_type == IB_QPT_XRC_TGT)
		return NULL;

	qp = to_shca_ibqp(ibqp)->qp;
	return qp->user && has_requests ? NULL : qp;
}

static int shca_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	struct shca_qp *qp = posting_to(ibqp, wr);
	unsigned long flags;
	int err = 0;

	*bad_wr = wr;
	if (ibqp->qp_type == IB_QPT_RAW_PACKET && !wr)
		return shca_raw_send_doorbell(ibqp);
	if (!qp || !shca_qp_takes_sends(qp))
		return -EINVAL;

	if (wr) {
		spin_lock_irqsave(&qp->post_lock, flags);
		while (wr && !(err = write_send(qp, wr)))
			wr = wr->next;
		spin_unlock_irqrestore(&qp->post_lock, flags);
		/* RDS insists on finding its first request there after a success. */
		if (err)
			*bad_wr = wr;
	}

	shca_requester_doorbell(qp);
	return err;
}

static int shca_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	struct shca_qp *qp = posting_to(ibqp, wr);
	unsigned long flags;
	int err;

	*bad_wr = wr;
	if (ibqp->qp_type == IB_QPT_RAW_PACKET && !wr)
		return shca_raw_recv_doorbell(ibqp);
	if (!qp || !qp->resp.rq.ring.shared || shca_qp_state(qp) == IB_QPS_RESET)
		return -EINVAL;

	spin_lock_irqsave(&qp->post_lock, flags);
	err = write_receives(&qp->resp.rq.ring, qp->resp.rq.max_sge, bad_wr);
	spin_unlock_irqrestore(&qp->post_lock, flags);

	/* Pairs with shca_ring_set_flags() in shca_rq_flush(), which follows the change of state. */
	smp_mb();
	if (shca_qp_state(qp) == IB_QPS_ERR)
		shca_qp_schedule(qp);
	return err;
}

static int shca_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);
	unsigned long flags;
	int err;

	*bad_wr = wr;
	spin_lock_irqsave(&srq->lock, flags);
	err = srq->ring.mapping ? -EINVAL : write_receives(&srq->ring, srq->max_sge, bad_wr);
	spin_unlock_irqrestore(&srq->lock, flags);
	return err;
}

const struct ib_device_ops shca_post_ops = {
	.post_recv = shca_post_recv,
	.post_send = shca_post_send,
	.post_srq_recv = shca_post_srq_recv,
};
