// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Follows the addresses of RoCE ports' net devices, and of those stacked on them.
 * A notification only asks for a new scan, so none can be lost or misordered, and
 * a burst of them costs one.
 */

#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>
#include <net/addrconf.h>

#include "core/stages.h"
#include "gid.h"

#define RETRY_DELAY HZ
/* Scans hold the RTNL, so thousands of VLANs must not be scanned again for each new one. */
#define VISITS_PER_SECOND 16384

struct ibc_gid_tracker {
	struct list_head entry;
	struct ibc_port *port;
	struct delayed_work work;
	/* The net devices and addresses that the last scan looked at, and when. */
	unsigned int visits;
	unsigned long scanned_at;
};

struct walk {
	struct ibc_gid_scan *scan;
	unsigned int visits;
};

/*
 * The list and each port's pointer to its tracker change under both the RTNL and
 * this lock, which is for IPv6: its notifications come in atomic context.
 */
static DEFINE_SPINLOCK(trackers_lock);
static LIST_HEAD(trackers);

static void scan_ipv4(struct walk *walk, struct net_device *ndev)
{
	struct in_device *in_dev = __in_dev_get_rcu(ndev);
	const struct in_ifaddr *ifa;
	union ib_gid gid;

	if (!in_dev)
		return;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		if (ipv4_is_multicast(ifa->ifa_local))
			continue;
		ipv6_addr_set_v4mapped(ifa->ifa_local, (struct in6_addr *)gid.raw);
		ibc_gid_scan_add(walk->scan, &gid, ndev);
		walk->visits++;
	}
}

static void scan_ipv6(struct walk *walk, struct net_device *ndev)
{
	struct inet6_dev *in6_dev = __in6_dev_get(ndev);
	const struct inet6_ifaddr *ifa;
	union ib_gid gid;

	if (!in6_dev)
		return;
	read_lock_bh(&in6_dev->lock);
	/* Backwards is oldest first. */
	list_for_each_entry_reverse(ifa, &in6_dev->addr_list, if_list) {
		if (ipv6_addr_is_multicast(&ifa->addr))
			continue;
		memcpy(&gid, &ifa->addr, sizeof(gid));
		ibc_gid_scan_add(walk->scan, &gid, ndev);
		walk->visits++;
	}
	read_unlock_bh(&in6_dev->lock);
}

/* An upper with a device of its own belongs to that. The kernel nests 8 deep at most. */
static void scan_uppers(struct walk *walk, struct net_device *lower, enum rdma_driver_id driver_id)
{
	struct net_device *ndev;
	struct list_head *place;

	netdev_for_each_upper_dev_rcu(lower, ndev, place) {
		walk->visits++;
		if (ibc_netdev_is_bound(ndev, driver_id))
			continue;
		if (ndev->type == ARPHRD_ETHER && ndev->reg_state == NETREG_REGISTERED) {
			scan_ipv4(walk, ndev);
			scan_ipv6(walk, ndev);
		}
		scan_uppers(walk, ndev, driver_id);
	}
}

static int scan_netdev(struct ibc_port *port, struct net_device *ndev)
{
	struct walk walk = { .scan = ibc_gid_scan_begin(port->gids, ndev) };

	if (!walk.scan)
		return -ENOMEM;
	if (ndev) {
		rcu_read_lock();
		scan_ipv4(&walk, ndev);
		scan_ipv6(&walk, ndev);
		scan_uppers(&walk, ndev, port->ibdev->ops.driver_id);
		rcu_read_unlock();
	}
	WRITE_ONCE(port->tracker->visits, walk.visits);
	WRITE_ONCE(port->tracker->scanned_at, jiffies);
	return ibc_gid_scan_end(walk.scan);
}

static void scan_port(struct ibc_port *port)
{
	struct net_device *ndev = ib_device_get_netdev(port->ibdev, port->number);

	ASSERT_RTNL();
	if (scan_netdev(port, ndev && ndev->reg_state == NETREG_REGISTERED ? ndev : NULL))
		queue_delayed_work(ib_wq, &port->tracker->work, RETRY_DELAY);
	dev_put(ndev);
}

