// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Alternate paths: LAP and APR, and migration. Arguments: see lib/cm.h. Both ends are
 * InfiniBand adapters with two ports, and the active one is called "near" in the fabric.
 */

#include <poll.h>

#include "lib/cm.h"

static struct ibv_sa_path_rec second;
static struct queues a, p;

static void open_both_paths(void)
{
	open_ends();
	second = path_between(&active, &passive, 2);
	second.sl = 2;
	second.rate = IBV_RATE_40_GBPS;
	second.flow_label = htobe32(0x54321);
	second.traffic_class = 0x18;
}

static struct ibv_qp_attr query(struct queues *queues)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQ(ibv_query_qp(queues->qp, &attr, IBV_QP_AV | IBV_QP_PORT | IBV_QP_PATH_MIG_STATE,
			      &init), 0);
	return attr;
}

static void load_path(struct end *end, struct queues *queues)
{
	int mask;
	struct ibv_qp_attr attr = qp_attr(end, IBV_QPS_RTS, &mask);

	CHECK_EQ(mask, IBV_QP_STATE | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE);
	CHECK_EQ(ibv_modify_qp(queues->qp, &attr, mask), 0);
}

static void offer(struct ibv_sa_path_rec *path)
{
	CHECK_EQ(ib_cm_send_lap(active.id, path, NULL, 0), 0);
	expect_ack(&passive, IB_CM_LAP_RECEIVED);
}

static void expect_apr(enum ib_cm_apr_status status)
{
	struct ib_cm_event *event = expect(&active, IB_CM_APR_RECEIVED);

	CHECK_EQ(event->param.apr_rcvd.ap_status, status);
	ib_cm_ack_event(event);
}

static void arm(struct ibv_sa_path_rec *path)
{
	offer(path);
	load_path(&passive, &p);
	CHECK_EQ(ib_cm_send_apr(passive.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), 0);
	expect_apr(IB_CM_APR_SUCCESS);
	load_path(&active, &a);
	move_data(&a, &p, 1);
	CHECK_EQ(query(&a).path_mig_state, IBV_MIG_ARMED);
	CHECK_EQ(query(&p).path_mig_state, IBV_MIG_ARMED);
}

