// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Re-registration, advice, device memory, import and parent domains. See lib/pair.h. */

#include <sys/mman.h>
#include <unistd.h>

#include "lib/pair.h"

#define PAGE		4096
#define LENGTH		10000

static enum ibv_wc_status write_to(void *address, uint32_t rkey)
{
	enum ibv_wc_status status;

	status = end_access(&a, IBV_WR_RDMA_WRITE, (uintptr_t)address, LENGTH, rkey);
	if (status)
		pair_reconnect();
	return status;
}

TEST(reregistering_changes_rights_pages_and_pd)
{
	uint8_t *other = (uint8_t *)new_pages(2 * LENGTH) + 5;
	struct ibv_pd *pd;
	struct ibv_mr *mr;

	pair_connect();
	fill_pattern(a.bytes, LENGTH, 1);
	mr = CHECK(ibv_reg_mr(b.pd, b.bytes, LENGTH, 0));
	CHECK_EQ(write_to(b.bytes, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	/* The pages were taken for reading, and may all be the zero page. */
	CHECK_EQ(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL), 0);
	CHECK_EQ(write_to(b.bytes, mr->rkey), IBV_WC_SUCCESS);
	CHECK_BYTES(b.bytes, a.bytes, LENGTH);

	CHECK_EQ(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, other, LENGTH, 0), 0);
	CHECK_EQ(write_to(b.bytes, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	CHECK_EQ(write_to(other, mr->rkey), IBV_WC_SUCCESS);
	CHECK_BYTES(other, a.bytes, LENGTH);

	pd = CHECK(ibv_alloc_pd(b.context));
	CHECK_EQ(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, pd, NULL, 0, 0), 0);
	CHECK_EQ(write_to(other, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	CHECK_EQ(ibv_dealloc_pd(pd), EBUSY);
	CHECK_EQ(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, b.pd, NULL, 0, 0), 0);
	CHECK_EQ(ibv_dealloc_pd(pd), 0);
	CHECK_EQ(write_to(other, mr->rkey), IBV_WC_SUCCESS);
}

TEST(a_failed_reregistration_changes_nothing)
{
	void *read_only = new_pages(LENGTH);
	struct ibv_mr *mr;

	pair_connect();
	CHECK_EQ(mprotect(read_only, LENGTH, PROT_READ), 0);
	mr = CHECK(ibv_reg_mr(b.pd, read_only, LENGTH, IBV_ACCESS_REMOTE_READ));
	CHECK_EQ(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL),
		 IBV_REREG_MR_ERR_CMD);
	CHECK_EQ(errno, EFAULT);
	CHECK_EQ(write_to(read_only, mr->rkey), IBV_WC_REM_ACCESS_ERR);

	CHECK_EQ(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, read_only, LENGTH, 0),
		 IBV_REREG_MR_ERR_CMD);
	end_expect_delivery(&a, LENGTH);
}

/* One bit for each of the first 16 pages of end b. */
static unsigned int resident_pages(void)
{
	unsigned char pages[16];
	unsigned int bits = 0;

	CHECK_EQ(mincore(b.bytes, sizeof(pages) * PAGE, pages), 0);
	for (size_t i = 0; i < sizeof(pages); i++)
		bits |= (pages[i] & 1) << i;
	return bits;
}

static int advise(enum ibv_advise_mr_advice advice, uint32_t flags, int page, int pages)
{
	struct ibv_sge sge = end_sge(&b, page * PAGE, pages * PAGE);

	return ibv_advise_mr(b.pd, advice, flags, &sge, 1);
}

TEST(advice_brings_in_the_pages_that_it_names)
{
	const int on_demand = ACCESS_ALL | IBV_ACCESS_ON_DEMAND, wait = IBV_ADVISE_MR_FLAG_FLUSH;
	int64_t deadline = test_now_ms() + 30000;

	pair_connect();
	CHECK(advise(IBV_ADVISE_MR_ADVICE_PREFETCH, wait, 0, 1) != 0);
	end_use_region(&b, new_region(b.pd, 16 * PAGE, on_demand));
	CHECK_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, wait, 0, 16), 0);
	CHECK_EQ(resident_pages(), 0);
	CHECK_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, wait, 4, 4), 0);
	CHECK_EQ(resident_pages(), 0x00f0);
	CHECK(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, wait, 15, 2) != 0);

	b.mr = CHECK(ibv_reg_mr(b.pd, NULL, SIZE_MAX, on_demand));
	CHECK_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH, 0, 12, 2), 0);
	while (resident_pages() != 0x30f0)
		CHECK(!usleep(1000) && test_now_ms() < deadline);
	end_expect_delivery(&a, 16 * PAGE);

	CHECK_EQ(munmap(b.bytes, PAGE), 0);
	CHECK_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH, wait, 0, 1), EFAULT);
}

