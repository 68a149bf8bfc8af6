// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives each port that takes MADs its QP1, for as long as the device is there. */

#include "core/stages.h"
#include "mad.h"

/* Neighbour lookups for our own replies that may wait at the same time. */
#define SLOW_WORKERS 32

struct workqueue_struct *mad_timer_wq;
struct workqueue_struct *mad_slow_wq;

/* A device's client data is an array of these, indexed by port number. */
struct mad_port {
	struct mad_qp *gsi;
};

static struct ib_client mad_client;

struct mad_qp *mad_qp_of(struct ib_device *device, u32 port)
{
	struct mad_port *ports = ib_get_client_data(device, &mad_client);

	return ports && rdma_is_port_valid(device, port) ? ports[port].gsi : NULL;
}

atomic_long_t *ibc_mad_drops(struct ib_device *device, u32 port)
{
	struct mad_qp *qp = mad_qp_of(device, port);

	return qp ? qp->drops : NULL;
}
EXPORT_SYMBOL_GPL(ibc_mad_drops);

static void mad_remove_device(struct ib_device *device, void *data)
{
	struct mad_port *ports = data;
	u32 port;

	rdma_for_each_port(device, port)
		if (ports[port].gsi)
			mad_qp_destroy(ports[port].gsi);
	kfree(ports);
}

static int mad_add_device(struct ib_device *device)
{
	struct mad_port *ports = kcalloc(rdma_end_port(device) + 1, sizeof(*ports), GFP_KERNEL);
	u32 port;

	if (!ports)
		return -ENOMEM;

	rdma_for_each_port(device, port) {
		struct mad_qp *qp;

		if (!rdma_cap_ib_mad(device, port) || !rdma_cap_ib_cm(device, port))
			continue;
		qp = mad_qp_create(device, port);
		if (IS_ERR(qp)) {
			dev_err(&device->dev, "port %u: cannot start QP1: %pe\n", port, qp);
			mad_remove_device(device, ports);
			return PTR_ERR(qp);
		}
		ports[port].gsi = qp;
	}
	ib_set_client_data(device, &mad_client, ports);
	return 0;
}

static struct ib_client mad_client = {
	.name = "mad",
	.add = mad_add_device,
	.remove = mad_remove_device,
};

int ibc_mad_init(void)
{
	int err = -ENOMEM;

	/* Storage protocols reconnect through the CM while memory is short. */
	mad_timer_wq = alloc_workqueue("ib_mad", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!mad_timer_wq)
		return err;
	mad_slow_wq = alloc_workqueue("ib_mad_slow", WQ_UNBOUND, SLOW_WORKERS);
	if (!mad_slow_wq)
		goto destroy_timer_wq;
	err = ib_register_client(&mad_client);
	if (err)
		goto destroy_slow_wq;
	return 0;

destroy_slow_wq:
	destroy_workqueue(mad_slow_wq);
destroy_timer_wq:
	destroy_workqueue(mad_timer_wq);
	return err;
}

void ibc_mad_exit(void)
{
	ib_unregister_client(&mad_client);
	destroy_workqueue(mad_slow_wq);
	destroy_workqueue(mad_timer_wq);
}
