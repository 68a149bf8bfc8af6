// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What this layer answers by itself. Finding the way back can take a second on
 * Ethernet, and anyone can forge a source address, so the QP's other traffic
 * does not wait for it.
 */

#include "mad.h"

#define MAX_REPLIES 512

struct mad_reply {
	struct work_struct work;
	struct ib_mad_send_buf *buf;
	/* Of the packet that is answered. */
	struct ib_wc wc;
	struct ib_grh grh;
};

static void free_reply(struct ib_mad_send_buf *buf)
{
	struct mad_qp *qp = to_mad_agent(buf->mad_agent)->qp;

	spin_lock_irq(&qp->lock);
	qp->replies--;
	spin_unlock_irq(&qp->lock);
	if (!IS_ERR_OR_NULL(buf->ah))
		rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);
}

static void reply_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	free_reply(wc->send_buf);
}

static void send_reply(struct work_struct *work)
{
	struct mad_reply *reply = container_of(work, struct mad_reply, work);
	struct ib_mad_send_buf *buf = reply->buf;
	struct mad_qp *qp = to_mad_agent(buf->mad_agent)->qp;

	if (READ_ONCE(qp->state) != MAD_QP_CLOSING)
		buf->ah = ib_create_ah_from_wc(qp->pd, &reply->wc, &reply->grh, qp->port);
	kfree(reply);
	if (IS_ERR_OR_NULL(buf->ah) || ib_post_send_mad(buf, NULL))
		free_reply(buf);
}

/* Sends @mad to where @to came from. Like any datagram, it may be lost. */
void mad_reply(struct mad_qp *qp, const struct mad_recv *to, const struct ib_mad *mad)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct mad_reply *reply;

	lockdep_assert_held(&qp->lock);

	if (qp->state == MAD_QP_CLOSING)
		return;
	reply = qp->replies < MAX_REPLIES ? kmalloc(sizeof(*reply), gfp) : NULL;
	if (!reply)
		goto overflow;
	reply->buf = ib_create_send_mad(&qp->replier->public, to->wc.src_qp, to->wc.pkey_index,
					false, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, gfp,
					IB_MGMT_BASE_VERSION);
	if (IS_ERR(reply->buf))
		goto overflow;

	memcpy(reply->buf->mad, mad, sizeof(*mad));
	reply->wc = to->wc;
	reply->grh = to->packet.grh;
	qp->replies++;
	INIT_WORK(&reply->work, send_reply);
	queue_work(mad_slow_wq, &reply->work);
	return;

overflow:
	kfree(reply);
	mad_count_drop(qp, IBC_MAD_OVERFLOW);
}

int mad_replier_start(struct mad_qp *qp)
{
	const struct ib_mad_agent template = { .send_handler = reply_sent };
	struct ib_mad_agent *agent = mad_agent_add(qp, &template, NULL);

	if (IS_ERR(agent))
		return PTR_ERR(agent);
	qp->replier = to_mad_agent(agent);
	return 0;
}
