// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module, and its MAD agent on each port. */

#include <linux/module.h>
#include <linux/wait_bit.h>

#include "compat/workqueue.h"
#include "cm.h"

struct workqueue_struct *cm_admit_wq;
struct workqueue_struct *cm_event_wq;

static struct ib_client cm_client;

struct cm_device *cm_device_of(struct ib_device *ibdev)
{
	return ib_get_client_data(ibdev, &cm_client);
}

unsigned long ibc_cm_read_counter(struct ib_device *device, enum ibc_cm_counter counter)
{
	struct cm_device *dev = cm_device_of(device);

	return dev ? atomic_long_read(&dev->counters[counter]) : 0;
}
EXPORT_SYMBOL_GPL(ibc_cm_read_counter);

struct cm_device *cm_device_alloc(struct ib_device *ibdev)
{
	struct cm_device *dev = kzalloc(struct_size(dev, ports, rdma_end_port(ibdev) + 1),
					GFP_KERNEL);

	if (!dev)
		return NULL;
	dev->ibdev = ibdev;
	spin_lock_init(&dev->names_lock);
	mutex_init(&dev->listen_lock);
	return dev;
}

/* Refuses new connections, and waits until the last one has been freed. */
void cm_device_drain(struct cm_device *dev)
{
	atomic_or(INT_MIN, &dev->conns);
	wait_var_event(&dev->conns, atomic_read(&dev->conns) == INT_MIN);
}

static int open_port(struct cm_device *dev, u32 number)
{
	struct ib_port_modify announce = { .set_port_cap_mask = IB_PORT_CM_SUP };
	struct ib_mad_reg_req wanted = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = CM_CLASS_VERSION,
	};
	struct cm_port *port = &dev->ports[number];
	struct ib_mad_agent *agent;

	port->dev = dev;
	port->number = number;
	__set_bit(IB_MGMT_METHOD_SEND, wanted.method_mask);
	agent = ib_register_mad_agent(dev->ibdev, number, IB_QPT_GSI, &wanted, 0, cm_send_done,
				      cm_receive, port, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	/* A request that came first finds no agent to answer with, and is dropped. */
	WRITE_ONCE(port->agent, agent);
	/* Only for others to see, so a driver that cannot do it has a CM all the same. */
	ib_modify_port(dev->ibdev, number, 0, &announce);
	return 0;
}

static void cm_remove_device(struct ib_device *ibdev, void *data)
{
	struct ib_port_modify withdraw = { .clr_port_cap_mask = IB_PORT_CM_SUP };
	struct cm_device *dev = data;
	u32 number;

	cm_device_drain(dev);
	rdma_for_each_port(ibdev, number) {
		if (!dev->ports[number].agent)
			continue;
		ib_modify_port(ibdev, number, 0, &withdraw);
		ib_unregister_mad_agent(dev->ports[number].agent);
	}
	kfree(dev);
}

static int cm_add_device(struct ib_device *ibdev)
{
	struct cm_device *dev = cm_device_alloc(ibdev);
	int error = -EOPNOTSUPP;
	u32 number;

	if (!dev)
		return -ENOMEM;
	rdma_for_each_port(ibdev, number) {
		if (!rdma_cap_ib_cm(ibdev, number))
			continue;
		error = open_port(dev, number);
		if (error)
			break;
	}
	if (error)
		cm_remove_device(ibdev, dev);
	else
		ib_set_client_data(ibdev, &cm_client, dev);
	return error;
}

static struct ib_client cm_client = {
	.name = "cm",
	.add = cm_add_device,
	.remove = cm_remove_device,
};

static int __init cm_init(void)
{
	int error = -ENOMEM;

	cm_event_wq = alloc_workqueue("ib_cm", WQ_PERCPU, 0);
	if (!cm_event_wq)
		return error;
	cm_admit_wq = alloc_workqueue("ib_cm_admit", WQ_PERCPU, 0);
	if (!cm_admit_wq)
		goto destroy_event_wq;
	error = ib_register_client(&cm_client);
	if (error)
		goto destroy_admit_wq;
	return 0;

destroy_admit_wq:
	destroy_workqueue(cm_admit_wq);
destroy_event_wq:
	destroy_workqueue(cm_event_wq);
	return error;
}
module_init(cm_init);

static void __exit cm_exit(void)
{
	ib_unregister_client(&cm_client);
	destroy_workqueue(cm_admit_wq);
	destroy_workqueue(cm_event_wq);
}
module_exit(cm_exit);

MODULE_DESCRIPTION("InfiniBand communication manager");
MODULE_LICENSE("Dual BSD/GPL");
