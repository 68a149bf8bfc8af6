// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ib_ucm without the library, as a careless or hostile program meets it.
 * Arguments: the nodes of the adapters at 192.0.2.1 and 192.0.2.2, and their
 * type. The last test adds and removes one more of that type, on "solo".
 */

#include <endian.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/ib_user_cm.h>
#include <rdma/ib_user_verbs.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/harness.h"

/* Bodies are written in the order of the ABI, as far as they matter. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define SIZE(type, size) _Static_assert(sizeof(struct ib_ucm_##type) == (size), #type)
#define AT(type, field, offset) \
	_Static_assert(offsetof(struct ib_ucm_##type, field) == (offset), #type "." #field)

SIZE(cmd_hdr, 8); AT(cmd_hdr, in, 4); AT(cmd_hdr, out, 6);
AT(create_id, response, 8); AT(destroy_id, id, 8); AT(attr_id, id, 8);
SIZE(attr_id_resp, 24); AT(attr_id_resp, service_mask, 8); AT(attr_id_resp, remote_id, 20);
AT(listen, service_mask, 8); AT(listen, id, 16); AT(notify, event, 4);
AT(req, psn, 12); AT(req, sid, 16); AT(req, alternate_path, 40); AT(req, len, 48);
AT(req, remote_cm_response_timeout, 52); AT(req, local_cm_response_timeout, 54); AT(req, srq, 58);
AT(rep, id, 16); AT(rep, len, 28); AT(rep, target_ack_delay, 31); AT(rep, srq, 35);
AT(private_data, len, 12); AT(info, data, 16); AT(info, data_len, 25); AT(mra, timeout, 13);
AT(lap, len, 20); AT(sidr_req, sid, 8); AT(sidr_req, path, 24); AT(sidr_req, len, 34);
AT(sidr_rep, status, 12); AT(sidr_rep, data_len, 33); AT(event_get, info_len, 25);
AT(init_qp_attr, qp_state, 12);
SIZE(event_resp, 192); AT(event_resp, present, 16); AT(event_resp, u, 24);
AT(req_event_resp, remote_ca_guid, 128); AT(req_event_resp, starting_psn, 148);
AT(req_event_resp, local_cm_response_timeout, 154); AT(req_event_resp, port, 160);
AT(rep_event_resp, starting_psn, 16); AT(rep_event_resp, srq, 26);
AT(sidr_req_event_resp, port, 2); AT(sidr_rep_event_resp, qpn, 8);

enum { REQ_RECEIVED = 1, REP_RECEIVED = 3, REJ_RECEIVED = 11, SIDR_REQ_RECEIVED = 16 };

/* Each test has its own, so that it hears no late request of the one before. */
#define SERVICE		htobe64(0x1122334400000000 + getpid())
#define LISTENER_UID	0x1111111111111111
#define BAD_ADDRESS	8
#define MAX_IDS		16384
#define BACKLOG		1024
#define NOBODY		65534
#define ADDRESS(object)	((uintptr_t)&(object))

/* The sizes of each command's body and response. */
static const uint8_t sizes[][2] = {
	{ 16, 4 }, { 16, 4 }, { 16, 24 }, { 24 }, { 8 }, { 64 }, { 40 }, { 16 }, { 16 }, { 16 },
	{ 32 }, { 16 }, { 24 }, { 32 }, { 40 }, { 40 }, { 32, 192 }, { 16, 144 },
};

struct packet {
	struct ib_ucm_cmd_hdr hdr;
	uint8_t body[128];
};

static int active, passive;
static uint32_t listener;
static struct ib_user_path_rec path;
static uint8_t data[255], info[255];

static int command(int fd, uint32_t number, const void *body, size_t size)
{
	struct packet packet = { { number, size, sizes[number][1] } };
	ssize_t written;

	CHECK_EQ(size, sizes[number][0]);
	memcpy(packet.body, body, size);
	written = write(fd, &packet, sizeof(packet.hdr) + size);
	CHECK(written == -1 || written == (ssize_t)(sizeof(packet.hdr) + size));
	return written < 0 ? -1 : 0;
}

#define SEND(fd, name, body) command(fd, IB_USER_CM_CMD_##name, &(body), sizeof(body))
#define DO(fd, name, type, ...) SEND(fd, name, ((struct ib_ucm_##type){ __VA_ARGS__ }))

