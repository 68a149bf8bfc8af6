/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * The interface of /dev/infiniband/umadN: a port's management datagrams (MADs).
 *
 * A program registers agents with ioctl(), then write()s and read()s one message
 * at a time: a header from this file, followed by the MAD as it is on the wire.
 * Fields typed __be16 and __be32 are in network byte order, the rest in the
 * host's. The layouts are the same for 32- and 64-bit programs.
 *
 * This file can stand in for the kernel's of the same name, whose guard it shares.
 * The ioctl numbers come from <rdma/rdma_user_ioctl.h>:
 *
 * IB_USER_MAD_REGISTER_AGENT2	takes a struct ib_user_mad_reg_req2
 * IB_USER_MAD_REGISTER_AGENT	takes a struct ib_user_mad_reg_req
 * IB_USER_MAD_UNREGISTER_AGENT	takes the address of an agent's __u32 id
 * IB_USER_MAD_ENABLE_PKEY	takes nothing, and selects struct ib_user_mad_hdr
 *
 * A file's first registration settles its header: struct ib_user_mad_hdr if that
 * is a REGISTER_AGENT2 or follows ENABLE_PKEY, else struct ib_user_mad_hdr_old.
 */
#ifndef IB_USER_MAD_H
#define IB_USER_MAD_H

#include <linux/types.h>
#include <rdma/rdma_user_ioctl.h>

/* As in /sys/class/infiniband_mad/abi_version. */
#define IB_USER_MAD_ABI_VERSION 5

/* The peer is the destination in write() and the source in read(). */
struct ib_user_mad_hdr {
	__u32 id;		/* the agent that sends or receives */
	__u32 status;		/* read: 0, or ETIMEDOUT for a request that comes back */
	__u32 timeout_ms;	/* write: the wait for a reply after each try; 0 wants none */
	__u32 retries;		/* write: tries after the first */
	__u32 length;		/* read: of this header and the whole MAD */
	__be32 qpn;		/* the peer's QP */
	__be32 qkey;		/* ignored; the management QP's own is used */
	__be16 lid;		/* the peer's, on InfiniBand */
	__u8 sl;		/* service level */
	__u8 path_bits;		/* the low bits of the local LID */
	__u8 grh_present;	/* the next five fields count; RoCE needs them */
	__u8 gid_index;		/* of the local GID */
	__u8 hop_limit;
	__u8 traffic_class;
	__u8 gid[16];		/* the peer's */
	__be32 flow_label;
	__u16 pkey_index;	/* in the port's P_Key table */
	__u8 reserved[6];
};

/* The same without its last eight bytes. The P_Key index is then 0. */
struct ib_user_mad_hdr_old {
	__u32 id, status, timeout_ms, retries, length;
	__be32 qpn, qkey;
	__be16 lid;
	__u8 sl, path_bits, grh_present, gid_index, hop_limit, traffic_class;
	__u8 gid[16];
	__be32 flow_label;
};

/* With kernel RMPP, @data holds the MAD's headers once and then all of its data. */
struct ib_user_mad {
	struct ib_user_mad_hdr hdr;
	__aligned_u64 data[];
};

enum {
	/* The agent sends and receives each RMPP segment and acknowledgment itself. */
	IB_USER_MAD_USER_RMPP = 1 << 0,
};

/* All flags that this header knows. */
#define IB_USER_MAD_REG_FLAGS_CAP IB_USER_MAD_USER_RMPP

/**
 * struct ib_user_mad_reg_req2 - registers an agent
 * @id: set by the kernel, to the file's lowest free number from 0 to 31
 * @qpn: 0 for subnet management, 1 for all other classes
 * @mgmt_class: the class whose requests the agent gets. With 0 it gets only the
 *	replies to its own, and the version, mask and OUI are ignored.
 * @mgmt_class_version: the version of those requests
 * @res: ignored
 * @flags: if one is not supported, the call fails with EINVAL and the kernel
 *	replaces this field with the set of all that are
 * @method_mask: bit M % 64 of word M / 64 claims the requests with method M. On
 *	a port, only one agent can claim a method of a class, version and OUI.
 * @oui: the vendor, for classes 0x30 to 0x4f, where it must not be 0. Other
 *	classes ignore these 24 bits. 0x001405 stands for the bytes 00 14 05.
 * @rmpp_version: 1 to have the kernel segment and reassemble long messages,
 *	unless IB_USER_MAD_USER_RMPP is set; otherwise 0
 * @reserved: ignored
 */
struct ib_user_mad_reg_req2 {
	__u32 id;
	__u32 qpn;
	__u8 mgmt_class;
	__u8 mgmt_class_version;
	__u16 res;
	__u32 flags;
	__aligned_u64 method_mask[2];
	__u32 oui;
	__u8 rmpp_version;
	__u8 reserved[3];
};

#define IB_USER_MAD_LONGS_PER_METHOD_MASK (16 / sizeof(long))

#pragma pack(push, 4)
/* The older form of struct ib_user_mad_reg_req2, without flags. */
struct ib_user_mad_reg_req {
	__u32 id;
	/* A bitmap in the program's own longs, lowest methods first. */
	unsigned long method_mask[IB_USER_MAD_LONGS_PER_METHOD_MASK];
	__u8 qpn;
	__u8 mgmt_class;
	__u8 mgmt_class_version;
	__u8 oui[3];		/* as on the wire */
	__u8 rmpp_version;
};

#pragma pack(pop)

#endif
