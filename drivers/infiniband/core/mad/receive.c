// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The way of a received MAD: to the driver, to an agent, or back to its sender. */

#include <rdma/ib_smi.h>

#include "mad.h"

/* What is left to do for a MAD once the lock is dropped. */
struct delivery {
	struct mad_agent *agent;
	struct mad_recv *message;
	/* The request that the message answers, if any. */
	struct mad_send *request;
};

void mad_free_segments(struct list_head *segments)
{
	struct mad_recv *recv, *next;

	list_for_each_entry_safe(recv, next, segments, public.recv_buf.list)
		kfree(recv);
}

void ib_free_recv_mad(struct ib_mad_recv_wc *wc)
{
	LIST_HEAD(segments);

	/* The list's head lies in its first member. */
	list_splice(&wc->rmpp_list, &segments);
	mad_free_segments(&segments);
}
EXPORT_SYMBOL(ib_free_recv_mad);

static bool admit(struct mad_qp *qp, struct ib_mad *mad)
{
	const struct ib_mad_hdr *hdr = &mad->mad_hdr;

	if (hdr->base_version != IB_MGMT_BASE_VERSION ||
	    mad_class_is_subnet(hdr->mgmt_class) != (qp->type == IB_QPT_SMI))
		return false;
	if (mad_is_directed(hdr))
		return mad_smp_arrive((struct ib_smp *)mad, qp->port);
	return hdr->mgmt_class != IB_MGMT_CLASS_CM || hdr->method == IB_MGMT_METHOD_SEND ||
	       hdr->attr_id == IB_MGMT_CLASSPORTINFO_ATTR_ID;
}

static struct mad_key key_of_recv(struct mad_qp *qp, const struct mad_recv *recv)
{
	const union rdma_network_hdr *hdr = (const void *)&recv->packet.grh;
	struct mad_key key = mad_key_of(&recv->packet.mad.mad_hdr);
	const struct ib_wc *wc = &recv->wc;
	enum rdma_network_type type = wc->network_hdr_type;
	union ib_gid ours;

	if (!rdma_protocol_roce(qp->device, qp->port)) {
		key.lid = mad_is_directed(&recv->packet.mad.mad_hdr) ? 0 : wc->slid;
		return key;
	}
	if (!(wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE))
		type = ib_get_rdma_header_version(hdr) == 4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	ib_get_gids_from_rdma_hdr(hdr, type, &key.gid, &ours);
	return key;
}

/* Returns IB_MAD_RESULT_CONSUMED if the driver took the MAD, or else its verdict. */
static int offer_to_driver(struct mad_qp *qp, const struct mad_recv *recv)
{
	struct ib_device *device = qp->device;
	size_t size = sizeof(struct ib_mad);
	struct ib_mad answer = {};
	u16 pkey_index = 0;
	int result;

	result = device->ops.process_mad(device, 0, qp->port, &recv->wc, &recv->packet.grh,
					 &recv->packet.mad, &answer, &size, &pkey_index);
	if (!(result & IB_MAD_RESULT_SUCCESS))
		return IB_MAD_RESULT_FAILURE;
	if (result & IB_MAD_RESULT_CONSUMED)
		return IB_MAD_RESULT_CONSUMED;
	if (!(result & IB_MAD_RESULT_REPLY))
		return IB_MAD_RESULT_SUCCESS;

	spin_lock_irq(&qp->lock);
	mad_reply(qp, recv, &answer);
	spin_unlock_irq(&qp->lock);
	return IB_MAD_RESULT_CONSUMED;
}

static bool is_rmpp_control(const struct mad_packet *packet)
{
	return ibc_mad_is_rmpp(&packet->mad) &&
	       packet->rmpp.rmpp_hdr.rmpp_type != IB_MGMT_RMPP_TYPE_DATA;
}

