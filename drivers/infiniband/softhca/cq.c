// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "compat/softhca.h"
#include "cq.h"

#define USER_WC_FLAGS (IB_WC_GRH | IB_WC_WITH_IMM | IB_WC_WITH_INVALIDATE | IB_WC_IP_CSUM_OK)

static struct shca_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct shca_cq, ibcq);
}

static size_t entry_size(const struct shca_cq *cq)
{
	return cq->user ? sizeof(struct softhca_cqe) : sizeof(struct ib_wc);
}

static void write_user_entry(struct softhca_cqe *cqe, const struct shca_completion *done)
{
	const struct ib_wc *wc = &done->wc;

	cqe->wc = (struct ib_uverbs_wc){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = done->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = wc->wc_flags & USER_WC_FLAGS,
		.port_num = SHCA_PORT,
	};
	cqe->cvlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : 0;
}

static void notify(struct shca_cq *cq)
{
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

static void notify_work(struct work_struct *work)
{
	notify(container_of(work, struct shca_cq, notify_work));
}

static void overrun_work(struct work_struct *work)
{
	struct ib_cq *ibcq = &container_of(work, struct shca_cq, overrun_work)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

bool shca_cq_push(struct ib_cq *ibcq, const struct shca_completion *done)
{
	struct shca_cq *cq = to_cq(ibcq);
	struct shca_ring *ring = &cq->ring;
	unsigned long flags;
	bool wake;
	u32 next;

	spin_lock_irqsave(&cq->lock, flags);
	next = shca_ring_next(ring, ring->index);
	if (unlikely(cq->overrun || next == shca_ring_consumer(ring))) {
		if (!cq->overrun)
			queue_work(shca_wq, &cq->overrun_work);
		cq->overrun = true;
		spin_unlock_irqrestore(&cq->lock, flags);
		return false;
	}

	if (cq->user)
		write_user_entry(shca_ring_slot(ring, ring->index), done);
	else
		memcpy(shca_ring_slot(ring, ring->index), &done->wc, sizeof(done->wc));
	ring->index = next;
	shca_ring_produce_to(ring, next);

	wake = (cq->armed & IB_CQ_NEXT_COMP) ||
	       (cq->armed && (done->solicited || done->wc.status != IB_WC_SUCCESS));
	if (wake)
		cq->armed = 0;
	spin_unlock_irqrestore(&cq->lock, flags);

	if (wake && cq->user)
		notify(cq);
	else if (wake)
		queue_work(shca_wq, &cq->notify_work);
	return true;
}

/* Copies out and removes up to @most entries, @stride bytes apart. */
static u32 take_entries(struct shca_cq *cq, u32 first, u32 most, void *to, size_t stride)
{
	struct shca_ring *ring = &cq->ring;
	u32 count = min(most, (ring->index - first) & ring->mask);
	u32 i;

	lockdep_assert_held(&cq->lock);

	for (i = 0; i < count; i++)
		memcpy(to + i * stride, shca_ring_slot(ring, (first + i) & ring->mask),
		       entry_size(cq));
	WRITE_ONCE(ring->shared->consumer, (first + count) & ring->mask);
	return count;
}

static int shca_poll_cq(struct ib_cq *ibcq, int most, struct ib_wc *wc)
{
	struct shca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	int count;

	/* A user's entries are the provider's to read, and not to be trusted here. */
	if (cq->user || most < 0)
		return -EINVAL;

	spin_lock_irqsave(&cq->lock, flags);
	count = take_entries(cq, shca_ring_consumer(&cq->ring), most, wc, sizeof(*wc));
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

static int shca_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags request)
{
	struct shca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool waiting;

	spin_lock_irqsave(&cq->lock, flags);
	cq->armed |= request & IB_CQ_SOLICITED_MASK;
	waiting = cq->ring.index != shca_ring_consumer(&cq->ring);
	spin_unlock_irqrestore(&cq->lock, flags);

	return waiting && (request & IB_CQ_REPORT_MISSED_EVENTS);
}

static int make_ring(struct shca_cq *cq, struct shca_ring *ring, u32 entries,
		     struct ib_udata *udata)
{
	struct softhca_create_cq_resp response = {};
	int err;

	if (!entries || entries > SHCA_MAX_CQE)
		return -EINVAL;

	err = shca_ring_init(ring, entries, entry_size(cq), udata, &response.ring);
	if (err || !udata)
		return err;

	err = shca_respond(udata, &response, sizeof(response));
	if (err)
		shca_ring_destroy(ring);
	return err;
}

static int shca_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			  struct shca_cq_call *call)
{
	struct ib_udata *udata = call ? shca_cq_udata(call) : NULL;
	struct shca_device *dev = to_shca(ibcq->device);
	struct shca_cq *cq = to_cq(ibcq);
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;

	err = shca_object_charge(dev, SHCA_CQ);
	if (err)
		return err;

	cq->user = udata;
	err = make_ring(cq, &cq->ring, attr->cqe, udata);
	if (err) {
		shca_object_uncharge(dev, SHCA_CQ);
		return err;
	}

	spin_lock_init(&cq->lock);
	INIT_WORK(&cq->notify_work, notify_work);
	INIT_WORK(&cq->overrun_work, overrun_work);
	ibcq->cqe = cq->ring.mask;
	return 0;
}

static int shca_resize_cq(struct ib_cq *ibcq, int entries, struct ib_udata *udata)
{
	struct shca_cq *cq = to_cq(ibcq);
	struct shca_ring spare;
	u32 first;
	int err;

	err = make_ring(cq, &spare, entries, udata);
	if (err)
		return err;

	spin_lock_irq(&cq->lock);
	first = shca_ring_consumer(&cq->ring);
	if (((cq->ring.index - first) & cq->ring.mask) > entries) {
		err = -EINVAL;
	} else {
		spare.index = take_entries(cq, first, entries, shca_ring_slot(&spare, 0),
					   BIT(spare.slot_shift));
		shca_ring_produce_to(&spare, spare.index);
		swap(cq->ring, spare);
		ibcq->cqe = cq->ring.mask;
	}
	spin_unlock_irq(&cq->lock);

	shca_ring_destroy(&spare);
	return err;
}

/* The core destroys a CQ only after its queues, so nothing can queue the work again. */
static int shca_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct shca_cq *cq = to_cq(ibcq);

	cancel_work_sync(&cq->notify_work);
	cancel_work_sync(&cq->overrun_work);
	shca_ring_destroy(&cq->ring);
	shca_object_uncharge(to_shca(ibcq->device), SHCA_CQ);
	return 0;
}

const struct ib_device_ops shca_cq_ops = {
	.create_cq = shca_create_cq,
	.destroy_cq = shca_destroy_cq,
	.poll_cq = shca_poll_cq,
	.req_notify_cq = shca_req_notify_cq,
	.resize_cq = shca_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, shca_cq, ibcq),
};
