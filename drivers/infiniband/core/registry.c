// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The names and indices of devices, and lookup by either. */

#include <linux/ctype.h>

#include "sysfs/sysfs.h"

DEFINE_XARRAY_ALLOC(ibc_devices);

/* Guards names, and additions to and removals from ibc_devices. */
static DEFINE_MUTEX(names_lock);

/* A name becomes a folder in sysfs, and a word in the output of tools. */
bool ibc_device_name_is_valid(const char *name)
{
	if (!*name || strlen(name) >= IB_DEVICE_NAME_MAX || !strcmp(name, ".") ||
	    !strcmp(name, ".."))
		return false;
	for (; *name; name++)
		if (*name == '/' || *name == '%' ||
		    (isascii(*name) && !isgraph(*name)))
			return false;
	return true;
}

/* Names are unique on the machine in either mode, since the rdma cgroup goes by them. */
static struct ib_device *find_by_name(const char *name)
{
	struct ib_device *ibdev;
	unsigned long index;

	lockdep_assert_held(&names_lock);
	xa_for_each(&ibc_devices, index, ibdev)
		if (!strcmp(ibdev->name, name))
			return ibdev;
	return NULL;
}

static int check_name(const char *name)
{
	if (!ibc_device_name_is_valid(name))
		return -EINVAL;
	return find_by_name(name) ? -EEXIST : 0;
}

/* A "%d" in @pattern stands for the lowest number that makes the name unique. */
static int choose_name(struct ib_device *ibdev, const char *pattern)
{
	const char *number = strstr(pattern, "%d");
	char name[IB_DEVICE_NAME_MAX + 1];
	unsigned int next = 0;
	int err;

	do {
		if (number)
			snprintf(name, sizeof(name), "%.*s%u%s", (int)(number - pattern), pattern,
				 next++, number + 2);
		else
			strscpy(name, pattern, sizeof(name));
		err = check_name(name);
	} while (number && err == -EEXIST);
	if (err)
		return err;

	strscpy(ibdev->name, name, sizeof(ibdev->name));
	return dev_set_name(&ibdev->dev, "%s", name);
}

int ibc_registry_add(struct ib_device *ibdev, const char *name)
{
	/* An index is not reused soon: a request for a deleted device must not hit a new one. */
	static u32 next_index;
	int err;

	mutex_lock(&names_lock);
	err = choose_name(ibdev, name) ?:
	      xa_alloc_cyclic(&ibc_devices, &ibdev->index, ibdev, xa_limit_31b, &next_index,
			      GFP_KERNEL);
	mutex_unlock(&names_lock);
	return min(err, 0);
}

/* The device need not have been added. */
void ibc_registry_remove(struct ib_device *ibdev)
{
	mutex_lock(&names_lock);
	xa_cmpxchg(&ibc_devices, ibdev->index, ibdev, NULL, 0);
	mutex_unlock(&names_lock);
}

int ibc_device_rename(struct ib_device *ibdev, const char *name)
{
	int err;

	mutex_lock(&names_lock);
	if (!strcmp(ibdev->name, name)) {
		mutex_unlock(&names_lock);
		return 0;
	}
	err = check_name(name) ?: ibc_sysfs_rename(ibdev, name) ?:
	      dev_set_name(&ibdev->dev, "%s", name);
	mutex_unlock(&names_lock);

	if (!err)
		ibc_clients_rename(ibdev);
	return err;
}

struct ib_device *ib_device_get_by_name(const char *name, enum rdma_driver_id driver_id)
{
	struct ib_device *ibdev;

	mutex_lock(&names_lock);
	ibdev = find_by_name(name);
	if (ibdev && !ibc_device_get_of_driver(ibdev, driver_id))
		ibdev = NULL;
	mutex_unlock(&names_lock);
	return ibdev;
}
EXPORT_SYMBOL(ib_device_get_by_name);

struct ib_device *ibc_device_get_next(const struct net *net, unsigned long *index)
{
	struct ib_device *ibdev;

	rcu_read_lock();
	while ((ibdev = xa_find(&ibc_devices, index, ULONG_MAX, IBC_DEVICE_VISIBLE))) {
		if (rdma_dev_access_netns(ibdev, net) && ib_device_try_get(ibdev))
			break;
		++*index;
	}
	rcu_read_unlock();
	return ibdev;
}
