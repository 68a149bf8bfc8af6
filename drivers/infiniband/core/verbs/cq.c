// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues whose consumer polls them. */

#include "compat/verbs.h"
#include "user.h"
#include "verbs.h"

static struct ib_cq *new_cq(struct ib_device *device, const struct ib_cq_init_attr *attr,
			    const struct ibc_cq_handlers *handlers, const char *module,
			    struct ib_udata *udata)
{
	struct ib_cq *cq = rdma_zalloc_drv_obj_gfp(device, ib_cq, verbs_gfp(udata));
	int err;

	if (!cq)
		return ERR_PTR(-ENOMEM);
	cq->device = device;
	cq->comp_handler = handlers->completion;
	cq->event_handler = handlers->event;
	cq->cq_context = handlers->context;
	cq->comp_vector = attr->comp_vector;
	ibc_resource_label(&cq->res, RDMA_RESTRACK_CQ, module);

	err = device->ops.create_cq(cq, attr, create_cq_argument(udata));
	if (err) {
		kfree(cq);
		return ERR_PTR(err);
	}
	ibc_resource_add(device, &cq->res, udata);
	return cq;
}

struct ib_cq *ibc_create_user_cq(struct ib_device *device, const struct ib_cq_init_attr *attr,
				 const struct ibc_cq_handlers *handlers, struct ib_udata *udata)
{
	return new_cq(device, attr, handlers, NULL, udata);
}
EXPORT_SYMBOL_GPL(ibc_create_user_cq);

struct ib_cq *__ib_create_cq(struct ib_device *device, ib_comp_handler comp_handler,
			     void (*event_handler)(struct ib_event *, void *), void *cq_context,
			     const struct ib_cq_init_attr *cq_attr, const char *caller)
{
	struct ibc_cq_handlers handlers = { comp_handler, event_handler, cq_context };

	return new_cq(device, cq_attr, &handlers, caller, NULL);
}
EXPORT_SYMBOL(__ib_create_cq);

int ib_destroy_cq_user(struct ib_cq *cq, struct ib_udata *udata)
{
	int err;

	if (atomic_read(&cq->usecnt))
		return -EBUSY;
	ibc_resource_hide(cq->device, &cq->res);
	err = verbs_settle_listing(cq->device, &cq->res, cq->device->ops.destroy_cq(cq, udata));
	if (!err)
		kfree(cq);
	return err;
}
EXPORT_SYMBOL(ib_destroy_cq_user);

int rdma_set_cq_moderation(struct ib_cq *cq, u16 cq_count, u16 cq_period)
{
	/* One user of a pool's queue may not slow the others down. */
	if (cq->shared || !cq->device->ops.modify_cq)
		return -EOPNOTSUPP;
	return cq->device->ops.modify_cq(cq, cq_count, cq_period);
}
EXPORT_SYMBOL(rdma_set_cq_moderation);

const char *ib_wc_status_msg(enum ib_wc_status status)
{
	static const char *const texts[] = {
		[IB_WC_SUCCESS] = "success",
		[IB_WC_WR_FLUSH_ERR] = "flushed from a QP in error",
		[IB_WC_LOC_LEN_ERR] = "the length does not fit",
		[IB_WC_LOC_QP_OP_ERR] = "the QP cannot do this",
		[IB_WC_LOC_PROT_ERR] = "a local key does not allow this",
		[IB_WC_LOC_ACCESS_ERR] = "the peer's write was refused",
		[IB_WC_MW_BIND_ERR] = "the memory could not be bound",
		[IB_WC_BAD_RESP_ERR] = "the peer's response makes no sense",
		[IB_WC_REM_INV_REQ_ERR] = "the peer found the request invalid",
		[IB_WC_REM_ACCESS_ERR] = "the peer refused the access",
		[IB_WC_REM_OP_ERR] = "the peer could not carry this out",
		[IB_WC_REM_ABORT_ERR] = "the peer gave up",
		[IB_WC_RETRY_EXC_ERR] = "the peer does not answer",
		[IB_WC_RNR_RETRY_EXC_ERR] = "the peer has no receive posted",
		[IB_WC_RESP_TIMEOUT_ERR] = "no response came in time",
		[IB_WC_LOC_EEC_OP_ERR] = "the EE context cannot do this",
		[IB_WC_LOC_RDD_VIOL_ERR] = "the RD domains differ",
		[IB_WC_REM_INV_RD_REQ_ERR] = "the peer found the RD request invalid",
		[IB_WC_INV_EECN_ERR] = "there is no such EE context",
		[IB_WC_INV_EEC_STATE_ERR] = "the EE context is in the wrong state",
		[IB_WC_FATAL_ERR] = "the device failed",
		[IB_WC_GENERAL_ERR] = "some other error",
	};

	return (status < ARRAY_SIZE(texts) ? texts[status] : NULL) ?: "unknown status";
}
EXPORT_SYMBOL(ib_wc_status_msg);
