// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* On-demand paging: a region follows the process's mappings. Arguments: see lib/pair.h. */

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/pair.h"

#define PAGE		4096
#define SIZE		(40 * PAGE)
#define ON_DEMAND	(ACCESS_ALL | IBV_ACCESS_ON_DEMAND)

static const enum ibv_wr_opcode operations[] = {
	IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
};

static uint8_t expected[SIZE];

static void connect_on_demand(void)
{
	pair_connect();
	end_use_region(&a, new_region(a.pd, SIZE, ON_DEMAND));
	end_use_region(&b, new_region(b.pd, SIZE, ON_DEMAND));
}

static void map_at(void *address, size_t length, int flags, int fd)
{
	CHECK(mmap(address, length, PROT_READ | PROT_WRITE, MAP_FIXED | flags, fd, 0) == address);
}

static void map_afresh(struct end *end)
{
	CHECK_EQ(munmap(end->bytes, SIZE), 0);
	map_at(end->bytes, SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/* The program does not touch the destination before the adapter does. */
static void transfer(enum ibv_wr_opcode opcode)
{
	struct end *from = opcode == IBV_WR_RDMA_READ ? &b : &a;
	static uint32_t seed;

	fill_pattern(expected, SIZE, ++seed);
	memcpy(from->bytes, expected, SIZE);
	if (opcode == IBV_WR_SEND)
		end_receive(&b, 1, SIZE - 1);
	end_send(&a, opcode, 1, SIZE - 1);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	if (opcode == IBV_WR_SEND)
		EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
	CHECK_BYTES(from->peer->bytes + 1, expected + 1, SIZE - 1);
}

static void transfer_across_new_mappings(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		transfer(operations[i]);
		map_afresh(&a);
		map_afresh(&b);
	}
	CHECK_EQ(end_access(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, (uintptr_t)b.bytes, 8, b.mr->rkey), 0);
	CHECK_EQ(*(uint64_t *)b.bytes, 1);
}

TEST(a_region_follows_munmap_and_mmap)
{
	connect_on_demand();
	transfer_across_new_mappings();
}

TEST(an_srq_receives_on_demand)
{
	options.shared = true;
	connect_on_demand();
	transfer(IBV_WR_SEND);
}

TEST(an_implicit_region_covers_the_whole_process)
{
	uint8_t on_stack[SIZE];

	pair_connect();
	CHECK(device_attributes(a.context).odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT);
	a.mr = CHECK(ibv_reg_mr(a.pd, NULL, SIZE_MAX, ON_DEMAND));
	b.mr = CHECK(ibv_reg_mr(b.pd, NULL, SIZE_MAX, ON_DEMAND));
	a.bytes = new_pages(SIZE);
	b.bytes = new_pages(SIZE);
	transfer_across_new_mappings();

	b.bytes = on_stack;
	transfer(IBV_WR_RDMA_WRITE);
	CHECK_EQ(end_access(&a, IBV_WR_RDMA_READ, 0xffffffff81000000, 8, b.mr->rkey),
		 IBV_WC_REM_ACCESS_ERR);
}

TEST(untouched_memory_reads_as_zeros_and_can_then_be_written)
{
	const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_UD };
	struct end a2, b2;

	connect_on_demand();
	memset(a.bytes, 1, SIZE);
	end_send(&a, IBV_WR_RDMA_READ, 0, SIZE);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
	CHECK(all_zero(a.bytes, SIZE));
	/* Not into the zero page, which that read may have mapped. */
	transfer(IBV_WR_RDMA_WRITE);
	CHECK(all_zero(new_pages(PAGE), PAGE));

	end_use_region(&b, new_region(b.pd, PAGE, ACCESS_ALL));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		options.type = types[i];
		pair_add(&a2, &b2);
		map_afresh(&a);
		memset(b.bytes, 1, PAGE);
		end_receive(&b2, 0, PAGE);
		end_send(&a2, IBV_WR_SEND, PAGE - 100, 500);
		EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);
		EXPECT_WC(b.recv_cq, IBV_WC_SUCCESS);
		CHECK(all_zero(b.bytes + PAIR_GRH, 500 - PAIR_GRH));
	}
}

static long pinned_kib(void)
{
	FILE *status = CHECK(fopen("/proc/self/status", "r"));
	char line[256];
	long kib;

	do
		CHECK(fgets(line, sizeof(line), status));
	while (sscanf(line, "VmPin: %ld", &kib) != 1);
	fclose(status);
	return kib;
}

