// SPDX-License-Identifier: GPL-2.0
/*
 * Has a file system copy between images by itself, wherever that is safe. Where it is not,
 * the caller reads and writes the data.
 *
 * ZFS's clone knows nothing of a hole that was punched since its transaction group began.
 * From such a source it brings the old data back, and such a destination may go on reading
 * as zeros. A flush doesn't help, since that only commits the log. So each store remembers
 * when each part of it was last punched.
 */

#include <linux/file.h>
#include <linux/ktime.h>

#include "store/store.h"

#define PART_SHIFT 22

/* This is six of ZFS's transaction groups. */
#define PUNCH_SECONDS 30

/* Returns how many of a store's times stand for @range, which they share with others. */
static unsigned int count_parts(struct srpt_range range)
{
	u64 last = (range.pos + range.len - 1) >> PART_SHIFT;

	return min_t(u64, last - (range.pos >> PART_SHIFT) + 1, SRPT_NR_PARTS);
}

static u32 *punch_time(struct srpt_store *store, struct srpt_range range,
		       unsigned int part)
{
	return &store->punched[((range.pos >> PART_SHIFT) + part) %
			       SRPT_NR_PARTS];
}

/* This is never 0, even at the boot. */
static u32 seconds(void)
{
	return ktime_get_seconds() + PUNCH_SECONDS + 1;
}

/* This must come between a punch and its answer. */
void srpt_note_punch(struct srpt_store *store, struct srpt_range range)
{
	unsigned int i;

	for (i = 0; store->punched && i < count_parts(range); i++)
		WRITE_ONCE(*punch_time(store, range, i), seconds());
}

/*
 * A seek makes ZFS sync the file's groups, which is slow, and so is done only for punches
 * that should be old enough by now. Some administrators have turned that off, which leaves
 * the age. The first seek is for whatever came before the export.
 */
static bool punches_are_synced(struct srpt_store *store,
			       struct srpt_range range)
{
	u32 newest = 0, old = seconds() - PUNCH_SECONDS;
	unsigned int i;

	if (!store->punched)
		return !srpt_is_zfs(store->file);
	for (i = 0; i < count_parts(range); i++)
		newest = max(newest, READ_ONCE(*punch_time(store, range, i)));
	if (newest >= old || READ_ONCE(store->shared))
		return false;
	if (newest >= READ_ONCE(store->synced_before)) {
		vfs_llseek(store->file, 0, SEEK_DATA);
		WRITE_ONCE(store->synced_before, old);
	}
	return true;
}

/*
 * ZFS clones between datasets, and NFS between mounts, only by this call. It may fall back
 * to small writes, so it gets the file without O_DSYNC, which would flush each of them.
 */
static loff_t copy_across(struct file *from, loff_t source, struct file *to,
			  struct srpt_range range)
{
	loff_t ret;

	to = dentry_open(&to->f_path, O_WRONLY | O_LARGEFILE, to->f_cred);
	if (IS_ERR(to))
		return PTR_ERR(to);
	ret = vfs_copy_file_range(from, source, to, range.pos, range.len, 0);
	fput(to);
	return ret;
}

static loff_t clone(struct file *from, loff_t source, struct file *to,
		    struct srpt_range range)
{
	loff_t ret = vfs_clone_file_range(from, source, to, range.pos,
					  range.len, REMAP_FILE_CAN_SHORTEN);

	if (ret == -EXDEV && to->f_op->copy_file_range)
		return copy_across(from, source, to, range);
	return ret;
}

/*
 * ZFS locks the source's inode and then the destination's, so opposite clones deadlock. No
 * circle can form while no image is a source and a destination at once.
 */
static loff_t clone_one_way(struct srpt_store *from, loff_t source,
			    struct srpt_store *to, struct srpt_range range)
{
	loff_t ret = -EBUSY;

	atomic_inc(&from->clones_from);
	atomic_inc(&to->clones_to);
	smp_mb__after_atomic(); /* Of two that race, at least one sees the other. */
	if (!atomic_read(&from->clones_to) && !atomic_read(&to->clones_from))
		ret = clone(from->file, source, to->file, range);
	atomic_dec(&from->clones_from);
	atomic_dec(&to->clones_to);
	return ret;
}

/*
 * Returns how much of the start of @range has been copied, in whole pages. After any error
 * the caller copies the rest, and so learns the cause. A clone that is cut short at a block's
 * end can overwrite the rest of its source, so ranges that overlap get none.
 */
u64 srpt_clone(struct srpt_store *from, loff_t source, struct srpt_store *to,
	       struct srpt_range range)
{
	loff_t ret;

	if (!from->file || !to->file || !srpt_is_image(from->file) ||
	    !srpt_is_image(to->file) ||
	    file_inode(from->file)->i_sb->s_type !=
		    file_inode(to->file)->i_sb->s_type ||
	    (from == to && abs(source - range.pos) < range.len))
		return 0;
	if (!punches_are_synced(from,
				(struct srpt_range){ source, range.len }) ||
	    !punches_are_synced(to, range))
		return 0;
	if (from != to && srpt_is_zfs(to->file))
		ret = clone_one_way(from, source, to, range);
	else
		ret = clone(from->file, source, to->file, range);
	return ret > 0 ? round_down(ret, PAGE_SIZE) : 0;
}
