/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * An adapter's rules. Those of one kind and mask have a shape in common, and a frame
 * costs one look into a hash table for each shape, however many rules have it.
 */
#ifndef SHCA_RAW_STEERING_H
#define SHCA_RAW_STEERING_H

#include <linux/hash.h>
#include <linux/netfilter.h>

#include "softhca/device.h"
#include "rule.h"

/* Also the most rules, so that a bucket has one on average at most. */
#define SHCA_BUCKET_BITS	12

struct shca_shape {
	struct hlist_node node;
	/* The words of the mask that are not 0. */
	u8 count;
	u8 words[sizeof(union shca_flow_key) / sizeof(u64)];
	bool has_tunnel;
	union shca_flow_key mask;
	unsigned int users;
	struct rcu_head rcu;
};

/* It exists exactly while the adapter has a rule. */
struct shca_steering {
	struct shca_device *dev;
	struct hlist_head shapes[SHCA_RULE_KINDS];
	unsigned int rules;
	u64 next_age;
	/* Each hook is registered while it has rules. */
	unsigned int steerers, sniffers;
	struct nf_hook_ops ingress;
	struct packet_type tap;
	struct rcu_head rcu;

	struct hlist_head buckets[BIT(SHCA_BUCKET_BITS)];
};

static inline struct hlist_head *shca_bucket(struct shca_steering *steering,
					     const struct shca_shape *shape,
					     const union shca_flow_key *key)
{
	u64 hash = (uintptr_t)shape;

	for (int i = 0; i < shape->count; i++) {
		u8 word = shape->words[i];

		hash = (hash ^ (key->words[word] & shape->mask.words[word])) * GOLDEN_RATIO_64;
		/* A product moves bits only upwards, and addresses differ in their last bytes. */
		hash ^= hash >> 32;
	}
	return &steering->buckets[hash_64(hash, SHCA_BUCKET_BITS)];
}

static inline bool shca_rule_precedes(const struct shca_rule *rule, const struct shca_rule *other)
{
	return rule->level != other->level ? rule->level < other->level : rule->age < other->age;
}

/* The functions of the two hooks. */
unsigned int shca_steering_ingress(void *priv, struct sk_buff *skb,
				   const struct nf_hook_state *state);
int shca_steering_tap(struct sk_buff *skb, struct net_device *ndev, struct packet_type *tap,
		      struct net_device *first_ndev);

/* Gives the rules of the port a copy of what @sender is about to send. Needs RCU. */
void shca_steering_loop_back(const struct shca_raw_qp *sender, struct sk_buff *skb);

#endif
