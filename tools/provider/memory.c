// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions and windows. */
#include "provider.h"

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

int softhca_rereg_mr(struct library_mr *mr, int flags, struct ibv_pd *pd, void *addr,
		     size_t length, int access)
{
	struct ib_uverbs_rereg_mr in = {
		.mr_handle = mr->ibv.handle,
		.flags = flags,
		.start = (uintptr_t)addr,
		.length = length,
		.hca_va = (uintptr_t)addr,
		.pd_handle = flags & IBV_REREG_MR_CHANGE_PD ? HANDLE_OF(pd) : NO_HANDLE,
		.access_flags = access,
	};
	struct ib_uverbs_rereg_mr_resp out = {};
	int err;

	err = run(mr->ibv.context, PLAIN(REREG_MR), .in = BUFFER(in), .out = BUFFER(out));
	if (err) {
		/* The library returns a code of its own, and leaves the reason to errno. */
		errno = err;
		return err;
	}

	mr->ibv.lkey = out.lkey;
	mr->ibv.rkey = out.rkey;
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		mr->access = access;
	return 0;
}

/* A region that has no address in this process. */
static struct library_mr *new_foreign_mr(struct ibv_pd *pd)
{
	struct library_mr *mr = calloc(1, sizeof(*mr));

	if (mr) {
		mr->ibv.context = pd->context;
		mr->ibv.pd = pd;
		mr->kind = MR_IMPORTED;
	}
	return mr;
}

struct ibv_mr *softhca_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				 size_t length, unsigned int access)
{
	struct library_mr *mr = new_foreign_mr(pd);
	int err;

	if (!mr)
		return NULL;

	mr->ibv.length = length;
	err = call(pd->context, MR, DM_MR_REG,
		   NEW(REG_DM_MR_HANDLE, mr->ibv.handle),
		   HANDLE(REG_DM_MR_PD_HANDLE, pd->handle),
		   HANDLE(REG_DM_MR_DM_HANDLE, dm->handle),
		   IN64(REG_DM_MR_OFFSET, offset),
		   IN64(REG_DM_MR_LENGTH, length),
		   IN32(REG_DM_MR_ACCESS_FLAGS, access),
		   OUT(REG_DM_MR_RESP_LKEY, mr->ibv.lkey),
		   OUT(REG_DM_MR_RESP_RKEY, mr->ibv.rkey));
	return made(mr, err);
}

int softhca_dereg_mr(struct ibv_mr *mr)
{
	struct ib_uverbs_dereg_mr in = { .mr_handle = mr->handle };

	return free_object(mr->context, mr, PLAIN(DEREG_MR), .in = BUFFER(in));
}

struct ibv_mr *softhca_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	struct library_mr *mr = new_foreign_mr(pd);
	uint64_t length = 0;
	int err;

	if (!mr)
		return NULL;

	err = call(pd->context, MR, QUERY_MR,
		   HANDLE(QUERY_MR_HANDLE, handle),
		   OUT(QUERY_MR_RESP_LKEY, mr->ibv.lkey),
		   OUT(QUERY_MR_RESP_RKEY, mr->ibv.rkey),
		   OUT(QUERY_MR_RESP_LENGTH, length));
	mr->ibv.handle = handle;
	mr->ibv.length = length;
	return made(mr, err);
}

void softhca_unimport_mr(struct ibv_mr *mr)
{
	free(mr);
}

int softhca_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *list, uint32_t count)
{
	if (count > UINT16_MAX / sizeof(*list))
		return EINVAL;

	return call(pd->context, MR, ADVISE_MR,
		    HANDLE(ADVISE_MR_PD_HANDLE, pd->handle),
		    IN64(ADVISE_MR_ADVICE, advice),
		    IN32(ADVISE_MR_FLAGS, flags),
		    ATTRIBUTE(ADVISE_MR_SGE_LIST, INPUT, { list, count * sizeof(*list) }));
}

struct ibv_mw *softhca_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ib_uverbs_alloc_mw in = { .pd_handle = pd->handle, .mw_type = type };
	struct ib_uverbs_alloc_mw_resp out = {};
	struct ibv_mw *mw;

	if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
		return fail(EINVAL);

	mw = new_object(pd->context, sizeof(*mw), PLAIN(ALLOC_MW), .in = BUFFER(in),
			.out = BUFFER(out));
	if (!mw)
		return NULL;

	mw->context = pd->context;
	mw->pd = pd;
	mw->type = type;
	mw->handle = out.mw_handle;
	mw->rkey = out.rkey;
	return mw;
}

int softhca_dealloc_mw(struct ibv_mw *mw)
{
	struct ib_uverbs_dealloc_mw in = { .mw_handle = mw->handle };

	return free_object(mw->context, mw, PLAIN(DEALLOC_MW), .in = BUFFER(in));
}
