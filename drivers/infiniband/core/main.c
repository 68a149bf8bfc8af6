// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/module.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#include "compat/workqueue.h"
#include "stages.h"

struct workqueue_struct *ib_wq;
EXPORT_SYMBOL_GPL(ib_wq);

static int workqueue_start(void)
{
	ib_wq = alloc_workqueue("infiniband", WQ_PERCPU, 0);
	return ib_wq ? 0 : -ENOMEM;
}

static void workqueue_stop(void)
{
	destroy_workqueue(ib_wq);
}

static const struct {
	int (*init)(void);
	void (*exit)(void);
} stages[] = {
	{ workqueue_start, workqueue_stop },
	{ ibc_namespaces_init, ibc_namespaces_exit },
	{ ibc_devices_init, ibc_devices_exit },
	{ ibc_gid_trackers_init, ibc_gid_trackers_exit },
	{ ibc_security_init, ibc_security_exit },
	{ ibc_verbs_init, ibc_verbs_exit },
	{ ibc_mad_init, ibc_mad_exit },
	{ ibc_sa_init, ibc_sa_exit },
	{ ibc_netlink_init, ibc_netlink_exit },
};

static void stop_stages(size_t started)
{
	while (started--)
		stages[started].exit();
}

static int __init ibc_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		int err = stages[i].init();

		if (err) {
			stop_stages(i);
			return err;
		}
	}
	return 0;
}

static void __exit ibc_exit(void)
{
	stop_stages(ARRAY_SIZE(stages));
}

/* When built in, the core must start before its drivers and clients. */
fs_initcall(ibc_init);
module_exit(ibc_exit);

MODULE_DESCRIPTION("InfiniBand core of softhca");
MODULE_LICENSE("Dual BSD/GPL");
