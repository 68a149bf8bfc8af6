// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs a shell command while it has objects of each kind. Arguments: see lib/pair.h, then that. */

#include "lib/pair.h"

TEST(the_command_succeeds)
{
	struct ibv_srq_init_attr queue = { .attr = { .max_wr = 7, .max_sge = 1 } };
	struct ibv_qp_init_attr init = { .cap = { 1, 0, 1, 0, 0 } };
	struct ibv_srq *srq;

	options.psn = 1234;
	options.cqe = 63;
	options.bytes = 12345;
	pair_connect();
	srq = CHECK(ibv_create_srq(a.pd, &queue));
	init.send_cq = a.send_cq;
	init.recv_cq = a.send_cq;

	/* The third leaves a gap in the SRQ's list of QPs. */
	for (int i = 0; i < 4; i++) {
		init.qp_type = i % 2 ? IBV_QPT_UD : IBV_QPT_RC;
		init.srq = i == 2 ? NULL : srq;
		CHECK(ibv_create_qp(a.pd, &init));
	}
	test_shell("%s", test_arg(4));
}
