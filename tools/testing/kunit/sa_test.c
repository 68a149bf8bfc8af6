// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The SA client, through the kernel's API, against an SA that the test plays. */

#include <linux/prandom.h>

#include "core/device.h"
#include "core/sa/sa.h"
#include "mad_adapter.h"

#define MASTER		7
#define STANDBY		8
#define MLID		0xc123
#define NEVER_MS	10000000
#define SA_REFUSED	0x0200
#define SET		IB_MGMT_METHOD_SET
#define DELETE		IB_SA_METHOD_DELETE

#define FULL		BIT(FULLMEMBER_JOIN)
#define SEND_ONLY	BIT(SENDONLY_FULLMEMBER_JOIN)
#define JOIN_COMPONENTS	(IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID | \
			 IB_SA_MCMEMBER_REC_JOIN_STATE)

/* Bytes of an MCMemberRecord. */
#define AT_GROUP	15
#define AT_MLID		36
#define AT_STATES	48

static struct subnet {
	struct mad_adapter *adapter;
	struct ib_sa_client client;
	struct ib_port_attr port;
	u16 pkey;
	/* The TID of the latest request. */
	__be64 tid;
} subnet;

struct request {
	u16 lid;
	union {
		struct mad_packet packet;
		struct {
			struct ib_grh grh;
			struct ib_sa_mad mad;
		};
	};
};

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	*attr = subnet.port;
	return 0;
}

static int query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	*pkey = subnet.pkey;
	return 0;
}

static void settle(void)
{
	struct sa_port *port = sa_port_of(&subnet.adapter->ibdev, 1);

	do {
		flush_work(&port->work);
		mad_adapter_idle(subnet.adapter);
	} while (work_busy(&port->work));
}

static void announce(enum ib_event_type type)
{
	struct ib_device *device = &subnet.adapter->ibdev;

	ib_dispatch_event(&(struct ib_event){ device, { .port_num = 1 }, type });
	ibc_events_flush(device);
	settle();
}

/* Passes over the repeats that a slow machine causes. */
static bool take_request(struct request *request)
{
	struct wire_packet sent;

	settle();
	while (kfifo_get(&subnet.adapter->wire, &sent)) {
		if (sent.packet.mad.mad_hdr.tid == subnet.tid)
			continue;
		subnet.tid = sent.packet.mad.mad_hdr.tid;
		request->lid = sent.lid;
		request->packet = sent.packet;
		return true;
	}
	return false;
}

static void expect_silence(struct kunit *test)
{
	struct request request;

	KUNIT_EXPECT_FALSE(test, take_request(&request));
}

static void answer(struct request *request, u16 status)
{
	struct ib_mad_hdr *hdr = &request->packet.mad.mad_hdr;

	hdr->method = hdr->method == DELETE ? IB_SA_METHOD_DELETE_RESP : IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(status);
	mad_adapter_receive(subnet.adapter, request->lid, &request->packet, sizeof(struct ib_mad));
	settle();
}

static void unregister_client(void *client)
{
	ib_sa_unregister_client(client);
}

static int start_subnet(struct kunit *test)
{
	subnet = (struct subnet){
		.adapter = mad_adapter_add(test),
		.port = { .sm_lid = MASTER, .lmc = 2 },
		.pkey = IB_DEFAULT_PKEY_FULL,
	};
	subnet.adapter->ibdev.ops.query_port = query_port;
	subnet.adapter->ibdev.ops.query_pkey = query_pkey;
	announce(IB_EVENT_PORT_ACTIVE);
	ib_sa_register_client(&subnet.client);
	return kunit_add_action_or_reset(test, unregister_client, &subnet.client);
}

/* Or the removal would wait for answers to the last leaves. */
static void stop_subnet(struct kunit *test)
{
	if (subnet.adapter)
		announce(IB_EVENT_PORT_ERR);
}

