// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the fabric's netlink family refuses, which the command never sends. */

#include <linux/genetlink.h>
#include <rdma/softhca-fabric.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/harness.h"

#define ATTR(name) SOFTHCA_FABRIC_##name

static struct {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[4000];
} message;
static int fd, family = GENL_ID_CTRL;

static void begin(int command)
{
	memset(&message, 0, sizeof(message));
	message.header = (struct nlmsghdr){ NLMSG_LENGTH(GENL_HDRLEN), family, NLM_F_REQUEST, 0, 0 };
	message.generic.cmd = command;
}

/* Of two of one type, the later counts. */
static void put(int type, const void *value, size_t size)
{
	struct nlattr *attribute = (void *)&message + message.header.nlmsg_len;

	*attribute = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(attribute + 1, value, size);
	message.header.nlmsg_len += NLA_ALIGN(attribute->nla_len);
}

#define PUT(name, bits, value)	put(ATTR(name), (uint##bits##_t[]) { value }, bits / 8)
#define PUT_TEXT(name, text)	put(ATTR(name), text, strlen(text) + 1)

static void exchange(void)
{
	CHECK(send(fd, &message, message.header.nlmsg_len, 0) > 0);
	CHECK(recv(fd, &message, sizeof(message), 0) > 0);
}

static int outcome(void)
{
	message.header.nlmsg_flags |= NLM_F_ACK;
	exchange();
	return -((struct nlmsgerr *)&message.generic)->error;
}

static void start(void)
{
	struct nlattr *attribute = (void *)message.attributes;

	test_shell("softhca fabric down && softhca fabric up --star 2 -a none >/dev/null");
	fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	begin(CTRL_CMD_GETFAMILY);
	put(CTRL_ATTR_FAMILY_NAME, SOFTHCA_FABRIC_FAMILY, sizeof(SOFTHCA_FABRIC_FAMILY));
	exchange();
	while (attribute->nla_type != CTRL_ATTR_FAMILY_ID)
		attribute = (void *)attribute + NLA_ALIGN(CHECK(attribute->nla_len));
	family = *(uint16_t *)(attribute + 1);
}

static void begin_node(uint32_t index)
{
	begin(SOFTHCA_FABRIC_ADD_NODE);
	PUT(NODE, 32, index);
	PUT(TYPE, 8, SOFTHCA_NODE_ADAPTER);
	PUT_TEXT(NAME, "name");
	PUT_TEXT(DESCRIPTION, "");
	PUT(GUID, 64, 1);
	PUT(SYSTEM_GUID, 64, 0);
	PUT(VENDOR_ID, 32, 0);
	PUT(DEVICE_ID, 16, 0);
	PUT(PORT_COUNT, 8, 1);
	PUT(PORT_GUIDS, 64, 2);
}

static void begin_on_port(int command, uint32_t node, uint8_t port)
{
	begin(command);
	PUT(NODE, 32, node);
	PUT(PORT, 8, port);
}

static void begin_cable(void)
{
	begin_on_port(SOFTHCA_FABRIC_PLUG, 0, 1);
	PUT(PEER_NODE, 32, 1);
	PUT(PEER_PORT, 8, 1);
	PUT(LANES, 8, 4);
	PUT(SPEED, 8, SOFTHCA_SPEED_QDR);
}

#define REFUSED(beginning, change, error) do {	\
	beginning;				\
	change;					\
	CHECK_EQ(outcome(), error);		\
} while (0)

TEST(a_node_is_checked)
{
	char too_long[SOFTHCA_FABRIC_MAX_TEXT + 2] = {};

	start();
	memset(too_long, 'x', SOFTHCA_FABRIC_MAX_TEXT + 1);
	REFUSED(begin_node(9), PUT(NODE, 32, 0), EEXIST);
	REFUSED(begin_node(9), PUT(NODE, 32, SOFTHCA_FABRIC_MAX_NODES), ERANGE);
	REFUSED(begin_node(9), PUT(TYPE, 8, 4), ERANGE);
	REFUSED(begin_node(9), PUT(PORT_COUNT, 8, 0), ERANGE);
	REFUSED(begin_node(9), PUT(PORT_COUNT, 8, 2), EINVAL);
	REFUSED(begin_node(9), PUT(GUID, 64, 0), EINVAL);
	REFUSED(begin_node(9), PUT(PORT_GUIDS, 64, 0), EINVAL);
	REFUSED(begin_node(9), PUT(VENDOR_ID, 32, 1 << 24), EINVAL);
	REFUSED(begin_node(9), PUT_TEXT(NAME, too_long), EINVAL);
	REFUSED(begin_node(9), PUT(LOSS, 32, 0), EINVAL);
	REFUSED(begin(SOFTHCA_FABRIC_ADD_NODE), PUT(NODE, 32, 9), EINVAL);
	begin_node(SOFTHCA_FABRIC_MAX_NODES - 1);
	CHECK_EQ(outcome(), 0);
	test_shell("softhca fabric show | grep -q ' name$'");
}

TEST(cables_and_faults_are_checked)
{
	start();
	REFUSED(begin_cable(), PUT(PEER_NODE, 32, 0), EINVAL);
	REFUSED(begin_cable(), PUT(PEER_NODE, 32, 9), ENOENT);
	REFUSED(begin_cable(), PUT(PEER_PORT, 8, 2), ENOENT);
	REFUSED(begin_cable(), PUT(PORT, 8, 0), ERANGE);
	REFUSED(begin_cable(), PUT(LANES, 8, 3), EINVAL);
	REFUSED(begin_cable(), PUT(SPEED, 8, SOFTHCA_SPEEDS), ERANGE);
	REFUSED(begin_cable(), PUT(LANES, 8, 12), EBUSY);
	REFUSED(begin_on_port(SOFTHCA_FABRIC_PLUG, 0, 1), PUT(PEER_NODE, 32, 1), EINVAL);
	REFUSED(begin_on_port(SOFTHCA_FABRIC_INJECT, 0, 1), PUT(LOSS, 32, 1000001), EINVAL);
	REFUSED(begin_on_port(SOFTHCA_FABRIC_INJECT, 0, 1), PUT(COUNTER, 8, 0), EINVAL);
	REFUSED(begin_on_port(SOFTHCA_FABRIC_INJECT, 0, 1), PUT(COUNTER, 8, 13), ERANGE);
	REFUSED((begin(SOFTHCA_FABRIC_ATTACH), PUT(NODE, 32, 0)), PUT_TEXT(DEVICE, "a%s"), EINVAL);
	REFUSED((begin(SOFTHCA_FABRIC_ATTACH), PUT(NODE, 32, 0)), PUT_TEXT(DEVICE, ".."), EINVAL);
}

TEST(only_root_changes_anything)
{
	start();
	CHECK_EQ(setuid(65534), 0);
	for (int command = SOFTHCA_FABRIC_ADD_NODE; command <= SOFTHCA_FABRIC_DESTROY; command++)
		REFUSED(begin(command), PUT(NODE, 32, 0), EPERM);
}
