// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The receiving side of RMPP. All of it runs under the QP's lock. */

#include "mad.h"

#define ASSEMBLY_LIMIT_MS	40000
/* How long a sender may still miss our last acknowledgment. */
#define LINGER_MS		10000

struct rmpp_reception {
	struct mad_entry entry;
	struct mad_agent *agent;
	/* In mad_qp.assembling or .assembled. */
	struct list_head link;
	struct mad_deadline deadline;
	/* The segments up to @received. NULL once the agent has the message. */
	struct mad_recv *message;
	u32 received;
	u32 window;
	/* What the sender allows for the start of our reply. */
	u32 reply_window;
	/* We have sent in the other direction since, so a first segment is news again. */
	bool answered;
	/* Segments beyond a gap, by their number modulo the size. */
	struct mad_recv *early[RMPP_WINDOW];
};

static const struct ib_rmpp_hdr *header(const struct mad_recv *recv)
{
	return &recv->packet.rmpp.rmpp_hdr;
}

static u32 data_offset(const struct mad_recv *recv)
{
	return ib_get_mad_data_offset(recv->packet.mad.mad_hdr.mgmt_class);
}

static struct rmpp_reception *find(struct mad_qp *qp, const struct mad_key *key)
{
	lockdep_assert_held(&qp->lock);

	return rb_entry_safe(rb_find(key, &qp->receptions, mad_entry_compare),
			     struct rmpp_reception, entry.node);
}

static void free_early(struct rmpp_reception *rx)
{
	for (size_t i = 0; i < RMPP_WINDOW; i++) {
		if (rx->early[i])
			rx->agent->qp->segment_count--;
		kfree(rx->early[i]);
		rx->early[i] = NULL;
	}
}

static void forget(struct rmpp_reception *rx)
{
	struct mad_qp *qp = rx->agent->qp;

	lockdep_assert_held(&qp->lock);

	if (rx->message) {
		list_splice(&rx->message->public.rmpp_list, &qp->garbage);
		qp->segment_count -= rx->received;
		free_early(rx);
	}
	mad_deadline_clear(qp, &rx->deadline);
	rb_erase(&rx->entry.node, &qp->receptions);
	list_del(&rx->link);
	qp->reception_count--;
	kfree(rx);
}

void rmpp_forget_agent(struct mad_agent *agent)
{
	struct rb_node *node = rb_first(&agent->qp->receptions);

	while (node) {
		struct rmpp_reception *rx = rb_entry(node, struct rmpp_reception, entry.node);

		node = rb_next(node);
		if (rx->agent == agent)
			forget(rx);
	}
}

static void out_of_room(struct mad_qp *qp, const struct mad_recv *segment)
{
	mad_count_drop(qp, IBC_MAD_OVERFLOW);
	rmpp_answer(qp, segment, IB_MGMT_RMPP_TYPE_STOP, IB_MGMT_RMPP_STATUS_RESX, 0, 0);
}

static void reception_expired(struct mad_deadline *deadline)
{
	struct rmpp_reception *rx = container_of(deadline, struct rmpp_reception, deadline);

	if (rx->message)
		rmpp_answer(rx->agent->qp, rx->message, IB_MGMT_RMPP_TYPE_ABORT,
			    IB_MGMT_RMPP_STATUS_T2L, 0, 0);
	forget(rx);
}

/* The oldest gives way, or abandoned transfers could lock everyone out. */
static void evict(struct mad_qp *qp)
{
	struct list_head *from = list_empty(&qp->assembled) ? &qp->assembling : &qp->assembled;
	struct rmpp_reception *rx = list_first_entry(from, struct rmpp_reception, link);

	if (rx->message)
		out_of_room(qp, rx->message);
	forget(rx);
}

