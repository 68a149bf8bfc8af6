// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What ib_umad does alike on our core and on the kernel's. For arguments see lib/ends.h. */

#include <sys/mman.h>

#include "lib/umad.h"

#define SHORT_HEADER sizeof(struct ib_user_mad_hdr_old)

static int unregister(int fd, __u32 id)
{
	return ioctl(fd, IB_USER_MAD_UNREGISTER_AGENT, &id);
}

static void *read_only_copy(const void *data, size_t size)
{
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(page != MAP_FAILED);
	memcpy(page, data, size);
	CHECK_EQ(mprotect(page, size, PROT_READ), 0);
	return page;
}

TEST(registration_writes_only_the_lowest_free_id)
{
	struct ib_user_mad_reg_req2 request = vendor_claim(0, 0), expected;
	int fd = open_end(NEAR);

	request.res = 0xffff;
	memset(request.reserved, 0xff, sizeof(request.reserved));
	expected = request;
	for (expected.id = 0; expected.id < 32; expected.id++) {
		CHECK_EQ(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request), 0);
		CHECK_BYTES(&request, &expected, sizeof(request));
	}
	CHECK_ERRNO(claim(fd, request), ENOMEM);

	CHECK_EQ(unregister(fd, 20), 0);
	CHECK_EQ(unregister(fd, 7), 0);
	CHECK_ERRNO(unregister(fd, 7), EINVAL);
	CHECK_ERRNO(unregister(fd, 32), EINVAL);
	CHECK_EQ(claim(fd, request), 7);
}

TEST(unknown_flags_bring_back_the_supported_set)
{
	int fd = open_end(NEAR);

	for (int bit = 1; bit < 32; bit++) {
		struct ib_user_mad_reg_req2 request = vendor_claim(0, 1), expected = request;

		request.flags = 1U << bit | bit % 2;
		expected.flags = IB_USER_MAD_REG_FLAGS_CAP;
		CHECK_ERRNO(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request), EINVAL);
		CHECK_BYTES(&request, &expected, sizeof(request));
		CHECK_EQ(claim(fd, request), bit - 1);
	}
}

TEST(faults_are_found_in_order)
{
	struct ib_user_mad_reg_req2 request = { .qpn = 0x101, .flags = 2, .mgmt_class = 4 };
	int fd = open_end(NEAR);

	while (claim(fd, vendor_claim(0, 0)) >= 0)
		;
	request.oui = 0x1000000;
	request.rmpp_version = 2;
	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request), EINVAL);
	CHECK_EQ(request.flags, 2);
	request.qpn = 0;
	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request), EINVAL);
	CHECK_EQ(request.flags, IB_USER_MAD_USER_RMPP);
	CHECK_ERRNO(claim(fd, request), ENOMEM);
	CHECK_EQ(unregister(fd, 0), 0);
	CHECK_ERRNO(claim(fd, request), EINVAL);
	request.oui = 0;
	CHECK_ERRNO(claim(fd, request), end_lid(NEAR) ? EINVAL : EPROTONOSUPPORT);
	request.qpn = 1;
	CHECK_ERRNO(claim(fd, request), EINVAL);
	request.rmpp_version = 0;
	CHECK_EQ(claim(fd, request), 0);
}

TEST(bad_addresses_leave_nothing_behind)
{
	struct ib_user_mad_reg_req2 request = vendor_claim(1 << GET, 0);
	int fd = open_end(NEAR);

	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, NULL), EFAULT);
	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, NULL), EFAULT);
	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_UNREGISTER_AGENT, NULL), EFAULT);
	CHECK_ERRNO(ioctl(fd, _IO(RDMA_IOCTL_MAGIC, 5), NULL), ENOTTY);
	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, read_only_copy(&request, 40)), EFAULT);
	request.flags = 2;
	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, read_only_copy(&request, 40)), EFAULT);

	CHECK_EQ(ioctl(fd, IB_USER_MAD_ENABLE_PKEY), 0);
	CHECK_EQ(claim(fd, vendor_claim(1 << GET, 0)), 0);
	CHECK_ERRNO(ioctl(fd, IB_USER_MAD_ENABLE_PKEY), EINVAL);
}

