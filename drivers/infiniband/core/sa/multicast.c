// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Multicast groups. The SA knows ports, not users, so a port's users share its
 * membership: it holds each join state for as long as one of them needs it.
 *
 * Whatever happens to a group only marks it as changed. The port's work then brings
 * what the SA has granted into line with what the members want, one request at a time.
 */

#include <rdma/ib_cache.h>

#include "sa.h"

#define TIMEOUT_MS	3000
#define JOIN_STATES	GENMASK(NUM_JOIN_MEMBERSHIP_TYPES - 1, 0)

struct sa_group {
	struct sa_port *port;
	struct rb_node node;
	/* In sa_port.changed, or empty. */
	struct list_head link;
	/* As the SA last described it. Its join states are those that the port holds. */
	struct ib_sa_mcmember_rec rec;
	/* Where the port had the group's partition then, or an error. */
	int pkey_index;
	/* Members, oldest first. */
	struct list_head applicants;
	struct list_head admitted;

	struct ib_sa_query query;
	bool asking;
	/* The states that the query is to add; none if it leaves, or has been overtaken. */
	u8 joining;
	/* On whose behalf, unless that member has gone. */
	struct sa_member *sponsor;
};

struct sa_member {
	struct ib_sa_multicast public;
	struct ib_sa_client *client;
	struct sa_port *port;
	/* Null once it has been refused or evicted. */
	struct sa_group *group;
	/* In one of the group's lists, in sa_port.evicted, or empty. */
	struct list_head link;
	u8 states;
	/* Why its request to the SA failed. */
	int refusal;
	bool in_callback;
	/* Its owner is freeing it, whatever the callback returns. */
	bool leaving;
};

static struct sa_group *group_at(const struct rb_node *node)
{
	return rb_entry_safe(node, struct sa_group, node);
}

static int compare_mgid(const void *mgid, const struct rb_node *node)
{
	return memcmp(mgid, &group_at(node)->rec.mgid, sizeof(union ib_gid));
}

static bool comes_before(struct rb_node *a, const struct rb_node *b)
{
	return compare_mgid(&group_at(a)->rec.mgid, b) < 0;
}

/* An MGID of zero asks the SA for a new group, so it names none. */
static struct sa_group *find_group(struct sa_port *port, const union ib_gid *mgid)
{
	lockdep_assert_held(&port->lock);
	return rdma_is_zero_gid(mgid) ? NULL : group_at(rb_find(mgid, &port->groups, compare_mgid));
}

static void mark_changed(struct sa_group *group)
{
	lockdep_assert_held(&group->port->lock);
	if (list_empty(&group->link))
		list_add_tail(&group->link, &group->port->changed);
	queue_work(sa_wq, &group->port->work);
}

static int locate_partition(const struct sa_group *group)
{
	u16 index;

	return ib_find_cached_pkey(group->port->device, group->port->number,
				   be16_to_cpu(group->rec.pkey), &index) ?: index;
}

static int accept_grant(struct sa_group *group, const void *record)
{
	struct rb_root *groups = &group->port->groups;
	struct ib_sa_mcmember_rec granted;

	sa_unpack_member(record, &granted);
	if (group->joining & ~granted.join_state || rdma_is_zero_gid(&granted.mgid))
		return -EINVAL;
	if (!rdma_is_zero_gid(&group->rec.mgid) && compare_mgid(&granted.mgid, &group->node))
		return -EINVAL;

	/* Any further states were joined by others, through ib_umad, and are theirs to leave. */
	granted.join_state = group->rec.join_state | group->joining;
	rb_erase(&group->node, groups);
	group->rec = granted;
	rb_add(&group->node, groups, comes_before);
	group->pkey_index = locate_partition(group);
	return 0;
}

/* There is nothing to be done about a leave that fails. */
static void conclude(struct sa_group *group, int status, const void *record)
{
	lockdep_assert_held(&group->port->lock);
	if (group->joining && !status)
		status = accept_grant(group, record);
	if (group->joining && group->sponsor)
		group->sponsor->refusal = status;
	group->asking = false;
	group->joining = 0;
	group->sponsor = NULL;
	mark_changed(group);
}

static void answered(struct ib_sa_query *query, int status, void *record)
{
	struct sa_group *group = container_of(query, struct sa_group, query);
	struct sa_port *port = group->port;

	spin_lock_irq(&port->lock);
	conclude(group, status, record);
	spin_unlock_irq(&port->lock);
}

