// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The CM as the wire sees it: bytes, losses, copies and bad messages. Needs the
 * cable va-vb with IPv4, 192.0.2.3 on va too, and tc's block 1 at the ingress
 * of both ends. Arguments: see lib/cm.h. Offsets are the specification's.
 */

#include <infiniband/umad.h>
#include <infiniband/umad_cm.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/cm.h"

/* IP, UDP, BTH and DETH. */
#define HEADERS		48

struct message {
	struct umad_hdr hdr;
	uint8_t body[232];
};

static int tap;

static void open_cable(void)
{
	struct sockaddr_ll where = {
		.sll_family = AF_PACKET,
		.sll_protocol = htobe16(ETH_P_ALL),
		.sll_ifindex = CHECK(if_nametoindex("va")),
	};

	open_ends();
	tap = socket(AF_PACKET, SOCK_DGRAM, 0);
	CHECK_EQ(bind(tap, (struct sockaddr *)&where, sizeof(where)), 0);
}

/* Skips to the next message of this kind, in either direction, even if it is then lost. */
static struct message see(uint16_t attribute)
{
	struct __attribute__((packed)) {
		uint8_t headers[HEADERS];
		struct message message;
	} packet;
	struct pollfd file = { .fd = tap, .events = POLLIN };

	do {
		if (!poll(&file, 1, 30000))
			FAIL("message %#x was not sent", attribute);
	} while (read(tap, &packet, sizeof(packet)) != sizeof(packet) ||
		 packet.message.hdr.mgmt_class != UMAD_CLASS_CM ||
		 be16toh(packet.message.hdr.attr_id) != attribute);
	return packet.message;
}

static void lose(uint16_t attribute)
{
	test_shell("tc filter add block 1 protocol ip u32 match u16 %u 0xffff at %zu action drop",
		   attribute, HEADERS + offsetof(struct umad_hdr, attr_id));
}

static void mend(void)
{
	test_shell("tc filter del block 1");
}

/* Sends @message from an end to the other, past its CM. */
static void forge(struct end *from, const struct message *message)
{
	int port = umad_open_port(ibv_get_device_name(from->verbs->device), 1);
	int agent = umad_register(port, 0, 0, 0, NULL);
	ib_user_mad_t *umad = CHECK(umad_alloc(1, umad_size() + sizeof(*message)));
	struct ibv_gid_entry entry;

	CHECK(port >= 0 && agent >= 0);
	umad->addr = (ib_mad_addr_t){ .qpn = htobe32(1), .grh_present = 1, .hop_limit = 64 };
	memcpy(umad->addr.gid, &from->path.dgid, 16);
	while (ibv_query_gid_ex(from->verbs, 1, umad->addr.gid_index, &entry, 0) ||
	       entry.gid_type != IBV_GID_TYPE_ROCE_V2 || memcmp(&entry.gid, &from->gid, 16))
		CHECK(++umad->addr.gid_index);
	memcpy(umad_get_mad(umad), message, sizeof(*message));
	CHECK_EQ(umad_send(port, agent, umad, sizeof(*message), 0, 0), 0);
}

static unsigned long counter(struct end *end, const char *name)
{
	unsigned long value;
	char command[200];
	FILE *output;

	snprintf(command, sizeof(command),
		 "cat $(dirname $(grep -lx %s /sys/class/infiniband_cm/*/ibdev))/counters/%s",
		 ibv_get_device_name(end->verbs->device), name);
	output = CHECK(popen(command, "r"));
	CHECK_EQ(fscanf(output, "%lu", &value), 1);
	pclose(output);
	return value;
}

/* About 8 s in all, in tries of half a second. */
static void repeat_often(void)
{
	req.local_cm_response_timeout = 17;
	req.remote_cm_response_timeout = 17;
	req.max_cm_retries = 15;
}

