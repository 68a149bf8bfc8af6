// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: uverbs_abi NODE ours|stock
 *
 * Good and bad commands to an rxe device, through both doors. The stock core
 * gives the same answers, but for the few that are asked of ours alone.
 */

#include <fcntl.h>
#include <rdma/rdma_user_rxe.h>
#include <sys/mman.h>

#include "lib/uverbs.h"

#define NO_SUCH_HANDLE	1000
#define UNMAPPED	8

#define PLAIN(name, body, room) \
	write_plain(fd, IB_USER_VERBS_CMD_##name, body, sizeof(*(body)), room)
#define METHOD(object, method, attrs, count) \
	call_method(fd, RDMA_DRIVER_RXE, UVERBS_OBJECT_##object, UVERBS_METHOD_##method, attrs, count)
#define WHOLE_METHOD(object, method, attrs) METHOD(object, method, attrs, ARRAY_SIZE(attrs))

static int fd;

static bool on_our_core(void)
{
	return !strcmp(test_arg(1), "ours");
}

static void open_node(void)
{
	fd = open(test_arg(0), O_RDWR);
	CHECK(fd >= 0);
}

static int get_context(uint64_t address)
{
	return PLAIN(GET_CONTEXT, &address, sizeof(struct ib_uverbs_get_context_resp));
}

/* Returns the file of asynchronous events. */
static int open_context(void)
{
	struct ib_uverbs_get_context_resp response;

	open_node();
	CHECK_EQ(get_context(ADDRESS(&response)), 0);
	return response.async_fd;
}

/* For the commands that take nothing and give a number. */
static uint32_t create(uint32_t command)
{
	uint32_t number;
	uint64_t address = ADDRESS(&number);

	CHECK_EQ(write_plain(fd, command, &address, sizeof(address), sizeof(number)), 0);
	return number;
}

static struct {
	struct ib_uverbs_create_cq_resp core;
	struct rxe_create_cq_resp driver;
} cq;

static int create_cq(int channel, uint32_t vector)
{
	struct ib_uverbs_create_cq request = {
		.response = ADDRESS(&cq),
		.cqe = 5,
		.comp_vector = vector,
		.comp_channel = channel,
	};

	return PLAIN(CREATE_CQ, &request, sizeof(cq));
}

static struct {
	struct ib_uverbs_create_qp_resp core;
	struct rxe_create_qp_resp driver;
} qp;

static int create_qp(uint32_t pd, uint8_t type)
{
	struct ib_uverbs_create_qp request = {
		.response = ADDRESS(&qp),
		.pd_handle = pd,
		.send_cq_handle = cq.core.cq_handle,
		.recv_cq_handle = cq.core.cq_handle,
		.max_send_wr = 3,
		.max_recv_wr = 3,
		.qp_type = type,
	};

	return PLAIN(CREATE_QP, &request, sizeof(qp));
}

static int destroy_pd(uint64_t handle)
{
	return METHOD(PD, PD_DESTROY, &HANDLE(DESTROY_PD_HANDLE, handle), 1);
}

TEST(a_file_has_one_context_and_needs_it)
{
	struct ib_uverbs_get_context_resp response;
	uint64_t address = ADDRESS(&response);

	open_node();
	CHECK_EQ(PLAIN(ALLOC_PD, &address, 4), EINVAL);
	CHECK(mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED);
	CHECK_EQ(errno, EINVAL);
	CHECK_EQ(get_context(address), 0);
	CHECK(response.num_comp_vectors > 0);
	CHECK_EQ(fcntl(response.async_fd, F_GETFD), FD_CLOEXEC);
	CHECK_EQ(get_context(address), EINVAL);
}

TEST(a_response_that_faults_leaves_nothing_behind)
{
	struct ib_uverbs_get_context_resp response;
	uint64_t address = UNMAPPED;

	open_node();
	if (on_our_core())
		CHECK_EQ(get_context(UNMAPPED), EFAULT);
	CHECK_EQ(get_context(ADDRESS(&response)), 0);
	CHECK_EQ(response.async_fd, fd + 1);

	CHECK_EQ(PLAIN(ALLOC_PD, &address, 4), EFAULT);
	CHECK_EQ(create(IB_USER_VERBS_CMD_ALLOC_PD), 0);
	CHECK_EQ(PLAIN(CREATE_COMP_CHANNEL, &address, 4), EFAULT);
	CHECK_EQ(create(IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL), fd + 2);
}

TEST(plain_lengths_are_checked)
{
	struct ib_uverbs_query_port_resp port;
	struct {
		struct ib_uverbs_query_port known;
		uint32_t surplus[2];
	} request = { .known = { .response = ADDRESS(&port), .port_num = 1 } };
	struct ib_uverbs_cmd_hdr header = { IB_USER_VERBS_CMD_QUERY_PORT, 7, sizeof(port) / 4 };

	open_context();
	CHECK_ERRNO(write(fd, &header, 4), EINVAL);
	CHECK_EQ(write_message(fd, &header, sizeof(header), &request, 16), EINVAL);
	CHECK_EQ(PLAIN(QUERY_PORT, &request.known.response, sizeof(port)), ENOSPC);
	CHECK_EQ(PLAIN(QUERY_PORT, &request.known, sizeof(port) - 4), ENOSPC);
	CHECK_EQ(PLAIN(QUERY_PORT, &request, sizeof(port)), 0);
	CHECK_EQ(port.state, 4);
	request.surplus[1] = 1;
	CHECK_EQ(PLAIN(QUERY_PORT, &request, sizeof(port)), EOPNOTSUPP);
	request.known.port_num = 2;
	CHECK_EQ(PLAIN(QUERY_PORT, &request.known, sizeof(port)), EINVAL);
}

TEST(unknown_commands_are_refused)
{
	const uint32_t numbers[] = {
		IB_USER_VERBS_CMD_REG_SMR, IB_USER_VERBS_CMD_POST_RECV, 63, 64, 128, 255,
		IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_CMD_ALLOC_PD,
		IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_WQ,
		IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_FLOW,
		IB_USER_VERBS_CMD_FLAG_EXTENDED | 64,
	};
	uint64_t body[3] = {};

	open_context();
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		CHECK_EQ(write_plain(fd, numbers[i], body, sizeof(body), 4), EOPNOTSUPP);
		CHECK_EQ(METHOD(DEVICE, INVOKE_WRITE, &NUMBER(WRITE_CMD, numbers[i]), 1),
			 EOPNOTSUPP);
	}
}

TEST(extended_responses_shrink_and_grow)
{
	const uint32_t command = IB_USER_VERBS_EX_CMD_QUERY_DEVICE;
	struct ib_uverbs_ex_query_device request = {};
	struct {
		struct ib_uverbs_ex_query_device_resp known;
		uint64_t surplus;
	} out;
	size_t least = offsetof(typeof(out.known), odp_caps);

	open_context();
	memset(&out, 0xff, sizeof(out));
	if (on_our_core())
		CHECK_EQ(write_extended(fd, command, &request, 8, &out, least - 8, 0), ENOSPC);
	CHECK_EQ(write_extended(fd, command, &request, 8, &out, least, 0), 0);
	CHECK_EQ(out.known.response_length, least);
	CHECK_EQ(out.known.odp_caps.general_caps, -1);
	CHECK_EQ(write_extended(fd, command, &request, 8, &out, sizeof(out), 0), 0);
	CHECK_EQ(out.known.response_length, sizeof(out.known));
	CHECK_EQ(out.known.base.phys_port_cnt, 1);
	CHECK_EQ(out.surplus, 0);
	request.comp_mask = 1;
	CHECK_EQ(write_extended(fd, command, &request, 8, &out, sizeof(out), 0), EINVAL);
}

TEST(extended_headers_are_checked)
{
	struct ib_uverbs_ex_query_device_resp out;
	const struct extended_headers good = {
		{ IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE, 1,
		  sizeof(out) / 8 },
		{ .response = ADDRESS(&out) },
	};
	struct extended_headers bad[] = { good, good, good, good };
	uint64_t body = 0;

	open_context();
	bad[0].first.in_words++;
	bad[1].second.provider_in_words++;
	bad[2].second.cmd_hdr_reserved++;
	bad[3].second.response = 0;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK_EQ(write_message(fd, &bad[i], sizeof(good), &body, 8), EINVAL);
	CHECK_ERRNO(write(fd, &good, sizeof(good) - 8), EINVAL);
	CHECK_EQ(write_message(fd, &good, sizeof(good), &body, 8), 0);
}

TEST(write_needs_the_credentials_of_the_opener)
{
	uint32_t pd;

	open_context();
	pd = create(IB_USER_VERBS_CMD_ALLOC_PD);
	CHECK_EQ(setuid(1), 0);
	CHECK_EQ(PLAIN(DEALLOC_PD, &pd, 0), EACCES);
	CHECK_EQ(destroy_pd(pd), 0);
}

TEST(the_library_can_probe_for_ioctl)
{
	open_node();
	CHECK_EQ(METHOD(DEVICE, INVOKE_WRITE, &NUMBER(WRITE_CMD, IB_USER_VERBS_CMD_QUERY_DEVICE), 1),
		 ENOSPC);
}

TEST(ioctl_headers_are_checked)
{
	const struct ib_uverbs_ioctl_hdr good = {
		.length = sizeof(good),
		.method_id = UVERBS_METHOD_GET_CONTEXT,
		.driver_id = RDMA_DRIVER_RXE,
	};
	struct ib_uverbs_ioctl_hdr header;

#define SPOILT(member, value) (header = good, header.member = (value), &header)
	open_node();
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL + 1, &good), ENOTTY);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, UNMAPPED), EFAULT);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, SPOILT(length, 40)), EINVAL);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, SPOILT(num_attrs, 4096)), EINVAL);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, SPOILT(driver_id, RDMA_DRIVER_SIW)), EINVAL);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, SPOILT(reserved1, 1)), EPROTONOSUPPORT);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, SPOILT(reserved2, 1)), EPROTONOSUPPORT);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, SPOILT(method_id, 100)), EPROTONOSUPPORT);
	CHECK_ERRNO(ioctl(fd, RDMA_VERBS_IOCTL, SPOILT(object_id, 0x1000)), EPROTONOSUPPORT);
	CHECK_EQ(ioctl(fd, RDMA_VERBS_IOCTL, &good), 0);
}