TEST(nothing_is_locked)
{
	const size_t huge = 64ULL << 30;
	uint8_t *space = mmap(NULL, huge, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long before;

	pair_connect();
	before = pinned_kib();
	CHECK(before > 0);
	b.mr = CHECK(ibv_reg_mr(b.pd, space, huge, ON_DEMAND));
	b.bytes = space + huge - SIZE;
	map_afresh(&b);
	end_use_region(&a, new_region(a.pd, SIZE, ON_DEMAND));
	transfer(IBV_WR_RDMA_WRITE);
	CHECK_EQ(pinned_kib(), before);
}

TEST(after_a_fork_the_region_stays_with_the_parent)
{
	int go[2];
	pid_t child;
	char byte;

	connect_on_demand();
	transfer(IBV_WR_RDMA_WRITE);
	CHECK_EQ(pipe(go), 0);
	child = fork();
	if (!child) {
		CHECK_EQ(read(go[0], &byte, 1), 1);
		CHECK_BYTES(b.bytes + 1, expected + 1, SIZE - 1);
		return;
	}
	transfer(IBV_WR_RDMA_WRITE);
	transfer(IBV_WR_RDMA_READ);
	CHECK_EQ(write(go[1], "", 1), 1);
	expect_child_passed(child);
}

/* Shared memory keeps its bytes when its mappings are dropped. */
static void *drop_mappings(void *stop)
{
	for (unsigned int i = 0; !__atomic_load_n((bool *)stop, __ATOMIC_RELAXED); i++) {
		struct end *end = i & 1 ? &a : &b;

		CHECK_EQ(madvise(end->bytes + i * 7 % 36 * PAGE, 4 * PAGE, MADV_DONTNEED), 0);
		usleep(2000);
	}
	return NULL;
}

TEST(mappings_may_be_dropped_under_traffic)
{
	pthread_t thread;
	bool stop = false;

	connect_on_demand();
	map_at(a.bytes, SIZE, MAP_SHARED | MAP_ANONYMOUS, -1);
	map_at(b.bytes, SIZE, MAP_SHARED | MAP_ANONYMOUS, -1);
	CHECK_EQ(pthread_create(&thread, NULL, drop_mappings, &stop), 0);
	for (int i = 0; i < 45; i++)
		transfer(operations[i % ARRAY_SIZE(operations)]);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	CHECK_EQ(pthread_join(thread, NULL), 0);
}

TEST(writes_reach_a_mapped_file)
{
	static uint8_t content[SIZE];
	int fd = memfd_create("region", 0);

	connect_on_demand();
	CHECK_EQ(ftruncate(fd, SIZE), 0);
	map_at(b.bytes, SIZE, MAP_SHARED, fd);
	transfer(IBV_WR_RDMA_WRITE);
	CHECK_EQ(read(fd, content, SIZE), SIZE);
	CHECK_BYTES(content + 1, expected + 1, SIZE - 1);

	CHECK_EQ(ftruncate(fd, 0), 0);
	end_send(&a, IBV_WR_RDMA_WRITE, 0, 8);
	EXPECT_WC(a.send_cq, IBV_WC_REM_ACCESS_ERR);
}

static void expect_failure(struct end *end, enum ibv_wr_opcode opcode, enum ibv_wc_status status)
{
	end_send(end, opcode, 0, SIZE);
	EXPECT_WC(end->send_cq, status);
	pair_reconnect();
}

TEST(a_hole_or_a_protected_page_is_an_error)
{
	connect_on_demand();
	transfer(IBV_WR_RDMA_WRITE);
	CHECK_EQ(mprotect(b.bytes + 20 * PAGE, PAGE, PROT_READ), 0);
	memset(a.bytes, 0, SIZE);
	expect_failure(&a, IBV_WR_RDMA_WRITE, IBV_WC_REM_ACCESS_ERR);
	CHECK_BYTES(b.bytes + 20 * PAGE, expected + 20 * PAGE, PAGE);
	end_send(&a, IBV_WR_RDMA_READ, 0, SIZE);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS);

	CHECK_EQ(munmap(b.bytes + 20 * PAGE, PAGE), 0);
	expect_failure(&a, IBV_WR_RDMA_READ, IBV_WC_REM_ACCESS_ERR);
	expect_failure(&b, IBV_WR_RDMA_WRITE, IBV_WC_LOC_PROT_ERR);
	expect_failure(&b, IBV_WR_RDMA_READ, IBV_WC_LOC_PROT_ERR);
	end_receive(&b, 0, SIZE);
	end_send(&a, IBV_WR_SEND, 0, SIZE);
	EXPECT_WC(b.recv_cq, IBV_WC_LOC_PROT_ERR);
	EXPECT_WC(a.send_cq, IBV_WC_REM_OP_ERR);

	pair_reconnect();
	map_afresh(&b);
	transfer(IBV_WR_SEND);
}
