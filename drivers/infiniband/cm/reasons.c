// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/export.h>
#include <rdma/ib_cm.h>

static const char *const reasons[] = {
	[IB_CM_REJ_NO_QP] = "no QP is available",
	[IB_CM_REJ_NO_EEC] = "no EE context is available",
	[IB_CM_REJ_NO_RESOURCES] = "out of resources",
	[IB_CM_REJ_TIMEOUT] = "the peer gave up waiting",
	[IB_CM_REJ_UNSUPPORTED] = "the request is not supported",
	[IB_CM_REJ_INVALID_COMM_ID] = "unknown communication id",
	[IB_CM_REJ_INVALID_COMM_INSTANCE] = "unknown communication instance",
	[IB_CM_REJ_INVALID_SERVICE_ID] = "nobody listens on the service id",
	[IB_CM_REJ_INVALID_TRANSPORT_TYPE] = "the transport is not supported",
	[IB_CM_REJ_STALE_CONN] = "the QP is still in an older connection",
	[IB_CM_REJ_RDC_NOT_EXIST] = "no such reliable datagram channel",
	[IB_CM_REJ_INVALID_GID] = "bad GID in the primary path",
	[IB_CM_REJ_INVALID_LID] = "bad LID in the primary path",
	[IB_CM_REJ_INVALID_SL] = "bad SL in the primary path",
	[IB_CM_REJ_INVALID_TRAFFIC_CLASS] = "bad traffic class in the primary path",
	[IB_CM_REJ_INVALID_HOP_LIMIT] = "bad hop limit in the primary path",
	[IB_CM_REJ_INVALID_PACKET_RATE] = "bad rate in the primary path",
	[IB_CM_REJ_INVALID_FLOW_LABEL] = "bad flow label in the primary path",
	[IB_CM_REJ_INVALID_ALT_GID] = "bad GID in the alternate path",
	[IB_CM_REJ_INVALID_ALT_LID] = "bad LID in the alternate path",
	[IB_CM_REJ_INVALID_ALT_SL] = "bad SL in the alternate path",
	[IB_CM_REJ_INVALID_ALT_TRAFFIC_CLASS] = "bad traffic class in the alternate path",
	[IB_CM_REJ_INVALID_ALT_HOP_LIMIT] = "bad hop limit in the alternate path",
	[IB_CM_REJ_INVALID_ALT_PACKET_RATE] = "bad rate in the alternate path",
	[IB_CM_REJ_INVALID_ALT_FLOW_LABEL] = "bad flow label in the alternate path",
	[IB_CM_REJ_PORT_CM_REDIRECT] = "redirected to another port and CM",
	[IB_CM_REJ_PORT_REDIRECT] = "redirected to another port",
	[IB_CM_REJ_INVALID_MTU] = "bad path MTU",
	[IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES] = "too few responder resources",
	[IB_CM_REJ_CONSUMER_DEFINED] = "refused by the application",
	[IB_CM_REJ_INVALID_RNR_RETRY] = "bad RNR retry count",
	[IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID] = "the communication id is in use",
	[IB_CM_REJ_INVALID_CLASS_VERSION] = "the CM version is not supported",
	[IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED] = "a vendor's option is not supported",
};

const char *__attribute_const__ ibcm_reject_msg(int reason)
{
	bool known = reason >= 0 && reason < ARRAY_SIZE(reasons) && reasons[reason];

	return known ? reasons[reason] : "unknown reason";
}
EXPORT_SYMBOL(ibcm_reject_msg);
