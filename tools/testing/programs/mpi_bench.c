// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* usage: mpi_bench SECONDS. Times two ranks, and prints "SUFFIX UNIT VALUE" for each figure. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define LARGE	(1 << 20)
#define BATCH	8

static float out[LARGE / sizeof(float)], in[LARGE / sizeof(float)];
static int rank;

static void exchange(int bytes)
{
	for (int turn = 0; turn < 2; turn++) {
		if (turn == rank)
			MPI_Send(out, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
		else
			MPI_Recv(in, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
}

static void reduce(int bytes)
{
	MPI_Allreduce(out, in, bytes / sizeof(float), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

/* Seconds for each call. The first batch, which connects and registers, does not count. */
static double measure(void (*call)(int bytes), int bytes, double seconds)
{
	double start = 0, taken = 0;
	int calls = 0;

	for (int batch = BATCH; taken < seconds; batch *= 2) {
		for (int i = 0; i < batch; i++)
			call(bytes);
		if (start)
			calls += batch;
		else
			start = MPI_Wtime();
		taken = MPI_Wtime() - start;
		MPI_Bcast(&taken, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	}
	return taken / calls;
}

int main(int argc, char **argv)
{
	double seconds = atof(argv[1]), small, large, sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	small = measure(exchange, 8, seconds) / 2;
	large = measure(exchange, LARGE, seconds) / 2;
	sum = measure(reduce, 65536, seconds);
	if (!rank)
		printf("-lat us %g\n-1m MiB/s %g\n-allreduce-64k us %g\n", small * 1e6, 1 / large,
		       sum * 1e6);
	return MPI_Finalize();
}
