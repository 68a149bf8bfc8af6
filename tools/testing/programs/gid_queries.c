// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: gid_queries DEVICE INTERFACE
 *
 * The GID table as libibverbs sees it. The interface must be up, with 198.51.100.1/24
 * as its only IPv4 address, which the tests replace.
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/verbs.h"

#define DEVICE		test_arg(0)
#define INTERFACE	test_arg(1)
#define PATIENCE_MS	20000

/* Returns the file's line, or null with errno set. */
static const char *read_slot_file(const char *folder, int index)
{
	static char text[256];
	ssize_t length;
	int fd, error;

	snprintf(text, sizeof(text), "/sys/class/infiniband/%s/ports/1/%s/%d", DEVICE, folder,
		 index);
	fd = open(text, O_RDONLY);
	if (fd < 0)
		return NULL;
	length = read(fd, text, sizeof(text) - 1);
	error = errno;
	close(fd);
	errno = error;
	if (length < 0)
		return NULL;
	CHECK(length && text[length - 1] == '\n');
	text[length - 1] = '\0';
	return text;
}

static int table_length(struct ibv_context *context)
{
	struct ibv_port_attr port;

	CHECK_EQ(ibv_query_port(context, 1, &port), 0);
	return port.gid_tbl_len;
}

/* The entry of an address as RoCE v2. Its port is 0 if there is none. */
static struct ibv_gid_entry find(struct ibv_context *context, const char *address)
{
	struct ibv_gid_entry entries[64];
	ssize_t count = ibv_query_gid_table(context, entries, ARRAY_SIZE(entries), 0);
	union ibv_gid gid;

	CHECK(count > 0);
	CHECK_EQ(inet_pton(AF_INET6, address, &gid), 1);
	while (count--)
		if (entries[count].gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    !memcmp(&entries[count].gid, &gid, sizeof(gid)))
			return entries[count];
	return (struct ibv_gid_entry){};
}

/* Reads events until one leaves the address present or absent, and returns its index. */
static int await(struct ibv_context *context, const char *address, bool present)
{
	struct pollfd events = { .fd = context->async_fd, .events = POLLIN };
	struct ibv_async_event event;
	struct ibv_gid_entry entry;

	do {
		CHECK_EQ(poll(&events, 1, PATIENCE_MS), 1);
		CHECK_EQ(ibv_get_async_event(context, &event), 0);
		ibv_ack_async_event(&event);
		CHECK_EQ(event.element.port_num, 1);
		entry = find(context, address);
	} while (event.event_type != IBV_EVENT_GID_CHANGE || !!entry.port_num != present);
	return entry.gid_index;
}

static int change(struct ibv_context *context, const char *verb, const char *address)
{
	const char *ipv4 = strchr(address, '.') ? strrchr(address, ':') + 1 : NULL;

	test_shell("ip address %s %s/%d dev %s", verb, ipv4 ?: address, ipv4 ? 24 : 64, INTERFACE);
	return await(context, address, !strcmp(verb, "add"));
}

static void check_empty(struct ibv_context *context, int index)
{
	static const union ibv_gid zero;
	union ibv_gid gid;

	CHECK(!strcmp(CHECK(read_slot_file("gids", index)),
		      "0000:0000:0000:0000:0000:0000:0000:0000"));
	CHECK_NULL(read_slot_file("gid_attrs/types", index), EINVAL);
	CHECK_NULL(read_slot_file("gid_attrs/ndevs", index), EINVAL);
	CHECK_EQ(ibv_query_gid(context, 1, index, &gid), 0);
	CHECK_BYTES(&gid, &zero, sizeof(gid));
}

