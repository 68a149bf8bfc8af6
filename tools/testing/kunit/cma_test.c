// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* rdma_cm's addresses, ports and states, which need no device. */

#include <kunit/test.h>
#include <linux/inet.h>

#include "cma/state.h"

static struct sockaddr *parse(struct kunit *test, const char *host, const char *port)
{
	struct sockaddr_storage *addr = kunit_kzalloc(test, sizeof(*addr), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, addr);
	KUNIT_ASSERT_EQ(test, inet_pton_with_scope(&init_net, AF_UNSPEC, host, port, addr), 0);
	return (struct sockaddr *)addr;
}

static void header_has_the_bytes_of_the_specification(struct kunit *test)
{
	static const u8 ipv4[36] = {
		0, 0x40, 0x12, 0x34, [16] = 192, 0, 2, 1, [32] = 192, 0, 2, 2
	};
	static const u8 ipv6[36] = { 0, 0x60, 0x12, 0x34, 0x20, [19] = 1, 0x20, [35] = 2 };
	struct sockaddr *own = parse(test, "192.0.2.1", "4660");
	struct sockaddr *peer = parse(test, "192.0.2.2", "7");
	struct sockaddr_ib ib = { .sib_family = AF_IB };
	union ib_gid from, to, expected = cma_addr_host(peer).gid;
	struct cma_header header;

	memset(&header, 0xee, sizeof(header));
	KUNIT_EXPECT_EQ(test, cma_header_write(&header, own, peer), 36);
	KUNIT_EXPECT_MEMEQ(test, &header, ipv4, sizeof(ipv4));
	KUNIT_EXPECT_EQ(test, cma_header_read(&header, &from, &to), AF_INET);
	KUNIT_EXPECT_MEMEQ(test, &to, &expected, sizeof(to));

	cma_header_write(&header, parse(test, "2000::1", "4660"), parse(test, "2000::2", "7"));
	KUNIT_EXPECT_MEMEQ(test, &header, ipv6, sizeof(ipv6));
	KUNIT_EXPECT_EQ(test, cma_header_read(&header, &from, &to), AF_INET6);
	KUNIT_EXPECT_EQ(test, cma_header_write(&header, (void *)&ib, (void *)&ib), 0);

	header.version = 1;
	KUNIT_EXPECT_EQ(test, cma_header_read(&header, &from, &to), AF_UNSPEC);
	header = (struct cma_header){ .ip_version = 0x50 };
	KUNIT_EXPECT_EQ(test, cma_header_read(&header, &from, &to), AF_UNSPEC);
}

static void service_id_chooses_the_port_space(struct kunit *test)
{
	static const struct {
		enum rdma_ucm_port_space ps;
		u64 sid, mask;
		u16 space, port;
	} cases[] = {
		{ RDMA_PS_IB, 0, 0, RDMA_PS_IB, 0 },
		{ RDMA_PS_UDP, 0x1060007, 0xffff, RDMA_PS_UDP, 7 },
		{ RDMA_PS_IB, 0x1060007, U64_MAX, RDMA_PS_TCP, 7 },
		{ RDMA_PS_IB, 0x1110007, RDMA_IB_IP_PS_MASK, RDMA_PS_UDP, 0 },
		{ RDMA_PS_TCP, 0x1110007, U64_MAX, 0, 7 },
		{ RDMA_PS_IB, 0x101060007, U64_MAX, 0, 7 },
		{ RDMA_PS_IPOIB, 0, 0, 0, 0 },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct sockaddr_ib ib = {
			.sib_family = AF_IB,
			.sib_sid = cpu_to_be64(cases[i].sid),
			.sib_sid_mask = cpu_to_be64(cases[i].mask),
		};

		KUNIT_EXPECT_EQ_MSG(test, cma_addr_space((void *)&ib, cases[i].ps), cases[i].space,
				    "case %d", i);
		KUNIT_EXPECT_EQ_MSG(test, cma_addr_port((void *)&ib), cases[i].port, "case %d", i);
	}
}

KUNIT_DEFINE_ACTION_WRAPPER(release_binding, cma_binding_release, struct cma_binding *);

static struct cma_binding *binding_of(struct kunit *test, const char *host, u16 port)
{
	struct cma_binding *binding = kunit_kzalloc(test, sizeof(*binding), GFP_KERNEL);
	struct sockaddr *addr = parse(test, host, NULL);

