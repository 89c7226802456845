// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a disk at a backstore's first LUN, and frees it after the last.
 *
 * LIO tells us that a LUN is going before it drains that LUN's commands. So a
 * disk can be found until its last reference goes, and a new LUN that comes
 * meanwhile joins it. A backstore therefore never has commands on two disks.
 */

#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "base/work.h"
#include "disk/disk.h"

/* LIO's devices have no field for a fabric, so this finds a disk by their index. */
static DEFINE_XARRAY_FLAGS(disks, XA_FLAGS_LOCK_IRQ);
static DEFINE_MUTEX(link_mutex);
static atomic_t nr_disks;

unsigned int srpt_nr_disks(void)
{
	return atomic_read(&nr_disks);
}

/* A runner holds no reference, so this waits for any that has yet to return. */
static void release(struct work_struct *work)
{
	struct srpt_disk *disk = container_of(work, typeof(*disk), release);
	int i;

	/* A new disk may have taken its place already. */
	xa_cmpxchg_irq(&disks, disk->backing.index, disk, NULL, 0);
	atomic_dec(&nr_disks);
	for (i = 0; i < ARRAY_SIZE(disk->wq); i++)
		if (disk->wq[i])
			destroy_workqueue(disk->wq[i]);
	free_percpu(disk->lanes);
	srpt_store_exit(&disk->store);
	kfree(disk);
}

/* LIO ignores an error from a fabric's link operation, so this can't fail. */
static struct srpt_disk *create(const struct srpt_backing *backing)
{
	struct srpt_disk *disk =
		kzalloc(sizeof(*disk), GFP_KERNEL | __GFP_NOFAIL);

	disk->backing = *backing;
	kref_init(&disk->ref);
	spin_lock_init(&disk->lock);
	INIT_LIST_HEAD(&disk->roster.line);
	INIT_LIST_HEAD(&disk->share_line);
	INIT_LIST_HEAD(&disk->waits);
	INIT_LIST_HEAD(&disk->stats);
	srpt_store_init(&disk->store, backing->bdev, backing->file,
			backing->direct);
	mutex_init(&disk->compares_mutex);
	mutex_init(&disk->pr.mutex);
	INIT_LIST_HEAD(&disk->pr.stand_ins);
	INIT_WORK(&disk->release, release);
	atomic_inc(&nr_disks);
	xa_store_irq(&disks, backing->index, disk, GFP_KERNEL | __GFP_NOFAIL);
	return disk;
}

/**
 * srpt_disk_get() - Find the disk of a backstore
 * @index: LIO's number for the backstore
 *
 * Context: Any.
 * Return: a reference, or NULL if this fabric doesn't export the backstore.
 */
struct srpt_disk *srpt_disk_get(u32 index)
{
	struct srpt_disk *disk;
	unsigned long flags;

	xa_lock_irqsave(&disks, flags);
	disk = xa_load(&disks, index);
	if (disk && !kref_get_unless_zero(&disk->ref))
		disk = NULL;
	xa_unlock_irqrestore(&disks, flags);
	return disk;
}

static void schedule_release(struct kref *ref)
{
	struct srpt_disk *disk = container_of(ref, typeof(*disk), ref);

	queue_work(srpt_control_wq, &disk->release);
}

/**
 * srpt_disk_put() - Drop a reference to a disk
 * @disk: the disk
 *
 * Context: Any.
 */
void srpt_disk_put(struct srpt_disk *disk)
{
	kref_put(&disk->ref, schedule_release);
}

/**
 * srpt_disk_link() - Count a new LUN of a backstore, and make its disk if need be
 * @backing: the backstore
 *
 * Context: Process context. It may sleep.
 */
void srpt_disk_link(const struct srpt_backing *backing)
{
	struct srpt_disk *disk;

	mutex_lock(&link_mutex);
	disk = srpt_disk_get(backing->index) ?: create(backing);
	atomic_inc(&disk->nr_luns);
	mutex_unlock(&link_mutex);
}

/**
 * srpt_disk_unlink() - Undo srpt_disk_link()
 * @index: LIO's number for the backstore
 *
 * Context: Any.
 */
void srpt_disk_unlink(u32 index)
{
	struct srpt_disk *disk = xa_load(&disks, index);

	atomic_dec(&disk->nr_luns);
	srpt_disk_put(disk);
}