static void check_in_use(const struct ibv_gid_entry *entry, int index)
{
	union ibv_gid gid;

	CHECK_EQ(entry->gid_index, index);
	CHECK_EQ(entry->port_num, 1);
	CHECK_EQ(strlen(CHECK(read_slot_file("gids", index))), 39);
	CHECK_EQ(inet_pton(AF_INET6, read_slot_file("gids", index), &gid), 1);
	CHECK_BYTES(&gid, &entry->gid, sizeof(gid));
	CHECK(entry->gid_type != IBV_GID_TYPE_IB);
	CHECK(!strcmp(CHECK(read_slot_file("gid_attrs/types", index)),
		      entry->gid_type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1"));
	CHECK_EQ(CHECK(if_nametoindex(CHECK(read_slot_file("gid_attrs/ndevs", index)))),
		 entry->ndev_ifindex);
}

TEST(every_query_agrees_with_sysfs)
{
	struct ibv_context *context = open_device(DEVICE);
	int length = table_length(context), listed = 0;
	struct ibv_gid_entry *table = CHECK(calloc(length, sizeof(*table))), entry;
	ssize_t count;

	/* A hole, and beyond it a GID of another interface. */
	change(context, "add", "2001:db8:1::1");
	test_shell("ip link add link %s name agree type vlan id 9 && ip address add 10.9.0.1 dev agree",
		   INTERFACE);
	await(context, "::ffff:10.9.0.1", true);
	change(context, "del", "2001:db8:1::1");

	count = ibv_query_gid_table(context, table, length, 0);
	for (int index = 0; index < length; index++) {
		int error = ibv_query_gid_ex(context, 1, index, &entry, 0);

		if (error) {
			CHECK_EQ(error, ENODATA);
			check_empty(context, index);
		} else {
			check_in_use(&entry, index);
			CHECK_BYTES(&entry, &table[listed++], sizeof(entry));
		}
	}
	CHECK_EQ(listed, count);
	CHECK_EQ(table[count - 1].ndev_ifindex, if_nametoindex("agree"));
	CHECK_EQ(ibv_query_gid_table(context, table, count - 1, 0), -EINVAL);
	test_shell("ip link del agree");
	await(context, "::ffff:10.9.0.1", false);
}

TEST(an_index_past_the_end_is_an_error)
{
	struct ibv_context *context = open_device(DEVICE);
	int length = table_length(context);
	struct ibv_gid_entry entry;

	CHECK_EQ(ibv_query_gid_ex(context, 1, length, &entry, 0), EINVAL);
	CHECK_EQ(ibv_query_gid_ex(context, 1, UINT32_MAX, &entry, 0), EINVAL);
	CHECK_EQ(ibv_query_gid_ex(context, 2, 0, &entry, 0), EINVAL);
	CHECK_EQ(ibv_query_gid(context, 1, length, &entry.gid), -1);
	CHECK_NULL(read_slot_file("gids", length), ENOENT);
	CHECK_NULL(read_slot_file("gid_attrs/types", length), ENOENT);
	CHECK_NULL(read_slot_file("gid_attrs/ndevs", length), ENOENT);
}

/* To itself, so that there is no neighbour to resolve. */
static struct ibv_ah_attr path_from(struct ibv_context *context, int index)
{
	struct ibv_ah_attr path = {
		.is_global = 1, .port_num = 1, .grh = { .sgid_index = index, .hop_limit = 1 }
	};

	CHECK_EQ(ibv_query_gid(context, 1, index, &path.grh.dgid), 0);
	return path;
}

static struct ibv_qp *connected_qp(struct ibv_pd *pd, int index)
{
	struct ibv_cq *cq = CHECK(ibv_create_cq(pd->context, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 }
	};
	struct ibv_qp *qp = CHECK(ibv_create_qp(pd, &init));
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num, .ah_attr = path_from(pd->context, index),
	};

	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					  IBV_QP_ACCESS_FLAGS), 0);
	attr.qp_state = IBV_QPS_RTR;
	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
					  IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
					  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER), 0);
	return qp;
}

static void send_to_itself(struct ibv_qp *qp)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr receive = {}, *bad_receive;
	struct ibv_wc wc;

	CHECK_EQ(ibv_post_recv(qp, &receive, &bad_receive), 0);
	CHECK_EQ(ibv_post_send(qp, &send, &bad_send), 0);
	wc = next_completion(qp->recv_cq);
	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, IBV_WC_RECV);
}

TEST(a_qp_outlasts_the_absence_of_its_address)
{
	struct ibv_context *context = open_device(DEVICE);
	int index = change(context, "add", "::ffff:203.0.113.1");
	struct ibv_qp *qp = connected_qp(CHECK(ibv_alloc_pd(context)), index);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .timeout = 18, .retry_cnt = 7 };

	CHECK_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
					  IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					  IBV_QP_MAX_QP_RD_ATOMIC), 0);
	change(context, "del", "::ffff:203.0.113.1");
	CHECK_EQ(change(context, "add", "::ffff:203.0.113.1"), index);
	send_to_itself(qp);
	change(context, "del", "::ffff:203.0.113.1");
}

/* The slot for IPv4 is the one that would pass on at once if nothing held it. */
static void check_held(struct ibv_context *context, int index, const char *holder,
		       const char *newcomer)
{
	change(context, "del", holder);
	check_empty(context, index);
	CHECK(change(context, "add", newcomer) > index);
	CHECK_EQ(change(context, "add", holder), index);
	change(context, "del", holder);
	change(context, "del", newcomer);
}

TEST(an_index_is_kept_while_a_qp_or_an_ah_holds_it)
{
	struct ibv_context *context = open_device(DEVICE);
	int index = CHECK(find(context, "::ffff:198.51.100.1").gid_index);
	struct ibv_pd *pd = CHECK(ibv_alloc_pd(context));
	struct ibv_qp *qp = connected_qp(pd, index);
	struct ibv_ah_attr path;
	struct ibv_ah *ah;

	check_held(context, index, "::ffff:198.51.100.1", "::ffff:198.51.100.11");
	CHECK_EQ(ibv_destroy_qp(qp), 0);
	CHECK_EQ(change(context, "add", "::ffff:198.51.100.2"), index);

	path = path_from(context, index);
	ah = CHECK(ibv_create_ah(pd, &path));
	check_held(context, index, "::ffff:198.51.100.2", "::ffff:198.51.100.12");
	CHECK(!ibv_create_ah(pd, &path));
	CHECK_EQ(ibv_destroy_ah(ah), 0);
	CHECK_EQ(change(context, "add", "::ffff:198.51.100.3"), index);
}
