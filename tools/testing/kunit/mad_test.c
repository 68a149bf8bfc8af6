// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The MAD layer, through the kernel's API, against a peer that the test plays. */

#include <kunit/test-bug.h>
#include <linux/prandom.h>

#include "mad_adapter.h"

#define PEER		7
#define STRANGER	8
#define VENDOR		0x30
#define GET		IB_MGMT_METHOD_GET
#define SET		IB_MGMT_METHOD_SET
#define GET_RESP	IB_MGMT_METHOD_GET_RESP
/* So long that only mad_adapter_expire() ends it. */
#define NEVER_MS	1000000

/* An agent, and what its handlers have seen. */
struct client {
	struct ib_mad_agent *agent;
	struct ib_mad_recv_wc *last;
	int received, completed;
	int completed_before_reply;
	struct ib_mad_send_buf *answered;
	enum ib_wc_status status;
	u32 vendor_err;
	int retries;
};

static void on_send(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct client *client = agent->context;

	client->completed++;
	client->status = wc->status;
	client->vendor_err = wc->vendor_err;
	client->retries = wc->send_buf->retries;
	rdma_destroy_ah(wc->send_buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(wc->send_buf);
}

static void on_recv(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		    struct ib_mad_recv_wc *wc)
{
	struct client *client = agent->context;

	if (client->last)
		ib_free_recv_mad(client->last);
	client->last = wc;
	client->received++;
	client->answered = request;
	client->completed_before_reply = client->completed;
}

static void leave(void *data)
{
	struct client *client = data;

	ib_unregister_mad_agent(client->agent);
	if (client->last)
		ib_free_recv_mad(client->last);
}

static struct ib_mad_reg_req claim_of(u8 mgmt_class, u8 version, u8 oui, unsigned long methods)
{
	return (struct ib_mad_reg_req){ mgmt_class, version, { 0, 0, oui }, { methods } };
}

static struct client *try_join(struct kunit *test, enum ib_qp_type type,
			     struct ib_mad_reg_req *claim, u8 rmpp_version, u32 flags)
{
	struct client *client = kunit_kzalloc(test, sizeof(*client), GFP_KERNEL);
	struct mad_adapter *adapter = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, client);
	client->agent = ib_register_mad_agent(&adapter->ibdev, 1, type, claim, rmpp_version, on_send,
					    on_recv, client, flags);
	if (IS_ERR(client->agent))
		return ERR_CAST(client->agent);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, leave, client), 0);
	return client;
}

static struct client *join(struct kunit *test, struct ib_mad_reg_req claim, u8 rmpp_version)
{
	struct client *client = try_join(test, IB_QPT_GSI, &claim, rmpp_version, 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, client);
	return client;
}

static struct client *join_vendor(struct kunit *test, u8 rmpp_version)
{
	return join(test, claim_of(VENDOR, 1, 1, BIT(SET)), rmpp_version);
}

static struct mad_packet *packet_of(u8 mgmt_class, u8 method, u64 tid)
{
	struct kunit *test = kunit_get_current_test();
	struct mad_packet *packet = kunit_kzalloc(test, sizeof(*packet), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, packet);
	packet->mad.mad_hdr = (struct ib_mad_hdr){ 1, mgmt_class, 1, method };
	packet->mad.mad_hdr.tid = cpu_to_be64(tid);
	packet->vendor.oui[2] = 1;
	return packet;
}

static struct mad_packet *rmpp_of(u8 method, u64 tid, u8 type, u8 flags, u32 segment, u32 length)
{
	struct mad_packet *packet = packet_of(VENDOR, method, tid);

	packet->rmpp.rmpp_hdr = (struct ib_rmpp_hdr){
		1, type, flags | IB_MGMT_RMPP_FLAG_ACTIVE, 0, cpu_to_be32(segment),
		cpu_to_be32(length),
	};
	return packet;
}