static struct ibv_dm *try_dm(size_t length)
{
	return ibv_alloc_dm(b.context, &(struct ibv_alloc_dm_attr){ .length = length });
}

TEST(device_memory_is_reached_by_copies_and_by_keys)
{
	const int access = ACCESS_ALL | IBV_ACCESS_ZERO_BASED;
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	struct ibv_dm *dm;
	struct ibv_mr *mr;

	pair_connect();
	dm = CHECK(try_dm(2 * LENGTH));
	memset(b.bytes, 1, 2 * LENGTH);
	CHECK_EQ(ibv_memcpy_from_dm(b.bytes, dm, 0, 2 * LENGTH), 0);
	CHECK(all_zero(b.bytes, 2 * LENGTH));

	mr = CHECK(ibv_reg_dm_mr(b.pd, dm, 5000, LENGTH, access));
	fill_pattern(a.bytes, LENGTH, 1);
	CHECK_EQ(write_to((void *)1, mr->rkey), IBV_WC_REM_ACCESS_ERR);
	CHECK_EQ(write_to(NULL, mr->rkey), IBV_WC_SUCCESS);
	CHECK_EQ(ibv_memcpy_from_dm(b.bytes, dm, 0, 2 * LENGTH), 0);
	CHECK_BYTES(b.bytes + 5000, a.bytes, LENGTH);
	CHECK(all_zero(b.bytes, 5000) && all_zero(b.bytes + 5000 + LENGTH, 5000));

	CHECK_EQ(ibv_memcpy_to_dm(dm, 5008, &(uint64_t){ 41 }, 8), 0);
	CHECK_EQ(end_access(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 8, mr->rkey), 0);
	sge = (struct ibv_sge){ 8, 8, mr->lkey };
	wr = end_request(&b, IBV_WR_SEND, &sge);
	end_receive(&a, 0, 8);
	CHECK_EQ(end_perform(&b, &wr), IBV_WC_SUCCESS);
	EXPECT_WC(a.recv_cq, IBV_WC_SUCCESS);
	CHECK_EQ(*(uint64_t *)a.bytes, 42);

	CHECK_EQ(ibv_free_dm(dm), EBUSY);
	CHECK_EQ(ibv_dereg_mr(mr), 0);
	CHECK_EQ(ibv_free_dm(dm), 0);
}

TEST(device_memory_has_bounds)
{
	struct ibv_dm *dm;
	size_t most;

	pair_create();
	most = device_attributes(b.context).max_dm_size;
	CHECK(!try_dm(0) && !try_dm(most + 1));
	CHECK_EQ(ibv_free_dm(CHECK(try_dm(most))), 0);

	dm = CHECK(try_dm(100));
	CHECK_EQ(ibv_memcpy_to_dm(dm, 96, b.bytes, 8), EFAULT);
	CHECK_EQ(ibv_memcpy_from_dm(b.bytes, dm, UINT64_MAX - 3, 8), EFAULT);
	CHECK_EQ(ibv_memcpy_to_dm(dm, 1, b.bytes, 8), EINVAL);
	CHECK_NULL(ibv_reg_dm_mr(b.pd, dm, 96, 8, IBV_ACCESS_ZERO_BASED), EINVAL);
	CHECK_NULL(ibv_reg_dm_mr(b.pd, dm, 0, 8, 0), EINVAL);
}

