// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory: kernel pages that we map, so that copying makes no system call. */
#include <sys/mman.h>
#include <unistd.h>

#include "provider.h"

/* Hardware copies whole words, and programs that pass here should pass there. */
#define COPY_UNIT	4

struct dm {
	struct ibv_dm ibv;
	struct softhca_dm *shared;
	size_t length;
};

static struct dm *to_dm(struct ibv_dm *ibdm)
{
	return (struct dm *)ibdm;
}

static int check_copy(const struct dm *dm, uint64_t offset, size_t length)
{
	if (offset > dm->length || length > dm->length - offset)
		return EFAULT;
	return (offset | length) % COPY_UNIT ? EINVAL : 0;
}

static int copy_in(struct ibv_dm *ibdm, uint64_t offset, const void *from, size_t length)
{
	int err = check_copy(to_dm(ibdm), offset, length);

	if (!err)
		memcpy(to_dm(ibdm)->shared->bytes + offset, from, length);
	return err;
}

static int copy_out(void *to, struct ibv_dm *ibdm, uint64_t offset, size_t length)
{
	int err = check_copy(to_dm(ibdm), offset, length);

	if (!err)
		memcpy(to, to_dm(ibdm)->shared->bytes + offset, length);
	return err;
}

/* Maps the header and the first @dm->length bytes. */
static int map_by_key(struct dm *dm, uint32_t key)
{
	off64_t page = (off64_t)SOFTHCA_DM_FIRST_PAGE + (key >> 8);

	dm->shared = mmap64(NULL, sizeof(*dm->shared) + dm->length, PROT_READ | PROT_WRITE,
			    MAP_SHARED, dm->ibv.context->cmd_fd, page * getpagesize());
	return dm->shared == MAP_FAILED ? errno : 0;
}

static void unmap(struct dm *dm)
{
	munmap(dm->shared, sizeof(*dm->shared) + dm->length);
}

static int map_whole(struct dm *dm, uint32_t key)
{
	int err = map_by_key(dm, key);
	size_t length;

	/* An importer has to learn the length first. */
	if (err || dm->length)
		return err;

	length = dm->shared->length;
	unmap(dm);
	dm->length = length;
	return map_by_key(dm, key);
}

/* The key is that of an empty region, made for the purpose. */
static int map(struct dm *dm)
{
	struct ibv_pd *pd = ibv_alloc_pd(dm->ibv.context);
	struct ibv_mr *mr;
	int err;

	if (!pd)
		return errno;

	mr = softhca_reg_dm_mr(pd, &dm->ibv, 0, 0, IBV_ACCESS_ZERO_BASED);
	err = mr ? map_whole(dm, mr->lkey) : errno;
	if (mr)
		softhca_dereg_mr(mr);
	softhca_dealloc_pd(pd);
	return err;
}

static struct dm *new_dm(struct ibv_context *context)
{
	struct dm *dm = calloc(1, sizeof(*dm));

	if (dm) {
		dm->ibv.context = context;
		dm->ibv.comp_mask = IBV_DM_MASK_HANDLE;
		dm->ibv.memcpy_to_dm = copy_in;
		dm->ibv.memcpy_from_dm = copy_out;
	}
	return dm;
}

static int free_in_kernel(struct ibv_dm *ibdm)
{
	return call(ibdm->context, DM, DM_FREE, HANDLE(FREE_DM_HANDLE, ibdm->handle));
}

struct ibv_dm *softhca_alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	struct dm *dm;
	int err;

	if (attr->comp_mask)
		return fail(EOPNOTSUPP);

	dm = new_dm(context);
	if (!dm)
		return NULL;

	dm->length = attr->length;
	err = call(context, DM, DM_ALLOC,
		   NEW(ALLOC_DM_HANDLE, dm->ibv.handle),
		   IN64(ALLOC_DM_LENGTH, attr->length),
		   IN32(ALLOC_DM_ALIGNMENT, attr->log_align_req));
	if (err)
		return made(dm, err);

	err = map(dm);
	if (err)
		free_in_kernel(&dm->ibv);
	return made(dm, err);
}

struct ibv_dm *softhca_import_dm(struct ibv_context *context, uint32_t handle)
{
	struct dm *dm = new_dm(context);

	if (!dm)
		return NULL;

	dm->ibv.handle = handle;
	return made(dm, map(dm));
}

void softhca_unimport_dm(struct ibv_dm *ibdm)
{
	unmap(to_dm(ibdm));
	free(ibdm);
}

int softhca_free_dm(struct ibv_dm *ibdm)
{
	int err = unless_removed(free_in_kernel(ibdm));

	if (!err)
		softhca_unimport_dm(ibdm);
	return err;
}
