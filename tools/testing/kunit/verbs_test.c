// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Parts of the verbs layer that no driver in a guest reaches. */

#include "bare_device.h"

struct page_list {
	struct ib_mr mr;
	int room, count;
	u64 pages[4];
};

static int add_page(struct ib_mr *mr, u64 address)
{
	struct page_list *list = container_of(mr, struct page_list, mr);

	if (list->count == list->room)
		return -ENOMEM;
	list->pages[list->count++] = address;
	return 0;
}

static void a_full_page_list_ends_the_region_with_its_last_page(struct kunit *test)
{
	static const struct {
		int room, result;
		unsigned int offset, length;
	} expected[] = {
		{ 0, 0, 0x100, 0 },
		{ 1, 0, 0x800, 0x700 },
		{ 2, 1, 0x400, 0x1700 },
		{ 3, 1, 0x1400, 0x2700 },
		{ 4, 2, 0, 0x3300 },
	};
	struct page_list no_room = { .mr.page_size = SZ_4K };
	struct scatterlist sg[2];

	/* Two entries that touch in the middle of a page. */
	sg_init_table(sg, 2);
	sg_dma_address(&sg[0]) = 0x10800;
	sg_dma_len(&sg[0]) = 0x1400;
	sg_dma_address(&sg[1]) = 0x11c00;
	sg_dma_len(&sg[1]) = 0x2000;

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		struct page_list list = { .mr.page_size = SZ_4K, .room = expected[i].room };
		unsigned int offset = 0x100;

		KUNIT_EXPECT_EQ(test, ib_sg_to_pages(&list.mr, sg, 2, &offset, add_page),
				expected[i].result);
		KUNIT_EXPECT_EQ(test, offset, expected[i].offset);
		KUNIT_EXPECT_EQ(test, list.mr.length, expected[i].length);
		KUNIT_EXPECT_EQ(test, list.mr.iova, 0x10900);
		for (int page = 0; page < list.room; page++)
			KUNIT_EXPECT_EQ(test, list.pages[page], 0x10000 + page * SZ_4K);
	}
	KUNIT_EXPECT_EQ(test, ib_sg_to_pages(&no_room.mr, sg, 2, NULL, add_page), -ENOMEM);
}

static void an_ipv4_header_is_known_by_its_checksum(struct kunit *test)
{
	union rdma_network_hdr header = {};

	KUNIT_EXPECT_EQ(test, ib_get_rdma_header_version(&header), 0);
	header.roce4grh = (struct iphdr){ .version = 4, .ihl = 5, .ttl = 64 };
	KUNIT_EXPECT_EQ(test, ib_get_rdma_header_version(&header), 4);
	header.ibgrh.version_tclass_flow = cpu_to_be32(6 << 28);
	KUNIT_EXPECT_EQ(test, ib_get_rdma_header_version(&header), 6);
	ip_send_check(&header.roce4grh);
	KUNIT_EXPECT_EQ(test, ib_get_rdma_header_version(&header), 4);
}

static void infiniband_replies_go_by_lid_and_gid(struct kunit *test)
{
	struct bare_device *bare = bare_alloc(test, RDMA_CORE_PORT_IBA_IB, BARE_TABLE_LEN);
	struct ib_wc wc = { .slid = 7, .sl = 3, .dlid_path_bits = 1 };
	struct ib_grh grh = {
		.version_tclass_flow = cpu_to_be32(0x6ab12345),
		.sgid.raw = { 0xfe, 0x80, [15] = 9 },
		.dgid.raw = { 0xfe, 0x80, [15] = 2 },
	};
	struct rdma_ah_attr attr;

	bare->gids[0] = (union ib_gid){ .raw = { 0xfe, 0x80, [15] = 1 } };
	bare->gids[2] = grh.dgid;
	bare_register(test, bare);

	KUNIT_ASSERT_EQ(test, ib_init_ah_attr_from_wc(&bare->ibdev, 1, &wc, NULL, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.ib.dlid, 7);
	KUNIT_EXPECT_EQ(test, attr.sl, 3);
	KUNIT_EXPECT_EQ(test, attr.ib.src_path_bits, 1);
	KUNIT_EXPECT_EQ(test, attr.ah_flags, 0);

	wc.wc_flags = IB_WC_GRH;
	KUNIT_ASSERT_EQ(test, ib_init_ah_attr_from_wc(&bare->ibdev, 1, &wc, &grh, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.grh.sgid_index, 2);
	KUNIT_EXPECT_EQ(test, attr.grh.traffic_class, 0xab);
	KUNIT_EXPECT_EQ(test, attr.grh.flow_label, 0x12345);
	KUNIT_EXPECT_MEMEQ(test, &attr.grh.dgid, &grh.sgid, sizeof(grh.sgid));
	rdma_destroy_ah_attr(&attr);

	grh.dgid.raw[15] = 3;
	KUNIT_EXPECT_EQ(test, ib_init_ah_attr_from_wc(&bare->ibdev, 1, &wc, &grh, &attr), -ENOENT);
}

struct counted_entry {
	struct rdma_user_mmap_entry entry;
	int freed;
};

static void count_free(struct rdma_user_mmap_entry *entry)
{
	container_of(entry, struct counted_entry, entry)->freed++;
}

static void a_removed_mmap_entry_is_hidden_until_it_is_freed(struct kunit *test)
{
	struct ib_ucontext context = { .device = &bare_alloc(test, BARE_ROCE, 2)->ibdev };
	struct counted_entry ring = {}, rival = {};

	context.device->ops.mmap_free = count_free;
	xa_init_flags(&context.mmap_xa, XA_FLAGS_ALLOC);
	KUNIT_ASSERT_EQ(test, rdma_user_mmap_entry_insert_exact(&context, &ring.entry, 1, 5), 0);
	KUNIT_EXPECT_EQ(test, rdma_user_mmap_entry_insert_exact(&context, &rival.entry, 1, 5),
			-ENOMEM);
	KUNIT_EXPECT_NULL(test, rdma_user_mmap_entry_get_pgoff(&context, 4));
	KUNIT_ASSERT_PTR_EQ(test, rdma_user_mmap_entry_get_pgoff(&context, 5), &ring.entry);

	rdma_user_mmap_entry_remove(&ring.entry);
	KUNIT_EXPECT_NULL(test, rdma_user_mmap_entry_get_pgoff(&context, 5));
	KUNIT_EXPECT_EQ(test, ring.freed, 0);
	rdma_user_mmap_entry_put(&ring.entry);
	KUNIT_EXPECT_EQ(test, ring.freed, 1);
	KUNIT_EXPECT_TRUE(test, xa_empty(&context.mmap_xa));
}

static struct kunit_case verbs_cases[] = {
	KUNIT_CASE(a_full_page_list_ends_the_region_with_its_last_page),
	KUNIT_CASE(an_ipv4_header_is_known_by_its_checksum),
	KUNIT_CASE(infiniband_replies_go_by_lid_and_gid),
	KUNIT_CASE(a_removed_mmap_entry_is_hidden_until_it_is_freed),
	{}
};

static struct kunit_suite verbs_suite = { .name = "verbs", .test_cases = verbs_cases };
kunit_test_suite(verbs_suite);
