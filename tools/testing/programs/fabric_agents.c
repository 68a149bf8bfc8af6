// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QP0 and the nodes' agents, with no subnet manager but the test. It builds its own
 * fabric: softib0 and softib1 on ports 1 and 2 of leaf1, and host3 beyond spine1 and leaf2.
 */

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/ends.h"
#include "lib/subnet.h"

#define SELF	ALONG("")
#define LEAF	ALONG("\1")
#define PEER	ALONG("\1\2")
#define SPINE	ALONG("\1\3")
#define REMOTE	ALONG("\1\3\2\1")

enum { DOWN = 1, INIT, ARMED, ACTIVE };
enum { OWN_LID = 1, LEAF_LID = 9 };

static uint8_t data[64];

static void build(void)
{
	test_shell("softhca fabric down && softhca fabric up --fat-tree 4 -a host1 -a host2 >/dev/null");
	smp_open("softib0");
}

static int state_of(struct target to, int port)
{
	return port_info_field(to, port, PORT_STATE, 1) & 0xf;
}

static const char *description(struct target to)
{
	CHECK_EQ(smp_get(to, UMAD_SM_ATTR_NODE_DESC, 0, data), 0);
	return (const char *)data;
}

/* Just enough for the leaf and us to reach each other by LID. */
static void give_lids(void)
{
	CHECK_EQ(change_port_info(SELF, 1, PORT_LID, 2, OWN_LID), 0);
	CHECK_EQ(change_port_info(LEAF, 0, PORT_LID, 4, LEAF_LID << 16 | OWN_LID), 0);
	memset(data, 0xff, sizeof(data));
	data[OWN_LID] = 1;
	data[LEAF_LID] = 0;
	CHECK_EQ(smp_set(LEAF, UMAD_SM_ATTR_LINEAR_FT, 0, data), 0);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_SWITCH_INFO, 0, data), 0);
	put_field(data + 6, 2, LEAF_LID);
	CHECK_EQ(smp_set(LEAF, UMAD_SM_ATTR_SWITCH_INFO, 0, data), 0);
}

static uint32_t claim_methods(int fd, int class, uint64_t methods)
{
	struct umad_reg_attr attr = { class, 1, .method_mask = { methods } };
	uint32_t agent;

	CHECK_EQ(umad_register2(fd, &attr, &agent), 0);
	return agent;
}

static struct umad_smp *receive(int fd, void **umad, int ms)
{
	int size = sizeof(struct umad_smp);

	*umad = CHECK(umad_alloc(1, umad_size() + size));
	return umad_recv(fd, *umad, &size, ms) < 0 ? NULL : umad_get_mad(*umad);
}

TEST(directed_routes_reach_every_node_and_note_the_way_back)
{
	build();
	CHECK(!strcmp(description(SELF), "host1"));
	CHECK(!strcmp(description(LEAF), "leaf1"));
	CHECK(!strcmp(description(PEER), "host2"));
	CHECK(!strcmp(description(REMOTE), "host3"));
	CHECK_BYTES(smp_answer.return_path + 1, "\1\1\3\1", 4);
	CHECK_EQ(smp_answer.hop_ptr, 0);
	CHECK(be16toh(smp_answer.status) & UMAD_SMP_DIRECTION);
	CHECK_EQ(port_info_field(ALONG("\1\3\2"), 1, PORT_LOCAL_PORT, 1), 3);
}

TEST(the_longest_route_has_63_hops)
{
	char route[64] = "\1";

	build();
	for (int hop = 1; hop < 63; hop++)
		route[hop] = hop % 2 ? 3 : 1;
	CHECK(!strcmp(description(ALONG(route)), "leaf1"));
}

TEST(wrong_routes_are_refused_or_lost)
{
	struct umad_smp request;

	build();
	CHECK_EQ(smp_get(ALONG("\2"), UMAD_SM_ATTR_NODE_INFO, 0, data), -EINVAL);
	CHECK_EQ(smp_get(ALONG("\1\5"), UMAD_SM_ATTR_NODE_INFO, 0, data), NO_ANSWER);
	CHECK_EQ(smp_get(ALONG("\1\2\1"), UMAD_SM_ATTR_NODE_INFO, 0, data), NO_ANSWER);
	request = smp_request(LEAF, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0);
	request.hop_cnt = 64;
	CHECK_EQ(smp_exchange(&request, PERMISSIVE), -EINVAL);
	request.hop_cnt = 3;
	request.hop_ptr = 2;
	CHECK_EQ(smp_exchange(&request, PERMISSIVE), -EINVAL);
}

