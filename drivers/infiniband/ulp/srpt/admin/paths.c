// SPDX-License-Identifier: GPL-2.0
/*
 * Shows each path, and the statistics of each of its LUNs.
 *
 * The files can be large, so they are made a path at a time. The position is the
 * path's ID, so none is skipped or repeated when others come and go between reads.
 */

#include <linux/debugfs.h>

#include "admin/paths.h"
#include "nexus/path.h"
#include "nexus/registry.h"
#include "task/count.h"

static const char *const counter_names[SRPT_NR_COUNTERS] = {
	[SRPT_COMMANDS] = "commands",
	[SRPT_READ_BYTES] = "read_bytes",
	[SRPT_WRITE_BYTES] = "write_bytes",
	[SRPT_FAILED_READ] = "failed_read",
	[SRPT_FAILED_WRITE] = "failed_write",
	[SRPT_FAILED_INVALID] = "failed_invalid",
	[SRPT_FAILED_PROTECTED] = "failed_protected",
	[SRPT_FAILED_OTHER] = "failed_other",
	[SRPT_DECLINED_PROBE] = "declined_probe",
	[SRPT_DECLINED_ATTENTION] = "declined_attention",
	[SRPT_DECLINED_MISCOMPARE] = "declined_miscompare",
	[SRPT_DECLINED_CONFLICT] = "declined_conflict",
	[SRPT_DECLINED_STANDBY] = "declined_standby",
	[SRPT_DECLINED_BUSY] = "declined_busy",
	[SRPT_ABORTED] = "aborted",
	[SRPT_ABORT_REQUESTS] = "abort_requests",
	[SRPT_RESETS] = "resets",
	[SRPT_STABLE_WRITES] = "stable_writes",
	[SRPT_STABLE_US] = "stable_us",
	[SRPT_CREDIT_WAITS] = "credit_waits",
	[SRPT_SQ_WAITS] = "sq_waits",
	[SRPT_BUFFER_WAITS] = "buffer_waits",
	[SRPT_POOL_MISSES] = "pool_misses",
};

static const char *const wait_names[] = {
	[SRPT_WAIT_NONE] = "",		 [SRPT_WAIT_LIST] = "list",
	[SRPT_WAIT_ORDER] = "order",	 [SRPT_WAIT_OVERLAP] = "overlap",
	[SRPT_WAIT_LOGIN] = "login",	 [SRPT_WAIT_RESET] = "reset",
	[SRPT_WAIT_ORPHAN] = "orphan",	 [SRPT_WAIT_LIMIT] = "limit",
	[SRPT_WAIT_BUFFER] = "buffer",	 [SRPT_WAIT_THREAD] = "thread",
	[SRPT_WAIT_TURN] = "turn",	 [SRPT_WAIT_COPY] = "copy",
	[SRPT_WAIT_VICTIMS] = "victims",
};

static const char *const stage_names[SRPT_NR_STAGES] = {
	[SRPT_STAGE_QUEUE] = "queue",
	[SRPT_STAGE_BACKEND] = "backend",
	[SRPT_STAGE_FABRIC] = "fabric",
	[SRPT_STAGE_TOTAL] = "total",
};

static struct srpt_path *first_from(struct srpt_path *path, loff_t *pos)
{
	list_for_each_entry_from(path, &srpt_paths, link) {
		if (path->id < *pos || srpt_path_is_obsolete(path))
			continue;
		*pos = path->id;
		return path;
	}
	return NULL;
}

static void *start(struct seq_file *m, loff_t *pos)
{
	mutex_lock(&srpt_mutex);
	return first_from(list_first_entry(&srpt_paths, struct srpt_path, link),
			  pos);
}

static void *next(struct seq_file *m, void *path, loff_t *pos)
{
	++*pos;
	return first_from(path, pos);
}

static void stop(struct seq_file *m, void *path)
{
	mutex_unlock(&srpt_mutex);
}

static int show_path(struct seq_file *m, void *item)
{
	const struct srpt_path *path = item;
	const struct srpt_endpoints *ends = &path->peer.ends;
	char address[SRPT_ADDRESS_TEXT_LEN];

	seq_printf(m, "id=%llu", path->id);
	srpt_show_field(m, "target", path->tpg->target->dir);
	srpt_show_field(m, "tpg", path->tpg->dir);
	if (path->dynamic)
		seq_printf(m, " acl=0x%16phN", ends->initiator_id);
	else
		srpt_show_field(m, "acl", path->acl);
	seq_printf(m, " dynamic=%d", path->dynamic);
	srpt_show_field(m, "tag", path->tag);
	srpt_show_field(m, "description", path->node.description);
	seq_printf(m, " node_guid=%016llx", path->node.guid);
	srpt_show_field(m, "device", path->peer.device);
	srpt_format_address(ends, address);
	seq_printf(m, " port=%u address=%s sessions=%u logins=%llu age=%llu\n",
		   path->peer.port, address, path->nr_live, path->logins,
		   div_u64(get_jiffies_64() - path->changed, HZ));
	return 0;
}