TEST(attributes_are_checked)
{
	struct ib_uverbs_query_port_resp_ex port;
	const struct ib_uverbs_attr good[] = {
		NUMBER(QUERY_PORT_PORT_NUM, 1), BUFFER(QUERY_PORT_RESP, &port), { .attr_id = 9 },
	};
	struct ib_uverbs_attr attrs[ARRAY_SIZE(good)];

#define CHANGED(index, member, value) \
	(memcpy(attrs, good, sizeof(good)), attrs[index].member = (value), \
	 WHOLE_METHOD(DEVICE, QUERY_PORT, attrs))
	open_context();
	CHECK_EQ(CHANGED(2, data, 0), 0);
	CHECK_EQ(port.legacy_resp.state, 4);
	CHECK_EQ(attrs[1].flags, UVERBS_ATTR_F_MANDATORY | UVERBS_ATTR_F_VALID_OUTPUT);
	CHECK_EQ(METHOD(DEVICE, QUERY_PORT, attrs, 1), EINVAL);
	CHECK_EQ(CHANGED(2, flags, UVERBS_ATTR_F_MANDATORY), EPROTONOSUPPORT);
	CHECK_EQ(CHANGED(2, attr_id, UVERBS_ATTR_QUERY_PORT_RESP), EINVAL);
	CHECK_EQ(CHANGED(0, data, 257), EINVAL);
	CHECK_EQ(CHANGED(0, len, 2), EINVAL);
	CHECK_EQ(CHANGED(0, attr_data.reserved, 1), EINVAL);
	CHECK_EQ(CHANGED(1, len, 8), EINVAL);
	CHECK_EQ(CHANGED(1, data, UNMAPPED), EFAULT);
}