TEST(classes_have_their_rules)
{
	static const struct {
		__u8 mgmt_class, version, rmpp_version, flags;
		__u32 oui;
		bool valid;
	} cases[] = {
		{ 0x00, 0xff, 1, 0, ~0U, true },
		{ 0x00, 0, 1, IB_USER_MAD_USER_RMPP, 0, false },
		{ 0x01, 1, 0, 0, 0, false },
		{ 0x81, 1, 0, 0, 0, false },
		{ 0x03, 2, 1, IB_USER_MAD_USER_RMPP, 0, true },
		{ 0x03, 2, 2, 0, 0, false },
		{ 0x04, 1, 1, 0, 0, false },
		{ 0x04, 0x82, 0, 0, 0xffffff, true },
		{ 0x04, 0x83, 0, 0, 0, false },
		{ 0x2f, 1, 0, 0, 0, true },
		{ 0x30, 1, 0, 0, 0, false },
		{ 0x4f, 1, 1, 0, 0, false },
		{ 0x4f, 1, 1, 0, 0xffffff, true },
		{ 0x50, 1, 0, 0, 1, false },
	};
	int fd = open_end(NEAR);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int id = claim(fd, (struct ib_user_mad_reg_req2){
			.qpn = 1,
			.mgmt_class = cases[i].mgmt_class,
			.mgmt_class_version = cases[i].version,
			.flags = cases[i].flags,
			.oui = cases[i].oui,
			.rmpp_version = cases[i].rmpp_version,
		});

		if ((id >= 0) != cases[i].valid || (id < 0 && errno != EINVAL))
			FAIL("case %zu gives %d (%m)", i, id);
	}
}

TEST(a_method_has_one_owner_on_a_port)
{
	struct ib_user_mad_reg_req2 request = vendor_claim(1 << GET | 1 << SET, 0);
	int owner = open_agent(NEAR, 1 << GET, 0), fd = open_end(NEAR);

	CHECK_ERRNO(claim(fd, request), EINVAL);
	CHECK_EQ(claim(open_end(FAR), request), 0);
	close(owner);
	CHECK_EQ(claim(fd, request), 0);
	request.oui++;
	CHECK_EQ(claim(fd, request), 1);

	request.mgmt_class = 0x09;
	CHECK_EQ(claim(fd, request), 2);
	request.oui++;
	CHECK_ERRNO(claim(fd, request), EINVAL);
}

/* One method from each quarter of the mask, claimed in each form of the request. */
TEST(every_word_of_the_mask_counts)
{
	int near = open_agent(NEAR, 0, 0);

	for (int method = 3; method < 128; method += 41) {
		struct ib_user_mad_reg_req old = {
			.qpn = 1, .mgmt_class = VENDOR, .mgmt_class_version = 1,
			.oui = { 0x0a, 0x0b, 0x0c },
		};
		struct ib_user_mad_reg_req2 new = vendor_claim(0, 0);
		int far = open_agent(FAR, 0, 0), bits = 8 * sizeof(long);

		old.method_mask[method / bits] = 1UL << method % bits;
		new.method_mask[method / 64] = 1ULL << method % 64;
		CHECK_EQ(ioctl(far, IB_USER_MAD_REGISTER_AGENT, &old), 0);
		CHECK_ERRNO(claim(far, new), EINVAL);
		new.mgmt_class_version = 2;
		CHECK_EQ(claim(far, new), 2);

		for (int version = 1; version <= 2; version++) {
			for (int sent = method + 1; sent >= method; sent--) {
				struct message *message = new_message(sent, sent << 8 | version, 0, 0);

				message->class_version = version;
				put(near, message, 0);
			}
			struct message *received = get(far);

			CHECK_EQ(received->method, method);
			CHECK_EQ(received->hdr.id, version);
		}
		close(far);
	}
}

TEST(a_request_and_its_reply)
{
	int near = open_end(NEAR), far = open_agent(FAR, 1 << GET, 0);
	struct message *request = new_message(GET, 0x12345678, LONG_MS, 100), *seen, *reply;
	__u8 gid[16];

	/* Agent 1 takes replies only. */
	CHECK_EQ(claim(near, vendor_claim(0, 0)), 0);
	request->hdr.id = claim(near, (struct ib_user_mad_reg_req2){ .qpn = 1 });
	request->hdr.qkey = htobe32(1234);
	request->tid_high = htobe32(~0U);
	put(near, request, 100);

	seen = get(far);
	end_gid(NEAR, gid);
	CHECK_EQ(seen->hdr.length, HEADER + 256);
	CHECK_EQ(be32toh(seen->hdr.qpn), 1);
	CHECK_EQ(seen->hdr.grh_present, 1);
	CHECK_EQ(seen->hdr.gid_index, end_gid_index(FAR));
	CHECK_BYTES(seen->hdr.gid, gid, 16);
	CHECK(seen->tid_high != request->tid_high);
	request->tid_high = seen->tid_high;
	CHECK_BYTES(&seen->base_version, &request->base_version, 256);

	echo(far, seen, 216);
	reply = get(near);
	CHECK_EQ(reply->hdr.id, 1);
	CHECK_BYTES(&reply->base_version, &seen->base_version, 256);
}

