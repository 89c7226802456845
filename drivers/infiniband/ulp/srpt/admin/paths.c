// SPDX-License-Identifier: GPL-2.0
/*
 * Shows each path, and the account of each of its LUNs.
 *
 * The files can be large, so they are made a path at a time. The position is the
 * path's ID, so none is skipped or repeated when others come and go between reads.
 */

#include <linux/debugfs.h>

#include "admin/paths.h"
#include "nexus/path.h"
#include "nexus/registry.h"

static const char *const item_names[SRPT_NR_ITEMS] = {
	[SRPT_ITEM_COMMANDS] = "commands",
	[SRPT_ITEM_READ_BYTES] = "read_bytes",
	[SRPT_ITEM_WRITE_BYTES] = "write_bytes",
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
	[SRPT_ITEM_ABORTED] = "aborted",
	[SRPT_ITEM_ABORT_REQUESTS] = "abort_requests",
	[SRPT_ITEM_RESETS] = "resets",
	[SRPT_ITEM_STABLE_WRITES] = "stable_writes",
	[SRPT_ITEM_STABLE_US] = "stable_us",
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

static void show_present(struct seq_file *m, const struct srpt_account *account,
			 const struct srpt_statement *statement)
{
	u64 failed_at = READ_ONCE(account->disk_failed_at);
	bool busy = statement->in_flight;
	u64 now = srpt_clock_us();

	show_number(m, "in_flight", statement->in_flight);
	show_number(m, "oldest_us", busy ? now - statement->oldest_arrived : 0);
	srpt_show_field(m, "oldest_in",
			busy ? stage_names[statement->oldest_stage] : "");
	show_number(m, "buffer_bytes", statement->buffer_bytes);
	show_number(m, "starved", statement->starved);
	show_number(m, "limited", statement->limited);
	show_number(m, "told_bytes", READ_ONCE(account->told_bytes));
	if (failed_at)
		show_number(m, "failure_age",
			    div_u64(now - failed_at, USEC_PER_SEC));
	else
		srpt_show_field(m, "failure_age", "");
}

static void show_account(struct seq_file *m, const struct srpt_path *path,
			 const struct srpt_account *account)
{
	/* srpt_mutex guards this, which is too large for the stack. */
	static struct srpt_statement statement;
	int i;

	srpt_account_state(account, &statement);
	seq_put_decimal_ull(m, "path=", path->id);
	show_number(m, "lun", account->lun);
	srpt_show_field(m, "backstore", account->backing.backstore);
	srpt_show_field(m, "backing", account->backing.device);
	show_present(m, account, &statement);
	for (i = 0; i < SRPT_NR_ITEMS; i++)
		show_number(m, item_names[i],
			    u64_stats_read(&statement.tally.items[i]));
	for (i = 0; i < SRPT_NR_STAGES; i++)
		show_histogram(m, stage_names[i], &statement.tally.latency[i]);
	seq_putc(m, '\n');
}

static int show_luns(struct seq_file *m, void *item)
{
	struct srpt_account *account;
	struct srpt_path *path = item;

	mutex_lock(&path->ledger.mutex);
	list_for_each_entry(account, &path->ledger.accounts, link)
		if (!seq_has_overflowed(m))
			show_account(m, path, account);
	mutex_unlock(&path->ledger.mutex);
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