TEST(short_input_lies_in_the_attribute)
{
	uint32_t pd;
	struct ib_uverbs_attr alloc[] = {
		NUMBER(WRITE_CMD, IB_USER_VERBS_CMD_ALLOC_PD), NUMBER(CORE_IN, UNMAPPED),
		BUFFER(CORE_OUT, &pd),
	}, dealloc[] = { NUMBER(WRITE_CMD, IB_USER_VERBS_CMD_DEALLOC_PD), WORD(CORE_IN, 1) };

	open_context();
	CHECK_EQ(create(IB_USER_VERBS_CMD_ALLOC_PD), 0);
	CHECK_EQ(WHOLE_METHOD(DEVICE, INVOKE_WRITE, alloc), 0);
	CHECK_EQ(pd, 1);
	CHECK_EQ(WHOLE_METHOD(DEVICE, INVOKE_WRITE, dealloc), 0);
	CHECK_EQ(destroy_pd(1), ENOENT);
	CHECK_EQ(destroy_pd(0), 0);
}

TEST(handles_have_a_kind_and_an_owner)
{
	uint32_t pd;

	open_context();
	pd = create(IB_USER_VERBS_CMD_ALLOC_PD);
	CHECK_EQ(create_cq(-1, 0), 0);
	CHECK_EQ(destroy_pd(cq.core.cq_handle), EINVAL);
	CHECK_EQ(destroy_pd(NO_SUCH_HANDLE), ENOENT);
	CHECK_EQ(destroy_pd(-1), EINVAL);
	CHECK_EQ(create_qp(cq.core.cq_handle, IB_UVERBS_QPT_RC), EINVAL);
	open_context();
	CHECK_EQ(destroy_pd(pd), ENOENT);
}

