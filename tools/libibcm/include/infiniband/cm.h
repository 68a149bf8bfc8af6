/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * libibcm: connects queue pairs through the kernel's communication manager.
 * See libibcm(7). Link with -libcm.
 *
 * What is typed __be64 or __be32 is in network byte order: every service_id,
 * service_mask and remote_ca_guid is. Convert with htobe64() and be64toh().
 * Functions that return an int return 0, or -1 with errno set. A timeout of
 * 5 bits stands for 4.096 microseconds times 2 to its power.
 */
#ifndef INFINIBAND_CM_H
#define INFINIBAND_CM_H

#include <endian.h>
#include <infiniband/sa.h>
#include <infiniband/verbs.h>
#include <linux/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Devices */

struct ib_cm_device {
	struct ibv_context *device_context;
	int fd;				/* readable while an event waits; may be made O_NONBLOCK */
};

/* Returns null with errno set; ENODEV if ib_ucm has no node for the device. */
struct ib_cm_device *ib_cm_open_device(struct ibv_context *context);
void ib_cm_close_device(struct ib_cm_device *device);

/* Ids: each is a listener, or one end of a connection. */

struct ib_cm_id {
	void *context;			/* the program's; a request gets its listener's */
	struct ib_cm_device *device;
	uint32_t handle;		/* the kernel's */
};

int ib_cm_create_id(struct ib_cm_device *device, struct ib_cm_id **id, void *context);
/* Rejects or disconnects as needed, then waits until the id's events are acknowledged. */
int ib_cm_destroy_id(struct ib_cm_id *id);

struct ib_cm_attr_param {
	__be64 service_id;		/* network byte order */
	__be64 service_mask;		/* network byte order */
	__be32 local_id;		/* the communication ids, as on the wire */
	__be32 remote_id;
};

int ib_cm_attr_id(struct ib_cm_id *id, struct ib_cm_attr_param *attr);

/* Listen on this to be given a free service id, which ib_cm_attr_id() tells. */
#define IB_CM_ASSIGN_SERVICE_ID		htobe64(0x02ULL << 56)
#define IB_CM_ASSIGN_SERVICE_ID_MASK	htobe64(0xffULL << 56)

/*
 * Listens for requests whose service id equals @service_id in the bits of
 * @service_mask. Both are in network byte order; a mask of 0 means every bit.
 */
int ib_cm_listen(struct ib_cm_id *id, __be64 service_id, __be64 service_mask);

/* The most bytes that each message can carry. */
enum ib_cm_data_size {
	IB_CM_REQ_PRIVATE_DATA_SIZE		= 92,
	IB_CM_REP_PRIVATE_DATA_SIZE		= 196,
	IB_CM_RTU_PRIVATE_DATA_SIZE		= 224,
	IB_CM_REJ_PRIVATE_DATA_SIZE		= 148,
	IB_CM_MRA_PRIVATE_DATA_SIZE		= 222,
	IB_CM_DREQ_PRIVATE_DATA_SIZE		= 220,
	IB_CM_DREP_PRIVATE_DATA_SIZE		= 224,
	IB_CM_LAP_PRIVATE_DATA_SIZE		= 168,
	IB_CM_APR_PRIVATE_DATA_SIZE		= 148,
	IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE	= 216,
	IB_CM_SIDR_REP_PRIVATE_DATA_SIZE	= 136,
	/* In addition to private data: */
	IB_CM_REJ_ARI_LENGTH			= 72,
	IB_CM_APR_INFO_LENGTH			= 72,
	IB_CM_SIDR_REP_INFO_LENGTH		= 72
};

/* Connecting: a request (REQ), a reply (REP), and "ready to use" (RTU). */

/* As a path's preference, this asks for RoCE v1. Otherwise v2 is used where the port has it. */
#define IB_CM_PREFERENCE_ROCE_V1	1

