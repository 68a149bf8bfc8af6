// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The queue pair itself: its slots, its completions, and its recovery from errors. */

#include <linux/random.h>

#include "mad.h"

#define FLUSH_POLL_INTERVAL	1
#define RESTART_INTERVAL	HZ

/* Room for one packet, mapped for as long as the QP lives. */
struct mad_slot {
	struct ib_cqe cqe;
	u64 dma;
	/* Of a receive slot. */
	bool posted;
	/* Of a send slot: whose packet is in flight, or the link in the free list. */
	struct mad_send *send;
	struct list_head link;
	struct mad_packet packet ____cacheline_aligned;
};

static struct kmem_cache *slot_cache;

/* Any failed work request may have stopped the QP, and management must outlive that. */
static void break_down(struct mad_qp *qp)
{
	lockdep_assert_held(&qp->lock);

	if (qp->state != MAD_QP_RUNNING)
		return;
	qp->state = MAD_QP_DOWN;
	queue_delayed_work(mad_slow_wq, &qp->recovery, 0);
}

static u32 qkey_of(const struct mad_qp *qp)
{
	return qp->type == IB_QPT_GSI ? IB_QP1_QKEY : 0;
}

static unsigned int slot_count(const struct mad_qp *qp)
{
	return qp->recv_slots + qp->send_slots;
}

/* Has the timer's work receive what a send has for our own port. Without memory it is lost. */
static void loop_back(struct mad_qp *qp, struct mad_send *send)
{
	struct mad_recv *recv = kzalloc(sizeof(*recv), GFP_ATOMIC | __GFP_NOWARN);
	struct mad_packet lost;

	mad_send_next_packet(send, recv ? &recv->packet : &lost);
	if (recv) {
		recv->wc.opcode = IB_WC_RECV;
		recv->wc.qp = qp->ibqp;
		recv->wc.byte_len = sizeof(recv->packet);
		recv->wc.slid = be16_to_cpu(IB_LID_PERMISSIVE);
		recv->wc.pkey_index = send->pkey_index;
		recv->wc.port_num = qp->port;
		list_add_tail(&recv->public.recv_buf.list, &qp->looped);
	}
	mad_send_release(send);
	mad_timer_update(qp);
}

static int post_send(struct mad_qp *qp, struct mad_slot *slot)
{
	struct mad_send *send = slot->send;
	struct ib_sge sge = {
		.addr = slot->dma + offsetof(struct mad_packet, mad),
		.length = sizeof(struct ib_mad),
		.lkey = qp->pd->local_dma_lkey,
	};
	struct ib_ud_wr request = {
		.wr = {
			.wr_cqe = &slot->cqe,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IB_WR_SEND,
			.send_flags = IB_SEND_SIGNALED,
		},
		.ah = send->buf.ah,
		.remote_qpn = send->remote_qpn,
		.remote_qkey = qkey_of(qp),
		.pkey_index = send->pkey_index,
		.port_num = qp->port,
	};

	ib_dma_sync_single_for_cpu(qp->device, slot->dma, sizeof(slot->packet), DMA_BIDIRECTIONAL);
	mad_send_next_packet(send, &slot->packet);
	ib_dma_sync_single_for_device(qp->device, slot->dma, sizeof(slot->packet),
				      DMA_BIDIRECTIONAL);
	return ib_post_send(qp->ibqp, &request.wr, NULL);
}

/* Fills the free send slots from the ready sends. */
void mad_qp_transmit(struct mad_qp *qp)
{
	lockdep_assert_held(&qp->lock);

	while (qp->state == MAD_QP_RUNNING && !list_empty(&qp->ready) &&
	       !list_empty(&qp->free_send_slots)) {
		struct mad_slot *slot = list_first_entry(&qp->free_send_slots, typeof(*slot), link);

		slot->send = list_first_entry(&qp->ready, struct mad_send, link);
		if (slot->send->for_own_port) {
			loop_back(qp, slot->send);
			continue;
		}
		if (!post_send(qp, slot)) {
			list_del(&slot->link);
			qp->posted++;
			continue;
		}
		mad_send_finish(slot->send, IB_WC_LOC_QP_OP_ERR);
		mad_send_release(slot->send);
		mad_timer_update(qp);
	}
}

static void send_failed(struct mad_qp *qp, struct mad_send *send, const struct ib_wc *wc)
{
	bool flushed = wc->status == IB_WC_WR_FLUSH_ERR;
	bool innocent = flushed && qp->blamed;

	qp->blamed = true;
	break_down(qp);
	if (!send->pending)
		return;

	if (innocent) {
		send->next = send->acked + 1;
		mad_send_advance(send);
		return;
	}
	/*
	 * Some drivers flush the culprit too, so the first to be flushed is not
	 * sent again at once. Where there are retries, it counts as lost.
	 */
	if (flushed && (send->buf.timeout_ms || send->buf.seg_count))
		return;
	send->wc.vendor_err = wc->vendor_err;
	mad_send_finish(send, wc->status);
}

