/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Connections by address and port. Each rdma_cm_id is a struct cma_id, whose state
 * changes in cma_step() alone, by the table in state.c. What depends on the kind
 * of port is behind struct cma_link.
 *
 * Sleeping locks, outermost first:
 *   cma_id.handler_lock  held while the owner's handler runs; a listener's comes
 *			  before that of its new id
 *   cma_id.lock	  held throughout each call, so never by a handler
 *   RTNL		  taken to join a group, and held when an interface changes
 *   cma_devices_lock	  the devices, and which ids they have
 *   ports_lock		  the bindings
 *
 * Events of the CM reach the handler in the CM's own work items. All others are
 * worked out from the id's state by cma_deliver(), so none is ever allocated or lost.
 *
 * Teardown: an id enters DESTROYING under its handler_lock, after which no handler
 * starts. cma_release() then takes away all that could find it: its timer, its
 * binding, its CM id, whose handlers it waits for with no lock held, and its place
 * on the device. Those who had found it before hold a reference, and see the state.
 * Removing a device reports to each of its ids and waits for the kernel's to be
 * destroyed. A process's ids it releases itself.
 */
#ifndef CMA_CMA_H
#define CMA_CMA_H

#include <linux/kref.h>

#include "address.h"
#include "cm/user.h"
#include "core/resource.h"
#include "ports.h"

#define CMA_UNSET	(-1)

struct cma_id;
struct cma_port;

/**
 * struct cma_link - what differs between link layers. The id is locked.
 * @find_source: returns a reference to the entry of @host in @net, or of any
 *	address there if @host is null; or null
 * @describe: fills in what @addr says about the source, from @entry. Sets @addr->net
 *	to the namespace that the entry belongs to, with no reference.
 * @find_peer: completes the id's dev_addr for its peer's GID. It does not wait, but
 *	fails with -EAGAIN and names the neighbour that it needs.
 * @find_path: fills in the id's primary path
 * @adopt_path: completes a primary path that the owner gave, or refuses it
 * @join: fills in @attr, which borrows the id's reference to the source GID
 * @leave: undoes @join
 */
struct cma_link {
	const struct ib_gid_attr *(*find_source)(const struct cma_port *port, const struct net *net,
						 const struct cma_host *host);
	int (*describe)(const struct ib_gid_attr *entry, struct rdma_dev_addr *addr);
	int (*find_peer)(struct cma_id *id, const void **neighbour);
	int (*find_path)(struct cma_id *id, struct sa_path_rec *path);
	int (*adopt_path)(struct cma_id *id, struct sa_path_rec *path);
	int (*join)(struct cma_id *id, struct ibc_cma_group *group, const struct sockaddr *addr,
		    struct rdma_ah_attr *attr);
	void (*leave)(struct ibc_cma_group *group);
};

struct cma_port {
	struct cma_device *dev;
	u32 number;
	/* Null for a port that we cannot use. */
	const struct cma_link *link;
	/* For new ids. They change under cma_devices_lock. */
	enum ib_gid_type gid_type;
	u8 tos;
};

struct cma_device {
	struct ib_device *ibdev;
	/* Hears the requests for all ports of all port spaces. */
	struct ib_cm_id *listener;
	/* Under cma_devices_lock, like the two that follow. */
	struct list_head entry;
	struct list_head ids;
	/* Attached ids, and one until removal has told them all. */
	unsigned int users;
	struct completion unused;
	/* By port number. */
	struct cma_port ports[];
};

struct cma_id {
	struct rdma_cm_id public;
	struct kref kref;
	/* Tells ids apart in traces. */
	u32 serial;
	/* All zero for the kernel, whose ids have a @module instead of a @process. */
	struct ibc_cm_user user;
	struct pid *process;
	const char *module;
	/* Pays for the requests to a process's listener. */
	struct mem_cgroup *memcg;

	struct mutex handler_lock;
	/* Runs cma_deliver(). Holds a reference while it is queued. */
	struct work_struct work;
	atomic_t mac_changed;
	struct cma_binding binding;

	/* Under cma_devices_lock. */
	struct list_head device_entry;
	struct ibc_cm_resource resource;
	/* A listener without a device is shown on each: by device index. */
	struct xarray listings;

