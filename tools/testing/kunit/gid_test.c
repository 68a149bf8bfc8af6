// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The GID table. The tests make the scans themselves, of net devices that are never registered. */

#include <linux/prandom.h>
#include <net/ipv6.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "bare_device.h"
#include "core/gid/gid.h"

#define V1 IB_GID_TYPE_ROCE
#define V2 IB_GID_TYPE_ROCE_UDP_ENCAP

/* Addresses are numbers, of one of these kinds. */
#define IPV4(n)		(0x10000 | (n))
#define IPV6(n)		(0x20000 | (n))
#define LINK_LOCAL(n)	(0x30000 | (n))

struct fixture {
	struct kunit *test;
	struct ib_device *ibdev;
	struct ibc_gid_table *table;
	struct net_device *eth, *vlan;
	struct ib_event_handler handler;
	int changes;
	int count;
	struct {
		u32 address;
		struct net_device *ndev;
	} configured[600];
};

static union ib_gid gid_of(u32 address)
{
	union ib_gid gid;
	__be32 host = htonl(address & 0xffff);

	if (address < IPV6(0))
		ipv6_addr_set_v4mapped(host | htonl(10 << 24), (struct in6_addr *)&gid);
	else
		ipv6_addr_set((struct in6_addr *)&gid,
			      htonl(address < LINK_LOCAL(0) ? 0x20010db8 : 0xfe800000), 0, 0, host);
	return gid;
}

KUNIT_DEFINE_ACTION_WRAPPER(free_netdev_action, free_netdev, struct net_device *);
KUNIT_DEFINE_ACTION_WRAPPER(remove_handler, ib_unregister_event_handler, struct ib_event_handler *);
KUNIT_DEFINE_ACTION_WRAPPER(put_attr, rdma_put_gid_attr, const struct ib_gid_attr *);

static struct net_device *new_netdev(struct kunit *test, const char *name)
{
	static const u8 mac[ETH_ALEN] = { 0x02, 0x11, 0x22, 0x33, 0x44, 0x55 };
	struct net_device *ndev = alloc_netdev(0, name, NET_NAME_USER, ether_setup);

	KUNIT_ASSERT_NOT_NULL(test, ndev);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_netdev_action, ndev), 0);
	eth_hw_addr_set(ndev, mac);
	return ndev;
}

static int scan(struct fixture *f)
{
	struct ibc_gid_scan *scan = ibc_gid_scan_begin(f->table, f->eth);

	KUNIT_ASSERT_NOT_NULL(f->test, scan);
	for (int i = 0; i < f->count; i++) {
		union ib_gid gid = gid_of(f->configured[i].address);

		ibc_gid_scan_add(scan, &gid, f->configured[i].ndev);
	}
	return ibc_gid_scan_end(scan);
}

static void count_change(struct ib_event_handler *handler, struct ib_event *event)
{
	if (event->event == IB_EVENT_GID_CHANGE && event->element.port_num == 1)
		container_of(handler, struct fixture, handler)->changes++;
}

static struct fixture *start_on(struct kunit *test, struct bare_device *bare)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, f);
	bare_register(test, bare);
	f->test = test;
	f->ibdev = &bare->ibdev;
	f->table = ibc_port(f->ibdev, 1)->gids;
	f->eth = new_netdev(test, "eth");
	f->vlan = new_netdev(test, "vlan");
	INIT_IB_EVENT_HANDLER(&f->handler, f->ibdev, count_change);
	ib_register_event_handler(&f->handler);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_handler, &f->handler), 0);
	scan(f);
	return f;
}

static struct fixture *start(struct kunit *test, int slots)
{
	return start_on(test, bare_alloc(test, BARE_ROCE, slots));
}

static int changes(struct fixture *f)
{
	ibc_events_flush(f->ibdev);
	return xchg(&f->changes, 0);
}

/* The RoCE v2 index, or -ENOENT. */
static int index_of(struct fixture *f, u32 address, struct net_device *ndev)
{
	union ib_gid gid = gid_of(address);
	const struct ib_gid_attr *attr = rdma_find_gid_by_port(f->ibdev, &gid, V2, 1, ndev);
	int index = PTR_ERR_OR_ZERO(attr) ?: attr->index;

	if (index >= 0)
		rdma_put_gid_attr(attr);
	return index;
}

static void configure(struct fixture *f, u32 address, struct net_device *ndev)
{
	f->configured[f->count].address = address;
	f->configured[f->count++].ndev = ndev;
}

