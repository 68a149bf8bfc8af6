// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The counters that a driver keeps for each port. */

#include <linux/bitmap.h>
#include <linux/slab.h>

#include "device.h"

struct rdma_hw_stats *rdma_alloc_hw_stats_struct(const struct rdma_stat_desc *descs,
						 int num_counters, unsigned long lifespan)
{
	/* The bitmap follows the values. */
	size_t values_end = sizeof(struct rdma_hw_stats) + num_counters * sizeof(u64);
	struct rdma_hw_stats *stats;

	stats = kzalloc(values_end + BITS_TO_LONGS(num_counters) * sizeof(long), GFP_KERNEL);
	if (!stats)
		return NULL;
	mutex_init(&stats->lock);
	stats->num_counters = num_counters;
	stats->descs = descs;
	stats->is_disabled = (void *)stats + values_end;
	stats->lifespan = msecs_to_jiffies(lifespan);
	return stats;
}
EXPORT_SYMBOL(rdma_alloc_hw_stats_struct);

void rdma_free_hw_stats_struct(struct rdma_hw_stats *stats)
{
	kfree(stats);
}
EXPORT_SYMBOL(rdma_free_hw_stats_struct);

int ibc_counters_alloc(struct ibc_port *port)
{
	const struct ib_device_ops *ops = &port->ibdev->ops;

	if (!ops->alloc_hw_port_stats || !ops->get_hw_stats)
		return 0;
	port->counters = ops->alloc_hw_port_stats(port->ibdev, port->number);
	if (!port->counters)
		return -ENOMEM;

	for (int i = 0; i < port->counters->num_counters; i++)
		__assign_bit(i, port->counters->is_disabled, !ibc_counter_is_on(port, i));
	port->counters->timestamp = jiffies - port->counters->lifespan;
	return 0;
}

int ibc_counter_read(struct ibc_port *port, u32 index, u64 *value)
{
	struct rdma_hw_stats *stats = port->counters;
	int updated = 0;

	mutex_lock(&stats->lock);
	if (jiffies - stats->timestamp >= stats->lifespan)
		updated = port->ibdev->ops.get_hw_stats(port->ibdev, stats, port->number, index);
	/* A driver may update just the counter that it was asked for. */
	if (updated == stats->num_counters)
		stats->timestamp = jiffies;
	*value = stats->value[index];
	mutex_unlock(&stats->lock);
	return min(updated, 0);
}
