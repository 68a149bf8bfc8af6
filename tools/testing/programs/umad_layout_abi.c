// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Holds our <rdma/ib_user_mad.h> to the one that the kernel installs. */

#include <rdma/ib_user_mad.h>

#include "lib/harness.h"

#ifndef IB_USER_MAD_REGISTER_AGENT2
#error "the header must bring the ioctl numbers"
#endif

static const long our_constants[] = {
	IB_USER_MAD_ABI_VERSION, IB_USER_MAD_USER_RMPP, IB_USER_MAD_REG_FLAGS_CAP,
	IB_USER_MAD_LONGS_PER_METHOD_MASK,
};

/* The ioctl numbers hold the sizes of our structures. */
TEST(ioctl_numbers)
{
	CHECK_EQ(IB_USER_MAD_REGISTER_AGENT, 0xc01c1b01);
	CHECK_EQ(IB_USER_MAD_UNREGISTER_AGENT, 0x40041b02);
	CHECK_EQ(IB_USER_MAD_ENABLE_PKEY, 0x1b03);
	CHECK_EQ(IB_USER_MAD_REGISTER_AGENT2, 0xc0281b04);
}

/* Clashes with a typedef if the include above found the kernel's file instead of ours. */
enum { packed_ulong };

/* The kernel's, under other names. */
#undef IB_USER_MAD_H
#undef IB_USER_MAD_ABI_VERSION
#undef IB_USER_MAD_REG_FLAGS_CAP
#undef IB_USER_MAD_LONGS_PER_METHOD_MASK
#define packed_ulong		kernel_ulong
#define IB_USER_MAD_USER_RMPP	KERNEL_USER_RMPP
#define ib_user_mad		kernel_ib_user_mad
#define ib_user_mad_hdr		kernel_ib_user_mad_hdr
#define ib_user_mad_hdr_old	kernel_ib_user_mad_hdr_old
#define ib_user_mad_reg_req	kernel_ib_user_mad_reg_req
#define ib_user_mad_reg_req2	kernel_ib_user_mad_reg_req2
#include "/usr/include/rdma/ib_user_mad.h"
#undef ib_user_mad
#undef ib_user_mad_hdr
#undef ib_user_mad_hdr_old
#undef ib_user_mad_reg_req
#undef ib_user_mad_reg_req2

#define SAME_SIZE(tag) do {							\
	CHECK_EQ(sizeof(struct tag), sizeof(struct kernel_##tag));		\
	CHECK_EQ(__alignof__(struct tag), __alignof__(struct kernel_##tag));	\
} while (0)

#define SAME_FIELD(tag, field) do {							\
	CHECK_EQ(offsetof(struct tag, field), offsetof(struct kernel_##tag, field));	\
	CHECK(__builtin_types_compatible_p(typeof(((struct tag *)0)->field),		\
					   typeof(((struct kernel_##tag *)0)->field)));	\
} while (0)

#define SAME_HEADER_FIELD(field) do {			\
	SAME_FIELD(ib_user_mad_hdr, field);		\
	SAME_FIELD(ib_user_mad_hdr_old, field);		\
} while (0)

TEST(constants)
{
	static const long kernels[] = {
		IB_USER_MAD_ABI_VERSION, IB_USER_MAD_USER_RMPP, IB_USER_MAD_REG_FLAGS_CAP,
		IB_USER_MAD_LONGS_PER_METHOD_MASK,
	};

	CHECK_BYTES(our_constants, kernels, sizeof(kernels));
}

TEST(message_headers)
{
	SAME_SIZE(ib_user_mad_hdr);
	SAME_SIZE(ib_user_mad_hdr_old);
	SAME_HEADER_FIELD(id);
	SAME_HEADER_FIELD(status);
	SAME_HEADER_FIELD(timeout_ms);
	SAME_HEADER_FIELD(retries);
	SAME_HEADER_FIELD(length);
	SAME_HEADER_FIELD(qpn);
	SAME_HEADER_FIELD(qkey);
	SAME_HEADER_FIELD(lid);
	SAME_HEADER_FIELD(sl);
	SAME_HEADER_FIELD(path_bits);
	SAME_HEADER_FIELD(grh_present);
	SAME_HEADER_FIELD(gid_index);
	SAME_HEADER_FIELD(hop_limit);
	SAME_HEADER_FIELD(traffic_class);
	SAME_HEADER_FIELD(gid);
	SAME_HEADER_FIELD(flow_label);
	SAME_FIELD(ib_user_mad_hdr, pkey_index);
	SAME_FIELD(ib_user_mad_hdr, reserved);
	SAME_SIZE(ib_user_mad);
	SAME_FIELD(ib_user_mad, data);
}

TEST(register_agent)
{
	SAME_SIZE(ib_user_mad_reg_req);
	SAME_FIELD(ib_user_mad_reg_req, id);
	SAME_FIELD(ib_user_mad_reg_req, method_mask);
	SAME_FIELD(ib_user_mad_reg_req, qpn);
	SAME_FIELD(ib_user_mad_reg_req, mgmt_class);
	SAME_FIELD(ib_user_mad_reg_req, mgmt_class_version);
	SAME_FIELD(ib_user_mad_reg_req, oui);
	SAME_FIELD(ib_user_mad_reg_req, rmpp_version);
}

TEST(register_agent2)
{
	SAME_SIZE(ib_user_mad_reg_req2);
	SAME_FIELD(ib_user_mad_reg_req2, id);
	SAME_FIELD(ib_user_mad_reg_req2, qpn);
	SAME_FIELD(ib_user_mad_reg_req2, mgmt_class);
	SAME_FIELD(ib_user_mad_reg_req2, mgmt_class_version);
	SAME_FIELD(ib_user_mad_reg_req2, res);
	SAME_FIELD(ib_user_mad_reg_req2, flags);
	SAME_FIELD(ib_user_mad_reg_req2, method_mask);
	SAME_FIELD(ib_user_mad_reg_req2, oui);
	SAME_FIELD(ib_user_mad_reg_req2, rmpp_version);
	SAME_FIELD(ib_user_mad_reg_req2, reserved);
}