/* Drops the lock for a while. */
static void ask(struct sa_group *group, u8 method, const struct ib_sa_mcmember_rec *rec,
		ib_sa_comp_mask components)
{
	struct sa_port *port = group->port;
	int id;

	group->asking = true;
	group->query = (struct ib_sa_query){
		.request = { method, IB_SA_ATTR_MC_MEMBER_REC, components, TIMEOUT_MS, answered },
	};
	sa_pack_member(rec, group->query.record);

	spin_unlock_irq(&port->lock);
	id = sa_query_start(port, &group->query, GFP_KERNEL);
	spin_lock_irq(&port->lock);
	if (id < 0)
		conclude(group, id, NULL);
}

static void detach(struct sa_member *member)
{
	struct sa_group *group = member->group;

	lockdep_assert_held(&member->port->lock);
	list_del_init(&member->link);
	member->group = NULL;
	if (!group)
		return;
	if (group->sponsor == member)
		group->sponsor = NULL;
	mark_changed(group);
}

static void free_member(struct sa_member *member)
{
	struct sa_port *port = member->port;

	detach(member);
	port->members--;
	wake_up(&port->progress);
	sa_client_release(member->client);
	kfree(member);
}

/* Drops the lock for the callback, whose result may ask us to free the member. */
static void tell(struct sa_member *member, int status)
{
	struct sa_port *port = member->port;
	int result;

	if (status)
		detach(member);
	member->in_callback = true;
	spin_unlock_irq(&port->lock);
	result = member->public.callback(status, &member->public);
	spin_lock_irq(&port->lock);
	member->in_callback = false;
	wake_up(&port->progress);
	if (result && !member->leaving)
		free_member(member);
}

static void consider(struct sa_group *group, struct sa_member *member)
{
	struct ib_sa_multicast *wish = &member->public;

	if (member->refusal) {
		tell(member, member->refusal);
	} else if (member->states & ~group->rec.join_state) {
		group->joining = member->states;
		group->sponsor = member;
		ask(group, IB_MGMT_METHOD_SET, &wish->rec, wish->comp_mask);
	} else if (!sa_group_suits(&group->rec, &wish->rec, wish->comp_mask)) {
		tell(member, -EINVAL);
	} else {
		wish->rec = group->rec;
		wish->rec.join_state = member->states;
		list_move_tail(&member->link, &group->admitted);
		mark_changed(group);
		tell(member, 0);
	}
}

static u8 unneeded_states(const struct sa_group *group)
{
	u8 states = group->rec.join_state;
	const struct sa_member *member;

	list_for_each_entry(member, &group->admitted, link) {
		states &= ~member->states;
		if (!states)
			break;
	}
	return states;
}

/* Takes one step. If another may be due, the group has been marked as changed again. */
static void advance(struct sa_group *group)
{
	struct ib_sa_mcmember_rec leave = group->rec;
	struct sa_port *port = group->port;

	lockdep_assert_held(&port->lock);
	list_del_init(&group->link);
	if (group->asking)
		return;
	if (!list_empty(&group->applicants)) {
		consider(group, list_first_entry(&group->applicants, struct sa_member, link));
		return;
	}

	leave.join_state = unneeded_states(group);
	if (leave.join_state) {
		group->rec.join_state &= ~leave.join_state;
		ask(group, IB_SA_METHOD_DELETE, &leave, IB_SA_MCMEMBER_REC_JOIN_STATE |
		    IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID);
	} else if (list_empty(&group->admitted)) {
		rb_erase(&group->node, &port->groups);
		kfree(group);
		wake_up(&port->progress);
	}
}

static void groups_work(struct work_struct *work)
{
	struct sa_port *port = container_of(work, struct sa_port, work);

	spin_lock_irq(&port->lock);
	for (;;) {
		if (!list_empty(&port->evicted))
			tell(list_first_entry(&port->evicted, struct sa_member, link), -ENETRESET);
		else if (!list_empty(&port->changed))
			advance(list_first_entry(&port->changed, struct sa_group, link));
		else
			break;
		spin_unlock_irq(&port->lock);
		cond_resched();
		spin_lock_irq(&port->lock);
	}
	spin_unlock_irq(&port->lock);
}

/* Takes over @spare, which becomes the group if the port has none of that name. */
static void apply(struct sa_member *member, struct sa_group *spare)
{
	const union ib_gid *mgid = &member->public.rec.mgid;
	struct sa_port *port = member->port;
	struct sa_group *group = find_group(port, mgid);

	if (group) {
		kfree(spare);
	} else {
		group = spare;
		group->port = port;
		group->rec.mgid = *mgid;
		INIT_LIST_HEAD(&group->link);
		INIT_LIST_HEAD(&group->applicants);
		INIT_LIST_HEAD(&group->admitted);
		rb_add(&group->node, &port->groups, comes_before);
	}
	member->group = group;
	list_add_tail(&member->link, &group->applicants);
	port->members++;
	mark_changed(group);
}

