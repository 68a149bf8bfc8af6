// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "compat/crc32.h"
#include "fabric/link.h"
#include "link/interface.h"
#include "link/roce.h"
#include "link/wire.h"
#include "memory/fault.h"
#include "memory/scatter.h"
#include "netdev.h"

struct workqueue_struct *shca_wq __read_mostly;

static struct rdma_link_ops link_ops = {
	.type = "softhca",
	.newlink = shca_roce_adapter_add,
};

static int make_workqueue(void)
{
	/* Storage runs over these queues, so they must move when memory is short. */
	shca_wq = alloc_workqueue("softhca", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return shca_wq ? 0 : -ENOMEM;
}

static void end_workqueue(void)
{
	destroy_workqueue(shca_wq);
}

static void remove_adapters(void)
{
	ib_unregister_driver((enum rdma_driver_id)SOFTHCA_DRIVER_ID);
}

/*
 * Each needs only those before it. They allocate what they keep for each CPU, since
 * all of a machine's modules share 8 KiB for static per-CPU data.
 */
static const struct stage {
	int (*init)(void);
	void (*exit)(void);
} stages[] = {
	{ shca_crc32_init, shca_crc32_exit },
	{ shca_scatter_init, shca_scatter_exit },
	{ shca_roce_receive_init, shca_roce_receive_exit },
	{ NULL, shca_roce_send_exit },
	{ shca_interfaces_init, shca_interfaces_exit },
	{ make_workqueue, end_workqueue },
	{ shca_fault_init, shca_fault_exit },
	{ shca_roce_init, shca_roce_exit },
	{ shca_netdev_init, shca_netdev_exit },
	{ NULL, remove_adapters },
	{ shca_fabric_init, shca_fabric_exit },
};

static void undo_stages(int count)
{
	while (count--)
		stages[count].exit();
}

static int __init shca_init(void)
{
	int done, err;

	shca_wire_init();
	for (done = 0; done < ARRAY_SIZE(stages); done++) {
		err = stages[done].init ? stages[done].init() : 0;
		if (err) {
			undo_stages(done);
			return err;
		}
	}

	rdma_link_register(&link_ops);
	return 0;
}

static void __exit shca_exit(void)
{
	rdma_link_unregister(&link_ops);
	undo_stages(ARRAY_SIZE(stages));
}

module_init(shca_init);
module_exit(shca_exit);

MODULE_DESCRIPTION("Software RDMA adapter");
MODULE_VERSION(SHCA_VERSION);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("softhca");
