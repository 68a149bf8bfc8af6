// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending, from write() to the outcome. */

#include "core/gid/view.h"
#include "umad.h"

#include <linux/nospec.h>
#include <linux/uaccess.h>

/* Even a short send ties up an address handle, of which adapters have few. */
#define LEAST_CHARGE SZ_4K

/* What write() was given. The headers are read once, and only this copy is used. */
struct umad_input {
	struct ib_user_mad_hdr header;
	struct {
		struct ib_mad_hdr mad;
		struct ib_rmpp_hdr rmpp;
	} start;
	const char __user *mad;
	size_t size;
};

static struct ib_ah *create_ah(struct ib_mad_agent *mad, const struct ib_user_mad_hdr *header)
{
	struct rdma_ah_attr path = {
		.type = rdma_ah_find_type(mad->device, mad->port_num),
		.port_num = mad->port_num,
		.sl = header->sl,
	};
	const struct umad_agent *agent = mad->context;
	union ib_gid peer;
	struct ib_ah *ah;
	int err;

	rdma_ah_set_dlid(&path, be16_to_cpu(header->lid));
	rdma_ah_set_path_bits(&path, header->path_bits);
	if (header->grh_present) {
		memcpy(&peer, header->gid, sizeof(peer));
		rdma_ah_set_grh(&path, &peer, be32_to_cpu(header->flow_label), header->gid_index,
				header->hop_limit, header->traffic_class);
	}
	err = ibc_hold_source_in(mad->device, &path, agent->file->base.net);
	if (err)
		return ERR_PTR(err);
	/* Unlike rdma_create_ah(), this finds the peer's MAC address. */
	ah = rdma_create_user_ah(mad->qp->pd, &path, NULL);
	rdma_destroy_ah_attr(&path);
	return ah;
}

static int fill(struct ib_mad_send_buf *buf, const struct umad_input *in)
{
	struct ib_rmpp_mad *mad = buf->mad;
	size_t rest = in->size - IB_MGMT_RMPP_HDR;

	if (copy_from_user(buf->mad + IB_MGMT_RMPP_HDR, in->mad + IB_MGMT_RMPP_HDR, rest))
		return -EFAULT;

	mad->mad_hdr = in->start.mad;
	if (!ib_mad_kernel_rmpp_agent(buf->mad_agent))
		mad->rmpp_hdr = in->start.rmpp;
	/* The upper half of a request's TID leads the reply back to its agent. */
	if (!ib_response_mad(&mad->mad_hdr))
		mad->mad_hdr.tid = cpu_to_be64((u64)buf->mad_agent->hi_tid << 32 |
					       lower_32_bits(be64_to_cpu(mad->mad_hdr.tid)));
	return 0;
}

static int post(struct ib_mad_agent *mad, const struct umad_input *in,
		struct umad_message *message)
{
	int offset = ib_get_mad_data_offset(in->start.mad.mgmt_class);
	bool rmpp = ibc_mad_is_rmpp(&in->start);
	bool segmented = rmpp && ib_mad_kernel_rmpp_agent(mad);
	struct ib_mad_send_buf *buf;
	int err;

	buf = ib_create_send_mad(mad, be32_to_cpu(in->header.qpn), in->header.pkey_index,
				 segmented, offset, in->size - offset, GFP_KERNEL_ACCOUNT,
				 in->start.mad.base_version);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	err = fill(buf, in);
	if (err)
		goto free_buf;
	buf->ah = create_ah(mad, &in->header);
	if (IS_ERR(buf->ah)) {
		err = PTR_ERR(buf->ah);
		goto free_buf;
	}

	message->header = in->header;
	message->sent = *(struct ib_mad_hdr *)buf->mad;
	buf->context[0] = message;
	buf->timeout_ms = in->header.timeout_ms;
	buf->retries = in->header.retries;
	/* The segments of a program's own RMPP rightly share a TID. */
	err = rmpp && !segmented ? ib_post_send_mad(buf, NULL) : ibc_mad_post_unique(buf);
	if (!err)
		return 0;

	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
free_buf:
	ib_free_send_mad(buf);
	return err;
}

void umad_sent(struct ib_mad_agent *mad, struct ib_mad_send_wc *wc)
{
	struct umad_message *message = wc->send_buf->context[0];
	struct umad_agent *agent = mad->context;

	rdma_destroy_ah(wc->send_buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(wc->send_buf);

	if (wc->status == IB_WC_RESP_TIMEOUT_ERR) {
		message->header.status = ETIMEDOUT;
		umad_enqueue(agent->file, message);
	} else {
		umad_message_free(agent->file, message);
	}
}

static int parse(struct umad_input *in, const char __user *buf, size_t count, size_t header_size)
{
	if (count < header_size + IB_MGMT_RMPP_HDR)
		return -EINVAL;
	in->mad = buf + header_size;
	in->size = count - header_size;
	if (copy_from_user(&in->header, buf, min(header_size, sizeof(in->header))) ||
	    copy_from_user(&in->start, in->mad, IB_MGMT_RMPP_HDR))
		return -EFAULT;
	if (in->header.id >= UMAD_MAX_AGENTS)
		return -EINVAL;
	return 0;
}

static int send_message(struct umad_file *file, const char __user *buf, size_t count)
{
	struct umad_message *message;
	struct umad_input in = {};
	struct ib_mad_agent *mad;
	int err;

	guard(rwsem_read)(&file->agents_lock);
	err = parse(&in, buf, count, file->header_size);
	if (err)
		return err;
	mad = file->agents[array_index_nospec(in.header.id, UMAD_MAX_AGENTS)].mad;
	if (!mad)
		return -EIO;
	if (in.header.pkey_index >= mad->device->port_data[mad->port_num].immutable.pkey_tbl_len)
		return -EINVAL;

	/* If the size is too much for any queue, it is for the MAD layer to say so. */
	message = umad_message_new(file, NULL,
				   clamp_t(size_t, in.size, LEAST_CHARGE, IBC_MAD_MAX_DATA));
	if (IS_ERR(message))
		return PTR_ERR(message);
	err = post(mad, &in, message);
	if (err)
		umad_message_free(file, message);
	return err;
}

ssize_t umad_write(struct file *filp, const char __user *buf, size_t count, loff_t *pos)
{
	struct umad_file *file = filp->private_data;
	int ticket = ibc_node_enter(file->base.node);
	int err;

	if (ticket < 0)
		return ticket;
	err = send_message(file, buf, count);
	ibc_node_leave(file->base.node, ticket);
	return err ?: count;
}
