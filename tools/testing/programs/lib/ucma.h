/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * rdma_ucm's commands, without librdmacm and without QPs: their numbers are made up.
 * The adapters at NEAR and FAR are cabled together through tc's block 1. The
 * interface "solo" has none.
 */
#ifndef TEST_UCMA_H
#define TEST_UCMA_H

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <rdma/rdma_user_cm.h>
#include <unistd.h>

#include "harness.h"

#define NEAR		"192.0.2.1"
#define FAR		"192.0.2.2"
#define SOLO		"198.51.100.1"
#define GROUP		"239.1.2.3"
#define GROUP_IN_PROC	"030201EF"
#define PORT		(2000 + getpid() % 20000)
#define BAD_ADDRESS	8
#define NOBODY		65534
#define UDP_QKEY	0x01234567
#define LIMIT		1024

enum { NO_LISTENER = 8, STALE = 10, BY_CONSUMER = 28, BAD_VENDOR_OPTION = 35 };
enum { SIDR_UNSUPPORTED = 1, SIDR_REJECT };
enum { QPS_INIT = 1, QPS_RTR, QPS_RTS };

struct sockaddr_ib {
	uint16_t family, pkey;
	uint32_t flowinfo;
	struct in6_addr gid;
	uint64_t sid, sid_mask, scope;
};

#define ADDRESS(object)	((uintptr_t)&(object))
#define PATIENCE_MS	20000
#define QPT_RC		2
#define QPT_UC		3

enum {
	ADDR_RESOLVED, ADDR_ERROR, ROUTE_RESOLVED, ROUTE_ERROR, CONNECT_REQUEST, CONNECT_RESPONSE,
	CONNECT_ERROR, UNREACHABLE, REJECTED, ESTABLISHED, DISCONNECTED, DEVICE_REMOVAL,
	MULTICAST_JOIN, MULTICAST_ERROR, ADDR_CHANGE, TIMEWAIT_EXIT
};

struct id {
	int fd;
	uint32_t handle;
};

#define CREATED_UID	0x1122334455667788

/* Returns 0 or the errno. */
static inline int ucma_write(int fd, uint32_t command, const void *body, size_t in, size_t out)
{
	struct {
		struct rdma_ucm_cmd_hdr hdr;
		char body[512];
	} message = { .hdr = { command, in, out } };
	ssize_t length = sizeof(message.hdr) + in, written;

	memcpy(message.body, body, in);
	written = write(fd, &message, length);
	if (written < 0)
		return errno;
	CHECK_EQ(written, length);
	return 0;
}

#define CALL(fd, command, type, out, ...) \
	ucma_write(fd, RDMA_USER_CM_CMD_##command, &(struct rdma_ucm_##type){ __VA_ARGS__ }, \
		   sizeof(struct rdma_ucm_##type), out)
/* A command on an id: without a response, and with one. */
#define TELL(who, command, type, ...) \
	CALL((who).fd, command, type, 0, .id = (who).handle, __VA_ARGS__)
#define ASK(who, command, type, result, ...) \
	CALL((who).fd, command, type, sizeof(result), .id = (who).handle, \
	     .response = ADDRESS(result), __VA_ARGS__)

static inline int open_channel(void)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	CHECK(fd >= 0);
	return fd;
}

static inline struct id create_on(int fd, uint16_t ps, uint8_t qp_type)
{
	struct id id = { .fd = fd };

	CHECK_EQ(CALL(fd, CREATE_ID, create_id, 4, .uid = CREATED_UID,
		      .response = ADDRESS(id.handle), .ps = ps, .qp_type = qp_type), 0);
	return id;
}

static inline struct id create(uint16_t ps)
{
	return create_on(open_channel(), ps, QPT_RC);
}

/* Returns how many events were fetched. */
static inline uint32_t destroy(struct id id)
{
	uint32_t reported;

	CHECK_EQ(ASK(id, DESTROY_ID, destroy_id, reported), 0);
	return reported;
}

static inline struct __kernel_sockaddr_storage address(const char *text, uint16_t port)
{
	union {
		struct __kernel_sockaddr_storage any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	} addr = {};

	addr.in.sin_family = strchr(text, ':') ? AF_INET6 : AF_INET;
	addr.in.sin_port = htons(port);
	CHECK(inet_pton(addr.in.sin_family, text,
			strchr(text, ':') ? (void *)&addr.in6.sin6_addr : &addr.in.sin_addr));
	return addr.any;
}

static inline uint16_t address_size(const char *text)
{
	return strchr(text, ':') ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
}

static inline int bind_to(struct id id, const char *text, uint16_t port)
{
	return TELL(id, BIND, bind, .addr_size = address_size(text), .addr = address(text, port));
}

static inline int resolve(struct id id, const char *text, uint16_t port, uint32_t timeout_ms)
{
	return TELL(id, RESOLVE_ADDR, resolve_addr, .timeout_ms = timeout_ms,
		    .dst_size = address_size(text), .dst_addr = address(text, port));
}

#define SET_OPTION(id, name, type, value) ({					\
	type option = value;							\
	TELL(id, SET_OPTION, set_option, .optname = RDMA_OPTION_ID_##name,	\
	     .optval = ADDRESS(option), .optlen = sizeof(option));		\
})

