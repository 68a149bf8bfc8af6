// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive work queues, and the tables that group them. */

#include "softhca/qp.h"
#include "queue.h"
#include "raw.h"

#define WQ_FLAGS	(IB_WQ_FLAGS_SCATTER_FCS | IB_WQ_FLAGS_CVLAN_STRIPPING)

struct shca_table {
	struct ib_rwq_ind_table ibtable;
};

static void report_failure(struct shca_raw_queue *queue, bool overrun)
{
	struct ib_wq *ibwq = &container_of(queue, struct shca_work_queue, queue)->ibwq;
	struct ib_event event = {
		.device = ibwq->device,
		.element.wq = ibwq,
		.event = IB_EVENT_WQ_FATAL,
	};

	ibwq->state = IB_WQS_ERR;
	ibwq->event_handler(&event, ibwq->wq_context);
}

static void enter_state(struct shca_work_queue *wq, enum ib_wq_state state)
{
	/* Buffers may be posted before the queue is ready. Error to error flushes later ones. */
	if (state != IB_WQS_RESET || wq->queue.state != IB_WQS_RESET)
		shca_raw_queue_enter(&wq->queue, state);
	wq->ibwq.state = state;
}

static int shca_modify_wq(struct ib_wq *ibwq, struct ib_wq_attr *attr, u32 mask,
			  struct ib_udata *udata)
{
	u32 changed = mask & IB_WQ_FLAGS ? attr->flags_mask : 0;
	struct shca_raw_queue *queue = &to_shca_wq(ibwq)->queue;
	int err = 0;

	if (changed & ~WQ_FLAGS)
		return -EOPNOTSUPP;

	spin_lock_bh(&queue->lock);
	if (mask & IB_WQ_CUR_STATE && attr->curr_wq_state != queue->state)
		err = -EINVAL;
	else if (mask & IB_WQ_STATE && attr->wq_state == IB_WQS_RDY && queue->state == IB_WQS_ERR)
		err = -EINVAL;
	else if (mask & IB_WQ_STATE)
		enter_state(to_shca_wq(ibwq), attr->wq_state);
	if (!err)
		queue->flags = (queue->flags & ~changed) | (attr->flags & changed);
	spin_unlock_bh(&queue->lock);
	return err;
}

/* A completion names its queue where it would name a QP, so the two share their numbers. */
static int make_queue(struct shca_work_queue *wq, struct ib_pd *pd, struct ib_wq_init_attr *init,
		      struct ib_udata *udata)
{
	struct softhca_create_wq_resp response = {};
	struct shca_rq *rq = &wq->queue.rq;
	int err;

	err = shca_rq_init(rq, &init->max_wr, &init->max_sge, udata, &response.ring) ?:
	      shca_respond(udata, &response, sizeof(response)) ?:
	      shca_qpn_reserve(to_shca(pd->device), &wq->ibwq.wq_num);
	if (err) {
		shca_rq_destroy(rq);
		return err;
	}

	rq->pd = pd;
	rq->cq = init->cq;
	rq->accessor.qpn = wq->ibwq.wq_num;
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

	shca_raw_queue_init(&wq->queue, init->create_flags, report_failure);
	wq->ibwq.state = IB_WQS_RESET;
	wq->ibwq.event_handler = init->event_handler;
	return &wq->ibwq;
}

static int shca_destroy_wq(struct ib_wq *ibwq, struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibwq->device);
	struct shca_work_queue *wq = to_shca_wq(ibwq);

	xa_erase(&dev->qps, ibwq->wq_num);
	shca_rq_destroy(&wq->queue.rq);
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
	attr->device_cap_flags |= IB_DEVICE_RAW_SCATTER_FCS | IB_DEVICE_RAW_IP_CSUM |
				  IB_DEVICE_MANAGED_FLOW_STEERING;
	attr->raw_packet_caps = IB_RAW_PACKET_CAP_SCATTER_FCS | IB_RAW_PACKET_CAP_CVLAN_STRIPPING |
				IB_RAW_PACKET_CAP_IP_CSUM;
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