TEST(objects_in_use_stay)
{
	struct ib_uverbs_destroy_cq_resp counts;
	struct ib_uverbs_destroy_cq request = { .response = ADDRESS(&counts) };
	uint32_t pd;

	open_context();
	pd = create(IB_USER_VERBS_CMD_ALLOC_PD);
	CHECK_EQ(create_cq(-1, 0), 0);
	CHECK_EQ(create_qp(pd, IB_UVERBS_QPT_RC), 0);
	CHECK(qp.core.max_send_wr >= 3);
	CHECK(mmap(NULL, qp.driver.sq_mi.size, PROT_READ, MAP_SHARED, fd,
		   qp.driver.sq_mi.offset) != MAP_FAILED);

	request.cq_handle = cq.core.cq_handle;
	CHECK_EQ(PLAIN(DEALLOC_PD, &pd, 0), EBUSY);
	CHECK_EQ(PLAIN(DESTROY_CQ, &request, sizeof(counts)), EBUSY);
	request.cq_handle = qp.core.qp_handle;
	CHECK_EQ(PLAIN(DESTROY_QP, &request, sizeof(counts)), 0);
	request.cq_handle = cq.core.cq_handle;
	CHECK_EQ(PLAIN(DESTROY_CQ, &request, sizeof(counts)), 0);
	CHECK_EQ(PLAIN(DEALLOC_PD, &pd, 0), 0);
}

TEST(a_cq_takes_only_a_channel_of_its_own_context)
{
	int async = open_context(), foreign = create(IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL);

	CHECK_EQ(create_cq(async, 0), EBADF);
	CHECK_EQ(create_cq(fd, 0), EBADF);
	CHECK_EQ(create_cq(NO_SUCH_HANDLE, 0), EBADF);
	CHECK_EQ(create_cq(foreign, 100000), EINVAL);
	CHECK_EQ(create_cq(foreign, 0), 0);
	open_context();
	CHECK_EQ(create_cq(foreign, 0), EBADF);
}

TEST(special_qps_are_not_for_processes)
{
	uint32_t pd;

	open_context();
	pd = create(IB_USER_VERBS_CMD_ALLOC_PD);
	CHECK_EQ(create_cq(-1, 0), 0);
	CHECK_EQ(create_qp(pd, 0), EINVAL);
	CHECK_EQ(create_qp(pd, 1), EINVAL);
	CHECK_EQ(create_qp(pd, 11), EINVAL);
}

