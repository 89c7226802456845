// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a disk object for each backstore that has had commands lately. Its
 * bounds apply to all hosts together, so that a backstore that stalls can't
 * take more for having more hosts.
 */

#include <linux/percpu.h>
#include <linux/slab.h>

#include "task/disk.h"
#include "task/roster.h"

static DEFINE_MUTEX(disks_mutex);
static LIST_HEAD(disks);
static unsigned int nr_disks;

unsigned int srpt_nr_disks(void)
{
	return READ_ONCE(nr_disks);
}

static void init_lane(struct srpt_lane *lane, struct srpt_disk *disk)
{
	int i;

	lane->disk = disk;
	spin_lock_init(&lane->lock);
	INIT_LIST_HEAD(&lane->cmds);
	for (i = 0; i < ARRAY_SIZE(lane->own); i++)
		srpt_runner_push(&lane->idle, &lane->own[i]);
}

static struct srpt_disk *create(const struct se_device *dev)
{
	struct srpt_disk *disk = kvzalloc(sizeof(*disk), GFP_KERNEL);
	int cpu;

	if (!disk)
		return NULL;
	disk->lanes = alloc_percpu(struct srpt_lane);
	if (!disk->lanes) {
		kvfree(disk);
		return NULL;
	}
	for_each_possible_cpu(cpu)
		init_lane(per_cpu_ptr(disk->lanes, cpu), disk);
	disk->dev = dev;
	kref_init(&disk->ref);
	spin_lock_init(&disk->lock);
	INIT_LIST_HEAD(&disk->line);
	srpt_roster_init(&disk->roster);
	list_add(&disk->link, &disks);
	WRITE_ONCE(nr_disks, nr_disks + 1);
	return disk;
}

static struct srpt_disk *find(const struct se_device *dev)
{
	struct srpt_disk *disk;

	list_for_each_entry(disk, &disks, link) {
		if (disk->dev != dev)
			continue;
		if (kref_get_unless_zero(&disk->ref))
			return disk;
		/* Its successor may be in use before its release has the mutex. */
		srpt_claims_forget(&disk->roster.claims);
	}
	return NULL;
}

/*
 * Returns a reference, or NULL for lack of memory. A new device may reuse a
 * deleted one's address, and so its disk, which by then has nothing in a
 * backend.
 */
struct srpt_disk *srpt_disk_get(const struct se_device *dev)
{
	struct srpt_disk *disk;

	mutex_lock(&disks_mutex);
	disk = find(dev) ?: create(dev);
	mutex_unlock(&disks_mutex);
	return disk;
}

void srpt_disk_release(struct kref *ref)
{
	struct srpt_disk *disk = container_of(ref, typeof(*disk), ref);

	mutex_lock(&disks_mutex);
	list_del(&disk->link);
	srpt_claims_forget(&disk->roster.claims);
	WRITE_ONCE(nr_disks, nr_disks - 1);
	mutex_unlock(&disks_mutex);
	free_percpu(disk->lanes);
	kvfree(disk);
}