TEST(the_first_registration_settles_the_header)
{
	int far = open_agent(FAR, 1 << GET, 0);

	for (int enable = 0; enable <= 1; enable++) {
		struct ib_user_mad_reg_req old = { .id = 9, .qpn = 2 };
		struct message *request = new_message(GET, enable, LONG_MS, 216), *reply;
		size_t header = enable ? HEADER : SHORT_HEADER;
		int near = open_end(NEAR);

		CHECK_ERRNO(ioctl(near, IB_USER_MAD_REGISTER_AGENT, &old), EINVAL);
		old.qpn = 0;
		if (!end_lid(NEAR))
			CHECK_ERRNO(ioctl(near, IB_USER_MAD_REGISTER_AGENT, &old), EPROTONOSUPPORT);
		if (enable)
			CHECK_EQ(ioctl(near, IB_USER_MAD_ENABLE_PKEY), 0);
		old.qpn = 1;
		CHECK_EQ(ioctl(near, IB_USER_MAD_REGISTER_AGENT, &old), 0);
		CHECK_EQ(old.id, 0);
		CHECK_EQ(claim(near, vendor_claim(0, 0)), 1);

		memmove((char *)request + header, &request->base_version, 256);
		CHECK_EQ(write(near, request, header + 256), header + 256);
		echo(far, get(far), 216);
		reply = get_sized(near, header + 256);
		CHECK_EQ(reply->hdr.length, header + 256);
		CHECK_BYTES((char *)reply + header + 40, (char *)request + header + 40, 216);
	}
}

TEST(an_unanswered_request_is_retried_and_comes_back)
{
	int near = open_agent(NEAR, 0, 0), far = open_agent(FAR, 1 << GET, 0);
	struct message *request = new_message(GET, 5, 40, 0), *notice, *seen;
	int64_t start = test_now_ms();

	request->hdr.retries = 3;
	put(near, request, 0);
	notice = get_timeout(near);
	/* Less a tick for each try. */
	CHECK(test_now_ms() - start >= 4 * 30);
	CHECK_EQ(be32toh(notice->tid), 5);
	CHECK_EQ(notice->method, GET);
	CHECK_BYTES(notice->hdr.gid, request->hdr.gid, 16);

	for (int try = 0; try < 4; try++)
		seen = get(far);
	CHECK(seen->tid_high == notice->tid_high);
	echo(far, seen, 0);
	round_trip();
	CHECK(!readable(far, 0));
	CHECK(!readable(near, 0));
}

TEST(a_reply_to_a_retry_is_delivered_once)
{
	int near = open_agent(NEAR, 0, 0), far = open_agent(FAR, 1 << GET, 0);
	struct message *request = new_message(GET, 5, 20, 0), *seen;

	request->hdr.retries = 3000;
	put(near, request, 0);
	get(far);
	seen = get(far);
	echo(far, seen, 0);
	CHECK_EQ(get(near)->method, GET_RESP);
	round_trip();
	echo(far, seen, 0);
	round_trip();
	CHECK(!readable(near, 0));
}

TEST(without_a_timeout_there_is_no_reply)
{
	int near = open_agent(NEAR, 0, 0), far = open_agent(FAR, 1 << GET, 0);

	put(near, new_message(GET, 5, 0, 0), 0);
	echo(far, get(far), 0);
	round_trip();
	CHECK(!readable(near, 0));
}

TEST(unclaimed_gets_and_sets_are_refused)
{
	int near = open_agent(NEAR, 0, 0);

	for (int method = SEND; method >= GET; method--)
		put(near, new_message(method, method, LONG_MS, 0), 0);
	for (int i = 0; i < 2; i++) {
		struct message *reply = get(near);

		CHECK_EQ(reply->method, GET_RESP);
		CHECK_EQ(be16toh(reply->status), 0x000c);
		CHECK(be32toh(reply->tid) != SEND);
	}
	round_trip();
	CHECK(!readable(near, 0));
}