TEST(modify_qp_checks_states_and_ports)
{
	enum { STATE = 1, PKEY_INDEX = 16, PORT = 32, QKEY = 64, AV = 128, ALT_PATH = 1 << 14 };
	struct ib_uverbs_modify_qp good = {
		.attr_mask = STATE | PKEY_INDEX | PORT | QKEY, .qp_state = 1, .port_num = 1,
	}, bad;

#define MODIFY(member, value) (bad = good, bad.member = (value), PLAIN(MODIFY_QP, &bad, 0))
	open_context();
	CHECK_EQ(create_cq(-1, 0), 0);
	CHECK_EQ(create_qp(create(IB_USER_VERBS_CMD_ALLOC_PD), IB_UVERBS_QPT_UD), 0);
	good.qp_handle = qp.core.qp_handle;
	CHECK_EQ(MODIFY(qp_state, 7), EINVAL);
	CHECK_EQ(MODIFY(qp_state, 3), EINVAL);
	CHECK_EQ(MODIFY(port_num, 0), EINVAL);
	CHECK_EQ(MODIFY(port_num, 255), EINVAL);
	CHECK_EQ(MODIFY(attr_mask, STATE | PORT), EINVAL);
	CHECK_EQ(MODIFY(attr_mask, AV), EINVAL);
	CHECK_EQ(MODIFY(attr_mask, ALT_PATH), EINVAL);
	CHECK_EQ(MODIFY(attr_mask, 1 << 22), EOPNOTSUPP);
	CHECK_EQ(MODIFY(qkey, 1), 0);
}

TEST(the_shortcuts_check_as_much_as_the_table)
{
	uint32_t bad_wr;
	struct ib_uverbs_post_send post = { .response = ADDRESS(&bad_wr), .wqe_size = 128 };
	struct ib_uverbs_cmd_hdr header = { IB_USER_VERBS_CMD_POST_SEND, 7, 1 };
	struct ib_uverbs_modify_qp modify = { .attr_mask = 0x71, .qp_state = 1, .port_num = 1 };
	struct ib_uverbs_req_notify_cq arm;

	open_context();
	CHECK_EQ(create_cq(-1, 0), 0);
	CHECK_EQ(create_qp(create(IB_USER_VERBS_CMD_ALLOC_PD), IB_UVERBS_QPT_UD), 0);
	modify.qp_handle = qp.core.qp_handle;
	post.qp_handle = qp.core.qp_handle;
	CHECK_EQ(PLAIN(POST_SEND, &post, 4), EINVAL);
	CHECK_EQ(PLAIN(MODIFY_QP, &modify, 0), 0);
	modify.attr_mask = 1;
	modify.qp_state = 6;
	CHECK_EQ(PLAIN(MODIFY_QP, &modify, 0), 0);
	CHECK_EQ(PLAIN(POST_SEND, &post, 4), 0);

	CHECK_EQ(PLAIN(POST_SEND, &post, 0), ENOSPC);
	CHECK_EQ(write_message(fd, &header, sizeof(header), &post, sizeof(post)), EINVAL);
	post.wr_count = 1;
	CHECK_EQ(PLAIN(POST_SEND, &post, 4), on_our_core() ? EOPNOTSUPP : ENOSPC);
	post.wr_count = 0;
	post.qp_handle = cq.core.cq_handle;
	CHECK_EQ(PLAIN(POST_SEND, &post, 4), EINVAL);

	arm = (struct ib_uverbs_req_notify_cq){ .cq_handle = cq.core.cq_handle };
	CHECK_EQ(PLAIN(REQ_NOTIFY_CQ, &arm, 0), 0);
	header.command = IB_USER_VERBS_CMD_REQ_NOTIFY_CQ;
	CHECK_EQ(write_message(fd, &header, sizeof(header), &arm, sizeof(arm)), EINVAL);
	arm.cq_handle = qp.core.qp_handle;
	CHECK_EQ(PLAIN(REQ_NOTIFY_CQ, &arm, 0), EINVAL);
}

