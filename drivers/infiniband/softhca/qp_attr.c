// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP's attributes and the transitions between its states. */

#include <rdma/ib_mad.h>

#include "qp.h"
#include "raw/raw.h"
#include "transport/migration.h"
#include "transport/psn.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7

#define ATTRS_REFUSED (~IB_QP_ATTR_STANDARD_BITS | IB_QP_CAP)

#define PLAIN(name, field, least, most) {					\
	IB_QP_##name, offsetof(struct ib_qp_attr, field),			\
	sizeof_field(struct ib_qp_attr, field), least, most			\
}

/* The attributes that are only checked against a range, and stored. */
static const struct plain_attr {
	int bit;
	u16 offset, size;
	u32 least, most;
} plain_attrs[] = {
	PLAIN(ACCESS_FLAGS,	  qp_access_flags,    0, U32_MAX),
	PLAIN(PKEY_INDEX,	  pkey_index,	      0, U16_MAX),
	PLAIN(PORT,		  port_num,	      1, U8_MAX),
	PLAIN(QKEY,		  qkey,		      0, U32_MAX),
	PLAIN(PATH_MTU,		  path_mtu,	      IB_MTU_256, IB_MTU_4096),
	PLAIN(TIMEOUT,		  timeout,	      0, MAX_TIMER_CODE),
	PLAIN(RETRY_CNT,	  retry_cnt,	      0, MAX_RETRIES),
	PLAIN(RNR_RETRY,	  rnr_retry,	      0, MAX_RETRIES),
	PLAIN(MIN_RNR_TIMER,	  min_rnr_timer,      0, MAX_TIMER_CODE),
	PLAIN(MAX_QP_RD_ATOMIC,	  max_rd_atomic,      0, SHCA_MAX_READS),
	PLAIN(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0, SHCA_MAX_READS),
	PLAIN(PATH_MIG_STATE,	  path_mig_state,     IB_MIG_MIGRATED, IB_MIG_ARMED),
	PLAIN(ALT_PATH,		  alt_pkey_index,     0, U16_MAX),
	PLAIN(ALT_PATH,		  alt_port_num,	      1, U8_MAX),
	PLAIN(ALT_PATH,		  alt_timeout,	      0, MAX_TIMER_CODE),
	PLAIN(DEST_QPN,		  dest_qp_num,	      0, SHCA_QPN_MASK),
	PLAIN(EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify, 0, U8_MAX),
};

static bool in_its_range(const struct plain_attr *plain, const struct ib_qp_attr *attr)
{
	const void *field = (const void *)attr + plain->offset;
	u32 value = plain->size == sizeof(u8) ? *(const u8 *)field :
		    plain->size == sizeof(u16) ? *(const u16 *)field : *(const u32 *)field;

	return value >= plain->least && value <= plain->most;
}

/* What a change needs that cannot be made under the locks. */
struct prepared {
	struct shca_path path;
	struct shca_resource *resources;
	u32 resources_mask;
};

static void enter_reset(struct shca_qp *qp)
{
	WRITE_ONCE(qp->state, IB_QPS_RESET);
	memset(&qp->attr, 0, sizeof(qp->attr));
	qp->peer_migrated = false;
	/* A management QP is given its port when it is made. */
	if (qp->ibqp->qp_type <= IB_QPT_GSI)
		qp->attr.port_num = qp->ibqp->port;
	/* Until a connected QP is given its own, and for good on UD. */
	qp->mtu_shift = ilog2(SHCA_MAX_PAYLOAD);
	shca_requester_reset(qp, 0);
	shca_responder_reset(qp, 0);
	shca_rq_reset(&qp->resp.rq);
	qp->resp.flushed = false;
	shca_outlet_release(&qp->req.outlet);
	shca_outlet_release(&qp->resp.outlet);
}

void shca_qp_stop(struct shca_qp *qp)
{
	shca_qp_lock(qp);
	enter_reset(qp);
	shca_qp_unlock(qp);
}

static bool exists(const struct shca_device *dev, u32 port, u16 pkey_index)
{
	return port <= dev->ibdev.phys_port_cnt && pkey_index < dev->ibdev.attrs.max_pkeys;
}

static int prepare(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
		   struct prepared *prepared)
{
	int i, err;

	if ((mask & ATTRS_REFUSED) || ((mask & IB_QP_ALT_PATH) && !qp->dev->node))
		return -EOPNOTSUPP;
	for (i = 0; i < ARRAY_SIZE(plain_attrs); i++)
		if ((mask & plain_attrs[i].bit) && !in_its_range(&plain_attrs[i], attr))
			return -EINVAL;
	if (!exists(qp->dev, mask & IB_QP_PORT ? attr->port_num : 1,
		    mask & IB_QP_PKEY_INDEX ? attr->pkey_index : 0))
		return -EINVAL;
	if ((mask & IB_QP_ALT_PATH) &&
	    (!exists(qp->dev, attr->alt_port_num, attr->alt_pkey_index) ||
	     shca_path_init(&prepared->path, qp->dev, &attr->alt_ah_attr)))
		return -EINVAL;

	if (mask & IB_QP_AV) {
		err = shca_path_init(&prepared->path, qp->dev, &attr->ah_attr);
		if (err)
			return err;
	}

	if ((mask & IB_QP_MAX_DEST_RD_ATOMIC) && attr->max_dest_rd_atomic) {
		prepared->resources_mask = roundup_pow_of_two(attr->max_dest_rd_atomic) - 1;
		prepared->resources = kcalloc(prepared->resources_mask + 1,
					      sizeof(*prepared->resources), GFP_KERNEL_ACCOUNT);
		if (!prepared->resources)
			return -ENOMEM;
	}
	return 0;
}

