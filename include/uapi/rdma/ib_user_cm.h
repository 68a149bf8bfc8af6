/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * The commands of /dev/infiniband/ucmN, ABI 5.
 *
 * One write() is one command: a struct ib_ucm_cmd_hdr, then the command's body.
 * The fields response, data, info and those that end in path hold addresses, so
 * 32- and 64-bit programs use the same layouts. A length of 0, or a path address
 * of 0, means none. Reserved fields are ignored, and returned as 0.
 *
 * What is typed __be16, __be32 or __be64 is in network byte order, as on the
 * wire: every service id (service_id, sid), service_mask and remote_ca_guid is.
 * All else is in the host's order.
 */
#ifndef IB_USER_CM_H
#define IB_USER_CM_H

#include <linux/types.h>
#include <rdma/ib_user_sa.h>

#define IB_USER_CM_ABI_VERSION	5

/*
 * A path has no field for its version of RoCE. Version 2 is preferred; a path
 * with this preference is the second choice, version 1.
 */
#define IB_UCM_PREFERENCE_ROCE_V1	1

/* Each with its body and its response. */
enum {
	IB_USER_CM_CMD_CREATE_ID	= 0,	/* ib_ucm_create_id, ib_ucm_create_id_resp */
	IB_USER_CM_CMD_DESTROY_ID	= 1,	/* ib_ucm_destroy_id, ib_ucm_destroy_id_resp */
	IB_USER_CM_CMD_ATTR_ID		= 2,	/* ib_ucm_attr_id, ib_ucm_attr_id_resp */
	IB_USER_CM_CMD_LISTEN		= 3,	/* ib_ucm_listen */
	IB_USER_CM_CMD_NOTIFY		= 4,	/* ib_ucm_notify */
	IB_USER_CM_CMD_SEND_REQ		= 5,	/* ib_ucm_req */
	IB_USER_CM_CMD_SEND_REP		= 6,	/* ib_ucm_rep */
	IB_USER_CM_CMD_SEND_RTU		= 7,	/* ib_ucm_private_data */
	IB_USER_CM_CMD_SEND_DREQ	= 8,	/* ib_ucm_private_data */
	IB_USER_CM_CMD_SEND_DREP	= 9,	/* ib_ucm_private_data */
	IB_USER_CM_CMD_SEND_REJ		= 10,	/* ib_ucm_info */
	IB_USER_CM_CMD_SEND_MRA		= 11,	/* ib_ucm_mra */
	IB_USER_CM_CMD_SEND_LAP		= 12,	/* ib_ucm_lap */
	IB_USER_CM_CMD_SEND_APR		= 13,	/* ib_ucm_info */
	IB_USER_CM_CMD_SEND_SIDR_REQ	= 14,	/* ib_ucm_sidr_req */
	IB_USER_CM_CMD_SEND_SIDR_REP	= 15,	/* ib_ucm_sidr_rep */
	IB_USER_CM_CMD_EVENT		= 16,	/* ib_ucm_event_get, ib_ucm_event_resp */
	IB_USER_CM_CMD_INIT_QP_ATTR	= 17,	/* ib_ucm_init_qp_attr, ib_uverbs_qp_attr */
};

struct ib_ucm_cmd_hdr {
	__u32 cmd;
	__u16 in;			/* bytes of body */
	__u16 out;			/* bytes of room at the body's response */
};

/* Ids */

struct ib_ucm_create_id {
	__aligned_u64 uid;		/* comes back in events, which wait while it is 0 */
	__aligned_u64 response;
};

struct ib_ucm_create_id_resp {
	__u32 id;			/* the handle; 0 is one too */
};

struct ib_ucm_destroy_id {
	__aligned_u64 response;
	__u32 id;
	__u32 reserved;
};

struct ib_ucm_destroy_id_resp {
	__u32 events_reported;		/* a request counts for its listener */
};

struct ib_ucm_attr_id {
	__aligned_u64 response;
	__u32 id;
	__u32 reserved;
};

struct ib_ucm_attr_id_resp {
	__be64 service_id;		/* network byte order */
	__be64 service_mask;		/* network byte order */
	__be32 local_id;		/* the communication ids, in network byte order */
	__be32 remote_id;
};

struct ib_ucm_init_qp_attr {
	__aligned_u64 response;
	__u32 id;
	__u32 qp_state;			/* INIT (1), RTR (2) or RTS (3) */
};

struct ib_ucm_listen {
	__be64 service_id;		/* network byte order */
	__be64 service_mask;		/* network byte order: the bits to compare; 0 for all */
	__u32 id;
	__u32 reserved;
};

struct ib_ucm_notify {
	__u32 id;
	__u32 event;			/* COMM_EST (4) or PATH_MIG (6), as seen on the QP */
};

/* Messages. Timeouts of 5 bits stand for 4.096 us times 2 to their power. */

struct ib_ucm_req {
	__u32 id;
	__u32 qpn;			/* 24 bits */
	__u32 qp_type;			/* RC (2), UC (3) or XRC initiator (9) */
	__u32 psn;			/* 24 bits */
	__be64 sid;			/* the service id, in network byte order */
	__aligned_u64 data;
	__aligned_u64 primary_path;	/* struct ib_user_path_rec */
	__aligned_u64 alternate_path;	/* with the same P_Key and MTU */
	__u8 len;			/* of data: up to 92 */
	__u8 peer_to_peer;		/* must be 0 */
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 remote_cm_response_timeout; /* 5 bits: how long the peer may take */
	__u8 flow_control;		/* 0 or 1 */
	__u8 local_cm_response_timeout;	/* 5 bits: how long we may take */
	__u8 retry_count;		/* 3 bits */
	__u8 rnr_retry_count;		/* 3 bits */
	__u8 max_cm_retries;		/* 4 bits */
	__u8 srq;			/* 0 or 1 */
	__u8 reserved[5];
};

