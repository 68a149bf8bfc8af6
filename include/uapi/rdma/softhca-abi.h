/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * What the softhca driver shares with its provider. Every layout is a superset
 * of the one that the stock rxe provider uses at the same ABI version, so that
 * one ring parser serves both; the reserved fields are that provider's scratch.
 */
#ifndef SOFTHCA_ABI_H
#define SOFTHCA_ABI_H

#include <linux/types.h>
#include <rdma/ib_user_verbs.h>

#define SOFTHCA_ABI_VERSION	2
#define SOFTHCA_DRIVER_ID	0x53484341

/*
 * A ring has one producer and one consumer. Its indices are stored masked:
 * equal means empty, and one slot always stays unused. Each side publishes its
 * index with a release store and reads the other's with an acquire load. The
 * kernel keeps a copy of all that it writes here, and trusts only that.
 *
 * After publishing requests, user space issues a full barrier and reads @flags.
 * The kernel changes a flag, issues a full barrier and reads @producer again.
 */
struct softhca_ring {
	__u32 slot_shift;
	__u32 index_mask;
	__u32 reserved1[30];
	__u32 producer;
	__u32 reserved2[31];
	__u32 consumer;
	__u32 flags;
	__u32 reserved3[30];
	__u8 slots[];
};

enum softhca_ring_flags {
	/*
	 * Send ring: the kernel will look again by itself. Without this flag,
	 * ring the doorbell: a POST_SEND command with no request.
	 */
	SOFTHCA_RING_AWAKE = 1 << 0,
	/*
	 * Receive ring: the queue is in error. To have new requests flushed,
	 * issue POST_RECV with no request, or for a WQ, MODIFY_WQ to the error
	 * state.
	 */
	SOFTHCA_RING_FLUSHING = 1 << 1,
};

/* The arguments for mmap() of a ring, shared and writable. */
struct softhca_ring_map {
	__aligned_u64 offset;
	__u32 size;
	__u32 reserved;
};

/*
 * Comes with our provider's extended QUERY_DEVICE. Without it an adapter named "rxe..."
 * leaves out what the stock rxe provider cannot use.
 */
struct softhca_query_device {
	__aligned_u64 reserved;
};

/* Ends every request. Scatter entries, or @length inline bytes, follow it. */
struct softhca_wqe_data {
	/* Read for inline data, and as the length of a FLUSH's range. */
	__u32 length;
	__u32 reserved1[2];
	__u32 num_sge;
	__u32 reserved2[2];
};

struct softhca_send_wr {
	__aligned_u64 wr_id;
	/* Read on XRC QPs only. */
	__u32 remote_srq_num;
	/* enum ibv_wr_opcode and enum ibv_send_flags */
	__u32 opcode;
	__u32 send_flags;
	union {
		__be32 imm_data;
		__u32 invalidate_rkey;
	};
	union {
		/* Also for an atomic write, whose 8 bytes lie where inline data does. */
		struct {
			__aligned_u64 remote_addr;
			__u32 rkey;
			__u32 reserved;
		} rdma;
		struct {
			__aligned_u64 remote_addr;
			__aligned_u64 compare_add;
			__aligned_u64 swap;
			__u32 rkey;
			__u32 reserved;
		} atomic;
		struct {
			__aligned_u64 remote_addr;
			__u32 reserved;
			__u32 rkey;
			/* enum ibv_placement_type and enum ibv_selectivity_level */
			__u8 placement;
			__u8 selectivity;
		} flush;
		struct {
			__u32 remote_qpn;
			__u32 remote_qkey;
			__u16 pkey_index;
			__u16 reserved;
			__u32 ah_num;
		} ud;
		struct {
			__u16 header_size;
			__u16 mss;
		} tso;
		/* The window is found by the top 24 bits of @mw_rkey; @rkey gives the low 8. */
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u32 mr_lkey;
			__u32 mw_rkey;
			__u32 rkey;
			__u32 access;
		} bind;
	};
};

/* Of one large TCP send: the payload, and the headers from Ethernet's to TCP's. */
#define SOFTHCA_MAX_TSO		(1 << 18)
#define SOFTHCA_MAX_TSO_HEADER	128

