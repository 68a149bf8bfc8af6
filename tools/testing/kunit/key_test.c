// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The check of a memory key, and the way from an address to its page. */

#include <kunit/test.h>

#include "softhca/mr.h"

#define KEY 0x1234ab

static const struct ib_pd pd, other_pd;

static bool allows(u64 iova, u64 size, u64 addr, u32 length)
{
	const struct shca_mr mr = { .key = KEY, .pd = &pd, .iova = iova, .length = size };

	return shca_mr_allows(&mr, &pd, &(struct ib_sge){ addr, length, KEY }, 0);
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
	KUNIT_EXPECT_FALSE(test, allows(1000, 100, 1000 + BIT_ULL(32), 1));
	KUNIT_EXPECT_TRUE(test, allows(U64_MAX - 99, 100, U64_MAX, 1));
	KUNIT_EXPECT_FALSE(test, allows(U64_MAX - 99, 100, U64_MAX, 2));
	KUNIT_EXPECT_FALSE(test, allows(U64_MAX - 99, 100, 0, 1));
}

static void key_pd_and_rights_must_all_agree(struct kunit *test)
{
	const int rights = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ;
	const struct shca_mr mr = { .key = KEY, .pd = &pd, .length = 8, .access = rights };
	struct ib_sge range = { 0, 8, KEY };

	KUNIT_EXPECT_TRUE(test, shca_mr_allows(&mr, &pd, &range, IB_ACCESS_REMOTE_READ));
	KUNIT_EXPECT_FALSE(test, shca_mr_allows(&mr, &pd, &range, IB_ACCESS_REMOTE_WRITE));
	KUNIT_EXPECT_FALSE(test, shca_mr_allows(&mr, &other_pd, &range, 0));
	for (int bit = 0; bit < 32; bit++) {
		range.lkey = KEY ^ BIT(bit);
		KUNIT_EXPECT_FALSE(test, shca_mr_allows(&mr, &pd, &range, 0));
	}
}

static void a_span_ends_where_the_pages_part(struct kunit *test)
{
	void *base = (void *)(16 * PAGE_SIZE);
	void *pages[] = { base, base + PAGE_SIZE, base - PAGE_SIZE };
	const struct shca_mr mr = { .iova = 5000, .first_offset = 100, .pages = pages };
	u32 length = 3 * PAGE_SIZE - 110;

	KUNIT_EXPECT_PTR_EQ(test, shca_mr_span(&mr, 5010, &length), base + 110);
	KUNIT_EXPECT_EQ(test, length, 2 * PAGE_SIZE - 110);
	length = PAGE_SIZE;
	KUNIT_EXPECT_PTR_EQ(test, shca_mr_span(&mr, 4900 + 2 * PAGE_SIZE, &length), pages[2]);
	KUNIT_EXPECT_EQ(test, length, PAGE_SIZE);
}

static struct kunit_case key_cases[] = {
	KUNIT_CASE(a_range_lies_within_its_region),
	KUNIT_CASE(a_sum_that_wraps_opens_nothing),
	KUNIT_CASE(key_pd_and_rights_must_all_agree),
	KUNIT_CASE(a_span_ends_where_the_pages_part),
	{}
};

static struct kunit_suite key_suite = { .name = "key", .test_cases = key_cases };

kunit_test_suite(key_suite);