static int open_node(const char *node)
{
	int fd = open(node, O_RDWR);

	CHECK(fd >= 0);
	return fd;
}

static uint32_t create(int fd, uint64_t uid)
{
	uint32_t id;

	CHECK_EQ(DO(fd, CREATE_ID, create_id, uid, ADDRESS(id)), 0);
	return id;
}

static uint32_t destroy(int fd, uint32_t id)
{
	uint32_t reported;

	CHECK_EQ(DO(fd, DESTROY_ID, destroy_id, ADDRESS(reported), id), 0);
	return reported;
}

static int look_at(int fd, uint32_t id)
{
	struct ib_ucm_attr_id_resp attr;

	return DO(fd, ATTR_ID, attr_id, ADDRESS(attr), id);
}

static uint32_t next_handle(void)
{
	uint32_t id = create(active, 1);

	destroy(active, id);
	return id;
}

static uint32_t listen_on(int fd)
{
	uint32_t id = create(fd, LISTENER_UID);

	CHECK_EQ(DO(fd, LISTEN, listen, SERVICE, 0, id), 0);
	return id;
}

static void set_up(void)
{
	active = open_node(test_arg(0));
	passive = open_node(test_arg(1));
	listener = listen_on(passive);
	path = (struct ib_user_path_rec){
		.sgid = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
		.dgid = { [10] = 0xff, 0xff, 192, 0, 2, 2 },
		.pkey = htobe16(0xffff),
		.mtu = 3,
	};
}

static struct ib_ucm_req good_req(uint32_t id)
{
	return (struct ib_ucm_req){
		.id = id, .qpn = 0x100 + id, .qp_type = 2, .sid = SERVICE,
		.primary_path = ADDRESS(path), .data = ADDRESS(data),
		.remote_cm_response_timeout = 24, .local_cm_response_timeout = 24,
	};
}

static int send_req(int fd, uint32_t id)
{
	struct ib_ucm_req req = good_req(id);

	return SEND(fd, SEND_REQ, req);
}

static short wait_for(int fd, int ms)
{
	struct pollfd file = { .fd = fd, .events = POLLIN | POLLOUT | POLLRDNORM };

	CHECK(poll(&file, 1, ms) >= 0);
	return file.revents;
}

static int fetch(int fd, struct ib_ucm_event_resp *event)
{
	return DO(fd, EVENT, event_get, ADDRESS(*event), ADDRESS(data), ADDRESS(info), 255, 255);
}

static struct ib_ucm_event_resp expect(int fd, uint32_t type)
{
	struct ib_ucm_event_resp event;

	memset(&event, 0xff, sizeof(event));
	CHECK_EQ(wait_for(fd, 30000), POLLIN | POLLRDNORM);
	CHECK_EQ(fetch(fd, &event), 0);
	CHECK_EQ(event.event, type);
	return event;
}

static uint32_t pending_request(void)
{
	uint32_t id = create(active, 1);

	CHECK_EQ(send_req(active, id), 0);
	CHECK(wait_for(passive, 30000));
	return id;
}

/* Whatever was sent before has reached the passive end's CM when this returns. */
static void round_trip(void)
{
	struct ib_ucm_req req = good_req(create(active, 1));

	req.sid = htobe64(1);
	CHECK_EQ(SEND(active, SEND_REQ, req), 0);
	CHECK_EQ(expect(active, REJ_RECEIVED).id, req.id);
	destroy(active, req.id);
}

static void check_zero(const void *from, const void *to)
{
	for (const uint8_t *byte = from; byte < (const uint8_t *)to; byte++)
		CHECK_EQ(*byte, 0);
}

