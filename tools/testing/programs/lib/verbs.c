// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "namespace.h"
#include "verbs.h"

struct ibv_context *open_device(const char *name)
{
	int before = enter_namespace_of(name);
	char *plain = strndupa(name, strcspn(name, "@"));

	for (struct ibv_device **device = CHECK(ibv_get_device_list(NULL)); *device; device++) {
		if (!strcmp(ibv_get_device_name(*device), plain)) {
			struct ibv_context *context = CHECK(ibv_open_device(*device));

			leave_namespace(before);
			return context;
		}
	}
	FAIL("there is no device %s", name);
}

bool has_stock_provider(struct ibv_context *context)
{
	return !strncmp(ibv_get_device_name(context->device), "rxe", 3);
}

struct ibv_device_attr_ex device_attributes(struct ibv_context *context)
{
	struct ibv_device_attr_ex attr;

	CHECK_EQ(ibv_query_device_ex(context, NULL, &attr), 0);
	return attr;
}

uint16_t port_lid(struct ibv_context *context, int port)
{
	struct ibv_port_attr attr;

	CHECK_EQ(ibv_query_port(context, port, &attr), 0);
	return attr.lid;
}

struct ibv_xrcd *open_xrcd(struct ibv_context *context, int fd, int flags)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = fd,
		.oflags = flags,
	};

	return ibv_open_xrcd(context, &attr);
}

void *find_request(uint64_t wr_id)
{
	FILE *maps = CHECK(fopen("/proc/self/maps", "r"));
	char line[256], *start, *end;
	void *slot = NULL;

	while (!slot && fgets(line, sizeof(line), maps))
		if (strstr(line, "/uverbs") && sscanf(line, "%p-%p", &start, &end) == 2)
			slot = memmem(start, end - start, &wr_id, sizeof(wr_id));
	fclose(maps);
	return CHECK(slot);
}

void *new_pages(size_t length)
{
	void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

struct ibv_mr *new_region(struct ibv_pd *pd, size_t length, int access)
{
	return CHECK(ibv_reg_mr(pd, new_pages(length), length, access));
}

void fill_pattern(void *buffer, size_t length, uint32_t seed)
{
	uint32_t state = seed;
	uint8_t *bytes = buffer;

	for (size_t i = 0; i < length; i++) {
		state = state * 1664525 + 1013904223;
		bytes[i] = state >> 24;
	}
}

static bool poll_for(struct ibv_cq *cq, struct ibv_wc *wc, int ms)
{
	int64_t deadline = test_now_ms() + ms;
	int found;

	while (!(found = ibv_poll_cq(cq, 1, wc)) && test_now_ms() < deadline)
		sched_yield();
	CHECK(found >= 0);
	return found;
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	if (!poll_for(cq, &wc, 30000))
		FAIL("no completion came");
	return wc;
}

void expect_no_completion(struct ibv_cq *cq, int ms)
{
	struct ibv_wc wc;

	if (poll_for(cq, &wc, ms))
		FAIL("request %llu completed: %s", (unsigned long long)wc.wr_id,
		     ibv_wc_status_str(wc.status));
}

void expect_child_passed(pid_t child)
{
	int status;

	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}
