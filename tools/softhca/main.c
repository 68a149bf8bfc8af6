// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

uint64_t parse_number(const char *what, const char *text, uint64_t max)
{
	/* Base 0 would read a leading zero as octal. */
	int base = strncasecmp(text, "0x", 2) ? 10 : 16;
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, base);
	if (!isdigit((unsigned char)*text) || *end || errno || value > max)
		errx(EXIT_USAGE, "%s must be a number from 0 to %" PRIu64 ", not '%s'",
		     what, max, text);
	return value;
}

static void list_commands(FILE *to)
{
	fputs("usage: softhca COMMAND [--help] [ARGUMENT]...\n\n", to);
	for (const struct command *const *cmd = __start_commands; cmd < __stop_commands; cmd++)
		fprintf(to, "  %-8s%s\n", (*cmd)->name, (*cmd)->summary);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		list_commands(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		list_commands(stdout);
		return EXIT_SUCCESS;
	}

	/* Servers are watched through pipes. */
	setlinebuf(stdout);

	for (const struct command *const *cmd = __start_commands; cmd < __stop_commands; cmd++) {
		if (!strcmp(argv[1], (*cmd)->name)) {
			int status = (*cmd)->run(argc - 1, argv + 1);

			if (fflush(stdout) || ferror(stdout))
				errx(EXIT_FAILURE, "cannot write the output");
			return status;
		}
	}
	errx(EXIT_USAGE, "no command '%s'; see softhca --help", argv[1]);
}
