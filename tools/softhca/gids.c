// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* softhca gids: reads sysfs alone, so it needs no provider and no access to a device node. */

#include <arpa/inet.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <json-c/json.h>
#include <limits.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "command.h"

#define CLASS "/sys/class/infiniband"

static const char usage[] =
	"usage: softhca gids [--json] [DEVICE]...\n"
	"Prints the GIDs of those devices, or of all.\n";

static const struct {
	const char *key;
	const char *heading;
} columns[] = {
	{ "device", "DEVICE" },
	{ "port", "PORT" },
	{ "index", "INDEX" },
	{ "gid", "GID" },
	{ "type", "TYPE" },
	{ "netdev", "NETDEV" },
	{ "address", "ADDRESS" },
};

#define COLUMN_COUNT (sizeof(columns) / sizeof(*columns))

struct slot {
	char gid[INET6_ADDRSTRLEN];
	char type[32];
	char netdev[32];
};

/* Names are the user's bytes. Those that are not fit to show become \xNN. */
static json_object *new_name(const char *name, bool for_terminal)
{
	char text[4 * NAME_MAX + 1], *end = text;

	while (*name) {
		wchar_t character;
		size_t length = mbrtowc(&character, name, strlen(name), &(mbstate_t){});

		if (length > MB_LEN_MAX || character > 0x10ffff ||
		    (for_terminal && !iswprint(character))) {
			end += sprintf(end, "\\x%02x", (unsigned char)*name++);
		} else {
			end = mempcpy(end, name, length);
			name += length;
		}
	}
	return json_object_new_string_len(text, end - text);
}

/* Returns false if there is no such file. One that has no value reads as "". */
static bool read_value(int port, const char *folder, int index, char *value, size_t size)
{
	char path[64];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "%s/%d", folder, index);
	fd = openat(port, path, O_RDONLY);
	length = fd < 0 ? -1 : read(fd, value, size - 1);
	/* EINVAL is for an empty slot, and ENODEV for a device that is being removed. */
	if (length < 0 && errno != ENOENT && errno != EINVAL && errno != ENODEV)
		err(EXIT_FAILURE, "%s", path);
	value[length > 0 ? length - 1 : 0] = '\0';
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* The three files are read one by one, so a change in between means reading again. */
static bool read_slot(int port, int index, struct slot *slot)
{
	char gid_after[sizeof(slot->gid)];

	do {
		if (!read_value(port, "gid_attrs/types", index, slot->type, sizeof(slot->type)))
			return false;
		if (!*slot->type)
			return true;
		read_value(port, "gids", index, slot->gid, sizeof(slot->gid));
		read_value(port, "gid_attrs/ndevs", index, slot->netdev, sizeof(slot->netdev));
		read_value(port, "gids", index, gid_after, sizeof(gid_after));
	} while (strcmp(slot->gid, gid_after));
	return true;
}

static json_object *new_address(const struct in6_addr *gid)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(gid))
		inet_ntop(AF_INET, &gid->s6_addr[12], text, sizeof(text));
	else
		inet_ntop(AF_INET6, gid, text, sizeof(text));
	return json_object_new_string(text);
}

static void add_port(json_object *rows, const char *device, int port, bool for_terminal)
{
	char path[sizeof(CLASS) + NAME_MAX + 32];
	struct in6_addr gid;
	struct slot slot;
	int folder;

	snprintf(path, sizeof(path), CLASS "/%s/ports/%d", device, port);
	folder = open(path, O_PATH);
	if (folder < 0)
		return;
	for (int index = 0; read_slot(folder, index, &slot); index++) {
		json_object *row;

		if (!*slot.type || inet_pton(AF_INET6, slot.gid, &gid) != 1 ||
		    IN6_IS_ADDR_UNSPECIFIED(&gid))
			continue;
		row = json_object_new_object();
		json_object_object_add(row, "device", new_name(device, for_terminal));
		json_object_object_add(row, "port", json_object_new_int(port));
		json_object_object_add(row, "index", json_object_new_int(index));
		json_object_object_add(row, "gid", json_object_new_string(slot.gid));
		json_object_object_add(row, "type", json_object_new_string(slot.type));
		/* The GID of an InfiniBand port is not an IP address. */
		json_object_object_add(row, "netdev",
				       *slot.netdev ? new_name(slot.netdev, for_terminal) : NULL);
		json_object_object_add(row, "address", *slot.netdev ? new_address(&gid) : NULL);
		json_object_array_add(rows, row);
	}
	close(folder);
}