/* Segment @number of @count. Its data bytes are its number; the last has only ten. */
static struct mad_packet *segment_of(u8 method, u64 tid, u32 number, u32 count)
{
	u8 flags = (number == 1 ? IB_MGMT_RMPP_FLAG_FIRST : 0) |
		   (number == count ? IB_MGMT_RMPP_FLAG_LAST : 0);
	struct mad_packet *packet = rmpp_of(method, tid, IB_MGMT_RMPP_TYPE_DATA, flags, number,
					    number == count ? 4 + 10 : 0);

	memset(packet->vendor.data, number, sizeof(packet->vendor.data));
	return packet;
}

static struct mad_packet *announce(u32 payload)
{
	return rmpp_of(SET, 1, IB_MGMT_RMPP_TYPE_DATA, IB_MGMT_RMPP_FLAG_FIRST, 1, payload);
}

static struct mad_packet *ack_of(u64 tid, u32 segment, u32 window)
{
	return rmpp_of(SET | IB_MGMT_METHOD_RESP, tid, IB_MGMT_RMPP_TYPE_ACK, 0, segment, window);
}

static void arrive(struct kunit *test, u16 lid, struct mad_packet *packet)
{
	mad_adapter_receive(test->priv, lid, packet, sizeof(packet->mad));
}

/* Takes all that is on the wire, which must be @count packets, and returns the last. */
static struct mad_packet sent(struct kunit *test, int count)
{
	struct mad_adapter *adapter = test->priv;
	struct wire_packet last = {};

	mad_adapter_idle(adapter);
	KUNIT_ASSERT_EQ(test, kfifo_len(&adapter->wire), count);
	while (kfifo_get(&adapter->wire, &last))
		KUNIT_EXPECT_EQ(test, last.lid, PEER);
	return last.packet;
}

static void expect_rmpp(struct kunit *test, int count, u8 type, u8 status, u32 segment)
{
	struct ib_rmpp_hdr hdr = sent(test, count).rmpp.rmpp_hdr;

	KUNIT_EXPECT_EQ(test, hdr.rmpp_type, type);
	KUNIT_EXPECT_EQ(test, hdr.rmpp_status, status);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(hdr.seg_num), segment);
}

static void clear_wire(struct kunit *test)
{
	kfifo_reset(&((struct mad_adapter *)test->priv)->wire);
}

static struct mad_qp *qp_of(struct kunit *test)
{
	return mad_qp_of(&((struct mad_adapter *)test->priv)->ibdev, 1, IB_QPT_GSI);
}

static long drops(struct kunit *test, enum ibc_mad_drop reason)
{
	return atomic_long_read(&qp_of(test)->drops[reason]);
}

static u64 tid_of(const struct client *client)
{
	return (u64)client->agent->hi_tid << 32 | 5;
}

/* A Set of @segments, or a plain one for 0, with two retries. */
static struct ib_mad_send_buf *new_set(struct kunit *test, struct client *client, u16 lid, int segments,
				       int timeout_ms)
{
	struct rdma_ah_attr path = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ib.dlid = lid };
	struct ib_mad_send_buf *buf;

	buf = ib_create_send_mad(client->agent, 1, 0, segments, IB_MGMT_VENDOR_HDR,
				 segments * IB_MGMT_VENDOR_DATA, GFP_KERNEL, 1);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf);
	buf->ah = rdma_create_ah(client->agent->qp->pd, &path, RDMA_CREATE_AH_SLEEPABLE);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf->ah);
	*(struct ib_mad_hdr *)buf->mad = packet_of(VENDOR, SET, tid_of(client))->mad.mad_hdr;
	buf->timeout_ms = timeout_ms;
	buf->retries = 2;
	return buf;
}