TEST(service_id_mask_and_guid_are_in_network_byte_order)
{
	static const uint8_t id[8] = { 0x51, 2, 3, 4, 5, 6, 0, 0 };
	static const uint8_t mask[8] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0x0f, 0 };
	static const uint8_t asked[8] = { 0x51, 2, 3, 4, 5, 0x86, 0x70, 8 };
	struct ib_cm_id *masked;
	struct ib_cm_attr_param attr;
	struct ib_cm_event *event;
	struct message message;

	open_cable();
	masked = new_id(&passive);
	memcpy(&attr.service_id, id, 8);
	memcpy(&attr.service_mask, mask, 8);
	CHECK_EQ(ib_cm_listen(masked, attr.service_id, attr.service_mask), 0);
	CHECK_EQ(ib_cm_attr_id(masked, &attr), 0);
	CHECK_BYTES(&attr.service_id, id, 8);
	CHECK_BYTES(&attr.service_mask, mask, 8);

	memcpy(&req.service_id, asked, 8);
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	message = see(UMAD_CM_ATTR_REQ);
	event = expect(&passive, IB_CM_REQ_RECEIVED);
	CHECK_BYTES(&message.body[8], asked, 8);
	CHECK_BYTES(&message.body[16], &event->param.req_rcvd.remote_ca_guid, 8);
	CHECK(event->param.req_rcvd.remote_ca_guid == ibv_get_device_guid(active.verbs->device));
	CHECK_EQ(ib_cm_attr_id(passive.id, &attr), 0);
	CHECK_BYTES(&attr.service_id, asked, 8);
	CHECK_BYTES(&attr.remote_id, &message.body[0], 4);

	CHECK_EQ(ib_cm_send_rep(passive.id, &rep), 0);
	message = see(UMAD_CM_ATTR_REP);
	event = expect(&active, IB_CM_REP_RECEIVED);
	CHECK_BYTES(&message.body[28], &event->param.rep_rcvd.remote_ca_guid, 8);
	CHECK(event->param.rep_rcvd.remote_ca_guid == ibv_get_device_guid(passive.verbs->device));

	CHECK_EQ(ib_cm_send_sidr_req(new_id(&active), &(struct ib_cm_sidr_req_param){
		&active.path, req.service_id, .timeout_ms = 60000 }), 0);
	message = see(UMAD_CM_ATTR_SIDR_REQ);
	CHECK_BYTES(&message.body[8], asked, 8);
	expect(&passive, IB_CM_SIDR_REQ_RECEIVED);
	CHECK_EQ(ib_cm_destroy_id(passive.id), 0);
	message = see(UMAD_CM_ATTR_SIDR_REP);
	CHECK_BYTES(&message.body[12], asked, 8);
}

/* The message has been sent while the cable loses its kind. It must be sent again. */
static struct ib_cm_event *recover(uint16_t attribute, struct end *to, enum ib_cm_event_type type)
{
	expect_nothing(to, 20);
	mend();
	see(attribute);
	return expect(to, type);
}

TEST(each_lost_message_is_repeated)
{
	struct ib_cm_event *event;
	unsigned long repeated;

	open_cable();
	repeated = counter(&active, "tx_repeated");
	repeat_often();
	lose(UMAD_CM_ATTR_REQ);
	CHECK_EQ(ib_cm_send_req(active.id, &req), 0);
	recover(UMAD_CM_ATTR_REQ, &passive, IB_CM_REQ_RECEIVED);

	lose(UMAD_CM_ATTR_REP);
	CHECK_EQ(ib_cm_send_rep(passive.id, &rep), 0);
	recover(UMAD_CM_ATTR_REP, &active, IB_CM_REP_RECEIVED);

	lose(UMAD_CM_ATTR_RTU);
	CHECK_EQ(ib_cm_send_rtu(active.id, "ready", 6), 0);
	event = recover(UMAD_CM_ATTR_RTU, &passive, IB_CM_RTU_RECEIVED);
	CHECK_BYTES(event->private_data, "ready", 6);

	lose(UMAD_CM_ATTR_DREQ);
	CHECK_EQ(ib_cm_send_dreq(active.id, NULL, 0), 0);
	recover(UMAD_CM_ATTR_DREQ, &passive, IB_CM_DREQ_RECEIVED);

	lose(UMAD_CM_ATTR_DREP);
	CHECK_EQ(ib_cm_send_drep(passive.id, "bye", 4), 0);
	event = recover(UMAD_CM_ATTR_DREP, &active, IB_CM_DREP_RECEIVED);
	CHECK_BYTES(event->private_data, "bye", 4);
	CHECK(counter(&active, "tx_repeated") >= repeated + 4);
}

TEST(both_ends_disconnect_at_once)
{
	open_cable();
	repeat_often();
	establish();
	lose(UMAD_CM_ATTR_DREQ);
	CHECK_EQ(ib_cm_send_dreq(passive.id, NULL, 0), 0);
	CHECK_EQ(ib_cm_send_dreq(active.id, NULL, 0), 0);
	mend();
	/* The first DREQ to be repeated ends the other. */
	poll((struct pollfd[]){ { active.cm->fd, POLLIN, 0 }, { passive.cm->fd, POLLIN, 0 } }, 2,
	     30000);
	ib_cm_send_drep(active.id, NULL, 0);
	ib_cm_send_drep(passive.id, NULL, 0);
	for (struct end **end = (struct end *[]){ &active, &passive, NULL }; *end; end++) {
		struct ib_cm_event *event;

		do {
			CHECK_EQ(ib_cm_get_event((*end)->cm, &event), 0);
			CHECK(event->event != IB_CM_DREQ_ERROR);
		} while (event->event != IB_CM_TIMEWAIT_EXIT);
	}
}

TEST(a_copy_of_a_req_makes_no_new_connection)
{
	struct message copy, answer;

	open_cable();
	active.path.packet_life_time = 22;
	request();
	copy = see(UMAD_CM_ATTR_REQ);
	forge(&active, &copy);
	expect_nothing(&passive, 50);
	reply();
	see(UMAD_CM_ATTR_REP);
	forge(&active, &copy);
	see(UMAD_CM_ATTR_REP);

	/* In the time wait it is stale. */
	CHECK_EQ(ib_cm_send_rej(passive.id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0), 0);
	see(UMAD_CM_ATTR_REJ);
	forge(&active, &copy);
	answer = see(UMAD_CM_ATTR_REJ);
	CHECK_EQ(answer.body[8], 0);
	CHECK_EQ(answer.body[11], IB_CM_REJ_STALE_CONN);
	expect_nothing(&passive, 0);
}

