// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a disk's statistics for each path that uses it.
 *
 * Each LUN queue counts in a set of its own, so the data path shares no cache
 * line and takes no lock. A reader adds those up, with what past queues have left.
 */

#include <linux/slab.h>

#include "disk/stats.h"

static DEFINE_MUTEX(stats_mutex);

/**
 * srpt_stats_lock() - Keep all statistics, and the LUN queues in them, in place
 *
 * Context: Process context. It takes a mutex, under which nothing waits for I/O.
 */
void srpt_stats_lock(void)
{
	mutex_lock(&stats_mutex);
}

/**
 * srpt_stats_unlock() - Undo srpt_stats_lock()
 *
 * Context: Process context.
 */
void srpt_stats_unlock(void)
{
	mutex_unlock(&stats_mutex);
}

/**
 * srpt_stats_add() - Add one set of counters to another
 * @sum: the set that grows
 * @stats: the other
 *
 * Context: Any, by the writer of @sum.
 */
void srpt_stats_add(struct srpt_stats *sum, const struct srpt_stats *stats)
{
	const u64_stats_t *from = (const u64_stats_t *)stats;
	u64_stats_t *to = (u64_stats_t *)sum;
	int i;

	for (i = 0; i < sizeof(*sum) / sizeof(*to); i++)
		u64_stats_add(&to[i], u64_stats_read(&from[i]));
}

/**
 * srpt_stats_free_if_idle() - Free a LUN's statistics, unless a queue counts in them
 * @stats: the statistics
 *
 * Context: Under srpt_stats_lock().
 */
void srpt_stats_free_if_idle(struct srpt_lun_stats *stats)
{
	if (!list_empty(&stats->lunqs))
		return;
	list_del(&stats->disk_link);
	list_del(&stats->path_link);
	srpt_disk_put(stats->disk);
	kfree(stats);
}

/**
 * srpt_stats_find() - Find or make the statistics of a path's LUN
 * @path: the path, which forgets any earlier disk of that LUN
 * @lun: the LUN
 * @index: LIO's number for the backstore that it is mapped to
 *
 * Context: Under srpt_stats_lock().
 * Return: them, or NULL for lack of memory or if the backstore has no disk.
 */
struct srpt_lun_stats *srpt_stats_find(struct srpt_path_stats *path, u64 lun,
				       u32 index)
{
	struct srpt_lun_stats *stats, *next;

	list_for_each_entry_safe(stats, next, &path->luns, path_link) {
		if (stats->lun == lun && stats->disk->backing.index == index)
			return stats;
		if (stats->lun == lun)
			srpt_stats_free_if_idle(stats);
	}
	stats = kzalloc(sizeof(*stats), GFP_KERNEL);
	if (!stats)
		return NULL;
	stats->disk = srpt_disk_get(index);
	if (!stats->disk) {
		kfree(stats);
		return NULL;
	}
	stats->path = path;
	stats->lun = lun;
	INIT_LIST_HEAD(&stats->lunqs);
	list_add_tail(&stats->disk_link, &stats->disk->stats);
	list_add_tail(&stats->path_link, &path->luns);
	return stats;
}

/**
 * srpt_stats_for_tpg() - Visit a disk's statistics for the paths of one TPG
 * @index: LIO's number for the backstore
 * @tpg: the TPG. Once the disk has no LUN, those of all TPGs are visited.
 * @visit: runs for each under srpt_stats_lock(), and may free it
 *
 * Context: Process context.
 */
void srpt_stats_for_tpg(u32 index, const struct se_portal_group *tpg,
			void (*visit)(struct srpt_lun_stats *stats))
{
	struct srpt_disk *disk = srpt_disk_get(index);
	struct srpt_lun_stats *stats, *next;

	if (!disk)
		return;
	mutex_lock(&stats_mutex);
	list_for_each_entry_safe(stats, next, &disk->stats, disk_link)
		if (stats->path->tpg == tpg || !atomic_read(&disk->nr_luns))
			visit(stats);
	mutex_unlock(&stats_mutex);
	srpt_disk_put(disk);
}

/**
 * srpt_stats_name_peer() - Give a copy of a peer its host's present name
 * @path: the peer's path
 * @peer: the copy
 *
 * Context: Process context. It takes srpt_stats_lock().
 */
void srpt_stats_name_peer(struct srpt_path_stats *path, struct srpt_peer *peer)
{
	mutex_lock(&stats_mutex);
	strscpy(peer->host, path->host, sizeof(peer->host));
	mutex_unlock(&stats_mutex);
}
