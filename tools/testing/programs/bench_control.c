// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: bench_control SECONDS ADDRESS open|register SIZE|create-qp|many-qps|scale|memcpy|crc32
 *
 * Times one operation outside the data path, or a floor of the machine's, and prints
 * "SUFFIX UNIT VALUE" for each figure. Making an object includes destroying it.
 */

#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/bench.h"

#define MAX_SAMPLES	10000
#define BLOCK		65536
#define MANY_QPS	65536
/* Each ring is a mapping, and a process may have 65,530. */
#define PROCESSES	4

static double seconds;
static struct bench_port port;
static struct ibv_cq *cq;
static char *buffer;
static size_t size;
static int crc_socket;

/* The median of at least three calls. */
static double microseconds(void (*operation)(void))
{
	static double samples[MAX_SAMPLES];
	double start = bench_seconds(), now = start, before;
	int count;

	for (count = 0; count < 3 || (count < MAX_SAMPLES && now < start + seconds); count++) {
		before = now;
		operation();
		now = bench_seconds();
		samples[count] = (now - before) * 1e6;
	}
	return bench_percentile(samples, count, 0.5);
}

static void open_device(void)
{
	MUST(ibv_close_device(NEED(ibv_open_device(port.context->device))));
}

static void register_memory(void)
{
	MUST(ibv_dereg_mr(NEED(ibv_reg_mr(port.pd, buffer, size, BENCH_ACCESS))));
}

static struct ibv_qp_init_attr qp_of_depth(int depth)
{
	return (struct ibv_qp_init_attr){
		.send_cq = cq, .recv_cq = cq, .cap = { depth, depth, 1, 1 }, .qp_type = IBV_QPT_RC,
	};
}

static void create_qp(void)
{
	struct ibv_qp_init_attr init = qp_of_depth(100);

	MUST(ibv_destroy_qp(NEED(ibv_create_qp(port.pd, &init))));
}

static void copy(void)
{
	for (int i = 0; i < 16; i++)
		memcpy(buffer + i % 2 * BLOCK, buffer + !(i % 2) * BLOCK, BLOCK);
}

/* The kernel's routine, which the driver uses, and not a library's. */
static void checksum(void)
{
	for (int i = 0; i < 16; i++)
		MUST(-(send(crc_socket, buffer, BLOCK, MSG_MORE) != BLOCK));
}

static void open_crc(void)
{
	struct sockaddr_alg algorithm = { AF_ALG, "hash", .salg_name = "crc32" };
	int listener = socket(AF_ALG, SOCK_SEQPACKET, 0);

	MUST(bind(listener, (struct sockaddr *)&algorithm, sizeof(algorithm)));
	crc_socket = accept(listener, NULL, NULL);
}

static double proc_value(const char *file, const char *format)
{
	FILE *lines = NEED(fopen(file, "r"));
	double value = 0;
	char line[256];

	while (fgets(line, sizeof(line), lines) && sscanf(line, format, &value) != 1)
		;
	fclose(lines);
	return value;
}

static void add_qps(void)
{
	const struct bench_port *ports[] = { &port, &port };
	struct ibv_qp *qp[2];

	bench_connect(ports, (struct ibv_qp_init_attr[]){ qp_of_depth(1), qp_of_depth(1) }, qp);
}

static _Noreturn void hold_qps(const char *address, int ready, int release)
{
	char byte = 0;

	bench_open(&port, address);
	cq = NEED(ibv_create_cq(port.context, 1, NULL, NULL, 0));
	for (int i = 0; i < MANY_QPS / PROCESSES; i += 2)
		add_qps();
	_exit(write(ready, &byte, 1) != 1 || close(ready) || read(release, &byte, 1));
}

/* Rings are whole pages, so all else that the kernel keeps of a QP is in its slabs. */
static void many_qps(const char *address)
{
	double slab = proc_value("/proc/meminfo", "Slab: %lf"), ticks;
	int ready[2], release[2];
	char byte;

	MUST(pipe(ready));
	MUST(pipe(release));
	for (int i = 0; i < PROCESSES; i++) {
		if (!fork()) {
			close(release[1]);
			hold_qps(address, ready[1], release[0]);
		}
	}
	close(ready[1]);
	for (int i = 0; i < PROCESSES; i++)
		if (read(ready[0], &byte, 1) != 1)
			errx(1, "not all QPs were made");

	printf("-memory bytes %g\n", (proc_value("/proc/meminfo", "Slab: %lf") - slab) * 1024 / MANY_QPS);
	sleep(1);
	ticks = proc_value("/proc/stat", "cpu %*f %*f %lf");
	sleep(2);
	printf("-idle %%CPU %g\n", (proc_value("/proc/stat", "cpu %*f %*f %lf") - ticks) / 2);
	close(release[1]);
	while (wait(NULL) > 0)
		;
}

static void add_region(void)
{
	NEED(ibv_reg_mr(port.pd, buffer, 1, BENCH_ACCESS));
}

/* The time for each of ten times as many, over that for each of the first @usual. */
static double growth(void (*add)(void), int usual)
{
	double start = bench_seconds(), first = 0;

	for (int i = 1; i <= 10 * usual; i++) {
		add();
		if (i == usual)
			first = bench_seconds() - start;
	}
	return (bench_seconds() - start) / 10 / first;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "too few arguments");
	seconds = atof(argv[1]);
	size = argc > 4 ? strtoul(argv[4], NULL, 0) : 2 * BLOCK;
	buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		      -1, 0);
	bench_pin(1);

	if (!strcmp(argv[3], "memcpy")) {
		printf("- MiB/s %g\n", 1e6 / microseconds(copy));
	} else if (!strcmp(argv[3], "crc32")) {
		open_crc();
		printf("- MiB/s %g\n", 1e6 / microseconds(checksum));
	} else if (!strcmp(argv[3], "many-qps")) {
		many_qps(argv[2]);
	} else {
		bench_open(&port, argv[2]);
		cq = NEED(ibv_create_cq(port.context, 1, NULL, NULL, 0));
		if (!strcmp(argv[3], "scale")) {
			printf("-regions x %g\n", growth(add_region, 10000));
			printf("-qps x %g\n", growth(add_qps, 1000));
			return 0;
		}
		printf("- us %g\n", microseconds(!strcmp(argv[3], "open") ? open_device :
						 !strcmp(argv[3], "register") ? register_memory : create_qp));
	}
	return 0;
}
