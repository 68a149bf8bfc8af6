// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive work queues, and the tables that group them. */

#include "softhca/counters.h"
#include "softhca/qp.h"
#include "frame.h"
#include "raw.h"
#include "receive.h"

#define WQ_FLAGS	(IB_WQ_FLAGS_SCATTER_FCS | IB_WQ_FLAGS_CVLAN_STRIPPING)

struct shca_work_queue {
	struct ib_wq ibwq;
	/* Guards the fields below and @ibwq.state. Taken with softirqs off. */
	spinlock_t lock;
	u32 flags;
	struct shca_rq rq;
};

struct shca_table {
	struct ib_rwq_ind_table ibtable;
};

static struct shca_work_queue *to_wq(struct ib_wq *ibwq)
{
	return container_of(ibwq, struct shca_work_queue, ibwq);
}

static void enter_state(struct shca_work_queue *wq, enum ib_wq_state state)
{
	lockdep_assert_held(&wq->lock);

	/* Error to error is how the provider has later requests flushed. */
	if (state == IB_WQS_ERR)
		shca_rq_flush(&wq->rq);
	else if (state == IB_WQS_RESET && wq->ibwq.state != IB_WQS_RESET)
		shca_rq_reset(&wq->rq);
	wq->ibwq.state = state;
}

/* Returns false if the queue cannot go on. */
static bool deliver(struct shca_work_queue *wq, const struct sk_buff *skb, bool has_fcs)
{
	struct shca_completion done = { .wc.opcode = IB_WC_RECV, .wc.wc_flags = IB_WC_WITH_VLAN };
	struct shca_device *dev = to_shca(wq->ibwq.device);
	struct shca_frame frame;

	lockdep_assert_held(&wq->lock);

	if (wq->ibwq.state != IB_WQS_RDY || !shca_rq_take(&wq->rq)) {
		shca_count(dev, SHCA_DROP_NO_BUFFER, 1);
		return true;
	}
	if (!shca_frame_restore(&frame, skb, has_fcs, wq->flags)) {
		shca_count(dev, SHCA_DROP_MALFORMED, 1);
		return true;
	}

	done.wc.status = shca_rq_fill(&wq->rq, &frame.bytes, false);
	if (done.wc.status == SHCA_WC_PAGE_FAULT) {
		shca_count(dev, SHCA_DROP_NO_PAGE, 1);
		return true;
	}

	done.wc.byte_len = wq->rq.filled;
	done.wc.vlan_id = frame.cvlan;
	return shca_rq_complete(&wq->rq, &done) && done.wc.status == IB_WC_SUCCESS;
}

void shca_wq_receive(struct ib_wq *ibwq, struct sk_buff *skb, bool has_fcs)
{
	struct ib_event fatal = {
		.device = ibwq->device,
		.element.wq = ibwq,
		.event = IB_EVENT_WQ_FATAL,
	};
	struct sk_buff *frames = shca_frame_undo_offloads(skb), *next;
	struct shca_work_queue *wq = to_wq(ibwq);

	if (!frames)
		shca_count(to_shca(ibwq->device), SHCA_DROP_MALFORMED, 1);

	skb_list_walk_safe(frames, skb, next) {
		bool healthy;

		spin_lock(&wq->lock);
		healthy = deliver(wq, skb, has_fcs);
		if (!healthy)
			enter_state(wq, IB_WQS_ERR);
		spin_unlock(&wq->lock);

		if (!healthy)
			ibwq->event_handler(&fatal, ibwq->wq_context);
		consume_skb(skb);
	}
}

static int shca_modify_wq(struct ib_wq *ibwq, struct ib_wq_attr *attr, u32 mask,
			  struct ib_udata *udata)
{
	u32 changed = mask & IB_WQ_FLAGS ? attr->flags_mask : 0;
	struct shca_work_queue *wq = to_wq(ibwq);
	int err = 0;

	if (changed & ~WQ_FLAGS)
		return -EOPNOTSUPP;

