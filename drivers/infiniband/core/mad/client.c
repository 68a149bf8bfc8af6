// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives each port that takes MADs its QP0 and QP1, for as long as the device is there. */

#include "core/stages.h"
#include "mad.h"

/* Neighbour lookups for our own replies that may wait at the same time. */
#define SLOW_WORKERS 32

struct workqueue_struct *mad_timer_wq;
struct workqueue_struct *mad_slow_wq;

/* A device's client data is an array of these, indexed by port number. */
struct mad_port {
	/* By IB_QPT_SMI and IB_QPT_GSI, which are their numbers too. */
	struct mad_qp *qps[2];
	atomic_long_t drops[IBC_MAD_DROP_REASONS];
};

static struct ib_client mad_client;

bool mad_port_has(struct ib_device *device, u32 port, enum ib_qp_type type)
{
	return rdma_cap_ib_mad(device, port) &&
	       (type == IB_QPT_SMI ? rdma_cap_ib_smi(device, port) : rdma_cap_ib_cm(device, port));
}

struct mad_qp *mad_qp_of(struct ib_device *device, u32 port, enum ib_qp_type type)
{
	struct mad_port *ports = ib_get_client_data(device, &mad_client);

	return ports && rdma_is_port_valid(device, port) ? ports[port].qps[type] : NULL;
}

atomic_long_t *ibc_mad_drops(struct ib_device *device, u32 port)
{
	struct mad_qp *qp = mad_qp_of(device, port, IB_QPT_GSI);

	return qp ? qp->drops : NULL;
}
EXPORT_SYMBOL_GPL(ibc_mad_drops);

static void mad_remove_device(struct ib_device *device, void *data)
{
	struct mad_port *ports = data;
	u32 port;

	rdma_for_each_port(device, port)
		for (enum ib_qp_type type = IB_QPT_SMI; type <= IB_QPT_GSI; type++)
			if (ports[port].qps[type])
				mad_qp_destroy(ports[port].qps[type]);
	kfree(ports);
}

static int start_qp(struct ib_device *device, u32 number, enum ib_qp_type type,
		    struct mad_port *port)
{
	struct mad_qp *qp;

	if (!mad_port_has(device, number, type))
		return 0;
	qp = mad_qp_create(device, number, type, port->drops);
	if (IS_ERR(qp)) {
		dev_err(&device->dev, "port %u: cannot start QP%d: %pe\n", number, type, qp);
		return PTR_ERR(qp);
	}
	port->qps[type] = qp;
	return 0;
}

static int mad_add_device(struct ib_device *device)
{
	struct mad_port *ports = kcalloc(rdma_end_port(device) + 1, sizeof(*ports), GFP_KERNEL);
	u32 port;

	if (!ports)
		return -ENOMEM;

	rdma_for_each_port(device, port) {
		int err = start_qp(device, port, IB_QPT_SMI, &ports[port]) ?:
			  start_qp(device, port, IB_QPT_GSI, &ports[port]);

		if (err) {
			mad_remove_device(device, ports);
			return err;
		}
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
	int err = mad_slots_init();

	if (err)
		return err;
	err = -ENOMEM;
	/* Storage protocols reconnect through the CM while memory is short. */
	mad_timer_wq = alloc_workqueue("ib_mad", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!mad_timer_wq)
		goto exit_slots;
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
exit_slots:
	mad_slots_exit();
	return err;
}

void ibc_mad_exit(void)
{
	ib_unregister_client(&mad_client);
	destroy_workqueue(mad_slow_wq);
	destroy_workqueue(mad_timer_wq);
	mad_slots_exit();
}
