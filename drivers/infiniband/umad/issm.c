// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The issm nodes. While one is open, its port says that a subnet manager runs there. */

#include "umad.h"

#include <linux/module.h>

/* A node's data is the file that has it, under this lock. */
static DEFINE_MUTEX(holders_lock);
static DECLARE_WAIT_QUEUE_HEAD(released);

static int announce(struct ibc_node *node, bool running)
{
	struct ib_port_modify change = {
		.set_port_cap_mask = running ? IB_PORT_SM : 0,
		.clr_port_cap_mask = running ? 0 : IB_PORT_SM,
	};

	return ib_modify_port(node->ibdev, node->port, 0, &change);
}

static int try_claim(struct ibc_file *file)
{
	struct ibc_node *node = file->node;
	int ticket = ibc_node_enter(node);
	int err;

	if (ticket < 0)
		return -ENXIO;
	mutex_lock(&holders_lock);
	err = node->data ? -EAGAIN : announce(node, true);
	if (!err)
		WRITE_ONCE(node->data, file);
	mutex_unlock(&holders_lock);
	ibc_node_leave(node, ticket);
	return err;
}

static void issm_detach(struct ibc_file *file)
{
	guard(mutex)(&holders_lock);
	if (file->node->data == file) {
		announce(file->node, false);
		WRITE_ONCE(file->node->data, NULL);
	}
	wake_up_interruptible_all(&released);
}

static int claim(struct ibc_file *file, bool nonblock)
{
	for (;;) {
		int err = try_claim(file);

		if (err != -EAGAIN || nonblock)
			return err;
		if (wait_event_interruptible(released, !READ_ONCE(file->node->data)))
			return -ERESTARTSYS;
	}
}

static int issm_release(struct inode *inode, struct file *filp)
{
	ibc_file_close(filp->private_data);
	kfree(filp->private_data);
	return 0;
}

static int issm_open(struct inode *inode, struct file *filp)
{
	struct ibc_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	int err = file ? ibc_file_open(file, &issm_type, inode) : -ENOMEM;

	if (err) {
		kfree(file);
		return err;
	}
	filp->private_data = file;
	err = claim(file, filp->f_flags & O_NONBLOCK);
	if (err)
		issm_release(inode, filp);
	return err ?: nonseekable_open(inode, filp);
}

static const struct file_operations issm_fops = {
	.owner = THIS_MODULE,
	.open = issm_open,
	.release = issm_release,
};

struct ibc_node_type issm_type = {
	.name = "issm",
	.companion_of = &umad_type,
	.abi_version = IB_USER_MAD_ABI_VERSION,
	.first_minor = UMAD_FIXED_MINORS,
	.fixed_minors = UMAD_FIXED_MINORS,
	.per_port = true,
	.fops = &issm_fops,
	.detach = issm_detach,
};
