// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Traps tell the subnet manager of a change, again and again until it represses them. */

#include "fabric.h"

#define TRAP_LINK_STATE	cpu_to_be16(128)
#define GENERIC		BIT(7)
#define URGENT		1
#define INFORMATIONAL	4
#define OTHER_CHANGES	BIT(0)

#define REPEAT_DELAY	(HZ / 2)
/* A manager that has heard nothing by then finds the change in its next sweep. */
#define TRIES		8

struct notice {
	u8 kind;
	u8 producer[3];
	__be16 number;
	__be16 issuer;
	__be16 toggle_count;
	union {
		__be16 switch_lid;
		struct {
			__be16 reserved1;
			__be16 lid;
			__be16 local_changes;
			__be32 capabilities;
			__be16 which_changes;
			__be16 capabilities2;
		} __packed;
	};
} __packed;

static void send_traps(struct work_struct *work);

static DECLARE_DELAYED_WORK(trap_work, send_traps);
/* Of endpoints with a trap: those to be sent now, and those that wait for the next round. */
static LIST_HEAD(due);
static LIST_HEAD(sent);

/* One at a time, so that a repress that was sent before the change does not cover it. */
static void begin_trap(struct fabric_endpoint *end)
{
	static u64 next_tid;

	end->trap_tid = cpu_to_be64(++next_tid);
	end->trap_tries = TRIES;
	list_move_tail(&end->trapping, &due);
	mod_delayed_work(shca_wq, &trap_work, 0);
}

void fabric_raise_trap(struct fabric_port *port, enum fabric_trap trap)
{
	lockdep_assert_held(&fabric_lock);

	if (port->end->sm_lid) {
		port->end->traps |= BIT(trap);
		begin_trap(port->end);
	}
}

static void end_trap(struct fabric_endpoint *end)
{
	end->traps &= end->traps - 1;
	if (end->traps)
		begin_trap(end);
	else
		list_del_init(&end->trapping);
}

void fabric_repress_trap(struct fabric_port *port, __be64 tid)
{
	lockdep_assert_held(&fabric_lock);

	if (port->end->traps && tid == port->end->trap_tid)
		end_trap(port->end);
}

static void write_trap(const struct fabric_endpoint *end, struct ib_smp *smp)
{
	struct notice *notice = (struct notice *)smp->data;
	enum fabric_trap trap = __ffs(end->traps);

	*smp = (struct ib_smp){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = end->trap_tid,
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	notice->producer[2] = end->port->node->type;
	notice->issuer = cpu_to_be16(end->lid);
	if (trap == FABRIC_TRAP_LINK) {
		notice->kind = GENERIC | URGENT;
		notice->number = TRAP_LINK_STATE;
		notice->switch_lid = notice->issuer;
		return;
	}

	notice->kind = GENERIC | INFORMATIONAL;
	notice->number = IB_NOTICE_TRAP_CAP_MASK_CHG;
	notice->lid = notice->issuer;
	notice->capabilities = cpu_to_be32(end->capabilities);
	notice->capabilities2 = cpu_to_be16(FABRIC_CAPABILITIES2);
	if (trap == FABRIC_TRAP_DESCRIPTION) {
		notice->local_changes = cpu_to_be16(OTHER_CHANGES);
		notice->which_changes = cpu_to_be16(IB_NOTICE_TRAP_NODE_DESC_CHG);
	}
}

/* Returns the port that is to send @smp to @sm_lid, or null if none is due. */
static struct fabric_port *next_trap(struct ib_smp *smp, u16 *sm_lid)
{
	struct fabric_endpoint *end;

	lockdep_assert_held(&fabric_lock);

	end = list_first_entry_or_null(&due, struct fabric_endpoint, trapping);
	if (!end) {
		list_splice_init(&sent, &due);
		if (!list_empty(&due))
			queue_delayed_work(shca_wq, &trap_work, REPEAT_DELAY);
		return NULL;
	}

	write_trap(end, smp);
	*sm_lid = end->sm_lid;
	if (--end->trap_tries)
		list_move_tail(&end->trapping, &sent);
	else
		end_trap(end);
	return end->port;
}

static void send_traps(struct work_struct *work)
{
	struct fabric_port *port;
	struct ib_smp smp;
	u16 sm_lid;

	for (;;) {
		spin_lock_irq(&fabric_lock);
		port = next_trap(&smp, &sm_lid);
		spin_unlock_irq(&fabric_lock);
		if (!port)
			return;

		local_bh_disable();
		rcu_read_lock();
		fabric_send_smp(port, &smp, sm_lid);
		rcu_read_unlock();
		local_bh_enable();
		cond_resched();
	}
}

/* For a fabric that nothing changes any more. */
void fabric_traps_stop(void)
{
	cancel_delayed_work_sync(&trap_work);
	INIT_LIST_HEAD(&due);
	INIT_LIST_HEAD(&sent);
}