TEST(write_checks_its_input)
{
	int near = open_agent(NEAR, 0, 0);
	struct message *message = new_message(SEND, 5, LONG_MS, 217);

	CHECK_ERRNO(write(near, message, HEADER + 35), EINVAL);
	CHECK_ERRNO(write(near, message, HEADER + 39), EINVAL);
	CHECK_ERRNO(write(near, message, HEADER + 257), EINVAL);
	CHECK_ERRNO(write(near, (void *)4096, HEADER + 256), EFAULT);
	message->hdr.id = 32;
	CHECK_ERRNO(write(near, message, HEADERS), EINVAL);
	message->hdr.id = 31;
	CHECK_ERRNO(write(near, message, HEADERS), EIO);
	message->hdr.id = 0;
	message->hdr.grh_present = 0;
	if (!end_lid(NEAR))
		CHECK_ERRNO(write(near, message, HEADERS), EINVAL);
	message->hdr.grh_present = 1;

	/* Neither a request nor a reply may be pending twice. */
	for (int i = 0; i < 2; i++) {
		put(near, message, 0);
		CHECK_ERRNO(write(near, message, HEADERS), EINVAL);
		message->method = GET_RESP;
	}
	CHECK_EQ(unregister(near, 0), 0);
	round_trip();
	CHECK(!readable(near, 0));
}

TEST(a_failed_read_keeps_the_message)
{
	int near = open_agent(NEAR, 0, 0), far = open_agent(FAR, 1 << SEND, 0);
	struct pollfd state = { .fd = far, .events = POLLIN | POLLOUT };
	struct message buffer = {};

	CHECK_ERRNO(read(far, &buffer, sizeof(buffer)), EAGAIN);
	CHECK_EQ(poll(&state, 1, 0), 1);
	CHECK_EQ(state.revents, POLLOUT);
	put(near, new_message(SEND, 1, 0, 0), 0);
	put(near, new_message(SEND, 2, 1, 0), 0);

	CHECK(readable(far, LONG_MS));
	CHECK_ERRNO(read(far, &buffer, HEADER - 1), EINVAL);
	CHECK_ERRNO(read(far, &buffer, sizeof(buffer) - 1), EINVAL);
	CHECK_ERRNO(read(far, read_only_copy(&buffer, sizeof(buffer)), sizeof(buffer)), EFAULT);
	CHECK_EQ(be32toh(get(far)->tid), 1);

	CHECK(readable(near, LONG_MS));
	CHECK_ERRNO(read(near, &buffer, HEADER + 23), EINVAL);
	CHECK_EQ(read(near, &buffer, HEADER + 24), HEADER + 24);
}

static struct message *new_long_message(__u32 tid, int timeout_ms, size_t size)
{
	struct message *message = new_message(GET, tid, timeout_ms, size);

	message->rmpp_flags = RMPP_ACTIVE;
	message->hdr.retries = 10;
	return message;
}

TEST(kernel_rmpp_carries_any_size_both_ways)
{
	static const size_t sizes[] = { 0, 1, 215, 216, 217, 432, 65 * 216, 65 * 216 + 1, 40000 };
	int near = open_agent(NEAR, 0, 1), far = open_agent(FAR, 1 << GET, 1);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct message *request = new_long_message(i, LONG_MS, sizes[i]), *seen;

		put(near, request, sizes[i]);
		seen = get_sized(far, HEADERS + sizes[i]);
		seen->hdr.retries = 10;
		echo(far, seen, sizes[i]);
		CHECK_BYTES(get_sized(near, HEADERS + sizes[i])->oui, request->oui, 3 + sizes[i]);
	}
}

TEST(a_long_message_tells_its_length)
{
	int near = open_agent(NEAR, 0, 1), far = open_agent(FAR, 1 << GET, 1);
	struct message *request = new_long_message(1, 0, 1000), start;

	put(near, request, 1000);
	CHECK(readable(far, LONG_MS));
	CHECK_ERRNO(read(far, &start, sizeof(start) - 1), EINVAL);
	CHECK_ERRNO(read(far, &start, sizeof(start)), ENOSPC);
	CHECK_EQ(start.hdr.length, HEADERS + 1000);
	CHECK_BYTES(start.data, request->data, 216);
	get_sized(far, start.hdr.length);
}