/* How much data the message has at least, going by this segment. */
static s64 least_data(const struct mad_recv *segment)
{
	const struct ib_rmpp_hdr *hdr = header(segment);
	u32 payload = be32_to_cpu(hdr->paylen_newwin), number = be32_to_cpu(hdr->seg_num);
	s64 class_header = data_offset(segment) - IB_MGMT_RMPP_HDR;
	s64 room = IB_MGMT_RMPP_DATA - class_header;

	if (hdr->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_LAST)
		return (number - 1) * room + payload - class_header;
	if (number == 1 && payload)
		return payload - ((payload - 1) / IB_MGMT_RMPP_DATA + 1) * class_header;
	return number * room;
}

static bool has_room(struct mad_qp *qp, const struct mad_recv *segment)
{
	return qp->segment_count < RMPP_MAX_SEGMENTS && least_data(segment) <= IBC_MAD_MAX_DATA;
}

static struct rmpp_reception *begin(struct mad_agent *agent, const struct mad_key *key,
				    struct mad_recv *first)
{
	struct mad_qp *qp = agent->qp;
	struct rmpp_reception *rx;

	if (qp->reception_count == RMPP_MAX_RECEPTIONS)
		evict(qp);
	rx = has_room(qp, first) ? kzalloc(sizeof(*rx), GFP_ATOMIC | __GFP_NOWARN) : NULL;
	if (!rx)
		return NULL;

	rx->entry.key = *key;
	rx->agent = agent;
	rx->message = first;
	rx->received = 1;
	rx->window = 1;
	rx->reply_window = 1;
	rb_add(&rx->entry.node, &qp->receptions, mad_entry_less);
	list_add_tail(&rx->link, &qp->assembling);
	qp->reception_count++;
	qp->segment_count++;
	mad_deadline_init(&rx->deadline, reception_expired);
	mad_deadline_set(qp, &rx->deadline, ASSEMBLY_LIMIT_MS);
	return rx;
}

static void acknowledge(struct rmpp_reception *rx, const struct mad_recv *to)
{
	rmpp_answer(rx->agent->qp, to, IB_MGMT_RMPP_TYPE_ACK, 0, rx->received, rx->window);
}

static struct mad_recv *complete_message(struct rmpp_reception *rx, const struct mad_recv *last)
{
	struct mad_recv *message = rx->message;
	struct mad_qp *qp = rx->agent->qp;
	u32 announced = be32_to_cpu(header(message)->paylen_newwin);
	u32 payload = be32_to_cpu(header(last)->paylen_newwin);
	u32 offset = data_offset(message), full = rx->received - 1;

	/* A sender need not announce the length. */
	if (payload > IB_MGMT_RMPP_DATA || payload < offset - IB_MGMT_RMPP_HDR ||
	    (announced && announced != full * IB_MGMT_RMPP_DATA + payload)) {
		rmpp_abort(qp, last, IB_MGMT_RMPP_STATUS_BAD_LEN);
		forget(rx);
		return NULL;
	}
	message->public.mad_len = full * (IB_MGMT_MAD_SIZE - offset) + IB_MGMT_RMPP_HDR + payload;
	acknowledge(rx, last);

	rx->message = NULL;
	qp->segment_count -= rx->received;
	free_early(rx);
	list_move_tail(&rx->link, &qp->assembled);
	mad_deadline_set(qp, &rx->deadline, LINGER_MS);
	return message;
}

/* Called when @newest has extended the message. Returns the message if it is whole. */
static struct mad_recv *assemble(struct rmpp_reception *rx, struct mad_recv *newest,
				 struct mad_send *request)
{
	while (!(header(newest)->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_LAST)) {
		struct mad_recv **next = &rx->early[(rx->received + 1) % RMPP_WINDOW];

		if (!*next)
			goto unfinished;
		newest = *next;
		*next = NULL;
		list_add_tail(&newest->public.recv_buf.list, &rx->message->public.rmpp_list);
		rx->received++;
	}
	return complete_message(rx, newest);

unfinished:
	if (rx->received == rx->window) {
		rx->window += RMPP_WINDOW;
		acknowledge(rx, newest);
	}
	/* The request evidently arrived, and must not time out while its reply flows. */
	if (request) {
		request->acked = request->buf.seg_count;
		request->window = request->acked ?: 1;
		request->next = request->window + 1;
		mad_send_advance(request);
	}
	return NULL;
}

