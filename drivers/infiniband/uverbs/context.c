// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The context of a file, from GET_CONTEXT until it is cut loose.
 *
 * Removing a device leaves a process's mappings in place: the pages of software
 * adapters are counted. A driver without disassociate_ucontext, such as rxe, has
 * code that runs when they are unmapped and that looks at the context. So the
 * context's memory, and that driver's module, stay until the file is closed.
 */

#include <linux/module.h>

#include "command.h"
#include "compat/cgroup.h"
#include "core/resource.h"

static struct module *module_to_pin(const struct ib_device *device)
{
	return device->ops.disassociate_ucontext ? NULL : device->ops.owner;
}

void uverbs_free_context(struct ib_ucontext *context)
{
	module_put(module_to_pin(context->device));
	kfree(context);
}

static int alloc_context(struct uverbs_call *call)
{
	struct ib_device *device = call->device;
	struct ib_ucontext *context;
	int err;

	context = rdma_zalloc_drv_obj_gfp(device, ib_ucontext, GFP_KERNEL_ACCOUNT);
	if (!context)
		return -ENOMEM;
	if (!try_module_get(module_to_pin(device))) {
		kfree(context);
		return -EIO;
	}
	context->device = device;
	xa_init_flags(&context->mmap_xa, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

	ibc_resource_label(&context->res, RDMA_RESTRACK_CTX, NULL);
	err = ibc_cgroup_charge(&context->cg_obj, device, RDMACG_RESOURCE_HCA_HANDLE);
	if (err)
		goto free;
	call->bundle.context = context;
	err = device->ops.alloc_ucontext(context, uverbs_udata(call));
	if (err)
		goto uncharge;
	ibc_resource_add(device, &context->res, NULL);
	call->new_context = context;
	return 0;

uncharge:
	ibc_cgroup_uncharge(&context->cg_obj, device, RDMACG_RESOURCE_HCA_HANDLE);
free:
	uverbs_free_context(context);
	return err;
}

static void describe_context(struct uverbs_call *call)
{
	call->response.get_context.legacy.num_comp_vectors = call->device->num_comp_vectors;
	call->response.get_context.core_support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
}

int uverbs_open_context(struct uverbs_call *call)
{
	int err;

	if (atomic_xchg(&call->file->context_taken, true))
		return -EINVAL;
	err = alloc_context(call);
	if (err)
		atomic_set(&call->file->context_taken, false);
	describe_context(call);
	return err;
}

/* For a process that was handed the open file. */
int uverbs_query_context(struct uverbs_call *call)
{
	if (!call->device->ops.query_ucontext)
		return -EOPNOTSUPP;
	describe_context(call);
	return call->device->ops.query_ucontext(call->bundle.context, &call->bundle);
}

int uverbs_open_async_queue(struct uverbs_call *call)
{
	return uverbs_create_queue(call, UVERBS_ASYNC_QUEUE, &call->response.number);
}

int uverbs_get_context(struct uverbs_call *call)
{
	return uverbs_open_context(call) ?:
	       uverbs_create_queue(call, UVERBS_ASYNC_QUEUE,
				   &call->response.get_context.legacy.async_fd);
}

static void on_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	uverbs_broadcast(container_of(handler, struct uverbs_file, device_events),
			 event->element.port_num, event->event);
}

void uverbs_publish_context(struct uverbs_file *file, struct ib_ucontext *context)
{
	INIT_IB_EVENT_HANDLER(&file->device_events, file->device, on_device_event);
	ib_register_event_handler(&file->device_events);
	/* Pairs with uverbs_context(). */
	smp_store_release(&file->context, context);
}

static void dealloc_context(struct ib_ucontext *context)
{
	ibc_resource_remove(context->device, &context->res);
	context->device->ops.dealloc_ucontext(context);
	ibc_cgroup_uncharge(&context->cg_obj, context->device, RDMACG_RESOURCE_HCA_HANDLE);
	WARN_ON_ONCE(!xa_empty(&context->mmap_xa));
}

void uverbs_abandon_context(struct uverbs_file *file, struct ib_ucontext *context)
{
	dealloc_context(context);
	uverbs_free_context(context);
	atomic_set(&file->context_taken, false);
}

void uverbs_detach_context(struct uverbs_file *file)
{
	struct ib_ucontext *context = file->context;
	bool removed;

	if (!context)
		return;
	removed = ibc_node_gone(file->node_file.node);
	ib_unregister_event_handler(&file->device_events);
	if (removed && file->device->ops.disassociate_ucontext)
		file->device->ops.disassociate_ucontext(context);
	uverbs_empty_handles(file);
	dealloc_context(context);

	if (removed)
		uverbs_broadcast(file, 0, IB_EVENT_DEVICE_FATAL);
	uverbs_end_queues(file);
	complete_all(&file->detached);
}
