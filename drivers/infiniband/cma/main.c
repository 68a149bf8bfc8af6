// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/module.h>

#include "compat/workqueue.h"
#include "cma.h"

struct workqueue_struct *cma_wq;

static int __init cma_init(void)
{
	int error;

	cma_wq = alloc_workqueue("rdma_cm", WQ_PERCPU, 0);
	if (!cma_wq)
		return -ENOMEM;
	error = cma_neighbours_init();
	if (error)
		goto destroy_wq;
	error = cma_devices_init();
	if (error)
		goto exit_neighbours;
	error = cma_configfs_init();
	if (error)
		goto exit_devices;
	return 0;

exit_devices:
	cma_devices_exit();
exit_neighbours:
	cma_neighbours_exit();
destroy_wq:
	destroy_workqueue(cma_wq);
	return error;
}
module_init(cma_init);

static void __exit cma_exit(void)
{
	cma_configfs_exit();
	cma_devices_exit();
	cma_neighbours_exit();
	destroy_workqueue(cma_wq);
}
module_exit(cma_exit);

MODULE_DESCRIPTION("RDMA connections by address and port");
MODULE_LICENSE("Dual BSD/GPL");