/* seq_printf() would take several times as long over these many numbers. */
static void show_number(struct seq_file *m, const char *key, u64 number)
{
	seq_putc(m, ' ');
	seq_puts(m, key);
	seq_put_decimal_ull(m, "=", number);
}

void srpt_show_counters(struct seq_file *m, const struct srpt_stats *stats,
			enum srpt_counter first, enum srpt_counter last)
{
	for (; first <= last; first++)
		show_number(m, counter_names[first],
			    u64_stats_read(&stats->counters[first]));
}

static void show_histogram(struct seq_file *m, const char *name,
			   const struct srpt_histogram *histogram)
{
	int i, used = SRPT_NR_BUCKETS;

	seq_printf(m, " %s_us=%llu %s_buckets", name,
		   u64_stats_read(&histogram->sum_us), name);
	while (used > 1 && !u64_stats_read(&histogram->buckets[used - 1]))
		used--;
	for (i = 0; i < used; i++)
		seq_put_decimal_ull(m, i ? "," : "=",
				    u64_stats_read(&histogram->buckets[i]));
}

static void show_present(struct seq_file *m, const struct srpt_lun_stats *stats,
			 const struct srpt_snapshot *present)
{
	u64 failed_at = READ_ONCE(stats->failed_at), now = srpt_clock_us();
	bool busy = present->in_flight;

	show_number(m, "in_flight", present->in_flight);
	show_number(m, "oldest_us", busy ? now - present->oldest_arrived : 0);
	srpt_show_field(m, "oldest_in",
			busy ? stage_names[present->oldest_stage] : "");
	show_number(m, "buffer_bytes", present->buffer_bytes);
	show_number(m, "starved", !!(present->reasons & BIT(SRPT_WAIT_BUFFER)));
	show_number(m, "limited", !!(present->reasons & BIT(SRPT_WAIT_LIMIT)));
	show_number(m, "waiting", present->waiting);
	srpt_show_field(m, "waits_for", wait_names[present->why]);
	show_number(m, "told_bytes", READ_ONCE(stats->told_bytes));
	if (failed_at)
		show_number(m, "failure_age",
			    div_u64(now - failed_at, USEC_PER_SEC));
	else
		srpt_show_field(m, "failure_age", "");
}

static void show_lun(struct seq_file *m, const struct srpt_path *path,
		     const struct srpt_lun_stats *stats)
{
	/* srpt_mutex guards this, which is too large for the stack. */
	static struct srpt_snapshot present;
	int i;

	srpt_count_lun(stats, &present);
	/* A new backstore may have the name and the LUN of one that has just gone. */
	if (!present.in_flight && !atomic_read(&stats->disk->nr_luns))
		return;
	seq_put_decimal_ull(m, "path=", path->id);
	show_number(m, "lun", stats->lun);
	srpt_show_field(m, "backstore", stats->disk->backing.backstore);
	srpt_show_field(m, "backing", stats->disk->backing.device);
	show_present(m, stats, &present);
	srpt_show_counters(m, &present.stats, SRPT_COMMANDS, SRPT_STABLE_US);
	for (i = 0; i < SRPT_NR_STAGES; i++)
		show_histogram(m, stage_names[i], &present.stats.latency[i]);
	seq_putc(m, '\n');
}

static int show_luns(struct seq_file *m, void *item)
{
	struct srpt_path *path = item;
	struct srpt_lun_stats *stats;

	srpt_stats_lock();
	list_for_each_entry(stats, &path->stats.luns, path_link)
		if (stats->lun != SRPT_NO_LUN && !seq_has_overflowed(m))
			show_lun(m, path, stats);
	srpt_stats_unlock();
	return 0;
}

static const struct seq_operations paths_sops = {
	.start = start,
	.next = next,
	.stop = stop,
	.show = show_path,
};
DEFINE_SEQ_ATTRIBUTE(paths);

static const struct seq_operations luns_sops = {
	.start = start,
	.next = next,
	.stop = stop,
	.show = show_luns,
};
DEFINE_SEQ_ATTRIBUTE(luns);

void srpt_paths_create_files(struct dentry *dir)
{
	debugfs_create_file("paths", 0444, dir, NULL, &paths_fops);
	debugfs_create_file("luns", 0444, dir, NULL, &luns_fops);
}
