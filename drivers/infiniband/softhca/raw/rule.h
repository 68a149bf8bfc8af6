/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A flow rule. Nothing in it changes while frames can find it. */
#ifndef SHCA_RAW_RULE_H
#define SHCA_RAW_RULE_H

#include <linux/etherdevice.h>

#include "headers.h"

enum shca_rule_kind {
	/* The first of these that matches takes the frame from the host. */
	SHCA_RULE_TAKES,
	/* Each of these that comes before that one gets a copy. */
	SHCA_RULE_COPIES,
	/* Each of these gets a copy of what the interface receives and sends. */
	SHCA_RULE_SNIFFS,
	SHCA_RULE_KINDS
};

/* What an interface must let in, beyond its own address and broadcasts. */
enum shca_filter {
	SHCA_FILTER_NONE,
	SHCA_FILTER_UNICAST,
	SHCA_FILTER_MULTICAST,
	SHCA_FILTER_ALL_MULTICAST,
	SHCA_FILTER_PROMISCUOUS,
};

struct shca_tally {
	u64 value[SOFTHCA_FLOW_COUNTERS];
};

struct shca_flow_counters {
	struct ib_counters ibcounters;
	struct shca_tally __percpu *tally;
	/* Whether a frame may ever have been counted here. */
	bool had_rule;
};

struct shca_rule {
	/* In a bucket of the adapter's table, in the order of @level and then of @age. */
	struct hlist_node node;
	struct shca_shape *shape;
	/* The priority, with the default rules behind all others. */
	u32 level;
	u64 age;

	struct shca_raw_qp *qp;
	struct shca_tally __percpu *tally;
	u32 tag;
	bool drops;
	enum shca_rule_kind kind;
	/* The value has no bit outside the mask. */
	union shca_flow_key value, mask;

	/* What was added to the interface for it. */
	enum shca_filter filter;
	bool filters_vlan;
	struct ib_flow ibflow;
	struct rcu_head rcu;
};

static inline struct shca_flow_counters *to_shca_counters(struct ib_counters *ibcounters)
{
	return container_of(ibcounters, struct shca_flow_counters, ibcounters);
}

/* Whether it matches on the whole of the destination address. */
static inline bool shca_rule_names_address(const struct shca_rule *rule)
{
	return is_broadcast_ether_addr(rule->mask.outer.dst_mac);
}

/* Fills in what @attr says of a zeroed rule. */
int shca_rule_parse(struct shca_rule *rule, const struct ib_flow_attr *attr);

/* Has @ndev let in the frames that the rule can match, and gives that back. Under RTNL. */
int shca_filter_add(struct shca_rule *rule, struct net_device *ndev);
void shca_filter_remove(const struct shca_rule *rule, struct net_device *ndev);

#endif
