// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: uverbs_objects TYPE INTERFACE
 *
 * The lives of objects and their events, through libibverbs. Adds an adapter of
 * that type whenever there is none, and ends by removing it.
 */

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/uverbs.h"
#include "lib/verbs.h"

#define DEVICE		"uv0"
#define NOBODY		65534
#define PATIENCE_MS	30000
#define PAGE		4096

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_comp_channel *channel;

static void set_up(void)
{
	if (access("/sys/class/infiniband/" DEVICE, F_OK))
		test_shell("rdma link add " DEVICE " type %s netdev %s", test_arg(0), test_arg(1));
	context = open_device(DEVICE);
	pd = CHECK(ibv_alloc_pd(context));
	channel = CHECK(ibv_create_comp_channel(context));
}

static struct ibv_cq *new_cq(int size)
{
	return CHECK(ibv_create_cq(context, size, NULL, channel, 0));
}

static int init_qp(struct ibv_qp *qp, uint32_t qkey)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = qkey };

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
}

static struct ibv_qp *new_qp(struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 16, 16, 1, 1 },
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
	};

	return CHECK(ibv_create_qp(pd, &init));
}

static struct ibv_qp *ready_qp(struct ibv_cq *cq)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	struct ibv_qp *qp = new_qp(cq);

	CHECK_EQ(init_qp(qp, 1), 0);
	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE), 0);
	attr.qp_state = IBV_QPS_RTS;
	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), 0);
	return qp;
}

static struct ibv_ah *new_ah(void)
{
	struct ibv_ah_attr attr = { .is_global = 1, .port_num = 1 };

	CHECK_EQ(ibv_query_gid(context, 1, 0, &attr.grh.dgid), 0);
	return CHECK(ibv_create_ah(pd, &attr));
}

/* A datagram that nobody receives, for the sake of its completion. */
static int send_nothing(struct ibv_qp *qp, struct ibv_ah *ah)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND, .wr.ud = { ah, qp->qp_num, 2 } };

	return ibv_post_send(qp, &wr, &bad);
}

static int readiness(int fd, int ms)
{
	struct pollfd poller = { .fd = fd, .events = POLLIN };

	CHECK(poll(&poller, 1, ms) >= 0);
	return poller.revents;
}

static void raise_completion_event(struct ibv_qp *qp, struct ibv_ah *ah)
{
	CHECK_EQ(ibv_req_notify_cq(qp->send_cq, 0), 0);
	CHECK_EQ(send_nothing(qp, ah), 0);
	CHECK_EQ(next_completion(qp->send_cq).status, IBV_WC_SUCCESS);
	CHECK_EQ(readiness(channel->fd, PATIENCE_MS), POLLIN);
}

/* Behind the library's back, which would wait for ever on a wrong count. */
static struct ib_uverbs_destroy_cq_resp destroy_cq(struct ibv_cq *cq)
{
	struct ib_uverbs_destroy_cq_resp counts;
	struct ib_uverbs_destroy_cq request = { ADDRESS(&counts), cq->handle, 0 };

	CHECK_EQ(write_plain(context->cmd_fd, IB_USER_VERBS_CMD_DESTROY_CQ, &request,
			     sizeof(request), sizeof(counts)), 0);
	return counts;
}

static struct ibv_cq *next_event(void)
{
	struct ibv_cq *cq;
	void *unused;

	CHECK_EQ(ibv_get_cq_event(channel, &cq, &unused), 0);
	return cq;
}

static struct ibv_async_event next_async_event(enum ibv_event_type type)
{
	struct ibv_async_event event;