static int is_child(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

/* Returns -1 if there is no such folder. */
static int list_folder(const char *path, struct dirent ***entries)
{
	int count = scandir(path, entries, is_child, versionsort);

	if (count < 0 && errno != ENOENT)
		err(EXIT_FAILURE, "%s", path);
	if (count < 0)
		*entries = NULL;
	return count;
}

static bool add_device(json_object *rows, const char *device, bool for_terminal)
{
	struct dirent **ports;
	char path[PATH_MAX];
	int count;

	if (strchr(device, '/') || strlen(device) > NAME_MAX)
		return false;
	snprintf(path, sizeof(path), CLASS "/%s/ports", device);
	count = list_folder(path, &ports);
	for (int i = 0; i < count; i++) {
		add_port(rows, device, atoi(ports[i]->d_name), for_terminal);
		free(ports[i]);
	}
	free(ports);
	return count >= 0;
}

static void add_all_devices(json_object *rows, bool for_terminal)
{
	struct dirent **devices;
	int count = list_folder(CLASS, &devices);

	for (int i = 0; i < count; i++) {
		add_device(rows, devices[i]->d_name, for_terminal);
		free(devices[i]);
	}
	free(devices);
}

/* Line 0 is the headings. */
static const char *cell(json_object *rows, size_t line, size_t column)
{
	json_object *row;

	if (!line)
		return columns[column].heading;
	row = json_object_array_get_idx(rows, line - 1);
	return json_object_get_string(json_object_object_get(row, columns[column].key)) ?: "-";
}

static void print_table(json_object *rows)
{
	size_t lines = json_object_array_length(rows) + 1;
	int widths[COLUMN_COUNT] = {};

	for (size_t line = 0; line < lines; line++) {
		for (size_t column = 0; column < COLUMN_COUNT; column++) {
			int width = strlen(cell(rows, line, column));

			if (width > widths[column])
				widths[column] = width;
		}
	}
	for (size_t line = 0; line < lines; line++) {
		for (size_t column = 0; column < COLUMN_COUNT - 1; column++)
			printf("%-*s  ", widths[column], cell(rows, line, column));
		puts(cell(rows, line, COLUMN_COUNT - 1));
	}
}

static int run_gids(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool json = false;
	json_object *rows;
	int option;

	while ((option = getopt_long(argc, argv, "jh", options, NULL)) != -1) {
		if (option != 'j') {
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
		}
		json = true;
	}
	/* JSON is UTF-8 whatever the user's locale. */
	setlocale(LC_CTYPE, json ? "C.UTF-8" : "");

	rows = json_object_new_array();
	if (optind == argc)
		add_all_devices(rows, !json);
	for (int i = optind; i < argc; i++)
		if (!add_device(rows, argv[i], !json))
			errx(EXIT_FAILURE, "there is no RDMA device '%s'", argv[i]);

	if (json)
		puts(json_object_to_json_string_ext(rows, JSON_C_TO_STRING_PRETTY |
							  JSON_C_TO_STRING_SPACED |
							  JSON_C_TO_STRING_NOSLASHESCAPE));
	else if (json_object_array_length(rows))
		print_table(rows);
	else
		warnx("no GIDs; to add a device: rdma link add NAME type softhca netdev INTERFACE");
	json_object_put(rows);
	return EXIT_SUCCESS;
}

COMMAND(gids, "Print GID tables", run_gids);
