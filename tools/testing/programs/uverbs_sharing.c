// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: uverbs_sharing INTERFACE ours|stock
 *
 * What contexts and processes share, and the methods that rxe lacks, on a softhca
 * adapter. Adds one whenever there is none, and ends by removing it. The stock core
 * gives the same answers, but drops the events of a target QP that was opened.
 */

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/softhca-abi.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/uverbs.h"
#include "lib/verbs.h"

#define ADAPTER		"shared0"
#define NO_SUCH_HANDLE	1000
#define PATIENCE_MS	30000
#define PAGE		4096

#define PLAIN(name, body, room) \
	write_plain(context->cmd_fd, IB_USER_VERBS_CMD_##name, body, sizeof(*(body)), room)
#define METHOD(object, method, attrs, count)					\
	call_method(context->cmd_fd, SOFTHCA_DRIVER_ID, UVERBS_OBJECT_##object,	\
		    UVERBS_METHOD_##method, attrs, count)
#define WHOLE_METHOD(object, method, attrs) METHOD(object, method, attrs, ARRAY_SIZE(attrs))
#define DESTROY(object, handle) \
	METHOD(object, object##_DESTROY, &HANDLE(DESTROY_##object##_HANDLE, handle), 1)

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
/* Its inode names a domain. */
static int name;

static void open_context(void)
{
	context = open_device(ADAPTER);
	pd = CHECK(ibv_alloc_pd(context));
	cq = CHECK(ibv_create_cq(context, 8, NULL, NULL, 0));
}

static void set_up(void)
{
	if (access("/sys/class/infiniband/" ADAPTER, F_OK))
		test_shell("rdma link add " ADAPTER " type softhca netdev %s", test_arg(0));
	name = CHECK(memfd_create("domain", 0));
	open_context();
}

static struct ibv_xrcd *open_domain(int fd, int flags)
{
	struct ibv_xrcd_init_attr attr = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, flags
	};

	return ibv_open_xrcd(context, &attr);
}

static uint32_t raw_domain(void)
{
	uint32_t handle;
	struct ib_uverbs_open_xrcd request = { ADDRESS(&handle), -1, O_CREAT };

	CHECK_EQ(PLAIN(OPEN_XRCD, &request, sizeof(handle)), 0);
	return handle;
}

static struct ibv_qp *new_target(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd,
	};

	return CHECK(ibv_create_qp_ex(context, &attr));
}

static struct ibv_qp *open_target(struct ibv_xrcd *xrcd, uint32_t number)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = number, .xrcd = xrcd, .qp_type = IBV_QPT_XRC_RECV,
	};

	return ibv_open_qp(xrcd->context, &attr);
}

static struct ibv_qp *new_initiator(void)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .cap = { 4, 0, 1 }, .qp_type = IBV_QPT_XRC_SEND, .sq_sig_all = 1,
	};

	return CHECK(ibv_create_qp(pd, &init));
}

static struct ibv_srq *new_xrc_srq(struct ibv_xrcd *xrcd)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { 4, 1 }, .srq_type = IBV_SRQT_XRC, .pd = pd, .xrcd = xrcd, .cq = cq,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
	};

	return CHECK(ibv_create_srq_ex(context, &attr));
}

/* With all the attributes of an RC QP, of which the core drops those that a half lacks. */
static void connect_half(struct ibv_qp *qp, uint32_t peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_1024, .dest_qp_num = peer, .timeout = 18, .retry_cnt = 7,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 },
	};

	CHECK_EQ(ibv_query_gid(context, 1, 0, &attr.ah_attr.grh.dgid), 0);
	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					  IBV_QP_ACCESS_FLAGS), 0);
	attr.qp_state = IBV_QPS_RTR;
	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
					  IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER |
					  IBV_QP_MAX_DEST_RD_ATOMIC), 0);
	attr.qp_state = IBV_QPS_RTS;
	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
					  IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					  IBV_QP_MAX_QP_RD_ATOMIC), 0);
}

