// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices, their clients, events, ports and nodes. */

#include <linux/delay.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_mad.h>

#include "bare_device.h"
#include "core/node.h"

/* What the callbacks of a test were called for, a letter each. */
static char calls[32];

static void note(char call)
{
	calls[strlen(calls)] = call;
}

static int forget_calls(struct kunit *test)
{
	memset(calls, 0, sizeof(calls));
	return 0;
}

static struct bare_device *new_ib_device(struct kunit *test)
{
	return bare_alloc(test, RDMA_CORE_PORT_IBA_IB, BARE_TABLE_LEN);
}

static void names_are_unique_and_fit_sysfs(struct kunit *test)
{
	static const char *const bad[] = {
		"", ".", "..", "a/b", "a b", "a\nb", "a%s", "%d%d",
		"0123456789012345678901234567890123456789012345678901234567890123",
	};
	struct bare_device *first = new_ib_device(test), *second = new_ib_device(test);

	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ(test, ib_register_device(&new_ib_device(test)->ibdev, bad[i], NULL),
				-EINVAL);
	bare_register(test, first);
	bare_register(test, second);
	KUNIT_EXPECT_STREQ(test, second->ibdev.name, "bare1");
	KUNIT_EXPECT_EQ(test, ib_register_device(&new_ib_device(test)->ibdev, "bare0", NULL),
			-EEXIST);
	KUNIT_EXPECT_EQ(test, ibc_device_rename(&second->ibdev, "bare0"), -EEXIST);
	KUNIT_EXPECT_EQ(test, ibc_device_rename(&second->ibdev, "other"), 0);

	KUNIT_EXPECT_NULL(test, ib_device_get_by_name("bare1", RDMA_DRIVER_UNKNOWN));
	KUNIT_EXPECT_NULL(test, ib_device_get_by_name("other", RDMA_DRIVER_RXE));
	KUNIT_ASSERT_PTR_EQ(test, ib_device_get_by_name("other", BARE_DRIVER_ID), &second->ibdev);
	ib_unregister_device_and_put(&second->ibdev);
	KUNIT_EXPECT_TRUE(test, second->deallocated);
}

static void operations_that_are_set_first_stay(struct kunit *test)
{
	const struct ib_device_ops more = {
		.enable_driver = (void *)bare_dealloc,
		.query_pkey = (void *)bare_dealloc,
		.size_ib_xrcd = 24,
		.uverbs_abi_ver = 7,
	};
	struct ib_device *ibdev = &new_ib_device(test)->ibdev;
	const struct ib_device_ops *ops = &ibdev->ops;

	ib_set_device_ops(ibdev, &more);
	KUNIT_EXPECT_PTR_EQ(test, ops->enable_driver, more.enable_driver);
	KUNIT_EXPECT_PTR_EQ(test, ops->query_pkey, &bare_query_pkey);
	KUNIT_EXPECT_EQ(test, ops->size_ib_xrcd, 24);
	KUNIT_EXPECT_EQ(test, ops->uverbs_abi_ver, 7);
	KUNIT_EXPECT_EQ(test, ops->driver_id, BARE_DRIVER_ID);
}

static struct ib_client lower_client;

static int lower_add(struct ib_device *ibdev)
{
	note('L');
	ib_set_client_data(ibdev, &lower_client, calls);
	return 0;
}

static void lower_remove(struct ib_device *ibdev, void *data)
{
	note(data == calls ? 'l' : '?');
}

static int upper_add(struct ib_device *ibdev)
{
	note('U');
	return 0;
}

static void upper_remove(struct ib_device *ibdev, void *data)
{
	note(data ? '?' : 'u');
}

static void upper_rename(struct ib_device *ibdev, void *data)
{
	note('r');
}

static int declining_add(struct ib_device *ibdev)
{
	note('D');
	return -EOPNOTSUPP;
}

static int starving_add(struct ib_device *ibdev)
{
	return -ENOMEM;
}

static void a_client_without_memory_fails_the_registration(struct kunit *test)
{
	struct ib_client starving = { .add = starving_add, .no_kverbs_req = 1 };
	struct bare_device *device = new_ib_device(test);

	lower_client = (struct ib_client){
		.add = lower_add, .remove = lower_remove, .no_kverbs_req = 1
	};
	KUNIT_EXPECT_EQ(test, ib_register_client(&lower_client), 0);
	KUNIT_EXPECT_EQ(test, ib_register_client(&starving), 0);
	KUNIT_EXPECT_EQ(test, ib_register_device(&device->ibdev, "starved", NULL), -ENOMEM);
	KUNIT_EXPECT_STREQ(test, calls, "Ll");
	ib_unregister_client(&starving);
	ib_unregister_client(&lower_client);

	bare_register(test, new_ib_device(test));
	KUNIT_EXPECT_EQ(test, ib_register_client(&starving), -ENOMEM);
}

