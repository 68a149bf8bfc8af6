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
#include "compat/sa.h"
#include "core/resource.h"
#include "ports.h"

#define CMA_UNSET	(-1)

struct cma_id;
struct cma_port;

/* A REQ or a SIDR_REQ. */
struct cma_request {
	struct cma_port *port;
	struct cma_port_key key;
	enum ib_qp_type qp_type;
	/* The way back, and its two ends as far as they are known. */
	struct rdma_ah_attr back;
	union ib_gid gid;
	union ib_gid peer_gid;
	u16 pkey;
	/* Where it is meant for. Holds its GID's entry, but not its namespace. */
	struct rdma_dev_addr own;

	const struct cma_header *header;
	/* What the header says; AF_UNSPEC if there is none, or it is not true. */
	sa_family_t family;
	union ib_gid ip;
	union ib_gid peer_ip;
};

/**
 * struct cma_link - what differs between link layers. The id is locked.
 * @find_source: whether the port has @host in @net, or any address there if @host is null.
 *	If so, @addr describes the source and holds its GID's entry.
 * @find_recipient: likewise fills in @request->own, and judges the request's header
 * @find_peer: given the peer's address as its GID, finds the true one and completes the
 *	id's dev_addr. It does not wait, but fails with -EAGAIN and names the neighbour
 *	that it needs.
 * @find_path: fills in the id's primary path and its outcome, now or later with a kick
 * @adopt_path: completes a primary path that the owner gave, or refuses it
 * @join: calls cma_group_settle(), now or later with a kick
 * @leave: undoes @join
 */
struct cma_link {
	bool (*find_source)(const struct cma_port *port, const struct net *net,
			    const struct cma_host *host, struct rdma_dev_addr *addr);
	bool (*find_recipient)(struct cma_request *request);
	int (*find_peer)(struct cma_id *id, const void **neighbour);
	int (*find_path)(struct cma_id *id, unsigned long timeout_ms);
	int (*adopt_path)(struct cma_id *id, struct sa_path_rec *path);
	int (*join)(struct cma_id *id, struct ibc_cma_group *group, const struct sockaddr *addr);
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
	/* Between them they hear the requests for all ports of all port spaces. */
	struct ib_cm_id *listener;
	struct ib_cm_id *ipoib_listener;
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
	/* Those with news for the owner, under a lock of their own. */
	struct list_head group_news;
	/* The address that it was attached by. On Ethernet that is its GID too. */
	union ib_gid ip;
	union ib_gid gid;
	union ib_gid peer_gid;
	struct sa_path_rec paths[2];

	/* Of the query that is running: 0, an error, or -EAGAIN until it is known. */
	int outcome;
	struct timer_list timer;
	struct ib_sa_query *query;
	int query_id;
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
int cma_end_call(struct cma_id *id, int error);

/* device.c */
extern struct mutex cma_devices_lock;
extern struct list_head cma_devices;

int cma_attach(struct cma_id *id, const struct cma_host *host);
int cma_attach_in_subnet(struct cma_id *id, const struct cma_host *peer);
int cma_attach_to(struct cma_id *id, struct cma_port *port, const struct rdma_dev_addr *addr);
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
bool cma_request_names(const struct cma_request *request, const union ib_gid *ip,
		       const union ib_gid *gid);
int cma_handle_request(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event);

/* connect.c */
int cma_handle_cm_event(struct ib_cm_id *cm_id, const struct ib_cm_event *cm_event);
void cma_ask_for_time(struct ib_cm_id *cm_id);
void cma_leave_cm_handler(struct cma_id *id, int verdict);

/* qp.c */
int cma_qp_connect(struct cma_id *id, const struct rdma_conn_param *param);
int cma_qp_break(struct cma_id *id);

/* multicast.c */
/* Leaves news for the owner. Of @ud it takes the Q_Key and the address. */
void cma_group_settle(struct ibc_cma_group *group, int status, const struct rdma_ud_param *ud);
bool cma_take_group_news(struct cma_id *id, struct rdma_cm_event *event);
void cma_leave_groups(struct cma_id *id);

/* configfs.c */
#ifdef CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS
int cma_configfs_init(void);
void cma_configfs_exit(void);
#else
static inline int cma_configfs_init(void) { return 0; }
static inline void cma_configfs_exit(void) {}
#endif

/* infiniband.c */
extern const struct cma_link cma_infiniband_link;
extern struct ib_sa_client cma_sa_client;
int cma_get_qkey(struct cma_id *id, u32 *qkey);

/* ipoib.c. Describes in @addr each interface that has @host, until one @suits. */
bool cma_ipoib_find(const struct cma_host *host, struct rdma_dev_addr *addr,
		    bool (*suits)(struct rdma_dev_addr *addr, void *context), void *context);
void cma_ipoib_track(struct net_device *ndev, unsigned long event);

/* roce.c */
extern const struct cma_link cma_roce_link;

#endif
