// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Agents of the distribution's libibumad. For arguments see lib/ends.h. */

#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>

#include "lib/ends.h"

#define WAIT_MS 60000

static int open_port(enum end end)
{
	int before = enter_namespace_of(end_device(end));
	int port = umad_open_port(end_device(end), 1);

	leave_namespace(before);
	CHECK(port >= 0);
	return port;
}

static void *new_request(int mgmt_class, int version, int method, size_t size)
{
	void *umad = CHECK(umad_alloc(1, umad_size() + size));
	ib_mad_addr_t *address = umad_get_mad_addr(umad);

	*(struct umad_hdr *)umad_get_mad(umad) = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = mgmt_class,
		.class_version = version,
		.method = method,
		.tid = htobe64(1),
	};
	umad_set_addr(umad, end_lid(FAR), 1, 0, UMAD_QKEY);
	address->grh_present = 1;
	address->gid_index = end_gid_index(NEAR);
	address->hop_limit = 64;
	end_gid(FAR, address->gid);
	return umad;
}

TEST(register2_gets_vendor_mads_and_timeouts)
{
	struct umad_reg_attr attr = {
		.mgmt_class = 0x4f,
		.mgmt_class_version = 1,
		.flags = UMAD_USER_RMPP << 1,
		.method_mask = { 1 << UMAD_METHOD_SET },
		.oui = UMAD_OPENIB_OUI,
		.rmpp_version = UMAD_RMPP_VERSION,
	};
	int near = open_port(NEAR), far = open_port(FAR), size = 256;
	void *umad = new_request(0x4f, 1, UMAD_METHOD_SET, size);
	struct umad_vendor_packet *mad = umad_get_mad(umad);
	uint32_t client, server;

	CHECK_EQ(umad_register2(far, &attr, &server), EINVAL);
	attr.flags = UMAD_USER_RMPP;
	CHECK_EQ(umad_register2(far, &attr, &server), 0);
	CHECK_EQ(umad_register2(near, &attr, &client), 0);

	memcpy(mad->oui, "\x00\x14\x05", 3);
	CHECK_EQ(umad_send(near, client, umad, size, 10, 0), 0);
	CHECK_EQ(umad_recv(far, umad, &size, WAIT_MS), server);
	CHECK_EQ(mad->mad_hdr.method, UMAD_METHOD_SET);
	CHECK_EQ(umad_recv(near, umad, &size, WAIT_MS), client);
	CHECK_EQ(umad_status(umad), ETIMEDOUT);
	CHECK_EQ(umad_unregister(near, client), 0);
}

/* As between saquery and a subnet administrator. */
TEST(a_table_comes_back_through_rmpp)
{
	const int table = 5000, full = offsetof(struct umad_sa_packet, data) + table;
	long methods[16 / sizeof(long)] = { 1L << UMAD_SA_METHOD_GET_TABLE };
	int near = open_port(NEAR), far = open_port(FAR), size = 256;
	int client = umad_register(near, UMAD_CLASS_SUBN_ADM, 2, UMAD_RMPP_VERSION, NULL);
	int server = umad_register(far, UMAD_CLASS_SUBN_ADM, 2, UMAD_RMPP_VERSION, methods);
	void *sent = new_request(UMAD_CLASS_SUBN_ADM, 2, UMAD_SA_METHOD_GET_TABLE, full);
	void *received = CHECK(umad_alloc(1, umad_size() + full));
	struct umad_sa_packet *mad = umad_get_mad(sent);
	uint8_t *bytes = umad_get_mad(sent);

	CHECK_EQ(umad_send(near, client, sent, size, WAIT_MS, 0), 0);
	CHECK_EQ(umad_recv(far, sent, &size, WAIT_MS), server);
	mad->mad_hdr.method = UMAD_SA_METHOD_GET_TABLE_RESP;
	mad->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	for (int i = 36; i < full; i++)
		bytes[i] = random();
	CHECK_EQ(umad_send(far, server, sent, full, 0, 10), 0);

	CHECK_EQ(umad_recv(near, received, &size, WAIT_MS), -ENOSPC);
	CHECK_EQ(size, full);
	CHECK_EQ(umad_recv(near, received, &size, 0), client);
	CHECK_BYTES((uint8_t *)umad_get_mad(received) + 36, bytes + 36, full - 36);
}