	struct mutex lock;		/* guards the rest, and what changes in @public */
	enum ibc_cm_state state;
	/* Changes under cma_devices_lock too. */
	struct cma_port *port;
	struct ib_cm_id *cm_id;
	struct list_head groups;
	union ib_gid gid;
	union ib_gid peer_gid;
	struct sa_path_rec paths[2];

	/* Of the query that is running: 0, an error, or -EAGAIN until it is known. */
	int outcome;
	struct timer_list timer;
	/* Under the lock of those who wait for a neighbour. */
	struct hlist_node waiter;
	const void *neighbour;

	u32 qp_num;
	u32 psn;
	bool srq;
	struct rdma_ucm_ece ece;

	/* Options, or CMA_UNSET. */
	s16 tos;
	s8 ack_timeout;
	s8 min_rnr_timer;
	s8 afonly;
};

static inline struct cma_id *to_cma_id(const struct rdma_cm_id *public)
{
	return container_of(public, struct cma_id, public);
}

static inline struct sockaddr *cma_source(struct cma_id *id)
{
	return (struct sockaddr *)&id->public.route.addr.src_addr;
}

static inline struct sockaddr *cma_destination(struct cma_id *id)
{
	return (struct sockaddr *)&id->public.route.addr.dst_addr;
}

static inline struct rdma_dev_addr *cma_dev_addr(struct cma_id *id)
{
	return &id->public.route.addr.dev_addr;
}

static inline struct net *cma_net(struct cma_id *id)
{
	return cma_dev_addr(id)->net;
}

static inline bool cma_is_datagram(const struct cma_id *id)
{
	return id->public.qp_type == IB_QPT_UD;
}

/* main.c */
extern struct workqueue_struct *cma_wq;

/* id.c */
struct cma_id *cma_id_create_child(struct cma_id *listener, enum ib_qp_type qp_type);
void cma_id_put(struct cma_id *id);
void cma_release(struct cma_id *id);
void cma_unlock_handler(struct cma_id *id, int verdict);

/* event.c */
int cma_report(struct cma_id *id, struct rdma_cm_event *event);
int cma_deliver(struct cma_id *id);
void cma_deliver_work(struct work_struct *work);
void cma_kick(struct cma_id *id);
void cma_unlock_and_announce(struct cma_id *id);

/* device.c */
extern struct mutex cma_devices_lock;
extern struct list_head cma_devices;

int cma_attach(struct cma_id *id, const struct cma_host *host);
int cma_attach_to(struct cma_id *id, struct cma_port *port, const struct ib_gid_attr *entry);
void cma_detach(struct cma_id *id);
int cma_devices_init(void);
void cma_devices_exit(void);

/* resource.c */
void cma_list(struct cma_id *id, struct ibc_cm_resource *resource, struct ib_device *ibdev);
void cma_list_everywhere(struct cma_id *id);
void cma_unlist_everywhere(struct cma_id *id);
void cma_list_listeners(struct ib_device *ibdev);
void cma_unlist_listeners(struct ib_device *ibdev);

/* bind.c */
int cma_bind(struct cma_id *id, const struct sockaddr *addr, const struct sockaddr *peer);

/* resolve.c */
bool cma_finish_query(struct cma_id *id, struct rdma_cm_event *event);
void cma_stop_query(struct cma_id *id);
void cma_query_timeout(struct timer_list *timer);

/* neighbour.c */
void cma_await_neighbour(struct cma_id *id, const void *neighbour);
int cma_neighbours_init(void);
void cma_neighbours_exit(void);

/* listen.c */
int cma_handle_request(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event);

/* connect.c */
int cma_handle_cm_event(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event);
void cma_ask_for_time(struct ib_cm_id *cm_id);
void cma_leave_cm_handler(struct cma_id *id, int verdict);

/* qp.c */
int cma_qp_connect(struct cma_id *id, const struct rdma_conn_param *param);
int cma_qp_break(struct cma_id *id);

/* multicast.c */
void cma_leave_groups(struct cma_id *id);

/* configfs.c */
#ifdef CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS
int cma_configfs_init(void);
void cma_configfs_exit(void);
#else
static inline int cma_configfs_init(void) { return 0; }
static inline void cma_configfs_exit(void) {}
#endif

/* roce.c */
extern const struct cma_link cma_roce_link;

#endif
