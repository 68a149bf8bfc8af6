// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finding a device's node, and writing commands to it. */

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "library.h"

#define CLASS "/sys/class/infiniband_cm/"

static bool file_says(const char *path, const char *text)
{
	char line[IBV_SYSFS_NAME_MAX + 2] = "";
	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	if (fgets(line, sizeof(line), file))
		line[strcspn(line, "\n")] = '\0';
	fclose(file);
	return !strcmp(line, text);
}

static int open_node(const char *device_name)
{
	char path[PATH_MAX] = "";
	glob_t found;

	if (glob(CLASS "ucm*/ibdev", GLOB_NOSORT, NULL, &found))
		return fail(ENODEV);
	for (size_t i = 0; i < found.gl_pathc && !*path; i++) {
		const char *node = found.gl_pathv[i] + strlen(CLASS);

		if (file_says(found.gl_pathv[i], device_name))
			snprintf(path, sizeof(path), "/dev/infiniband/%.*s",
				 (int)strcspn(node, "/"), node);
	}
	globfree(&found);

	if (!*path)
		return fail(ENODEV);
	if (!file_says(CLASS "abi_version", "5"))
		return fail(EPROTONOSUPPORT);
	return open(path, O_RDWR | O_CLOEXEC);
}

struct ib_cm_device *ib_cm_open_device(struct ibv_context *context)
{
	struct ib_cm_device *device = malloc(sizeof(*device));

	if (!device)
		return NULL;
	device->device_context = context;
	device->fd = context ? open_node(context->device->name) : fail(EINVAL);
	if (device->fd >= 0)
		return device;
	free(device);
	return NULL;
}

void ib_cm_close_device(struct ib_cm_device *device)
{
	close(device->fd);
	free(device);
}

int execute(struct ib_cm_device *device, uint32_t command, const void *body, size_t body_size,
	    size_t response_size)
{
	struct {
		struct ib_ucm_cmd_hdr hdr;
		/* The largest of them. */
		char body[sizeof(struct ib_ucm_req)];
	} request = { .hdr = { .cmd = command, .in = body_size, .out = response_size } };
	ssize_t size = sizeof(request.hdr) + body_size, written;

	memcpy(request.body, body, body_size);
	written = write(device->fd, &request, size);
	if (written == size)
		return 0;
	return written < 0 ? -1 : fail(ENODATA);
}
