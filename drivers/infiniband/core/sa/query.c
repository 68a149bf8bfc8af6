// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One request to the SA, and its answer. */

#include "sa.h"

/* How often a request is sent within its time limit. */
#define TRIES 10UL

/* Those that can still be cancelled. An id is also the lower half of the TID. */
static DEFINE_XARRAY_FLAGS(queries, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);

void ib_sa_register_client(struct ib_sa_client *client)
{
	init_completion(&client->comp);
	atomic_set(&client->users, 1);
}
EXPORT_SYMBOL(ib_sa_register_client);

void sa_client_hold(struct ib_sa_client *client)
{
	atomic_inc(&client->users);
}

void sa_client_release(struct ib_sa_client *client)
{
	if (atomic_dec_and_test(&client->users))
		complete(&client->comp);
}

void ib_sa_unregister_client(struct ib_sa_client *client)
{
	sa_client_release(client);
	wait_for_completion(&client->comp);
}
EXPORT_SYMBOL(ib_sa_unregister_client);

/* Ids are not reused at once, so that neither a late answer nor a late cancel finds a stranger. */
static int enlist(struct ib_sa_query *query, gfp_t gfp)
{
	unsigned long flags;
	static u32 next_id;
	int err;

	xa_lock_irqsave(&queries, flags);
	err = __xa_alloc_cyclic(&queries, &query->id, query, xa_limit_31b, &next_id, gfp);
	xa_unlock_irqrestore(&queries, flags);
	return min(err, 0);
}

static void delist(struct ib_sa_query *query)
{
	unsigned long flags;

	xa_lock_irqsave(&queries, flags);
	__xa_erase(&queries, query->id);
	xa_unlock_irqrestore(&queries, flags);
}

static void fill_buffer(struct ib_sa_query *query)
{
	const struct sa_request *request = &query->request;
	unsigned long total_ms = clamp(request->timeout_ms, 1UL, (unsigned long)INT_MAX);
	unsigned long tries = min(total_ms, TRIES);
	struct ib_mad_send_buf *buf = query->buf;
	struct ib_sa_mad *mad = buf->mad;

	mad->mad_hdr = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_ADM,
		.class_version = IB_SA_CLASS_VERSION,
		.method = request->method,
		.tid = cpu_to_be64((u64)buf->mad_agent->hi_tid << 32 | query->id),
		.attr_id = cpu_to_be16(request->attribute),
	};
	mad->sa_hdr.comp_mask = request->components;
	memcpy(mad->data, query->record, sizeof(query->record));

	buf->ah = query->route->ah;
	buf->timeout_ms = DIV_ROUND_UP(total_ms, tries);
	buf->retries = tries - 1;
	buf->context[0] = query;
}

/*
 * Sends the query's request and record. Returns its id, or an error if done() will
 * not be called: -EAGAIN while the port knows of no subnet manager.
 */
int sa_query_start(struct sa_port *port, struct ib_sa_query *query, gfp_t gfp)
{
	int id, err;

	query->route = sa_route_get(port);
	if (!query->route)
		return -EAGAIN;
	query->buf = ib_create_send_mad(port->agent, 1, query->route->pkey_index, false,
					IB_MGMT_SA_HDR, IB_MGMT_SA_DATA, gfp, IB_MGMT_BASE_VERSION);
	err = PTR_ERR_OR_ZERO(query->buf);
	if (err)
		goto put_route;
	err = enlist(query, gfp);
	if (err)
		goto free_buffer;

	fill_buffer(query);
	/* Once posted, the query may be freed at any moment. */
	id = query->id;
	err = ib_post_send_mad(query->buf, NULL);
	if (!err)
		return id;

	delist(query);
free_buffer:
	ib_free_send_mad(query->buf);
put_route:
	sa_route_put(query->route);
	return err;
}

/* @query may have been freed, and is followed only if it still has this id. */
void ib_sa_cancel_query(int id, struct ib_sa_query *query)
{
	unsigned long flags;

	xa_lock_irqsave(&queries, flags);
	if (query && query == xa_load(&queries, id))
		ib_cancel_mad(query->buf);
	xa_unlock_irqrestore(&queries, flags);
}
EXPORT_SYMBOL(ib_sa_cancel_query);

static bool grants(const struct ib_mad_hdr *answer, const struct sa_request *request)
{
	u8 method = request->method == IB_SA_METHOD_DELETE ? IB_SA_METHOD_DELETE_RESP :
							     IB_MGMT_METHOD_GET_RESP;

	return !answer->status && answer->method == method &&
	       answer->attr_id == cpu_to_be16(request->attribute);
}

static void on_answer(struct ib_mad_agent *agent, struct ib_mad_send_buf *buf,
		      struct ib_mad_recv_wc *received)
{
	const struct ib_sa_mad *mad = (const struct ib_sa_mad *)received->recv_buf.mad;
	struct ib_sa_query *query = buf ? buf->context[0] : NULL;

	if (query) {
		query->status = grants(&received->recv_buf.mad->mad_hdr, &query->request) ?
				0 : -EINVAL;
		memcpy(query->record, mad->data, sizeof(query->record));
	}
	ib_free_recv_mad(received);
}

static int outcome(const struct ib_sa_query *query, enum ib_wc_status status)
{
	if (status == IB_WC_SUCCESS)
		return query->status;
	if (status == IB_WC_RESP_TIMEOUT_ERR)
		return -ETIMEDOUT;
	return status == IB_WC_WR_FLUSH_ERR ? -EINTR : -EIO;
}

static void on_end(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ib_sa_query *query = wc->send_buf->context[0];

	delist(query);
	sa_route_put(query->route);
	ib_free_send_mad(wc->send_buf);
	query->request.done(query, outcome(query, wc->status), query->record);
}

struct ib_mad_agent *sa_agent_register(struct ib_device *device, u32 port)
{
	return ib_register_mad_agent(device, port, IB_QPT_GSI, NULL, 0, on_end, on_answer, NULL, 0);
}
