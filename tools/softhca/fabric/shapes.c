// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Common topologies, written as files that ibsim reads too. */

#include <err.h>
#include <stdlib.h>
#include <sys/param.h>

#include "../command.h"
#include "topology.h"

#define MAX_RADIX SOFTHCA_FABRIC_MAX_SWITCH_PORTS

static void write_adapter(FILE *to, unsigned int number, const char *peer, unsigned int peer_number,
			  unsigned int peer_port)
{
	fprintf(to, "\nHca\t1 \"host%u\"\n[1]\t\"%s%u\"[%u]\n", number, peer, peer_number, peer_port);
}

static void check_size(const char *shape, unsigned int adapters, unsigned int most)
{
	if (!adapters || adapters > most)
		errx(EXIT_USAGE, "a %s has from 1 to %u adapters, not %u", shape, most, adapters);
}

void write_pair(FILE *to)
{
	fputs("# Two adapters and a cable\n", to);
	write_adapter(to, 1, "host", 2, 1);
	write_adapter(to, 2, "host", 1, 1);
}

void write_star(FILE *to, unsigned int adapters)
{
	check_size("star", adapters, MAX_RADIX);
	fprintf(to, "# %u adapters on one switch\n", adapters);
	for (unsigned int host = 1; host <= adapters; host++)
		write_adapter(to, host, "switch", 1, host);

	fprintf(to, "\nSwitch\t%u \"switch1\"\n", adapters);
	for (unsigned int host = 1; host <= adapters; host++)
		fprintf(to, "[%u]\t\"host%u\"[1]\n", host, host);
}

/* Two levels of the smallest switches that will do. Half of a leaf's ports lead up. */
void write_fat_tree(FILE *to, unsigned int adapters)
{
	unsigned int half = 1, leaves;

	check_size("fat tree", adapters, MAX_RADIX * MAX_RADIX / 2);
	while (2 * half * half < adapters)
		half++;
	leaves = howmany(adapters, half);

	fprintf(to, "# %u adapters, %u leaves and %u spines\n", adapters, leaves, half);
	for (unsigned int i = 0; i < adapters; i++)
		write_adapter(to, i + 1, "leaf", i / half + 1, i % half + 1);

	for (unsigned int leaf = 1; leaf <= leaves; leaf++) {
		unsigned int before = (leaf - 1) * half;

		fprintf(to, "\nSwitch\t%u \"leaf%u\"\n", 2 * half, leaf);
		for (unsigned int port = 1; port <= MIN(half, adapters - before); port++)
			fprintf(to, "[%u]\t\"host%u\"[1]\n", port, before + port);
		for (unsigned int spine = 1; spine <= half; spine++)
			fprintf(to, "[%u]\t\"spine%u\"[%u]\n", half + spine, spine, leaf);
	}
	for (unsigned int spine = 1; spine <= half; spine++) {
		fprintf(to, "\nSwitch\t%u \"spine%u\"\n", 2 * half, spine);
		for (unsigned int leaf = 1; leaf <= leaves; leaf++)
			fprintf(to, "[%u]\t\"leaf%u\"[%u]\n", leaf, leaf, half + spine);
	}
}
