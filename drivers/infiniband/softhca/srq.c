// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues, and the XRC domains in which peers name them by number. */

#include "srq.h"

/* Number 0 is left out, so that a request that names no SRQ finds none. */
#define SRQ_NUMBERS XA_LIMIT(1, GENMASK(23, 0))

struct shca_xrcd {
	struct ib_xrcd ibxrcd;
};

static void report_events(struct work_struct *work)
{
	struct shca_srq *srq = container_of(work, struct shca_srq, work);
	struct ib_event event = { .device = srq->ibsrq.device, .element.srq = &srq->ibsrq };

	shca_report_events(&srq->events, &event, srq->ibsrq.event_handler, srq->ibsrq.srq_context);
}

static void raise(struct shca_srq *srq, enum ib_event_type event)
{
	set_bit(event, &srq->events);
	queue_work(shca_wq, &srq->work);
}

void shca_srq_fail(struct shca_srq *srq)
{
	unsigned long flags;

	spin_lock_irqsave(&srq->lock, flags);
	if (!srq->failed)
		raise(srq, IB_EVENT_SRQ_ERR);
	WRITE_ONCE(srq->failed, true);
	spin_unlock_irqrestore(&srq->lock, flags);
}

static u32 waiting(const struct shca_srq *srq)
{
	return (shca_ring_producer(&srq->ring) - srq->ring.index) & srq->ring.mask;
}

bool shca_srq_take(struct shca_srq *srq, struct shca_rq *rq)
{
	unsigned long flags;
	bool taken;

	spin_lock_irqsave(&srq->lock, flags);
	taken = !srq->failed && shca_rq_load(rq, &srq->ring, srq->max_sge);
	if (taken && srq->limit && waiting(srq) < srq->limit) {
		srq->limit = 0;
		raise(srq, IB_EVENT_SRQ_LIMIT_REACHED);
	}
	spin_unlock_irqrestore(&srq->lock, flags);

	if (taken && rq->malformed)
		shca_srq_fail(srq);
	return taken;
}

struct shca_srq *shca_srq_find(const struct ib_xrcd *xrcd, u32 number)
{
	struct shca_srq *srq = xa_load(&to_shca(xrcd->device)->xrc_srqs, number);

	return srq && srq->ibsrq.ext.xrc.xrcd == xrcd ? srq : NULL;
}

static int shca_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibsrq->device);
	struct shca_srq *srq = to_shca_srq(ibsrq);

	/* The core destroys other SRQs only after their QPs. */
	if (ibsrq->ext.xrc.srq_num) {
		xa_erase(&dev->xrc_srqs, ibsrq->ext.xrc.srq_num);
		synchronize_rcu_expedited();
	}
	cancel_work_sync(&srq->work);
	shca_ring_destroy(&srq->ring);
	shca_object_uncharge(dev, SHCA_SRQ);
	return 0;
}

static int shca_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
			   struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibsrq->device);
	struct softhca_create_srq_resp response = {};
	struct shca_srq *srq = to_shca_srq(ibsrq);
	bool xrc = init->srq_type == IB_SRQT_XRC;
	int err;

	if (!xrc && init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!init->attr.max_wr || (xrc && !init->ext.xrc.xrcd))
		return -EINVAL;

	err = shca_object_charge(dev, SHCA_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->lock);
	INIT_WORK(&srq->work, report_events);
	err = shca_recv_ring_init(&srq->ring, &init->attr.max_wr, &init->attr.max_sge, udata,
				  &response.ring);
	srq->max_sge = init->attr.max_sge;
	if (!err && xrc)
		err = min(0, xa_alloc_cyclic(&dev->xrc_srqs, &response.srq_num, srq, SRQ_NUMBERS,
					     &dev->next_xrc_srq, GFP_KERNEL_ACCOUNT));
	if (!err) {
		ibsrq->ext.xrc.srq_num = response.srq_num;
		err = udata ? shca_respond(udata, &response, sizeof(response)) : 0;
	}
	if (err)
		shca_destroy_srq(ibsrq, udata);
	return err;
}

static int make_spare(struct shca_srq *srq, struct shca_ring *spare, u32 max_wr,
		      struct ib_udata *udata)
{
	struct softhca_ring_map map = {};
	struct softhca_modify_srq command;
	u32 max_sge = srq->max_sge;
	int err;

	if (!max_wr || (udata && udata->inlen < sizeof(command)))
		return -EINVAL;

	err = shca_recv_ring_init(spare, &max_wr, &max_sge, udata, &map);
	if (err || !udata)
		return err;

	if (ib_copy_from_udata(&command, udata, sizeof(command)) ||
	    copy_to_user(u64_to_user_ptr(command.ring_map_addr), &map, sizeof(map)))
		return -EFAULT;
	return 0;
}

static int change(struct shca_srq *srq, const struct ib_srq_attr *attr, int mask,
		  struct shca_ring *spare)
{
	u32 limit = mask & IB_SRQ_LIMIT ? attr->srq_limit : srq->limit;
	u32 capacity = mask & IB_SRQ_MAX_WR ? attr->max_wr : srq->ring.mask;
	u32 first = srq->ring.index, count = waiting(srq);

	if (srq->failed || limit > capacity || count > capacity)
		return -EINVAL;

	srq->limit = limit;
	if (mask & IB_SRQ_MAX_WR) {
		shca_ring_copy(spare, &srq->ring, first, first + count);
		shca_ring_consume_to(spare, first & spare->mask);
		shca_ring_produce_to(spare, (first + count) & spare->mask);
		swap(srq->ring, *spare);
	}
	return 0;
}

static int shca_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
			   enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);
	struct shca_ring spare = {};
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EINVAL;

	err = mask & IB_SRQ_MAX_WR ? make_spare(srq, &spare, attr->max_wr, udata) : 0;
	if (!err) {
		spin_lock_irq(&srq->lock);
		err = change(srq, attr, mask, &spare);
		spin_unlock_irq(&srq->lock);
	}
	shca_ring_destroy(&spare);
	return err;
}

static int shca_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);

	spin_lock_irq(&srq->lock);
	*attr = (struct ib_srq_attr){
		.max_wr = srq->ring.mask,
		.max_sge = srq->max_sge,
		.srq_limit = srq->limit,
	};
	spin_unlock_irq(&srq->lock);
	return 0;
}

/* A domain is only something for QPs and SRQs to have in common. */
static int shca_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return shca_object_charge(to_shca(xrcd->device), SHCA_XRCD);
}

static int shca_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	shca_object_uncharge(to_shca(xrcd->device), SHCA_XRCD);
	return 0;
}

const struct ib_device_ops shca_srq_ops = {
	.alloc_xrcd = shca_alloc_xrcd,
	.create_srq = shca_create_srq,
	.dealloc_xrcd = shca_dealloc_xrcd,
	.destroy_srq = shca_destroy_srq,
	.modify_srq = shca_modify_srq,
	.query_srq = shca_query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, shca_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_xrcd, shca_xrcd, ibxrcd),
};
