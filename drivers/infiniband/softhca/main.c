// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "compat/crc32.h"
#include "link/interface.h"
#include "link/roce.h"
#include "link/wire.h"
#include "memory/fault.h"
#include "netdev.h"

struct workqueue_struct *shca_wq __read_mostly;

static struct rdma_link_ops link_ops = {
	.type = "softhca",
	.newlink = shca_device_add,
};

static int __init shca_init(void)
{
	int err;

	/* Storage runs over these queues, so they must move when memory is short. */
	shca_wq = alloc_workqueue("softhca", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!shca_wq)
		return -ENOMEM;

	shca_wire_init();
	err = shca_fault_init();
	if (err)
		goto destroy_wq;
	err = shca_crc32_init();
	if (err)
		goto exit_fault;
	err = shca_interfaces_init();
	if (err)
		goto exit_crc32;
	err = shca_roce_init();
	if (err)
		goto exit_interfaces;
	err = shca_netdev_init();
	if (err)
		goto exit_roce;

	rdma_link_register(&link_ops);
	return 0;

exit_roce:
	shca_roce_exit();
exit_interfaces:
	shca_interfaces_exit();
exit_crc32:
	shca_crc32_exit();
exit_fault:
	shca_fault_exit();
destroy_wq:
	destroy_workqueue(shca_wq);
	return err;
}

static void __exit shca_exit(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver((enum rdma_driver_id)SOFTHCA_DRIVER_ID);
	shca_netdev_exit();
	shca_roce_exit();
	shca_interfaces_exit();
	shca_crc32_exit();
	shca_fault_exit();
	destroy_workqueue(shca_wq);
}

module_init(shca_init);
module_exit(shca_exit);

MODULE_DESCRIPTION("Software RDMA adapter");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("softhca");
