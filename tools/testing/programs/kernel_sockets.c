// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: kernel_sockets ADDRESS ADDRESS smc|no-smc
 *
 * The kernel's RDS and SMC between two adapters of this namespace.
 */

#include <arpa/inet.h>
#include <linux/rds.h>
#include <linux/tcp.h>
#include <pthread.h>
#include <unistd.h>

#include "lib/verbs.h"

#define PORT		4000
#define LENGTH		(600 * 1000)

enum side { CLIENT, SERVER };

static uint8_t sent[LENGTH], received[LENGTH];

static struct sockaddr_in address_of(enum side side)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };

	CHECK_EQ(inet_pton(AF_INET, test_arg(side), &address.sin_addr), 1);
	return address;
}

static int rds_socket(enum side side)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET, 0), transport = RDS_TRANS_IB;
	struct sockaddr_in address = address_of(side);

	CHECK(fd >= 0);
	CHECK_EQ(setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport)), 0);
	CHECK_EQ(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

TEST(rds_delivers_datagrams)
{
	static const size_t sizes[] = { 1, 4095, 4096, 4097, 70000 };
	int client = rds_socket(CLIENT), server = rds_socket(SERVER);
	struct sockaddr_in to = address_of(SERVER);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		fill_pattern(sent, sizes[i], i);
		CHECK_EQ(sendto(client, sent, sizes[i], 0, (struct sockaddr *)&to, sizeof(to)),
			 sizes[i]);
		CHECK_EQ(recv(server, received, LENGTH, 0), sizes[i]);
		CHECK_BYTES(received, sent, sizes[i]);
	}
}

/* Sends one byte with a control message, and waits for it at the other end. */
static void rds_send_with(const int fds[2], enum side to, int type, const void *data, size_t size)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(struct rds_rdma_args))];
	} control = { { CMSG_LEN(size), SOL_RDS, type } };
	struct sockaddr_in address = address_of(to);
	struct iovec note = { "x", 1 };
	struct msghdr message = { &address, sizeof(address), &note, 1, &control, CMSG_SPACE(size) };
	char byte;

	memcpy(CMSG_DATA(&control.header), data, size);
	CHECK_EQ(sendmsg(fds[!to], &message, 0), 1);
	CHECK_EQ(recv(fds[to], &byte, 1, 0), 1);
}

/* The fence holds the message back until the transfer is done. */
static void rds_transfer(uint8_t *client_bytes, uint8_t *server_bytes, uint64_t direction)
{
	int fds[] = { rds_socket(CLIENT), rds_socket(SERVER) };
	struct rds_iovec local = { (uintptr_t)client_bytes, LENGTH };
	struct rds_rdma_args transfer = {
		.remote_vec = { 0, LENGTH },
		.local_vec_addr = (uintptr_t)&local,
		.nr_local = 1,
		.flags = direction | RDS_RDMA_FENCE,
	};
	struct rds_get_mr_args region = {
		.vec = { (uintptr_t)server_bytes, LENGTH },
		.cookie_addr = (uintptr_t)&transfer.cookie,
		.flags = RDS_RDMA_READWRITE | RDS_RDMA_USE_ONCE,
	};
	struct sockaddr_in client = address_of(CLIENT);
	char byte;

	/* A region is registered through a connection, which the first message makes. */
	CHECK_EQ(sendto(fds[SERVER], "x", 1, 0, (struct sockaddr *)&client, sizeof(client)), 1);
	CHECK_EQ(recv(fds[CLIENT], &byte, 1, 0), 1);

	fill_pattern(sent, LENGTH, direction);
	rds_send_with(fds, CLIENT, RDS_CMSG_RDMA_MAP, &region, sizeof(region));
	rds_send_with(fds, SERVER, RDS_CMSG_RDMA_ARGS, &transfer, sizeof(transfer));
	CHECK_BYTES(received, sent, LENGTH);
}

TEST(rds_writes_to_a_registered_buffer)
{
	rds_transfer(sent, received, RDS_RDMA_READWRITE);
}

TEST(rds_reads_from_a_registered_buffer)
{
	rds_transfer(received, sent, 0);
}

static void *smc_send(void *unused)
{
	struct sockaddr_in server = address_of(SERVER);
	int fd = socket(AF_SMC, SOCK_STREAM, 0);
	char byte;

	CHECK_EQ(connect(fd, (struct sockaddr *)&server, sizeof(server)), 0);
	for (ssize_t done = 0, part; done < LENGTH; done += part) {
		part = send(fd, sent + done, LENGTH - done, 0);
		CHECK(part > 0);
	}
	CHECK_EQ(recv(fd, &byte, 1, 0), 0);
	close(fd);
	return NULL;
}

TEST(smc_carries_a_stream_without_falling_back_to_tcp)
{
	struct sockaddr_in server = address_of(SERVER);
	int listener = socket(AF_SMC, SOCK_STREAM, 0), yes = 1, fd;
	struct tcp_info handshake;
	socklen_t size = sizeof(handshake);
	pthread_t client;

	if (strcmp(test_arg(2), "smc"))
		test_skip("this kernel has no SMC, or one that needs a PNET table to find the adapter");
	CHECK_EQ(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)), 0);
	CHECK_EQ(bind(listener, (struct sockaddr *)&server, sizeof(server)), 0);
	CHECK_EQ(listen(listener, 1), 0);
	fill_pattern(sent, LENGTH, 1);
	CHECK_EQ(pthread_create(&client, NULL, smc_send, NULL), 0);

	fd = accept(listener, NULL, NULL);
	CHECK_EQ(recv(fd, received, LENGTH, MSG_WAITALL), LENGTH);
	CHECK_BYTES(received, sent, LENGTH);
	CHECK_EQ(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &handshake, &size), 0);
	CHECK(handshake.tcpi_bytes_received < 2000);
	close(fd);
	CHECK_EQ(pthread_join(client, NULL), 0);
}
