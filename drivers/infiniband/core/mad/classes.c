// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the specification says about each management class. */

#include "mad.h"

bool mad_class_is_vendor(u8 mgmt_class)
{
	return mgmt_class >= IB_MGMT_CLASS_VENDOR_RANGE2_START &&
	       mgmt_class <= IB_MGMT_CLASS_VENDOR_RANGE2_END;
}

/* These travel on QP0, and all others on QP1. */
bool mad_class_is_subnet(u8 mgmt_class)
{
	return mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

int ib_get_mad_data_offset(u8 mgmt_class)
{
	switch (mgmt_class) {
	case IB_MGMT_CLASS_VENDOR_RANGE2_START ... IB_MGMT_CLASS_VENDOR_RANGE2_END:
		return IB_MGMT_VENDOR_HDR;
	case IB_MGMT_CLASS_SUBN_ADM:
		return IB_MGMT_SA_HDR;
	case IB_MGMT_CLASS_BIS:
	case IB_MGMT_CLASS_DEVICE_ADM:
	case IB_MGMT_CLASS_DEVICE_MGMT:
		return IB_MGMT_DEVICE_HDR;
	default:
		return IB_MGMT_MAD_HDR;
	}
}
EXPORT_SYMBOL(ib_get_mad_data_offset);

int ib_is_mad_class_rmpp(u8 mgmt_class)
{
	return ib_get_mad_data_offset(mgmt_class) >= IB_MGMT_RMPP_HDR;
}
EXPORT_SYMBOL(ib_is_mad_class_rmpp);

int ib_response_mad(const struct ib_mad_hdr *hdr)
{
	/* Baseboard management uses Send both ways. */
	if (hdr->mgmt_class == IB_MGMT_CLASS_BM && (hdr->attr_mod & IB_BM_ATTR_MOD_RESP))
		return true;
	return hdr->method >= IB_MGMT_METHOD_RESP || hdr->method == IB_MGMT_METHOD_TRAP_REPRESS;
}
EXPORT_SYMBOL(ib_response_mad);

/* The caller adds the peer. */
struct mad_key mad_key_of(const struct ib_mad_hdr *hdr)
{
	return (struct mad_key){
		.tid = hdr->tid,
		.mgmt_class = hdr->mgmt_class,
		.is_reply = ib_response_mad(hdr),
	};
}
