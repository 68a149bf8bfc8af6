// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A send, from its buffer through retries to its outcome. */

#include "mad.h"

#define RMPP_ACK_TIMEOUT_MS 2000U

static struct mad_send *to_mad_send(struct ib_mad_send_buf *buf)
{
	return container_of(buf, struct mad_send, buf);
}

/* The oldest send with this key that expects a reply or an acknowledgment. */
struct mad_send *mad_send_awaiting(struct mad_qp *qp, const struct mad_key *key)
{
	struct rb_node *node;

	lockdep_assert_held(&qp->lock);

	rb_for_each(node, key, &qp->sends, mad_entry_compare) {
		struct mad_send *send = rb_entry(node, struct mad_send, entry.node);

		if (send->buf.timeout_ms || send->buf.seg_count)
			return send;
	}
	return NULL;
}

bool mad_send_wants_reply(const struct mad_send *send)
{
	/* A segmented reply's timeout is for the acknowledgments alone. */
	return send->buf.timeout_ms && !(send->buf.seg_count && send->entry.key.is_reply);
}

static bool wants_ack(const struct mad_send *send)
{
	return send->acked < send->buf.seg_count;
}

/* Ends a pending send. Its agent is told by the next mad_settle() after the last hold. */
void mad_send_finish(struct mad_send *send, enum ib_wc_status status)
{
	struct mad_qp *qp = send->agent->qp;

	lockdep_assert_held(&qp->lock);

	send->pending = false;
	send->wc.status = status;
	rb_erase(&send->entry.node, &qp->sends);
	list_del(&send->agent_link);
	list_del_init(&send->link);
	mad_deadline_clear(qp, &send->deadline);
	if (!send->holds)
		list_add_tail(&send->link, &qp->finished);
}

/* Decides what a pending send does next: transmit, wait afresh, or finish. */
void mad_send_advance(struct mad_send *send)
{
	struct mad_qp *qp = send->agent->qp;
	u32 timeout_ms = send->buf.timeout_ms;

	lockdep_assert_held(&qp->lock);

	mad_deadline_clear(qp, &send->deadline);
	if (send->next <= send->window) {
		list_move_tail(&send->link, &qp->ready);
		return;
	}
	list_del_init(&send->link);
	if (send->holds)
		return;

	if (wants_ack(send))
		mad_deadline_set(qp, &send->deadline,
				 min_not_zero(timeout_ms, RMPP_ACK_TIMEOUT_MS));
	else if (mad_send_wants_reply(send))
		mad_deadline_set(qp, &send->deadline, timeout_ms);
	else
		mad_send_finish(send, IB_WC_SUCCESS);
}

void mad_send_release(struct mad_send *send)
{
	struct mad_qp *qp = send->agent->qp;

	lockdep_assert_held(&qp->lock);

	if (--send->holds)
		return;
	if (send->pending)
		mad_send_advance(send);
	else
		list_add_tail(&send->link, &qp->finished);
}

/* Takes the next packet of a ready send, and holds the send for it. */
void mad_send_next_packet(struct mad_send *send, struct mad_packet *packet)
{
	if (send->buf.seg_count)
		rmpp_build_segment(send, send->next, &packet->rmpp);
	else
		memcpy(&packet->mad, send->mad, sizeof(packet->mad));
	send->next++;
	send->holds++;
	mad_send_advance(send);
}

static void send_expired(struct mad_deadline *deadline)
{
	struct mad_send *send = container_of(deadline, struct mad_send, deadline);
	u32 *used = wants_ack(send) ? &send->ack_retries : &send->reply_retries;

	if (*used == send->retries) {
		mad_send_finish(send, IB_WC_RESP_TIMEOUT_ERR);
		return;
	}
	++*used;
	send->buf.retries++;

	/* Without a reply, the whole request is repeated. */
	if (!wants_ack(send)) {
		send->acked = 0;
		send->window = 1;
	}
	send->next = send->acked + 1;
	mad_send_advance(send);
}

struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *agent, u32 remote_qpn,
					   u16 pkey_index, int rmpp_active, int hdr_len,
					   int data_len, gfp_t gfp, u8 base_version)
{
	int room = IB_MGMT_MAD_SIZE - hdr_len;
	struct mad_send *send;
	int segments = 1;

	if (hdr_len < 0 || room < 0 || data_len < 0)
		return ERR_PTR(-EINVAL);
	if (rmpp_active) {
		if (!ib_mad_kernel_rmpp_agent(agent) || hdr_len < IB_MGMT_RMPP_HDR || !room)
			return ERR_PTR(-EINVAL);
		if (data_len > IBC_MAD_MAX_DATA)
			return ERR_PTR(-EMSGSIZE);
		segments = DIV_ROUND_UP(data_len, room) ?: 1;
	} else if (data_len > room) {
		return ERR_PTR(-EINVAL);
	}

	send = kvzalloc(struct_size(send, mad, hdr_len + segments * room), gfp);
	if (!send)
		return ERR_PTR(-ENOMEM);

	send->buf.mad = send->mad;
	send->buf.mad_agent = agent;
	send->buf.hdr_len = hdr_len;
	send->buf.data_len = data_len;
	if (rmpp_active) {
		struct ib_rmpp_mad *headers = send->buf.mad;

		send->buf.seg_count = segments;
		send->buf.seg_size = room;
		send->buf.seg_rmpp_size = IB_MGMT_RMPP_DATA;
		headers->rmpp_hdr = (struct ib_rmpp_hdr){
			.rmpp_version = IB_MGMT_RMPP_VERSION,
			.rmpp_type = IB_MGMT_RMPP_TYPE_DATA,
			.rmpp_rtime_flags = IB_MGMT_RMPP_FLAG_ACTIVE,
		};
	}
	send->agent = to_mad_agent(agent);
	send->remote_qpn = remote_qpn;
	send->pkey_index = pkey_index;
	INIT_LIST_HEAD(&send->link);
	mad_deadline_init(&send->deadline, send_expired);
	mad_agent_hold(send->agent);
	return &send->buf;
}
EXPORT_SYMBOL(ib_create_send_mad);