static void unconfigure(struct fixture *f, u32 address, struct net_device *ndev)
{
	int kept = 0;

	for (int i = 0; i < f->count; i++)
		if (f->configured[i].address != address || f->configured[i].ndev != ndev)
			f->configured[kept++] = f->configured[i];
	f->count = kept;
}

static int add(struct fixture *f, u32 address, struct net_device *ndev)
{
	configure(f, address, ndev);
	scan(f);
	return index_of(f, address, ndev);
}

static void del(struct fixture *f, u32 address, struct net_device *ndev)
{
	unconfigure(f, address, ndev);
	scan(f);
}

static const struct ib_gid_attr *hold(struct fixture *f, int index)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(f->ibdev, 1, index);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(f->test, attr);
	KUNIT_ASSERT_EQ(f->test, kunit_add_action_or_reset(f->test, put_attr, (void *)attr), 0);
	return attr;
}

static void release(struct fixture *f, const struct ib_gid_attr *attr)
{
	kunit_release_action(f->test, put_attr, (void *)attr);
}

static struct net_device *netdev_of(const struct ib_gid_attr *attr)
{
	struct net_device *ndev;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(attr);
	rcu_read_unlock();
	return IS_ERR(ndev) ? NULL : ndev;
}

static void default_gid_comes_first_in_both_types(struct kunit *test)
{
	static const u8 expected[16] = {
		0xfe, 0x80, [8] = 0x00, 0x11, 0x22, 0xff, 0xfe, 0x33, 0x44, 0x55
	};
	struct fixture *f = start(test, 16);

	for (int i = 0; i < 2; i++) {
		const struct ib_gid_attr *attr = hold(f, i);

		KUNIT_EXPECT_MEMEQ(test, attr->gid.raw, expected, sizeof(expected));
		KUNIT_EXPECT_EQ(test, attr->gid_type, i ? V2 : V1);
		KUNIT_EXPECT_EQ(test, attr->index, i);
		KUNIT_EXPECT_PTR_EQ(test, netdev_of(attr), f->eth);
	}
}

static void new_mac_replaces_a_held_default_gid(struct kunit *test)
{
	static const u8 mac[ETH_ALEN] = { 0x02, 0, 0, 0, 0, 0x77 };
	struct fixture *f = start(test, 16);
	const struct ib_gid_attr *old = hold(f, 1);

	eth_hw_addr_set(f->eth, mac);
	scan(f);
	KUNIT_EXPECT_EQ(test, hold(f, 1)->gid.raw[15], 0x77);
	KUNIT_EXPECT_EQ(test, old->gid.raw[15], 0x55);
	KUNIT_EXPECT_NULL(test, netdev_of(old));
}

static void wrong_and_empty_slots_answer_differently(struct kunit *test)
{
	/* The last slot belongs to no row. */
	struct fixture *f = start(test, 7);
	union ib_gid gid;

	for (int index = 2; index < 7; index++) {
		KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_get_gid_attr(f->ibdev, 1, index)), -ENODATA);
		KUNIT_EXPECT_EQ(test, rdma_query_gid(f->ibdev, 1, index, &gid), -ENOENT);
	}
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_get_gid_attr(f->ibdev, 1, 7)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_get_gid_attr(f->ibdev, 1, -1)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_get_gid_attr(f->ibdev, 0, 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, rdma_query_gid(f->ibdev, 2, 0, &gid), -EINVAL);
}

static void ipv4_gets_index_3_even_after_ipv6(struct kunit *test)
{
	struct fixture *f = start(test, 16);

	KUNIT_EXPECT_EQ(test, add(f, IPV6(1), f->eth), 5);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(1), f->eth), 3);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(2), f->eth), 7);
	KUNIT_EXPECT_EQ(test, hold(f, 2)->gid_type, V1);
}

static void one_type_makes_rows_of_one_slot(struct kunit *test)
{
	struct fixture *f = start_on(test, bare_alloc(test, RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP, 8));

	KUNIT_EXPECT_EQ(test, hold(f, 0)->gid_type, V2);
	KUNIT_EXPECT_EQ(test, add(f, IPV6(1), f->eth), 2);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(1), f->eth), 1);
}

static void index_3_passes_on_once_nothing_uses_it(struct kunit *test)
{
	struct fixture *f = start(test, 16);
	const struct ib_gid_attr *held;

	add(f, IPV4(1), f->eth);
	held = hold(f, 2);
	del(f, IPV4(1), f->eth);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(2), f->eth), 5);
	release(f, held);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(3), f->eth), 3);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV4(2), f->eth), 5);

	/* Renumbering within one scan. */
	unconfigure(f, IPV4(3), f->eth);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(4), f->eth), 3);
}

