// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Text for the kernel log. */

#include <rdma/ib_verbs.h>

#define DEFINE_IBDEV_PRINTER(function, level)					\
void function(const struct ib_device *ibdev, const char *format, ...)		\
{										\
	va_list args;								\
	struct va_format message = { .fmt = format, .va = &args };		\
										\
	va_start(args, format);							\
	level("infiniband %s: %pV", ibdev ? ibdev->name : "(no device)", &message); \
	va_end(args);								\
}										\
EXPORT_SYMBOL(function)

DEFINE_IBDEV_PRINTER(ibdev_emerg, pr_emerg);
DEFINE_IBDEV_PRINTER(ibdev_alert, pr_alert);
DEFINE_IBDEV_PRINTER(ibdev_crit, pr_crit);
DEFINE_IBDEV_PRINTER(ibdev_err, pr_err);
DEFINE_IBDEV_PRINTER(ibdev_warn, pr_warn);
DEFINE_IBDEV_PRINTER(ibdev_notice, pr_notice);
DEFINE_IBDEV_PRINTER(ibdev_info, pr_info);

const char *ib_event_msg(enum ib_event_type event)
{
	static const char *const texts[] = {
		[IB_EVENT_DEVICE_FATAL] = "the device failed",
		[IB_EVENT_PORT_ACTIVE] = "the port is active",
		[IB_EVENT_PORT_ERR] = "the port is down",
		[IB_EVENT_LID_CHANGE] = "the LID changed",
		[IB_EVENT_GID_CHANGE] = "the GID table changed",
		[IB_EVENT_PKEY_CHANGE] = "the P_Key table changed",
		[IB_EVENT_SM_CHANGE] = "the subnet manager changed",
		[IB_EVENT_CLIENT_REREGISTER] = "clients must register again",
		[IB_EVENT_CQ_ERR] = "the CQ failed",
		[IB_EVENT_QP_FATAL] = "the QP failed",
		[IB_EVENT_QP_REQ_ERR] = "the QP got an invalid request",
		[IB_EVENT_QP_ACCESS_ERR] = "the QP refused an access",
		[IB_EVENT_QP_LAST_WQE_REACHED] = "the QP reached its last WQE",
		[IB_EVENT_COMM_EST] = "the QP got its first packet",
		[IB_EVENT_SQ_DRAINED] = "the send queue has drained",
		[IB_EVENT_PATH_MIG] = "the QP moved to its other path",
		[IB_EVENT_PATH_MIG_ERR] = "the QP could not move to its other path",
		[IB_EVENT_SRQ_ERR] = "the SRQ failed",
		[IB_EVENT_SRQ_LIMIT_REACHED] = "the SRQ fell below its limit",
		[IB_EVENT_WQ_FATAL] = "the WQ failed",
	};

	return (event < ARRAY_SIZE(texts) ? texts[event] : NULL) ?: "unknown event";
}
EXPORT_SYMBOL(ib_event_msg);
