// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Registration with libibverbs, and the table of our verbs. The release of the
 * library is found when we are loaded, so that one build outlives its upgrades.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "provider.h"

/* Newest first. Each holds from its number on. rules.mk lists the ABIs too. */
static const struct release {
	unsigned int number;
	const char *register_driver;
	/* What tells it from older releases of the same private ABI. */
	const char *new_symbol;
	/* How many operations struct verbs_context has gained at its front. */
	unsigned int context_growth;
} releases[] = {
	{ 65, "verbs_register_driver_65", NULL, 6 },
	{ 64, "verbs_register_driver_64", NULL, 6 },
	{ 62, "verbs_register_driver_59", "ibv_query_port_speed", 4 },
	{ 59, "verbs_register_driver_59", NULL, 3 },
	{ 57, "verbs_register_driver_57", NULL, 0 },
	{ 44, "verbs_register_driver_34", NULL, 0 },
};

/* Written once, by the constructor. */
static struct {
	/* Closes @fd if it fails. @offset is that of the verbs_context in the @size bytes. */
	void *(*new_context)(struct ibv_device *device, int fd, size_t size, void *offset,
			     uint32_t driver_id);
	void (*set_ops)(void *whole, const any_op *ops);
	void (*end_context)(void *whole);
	any_op ops[OP_SLOTS];
	/* Of the ibv_context, which ends the library's verbs_context. */
	size_t context_offset;
	/* How many of the optional builders its ibv_qp_ex has. */
	size_t builders;
} library;

static void close_device(struct ibv_context *context)
{
	void *whole = (char *)context - library.context_offset;

	library.end_context(whole);
	free(whole);
}

#define OP(function) { .op = (any_op)function }

/*
 * The newest release's slots, which it sorts by name. An older one lacks those that
 * came after it. An empty slot answers EOPNOTSUPP.
 */
static const struct {
	any_op op;
	unsigned int since;
} slots[OP_SLOTS] = {
	[0] = OP(softhca_advise_mr),
	[1] = { .since = 64 },
	[2] = OP(softhca_alloc_dm),
	[3] = { .since = 59 },
	[4] = OP(softhca_alloc_mw),
	[6] = OP(softhca_alloc_parent_domain),
	[7] = OP(softhca_alloc_pd),
	[8] = OP(softhca_alloc_td),
	[10] = OP(softhca_attach_counters_point_flow),
	[11] = OP(softhca_attach_mcast),
	[12] = OP(softhca_bind_mw),
	[13] = OP(softhca_close_xrcd),
	[15] = OP(softhca_create_ah),
	[16] = { .since = 65 },
	[17] = OP(softhca_create_counters),
	[18] = OP(softhca_create_cq),
	[19] = OP(softhca_create_cq_ex),
	[20] = OP(softhca_create_flow),
	[22] = OP(softhca_create_qp),
	[23] = OP(softhca_create_qp_ex),
	[24] = OP(softhca_create_rwq_ind_table),
	[25] = OP(softhca_create_srq),
	[26] = OP(softhca_create_srq_ex),
	[27] = OP(softhca_create_wq),
	[28] = { .since = 59 },
	[29] = OP(softhca_dealloc_mw),
	[30] = OP(softhca_dealloc_pd),
	[31] = OP(softhca_dealloc_td),
	[32] = OP(softhca_dereg_mr),
	[33] = OP(softhca_destroy_ah),
	[34] = { .since = 65 },
	[35] = OP(softhca_destroy_counters),
	[36] = OP(softhca_destroy_cq),
	[37] = OP(softhca_destroy_flow),
	[39] = OP(softhca_destroy_qp),
	[40] = OP(softhca_destroy_rwq_ind_table),
	[41] = OP(softhca_destroy_srq),
	[42] = OP(softhca_destroy_wq),
	[43] = OP(softhca_detach_mcast),
	[44] = { .since = 62 },
	[45] = { .since = 64 },
	[46] = OP(close_device),
	[47] = OP(softhca_free_dm),
	[48] = OP(softhca_get_srq_num),
	[49] = OP(softhca_import_dm),
	[50] = OP(softhca_import_mr),
	[51] = OP(softhca_import_pd),
	[52] = { .since = 65 },
	[53] = { .since = 65 },
	[54] = OP(softhca_modify_cq),
	[56] = OP(softhca_modify_qp),
	[58] = OP(softhca_modify_srq),
	[59] = OP(softhca_modify_wq),
	[60] = OP(softhca_open_qp),
	[61] = OP(softhca_open_xrcd),
	[62] = OP(softhca_poll_cq),
	[63] = OP(softhca_post_recv),
	[64] = OP(softhca_post_send),
	[66] = OP(softhca_post_srq_recv),
	[67] = { .since = 65 },
	[68] = { .since = 65 },
	[69] = OP(softhca_query_device_ex),
	[71] = OP(softhca_query_port),
	[72] = { .since = 62 },
	[73] = OP(softhca_query_qp),
	[75] = OP(softhca_query_rt_values),
	[76] = OP(softhca_query_srq),
	[77] = { .since = 65 },
	[78] = OP(softhca_read_counters),
	[79] = { .since = 65 },
	[80] = OP(softhca_reg_dm_mr),
	[82] = OP(softhca_reg_mr),
	[83] = { .since = 59 },
	[84] = OP(softhca_req_notify_cq),
	[85] = OP(softhca_rereg_mr),
	[86] = OP(softhca_resize_cq),
	[87] = { .since = 65 },
	[89] = { .since = 65 },
	[90] = OP(softhca_unimport_dm),
	[91] = OP(softhca_unimport_mr),
	[92] = OP(softhca_unimport_pd),
};