	do {
		CHECK(readiness(context->async_fd, PATIENCE_MS));
		CHECK_EQ(ibv_get_async_event(context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
	return event;
}

TEST(only_events_that_were_read_are_counted)
{
	struct ibv_qp *first, *second;
	struct ibv_cq *cq;
	struct ibv_ah *ah;

	set_up();
	cq = new_cq(16);
	first = ready_qp(cq);
	second = ready_qp(new_cq(16));
	ah = new_ah();
	for (int i = 0; i < 3; i++) {
		raise_completion_event(first, ah);
		CHECK(next_event() == cq);
	}
	raise_completion_event(first, ah);
	raise_completion_event(second, ah);
	raise_completion_event(first, ah);

	CHECK_EQ(ibv_destroy_qp(first), 0);
	CHECK_EQ(destroy_cq(cq).comp_events_reported, 3);
	CHECK(next_event() == second->send_cq);
	CHECK_EQ(readiness(channel->fd, 0), 0);
}

TEST(repeated_events_are_kept_and_take_turns)
{
	struct ibv_cq *busy_cq, *quiet_cq;
	struct ibv_qp *busy, *quiet;
	struct ibv_ah *ah;

	set_up();
	busy = ready_qp(new_cq(16));
	quiet = ready_qp(new_cq(16));
	ah = new_ah();
	for (int i = 0; i < 3; i++)
		raise_completion_event(busy, ah);
	raise_completion_event(quiet, ah);
	/* A completion can be seen before its event. Destroying its QP waits for both. */
	busy_cq = busy->send_cq;
	quiet_cq = quiet->send_cq;
	CHECK_EQ(ibv_destroy_qp(busy), 0);
	CHECK_EQ(ibv_destroy_qp(quiet), 0);

	for (int i = 0; i < 4; i++)
		CHECK(next_event() == (i == 1 ? quiet_cq : busy_cq));
	CHECK_EQ(readiness(channel->fd, 0), 0);
}

TEST(a_bad_read_loses_no_event)
{
	char *untouched = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_cq *cq;

	set_up();
	cq = new_cq(16);
	CHECK_EQ(mprotect(untouched + PAGE, PAGE, PROT_READ), 0);
	CHECK_EQ(fcntl(channel->fd, F_SETFL, O_NONBLOCK), 0);
	CHECK_ERRNO(read(channel->fd, untouched, 8), EAGAIN);
	raise_completion_event(ready_qp(cq), new_ah());

	CHECK_ERRNO(read(channel->fd, untouched, 7), EINVAL);
	CHECK_ERRNO(read(channel->fd, untouched + PAGE, 8), EFAULT);
	CHECK_EQ(read(channel->fd, untouched, PAGE), 8);
	CHECK_EQ(*(uint64_t *)untouched, ADDRESS(cq));
	CHECK_ERRNO(read(channel->fd, untouched, 8), EAGAIN);
}

TEST(an_overrun_is_an_event_of_its_cq)
{
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	struct ibv_ah *ah;

	set_up();
	cq = new_cq(1);
	qp = ready_qp(cq);
	ah = new_ah();
	for (int i = 0; i <= cq->cqe; i++)
		CHECK_EQ(send_nothing(qp, ah), 0);
	CHECK(next_async_event(IBV_EVENT_CQ_ERR).element.cq == cq);
	CHECK_EQ(ibv_destroy_qp(qp), 0);
	CHECK_EQ(destroy_cq(cq).async_events_reported, 1);
}

TEST(port_events_keep_their_order)
{
	const char *interface = test_arg(1);

	set_up();
	test_shell("ip link set %s down", interface);
	CHECK_EQ(next_async_event(IBV_EVENT_PORT_ERR).element.port_num, 1);
	test_shell("ip link set %s up", interface);
	CHECK_EQ(next_async_event(IBV_EVENT_PORT_ACTIVE).element.port_num, 1);
}

TEST(a_cq_outlives_the_file_of_its_channel)
{
	struct ibv_qp *qp;

	set_up();
	qp = ready_qp(new_cq(16));
	CHECK_EQ(close(channel->fd), 0);
	CHECK_EQ(close(context->async_fd), 0);
	CHECK_EQ(ibv_req_notify_cq(qp->send_cq, 0), 0);
	CHECK_EQ(send_nothing(qp, new_ah()), 0);
	CHECK_EQ(next_completion(qp->send_cq).status, IBV_WC_SUCCESS);
}

static long pinned_pages(void)
{
	FILE *status = CHECK(fopen("/proc/self/status", "r"));
	char line[128];
	long kib;

	while (sscanf(CHECK(fgets(line, sizeof(line), status)), "VmPin: %ld", &kib) != 1)
		continue;
	fclose(status);
	return kib * 1024 / PAGE;
}

static void limit_memory(rlim_t pages)
{
	CHECK_EQ(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ pages * PAGE, 4096 * PAGE }), 0);
}

TEST(pinned_pages_count_against_the_limit)
{
	char *memory = mmap(NULL, 2000 * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *large;

	set_up();
	limit_memory(1500);
	CHECK_EQ(ibv_dereg_mr(CHECK(ibv_reg_mr(pd, memory, 2000 * PAGE, ACCESS_ALL))), 0);
	CHECK_EQ(setuid(NOBODY), 0);
	pd = CHECK(ibv_alloc_pd(open_device(DEVICE)));

	large = CHECK(ibv_reg_mr(pd, memory, 1499 * PAGE, ACCESS_ALL));
	CHECK_NULL(ibv_reg_mr(pd, memory + PAGE - 1, 2, 0), ENOMEM);
	CHECK(ibv_reg_mr(pd, memory, PAGE, 0));
	CHECK_EQ(pinned_pages(), 1500);
	CHECK_EQ(ibv_dereg_mr(large), 0);

	/* The hole is met after some batches have been pinned. */
	CHECK_EQ(munmap(memory + 1200 * PAGE, PAGE), 0);
	CHECK_NULL(ibv_reg_mr(pd, memory, 1400 * PAGE, 0), EFAULT);
	CHECK_EQ(pinned_pages(), 1);
	limit_memory(0);
	CHECK_NULL(ibv_reg_mr(pd, memory, PAGE, 0), EPERM);
	CHECK_EQ(ibv_close_device(pd->context), 0);
	CHECK_EQ(pinned_pages(), 0);
}

TEST(controlled_qkeys_need_privilege)
{
	struct ibv_qp *qp;

	set_up();
	CHECK_EQ(init_qp(new_qp(new_cq(1)), 0x80010000), 0);
	CHECK_EQ(setuid(NOBODY), 0);
	set_up();
	qp = new_qp(new_cq(1));
	CHECK_EQ(init_qp(qp, 0x80010000), EPERM);
	CHECK_EQ(init_qp(qp, 0x7fffffff), 0);
}

static int doorbell(uint32_t qp_handle)
{
	uint32_t bad_wr;
	struct ib_uverbs_post_send post = { .response = ADDRESS(&bad_wr), .qp_handle = qp_handle };

	return write_plain(context->cmd_fd, IB_USER_VERBS_CMD_POST_SEND, &post, sizeof(post), 4);
}

static uint32_t target;
static int rings;

/* Until the device is gone. */
static void *ring_on(void *unused)
{
	for (;;) {
		int error = doorbell(target);

		if (error == EIO)
			return NULL;
		CHECK(!error || error == ENOENT || error == EBUSY || error == EINVAL);
		if (!error)
			__atomic_fetch_add(&rings, 1, __ATOMIC_RELAXED);
	}
}

static void wait_for_a_ring(void)
{
	int before = __atomic_load_n(&rings, __ATOMIC_RELAXED);

	while (__atomic_load_n(&rings, __ATOMIC_RELAXED) == before)
		usleep(100);
}

TEST(a_doorbell_may_race_with_destroy_and_removal)
{
	pthread_t ringer;
	struct ibv_qp *qp;
	struct ibv_cq *cq;

	set_up();
	cq = new_cq(1);
	qp = ready_qp(cq);
	target = qp->handle;
	CHECK_EQ(pthread_create(&ringer, NULL, ring_on, NULL), 0);
	for (int i = 0; i < 20; i++) {
		wait_for_a_ring();
		CHECK_EQ(ibv_destroy_qp(qp), 0);
		qp = ready_qp(cq);
		CHECK_EQ(qp->handle, target);
	}
	wait_for_a_ring();
	test_shell("rdma link delete " DEVICE);
	CHECK_EQ(pthread_join(ringer, NULL), 0);
}

static void *wait_on_channel(void *unused)
{
	uint64_t event;

	CHECK_ERRNO(read(channel->fd, &event, sizeof(event)), EIO);
	return NULL;
}

/* The kinds that only some adapters have. */
static void create_optional_objects(struct ibv_qp *qp)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 4, .max_sge = 1 } };
	const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	struct ibv_device_attr limits;

	CHECK_EQ(ibv_query_device(context, &limits), 0);
	if (limits.max_srq)
		CHECK(ibv_create_srq(pd, &srq));
	if (limits.max_mw)
		CHECK(ibv_alloc_mw(pd, IBV_MW_TYPE_1));
	if (limits.max_mcast_grp) {
		CHECK_EQ(ibv_detach_mcast(qp, &group, 0), EINVAL);
		CHECK_EQ(ibv_attach_mcast(qp, &group, 0), 0);
		CHECK_EQ(ibv_attach_mcast(qp, &group, 0), 0);
		CHECK_EQ(ibv_detach_mcast(qp, &group, 0), 0);
		CHECK_EQ(ibv_detach_mcast(qp, &group, 0), EINVAL);
		CHECK_EQ(ibv_attach_mcast(qp, &group, 0), 0);
		CHECK_EQ(ibv_destroy_qp(qp), EBUSY);
	}
}

