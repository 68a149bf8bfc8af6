// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where datagrams go: address handles and multicast groups. */
#include "provider.h"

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

/* Leaving takes the same request as joining. */
static int change_group(struct ibv_qp *qp, uint32_t command, const union ibv_gid *gid, uint16_t lid)
{
	struct ib_uverbs_attach_mcast in = { .qp_handle = qp->handle, .mlid = lid };

	memcpy(in.gid, gid, sizeof(in.gid));
	return run(qp->context, command, .in = BUFFER(in));
}

int softhca_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return change_group(qp, PLAIN(ATTACH_MCAST), gid, lid);
}

int softhca_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return unless_removed(change_group(qp, PLAIN(DETACH_MCAST), gid, lid));
}
