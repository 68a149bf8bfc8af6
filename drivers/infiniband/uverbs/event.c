// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Event queues. The lock of a queue's wait queue guards all that is in it. */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/pagemap.h>
#include <linux/poll.h>

#include "event.h"

/* One kind of event of one source. It is in the queue while any is unread. */
struct notice {
	/* A completion event is the first member of this. */
	struct ib_uverbs_async_event_desc event;
	unsigned long unread;
	struct uverbs_source *source;
	struct list_head in_queue;
	struct hlist_node in_source;
};

struct uverbs_queue {
	wait_queue_head_t readers;
	struct list_head notices;
	bool ended;
	enum uverbs_queue_kind kind;
	struct fasync_struct *fasync;
	struct uverbs_source device_source;

	/* Held by the queue's open file, and by each source but its own. */
	struct kref ref;
	struct uverbs_file *file;
	struct list_head in_file;
};

static struct notice *add_notice(struct uverbs_source *source, u64 element, u32 type, gfp_t gfp)
{
	struct notice *notice = kzalloc(sizeof(*notice), gfp);

	if (!notice)
		return NULL;
	notice->event.element = element;
	notice->event.event_type = type;
	notice->source = source;
	INIT_LIST_HEAD(&notice->in_queue);
	hlist_add_head(&notice->in_source, &source->notices);
	return notice;
}

int uverbs_source_prepare(struct uverbs_source *source, u64 element, u32 type)
{
	return add_notice(source, element, type, GFP_KERNEL_ACCOUNT) ? 0 : -ENOMEM;
}

static void wake_readers(struct uverbs_queue *queue, __poll_t reason)
{
	lockdep_assert_held(&queue->readers.lock);
	if (waitqueue_active(&queue->readers)) /* Sleepers come and go under this lock. */
		wake_up_locked_poll(&queue->readers, reason);
	kill_fasync(&queue->fasync, SIGIO, POLL_IN);
}

void uverbs_source_post(struct uverbs_source *source, u64 element, u32 type)
{
	struct uverbs_queue *queue = source->queue;
	struct notice *notice;
	unsigned long flags;

	if (!queue)
		return;
	spin_lock_irqsave(&queue->readers.lock, flags);
	hlist_for_each_entry(notice, &source->notices, in_source)
		if (notice->event.element == element && notice->event.event_type == type)
			break;
	notice = notice ?: add_notice(source, element, type, GFP_ATOMIC);
	if (notice) {
		if (!notice->unread++)
			list_add_tail(&notice->in_queue, &queue->notices);
		wake_readers(queue, EPOLLIN | EPOLLRDNORM);
	}
	spin_unlock_irqrestore(&queue->readers.lock, flags);
}

static void withdraw_notices(struct uverbs_source *source)
{
	struct hlist_node *next;
	struct notice *notice;

	spin_lock_irq(&source->queue->readers.lock);
	hlist_for_each_entry_safe(notice, next, &source->notices, in_source) {
		list_del(&notice->in_queue);
		kfree(notice);
	}
	spin_unlock_irq(&source->queue->readers.lock);
}

static void free_queue(struct kref *ref)
{
	struct uverbs_queue *queue = container_of(ref, struct uverbs_queue, ref);

	mutex_lock(&queue->file->lock);
	list_del(&queue->in_file);
	mutex_unlock(&queue->file->lock);
	uverbs_file_put(queue->file);
	withdraw_notices(&queue->device_source);
	kfree(queue);
}

void uverbs_source_disconnect(struct uverbs_source *source)
{
	if (source->queue) {
		withdraw_notices(source);
		kref_put(&source->queue->ref, free_queue);
	}
}

/* An event counts as read only once it has reached the reader. */
static int deliver_oldest(struct uverbs_queue *queue, char __user *buf, size_t size)
{
	struct notice *notice = list_first_entry(&queue->notices, struct notice, in_queue);

	lockdep_assert_held(&queue->readers.lock);
	if (copy_to_user_nofault(buf, &notice->event, size))
		return -EFAULT;
	notice->source->reported++;
	if (--notice->unread)
		list_move_tail(&notice->in_queue, &queue->notices);
	else
		list_del_init(&notice->in_queue);
	return 0;
}