TEST(a_route_may_begin_by_lid)
{
	struct umad_smp request = smp_request(ALONG("\3\2"), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_DESC, 0);

	build();
	give_lids();
	CHECK(!strcmp(description(AT_LID(LEAF_LID)), "leaf1"));
	request.dr_slid = htobe16(OWN_LID);
	CHECK_EQ(smp_exchange(&request, LEAF_LID), 0);
	CHECK(!strcmp((char *)smp_answer.data, "leaf2"));
}

TEST(a_port_steps_from_init_to_active_and_no_other_way)
{
	const char *file = "/sys/class/infiniband/softib0/ports/1/state";

	build();
	CHECK_EQ(state_of(SELF, 1), INIT);
	CHECK_EQ(change_port_info(SELF, 1, PORT_STATE, 1, ACTIVE), INVALID_VALUE);
	CHECK_EQ(change_port_info(SELF, 1, PORT_STATE, 1, ARMED), 0);
	CHECK(!strcmp(first_word(file), "3:"));
	CHECK_EQ(change_port_info(SELF, 1, PORT_STATE, 1, ACTIVE), 0);
	CHECK(!strcmp(first_word(file), "4:"));
	CHECK_EQ(state_of(LEAF, 1), INIT);
	CHECK_EQ(change_port_info(SELF, 1, PORT_STATE, 1, INIT), INVALID_VALUE);
	CHECK_EQ(change_port_info(SELF, 1, PORT_STATE, 1, DOWN), 0);
	CHECK_EQ(state_of(SELF, 1), INIT);
	CHECK_EQ(state_of(ALONG("\1\3"), 3), DOWN);
}

TEST(a_wrong_value_changes_nothing)
{
	uint8_t before[64];

	build();
	CHECK_EQ(smp_get(REMOTE, UMAD_SM_ATTR_PORT_INFO, 0, before), 0);
	for (int fault = 0; fault < 4; fault++) {
		static const uint8_t faults[][2] = {
			{ PORT_SM_LID, 0xc0 }, { PORT_MTU, 0x60 }, { PORT_WIDTHS_ENABLED, 8 },
			{ PORT_CHECKS, 0x50 },
		};

		read_port_info(REMOTE, 1, data);
		put_field(data + PORT_LID, 2, 7);
		data[faults[fault][0]] = faults[fault][1];
		CHECK_EQ(smp_set(REMOTE, UMAD_SM_ATTR_PORT_INFO, 1, data), INVALID_VALUE);
		CHECK_BYTES(data, before, sizeof(before));
	}
}

TEST(modifiers_and_attributes_are_checked)
{
	build();
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_PORT_INFO, 5, data), INVALID_VALUE);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_LINEAR_FT, 767, data), 0);
	CHECK_EQ(data[63], 0xff);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_LINEAR_FT, 768, data), INVALID_VALUE);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_MCAST_FT, 128, data), INVALID_VALUE);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_MCAST_FT, 1 << 28, data), INVALID_VALUE);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_PKEY_TABLE, 1 << 16 | 1, data), INVALID_VALUE);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_SLVL_TABLE, 5 << 8, data), INVALID_VALUE);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_VL_ARB_TABLE, 2 << 16, data), INVALID_VALUE);
	CHECK_EQ(smp_get(REMOTE, UMAD_SM_ATTR_GUID_INFO, 1, data), INVALID_VALUE);
	CHECK_EQ(smp_get(REMOTE, UMAD_SM_ATTR_SWITCH_INFO, 0, data), UNSUPPORTED);
	CHECK_EQ(smp_set(REMOTE, UMAD_SM_ATTR_NODE_INFO, 0, data), UNSUPPORTED);
	CHECK_EQ(smp_get(REMOTE, UMAD_SM_ATTR_SM_INFO, 0, data), UNSUPPORTED);
	CHECK_EQ(smp_get(PEER, UMAD_SM_ATTR_SM_INFO, 0, data), UNSUPPORTED);
}

TEST(an_m_key_keeps_strangers_out_until_its_lease_ends)
{
	struct target owner = REMOTE;

	build();
	owner.mkey = 0x1234;
	CHECK_EQ(change_port_info(REMOTE, 1, PORT_MKEY, 8, owner.mkey), 0);
	CHECK_EQ(port_info_field(REMOTE, 1, PORT_MKEY, 8), owner.mkey);
	CHECK_EQ(change_port_info(REMOTE, 1, PORT_LID, 2, 5), NO_ANSWER);
	CHECK_EQ(port_info_field(owner, 1, PORT_MKEY_VIOLATIONS, 2), 4);

	CHECK_EQ(change_port_info(owner, 1, PORT_PROTECTION_LMC, 1, 0x40), 0);
	CHECK_EQ(port_info_field(REMOTE, 1, PORT_MKEY, 8), 0);
	CHECK_EQ(change_port_info(owner, 1, PORT_PROTECTION_LMC, 1, 0x80), 0);
	CHECK_EQ(smp_get(REMOTE, UMAD_SM_ATTR_NODE_INFO, 0, data), NO_ANSWER);

	CHECK_EQ(change_port_info(owner, 1, PORT_MKEY_LEASE, 2, 1), 0);
	smp_get(REMOTE, UMAD_SM_ATTR_NODE_INFO, 0, data);
	CHECK_EQ(port_info_field(REMOTE, 1, PORT_MKEY, 8), owner.mkey);
}

