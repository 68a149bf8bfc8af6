// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/hash.h>
#include <linux/sched/isolation.h>

#include "compat/workqueue.h"
#include "softhca/counters.h"
#include "interface.h"
#include "lane.h"
#include "roce.h"

#define LANE_BITS	6
/* Below this, waking a worker costs more than it saves. */
#define LONG_TRAIN	SZ_8K
/* From here on, whoever brings a packet works off an older one, and so slows down. */
#define HELP_FROM	SZ_512K
/* A worker that has not begun behind this much waits for a CPU, which is then left alone. */
#define OVERDUE_FROM	SZ_256K
#define LEFT_ALONE	(HZ / 10)
/* Only packets that cannot be received where they arrive get this far. */
#define DROP_FROM	SZ_16M

DEFINE_PER_CPU(bool, shca_transmitting);
DEFINE_PER_CPU(bool, shca_lane_backlog);
static DEFINE_PER_CPU(bool, working_off);
/* Until this jiffy the CPU takes no trains from others. */
static DEFINE_PER_CPU(unsigned long, busy_until) = INITIAL_JIFFIES;

/* The queue's lock is the inner one. */
static struct shca_lane {
	/* Held while one of the lane's packets is received, and to take one from the queue. */
	spinlock_t lock;
	struct sk_buff_head queue;
	/* Of the queue, and of the packet that is being received. */
	atomic_t bytes;
	bool being_worked_off;
	struct work_struct work;
} ____cacheline_aligned_in_smp lanes[BIT(LANE_BITS)];

/* It stands in for a softirq, so a program that polls must not keep it waiting. */
static struct workqueue_struct *lane_wq;

/* A number, since the interface and its adapter may go while the packet waits. */
struct arrival {
	u32 interface;
	u8 network;
};

static struct arrival *arrival(struct sk_buff *skb)
{
	return (struct arrival *)skb->cb;
}

static struct shca_device *adapter_for(struct sk_buff *skb, struct net_device **ndev)
{
	struct shca_interface *interface = shca_interface_by_number(arrival(skb)->interface);

	if (!interface)
		return NULL;
	*ndev = interface->ndev;
	return rcu_dereference(interface->dev);
}

static void receive(struct sk_buff *skb)
{
	struct shca_path from = {
		.interface = arrival(skb)->interface,
		.network = arrival(skb)->network,
	};
	struct shca_device *dev;
	struct net_device *ndev;

	rcu_read_lock();
	dev = adapter_for(skb, &ndev);
	if (dev)
		shca_roce_receive(dev, ndev, skb, &from);
	rcu_read_unlock();
	consume_skb(skb);
}

static void drop(struct sk_buff *skb)
{
	struct shca_device *dev;
	struct net_device *ndev;

	rcu_read_lock();
	dev = adapter_for(skb, &ndev);
	if (dev)
		shca_count(dev, SHCA_DROP_NO_BUFFER, skb_shinfo(skb)->gso_segs ?: 1);
	rcu_read_unlock();
	kfree_skb(skb);
}

/* Returns whether there was one. */
static bool receive_oldest(struct shca_lane *lane, bool by_worker)
{
	struct sk_buff *skb;

	spin_lock(&lane->lock);
	spin_lock(&lane->queue.lock);
	skb = __skb_dequeue(&lane->queue);
	spin_unlock(&lane->queue.lock);
	if (skb) {
		int size = skb->truesize;

		if (by_worker)
			__this_cpu_write(shca_lane_backlog, skb_queue_len_lockless(&lane->queue));
		receive(skb);
		atomic_sub(size, &lane->bytes);
	}
	spin_unlock(&lane->lock);
	return skb;
}

void shca_lane_receive(struct shca_lane *lane)
{
	receive_oldest(lane, false);
}

static void work_off(struct work_struct *work)
{
	struct shca_lane *lane = container_of(work, struct shca_lane, work);
	bool more;

	WRITE_ONCE(lane->being_worked_off, true);
	do {
		/* Turning softirqs on again brings a local peer the answers. */
		local_bh_disable();
		__this_cpu_write(working_off, true);
		more = receive_oldest(lane, true);
		local_bh_enable();
		this_cpu_write(shca_lane_backlog, false);
		this_cpu_write(working_off, false);
		cond_resched();
	} while (more);
	WRITE_ONCE(lane->being_worked_off, false);
}

/* A CPU nearby that brings no long trains itself, or else this one. */
static int cpu_for_long_train(void)
{
	int cpu, own = smp_processor_id();

	if (__this_cpu_read(working_off))
		return own;

	__this_cpu_write(busy_until, jiffies + 2);
	for_each_cpu_wrap(cpu, cpumask_of_node(cpu_to_node(own)), own)
		if (time_is_before_eq_jiffies(READ_ONCE(per_cpu(busy_until, cpu))) &&
		    cpu_online(cpu) && housekeeping_cpu(cpu, HK_TYPE_DOMAIN))
			return cpu;
	return own;
}

struct shca_lane *shca_lane_enter(struct sk_buff *skb, u32 flow, u8 network, u32 interface)
{
	struct shca_lane *lane = &lanes[hash_32(flow, LANE_BITS)];
	bool may_receive = !__this_cpu_read(shca_transmitting);
	int ahead = atomic_fetch_add(skb->truesize, &lane->bytes);
	int own = smp_processor_id();
	int cpu = skb->len >= LONG_TRAIN || ahead >= LONG_TRAIN ? cpu_for_long_train() : own;

	*arrival(skb) = (struct arrival){ interface, network };
	if (ahead > DROP_FROM) {
		atomic_sub(skb->truesize, &lane->bytes);
		drop(skb);
		return NULL;
	}

	spin_lock(&lane->queue.lock);
	__skb_queue_tail(&lane->queue, skb);
	spin_unlock(&lane->queue.lock);

	/* Each packet has a taker, though not always the one that brought it. */
	if (may_receive && cpu == own)
		return lane;

	if (!queue_work_on(cpu, lane_wq, &lane->work) && ahead > OVERDUE_FROM &&
	    !READ_ONCE(lane->being_worked_off))
		WRITE_ONCE(per_cpu(busy_until, cpu), jiffies + LEFT_ALONE);
	return may_receive && ahead > HELP_FROM ? lane : NULL;
}

int shca_lanes_init(void)
{
	struct shca_lane *lane;

	for (lane = lanes; lane < lanes + ARRAY_SIZE(lanes); lane++) {
		spin_lock_init(&lane->lock);
		skb_queue_head_init(&lane->queue);
		INIT_WORK(&lane->work, work_off);
	}
	lane_wq = alloc_workqueue("softhca_lane",
				  WQ_PERCPU | WQ_HIGHPRI | WQ_CPU_INTENSIVE | WQ_MEM_RECLAIM, 0);
	return lane_wq ? 0 : -ENOMEM;
}

void shca_lanes_exit(void)
{
	destroy_workqueue(lane_wq);
}
