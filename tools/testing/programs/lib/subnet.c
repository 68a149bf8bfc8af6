// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <inttypes.h>
#include <stdio.h>

#include "subnet.h"

#define SMP_BYTES	64
/* The fabric answers before write() has returned, or not at all. */
#define TIMEOUT_MS	500

struct umad_smp smp_answer;
static const char *own_device;
static int fd, agent;

void smp_open(const char *device)
{
	own_device = device;
	fd = umad_open_port(device, 1);
	agent = umad_register(fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
	CHECK(fd >= 0 && agent >= 0);
}

struct umad_smp smp_request(struct target to, int method, uint16_t attribute, uint32_t modifier)
{
	static uint32_t tid;
	struct umad_smp smp = {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = to.route ? UMAD_CLASS_SUBN_DIRECTED_ROUTE : UMAD_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = method,
		.tid = htobe64(++tid),
		.attr_id = htobe16(attribute),
		.attr_mod = htobe32(modifier),
		.mkey = htobe64(to.mkey),
	};

	if (to.route) {
		smp.dr_slid = htobe16(PERMISSIVE);
		smp.dr_dlid = htobe16(PERMISSIVE);
		smp.hop_cnt = strlen(to.route);
		memcpy(smp.initial_path + 1, to.route, smp.hop_cnt);
	}
	return smp;
}

int smp_exchange(const struct umad_smp *request, uint16_t lid)
{
	void *umad = CHECK(umad_alloc(1, umad_size() + sizeof(*request)));
	int size = sizeof(*request), timed_out;

	memcpy(umad_get_mad(umad), request, size);
	umad_set_addr(umad, lid, 0, 0, 0);
	if (umad_send(fd, agent, umad, size, TIMEOUT_MS, 3))
		return -errno;
	CHECK_EQ(umad_recv(fd, umad, &size, 60000), agent);
	memcpy(&smp_answer, umad_get_mad(umad), sizeof(smp_answer));
	timed_out = umad_status(umad);
	umad_free(umad);
	return timed_out ? NO_ANSWER : be16toh(smp_answer.status) & ~UMAD_SMP_DIRECTION;
}

static int access_attribute(struct target to, int method, uint16_t attribute, uint32_t modifier,
			    uint8_t *data)
{
	struct umad_smp request = smp_request(to, method, attribute, modifier);
	int status;

	if (method == UMAD_METHOD_SET)
		memcpy(request.data, data, SMP_BYTES);
	status = smp_exchange(&request, to.route ? PERMISSIVE : to.lid);
	memcpy(data, smp_answer.data, SMP_BYTES);
	return status;
}

int smp_get(struct target to, uint16_t attribute, uint32_t modifier, uint8_t *data)
{
	return access_attribute(to, UMAD_METHOD_GET, attribute, modifier, data);
}

int smp_set(struct target to, uint16_t attribute, uint32_t modifier, uint8_t *data)
{
	return access_attribute(to, UMAD_METHOD_SET, attribute, modifier, data);
}

uint64_t get_field(const uint8_t *bytes, int size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | *bytes++;
	return value;
}

void put_field(uint8_t *bytes, int size, uint64_t value)
{
	for (; size--; value >>= 8)
		bytes[size] = value;
}

void read_port_info(struct target to, int port, uint8_t *info)
{
	CHECK_EQ(smp_get(to, UMAD_SM_ATTR_PORT_INFO, port, info), 0);
	info[PORT_STATE] &= 0xf0;
	info[PORT_PHYSICAL_STATE] &= 0x0f;
}

int change_port_info(struct target to, int port, int offset, int size, uint64_t value)
{
	uint8_t info[SMP_BYTES];

	read_port_info(to, port, info);
	put_field(info + offset, size, value);
	return smp_set(to, UMAD_SM_ATTR_PORT_INFO, port, info);
}

uint64_t port_info_field(struct target to, int port, int offset, int size)
{
	uint8_t info[SMP_BYTES];

	CHECK_EQ(smp_get(to, UMAD_SM_ATTR_PORT_INFO, port, info), 0);
	return get_field(info + offset, size);
}

uint64_t port_counter(uint16_t lid, int port, const char *name)
{
	char line[128];
	uint64_t value;
	FILE *output;

	sprintf(line, "perfquery -t 20000 -C %s %u %d", own_device, lid, port);
	output = CHECK(popen(line, "r"));
	while (CHECK(fgets(line, sizeof(line), output)) && strncmp(line, name, strlen(name)))
		;
	value = strtoull(CHECK(strrchr(line, '.')) + 1, NULL, 0);
	pclose(output);
	return value;
}
