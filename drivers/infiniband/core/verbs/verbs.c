// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all verbs objects have in common. */

#include "core/stages.h"
#include "verbs.h"

int verbs_settle_listing(struct ib_device *device, struct rdma_restrack_entry *res, int err)
{
	if (err)
		ibc_resource_show(device, res);
	else
		ibc_resource_remove(device, res);
	return err;
}

int ibc_verbs_init(void)
{
	int err = verbs_poll_init();

	if (err)
		return err;
	err = verbs_resolve_init();
	if (err)
		goto exit_poll;
	err = ib_register_client(&verbs_cq_pool_client);
	if (err)
		goto exit_resolve;
	return 0;

exit_resolve:
	verbs_resolve_exit();
exit_poll:
	verbs_poll_exit();
	return err;
}

void ibc_verbs_exit(void)
{
	ib_unregister_client(&verbs_cq_pool_client);
	verbs_resolve_exit();
	verbs_poll_exit();
}