/* Serves the parent's region, and leaves a message in its device memory. */
static void be_the_importer(uint32_t dm_handle)
{
	struct ibv_mr *original = b.mr;
	struct ibv_dm *dm;

	b.context = CHECK(ibv_import_device(dup(b.context->cmd_fd)));
	b.pd = CHECK(ibv_import_pd(b.context, b.pd->handle));
	CHECK(!ibv_import_mr(b.pd, 9999) && !ibv_import_dm(b.context, 9999));
	b.mr = CHECK(ibv_import_mr(b.pd, original->handle));
	CHECK(b.mr->lkey == original->lkey && b.mr->rkey == original->rkey);
	CHECK_EQ(b.mr->length, original->length);
	b.send_cq = CHECK(ibv_create_cq(b.context, 16, NULL, NULL, 0));
	b.recv_cq = b.send_cq;
	end_create_qp(&b);

	a.context = open_device(test_arg(0));
	a.pd = CHECK(ibv_alloc_pd(a.context));
	a.send_cq = CHECK(ibv_create_cq(a.context, 16, NULL, NULL, 0));
	a.recv_cq = a.send_cq;
	end_use_region(&a, new_region(a.pd, LENGTH, ACCESS_ALL));
	end_create_qp(&a);
	pair_reconnect();

	fill_pattern(a.bytes, LENGTH, 1);
	CHECK_EQ(write_to(b.bytes, b.mr->rkey), IBV_WC_SUCCESS);
	CHECK_EQ(end_access(&b, IBV_WR_RDMA_WRITE, (uintptr_t)a.bytes + 8, 8, a.mr->rkey), 0);
	CHECK_BYTES(a.bytes + 8, a.bytes, 8);
	CHECK_EQ(end_access(&a, IBV_WR_RDMA_WRITE, 0, 8, b.mr->rkey), IBV_WC_REM_ACCESS_ERR);
	end_expect_event(&b, IBV_EVENT_QP_ACCESS_ERR, b.qp);

	dm = CHECK(ibv_import_dm(b.context, dm_handle));
	CHECK_EQ(ibv_memcpy_to_dm(dm, LENGTH - 4, "bye", 4), 0);
	CHECK_EQ(ibv_memcpy_to_dm(dm, LENGTH, "bye", 4), EFAULT);
	CHECK_EQ(ibv_destroy_qp(b.qp), 0);
	ibv_unimport_dm(dm);
	ibv_unimport_mr(b.mr);
	ibv_unimport_pd(b.pd);
	CHECK_EQ(ibv_close_device(b.context), 0);
}

TEST(another_process_imports_a_context_and_its_objects)
{
	struct ibv_dm *dm;
	pid_t child;

	pair_connect();
	dm = CHECK(try_dm(LENGTH));
	child = fork();
	if (!child)
		return be_the_importer(dm->handle);

	expect_child_passed(child);
	fill_pattern(a.bytes, LENGTH, 1);
	CHECK_BYTES(b.bytes, a.bytes, LENGTH);
	CHECK_EQ(ibv_memcpy_from_dm(a.bytes, dm, LENGTH - 4, 4), 0);
	CHECK_BYTES(a.bytes, "bye", 4);
	end_expect_no_event(&b);
	end_expect_delivery(&a, LENGTH);
}

TEST(a_parent_domain_stands_for_its_pd)
{
	struct ibv_parent_domain_init_attr attr = {};
	struct ibv_pd *parent;

	options.shared = true;
	pair_create();
	CHECK_NULL(ibv_alloc_parent_domain(b.context, &attr), EINVAL);
	attr.pd = CHECK(ibv_alloc_pd(b.context));
	attr.td = CHECK(ibv_alloc_td(b.context, &(struct ibv_td_init_attr){}));
	parent = CHECK(ibv_alloc_parent_domain(b.context, &attr));
	CHECK_EQ(ibv_dealloc_td(attr.td), EBUSY);
	CHECK_EQ(ibv_dealloc_pd(attr.pd), EBUSY);

	b.pd = parent;
	end_create_srq(&b);
	end_create_qp(&b);
	end_use_region(&b, new_region(attr.pd, LENGTH, ACCESS_ALL));
	pair_reconnect();
	end_expect_delivery(&a, LENGTH);
	end_expect_delivery(&b, LENGTH);

	CHECK(!ibv_destroy_qp(b.qp) && !ibv_destroy_srq(b.srq) && !ibv_dereg_mr(b.mr));
	CHECK_EQ(ibv_dealloc_pd(parent), 0);
	CHECK_EQ(ibv_dealloc_td(attr.td), 0);
	CHECK_EQ(ibv_dealloc_pd(attr.pd), 0);
}

TEST(what_is_lacking_says_so)
{
	struct ibv_srq_init_attr_ex tag_matching = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE,
		.srq_type = IBV_SRQT_TM,
	};
	struct ibv_ece ece = {};

	pair_connect();
	CHECK_NULL(ibv_create_srq_ex(a.context, &tag_matching), EOPNOTSUPP);
	CHECK_NULL(ibv_alloc_null_mr(a.pd), EOPNOTSUPP);
	CHECK_NULL(ibv_reg_dmabuf_mr(a.pd, 0, PAGE, 0, 0, 0), EOPNOTSUPP);
	CHECK_EQ(ibv_query_ece(a.qp, &ece), EOPNOTSUPP);
	/* Only the last byte of a message keeps its place. */
	CHECK_EQ(ibv_query_qp_data_in_order(a.qp, IBV_WR_RDMA_WRITE, 0), 0);
}