struct ib_cm_req_param {
	struct ibv_sa_path_rec *primary_path;
	struct ibv_sa_path_rec *alternate_path;	/* or null */
	__be64 service_id;		/* network byte order */
	uint32_t qp_num;
	enum ibv_qp_type qp_type;	/* RC, UC or XRC_SEND */
	uint32_t starting_psn;		/* 24 bits: the first that our QP expects */
	void *private_data;
	uint8_t private_data_len;
	uint8_t peer_to_peer;		/* must be 0 */
	uint8_t responder_resources;	/* READs and atomics that we serve at once */
	uint8_t initiator_depth;	/* and that we issue at once */
	uint8_t remote_cm_response_timeout; /* 5 bits: how long the peer may take to answer */
	uint8_t flow_control;		/* 0 or 1 */
	uint8_t local_cm_response_timeout; /* 5 bits: how long we may take */
	uint8_t retry_count;		/* 3 bits, for both QPs */
	uint8_t rnr_retry_count;	/* 3 bits, for the peer's QP */
	uint8_t max_cm_retries;		/* 4 bits: how often a message is repeated */
	uint8_t srq;			/* 1 if our QP has an SRQ */
};

struct ib_cm_rep_param {
	uint32_t qp_num;
	uint32_t starting_psn;		/* 24 bits: the first that our QP expects */
	void *private_data;
	uint8_t private_data_len;
	uint8_t responder_resources;	/* at most what the request's event said */
	uint8_t initiator_depth;	/* likewise */
	uint8_t target_ack_delay;	/* the device's own is sent instead */
	uint8_t failover_accepted;	/* accepted (0), unsupported (1) or rejected (2) */
	uint8_t flow_control;		/* 0 or 1 */
	uint8_t rnr_retry_count;	/* 3 bits, for the peer's QP */
	uint8_t srq;			/* 1 if our QP has an SRQ */
};

int ib_cm_send_req(struct ib_cm_id *id, struct ib_cm_req_param *req);
int ib_cm_send_rep(struct ib_cm_id *id, struct ib_cm_rep_param *rep);
int ib_cm_send_rtu(struct ib_cm_id *id, void *data, uint8_t length);

/*
 * Fills in what ibv_modify_qp() needs to reach attr->qp_state: INIT, RTR or RTS.
 * Before its REP is sent, the passive side must set rq_psn to the REP's
 * starting_psn itself, and lower the two limits on READs if the REP will.
 */
int ib_cm_init_qp_attr(struct ib_cm_id *id, struct ibv_qp_attr *attr, int *mask);

/* Passes on the QP's IBV_EVENT_COMM_EST, which stands in for a lost RTU, or PATH_MIG. */
int ib_cm_notify(struct ib_cm_id *id, enum ibv_event_type event);

/* With this in its timeout, an MRA is sent only if the peer asks again. */
#define IB_CM_MRA_FLAG_DELAY		0x80

/* Asks the sender of a REQ or REP to wait for @timeout (5 bits). */
int ib_cm_send_mra(struct ib_cm_id *id, uint8_t timeout, void *data, uint8_t length);

/* Refusing */

enum ib_cm_rej_reason {
	IB_CM_REJ_NO_QP = 1,
	IB_CM_REJ_NO_EEC,
	IB_CM_REJ_NO_RESOURCES,
	IB_CM_REJ_TIMEOUT,		/* the sender gave up, or its id was destroyed */
	IB_CM_REJ_UNSUPPORTED,
	IB_CM_REJ_INVALID_COMM_ID,
	IB_CM_REJ_INVALID_COMM_INSTANCE,
	IB_CM_REJ_INVALID_SERVICE_ID,	/* 8: nobody listens */
	IB_CM_REJ_INVALID_TRANSPORT_TYPE,
	IB_CM_REJ_STALE_CONN,		/* 10: the QP is still in an older connection */
	IB_CM_REJ_RDC_NOT_EXIST,
	IB_CM_REJ_INVALID_GID,		/* 12: the peer cannot use the primary path */
	IB_CM_REJ_INVALID_LID,
	IB_CM_REJ_INVALID_SL,
	IB_CM_REJ_INVALID_TRAFFIC_CLASS,
	IB_CM_REJ_INVALID_HOP_LIMIT,
	IB_CM_REJ_INVALID_PACKET_RATE,
	IB_CM_REJ_INVALID_ALT_GID,	/* 18: nor the alternate one */
	IB_CM_REJ_INVALID_ALT_LID,
	IB_CM_REJ_INVALID_ALT_SL,
	IB_CM_REJ_INVALID_ALT_TRAFFIC_CLASS,
	IB_CM_REJ_INVALID_ALT_HOP_LIMIT,
	IB_CM_REJ_INVALID_ALT_PACKET_RATE,
	IB_CM_REJ_PORT_CM_REDIRECT,
	IB_CM_REJ_PORT_REDIRECT,
	IB_CM_REJ_INVALID_MTU,
	IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES,
	IB_CM_REJ_CONSUMER_DEFINED,	/* 28: the program's own reason */
	IB_CM_REJ_INVALID_RNR_RETRY,
	IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID,
	IB_CM_REJ_INVALID_CLASS_VERSION,
	IB_CM_REJ_INVALID_FLOW_LABEL,
	IB_CM_REJ_INVALID_ALT_FLOW_LABEL
};

