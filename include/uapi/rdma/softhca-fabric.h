/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * The generic netlink family that builds an InfiniBand fabric. Its commands are
 * described in Documentation/ABI/testing/netlink-softhca_fabric.
 */
#ifndef SOFTHCA_FABRIC_H
#define SOFTHCA_FABRIC_H

#define SOFTHCA_FABRIC_FAMILY		"softhca_fabric"
#define SOFTHCA_FABRIC_VERSION		1

#define SOFTHCA_FABRIC_MAX_NODES	32768
/* Of the whole fabric, of a switch, and of any other node. */
#define SOFTHCA_FABRIC_MAX_PORTS	262144
#define SOFTHCA_FABRIC_MAX_SWITCH_PORTS	254
#define SOFTHCA_FABRIC_MAX_END_PORTS	8
#define SOFTHCA_FABRIC_MAX_ATTACHED	256
/* Of a name or a description, without the closing zero. */
#define SOFTHCA_FABRIC_MAX_TEXT		64
#define SOFTHCA_FABRIC_ALL_LOST		1000000

enum softhca_fabric_command {
	SOFTHCA_FABRIC_ADD_NODE = 1,
	SOFTHCA_FABRIC_PLUG,
	SOFTHCA_FABRIC_PULL,
	SOFTHCA_FABRIC_ATTACH,
	SOFTHCA_FABRIC_DETACH,
	SOFTHCA_FABRIC_INJECT,
	SOFTHCA_FABRIC_DESTROY,
	SOFTHCA_FABRIC_GET_NODES,
	SOFTHCA_FABRIC_GET_PORTS,
};

/* Numbers are in host byte order, GUIDs too. */
enum softhca_fabric_attribute {
	SOFTHCA_FABRIC_PAD = 1,
	SOFTHCA_FABRIC_NODE,		/* u32, below SOFTHCA_FABRIC_MAX_NODES */
	SOFTHCA_FABRIC_TYPE,		/* u8, enum softhca_node_type */
	SOFTHCA_FABRIC_NAME,		/* string */
	SOFTHCA_FABRIC_DESCRIPTION,	/* string */
	SOFTHCA_FABRIC_GUID,		/* u64 */
	SOFTHCA_FABRIC_SYSTEM_GUID,	/* u64 */
	SOFTHCA_FABRIC_VENDOR_ID,	/* u32, 24 bits */
	SOFTHCA_FABRIC_DEVICE_ID,	/* u16 */
	SOFTHCA_FABRIC_PORT_COUNT,	/* u8 */
	SOFTHCA_FABRIC_PORT_GUIDS,	/* u64 for each port; of a switch, for port 0 alone */
	SOFTHCA_FABRIC_ENHANCED,	/* flag: a switch's port 0 is an enhanced one */
	SOFTHCA_FABRIC_DEVICE,		/* string: the name of an RDMA device */
	SOFTHCA_FABRIC_PORT,		/* u8 */
	SOFTHCA_FABRIC_PEER_NODE,	/* u32 */
	SOFTHCA_FABRIC_PEER_PORT,	/* u8 */
	SOFTHCA_FABRIC_LANES,		/* u8: 1, 2, 4, 8 or 12 */
	SOFTHCA_FABRIC_SPEED,		/* u8, enum softhca_link_speed */
	SOFTHCA_FABRIC_PULLED,		/* flag */
	SOFTHCA_FABRIC_STATE,		/* u8, enum ibv_port_state */
	SOFTHCA_FABRIC_LID,		/* u16 */
	SOFTHCA_FABRIC_LOSS,		/* u32, of SOFTHCA_FABRIC_ALL_LOST packets */
	SOFTHCA_FABRIC_COUNTER,		/* u8, enum softhca_port_counter */
	SOFTHCA_FABRIC_AMOUNT,		/* u32 */
	SOFTHCA_FABRIC_ATTRIBUTES
};

/* As in NodeInfo. */
enum softhca_node_type {
	SOFTHCA_NODE_ADAPTER = 1,
	SOFTHCA_NODE_SWITCH,
	SOFTHCA_NODE_ROUTER,
};

enum softhca_link_speed {
	SOFTHCA_SPEED_SDR,
	SOFTHCA_SPEED_DDR,
	SOFTHCA_SPEED_QDR,
	SOFTHCA_SPEED_FDR10,
	SOFTHCA_SPEED_FDR,
	SOFTHCA_SPEED_EDR,
	SOFTHCA_SPEED_HDR,
	SOFTHCA_SPEED_NDR,
	SOFTHCA_SPEEDS
};

/* The errors among PortCounters, in their order there. */
enum softhca_port_counter {
	SOFTHCA_SYMBOL_ERRORS,
	SOFTHCA_LINK_RECOVERIES,
	SOFTHCA_LINK_DOWNED,
	SOFTHCA_RCV_ERRORS,
	SOFTHCA_RCV_REMOTE_ERRORS,
	SOFTHCA_RCV_RELAY_ERRORS,
	SOFTHCA_XMIT_DISCARDS,
	SOFTHCA_XMIT_CONSTRAINT_ERRORS,
	SOFTHCA_RCV_CONSTRAINT_ERRORS,
	SOFTHCA_LINK_INTEGRITY_ERRORS,
	SOFTHCA_BUFFER_OVERRUNS,
	SOFTHCA_VL15_DROPPED,
	SOFTHCA_XMIT_WAIT,
	SOFTHCA_ERROR_COUNTERS
};

#endif /* SOFTHCA_FABRIC_H */
