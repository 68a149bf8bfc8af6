// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: fuzz_topology SECONDS FILE...
 *
 * Gives changed copies of the files to the reader of "softhca fabric", under the
 * sanitizers. Prints how many of the reader's blocks were reached.
 */

#include <err.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../softhca/fabric/topology.h"
#include "engine.h"

/* The reader frees nothing, so each batch has a process of its own. */
#define BATCH 200

static struct {
	unsigned long count;
	bool reached[1 << 20];
} *blocks;
static jmp_buf refusal;

void __sanitizer_cov_trace_pc(void)
{
	size_t index = (uintptr_t)__builtin_return_address(0) % sizeof(blocks->reached);

	if (blocks && !blocks->reached[index]) {
		blocks->reached[index] = true;
		blocks->count++;
	}
}

unsigned long fuzz_coverage(void)
{
	return blocks->count;
}

void __wrap_errx(int status, const char *format, ...)
{
	longjmp(refusal, 1);
}

static void read_copy(struct sample *sample, void *unused)
{
	FILE *file = fmemopen(sample->bytes, sample->length, "r");
	struct topology *topology;
	struct node_port *port;
	struct node *node;

	if (!setjmp(refusal)) {
		topology = topology_read(file, "sample");
		for_each_node(topology, node)
			for_each_port(node, port)
				if (!node->guid || (port->peer && port->peer->peer != port))
					abort();
		print_graph(topology);
	}
	fclose(file);
}

static void run_batch(int sort, const char *name)
{
	FILE *file = fopen(name, "r");
	static struct sample sample;

	if (!file || !freopen("/dev/null", "w", stdout))
		err(EXIT_FAILURE, "%s", name);
	sample.size = fread(sample.bytes, 1, SAMPLE_MAX, file);
	sample.length = sample.size;
	fuzz(sort, &sample, BATCH, read_copy, NULL);
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	time_t end = time(NULL) + (argc > 2 ? atoi(argv[1]) : 0);
	int status = 0;

	blocks = mmap(NULL, sizeof(*blocks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (int turn = 0; !status && time(NULL) < end; turn++) {
		if (!fork())
			run_batch(turn % (argc - 2), argv[2 + turn % (argc - 2)]);
		wait(&status);
	}
	printf("%lu\n", blocks->count);
	fflush(stdout);
	_exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
}
