/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* For the bench_ programs, which time any driver and end at the first failure. */
#ifndef TEST_BENCH_H
#define TEST_BENCH_H

#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdbool.h>

#define BENCH_QKEY	0x11223344
#define BENCH_READS	16
#define BENCH_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

/* Yields a pointer that must not be null. */
#define NEED(call) ({			\
	__auto_type needed = (call);	\
	if (!needed)			\
		err(1, "%s", #call);	\
	needed;				\
})

/* For calls that return 0, and otherwise an errno or -1. */
#define MUST(call) do {				\
	int result = (call);			\
	if (result > 0)				\
		errno = result;			\
	if (result)				\
		err(1, "%s", #call);		\
} while (0)

struct bench_port {
	struct sockaddr_in address;
	struct ibv_context *context;
	struct ibv_pd *pd;
	bool iwarp;
	uint16_t lid;
	int gid_index;
	union ibv_gid gid;
	enum ibv_mtu mtu;
};

double bench_seconds(void);
/* Sorts @samples, and returns the one that @share of them do not exceed. */
double bench_percentile(double *samples, size_t count, double share);
void bench_pin(int cpu);

/* Opens the adapter that has this IPv4 address, or the InfiniBand adapter of this name. */
void bench_open(struct bench_port *port, const char *address);
struct ibv_ah_attr bench_path(const struct bench_port *from, const struct bench_port *to);
/* Makes a QP on each port, ready to send to the other. */
void bench_connect(const struct bench_port *port[2], struct ibv_qp_init_attr init[2],
		   struct ibv_qp *qp[2]);

#endif
