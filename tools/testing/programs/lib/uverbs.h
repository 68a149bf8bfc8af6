/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Commands of /dev/infiniband/uverbsN without a library. Each returns 0 or an errno. */
#ifndef TEST_UVERBS_H
#define TEST_UVERBS_H

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "harness.h"

#define ADDRESS(pointer) ((uint64_t)(uintptr_t)(pointer))

static inline int write_message(int fd, const void *headers, size_t header_size, const void *body,
				size_t size)
{
	uint8_t message[header_size + size];

	memcpy(mempcpy(message, headers, header_size), body, size);
	return write(fd, message, sizeof(message)) == (ssize_t)sizeof(message) ? 0 : errno;
}

/* The body of a command that has a response begins with the response's address. */
static inline int write_plain(int fd, uint32_t command, const void *body, size_t size, size_t room)
{
	struct ib_uverbs_cmd_hdr header = { command, (sizeof(header) + size) / 4, room / 4 };

	return write_message(fd, &header, sizeof(header), body, size);
}

struct extended_headers {
	struct ib_uverbs_cmd_hdr first;
	struct ib_uverbs_ex_cmd_hdr second;
};

/* The driver's response follows the core's. */
static inline int write_extended(int fd, uint32_t command, const void *body, size_t size,
				 void *response, size_t room, size_t driver_room)
{
	struct extended_headers headers = {
		{ command | IB_USER_VERBS_CMD_FLAG_EXTENDED, size / 8, room / 8 },
		{ .response = ADDRESS(response), .provider_out_words = driver_room / 8 },
	};

	return write_message(fd, &headers, sizeof(headers), body, size);
}

#define ATTRIBUTE(id, length, value) ((struct ib_uverbs_attr){			\
	.attr_id = UVERBS_ATTR_##id, .len = (length), .data = (value),		\
	.flags = UVERBS_ATTR_F_MANDATORY,					\
})
#define NUMBER(id, value)	ATTRIBUTE(id, 8, value)
/* Little-endian, like the guests. */
#define WORD(id, value)		ATTRIBUTE(id, 4, value)
#define HANDLE(id, value)	ATTRIBUTE(id, 0, value)
#define BUFFER(id, pointer)	ATTRIBUTE(id, sizeof(*(pointer)), ADDRESS(pointer))

/* @attrs gets what the kernel wrote to the attributes. */
static inline int call_method(int fd, uint32_t driver, uint16_t object, uint16_t method,
			      struct ib_uverbs_attr *attrs, size_t count)
{
	struct {
		struct ib_uverbs_ioctl_hdr header;
		struct ib_uverbs_attr room[16];
	} message;
	size_t size = count * sizeof(*attrs);
	int result;

	message.header = (struct ib_uverbs_ioctl_hdr){
		.length = sizeof(message.header) + size,
		.object_id = object,
		.method_id = method,
		.num_attrs = count,
		.driver_id = driver,
	};
	memcpy(message.room, attrs, size);
	result = ioctl(fd, RDMA_VERBS_IOCTL, &message) ? errno : 0;
	memcpy(attrs, message.room, size);
	return result;
}

#endif