#define ONE_GID		"first of the two"
#define OTHER_GID	"SECOND OF THE 2."

/* As struct ibv_path_record of <infiniband/sa.h> lays it out. */
static const u8 path_bytes[64] =
	"\x01\x02\x03\x04\x05\x06\x07\x08" ONE_GID OTHER_GID
	"\x31\x32\x33\x36\x8a\xbc\xde\x41\x42\x93\x80\x03\x56\x79\x84\x50\xd2\x77";

static const struct sa_path_rec sample_path = {
	.service_id = cpu_to_be64(0x0102030405060708),
	.dgid.raw = ONE_GID,
	.sgid.raw = OTHER_GID,
	.ib = { .dlid = cpu_to_be16(0x3132), .slid = cpu_to_be16(0x3336), .raw_traffic = 1 },
	.flow_label = cpu_to_be32(0xabcde),
	.hop_limit = 0x41,
	.traffic_class = 0x42,
	.reversible = 1,
	.numb_path = 0x13,
	.pkey = cpu_to_be16(0x8003),
	.qos_class = cpu_to_be16(0x567),
	.sl = 9,
	.mtu_selector = 2,
	.mtu = 4,
	.rate_selector = 1,
	.rate = 0x10,
	.packet_life_time_selector = 3,
	.packet_life_time = 0x12,
	.preference = 0x77,
};

/* As struct umad_sa_mcmember_record of <infiniband/umad_sa_mcm.h> lays it out. */
static const u8 member_bytes[52] =
	ONE_GID OTHER_GID
	"\x01\x02\x03\x04\xc0\x05\x84\x42\x80\x03\x50\xd2\x9a\xbc\xde\x41\x2d\x80";

static const struct ib_sa_mcmember_rec sample_member = {
	.mgid.raw = ONE_GID,
	.port_gid.raw = OTHER_GID,
	.qkey = cpu_to_be32(0x01020304),
	.mlid = cpu_to_be16(0xc005),
	.mtu_selector = 2,
	.mtu = 4,
	.traffic_class = 0x42,
	.pkey = cpu_to_be16(0x8003),
	.rate_selector = 1,
	.rate = 0x10,
	.packet_life_time_selector = 3,
	.packet_life_time = 0x12,
	.sl = 9,
	.flow_label = cpu_to_be32(0xabcde),
	.hop_limit = 0x41,
	.scope = 2,
	.join_state = 0xd,
	.proxy_join = 1,
};

static void member_records_have_their_layout(struct kunit *test)
{
	struct ib_sa_mcmember_rec rec;
	u8 bytes[sizeof(member_bytes)];

	sa_pack_member(&sample_member, bytes);
	KUNIT_EXPECT_MEMEQ(test, bytes, member_bytes, sizeof(bytes));
	sa_unpack_member(member_bytes, &rec);
	sa_pack_member(&rec, bytes);
	KUNIT_EXPECT_MEMEQ(test, bytes, member_bytes, sizeof(bytes));
}

static void rates_have_their_speeds(struct kunit *test)
{
	static const int mbps[] = {
		-1, -1, 2500, 10000, 30000, 5000, 20000, 40000, 60000, 80000, 120000, 14062, 56250,
		112500, 168750, 25781, 103125, 206250, 309375, 28125, 53125, 425000, 637500, 850000,
	};

	for (size_t code = 0; code < ARRAY_SIZE(mbps); code++)
		KUNIT_EXPECT_EQ(test, ib_rate_to_mbps(code), mbps[code]);
	KUNIT_EXPECT_EQ(test, ib_rate_to_mbps(63), -1);
}

struct lookup {
	struct ib_sa_query *query;
	int id, calls, status;
	struct sa_path_rec path;
};

static void on_path(int status, struct sa_path_rec *path, unsigned int count, void *context)
{
	struct lookup *lookup = context;

	lookup->calls++;
	lookup->status = status;
	if (count)
		lookup->path = *path;
}

