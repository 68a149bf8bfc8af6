// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: rdma_netlink DEVICE
 *
 * NETLINK_RDMA requests that the rdma command would not send. The device must be
 * of type rxe, on an interface named solo.
 */

#include <linux/netlink.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/verbs.h"

#define NOBODY 65534

struct message {
	struct nlmsghdr header;
	char attributes[4096];
};

static struct message request, answer;

static void begin(int command)
{
	request = (struct message){
		.header.nlmsg_len = NLMSG_HDRLEN,
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK,
	};
}

static void put(int type, const void *data, size_t length)
{
	struct nlattr *attr = (void *)&request + request.header.nlmsg_len;

	*attr = (struct nlattr){ .nla_len = NLA_HDRLEN + length, .nla_type = type };
	memcpy(attr + 1, data, length);
	request.header.nlmsg_len += NLA_ALIGN(attr->nla_len);
}

static void put_u32(int type, uint32_t value)
{
	put(type, &value, sizeof(value));
}

static void put_string(int type, const char *text)
{
	put(type, text, strlen(text) + 1);
}

static uint32_t device_index(void)
{
	static int index = -1;

	if (index < 0)
		index = ibv_get_device_index(open_device(test_arg(0))->device);
	CHECK(index >= 0);
	return index;
}

static void begin_on_device(int command)
{
	begin(command);
	put_u32(RDMA_NLDEV_ATTR_DEV_INDEX, device_index());
}

static void begin_new_link(const char *name, const char *type, const char *interface)
{
	begin(RDMA_NLDEV_CMD_NEWLINK);
	put_string(RDMA_NLDEV_ATTR_DEV_NAME, name);
	put_string(RDMA_NLDEV_ATTR_LINK_TYPE, type);
	put_string(RDMA_NLDEV_ATTR_NDEV_NAME, interface);
}

/* Returns the errno that ends the exchange, and keeps the last answer before it. */
static int exchange(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	struct message got;

	CHECK_EQ(send(fd, &request, request.header.nlmsg_len, 0), request.header.nlmsg_len);
	answer.header.nlmsg_len = 0;
	for (;;) {
		ssize_t left = recv(fd, &got, sizeof(got), 0);

		CHECK(left > 0);
		for (struct nlmsghdr *header = &got.header; NLMSG_OK(header, left);
		     header = NLMSG_NEXT(header, left)) {
			if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE) {
				close(fd);
				return -*(int *)NLMSG_DATA(header);
			}
			memcpy(&answer, header, header->nlmsg_len);
		}
	}
}

static const void *answered(int type)
{
	for (size_t at = NLMSG_HDRLEN; at < answer.header.nlmsg_len;) {
		const struct nlattr *attr = (void *)&answer + at;

		if (attr->nla_type == type)
			return attr + 1;
		at += NLA_ALIGN(attr->nla_len);
	}
	FAIL("the answer has no attribute %d", type);
}

static uint64_t answered_number(int type, size_t size)
{
	uint64_t wide;

	if (size == sizeof(uint32_t))
		return *(const uint32_t *)answered(type);
	memcpy(&wide, answered(type), sizeof(wide));
	return wide;
}

