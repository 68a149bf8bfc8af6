// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: mpirun ... mpi_job
 *
 * Point-to-point, one-sided and collective operations among two ranks or more. Each rank
 * checks all that it receives. MPI ends the job on any error of its own.
 */

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD		MPI_COMM_WORLD
#define WORD		MPI_UINT64_T
#define MAX_WORDS	(1 << 17)
#define IN_FLIGHT	32
#define ADDITIONS	10

/* In words: inline, around one packet, copied in several, and by rendezvous. */
static const int counts[] = { 1, 127, 128, 129, 2000, MAX_WORDS };
static int rank, ranks, left, right;
static uint64_t out[MAX_WORDS], in[MAX_WORDS];
/* All ranks go through the same steps, and no two steps have the same data. */
static int step;

static void expect(const char *what, uint64_t got, uint64_t wanted)
{
	if (got == wanted)
		return;
	printf("rank %d, step %d: %s gave %#lx, not %#lx\n", rank, step, what, got, wanted);
	MPI_Abort(WORLD, EXIT_FAILURE);
}

static uint64_t word_of(int owner, int index)
{
	return (uint64_t)step << 48 | (uint64_t)owner << 32 | index;
}

static void begin_step(uint64_t *words, int count)
{
	step++;
	for (int i = 0; i < count; i++)
		words[i] = word_of(rank, i);
}

static void expect_words(const char *what, const uint64_t *words, int owner, int first, int count)
{
	for (int i = 0; i < count; i++)
		expect(what, words[i], word_of(owner, first + i));
}

static void pass_round_the_ring(int count)
{
	MPI_Status status;
	int received;

	begin_step(out, count);
	MPI_Sendrecv(out, count, WORD, right, step, in, MAX_WORDS, WORD, left, step, WORLD,
		     &status);
	MPI_Get_count(&status, WORD, &received);
	expect("MPI_Get_count", received, count);
	expect_words("MPI_Sendrecv", in, left, 0, count);
}

/* The receives are posted late and in the opposite order, so tags must do the matching. */
static void send_many_at_once(int count)
{
	MPI_Request requests[2 * IN_FLIGHT];

	begin_step(out, IN_FLIGHT * count);
	for (int i = 0; i < IN_FLIGHT; i++)
		MPI_Isend(out + i * count, count, WORD, right, i, WORLD, &requests[i]);
	for (int i = IN_FLIGHT - 1; i >= 0; i--)
		MPI_Irecv(in + i * count, count, WORD, left, i, WORLD, &requests[IN_FLIGHT + i]);
	MPI_Waitall(2 * IN_FLIGHT, requests, MPI_STATUSES_IGNORE);
	expect_words("MPI_Irecv", in, left, 0, IN_FLIGHT * count);
}

static void broadcast(int count)
{
	int root = step % ranks;

	begin_step(out, count);
	MPI_Bcast(out, count, WORD, root, WORLD);
	expect_words("MPI_Bcast", out, root, 0, count);
}

static void reduce(int count)
{
	begin_step(out, count);
	MPI_Allreduce(out, in, count, WORD, MPI_SUM, WORLD);
	for (int i = 0; i < count; i++) {
		uint64_t sum = 0;

		for (int owner = 0; owner < ranks; owner++)
			sum += word_of(owner, i);
		expect("MPI_Allreduce", in[i], sum);
	}
}

static void exchange_with_all(int count)
{
	int share = count / ranks;

	begin_step(out, count);
	MPI_Alltoall(out, share, WORD, in, share, WORD, WORLD);
	for (int owner = 0; owner < ranks; owner++)
		expect_words("MPI_Alltoall", in + owner * share, owner, rank * share, share);

	begin_step(out, share);
	MPI_Allgather(out, share, WORD, in, share, WORD, WORLD);
	for (int owner = 0; owner < ranks; owner++)
		expect_words("MPI_Allgather", in + owner * share, owner, 0, share);
}

static void put_and_get(MPI_Win window, uint64_t *exposed, int count)
{
	begin_step(out, count);
	MPI_Win_fence(0, window);
	MPI_Put(out, count, WORD, right, 0, count, WORD, window);
	MPI_Win_fence(0, window);
	expect_words("MPI_Put", exposed, left, 0, count);

	begin_step(exposed, count);
	MPI_Win_fence(0, window);
	MPI_Get(in, count, WORD, right, 0, count, WORD, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	expect_words("MPI_Get", in, right, 0, count);
}

/* All draw tickets from one word of rank 0, and race to claim the next word. */
static void contend(MPI_Win window, uint64_t *exposed)
{
	uint64_t one = 1, unclaimed = 0, claim = rank + 1, old, total = ranks * ADDITIONS;
	struct { uint64_t tickets, wins; } mine = {}, all;

	exposed[0] = 0;
	exposed[1] = unclaimed;
	MPI_Barrier(WORLD);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	for (int i = 0; i < ADDITIONS; i++) {
		MPI_Fetch_and_op(&one, &old, WORD, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		mine.tickets += old;
	}
	MPI_Compare_and_swap(&claim, &unclaimed, &old, WORD, 0, 1, window);
	MPI_Win_unlock(0, window);
	mine.wins = old == unclaimed;

	MPI_Allreduce(&mine, &all, 2, WORD, MPI_SUM, WORLD);
	expect("MPI_Fetch_and_op", all.tickets, total * (total - 1) / 2);
	expect("MPI_Compare_and_swap", all.wins, 1);
}

int main(int argc, char **argv)
{
	uint64_t *exposed;
	MPI_Win window;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	expect("having company", ranks > 1, 1);
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	MPI_Win_allocate(sizeof(out), sizeof(*out), MPI_INFO_NULL, WORLD, &exposed, &window);

	pass_round_the_ring(0);
	for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++) {
		pass_round_the_ring(counts[i]);
		send_many_at_once(counts[i] / IN_FLIGHT);
		broadcast(counts[i]);
		reduce(counts[i]);
		exchange_with_all(counts[i]);
		put_and_get(window, exposed, counts[i]);
	}
	contend(window, exposed);

	MPI_Win_free(&window);
	MPI_Finalize();
	printf("rank %d: every result is right\n", rank);
	return EXIT_SUCCESS;
}
