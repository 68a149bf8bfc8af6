// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/export.h>
#include <rdma/ib_cm.h>

#define REASON(name, text) [IB_CM_REJ_##name] = text

static const char *const reasons[] = {
	REASON(NO_QP, "no QP is available"),
	REASON(NO_EEC, "no EE context is available"),
	REASON(NO_RESOURCES, "out of resources"),
	REASON(TIMEOUT, "the peer gave up waiting"),
	REASON(UNSUPPORTED, "the request is not supported"),
	REASON(INVALID_COMM_ID, "unknown communication id"),
	REASON(INVALID_COMM_INSTANCE, "unknown communication instance"),
	REASON(INVALID_SERVICE_ID, "nobody listens on the service id"),
	REASON(INVALID_TRANSPORT_TYPE, "the transport is not supported"),
	REASON(STALE_CONN, "the QP is still in an older connection"),
	REASON(RDC_NOT_EXIST, "no such reliable datagram channel"),
	REASON(INVALID_GID, "bad GID in the primary path"),
	REASON(INVALID_LID, "bad LID in the primary path"),
	REASON(INVALID_SL, "bad SL in the primary path"),
	REASON(INVALID_TRAFFIC_CLASS, "bad traffic class in the primary path"),
	REASON(INVALID_HOP_LIMIT, "bad hop limit in the primary path"),
	REASON(INVALID_PACKET_RATE, "bad rate in the primary path"),
	REASON(INVALID_FLOW_LABEL, "bad flow label in the primary path"),
	REASON(INVALID_ALT_GID, "bad GID in the alternate path"),
	REASON(INVALID_ALT_LID, "bad LID in the alternate path"),
	REASON(INVALID_ALT_SL, "bad SL in the alternate path"),
	REASON(INVALID_ALT_TRAFFIC_CLASS, "bad traffic class in the alternate path"),
	REASON(INVALID_ALT_HOP_LIMIT, "bad hop limit in the alternate path"),
	REASON(INVALID_ALT_PACKET_RATE, "bad rate in the alternate path"),
	REASON(INVALID_ALT_FLOW_LABEL, "bad flow label in the alternate path"),
	REASON(PORT_CM_REDIRECT, "redirected to another port and CM"),
	REASON(PORT_REDIRECT, "redirected to another port"),
	REASON(INVALID_MTU, "bad path MTU"),
	REASON(INSUFFICIENT_RESP_RESOURCES, "too few responder resources"),
	REASON(CONSUMER_DEFINED, "refused by the application"),
	REASON(INVALID_RNR_RETRY, "bad RNR retry count"),
	REASON(DUPLICATE_LOCAL_COMM_ID, "the communication id is in use"),
	REASON(INVALID_CLASS_VERSION, "the CM version is not supported"),
	REASON(VENDOR_OPTION_NOT_SUPPORTED, "a vendor's option is not supported"),
};

const char *__attribute_const__ ibcm_reject_msg(int reason)
{
	bool known = reason >= 0 && reason < ARRAY_SIZE(reasons) && reasons[reason];

	return known ? reasons[reason] : "unknown reason";
}
EXPORT_SYMBOL(ibcm_reject_msg);