static void returning_address_revives_its_holders(struct kunit *test)
{
	struct fixture *f = start(test, 16);
	const struct ib_gid_attr *held = hold(f, add(f, IPV6(1), f->eth));
	u8 mac[ETH_ALEN];
	u16 vlan_id;

	del(f, IPV6(1), f->eth);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_get_gid_attr(f->ibdev, 1, 5)), -ENODATA);
	KUNIT_EXPECT_EQ(test, rdma_read_gid_l2_fields(held, &vlan_id, mac), -ENODEV);
	KUNIT_EXPECT_NULL(test, netdev_of(held));

	KUNIT_EXPECT_EQ(test, add(f, IPV6(2), f->eth), 7);
	KUNIT_EXPECT_EQ(test, add(f, IPV6(1), f->eth), 5);
	KUNIT_EXPECT_PTR_EQ(test, netdev_of(held), f->eth);
	KUNIT_EXPECT_EQ(test, rdma_read_gid_l2_fields(held, &vlan_id, mac), 0);
	KUNIT_EXPECT_EQ(test, vlan_id, 0xffff);
	KUNIT_EXPECT_MEMEQ(test, mac, f->eth->dev_addr, ETH_ALEN);
}

static void moved_address_keeps_its_index_but_not_its_holders(struct kunit *test)
{
	struct fixture *f = start(test, 16);
	const struct ib_gid_attr *held = hold(f, add(f, IPV6(1), f->eth));

	unconfigure(f, IPV6(1), f->eth);
	KUNIT_EXPECT_EQ(test, add(f, IPV6(1), f->vlan), 5);
	KUNIT_EXPECT_NULL(test, netdev_of(held));
	KUNIT_EXPECT_PTR_EQ(test, netdev_of(hold(f, 5)), f->vlan);
}

static void unregistered_netdev_cuts_holders_off_for_good(struct kunit *test)
{
	struct fixture *f = start(test, 16);
	const struct ib_gid_attr *held = hold(f, add(f, IPV6(1), f->vlan));

	changes(f);
	ibc_gid_forget_netdev(f->table, f->vlan);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV6(1), NULL), -ENOENT);
	KUNIT_EXPECT_EQ(test, changes(f), 1);

	/* As after a move to another namespace. */
	scan(f);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV6(1), f->vlan), 5);
	KUNIT_EXPECT_NULL(test, netdev_of(held));
}

static void link_local_index_belongs_to_its_interface(struct kunit *test)
{
	struct fixture *f = start(test, 16);

	KUNIT_EXPECT_EQ(test, add(f, LINK_LOCAL(1), f->vlan), 5);
	ibc_gid_forget_netdev(f->table, f->vlan);
	del(f, LINK_LOCAL(1), f->vlan);
	KUNIT_EXPECT_EQ(test, add(f, LINK_LOCAL(1), new_netdev(test, "other")), 7);
	KUNIT_EXPECT_EQ(test, add(f, LINK_LOCAL(1), new_netdev(test, "vlan")), 5);
	KUNIT_EXPECT_EQ(test, index_of(f, LINK_LOCAL(1), NULL), 5);
}

static void duplicate_address_takes_one_row(struct kunit *test)
{
	struct fixture *f = start(test, 16);

	configure(f, IPV4(1), f->eth);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(1), f->eth), 3);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(1), f->vlan), 5);
}

static void memories_are_given_up_oldest_first(struct kunit *test)
{
	struct fixture *f = start(test, 12);

	for (int i = 0; i < 3; i++)
		add(f, IPV6(i), f->eth);
	del(f, IPV6(1), f->eth);
	del(f, IPV6(2), f->eth);
	del(f, IPV6(0), f->eth);
	KUNIT_EXPECT_EQ(test, add(f, IPV6(10), f->eth), 11);
	KUNIT_EXPECT_EQ(test, add(f, IPV6(11), f->eth), 7);

	/* The stranger comes first in the scan, and still may not take row 4. */
	configure(f, IPV6(12), f->eth);
	KUNIT_EXPECT_EQ(test, add(f, IPV6(2), f->vlan), 9);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV6(12), f->eth), 5);
}