/* @ari is additional information, whose meaning depends on the reason. */
int ib_cm_send_rej(struct ib_cm_id *id, enum ib_cm_rej_reason reason, void *ari,
		   uint8_t ari_length, void *data, uint8_t length);

/* Disconnecting: a request (DREQ) and its reply (DREP). */

int ib_cm_send_dreq(struct ib_cm_id *id, void *data, uint8_t length);
int ib_cm_send_drep(struct ib_cm_id *id, void *data, uint8_t length);

/* Proposing an alternate path (LAP) and answering (APR). On RoCE both give EOPNOTSUPP. */

enum ib_cm_apr_status {
	IB_CM_APR_SUCCESS = 0,
	IB_CM_APR_INVALID_COMM_ID = 1,
	IB_CM_APR_UNSUPPORTED = 2,
	IB_CM_APR_REJECT = 3,
	IB_CM_APR_REDIRECT = 4,
	IB_CM_APR_IS_CURRENT = 5,
	IB_CM_APR_INVALID_QPN_EECN = 6,
	IB_CM_APR_INVALID_LID = 7,
	IB_CM_APR_INVALID_GID = 8,
	IB_CM_APR_INVALID_FLOW_LABEL = 9,
	IB_CM_APR_INVALID_TCLASS = 10,
	IB_CM_APR_INVALID_HOP_LIMIT = 11,
	IB_CM_APR_INVALID_PACKET_RATE = 12,
	IB_CM_APR_INVALID_SL = 13
};

int ib_cm_send_lap(struct ib_cm_id *id, struct ibv_sa_path_rec *path, void *data, uint8_t length);
int ib_cm_send_apr(struct ib_cm_id *id, enum ib_cm_apr_status status, void *info,
		   uint8_t info_length, void *data, uint8_t length);

/* Resolving a service id to the number and Q_Key of a UD QP (SIDR). */

enum ib_cm_sidr_status {
	IB_SIDR_SUCCESS = 0,
	IB_SIDR_UNSUPPORTED = 1,	/* nobody listens */
	IB_SIDR_REJECT = 2,
	IB_SIDR_NO_QP = 3,
	IB_SIDR_REDIRECT = 4,
	IB_SIDR_UNSUPPORTED_VERSION = 5
};

struct ib_cm_sidr_req_param {
	struct ibv_sa_path_rec *path;
	__be64 service_id;		/* network byte order */
	int timeout_ms;			/* for each try; more than 0 */
	void *private_data;
	uint8_t private_data_len;
	uint8_t max_cm_retries;
};

struct ib_cm_sidr_rep_param {
	uint32_t qp_num;
	uint32_t qkey;
	enum ib_cm_sidr_status status;
	void *info;
	uint8_t info_length;
	void *private_data;
	uint8_t private_data_len;
};

int ib_cm_send_sidr_req(struct ib_cm_id *id, struct ib_cm_sidr_req_param *req);
int ib_cm_send_sidr_rep(struct ib_cm_id *id, struct ib_cm_sidr_rep_param *rep);

/* Events. An _ERROR means that our message was never answered. */