TEST(framing_is_checked_for_every_command)
{
	struct packet packet = {};

	set_up();
	CHECK_ERRNO(write(active, &packet, 7), EINVAL);
	CHECK_ERRNO(syscall(SYS_write, active, BAD_ADDRESS, 24), EFAULT);
	for (uint32_t number = ARRAY_SIZE(sizes); number; number <<= 1) {
		packet.hdr = (struct ib_ucm_cmd_hdr){ number, 64, 192 };
		CHECK_ERRNO(write(active, &packet, sizeof(packet)), EINVAL);
	}
	/* Commands that got through would find no such id, or a bad address. */
	memset(packet.body, 0x7f, sizeof(packet.body));
	for (uint32_t number = 0; number < ARRAY_SIZE(sizes); number++) {
		uint8_t in = sizes[number][0], out = sizes[number][1];

		packet.hdr = (struct ib_ucm_cmd_hdr){ number, in - 1, out };
		CHECK_ERRNO(write(active, &packet, sizeof(packet)), EINVAL);
		packet.hdr.in = in;
		CHECK_ERRNO(write(active, &packet, sizeof(packet.hdr) + in - 1), EINVAL);
		packet.hdr.out = out - 1;
		if (out)
			CHECK_ERRNO(write(active, &packet, sizeof(packet)), ENOSPC);
	}

	packet.hdr = (struct ib_ucm_cmd_hdr){ IB_USER_CM_CMD_CREATE_ID, 100, 100 };
	memcpy(packet.body, &(struct ib_ucm_create_id){ 1, ADDRESS(data) }, 16);
	CHECK_EQ(write(active, &packet, sizeof(packet)), sizeof(packet));
	CHECK_ERRNO(read(active, data, 8), EINVAL);
	CHECK_ERRNO(lseek(active, 0, SEEK_SET), ESPIPE);
}

TEST(credentials_are_compared)
{
	set_up();
	CHECK_EQ(seteuid(NOBODY), 0);
	CHECK_ERRNO(look_at(passive, listener), EACCES);
	create(open_node(test_arg(0)), 1);
}

TEST(a_handle_belongs_to_its_file)
{
	uint32_t reported;

	set_up();
	CHECK_EQ(listener, 0);
	CHECK_ERRNO(look_at(open_node(test_arg(1)), listener), EINVAL);
	CHECK_ERRNO(DO(active, DESTROY_ID, destroy_id, ADDRESS(reported), listener), EINVAL);
	CHECK_ERRNO(look_at(passive, UINT32_MAX), ENOENT);
	CHECK_ERRNO(DO(passive, DESTROY_ID, destroy_id, BAD_ADDRESS, listener), EFAULT);
	CHECK_EQ(destroy(passive, listener), 0);
	CHECK_ERRNO(look_at(passive, listener), ENOENT);
}

/* A page that stalls whoever touches it, the kernel too, until @fd is closed. */
struct trap {
	int fd;
	void *page;
	int file;
	pthread_t thread;
};

static void *create_into_trap(void *argument)
{
	struct trap *trap = argument;

	CHECK_EQ(DO(trap->file, CREATE_ID, create_id, 1, (uintptr_t)trap->page), 0);
	return NULL;
}

static void stall_creation(struct trap *trap, int file)
{
	struct uffdio_register range = { .range.len = 4096, .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffd_msg fault;

	trap->file = file;
	trap->fd = syscall(SYS_userfaultfd, O_CLOEXEC);
	trap->page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	range.range.start = (uintptr_t)trap->page;
	CHECK_EQ(ioctl(trap->fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), 0);
	CHECK_EQ(ioctl(trap->fd, UFFDIO_REGISTER, &range), 0);
	CHECK_EQ(pthread_create(&trap->thread, NULL, create_into_trap, trap), 0);
	CHECK_EQ(read(trap->fd, &fault, sizeof(fault)), sizeof(fault));
}

static uint32_t finish_creation(struct trap *trap)
{
	close(trap->fd);
	CHECK_EQ(pthread_join(trap->thread, NULL), 0);
	return *(uint32_t *)trap->page;
}

TEST(a_handle_appears_only_when_its_id_is_complete)
{
	struct trap trap;
	uint32_t id;

	set_up();
	id = next_handle();
	stall_creation(&trap, active);
	CHECK_ERRNO(look_at(active, id), ENOENT);
	CHECK_EQ(finish_creation(&trap), id);
	CHECK_EQ(look_at(active, id), 0);
}

TEST(failed_creation_is_undone_and_ids_are_bounded)
{
	uint32_t first, id;

	set_up();
	first = next_handle();
	CHECK_ERRNO(DO(active, CREATE_ID, create_id, 1, BAD_ADDRESS), EFAULT);
	for (int i = 0; i < MAX_IDS; i++)
		CHECK_EQ(create(active, 1), first + i);
	CHECK_ERRNO(DO(active, CREATE_ID, create_id, 1, ADDRESS(id)), ENOMEM);
	create(open_node(test_arg(0)), 1);
	destroy(active, first);
	CHECK_EQ(create(active, 1), first);
}

static atomic_uint target, successes;
static atomic_bool stop;

static void *use_target(void *destroys)
{
	while (!stop) {
		uint32_t id = target, reported;
		int failed = destroys ? DO(active, DESTROY_ID, destroy_id, ADDRESS(reported), id) :
			     send_req(active, id);

		/* EINVAL: the id is not idle, or its handle has gone to the other file. */
		CHECK(!failed || errno == ENOENT || errno == EINVAL || errno == ENOBUFS);
		successes += destroys && !failed;
		sched_yield();
	}
	return NULL;
}

TEST(commands_race_with_destruction)
{
	pthread_t threads[4];

	set_up();
	target = UINT32_MAX;
	for (uintptr_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, use_target, (void *)(i % 2)), 0);
	for (unsigned int made = 1; made <= 300; made++) {
		target = create(active, 1);
		while (successes < made)
			sched_yield();
	}
	stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	/* Each id was destroyed exactly once. */
	CHECK_EQ(successes, 300);
}

