/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Character devices under /dev/infiniband, whose removal waits for no process.
 *
 * A module registers a node type, then an ib_client that creates and destroys
 * the nodes. Its open() and release() call ibc_file_open() and ibc_file_close().
 * Its other file operations use the device only between ibc_node_enter() and
 * ibc_node_leave(), and do not wait there for what a process or a peer may
 * never do: a blocking read() sleeps outside, and @detach wakes it.
 */
#ifndef IBC_NODE_H
#define IBC_NODE_H

#include <linux/completion.h>
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/srcu.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

struct ibc_file;

/**
 * struct ibc_node_type - a family of nodes, and their class in sysfs
 * @name: nodes are called NAME0, NAME1 ... Netlink finds them by this name, and
 *	loads the module that has MODULE_ALIAS_RDMA_CLIENT(NAME).
 * @class_name: the folder in /sys/class
 * @companion_of: instead, a type whose folder it shares. Each node has the number of one
 *	of that type's, which outlives it.
 * @abi_version: the content of the class's abi_version file
 * @first_minor: of node 0, under major 231
 * @fixed_minors: how many nodes go there; the rest get a dynamic major
 * @mode: of the nodes; 0 is for root alone
 * @per_port: a node belongs to a port, and has a "port" file beside "ibdev"
 * @driver_abi: a node speaks its driver's ABI too. It has an abi_version file
 *	with that version, which netlink reports along with the driver's id.
 * @fops: the file operations
 * @detach: releases all that a file holds of the device, and wakes its sleepers.
 *	Called exactly once for each opened file: when it is closed or when its
 *	node is destroyed, whichever comes first. No other operation on the file
 *	is inside the gate then, and none will be. May sleep.
 */
struct ibc_node_type {
	const char *name;
	const char *class_name;
	struct ibc_node_type *companion_of;
	u32 abi_version;
	u32 first_minor;
	u32 fixed_minors;
	umode_t mode;
	bool per_port;
	bool driver_abi;
	const struct file_operations *fops;
	void (*detach)(struct ibc_file *file);

	/* private: */
	struct list_head entry;
	struct class class;
	struct class_attribute_string abi_attr;
	char abi_text[12];
	u32 overflow_major;
	struct xarray nodes;
};

/**
 * struct ibc_node - one character device; lives until its last file is closed
 * @ibdev: its memory lives as long as the node, but its driver may be called
 *	only inside the gate and from @detach
 * @port: 0 unless the type is per port
 * @data: the creator's; valid wherever the driver may be called
 * @dev: the device in sysfs
 */
struct ibc_node {
	struct ib_device *ibdev;
	u32 port;
	void *data;
	struct device dev;

	/* private: */
	struct ibc_node_type *type;
	u32 number;
	bool gone;
	struct srcu_struct gate;
	struct completion detached;
	/* Guards @files while the gate is open. */
	spinlock_t lock;
	struct list_head files;
};

/* Embedded in the module's state of an open file. */
struct ibc_file {
	struct ibc_node *node;
	/* The cookie of the network namespace where it was opened, whose GIDs it may use. */
	u64 net;
	struct list_head entry;
};

int ibc_node_type_register(struct ibc_node_type *type);
void ibc_node_type_unregister(struct ibc_node_type *type);

/* The node takes the lowest free number, and can be opened before this returns. */
struct ibc_node *ibc_node_create(struct ibc_node_type *type, struct ib_device *ibdev, u32 port,
				 void *data);
struct ibc_node *ibc_node_create_companion(struct ibc_node_type *type, const struct ibc_node *of);
/* Shuts the gate, waits for those inside, and detaches every open file. */
void ibc_node_destroy(struct ibc_node *node);

/*
 * Ties @file to the node behind @inode. It can be detached before this returns,
 * so initialise it first. Fails with -ENXIO if the node is gone, and with -EPERM
 * if the caller's network namespace cannot see the device.
 */
int ibc_file_open(struct ibc_file *file, struct ibc_node_type *type, struct inode *inode);
/* On return @file has been detached, and its node may have been freed. */
void ibc_file_close(struct ibc_file *file);

/**
 * struct ibc_lone_node - a node that belongs to no device, which its module creates
 * @name: netlink finds it by this, and loads the module with MODULE_ALIAS_RDMA_CLIENT(NAME)
 * @abi_version: what netlink reports
 * @dev: the node, such as a miscdevice's this_device
 */
struct ibc_lone_node {
	const char *name;
	u32 abi_version;
	const struct device *dev;

	/* private: */
	struct list_head entry;
};

void ibc_lone_node_register(struct ibc_lone_node *node);
void ibc_lone_node_unregister(struct ibc_lone_node *node);

/*
 * Puts a node's attributes into a netlink message. @ibdev is null for a lone node,
 * and @port unless the type is per port. Returns -ENOENT if there is no such node.
 */
int ibc_node_describe(const char *type_name, const struct ib_device *ibdev, const u32 *port,
		      struct sk_buff *msg);

/* For poll() and wait conditions. True by the time that removal calls @detach. */
static inline bool ibc_node_gone(const struct ibc_node *node)
{
	return READ_ONCE(node->gone);
}

static inline void ibc_node_leave(struct ibc_node *node, int ticket)
{
	__acquire(&node->gate);
	srcu_read_unlock(&node->gate, ticket);
}

/* Returns a ticket for ibc_node_leave(), or -EIO once the device is gone. Nests. */
static inline int ibc_node_enter(struct ibc_node *node)
{
	int ticket = srcu_read_lock(&node->gate);

	/* Sparse cannot tell from a ticket whether the gate is held; lockdep can. */
	__release(&node->gate);
	if (likely(!ibc_node_gone(node)))
		return ticket;
	ibc_node_leave(node, ticket);
	return -EIO;
}

#endif
