/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * An InfiniBand adapter that has nothing but QP1. The test plays the rest of the
 * subnet: it finds what was sent on the wire, and makes MADs arrive.
 */
#ifndef MAD_ADAPTER_H
#define MAD_ADAPTER_H

#include <kunit/test.h>
#include <linux/kfifo.h>

#include "core/mad/mad.h"

struct wire_packet {
	u16 lid;
	struct mad_packet packet;
};

struct posted_recv {
	struct ib_cqe *cqe;
	struct mad_packet *packet;
};

struct mad_adapter {
	struct ib_device ibdev;
	struct ib_cq *cq;
	/* What process_mad() returns. */
	int verdict;
	/* Sends to this LID fail, and stop the QP. */
	u16 bad_lid;
	/* As rxe does: all receives are flushed first, and then the culprit too. */
	bool flush_culprit;
	bool stopped;

	/* Guards the state and the queues. */
	spinlock_t lock;
	DECLARE_KFIFO(receives, struct posted_recv, (MAD_RECV_SLOTS + 1));
	DECLARE_KFIFO(completions, struct ib_wc, 1024);
	DECLARE_KFIFO(wire, struct wire_packet, 1024);
};

struct fake_ah {
	struct ib_ah ibah;
	u16 lid;
};

static struct mad_adapter *to_adapter(struct ib_device *device)
{
	return container_of(device, struct mad_adapter, ibdev);
}

static void fake_complete(struct mad_adapter *adapter, struct ib_wc wc)
{
	WARN_ON(!kfifo_put(&adapter->completions, wc));
	adapter->cq->comp_handler(adapter->cq, adapter->cq->cq_context);
}

static void fake_flush_receives(struct mad_adapter *adapter)
{
	struct ib_wc wc = { .status = IB_WC_WR_FLUSH_ERR };
	struct posted_recv recv;

	while (kfifo_get(&adapter->receives, &recv)) {
		wc.wr_cqe = recv.cqe;
		fake_complete(adapter, wc);
	}
}

static int fake_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad)
{
	struct wire_packet sent = { container_of(ud_wr(wr)->ah, struct fake_ah, ibah)->lid };
	struct mad_adapter *adapter = to_adapter(qp->device);
	struct ib_wc wc = { .wr_cqe = wr->wr_cqe };

	memcpy(&sent.packet.mad, ib_virt_dma_to_ptr(wr->sg_list->addr), sizeof(struct ib_mad));

	guard(spinlock_irqsave)(&adapter->lock);
	if (adapter->stopped) {
		wc.status = IB_WC_WR_FLUSH_ERR;
	} else if (sent.lid == adapter->bad_lid) {
		wc.status = adapter->flush_culprit ? IB_WC_WR_FLUSH_ERR : IB_WC_LOC_QP_OP_ERR;
		adapter->stopped = true;
		if (adapter->flush_culprit)
			fake_flush_receives(adapter);
	} else {
		kfifo_put(&adapter->wire, sent);
	}
	fake_complete(adapter, wc);
	return 0;
}

static int fake_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad)
{
	struct posted_recv recv = { wr->wr_cqe, ib_virt_dma_to_ptr(wr->sg_list->addr) };
	struct mad_adapter *adapter = to_adapter(qp->device);

	guard(spinlock_irqsave)(&adapter->lock);
	return WARN_ON(!kfifo_put(&adapter->receives, recv)) ? -ENOMEM : 0;
}

static int fake_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct mad_adapter *adapter = to_adapter(qp->device);

	guard(spinlock_irqsave)(&adapter->lock);
	adapter->stopped = attr->qp_state != IB_QPS_RTS;
	if (attr->qp_state == IB_QPS_ERR)
		fake_flush_receives(adapter);
	return 0;
}

static int fake_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	struct mad_adapter *adapter = to_adapter(cq->device);

	guard(spinlock_irqsave)(&adapter->lock);
	return kfifo_out(&adapter->completions, wc, count);
}

static int fake_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
			    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			    size_t *size, u16 *pkey_index)
{
	out->mad_hdr = in->mad_hdr;
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	strscpy(out->data, "from the driver");
	return to_adapter(device)->verdict;
}

static int fake_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *attrs)
{
	to_adapter(cq->device)->cq = cq;
	return 0;
}

static int fake_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	container_of(ah, struct fake_ah, ibah)->lid = rdma_ah_get_dlid(attr->ah_attr);
	return 0;
}

static int fake_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	attr->type = ah->type;
	rdma_ah_set_dlid(attr, container_of(ah, struct fake_ah, ibah)->lid);
	return 0;
}

static int fake_query_device(struct ib_device *device, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	return 0;
}

static int fake_immutable(struct ib_device *device, u32 port, struct ib_port_immutable *immutable)
{
	/* It has room for one QP. */
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = 1;
	return 0;
}

static const union ib_gid mad_adapter_gid = { .raw = { 0xfe, 0x80, [15] = 1 } };

static int fake_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	*gid = mad_adapter_gid;
	return 0;
}

static int fake_query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

/* The operations that need only be there. */
#define FAKE(name, ...)				\
static int fake_##name(__VA_ARGS__)		\
{						\
	return 0;				\
}