static int open_user_rmpp(enum end end, __u64 methods)
{
	struct ib_user_mad_reg_req2 request = vendor_claim(methods, 1);
	int fd = open_end(end);

	request.flags = IB_USER_MAD_USER_RMPP;
	CHECK_EQ(claim(fd, request), 0);
	return fd;
}

static struct message *get_rmpp(int fd, int type, int flags, __u32 segment, __u32 length)
{
	struct message *packet = get(fd);

	CHECK_EQ(packet->rmpp_version, 1);
	CHECK_EQ(packet->rmpp_type, type);
	CHECK_EQ(packet->rmpp_flags & 7, RMPP_ACTIVE | flags);
	CHECK_EQ(packet->rmpp_status, 0);
	CHECK_EQ(be32toh(packet->segment), segment);
	CHECK_EQ(be32toh(packet->length), length);
	return packet;
}

static void put_rmpp(int fd, struct message packet, int type, int flags, __u32 segment,
		     __u32 length)
{
	packet.rmpp_version = 1;
	packet.rmpp_type = type;
	packet.rmpp_flags = RMPP_ACTIVE | flags;
	packet.segment = htobe32(segment);
	packet.length = htobe32(length);
	put(fd, &packet, 216);
}

/* Payload lengths count the four bytes of the vendor header in each segment. */
TEST(user_rmpp_receives_from_kernel_rmpp)
{
	int near = open_agent(NEAR, 0, 1), far = open_user_rmpp(FAR, 1 << GET);
	struct message *request = new_long_message(1, LONG_MS, 500), *first;

	put(near, request, 500);
	first = get_rmpp(far, RMPP_DATA, RMPP_FIRST, 1, 512);
	CHECK_BYTES(first->data, request->data, 216);
	first->method = GET_RESP;
	put_rmpp(far, *first, RMPP_ACK, 0, 1, 2);
	get_rmpp(far, RMPP_DATA, 0, 2, 0);
	put_rmpp(far, *first, RMPP_ACK, 0, 2, 9);
	CHECK_BYTES(get_rmpp(far, RMPP_DATA, RMPP_LAST, 3, 72)->data,
		    (char *)request + HEADERS + 432, 68);
	put_rmpp(far, *first, RMPP_ACK, 0, 3, 9);
	/* The sender awaits a reply, and so turns the transfer around. */
	CHECK_EQ(get_rmpp(far, RMPP_ACK, 0, 0, 1)->method, GET);
}

TEST(user_rmpp_sends_to_kernel_rmpp)
{
	int near = open_user_rmpp(NEAR, 0), far = open_agent(FAR, 1 << GET, 1);
	struct message *packet = new_message(GET, 1, 0, 216), *whole;

	packet->rmpp_flags = RMPP_ACTIVE;
	CHECK_ERRNO(write(near, new_long_message(1, 0, 217), HEADERS + 217), EINVAL);
	put_rmpp(near, *packet, RMPP_DATA, RMPP_FIRST, 1, 2 * 220 + 5);
	CHECK_EQ(get_rmpp(near, RMPP_ACK, 0, 1, 65)->method, GET_RESP);
	packet->data[0] = 3;
	put_rmpp(near, *packet, RMPP_DATA, RMPP_LAST, 3, 5);
	packet->data[0] = 2;
	put_rmpp(near, *packet, RMPP_DATA, 0, 2, 0);
	get_rmpp(near, RMPP_ACK, 0, 3, 65);

	whole = get_sized(far, HEADERS + 2 * 216 + 1);
	CHECK_EQ(((char *)whole)[HEADERS + 216], 2);
	CHECK_EQ(((char *)whole)[HEADERS + 432], 3);

	put_rmpp(near, *packet, RMPP_DATA, RMPP_LAST, 3, 5);
	get_rmpp(near, RMPP_ACK, 0, 3, 65);
	CHECK(!readable(far, 0));
}

TEST(unacknowledged_rmpp_times_out)
{
	int near = open_agent(NEAR, 0, 1), far = open_user_rmpp(FAR, 1 << GET);
	struct message *request = new_long_message(1, 20, 500);

	request->hdr.retries = 1;
	put(near, request, 500);
	get_timeout(near);
	get_rmpp(far, RMPP_DATA, RMPP_FIRST, 1, 512);
	get_rmpp(far, RMPP_DATA, RMPP_FIRST, 1, 512);
	round_trip();
	CHECK(!readable(far, 0));
}
