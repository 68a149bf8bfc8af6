// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One user pays for what they take, and cannot starve another. Arguments: see lib/pair.h. */

#include <infiniband/cm.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/objects.h"
#include "lib/pair.h"

#define COPIES		2000
#define HUGE_MESSAGE	(256 << 20)

static long number_after(const char *file_name, const char *key)
{
	FILE *file = CHECK(fopen(file_name, "r"));
	char line[128];

	while (strncmp(CHECK(fgets(line, sizeof(line), file)), key, strlen(key)))
		;
	fclose(file);
	return atol(line + strlen(key));
}

static long kernel_kib(void)
{
	return number_after("/proc/meminfo", "SUnreclaim:") +
	       number_after("/proc/meminfo", "VmallocUsed:");
}

static long charged_kib(void)
{
	return number_after("/sys/fs/cgroup/tests/memory.current", "") / 1024 -
	       number_after("/sys/fs/cgroup/tests/memory.stat", "anon ") / 1024;
}

/* The rest is the slab's own overhead, and what Linux does not charge for a mapping. */
TEST(most_of_an_objects_memory_is_charged_to_its_cgroup)
{
	static const enum object_kind kinds[] = { CQ, SRQ, WQ, CONNECTED_QP, RAW_QP, DEVICE_MEMORY };

	objects_in_use();
	make_objects(VERBS_KINDS);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		long used = kernel_kib(), charged = charged_kib();

		for (int copy = 0; copy < COPIES; copy++)
			CHECK(make_object(kinds[i]));
		used = kernel_kib() - used;
		charged = charged_kib() - charged;
		if (charged < used * 2 / 3)
			FAIL("kind %d took %ld KiB, and was charged %ld", kinds[i], used, charged);
	}
}

/* Both then have the same one processor. */
static bool start_rival(void)
{
	cpu_set_t first = {};

	CPU_SET(0, &first);
	CHECK_EQ(sched_setaffinity(0, sizeof(first), &first), 0);
	if (fork())
		return false;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return true;
}

TEST(an_endless_transfer_starves_nobody)
{
	uint64_t before;

	if (start_rival()) {
		options.bytes = HUGE_MESSAGE;
		pair_connect();
		for (int i = 0; i < options.depth; i++)
			end_send(&a, i % 2 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, 0, HUGE_MESSAGE);
		for (;;)
			end_send(&a, EXPECT_WC(a.send_cq, IBV_WC_SUCCESS).opcode == IBV_WC_RDMA_READ ?
				 IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 0, HUGE_MESSAGE);
	}

	pair_connect();
	end_await_counter(&b, "rx_packets", end_counter(&b, "rx_packets") + 1000);
	for (int i = 0; i < 100; i++)
		end_expect_delivery(&a, 5000);
	before = end_counter(&b, "rx_packets");
	end_await_counter(&b, "rx_packets", before + 1000);
}

/* To a listener that never fetches them. */
static _Noreturn void flood_with_requests(void)
{
	struct ib_cm_device *from = CHECK(ib_cm_open_device(a.context));
	struct ib_cm_device *to = CHECK(ib_cm_open_device(b.context));
	struct ibv_sa_path_rec path = { b.gid, a.gid, .pkey = 0xffff, .mtu = IBV_MTU_1024 };
	struct ib_cm_req_param request = {
		.primary_path = &path, .service_id = htobe64(0x7777), .qp_type = IBV_QPT_RC,
		.max_cm_retries = 15, .remote_cm_response_timeout = 12,
	};
	static struct ib_cm_id *ids[4000];
	struct ib_cm_id *listener;

	CHECK_EQ(ib_cm_create_id(to, &listener, NULL), 0);
	CHECK_EQ(ib_cm_listen(listener, request.service_id, 0), 0);
	for (;;) {
		struct ib_cm_id **id = &ids[++request.qp_num % ARRAY_SIZE(ids)];

		request.qp_num |= 0x800000;
		if (*id)
			CHECK_EQ(ib_cm_destroy_id(*id), 0);
		CHECK_EQ(ib_cm_create_id(from, id, NULL), 0);
		CHECK_EQ(ib_cm_send_req(*id, &request), 0);
	}
}

TEST(a_flood_of_connection_requests_starves_nobody)
{
	uint64_t before;

	if (start_rival()) {
		pair_create();
		flood_with_requests();
	}

	pair_connect();
	end_await_counter(&b, "rx_packets", end_counter(&b, "rx_packets") + 3000);
	make_objects(KINDS);
	end_expect_delivery(&a, 5000);
	before = end_counter(&b, "rx_packets");
	end_await_counter(&b, "rx_packets", before + 1000);
}