#define REFUSED(fd, name, good, field, value, error) do {	\
	__auto_type bad = good;					\
	bad.field = value;					\
	CHECK_ERRNO(SEND(fd, name, bad), error);		\
} while (0)

TEST(addresses_are_checked)
{
	struct ib_ucm_req req;

	set_up();
	req = good_req(create(active, 1));
	req.len = 1;
	REFUSED(active, SEND_REQ, req, primary_path, 0, EINVAL);
	REFUSED(active, SEND_REQ, req, primary_path, BAD_ADDRESS, EFAULT);
	REFUSED(active, SEND_REQ, req, alternate_path, BAD_ADDRESS, EFAULT);
	REFUSED(active, SEND_REQ, req, data, 0, EFAULT);
	CHECK_ERRNO(DO(active, SEND_LAP, lap, .id = req.id), EINVAL);
	CHECK_ERRNO(DO(active, SEND_LAP, lap, BAD_ADDRESS, .id = req.id), EFAULT);
	CHECK_ERRNO(DO(active, SEND_LAP, lap, ADDRESS(path), .id = req.id), EOPNOTSUPP);
	CHECK_ERRNO(DO(active, SEND_SIDR_REQ, sidr_req, req.id, 1000), EINVAL);
	CHECK_ERRNO(DO(active, SEND_REJ, info, req.id, 1, BAD_ADDRESS, .info_len = 1), EFAULT);
	CHECK_ERRNO(DO(active, ATTR_ID, attr_id, BAD_ADDRESS, req.id), EFAULT);
	CHECK_EQ(SEND(active, SEND_REQ, req), 0);
	expect(passive, REQ_RECEIVED);
}

#define BAD_PATH(field, value) do {						\
	struct ib_user_path_rec other = path;					\
	other.field = value;							\
	REFUSED(active, SEND_REQ, req, primary_path, ADDRESS(other), EINVAL);	\
	REFUSED(active, SEND_REQ, req, alternate_path, ADDRESS(other), EINVAL);	\
	REFUSED(active, SEND_SIDR_REQ, sidr, path, ADDRESS(other), EINVAL);	\
} while (0)

