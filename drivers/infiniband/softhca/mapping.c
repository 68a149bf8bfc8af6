// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "mapping.h"
#include "memory/memory.h"

int shca_shared_pages_alloc(struct shca_shared_pages *pages, size_t size)
{
	u64 pinned;

	*pages = (struct shca_shared_pages){ .count = PFN_UP(size), .mm = current->mm };
	mmgrab(pages->mm);
	pinned = atomic64_add_return(pages->count, &pages->mm->pinned_vm);
	if (pinned <= PFN_DOWN(rlimit(RLIMIT_MEMLOCK)) || capable(CAP_IPC_LOCK))
		/* Not vmalloc_user(), which no memory cgroup pays for. */
		pages->start = __vmalloc(PAGE_ALIGN(size), GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (pages->start)
		return 0;

	shca_shared_pages_free(pages);
	return -ENOMEM;
}

void shca_shared_pages_free(struct shca_shared_pages *pages)
{
	vfree(pages->start);
	atomic64_sub(pages->count, &pages->mm->pinned_vm);
	mmdrop(pages->mm);
}

int shca_shared_pages_map(const struct shca_shared_pages *pages, struct vm_area_struct *vma)
{
	int err = vma_pages(vma) > pages->count ? -EINVAL : 0;

	for (size_t at = 0; !err && at < vma->vm_end - vma->vm_start; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(pages->start + at));
	return err;
}

static struct shca_mapping *to_mapping(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct shca_mapping, entry);
}

static void shca_mmap_free(struct rdma_user_mmap_entry *entry)
{
	shca_shared_pages_free(&to_mapping(entry)->pages);
	kfree(to_mapping(entry));
}

struct shca_mapping *shca_mapping_new(size_t size, struct ib_udata *udata,
				      struct softhca_ring_map *map)
{
	struct ib_ucontext *context = rdma_udata_to_uverbs_attr_bundle(udata)->context;
	struct shca_mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);

	if (!mapping || shca_shared_pages_alloc(&mapping->pages, size)) {
		kfree(mapping);
		return NULL;
	}
	if (rdma_user_mmap_entry_insert_range(context, &mapping->entry, size, 0,
					      SOFTHCA_DM_FIRST_PAGE - 1)) {
		shca_mmap_free(&mapping->entry);
		return NULL;
	}

	map->offset = rdma_user_mmap_get_offset(&mapping->entry);
	map->size = size;
	return mapping;
}

/* The pages are counted, so a mapping stays harmless when its object or adapter is gone. */
static int shca_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	int err;

	if (vma->vm_pgoff >= SOFTHCA_DM_FIRST_PAGE)
		return shca_dm_mmap(context, vma);

	entry = rdma_user_mmap_entry_get(context, vma);
	if (!entry)
		return -EINVAL;

	err = shca_shared_pages_map(&to_mapping(entry)->pages, vma);
	rdma_user_mmap_entry_put(entry);
	return err;
}

const struct ib_device_ops shca_mapping_ops = {
	.mmap = shca_mmap,
	.mmap_free = shca_mmap_free,
};