static void tracker_work(struct work_struct *work)
{
	struct ibc_gid_tracker *tracker = container_of(work, struct ibc_gid_tracker, work.work);

	rtnl_lock();
	if (tracker->port->tracker)
		scan_port(tracker->port);
	rtnl_unlock();
}

int ibc_gid_tracker_start(struct ibc_port *port)
{
	struct ibc_gid_tracker *tracker = kzalloc(sizeof(*tracker), GFP_KERNEL);

	if (!tracker)
		return -ENOMEM;
	tracker->port = port;
	INIT_DELAYED_WORK(&tracker->work, tracker_work);

	rtnl_lock();
	spin_lock_bh(&trackers_lock);
	list_add_tail(&tracker->entry, &trackers);
	port->tracker = tracker;
	spin_unlock_bh(&trackers_lock);
	scan_port(port);
	rtnl_unlock();
	return 0;
}

/* Also empties the table, which would no longer hear of a net device's end. */
void ibc_gid_tracker_stop(struct ibc_port *port)
{
	struct ibc_gid_tracker *tracker = port->tracker;

	if (!tracker)
		return;
	rtnl_lock();
	spin_lock_bh(&trackers_lock);
	list_del(&tracker->entry);
	port->tracker = NULL;
	spin_unlock_bh(&trackers_lock);
	ibc_gid_table_clear(port->gids);
	rtnl_unlock();

	cancel_delayed_work_sync(&tracker->work);
	kfree(tracker);
}

static void schedule_scan(struct ibc_gid_tracker *tracker)
{
	unsigned long pause = mult_frac(READ_ONCE(tracker->visits), HZ, VISITS_PER_SECOND);
	unsigned long idle = jiffies - READ_ONCE(tracker->scanned_at);

	lockdep_assert_held(&trackers_lock);
	mod_delayed_work(ib_wq, &tracker->work, pause - min(pause, idle));
}

void ibc_gid_tracker_kick(struct ibc_port *port)
{
	spin_lock_bh(&trackers_lock);
	if (port->tracker)
		schedule_scan(port->tracker);
	spin_unlock_bh(&trackers_lock);
}

static int kick_ports_on(struct net_device *ndev, struct netdev_nested_priv *unused)
{
	struct ibc_gid_tracker *tracker;

	spin_lock_bh(&trackers_lock);
	list_for_each_entry(tracker, &trackers, entry) {
		struct ibc_port *port = tracker->port;
		struct net_device *bound = ib_device_get_netdev(port->ibdev, port->number);

		if (bound == ndev)
			schedule_scan(tracker);
		dev_put(bound);
	}
	spin_unlock_bh(&trackers_lock);
	return 0;
}

int ibc_gid_trackers_kick_below(struct net_device *ndev)
{
	struct netdev_nested_priv unused = {};

	rcu_read_lock();
	kick_ports_on(ndev, &unused);
	netdev_walk_all_lower_dev_rcu(ndev, kick_ports_on, &unused);
	rcu_read_unlock();
	return NOTIFY_DONE;
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct ibc_gid_tracker *tracker;

	switch (event) {
	case NETDEV_UNREGISTER:
		/* It may already have been unlinked from the port's net device. */
		list_for_each_entry(tracker, &trackers, entry)
			ibc_gid_forget_netdev(tracker->port->gids, ndev);
		return NOTIFY_DONE;
	case NETDEV_REGISTER:
	case NETDEV_CHANGEADDR:
	case NETDEV_CHANGENAME:
	case NETDEV_CHANGEUPPER:
		return ibc_gid_trackers_kick_below(ndev);
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
		ibc_netdev_changed_state(ndev, event);
		return NOTIFY_DONE;
	default:
		return NOTIFY_DONE;
	}
}

static int ipv4_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	return ibc_gid_trackers_kick_below(((struct in_ifaddr *)ifa)->ifa_dev->dev);
}

static int ipv6_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	return ibc_gid_trackers_kick_below(((struct inet6_ifaddr *)ifa)->idev->dev);
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_event };
static struct notifier_block ipv4_notifier = { .notifier_call = ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = ipv6_event };

int ibc_gid_trackers_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
	/* These two fail only for a block that is already registered. */
	register_inetaddr_notifier(&ipv4_notifier);
	register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void ibc_gid_trackers_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
}