/* Whether @rx has kept the segment. If not, @rx may be gone. */
static bool store(struct rmpp_reception *rx, struct mad_recv *segment)
{
	u32 number = be32_to_cpu(header(segment)->seg_num);
	struct mad_recv **place = &rx->early[number % RMPP_WINDOW];
	struct mad_qp *qp = rx->agent->qp;

	if (number > rx->window) {
		mad_count_drop(qp, IBC_MAD_UNMATCHED);
		return false;
	}
	/* A repeat from an earlier window shows that our acknowledgment was lost. */
	if (!rx->message || number + RMPP_WINDOW <= rx->window) {
		acknowledge(rx, segment);
		return false;
	}
	if (number <= rx->received || *place)
		return false;
	if (!has_room(qp, segment)) {
		out_of_room(qp, segment);
		forget(rx);
		return false;
	}
	*place = segment;
	qp->segment_count++;
	return true;
}

/* Returns the message if @segment completes it. Frees the segment unless it is kept. */
static struct mad_recv *take_data(struct mad_agent *agent, const struct mad_key *key,
				  struct rmpp_reception *rx, struct mad_recv *segment,
				  struct mad_send *request)
{
	u32 number = be32_to_cpu(header(segment)->seg_num);
	struct mad_qp *qp = agent->qp;
	struct mad_recv *newest;

	if (rx && rx->answered && number == 1) {
		forget(rx);
		rx = NULL;
	}
	/* A reply that nobody awaits is not assembled, but a finished one is confirmed. */
	if ((!rx && number != 1) || (key->is_reply && !request && (!rx || rx->message))) {
		mad_drop(qp, segment, IBC_MAD_UNMATCHED);
		return NULL;
	}
	if (!rx) {
		rx = begin(agent, key, segment);
		if (rx)
			return assemble(rx, segment, request);
		out_of_room(qp, segment);
	} else if (store(rx, segment)) {
		newest = list_last_entry(&rx->message->public.rmpp_list, struct mad_recv,
					 public.recv_buf.list);
		return number == rx->received + 1 ? assemble(rx, newest, request) : NULL;
	}
	kfree(segment);
	return NULL;
}

/*
 * Takes over an RMPP packet that steers no send of ours, and returns the message
 * that it completes, if any. @request is the pending request that it answers.
 */
struct mad_recv *rmpp_receive(struct mad_agent *agent, const struct mad_key *key,
			      struct mad_recv *recv, struct mad_send *request)
{
	struct rmpp_reception *rx = find(agent->qp, key);
	const struct ib_rmpp_hdr *hdr = header(recv);
	u8 fault = rmpp_check_header(hdr);
	struct mad_qp *qp = agent->qp;

	if (rx && rx->agent != agent) {
		mad_drop(qp, recv, IBC_MAD_UNMATCHED);
		return NULL;
	}
	if (!fault && hdr->rmpp_type == IB_MGMT_RMPP_TYPE_DATA)
		return take_data(agent, key, rx, recv, request);

	if (fault)
		rmpp_abort(qp, recv, fault);
	if (!fault && hdr->rmpp_type == IB_MGMT_RMPP_TYPE_ACK) {
		if (rx && !hdr->seg_num)
			rx->reply_window = be32_to_cpu(hdr->paylen_newwin) ?: 1;
	} else if (rx && rx->message) {
		forget(rx);
	}
	kfree(recv);
	return NULL;
}

/*
 * Called as we begin to send with @key. A message that now starts in the other
 * direction is no mere repeat: it is the reply to this request, or a request
 * whose sender has missed this reply. Returns the send's first window.
 */
u32 rmpp_turn_around(struct mad_qp *qp, const struct mad_key *key)
{
	const struct mad_key reverse = mad_key_reverse(key);
	struct rmpp_reception *rx = find(qp, &reverse);

	if (!rx || rx->message)
		return 1;
	rx->answered = true;
	return key->is_reply ? rx->reply_window : 1;
}