static struct ib_mad_send_buf *post_set(struct kunit *test, struct client *client, int segments,
					int timeout_ms)
{
	struct ib_mad_send_buf *buf = new_set(test, client, PEER, segments, timeout_ms);

	KUNIT_ASSERT_EQ(test, ib_post_send_mad(buf, NULL), 0);
	mad_adapter_idle(test->priv);
	return buf;
}

static void registration_follows_the_class_rules(struct kunit *test)
{
	for (int c = 0; c <= 0xff; c++) {
		bool vendor = c >= 0x30 && c <= 0x4f, general = c >= 2 && c <= 0x4f;
		bool rmpp = vendor || c == 3 || c == 6 || c == 0x10 || c == 0x12;
		const struct {
			u8 version, oui, rmpp_version;
			bool valid;
		} cases[] = {
			{ 1, 1, 0, general },
			{ 1, 0, 0, general && !vendor },
			{ 1, 1, 1, rmpp },
			{ 1, 1, 2, false },
			{ 0x82, 1, 0, general },
			{ 0x83, 1, 0, false },
		};

		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			struct ib_mad_reg_req claim = claim_of(c, cases[i].version, cases[i].oui, 0);
			struct client *client = try_join(test, IB_QPT_GSI, &claim,
						     cases[i].rmpp_version, 0);
			bool valid = cases[i].valid;

			KUNIT_EXPECT_EQ_MSG(test, PTR_ERR_OR_ZERO(client), valid ? 0 : -EINVAL,
					    "class %#x, case %zu", c, i);
		}
	}
}

static void registration_checks_qp_port_and_handlers(struct kunit *test)
{
	struct ib_mad_reg_req claim = claim_of(4, 1, 0, BIT(GET));
	struct ib_device *device = qp_of(test)->device;

	KUNIT_EXPECT_EQ(test, PTR_ERR(try_join(test, IB_QPT_SMI, NULL, 0, 0)), -EPROTONOSUPPORT);
	KUNIT_EXPECT_EQ(test, PTR_ERR(try_join(test, IB_QPT_UD, NULL, 0, 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(try_join(test, IB_QPT_GSI, NULL, 1, IB_MAD_USER_RMPP)),
			-EINVAL);
	KUNIT_EXPECT_NOT_ERR_OR_NULL(test, try_join(test, IB_QPT_GSI, NULL, 1, 0));
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_register_mad_agent(device, 2, IB_QPT_GSI, NULL, 0, on_send,
							    on_recv, NULL, 0)), -ENODEV);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_register_mad_agent(device, 1, IB_QPT_GSI, NULL, 0, NULL,
							    on_recv, NULL, 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_register_mad_agent(device, 1, IB_QPT_GSI, &claim, 0,
							    on_send, NULL, NULL, 0)), -EINVAL);
}

static void a_method_has_one_owner_until_it_leaves(struct kunit *test)
{
	struct ib_mad_reg_req overlap = claim_of(4, 1, 2, BIT(GET) | BIT(SET));
	struct client *owner = join(test, claim_of(4, 1, 1, BIT(GET)), 0);

	/* The OUIs differ, but count for nothing in this class. */
	KUNIT_EXPECT_EQ(test, PTR_ERR(try_join(test, IB_QPT_GSI, &overlap, 0, 0)), -EINVAL);
	kunit_release_action(test, leave, owner);
	join(test, overlap, 0);
}

static void requests_go_by_class_version_oui_and_method(struct kunit *test)
{
	struct client *others[] = {
		join(test, claim_of(VENDOR + 1, 1, 1, BIT(SET)), 0),
		join(test, claim_of(VENDOR, 2, 1, BIT(SET)), 0),
		join(test, claim_of(VENDOR, 1, 2, BIT(SET)), 0),
		join(test, claim_of(VENDOR, 1, 1, ~BIT(SET)), 0),
	};
	struct client *client = join_vendor(test, 0);

	arrive(test, PEER, packet_of(VENDOR, SET, 1));
	KUNIT_EXPECT_EQ(test, client->received, 1);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		KUNIT_EXPECT_EQ(test, others[i]->received, 0);
	sent(test, 0);
}

