/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The messages of the InfiniBand communication manager. No protocol, no state. */
#ifndef CM_WIRE_H
#define CM_WIRE_H

#include <linux/bitfield.h>
#include <rdma/ib_cm.h>

#define CM_CLASS_VERSION	2

/* A word that holds a QP number, an EE context or a PSN, and then a byte. */
#define CM_NUMBER		GENMASK(31, 8)
#define CM_LAST_BYTE		GENMASK(7, 0)
/* A byte that opens with a time, as an exponent of 4.096 us. */
#define CM_TIME			GENMASK(7, 3)

/* What a REJ or an MRA is about. */
#define CM_SUBJECT		GENMASK(7, 6)
enum cm_subject {
	CM_SUBJECT_REQ,
	CM_SUBJECT_REP,
	CM_SUBJECT_OTHER,
};

struct cm_wire_path {
	struct_group_attr(ends, __packed,
		__be16 sender_lid;
		__be16 receiver_lid;
		u8 sender_gid[16];
		u8 receiver_gid[16];
	);
	__be32 flow_rate;
#define CM_PATH_FLOW_LABEL	GENMASK(31, 12)
#define CM_PATH_RATE		GENMASK(5, 0)
	u8 traffic_class;
	u8 hop_limit;
	u8 sl_local;
#define CM_PATH_SL		GENMASK(7, 4)
#define CM_PATH_SUBNET_LOCAL	BIT(3)
	u8 ack_timeout;
} __packed;

struct cm_wire_req {
	__be64 service_id;
	__be64 ca_guid;
	__be32 reserved;
	__be32 qkey;
	__be32 qpn_resources;
	__be32 eecn_depth;
	__be32 receiver_time_type;
#define CM_REQ_TRANSPORT	GENMASK(2, 1)
#define CM_REQ_FLOW_CONTROL	BIT(0)
	__be32 psn_sender_time;
#define CM_REQ_RETRY_COUNT	GENMASK(2, 0)
	__be16 pkey;
	u8 mtu_rnr;
#define CM_REQ_MTU		GENMASK(7, 4)
#define CM_REQ_RNR_RETRY	GENMASK(2, 0)
	u8 retries_srq;
#define CM_REQ_MAX_RETRIES	GENMASK(7, 4)
#define CM_REQ_SRQ		BIT(3)
#define CM_REQ_EXT_TRANSPORT	GENMASK(2, 0)
	struct cm_wire_path primary;
	struct cm_wire_path alternate;
} __packed;

struct cm_wire_rep {
	__be32 qkey;
	/* The last bytes of these three spell the vendor of the connection options. */
	__be32 qpn;
	__be32 eecn;
	__be32 psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 ack_delay;
#define CM_REP_FAILOVER		GENMASK(2, 1)
#define CM_REP_FLOW_CONTROL	BIT(0)
	u8 rnr_srq;
#define CM_REP_RNR_RETRY	GENMASK(7, 5)
#define CM_REP_SRQ		BIT(4)
	__be64 ca_guid;
} __packed;

struct cm_wire_mra {
	u8 subject;
	u8 service_timeout;
} __packed;

struct cm_wire_rej {
	u8 subject;
	u8 ari_length;
#define CM_REJ_ARI_LENGTH	GENMASK(7, 1)
	__be16 reason;
	u8 ari[IB_CM_REJ_ARI_LENGTH];
} __packed;

struct cm_wire_dreq {
	__be32 receiver_qpn;
} __packed;

/* Its path has the fields of a REQ's, but the last six in another order. */
struct cm_wire_lap {
	__be32 reserved1;
	__be32 receiver_qpn_time;
	__be32 reserved2;
	u8 ends[sizeof_field(struct cm_wire_path, ends)];
	__be32 flow_class;
	u8 hop_limit;
	u8 rate;
	u8 sl_local;
	u8 ack_timeout;
} __packed;

struct cm_wire_apr {
	u8 info_length;
	u8 status;
	__be16 reserved;
	u8 info[IB_CM_APR_INFO_LENGTH];
} __packed;

struct cm_wire_sidr_req {
	__be64 service_id;
} __packed;

struct cm_wire_sidr_rep {
	__be32 qpn_vendor;
	__be64 service_id;
	__be32 qkey;
	u8 info[IB_CM_SIDR_REP_INFO_LENGTH];
} __packed;

/* Private data fills the end of each message. */
struct cm_mad {
	struct ib_mad_hdr hdr;
	/* A SIDR_REP has the id of its request here. */
	__be32 sender_id;
	union {
		__be32 receiver_id;
		__be32 req_vendor;
#define CM_REQ_VENDOR		GENMASK(23, 0)
		__be16 sidr_pkey;
		struct {
			u8 sidr_status;
			u8 sidr_info_length;
			__be16 sidr_vendor;
		};
	};
	union {
		struct cm_wire_req req;
		struct cm_wire_rep rep;
		struct cm_wire_mra mra;
		struct cm_wire_rej rej;
		struct cm_wire_dreq dreq;
		struct cm_wire_lap lap;
		struct cm_wire_apr apr;
		struct cm_wire_sidr_req sidr_req;
		struct cm_wire_sidr_rep sidr_rep;
		u8 body[IB_CM_RTU_PRIVATE_DATA_SIZE];
	};
};

static_assert(sizeof(struct cm_mad) == sizeof(struct ib_mad));

unsigned long cm_time_to_jiffies(u8 exponent);
u8 cm_ack_timeout(u8 packet_life_time, u8 ack_delay);

/*
 * These leave the transaction, the ids and the subject to the sender. They fail
 * with -EINVAL if something does not fit.
 */
int cm_encode(struct cm_mad *mad, __be16 attribute, const void *data, u8 length);
int cm_encode_req(struct cm_mad *mad, const struct ib_device *device,
		  const struct ib_cm_req_param *param);
int cm_encode_rep(struct cm_mad *mad, const struct ib_device *device, bool xrc,
		  const struct ib_cm_rep_param *param);
int cm_encode_rej(struct cm_mad *mad, enum ib_cm_rej_reason reason, const void *ari, u8 ari_length,
		  const void *data, u8 length);
int cm_encode_lap(struct cm_mad *mad, const struct ib_device *device, struct sa_path_rec *path,
		  const void *data, u8 length);
int cm_encode_apr(struct cm_mad *mad, enum ib_cm_apr_status status, const void *info,
		  u8 info_length, const void *data, u8 length);
int cm_encode_sidr_req(struct cm_mad *mad, const struct ib_cm_sidr_req_param *param);
int cm_encode_sidr_rep(struct cm_mad *mad, const struct ib_cm_sidr_rep_param *param);

/* These give the receiver's view: its paths, its resources, its type of QP. */
void cm_decode_req(const struct cm_mad *mad, struct ib_cm_req_event_param *param,
		   struct sa_path_rec paths[2], enum sa_path_rec_type type);
void cm_decode_rep(const struct cm_mad *mad, struct ib_cm_rep_event_param *param);
/* Leaves the partition and the MTU, which are the connection's. */
void cm_decode_lap(const struct cm_mad *mad, struct sa_path_rec *path);
/* The private data, and the parameters of all but a REQ and a LAP. @event points into @mad. */
void cm_decode_event(struct cm_mad *mad, struct ib_cm_event *event);

#endif
