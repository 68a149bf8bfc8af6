// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Precedes a program's system calls to our modules with changed copies of them. */

#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_mad.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload.h"

#define INFINIBAND_MAJOR	231
#define MISC_MAJOR		10
/* Of what a command of write() points to. */
#define FOLLOWED_SIZE		96

struct call {
	int fd;
	/* That of an ioctl(), or of a netlink socket the protocol. */
	unsigned long request;
	uint32_t sort;
	fuzz_send_t send;
	struct sample sample;
};

enum node node_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISCHR(status.st_mode))
		return NO_NODE;
	if (major(status.st_rdev) != INFINIBAND_MAJOR)
		return major(status.st_rdev) == MISC_MAJOR ? UCMA : NO_NODE;
	return minor(status.st_rdev) < 192 ? UMAD : minor(status.st_rdev) < 224 ? UVERBS : UCM;
}

bool takes_this_turn(void)
{
	static uint32_t rarity;
	static pid_t owner;

	if (owner != getpid()) {
		rarity = 2 << fuzz_random(5);
		owner = getpid();
	}
	return !fuzz_random(rarity);
}

/* Appends to the sample, unless @address is no memory. */
static bool append(struct sample *sample, uint64_t address, size_t length)
{
	struct iovec to = { sample->bytes + sample->size, length };
	struct iovec from = { (void *)(uintptr_t)address, length };

	if (sample->size + length + 8 > SAMPLE_MAX ||
	    process_vm_readv(getpid(), &to, 1, &from, 1, 0) != (ssize_t)length)
		return false;
	sample->size += roundup(length, 8);
	return true;
}

/* Brings what a pointer leads to into the sample, where it can be changed and checked. */
static void follow(struct sample *sample, __u64 *pointer, size_t length)
{
	uintptr_t copy = (uintptr_t)sample->bytes + sample->size;

	if (*pointer >> 40 && !(*pointer >> 47) && append(sample, *pointer, length))
		*pointer = copy;
}

static struct call *new_call(int fd, const void *message, size_t length, fuzz_send_t send)
{
	struct call *call = malloc(sizeof(*call));

	call->fd = fd;
	call->request = 0;
	call->send = send;
	call->sample.size = 0;
	call->sample.length = length;
	if (length >= sizeof(call->sort) && append(&call->sample, (uintptr_t)message, length)) {
		memcpy(&call->sort, call->sample.bytes, sizeof(call->sort));
		return call;
	}
	free(call);
	return NULL;
}

static void *send_copies(void *context)
{
	struct call *call = context;

	fuzz(call->sort, &call->sample, fuzz_count(), call->send, call);
	free(call);
	return NULL;
}

/* Some race with the rest of the program. */
static void attack(struct call *call)
{
	uint64_t label = (uint64_t)call->request << 32 | call->sort;
	pthread_t thread;

	fuzz_trade(&call->sample, &label);
	call->request = label >> 32;
	call->sort = label;
	if (fuzz_random(4) || pthread_create(&thread, NULL, send_copies, call))
		send_copies(call);
	else
		pthread_detach(thread);
}

/* Programs leave garbage in their buffers, so only words that the call changed count. */
static void send_to_node(struct sample *sample, void *context)
{
	const struct call *call = context;
	uint32_t before[SAMPLE_MAX / 4], *after = (uint32_t *)sample->bytes;
	int flags = fcntl(call->fd, F_GETFL);

	/* The program may have closed it, and opened some file under that number. */
	if (!node_of(call->fd))
		return;
	memcpy(before, after, sample->size);
	fcntl(call->fd, F_SETFL, flags | O_NONBLOCK);
	if (call->request)
		syscall(SYS_ioctl, call->fd, call->request, sample->bytes);
	else
		syscall(SYS_write, call->fd, sample->bytes, sample->length);
	fcntl(call->fd, F_SETFL, flags & ~O_NONBLOCK);
	for (size_t i = 0; i < sample->size / 4; i++)
		if (after[i] != before[i])
			fuzz_check_answer(&after[i], sizeof(*after));
}

ssize_t write(int fd, const void *message, size_t length)
{
	static const char *const targets[] = { "", "write", "umad", "ucm", "ucma" };
	enum node node = node_of(fd);
	struct call *call = NULL;

	if (node == UVERBS && fuzz_targets("rings"))
		fuzz_rings(fd, message, length);
	if (node && fuzz_targets(targets[node]) && takes_this_turn())
		call = new_call(fd, message, length, send_to_node);
	if (call && node == UMAD) {
		const uint8_t *mad = call->sample.bytes + sizeof(struct ib_user_mad_hdr);

		/* The class, the method and the attribute. */
		call->sort = mad[1] << 24 | mad[3] << 16 | mad[16] << 8 | mad[17];
	}
	for (size_t at = 8; call && node != UMAD && at + 8 <= length; at += 8)
		follow(&call->sample, (__u64 *)(call->sample.bytes + at), FOLLOWED_SIZE);
	if (call)
		attack(call);
	return syscall(SYS_write, fd, message, length);
}

ssize_t read(int fd, void *buffer, size_t room)
{
	ssize_t length = syscall(SYS_read, fd, buffer, room);

	if (length > 0 && node_of(fd))
		fuzz_check_answer(buffer, length);
	return length;
}

