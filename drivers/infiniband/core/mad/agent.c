// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Agents, and which of them a MAD belongs to. */

#include "mad.h"

#define LAST_CLASS_VERSION	0x82
/* Some adapters use a TID's top byte themselves. */
#define HI_TIDS			XA_LIMIT(1, 0xffffff)

void mad_agent_hold(struct mad_agent *agent)
{
	refcount_inc(&agent->holds);
}

void mad_agent_release(struct mad_agent *agent)
{
	if (refcount_dec_and_test(&agent->holds))
		complete(&agent->released);
}

int ib_mad_kernel_rmpp_agent(const struct ib_mad_agent *agent)
{
	if (agent->flags & IB_MAD_USER_RMPP)
		return false;
	return agent->rmpp_version != 0;
}
EXPORT_SYMBOL(ib_mad_kernel_rmpp_agent);

static void set_oui(struct ib_mad_reg_req *claim, const u8 *oui)
{
	if (mad_class_is_vendor(claim->mgmt_class))
		memcpy(claim->oui, oui, sizeof(claim->oui));
	else
		memset(claim->oui, 0, sizeof(claim->oui));
}

/* The agent that has claimed any of these methods. */
static struct mad_agent *find_claimant(struct mad_qp *qp, const struct ib_mad_reg_req *wanted)
{
	struct mad_agent *agent;
	unsigned long hi_tid;

	lockdep_assert_held(&qp->lock);

	xa_for_each(&qp->agents, hi_tid, agent) {
		const struct ib_mad_reg_req *claim = &agent->claim;

		if (claim->mgmt_class == wanted->mgmt_class &&
		    claim->mgmt_class_version == wanted->mgmt_class_version &&
		    !memcmp(claim->oui, wanted->oui, sizeof(claim->oui)) &&
		    bitmap_intersects(claim->method_mask, wanted->method_mask, IB_MGMT_MAX_METHODS))
			return agent;
	}
	return NULL;
}

/* A request goes to whoever claimed it, and a reply to whoever made its TID. */
struct mad_agent *mad_agent_for(struct mad_qp *qp, const struct mad_packet *packet)
{
	const struct ib_mad_hdr *hdr = &packet->mad.mad_hdr;
	struct ib_mad_reg_req wanted = {
		.mgmt_class = hdr->mgmt_class,
		.mgmt_class_version = hdr->class_version,
	};
	struct mad_agent *agent;

	lockdep_assert_held(&qp->lock);

	if (ib_response_mad(hdr)) {
		agent = xa_load(&qp->agents, upper_32_bits(be64_to_cpu(hdr->tid)));
		return agent && agent->public.recv_handler ? agent : NULL;
	}
	set_oui(&wanted, packet->vendor.oui);
	__set_bit(hdr->method, wanted.method_mask);
	return find_claimant(qp, &wanted);
}

static int publish(struct mad_qp *qp, struct mad_agent *agent)
{
	int err = -EINVAL;

	spin_lock_irq(&qp->lock);
	if (!find_claimant(qp, &agent->claim))
		err = xa_err(xa_store(&qp->agents, agent->public.hi_tid, agent, GFP_NOWAIT));
	spin_unlock_irq(&qp->lock);
	return err;
}