TEST(chardev_names_the_node_and_its_driver)
{
	struct stat node;
	char path[64];

	begin_on_device(RDMA_NLDEV_CMD_GET_CHARDEV);
	put_string(RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	CHECK_EQ(exchange(), 0);
	snprintf(path, sizeof(path), "/dev/infiniband/%s",
		 (const char *)answered(RDMA_NLDEV_ATTR_CHARDEV_NAME));
	CHECK_EQ(stat(path, &node), 0);
	CHECK_EQ(answered_number(RDMA_NLDEV_ATTR_CHARDEV, 8), node.st_rdev);
	CHECK_EQ(answered_number(RDMA_NLDEV_ATTR_CHARDEV_ABI, 8), 2);
	CHECK_EQ(answered_number(RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, 4), RDMA_DRIVER_RXE);

	put_u32(RDMA_NLDEV_ATTR_PORT_INDEX, 1);
	CHECK_EQ(exchange(), EINVAL);
}

TEST(chardev_loads_the_module_of_a_type)
{
	test_shell("modprobe -r ib_umad");
	begin_on_device(RDMA_NLDEV_CMD_GET_CHARDEV);
	put_string(RDMA_NLDEV_ATTR_CHARDEV_TYPE, "umad");
	put_u32(RDMA_NLDEV_ATTR_PORT_INDEX, 1);
	CHECK_EQ(exchange(), 0);
	CHECK(!strcmp(answered(RDMA_NLDEV_ATTR_CHARDEV_NAME), "umad0"));
	CHECK_EQ(answered_number(RDMA_NLDEV_ATTR_CHARDEV_ABI, 8), 5);

	begin_on_device(RDMA_NLDEV_CMD_GET_CHARDEV);
	CHECK_EQ(exchange(), EINVAL);
	put_string(RDMA_NLDEV_ATTR_CHARDEV_TYPE, "nonesuch");
	CHECK_EQ(exchange(), EOPNOTSUPP);
}

TEST(ports_can_be_dumped)
{
	begin_on_device(RDMA_NLDEV_CMD_PORT_GET);
	request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	CHECK_EQ(exchange(), 0);
	CHECK_EQ(answered_number(RDMA_NLDEV_ATTR_PORT_INDEX, 4), 1);
	CHECK(!strcmp(answered(RDMA_NLDEV_ATTR_NDEV_NAME), "solo"));

	request.header.nlmsg_len = NLMSG_HDRLEN;
	CHECK_EQ(exchange(), EINVAL);
}

TEST(what_a_request_names_must_exist)
{
	static const uint32_t wrong_ports[] = { 0, 2, UINT32_MAX };
	static const int commands[] = {
		RDMA_NLDEV_CMD_GET, RDMA_NLDEV_CMD_SET, RDMA_NLDEV_CMD_DELLINK,
		RDMA_NLDEV_CMD_PORT_GET, RDMA_NLDEV_CMD_STAT_GET, RDMA_NLDEV_CMD_GET_CHARDEV,
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		begin(commands[i]);
		CHECK_EQ(exchange(), EINVAL);
		put_u32(RDMA_NLDEV_ATTR_PORT_INDEX, 1);
		CHECK_EQ(exchange(), EINVAL);
		/* The index before the device's belongs to one that was deleted. */
		for (int offset = -1; offset <= 1; offset += 2) {
			put_u32(RDMA_NLDEV_ATTR_DEV_INDEX, device_index() + offset);
			CHECK_EQ(exchange(), EINVAL);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong_ports); i++) {
		begin_on_device(RDMA_NLDEV_CMD_PORT_GET);
		put_u32(RDMA_NLDEV_ATTR_PORT_INDEX, wrong_ports[i]);
		CHECK_EQ(exchange(), EINVAL);
	}
	begin_new_link("new", "rxe", "nonesuch");
	CHECK_EQ(exchange(), ENODEV);
	begin_new_link("new", "nonesuch", "solo");
	CHECK_EQ(exchange(), EINVAL);
}

TEST(malformed_attributes_are_refused)
{
	char long_name[65] = {};

	begin(RDMA_NLDEV_CMD_GET);
	put(RDMA_NLDEV_ATTR_DEV_INDEX, &(uint32_t){ device_index() }, 2);
	CHECK_EQ(exchange(), EINVAL);

	begin_on_device(RDMA_NLDEV_CMD_SET);
	put(RDMA_NLDEV_ATTR_DEV_NAME, "open", 4);
	CHECK_EQ(exchange(), EINVAL);

	begin_on_device(RDMA_NLDEV_CMD_SET);
	put_string(RDMA_NLDEV_ATTR_DEV_NAME, memset(long_name, 'x', 64));
	CHECK_EQ(exchange(), EINVAL);

	begin_on_device(RDMA_NLDEV_CMD_GET);
	put_u32(RDMA_NLDEV_ATTR_MAX + 1000, 0);
	CHECK_EQ(exchange(), 0);
}

TEST(names_that_are_no_word_are_refused)
{
	static const char *const names[] = { "", ".", "..", "a/b", "a b", "a\n", "rxe%d", "%s" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		begin_new_link(names[i], "rxe", "lo");
		CHECK_EQ(exchange(), EINVAL);
		begin_on_device(RDMA_NLDEV_CMD_SET);
		put_string(RDMA_NLDEV_ATTR_DEV_NAME, names[i]);
		CHECK_EQ(exchange(), EINVAL);
	}
}

TEST(unknown_commands_are_refused)
{
	begin(1023);
	CHECK_EQ(exchange(), EINVAL);
	request.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_IWCM, RDMA_NLDEV_CMD_SYS_GET);
	CHECK_EQ(exchange(), EINVAL);
	begin_on_device(RDMA_NLDEV_CMD_STAT_SET);
	CHECK_EQ(exchange(), EOPNOTSUPP);
}

static void check_read_only(void)
{
	begin_on_device(RDMA_NLDEV_CMD_GET);
	CHECK_EQ(exchange(), 0);
	begin_on_device(RDMA_NLDEV_CMD_DELLINK);
	CHECK_EQ(exchange(), EPERM);
	begin_on_device(RDMA_NLDEV_CMD_SET);
	put_string(RDMA_NLDEV_ATTR_DEV_NAME, "mine");
	CHECK_EQ(exchange(), EPERM);
	begin_new_link("mine", "rxe", "lo");
	CHECK_EQ(exchange(), EPERM);
	begin(RDMA_NLDEV_CMD_SYS_SET);
	put(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, "\1", 1);
	CHECK_EQ(exchange(), EPERM);
}

TEST(an_ordinary_user_may_only_look)
{
	CHECK_EQ(setuid(NOBODY), 0);
	check_read_only();
}

TEST(root_of_a_user_namespace_may_only_look)
{
	CHECK_EQ(unshare(CLONE_NEWUSER | CLONE_NEWNET), 0);
	check_read_only();
}