static void clients_are_removed_in_reverse(struct kunit *test)
{
	struct ib_client upper = {
		.add = upper_add, .remove = upper_remove, .rename = upper_rename,
		.no_kverbs_req = 1
	};
	struct ib_client declining = {
		.add = declining_add, .remove = upper_remove, .no_kverbs_req = 1
	};
	struct ib_client needs_verbs = { .add = upper_add };
	struct bare_device *first = new_ib_device(test), *second = new_ib_device(test);

	lower_client = (struct ib_client){
		.add = lower_add, .remove = lower_remove, .no_kverbs_req = 1
	};
	bare_register(test, first);
	KUNIT_EXPECT_EQ(test, ib_register_client(&lower_client), 0);
	KUNIT_EXPECT_EQ(test, ib_register_client(&declining), 0);
	KUNIT_EXPECT_EQ(test, ib_register_client(&needs_verbs), 0);
	KUNIT_EXPECT_EQ(test, ib_register_client(&upper), 0);
	KUNIT_EXPECT_EQ(test, ib_register_device(&second->ibdev, "second", NULL), 0);
	KUNIT_EXPECT_EQ(test, ibc_device_rename(&second->ibdev, "renamed"), 0);
	ib_unregister_device(&first->ibdev);
	KUNIT_EXPECT_STREQ(test, calls, "LDULDUrul");

	ib_unregister_client(&lower_client);
	KUNIT_EXPECT_NULL(test, ib_get_client_data(&second->ibdev, &lower_client));
	ib_unregister_client(&declining);
	ib_unregister_client(&needs_verbs);
	ib_unregister_client(&upper);
	KUNIT_EXPECT_STREQ(test, calls, "LDULDUrullu");
}

static void unregistration_waits_for_references(struct kunit *test)
{
	struct bare_device *bare = new_ib_device(test);

	KUNIT_EXPECT_FALSE(test, ib_device_try_get(&bare->ibdev));
	bare_register(test, bare);
	KUNIT_ASSERT_TRUE(test, ib_device_try_get(&bare->ibdev));
	ib_unregister_device_queued(&bare->ibdev);
	ib_unregister_device_queued(&bare->ibdev);
	msleep(50);
	KUNIT_EXPECT_FALSE(test, bare->deallocated);

	ib_device_put(&bare->ibdev);
	ib_unregister_driver(BARE_DRIVER_ID);
	KUNIT_EXPECT_TRUE(test, bare->deallocated);
	KUNIT_EXPECT_FALSE(test, ib_device_try_get(&bare->ibdev));
}

static int fail_to_enable(struct ib_device *ibdev)
{
	ib_unregister_device_queued(ibdev);
	return -EIO;
}

static void failed_registration_leaves_the_device_to_its_driver(struct kunit *test)
{
	struct bare_device *bare = bare_alloc(test, BARE_ROCE, 8);

	bare->ibdev.ops.enable_driver = fail_to_enable;
	KUNIT_EXPECT_EQ(test, ib_register_device(&bare->ibdev, "failing", NULL), -EIO);
	flush_work(&bare->ibdev.unregistration_work);
	KUNIT_EXPECT_FALSE(test, bare->deallocated);
	KUNIT_EXPECT_FALSE(test, device_is_registered(&bare->ibdev.dev));

	bare = bare_alloc(test, RDMA_CORE_PORT_IWARP, 1);
	KUNIT_EXPECT_EQ(test, ib_register_device(&bare->ibdev, "iwarp", NULL), -EOPNOTSUPP);
}

static void note_event(struct ib_event_handler *handler, struct ib_event *event)
{
	enum ib_port_state state;

	ib_get_cached_port_state(event->device, 1, &state);
	note(event->event == IB_EVENT_PORT_ACTIVE ? 'A' : 'S');
	note('0' + state);
}

static void handlers_see_events_in_order_and_the_new_state(struct kunit *test)
{
	struct bare_device *bare = new_ib_device(test);
	struct ib_event event = { .device = &bare->ibdev, .event = IB_EVENT_SM_CHANGE };
	struct ib_event_handler handler;
	u8 lmc;

	bare->attr.state = IB_PORT_DOWN;
	bare_register(test, bare);
	INIT_IB_EVENT_HANDLER(&handler, &bare->ibdev, note_event);
	ib_register_event_handler(&handler);

	bare->attr.state = IB_PORT_ACTIVE;
	bare->attr.lmc = 3;
	local_irq_disable();
	ib_dispatch_event(&event);
	local_irq_enable();
	bare_raise(bare, IB_EVENT_PORT_ACTIVE);
	ib_unregister_event_handler(&handler);
	bare_raise(bare, IB_EVENT_PORT_ACTIVE);
	KUNIT_EXPECT_STREQ(test, calls, "S1A4");
	KUNIT_ASSERT_EQ(test, ib_get_cached_lmc(&bare->ibdev, 1, &lmc), 0);
	KUNIT_EXPECT_EQ(test, lmc, 3);
}