struct ib_mad_agent *mad_agent_add(struct mad_qp *qp, const struct ib_mad_agent *template,
				   const struct ib_mad_reg_req *claim)
{
	struct mad_agent *agent = kzalloc(sizeof(*agent), GFP_KERNEL_ACCOUNT);
	int err;

	if (!agent)
		return ERR_PTR(-ENOMEM);

	agent->public = *template;
	agent->public.device = qp->device;
	agent->public.port_num = qp->port;
	agent->public.qp = qp->ibqp;
	agent->qp = qp;
	if (claim) {
		agent->claim = *claim;
		set_oui(&agent->claim, claim->oui);
	}
	INIT_LIST_HEAD(&agent->sends);
	refcount_set(&agent->holds, 1);
	init_completion(&agent->released);
	err = ibc_security_add_agent(&agent->public);
	if (err)
		goto free;

	/* Cyclic, so that a late reply does not find its agent's successor. */
	err = xa_alloc_cyclic_irq(&qp->agents, &agent->public.hi_tid, NULL, HI_TIDS,
				  &qp->next_hi_tid, GFP_KERNEL);
	if (err < 0)
		goto remove_label;
	err = publish(qp, agent);
	if (err)
		goto release_tid;
	return &agent->public;

release_tid:
	xa_erase_irq(&qp->agents, agent->public.hi_tid);
remove_label:
	ibc_security_remove_agent(&agent->public);
free:
	kfree(agent);
	return ERR_PTR(err);
}

static bool is_valid(const struct ib_mad_agent *agent, const struct ib_mad_reg_req *claim,
		     enum ib_qp_type type)
{
	u8 mgmt_class;

	if (agent->rmpp_version > IB_MGMT_RMPP_VERSION)
		return false;
	if (!claim)
		return agent->send_handler && !(agent->flags & IB_MAD_USER_RMPP);

	mgmt_class = claim->mgmt_class;
	if (mad_class_is_subnet(mgmt_class) != (type == IB_QPT_SMI))
		return false;
	if (type == IB_QPT_GSI && (!mgmt_class || mgmt_class > IB_MGMT_CLASS_VENDOR_RANGE2_END))
		return false;
	if (mad_class_is_vendor(mgmt_class) && !memchr_inv(claim->oui, 0, sizeof(claim->oui)))
		return false;
	if (agent->rmpp_version && !ib_is_mad_class_rmpp(mgmt_class))
		return false;
	return agent->recv_handler && claim->mgmt_class_version <= LAST_CLASS_VERSION;
}

struct ib_mad_agent *ib_register_mad_agent(struct ib_device *device, u32 port,
					   enum ib_qp_type qp_type, struct ib_mad_reg_req *claim,
					   u8 rmpp_version, ib_mad_send_handler on_send,
					   ib_mad_recv_handler on_recv, void *context, u32 flags)
{
	const struct ib_mad_agent template = {
		.send_handler = on_send,
		.recv_handler = on_recv,
		.context = context,
		.flags = flags,
		.rmpp_version = rmpp_version,
	};
	struct mad_qp *qp;

	if (!rdma_is_port_valid(device, port))
		return ERR_PTR(-ENODEV);
	if (qp_type != IB_QPT_SMI && qp_type != IB_QPT_GSI)
		return ERR_PTR(-EINVAL);
	if (!mad_port_has(device, port, qp_type))
		return ERR_PTR(-EPROTONOSUPPORT);
	if (!is_valid(&template, claim, qp_type))
		return ERR_PTR(-EINVAL);

	qp = mad_qp_of(device, port, qp_type);
	return qp ? mad_agent_add(qp, &template, claim) : ERR_PTR(-ENODEV);
}
EXPORT_SYMBOL(ib_register_mad_agent);

void ib_unregister_mad_agent(struct ib_mad_agent *public)
{
	struct mad_agent *agent = to_mad_agent(public);
	struct mad_qp *qp = agent->qp;
	struct mad_send *send, *next;

	spin_lock_irq(&qp->lock);
	agent->closing = true;
	xa_erase(&qp->agents, public->hi_tid);
	list_for_each_entry_safe(send, next, &agent->sends, agent_link)
		mad_send_finish(send, IB_WC_WR_FLUSH_ERR);
	rmpp_forget_agent(agent);
	/* Not settled here: the caller may hold a lock that other agents' handlers take. */
	mad_timer_update(qp);
	spin_unlock_irq(&qp->lock);

	mad_agent_release(agent);
	wait_for_completion(&agent->released);
	ibc_security_remove_agent(public);
	kfree(agent);
}
EXPORT_SYMBOL(ib_unregister_mad_agent);