void ib_free_send_mad(struct ib_mad_send_buf *buf)
{
	struct mad_send *send = to_mad_send(buf);
	struct mad_agent *agent = send->agent;

	kvfree(send);
	mad_agent_release(agent);
}
EXPORT_SYMBOL(ib_free_send_mad);

/* If the driver cannot say where the handle leads, no answer will match. */
static struct mad_key key_of_send(const struct mad_send *send)
{
	struct mad_key key = mad_key_of(send->buf.mad);
	struct rdma_ah_attr path = {};

	if (mad_is_directed(send->buf.mad) || rdma_query_ah(send->buf.ah, &path))
		return key;
	if (send->buf.ah->type == RDMA_AH_ATTR_TYPE_ROCE)
		key.gid = path.grh.dgid;
	else
		key.lid = rdma_ah_get_dlid(&path);
	return key;
}

static int compare_without_peer(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct mad_entry, node)->key,
		      offsetof(struct mad_key, lid));
}

/* An RMPP acknowledgment has the key of the reply that follows it, and must not count. */
static bool is_duplicate(struct mad_qp *qp, const struct mad_key *key)
{
	int (*compare)(const void *key, const struct rb_node *node);
	struct rb_node *node;

	compare = key->is_reply ? mad_entry_compare : compare_without_peer;
	rb_for_each(node, key, &qp->sends, compare)
		if (rb_entry(node, struct mad_send, entry.node)->unique)
			return true;
	return false;
}

static void begin(struct mad_send *send, const struct mad_key *key)
{
	struct mad_agent *agent = send->agent;
	struct mad_qp *qp = agent->qp;

	send->pending = true;
	send->entry.key = *key;
	send->wc = (struct ib_mad_send_wc){ .send_buf = &send->buf };
	send->next = 1;
	send->acked = 0;
	send->window = 1;
	if (ib_mad_kernel_rmpp_agent(&agent->public))
		send->window = min_t(u32, rmpp_turn_around(qp, key), send->buf.seg_count ?: 1);
	send->retries = send->buf.retries;
	send->reply_retries = 0;
	send->ack_retries = 0;
	send->buf.retries = 0;
	rb_add(&send->entry.node, &qp->sends, mad_entry_less);
	list_add_tail(&send->agent_link, &agent->sends);

	mad_send_advance(send);
	mad_qp_transmit(qp);
}

static int post(struct mad_send *send, bool unique)
{
	struct mad_agent *agent = send->agent;
	struct mad_key key = key_of_send(send);
	struct mad_qp *qp = agent->qp;
	unsigned long flags;
	int err;

	err = ibc_security_check_mad(&agent->public, send->pkey_index);
	if (err)
		return err;
	if (!agent->public.send_handler || (send->buf.timeout_ms && !agent->public.recv_handler))
		return -EINVAL;
	if (agent->public.rmpp_version && !ib_is_mad_class_rmpp(key.mgmt_class))
		return -EINVAL;
	if (qp->type == IB_QPT_SMI && mad_is_directed(send->buf.mad)) {
		err = mad_smp_depart(send->buf.mad, qp->port);
		if (err < 0)
			return err;
		send->for_own_port = err;
		err = 0;
	}

	send->unique = unique;
	spin_lock_irqsave(&qp->lock, flags);
	if (agent->closing)
		err = -ENODEV;
	else if (unique && is_duplicate(qp, &key))
		err = -EINVAL;
	else
		begin(send, &key);
	spin_unlock_irqrestore(&qp->lock, flags);
	return err;
}

int ib_post_send_mad(struct ib_mad_send_buf *buf, struct ib_mad_send_buf **bad)
{
	while (buf) {
		/* Once posted, the buffer may be freed at any moment. */
		struct ib_mad_send_buf *next = buf->next;
		int err = post(to_mad_send(buf), false);

		if (err) {
			if (bad)
				*bad = buf;
			return err;
		}
		buf = next;
	}
	return 0;
}
EXPORT_SYMBOL(ib_post_send_mad);

int ibc_mad_post_unique(struct ib_mad_send_buf *buf)
{
	return post(to_mad_send(buf), true);
}
EXPORT_SYMBOL_GPL(ibc_mad_post_unique);

int ib_modify_mad(struct ib_mad_send_buf *buf, u32 timeout_ms)
{
	struct mad_send *send;
	unsigned long flags;
	struct mad_qp *qp;
	bool pending;

	if (!buf)
		return -EINVAL;
	send = to_mad_send(buf);
	qp = send->agent->qp;

	spin_lock_irqsave(&qp->lock, flags);
	pending = send->pending;
	if (pending) {
		/* A send that wanted no reply does not come to want one. */
		if (buf->timeout_ms)
			buf->timeout_ms = timeout_ms;
		if (timeout_ms)
			mad_send_advance(send);
		else
			mad_send_finish(send, IB_WC_WR_FLUSH_ERR);
		mad_timer_update(qp);
	}
	spin_unlock_irqrestore(&qp->lock, flags);
	return pending ? 0 : -EINVAL;
}
EXPORT_SYMBOL(ib_modify_mad);