/* A Get or a Set is owed an answer even if nobody serves it. */
static void refuse(struct mad_qp *qp, struct mad_recv *recv)
{
	struct mad_packet *packet = &recv->packet;
	struct ib_mad_hdr *hdr = &packet->mad.mad_hdr;

	if ((hdr->method != IB_MGMT_METHOD_GET && hdr->method != IB_MGMT_METHOD_SET) ||
	    is_rmpp_control(packet))
		return;

	/* Or the sender would wait for more segments of the refusal. */
	if (ibc_mad_is_rmpp(&packet->mad))
		packet->rmpp.rmpp_hdr = (struct ib_rmpp_hdr){};
	hdr->method = IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	if (mad_is_directed(hdr))
		hdr->status |= IB_SMP_DIRECTION;
	mad_reply(qp, recv, &packet->mad);
}

static bool may_see(struct mad_agent *agent, const struct mad_recv *recv)
{
	return !ibc_security_check_mad(&agent->public, recv->wc.pkey_index);
}

/* Takes over @recv. The result has a message if there is one to deliver. */
static struct delivery route(struct mad_qp *qp, struct mad_recv *recv, bool may_refuse)
{
	const struct mad_key key = key_of_recv(qp, recv), reverse = mad_key_reverse(&key);
	struct mad_send *send = mad_send_awaiting(qp, &reverse);
	bool rmpp = ibc_mad_is_rmpp(&recv->packet.mad);
	struct delivery to = {};

	if (send && !may_see(send->agent, recv))
		send = NULL;
	if (send && send->buf.seg_count && is_rmpp_control(&recv->packet)) {
		rmpp_steer_send(send, recv);
		kfree(recv);
		return to;
	}

	if (send && key.is_reply && mad_send_wants_reply(send))
		to.request = send;
	to.agent = to.request ? send->agent : mad_agent_for(qp, &recv->packet);

	if (!to.agent) {
		if (may_refuse)
			refuse(qp, recv);
		mad_drop(qp, recv, IBC_MAD_UNMATCHED);
	} else if (!to.request && !may_see(to.agent, recv)) {
		mad_drop(qp, recv, IBC_MAD_UNMATCHED);
	} else if (rmpp && ib_mad_kernel_rmpp_agent(&to.agent->public)) {
		to.message = rmpp_receive(to.agent, &key, recv, to.request);
	} else if (key.is_reply && !to.request && !rmpp) {
		mad_drop(qp, recv, IBC_MAD_UNMATCHED);
	} else {
		to.message = recv;
	}
	return to;
}

static void deliver(struct mad_qp *qp, struct mad_recv *recv, bool may_refuse)
{
	struct delivery to;

	spin_lock_irq(&qp->lock);
	to = route(qp, recv, may_refuse);
	mad_qp_transmit(qp);
	if (!to.message) {
		spin_unlock_irq(&qp->lock);
		return;
	}
	mad_agent_hold(to.agent);
	if (to.request) {
		/* The agent sees the reply before its request completes. */
		to.request->holds++;
		mad_send_finish(to.request, IB_WC_SUCCESS);
	}
	spin_unlock_irq(&qp->lock);

	to.agent->public.recv_handler(&to.agent->public, to.request ? &to.request->buf : NULL,
				      &to.message->public);
	if (to.request) {
		spin_lock_irq(&qp->lock);
		mad_send_release(to.request);
		spin_unlock_irq(&qp->lock);
	}
	mad_agent_release(to.agent);
}

/* Takes over @recv, of which the completion and the packet are filled in. */
void mad_receive(struct mad_qp *qp, struct mad_recv *recv)
{
	int verdict = IB_MAD_RESULT_SUCCESS;

	if (!admit(qp, &recv->packet.mad)) {
		mad_drop(qp, recv, IBC_MAD_MALFORMED);
		return;
	}
	if (qp->device->ops.process_mad)
		verdict = offer_to_driver(qp, recv);
	if (verdict == IB_MAD_RESULT_CONSUMED) {
		kfree(recv);
		return;
	}

	recv->public = (struct ib_mad_recv_wc){
		.wc = &recv->wc,
		.recv_buf = { .grh = &recv->packet.grh, .mad = &recv->packet.mad },
		.mad_len = sizeof(struct ib_mad),
		.mad_seg_size = sizeof(struct ib_mad),
	};
	INIT_LIST_HEAD(&recv->public.rmpp_list);
	list_add(&recv->public.recv_buf.list, &recv->public.rmpp_list);

	deliver(qp, recv, verdict == IB_MAD_RESULT_SUCCESS);
	mad_settle(qp);
}
