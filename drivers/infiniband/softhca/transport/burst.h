/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A burst is a run of consecutive packets of one message: the headers once, and
 * the payload where it lies. The transport deals in bursts alone; only the RoCE
 * link ever makes packets of them.
 */
#ifndef SHCA_BURST_H
#define SHCA_BURST_H

#include <linux/uio.h>
#include <rdma/ib_verbs.h>

/* The top three bits of an opcode. */
enum shca_service {
	SHCA_RC = 0,
	SHCA_UC = 1,
	SHCA_UD = 3,
	SHCA_XRC = 5,
};

enum shca_operation {
	SHCA_OP_NONE,
	SHCA_OP_SEND,
	SHCA_OP_WRITE,
	SHCA_OP_READ,
	SHCA_OP_COMPARE_SWAP,
	SHCA_OP_FETCH_ADD,
	SHCA_OP_ATOMIC_WRITE,
	SHCA_OP_FLUSH,
	/* Responses come last. */
	SHCA_OP_READ_RESPONSE,
	SHCA_OP_ATOMIC_ACK,
	SHCA_OP_ACK,
	SHCA_OPERATIONS
};

enum shca_burst_flags {
	/* Whether the burst holds the first and the last packet of its message. */
	SHCA_FIRST	= BIT(0),
	SHCA_LAST	= BIT(1),
	/* These four belong to the burst's last packet. */
	SHCA_IMMEDIATE	= BIT(2),
	SHCA_INVALIDATE	= BIT(3),
	SHCA_SOLICITED	= BIT(4),
	SHCA_ACK_WANTED	= BIT(5),
	/* Another for the same half of this QP follows at once, so sending can wait for it. */
	SHCA_MORE	= BIT(6),
};

#define SHCA_SYNDROME_KIND	0xe0
#define SHCA_SYNDROME_ACK	0x00
#define SHCA_SYNDROME_RNR	0x20
#define SHCA_ACK_NO_CREDITS	0x1f
#define SHCA_NAK_SEQUENCE	0x60
#define SHCA_NAK_INVALID	0x61
#define SHCA_NAK_ACCESS		0x62
#define SHCA_NAK_OPERATION	0x63

struct shca_burst {
	u8 service;
	u8 operation;
	u8 flags;
	u8 syndrome;
	u32 dest_qpn;
	u32 psn;
	u32 packets;
	/* The payload of each packet but the last. */
	u32 stride;
	/* XRC requests */
	u32 srq_num;
	/* With SHCA_INVALIDATE, the key. */
	__be32 immediate;
	union {
		/* WRITE with SHCA_FIRST, and all that gets a response of its own */
		struct {
			u64 addr;
			u32 rkey;
			u32 length;
		} remote;
		/* UD */
		struct {
			u32 qkey;
			u32 source_qpn;
		};
		/* Responses, with @syndrome */
		u32 msn;
	};
	union {
		/* What is swapped in or added; in an ATOMIC_ACK, what was there. */
		struct {
			u64 operand;
			u64 compare;
		};
		/* FLUSH */
		struct {
			u8 placement;
			u8 selectivity;
		};
	};
	struct iov_iter payload;
};

static inline bool shca_is_reliable(u8 service)
{
	return service == SHCA_RC || service == SHCA_XRC;
}

static inline u32 shca_burst_length(const struct shca_burst *burst)
{
	return iov_iter_count(&burst->payload);
}

static inline struct ib_sge shca_burst_range(const struct shca_burst *burst)
{
	return (struct ib_sge){ burst->remote.addr, burst->remote.length, burst->remote.rkey };
}

static inline bool shca_burst_is_response(const struct shca_burst *burst)
{
	return burst->operation >= SHCA_OP_READ_RESPONSE;
}

/* Whether every packet is full but a message's last, and only a lone one is empty. */
static inline bool shca_burst_fits_mtu(const struct shca_burst *burst, u32 mtu_shift)
{
	u32 length = shca_burst_length(burst);

	if (burst->packets > 1 && burst->stride != BIT(mtu_shift))
		return false;
	if (!(burst->flags & SHCA_LAST))
		return length == burst->packets << mtu_shift;
	if (!length)
		return burst->flags & SHCA_FIRST;
	return (length - 1) >> mtu_shift == burst->packets - 1;
}

/* Keeps some leading packets, but not all. */
static inline void shca_burst_keep(struct shca_burst *burst, u32 packets)
{
	burst->flags &= SHCA_FIRST | SHCA_ACK_WANTED;
	burst->packets = packets;
	iov_iter_truncate(&burst->payload, packets * burst->stride);
}

/* Drops some leading packets, but not all, that have arrived before. */
static inline void shca_burst_skip(struct shca_burst *burst, u32 packets)
{
	burst->flags &= ~SHCA_FIRST;
	burst->psn += packets;
	burst->packets -= packets;
	iov_iter_advance(&burst->payload, packets * burst->stride);
}

#endif
