// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The InfiniBand hooks of security modules. This kernel has none, so kunit/build
 * turns the option on for core/security.c alone, and this file is the module.
 */
#define CONFIG_SECURITY_INFINIBAND 1

#include <linux/security.h>

#include "bare_device.h"
#include "mad_adapter.h"

#define PREFIX	0xfe80000000000000ULL
#define OPEN	0x8001
#define SECRET	0x8002
#define PEER	7

enum subject { ANYONE, SUSPECT };

/* It allows all, but for one partition and the subnet's management to the suspect. */
static struct {
	enum subject running;
	u16 forbidden;
	atomic_t labels;
} policy;

int security_ib_alloc_security(void **sec)
{
	*sec = kmemdup(&policy.running, sizeof(policy.running), GFP_KERNEL);
	if (!*sec)
		return -ENOMEM;
	atomic_inc(&policy.labels);
	return 0;
}

void security_ib_free_security(void *sec)
{
	atomic_dec(&policy.labels);
	kfree(sec);
}

int security_ib_pkey_access(void *sec, u64 subnet_prefix, u16 pkey)
{
	return *(enum subject *)sec == SUSPECT && subnet_prefix == PREFIX &&
	       pkey == policy.forbidden ? -EACCES : 0;
}

int security_ib_endport_manage_subnet(void *sec, const char *name, u8 port_num)
{
	return *(enum subject *)sec == SUSPECT ? -EACCES : 0;
}

struct watched_qp {
	struct ib_qp ibqp;
	enum ib_qp_state state;
	int fatal_events;
};

static int record_state(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	container_of(qp, struct watched_qp, ibqp)->state = attr->qp_state;
	return 0;
}

static void count_event(struct ib_event *event, void *context)
{
	container_of(event->element.qp, struct watched_qp, ibqp)->fatal_events +=
		event->event == IB_EVENT_QP_FATAL;
}

static void destroy(void *qp)
{
	ib_destroy_qp(qp);
}

static struct watched_qp *create(struct kunit *test, struct bare_device *device, enum subject who)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_RC, .event_handler = count_event };
	struct ib_pd *pd = kunit_kzalloc(test, sizeof(*pd), GFP_KERNEL);
	struct ib_qp *qp;

	KUNIT_ASSERT_NOT_NULL(test, pd);
	pd->device = &device->ibdev;
	policy.running = who;
	qp = ib_create_qp(pd, &attr);
	policy.running = ANYONE;
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, qp);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy, qp), 0);
	return container_of(qp, struct watched_qp, ibqp);
}

static int number_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	static u32 last = 1;

	qp->qp_num = ++last;
	return 0;
}

/* Its P_Key table has OPEN at index 0 and SECRET at 1. */
static struct bare_device *add_device(struct kunit *test, u32 caps)
{
	static const struct ib_device_ops qp_ops = {
		.create_qp = number_qp,
		.modify_qp = record_state,
		.destroy_qp = fake_destroy_qp,
		.size_ib_qp = sizeof(struct watched_qp),
	};
	struct bare_device *device = bare_alloc(test, caps, 1);

	device->gids[0] = mad_adapter_gid;
	device->pkeys[0] = OPEN;
	device->pkeys[1] = SECRET;
	ib_set_device_ops(&device->ibdev, &qp_ops);
	bare_register(test, device);
	return device;
}

static int place(struct watched_qp *qp, int mask, u16 index)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = 1,
		.pkey_index = index,
		.alt_port_num = 1,
		.alt_pkey_index = index,
		.alt_ah_attr.port_num = 1,
	};

	return ib_modify_qp(&qp->ibqp, &attr, IB_QP_STATE | mask);
}

#define PRIMARY (IB_QP_PORT | IB_QP_PKEY_INDEX)

static void expect_stopped(struct kunit *test, const struct watched_qp *qp, bool stopped)
{
	KUNIT_EXPECT_EQ(test, qp->state, stopped ? IB_QPS_ERR : IB_QPS_INIT);
	KUNIT_EXPECT_EQ(test, qp->fatal_events, stopped);
}