TEST(values_of_requests_are_checked)
{
	struct ib_user_path_rec alternate;
	struct ib_ucm_sidr_req sidr;
	struct ib_ucm_req req;

	set_up();
	req = good_req(create(active, 1));
	sidr = (struct ib_ucm_sidr_req){ req.id, 60000, SERVICE, ADDRESS(data), ADDRESS(path) };
	REFUSED(active, SEND_REQ, req, qpn, 1 << 24, EINVAL);
	REFUSED(active, SEND_REQ, req, psn, 1 << 24, EINVAL);
	REFUSED(active, SEND_REQ, req, qp_type, 4, EINVAL);
	REFUSED(active, SEND_REQ, req, qp_type, 0x102, EINVAL);
	REFUSED(active, SEND_REQ, req, len, 93, EINVAL);
	REFUSED(active, SEND_REQ, req, peer_to_peer, 1, EINVAL);
	REFUSED(active, SEND_REQ, req, remote_cm_response_timeout, 32, EINVAL);
	REFUSED(active, SEND_REQ, req, local_cm_response_timeout, 32, EINVAL);
	REFUSED(active, SEND_REQ, req, retry_count, 8, EINVAL);
	REFUSED(active, SEND_REQ, req, rnr_retry_count, 8, EINVAL);
	REFUSED(active, SEND_REQ, req, max_cm_retries, 16, EINVAL);
	REFUSED(active, SEND_REQ, req, flow_control, 2, EINVAL);
	REFUSED(active, SEND_REQ, req, srq, 2, EINVAL);
	REFUSED(active, SEND_SIDR_REQ, sidr, timeout, 0, EINVAL);
	REFUSED(active, SEND_SIDR_REQ, sidr, timeout, 1U << 31, EINVAL);
	REFUSED(active, SEND_SIDR_REQ, sidr, len, 217, EINVAL);

	BAD_PATH(mtu, 0);
	BAD_PATH(mtu, 6);
	BAD_PATH(mtu, 0x103);
	BAD_PATH(rate, 1);
	BAD_PATH(rate, 24);
	BAD_PATH(sl, 16);
	BAD_PATH(packet_life_time, 32);
	BAD_PATH(flow_label, htobe32(1 << 20));
	BAD_PATH(mtu_selector, 4);
	BAD_PATH(pkey, htobe16(0x8001));
	BAD_PATH(dgid[12], 224);
	BAD_PATH(dgid[0], 0x20);
	/* The other adapter's address. */
	BAD_PATH(sgid[15], 2);
	alternate = path;
	alternate.mtu = 2;
	REFUSED(active, SEND_REQ, req, alternate_path, ADDRESS(alternate), EINVAL);

	CHECK_EQ(SEND(active, SEND_SIDR_REQ, sidr), 0);
	expect(passive, SIDR_REQ_RECEIVED);
}

TEST(values_of_answers_are_checked)
{
	struct ib_uverbs_qp_attr qp;
	struct ib_ucm_init_qp_attr init;
	struct ib_ucm_sidr_rep sidr;
	struct ib_ucm_info rej;
	struct ib_ucm_rep rep;
	uint32_t asker, id;

	set_up();
	asker = pending_request();
	id = expect(passive, REQ_RECEIVED).id;
	init = (struct ib_ucm_init_qp_attr){ ADDRESS(qp), id, 1 };
	REFUSED(passive, INIT_QP_ATTR, init, qp_state, 0, EINVAL);
	REFUSED(passive, INIT_QP_ATTR, init, qp_state, 4, EINVAL);
	REFUSED(passive, INIT_QP_ATTR, init, qp_state, 0x10001, EINVAL);
	rej = (struct ib_ucm_info){ id, 1, ADDRESS(info), ADDRESS(data) };
	REFUSED(passive, SEND_REJ, rej, status, 0, EINVAL);
	REFUSED(passive, SEND_REJ, rej, status, 34, EINVAL);
	REFUSED(passive, SEND_REJ, rej, info_len, 73, EINVAL);
	REFUSED(passive, SEND_REJ, rej, data_len, 149, EINVAL);
	REFUSED(passive, SEND_APR, rej, status, 14, EINVAL);
	REFUSED(passive, SEND_APR, rej, status, 13, EOPNOTSUPP);
	CHECK_ERRNO(DO(passive, SEND_MRA, mra, .id = id, .timeout = 32), EINVAL);
	CHECK_ERRNO(DO(passive, SEND_MRA, mra, ADDRESS(data), id, 223), EINVAL);
	rep = (struct ib_ucm_rep){ 2, ADDRESS(data), id, 0x200 };
	REFUSED(passive, SEND_REP, rep, qpn, 1 << 24, EINVAL);
	REFUSED(passive, SEND_REP, rep, psn, 1 << 24, EINVAL);
	REFUSED(passive, SEND_REP, rep, len, 197, EINVAL);
	REFUSED(passive, SEND_REP, rep, target_ack_delay, 32, EINVAL);
	REFUSED(passive, SEND_REP, rep, failover_accepted, 3, EINVAL);
	REFUSED(passive, SEND_REP, rep, rnr_retry_count, 8, EINVAL);
	CHECK_EQ(SEND(passive, SEND_REP, rep), 0);
	CHECK_ERRNO(DO(passive, NOTIFY, notify, id, 5), EINVAL);
	expect(active, REP_RECEIVED);
	CHECK_ERRNO(DO(active, SEND_RTU, private_data, ADDRESS(data), asker, 225), EINVAL);

	CHECK_EQ(DO(active, SEND_SIDR_REQ, sidr_req, create(active, 1), 60000, SERVICE,
		    .path = ADDRESS(path)), 0);
	sidr = (struct ib_ucm_sidr_rep){ expect(passive, SIDR_REQ_RECEIVED).id,
					 .info = ADDRESS(info), .data = ADDRESS(data) };
	REFUSED(passive, SEND_SIDR_REP, sidr, qpn, 1 << 24, EINVAL);
	REFUSED(passive, SEND_SIDR_REP, sidr, status, 6, EINVAL);
	REFUSED(passive, SEND_SIDR_REP, sidr, info_len, 73, EINVAL);
	REFUSED(passive, SEND_SIDR_REP, sidr, data_len, 137, EINVAL);
	CHECK_EQ(SEND(passive, SEND_SIDR_REP, sidr), 0);
}

