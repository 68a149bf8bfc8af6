// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Polled CQs that kernel users share. A user books the entries that it needs, in
 * cq->cqe_used. The pools only grow while the device has clients, and the device's
 * cq_pools_lock guards them and the bookings.
 */

#include <linux/wait_bit.h>

#include "verbs.h"

/* Room for a few storage queues, so that they share a poller. */
#define LEAST_ENTRIES	4096U

static struct ib_cq *book_entries(struct ib_device *device, struct list_head *pool,
				  unsigned int vector, unsigned int entries)
{
	struct ib_cq *cq, *booked = NULL;

	spin_lock_irq(&device->cq_pools_lock);
	list_for_each_entry(cq, pool, pool_entry) {
		if (cq->comp_vector == vector && entries <= cq->cqe - cq->cqe_used) {
			cq->cqe_used += entries;
			booked = cq;
			break;
		}
	}
	spin_unlock_irq(&device->cq_pools_lock);
	return booked;
}

struct ib_cq *ib_cq_pool_get(struct ib_device *dev, unsigned int nr_cqe, int comp_vector_hint,
			     enum ib_poll_context poll_ctx)
{
	unsigned int vector = verbs_pick_vector(dev, comp_vector_hint), limit = dev->attrs.max_cqe;
	struct ib_cq *cq;

	if (poll_ctx > IB_POLL_LAST_POOL_TYPE || nr_cqe > limit)
		return ERR_PTR(-EINVAL);
	cq = book_entries(dev, &dev->cq_pools[poll_ctx], vector, nr_cqe);
	if (cq)
		return cq;

	cq = ib_alloc_cq(dev, NULL, clamp(LEAST_ENTRIES, nr_cqe, limit), vector, poll_ctx);
	if (IS_ERR(cq))
		return cq;
	cq->shared = true;
	cq->cqe_used = nr_cqe;
	spin_lock_irq(&dev->cq_pools_lock);
	list_add_tail(&cq->pool_entry, &dev->cq_pools[poll_ctx]);
	spin_unlock_irq(&dev->cq_pools_lock);
	return cq;
}
EXPORT_SYMBOL(ib_cq_pool_get);

void ib_cq_pool_put(struct ib_cq *cq, unsigned int nr_cqe)
{
	struct ib_device *device = cq->device;

	spin_lock_irq(&device->cq_pools_lock);
	if (!WARN_ON_ONCE(nr_cqe > cq->cqe_used))
		cq->cqe_used -= nr_cqe;
	/* Orders the change before the look for a waiter. */
	smp_mb();
	wake_up_var(&cq->cqe_used);
	spin_unlock_irq(&device->cq_pools_lock);
}
EXPORT_SYMBOL(ib_cq_pool_put);

static bool is_unbooked(struct ib_cq *cq)
{
	bool unbooked;

	spin_lock_irq(&cq->device->cq_pools_lock);
	unbooked = !cq->cqe_used;
	spin_unlock_irq(&cq->device->cq_pools_lock);
	return unbooked;
}

/* The other clients have let go, but a worker of theirs may be finishing with its queue. */
static void empty_pools(struct ib_device *device, void *data)
{
	struct ib_cq *cq, *next;

	for (size_t i = 0; i < ARRAY_SIZE(device->cq_pools); i++) {
		list_for_each_entry_safe(cq, next, &device->cq_pools[i], pool_entry) {
			wait_var_event(&cq->cqe_used, is_unbooked(cq));
			list_del(&cq->pool_entry);
			ib_free_cq(cq);
		}
	}
}

struct ib_client verbs_cq_pool_client = {
	.name = "cq_pool",
	.remove = empty_pools,
};
