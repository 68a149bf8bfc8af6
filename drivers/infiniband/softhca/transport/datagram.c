// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receives on UD QPs. */

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <net/ip.h>

#include "softhca/counters.h"
#include "softhca/fabric/link.h"
#include "softhca/qp.h"

/*
 * RoCE has no service levels, and Mellanox's adapters put the kind of header there.
 * UCX relies on that to find the destination address, and drops the datagram otherwise.
 */
#define SL_OF_IPV4 2

/* Forty bytes lead each receive: the GRH or IPv6 header, zeros and the IPv4 header, or zeros. */
static void write_grh(union rdma_network_hdr *grh, const struct shca_burst *datagram,
		      const struct shca_path *from)
{
	u8 opcode = shca_wire_opcode(datagram, SHCA_FIRST | SHCA_LAST);
	u32 size = shca_wire_packet_size(opcode, shca_burst_length(datagram));

	if (from->network == RDMA_NETWORK_IB && !from->ib.global) {
		memset(grh, 0, sizeof(*grh));
	} else if (from->network == RDMA_NETWORK_IPV4) {
		memset(grh->reserved, 0, sizeof(grh->reserved));
		shca_path_write_header(from, &grh->roce4grh, size);
		ip_send_check(&grh->roce4grh);
	} else {
		shca_path_write_header(from, &grh->ibgrh, size);
	}
}

/* The MAD layer finds the GID to answer from by these. */
static void describe_origin(const struct shca_qp *qp, const struct shca_path *from,
			    struct ib_wc *wc)
{
	u16 vlan = shca_path_vlan(qp->dev, from);

	wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->network_hdr_type = from->network;
	if (vlan <= VLAN_VID_MASK) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = vlan;
	}
	if (is_valid_ether_addr(from->smac)) {
		wc->wc_flags |= IB_WC_WITH_SMAC;
		ether_addr_copy(wc->smac, from->smac);
	}
}

static void describe_ib_origin(const struct shca_ib_path *from, struct ib_wc *wc)
{
	wc->slid = from->slid;
	wc->sl = from->sl;
	wc->dlid_path_bits = from->path_bits;
	wc->pkey_index = from->pkey_index;
	if (!from->global)
		wc->wc_flags &= ~IB_WC_GRH;
}

static enum ib_wc_status place(struct shca_rq *rq, struct shca_burst *datagram,
			       const struct shca_path *from)
{
	union rdma_network_hdr grh;
	struct kvec vec = { &grh, sizeof(grh) };
	struct iov_iter header;

	write_grh(&grh, datagram, from);
	iov_iter_kvec(&header, ITER_SOURCE, &vec, 1, sizeof(grh));
	return shca_rq_fill(rq, &header, false) ?: shca_rq_fill(rq, &datagram->payload, true);
}

void shca_datagram_receive(struct shca_qp *qp, struct shca_burst *datagram,
			   const struct shca_path *from)
{
	const u8 whole = SHCA_FIRST | SHCA_LAST;
	struct shca_rq *rq = &qp->resp.rq;
	struct shca_completion done = {
		.wc.opcode = IB_WC_RECV,
		.wc.src_qp = datagram->source_qpn,
		.wc.wc_flags = IB_WC_GRH,
	};

	if (datagram->operation != SHCA_OP_SEND || (datagram->flags & whole) != whole ||
	    (datagram->flags & SHCA_INVALIDATE) || datagram->packets > 1) {
		shca_count(qp->dev, SHCA_DROP_MALFORMED, datagram->packets);
		return;
	}
	if (datagram->qkey != qp->attr.qkey && qp->qpn != SHCA_SMI_QPN) {
		shca_count(qp->dev, SHCA_DROP_QKEY, 1);
		if (qp->dev->node)
			shca_fabric_count_bad_qkey(qp->dev, from);
		return;
	}
	if (!shca_responder_take(qp)) {
		shca_count(qp->dev, SHCA_DROP_NO_BUFFER, 1);
		return;
	}

	done.wc.status = place(rq, datagram, from);
	if (done.wc.status == SHCA_WC_PAGE_FAULT) {
		shca_count(qp->dev, SHCA_DROP_NO_PAGE, 1);
		return;
	}
	/* Anyone can send too long a datagram, so that costs one receive and not the QP. */
	if (done.wc.status && done.wc.status != IB_WC_LOC_LEN_ERR)
		shca_qp_fail(qp);

	done.wc.byte_len = rq->filled;
	if (qp->dev->node)
		describe_ib_origin(&from->ib, &done.wc);
	else if (!qp->user)
		describe_origin(qp, from, &done.wc);
	else if (from->network == RDMA_NETWORK_IPV4)
		done.wc.sl = SL_OF_IPV4;
	shca_responder_complete(qp, datagram, &done);
}
