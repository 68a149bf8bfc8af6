// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making and destroying ids, and their options. */

#include <linux/memcontrol.h>
#include <linux/nsproxy.h>
#include <linux/random.h>

#include "state.h"

/* Timers of a QP have five bits. */
#define MAX_TIMER	31

static struct cma_id *create_id(struct net *net, rdma_cm_event_handler handler, void *context,
				enum rdma_ucm_port_space ps, enum ib_qp_type qp_type, gfp_t gfp)
{
	struct cma_id *id = kzalloc(sizeof(*id), gfp);
	static atomic_t serial;

	if (!id)
		return NULL;
	id->public.event_handler = handler;
	id->public.context = context;
	id->public.ps = ps;
	id->public.qp_type = qp_type;
	cma_dev_addr(id)->net = get_net(net);

	id->serial = atomic_inc_return(&serial);
	id->psn = get_random_u32() & GENMASK(23, 0);
	id->tos = CMA_UNSET;
	id->ack_timeout = CMA_UNSET;
	id->min_rnr_timer = CMA_UNSET;
	id->afonly = CMA_UNSET;

	kref_init(&id->kref);
	mutex_init(&id->handler_lock);
	mutex_init(&id->lock);
	INIT_WORK(&id->work, cma_deliver_work);
	timer_setup(&id->timer, cma_query_timeout, 0);
	RB_CLEAR_NODE(&id->binding.node);
	INIT_LIST_HEAD(&id->device_entry);
	INIT_LIST_HEAD(&id->groups);
	INIT_LIST_HEAD(&id->group_news);
	xa_init(&id->listings);
	return id;
}

struct rdma_cm_id *__rdma_create_kernel_id(struct net *net, rdma_cm_event_handler event_handler,
					   void *context, enum rdma_ucm_port_space ps,
					   enum ib_qp_type qp_type, const char *caller)
{
	struct cma_id *id = create_id(net, event_handler, context, ps, qp_type, GFP_KERNEL);

	if (!id)
		return ERR_PTR(-ENOMEM);
	id->module = caller;
	return &id->public;
}
EXPORT_SYMBOL(__rdma_create_kernel_id);

struct rdma_cm_id *ibc_cma_create_user_id(rdma_cm_event_handler handler, void *context,
					  enum rdma_ucm_port_space ps, enum ib_qp_type qp_type)
{
	struct net *net = current->nsproxy->net_ns;
	struct cma_id *id = create_id(net, handler, context, ps, qp_type, GFP_KERNEL_ACCOUNT);

	if (!id)
		return ERR_PTR(-ENOMEM);
	id->user = (struct ibc_cm_user){ .net = net, .uid = current_euid() };
	id->process = get_pid(task_tgid(current));
	return &id->public;
}
EXPORT_SYMBOL_GPL(ibc_cma_create_user_id);

/* The id for a request, with the listener's owner, handler and context. Null without memory. */
struct cma_id *cma_id_create_child(struct cma_id *listener, enum ib_qp_type qp_type)
{
	const struct rdma_cm_id *parent = &listener->public;
	struct cma_id *id = create_id(cma_net(listener), parent->event_handler, parent->context,
				      parent->ps, qp_type, GFP_KERNEL_ACCOUNT);

	if (id) {
		id->user = listener->user;
		id->process = get_pid(listener->process);
		id->module = listener->module;
	}
	return id;
}

static void free_id(struct kref *kref)
{
	struct cma_id *id = container_of(kref, struct cma_id, kref);

	mem_cgroup_put(id->memcg);
	put_pid(id->process);
	put_net(cma_net(id));
	kfree(id);
}

void cma_id_put(struct cma_id *id)
{
	kref_put(&id->kref, free_id);
}

/* For an id that gets no more events. Removal and the owner may both be in here. */
void cma_release(struct cma_id *id)
{
	struct ib_cm_id *cm_id;

	mutex_lock(&id->lock);
	cma_stop_query(id);
	cma_binding_release(&id->binding);
	cma_leave_groups(id);
	cm_id = id->cm_id;
	WRITE_ONCE(id->cm_id, NULL);
	mutex_unlock(&id->lock);

	if (cm_id)
		ib_destroy_cm_id(cm_id);

	guard(mutex)(&id->lock);
	if (id->port)
		cma_detach(id);
	else if (id->binding.listening)
		cma_unlist_everywhere(id);
}

/* Destroys the id too if the @verdict of its handler is not 0. */
void cma_unlock_handler(struct cma_id *id, int verdict)
{
	if (!verdict) {
		mutex_unlock(&id->handler_lock);
		return;
	}
	scoped_guard(mutex, &id->lock)
		cma_step(id, CMA_DESTROY);
	mutex_unlock(&id->handler_lock);
	cma_release(id);
	cma_id_put(id);
}

void rdma_destroy_id(struct rdma_cm_id *public)
{
	rdma_lock_handler(public);
	cma_unlock_handler(to_cma_id(public), -ECANCELED);
}
EXPORT_SYMBOL(rdma_destroy_id);

void rdma_lock_handler(struct rdma_cm_id *public)
{
	mutex_lock(&to_cma_id(public)->handler_lock);
}
EXPORT_SYMBOL(rdma_lock_handler);

void rdma_unlock_handler(struct rdma_cm_id *public)
{
	mutex_unlock(&to_cma_id(public)->handler_lock);
}
EXPORT_SYMBOL(rdma_unlock_handler);

/* Both are zero until the id has a device. */
void rdma_read_gids(struct rdma_cm_id *public, union ib_gid *sgid, union ib_gid *dgid)
{
	if (sgid)
		*sgid = to_cma_id(public)->gid;
	if (dgid)
		*dgid = to_cma_id(public)->peer_gid;
}
EXPORT_SYMBOL(rdma_read_gids);

__be64 rdma_get_service_id(struct rdma_cm_id *public, struct sockaddr *addr)
{
	if (addr->sa_family == AF_IB)
		return ((struct sockaddr_ib *)addr)->sib_sid;
	return cma_service_id(public->ps, cma_addr_port(addr));
}
EXPORT_SYMBOL(rdma_get_service_id);

void rdma_set_service_type(struct rdma_cm_id *public, int tos)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	id->tos = (u8)tos;
}
EXPORT_SYMBOL(rdma_set_service_type);

/* Only RC and one end of XRC, of type @xrc, have the timer. */
static int set_timer(struct cma_id *id, s8 *timer, u8 value, enum ib_qp_type xrc)
{
	if (value > MAX_TIMER || (id->public.qp_type != IB_QPT_RC && id->public.qp_type != xrc))
		return -EINVAL;
	guard(mutex)(&id->lock);
	*timer = value;
	return 0;
}

int rdma_set_ack_timeout(struct rdma_cm_id *public, u8 timeout)
{
	struct cma_id *id = to_cma_id(public);

	return set_timer(id, &id->ack_timeout, timeout, IB_QPT_XRC_INI);
}
EXPORT_SYMBOL(rdma_set_ack_timeout);

int rdma_set_min_rnr_timer(struct rdma_cm_id *public, u8 min_rnr_timer)
{
	struct cma_id *id = to_cma_id(public);

	return set_timer(id, &id->min_rnr_timer, min_rnr_timer, IB_QPT_XRC_TGT);
}
EXPORT_SYMBOL(rdma_set_min_rnr_timer);

void ibc_cma_set_ece(struct rdma_cm_id *public, const struct rdma_ucm_ece *ece)
{
	struct cma_id *id = to_cma_id(public);

	guard(mutex)(&id->lock);
	id->ece = *ece;
}
EXPORT_SYMBOL_GPL(ibc_cma_set_ece);
