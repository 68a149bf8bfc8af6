// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The files of ports/PORT/counters, which the driver's performance agent supplies. */

#include <rdma/ib_pma.h>
#include <rdma/ib_sysfs.h>

#include "sysfs.h"

struct field {
	u8 offset;
	u8 size;
};

/* Where a counter is in PortCounters and in PortCountersExtended; the size is 0 if it is not. */
struct pma_file {
	struct ib_port_attribute file;
	struct field narrow, wide;
	/* Two counters share a byte. */
	u8 mask;
};

static int ask_agent(struct ib_device *ibdev, u32 port, __be16 attribute, struct ib_pma_mad *answer)
{
	const int answered = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	struct ib_pma_mad request = {
		.mad_hdr.base_version = IB_MGMT_BASE_VERSION,
		.mad_hdr.mgmt_class = IB_MGMT_CLASS_PERF_MGMT,
		.mad_hdr.class_version = 1,
		.mad_hdr.method = IB_MGMT_METHOD_GET,
		.mad_hdr.attr_id = attribute,
	};
	size_t size = sizeof(*answer);
	u16 pkey_index = 0;
	int result;

	if (attribute != IB_PMA_CLASS_PORT_INFO)
		((struct ib_pma_portcounters *)request.data)->port_select = port;
	memset(answer, 0, sizeof(*answer));
	result = ibdev->ops.process_mad(ibdev, IB_MAD_IGNORE_MKEY, port, NULL, NULL,
					(struct ib_mad *)&request, (struct ib_mad *)answer, &size,
					&pkey_index);
	return (result & answered) == answered && !answer->mad_hdr.status ? 0 : -EINVAL;
}

static ssize_t pma_show(struct ib_device *ibdev, u32 port, struct ib_port_attribute *file,
			char *buf)
{
	const struct pma_file *counter = container_of(file, struct pma_file, file);
	bool wide = counter->wide.size && ibc_port(ibdev, port)->wide_counters;
	__be16 attribute = wide ? IB_PMA_PORT_COUNTERS_EXT : IB_PMA_PORT_COUNTERS;
	struct field field = wide ? counter->wide : counter->narrow;
	struct ib_pma_mad answer;
	u64 value = 0;
	int err;

	err = ask_agent(ibdev, port, attribute, &answer);
	if (err)
		return err;
	for (int i = 0; i < field.size; i++)
		value = value << 8 | answer.data[field.offset + i];
	if (counter->mask)
		value = (value & counter->mask) >> __ffs(counter->mask);
	return sysfs_emit(buf, "%llu\n", value);
}

#define FIELD(type, member) { offsetof(struct type, member), sizeof_field(struct type, member) }
#define NARROW(member) .narrow = FIELD(ib_pma_portcounters, member)
#define WIDE(member) .wide = FIELD(ib_pma_portcounters_ext, member)
#define COUNTER(name, ...) \
	(&((struct pma_file){ .file = __ATTR(name, 0444, pma_show, NULL), __VA_ARGS__ }).file.attr)

static struct attribute *pma_attrs[] = {
	COUNTER(port_xmit_data, NARROW(port_xmit_data), WIDE(port_xmit_data)),
	COUNTER(port_xmit_packets, NARROW(port_xmit_packets), WIDE(port_xmit_packets)),
	COUNTER(port_xmit_discards, NARROW(port_xmit_discards)),
	COUNTER(port_xmit_constraint_errors, NARROW(port_xmit_constraint_errors)),
	COUNTER(port_xmit_wait, NARROW(port_xmit_wait)),
	COUNTER(port_rcv_data, NARROW(port_rcv_data), WIDE(port_rcv_data)),
	COUNTER(port_rcv_packets, NARROW(port_rcv_packets), WIDE(port_rcv_packets)),
	COUNTER(port_rcv_errors, NARROW(port_rcv_errors)),
	COUNTER(port_rcv_constraint_errors, NARROW(port_rcv_constraint_errors)),
	COUNTER(port_rcv_remote_physical_errors, NARROW(port_rcv_remphys_errors)),
	COUNTER(port_rcv_switch_relay_errors, NARROW(port_rcv_switch_relay_errors)),
	COUNTER(unicast_xmit_packets, WIDE(port_unicast_xmit_packets)),
	COUNTER(unicast_rcv_packets, WIDE(port_unicast_rcv_packets)),
	COUNTER(multicast_xmit_packets, WIDE(port_multicast_xmit_packets)),
	COUNTER(multicast_rcv_packets, WIDE(port_multicast_rcv_packets)),
	COUNTER(link_downed, NARROW(link_downed_counter)),
	COUNTER(link_error_recovery, NARROW(link_error_recovery_counter)),
	COUNTER(local_link_integrity_errors, NARROW(link_overrun_errors), .mask = 0xf0),
	COUNTER(excessive_buffer_overrun_errors, NARROW(link_overrun_errors), .mask = 0x0f),
	COUNTER(symbol_error, NARROW(symbol_error_counter)),
	COUNTER(VL15_dropped, NARROW(vl15_dropped)),
	NULL
};

static umode_t pma_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	const struct pma_file *counter = container_of(attr, struct pma_file, file.attr);
	bool has_all = ibc_port_of_folder(kobj)->wide_counters & IB_PMA_CLASS_CAP_EXT_WIDTH;

	return counter->narrow.size || has_all ? attr->mode : 0;
}

static const struct attribute_group pma_group = {
	.name = "counters",
	.attrs = pma_attrs,
	.is_visible = pma_mode,
};

int ibc_sysfs_add_pma(struct kobject *folder)
{
	struct ibc_port *port = ibc_port_of_folder(folder);
	struct ib_pma_mad answer;

	/* A driver may serve other classes only. */
	if (!port->ibdev->ops.process_mad ||
	    ask_agent(port->ibdev, port->number, IB_PMA_CLASS_PORT_INFO, &answer))
		return 0;
	port->wide_counters = ((struct ib_class_port_info *)answer.data)->capability_mask &
			      (IB_PMA_CLASS_CAP_EXT_WIDTH | IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF);
	return sysfs_create_group(folder, &pma_group);
}