static void a_qp_enters_only_allowed_partitions(struct kunit *test)
{
	struct bare_device *device = add_device(test, RDMA_CORE_PORT_IBA_IB);
	struct watched_qp *qp = create(test, device, SUSPECT);

	KUNIT_EXPECT_EQ(test, place(qp, PRIMARY, 1), -EACCES);
	KUNIT_EXPECT_EQ(test, qp->state, IB_QPS_RESET);
	KUNIT_EXPECT_EQ(test, place(qp, PRIMARY, 0), 0);
	KUNIT_EXPECT_EQ(test, place(qp, IB_QP_PKEY_INDEX, 1), -EACCES);
	KUNIT_EXPECT_EQ(test, place(qp, IB_QP_ALT_PATH, 1), -EACCES);
	KUNIT_EXPECT_EQ(test, place(create(test, device, ANYONE), PRIMARY, 1), 0);
	ibc_security_review(NULL);
	expect_stopped(test, qp, false);
}

static void roce_is_outside_the_policy(struct kunit *test)
{
	struct watched_qp *qp = create(test, add_device(test, BARE_ROCE), SUSPECT);

	KUNIT_EXPECT_NULL(test, qp->ibqp.qp_sec);
	KUNIT_EXPECT_EQ(test, place(qp, PRIMARY, 1), 0);
}

static void a_new_policy_stops_what_it_forbids(struct kunit *test)
{
	struct bare_device *device = add_device(test, RDMA_CORE_PORT_IBA_IB);
	struct watched_qp *primary = create(test, device, SUSPECT);
	struct watched_qp *alternate = create(test, device, SUSPECT);
	struct watched_qp *innocent = create(test, device, ANYONE);

	policy.forbidden = 0;
	KUNIT_ASSERT_EQ(test, place(primary, PRIMARY, 1), 0);
	KUNIT_ASSERT_EQ(test, place(alternate, PRIMARY, 0), 0);
	KUNIT_ASSERT_EQ(test, place(alternate, IB_QP_ALT_PATH, 1), 0);
	KUNIT_ASSERT_EQ(test, place(innocent, PRIMARY, 1), 0);
	policy.forbidden = SECRET;
	ibc_security_review(NULL);
	expect_stopped(test, primary, true);
	expect_stopped(test, alternate, true);
	expect_stopped(test, innocent, false);
}

static void a_new_pkey_table_stops_what_it_moves(struct kunit *test)
{
	struct bare_device *device = add_device(test, RDMA_CORE_PORT_IBA_IB);
	struct watched_qp *qp = create(test, device, SUSPECT);

	KUNIT_ASSERT_EQ(test, place(qp, PRIMARY, 0), 0);
	device->pkeys[0] = SECRET;
	bare_raise(device, IB_EVENT_PKEY_CHANGE);
	expect_stopped(test, qp, true);
}

static void a_shared_qp_needs_the_rights_of_all(struct kunit *test)
{
	struct watched_qp *qp = create(test, add_device(test, RDMA_CORE_PORT_IBA_IB), ANYONE);
	int labels = atomic_read(&policy.labels);

	policy.running = SUSPECT;
	KUNIT_EXPECT_EQ(test, ibc_security_share_qp(&qp->ibqp, test), 0);
	KUNIT_EXPECT_EQ(test, place(qp, PRIMARY, 1), -EACCES);
	ibc_security_unshare_qp(&qp->ibqp, test);
	KUNIT_EXPECT_EQ(test, place(qp, PRIMARY, 1), 0);
	KUNIT_EXPECT_EQ(test, ibc_security_share_qp(&qp->ibqp, test), -EACCES);

	policy.running = ANYONE;
	KUNIT_EXPECT_EQ(test, ibc_security_share_qp(&qp->ibqp, test), 0);
	kunit_release_action(test, destroy, &qp->ibqp);
	KUNIT_EXPECT_EQ(test, atomic_read(&policy.labels), labels - 1);
}

static void ignore_end(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
}