static int query_gid(uint64_t port, uint64_t index, uint32_t flags, struct ib_uverbs_gid_entry *out)
{
	struct ib_uverbs_attr attrs[] = {
		NUMBER(QUERY_GID_ENTRY_PORT, port), NUMBER(QUERY_GID_ENTRY_GID_INDEX, index),
		WORD(QUERY_GID_ENTRY_FLAGS, flags), BUFFER(QUERY_GID_ENTRY_RESP_ENTRY, out),
	};

	return WHOLE_METHOD(DEVICE, QUERY_GID_ENTRY, attrs);
}

static int query_gids(void *out, size_t room, size_t entry_size, uint64_t *count)
{
	struct ib_uverbs_attr attrs[] = {
		NUMBER(QUERY_GID_TABLE_ENTRY_SIZE, entry_size),
		ATTRIBUTE(QUERY_GID_TABLE_RESP_ENTRIES, room, ADDRESS(out)),
		BUFFER(QUERY_GID_TABLE_RESP_NUM_ENTRIES, count),
	};

	return WHOLE_METHOD(DEVICE, QUERY_GID_TABLE, attrs);
}

TEST(gid_queries_agree_and_keep_to_their_buffers)
{
	struct {
		struct ib_uverbs_gid_entry known;
		uint64_t surplus;
	} table[16];
	struct ib_uverbs_gid_entry entry;
	uint64_t count;

	open_context();
	memset(table, 0xff, sizeof(table));
	CHECK_EQ(query_gids(table, sizeof(table), sizeof(*table), &count), 0);
	CHECK(count >= 2);
	for (size_t i = 0; i < count; i++) {
		CHECK_EQ(query_gid(1, table[i].known.gid_index, 0, &entry), 0);
		CHECK_BYTES(&entry, &table[i].known, sizeof(entry));
		CHECK_EQ(table[i].surplus, 0);
	}
	CHECK_EQ(table[count].surplus, -1);

	CHECK_EQ(query_gids(table, sizeof(*table), sizeof(*table), &count), EINVAL);
	CHECK_EQ(query_gids(table, sizeof(table) - 1, sizeof(*table), &count), EINVAL);
	CHECK_EQ(query_gids(table, sizeof(table), 0, &count), EINVAL);
	CHECK_EQ(query_gids(table, 0, sizeof(*table), &count), EINVAL);
	CHECK_EQ(query_gid(1, 100, 0, &entry), ENODATA);
	CHECK_EQ(query_gid(1, UINT32_MAX, 0, &entry), EINVAL);
	CHECK_EQ(query_gid(1, 1ULL << 32, 0, &entry), EINVAL);
	CHECK_EQ(query_gid(2, 0, 0, &entry), EINVAL);
	CHECK_EQ(query_gid(1, 0, 1, &entry), EINVAL);
}

TEST(queues_can_be_resized_and_queried)
{
	struct {
		struct ib_uverbs_create_srq_resp core;
		struct rxe_create_srq_resp driver;
	} srq;
	struct {
		struct ib_uverbs_resize_cq_resp core;
		struct rxe_resize_cq_resp driver;
	} resized;
	struct ib_uverbs_query_srq_resp now;
	struct ib_uverbs_create_srq request = {
		.response = ADDRESS(&srq), .max_wr = 20, .max_sge = 2,
	};
	struct {
		struct ib_uverbs_modify_srq core;
		struct rxe_modify_srq_cmd driver;
	} limit = { .core = { .attr_mask = 2, .srq_limit = 9 } };
	struct ib_uverbs_query_srq query = { .response = ADDRESS(&now) };
	struct ib_uverbs_resize_cq resize = { .response = ADDRESS(&resized), .cqe = 100 };

	open_context();
	request.pd_handle = create(IB_USER_VERBS_CMD_ALLOC_PD);
	CHECK_EQ(PLAIN(CREATE_SRQ, &request, sizeof(srq)), 0);
	limit.core.srq_handle = srq.core.srq_handle;
	query.srq_handle = srq.core.srq_handle;
	CHECK_EQ(PLAIN(MODIFY_SRQ, &limit, 0), 0);
	CHECK_EQ(PLAIN(QUERY_SRQ, &query, sizeof(now)), 0);
	CHECK(now.max_wr >= 20 && now.max_sge == 2 && now.srq_limit == 9);
	CHECK_EQ(destroy_pd(request.pd_handle), EBUSY);
	CHECK_EQ(PLAIN(DESTROY_SRQ, &query, sizeof(uint32_t)), 0);
	CHECK_EQ(destroy_pd(request.pd_handle), 0);

	CHECK_EQ(create_cq(-1, 0), 0);
	resize.cq_handle = cq.core.cq_handle;
	CHECK_EQ(PLAIN(RESIZE_CQ, &resize, sizeof(resized)), 0);
	CHECK(resized.core.cqe >= 100 && resized.driver.mi.size > cq.driver.mi.size);
}

