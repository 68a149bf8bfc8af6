// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: uverbs_raw NODE RXE_NAMED_NODE
 *
 * What our provider never sends to softhca: the methods of ioctl() for work
 * queues, malformed tables and rules, and the id of another driver.
 */

#include <fcntl.h>
#include <rdma/softhca-abi.h>

#include "lib/uverbs.h"

#define METHOD(object, method, attrs, count) \
	call_method(fd, SOFTHCA_DRIVER_ID, UVERBS_OBJECT_##object, UVERBS_METHOD_##method, attrs, \
		    count)
#define DESTROY(object, handle) \
	METHOD(object, object##_DESTROY, &HANDLE(DESTROY_##object##_HANDLE, handle), 1)

enum { ETH = 0x20, IPV6 = 0x31, VXLAN = 0x50, INNER = 0x100, TAG = 0x1000, DROP, COUNT = 0x1003 };

static int fd;
static uint32_t pd, cq, wq, table, qp;

static int get_context(const char *node, uint32_t driver)
{
	struct ib_uverbs_attr none;

	fd = open(node, O_RDWR);
	CHECK(fd >= 0);
	return call_method(fd, driver, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, &none, 0);
}

static void set_up(void)
{
	struct softhca_create_cq_resp ring;
	uint64_t address = ADDRESS(&pd);
	uint32_t size;
	struct ib_uverbs_attr attrs[] = {
		HANDLE(CREATE_CQ_HANDLE, 0), WORD(CREATE_CQ_CQE, 4), WORD(CREATE_CQ_COMP_VECTOR, 0),
		NUMBER(CREATE_CQ_USER_HANDLE, 0), BUFFER(CREATE_CQ_RESP_CQE, &size),
		BUFFER(UHW_OUT, &ring),
	};

	CHECK_EQ(get_context(test_arg(0), SOFTHCA_DRIVER_ID), 0);
	CHECK_EQ(write_plain(fd, IB_USER_VERBS_CMD_ALLOC_PD, &address, 8, 4), 0);
	CHECK_EQ(METHOD(CQ, CQ_CREATE, attrs, ARRAY_SIZE(attrs)), 0);
	cq = attrs[0].data;
}

static int create_wq(uint64_t type, uint32_t flags)
{
	struct softhca_create_wq_resp ring;
	uint32_t max_wr, max_sge;
	struct ib_uverbs_attr attrs[] = {
		HANDLE(CREATE_WQ_HANDLE, 0), HANDLE(CREATE_WQ_PD_HANDLE, pd),
		HANDLE(CREATE_WQ_CQ_HANDLE, cq), NUMBER(CREATE_WQ_USER_HANDLE, 0),
		NUMBER(CREATE_WQ_TYPE, type), WORD(CREATE_WQ_FLAGS, flags),
		WORD(CREATE_WQ_MAX_WR, 5), WORD(CREATE_WQ_MAX_SGE, 1),
		BUFFER(CREATE_WQ_RESP_MAX_WR, &max_wr), BUFFER(CREATE_WQ_RESP_MAX_SGE, &max_sge),
		BUFFER(UHW_OUT, &ring),
	};
	int error = METHOD(WQ, WQ_CREATE, attrs, ARRAY_SIZE(attrs));

	CHECK(error || (max_wr >= 5 && max_sge >= 1 && ring.ring.size));
	wq = attrs[0].data;
	return error;
}

static int destroy_wq(void)
{
	uint32_t events;
	struct ib_uverbs_attr attrs[] = {
		HANDLE(DESTROY_WQ_HANDLE, wq), BUFFER(DESTROY_WQ_RESP, &events),
	};

	return METHOD(WQ, WQ_DESTROY, attrs, ARRAY_SIZE(attrs));
}

static int create_table(uint32_t log_size, uint32_t first, uint32_t second)
{
	struct ib_uverbs_ex_create_rwq_ind_table_resp response = {};
	uint32_t request[] = { 0, log_size, first, second };
	int error = write_extended(fd, IB_USER_VERBS_EX_CMD_CREATE_RWQ_IND_TBL, request,
				   sizeof(request), &response, sizeof(response), 0);

	table = response.ind_tbl_handle;
	return error;
}

static void set_up_qp(void)
{
	struct softhca_create_rss_qp hash = { .hash_fields = SOFTHCA_HASH_SRC_IPV4 };
	struct softhca_create_qp_resp rings;
	struct ib_uverbs_qp_cap cap = {};
	uint32_t number;
	struct ib_uverbs_attr attrs[] = {
		HANDLE(CREATE_QP_HANDLE, 0), HANDLE(CREATE_QP_PD_HANDLE, pd),
		HANDLE(CREATE_QP_IND_TABLE_HANDLE, table), NUMBER(CREATE_QP_USER_HANDLE, 0),
		NUMBER(CREATE_QP_TYPE, IB_UVERBS_QPT_RAW_PACKET), BUFFER(CREATE_QP_CAP, &cap),
		BUFFER(CREATE_QP_RESP_CAP, &cap), BUFFER(CREATE_QP_RESP_QP_NUM, &number),
		BUFFER(UHW_IN, &hash), BUFFER(UHW_OUT, &rings),
	};

	CHECK_EQ(METHOD(QP, QP_CREATE, attrs, ARRAY_SIZE(attrs)), 0);
	qp = attrs[0].data;
}

static void set_up_all(void)
{
	set_up();
	CHECK_EQ(create_wq(IB_UVERBS_WQT_RQ, 0), 0);
	CHECK_EQ(create_table(1, wq, wq), 0);
	set_up_qp();
}

static struct {
	uint32_t comp_mask, qp_handle;
	/* struct ib_uverbs_flow_attr */
	uint32_t type;
	uint16_t size, priority;
	uint8_t num_of_specs, reserved[2], port;
	uint32_t flags;
	/* struct ib_uverbs_flow_spec_hdr */
	uint32_t spec_type;
	uint16_t spec_size, spec_reserved;
	uint8_t body[80];
} rule;

static uint32_t flow;

/* One specification of zeros. */
static void new_rule(uint32_t type, uint16_t size)
{
	rule = (typeof(rule)){
		.qp_handle = qp, .size = size, .num_of_specs = 1, .port = 1,
		.spec_type = type, .spec_size = size,
	};
}

static int create_flow(void)
{
	struct ib_uverbs_create_flow_resp response = {};
	int error = write_extended(fd, IB_USER_VERBS_EX_CMD_CREATE_FLOW, &rule, sizeof(rule),
				   &response, sizeof(response), 0);

	flow = response.flow_handle;
	return error;
}

#define SPOILT(type, size, member, value) \
	(new_rule(type, size), rule.member = (value), create_flow())

TEST(only_an_adapter_named_like_rxe_answers_to_its_id)
{
	CHECK_EQ(get_context(test_arg(0), RDMA_DRIVER_RXE), EINVAL);
	CHECK_EQ(get_context(test_arg(1), RDMA_DRIVER_RXE), 0);
	CHECK_EQ(get_context(test_arg(1), SOFTHCA_DRIVER_ID), 0);
	CHECK_EQ(get_context(test_arg(1), RDMA_DRIVER_SIW), EINVAL);
}

TEST(the_wq_method_checks_type_and_flags)
{
	set_up();
	CHECK_EQ(create_wq(1, 0), EINVAL);
	CHECK_EQ(create_wq(IB_UVERBS_WQT_RQ, 1 << 4), EINVAL);
	CHECK_EQ(create_wq(IB_UVERBS_WQT_RQ, IB_UVERBS_WQ_FLAGS_DELAY_DROP), EOPNOTSUPP);
	CHECK_EQ(create_wq(IB_UVERBS_WQT_RQ, IB_UVERBS_WQ_FLAGS_SCATTER_FCS), 0);
	CHECK_EQ(DESTROY(PD, pd), EBUSY);
	CHECK_EQ(destroy_wq(), 0);
	CHECK_EQ(DESTROY(PD, pd), 0);
}

TEST(a_refused_table_keeps_no_queue)
{
	set_up();
	CHECK_EQ(create_wq(IB_UVERBS_WQT_RQ, 0), 0);
	CHECK_EQ(create_table(1, wq, cq), EINVAL);
	CHECK_EQ(create_table(1, wq, 1000), ENOENT);
	CHECK_EQ(create_table(2, wq, wq), ENOSPC);
	CHECK_EQ(create_table(0, wq, wq), EOPNOTSUPP);
	CHECK_EQ(create_table(14, wq, wq), EINVAL);
	CHECK_EQ(create_table(32, wq, wq), EINVAL);
	CHECK_EQ(destroy_wq(), 0);
}

TEST(methods_destroy_from_the_rule_inwards)
{
	uint32_t events;
	struct ib_uverbs_attr destroy_qp[2];

	set_up_all();
	destroy_qp[0] = HANDLE(DESTROY_QP_HANDLE, qp);
	destroy_qp[1] = BUFFER(DESTROY_QP_RESP, &events);
	CHECK_EQ(SPOILT(ETH, 40, body[0], 0), 0);
	CHECK_EQ(METHOD(QP, QP_DESTROY, destroy_qp, 2), EBUSY);
	CHECK_EQ(DESTROY(FLOW, flow), 0);
	CHECK_EQ(DESTROY(RWQ_IND_TBL, table), EBUSY);
	CHECK_EQ(METHOD(QP, QP_DESTROY, destroy_qp, 2), 0);
	CHECK_EQ(destroy_wq(), EBUSY);
	CHECK_EQ(DESTROY(RWQ_IND_TBL, table), 0);
	CHECK_EQ(destroy_wq(), 0);
}

TEST(filters_may_be_shorter_or_longer)
{
	set_up_all();
	CHECK_EQ(SPOILT(ETH, 32, body[12], 0xff), 0);
	CHECK_EQ(SPOILT(ETH, 48, body[19], 0xff), 0);
	CHECK_EQ(SPOILT(ETH, 48, body[39], 0xff), EINVAL);
}

TEST(malformed_rules_are_refused)
{
	set_up_all();
	CHECK_EQ(SPOILT(ETH, 40, comp_mask, 1), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, type, 4), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, flags, 8), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, port, 2), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, reserved[1], 1), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, qp_handle, wq), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, num_of_specs, 0), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, num_of_specs, 2), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, num_of_specs, 11), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, size, 48), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, size, UINT16_MAX), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, spec_size, 0), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, spec_size, 48), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, spec_reserved, 1), EINVAL);
	CHECK_EQ(SPOILT(ETH, 40, spec_type, 0x21), EINVAL);
	CHECK_EQ(SPOILT(ETH, 8, body[0], 0), EINVAL);
	CHECK_EQ(SPOILT(ETH, 36, body[0], 0), EINVAL);
	CHECK_EQ(SPOILT(IPV6, 88, body[33], 0x10), EINVAL);
	CHECK_EQ(SPOILT(VXLAN, 16, body[0], 1), EINVAL);
	CHECK_EQ(SPOILT(VXLAN | INNER, 16, body[0], 0), EINVAL);
	CHECK_EQ(SPOILT(TAG, 8, body[0], 0), EINVAL);
	CHECK_EQ(SPOILT(DROP, 16, body[0], 0), EINVAL);

	CHECK_EQ(SPOILT(COUNT, 8, body[0], 0), EINVAL);
	CHECK_EQ(SPOILT(COUNT, 16, body[1], 0x70), ENOENT);
	CHECK_EQ(SPOILT(ETH, 40, body[79], 1), EOPNOTSUPP);
	new_rule(ETH, 96);
	rule.num_of_specs = 2;
	CHECK_EQ(create_flow(), ENOSPC);
}