enum ib_cm_event_type {
	IB_CM_REQ_ERROR = 0,
	IB_CM_REQ_RECEIVED = 1,
	IB_CM_REP_ERROR = 2,
	IB_CM_REP_RECEIVED = 3,
	IB_CM_RTU_RECEIVED = 4,
	IB_CM_USER_ESTABLISHED = 5,	/* follows ib_cm_notify() */
	IB_CM_DREQ_ERROR = 6,
	IB_CM_DREQ_RECEIVED = 7,
	IB_CM_DREP_RECEIVED = 8,
	IB_CM_TIMEWAIT_EXIT = 9,	/* the id and its QP may be used again */
	IB_CM_MRA_RECEIVED = 10,
	IB_CM_REJ_RECEIVED = 11,
	IB_CM_LAP_ERROR = 12,
	IB_CM_LAP_RECEIVED = 13,
	IB_CM_APR_RECEIVED = 14,
	IB_CM_SIDR_REQ_ERROR = 15,
	IB_CM_SIDR_REQ_RECEIVED = 16,
	IB_CM_SIDR_REP_RECEIVED = 17
};

/* Paths, resources and timeouts in events are as we see them, not as the sender did. */
struct ib_cm_req_event_param {
	struct ib_cm_id *listen_id;
	uint8_t port;
	struct ibv_sa_path_rec *primary_path;
	struct ibv_sa_path_rec *alternate_path;	/* or null */
	__be64 remote_ca_guid;		/* network byte order, like ibv_get_device_guid() */
	uint32_t remote_qkey;
	uint32_t remote_qpn;
	enum ibv_qp_type qp_type;
	uint32_t starting_psn;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	unsigned int local_cm_response_timeout : 5, flow_control : 1;
	unsigned int remote_cm_response_timeout : 5, retry_count : 3, rnr_retry_count : 3, srq : 1;
};

struct ib_cm_rep_event_param {
	__be64 remote_ca_guid;		/* network byte order, like ibv_get_device_guid() */
	uint32_t remote_qkey;
	uint32_t remote_qpn;
	uint32_t starting_psn;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	unsigned int target_ack_delay : 5, failover_accepted : 2, flow_control : 1;
	unsigned int rnr_retry_count : 3, srq : 1;
};

/* The kernel does not tell how long information is: it comes as 72 bytes, or as 0. */
struct ib_cm_rej_event_param {
	enum ib_cm_rej_reason reason;
	void *ari;
	uint8_t ari_length;
};

struct ib_cm_mra_event_param {
	uint8_t service_timeout;	/* 5 bits */
};

struct ib_cm_lap_event_param {
	struct ibv_sa_path_rec *alternate_path;
};

struct ib_cm_apr_event_param {
	enum ib_cm_apr_status ap_status;
	void *apr_info;
	uint8_t info_len;
};

struct ib_cm_sidr_req_event_param {
	struct ib_cm_id *listen_id;
	uint8_t port;
	uint16_t pkey;			/* host byte order */
};

struct ib_cm_sidr_rep_event_param {
	enum ib_cm_sidr_status status;
	uint32_t qkey;
	uint32_t qpn;
	void *info;
	uint8_t info_len;
};

struct ib_cm_event {
	struct ib_cm_id *cm_id;		/* a request brings a new one, for us to destroy */
	enum ib_cm_event_type event;
	union {
		enum ibv_wc_status send_status;	/* of the _ERROR events */
		struct ib_cm_req_event_param req_rcvd;
		struct ib_cm_rep_event_param rep_rcvd;
		struct ib_cm_mra_event_param mra_rcvd;
		struct ib_cm_rej_event_param rej_rcvd;
		struct ib_cm_sidr_req_event_param sidr_req_rcvd;
		struct ib_cm_sidr_rep_event_param sidr_rep_rcvd;
		struct ib_cm_lap_event_param lap_rcvd;
		struct ib_cm_apr_event_param apr_rcvd;
	} param;
	void *private_data;		/* as many bytes as the message can carry, or null */
};

/* Waits for the next event of any id of @device. */
int ib_cm_get_event(struct ib_cm_device *device, struct ib_cm_event **event);
/* Frees the event and all that it points to, except ids. */
int ib_cm_ack_event(struct ib_cm_event *event);

#ifdef __cplusplus
}
#endif

#endif
