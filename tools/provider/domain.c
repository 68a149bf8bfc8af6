// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains, and their memory regions and address handles. */
#include <stdlib.h>

#include "provider.h"

struct ibv_pd *softhca_alloc_pd(struct ibv_context *context)
{
	struct ib_uverbs_alloc_pd_resp out = {};
	struct ib_uverbs_alloc_pd in = {};
	struct ibv_pd *pd;

	pd = new_object(context, sizeof(*pd), PLAIN(ALLOC_PD), .in = BUFFER(in),
			.out = BUFFER(out));
	if (pd)
		pd->handle = out.pd_handle;
	return pd;
}

int softhca_dealloc_pd(struct ibv_pd *pd)
{
	struct ib_uverbs_dealloc_pd in = { .pd_handle = pd->handle };

	return free_object(pd->context, pd, PLAIN(DEALLOC_PD), .in = BUFFER(in));
}

struct ibv_mr *softhca_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			      int access)
{
	struct ib_uverbs_reg_mr in = {
		.pd_handle = pd->handle,
		.start = (uintptr_t)addr,
		.length = length,
		.hca_va = iova,
		.access_flags = access,
	};
	struct ib_uverbs_reg_mr_resp out = {};
	struct library_mr *mr;

	mr = new_object(pd->context, sizeof(*mr), PLAIN(REG_MR), .in = BUFFER(in),
			.out = BUFFER(out));
	if (!mr)
		return NULL;

	mr->ibv.handle = out.mr_handle;
	mr->ibv.lkey = out.lkey;
	mr->ibv.rkey = out.rkey;
	mr->access = access;
	return &mr->ibv;
}

int softhca_dereg_mr(struct ibv_mr *mr)
{
	struct ib_uverbs_dereg_mr in = { .mr_handle = mr->handle };

	return free_object(mr->context, mr, PLAIN(DEREG_MR), .in = BUFFER(in));
}

struct ibv_ah *softhca_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ib_uverbs_create_ah in = { .pd_handle = pd->handle };
	struct softhca_create_ah_resp driver_out = {};
	struct ib_uverbs_create_ah_resp out = {};
	struct ah *ah;

	COPY_PATH(&in.attr, attr);
	COPY_ROUTE(&in.attr.grh, &attr->grh);
	ah = new_object(pd->context, sizeof(*ah), PLAIN(CREATE_AH), .in = BUFFER(in),
			.out = BUFFER(out), .driver_out = BUFFER(driver_out));
	if (!ah)
		return NULL;

	ah->ibv.handle = out.ah_handle;
	ah->number = driver_out.ah_num;
	return &ah->ibv;
}

int softhca_destroy_ah(struct ibv_ah *ah)
{
	struct ib_uverbs_destroy_ah in = { .ah_handle = ah->handle };

	return free_object(ah->context, ah, PLAIN(DESTROY_AH), .in = BUFFER(in));
}