	KUNIT_ASSERT_NOT_NULL(test, binding);
	binding->key = (struct cma_port_key){ &init_net, RDMA_PS_TCP, port };
	binding->family = addr->sa_family;
	binding->host = cma_addr_host(addr);
	binding->one_family = addr->sa_family == AF_INET;
	RB_CLEAR_NODE(&binding->node);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, release_binding, binding), 0);
	return binding;
}

static void bindings_clash_both_ways(struct kunit *test)
{
	static const struct {
		const char *hosts[2];
		int error;
	} cases[] = {
		{ { "192.0.2.1", "192.0.2.2" }, 0 },
		{ { "192.0.2.1", "127.0.0.1" }, 0 },
		{ { "192.0.2.1", "192.0.2.1" }, -EADDRINUSE },
		{ { "192.0.2.1", "::ffff:192.0.2.1" }, -EADDRINUSE },
		{ { "192.0.2.1", "0.0.0.0" }, -EADDRNOTAVAIL },
		{ { "192.0.2.1", "::" }, -EADDRNOTAVAIL },
		{ { "fe80::1%5", "fe80::1%6" }, 0 },
		{ { "fe80::1%5", "fe80::1%5" }, -EADDRINUSE },
	};

	for (int i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		const char *const *hosts = cases[i / 2].hosts;
		struct cma_binding *first = binding_of(test, hosts[i % 2], 2000 + i);
		struct cma_binding *second = binding_of(test, hosts[!(i % 2)], 2000 + i);

		KUNIT_ASSERT_EQ(test, cma_binding_claim(first), 0);
		KUNIT_EXPECT_EQ_MSG(test, cma_binding_claim(second), cases[i / 2].error, "%d", i);
	}
}

static int claim_spare(struct kunit *test, u16 peer_port)
{
	struct cma_binding *binding = binding_of(test, "0.0.0.0", 0);

	binding->peer_port = peer_port;
	return cma_binding_claim(binding) ?: binding->key.port;
}

static void spare_ports_run_out_per_peer(struct kunit *test)
{
	u32 range = init_net.ipv4.ip_local_ports.range;

	init_net.ipv4.ip_local_ports.range = 5001 << 16 | 5000;
	KUNIT_EXPECT_EQ(test, claim_spare(test, 7) + claim_spare(test, 7), 5000 + 5001);
	KUNIT_EXPECT_EQ(test, claim_spare(test, 7), -EADDRNOTAVAIL);
	KUNIT_EXPECT_EQ(test, claim_spare(test, 0), -EADDRNOTAVAIL);
	KUNIT_EXPECT_EQ(test, claim_spare(test, 8) + claim_spare(test, 8), 5000 + 5001);
	init_net.ipv4.ip_local_ports.range = range;
}

static void every_state_can_end_and_none_comes_back(struct kunit *test)
{
	struct cma_id *id = kunit_kzalloc(test, sizeof(*id), GFP_KERNEL);
	unsigned long reached = CMA_IN(IDLE);

	KUNIT_ASSERT_NOT_NULL(test, id);
	mutex_init(&id->lock);
	guard(mutex)(&id->lock);
	for (int state = IBC_CM_IDLE; state <= IBC_CM_DESTROYING; state++) {
		for (int input = 0; input < CMA_INPUTS; input++) {
			bool stepped;

			id->state = state;
			stepped = cma_step(id, input);
			KUNIT_EXPECT_EQ(test, stepped, id->state != state);
			if (stepped)
				reached |= BIT(id->state);
			if (input == CMA_DESTROY || !(BIT(state) & CMA_ALIVE))
				KUNIT_EXPECT_EQ(test, stepped,
						input == CMA_DESTROY && state != IBC_CM_DESTROYING);
		}
	}
	KUNIT_EXPECT_EQ(test, reached, GENMASK(IBC_CM_DESTROYING, 0));
}

static struct kunit_case cma_cases[] = {
	KUNIT_CASE(header_has_the_bytes_of_the_specification),
	KUNIT_CASE(service_id_chooses_the_port_space),
	KUNIT_CASE(bindings_clash_both_ways),
	KUNIT_CASE(spare_ports_run_out_per_peer),
	KUNIT_CASE(every_state_can_end_and_none_comes_back),
	{}
};

static struct kunit_suite cma_suite = { .name = "cma", .test_cases = cma_cases };

kunit_test_suite(cma_suite);
