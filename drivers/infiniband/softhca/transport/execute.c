// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "compat/softhca.h"
#include "softhca/memory/memory.h"
#include "softhca/qp.h"
#include "execute.h"
#include "psn.h"

static enum shca_outcome outcome_of(int err)
{
	switch (err) {
	case 0:
		return SHCA_DONE;
	case -EAGAIN:
		return SHCA_NO_PAGE;
	case -EINVAL:
		return SHCA_INVALID;
	default:
		return SHCA_ACCESS_DENIED;
	}
}

static void complete_receive(struct shca_qp *qp, const struct shca_burst *request,
			     enum ib_wc_opcode opcode, enum ib_wc_status status, u32 length)
{
	struct shca_completion done = {
		.wc.status = status,
		.wc.opcode = opcode,
		.wc.byte_len = length,
		.wc.src_qp = qp->attr.dest_qp_num,
	};

	if (qp->dev->node) {
		done.wc.slid = qp->resp.outlet.path.ib.dlid;
		done.wc.sl = qp->resp.outlet.path.ib.sl;
	}
	shca_responder_complete(qp, request, &done);
}

static enum shca_outcome execute_send(struct shca_qp *qp, struct shca_burst *send)
{
	struct shca_rq *rq = &qp->resp.rq;
	enum ib_wc_status status;

	if ((send->flags & SHCA_INVALIDATE) && !shca_is_reliable(qp->service))
		return SHCA_INVALID;
	if ((send->flags & SHCA_FIRST) && !shca_responder_take(qp))
		return SHCA_NO_RECEIVE;

	status = shca_rq_fill(rq, &send->payload, send->flags & SHCA_LAST);
	if (status == SHCA_WC_PAGE_FAULT)
		return SHCA_NO_PAGE;
	if (!status && (send->flags & SHCA_INVALIDATE) &&
	    shca_invalidate(qp->pd, qp->qpn, ntohl(send->immediate)))
		status = IB_WC_LOC_ACCESS_ERR;

	if (status)
		shca_qp_fail(qp);
	if (status || (send->flags & SHCA_LAST))
		complete_receive(qp, send, IB_WC_RECV, status, rq->filled);

	switch (status) {
	case IB_WC_SUCCESS:
		return SHCA_DONE;
	case IB_WC_LOC_LEN_ERR:
		return SHCA_INVALID;
	case IB_WC_LOC_ACCESS_ERR:
		return SHCA_ACCESS_DENIED;
	default:
		return SHCA_RECEIVE_FAULTY;
	}
}

static enum shca_outcome execute_write(struct shca_qp *qp, struct shca_burst *write)
{
	struct shca_responder *resp = &qp->resp;
	u32 left, length = shca_burst_length(write);
	bool last = write->flags & SHCA_LAST;
	struct shca_extent to;
	int err;

	if (write->flags & SHCA_FIRST) {
		if (!(qp->attr.qp_access_flags & IB_ACCESS_REMOTE_WRITE) ||
		    write->remote.length > SHCA_MAX_MESSAGE)
			return SHCA_INVALID;
		resp->write_range = shca_burst_range(write);
		resp->written = 0;
	}

	left = resp->write_range.length - resp->written;
	if (last ? length != left : length >= left)
		return SHCA_INVALID;
	if ((write->flags & SHCA_IMMEDIATE) && !shca_responder_take(qp))
		return SHCA_NO_RECEIVE;

	to = shca_peer_extent(qp, &resp->write_range, length, IB_ACCESS_REMOTE_WRITE);
	to.offset = resp->written;
	err = shca_scatter(&to, &write->payload, last);
	if (err)
		return outcome_of(err);

	resp->written += length;
	if (write->flags & SHCA_IMMEDIATE)
		complete_receive(qp, write, IB_WC_RECV_RDMA_WITH_IMM, IB_WC_SUCCESS, resp->written);
	return SHCA_DONE;
}

/* Whether the QP answers a request that needs @access, and has @payload bytes. */
static bool may_answer(const struct shca_qp *qp, const struct shca_burst *request, int access,
		       u32 payload)
{
	return shca_is_reliable(qp->service) && qp->attr.max_dest_rd_atomic &&
	       (qp->attr.qp_access_flags & access) && shca_burst_length(request) == payload;
}

static enum shca_outcome check_range(struct shca_qp *qp, const struct shca_burst *request,
				     int access)
{
	struct ib_sge range = shca_burst_range(request);
	struct shca_key *key = shca_key_get_range(qp->pd, qp->qpn, &range, access);

	if (!key)
		return SHCA_ACCESS_DENIED;

	shca_key_put(key);
	return SHCA_DONE;
}

static bool read_is_valid(const struct shca_qp *qp, const struct shca_burst *read)
{
	return may_answer(qp, read, IB_ACCESS_REMOTE_READ, 0) &&
	       read->remote.length <= SHCA_MAX_MESSAGE;
}

/* Sending the data checks the key again, but later requests must not overtake a refusal. */
static enum shca_outcome check_read(struct shca_qp *qp, const struct shca_burst *read)
{
	if (!read_is_valid(qp, read))
		return SHCA_INVALID;
	return read->remote.length ? check_range(qp, read, IB_ACCESS_REMOTE_READ) : SHCA_DONE;
}