static void store(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
		  struct prepared *prepared)
{
	const struct plain_attr *plain;

	for (plain = plain_attrs; plain < plain_attrs + ARRAY_SIZE(plain_attrs); plain++)
		if (mask & plain->bit)
			memcpy((void *)&qp->attr + plain->offset, (const void *)attr + plain->offset,
			       plain->size);

	if (qp->ibqp->qp_type == IB_QPT_GSI)
		qp->attr.qkey = IB_QP1_QKEY;
	if (mask & IB_QP_PATH_MTU)
		qp->mtu_shift = ilog2(ib_mtu_enum_to_int(attr->path_mtu));
	if (mask & IB_QP_AV) {
		qp->attr.ah_attr = attr->ah_attr;
		qp->attr.ah_attr.grh.sgid_attr = NULL;
		shca_qp_aim(qp, &prepared->path);
	} else if (qp->dev->node && (mask & (IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_PATH_MIG_STATE))) {
		shca_qp_aim(qp, &qp->req.outlet.path);
	}
	if (mask & IB_QP_ALT_PATH) {
		qp->attr.alt_ah_attr = attr->alt_ah_attr;
		qp->attr.alt_ah_attr.grh.sgid_attr = NULL;
	}
	if (prepared->resources)
		shca_replies_grow(qp, &prepared->resources, prepared->resources_mask);
	/* Programs pass random numbers of 32 bits, as other adapters let them. */
	if (mask & IB_QP_RQ_PSN)
		shca_responder_reset(qp, attr->rq_psn & SHCA_PSN_MASK);
	if (mask & IB_QP_SQ_PSN)
		shca_requester_reset(qp, attr->sq_psn & SHCA_PSN_MASK);
}

static int change(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
		  struct prepared *prepared)
{
	enum ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	bool arms = (mask & IB_QP_PATH_MIG_STATE) && attr->path_mig_state != IB_MIG_MIGRATED;
	bool migrates;

	if (qp->peer_migrated)
		shca_qp_migrate(qp);
	migrates = (mask & IB_QP_PATH_MIG_STATE) && !arms &&
		   qp->attr.path_mig_state != IB_MIG_MIGRATED;

	if (((mask & IB_QP_CUR_STATE) && attr->cur_qp_state != qp->state) ||
	    (u32)next > IB_QPS_ERR || !ib_modify_qp_is_ok(qp->state, next, qp->ibqp->qp_type, mask))
		return -EINVAL;

	if (next == IB_QPS_RESET) {
		enter_reset(qp);
		return 0;
	}

	if ((qp->req.draining && next == IB_QPS_SQD) ||
	    (arms && !qp->attr.alt_port_num && !(mask & IB_QP_ALT_PATH)))
		return -EINVAL;

	/* What was posted before the queue restarts has to be flushed, not sent. */
	if (qp->state == IB_QPS_SQE && shca_requester_run(qp))
		shca_qp_schedule(qp);

	qp->req.draining = qp->state == IB_QPS_RTS && next == IB_QPS_SQD;
	qp->attr.en_sqd_async_notify = 0;
	store(qp, attr, mask, prepared);
	if (migrates)
		shca_qp_migrate(qp);
	WRITE_ONCE(qp->state, next);
	if (next == IB_QPS_ERR) {
		shca_responder_reset(qp, qp->resp.expected_psn);
		shca_responder_flush(qp);
	}
	return 0;
}

static int shca_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct prepared prepared = {};
	struct shca_qp *qp;
	int err;

	if (ibqp->qp_type == IB_QPT_RAW_PACKET)
		return shca_raw_modify_qp(ibqp, attr, mask);

	qp = to_shca_ibqp(ibqp)->qp;
	err = prepare(qp, attr, mask, &prepared);
	if (err)
		return err;

	shca_qp_lock(qp);
	err = change(qp, attr, mask, &prepared);
	/* This flushes, drains or restarts. The local link may need the responder's lock for it. */
	spin_unlock(&qp->resp.lock);
	if (shca_qp_takes_sends(qp) && shca_requester_run(qp))
		shca_qp_schedule(qp);
	spin_unlock_bh(&qp->req.lock);
	kfree(prepared.resources);
	return err;
}

static int shca_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			 struct ib_qp_init_attr *init)
{
	struct shca_qp *qp;

	if (ibqp->qp_type == IB_QPT_RAW_PACKET)
		return shca_raw_query_qp(ibqp, attr, init);

	qp = to_shca_ibqp(ibqp)->qp;
	shca_qp_lock(qp);
	*attr = qp->attr;
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->sq_draining = qp->req.draining;
	attr->sq_psn = qp->req.sent_psn & SHCA_PSN_MASK;
	attr->rq_psn = qp->resp.expected_psn & SHCA_PSN_MASK;
	shca_qp_unlock(qp);

	attr->cap = shca_capacities(&qp->req.sq, &qp->resp.rq);
	*init = (struct ib_qp_init_attr){
		.event_handler = ibqp->event_handler,
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.xrcd = ibqp->xrcd,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.create_flags = qp->blocks_own_multicast ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0,
		.port_num = attr->port_num,
	};
	return 0;
}

const struct ib_device_ops shca_qp_attr_ops = {
	.modify_qp = shca_modify_qp,
	.query_qp = shca_query_qp,
};