static inline bool has_event(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

static inline struct rdma_ucm_event_resp next_event(int fd)
{
	struct rdma_ucm_event_resp event;

	CHECK(has_event(fd, PATIENCE_MS));
	CHECK_EQ(CALL(fd, GET_EVENT, get_event, sizeof(event), ADDRESS(event)), 0);
	return event;
}

#define EXPECT(who, type, expected_status) ({				\
	struct rdma_ucm_event_resp next = next_event((who).fd);		\
	CHECK_EQ(next.event, type);					\
	CHECK_EQ((int)next.status, expected_status);			\
	next;								\
})

static inline struct id listen_on(uint16_t ps, const char *text, uint16_t port)
{
	struct id id = create(ps);

	CHECK_EQ(bind_to(id, text, port), 0);
	CHECK_EQ(TELL(id, LISTEN, listen), 0);
	return id;
}

static inline struct id find_route(struct id id, const char *text, uint16_t port)
{
	CHECK_EQ(resolve(id, text, port, PATIENCE_MS), 0);
	EXPECT(id, ADDR_RESOLVED, 0);
	CHECK_EQ(TELL(id, RESOLVE_ROUTE, resolve_route, .timeout_ms = PATIENCE_MS), 0);
	EXPECT(id, ROUTE_RESOLVED, 0);
	return id;
}

/* Each process has its own range, so that no test meets the connections of the one before. */
static inline uint32_t fresh_qpn(void)
{
	static uint32_t count;

	return (getpid() % 0xfff + 1) << 12 | ++count;
}

static inline int connect_qp(struct id id, uint32_t qpn)
{
	return TELL(id, CONNECT, connect, .conn_param = { .qp_num = qpn, .valid = 1 });
}

static inline struct id call(uint16_t ps, const char *text, uint16_t port)
{
	struct id id = find_route(create(ps), text, port);

	CHECK_EQ(connect_qp(id, fresh_qpn()), 0);
	return id;
}

static inline struct id take_request(struct id listener)
{
	return (struct id){ listener.fd, EXPECT(listener, CONNECT_REQUEST, 0).id };
}

static inline int accept_qp(struct id id, uint32_t qpn)
{
	return TELL(id, ACCEPT, accept, .uid = id.handle + 1,
		    .conn_param = { .qp_num = qpn, .valid = 1 });
}

/* Returns the passive end of the connection that @active has asked for. */
static inline struct id establish(struct id active, struct id listener)
{
	struct id passive = take_request(listener);

	CHECK_EQ(accept_qp(passive, fresh_qpn()), 0);
	EXPECT(active, CONNECT_RESPONSE, 0);
	CHECK_EQ(TELL(active, ACCEPT, accept), 0);
	CHECK_EQ(EXPECT(passive, ESTABLISHED, 0).uid, passive.handle + 1);
	return passive;
}

static inline struct rdma_ucm_query_addr_resp query(struct id id, uint32_t option)
{
	struct rdma_ucm_query_addr_resp result;

	CHECK_EQ(ASK(id, QUERY, query, result, .option = option), 0);
	return result;
}

static inline void check_address(const void *actual, const char *text, uint16_t port)
{
	struct __kernel_sockaddr_storage expected = address(text, port);

	CHECK_BYTES(actual, &expected, address_size(text));
}

static inline void check_gid(const void *actual, const char *text)
{
	struct in6_addr gid;

	CHECK(inet_pton(AF_INET6, text, &gid));
	CHECK_BYTES(actual, &gid, sizeof(gid));
}

static inline int migrate(struct id *id, int fd, uint32_t *reported)
{
	int error = CALL(fd, MIGRATE_ID, migrate_id, 4, .id = id->handle, .fd = id->fd,
			 .response = ADDRESS(*reported));

	if (!error)
		id->fd = fd;
	return error;
}

static inline int join(struct id id, const char *text, uint16_t flags, uint32_t *handle)
{
	return ASK(id, JOIN_MCAST, join_mcast, *handle, .uid = 77, .join_flags = flags,
		   .addr_size = address_size(text), .addr = address(text, 0));
}

static inline struct rdma_ucm_conn_param param_of(char letter, uint8_t length, uint8_t depth)
{
	struct rdma_ucm_conn_param param = {
		.qp_num = fresh_qpn(), .valid = 1, .private_data_len = length, .srq = 1,
		.initiator_depth = depth, .responder_resources = depth + 1, .flow_control = 1,
		.retry_count = 200, .rnr_retry_count = depth,
	};

	memset(param.private_data, letter, length);
	return param;
}

static inline void check_param(const struct rdma_ucm_conn_param *heard,
			       const struct rdma_ucm_conn_param *sent)
{
	CHECK_EQ(heard->private_data_len, sent->private_data_len);
	CHECK_BYTES(heard->private_data, sent->private_data, sizeof(heard->private_data));
	CHECK_EQ(heard->qp_num, sent->qp_num);
	CHECK_EQ(heard->initiator_depth, sent->responder_resources);
	CHECK_EQ(heard->responder_resources, sent->initiator_depth);
	CHECK_EQ(heard->rnr_retry_count, sent->rnr_retry_count);
	CHECK(heard->srq && heard->flow_control);
}

static inline void add_solo_adapter(void)
{
	test_shell("rdma link add solo0 type %s netdev solo", test_arg(0));
}

#endif