TEST(what_is_not_set_is_zero)
{
	struct ib_ucm_event_resp event;
	struct ib_uverbs_qp_attr qp;
	struct ib_ucm_req req;

	set_up();
	memset(data, 0xff, sizeof(data));
	req = good_req(create(active, 1));
	req.len = 1;
	CHECK_EQ(SEND(active, SEND_REQ, req), 0);
	event = expect(passive, REQ_RECEIVED);
	CHECK_EQ(event.present, IB_UCM_PRES_DATA | IB_UCM_PRES_PRIMARY);
	CHECK(data[0] == 0xff && data[92] == 0xff && !event.reserved);
	check_zero(&data[1], &data[92]);
	check_zero(&event.u.req_resp.alternate_path, &event.u.req_resp.remote_ca_guid);
	check_zero(event.u.req_resp.reserved, &event + 1);

	memset(&qp, 0xff, sizeof(qp));
	CHECK_EQ(DO(passive, INIT_QP_ATTR, init_qp_attr, ADDRESS(qp), event.id, 1), 0);
	check_zero(&qp.cur_qp_state, &qp.qp_access_flags);
	check_zero(&qp.ah_attr, &qp.port_num);
	check_zero(&qp.timeout, &qp + 1);

	destroy(passive, event.id);
	event = expect(active, REJ_RECEIVED);
	CHECK_EQ(event.present, IB_UCM_PRES_DATA);
	check_zero(&event.u.rej_resp + 1, &event + 1);
	check_zero(data, &data[148]);
}

TEST(a_failed_fetch_changes_nothing)
{
	struct ib_ucm_event_resp event;
	struct ib_ucm_event_get get = { ADDRESS(event), ADDRESS(data), ADDRESS(info), 255, 255 };
	uint32_t handle;

	set_up();
	pending_request();
	handle = next_handle();
	REFUSED(passive, EVENT, get, response, BAD_ADDRESS, EFAULT);
	REFUSED(passive, EVENT, get, data, BAD_ADDRESS, EFAULT);
	REFUSED(passive, EVENT, get, data_len, 91, ENOMEM);
	CHECK_EQ(next_handle(), handle);
	event = expect(passive, REQ_RECEIVED);
	CHECK(event.id == handle && event.uid == LISTENER_UID);
	CHECK_EQ(wait_for(passive, 0), 0);
	CHECK_EQ(destroy(passive, listener), 1);

	CHECK_EQ(DO(passive, SEND_REJ, info, handle, 28, ADDRESS(info), .info_len = 8), 0);
	REFUSED(active, EVENT, get, info_len, 7, ENOMEM);
	REFUSED(active, EVENT, get, info, BAD_ADDRESS, EFAULT);
	CHECK_EQ(expect(active, REJ_RECEIVED).present, IB_UCM_PRES_DATA | IB_UCM_PRES_INFO);
	CHECK_EQ(destroy(passive, handle), 0);
}

static void on_signal(int number)
{
}

