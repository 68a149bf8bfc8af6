// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection, parent, thread and XRC domains. The kernel knows only the first and the last. */
#include "provider.h"

#define PARENT_ATTRS (IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | \
		      IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
#define XRCD_ATTRS (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

struct td {
	struct ibv_td ibv;
	/* How many parent domains refer to this. */
	int parents;
};

struct pd {
	struct ibv_pd ibv;
	int parents;
	/* Of a parent domain, which has the handle of @protection. */
	struct pd *protection;
	struct td *td;
};

static struct pd *to_pd(struct ibv_pd *ibpd)
{
	return (struct pd *)ibpd;
}

struct ibv_pd *softhca_alloc_pd(struct ibv_context *context)
{
	struct ib_uverbs_alloc_pd_resp out = {};
	struct ib_uverbs_alloc_pd in = {};
	struct pd *pd;

	pd = new_object(context, sizeof(*pd), PLAIN(ALLOC_PD), .in = BUFFER(in),
			.out = BUFFER(out));
	if (!pd)
		return NULL;

	pd->ibv.handle = out.pd_handle;
	return &pd->ibv;
}

/* The kernel checks the handle whenever it is used. */
struct ibv_pd *softhca_import_pd(struct ibv_context *context, uint32_t handle)
{
	struct pd *pd = calloc(1, sizeof(*pd));

	if (!pd)
		return NULL;

	pd->ibv.context = context;
	pd->ibv.handle = handle;
	return &pd->ibv;
}

void softhca_unimport_pd(struct ibv_pd *ibpd)
{
	free(ibpd);
}

static void count_parent(struct pd *parent, int change)
{
	__atomic_add_fetch(&parent->protection->parents, change, __ATOMIC_RELAXED);
	if (parent->td)
		__atomic_add_fetch(&parent->td->parents, change, __ATOMIC_RELAXED);
}

/* Allocators are accepted and never called: every ring is the kernel's memory. */
struct ibv_pd *softhca_alloc_parent_domain(struct ibv_context *context,
					   struct ibv_parent_domain_init_attr *attr)
{
	struct pd *parent;

	if (attr->comp_mask & ~PARENT_ATTRS)
		return fail(EOPNOTSUPP);
	if (!attr->pd || attr->pd->context != context || to_pd(attr->pd)->protection ||
	    (attr->td && attr->td->context != context))
		return fail(EINVAL);

	parent = to_pd(softhca_import_pd(context, attr->pd->handle));
	if (!parent)
		return NULL;

	parent->protection = to_pd(attr->pd);
	parent->td = (struct td *)attr->td;
	count_parent(parent, 1);
	return &parent->ibv;
}

int softhca_dealloc_pd(struct ibv_pd *ibpd)
{
	struct ib_uverbs_dealloc_pd in = { .pd_handle = ibpd->handle };
	struct pd *pd = to_pd(ibpd);

	if (__atomic_load_n(&pd->parents, __ATOMIC_RELAXED))
		return EBUSY;
	if (!pd->protection)
		return free_object(ibpd->context, pd, PLAIN(DEALLOC_PD), .in = BUFFER(in));

	count_parent(pd, -1);
	free(pd);
	return 0;
}

/* Whether the application has promised that one thread at a time uses this domain's queues. */
bool is_single_threaded(struct ibv_pd *ibpd)
{
	return to_pd(ibpd)->td;
}

struct ibv_td *softhca_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct td *td;

	if (attr->comp_mask)
		return fail(EOPNOTSUPP);

	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;

	td->ibv.context = context;
	return &td->ibv;
}

int softhca_dealloc_td(struct ibv_td *ibtd)
{
	struct td *td = (struct td *)ibtd;

	if (__atomic_load_n(&td->parents, __ATOMIC_RELAXED))
		return EBUSY;

	free(td);
	return 0;
}

struct ibv_xrcd *softhca_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct ib_uverbs_open_xrcd in = { .fd = attr->fd, .oflags = attr->oflags };
	struct ib_uverbs_open_xrcd_resp out = {};
	struct xrcd *xrcd;

	if (attr->comp_mask & ~XRCD_ATTRS)
		return fail(EOPNOTSUPP);
	if (attr->comp_mask != XRCD_ATTRS)
		return fail(EINVAL);

	xrcd = new_object(context, sizeof(*xrcd), PLAIN(OPEN_XRCD), .in = BUFFER(in),
			  .out = BUFFER(out));
	if (!xrcd)
		return NULL;

	xrcd->ibv.context = context;
	xrcd->handle = out.xrcd_handle;
	return &xrcd->ibv;
}

int softhca_close_xrcd(struct ibv_xrcd *ibxrcd)
{
	struct ib_uverbs_close_xrcd in = { .xrcd_handle = to_xrcd(ibxrcd)->handle };

	return free_object(ibxrcd->context, ibxrcd, PLAIN(CLOSE_XRCD), .in = BUFFER(in));
}