uint64_t library_builder_flags(void)
{
	return (library.builders > 0 ? WITH_ATOMIC_WRITE : 0) |
	       (library.builders > 1 ? WITH_FLUSH : 0);
}

static void mark_extended(struct library_qp *qp, size_t builders)
{
	qp->tail[builders].features = LIBRARY_QP_EXTENDED;
}

void library_extend_qp(struct library_qp *qp, const any_op builders[OPTIONAL_BUILDERS])
{
	for (size_t i = 0; i < library.builders; i++)
		qp->tail[i].builder = builders[i];
	mark_extended(qp, library.builders);
}

/* ibv_qp_ex has grown under one ABI number, so ask where the library looks for its end. */
static bool count_builders(void)
{
	for (library.builders = 0; library.builders <= OPTIONAL_BUILDERS; library.builders++) {
		struct library_qp qp;

		memset(&qp, 0, sizeof(qp));
		mark_extended(&qp, library.builders);
		if (ibv_qp_to_qp_ex(&qp.ex.qp_base))
			return true;
	}
	return false;
}

static void *new_context(struct ibv_device *device, int fd,
			 int (*begin)(struct ibv_context *context))
{
	struct ibv_context *context;
	char *whole;
	int err;

	whole = library.new_context(device, fd, library.context_offset + sizeof(*context), NULL,
				    SOFTHCA_DRIVER_ID);
	if (!whole)
		return NULL;

	context = (struct ibv_context *)(whole + library.context_offset);
	err = begin(context);
	if (err) {
		close_device(context);
		return fail(err);
	}
	library.set_ops(whole, library.ops);
	return whole;
}

static void *open_device(struct ibv_device *device, int fd, void *private)
{
	return new_context(device, fd, softhca_get_context);
}

static void *import_device(struct ibv_device *device, int fd)
{
	return new_context(device, fd, softhca_join_context);
}

static struct library_device *new_device(void *sysfs)
{
	return calloc(1, sizeof(struct library_device));
}

static const struct release *find_release(void)
{
	for (size_t i = 0; i < sizeof(releases) / sizeof(*releases); i++) {
		const struct release *release = &releases[i];

		if (dlsym(RTLD_DEFAULT, release->register_driver) &&
		    (!release->new_symbol || dlsym(RTLD_DEFAULT, release->new_symbol)))
			return release;
	}
	return NULL;
}

static bool adapt_to(const struct release *release)
{
	size_t used = 0;

	for (size_t i = 0; i < OP_SLOTS; i++) {
		if (slots[i].since <= release->number)
			library.ops[used++] = slots[i].op;
	}
	library.context_offset = release->context_growth * sizeof(any_op) +
				 offsetof(struct verbs_context, context) -
				 offsetof(struct verbs_context, query_port);
	library.new_context = dlsym(RTLD_DEFAULT, "_verbs_init_and_alloc_context");
	library.set_ops = dlsym(RTLD_DEFAULT, "verbs_set_ops");
	library.end_context = dlsym(RTLD_DEFAULT, "verbs_uninit_context");
	return library.new_context && library.set_ops && library.end_context && count_builders();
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
	const struct release *release = find_release();
	void (*register_driver)(const struct library_driver *driver);

	if (!release || !adapt_to(release)) {
		fputs("softhca: this provider does not know this release of libibverbs\n", stderr);
		return;
	}
	register_driver = dlsym(RTLD_DEFAULT, release->register_driver);
	register_driver(&driver);
}