static void the_driver_sees_requests_first(struct kunit *test)
{
	struct mad_adapter *adapter = test->priv;
	struct client *client = join_vendor(test, 0);
	struct mad_packet answer;

	adapter->verdict = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	arrive(test, PEER, packet_of(VENDOR, SET, 1));
	answer = sent(test, 1);
	KUNIT_EXPECT_STREQ(test, (char *)answer.mad.data, "from the driver");

	adapter->verdict = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	arrive(test, PEER, packet_of(VENDOR, SET, 2));
	KUNIT_EXPECT_EQ(test, client->received, 0);

	/* After a failure agents get their turn, but nothing is refused on their behalf. */
	adapter->verdict = IB_MAD_RESULT_FAILURE;
	arrive(test, PEER, packet_of(VENDOR, SET, 3));
	arrive(test, PEER, packet_of(VENDOR, GET, 4));
	KUNIT_EXPECT_EQ(test, client->received, 1);
	sent(test, 0);
}

static void malformed_mads_are_counted_and_dropped(struct kunit *test)
{
	struct client *client = join(test, claim_of(IB_MGMT_CLASS_CM, 1, 0, ~0UL), 0);
	struct mad_packet *good = packet_of(IB_MGMT_CLASS_CM, IB_MGMT_METHOD_SEND, 1);
	struct mad_packet *future = packet_of(IB_MGMT_CLASS_CM, IB_MGMT_METHOD_SEND, 1);

	future->mad.mad_hdr.base_version = 2;
	arrive(test, PEER, future);
	mad_adapter_receive(test->priv, PEER, good, 252);
	arrive(test, PEER, packet_of(IB_MGMT_CLASS_CM, GET, 1));
	arrive(test, PEER, packet_of(IB_MGMT_CLASS_SUBN_LID_ROUTED, GET, 1));
	KUNIT_EXPECT_EQ(test, drops(test, IBC_MAD_MALFORMED), 4);
	sent(test, 0);

	arrive(test, PEER, good);
	KUNIT_EXPECT_EQ(test, client->received, 1);
}

static void a_reply_must_match_and_precedes_the_completion(struct kunit *test)
{
	struct client *client = join_vendor(test, 0);
	struct ib_mad_send_buf *request = post_set(test, client, 0, NEVER_MS);

	arrive(test, STRANGER, packet_of(VENDOR, GET_RESP, tid_of(client)));
	arrive(test, PEER, packet_of(VENDOR + 1, GET_RESP, tid_of(client)));
	arrive(test, PEER, packet_of(VENDOR, GET_RESP, tid_of(client) + 1));
	KUNIT_EXPECT_EQ(test, client->received, 0);

	mad_adapter_expire(test->priv);
	arrive(test, PEER, packet_of(VENDOR, GET_RESP, tid_of(client)));
	KUNIT_EXPECT_PTR_EQ(test, client->answered, request);
	KUNIT_EXPECT_EQ(test, client->completed_before_reply, 0);
	KUNIT_EXPECT_EQ(test, client->completed, 1);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, client->retries, 1);

	arrive(test, PEER, packet_of(VENDOR, GET_RESP, tid_of(client)));
	KUNIT_EXPECT_EQ(test, client->received, 1);
	KUNIT_EXPECT_EQ(test, drops(test, IBC_MAD_UNMATCHED), 4);
}

static void a_wait_can_be_changed_or_cancelled(struct kunit *test)
{
	struct client *client = join_vendor(test, 0);

	ib_cancel_mad(post_set(test, client, 0, NEVER_MS));
	sent(test, 1);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_WR_FLUSH_ERR);

	KUNIT_EXPECT_EQ(test, ib_modify_mad(post_set(test, client, 0, NEVER_MS), 1), 0);
	for (int i = 0; i < 2000 && READ_ONCE(client->completed) < 2; i++)
		msleep(20);
	sent(test, 3);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_RESP_TIMEOUT_ERR);

	post_set(test, client, 0, NEVER_MS);
	kunit_release_action(test, leave, client);
	KUNIT_EXPECT_EQ(test, client->completed, 3);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_WR_FLUSH_ERR);
}