static void cancel_lookup(void *data)
{
	struct lookup *lookup = data;

	ib_sa_cancel_query(lookup->id, lookup->query);
}

static struct lookup *look_up(struct kunit *test)
{
	/* Not the test's memory, which is freed before the client is waited for. */
	static struct lookup lookups[8];
	static unsigned int next;
	struct lookup *lookup = &lookups[next++ % ARRAY_SIZE(lookups)];
	struct sa_path_rec path = sample_path;

	*lookup = (struct lookup){};
	lookup->id = ib_sa_path_rec_get(&subnet.client, &subnet.adapter->ibdev, 1, &path,
					IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_PKEY, NEVER_MS,
					GFP_ATOMIC, on_path, lookup, &lookup->query);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, cancel_lookup, lookup), 0);
	return lookup;
}

static void expect_end(struct kunit *test, const struct lookup *lookup, int status)
{
	KUNIT_EXPECT_EQ(test, lookup->calls, 1);
	KUNIT_EXPECT_EQ(test, lookup->status, status);
}

static void a_path_is_asked_for_and_found(struct kunit *test)
{
	static const u8 header[] = { 1, 3, 2, 1, 0, 0, 0, 0 }, attribute[] = { 0, 0x35 };
	static const u8 components[] = { 0, 0, 0, 0, 0, 0, 0x20, 0x04 };
	struct lookup *lookup = look_up(test);
	struct sa_path_rec expected = sample_path;
	struct request request;
	u8 *bytes = (u8 *)&request.mad;

	KUNIT_ASSERT_GE(test, lookup->id, 0);
	KUNIT_ASSERT_TRUE(test, take_request(&request));
	KUNIT_EXPECT_EQ(test, request.lid, MASTER);
	KUNIT_EXPECT_MEMEQ(test, bytes, header, sizeof(header));
	KUNIT_EXPECT_MEMEQ(test, bytes + 16, attribute, sizeof(attribute));
	KUNIT_EXPECT_MEMEQ(test, bytes + 48, components, sizeof(components));
	KUNIT_EXPECT_MEMEQ(test, bytes + 56, path_bytes, sizeof(path_bytes));
	KUNIT_EXPECT_EQ(test, lookup->calls, 0);

	bytes[56 + 41] = 0x99;
	expected.ib.dlid = cpu_to_be16(0x3199);
	answer(&request, 0);
	expect_end(test, lookup, 0);
	KUNIT_EXPECT_MEMEQ(test, &lookup->path, &expected,
			   offsetofend(struct sa_path_rec, preference));
	KUNIT_EXPECT_MEMEQ(test, &lookup->path.ib, &expected.ib, 5);
	answer(&request, 0);
	expect_end(test, lookup, 0);
}

static void refusals_and_wrong_answers_fail(struct kunit *test)
{
	struct lookup *lookup = look_up(test);
	struct request request;

	KUNIT_ASSERT_TRUE(test, take_request(&request));
	answer(&request, SA_REFUSED);
	expect_end(test, lookup, -EINVAL);

	lookup = look_up(test);
	KUNIT_ASSERT_TRUE(test, take_request(&request));
	request.mad.mad_hdr.attr_id = cpu_to_be16(IB_SA_ATTR_NODE_REC);
	answer(&request, 0);
	expect_end(test, lookup, -EINVAL);

	subnet.adapter->bad_lid = MASTER;
	lookup = look_up(test);
	settle();
	expect_end(test, lookup, -EIO);
}

static void an_unanswered_query_is_repeated_and_times_out(struct kunit *test)
{
	struct lookup *lookup = look_up(test);

	settle();
	while (mad_adapter_expire(subnet.adapter))
		;
	expect_end(test, lookup, -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, kfifo_len(&subnet.adapter->wire), 10);
}

