// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Raw packet QPs. One has no queue of its own: it spreads frames over a table. */

#include <linux/nsproxy.h>

#include "softhca/counters.h"
#include "softhca/qp.h"
#include "raw.h"
#include "receive.h"

bool shca_raw_permitted(const struct shca_device *dev)
{
	const struct net *net = current->nsproxy->net_ns;

	return net_eq(net, READ_ONCE(dev->net)) && ns_capable(net->user_ns, CAP_NET_RAW);
}

void shca_raw_qp_receive(const struct shca_raw_qp *qp, struct sk_buff *skb,
			 const struct shca_headers *headers)
{
	const struct ib_rwq_ind_table *table = qp->ibqp->rwq_ind_tbl;
	u32 entry = 0;

	if (READ_ONCE(qp->state) == IB_QPS_ERR) {
		shca_count(to_shca(table->device), SHCA_DROP_NO_BUFFER, 1);
		kfree_skb(skb);
		return;
	}

	if (table->log_ind_tbl_size)
		entry = shca_rss_hash(&qp->rss, headers) & (BIT(table->log_ind_tbl_size) - 1);
	shca_wq_receive(table->ind_tbl[entry], skb, headers->has_fcs);
}

static int set_up(struct shca_raw_qp *qp, struct ib_udata *udata)
{
	struct softhca_create_qp_resp no_rings = {};
	size_t size = sizeof(qp->rss);

	if (udata->inlen < size)
		return -EINVAL;
	if (ib_copy_from_udata(&qp->rss, udata, size))
		return -EFAULT;
	if (qp->rss.hash_fields & ~(u64)SOFTHCA_HASH_ALL ||
	    !ib_is_udata_cleared(udata, size, udata->inlen - size))
		return -EOPNOTSUPP;

	return shca_respond(udata, &no_rings, sizeof(no_rings)) ?:
	       shca_qpn_reserve(to_shca(qp->ibqp->device), &qp->ibqp->qp_num);
}

int shca_raw_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibqp->device);
	struct shca_raw_qp *qp;
	int err = -ENOMEM;

	if (!udata)
		return -EOPNOTSUPP;
	if (!shca_raw_permitted(dev))
		return -EPERM;
	if (!init->rwq_ind_tbl || init->cap.max_send_wr || init->create_flags)
		return -EOPNOTSUPP;
	if (shca_object_charge(dev, SHCA_QP))
		return -ENOMEM;

	qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	if (qp) {
		qp->ibqp = ibqp;
		err = set_up(qp, udata);
	}
	if (err) {
		kfree(qp);
		shca_object_uncharge(dev, SHCA_QP);
		return err;
	}

	init->cap = (struct ib_qp_cap){};
	to_shca_ibqp(ibqp)->raw = qp;
	return 0;
}

/*
 * Programs differ: most never modify such a QP, and some take it to RTR first. So
 * it has the usual states, and receives in all but the error state.
 */
int shca_raw_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask)
{
	struct shca_raw_qp *qp = to_shca_ibqp(ibqp)->raw;
	enum ib_qp_state from = READ_ONCE(qp->state);
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if (!ib_modify_qp_is_ok(from, to, IB_QPT_RAW_PACKET, mask) ||
	    (mask & IB_QP_PORT && attr->port_num != SHCA_PORT))
		return -EINVAL;

	WRITE_ONCE(qp->state, to);
	return 0;
}

int shca_raw_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, struct ib_qp_init_attr *init)
{
	enum ib_qp_state state = READ_ONCE(to_shca_ibqp(ibqp)->raw->state);

	*attr = (struct ib_qp_attr){
		.qp_state = state,
		.cur_qp_state = state,
		.port_num = SHCA_PORT,
	};
	*init = (struct ib_qp_init_attr){
		.qp_type = IB_QPT_RAW_PACKET,
		.rwq_ind_tbl = ibqp->rwq_ind_tbl,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
	};
	return 0;
}

int shca_raw_destroy_qp(struct ib_qp *ibqp)
{
	struct shca_raw_qp *qp = to_shca_ibqp(ibqp)->raw;
	struct shca_device *dev = to_shca(ibqp->device);

	if (qp->had_rule)
		synchronize_net();

	xa_erase(&dev->qps, ibqp->qp_num);
	shca_object_uncharge(dev, SHCA_QP);
	kfree(qp);
	return 0;
}