static void only_unique_sends_exclude_each_other(struct kunit *test)
{
	struct client *client = join_vendor(test, 0);
	struct ib_mad_send_buf *twin = new_set(test, client, STRANGER, 0, NEVER_MS);

	post_set(test, client, 0, NEVER_MS);
	KUNIT_EXPECT_EQ(test, ibc_mad_post_unique(new_set(test, client, PEER, 0, NEVER_MS)), 0);
	KUNIT_ASSERT_EQ(test, ibc_mad_post_unique(twin), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_post_send_mad(twin, NULL), 0);
}

/* More sends than slots, and the tenth stops the QP. */
static void a_failed_send_harms_no_other(struct kunit *test)
{
	struct client *client = join_vendor(test, 0), *culprit = join(test, claim_of(4, 1, 0, 0), 0);
	struct mad_adapter *adapter = test->priv;
	struct ib_mad_send_buf *chain = NULL;

	adapter->bad_lid = STRANGER;
	for (int i = 3 * MAD_SEND_SLOTS; i >= 0; i--) {
		struct ib_mad_send_buf *buf = i == 10 ? new_set(test, culprit, STRANGER, 0, 0) :
						       new_set(test, client, PEER, 0, 0);

		buf->next = chain;
		chain = buf;
	}
	KUNIT_ASSERT_EQ(test, ib_post_send_mad(chain, NULL), 0);

	sent(test, 3 * MAD_SEND_SLOTS);
	KUNIT_EXPECT_EQ(test, client->completed, 3 * MAD_SEND_SLOTS);
	KUNIT_EXPECT_EQ(test, culprit->status, IB_WC_LOC_QP_OP_ERR);
	KUNIT_EXPECT_EQ(test, kfifo_len(&adapter->receives), MAD_RECV_SLOTS);
}

static void a_flushed_culprit_uses_up_its_retries(struct kunit *test)
{
	struct client *client = join_vendor(test, 0);
	struct mad_adapter *adapter = test->priv;

	adapter->bad_lid = PEER;
	adapter->flush_culprit = true;
	post_set(test, client, 0, 0);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_WR_FLUSH_ERR);

	post_set(test, client, 0, NEVER_MS);
	for (int try = 0; try < 3; try++)
		KUNIT_EXPECT_TRUE(test, mad_adapter_expire(adapter));
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_RESP_TIMEOUT_ERR);
}

static void rmpp_sends_within_the_window_and_retries_each(struct kunit *test)
{
	struct client *client = join_vendor(test, 1);

	post_set(test, client, 10, 0);
	expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_DATA, 0, 1);
	for (u32 acked = 1; acked <= 4; acked += 3) {
		arrive(test, PEER, ack_of(tid_of(client), acked, acked + 3));
		for (int try = 0; try < 3; try++) {
			if (try)
				mad_adapter_expire(test->priv);
			expect_rmpp(test, 3, IB_MGMT_RMPP_TYPE_DATA, 0, acked + 3);
		}
	}
	arrive(test, PEER, ack_of(tid_of(client), 1, 4));
	arrive(test, STRANGER, ack_of(tid_of(client), 10, 10));
	arrive(test, PEER, ack_of(tid_of(client), 7, 100));
	expect_rmpp(test, 3, IB_MGMT_RMPP_TYPE_DATA, 0, 10);
	KUNIT_EXPECT_EQ(test, client->completed, 0);

	arrive(test, PEER, ack_of(tid_of(client), 10, 100));
	KUNIT_EXPECT_EQ(test, client->completed, 1);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_SUCCESS);
}