static void only_the_named_query_is_cancelled(struct kunit *test)
{
	struct lookup *first = look_up(test), *second = look_up(test);

	ib_sa_cancel_query(first->id, second->query);
	ib_sa_cancel_query(-1, NULL);
	settle();
	KUNIT_EXPECT_EQ(test, first->calls + second->calls, 0);
	for (int i = 0; i < 2; i++) {
		cancel_lookup(first);
		settle();
		expect_end(test, first, -EINTR);
	}
	KUNIT_EXPECT_EQ(test, second->calls, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&subnet.client.users), 2);
}

static void queries_follow_the_subnet_manager(struct kunit *test)
{
	struct lookup *early = look_up(test), *lookup;
	struct request to_master, to_standby;

	KUNIT_ASSERT_TRUE(test, take_request(&to_master));
	subnet.port.sm_lid = STANDBY;
	announce(IB_EVENT_SM_CHANGE);
	look_up(test);
	KUNIT_ASSERT_TRUE(test, take_request(&to_standby));
	KUNIT_EXPECT_EQ(test, to_standby.lid, STANDBY);
	answer(&to_master, 0);
	expect_end(test, early, 0);

	subnet.port.sm_lid = 0;
	announce(IB_EVENT_PORT_ERR);
	lookup = look_up(test);
	KUNIT_EXPECT_EQ(test, lookup->id, -EAGAIN);
	KUNIT_EXPECT_NULL(test, lookup->query);
	KUNIT_EXPECT_EQ(test, lookup->calls, 0);
}

static void removal_ends_the_queries(struct kunit *test)
{
	struct lookup *lookup = look_up(test);

	kunit_release_action(test, mad_adapter_remove, subnet.adapter);
	subnet.adapter = NULL;
	expect_end(test, lookup, -EINTR);
}

static void a_path_becomes_an_address(struct kunit *test)
{
	struct ib_device *device = &subnet.adapter->ibdev;
	struct sa_path_rec path = sample_path;
	struct rdma_ah_attr attr;

	KUNIT_EXPECT_EQ(test, ib_init_ah_attr_from_path(device, 1, &path, &attr, NULL), -ENOENT);
	KUNIT_EXPECT_EQ(test, ib_init_ah_attr_from_path(device, 2, &path, &attr, NULL), -EINVAL);
	path.sgid = mad_adapter_gid;
	KUNIT_ASSERT_EQ(test, ib_init_ah_attr_from_path(device, 1, &path, &attr, NULL), 0);
	KUNIT_EXPECT_EQ(test, attr.ah_flags, IB_AH_GRH);
	KUNIT_EXPECT_MEMEQ(test, &attr.grh.dgid, &path.dgid, sizeof(path.dgid));
	KUNIT_EXPECT_EQ(test, attr.grh.flow_label, 0xabcde);
	KUNIT_EXPECT_EQ(test, attr.grh.hop_limit, 0x41);
	rdma_destroy_ah_attr(&attr);

	path.hop_limit = 0;
	KUNIT_ASSERT_EQ(test, ib_init_ah_attr_from_path(device, 1, &path, &attr, NULL), 0);
	KUNIT_EXPECT_EQ(test, attr.ah_flags, 0);
	KUNIT_EXPECT_EQ(test, attr.ib.dlid, 0x3132);
	KUNIT_EXPECT_EQ(test, attr.ib.src_path_bits, 2);
	KUNIT_EXPECT_EQ(test, attr.sl, 9);
	KUNIT_EXPECT_EQ(test, attr.static_rate, 0x10);
}

struct joiner {
	/* Null once freed. */
	struct ib_sa_multicast *multicast;
	u8 group, states;
	int calls, status;
	/* As IPoIB does, have the callback's result free a failure. */
	bool gives_up;
};

static int on_join(int status, struct ib_sa_multicast *multicast)
{
	struct joiner *user = multicast->context;

	user->calls++;
	user->status = status;
	if (!status || !user->gives_up)
		return 0;
	user->multicast = NULL;
	return status;
}