TEST(a_fetch_blocks_unless_told_not_to)
{
	struct ib_ucm_event_resp event;

	set_up();
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	ualarm(50000, 50000);
	CHECK_ERRNO(fetch(active, &event), EINTR);
	CHECK_EQ(fcntl(active, F_SETFL, O_NONBLOCK), 0);
	CHECK_ERRNO(fetch(active, &event), EAGAIN);
}

TEST(an_early_rej_waits_for_the_uid_of_its_own_id)
{
	struct ib_ucm_event_resp event;
	uint32_t id;

	set_up();
	destroy(active, pending_request());
	round_trip();
	id = expect(passive, REQ_RECEIVED).id;
	CHECK_EQ(wait_for(passive, 50), 0);
	CHECK_ERRNO(DO(passive, SEND_REP, rep, 0, .id = id), EINVAL);
	CHECK_EQ(wait_for(passive, 0), 0);

	CHECK_ERRNO(DO(passive, SEND_REP, rep, 0x2222, .id = id), EINVAL);
	event = expect(passive, REJ_RECEIVED);
	CHECK(event.id == id && event.uid == 0x2222 && event.u.rej_resp.reason == 4);
	CHECK_EQ(destroy(passive, id), 1);
	CHECK_EQ(destroy(passive, listener), 1);
}

TEST(reserved_service_ids_cannot_be_covered)
{
	static const uint64_t refused[][2] = {
		{ 0x1060050, 0 }, { 0x1000000, UINT64_MAX }, { 0x1ffffff, 0 }, { 0x10000, 0 },
		{ 0x1ffff, 0 }, { 0, 0xffffffff00000000 }, { 0x50, 0xffff }, { 1, 1 },
		{ 0, 0xfffffffffffe0000 }, { 0xff00000001060050, 0x00ffffffffffffff },
	}, accepted[][2] = {
		{ 0, 0xffffffffffff0000 }, { 0x20000, 0 }, { 0xffffff, 0 }, { 0x2000000, 0 },
		{ 0x5000060100000000, 0 },
	};
	uint32_t id;

	set_up();
	id = create(passive, 1);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		CHECK_ERRNO(DO(passive, LISTEN, listen, htobe64(refused[i][0]),
			       htobe64(refused[i][1]), id), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(accepted); i++)
		CHECK_EQ(DO(passive, LISTEN, listen, htobe64(accepted[i][0]),
			    htobe64(accepted[i][1]), create(passive, 1)), 0);
}

static long long kmalloc_bytes(void)
{
	FILE *file = CHECK(fopen("/proc/slabinfo", "r"));
	long long total = 0, objects, size;
	char line[256];

	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "kmalloc-%*s %lld %*d %lld", &objects, &size) == 2)
			total += objects * size;
	fclose(file);
	return total;
}

static long long dropped_requests(void)
{
	long long count;
	char name[80];
	FILE *file;

	snprintf(name, sizeof(name), "/sys/class/infiniband_cm/%s/counters/rx_dropped",
		 basename(test_arg(1)));
	file = CHECK(fopen(name, "r"));
	CHECK_EQ(fscanf(file, "%lld", &count), 1);
	fclose(file);
	return count;
}

#define EVENTUALLY(condition) \
	for (int64_t limit = test_now_ms() + 20000; !(condition); usleep(1000)) \
		CHECK(test_now_ms() < limit)

static void overfill_backlog(void)
{
	long long dropped = dropped_requests();

	for (int i = 0; i <= BACKLOG; i++) {
		CHECK_EQ(DO(active, SEND_SIDR_REQ, sidr_req, create(active, 1), 100000, SERVICE,
			    .path = ADDRESS(path)), 0);
		/* So that no receive queue overflows. */
		if (i % 64 == 0)
			round_trip();
	}
	EVENTUALLY(dropped_requests() > dropped);
}

TEST(a_full_backlog_drops_requests_in_silence)
{
	set_up();
	overfill_backlog();
	CHECK_EQ(wait_for(active, 50), 0);
	for (int i = 0; i < BACKLOG; i++)
		expect(passive, SIDR_REQ_RECEIVED);
	CHECK_EQ(wait_for(passive, 0), 0);
	pending_request();
}

