// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A file's queue of messages, from the MAD layer to read(). */

#include "core/gid/view.h"
#include "umad.h"

#include <linux/poll.h>
#include <linux/uaccess.h>

#include "core/verbs/resolve.h"

/* For each direction of a file. */
#define QUEUE_LIMIT (2 * IBC_MAD_MAX_DATA)

static size_t *account_of(struct umad_file *file, const struct umad_message *message)
{
	lockdep_assert_held(&file->queue_lock);

	return message->received ? &file->recv_bytes : &file->send_bytes;
}

/* On success the message owns @received, which is NULL for a send. */
struct umad_message *umad_message_new(struct umad_file *file, struct ib_mad_recv_wc *received,
				      size_t charge)
{
	struct umad_message *message = kzalloc(sizeof(*message), GFP_KERNEL);
	size_t *account;
	bool fits;

	if (!message)
		return ERR_PTR(-ENOMEM);
	message->received = received;
	message->charge = charge;

	spin_lock(&file->queue_lock);
	account = account_of(file, message);
	fits = *account + charge <= QUEUE_LIMIT;
	if (fits)
		*account += charge;
	spin_unlock(&file->queue_lock);
	if (fits)
		return message;

	kfree(message);
	return ERR_PTR(-ENOBUFS);
}

void umad_message_free(struct umad_file *file, struct umad_message *message)
{
	spin_lock(&file->queue_lock);
	*account_of(file, message) -= message->charge;
	spin_unlock(&file->queue_lock);
	if (message->received)
		ib_free_recv_mad(message->received);
	kfree(message);
}

void umad_enqueue(struct umad_file *file, struct umad_message *message)
{
	spin_lock(&file->queue_lock);
	list_add_tail(&message->link, &file->queue);
	spin_unlock(&file->queue_lock);
	wake_up_interruptible_poll(&file->readable, EPOLLIN | EPOLLRDNORM);
}

/* Fills in the address, in such a way that a reply can be written with it. */
static int describe_source(struct ib_user_mad_hdr *header, const struct ib_mad_agent *mad,
			   const struct ib_mad_recv_wc *received)
{
	const struct umad_agent *agent = mad->context;
	const struct ib_wc *wc = received->wc;
	struct rdma_ah_attr path;
	int err;

	header->qpn = cpu_to_be32(wc->src_qp);
	header->lid = cpu_to_be16(wc->slid);
	header->sl = wc->sl;
	header->path_bits = wc->dlid_path_bits;
	header->pkey_index = wc->pkey_index;
	if (!(wc->wc_flags & IB_WC_GRH))
		return 0;

	err = ibc_return_path_from_wc(mad->device, mad->port_num, wc, received->recv_buf.grh,
				      &path);
	if (err)
		return err;
	header->grh_present = true;
	header->gid_index = path.grh.sgid_index;
	header->hop_limit = path.grh.hop_limit;
	header->traffic_class = path.grh.traffic_class;
	header->flow_label = cpu_to_be32(path.grh.flow_label);
	memcpy(header->gid, &path.grh.dgid, sizeof(header->gid));
	err = ibc_gid_is_in(path.grh.sgid_attr, agent->file->base.net) ? 0 : -ENODATA;
	rdma_destroy_ah_attr(&path);
	return err;
}

void umad_received(struct ib_mad_agent *mad, struct ib_mad_send_buf *request,
		   struct ib_mad_recv_wc *wc)
{
	struct umad_agent *agent = mad->context;
	struct umad_file *file = agent->file;
	atomic_long_t *drops = file->base.node->data;
	struct umad_message *message;

	message = umad_message_new(file, wc, max_t(int, wc->mad_len, IB_MGMT_MAD_SIZE));
	if (IS_ERR(message)) {
		atomic_long_inc(&drops[IBC_MAD_OVERFLOW]);
		ib_free_recv_mad(wc);
		return;
	}
	if (describe_source(&message->header, mad, wc)) {
		atomic_long_inc(&drops[IBC_MAD_UNMATCHED]);
		umad_message_free(file, message);
		return;
	}
	message->header.id = agent - file->agents;
	umad_enqueue(file, message);
}

/* Copies @size bytes of a MAD: its first segment whole, then the others' data. */
static int copy_segments(char __user *to, const struct ib_mad_recv_wc *wc, size_t size)
{
	const struct ib_mad_recv_buf *segment;
	size_t skip = 0;

	list_for_each_entry(segment, &wc->rmpp_list, list) {
		size_t part = min(size, sizeof(struct ib_mad) - skip);

		if (copy_to_user(to, (void *)segment->mad + skip, part))
			return -EFAULT;
		to += part;
		size -= part;
		if (!size)
			break;
		skip = ib_get_mad_data_offset(wc->recv_buf.mad->mad_hdr.mgmt_class);
		cond_resched();
	}
	return 0;
}

static ssize_t copy_message(char __user *buf, size_t count, struct umad_message *message,
			    size_t header_size)
{
	size_t size = message->received ? message->received->mad_len : sizeof(message->sent);
	size_t first = min(size, sizeof(struct ib_mad));
	bool fits = count >= header_size + size;
	int err;

	if (count < header_size + first)
		return -EINVAL;

	message->header.length = header_size + size;
	if (copy_to_user(buf, &message->header, min(header_size, sizeof(message->header))))
		return -EFAULT;
	buf += header_size;
	if (message->received)
		err = copy_segments(buf, message->received, fits ? size : first);
	else
		err = copy_to_user(buf, &message->sent, sizeof(message->sent)) ? -EFAULT : 0;
	if (err)
		return err;
	/* The header has told the caller how much room to come back with. */
	return fits ? header_size + size : -ENOSPC;
}

static struct umad_message *oldest(struct umad_file *file)
{
	struct umad_message *message;

	spin_lock(&file->queue_lock);
	message = list_first_entry_or_null(&file->queue, struct umad_message, link);
	spin_unlock(&file->queue_lock);
	return message;
}

/* A message leaves the queue only once it has been read whole. */
static ssize_t read_oldest(struct umad_file *file, char __user *buf, size_t count)
{
	struct umad_message *message;
	ssize_t result;

	if (ibc_node_gone(file->base.node))
		return -EIO;

	guard(mutex)(&file->read_lock);
	message = oldest(file);
	if (!message)
		return -EAGAIN;
	result = copy_message(buf, count, message, READ_ONCE(file->header_size));
	if (result < 0)
		return result;

	spin_lock(&file->queue_lock);
	list_del(&message->link);
	spin_unlock(&file->queue_lock);
	umad_message_free(file, message);
	return result;
}

ssize_t umad_read(struct file *filp, char __user *buf, size_t count, loff_t *pos)
{
	struct umad_file *file = filp->private_data;

	if (count < READ_ONCE(file->header_size))
		return -EINVAL;

	for (;;) {
		ssize_t result = read_oldest(file, buf, count);

		if (result != -EAGAIN || (filp->f_flags & O_NONBLOCK))
			return result;
		if (wait_event_interruptible(file->readable,
					     oldest(file) || ibc_node_gone(file->base.node)))
			return -ERESTARTSYS;
	}
}

__poll_t umad_poll(struct file *filp, struct poll_table_struct *wait)
{
	struct umad_file *file = filp->private_data;

	poll_wait(filp, &file->readable, wait);
	if (ibc_node_gone(file->base.node))
		return EPOLLERR;
	return EPOLLOUT | EPOLLWRNORM | (oldest(file) ? EPOLLIN | EPOLLRDNORM : 0);
}