static void leave(void *data)
{
	struct joiner *user = data;

	if (user->multicast)
		ib_sa_free_multicast(user->multicast);
	user->multicast = NULL;
}

static struct ib_sa_mcmember_rec wish_for(u8 group, u8 states)
{
	return (struct ib_sa_mcmember_rec){
		.mgid.raw = { group ? 0xff : 0, [AT_GROUP] = group },
		.port_gid = mad_adapter_gid,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.rate = IB_RATE_10_GBPS,
		.join_state = states,
	};
}

static struct joiner *join_with(struct kunit *test, struct ib_sa_mcmember_rec wish,
			      ib_sa_comp_mask components)
{
	struct joiner *user = kunit_kzalloc(test, sizeof(*user), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, user);
	user->group = wish.mgid.raw[AT_GROUP];
	user->states = wish.join_state;
	user->multicast = ib_sa_join_multicast(&subnet.client, &subnet.adapter->ibdev, 1, &wish,
					       JOIN_COMPONENTS | components, GFP_ATOMIC, on_join,
					       user);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, user->multicast);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, leave, user), 0);
	settle();
	return user;
}

static struct joiner *join(struct kunit *test, u8 group, u8 states)
{
	return join_with(test, wish_for(group, states), 0);
}

static void expect_request(struct kunit *test, struct request *request, u8 method, u8 states)
{
	KUNIT_ASSERT_TRUE(test, take_request(request));
	KUNIT_EXPECT_EQ(test, request->lid, subnet.port.sm_lid);
	KUNIT_EXPECT_EQ(test, request->mad.mad_hdr.method, method);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(request->mad.mad_hdr.attr_id), 0x38);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(request->mad.sa_hdr.comp_mask), 0x10003);
	KUNIT_EXPECT_EQ(test, request->mad.data[AT_STATES], states);
	request->mad.data[AT_MLID] = MLID >> 8;
	request->mad.data[AT_MLID + 1] = MLID & 0xff;
}

static void grant(struct kunit *test, u8 method, u8 states)
{
	struct request request;

	expect_request(test, &request, method, states);
	answer(&request, 0);
}

static void expect_told(struct kunit *test, const struct joiner *user, int calls, int status)
{
	settle();
	KUNIT_EXPECT_EQ(test, user->calls, calls);
	KUNIT_EXPECT_EQ(test, user->status, status);
	if (status || !calls)
		return;
	KUNIT_EXPECT_EQ(test, be16_to_cpu(user->multicast->rec.mlid), MLID);
	KUNIT_EXPECT_EQ(test, user->multicast->rec.join_state, user->states);
}

/* The join states that the port holds, or an error. */
static int states_of(u8 group)
{
	struct ib_sa_mcmember_rec rec = wish_for(group, 0);

	settle();
	return ib_sa_get_mcmember_rec(&subnet.adapter->ibdev, 1, &rec.mgid, &rec) ?: rec.join_state;
}

static void users_share_each_join_state(struct kunit *test)
{
	struct joiner *first = join(test, 1, FULL), *second = join(test, 1, FULL), *sender;

	expect_told(test, first, 0, 0);
	grant(test, SET, FULL);
	expect_silence(test);
	expect_told(test, first, 1, 0);
	expect_told(test, second, 1, 0);
	sender = join(test, 1, SEND_ONLY);
	grant(test, SET, SEND_ONLY);
	expect_told(test, sender, 1, 0);
	KUNIT_EXPECT_EQ(test, states_of(1), FULL | SEND_ONLY);

	leave(first);
	expect_silence(test);
	leave(second);
	grant(test, DELETE, FULL);
	KUNIT_EXPECT_EQ(test, states_of(1), SEND_ONLY);
	leave(sender);
	grant(test, DELETE, SEND_ONLY);
	KUNIT_EXPECT_EQ(test, states_of(1), -EADDRNOTAVAIL);
	KUNIT_EXPECT_EQ(test, atomic_read(&subnet.client.users), 1);
}