TEST(dropped_events_are_freed)
{
	long long before = kmalloc_bytes(), full;

	set_up();
	overfill_backlog();
	full = kmalloc_bytes();
	close(active);
	close(passive);
	/* The requests' events alone are more than a tenth. */
	EVENTUALLY(kmalloc_bytes() - before < (full - before) / 10);
}

TEST(destroying_a_listener_refuses_its_unfetched_requests)
{
	set_up();
	pending_request();
	CHECK_EQ(destroy(passive, listener), 0);
	CHECK_EQ(wait_for(passive, 0), 0);
	CHECK_EQ(expect(active, REJ_RECEIVED).u.rej_resp.reason, 28);
}

TEST(an_id_cannot_pile_up_events)
{
	struct ib_ucm_req req;
	int sent = 0;

	set_up();
	req = good_req(create(active, 1));
	req.sid = htobe64(1);
	for (;; sched_yield()) {
		if (!SEND(active, SEND_REQ, req))
			CHECK(++sent < 20);
		else if (errno != EINVAL)
			break;
	}
	CHECK_EQ(errno, ENOBUFS);
	CHECK(sent >= 8);
	destroy(active, req.id);
	CHECK_EQ(wait_for(active, 0), 0);
}

TEST(another_namespace_has_neither_our_addresses_nor_our_requests)
{
	int stranger;

	set_up();
	CHECK_EQ(unshare(CLONE_NEWNET), 0);
	stranger = open_node(test_arg(0));
	CHECK_ERRNO(send_req(stranger, create(stranger, 1)), EINVAL);

	stranger = open_node(test_arg(1));
	listen_on(stranger);
	pending_request();
	destroy(passive, listener);
	expect(active, REJ_RECEIVED);
	CHECK_EQ(send_req(active, create(active, 1)), 0);
	CHECK_EQ(expect(active, REJ_RECEIVED).u.rej_resp.reason, 8);
	CHECK_EQ(wait_for(stranger, 0), 0);
}

TEST(another_user_cannot_name_a_connected_qp)
{
	struct ib_ucm_req req;
	int stranger;

	set_up();
	req = good_req(pending_request());
	CHECK_EQ(seteuid(NOBODY), 0);
	stranger = open_node(test_arg(0));
	req.id = create(stranger, 1);
	CHECK_ERRNO(SEND(stranger, SEND_REQ, req), EADDRINUSE);
	close(active);
	CHECK_EQ(SEND(stranger, SEND_REQ, req), 0);
}

static void *sleep_for_event(void *fd)
{
	struct ib_ucm_event_resp event;

	CHECK_ERRNO(fetch((intptr_t)fd, &event), EIO);
	return NULL;
}

TEST(removal_waits_for_nobody_and_wakes_sleepers)
{
	static const char node[] = "/dev/infiniband/ucm2";
	struct trap trap;
	pthread_t sleeper;
	uint32_t id, asker;

	set_up();
	test_shell("rdma link add doomed type %s netdev solo", test_arg(2));
	active = open_node(node);
	passive = open_node(node);
	listener = listen_on(passive);
	memcpy(&path.sgid[12], (uint8_t[]){ 198, 51, 100, 1 }, 4);
	memcpy(path.dgid, path.sgid, 16);
	/* One connection half made, and one request not fetched. */
	asker = pending_request();
	id = expect(passive, REQ_RECEIVED).id;
	CHECK_EQ(DO(passive, SEND_REP, rep, 2, .id = id, .qpn = 0x200), 0);
	expect(active, REP_RECEIVED);
	pending_request();
	CHECK_EQ(pthread_create(&sleeper, NULL, sleep_for_event, (void *)(intptr_t)open_node(node)),
		 0);
	stall_creation(&trap, active);

	test_shell("rdma link delete doomed");
	CHECK_EQ(pthread_join(sleeper, NULL), 0);
	CHECK_ERRNO(look_at(active, finish_creation(&trap)), EIO);
	CHECK(wait_for(passive, 0) & POLLERR);
	CHECK_ERRNO(DO(active, CREATE_ID, create_id, 1, ADDRESS(id)), EIO);
	CHECK_ERRNO(DO(active, SEND_RTU, private_data, .id = asker), EIO);
	CHECK_ERRNO(open(node, O_RDWR), ENOENT);
	CHECK_EQ(destroy(active, asker), 1);
	CHECK_EQ(destroy(passive, listener), 1);
}
