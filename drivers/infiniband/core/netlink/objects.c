// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* `rdma resource`: a device's objects, and whose they are. */

#include <rdma/rdma_cm.h>

#include "core/resource.h"
#include "netlink.h"

/* Returned for an object that the request does not cover. */
#define NOT_ASKED_FOR (-ENOENT)

#define PUT_U8(rq, type, value) nla_put_u8((rq)->reply, RDMA_NLDEV_ATTR_##type, value)
#define PUT_U32(rq, type, value) nla_put_u32((rq)->reply, RDMA_NLDEV_ATTR_##type, value)
#define PUT_U64(rq, type, value) \
	ibc_nl_put_u64((rq)->reply, RDMA_NLDEV_ATTR_##type, value)

#define OBJECT(listing, type) container_of((listing)->res, struct type, res)

static int put_context_number(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	return listing->context ? PUT_U32(rq, RES_CTXN, listing->context->res.id) : 0;
}

static int put_pd_number(struct ibc_nl_request *rq, const struct ib_pd *pd)
{
	return pd && pd->res.user ? PUT_U32(rq, RES_PDN, pd->res.id) : 0;
}

/* An object has no port until it is given one. */
static int put_port(struct ibc_nl_request *rq, u32 port)
{
	if (rq->port && rq->port != port)
		return NOT_ASKED_FOR;
	return port ? PUT_U32(rq, PORT_INDEX, port) : 0;
}

static int put_context(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	return PUT_U32(rq, RES_CTXN, listing->res->id);
}

static int put_pd(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	const struct ib_pd *pd = OBJECT(listing, ib_pd);
	int err = PUT_U32(rq, RES_PDN, pd->res.id) ?:
		  PUT_U64(rq, RES_USECNT, atomic_read(&pd->usecnt)) ?:
		  put_context_number(rq, listing);

	if (err || !ibc_nl_administers(rq))
		return err;
	if (pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY)
		err = PUT_U32(rq, RES_UNSAFE_GLOBAL_RKEY, pd->unsafe_global_rkey);
	return err ?: PUT_U32(rq, RES_LOCAL_DMA_LKEY, pd->local_dma_lkey);
}

static int put_mr(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	const struct ib_mr *mr = OBJECT(listing, ib_mr);
	int err = PUT_U32(rq, RES_MRN, mr->res.id) ?: PUT_U64(rq, RES_MRLEN, mr->length) ?:
		  put_pd_number(rq, mr->pd);

	/* A key opens the region to whoever has it. */
	if (err || !ibc_nl_administers(rq))
		return err;
	return PUT_U32(rq, RES_LKEY, mr->lkey) ?: PUT_U32(rq, RES_RKEY, mr->rkey);
}

static int put_cq(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	const struct ib_cq *cq = OBJECT(listing, ib_cq);

	return PUT_U32(rq, RES_CQN, cq->res.id) ?: PUT_U32(rq, RES_CQE, cq->cqe) ?:
	       PUT_U64(rq, RES_USECNT, atomic_read(&cq->usecnt)) ?: PUT_U8(rq, DEV_DIM, 0) ?:
	       put_context_number(rq, listing) ?:
	       (cq->res.user ? 0 : PUT_U8(rq, RES_POLL_CTX, cq->poll_ctx));
}

static int put_qp(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	const int mask = IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_RQ_PSN | IB_QP_DEST_QPN |
			 IB_QP_PATH_MIG_STATE;
	struct ib_qp *qp = OBJECT(listing, ib_qp);
	enum ib_qp_type type = qp->qp_type;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err;

	err = put_port(rq, qp->port) ?: ib_query_qp(qp, &attr, mask, &init) ?:
	      PUT_U32(rq, RES_LQPN, qp->qp_num) ?: PUT_U8(rq, RES_TYPE, type) ?:
	      PUT_U8(rq, RES_STATE, attr.qp_state) ?: PUT_U32(rq, RES_SQ_PSN, attr.sq_psn) ?:
	      put_pd_number(rq, qp->pd);
	if (err || (type != IB_QPT_RC && type != IB_QPT_UC && type != IB_QPT_XRC_INI &&
		    type != IB_QPT_XRC_TGT))
		return err;
	return PUT_U32(rq, RES_RQPN, attr.dest_qp_num) ?: PUT_U32(rq, RES_RQ_PSN, attr.rq_psn) ?:
	       PUT_U8(rq, RES_PATH_MIG_STATE, attr.path_mig_state);
}

/* The QPs from @first to before @end, if any. */
static int put_qp_range(struct ibc_nl_request *rq, u32 first, u32 end)
{
	struct nlattr *range;
	int err;

	if (first == end)
		return 0;
	range = nla_nest_start(rq->reply, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
	if (!range)
		return -EMSGSIZE;
	if (first == end - 1)
		err = PUT_U32(rq, RES_LQPN, first);
	else
		err = PUT_U32(rq, MIN_RANGE, first) ?: PUT_U32(rq, MAX_RANGE, end - 1);
	nla_nest_end(rq->reply, range);
	return err;
}

static int put_users_of_srq(struct ibc_nl_request *rq, const struct ib_srq *srq)
{
	struct xarray *qps = &ibc_device(srq->device)->resources[RDMA_RESTRACK_QP].listings;
	struct nlattr *list = nla_nest_start(rq->reply, RDMA_NLDEV_ATTR_RES_QP);
	int err = list ? 0 : -EMSGSIZE, missing = atomic_read(&srq->usecnt);
	const struct ibc_listing *listing;
	u32 first = 0, end = 0;
	unsigned long number;

	xa_for_each(qps, number, listing) {
		if (err || !missing)
			break;
		if (listing->hidden || OBJECT(listing, ib_qp)->srq != srq)
			continue;
		if (number != end) {
			err = put_qp_range(rq, first, end);
			first = number;
		}
		end = number + 1;
		missing--;
	}
	err = err ?: put_qp_range(rq, first, end);
	if (!err)
		nla_nest_end(rq->reply, list);
	return err;
}

static int put_srq(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	const struct ib_srq *srq = OBJECT(listing, ib_srq);

	return PUT_U32(rq, RES_SRQN, srq->res.id) ?: PUT_U8(rq, RES_TYPE, srq->srq_type) ?:
	       PUT_U32(rq, RES_PDN, srq->pd->res.id) ?:
	       (ib_srq_has_cq(srq->srq_type) ? PUT_U32(rq, RES_CQN, srq->ext.cq->res.id) : 0) ?:
	       put_users_of_srq(rq, srq);
}

static int put_address(struct sk_buff *msg, int type, const struct sockaddr_storage *address)
{
	return address->ss_family ? nla_put(msg, type, sizeof(*address), address) : 0;
}

static int put_cm_id(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	const struct ibc_cm_resource *cm = OBJECT(listing, ibc_cm_resource);
	const struct rdma_addr *ends = &cm->id->route.addr;
	u32 qp_num = 0;
	int err;

	/* Its addresses mean something in its own namespace only, and are nobody else's affair. */
	if (!net_eq(ends->dev_addr.net, rq->net))
		return NOT_ASKED_FOR;
	err = put_port(rq, cm->id->port_num) ?: PUT_U32(rq, RES_CM_IDN, cm->res.id) ?:
	      PUT_U8(rq, RES_STATE, cm->state(cm->id, &qp_num)) ?:
	      PUT_U32(rq, RES_PS, cm->id->ps) ?:
	      put_address(rq->reply, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &ends->src_addr) ?:
	      put_address(rq->reply, RDMA_NLDEV_ATTR_RES_DST_ADDR, &ends->dst_addr);
	if (err || !qp_num)
		return err;
	return PUT_U32(rq, RES_LQPN, qp_num) ?: PUT_U8(rq, RES_TYPE, cm->id->qp_type);
}

/*
 * struct kind - how netlink speaks of one type of object
 * @name: in the summary
 * @list: the attribute that holds a dump's entries
 * @entry: that of each of them
 * @number: the attribute by which a request names one object
 * @put: puts all but the owner
 */
static const struct kind {
	const char *name;
	u16 list, entry, number;
	int (*put)(struct ibc_nl_request *rq, const struct ibc_listing *listing);
} kinds[RDMA_RESTRACK_MAX] = {
#define KIND(type, text, id, function)							\
	[RDMA_RESTRACK_##type] = { text, RDMA_NLDEV_ATTR_RES_##type,			\
				   RDMA_NLDEV_ATTR_RES_##type##_ENTRY,			\
				   RDMA_NLDEV_ATTR_RES_##id, function }
	KIND(PD, "pd", PDN, put_pd),
	KIND(CQ, "cq", CQN, put_cq),
	KIND(QP, "qp", LQPN, put_qp),
	KIND(CM_ID, "cm_id", CM_IDN, put_cm_id),
	KIND(MR, "mr", MRN, put_mr),
	KIND(CTX, "ctx", CTXN, put_context),
	KIND(SRQ, "srq", SRQN, put_srq),
};

/* A process that has ended, or is outside the sender's PID namespace, has no number. */
static int put_owner(struct ibc_nl_request *rq, const struct ibc_listing *listing)
{
	struct pid *owner = listing->owner;
	pid_t number = owner && pid_has_task(owner, PIDTYPE_TGID) ? pid_vnr(owner) : 0;

	if (!listing->res->user)
		return nla_put_string(rq->reply, RDMA_NLDEV_ATTR_RES_KERN_NAME,
				      listing->res->kern_name);
	return number ? PUT_U32(rq, RES_PID, number) : 0;
}

static struct xarray *listings_of(const struct ibc_nl_request *rq)
{
	return &ibc_device(rq->ibdev)->resources[rq->type].listings;
}

static int put_object(struct ibc_nl_request *rq, unsigned long id)
{
	struct ibc_device *device = ibc_device(rq->ibdev);
	const struct ibc_listing *listing;
	int err = NOT_ASKED_FOR;

	mutex_lock(&device->resources_lock);
	listing = xa_load(listings_of(rq), id);
	if (listing && !listing->hidden)
		err = kinds[rq->type].put(rq, listing) ?: put_owner(rq, listing);
	mutex_unlock(&device->resources_lock);
	return err;
}

static int put_entry(struct ibc_nl_request *rq, unsigned long id)
{
	struct nlattr *entry = nla_nest_start_noflag(rq->reply, kinds[rq->type].entry);
	int err = entry ? put_object(rq, id) : -EMSGSIZE;

	if (!err)
		nla_nest_end(rq->reply, entry);
	else if (entry)
		nla_nest_cancel(rq->reply, entry);
	return err;
}

/* As many as fit, from the cursor on. */
static int put_list(struct ibc_nl_request *rq)
{
	struct nlattr *list = nla_nest_start_noflag(rq->reply, kinds[rq->type].list);
	unsigned long id, entries = 0;
	void *listing;
	int err = 0;

	if (!list)
		return -EMSGSIZE;
	xa_for_each_start(listings_of(rq), id, listing, *rq->cursor) {
		err = put_entry(rq, id);
		if (err && err != NOT_ASKED_FOR)
			break;
		entries += !err;
		err = 0;
		*rq->cursor = id + 1;
		cond_resched();
	}
	nla_nest_end(rq->reply, list);
	return entries ? 0 : err ?: -ENODATA;
}

int ibc_nl_get_objects(struct ibc_nl_request *rq)
{
	const struct nlattr *number = rq->attrs[kinds[rq->type].number];
	int err = ibc_nl_put_device(rq->reply, rq->ibdev);
	u32 id;

	if (err || rq->cursor)
		return err ?: put_list(rq);
	if (!number)
		return -EINVAL;
	id = nla_get_u32(number);
	return put_object(rq, rq->type == RDMA_RESTRACK_QP ?
				   ibc_qp_resource_id(id, rq->port) : id);
}

static int put_count(struct ibc_nl_request *rq, enum rdma_restrack_type type)
{
	u32 count = READ_ONCE(ibc_device(rq->ibdev)->resources[type].count);
	struct sk_buff *msg = rq->reply;
	struct nlattr *entry;
	int err;

	entry = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);
	if (!entry)
		return -EMSGSIZE;
	err = nla_put_string(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, kinds[type].name) ?:
	      PUT_U64(rq, RES_SUMMARY_ENTRY_CURR, count);
	nla_nest_end(msg, entry);
	return err;
}

int ibc_nl_count_objects(struct ibc_nl_request *rq)
{
	int err = ibc_nl_put_device(rq->reply, rq->ibdev);
	struct nlattr *list = nla_nest_start_noflag(rq->reply, RDMA_NLDEV_ATTR_RES_SUMMARY);

	if (!list)
		return -EMSGSIZE;
	for (int type = 0; type < RDMA_RESTRACK_MAX && !err; type++)
		if (kinds[type].name)
			err = put_count(rq, type);
	nla_nest_end(rq->reply, list);
	return err;
}