static void pkey_search_prefers_full_membership(struct kunit *test)
{
	static const u16 pkeys[BARE_TABLE_LEN] = { 0x7fff, 0x0012, 0xffff, 0 };
	struct bare_device *bare = new_ib_device(test);
	struct ib_device *ibdev = &bare->ibdev;
	u16 index, pkey;

	bare_register(test, bare);
	memcpy(bare->pkeys, pkeys, sizeof(pkeys));
	KUNIT_EXPECT_EQ(test, ib_find_cached_pkey(ibdev, 1, 0x8012, &index), -ENOENT);
	KUNIT_ASSERT_EQ(test, ib_find_pkey(ibdev, 1, 0x8012, &index), 0);
	KUNIT_EXPECT_EQ(test, index, 1);

	bare_raise(bare, IB_EVENT_PKEY_CHANGE);
	KUNIT_ASSERT_EQ(test, ib_find_cached_pkey(ibdev, 1, 0x7fff, &index), 0);
	KUNIT_EXPECT_EQ(test, index, 2);
	KUNIT_ASSERT_EQ(test, ib_get_cached_pkey(ibdev, 1, 1, &pkey), 0);
	KUNIT_EXPECT_EQ(test, pkey, 0x0012);
	KUNIT_EXPECT_EQ(test, ib_get_cached_pkey(ibdev, 1, BARE_TABLE_LEN, &pkey), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_find_cached_pkey(ibdev, 2, 0xffff, &index), -EINVAL);
}

static void roce_port_accepts_only_the_cm_bit_unaided(struct kunit *test)
{
	struct ib_port_modify cm = { .set_port_cap_mask = IB_PORT_CM_SUP };
	struct ib_port_modify sm = { .set_port_cap_mask = IB_PORT_SM };
	struct bare_device *bare = bare_alloc(test, BARE_ROCE, 8);

	bare_register(test, bare);
	KUNIT_EXPECT_EQ(test, ib_modify_port(&bare->ibdev, 1, 0, &cm), 0);
	KUNIT_EXPECT_EQ(test, ib_modify_port(&bare->ibdev, 1, 0, &sm), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, ib_modify_port(&bare->ibdev, 2, 0, &cm), -EINVAL);
}

static const struct link_case {
	u32 mbps, lanes;
	u8 width;
	u16 speed;
} link_cases[] = {
	{ (u32)SPEED_UNKNOWN, 0, IB_WIDTH_1X, IB_SPEED_SDR },
	{ 10000, 0, IB_WIDTH_1X, IB_SPEED_FDR10 },
	{ 56000, 0, IB_WIDTH_4X, IB_SPEED_EDR },
	{ 56000, 4, IB_WIDTH_4X, IB_SPEED_FDR },
	{ 100000, 2, IB_WIDTH_2X, IB_SPEED_HDR },
	{ 100000, 10, IB_WIDTH_4X, IB_SPEED_EDR },
	{ 800000, 8, IB_WIDTH_8X, IB_SPEED_NDR },
}, *current_link;

static int report_link(struct net_device *ndev, struct ethtool_link_ksettings *link)
{
	link->base.speed = current_link->mbps;
	link->lanes = current_link->lanes;
	return 0;
}