static void rmpp_repeats_a_request_that_gets_no_reply(struct kunit *test)
{
	struct client *client = join_vendor(test, 1);

	post_set(test, client, 2, NEVER_MS);
	for (int try = 0; try < 3; try++) {
		expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_DATA, 0, 1);
		arrive(test, PEER, ack_of(tid_of(client), 2, 2));
		expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_ACK, 0, 0);
		mad_adapter_expire(test->priv);
	}
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_RESP_TIMEOUT_ERR);
	sent(test, 0);
}

static void rmpp_sends_end_on_bad_acks_and_stops(struct kunit *test)
{
	struct client *client = join_vendor(test, 1);
	struct mad_packet *stop = ack_of(tid_of(client), 0, 0);

	post_set(test, client, 3, 0);
	arrive(test, PEER, ack_of(tid_of(client), 4, 9));
	expect_rmpp(test, 2, IB_MGMT_RMPP_TYPE_ABORT, IB_MGMT_RMPP_STATUS_S2B, 0);
	post_set(test, client, 3, 0);
	arrive(test, PEER, ack_of(tid_of(client), 1, 0));
	expect_rmpp(test, 2, IB_MGMT_RMPP_TYPE_ABORT, IB_MGMT_RMPP_STATUS_W2S, 0);

	post_set(test, client, 3, 0);
	stop->rmpp.rmpp_hdr.rmpp_type = IB_MGMT_RMPP_TYPE_STOP;
	stop->rmpp.rmpp_hdr.rmpp_status = IB_MGMT_RMPP_STATUS_RESX;
	arrive(test, PEER, stop);
	sent(test, 1);
	KUNIT_EXPECT_EQ(test, client->completed, 3);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_REM_ABORT_ERR);
	KUNIT_EXPECT_EQ(test, client->vendor_err, IB_MGMT_RMPP_STATUS_RESX);
}

/* Segments come at random from around the window, many of them again and again. */
static void rmpp_assembles_segments_in_any_order(struct kunit *test)
{
	static const u32 counts[] = { 1, 2, 64, 65, 66, 129, 200 };
	struct client *client = join_vendor(test, 1);
	struct mad_adapter *adapter = test->priv;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int i = 0; i < ARRAY_SIZE(counts); i++) {
		struct ib_mad_recv_buf *segment;
		u32 acked = 0, number = 0;
		struct wire_packet ack;

		for (int tries = 0; acked < counts[i]; tries++) {
			u32 low = acked > 3 ? acked - 3 : 1;
			u32 span = acked ? min(counts[i] - low + 1, RMPP_WINDOW + 8) : 1;

			KUNIT_ASSERT_LT(test, tries, 10000);
			arrive(test, PEER, segment_of(SET, i, low + prandom_u32_state(&random) % span,
						      counts[i]));
			while (kfifo_get(&adapter->wire, &ack))
				acked = be32_to_cpu(ack.packet.rmpp.rmpp_hdr.seg_num);
		}
		arrive(test, PEER, segment_of(SET, i, 1, counts[i]));
		expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_ACK, 0, counts[i]);

		KUNIT_ASSERT_EQ(test, client->received, i + 1);
		KUNIT_EXPECT_EQ(test, client->last->mad_len, 40 + (counts[i] - 1) * 216 + 10);
		list_for_each_entry(segment, &client->last->rmpp_list, list)
			KUNIT_EXPECT_EQ(test, segment->mad->data[100], ++number);
		KUNIT_EXPECT_EQ(test, number, counts[i]);
	}
	KUNIT_EXPECT_EQ(test, qp_of(test)->segment_count, 0);
}