struct softhca_send_wqe {
	struct softhca_send_wr wr;
	/* Read for IBV_WR_TSO only. */
	__u8 tso_header[SOFTHCA_MAX_TSO_HEADER];
	struct softhca_wqe_data data;
};

struct softhca_recv_wqe {
	__aligned_u64 wr_id;
	__u32 reserved[2];
	struct softhca_wqe_data data;
};

struct softhca_cqe {
	struct ib_uverbs_wc wc;
	/* The tag that was stripped from a raw frame, or 0. */
	__u16 cvlan;
	__u16 reserved;
	/* That of the rule that brought a raw frame, or 0. */
	__u32 flow_tag;
	/* CLOCK_REALTIME in nanoseconds, in a CQ that was made with the timestamp flag. */
	__aligned_u64 timestamp;
};

/*
 * Also the response of resizing a CQ. Its entries move to the new ring, whose
 * indices say where they are, and the old mapping is stale.
 */
struct softhca_create_cq_resp {
	struct softhca_ring_map ring;
};

/* The values of enum ibv_rx_hash_fields. */
enum softhca_hash_fields {
	SOFTHCA_HASH_SRC_IPV4 = 1 << 0,
	SOFTHCA_HASH_DST_IPV4 = 1 << 1,
	SOFTHCA_HASH_SRC_IPV6 = 1 << 2,
	SOFTHCA_HASH_DST_IPV6 = 1 << 3,
	SOFTHCA_HASH_SRC_PORT_TCP = 1 << 4,
	SOFTHCA_HASH_DST_PORT_TCP = 1 << 5,
	SOFTHCA_HASH_SRC_PORT_UDP = 1 << 6,
	SOFTHCA_HASH_DST_PORT_UDP = 1 << 7,
	SOFTHCA_HASH_ALL = (1 << 8) - 1,
};

#define SOFTHCA_HASH_KEY_SIZE	40

/* Comes with the creation of a QP over an indirection table, and of no other. */
struct softhca_create_rss_qp {
	__aligned_u64 hash_fields;
	__u8 toeplitz_key[SOFTHCA_HASH_KEY_SIZE];
};

/* A ring that the QP lacks has size 0. */
struct softhca_create_qp_resp {
	struct softhca_ring_map recv_ring;
	struct softhca_ring_map send_ring;
};

struct softhca_create_srq_resp {
	struct softhca_ring_map ring;
	__u32 srq_num;
	__u32 reserved;
};

/* Comes with resizing an SRQ, whose entries move as a CQ's do. */
struct softhca_modify_srq {
	/* Where the kernel writes the new ring's softhca_ring_map. */
	__aligned_u64 ring_map_addr;
};

/*
 * Device memory. Its verbs carry no driver data, so it is mapped by the key of any
 * region on it, be it an empty one: at page number SOFTHCA_DM_FIRST_PAGE + (key >> 8).
 * The mapping outlives the region, and may be shorter than the whole.
 */
#define SOFTHCA_DM_FIRST_PAGE	0x80000000U

struct softhca_dm {
	__aligned_u64 length;
	__aligned_u64 reserved[7];
	__u8 bytes[];
};

struct softhca_create_ah_resp {
	__u32 ah_num;
	__u32 reserved;
};

struct softhca_create_wq_resp {
	struct softhca_ring_map ring;
};

/* What reading flow counters gives, in this order. */
enum softhca_flow_counter {
	/* The values of enum ibv_counter_description. Bytes include padding, and no FCS. */
	SOFTHCA_FLOW_PACKETS,
	SOFTHCA_FLOW_BYTES,
	/* Those of the packets that were meant for a queue, and reached no buffer. */
	SOFTHCA_FLOW_LOST,
	SOFTHCA_FLOW_COUNTERS
};

/* Asks ibv_attach_counters_point_flow() for SOFTHCA_FLOW_LOST. */
#define SOFTHCA_COUNTER_LOST	0x1000

#endif /* SOFTHCA_ABI_H */