TEST(removal_cuts_a_context_loose)
{
	struct ibv_async_event event;
	struct ibv_port_attr port;
	pthread_t sleeper;
	struct ibv_qp *qp;
	struct ibv_wc wc;

	set_up();
	qp = ready_qp(new_cq(16));
	new_ah();
	new_region(pd, 10 * PAGE, ACCESS_ALL);
	create_optional_objects(qp);
	CHECK_EQ(pthread_create(&sleeper, NULL, wait_on_channel, NULL), 0);

	test_shell("rdma link delete " DEVICE);
	CHECK_EQ(pthread_join(sleeper, NULL), 0);
	CHECK_EQ(pinned_pages(), 0);
	next_async_event(IBV_EVENT_DEVICE_FATAL);
	while (readiness(context->async_fd, 0) == POLLIN)
		CHECK_EQ(ibv_get_async_event(context, &event), 0);
	CHECK_EQ(readiness(context->async_fd, 0), POLLERR);
	CHECK_ERRNO(ibv_get_async_event(context, &event), EIO);

	CHECK_EQ(ibv_query_port(context, 1, &port), EIO);
	CHECK_EQ(doorbell(qp->handle), EIO);
	CHECK_EQ(ibv_poll_cq(qp->send_cq, 1, &wc), 0);
	CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, context->cmd_fd, 0) == MAP_FAILED);
	CHECK_EQ(errno, EIO);

	/* Unless a driver can let go of its contexts, the mappings need its code. */
	if (strcmp(test_arg(0), "rxe"))
		test_shell("rmmod softhca");
	else
		test_shell("grep -q rxe_disassociate /proc/kallsyms || ! rmmod rdma_rxe 2>/dev/null");
}