static void full_table_makes_an_address_wait(struct kunit *test)
{
	struct fixture *f = start(test, 6);
	const struct ib_gid_attr *held = hold(f, add(f, IPV6(1), f->eth));

	KUNIT_EXPECT_EQ(test, add(f, IPV6(2), f->eth), -ENOENT);
	KUNIT_EXPECT_EQ(test, scan(f), 0);
	/* Addresses that wait must not crowd out one for which there is a row. */
	for (int i = 3; i < 20; i++)
		configure(f, IPV6(i), f->eth);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(1), f->eth), 3);

	unconfigure(f, IPV6(1), f->eth);
	KUNIT_EXPECT_EQ(test, scan(f), -EAGAIN);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV6(2), f->eth), -ENOENT);
	release(f, held);
	KUNIT_EXPECT_EQ(test, scan(f), 0);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV6(2), f->eth), 5);
}

static void churn_stays_within_the_indices_that_qps_can_name(struct kunit *test)
{
	struct fixture *f = start(test, 1024);

	for (int i = 0; i < 300; i++) {
		KUNIT_ASSERT_EQ(test, add(f, IPV6(i), f->eth), 5 + i % 126 * 2);
		del(f, IPV6(i), f->eth);
	}
	for (int i = 0; i < 511; i++)
		configure(f, IPV6(1000 + i), f->eth);
	scan(f);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV6(1509), f->eth), 1023);
	KUNIT_EXPECT_EQ(test, index_of(f, IPV6(1510), f->eth), -ENOENT);
}

static void only_a_change_raises_an_event(struct kunit *test)
{
	struct fixture *f = start(test, 16);

	KUNIT_EXPECT_EQ(test, changes(f), 1);
	add(f, IPV4(1), f->eth);
	KUNIT_EXPECT_EQ(test, changes(f), 1);
	scan(f);
	ibc_gid_forget_netdev(f->table, f->vlan);
	KUNIT_EXPECT_EQ(test, changes(f), 0);
	strscpy(f->eth->name, "renamed");
	scan(f);
	KUNIT_EXPECT_EQ(test, changes(f), 1);
	del(f, IPV4(1), f->eth);
	KUNIT_EXPECT_EQ(test, changes(f), 1);
}

static void table_query_lists_live_slots_or_fails(struct kunit *test)
{
	struct fixture *f = start(test, 16);
	union ib_gid gid = gid_of(IPV6(1));
	struct ib_uverbs_gid_entry entries[4];

	f->vlan->ifindex = 42;
	add(f, IPV6(1), f->vlan);
	KUNIT_EXPECT_EQ(test, rdma_query_gid_table(f->ibdev, entries + 1, 3), -EINVAL);
	KUNIT_ASSERT_EQ(test, rdma_query_gid_table(f->ibdev, entries, 4), 4);
	KUNIT_EXPECT_EQ(test, entries[2].gid_index, 4);
	KUNIT_EXPECT_EQ(test, entries[2].gid_type, IB_UVERBS_GID_TYPE_ROCE_V1);
	KUNIT_EXPECT_EQ(test, entries[3].port_num, 1);
	KUNIT_EXPECT_EQ(test, entries[3].netdev_ifindex, 42);
	KUNIT_EXPECT_MEMEQ(test, entries[3].gid, &gid, sizeof(gid));
}

/* What a driver with a table of its own has been told, and the index that it refuses. */
static unsigned long driver_slots;
static int refused_index;

static int driver_add_gid(const struct ib_gid_attr *attr, void **context)
{
	if (attr->index == refused_index)
		return -ENOSPC;
	WARN_ON(__test_and_set_bit(attr->index, &driver_slots) || !rcu_access_pointer(attr->ndev));
	*context = &driver_slots;
	return 0;
}

static int driver_del_gid(const struct ib_gid_attr *attr, void **context)
{
	WARN_ON(!__test_and_clear_bit(attr->index, &driver_slots) || *context != &driver_slots);
	return 0;
}

static void driver_sees_whole_rows_come_and_go(struct kunit *test)
{
	struct bare_device *bare = bare_alloc(test, BARE_ROCE, 16);
	struct fixture *f;

	bare->ibdev.ops.add_gid = driver_add_gid;
	bare->ibdev.ops.del_gid = driver_del_gid;
	refused_index = 3;
	f = start_on(test, bare);
	KUNIT_EXPECT_EQ(test, add(f, IPV4(1), f->eth), -ENOENT);
	KUNIT_EXPECT_EQ(test, driver_slots, 0x03);

	refused_index = -1;
	add(f, IPV6(1), f->eth);
	KUNIT_EXPECT_EQ(test, driver_slots, 0x3f);
	del(f, IPV4(1), f->eth);
	KUNIT_EXPECT_EQ(test, driver_slots, 0x33);
	ib_unregister_device(f->ibdev);
	KUNIT_EXPECT_EQ(test, driver_slots, 0);
}