static void expect_migration(struct end *end, struct queues *queues, int port)
{
	struct ibv_async_event event;

	do {
		CHECK(poll(&(struct pollfd){ end->verbs->async_fd, POLLIN, 0 }, 1, 30000));
		CHECK_EQ(ibv_get_async_event(end->verbs, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != IBV_EVENT_PATH_MIG);
	CHECK(event.element.qp == queues->qp);
	CHECK_EQ(query(queues).port_num, port);
	CHECK_EQ(query(queues).path_mig_state, IBV_MIG_MIGRATED);
	CHECK_EQ(ib_cm_notify(end->id, IBV_EVENT_PATH_MIG), 0);
}

static void migrate_to(int port)
{
	struct ibv_qp_attr attr = { .path_mig_state = IBV_MIG_MIGRATED };

	CHECK_EQ(ibv_modify_qp(a.qp, &attr, IBV_QP_PATH_MIG_STATE), 0);
	move_data(&a, &p, port);
	expect_migration(&active, &a, port);
	expect_migration(&passive, &p, port);
	move_data(&p, &a, port + 2);
}

TEST(lap_and_apr_carry_the_path_and_their_data)
{
	struct ibv_sa_path_rec *seen;
	struct ib_cm_event *event;
	uint8_t bytes[256];

	open_both_paths();
	establish();
	fill_pattern(bytes, sizeof(bytes), 1);
	CHECK_EQ(ib_cm_send_lap(active.id, &second, bytes, 168), 0);
	event = expect(&passive, IB_CM_LAP_RECEIVED);
	CHECK_BYTES(event->private_data, bytes, 168);
	seen = event->param.lap_rcvd.alternate_path;
	CHECK_BYTES(&seen->sgid, &second.dgid, sizeof(seen->sgid));
	CHECK_BYTES(&seen->dgid, &second.sgid, sizeof(seen->dgid));
	CHECK(seen->slid == second.dlid && seen->dlid == second.slid);
	CHECK(seen->pkey == second.pkey && seen->flow_label == second.flow_label);
	CHECK_EQ(seen->sl, 2);
	CHECK_EQ(seen->rate, IBV_RATE_40_GBPS);
	CHECK_EQ(seen->traffic_class, 0x18);

	CHECK_EQ(ib_cm_send_mra(passive.id, PATIENT, NULL, 0), 0);
	expect_ack(&active, IB_CM_MRA_RECEIVED);
	CHECK_EQ(ib_cm_send_apr(passive.id, IB_CM_APR_REDIRECT, bytes + 1, 72, bytes + 2, 148), 0);
	event = expect(&active, IB_CM_APR_RECEIVED);
	CHECK_EQ(event->param.apr_rcvd.ap_status, IB_CM_APR_REDIRECT);
	CHECK_BYTES(event->param.apr_rcvd.apr_info, bytes + 1, 72);
	CHECK_BYTES(event->private_data, bytes + 2, 148);
	CHECK_ERRNO(ib_cm_notify(active.id, IBV_EVENT_PATH_MIG), EINVAL);
}

TEST(commands_need_their_state_and_a_true_path)
{
	open_both_paths();
	CHECK_ERRNO(ib_cm_send_lap(active.id, &second, NULL, 0), EINVAL);
	establish();
	CHECK_ERRNO(ib_cm_send_apr(passive.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), EINVAL);

	second.dgid.raw[8] ^= 0x10;
	CHECK_EQ(ib_cm_send_lap(active.id, &second, NULL, 0), 0);
	expect_apr(IB_CM_APR_INVALID_GID);
	second.dgid.raw[8] ^= 0x10;
	offer(&second);
	CHECK_ERRNO(ib_cm_send_lap(active.id, &second, NULL, 0), EINVAL);

	CHECK_EQ(ib_cm_send_dreq(active.id, NULL, 0), 0);
	expect_ack(&passive, IB_CM_DREQ_RECEIVED);
	CHECK_ERRNO(ib_cm_send_apr(passive.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), EINVAL);
}

static void hurry(int retries)
{
	req.remote_cm_response_timeout = HASTY + 2;
	req.max_cm_retries = retries;
}

TEST(an_unanswered_lap_times_out_and_is_seen_once)
{
	open_both_paths();
	hurry(8);
	establish();
	offer(&second);
	CHECK_EQ(expect(&active, IB_CM_LAP_ERROR)->param.send_status, IBV_WC_RESP_TIMEOUT_ERR);
	expect_nothing(&passive, 20);
}

TEST(a_lost_apr_is_repeated)
{
	open_both_paths();
	req.max_cm_retries = 15;
	req.remote_cm_response_timeout = HASTY + 4;
	establish();
	offer(&second);
	test_shell("softhca fabric inject near:1 loss=100");
	CHECK_EQ(ib_cm_send_apr(passive.id, IB_CM_APR_SUCCESS, NULL, 0, NULL, 0), 0);
	expect_nothing(&active, 50);
	test_shell("softhca fabric inject near:1 loss=0");
	expect_apr(IB_CM_APR_SUCCESS);
	expect_nothing(&passive, 20);
}

TEST(a_program_migrates_there_and_back)
{
	open_both_paths();
	connect_queues(&a, &p);
	arm(&second);
	migrate_to(2);
	arm(&active.path);
	migrate_to(1);
}

TEST(a_path_from_the_req_is_armed_too)
{
	open_both_paths();
	req.alternate_path = &second;
	connect_queues(&a, &p);
	move_data(&p, &a, 1);
	migrate_to(2);
}

TEST(a_pulled_cable_moves_the_connection)
{
	open_both_paths();
	connect_queues(&a, &p);
	arm(&second);
	test_shell("softhca fabric pull near:1");
	move_data(&a, &p, 2);
	expect_migration(&active, &a, 2);
	expect_migration(&passive, &p, 2);
	move_data(&p, &a, 3);

	CHECK_EQ(ib_cm_send_dreq(passive.id, NULL, 0), 0);
	expect_ack(&active, IB_CM_DREQ_RECEIVED);
	CHECK_EQ(ib_cm_send_drep(active.id, NULL, 0), 0);
	expect_ack(&passive, IB_CM_DREP_RECEIVED);
}