static enum shca_outcome execute_atomic(struct shca_qp *qp, struct shca_burst *request,
					u64 *original)
{
	bool write = request->operation == SHCA_OP_ATOMIC_WRITE;
	int err, access = write ? IB_ACCESS_REMOTE_WRITE : IB_ACCESS_REMOTE_ATOMIC;
	struct ib_sge range = shca_burst_range(request);
	struct shca_extent extent = shca_peer_extent(qp, &range, sizeof(u64), access);
	atomic64_t *word;
	u64 value;

	if (!may_answer(qp, request, access, write ? sizeof(u64) : 0) || range.length != sizeof(u64))
		return SHCA_INVALID;

	err = shca_word_begin(&extent, &word);
	if (err)
		return outcome_of(err);

	if (request->operation == SHCA_OP_COMPARE_SWAP)
		*original = atomic64_cmpxchg(word, request->compare, request->operand);
	else if (request->operation == SHCA_OP_FETCH_ADD)
		*original = atomic64_fetch_add(request->operand, word);
	else if (copy_from_iter_full(&value, sizeof(value), &request->payload))
		atomic64_set_release(word, value);
	shca_word_end();
	return SHCA_DONE;
}

/* Earlier writes are in memory already. No region is persistent. */
static enum shca_outcome execute_flush(struct shca_qp *qp, const struct shca_burst *flush)
{
	struct shca_key *key;

	if (!may_answer(qp, flush, IB_ACCESS_FLUSH_GLOBAL, 0) || flush->selectivity > IB_FLUSH_MR)
		return SHCA_INVALID;
	if (flush->placement != IB_FLUSH_GLOBAL)
		return SHCA_ACCESS_DENIED;

	/* Makes those writes visible before the response can be. Pairs with a reader's barrier. */
	smp_wmb();
	if (flush->selectivity == IB_FLUSH_RANGE)
		return check_range(qp, flush, IB_ACCESS_FLUSH_GLOBAL);

	key = shca_key_get(qp->pd, qp->qpn, flush->remote.rkey, IB_ACCESS_FLUSH_GLOBAL);
	if (key)
		shca_key_put(key);
	return key ? SHCA_DONE : SHCA_ACCESS_DENIED;
}

static struct shca_reply reply_to(const struct shca_burst *request, u32 psn)
{
	struct shca_reply reply = { .psn = psn, .srq_num = request->srq_num };

	if (request->operation == SHCA_OP_READ)
		reply.range = shca_burst_range(request);
	reply.atomic = request->operation == SHCA_OP_COMPARE_SWAP ||
		       request->operation == SHCA_OP_FETCH_ADD;
	return reply;
}

static struct shca_result *nth_result(struct shca_responder *resp, u64 n)
{
	return &resp->resources[n & resp->resources_mask].result;
}

static enum shca_outcome execute_and_answer(struct shca_qp *qp, struct shca_burst *request)
{
	struct shca_responder *resp = &qp->resp;
	struct shca_reply reply = reply_to(request, resp->expected_psn);
	enum shca_outcome outcome;

	if (request->operation == SHCA_OP_READ)
		outcome = check_read(qp, request);
	else if (request->operation == SHCA_OP_FLUSH)
		outcome = execute_flush(qp, request);
	else
		outcome = execute_atomic(qp, request, &reply.original);
	if (outcome != SHCA_DONE)
		return outcome;

	if (reply.atomic)
		*nth_result(resp, resp->results++) = (struct shca_result){ reply.original, reply.psn };
	shca_reply_with(qp, &reply);
	request->packets = shca_packets(reply.range.length, qp->mtu_shift);
	request->flags &= ~SHCA_ACK_WANTED;
	return SHCA_DONE;
}

enum shca_outcome shca_execute(struct shca_qp *qp, struct shca_burst *request)
{
	switch (request->operation) {
	case SHCA_OP_NONE:
		return SHCA_INVALID;
	case SHCA_OP_SEND:
		return execute_send(qp, request);
	case SHCA_OP_WRITE:
		return execute_write(qp, request);
	default:
		return execute_and_answer(qp, request);
	}
}

static bool recall_result(struct shca_responder *resp, struct shca_reply *reply)
{
	u64 n;

	for (n = resp->results; n && resp->results - n <= resp->resources_mask; n--) {
		if (nth_result(resp, n - 1)->psn == reply->psn) {
			reply->original = nth_result(resp, n - 1)->original;
			return true;
		}
	}
	return false;
}

/* A READ is done again. The others must not be: an atomic one's result is remembered. */
bool shca_execute_again(struct shca_qp *qp, const struct shca_burst *request, u32 psn)
{
	struct shca_reply reply = reply_to(request, psn);
	struct shca_responder *resp = &qp->resp;
	bool known;

	switch (request->operation) {
	case SHCA_OP_READ:
		known = read_is_valid(qp, request) &&
			shca_packets(reply.range.length, qp->mtu_shift) <= resp->expected_psn - psn;
		break;
	case SHCA_OP_COMPARE_SWAP:
	case SHCA_OP_FETCH_ADD:
		known = recall_result(resp, &reply);
		break;
	case SHCA_OP_ATOMIC_WRITE:
	case SHCA_OP_FLUSH:
		known = qp->attr.max_dest_rd_atomic;
		break;
	default:
		return false;
	}

	reply.repeated = true;
	if (known)
		shca_reply_with(qp, &reply);
	return true;
}