static void rmpp_keeps_peers_with_one_tid_apart(struct kunit *test)
{
	struct client *client = join_vendor(test, 1);

	arrive(test, PEER, segment_of(SET, 1, 1, 2));
	arrive(test, STRANGER, segment_of(SET, 1, 2, 2));
	KUNIT_EXPECT_EQ(test, client->received, 0);
	arrive(test, PEER, segment_of(SET, 1, 2, 2));
	KUNIT_EXPECT_EQ(test, client->received, 1);
}

static void rmpp_takes_only_awaited_replies_even_with_an_old_tid(struct kunit *test)
{
	struct client *client = join_vendor(test, 1);

	arrive(test, PEER, segment_of(GET_RESP, tid_of(client), 1, 2));
	sent(test, 0);
	for (int round = 1; round <= 2; round++) {
		post_set(test, client, 0, NEVER_MS);
		arrive(test, PEER, segment_of(GET_RESP, tid_of(client), 1, 2));
		arrive(test, PEER, segment_of(GET_RESP, tid_of(client), 2, 2));
		arrive(test, PEER, segment_of(GET_RESP, tid_of(client), 2, 2));
		expect_rmpp(test, 4, IB_MGMT_RMPP_TYPE_ACK, 0, 2);
		KUNIT_EXPECT_EQ(test, client->received, round);
		KUNIT_EXPECT_EQ(test, client->completed, round);
	}
}

static void rmpp_aborts_what_breaks_the_protocol(struct kunit *test)
{
	static const struct {
		u8 version, type, flags, status;
		u32 segment, length;
		u8 expected;
	} cases[] = {
		{ 2, 1, 7, 0, 1, 14, IB_MGMT_RMPP_STATUS_UNV },
		{ 1, 5, 7, 0, 1, 14, IB_MGMT_RMPP_STATUS_BADT },
		{ 1, 1, 7, 1, 1, 14, IB_MGMT_RMPP_STATUS_BAD_STATUS },
		{ 1, 1, 5, 0, 1, 14, IB_MGMT_RMPP_STATUS_BAD_SEG },
		{ 1, 1, 7, 0, 2, 14, IB_MGMT_RMPP_STATUS_BAD_SEG },
		{ 1, 1, 5, 0, 0, 14, IB_MGMT_RMPP_STATUS_BAD_SEG },
		{ 1, 1, 7, 0, 1, 3, IB_MGMT_RMPP_STATUS_BAD_LEN },
		{ 1, 1, 7, 0, 1, 221, IB_MGMT_RMPP_STATUS_BAD_LEN },
	};
	struct client *client = join_vendor(test, 1);
	struct mad_packet *packet = packet_of(VENDOR, SET, 1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		packet->rmpp.rmpp_hdr = (struct ib_rmpp_hdr){
			cases[i].version, cases[i].type, cases[i].flags, cases[i].status,
			cpu_to_be32(cases[i].segment), cpu_to_be32(cases[i].length),
		};
		arrive(test, PEER, packet);
		expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_ABORT, cases[i].expected, 0);
	}
	/* The first segment announces one byte more than comes. */
	arrive(test, PEER, announce(235));
	arrive(test, PEER, segment_of(SET, 1, 2, 2));
	expect_rmpp(test, 2, IB_MGMT_RMPP_TYPE_ABORT, IB_MGMT_RMPP_STATUS_BAD_LEN, 0);

	KUNIT_EXPECT_EQ(test, client->received, 0);
	KUNIT_EXPECT_EQ(test, qp_of(test)->reception_count, 0);
}