FAKE(query_port, struct ib_device *device, u32 port, struct ib_port_attr *attr)
FAKE(pd, struct ib_pd *pd, struct ib_udata *udata)
FAKE(destroy_cq, struct ib_cq *cq, struct ib_udata *udata)
FAKE(req_notify_cq, struct ib_cq *cq, enum ib_cq_notify_flags flags)
FAKE(create_qp, struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
FAKE(destroy_qp, struct ib_qp *qp, struct ib_udata *udata)
FAKE(destroy_ah, struct ib_ah *ah, u32 flags)
FAKE(dereg_mr, struct ib_mr *mr, struct ib_udata *udata)

static struct ib_mr *fake_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *fake_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				      int access, struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static const struct ib_device_ops mad_adapter_ops = {
	.query_device = fake_query_device,
	.query_port = fake_query_port,
	.get_port_immutable = fake_immutable,
	.query_gid = fake_query_gid,
	.query_pkey = fake_query_pkey,
	.process_mad = fake_process_mad,
	.alloc_pd = fake_pd,
	.dealloc_pd = fake_pd,
	.get_dma_mr = fake_get_dma_mr,
	.reg_user_mr = fake_reg_user_mr,
	.dereg_mr = fake_dereg_mr,
	.create_cq = fake_create_cq,
	.destroy_cq = fake_destroy_cq,
	.poll_cq = fake_poll_cq,
	.req_notify_cq = fake_req_notify_cq,
	.create_qp = fake_create_qp,
	.modify_qp = fake_modify_qp,
	.destroy_qp = fake_destroy_qp,
	.post_send = fake_post_send,
	.post_recv = fake_post_recv,
	.create_ah = fake_create_ah,
	.query_ah = fake_query_ah,
	.destroy_ah = fake_destroy_ah,
	.size_ib_pd = sizeof(struct ib_pd),
	.size_ib_cq = sizeof(struct ib_cq),
	.size_ib_qp = sizeof(struct ib_qp),
	.size_ib_ah = sizeof(struct fake_ah),
};

static void mad_adapter_remove(void *data)
{
	ib_unregister_device(data);
	ib_dealloc_device(data);
}

/* The adapter goes when the test ends. */
static struct mad_adapter *mad_adapter_add(struct kunit *test)
{
	struct mad_adapter *adapter = ib_alloc_device(mad_adapter, ibdev);

	KUNIT_ASSERT_NOT_NULL(test, adapter);
	spin_lock_init(&adapter->lock);
	INIT_KFIFO(adapter->receives);
	INIT_KFIFO(adapter->completions);
	INIT_KFIFO(adapter->wire);
	adapter->verdict = IB_MAD_RESULT_SUCCESS;
	adapter->ibdev.node_type = RDMA_NODE_IB_CA;
	adapter->ibdev.phys_port_cnt = 1;
	adapter->ibdev.num_comp_vectors = 1;
	ib_set_device_ops(&adapter->ibdev, &mad_adapter_ops);
	KUNIT_ASSERT_EQ(test, ib_register_device(&adapter->ibdev, "mad%d", NULL), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, mad_adapter_remove, adapter), 0);
	return adapter;
}

/* Returns when all has happened that does not wait for a deadline. */
static void mad_adapter_idle(struct mad_adapter *adapter)
{
	struct mad_qp *qp = mad_qp_of(&adapter->ibdev, 1, IB_QPT_GSI);

	do {
		flush_delayed_work(&qp->recovery);
		flush_workqueue(mad_slow_wq);
		flush_delayed_work(&qp->timer);
		flush_work(&adapter->cq->work);
	} while (!kfifo_is_empty(&adapter->completions) || READ_ONCE(qp->replies) ||
		 READ_ONCE(qp->state) != MAD_QP_RUNNING);
}

/* Makes @size bytes of a MAD arrive from QP1 of @lid, and waits for the effects. */
static void mad_adapter_receive(struct mad_adapter *adapter, u16 lid,
				const struct mad_packet *packet, size_t size)
{
	scoped_guard(spinlock_irqsave, &adapter->lock) {
		struct posted_recv recv;

		if (WARN_ON(!kfifo_get(&adapter->receives, &recv)))
			return;
		memcpy(&recv.packet->mad, &packet->mad, size);
		fake_complete(adapter, (struct ib_wc){
			.wr_cqe = recv.cqe,
			.byte_len = sizeof(struct ib_grh) + size,
			.src_qp = 1,
			.slid = lid,
		});
	}
	mad_adapter_idle(adapter);
}

/* Lets the time pass until the next deadline, if there is one. */
static inline bool mad_adapter_expire(struct mad_adapter *adapter)
{
	struct mad_qp *qp = mad_qp_of(&adapter->ibdev, 1, IB_QPT_GSI);

	scoped_guard(spinlock_irqsave, &qp->lock) {
		struct timerqueue_node *first = timerqueue_getnext(&qp->deadlines);

		if (!first)
			return false;
		first->expires = 0;
		mad_timer_update(qp);
	}
	mad_adapter_idle(adapter);
	return true;
}

#endif