TEST(sm_info_goes_to_a_program_and_back)
{
	int fd;
	uint32_t agent;
	void *umad;

	build();
	for (int own = 0; own <= 1; own++) {
		fd = umad_open_port(own ? "softib0" : "softib1", 1);
		agent = claim_methods(fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1 << UMAD_METHOD_GET);
		if (!fork()) {
			struct umad_smp *smp = CHECK(receive(fd, &umad, 60000));

			smp->method = UMAD_METHOD_GET_RESP;
			smp->status = htobe16(UMAD_SMP_DIRECTION);
			smp->data[0] = 0x70 + smp->hop_ptr;
			_exit(umad_send(fd, agent, umad, sizeof(*smp), 0, 0));
		}
		CHECK_EQ(smp_get(own ? SELF : PEER, UMAD_SM_ATTR_SM_INFO, 0, data), 0);
		CHECK_EQ(data[0], own ? 0x71 : 0x73);
	}
}

TEST(a_trap_is_repeated_until_it_is_repressed)
{
	struct umad_smp *trap;
	uint32_t agent;
	void *umad;
	__be64 tid;
	int fd;

	build();
	give_lids();
	fd = umad_open_port("softib0", 1);
	agent = claim_methods(fd, UMAD_CLASS_SUBN_LID_ROUTED, 1 << UMAD_METHOD_TRAP);
	test_shell("softhca fabric pull leaf1:4");
	trap = CHECK(receive(fd, &umad, 60000));
	CHECK_EQ(get_field(trap->data + 4, 2), 128);
	CHECK_EQ(get_field(trap->data + 10, 2), LEAF_LID);
	tid = trap->tid;

	trap = CHECK(receive(fd, &umad, 60000));
	CHECK(trap->tid == tid);
	trap->method = UMAD_METHOD_TRAP_REPRESS;
	CHECK_EQ(umad_send(fd, agent, umad, sizeof(*trap), 0, 0), 0);
	CHECK_EQ(smp_get(LEAF, UMAD_SM_ATTR_SWITCH_INFO, 0, data), 0);
	CHECK(data[11] & 4);
	while (receive(fd, &umad, 1))
		;
	CHECK(!receive(fd, &umad, 1200));

	CHECK_EQ(smp_set(LEAF, UMAD_SM_ATTR_SWITCH_INFO, 0, data), 0);
	CHECK(!(data[11] & 4));
}

static bool says_it_has_a_manager(void)
{
	return port_info_field(SELF, 1, PORT_CAPABILITIES, 4) & 2;
}

TEST(issm_has_one_holder_at_a_time)
{
	char path[64];
	int fd, status;

	build();
	CHECK_EQ(umad_get_issm_path("softib0", 1, path, sizeof(path)), 0);
	CHECK(!says_it_has_a_manager());
	fd = open(path, O_RDWR);
	CHECK(says_it_has_a_manager());
	CHECK_ERRNO(open(path, O_RDWR | O_NONBLOCK), EAGAIN);

	if (!fork())
		_exit(close(fd) || open(path, O_RDWR) < 0);
	usleep(100000);
	CHECK_EQ(waitpid(-1, &status, WNOHANG), 0);
	close(fd);
	CHECK(wait(&status) > 0 && !status);
	CHECK(!says_it_has_a_manager());

	/* The stock core's removal waits for the files. */
	if (strcmp(test_arg(0), "ours"))
		return;
	fd = open(path, O_RDWR);
	if (!fork())
		_exit(open(path, O_RDWR) >= 0);
	test_shell("softhca fabric detach softib0");
	CHECK(wait(&status) > 0 && !status);
}

TEST(subnet_classes_belong_to_qp0)
{
	struct umad_reg_attr attr = { UMAD_CLASS_SUBN_LID_ROUTED, 1, .method_mask = { 2 } };
	uint32_t agent;
	int fd;

	build();
	fd = umad_open_port("softib0", 1);
	CHECK_EQ(umad_register2(fd, &attr, &agent), 0);
	CHECK_EQ(umad_register2(fd, &attr, &agent), EINVAL);
	attr.method_mask[0] = 4;
	attr.rmpp_version = 1;
	CHECK_EQ(umad_register2(fd, &attr, &agent), EINVAL);
}