static void port_follows_its_netdev(struct kunit *test)
{
	static const struct ethtool_ops ethtool_ops = { .get_link_ksettings = report_link };
	static const struct net_device_ops netdev_ops;
	struct bare_device *bare = bare_alloc(test, BARE_ROCE, 8);
	struct net_device *ndev = alloc_etherdev(0);
	struct ib_device *ibdev = &bare->ibdev;
	union ib_gid gid;
	u16 speed;
	u8 width;

	KUNIT_ASSERT_NOT_NULL(test, ndev);
	current_link = link_cases;
	ndev->netdev_ops = &netdev_ops;
	ndev->ethtool_ops = &ethtool_ops;
	ndev->needs_free_netdev = true;
	KUNIT_ASSERT_EQ(test, register_netdev(ndev), 0);
	KUNIT_EXPECT_EQ(test, ib_device_set_netdev(ibdev, ndev, 2), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_device_set_netdev(ibdev, ndev, 1), 0);
	KUNIT_EXPECT_NULL(test, ib_device_get_by_netdev(ndev, RDMA_DRIVER_UNKNOWN));

	bare_register(test, bare);
	KUNIT_EXPECT_EQ(test, rdma_query_gid(ibdev, 1, 0, &gid), 0);
	KUNIT_EXPECT_NULL(test, ib_device_get_by_netdev(ndev, RDMA_DRIVER_RXE));
	KUNIT_ASSERT_PTR_EQ(test, ib_device_get_by_netdev(ndev, BARE_DRIVER_ID), ibdev);
	ib_device_put(ibdev);
	for (int i = 0; i < ARRAY_SIZE(link_cases); i++) {
		current_link = &link_cases[i];
		KUNIT_EXPECT_EQ(test, ib_get_eth_speed(ibdev, 1, &speed, &width), 0);
		KUNIT_EXPECT_EQ(test, speed, current_link->speed);
		KUNIT_EXPECT_EQ(test, width, current_link->width);
	}

	/* This would hang on a reference that the core kept. */
	KUNIT_EXPECT_EQ(test, ib_device_set_netdev(ibdev, NULL, 1), 0);
	unregister_netdev(ndev);
	KUNIT_EXPECT_EQ(test, rdma_query_gid(ibdev, 1, 0, &gid), -ENOENT);
	KUNIT_EXPECT_EQ(test, ib_get_eth_speed(ibdev, 1, &speed, &width), -ENODEV);
}

static void note_detach(struct ibc_file *file)
{
	note(ibc_node_gone(file->node) ? 'g' : 'c');
}

static void nodes_overflow_and_cut_their_files_loose(struct kunit *test)
{
	static const struct file_operations fops;
	static struct ibc_node_type type = {
		.name = "test", .class_name = "infiniband_test", .first_minor = 128,
		.fixed_minors = 1, .fops = &fops, .detach = note_detach,
	};
	struct inode *inode = kunit_kzalloc(test, sizeof(*inode), GFP_KERNEL);
	struct bare_device *bare = new_ib_device(test);
	struct ibc_node *fixed, *overflow;
	struct ibc_file early, late;

	KUNIT_ASSERT_NOT_NULL(test, inode);
	bare_register(test, bare);
	KUNIT_ASSERT_EQ(test, ibc_node_type_register(&type), 0);
	fixed = ibc_node_create(&type, &bare->ibdev, 0, NULL);
	overflow = ibc_node_create(&type, &bare->ibdev, 0, NULL);
	KUNIT_ASSERT_FALSE(test, IS_ERR(fixed) || IS_ERR(overflow));
	KUNIT_EXPECT_EQ(test, fixed->dev.devt, MKDEV(231, 128));
	KUNIT_EXPECT_NE(test, MAJOR(overflow->dev.devt), 231);
	KUNIT_EXPECT_STREQ(test, dev_name(&overflow->dev), "test1");

	inode->i_rdev = overflow->dev.devt;
	KUNIT_ASSERT_EQ(test, ibc_file_open(&early, &type, inode), 0);
	KUNIT_ASSERT_EQ(test, ibc_file_open(&late, &type, inode), 0);
	KUNIT_EXPECT_PTR_EQ(test, late.node, overflow);
	ibc_file_close(&early);
	ibc_node_destroy(overflow);
	KUNIT_EXPECT_EQ(test, ibc_node_enter(late.node), -EIO);
	KUNIT_EXPECT_EQ(test, ibc_file_open(&early, &type, inode), -ENXIO);

	/* The number is free again although a file is still open. */
	overflow = ibc_node_create(&type, &bare->ibdev, 0, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, overflow);
	KUNIT_EXPECT_STREQ(test, dev_name(&overflow->dev), "test1");
	ibc_file_close(&late);
	KUNIT_EXPECT_STREQ(test, calls, "cg");
	ibc_node_destroy(overflow);
	ibc_node_destroy(fixed);
	ibc_node_type_unregister(&type);
}

static struct kunit_case device_cases[] = {
	KUNIT_CASE(names_are_unique_and_fit_sysfs),
	KUNIT_CASE(operations_that_are_set_first_stay),
	KUNIT_CASE(clients_are_removed_in_reverse),
	KUNIT_CASE(a_client_without_memory_fails_the_registration),
	KUNIT_CASE(unregistration_waits_for_references),
	KUNIT_CASE(failed_registration_leaves_the_device_to_its_driver),
	KUNIT_CASE(handlers_see_events_in_order_and_the_new_state),
	KUNIT_CASE(pkey_search_prefers_full_membership),
	KUNIT_CASE(roce_port_accepts_only_the_cm_bit_unaided),
	KUNIT_CASE(port_follows_its_netdev),
	KUNIT_CASE(nodes_overflow_and_cut_their_files_loose),
	{}
};

static struct kunit_suite device_suite = {
	.name = "device",
	.init = forget_calls,
	.test_cases = device_cases,
};

kunit_test_suite(device_suite);
