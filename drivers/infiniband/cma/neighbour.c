// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ids that wait for ARP or neighbour discovery. They hold nothing, so an interface can go. */

#include <linux/hashtable.h>
#include <net/netevent.h>

#include "cma.h"

static DEFINE_SPINLOCK(waiters_lock);
static DEFINE_HASHTABLE(waiters, 6);

/* Kicks the id at each change of @neighbour, until that is replaced by null. */
void cma_await_neighbour(struct cma_id *id, const void *neighbour)
{
	lockdep_assert_held(&id->lock);
	if (neighbour == id->neighbour)
		return;

	spin_lock_irq(&waiters_lock);
	hash_del(&id->waiter);
	id->neighbour = neighbour;
	if (neighbour)
		hash_add(waiters, &id->waiter, (unsigned long)neighbour);
	spin_unlock_irq(&waiters_lock);
}

static int on_netevent(struct notifier_block *block, unsigned long event, void *neighbour)
{
	unsigned long flags;
	struct cma_id *id;

	if (event != NETEVENT_NEIGH_UPDATE)
		return NOTIFY_DONE;
	spin_lock_irqsave(&waiters_lock, flags);
	hash_for_each_possible(waiters, id, waiter, (unsigned long)neighbour)
		if (id->neighbour == neighbour)
			cma_kick(id);
	spin_unlock_irqrestore(&waiters_lock, flags);
	return NOTIFY_DONE;
}

static struct notifier_block netevent_block = { .notifier_call = on_netevent };

int cma_neighbours_init(void)
{
	return register_netevent_notifier(&netevent_block);
}

void cma_neighbours_exit(void)
{
	unregister_netevent_notifier(&netevent_block);
}