	spin_lock_bh(&wq->lock);
	if (mask & IB_WQ_CUR_STATE && attr->curr_wq_state != ibwq->state)
		err = -EINVAL;
	else if (mask & IB_WQ_STATE && attr->wq_state == IB_WQS_RDY && ibwq->state == IB_WQS_ERR)
		err = -EINVAL;
	else if (mask & IB_WQ_STATE)
		enter_state(wq, attr->wq_state);
	if (!err)
		wq->flags = (wq->flags & ~changed) | (attr->flags & changed);
	spin_unlock_bh(&wq->lock);
	return err;
}

/* A completion names its queue where it would name a QP, so the two share their numbers. */
static int make_queue(struct shca_work_queue *wq, struct ib_pd *pd, struct ib_wq_init_attr *init,
		      struct ib_udata *udata)
{
	struct softhca_create_wq_resp response = {};
	int err;

	err = shca_rq_init(&wq->rq, &init->max_wr, &init->max_sge, udata, &response.ring) ?:
	      shca_respond(udata, &response, sizeof(response)) ?:
	      shca_qpn_reserve(to_shca(pd->device), &wq->ibwq.wq_num);
	if (err) {
		shca_rq_destroy(&wq->rq);
		return err;
	}

	wq->rq.pd = pd;
	wq->rq.cq = init->cq;
	wq->rq.accessor.qpn = wq->ibwq.wq_num;
	return 0;
}

static struct ib_wq *shca_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *init,
				    struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(pd->device);
	struct shca_work_queue *wq;
	int err;

	if (init->wq_type != IB_WQT_RQ)
		return ERR_PTR(-EINVAL);
	if (!udata || init->create_flags & ~WQ_FLAGS)
		return ERR_PTR(-EOPNOTSUPP);

	err = shca_object_charge(dev, SHCA_WQ);
	if (err)
		return ERR_PTR(err);

	wq = kzalloc(sizeof(*wq), GFP_KERNEL_ACCOUNT);
	err = wq ? make_queue(wq, pd, init, udata) : -ENOMEM;
	if (err) {
		kfree(wq);
		shca_object_uncharge(dev, SHCA_WQ);
		return ERR_PTR(err);
	}

	spin_lock_init(&wq->lock);
	wq->flags = init->create_flags;
	wq->ibwq.state = IB_WQS_RESET;
	wq->ibwq.event_handler = init->event_handler;
	return &wq->ibwq;
}

static int shca_destroy_wq(struct ib_wq *ibwq, struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibwq->device);
	struct shca_work_queue *wq = to_wq(ibwq);

	xa_erase(&dev->qps, ibwq->wq_num);
	shca_rq_destroy(&wq->rq);
	shca_object_uncharge(dev, SHCA_WQ);
	kfree(wq);
	return 0;
}

/* The core keeps the entries, and limits their number. */
static int shca_create_table(struct ib_rwq_ind_table *table,
			     struct ib_rwq_ind_table_init_attr *init, struct ib_udata *udata)
{
	return shca_object_charge(to_shca(table->device), SHCA_TABLE);
}

static int shca_destroy_table(struct ib_rwq_ind_table *table)
{
	shca_object_uncharge(to_shca(table->device), SHCA_TABLE);
	return 0;
}

void shca_raw_query_device(struct ib_device_attr *attr)
{
	attr->device_cap_flags |= IB_DEVICE_RAW_SCATTER_FCS | IB_DEVICE_MANAGED_FLOW_STEERING;
	attr->raw_packet_caps = IB_RAW_PACKET_CAP_SCATTER_FCS | IB_RAW_PACKET_CAP_CVLAN_STRIPPING;
	attr->max_wq_type_rq = SHCA_MAX_OBJECTS;
	attr->rss_caps = (struct ib_rss_caps){
		.supported_qpts = BIT(IB_QPT_RAW_PACKET),
		.max_rwq_indirection_tables = SHCA_MAX_OBJECTS,
		.max_rwq_indirection_table_size = BIT(IB_USER_VERBS_MAX_LOG_IND_TBL_SIZE),
	};
}

const struct ib_device_ops shca_wq_ops = {
	.create_rwq_ind_table = shca_create_table,
	.create_wq = shca_create_wq,
	.destroy_rwq_ind_table = shca_destroy_table,
	.destroy_wq = shca_destroy_wq,
	.modify_wq = shca_modify_wq,

	INIT_RDMA_OBJ_SIZE(ib_rwq_ind_table, shca_table, ibtable),
};
