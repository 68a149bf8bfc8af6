// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where our ib_umad has rules of its own. The last test removes the near adapter. */

#include <pthread.h>

#include "lib/umad.h"

#define MAX_DATA (16 << 20)

static long dropped(enum end end, const char *reason)
{
	char path[80];

	sprintf(path, "/sys/class/infiniband_mad/umad%d/drops/%s", node_number(end), reason);
	CHECK(*first_word(path));
	return atol(first_word(path));
}

TEST(drops_are_counted)
{
	long malformed = dropped(FAR, "malformed"), unmatched = dropped(FAR, "unmatched");
	struct message *message = new_message(SEND, 1, 0, 0);
	int near = open_agent(NEAR, 0, 0);

	put(near, message, 0);
	message->base_version = 2;
	message->tid = htobe32(2);
	put(near, message, 0);
	round_trip();
	CHECK_EQ(dropped(FAR, "malformed"), malformed + 1);
	CHECK(dropped(FAR, "unmatched") >= unmatched + 2);
}

TEST(addresses_must_exist)
{
	struct message *message = new_message(SEND, 1, 0, 0);
	int near = open_agent(NEAR, 0, 0);

	message->hdr.pkey_index = 0xffff;
	CHECK_ERRNO(write(near, message, HEADERS), EINVAL);
	message->hdr.pkey_index = 0;
	message->hdr.gid_index = 255;
	CHECK_EQ(write(near, message, HEADERS), -1);
	round_trip();
}

TEST(rmpp_to_nobody_is_refused_at_once)
{
	struct message *request = new_message(SET, 1, LONG_MS, 1000);
	int near = open_agent(NEAR, 0, 1);

	request->rmpp_flags = RMPP_ACTIVE;
	put(near, request, 1000);
	CHECK_EQ(be16toh(get(near)->status), 0x000c);
}

/* Its acknowledgments have the method Get, which this server has not claimed. */
TEST(a_set_can_have_a_long_reply)
{
	int near = open_agent(NEAR, 0, 1), far = open_agent(FAR, 1 << SET, 1);
	struct message *reply = new_message(SET, 1, LONG_MS, 1000);

	put(near, reply, 0);
	memcpy(reply, get(far), HEADERS);
	reply->rmpp_flags = RMPP_ACTIVE;
	echo(far, reply, 1000);
	CHECK_BYTES(get_sized(near, HEADERS + 1000)->oui, reply->oui, 3 + 1000);
}

TEST(pending_sends_are_bounded)
{
	struct message *message = CHECK(realloc(new_message(SEND, 1, LONG_MS, 0),
						HEADERS + MAX_DATA + 1));
	int near = open_agent(NEAR, 0, 1);

	message->rmpp_flags = RMPP_ACTIVE;
	message->hdr.retries = 100;
	CHECK_ERRNO(write(near, message, HEADERS + MAX_DATA + 1), EMSGSIZE);
	put(near, message, MAX_DATA);
	message->tid = htobe32(2);
	put(near, message, MAX_DATA - 4096 - 40);

	/* One more fits, and keeps its place until its notice has been read. */
	message = new_message(SEND, 3, 1, 0);
	put(near, message, 0);
	CHECK(readable(near, LONG_MS));
	CHECK_ERRNO(write(near, message, HEADERS), ENOBUFS);
	get_timeout(near);
	put(near, message, 0);
	round_trip();
}

static void *read_until_removed(void *fd)
{
	struct message message;

	CHECK_ERRNO(read((intptr_t)fd, &message, sizeof(message)), EIO);
	return NULL;
}

static void *write_until_removed(void *unused)
{
	struct message *message = new_message(SEND, 0, 0, 1000);
	int fd = open_agent(NEAR, 0, 1);

	message->rmpp_flags = RMPP_ACTIVE;
	for (__u32 tid = 1; write(fd, message, HEADERS + 1000) > 0 || errno != EIO; tid++) {
		message->tid = htobe32(tid);
		usleep(1000);
	}
	return NULL;
}

TEST(removal_cuts_open_files_loose)
{
	int near = open_agent(NEAR, 0, 0), idle = open_end(NEAR);
	struct message *request = new_message(GET, 1, LONG_MS, 0);
	int far = open_agent(FAR, 1 << GET | 1 << SEND, 1);
	struct pollfd state = { .fd = near, .events = POLLIN | POLLOUT };
	struct ib_user_mad_reg_req old = { .qpn = 1 };
	pthread_t reader, writer;

	CHECK_EQ(fcntl(idle, F_SETFL, 0), 0);
	CHECK_EQ(pthread_create(&reader, NULL, read_until_removed, (void *)(intptr_t)idle), 0);
	put(near, request, 0);
	get(far);
	CHECK_EQ(pthread_create(&writer, NULL, write_until_removed, NULL), 0);
	get_sized(far, HEADERS + 1000);

	test_shell("rdma link delete %s", end_device(NEAR));
	pthread_join(reader, NULL);
	pthread_join(writer, NULL);
	CHECK_EQ(poll(&state, 1, 0), 1);
	CHECK_EQ(state.revents, POLLERR);
	CHECK_ERRNO(read(near, request, sizeof(*request)), EIO);
	CHECK_ERRNO(write(near, request, sizeof(*request)), EIO);
	CHECK_ERRNO(claim(near, vendor_claim(0, 0)), EPIPE);
	CHECK_ERRNO(ioctl(near, IB_USER_MAD_REGISTER_AGENT2, NULL), EPIPE);
	CHECK_ERRNO(ioctl(near, IB_USER_MAD_REGISTER_AGENT, &old), EPIPE);
	CHECK_ERRNO(ioctl(near, IB_USER_MAD_UNREGISTER_AGENT, &old.id), EINVAL);
}
