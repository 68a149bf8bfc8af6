// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registration with libibverbs, and the table of our verbs. */
#include "provider.h"

static void close_device(struct ibv_context *context)
{
	struct verbs_context *whole = verbs_get_ctx(context);

	verbs_uninit_context(whole);
	free(whole);
}

/* The library sorts its operations by name. An empty slot answers EOPNOTSUPP. */
static const any_op ops[OP_SLOTS] = {
	[0] = (any_op)softhca_advise_mr,
	[1] = (any_op)softhca_alloc_dm,
	[2] = (any_op)softhca_alloc_mw,
	[4] = (any_op)softhca_alloc_parent_domain,
	[5] = (any_op)softhca_alloc_pd,
	[6] = (any_op)softhca_alloc_td,
	[9] = (any_op)softhca_attach_mcast,
	[10] = (any_op)softhca_bind_mw,
	[11] = (any_op)softhca_close_xrcd,
	[13] = (any_op)softhca_create_ah,
	[15] = (any_op)softhca_create_cq,
	[16] = (any_op)softhca_create_cq_ex,
	[17] = (any_op)softhca_create_flow,
	[19] = (any_op)softhca_create_qp,
	[20] = (any_op)softhca_create_qp_ex,
	[21] = (any_op)softhca_create_rwq_ind_table,
	[22] = (any_op)softhca_create_srq,
	[23] = (any_op)softhca_create_srq_ex,
	[24] = (any_op)softhca_create_wq,
	[25] = (any_op)softhca_dealloc_mw,
	[26] = (any_op)softhca_dealloc_pd,
	[27] = (any_op)softhca_dealloc_td,
	[28] = (any_op)softhca_dereg_mr,
	[29] = (any_op)softhca_destroy_ah,
	[31] = (any_op)softhca_destroy_cq,
	[32] = (any_op)softhca_destroy_flow,
	[34] = (any_op)softhca_destroy_qp,
	[35] = (any_op)softhca_destroy_rwq_ind_table,
	[36] = (any_op)softhca_destroy_srq,
	[37] = (any_op)softhca_destroy_wq,
	[38] = (any_op)softhca_detach_mcast,
	[39] = (any_op)close_device,
	[40] = (any_op)softhca_free_dm,
	[41] = (any_op)softhca_get_srq_num,
	[42] = (any_op)softhca_import_dm,
	[43] = (any_op)softhca_import_mr,
	[44] = (any_op)softhca_import_pd,
	[45] = (any_op)softhca_modify_cq,
	[47] = (any_op)softhca_modify_qp,
	[49] = (any_op)softhca_modify_srq,
	[50] = (any_op)softhca_modify_wq,
	[51] = (any_op)softhca_open_qp,
	[52] = (any_op)softhca_open_xrcd,
	[53] = (any_op)softhca_poll_cq,
	[54] = (any_op)softhca_post_recv,
	[55] = (any_op)softhca_post_send,
	[57] = (any_op)softhca_post_srq_recv,
	[58] = (any_op)softhca_query_device_ex,
	[60] = (any_op)softhca_query_port,
	[61] = (any_op)softhca_query_qp,
	[63] = (any_op)softhca_query_rt_values,
	[64] = (any_op)softhca_query_srq,
	[66] = (any_op)softhca_reg_dm_mr,
	[68] = (any_op)softhca_reg_mr,
	[69] = (any_op)softhca_req_notify_cq,
	[70] = (any_op)softhca_rereg_mr,
	[71] = (any_op)softhca_resize_cq,
	[73] = (any_op)softhca_unimport_dm,
	[74] = (any_op)softhca_unimport_mr,
	[75] = (any_op)softhca_unimport_pd,
};

static struct verbs_context *new_context(struct ibv_device *device, int fd,
					 int (*begin)(struct ibv_context *context))
{
	struct verbs_context *whole;
	int err;

	whole = _verbs_init_and_alloc_context(device, fd, sizeof(*whole), NULL, SOFTHCA_DRIVER_ID);
	if (!whole)
		return NULL;

	err = begin(&whole->context);
	if (err) {
		close_device(&whole->context);
		return fail(err);
	}
	verbs_set_ops(whole, ops);
	return whole;
}

static struct verbs_context *open_device(struct ibv_device *device, int fd, void *private)
{
	return new_context(device, fd, softhca_get_context);
}

static struct verbs_context *import_device(struct ibv_device *device, int fd)
{
	return new_context(device, fd, softhca_join_context);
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
		.import = import_device,
		.new_device = new_device,
		.free_device = free,
	};

	verbs_register_driver_34(&driver);
}
