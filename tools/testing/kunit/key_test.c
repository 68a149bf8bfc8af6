// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The check of a memory key, and the way from an address to its page. */

#include <kunit/test.h>

#include "softhca/memory/key.h"

static bool allows(u64 iova, u64 size, u64 addr, u64 length)
{
	const struct shca_key key = { .iova = iova, .length = size };

	return shca_key_covers(&key, addr, length);
}

static void a_range_lies_within_its_region(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, allows(1000, 100, 1000, 100));
	KUNIT_EXPECT_TRUE(test, allows(1000, 100, 1099, 1));
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 999, 1));
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 1100, 1));
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 1000, 101));
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 1001, 100));
}

static void a_sum_that_wraps_opens_nothing(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, allows(0, 100, U64_MAX, 2));
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 1050, U32_MAX));
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 1050, U64_MAX));
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 1000 + BIT_ULL(32), 1));
	KUNIT_EXPECT_TRUE(test, allows(U64_MAX - 99, 100, U64_MAX, 1));
	KUNIT_EXPECT_FALSE(test, allows(U64_MAX - 99, 100, U64_MAX, 2));
	KUNIT_EXPECT_FALSE(test, allows(U64_MAX - 99, 100, 0, 1));
}

static bool opens(const struct ib_pd *pd, u32 qpn, u32 value, int access)
{
	struct shca_key *key;

	local_bh_disable();
	key = shca_key_get(pd, qpn, value, access);
	if (key)
		shca_key_put(key);
	local_bh_enable();
	return key;
}

static void key_pd_qp_and_rights_must_all_agree(struct kunit *test)
{
	struct shca_device *dev = kunit_kzalloc(test, sizeof(*dev), GFP_KERNEL);
	struct shca_key *key = kunit_kzalloc(test, sizeof(*key), GFP_KERNEL);
	const struct ib_pd pd = { .device = &dev->ibdev }, other_pd = pd;

	KUNIT_ASSERT_EQ(test, shca_key_table_init(dev), 0);
	KUNIT_ASSERT_EQ(test, shca_key_add(key, &pd, SHCA_KEY_WINDOW_2), 0);
	KUNIT_EXPECT_FALSE(test, opens(&pd, 20, key->value, 0));

	key->access = IB_ACCESS_REMOTE_READ;
	key->qpn = 20;
	shca_key_open(key, 0x1234ab);
	KUNIT_EXPECT_EQ(test, key->value, key->index << 8 | 0xab);
	KUNIT_EXPECT_TRUE(test, opens(&pd, 20, key->value, IB_ACCESS_REMOTE_READ));
	KUNIT_EXPECT_FALSE(test, opens(&pd, 20, key->value, IB_ACCESS_REMOTE_WRITE));
	KUNIT_EXPECT_FALSE(test, opens(&pd, 20, key->value, SHCA_ACCESS_LOCAL_READ));
	KUNIT_EXPECT_FALSE(test, opens(&pd, 21, key->value, 0));
	KUNIT_EXPECT_FALSE(test, opens(&other_pd, 20, key->value, 0));
	for (int bit = 0; bit < 32; bit++)
		KUNIT_EXPECT_FALSE(test, opens(&pd, 20, key->value ^ BIT(bit), 0));

	shca_key_close(key);
	KUNIT_EXPECT_FALSE(test, opens(&pd, 20, key->value, 0));
	shca_key_remove(key);
	shca_key_table_destroy(dev);
}

static void a_span_ends_where_the_pages_part(struct kunit *test)
{
	void *base = (void *)(16 * SZ_8K);
	void *pages[] = { base, base + SZ_8K, base - SZ_8K };
	const struct shca_memory memory = { .pages = pages, .page_shift = ilog2(SZ_8K) };
	u32 length = 3 * SZ_8K - 110;

	KUNIT_EXPECT_PTR_EQ(test, shca_pages_span(&memory, 110, &length), base + 110);
	KUNIT_EXPECT_EQ(test, length, 2 * SZ_8K - 110);
	length = SZ_8K;
	KUNIT_EXPECT_PTR_EQ(test, shca_pages_span(&memory, 2 * SZ_8K, &length), pages[2]);
	KUNIT_EXPECT_EQ(test, length, SZ_8K);
}

static struct kunit_case key_cases[] = {
	KUNIT_CASE(a_range_lies_within_its_region),
	KUNIT_CASE(a_sum_that_wraps_opens_nothing),
	KUNIT_CASE(key_pd_qp_and_rights_must_all_agree),
	KUNIT_CASE(a_span_ends_where_the_pages_part),
	{}
};

static struct kunit_suite key_suite = { .name = "key", .test_cases = key_cases };

kunit_test_suite(key_suite);