/* Eight bytes, under a remote key that nothing has. */
static enum ibv_wc_status send_to(struct ibv_qp *qp, struct ibv_srq *srq, enum ibv_wr_opcode opcode)
{
	struct ibv_mr *mr = new_region(pd, PAGE, ACCESS_ALL);
	struct ibv_sge sge = { ADDRESS(mr->addr), 8, mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode };

	CHECK_EQ(ibv_get_srq_num(srq, &wr.qp_type.xrc.remote_srqn), 0);
	CHECK_EQ(ibv_post_send(qp, &wr, &bad), 0);
	return next_completion(qp->send_cq).status;
}

static void await_event(struct ibv_qp *qp, enum ibv_event_type type)
{
	struct pollfd poller = { .fd = qp->context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	do {
		CHECK_EQ(poll(&poller, 1, PATIENCE_MS), 1);
		CHECK_EQ(ibv_get_async_event(qp->context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
	CHECK(event.element.qp == qp);
}

TEST(a_domain_is_named_by_an_inode_while_it_has_a_handle)
{
	struct ibv_xrcd *first, *second;
	char path[32];

	set_up();
	CHECK_NULL(open_domain(NO_SUCH_HANDLE, O_CREAT), EBADF);
	CHECK_NULL(open_domain(name, 0), EAGAIN);
	first = CHECK(open_domain(name, O_CREAT | O_EXCL));
	CHECK_NULL(open_domain(name, O_CREAT | O_EXCL), EINVAL);
	CHECK_NULL(open_domain(memfd_create("other", 0), 0), EAGAIN);

	open_context();
	sprintf(path, "/proc/self/fd/%d", name);
	second = CHECK(open_domain(open(path, O_RDONLY), 0));
	CHECK_EQ(ibv_close_xrcd(first), 0);
	CHECK_NULL(open_domain(name, O_CREAT | O_EXCL), EINVAL);
	CHECK_EQ(ibv_close_xrcd(second), 0);
	CHECK_NULL(open_domain(name, 0), EAGAIN);
}

TEST(a_domain_named_by_the_device_file_goes_when_that_is_closed)
{
	set_up();
	context = open_device(ADAPTER);
	CHECK(open_domain(context->cmd_fd, O_CREAT));
	CHECK_EQ(ibv_close_device(context), 0);
	context = open_device(ADAPTER);
	CHECK_NULL(open_domain(context->cmd_fd, 0), EAGAIN);
}

TEST(a_handle_of_a_domain_is_busy_with_its_own_members_only)
{
	struct ibv_xrcd *used, *idle;
	struct ibv_srq *srq;
	struct ibv_qp *qp;

	set_up();
	used = CHECK(open_domain(name, O_CREAT));
	idle = CHECK(open_domain(name, 0));
	srq = new_xrc_srq(used);
	CHECK_EQ(ibv_close_xrcd(used), EBUSY);
	CHECK_EQ(ibv_destroy_cq(cq), EBUSY);
	CHECK_EQ(ibv_dealloc_pd(pd), EBUSY);
	qp = new_target(used);
	CHECK_EQ(ibv_destroy_srq(srq), 0);
	CHECK_EQ(ibv_close_xrcd(used), EBUSY);
	CHECK_EQ(ibv_close_xrcd(idle), 0);
	CHECK_EQ(ibv_destroy_qp(qp), 0);
	CHECK_EQ(ibv_close_xrcd(used), 0);
	CHECK_EQ(ibv_destroy_cq(cq), 0);
	CHECK_EQ(ibv_dealloc_pd(pd), 0);
}

TEST(a_target_outlives_the_process_that_made_it)
{
	struct ibv_recv_wr *bad, receive = { .num_sge = 1 };
	struct ibv_qp *initiator, *target;
	struct ibv_xrcd *xrcd;
	struct ibv_srq *srq;
	struct ibv_mr *mr;
	uint32_t number;
	int pipes[2];
	pid_t maker;

	set_up();
	initiator = new_initiator();
	CHECK_EQ(pipe(pipes), 0);
	maker = fork();
	if (!maker) {
		open_context();
		target = new_target(CHECK(open_domain(name, O_CREAT)));
		connect_half(target, initiator->qp_num);
		CHECK_EQ(write(pipes[1], &target->qp_num, sizeof(number)), sizeof(number));
		pause();
	}
	close(pipes[1]);
	CHECK_EQ(read(pipes[0], &number, sizeof(number)), sizeof(number));
	xrcd = CHECK(open_domain(name, 0));
	target = CHECK(open_target(xrcd, number));
	CHECK_NULL(open_target(CHECK(open_domain(-1, O_CREAT)), number), EINVAL);
	CHECK_NULL(open_target(xrcd, initiator->qp_num), EINVAL);
	CHECK_EQ(kill(maker, SIGKILL), 0);
	CHECK_EQ(waitpid(maker, NULL, 0), maker);

	srq = new_xrc_srq(xrcd);
	mr = new_region(pd, PAGE, ACCESS_ALL);
	receive.sg_list = &(struct ibv_sge){ ADDRESS(mr->addr), PAGE, mr->lkey };
	CHECK_EQ(ibv_post_srq_recv(srq, &receive, &bad), 0);
	connect_half(initiator, number);
	CHECK_EQ(send_to(initiator, srq, IBV_WR_SEND), IBV_WC_SUCCESS);
	CHECK_EQ(next_completion(cq).status, IBV_WC_SUCCESS);

	CHECK_EQ(ibv_destroy_qp(target), 0);
	CHECK_NULL(open_target(xrcd, number), EINVAL);
}

TEST(the_death_of_the_last_process_ends_a_domain)
{
	int status;

	set_up();
	if (!fork()) {
		struct ibv_xrcd *xrcd;

		open_context();
		xrcd = CHECK(open_domain(name, O_CREAT));
		new_xrc_srq(xrcd);
		CHECK(open_target(CHECK(open_domain(name, 0)), new_target(xrcd)->qp_num));
		raise(SIGKILL);
	}
	CHECK(wait(&status) > 0 && WIFSIGNALED(status));
	CHECK_NULL(open_domain(name, 0), EAGAIN);
}

TEST(every_handle_of_a_target_gets_its_events_and_sees_its_state)
{
	struct ibv_qp *initiator, *made, *opened;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct ibv_xrcd *xrcd;

	set_up();
	made = new_target(CHECK(open_domain(name, O_CREAT)));
	open_context();
	xrcd = CHECK(open_domain(name, 0));
	opened = CHECK(open_target(xrcd, made->qp_num));
	CHECK_EQ(ibv_destroy_qp(CHECK(open_target(xrcd, made->qp_num))), 0);
	initiator = new_initiator();
	connect_half(opened, initiator->qp_num);
	connect_half(initiator, made->qp_num);

	CHECK_EQ(send_to(initiator, new_xrc_srq(xrcd), IBV_WR_RDMA_WRITE), IBV_WC_REM_ACCESS_ERR);
	await_event(made, IBV_EVENT_QP_ACCESS_ERR);
	if (!strcmp(test_arg(1), "ours"))
		await_event(opened, IBV_EVENT_QP_ACCESS_ERR);
	CHECK_EQ(ibv_query_qp(made, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN, &init), 0);
	CHECK_EQ(attr.qp_state, IBV_QPS_ERR);
	CHECK_EQ(attr.dest_qp_num, initiator->qp_num);
	/* The library would wait for ever on a wrong count of events. */
	CHECK_EQ(ibv_destroy_qp(made), 0);
	CHECK_EQ(ibv_destroy_qp(opened), 0);
}

static uint32_t latest_target;

static void *open_and_close(void *unused)
{
	for (int i = 0; i < 200; i++) {
		struct ibv_xrcd *xrcd = CHECK(open_domain(name, O_CREAT));
		struct ibv_qp *theirs = open_target(xrcd, __atomic_load_n(&latest_target,
									  __ATOMIC_RELAXED));
		struct ibv_qp *ours = new_target(xrcd);

		__atomic_store_n(&latest_target, ours->qp_num, __ATOMIC_RELAXED);
		CHECK_EQ(theirs ? ibv_destroy_qp(theirs) : 0, 0);
		CHECK_EQ(ibv_destroy_qp(ours), 0);
		CHECK_EQ(ibv_close_xrcd(xrcd), 0);
	}
	return NULL;
}

TEST(opening_may_race_with_the_last_close)
{
	pthread_t rival;

	set_up();
	CHECK_EQ(pthread_create(&rival, NULL, open_and_close, NULL), 0);
	open_and_close(NULL);
	CHECK_EQ(pthread_join(rival, NULL), 0);
	CHECK_NULL(open_domain(name, 0), EAGAIN);
}

TEST(bad_xrc_commands_are_refused)
{
	struct ib_uverbs_create_qp_resp made, opened;
	struct ib_uverbs_create_qp create = { ADDRESS(&made), .qp_type = IB_UVERBS_QPT_XRC_TGT };
	struct ib_uverbs_open_qp open = { ADDRESS(&opened), .qp_type = IB_UVERBS_QPT_RC };
	struct ib_uverbs_create_xsrq srq = { ADDRESS(&opened), .srq_type = IB_UVERBS_SRQT_XRC };
	uint32_t xrcd;

	set_up();
	create.pd_handle = pd->handle;
	CHECK_EQ(PLAIN(CREATE_QP, &create, sizeof(made)), EINVAL);
	create.pd_handle = NO_SUCH_HANDLE;
	CHECK_EQ(PLAIN(CREATE_QP, &create, sizeof(made)), EINVAL);
	xrcd = raw_domain();
	create.pd_handle = xrcd;
	CHECK_EQ(PLAIN(CREATE_QP, &create, sizeof(made)), 0);

	open.pd_handle = xrcd;
	open.qpn = made.qpn;
	CHECK_EQ(PLAIN(OPEN_QP, &open, sizeof(opened)), EINVAL);
	open.qp_type = IB_UVERBS_QPT_XRC_TGT;
	CHECK_EQ(PLAIN(OPEN_QP, &open, sizeof(opened) - 4), ENOSPC);
	CHECK_EQ(PLAIN(OPEN_QP, &open, sizeof(opened)), 0);
	CHECK(opened.qpn == made.qpn && opened.qp_handle != made.qp_handle);

	srq.pd_handle = pd->handle;
	srq.cq_handle = cq->handle;
	srq.xrcd_handle = NO_SUCH_HANDLE;
	CHECK_EQ(PLAIN(CREATE_XSRQ, &srq, sizeof(opened)), EINVAL);
	srq.xrcd_handle = raw_domain();
	srq.cq_handle = NO_SUCH_HANDLE;
	CHECK_EQ(PLAIN(CREATE_XSRQ, &srq, sizeof(opened)), ENOENT);
	CHECK_EQ(DESTROY(XRCD, xrcd), EBUSY);
	CHECK_EQ(DESTROY(XRCD, pd->handle), EINVAL);
	CHECK_EQ(PLAIN(CLOSE_XRCD, &srq.xrcd_handle, 0), 0);
	CHECK_EQ(DESTROY(XRCD, srq.xrcd_handle), ENOENT);
}

static int create_qp_with(int type, const struct ib_uverbs_attr *extra, size_t count)
{
	struct ib_uverbs_qp_cap cap = { 1, 1, 1, 1, 0 };
	uint32_t number;
	struct ib_uverbs_attr attrs[10] = {
		HANDLE(CREATE_QP_HANDLE, 0), NUMBER(CREATE_QP_TYPE, type),
		NUMBER(CREATE_QP_USER_HANDLE, 0), BUFFER(CREATE_QP_CAP, &cap),
		BUFFER(CREATE_QP_RESP_CAP, &cap), BUFFER(CREATE_QP_RESP_QP_NUM, &number),
	};

	memcpy(attrs + 6, extra, count * sizeof(*extra));
	return METHOD(QP, QP_CREATE, attrs, 6 + count);
}

TEST(the_method_takes_a_domain_for_targets_alone)
{
	struct ib_uverbs_attr extra[5];

	set_up();
	extra[0] = HANDLE(CREATE_QP_XRCD_HANDLE, raw_domain());
	extra[1] = HANDLE(CREATE_QP_PD_HANDLE, pd->handle);
	extra[2] = HANDLE(CREATE_QP_SEND_CQ_HANDLE, cq->handle);
	extra[3] = HANDLE(CREATE_QP_RECV_CQ_HANDLE, cq->handle);
	extra[4] = HANDLE(CREATE_QP_SRQ_HANDLE, new_xrc_srq(open_domain(-1, O_CREAT))->handle);

	CHECK_EQ(create_qp_with(IB_UVERBS_QPT_XRC_TGT, extra, 1), 0);
	CHECK_EQ(create_qp_with(IB_UVERBS_QPT_XRC_TGT, extra, 0), ENOENT);
	CHECK_EQ(create_qp_with(IB_UVERBS_QPT_XRC_TGT, extra, 2), EINVAL);
	CHECK_EQ(create_qp_with(IB_UVERBS_QPT_RC, extra, 4), EINVAL);
	CHECK_EQ(create_qp_with(IB_UVERBS_QPT_RC, extra + 1, 4), EINVAL);
	CHECK_EQ(create_qp_with(IB_UVERBS_QPT_XRC_INI, extra + 1, 4), EINVAL);
}

static int register_dm(uint64_t dm, uint64_t offset, uint64_t length, uint32_t access,
		       uint32_t *handle)
{
	uint32_t lkey, rkey;
	struct ib_uverbs_attr attrs[] = {
		HANDLE(REG_DM_MR_HANDLE, 0), HANDLE(REG_DM_MR_PD_HANDLE, pd->handle),
		HANDLE(REG_DM_MR_DM_HANDLE, dm), WORD(REG_DM_MR_ACCESS_FLAGS, access),
		NUMBER(REG_DM_MR_OFFSET, offset), NUMBER(REG_DM_MR_LENGTH, length),
		BUFFER(REG_DM_MR_RESP_LKEY, &lkey), BUFFER(REG_DM_MR_RESP_RKEY, &rkey),
	};
	int error = WHOLE_METHOD(MR, DM_MR_REG, attrs);

	*handle = attrs[0].data;
	return error;
}

TEST(a_region_lies_inside_its_device_memory_and_holds_it)
{
	struct ib_uverbs_attr attrs[] = {
		HANDLE(ALLOC_DM_HANDLE, 0), NUMBER(ALLOC_DM_LENGTH, 100),
		WORD(ALLOC_DM_ALIGNMENT, 0), NUMBER(UHW_IN, 0),
	};
	const uint32_t zero_based = IB_UVERBS_ACCESS_ZERO_BASED;
	uint32_t dm, mr;

	set_up();
	CHECK_EQ(METHOD(DM, DM_ALLOC, attrs, 2), EINVAL);
	CHECK_EQ(METHOD(DM, DM_ALLOC, attrs, 4), EPROTONOSUPPORT);
	CHECK_EQ(METHOD(DM, DM_ALLOC, attrs, 3), 0);
	dm = attrs[0].data;

	CHECK_EQ(register_dm(dm, 0, 100, 0, &mr), EINVAL);
	CHECK_EQ(register_dm(dm, 0, 100, zero_based | IBV_ACCESS_REMOTE_WRITE, &mr), EINVAL);
	CHECK_EQ(register_dm(dm, 1, 100, zero_based, &mr), EINVAL);
	CHECK_EQ(register_dm(dm, -1, 2, zero_based, &mr), EINVAL);
	CHECK_EQ(register_dm(pd->handle, 0, 1, zero_based, &mr), EINVAL);
	CHECK_EQ(register_dm(NO_SUCH_HANDLE, 0, 1, zero_based, &mr), ENOENT);
	CHECK_EQ(register_dm(dm, 40, 60, zero_based, &mr), 0);

	CHECK_EQ(METHOD(DM, DM_FREE, &HANDLE(FREE_DM_HANDLE, dm), 1), EBUSY);
	CHECK_EQ(DESTROY(MR, mr), 0);
	CHECK_EQ(METHOD(DM, DM_FREE, &HANDLE(FREE_DM_HANDLE, dm), 1), 0);
}

TEST(a_region_of_device_memory_cannot_be_registered_anew)
{
	struct ib_uverbs_attr attrs[] = {
		HANDLE(ALLOC_DM_HANDLE, 0), NUMBER(ALLOC_DM_LENGTH, 100), WORD(ALLOC_DM_ALIGNMENT, 0),
	};
	struct ib_uverbs_rereg_mr_resp keys;
	struct ib_uverbs_rereg_mr change = {
		.response = ADDRESS(&keys),
		.start = ADDRESS(&keys),
		.hca_va = ADDRESS(&keys),
		.length = sizeof(keys),
		.access_flags = IBV_ACCESS_ON_DEMAND,
	};

	set_up();
	change.pd_handle = pd->handle;
	CHECK_EQ(WHOLE_METHOD(DM, DM_ALLOC, attrs), 0);
	CHECK_EQ(register_dm(attrs[0].data, 0, 8, IBV_ACCESS_ZERO_BASED, &change.mr_handle), 0);
	for (change.flags = 1; change.flags <= IBV_REREG_MR_FLAGS_SUPPORTED; change.flags++)
		CHECK_EQ(PLAIN(REREG_MR, &change, sizeof(keys)), EINVAL);
}

static int advise(const struct ibv_sge *ranges, size_t size, uint32_t flags)
{
	struct ib_uverbs_attr attrs[] = {
		HANDLE(ADVISE_MR_PD_HANDLE, pd->handle), WORD(ADVISE_MR_FLAGS, flags),
		NUMBER(ADVISE_MR_ADVICE, IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE),
		ATTRIBUTE(ADVISE_MR_SGE_LIST, size, ADDRESS(ranges)),
	};

	return WHOLE_METHOD(MR, ADVISE_MR, attrs);
}

TEST(advice_reaches_the_driver_whole)
{
	const uint32_t flush = IB_UVERBS_ADVISE_MR_FLAG_FLUSH;
	unsigned char present[3];
	struct ibv_sge ranges[2];
	struct ibv_mr *mr;

	set_up();
	mr = new_region(pd, 3 * PAGE, ACCESS_ALL | IBV_ACCESS_ON_DEMAND);
	for (int i = 0; i < 2; i++)
		ranges[i] = (struct ibv_sge){ ADDRESS(mr->addr) + 2 * i * PAGE, PAGE, mr->lkey };
	CHECK_EQ(advise(ranges, 0, flush), EINVAL);
	CHECK_EQ(advise(ranges, sizeof(ranges) - 1, flush), EINVAL);
	CHECK_EQ(advise(ranges, sizeof(ranges), flush << 1), EINVAL);
	CHECK_EQ(advise(NULL, sizeof(ranges), flush), EFAULT);
	CHECK_EQ(advise(ranges, sizeof(ranges), flush), 0);
	CHECK_EQ(mincore(mr->addr, mr->length, present), 0);
	CHECK(present[0] && present[2]);
}

TEST(another_process_can_query_the_context_and_its_regions)
{
	uint32_t vectors, lkey, rkey;
	uint64_t support, length, iova;
	struct ib_uverbs_attr of_context[] = {
		BUFFER(QUERY_CONTEXT_NUM_COMP_VECTORS, &vectors),
		BUFFER(QUERY_CONTEXT_CORE_SUPPORT, &support),
	};
	struct ib_uverbs_attr of_region[] = {
		HANDLE(QUERY_MR_HANDLE, NO_SUCH_HANDLE), BUFFER(QUERY_MR_RESP_LKEY, &lkey),
		BUFFER(QUERY_MR_RESP_RKEY, &rkey), BUFFER(QUERY_MR_RESP_LENGTH, &length),
		BUFFER(QUERY_MR_RESP_IOVA, &iova),
	};
	struct ibv_mr *mr;
	int status;

	set_up();
	mr = new_region(pd, 5000, ACCESS_ALL);
	if (fork()) {
		CHECK(wait(&status) > 0 && !status);
		CHECK_EQ(DESTROY(MR, mr->handle), ENOENT);
		return;
	}
	CHECK_EQ(WHOLE_METHOD(DEVICE, QUERY_CONTEXT, of_context), 0);
	CHECK_EQ(vectors, context->num_comp_vectors);
	CHECK_EQ(support, IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS);
	CHECK_EQ(WHOLE_METHOD(MR, QUERY_MR, of_region), ENOENT);
	of_region[0].data = mr->handle;
	CHECK_EQ(METHOD(MR, QUERY_MR, of_region, 3), EINVAL);
	CHECK_EQ(WHOLE_METHOD(MR, QUERY_MR, of_region), 0);
	CHECK(lkey == mr->lkey && rkey == mr->rkey && length == 5000 && iova == ADDRESS(mr->addr));
	CHECK_EQ(DESTROY(MR, mr->handle), 0);
}

static int modify_cq(uint32_t handle, uint32_t mask, uint32_t reserved)
{
	struct ib_uverbs_ex_modify_cq request = { handle, mask, { 4, 100 }, reserved };

	return write_extended(context->cmd_fd, IB_USER_VERBS_EX_CMD_MODIFY_CQ, &request,
			      sizeof(request), NULL, 0, 0);
}

TEST(moderation_is_all_that_a_cq_can_change)
{
	set_up();
	CHECK_EQ(modify_cq(cq->handle, 0, 0), EINVAL);
	CHECK_EQ(modify_cq(cq->handle, IBV_CQ_ATTR_MODERATE, 1), EINVAL);
	CHECK_EQ(modify_cq(cq->handle, IBV_CQ_ATTR_MODERATE << 1, 0), EOPNOTSUPP);
	CHECK_EQ(modify_cq(pd->handle, IBV_CQ_ATTR_MODERATE, 0), EINVAL);
	CHECK_EQ(modify_cq(cq->handle, IBV_CQ_ATTR_MODERATE, 0), 0);
}

TEST(the_extended_query_has_the_drivers_limits)
{
	struct ibv_device_attr_ex attr;

	set_up();
	CHECK_EQ(ibv_query_device_ex(context, NULL, &attr), 0);
	CHECK_EQ(attr.odp_caps.general_caps, IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT);
	CHECK(attr.odp_caps.per_transport_caps.rc_odp_caps & IBV_ODP_SUPPORT_READ);
	CHECK(attr.odp_caps.per_transport_caps.ud_odp_caps & IBV_ODP_SUPPORT_SEND);
	CHECK(attr.xrc_odp_caps & IBV_ODP_SUPPORT_SRQ_RECV);
	CHECK(attr.max_dm_size && attr.completion_timestamp_mask && attr.hca_core_clock);
	CHECK(attr.cq_mod_caps.max_cq_count && attr.cq_mod_caps.max_cq_period);
}

/* In any order, since the objects behind the handles are gone. */
TEST(after_removal_each_handle_can_be_destroyed_once)
{
	struct ibv_alloc_dm_attr memory = { .length = 64 };
	uint32_t events, xrcd;
	struct ib_uverbs_destroy_qp request = { .response = ADDRESS(&events) };
	struct ibv_qp *initiator, *target;
	struct ibv_xrcd *domain;

	set_up();
	xrcd = raw_domain();
	domain = CHECK(open_domain(name, O_CREAT));
	target = new_target(domain);
	initiator = new_initiator();
	connect_half(target, initiator->qp_num);
	connect_half(initiator, target->qp_num);
	send_to(initiator, new_xrc_srq(domain), IBV_WR_RDMA_WRITE);
	await_event(target, IBV_EVENT_QP_ACCESS_ERR);
	CHECK(ibv_reg_dm_mr(pd, CHECK(ibv_alloc_dm(context, &memory)), 0, 8,
			    IBV_ACCESS_ZERO_BASED));
	test_shell("rdma link delete " ADAPTER);

	CHECK_NULL(ibv_alloc_pd(context), EIO);
	CHECK_EQ(modify_cq(cq->handle, IBV_CQ_ATTR_MODERATE, 0), EIO);
	CHECK_EQ(DESTROY(MR, pd->handle), EINVAL);
	CHECK_EQ(DESTROY(PD, pd->handle), 0);
	CHECK_EQ(DESTROY(PD, pd->handle), ENOENT);
	CHECK_EQ(PLAIN(CLOSE_XRCD, &xrcd, 0), 0);
	request.qp_handle = target->handle;
	CHECK_EQ(PLAIN(DESTROY_QP, &request, sizeof(events)), 0);
	CHECK_EQ(events, 1);
	CHECK_EQ(ibv_destroy_cq(cq), 0);
}
