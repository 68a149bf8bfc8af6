// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The second adapter goes while it carries traffic and a stopped process has every kind of
 * object on it. Arguments: see lib/pair.h, then the shell command that removes it, the
 * milliseconds that this may take, and "verbs" to leave out what keeps a namespace alive.
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/objects.h"
#include "lib/pair.h"

static _Noreturn void keep_sending(void)
{
	struct ibv_sge sge = end_sge(&a, 0, options.bytes);
	struct ibv_send_wr write = end_request(&a, IBV_WR_RDMA_WRITE, &sge);
	struct ibv_send_wr *bad, read = end_request(&a, IBV_WR_RDMA_READ, &sge);
	struct ibv_wc wc;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	write.next = &read;
	for (;; usleep(100)) {
		ibv_post_send(a.qp, &write, &bad);
		while (ibv_poll_cq(a.send_cq, 1, &wc) > 0)
			;
	}
}

static _Noreturn void remove_adapter(void)
{
	int64_t start;

	test_shell("until grep -q '^State:.T' /proc/%d/status; do sleep 0.01; done", getppid());
	end_await_counter(&b, "rx_packets", end_counter(&b, "rx_packets") + 200);
	start = test_now_ms();
	if (!system(test_arg(4)))
		while (!access(b.context->device->ibdev_path, F_OK) && test_now_ms() < start + 60000)
			usleep(1000);
	start = test_now_ms() - start;
	kill(getppid(), SIGCONT);
	if (start > atoi(test_arg(5)))
		FAIL("it took %lld ms", (long long)start);
	_exit(EXIT_SUCCESS);
}

static void use_every_mapping(void)
{
	FILE *maps = CHECK(fopen("/proc/self/maps", "r"));
	char line[256], *start, *end;
	int count = 0;

	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "/uverbs") && sscanf(line, "%p-%p", &start, &end) == 2)
			for (count++; start < end; start += 4096)
				__atomic_fetch_add(start, 0, __ATOMIC_SEQ_CST);
	CHECK(count > 10);
}

TEST(removal_does_not_wait_for_a_stopped_process)
{
	enum object_kind end = strcmp(test_arg(6), "verbs") ? KINDS : VERBS_KINDS;
	pid_t remover;

	options.depth = 3;
	pair_connect();
	make_objects(end);
	if (!fork())
		keep_sending();
	remover = fork();
	if (!remover)
		remove_adapter();
	raise(SIGSTOP);
	expect_child_passed(remover);

	while (end_next_event(&b) != IBV_EVENT_DEVICE_FATAL)
		;
	while (end_next_event(&(struct end){ .context = objects[CONTEXT] }) != IBV_EVENT_DEVICE_FATAL)
		;
	CHECK_NULL(ibv_alloc_pd(objects[CONTEXT]), EIO);
	use_every_mapping();
	destroy_objects(end);
}
