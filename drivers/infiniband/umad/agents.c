// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ioctls. */

#include "umad.h"

#include <linux/compat.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#define OUI_MAX 0xffffff

static struct umad_agent *free_agent(struct umad_file *file)
{
	for (size_t id = 0; id < UMAD_MAX_AGENTS; id++)
		if (!file->agents[id].mad)
			return &file->agents[id];
	return NULL;
}

/* Both forms of the request arrive here as the newer. @id is where each begins. */
static int add_agent(struct umad_file *file, const struct ib_user_mad_reg_req2 *req,
		     size_t header_size, u32 __user *id)
{
	struct umad_agent *agent = free_agent(file);
	struct ibc_node *node = file->base.node;
	struct ib_mad_reg_req claim = {
		.mgmt_class = req->mgmt_class,
		.mgmt_class_version = req->mgmt_class_version,
		.oui = { req->oui >> 16, req->oui >> 8, req->oui },
	};
	struct ib_mad_agent *mad;

	lockdep_assert_held_write(&file->agents_lock);

	if (!agent)
		return -ENOMEM;
	if (req->mgmt_class && req->oui > OUI_MAX)
		return -EINVAL;
	bitmap_from_arr64(claim.method_mask, req->method_mask, IB_MGMT_MAX_METHODS);

	agent->file = file;
	mad = ib_register_mad_agent(node->ibdev, node->port, req->qpn ? IB_QPT_GSI : IB_QPT_SMI,
				    req->mgmt_class ? &claim : NULL, req->rmpp_version, umad_sent,
				    umad_received, agent, req->flags);
	if (IS_ERR(mad))
		return PTR_ERR(mad);
	if (put_user((u32)(agent - file->agents), id)) {
		ib_unregister_mad_agent(mad);
		return -EFAULT;
	}

	agent->mad = mad;
	if (!file->header_fixed)
		WRITE_ONCE(file->header_size, header_size);
	file->header_fixed = true;
	return 0;
}

static int register_agent2(struct umad_file *file, struct ib_user_mad_reg_req2 __user *arg)
{
	struct ib_user_mad_reg_req2 req;

	if (copy_from_user(&req, arg, sizeof(req)))
		return -EFAULT;
	if (req.qpn > 1)
		return -EINVAL;
	if (req.flags & ~IB_USER_MAD_REG_FLAGS_CAP)
		return put_user(IB_USER_MAD_REG_FLAGS_CAP, &arg->flags) ?: -EINVAL;
	return add_agent(file, &req, sizeof(struct ib_user_mad_hdr), &arg->id);
}

static int register_agent(struct umad_file *file, struct ib_user_mad_reg_req __user *arg)
{
	DECLARE_BITMAP(methods, IB_MGMT_MAX_METHODS);
	u32 words[IB_MGMT_MAX_METHODS / 32];
	struct ib_user_mad_reg_req2 req = {};
	struct ib_user_mad_reg_req old;

	if (copy_from_user(&old, arg, sizeof(old)))
		return -EFAULT;
	if (old.qpn > 1)
		return -EINVAL;

	/* The size of the caller's longs matters on big-endian machines. */
	if (in_compat_syscall()) {
		memcpy(words, old.method_mask, sizeof(words));
		bitmap_from_arr32(methods, words, IB_MGMT_MAX_METHODS);
	} else {
		memcpy(methods, old.method_mask, sizeof(methods));
	}
	bitmap_to_arr64(req.method_mask, methods, IB_MGMT_MAX_METHODS);
	req.qpn = old.qpn;
	req.mgmt_class = old.mgmt_class;
	req.mgmt_class_version = old.mgmt_class_version;
	req.oui = old.oui[0] << 16 | old.oui[1] << 8 | old.oui[2];
	req.rmpp_version = old.rmpp_version;
	return add_agent(file, &req, file->header_size, &arg->id);
}

static int remove_agent(struct umad_agent *agent)
{
	if (!agent->mad)
		return -EINVAL;
	ib_unregister_mad_agent(agent->mad);
	agent->mad = NULL;
	return 0;
}

static int unregister_agent(struct umad_file *file, u32 __user *arg)
{
	u32 id;

	if (get_user(id, arg))
		return -EFAULT;
	if (id >= UMAD_MAX_AGENTS)
		return -EINVAL;
	return remove_agent(&file->agents[array_index_nospec(id, UMAD_MAX_AGENTS)]);
}

void umad_unregister_all(struct umad_file *file)
{
	guard(rwsem_write)(&file->agents_lock);
	for (size_t id = 0; id < UMAD_MAX_AGENTS; id++)
		remove_agent(&file->agents[id]);
}

static int enable_pkey(struct umad_file *file)
{
	if (file->header_fixed)
		return -EINVAL;
	WRITE_ONCE(file->header_size, sizeof(struct ib_user_mad_hdr));
	return 0;
}

static int dispatch(struct umad_file *file, unsigned int command, void __user *arg, bool gone)
{
	guard(rwsem_write)(&file->agents_lock);
	switch (command) {
	case IB_USER_MAD_REGISTER_AGENT2:
		return gone ? -EPIPE : register_agent2(file, arg);
	case IB_USER_MAD_REGISTER_AGENT:
		return gone ? -EPIPE : register_agent(file, arg);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return gone ? -EINVAL : unregister_agent(file, arg);
	case IB_USER_MAD_ENABLE_PKEY:
		return enable_pkey(file);
	default:
		return -ENOTTY;
	}
}

long umad_ioctl(struct file *filp, unsigned int command, unsigned long arg)
{
	struct umad_file *file = filp->private_data;
	int ticket = ibc_node_enter(file->base.node);
	int err = dispatch(file, command, (void __user *)arg, ticket < 0);

	if (ticket >= 0)
		ibc_node_leave(file->base.node, ticket);
	return err;
}
