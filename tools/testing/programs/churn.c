// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Processes and adapters that come and go leave nothing. Arguments: see lib/pair.h, then
 * the second adapter's interface, and how often.
 */

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/objects.h"
#include "lib/pair.h"

static void use_everything(enum object_kind end)
{
	pair_connect();
	end_expect_delivery(&a, options.bytes);
	make_objects(end);
	/* These are under way when it ends. */
	for (int i = 0; i < 8; i++) {
		end_send(&a, IBV_WR_RDMA_WRITE, 0, options.bytes);
		end_send(&b, IBV_WR_RDMA_READ, 0, options.bytes);
	}
}

static pid_t start_user(enum object_kind end)
{
	pid_t child = fork();

	if (!child) {
		use_everything(end);
		_exit(EXIT_SUCCESS);
	}
	return child;
}

TEST(every_kind_of_object_comes_and_goes)
{
	long before = objects_in_use();

	make_objects(VERBS_KINDS);
	CHECK(objects_in_use() > before + 20);
	destroy_objects(VERBS_KINDS);
	CHECK_EQ(objects_in_use(), before);
}

TEST(a_process_may_be_killed_at_any_moment)
{
	long before = objects_in_use();
	int64_t lifetime = test_now_ms();
	int status, killed = 0;

	alarm(0);
	expect_child_passed(start_user(KINDS));
	lifetime = test_now_ms();
	expect_child_passed(start_user(KINDS));
	lifetime = test_now_ms() - lifetime;
	for (int i = atoi(test_arg(5)); i; i--) {
		pid_t child = start_user(KINDS);

		usleep(random() % (1000 * lifetime));
		kill(child, SIGKILL);
		CHECK_EQ(waitpid(child, &status, 0), child);
		CHECK(!status || WTERMSIG(status) == SIGKILL);
		killed += !!status;
		CHECK_EQ(objects_in_use(), before);
	}
	CHECK(killed);
}

TEST(registered_memory_stays_with_the_parent_of_a_fork)
{
	int gate[2];
	pid_t child;

	pair_connect();
	CHECK_EQ(pipe(gate), 0);
	memset(b.bytes, 7, options.bytes);
	child = fork();
	if (!child) {
		char byte;

		CHECK_EQ(read(gate[0], &byte, 1), 1);
		CHECK(b.bytes[0] == 7 && !memcmp(b.bytes, b.bytes + 1, options.bytes - 1));
		memset(a.bytes, 9, options.bytes);
		_exit(EXIT_SUCCESS);
	}
	end_expect_delivery(&a, options.bytes);
	CHECK_EQ(write(gate[1], "", 1), 1);
	expect_child_passed(child);
	end_expect_delivery(&b, options.bytes);
	end_expect_delivery(&a, options.bytes);
}

TEST(an_adapter_is_added_used_and_removed_again_and_again)
{
	alarm(0);
	for (int i = atoi(test_arg(5)); i; i--) {
		expect_child_passed(start_user(KINDS));
		CHECK_EQ(delete_adapter(test_arg(2)), 0);
		CHECK_EQ(add_adapter(test_arg(2), test_arg(4)), 0);
	}
}