static void count_mad(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		      struct ib_mad_recv_wc *wc)
{
	++*(int *)agent->context;
	ib_free_recv_mad(wc);
}

static void each_mad_is_checked(struct kunit *test)
{
	struct ib_mad_reg_req claim = {
		IB_MGMT_CLASS_PERF_MGMT, 1, .method_mask = { BIT(IB_MGMT_METHOD_SEND) },
	};
	struct rdma_ah_attr to = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ib.dlid = PEER };
	const struct mad_packet packet = {
		.mad.mad_hdr = { 1, IB_MGMT_CLASS_PERF_MGMT, 1, IB_MGMT_METHOD_SEND },
	};
	struct mad_adapter *adapter = mad_adapter_add(test);
	int labels = atomic_read(&policy.labels), received = 0;
	struct ib_mad_send_buf *buf;
	struct ib_mad_agent *agent;

	policy.running = SUSPECT;
	agent = ib_register_mad_agent(&adapter->ibdev, 1, IB_QPT_GSI, &claim, 0, ignore_end,
				      count_mad, &received, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, agent);
	buf = ib_create_send_mad(agent, 1, 0, false, IB_MGMT_MAD_HDR, 0, GFP_KERNEL, 1);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf);
	buf->ah = rdma_create_ah(agent->qp->pd, &to, RDMA_CREATE_AH_SLEEPABLE);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf->ah);

	for (int allowed = 0; allowed <= 1; allowed++) {
		policy.forbidden = allowed ? SECRET : IB_DEFAULT_PKEY_FULL;
		KUNIT_EXPECT_EQ(test, ib_post_send_mad(buf, NULL), allowed ? 0 : -EACCES);
		mad_adapter_receive(adapter, PEER, &packet, sizeof(packet.mad));
		KUNIT_EXPECT_EQ(test, kfifo_len(&adapter->wire), allowed);
		KUNIT_EXPECT_EQ(test, received, allowed);
	}
	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);
	ib_unregister_mad_agent(agent);
	KUNIT_EXPECT_EQ(test, atomic_read(&policy.labels), labels);
}

/* The MAD layer has no QP0, so the agent is made by hand. */
static void managing_a_subnet_needs_its_own_right(struct kunit *test)
{
	struct ib_mad_agent agent = {
		.device = &add_device(test, RDMA_CORE_PORT_IBA_IB)->ibdev,
		.port_num = 1,
		.qp = &(struct ib_qp){ .qp_type = IB_QPT_SMI },
	};

	KUNIT_ASSERT_EQ(test, ibc_security_add_agent(&agent), 0);
	KUNIT_EXPECT_EQ(test, ibc_security_check_mad(&agent, 0), 0);
	*(enum subject *)agent.security = SUSPECT;
	KUNIT_EXPECT_EQ(test, ibc_security_check_mad(&agent, 0), -EACCES);
	ibc_security_remove_agent(&agent);
	policy.running = SUSPECT;
	KUNIT_EXPECT_EQ(test, ibc_security_add_agent(&agent), -EACCES);
}

static int load_policy(struct kunit *test)
{
	policy.forbidden = SECRET;
	return 0;
}

static void stop_suspecting(struct kunit *test)
{
	policy.running = ANYONE;
}

static struct kunit_case security_cases[] = {
	KUNIT_CASE(a_qp_enters_only_allowed_partitions),
	KUNIT_CASE(roce_is_outside_the_policy),
	KUNIT_CASE(a_new_policy_stops_what_it_forbids),
	KUNIT_CASE(a_new_pkey_table_stops_what_it_moves),
	KUNIT_CASE(a_shared_qp_needs_the_rights_of_all),
	KUNIT_CASE(each_mad_is_checked),
	KUNIT_CASE(managing_a_subnet_needs_its_own_right),
	{}
};

static struct kunit_suite security_suite = {
	.name = "security",
	.init = load_policy,
	.exit = stop_suspecting,
	.test_cases = security_cases,
};

kunit_test_suite(security_suite);
