// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all verbs objects have in common. */

#include "core/stages.h"
#include "verbs.h"

/* Says whose an object is. Kernel users trace its number. */
void verbs_label(struct rdma_restrack_entry *res, enum rdma_restrack_type type,
		 const char *module)
{
	static atomic_t last_id[RDMA_RESTRACK_MAX];

	res->type = type;
	res->kern_name = module;
	res->user = !module;
	res->id = atomic_inc_return(&last_id[type]);
}

int ibc_verbs_init(void)
{
	int err = verbs_poll_init();

	if (err)
		return err;
	err = verbs_resolve_init();
	if (err)
		verbs_poll_exit();
	return err;
}

void ibc_verbs_exit(void)
{
	verbs_resolve_exit();
	verbs_poll_exit();
}