static void fuzz_method(int fd, const struct ib_uverbs_ioctl_hdr *message)
{
	struct call *call = new_call(fd, message, message->length, send_to_node);
	struct ib_uverbs_ioctl_hdr *header;
	const char *target = "ioctl";
	size_t count;

	if (!call)
		return;
	header = (void *)call->sample.bytes;
	count = MIN(header->num_attrs, header->length / sizeof(*header->attrs));
	call->request = RDMA_VERBS_IOCTL;
	call->sort = header->object_id << 16 | header->method_id << 8;
	for (struct ib_uverbs_attr *attr = header->attrs; attr < header->attrs + count; attr++) {
		if (!call->sort && attr->attr_id == UVERBS_ATTR_WRITE_CMD) {
			call->sort = attr->data;
			target = attr->data == (IB_USER_VERBS_CMD_FLAG_EXTENDED |
						IB_USER_VERBS_EX_CMD_CREATE_FLOW) ? "flows" : "write";
		}
		follow(&call->sample, &attr->data, attr->len);
	}
	if (fuzz_targets(target) && (fuzz_targets("flows") || takes_this_turn()))
		attack(call);
	else
		free(call);
}

int ioctl(int fd, unsigned long request, ...)
{
	enum node node = node_of(fd);
	struct call *call = NULL;
	va_list arguments;
	void *message;

	va_start(arguments, request);
	message = va_arg(arguments, void *);
	va_end(arguments);

	if (node == UVERBS && request == RDMA_VERBS_IOCTL)
		fuzz_method(fd, message);
	if (node == UMAD && fuzz_targets("umad") && takes_this_turn())
		call = new_call(fd, message, _IOC_SIZE(request), send_to_node);
	if (call) {
		call->request = request;
		call->sort = request;
		attack(call);
	}
	return syscall(SYS_ioctl, fd, request, message);
}

/* On a socket of its own, so that the program gets no stray answers. */
static void send_to_netlink(struct sample *sample, void *context)
{
	const struct call *call = context;
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, call->request);
	char answer[32768];
	ssize_t length;

	/* Other families are not ours to try. */
	if (call->request == NETLINK_GENERIC)
		((struct nlmsghdr *)sample->bytes)->nlmsg_type = call->sort >> 16;
	syscall(SYS_write, fd, sample->bytes, sample->length);
	while ((length = recv(fd, answer, sizeof(answer), 0)) > 0)
		fuzz_check_answer(answer, length);
	close(fd);
}

static void send_frame(struct sample *sample, void *context)
{
	syscall(SYS_write, ((struct call *)context)->fd, sample->bytes, sample->length);
}

static int socket_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value = -1;

	getsockopt(fd, SOL_SOCKET, name, &value, &size);
	return value;
}

static void fuzz_datagram(int fd, const void *message, size_t length)
{
	int domain = socket_option(fd, SO_DOMAIN), protocol = socket_option(fd, SO_PROTOCOL);
	const struct nlmsghdr *header = message;
	struct call *call = NULL;

	if (domain == AF_PACKET && fuzz_targets("flows") && takes_this_turn()) {
		call = new_call(fd, message, length, send_frame);
		if (call)
			call->sort = length;
	} else if (domain == AF_NETLINK && fuzz_targets("netlink") && length >= NLMSG_HDRLEN &&
		   (protocol == NETLINK_RDMA ||
		    (protocol == NETLINK_GENERIC && header->nlmsg_type > NLMSG_MIN_TYPE))) {
		call = fuzz_random(2) ? new_call(fd, message, length, send_to_netlink) : NULL;
		if (call) {
			call->request = protocol;
			call->sort = header->nlmsg_type << 16 | length;
		}
	}
	if (call)
		attack(call);
}

ssize_t sendto(int fd, const void *message, size_t length, int flags, __CONST_SOCKADDR_ARG to,
	       socklen_t size)
{
	fuzz_datagram(fd, message, length);
	return syscall(SYS_sendto, fd, message, length, flags, to.__sockaddr__, size);
}

static void fuzz_pieces(int fd, const struct iovec *pieces, size_t count)
{
	uint8_t whole[SAMPLE_MAX] __attribute__((aligned(8)));
	size_t length = 0;

	for (size_t i = 0; i < count; i++) {
		size_t part = MIN(pieces[i].iov_len, sizeof(whole) - length);

		memcpy(whole + length, pieces[i].iov_base, part);
		length += part;
	}
	fuzz_datagram(fd, whole, length);
}

ssize_t send(int fd, const void *message, size_t length, int flags)
{
	return sendto(fd, message, length, flags, NULL, 0);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	fuzz_pieces(fd, message->msg_iov, message->msg_iovlen);
	return syscall(SYS_sendmsg, fd, message, flags);
}

ssize_t writev(int fd, const struct iovec *pieces, int count)
{
	fuzz_pieces(fd, pieces, count);
	return syscall(SYS_writev, fd, pieces, count);
}

/* A test that was thrown off its course would wait for minutes. */
unsigned int alarm(unsigned int seconds)
{
	int ms = atoi(getenv("FUZZ_PATIENCE_MS") ?: "500");

	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { ms / 1000, ms % 1000 * 1000 } }, NULL);
	return 0;
}

/* Nor could it undo what its commands do to the machine. */
int system(const char *command)
{
	_exit(EXIT_FAILURE);
}