static void a_later_user_must_suit_the_group(struct kunit *test)
{
	const ib_sa_comp_mask rate = IB_SA_MCMEMBER_REC_RATE | IB_SA_MCMEMBER_REC_RATE_SELECTOR;
	struct ib_sa_mcmember_rec wish = wish_for(1, FULL);

	join(test, 1, FULL);
	grant(test, SET, FULL);
	wish.qkey = cpu_to_be32(5);
	expect_told(test, join_with(test, wish, IB_SA_MCMEMBER_REC_QKEY), 1, -EINVAL);
	/* Its code is higher than that of the group's 10 Gb/s. */
	wish.rate = IB_RATE_5_GBPS;
	wish.rate_selector = IB_SA_GT;
	expect_told(test, join_with(test, wish, rate), 1, 0);
	wish.rate_selector = IB_SA_LT;
	expect_told(test, join_with(test, wish, rate), 1, -EINVAL);
	expect_told(test, join_with(test, wish, IB_SA_MCMEMBER_REC_RATE), 1, 0);
	expect_silence(test);
}

static void a_failed_join_fails_its_own_user_alone(struct kunit *test)
{
	struct joiner *refused = join(test, 1, FULL), *cheated = join(test, 1, FULL);
	struct joiner *ignored = join(test, 1, FULL), *lucky = join(test, 1, FULL);
	struct request request;

	refused->gives_up = true;
	expect_request(test, &request, SET, FULL);
	answer(&request, SA_REFUSED);
	expect_told(test, refused, 1, -EINVAL);

	expect_request(test, &request, SET, FULL);
	request.mad.data[AT_STATES] = SEND_ONLY;
	answer(&request, 0);
	expect_told(test, cheated, 1, -EINVAL);

	expect_request(test, &request, SET, FULL);
	while (!ignored->calls && mad_adapter_expire(subnet.adapter))
		settle();
	expect_told(test, ignored, 1, -ETIMEDOUT);
	grant(test, SET, FULL);
	expect_told(test, lucky, 1, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&subnet.client.users), 4);
}

static void a_join_that_nobody_awaits_is_undone(struct kunit *test)
{
	struct joiner *user = join(test, 1, FULL);

	leave(user);
	grant(test, SET, FULL);
	grant(test, DELETE, FULL);
	expect_told(test, user, 0, 0);
	KUNIT_EXPECT_EQ(test, states_of(1), -EADDRNOTAVAIL);
}

static void the_sa_names_a_new_group(struct kunit *test)
{
	struct joiner *users[2];
	struct request requests[2];

	for (int i = 0; i < 2; i++) {
		users[i] = join(test, 0, FULL);
		expect_request(test, &requests[i], SET, FULL);
	}
	for (int i = 0; i < 2; i++) {
		requests[i].mad.data[0] = 0xff;
		requests[i].mad.data[AT_GROUP] = 9 - i;
		answer(&requests[i], 0);
		expect_told(test, users[i], 1, 0);
		KUNIT_EXPECT_EQ(test, users[i]->multicast->rec.mgid.raw[AT_GROUP], 9 - i);
	}
	expect_told(test, join(test, 9, FULL), 1, 0);
	expect_told(test, join(test, 8, FULL), 1, 0);
}

static void members_hear_when_the_sa_has_forgotten_them(struct kunit *test)
{
	static const enum ib_event_type losses[] = {
		IB_EVENT_CLIENT_REREGISTER, IB_EVENT_LID_CHANGE, IB_EVENT_PORT_ERR,
		IB_EVENT_PKEY_CHANGE,
	};

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		struct joiner *user = join(test, 1, FULL);

		user->gives_up = i % 2;
		grant(test, SET, FULL);
		announce(IB_EVENT_SM_CHANGE);
		announce(IB_EVENT_PKEY_CHANGE);
		expect_told(test, user, 1, 0);

		if (losses[i] == IB_EVENT_PKEY_CHANGE)
			subnet.pkey = 0x8001;
		announce(losses[i]);
		expect_told(test, user, 2, -ENETRESET);
		KUNIT_EXPECT_EQ(test, states_of(1), -EADDRNOTAVAIL);
		expect_silence(test);
	}
}