static void rmpp_forgets_abandoned_transfers(struct kunit *test)
{
	struct client *client = join_vendor(test, 1);
	struct mad_qp *qp = qp_of(test);

	for (int tid = 0; tid < RMPP_MAX_RECEPTIONS + 10; tid++) {
		arrive(test, PEER, segment_of(SET, tid, 1, 3));
		arrive(test, PEER, segment_of(SET, tid, 3, 3));
		clear_wire(test);
	}
	KUNIT_EXPECT_EQ(test, qp->reception_count, RMPP_MAX_RECEPTIONS);
	KUNIT_EXPECT_EQ(test, drops(test, IBC_MAD_OVERFLOW), 10);

	mad_adapter_expire(test->priv);
	expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_ABORT, IB_MGMT_RMPP_STATUS_T2L, 0);
	arrive(test, PEER, segment_of(SET, RMPP_MAX_RECEPTIONS, 2, 3));
	KUNIT_EXPECT_EQ(test, client->received, 1);

	kunit_release_action(test, leave, client);
	KUNIT_EXPECT_EQ(test, qp->reception_count, 0);
	KUNIT_EXPECT_EQ(test, qp->segment_count, 0);
}

static void rmpp_stops_what_does_not_fit(struct kunit *test)
{
	const u32 longest = SZ_16M + 4 * DIV_ROUND_UP(SZ_16M, 216);
	struct mad_qp *qp = qp_of(test);

	join_vendor(test, 1);
	arrive(test, PEER, announce(longest + 1));
	expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_STOP, IB_MGMT_RMPP_STATUS_RESX, 0);
	arrive(test, PEER, announce(U32_MAX));
	expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_STOP, IB_MGMT_RMPP_STATUS_RESX, 0);
	arrive(test, PEER, announce(longest));
	expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_ACK, 0, 1);

	/* As if other transfers had taken all the room but two segments. */
	qp->segment_count = RMPP_MAX_SEGMENTS - 2;
	arrive(test, PEER, segment_of(SET, 2, 1, 3));
	arrive(test, PEER, segment_of(SET, 2, 2, 3));
	expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_ACK, 0, 1);
	arrive(test, PEER, segment_of(SET, 2, 3, 3));
	expect_rmpp(test, 1, IB_MGMT_RMPP_TYPE_STOP, IB_MGMT_RMPP_STATUS_RESX, 0);
	KUNIT_EXPECT_EQ(test, qp->segment_count, RMPP_MAX_SEGMENTS - 2);
}

static int mad_test_init(struct kunit *test)
{
	test->priv = mad_adapter_add(test);
	return 0;
}

static struct kunit_case mad_cases[] = {
	KUNIT_CASE(registration_follows_the_class_rules),
	KUNIT_CASE(registration_checks_qp_port_and_handlers),
	KUNIT_CASE(a_method_has_one_owner_until_it_leaves),
	KUNIT_CASE(requests_go_by_class_version_oui_and_method),
	KUNIT_CASE(the_driver_sees_requests_first),
	KUNIT_CASE(malformed_mads_are_counted_and_dropped),
	KUNIT_CASE(a_reply_must_match_and_precedes_the_completion),
	KUNIT_CASE(a_wait_can_be_changed_or_cancelled),
	KUNIT_CASE(only_unique_sends_exclude_each_other),
	KUNIT_CASE(a_failed_send_harms_no_other),
	KUNIT_CASE(a_flushed_culprit_uses_up_its_retries),
	KUNIT_CASE(rmpp_sends_within_the_window_and_retries_each),
	KUNIT_CASE(rmpp_repeats_a_request_that_gets_no_reply),
	KUNIT_CASE(rmpp_sends_end_on_bad_acks_and_stops),
	KUNIT_CASE(rmpp_assembles_segments_in_any_order),
	KUNIT_CASE(rmpp_keeps_peers_with_one_tid_apart),
	KUNIT_CASE(rmpp_takes_only_awaited_replies_even_with_an_old_tid),
	KUNIT_CASE(rmpp_aborts_what_breaks_the_protocol),
	KUNIT_CASE(rmpp_forgets_abandoned_transfers),
	KUNIT_CASE(rmpp_stops_what_does_not_fit),
	{}
};

static struct kunit_suite mad_suite = {
	.name = "mad",
	.init = mad_test_init,
	.test_cases = mad_cases,
};
kunit_test_suite(mad_suite);
