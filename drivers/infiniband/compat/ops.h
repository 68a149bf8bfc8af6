/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Members of struct ib_device_ops, for those who call them and those who supply them. */
#ifndef COMPAT_OPS_H
#define COMPAT_OPS_H

#include <rdma/ib_verbs.h>

#ifdef HAVE_RESIZE_USER_CQ
#define RESIZE_CQ_OP	resize_user_cq
#define cq_size_t	unsigned int
#else
#define RESIZE_CQ_OP	resize_cq
#define cq_size_t	int
#endif

/* reg_user_mr() may take a DMA handle before its last parameter. We make none. */
#ifdef HAVE_DMAH
#define DMAH_PARAMETER_AND(last)	struct ib_dmah *dmah, last
#define call_reg_user_mr(ops, udata, ...) ((ops)->reg_user_mr(__VA_ARGS__, NULL, udata))
#else
#define DMAH_PARAMETER_AND(last)	last
#define call_reg_user_mr(ops, udata, ...) ((ops)->reg_user_mr(__VA_ARGS__, udata))
#endif

/* The core announces the state of a port's interface, unless the driver has an operation for it. */
#ifdef HAVE_REPORT_PORT_EVENT
static inline void ignore_port_event(struct ib_device *ibdev, struct net_device *ndev,
				     unsigned long event)
{
}

#define ANNOUNCES_ITS_OWN_PORTS	.report_port_event = ignore_port_event,

static inline bool driver_takes_port_event(struct ib_device *ibdev, struct net_device *ndev,
					   unsigned long event)
{
	if (ibdev->ops.report_port_event)
		ibdev->ops.report_port_event(ibdev, ndev, event);
	return ibdev->ops.report_port_event;
}
#else
#define ANNOUNCES_ITS_OWN_PORTS
#define driver_takes_port_event(...)	true
#endif

#endif
