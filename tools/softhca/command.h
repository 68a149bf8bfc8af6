/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SOFTHCA_COMMAND_H
#define SOFTHCA_COMMAND_H

#include <stdint.h>

#define EXIT_USAGE 2

struct command {
	const char *name;
	const char *summary;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

#define COMMAND(_name, _summary, _run)						\
	static const struct command command_##_name = { #_name, _summary, _run };	\
	static const struct command *const command_entry_##_name			\
		__attribute__((used, section("commands"))) = &command_##_name

/* The linker gathers the entries between these. */
extern const struct command *const __start_commands[];
extern const struct command *const __stop_commands[];

/* Reads a decimal or 0x number of at most @max, or exits and names @what. */
uint64_t parse_number(const char *what, const char *text, uint64_t max);

#endif