/* A message of the active end's in an established connection. */
static struct message connected_message(uint16_t attribute)
{
	struct message message;

	establish();
	message = see(UMAD_CM_ATTR_RTU);
	message.hdr.attr_id = htobe16(attribute);
	return message;
}

static void check_answers(const struct message *answer, const struct message *question)
{
	CHECK_BYTES(&answer->body[0], &question->body[4], 4);
	CHECK_BYTES(&answer->body[4], &question->body[0], 4);
}

TEST(a_lap_is_answered_as_unsupported)
{
	struct message lap, apr;

	open_cable();
	lap = connected_message(UMAD_CM_ATTR_LAP);
	forge(&active, &lap);
	lap = see(UMAD_CM_ATTR_LAP);
	apr = see(UMAD_CM_ATTR_APR);
	check_answers(&apr, &lap);
	CHECK(apr.hdr.tid == lap.hdr.tid);
	CHECK_EQ(apr.body[9], IB_CM_APR_UNSUPPORTED);
	CHECK_EQ(ib_cm_send_dreq(active.id, NULL, 0), 0);
	expect(&passive, IB_CM_DREQ_RECEIVED);
}

TEST(a_dreq_for_no_connection_is_answered)
{
	struct message dreq, drep;

	open_cable();
	dreq = connected_message(UMAD_CM_ATTR_DREQ);
	dreq.body[4] ^= 1;
	forge(&active, &dreq);
	drep = see(UMAD_CM_ATTR_DREP);
	check_answers(&drep, &dreq);
	expect_nothing(&passive, 0);
}

TEST(a_connection_hears_only_its_peer)
{
	struct message dreq, wrong;
	unsigned long dropped;
	struct end stranger;

	open_cable();
	dreq = connected_message(UMAD_CM_ATTR_DREQ);
	memcpy(&dreq.body[8], "\xb1\xb2\xb3", 3);
	dropped = counter(&passive, "rx_dropped");

	/* Another id, another QP, another kind, and another address. */
	for (int byte = 0; byte <= 8; byte += 8) {
		wrong = dreq;
		wrong.body[byte] ^= 1;
		forge(&active, &wrong);
	}
	wrong = dreq;
	wrong.hdr.attr_id = htobe16(0x99);
	forge(&active, &wrong);
	stranger = active;
	stranger.gid.raw[15] = 3;
	forge(&stranger, &dreq);
	for (int64_t limit = test_now_ms() + 30000; counter(&passive, "rx_dropped") < dropped + 4;)
		CHECK(test_now_ms() < limit);
	expect_nothing(&passive, 0);

	forge(&active, &dreq);
	expect(&passive, IB_CM_DREQ_RECEIVED);
}

TEST(bad_requests_are_rejected)
{
	static const struct {
		uint8_t offset, flip, reason;
	} faults[] = {
		{ 43, 0x04, IB_CM_REJ_INVALID_TRANSPORT_TYPE },	/* RD */
		{ 50, 0x30, IB_CM_REJ_INVALID_MTU },		/* 0 */
		{ 50, 0x50, IB_CM_REJ_INVALID_MTU },		/* 6 */
		{ 48, 0x01, IB_CM_REJ_INVALID_GID },		/* a foreign P_Key */
		{ 71, 0x02, IB_CM_REJ_INVALID_GID },		/* a third party as the source */
		{ 87, 0x10, IB_CM_REJ_INVALID_GID },		/* not our address */
		{ 115, 0x01, IB_CM_REJ_INVALID_ALT_GID },
		{ 15, 0x01, IB_CM_REJ_INVALID_SERVICE_ID },
	};
	struct message good;

	open_cable();
	request();
	good = see(UMAD_CM_ATTR_REQ);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		struct message bad = good, rej;

		bad.body[0] ^= 1 + i;
		bad.body[32] ^= 1 + i;
		bad.body[faults[i].offset] ^= faults[i].flip;
		forge(&active, &bad);
		rej = see(UMAD_CM_ATTR_REJ);
		CHECK_BYTES(&rej.body[4], &bad.body[0], 4);
		CHECK_EQ(rej.body[11], faults[i].reason);
	}
	expect_nothing(&passive, 0);
}

TEST(information_longer_than_its_field_is_cut)
{
	struct ib_cm_event *event;
	struct message rej;

	open_cable();
	rej = connected_message(UMAD_CM_ATTR_REJ);
	memset(&rej.body[8], 0xff, sizeof(rej.body) - 8);
	forge(&active, &rej);
	event = expect(&passive, IB_CM_REJ_RECEIVED);
	CHECK_EQ(event->param.rej_rcvd.reason, 0xffff);
	CHECK_BYTES(event->param.rej_rcvd.ari, &rej.body[12], 72);
}
