/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ib_umad without a library, for 64 and 32 bits. Any failure fails the test. */
#ifndef TEST_UMAD_H
#define TEST_UMAD_H

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ends.h"

#define VENDOR		0x30
#define OUI		0x0a0b0c
#define GET		0x01
#define SET		0x02
#define SEND		0x03
#define GET_RESP	0x81
/* A timeout that no test waits for. */
#define LONG_MS		60000

enum { RMPP_DATA = 1, RMPP_ACK };
enum { RMPP_ACTIVE = 1, RMPP_FIRST = 2, RMPP_LAST = 4 };

/* A vendor MAD behind the long header. */
struct message {
	struct ib_user_mad_hdr hdr;
	__u8 base_version, mgmt_class, class_version, method;
	__be16 status, class_specific;
	__be32 tid_high, tid;
	__be16 attr_id, reserved;
	__be32 attr_mod;
	__u8 rmpp_version, rmpp_type, rmpp_flags, rmpp_status;
	__be32 segment, length;
	__u8 padding, oui[3];
	__u8 data[216];
};

#define HEADER	sizeof(struct ib_user_mad_hdr)
#define HEADERS	offsetof(struct message, data)

static inline int node_number(enum end end)
{
	for (int number = 0; number < 64; number++) {
		char path[64];

		sprintf(path, "/sys/class/infiniband_mad/umad%d/ibdev", number);
		if (!strcmp(first_word(path), end_device(end)))
			return number;
	}
	FAIL("%s has no node", end_device(end));
}

static inline int open_end(enum end end)
{
	int fd, before = enter_namespace_of(end_device(end));
	char path[32];

	sprintf(path, "/dev/infiniband/umad%d", node_number(end));
	fd = open(path, O_RDWR | O_NONBLOCK);
	CHECK(fd >= 0);
	leave_namespace(before);
	return fd;
}

static inline struct ib_user_mad_reg_req2 vendor_claim(__u64 methods, int rmpp_version)
{
	return (struct ib_user_mad_reg_req2){
		.id = 99,
		.qpn = 1,
		.mgmt_class = VENDOR,
		.mgmt_class_version = 1,
		.method_mask = { methods },
		.oui = OUI,
		.rmpp_version = rmpp_version,
	};
}

/* The new agent's id, or -1. */
static inline int claim(int fd, struct ib_user_mad_reg_req2 request)
{
	return ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request) ?: (int)request.id;
}

/* A file with one agent, whose id is 0. */
static inline int open_agent(enum end end, __u64 methods, int rmpp_version)
{
	int fd = open_end(end);

	CHECK_EQ(claim(fd, vendor_claim(methods, rmpp_version)), 0);
	return fd;
}

/* Agent 0's message from the near end to the far one, with room for @size bytes. */
static inline struct message *new_message(__u8 method, __u32 tid, int timeout_ms, size_t size)
{
	struct message *message = CHECK(calloc(1, sizeof(*message) + size));

	*message = (struct message){
		.hdr = {
			.timeout_ms = timeout_ms,
			.qpn = htobe32(1),
			.lid = htobe16(end_lid(FAR)),
			.grh_present = 1,
			.gid_index = end_gid_index(NEAR),
			.hop_limit = 64,
		},
		.base_version = 1,
		.mgmt_class = VENDOR,
		.class_version = 1,
		.method = method,
		.tid = htobe32(tid),
		.oui = { 0x0a, 0x0b, 0x0c },
	};
	end_gid(FAR, message->hdr.gid);
	for (size_t i = 0; i < size; i++)
		((__u8 *)message)[HEADERS + i] = random();
	return message;
}

static inline void put(int fd, const struct message *message, size_t size)
{
	CHECK_EQ(write(fd, message, HEADERS + size), HEADERS + size);
}

static inline bool readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

/* The next message, which must have @size bytes in all. */
static inline struct message *get_sized(int fd, size_t size)
{
	struct message *message = CHECK(calloc(1, sizeof(*message) + size));

	CHECK(readable(fd, LONG_MS));
	CHECK_EQ(read(fd, message, sizeof(*message) + size), size);
	return message;
}

static inline struct message *get(int fd)
{
	struct message *message = get_sized(fd, sizeof(*message));

	CHECK_EQ(message->hdr.status, 0);
	return message;
}

/* The next message, which must be a request that has timed out. */
static inline struct message *get_timeout(int fd)
{
	struct message *message = get_sized(fd, HEADER + 24);

	CHECK_EQ(message->hdr.status, ETIMEDOUT);
	return message;
}

/* Sends a received message back as its own reply. */
static inline void echo(int fd, struct message *message, size_t size)
{
	message->method = GET_RESP;
	put(fd, message, size);
}

/*
 * Once the far core has refused a Get that nobody serves, all before it have
 * arrived, and cannot stray into the next test.
 */
static inline void round_trip(void)
{
	struct message *request = new_message(GET, 1, 500, 0);
	int fd = open_agent(NEAR, 0, 0);

	request->class_version = 77;
	request->hdr.retries = 100;
	put(fd, request, 0);
	CHECK_EQ(be16toh(get(fd)->status), 0x000c);
	close(fd);
}

#endif
