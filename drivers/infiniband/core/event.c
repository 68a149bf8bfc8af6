// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events of devices and ports. Drivers raise them in any context. Handlers get
 * them in order, from a work item, after the port's cached state has caught up.
 */

#include <linux/slab.h>

#include "device.h"
#include "security.h"

struct queued_event {
	struct list_head entry;
	struct ib_event event;
};

static bool changes_cached_state(const struct ib_event *event)
{
	switch (event->event) {
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		return rdma_is_port_valid(event->device, event->element.port_num);
	case IB_EVENT_GID_CHANGE:
		/* On RoCE ports the core itself made the change. */
		return rdma_is_port_valid(event->device, event->element.port_num) &&
		       !rdma_protocol_roce(event->device, event->element.port_num);
	default:
		return false;
	}
}

static void deliver(struct ibc_device *device, struct ib_event *event)
{
	struct ib_event_handler *handler;

	/* If the port cannot be read the old values stay, and the news is still worth telling. */
	if (changes_cached_state(event)) {
		ibc_port_refresh(ibc_port(event->device, event->element.port_num));
		ibc_security_review(event->device);
	}

	down_read(&device->handlers_lock);
	list_for_each_entry(handler, &device->handlers, list)
		handler->handler(handler, event);
	up_read(&device->handlers_lock);
}

static void events_work(struct work_struct *work)
{
	struct ibc_device *device = container_of(work, struct ibc_device, events_work);
	struct queued_event *queued, *next;
	LIST_HEAD(batch);

	spin_lock_irq(&device->events_lock);
	list_splice_init(&device->events, &batch);
	spin_unlock_irq(&device->events_lock);

	list_for_each_entry_safe(queued, next, &batch, entry) {
		deliver(device, &queued->event);
		kfree(queued);
	}
}

void ib_dispatch_event(const struct ib_event *event)
{
	struct queued_event *queued = kmalloc(sizeof(*queued), GFP_ATOMIC);
	struct ibc_device *device = ibc_device(event->device);
	unsigned long flags;

	if (!queued)
		return;
	queued->event = *event;

	spin_lock_irqsave(&device->events_lock, flags);
	if (device->events_open) {
		list_add_tail(&queued->entry, &device->events);
		queue_work(ib_wq, &device->events_work);
	} else {
		kfree(queued);
	}
	spin_unlock_irqrestore(&device->events_lock, flags);
}
EXPORT_SYMBOL(ib_dispatch_event);

void ib_register_event_handler(struct ib_event_handler *event_handler)
{
	struct ibc_device *device = ibc_device(event_handler->device);

	down_write(&device->handlers_lock);
	list_add_tail(&event_handler->list, &device->handlers);
	up_write(&device->handlers_lock);
}
EXPORT_SYMBOL(ib_register_event_handler);

void ib_unregister_event_handler(struct ib_event_handler *event_handler)
{
	struct ibc_device *device = ibc_device(event_handler->device);

	down_write(&device->handlers_lock);
	list_del(&event_handler->list);
	up_write(&device->handlers_lock);
}
EXPORT_SYMBOL(ib_unregister_event_handler);

void ibc_events_init(struct ib_device *ibdev)
{
	struct ibc_device *device = ibc_device(ibdev);

	spin_lock_init(&device->events_lock);
	INIT_LIST_HEAD(&device->events);
	INIT_WORK(&device->events_work, events_work);
	init_rwsem(&device->handlers_lock);
	INIT_LIST_HEAD(&device->handlers);
}

static void set_open(struct ibc_device *device, bool open)
{
	spin_lock_irq(&device->events_lock);
	device->events_open = open;
	spin_unlock_irq(&device->events_lock);
}

void ibc_events_open(struct ib_device *ibdev)
{
	set_open(ibc_device(ibdev), true);
}

void ibc_events_flush(struct ib_device *ibdev)
{
	flush_work(&ibc_device(ibdev)->events_work);
}

void ibc_events_close(struct ib_device *ibdev)
{
	set_open(ibc_device(ibdev), false);
	ibc_events_flush(ibdev);
}
