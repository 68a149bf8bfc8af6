/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device with ports and no verbs, which a test changes by writing its fields. */
#ifndef KUNIT_BARE_DEVICE_H
#define KUNIT_BARE_DEVICE_H

#include <kunit/test.h>
#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>

#include "core/device.h"

#define BARE_DRIVER_ID	0x42415245
#define BARE_TABLE_LEN	4
#define BARE_ROCE	(RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP)

struct bare_device {
	struct ib_device ibdev;
	u32 caps;
	int gid_count;
	struct ib_port_attr attr;
	union ib_gid gids[BARE_TABLE_LEN];
	u16 pkeys[BARE_TABLE_LEN];
	bool deallocated;
};

static inline struct bare_device *bare_of(struct ib_device *ibdev)
{
	return container_of(ibdev, struct bare_device, ibdev);
}

static inline int bare_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
				    struct ib_udata *udata)
{
	return 0;
}

static inline int bare_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	*attr = bare_of(ibdev)->attr;
	return 0;
}

static inline int bare_port_immutable(struct ib_device *ibdev, u32 port,
				      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = bare_of(ibdev)->caps;
	immutable->gid_tbl_len = bare_of(ibdev)->gid_count;
	immutable->pkey_tbl_len = BARE_TABLE_LEN;
	return 0;
}

static inline enum rdma_link_layer bare_link_layer(struct ib_device *ibdev, u32 port)
{
	return bare_of(ibdev)->caps & BARE_ROCE & ~RDMA_CORE_PORT_IBA_IB ?
	       IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

static inline int bare_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	*gid = bare_of(ibdev)->gids[index];
	return 0;
}

static inline int bare_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = bare_of(ibdev)->pkeys[index];
	return 0;
}

static inline void bare_dealloc(struct ib_device *ibdev)
{
	bare_of(ibdev)->deallocated = true;
}

static inline void bare_remove(void *context)
{
	struct bare_device *bare = context;

	ib_unregister_device(&bare->ibdev);
	if (!bare->deallocated)
		ib_dealloc_device(&bare->ibdev);
	put_device(&bare->ibdev.dev);
}

/* Not yet registered. Its memory lasts until the test ends, whatever the test does. */
static inline struct bare_device *bare_alloc(struct kunit *test, u32 caps, int gid_count)
{
	static const struct ib_device_ops ops = {
		.driver_id = BARE_DRIVER_ID,
		.query_device = bare_query_device,
		.query_port = bare_query_port,
		.get_port_immutable = bare_port_immutable,
		.get_link_layer = bare_link_layer,
		.query_gid = bare_query_gid,
		.query_pkey = bare_query_pkey,
		.dealloc_driver = bare_dealloc,
	};
	struct bare_device *bare = ib_alloc_device(bare_device, ibdev);

	KUNIT_ASSERT_NOT_NULL(test, bare);
	bare->caps = caps;
	bare->gid_count = gid_count;
	bare->ibdev.node_type = RDMA_NODE_IB_CA;
	bare->ibdev.phys_port_cnt = 1;
	ib_set_device_ops(&bare->ibdev, &ops);
	get_device(&bare->ibdev.dev);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, bare_remove, bare), 0);
	return bare;
}

static inline void bare_register(struct kunit *test, struct bare_device *bare)
{
	KUNIT_ASSERT_EQ(test, ib_register_device(&bare->ibdev, "bare%d", NULL), 0);
}

/* Returns when the handlers have had the event. */
static inline void bare_raise(struct bare_device *bare, enum ib_event_type type)
{
	struct ib_event event = { .device = &bare->ibdev, .element.port_num = 1, .event = type };

	ib_dispatch_event(&event);
	ibc_events_flush(&bare->ibdev);
}

#endif