struct ib_ucm_rep {
	__aligned_u64 uid;		/* becomes the id's, unless it is 0 */
	__aligned_u64 data;
	__u32 id;
	__u32 qpn;			/* 24 bits */
	__u32 psn;			/* 24 bits */
	__u8 len;			/* of data: up to 196 */
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 target_ack_delay;		/* 5 bits; the device's own is sent instead */
	__u8 failover_accepted;		/* accepted (0), unsupported (1) or rejected (2) */
	__u8 flow_control;		/* 0 or 1 */
	__u8 rnr_retry_count;		/* 3 bits */
	__u8 srq;			/* 0 or 1 */
	__u8 reserved[4];
};

struct ib_ucm_private_data {
	__aligned_u64 data;
	__u32 id;
	__u8 len;			/* up to 224, or 220 in a DREQ */
	__u8 reserved[3];
};

struct ib_ucm_info {
	__u32 id;
	__u32 status;			/* a REJ's reason (1 to 33), or an APR's status */
	__aligned_u64 info;
	__aligned_u64 data;
	__u8 info_len;			/* up to 72 */
	__u8 data_len;			/* up to 148 */
	__u8 reserved[6];
};

struct ib_ucm_mra {
	__aligned_u64 data;
	__u32 id;
	__u8 len;			/* up to 222 */
	__u8 timeout;			/* 5 bits; with 0x80, sent only if the peer asks again */
	__u8 reserved[2];
};

struct ib_ucm_lap {
	__aligned_u64 path;
	__aligned_u64 data;
	__u32 id;
	__u8 len;			/* up to 168 */
	__u8 reserved[3];
};

struct ib_ucm_sidr_req {
	__u32 id;
	__u32 timeout;			/* milliseconds for each try; not 0 */
	__be64 sid;			/* the service id, in network byte order */
	__aligned_u64 data;
	__aligned_u64 path;
	__u16 reserved_pkey;
	__u8 len;			/* up to 216 */
	__u8 max_cm_retries;
	__u8 reserved[4];
};

struct ib_ucm_sidr_rep {
	__u32 id;
	__u32 qpn;			/* 24 bits */
	__u32 qkey;
	__u32 status;			/* 0 to 5 */
	__aligned_u64 info;
	__aligned_u64 data;
	__u8 info_len;			/* up to 72 */
	__u8 data_len;			/* up to 136 */
	__u8 reserved[6];
};

/* Events. Private data comes at the full size of its message. */

struct ib_ucm_event_get {
	__aligned_u64 response;
	__aligned_u64 data;
	__aligned_u64 info;
	__u8 data_len;			/* room at data; 224 is always enough */
	__u8 info_len;			/* room at info; 72 is always enough */
	__u8 reserved[6];
};

/* Paths, resources and timeouts are as the receiver sees them. */
struct ib_ucm_req_event_resp {
	struct ib_user_path_rec primary_path;
	struct ib_user_path_rec alternate_path;
	__be64 remote_ca_guid;		/* network byte order */
	__u32 remote_qkey;
	__u32 remote_qpn;
	__u32 qp_type;
	__u32 starting_psn;
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 local_cm_response_timeout;
	__u8 flow_control;
	__u8 remote_cm_response_timeout;
	__u8 retry_count;
	__u8 rnr_retry_count;
	__u8 srq;
	__u8 port;
	__u8 reserved[7];
};

struct ib_ucm_rep_event_resp {
	__be64 remote_ca_guid;		/* network byte order */
	__u32 remote_qkey;
	__u32 remote_qpn;
	__u32 starting_psn;
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 target_ack_delay;
	__u8 failover_accepted;
	__u8 flow_control;
	__u8 rnr_retry_count;
	__u8 srq;
	__u8 reserved[5];
};

struct ib_ucm_rej_event_resp {
	__u32 reason;
};

struct ib_ucm_mra_event_resp {
	__u8 timeout;
	__u8 reserved[3];
};

struct ib_ucm_lap_event_resp {
	struct ib_user_path_rec path;
};

struct ib_ucm_apr_event_resp {
	__u32 status;
};

struct ib_ucm_sidr_req_event_resp {
	__u16 pkey;
	__u8 port;
	__u8 reserved;
};

struct ib_ucm_sidr_rep_event_resp {
	__u32 status;
	__u32 qkey;
	__u32 qpn;
};

/* Bits of ib_ucm_event_resp.present */
#define IB_UCM_PRES_DATA	0x01	/* private data was stored at data */
#define IB_UCM_PRES_INFO	0x02	/* a REJ's or SIDR_REP's information, at info */
#define IB_UCM_PRES_PRIMARY	0x04	/* primary_path is valid */
#define IB_UCM_PRES_ALTERNATE	0x08	/* alternate_path is valid */

/* A request has its listener's uid, and the handle of a new id. */
struct ib_ucm_event_resp {
	__aligned_u64 uid;
	__u32 id;
	__u32 event;			/* enum ib_cm_event_type of <infiniband/cm.h> */
	__u32 present;
	__u32 reserved;
	union {
		struct ib_ucm_req_event_resp req_resp;
		struct ib_ucm_rep_event_resp rep_resp;
		struct ib_ucm_rej_event_resp rej_resp;
		struct ib_ucm_mra_event_resp mra_resp;
		struct ib_ucm_lap_event_resp lap_resp;
		struct ib_ucm_apr_event_resp apr_resp;
		struct ib_ucm_sidr_req_event_resp sidr_req_resp;
		struct ib_ucm_sidr_rep_event_resp sidr_rep_resp;
		__u32 send_status;	/* of the _ERROR events: a work completion status */
	} u;
};

#endif