static ssize_t queue_read(struct file *filp, char __user *buf, size_t count, loff_t *pos)
{
	struct uverbs_queue *queue = filp->private_data;
	size_t size = queue->kind == UVERBS_ASYNC_QUEUE ?
		      sizeof(struct ib_uverbs_async_event_desc) :
		      sizeof(struct ib_uverbs_comp_event_desc);
	int err;

	if (count < size)
		return -EINVAL;
	do {
		err = 0;
		spin_lock_irq(&queue->readers.lock);
		if (!(filp->f_flags & O_NONBLOCK))
			err = wait_event_interruptible_locked_irq(queue->readers,
								  !list_empty(&queue->notices) ||
								  queue->ended);
		if (!list_empty(&queue->notices))
			err = deliver_oldest(queue, buf, size);
		else if (!err)
			err = queue->ended ? -EIO : -EAGAIN;
		spin_unlock_irq(&queue->readers.lock);
	} while (err == -EFAULT && !fault_in_writeable(buf, size));

	return err ? err : (ssize_t)size;
}

static __poll_t queue_poll(struct file *filp, struct poll_table_struct *table)
{
	struct uverbs_queue *queue = filp->private_data;
	__poll_t ready = 0;

	poll_wait(filp, &queue->readers, table);
	spin_lock_irq(&queue->readers.lock);
	if (!list_empty(&queue->notices))
		ready = EPOLLIN | EPOLLRDNORM;
	else if (queue->ended)
		ready = EPOLLERR;
	spin_unlock_irq(&queue->readers.lock);
	return ready;
}

static int queue_fasync(int fd, struct file *filp, int on)
{
	struct uverbs_queue *queue = filp->private_data;

	return fasync_helper(fd, filp, on, &queue->fasync);
}

static int queue_release(struct inode *inode, struct file *filp)
{
	struct uverbs_queue *queue = filp->private_data;

	kref_put(&queue->ref, free_queue);
	return 0;
}

static const struct file_operations queue_fops = {
	.owner = THIS_MODULE,
	.read = queue_read,
	.poll = queue_poll,
	.fasync = queue_fasync,
	.release = queue_release,
};

struct file *uverbs_queue_open(struct uverbs_file *file, enum uverbs_queue_kind kind)
{
	struct uverbs_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	struct file *filp;

	if (!queue)
		return ERR_PTR(-ENOMEM);
	init_waitqueue_head(&queue->readers);
	INIT_LIST_HEAD(&queue->notices);
	queue->kind = kind;
	queue->device_source.queue = queue;
	kref_init(&queue->ref);
	queue->file = file;

	filp = anon_inode_getfile("[infinibandevent]", &queue_fops, queue, O_RDONLY);
	if (IS_ERR(filp)) {
		kfree(queue);
		return filp;
	}
	kref_get(&file->ref);
	mutex_lock(&file->lock);
	list_add_tail(&queue->in_file, &file->queues[kind]);
	mutex_unlock(&file->lock);
	return filp;
}

static void connect_default(struct uverbs_source *source, struct uverbs_file *file)
{
	struct uverbs_queue *queue;

	mutex_lock(&file->lock);
	queue = list_first_entry_or_null(&file->queues[UVERBS_ASYNC_QUEUE], struct uverbs_queue,
					 in_file);
	if (queue && kref_get_unless_zero(&queue->ref))
		source->queue = queue;
	mutex_unlock(&file->lock);
}

int uverbs_source_connect(struct uverbs_source *source, struct uverbs_file *file,
			  enum uverbs_queue_kind kind, int fd)
{
	struct uverbs_queue *queue;
	struct file *filp;

	if (fd < 0) {
		connect_default(source, file);
		return 0;
	}
	filp = fget(fd);
	if (!filp)
		return -EBADF;
	queue = filp->private_data;
	if (filp->f_op == &queue_fops && queue->file == file && queue->kind == kind) {
		kref_get(&queue->ref);
		source->queue = queue;
	}
	fput(filp);
	return source->queue ? 0 : -EBADF;
}

void uverbs_broadcast(struct uverbs_file *file, u64 port, enum ib_event_type type)
{
	struct uverbs_queue *queue;

	mutex_lock(&file->lock);
	list_for_each_entry(queue, &file->queues[UVERBS_ASYNC_QUEUE], in_file)
		uverbs_source_post(&queue->device_source, port, type);
	mutex_unlock(&file->lock);
}

void uverbs_end_queues(struct uverbs_file *file)
{
	struct uverbs_queue *queue;

	mutex_lock(&file->lock);
	for (int kind = 0; kind < UVERBS_QUEUE_KINDS; kind++) {
		list_for_each_entry(queue, &file->queues[kind], in_file) {
			spin_lock_irq(&queue->readers.lock);
			queue->ended = true;
			wake_readers(queue, EPOLLERR);
			spin_unlock_irq(&queue->readers.lock);
		}
	}
	mutex_unlock(&file->lock);
}