static void send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct mad_slot *slot = container_of(wc->wr_cqe, struct mad_slot, cqe);
	struct mad_qp *qp = cq->cq_context;

	spin_lock_irq(&qp->lock);
	if (wc->status != IB_WC_SUCCESS)
		send_failed(qp, slot->send, wc);
	mad_send_release(slot->send);
	list_add(&slot->link, &qp->free_send_slots);
	qp->posted--;
	mad_qp_transmit(qp);
	spin_unlock_irq(&qp->lock);
	mad_settle(qp);
}

static void post_recv(struct mad_qp *qp, struct mad_slot *slot)
{
	struct ib_sge sge = {
		.addr = slot->dma,
		.length = sizeof(slot->packet),
		.lkey = qp->pd->local_dma_lkey,
	};
	struct ib_recv_wr request = { .wr_cqe = &slot->cqe, .sg_list = &sge, .num_sge = 1 };

	lockdep_assert_held(&qp->lock);

	if (qp->state != MAD_QP_RUNNING || slot->posted)
		return;
	ib_dma_sync_single_for_device(qp->device, slot->dma, sizeof(slot->packet),
				      DMA_BIDIRECTIONAL);
	slot->posted = !ib_post_recv(qp->ibqp, &request, NULL);
	if (slot->posted)
		qp->posted++;
	else
		break_down(qp);
}

static struct mad_recv *copy_out(struct mad_qp *qp, struct mad_slot *slot, const struct ib_wc *wc)
{
	struct mad_recv *recv;

	if (wc->status == IB_WC_WR_FLUSH_ERR)
		return NULL;
	if (wc->status != IB_WC_SUCCESS || wc->byte_len != sizeof(slot->packet)) {
		mad_count_drop(qp, IBC_MAD_MALFORMED);
		return NULL;
	}
	recv = kmalloc(sizeof(*recv), GFP_KERNEL);
	if (!recv) {
		mad_count_drop(qp, IBC_MAD_OVERFLOW);
		return NULL;
	}
	ib_dma_sync_single_for_cpu(qp->device, slot->dma, sizeof(slot->packet), DMA_BIDIRECTIONAL);
	recv->packet = slot->packet;
	recv->wc = *wc;
	return recv;
}

static void recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct mad_slot *slot = container_of(wc->wr_cqe, struct mad_slot, cqe);
	struct mad_qp *qp = cq->cq_context;
	struct mad_recv *recv = copy_out(qp, slot, wc);

	spin_lock_irq(&qp->lock);
	slot->posted = false;
	qp->posted--;
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		break_down(qp);
	post_recv(qp, slot);
	spin_unlock_irq(&qp->lock);
	if (recv)
		mad_receive(qp, recv);
}

