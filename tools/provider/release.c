// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registration with libibverbs, and the table of our verbs. */
#include <stdlib.h>

#include "provider.h"

static void close_device(struct ibv_context *context)
{
	struct verbs_context *whole = verbs_get_ctx(context);

	verbs_uninit_context(whole);
	free(whole);
}

/* The library sorts its operations by name. An empty slot answers EOPNOTSUPP. */
static const any_op ops[OP_SLOTS] = {
	[5] = (any_op)softhca_alloc_pd,
	[13] = (any_op)softhca_create_ah,
	[15] = (any_op)softhca_create_cq,
	[16] = (any_op)softhca_create_cq_ex,
	[17] = (any_op)softhca_create_flow,
	[19] = (any_op)softhca_create_qp,
	[20] = (any_op)softhca_create_qp_ex,
	[21] = (any_op)softhca_create_rwq_ind_table,
	[24] = (any_op)softhca_create_wq,
	[26] = (any_op)softhca_dealloc_pd,
	[28] = (any_op)softhca_dereg_mr,
	[29] = (any_op)softhca_destroy_ah,
	[31] = (any_op)softhca_destroy_cq,
	[32] = (any_op)softhca_destroy_flow,
	[34] = (any_op)softhca_destroy_qp,
	[35] = (any_op)softhca_destroy_rwq_ind_table,
	[37] = (any_op)softhca_destroy_wq,
	[39] = (any_op)close_device,
	[47] = (any_op)softhca_modify_qp,
	[50] = (any_op)softhca_modify_wq,
	[53] = (any_op)softhca_poll_cq,
	[54] = (any_op)softhca_post_recv,
	[55] = (any_op)softhca_post_send,
	[58] = (any_op)softhca_query_device_ex,
	[60] = (any_op)softhca_query_port,
	[61] = (any_op)softhca_query_qp,
	[68] = (any_op)softhca_reg_mr,
	[69] = (any_op)softhca_req_notify_cq,
	[71] = (any_op)softhca_resize_cq,
};

static struct verbs_context *open_device(struct ibv_device *device, int fd, void *private)
{
	struct verbs_context *whole;
	int err;

	whole = _verbs_init_and_alloc_context(device, fd, sizeof(*whole), NULL, SOFTHCA_DRIVER_ID);
	if (!whole)
		return NULL;

	err = softhca_get_context(&whole->context);
	if (err) {
		close_device(&whole->context);
		return fail(err);
	}
	verbs_set_ops(whole, ops);
	return whole;
}

static struct library_device *new_device(void *sysfs)
{
	return calloc(1, sizeof(struct library_device));
}

static __attribute__((constructor)) void register_provider(void)
{
	static const struct library_match matches[2] = {
		{ .method = MATCH_BY_DRIVER_ID, .driver_id = SOFTHCA_DRIVER_ID },
	};
	static const struct library_driver driver = {
		.name = "softhca",
		.oldest_abi = SOFTHCA_ABI_VERSION,
		.newest_abi = SOFTHCA_ABI_VERSION,
		.matches = matches,
		.open = open_device,
		.new_device = new_device,
		.free_device = free,
	};

	verbs_register_driver_34(&driver);
}