static void a_join_under_way_goes_to_the_new_master(struct kunit *test)
{
	struct joiner *user = join(test, 1, FULL);
	struct request to_master;

	expect_request(test, &to_master, SET, FULL);
	subnet.port.sm_lid = STANDBY;
	announce(IB_EVENT_CLIENT_REREGISTER);
	answer(&to_master, 0);
	expect_told(test, user, 0, 0);
	grant(test, SET, FULL);
	expect_told(test, user, 1, 0);

	subnet.port.sm_lid = 0;
	announce(IB_EVENT_SM_CHANGE);
	expect_told(test, join(test, 2, FULL), 1, -EAGAIN);
}

static void serve(u8 *held)
{
	struct request request;

	while (take_request(&request)) {
		u8 *states = &request.mad.data[AT_STATES], group = request.mad.data[AT_GROUP];

		if (request.mad.mad_hdr.method == SET)
			*states = held[group] |= *states;
		else
			held[group] &= ~*states;
		answer(&request, 0);
	}
}

static void the_sa_comes_to_hold_just_what_users_need(struct kunit *test)
{
	struct joiner *users[8] = {};
	struct rnd_state random;
	u8 held[4] = {};

	prandom_seed_state(&random, 1);
	for (int round = 0; round < 60; round++) {
		u8 needed[ARRAY_SIZE(held)] = {};

		for (int step = 0; step < 3; step++) {
			u32 dice = prandom_u32_state(&random);
			struct joiner **user = &users[dice % ARRAY_SIZE(users)];

			if (*user)
				leave(*user);
			*user = dice & 8 ? join(test, 1 + (dice >> 4) % 3, 1 + (dice >> 12) % 15) :
					   NULL;
			settle();
		}
		serve(held);
		for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
			if (!users[i])
				continue;
			KUNIT_ASSERT_TRUE(test, users[i]->calls == 1 && !users[i]->status);
			needed[users[i]->group] |= users[i]->states;
		}
		KUNIT_ASSERT_EQ(test, memcmp(held, needed, sizeof(held)), 0);
	}
}

static struct kunit_case sa_cases[] = {
	KUNIT_CASE(member_records_have_their_layout),
	KUNIT_CASE(rates_have_their_speeds),
	KUNIT_CASE(a_path_is_asked_for_and_found),
	KUNIT_CASE(refusals_and_wrong_answers_fail),
	KUNIT_CASE(an_unanswered_query_is_repeated_and_times_out),
	KUNIT_CASE(only_the_named_query_is_cancelled),
	KUNIT_CASE(queries_follow_the_subnet_manager),
	KUNIT_CASE(removal_ends_the_queries),
	KUNIT_CASE(a_path_becomes_an_address),
	KUNIT_CASE(users_share_each_join_state),
	KUNIT_CASE(a_later_user_must_suit_the_group),
	KUNIT_CASE(a_failed_join_fails_its_own_user_alone),
	KUNIT_CASE(a_join_that_nobody_awaits_is_undone),
	KUNIT_CASE(the_sa_names_a_new_group),
	KUNIT_CASE(members_hear_when_the_sa_has_forgotten_them),
	KUNIT_CASE(a_join_under_way_goes_to_the_new_master),
	KUNIT_CASE(the_sa_comes_to_hold_just_what_users_need),
	{}
};

static struct kunit_suite sa_suite = {
	.name = "sa",
	.init = start_subnet,
	.exit = stop_subnet,
	.test_cases = sa_cases,
};

kunit_test_suite(sa_suite);
