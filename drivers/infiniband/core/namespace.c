// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Which network namespaces see a device. Each device has a home: at first the
 * namespace of its net device. In shared mode all namespaces see it, and in
 * exclusive mode only its home does.
 *
 * A device holds no reference to its home, but leaves before that is freed.
 */

#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "stages.h"
#include "sysfs/sysfs.h"

static bool shared = true;
module_param_named(netns_mode, shared, bool, 0444);
MODULE_PARM_DESC(netns_mode, "1 (default): all network namespaces share all devices; 0: exclusive");

/* Serialises changes of the mode. */
static DEFINE_MUTEX(mode_lock);

bool ibc_devices_are_shared(void)
{
	return READ_ONCE(shared);
}

bool rdma_dev_access_netns(const struct ib_device *device, const struct net *net)
{
	return ibc_devices_are_shared() || net_eq(ibc_device_home(device), net);
}
EXPORT_SYMBOL(rdma_dev_access_netns);

/* With other namespaces about, a change would take devices from their users or expose them. */
static int flip_mode(void)
{
	struct net *net;
	int err = 0;

	down_read(&net_rwsem);
	for_each_net(net)
		if (!net_eq(net, &init_net) && check_net(net))
			err = -EBUSY;
	if (!err)
		WRITE_ONCE(shared, !shared);
	up_read(&net_rwsem);
	return err;
}

int ibc_devices_share(bool share)
{
	int err = 0;

	mutex_lock(&mode_lock);
	if (share != shared)
		err = flip_mode() ?: ibc_sysfs_set_mode(share);
	mutex_unlock(&mode_lock);
	return err;
}

struct net *ibc_device_get_birthplace(struct ib_device *ibdev)
{
	struct net_device *ndev = ib_device_get_netdev(ibdev, rdma_start_port(ibdev));
	struct net *net = NULL;

	rcu_read_lock();
	if (ndev)
		net = maybe_get_net(dev_net(ndev));
	rcu_read_unlock();
	dev_put(ndev);
	return net ?: get_net(&init_net);
}

/* To its users it is as if the device had been removed, and another one added. */
static int move(struct ib_device *ibdev, struct net *to)
{
	int err;

	lockdep_assert_held(&ibc_device(ibdev)->lifecycle_lock);
	ibc_clients_detach(ibdev);
	ibc_sysfs_remove(ibdev);
	write_pnet(&ibdev->coredev.rdma_net, to);
	err = ibc_sysfs_add(ibdev);
	err = ibc_clients_attach(ibdev) ?: err;
	ibc_sysfs_announce(ibdev);
	return err;
}

int ibc_device_move(struct ib_device *ibdev, const struct net *from, struct net *to)
{
	struct ibc_device *device = ibc_device(ibdev);
	int err = -ENODEV;

	mutex_lock(&device->lifecycle_lock);
	if (device->registered && net_eq(ibc_device_home(ibdev), from))
		err = net_eq(from, to) ? 0 : move(ibdev, to);
	mutex_unlock(&device->lifecycle_lock);
	return err;
}

/* Devices on the namespace's own interfaces have gone with those. Lent ones go back. */
static void __net_exit evacuate(struct net *net)
{
	struct ib_device *ibdev;
	unsigned long index;

	xa_lock(&ibc_devices);
	xa_for_each(&ibc_devices, index, ibdev) {
		struct net *to;

		if (!net_eq(ibc_device_home(ibdev), net))
			continue;
		get_device(&ibdev->dev);
		xa_unlock(&ibc_devices);
		to = ibc_device_get_birthplace(ibdev);
		ibc_device_move(ibdev, net, to);
		put_net(to);
		put_device(&ibdev->dev);
		xa_lock(&ibc_devices);
	}
	xa_unlock(&ibc_devices);
}

static struct pernet_operations namespace_ops = { .exit = evacuate };

int ibc_namespaces_init(void)
{
	int err = ibc_sysfs_init(shared);

	if (err)
		return err;
	err = register_pernet_subsys(&namespace_ops);
	if (err)
		ibc_sysfs_exit();
	return err;
}

void ibc_namespaces_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
	ibc_sysfs_exit();
}