static struct ib_uverbs_reg_mr_resp mr;

static int reg_mr(uint32_t pd, uint64_t start, uint64_t length, uint64_t iova, uint32_t access)
{
	struct ib_uverbs_reg_mr request = { ADDRESS(&mr), start, length, iova, pd, access };

	return PLAIN(REG_MR, &request, sizeof(mr));
}

TEST(regions_are_checked)
{
	uint64_t page = ADDRESS(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	uint32_t pd;

	open_context();
	pd = create(IB_USER_VERBS_CMD_ALLOC_PD);
	CHECK_EQ(reg_mr(pd, page, 4096, page, 0), 0);
	CHECK_EQ(reg_mr(pd, page, 4096, page, IB_UVERBS_ACCESS_LOCAL_WRITE), EFAULT);
	CHECK_EQ(reg_mr(pd, page, 4096, page, IB_UVERBS_ACCESS_REMOTE_WRITE), EINVAL);
	CHECK_EQ(reg_mr(pd, page, 4096, page, 1 << 15), EINVAL);
	CHECK_EQ(reg_mr(pd, page, 4096, page + 1, 0), EINVAL);
	CHECK_EQ(reg_mr(pd, page, 0, page, 0), EINVAL);
	CHECK_EQ(reg_mr(pd, page, -page, page, 0), EINVAL);
	CHECK_EQ(reg_mr(pd, page, -page - 1, page, 0), EINVAL);
	CHECK_EQ(reg_mr(pd, 0, 4096, 0, 0), EFAULT);
}

TEST(a_region_can_change_its_pd_but_not_become_writable)
{
	enum { NEW_PD = 2, NEW_ACCESS = 4 };
	struct ib_uverbs_rereg_mr_resp keys;
	struct ib_uverbs_rereg_mr request = { .response = ADDRESS(&keys) };
	uint32_t old_pd;
	int error;

	open_context();
	old_pd = create(IB_USER_VERBS_CMD_ALLOC_PD);
	CHECK_EQ(reg_mr(old_pd, ADDRESS(&keys), 1, ADDRESS(&keys), 0), 0);
	request.mr_handle = mr.mr_handle;
	request.pd_handle = create(IB_USER_VERBS_CMD_ALLOC_PD);
	error = PLAIN(REREG_MR, &request, sizeof(keys));
	if (error == EOPNOTSUPP)
		test_skip("this kernel's rxe cannot register again");
	CHECK_EQ(error, EINVAL);

	request.flags = NEW_PD | NEW_ACCESS;
	request.access_flags = IB_UVERBS_ACCESS_LOCAL_WRITE;
	CHECK_EQ(PLAIN(REREG_MR, &request, sizeof(keys)), EACCES);
	CHECK_EQ(destroy_pd(old_pd), EBUSY);
	request.access_flags = IB_UVERBS_ACCESS_REMOTE_READ;
	CHECK_EQ(PLAIN(REREG_MR, &request, sizeof(keys)), 0);
	CHECK_EQ(keys.lkey, mr.lkey);
	CHECK_EQ(destroy_pd(old_pd), 0);
	CHECK_EQ(destroy_pd(request.pd_handle), EBUSY);
}