struct ib_sa_multicast *
ib_sa_join_multicast(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
		     struct ib_sa_mcmember_rec *rec, ib_sa_comp_mask comp_mask, gfp_t gfp_mask,
		     int (*callback)(int status, struct ib_sa_multicast *multicast), void *context)
{
	struct sa_port *port = sa_port_of(device, port_num);
	struct sa_member *member;
	struct sa_group *spare;
	unsigned long flags;

	if (!port)
		return ERR_PTR(-ENODEV);
	if (!rec->join_state || rec->join_state & ~JOIN_STATES)
		return ERR_PTR(-EINVAL);
	member = kmalloc(sizeof(*member), gfp_mask);
	spare = kzalloc(sizeof(*spare), gfp_mask);
	if (!member || !spare) {
		kfree(spare);
		kfree(member);
		return ERR_PTR(-ENOMEM);
	}

	*member = (struct sa_member){
		.public = { *rec, comp_mask, callback, context },
		.client = client,
		.port = port,
		.states = rec->join_state,
	};
	sa_client_hold(client);
	spin_lock_irqsave(&port->lock, flags);
	apply(member, spare);
	spin_unlock_irqrestore(&port->lock, flags);
	return &member->public;
}
EXPORT_SYMBOL(ib_sa_join_multicast);

void ib_sa_free_multicast(struct ib_sa_multicast *multicast)
{
	struct sa_member *member = container_of(multicast, struct sa_member, public);
	struct sa_port *port = member->port;

	might_sleep();
	spin_lock_irq(&port->lock);
	detach(member);
	member->leaving = true;
	wait_event_lock_irq(port->progress, !member->in_callback, port->lock);
	free_member(member);
	spin_unlock_irq(&port->lock);
}
EXPORT_SYMBOL(ib_sa_free_multicast);

int ib_sa_get_mcmember_rec(struct ib_device *device, u32 port_num, union ib_gid *mgid,
			   struct ib_sa_mcmember_rec *rec)
{
	struct sa_port *port = sa_port_of(device, port_num);
	struct sa_group *group;
	unsigned long flags;

	if (!port)
		return -ENODEV;
	spin_lock_irqsave(&port->lock, flags);
	group = find_group(port, mgid);
	if (group)
		*rec = group->rec;
	spin_unlock_irqrestore(&port->lock, flags);
	return group ? 0 : -EADDRNOTAVAIL;
}
EXPORT_SYMBOL(ib_sa_get_mcmember_rec);

/* Members have to join anew. For applicants we do that ourselves. */
static void forget(struct sa_group *group)
{
	struct sa_member *member;

	list_for_each_entry(member, &group->admitted, link)
		member->group = NULL;
	list_splice_tail_init(&group->admitted, &group->port->evicted);
	group->rec.join_state = 0;
	/* Whatever the answer to a request under way, it is out of date. */
	group->joining = 0;
	if (group->asking)
		ib_sa_cancel_query(READ_ONCE(group->query.id), &group->query);
	mark_changed(group);
}

static void forget_groups(struct sa_port *port, bool all)
{
	spin_lock_irq(&port->lock);
	for (struct rb_node *node = rb_first(&port->groups); node; node = rb_next(node)) {
		struct sa_group *group = group_at(node);

		if (all || (group->rec.join_state && group->pkey_index != locate_partition(group)))
			forget(group);
	}
	spin_unlock_irq(&port->lock);
}

/* The SA no longer knows of the port's memberships. */
void sa_groups_forget(struct sa_port *port)
{
	forget_groups(port, true);
}

/* Members' QPs have the index of the group's partition, so they must hear if it moves. */
void sa_groups_check_partitions(struct sa_port *port)
{
	forget_groups(port, false);
}

void sa_groups_init(struct sa_port *port)
{
	INIT_LIST_HEAD(&port->changed);
	INIT_LIST_HEAD(&port->evicted);
	INIT_WORK(&port->work, groups_work);
	init_waitqueue_head(&port->progress);
}

void sa_groups_drain(struct sa_port *port)
{
	spin_lock_irq(&port->lock);
	wait_event_lock_irq(port->progress, !port->members && RB_EMPTY_ROOT(&port->groups),
			    port->lock);
	spin_unlock_irq(&port->lock);
	flush_work(&port->work);
}
