// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The second adapter disappears under traffic. Arguments: see lib/pair.h, then the
 * shell command that makes it disappear.
 */

#include <pthread.h>
#include <stdatomic.h>

#include "lib/pair.h"

static atomic_int completed;
static atomic_bool stop;

/* Errors are expected from the moment of removal. */
static void *keep_busy(void *unused)
{
	struct ibv_sge sge = end_sge(&b, 0, options.bytes);
	struct ibv_send_wr write = end_request(&b, IBV_WR_RDMA_WRITE, &sge);
	struct ibv_send_wr *bad, read = end_request(&b, IBV_WR_RDMA_READ, &sge);
	struct ibv_wc wc;

	write.next = &read;
	while (!stop) {
		ibv_post_send(b.qp, &write, &bad);
		while (ibv_poll_cq(b.send_cq, 1, &wc) > 0)
			completed += wc.status == IBV_WC_SUCCESS;
	}
	return NULL;
}

TEST(removal_does_not_wait_for_a_busy_process)
{
	enum ibv_event_type event;
	pthread_t thread;

	options.depth = 3;
	pair_connect();
	CHECK_EQ(pthread_create(&thread, NULL, keep_busy, NULL), 0);
	while (completed < 10)
		sched_yield();

	test_shell("%s", test_arg(4));
	do {
		event = end_next_event(&b);
	} while (event != IBV_EVENT_DEVICE_FATAL);
	stop = true;
	CHECK_EQ(pthread_join(thread, NULL), 0);

	/* The event comes as the context is cut loose; this waits for the end of that. */
	test_shell("while [ -e %s ]; do sleep 0.05; done", b.context->device->ibdev_path);
	CHECK_NULL(ibv_alloc_pd(b.context), EIO);
}