static void infiniband_gids_come_from_the_driver(struct kunit *test)
{
	struct bare_device *bare = bare_alloc(test, RDMA_CORE_PORT_IBA_IB, BARE_TABLE_LEN);
	union ib_gid first = gid_of(LINK_LOCAL(1)), gid;
	struct ib_port_attr attr;
	u16 index;
	u32 port;

	bare->gids[0] = first;
	bare->gids[1] = gid_of(LINK_LOCAL(2));
	bare_register(test, bare);
	KUNIT_ASSERT_EQ(test, ib_query_port(&bare->ibdev, 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.subnet_prefix, 0xfe80000000000000);

	bare->gids[3] = bare->gids[1];
	bare->gids[1] = zgid;
	bare_raise(bare, IB_EVENT_GID_CHANGE);
	KUNIT_EXPECT_EQ(test, rdma_query_gid(&bare->ibdev, 1, 1, &gid), -ENOENT);
	KUNIT_ASSERT_EQ(test, ib_find_gid(&bare->ibdev, &bare->gids[3], &port, &index), 0);
	KUNIT_EXPECT_EQ(test, port, 1);
	KUNIT_EXPECT_EQ(test, index, 3);
}

/* With room for all of them, no history makes two addresses meet or one move. */
static void random_histories_never_move_an_address(struct kunit *test)
{
	struct fixture *f = start(test, 64);
	struct net_device *where[30] = {};
	int first_index[30] = {};
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int step = 0; step < 3000; step++) {
		u32 dice = prandom_u32_state(&random), n = dice % ARRAY_SIZE(where);
		DECLARE_BITMAP(taken, 64) = {};

		unconfigure(f, IPV6(n), where[n]);
		where[n] = dice & BIT(16) ? NULL : dice & BIT(17) ? f->eth : f->vlan;
		if (where[n])
			configure(f, IPV6(n), where[n]);
		if (!(dice & GENMASK(23, 20)))
			ibc_gid_forget_netdev(f->table, f->vlan);
		if (dice & BIT(18))
			continue;

		KUNIT_ASSERT_EQ(test, scan(f), 0);
		for (n = 0; n < ARRAY_SIZE(where); n++) {
			int index = index_of(f, IPV6(n), where[n]);

			KUNIT_ASSERT_EQ(test, index >= 0, !!where[n]);
			if (index < 0)
				continue;
			first_index[n] = first_index[n] ?: index;
			KUNIT_ASSERT_EQ(test, index, first_index[n]);
			KUNIT_ASSERT_FALSE(test, __test_and_set_bit(index, taken));
		}
	}
}

static struct kunit_case gid_cases[] = {
	KUNIT_CASE(default_gid_comes_first_in_both_types),
	KUNIT_CASE(new_mac_replaces_a_held_default_gid),
	KUNIT_CASE(wrong_and_empty_slots_answer_differently),
	KUNIT_CASE(ipv4_gets_index_3_even_after_ipv6),
	KUNIT_CASE(one_type_makes_rows_of_one_slot),
	KUNIT_CASE(index_3_passes_on_once_nothing_uses_it),
	KUNIT_CASE(returning_address_revives_its_holders),
	KUNIT_CASE(moved_address_keeps_its_index_but_not_its_holders),
	KUNIT_CASE(unregistered_netdev_cuts_holders_off_for_good),
	KUNIT_CASE(link_local_index_belongs_to_its_interface),
	KUNIT_CASE(duplicate_address_takes_one_row),
	KUNIT_CASE(memories_are_given_up_oldest_first),
	KUNIT_CASE(full_table_makes_an_address_wait),
	KUNIT_CASE(churn_stays_within_the_indices_that_qps_can_name),
	KUNIT_CASE(only_a_change_raises_an_event),
	KUNIT_CASE(table_query_lists_live_slots_or_fails),
	KUNIT_CASE(driver_sees_whole_rows_come_and_go),
	KUNIT_CASE(infiniband_gids_come_from_the_driver),
	KUNIT_CASE(random_histories_never_move_an_address),
	{}
};

static struct kunit_suite gid_suite = {
	.name = "gid",
	.test_cases = gid_cases,
};

kunit_test_suite(gid_suite);
