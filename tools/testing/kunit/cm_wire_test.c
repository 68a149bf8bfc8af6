// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Our messages, read by the kernel's own description of their fields. */

#include <kunit/test.h>

#include "cm/wire.h"

#undef CM_REQ_RETRY_COUNT
#undef CM_REQ_SRQ
#undef CM_REP_SRQ
#include <rdma/ibta_vol1_c12.h>

#define EXPECT_FIELD(field, value) \
	KUNIT_EXPECT_EQ_MSG(test, (u64)IBA_GET(CM_##field, (void *)&mad), (u64)(value), #field)
#define EXPECT_BYTES(field, bytes, size) \
	KUNIT_EXPECT_MEMEQ(test, IBA_GET_MEM_PTR(CM_##field, (void *)&mad), bytes, size)

static const struct ib_device device = {
	.node_guid = cpu_to_be64(0xa1a2a3a4a5a6a7a8),
	.attrs.local_ca_ack_delay = 9,
};

static void req_fields_are_in_place(struct kunit *test)
{
	struct sa_path_rec primary = {
		.sgid.raw = { 1, [15] = 2 }, .dgid.raw = { 3, [15] = 4 },
		.ib = { .slid = cpu_to_be16(0x0506), .dlid = cpu_to_be16(0x0708) },
		.pkey = cpu_to_be16(0x8009), .flow_label = cpu_to_be32(0xabcde), .hop_limit = 1,
		.traffic_class = 0x5a, .sl = 11, .mtu = 4, .rate = 19, .packet_life_time = 20,
	}, alternate = primary;
	struct ib_cm_req_param req = {
		.primary_path = &primary, .alternate_path = &alternate,
		.service_id = cpu_to_be64(0x1122334455667788), .qp_type = IB_QPT_UC,
		.qp_num = 0xb1b2b3, .starting_psn = 0xc1c2c3, .responder_resources = 0xd1,
		.initiator_depth = 0xd2, .remote_cm_response_timeout = 22,
		.local_cm_response_timeout = 13, .flow_control = 1, .retry_count = 6,
		.rnr_retry_count = 3, .max_cm_retries = 14, .srq = 1,
		.private_data = "data", .private_data_len = 5, .ece.vendor_id = 0xe1e2e3,
	};
	struct cm_mad mad;

	alternate.hop_limit = 64;
	KUNIT_ASSERT_EQ(test, cm_encode_req(&mad, &device, &req), 0);
	EXPECT_FIELD(REQ_VENDOR_ID, 0xe1e2e3);
	EXPECT_FIELD(REQ_SERVICE_ID, 0x1122334455667788);
	EXPECT_FIELD(REQ_LOCAL_CA_GUID, 0xa1a2a3a4a5a6a7a8);
	EXPECT_FIELD(REQ_LOCAL_QPN, 0xb1b2b3);
	EXPECT_FIELD(REQ_STARTING_PSN, 0xc1c2c3);
	EXPECT_FIELD(REQ_RESPONDER_RESOURCES, 0xd1);
	EXPECT_FIELD(REQ_INITIATOR_DEPTH, 0xd2);
	EXPECT_FIELD(REQ_REMOTE_CM_RESPONSE_TIMEOUT, 22);
	EXPECT_FIELD(REQ_LOCAL_CM_RESPONSE_TIMEOUT, 13);
	EXPECT_FIELD(REQ_TRANSPORT_SERVICE_TYPE, 1);
	EXPECT_FIELD(REQ_END_TO_END_FLOW_CONTROL, 1);
	EXPECT_FIELD(REQ_RETRY_COUNT, 6);
	EXPECT_FIELD(REQ_RNR_RETRY_COUNT, 3);
	EXPECT_FIELD(REQ_MAX_CM_RETRIES, 14);
	EXPECT_FIELD(REQ_SRQ, 1);
	EXPECT_FIELD(REQ_PARTITION_KEY, 0x8009);
	EXPECT_FIELD(REQ_PATH_PACKET_PAYLOAD_MTU, 4);
	EXPECT_FIELD(REQ_PRIMARY_LOCAL_PORT_LID, 0x0506);
	EXPECT_FIELD(REQ_PRIMARY_REMOTE_PORT_LID, 0x0708);
	EXPECT_BYTES(REQ_PRIMARY_LOCAL_PORT_GID, &primary.sgid, 16);
	EXPECT_BYTES(REQ_PRIMARY_REMOTE_PORT_GID, &primary.dgid, 16);
	EXPECT_FIELD(REQ_PRIMARY_FLOW_LABEL, 0xabcde);
	EXPECT_FIELD(REQ_PRIMARY_PACKET_RATE, 19);
	EXPECT_FIELD(REQ_PRIMARY_TRAFFIC_CLASS, 0x5a);
	EXPECT_FIELD(REQ_PRIMARY_SL, 11);
	EXPECT_FIELD(REQ_PRIMARY_SUBNET_LOCAL, 1);
	EXPECT_FIELD(REQ_PRIMARY_LOCAL_ACK_TIMEOUT, 21);
	EXPECT_FIELD(REQ_ALTERNATE_LOCAL_PORT_LID, 0xffff);
	EXPECT_FIELD(REQ_ALTERNATE_HOP_LIMIT, 64);
	EXPECT_FIELD(REQ_ALTERNATE_SUBNET_LOCAL, 0);
	EXPECT_BYTES(REQ_PRIVATE_DATA, "data", 5);

	req.qp_type = IB_QPT_XRC_INI;
	KUNIT_ASSERT_EQ(test, cm_encode_req(&mad, &device, &req), 0);
	EXPECT_FIELD(REQ_TRANSPORT_SERVICE_TYPE, 3);
	EXPECT_FIELD(REQ_EXTENDED_TRANSPORT_TYPE, 1);
}

static void rep_fields_are_in_place(struct kunit *test)
{
	struct ib_cm_rep_param rep = {
		.qp_num = 0xb1b2b3, .starting_psn = 0xc1c2c3, .responder_resources = 0xd1,
		.initiator_depth = 0xd2, .failover_accepted = 2, .flow_control = 1,
		.rnr_retry_count = 6, .srq = 1, .private_data = "data", .private_data_len = 5,
		.ece.vendor_id = 0xe1e2e3,
	};
	struct cm_mad mad;

	KUNIT_ASSERT_EQ(test, cm_encode_rep(&mad, &device, false, &rep), 0);
	EXPECT_FIELD(REP_LOCAL_CA_GUID, 0xa1a2a3a4a5a6a7a8);
	EXPECT_FIELD(REP_LOCAL_QPN, 0xb1b2b3);
	EXPECT_FIELD(REP_STARTING_PSN, 0xc1c2c3);
	EXPECT_FIELD(REP_RESPONDER_RESOURCES, 0xd1);
	EXPECT_FIELD(REP_INITIATOR_DEPTH, 0xd2);
	EXPECT_FIELD(REP_TARGET_ACK_DELAY, 9);
	EXPECT_FIELD(REP_FAILOVER_ACCEPTED, 2);
	EXPECT_FIELD(REP_END_TO_END_FLOW_CONTROL, 1);
	EXPECT_FIELD(REP_RNR_RETRY_COUNT, 6);
	EXPECT_FIELD(REP_SRQ, 1);
	EXPECT_FIELD(REP_VENDOR_ID_H, 0xe1);
	EXPECT_FIELD(REP_VENDOR_ID_M, 0xe2);
	EXPECT_FIELD(REP_VENDOR_ID_L, 0xe3);
	EXPECT_BYTES(REP_PRIVATE_DATA, "data", 5);

	KUNIT_ASSERT_EQ(test, cm_encode_rep(&mad, &device, true, &rep), 0);
	EXPECT_FIELD(REP_LOCAL_EE_CONTEXT_NUMBER, 0xb1b2b3);
}

static void rej_and_sidr_rep_fields_are_in_place(struct kunit *test)
{
	struct ib_cm_sidr_rep_param rep = {
		.qp_num = 0xb1b2b3, .qkey = 0xc1c2c3c4, .status = IB_SIDR_REDIRECT, .info = "in",
		.info_length = 3, .private_data = "data", .private_data_len = 5,
	};
	struct cm_mad mad;

	KUNIT_ASSERT_EQ(test, cm_encode_rej(&mad, IB_CM_REJ_INVALID_MTU, "in", 3, "data", 5), 0);
	EXPECT_FIELD(REJ_REASON, 26);
	EXPECT_FIELD(REJ_REJECTED_INFO_LENGTH, 3);
	EXPECT_BYTES(REJ_ARI, "in", 3);
	EXPECT_BYTES(REJ_PRIVATE_DATA, "data", 5);

	KUNIT_ASSERT_EQ(test, cm_encode_sidr_rep(&mad, &rep), 0);
	EXPECT_FIELD(SIDR_REP_STATUS, 4);
	EXPECT_FIELD(SIDR_REP_QPN, 0xb1b2b3);
	EXPECT_FIELD(SIDR_REP_Q_KEY, 0xc1c2c3c4);
	EXPECT_FIELD(SIDR_REP_ADDITIONAL_INFORMATION_LENGTH, 3);
	EXPECT_BYTES(SIDR_REP_ADDITIONAL_INFORMATION, "in", 3);
	EXPECT_BYTES(SIDR_REP_PRIVATE_DATA, "data", 5);
}

static struct kunit_case cm_wire_cases[] = {
	KUNIT_CASE(req_fields_are_in_place),
	KUNIT_CASE(rep_fields_are_in_place),
	KUNIT_CASE(rej_and_sidr_rep_fields_are_in_place),
	{}
};

static struct kunit_suite cm_wire_suite = {
	.name = "cm_wire",
	.test_cases = cm_wire_cases,
};

kunit_test_suite(cm_wire_suite);