/* Takes the QP from the Reset state to work. */
static int start(struct mad_qp *qp)
{
	static const struct {
		enum ib_qp_state state;
		int mask;
	} steps[] = {
		{ IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_QKEY },
		{ IB_QPS_RTR },
		{ IB_QPS_RTS, IB_QP_SQ_PSN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct ib_qp_attr attr = { .qp_state = steps[i].state, .qkey = qkey_of(qp) };
		int err = ib_modify_qp(qp->ibqp, &attr, IB_QP_STATE | steps[i].mask);

		if (err)
			return err;
	}

	spin_lock_irq(&qp->lock);
	qp->blamed = false;
	if (qp->state == MAD_QP_DOWN)
		qp->state = MAD_QP_RUNNING;
	for (size_t i = 0; i < qp->recv_slots; i++)
		post_recv(qp, qp->slots[i]);
	mad_qp_transmit(qp);
	spin_unlock_irq(&qp->lock);
	return 0;
}

static bool has_posted_slots(struct mad_qp *qp)
{
	bool posted;

	spin_lock_irq(&qp->lock);
	posted = qp->posted;
	spin_unlock_irq(&qp->lock);
	return posted;
}

static void recover(struct work_struct *work)
{
	struct mad_qp *qp = container_of(to_delayed_work(work), struct mad_qp, recovery);
	bool flushing = has_posted_slots(qp);
	struct ib_qp_attr attr = { .qp_state = flushing ? IB_QPS_ERR : IB_QPS_RESET };
	int err = ib_modify_qp(qp->ibqp, &attr, IB_QP_STATE);

	/* Not ib_drain_qp(), whose marker is an RDMA write. */
	if (!err && flushing) {
		queue_delayed_work(mad_slow_wq, &qp->recovery, FLUSH_POLL_INTERVAL);
		return;
	}
	err = err ?: start(qp);
	if (err) {
		dev_err_ratelimited(&qp->device->dev, "port %u: cannot restart QP%d: %pe\n",
				    qp->port, qp->type, ERR_PTR(err));
		queue_delayed_work(mad_slow_wq, &qp->recovery, RESTART_INTERVAL);
	}
}

static int alloc_slots(struct mad_qp *qp)
{
	qp->slots = kcalloc(slot_count(qp), sizeof(*qp->slots), GFP_KERNEL);
	if (!qp->slots)
		return -ENOMEM;

	for (size_t i = 0; i < slot_count(qp); i++) {
		struct mad_slot *slot = kmem_cache_zalloc(slot_cache, GFP_KERNEL);

		if (!slot)
			return -ENOMEM;
		slot->dma = ib_dma_map_single(qp->device, &slot->packet, sizeof(slot->packet),
					      DMA_BIDIRECTIONAL);
		if (ib_dma_mapping_error(qp->device, slot->dma)) {
			kmem_cache_free(slot_cache, slot);
			return -ENOMEM;
		}
		qp->slots[i] = slot;
		slot->cqe.done = i < qp->recv_slots ? recv_done : send_done;
		if (i >= qp->recv_slots)
			list_add(&slot->link, &qp->free_send_slots);
	}
	return 0;
}

static void free_slots(struct mad_qp *qp)
{
	for (size_t i = 0; qp->slots && i < slot_count(qp) && qp->slots[i]; i++) {
		ib_dma_unmap_single(qp->device, qp->slots[i]->dma, sizeof(struct mad_packet),
				    DMA_BIDIRECTIONAL);
		kmem_cache_free(slot_cache, qp->slots[i]);
	}
	kfree(qp->slots);
}

static int create_verbs_objects(struct mad_qp *qp)
{
	struct ib_qp_init_attr attr = {
		.qp_type = qp->type,
		.port_num = qp->port,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = {
			.max_send_wr = qp->send_slots,
			.max_recv_wr = qp->recv_slots,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
	};

	qp->pd = ib_alloc_pd(qp->device, 0);
	if (IS_ERR(qp->pd))
		return PTR_ERR(qp->pd);
	qp->cq = ib_alloc_cq(qp->device, qp, slot_count(qp), 0, IB_POLL_UNBOUND_WORKQUEUE);
	if (IS_ERR(qp->cq))
		return PTR_ERR(qp->cq);
	attr.send_cq = qp->cq;
	attr.recv_cq = qp->cq;
	qp->ibqp = ib_create_qp(qp->pd, &attr);
	return PTR_ERR_OR_ZERO(qp->ibqp);
}

/*
 * Once the QP is closing nothing is posted, no reply is begun and no recovery
 * queued. With the last agent go the last sends and deadlines, so the timer
 * stays off. Freeing the CQ waits for a completion that is being handled.
 * Also undoes a part of mad_qp_create().
 */
void mad_qp_destroy(struct mad_qp *qp)
{
	spin_lock_irq(&qp->lock);
	qp->state = MAD_QP_CLOSING;
	spin_unlock_irq(&qp->lock);
	cancel_delayed_work_sync(&qp->recovery);
	if (qp->replier)
		ib_unregister_mad_agent(&qp->replier->public);
	WARN_ON(!xa_empty(&qp->agents));

	if (!IS_ERR_OR_NULL(qp->ibqp))
		ib_destroy_qp(qp->ibqp);
	if (!IS_ERR_OR_NULL(qp->cq))
		ib_free_cq(qp->cq);
	if (!IS_ERR_OR_NULL(qp->pd))
		ib_dealloc_pd(qp->pd);
	cancel_delayed_work_sync(&qp->timer);
	mad_free_segments(&qp->garbage);
	mad_free_segments(&qp->looped);
	free_slots(qp);
	kfree(qp);
}

struct mad_qp *mad_qp_create(struct ib_device *device, u32 port, enum ib_qp_type type,
			     atomic_long_t *drops)
{
	struct mad_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	int err;

	if (!qp)
		return ERR_PTR(-ENOMEM);

	qp->device = device;
	qp->port = port;
	qp->type = type;
	qp->drops = drops;
	qp->recv_slots = type == IB_QPT_GSI ? MAD_RECV_SLOTS : SMP_RECV_SLOTS;
	qp->send_slots = type == IB_QPT_GSI ? MAD_SEND_SLOTS : SMP_SEND_SLOTS;
	spin_lock_init(&qp->lock);
	INIT_LIST_HEAD(&qp->free_send_slots);
	INIT_DELAYED_WORK(&qp->recovery, recover);
	xa_init_flags(&qp->agents, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	/* Peers may tell transactions apart by TID alone, even across our reboot. */
	qp->next_hi_tid = get_random_u32() >> 9;
	INIT_LIST_HEAD(&qp->ready);
	INIT_LIST_HEAD(&qp->finished);
	INIT_LIST_HEAD(&qp->looped);
	INIT_LIST_HEAD(&qp->assembling);
	INIT_LIST_HEAD(&qp->assembled);
	INIT_LIST_HEAD(&qp->garbage);
	timerqueue_init_head(&qp->deadlines);
	INIT_DELAYED_WORK(&qp->timer, mad_timer_work);

	err = alloc_slots(qp) ?: create_verbs_objects(qp) ?: mad_replier_start(qp) ?: start(qp);
	if (err) {
		mad_qp_destroy(qp);
		return ERR_PTR(err);
	}
	return qp;
}

int mad_slots_init(void)
{
	slot_cache = KMEM_CACHE(mad_slot, 0);
	return slot_cache ? 0 : -ENOMEM;
}

void mad_slots_exit(void)
{
	kmem_cache_destroy(slot_cache);
}
