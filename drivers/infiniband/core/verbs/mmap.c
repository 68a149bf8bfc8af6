// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The offsets by which a process names a driver's memory to mmap(). An offset is
 * only a key, so an entry takes one however long it is. The lock of the
 * context's xarray keeps a lookup apart from removal.
 */

#include <rdma/ib_verbs.h>

int rdma_user_mmap_entry_insert_range(struct ib_ucontext *ucontext,
				      struct rdma_user_mmap_entry *entry, size_t length,
				      u32 min_pgoff, u32 max_pgoff)
{
	u32 key;

	if (!entry)
		return -EINVAL;
	if (xa_alloc(&ucontext->mmap_xa, &key, NULL, XA_LIMIT(min_pgoff, max_pgoff), GFP_KERNEL))
		return -ENOMEM;

	*entry = (struct rdma_user_mmap_entry){
		.ref = KREF_INIT(1),
		.ucontext = ucontext,
		.start_pgoff = key,
		.npages = DIV_ROUND_UP(length, PAGE_SIZE),
	};
	/* The slot is reserved, so this cannot fail. */
	xa_store(&ucontext->mmap_xa, key, entry, GFP_KERNEL);
	return 0;
}
EXPORT_SYMBOL(rdma_user_mmap_entry_insert_range);

int rdma_user_mmap_entry_insert(struct ib_ucontext *ucontext, struct rdma_user_mmap_entry *entry,
				size_t length)
{
	return rdma_user_mmap_entry_insert_range(ucontext, entry, length, 0, U32_MAX);
}
EXPORT_SYMBOL(rdma_user_mmap_entry_insert);

struct rdma_user_mmap_entry *rdma_user_mmap_entry_get_pgoff(struct ib_ucontext *ucontext,
							    unsigned long pgoff)
{
	struct rdma_user_mmap_entry *entry;

	xa_lock(&ucontext->mmap_xa);
	entry = xa_load(&ucontext->mmap_xa, pgoff);
	if (entry)
		kref_get(&entry->ref);
	xa_unlock(&ucontext->mmap_xa);
	return entry;
}
EXPORT_SYMBOL(rdma_user_mmap_entry_get_pgoff);

struct rdma_user_mmap_entry *rdma_user_mmap_entry_get(struct ib_ucontext *ucontext,
						      struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;

	entry = rdma_user_mmap_entry_get_pgoff(ucontext, vma->vm_pgoff);
	if (!entry || (vma->vm_flags & VM_SHARED && vma_pages(vma) == entry->npages))
		return entry;
	rdma_user_mmap_entry_put(entry);
	return NULL;
}
EXPORT_SYMBOL(rdma_user_mmap_entry_get);

static void free_mmap_entry(struct kref *ref)
{
	struct rdma_user_mmap_entry *entry = container_of(ref, struct rdma_user_mmap_entry, ref);
	const struct ib_device_ops *ops = &entry->ucontext->device->ops;

	if (ops->mmap_free)
		ops->mmap_free(entry);
}

void rdma_user_mmap_entry_put(struct rdma_user_mmap_entry *entry)
{
	kref_put(&entry->ref, free_mmap_entry);
}
EXPORT_SYMBOL(rdma_user_mmap_entry_put);

void rdma_user_mmap_entry_remove(struct rdma_user_mmap_entry *entry)
{
	if (!entry)
		return;
	xa_erase(&entry->ucontext->mmap_xa, entry->start_pgoff);
	entry->driver_removed = true;
	rdma_user_mmap_entry_put(entry);
}
EXPORT_SYMBOL(rdma_user_mmap_entry_remove);
