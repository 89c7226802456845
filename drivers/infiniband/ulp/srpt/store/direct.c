// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses between direct I/O and the page cache for a file, and keeps the two coherent.
 *
 * A stable write must reach the disk anyway, and a large read is seldom read again. Both
 * go direct, which saves their copy, unless some of their data is cached. So small reads
 * fill the cache, and writes keep it up to date.
 *
 * During a direct write, readahead may cache the old data. The file system drops that
 * folio at the end of the write, but can't if a write to its other blocks has dirtied it.
 * So no write copies into a folio that a direct write in flight may overlap. The cached
 * write waits, and new writes that would keep it waiting go through the cache too.
 */

#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "store/store.h"

#define LARGE_READ SZ_128K

/* Returns 0 if the file system doesn't say, or would use the page cache regardless. */
static u32 direct_alignment(struct file *file)
{
	struct kstat stat;

	if (vfs_getattr(&file->f_path, &stat, STATX_DIOALIGN,
			AT_STATX_DONT_SYNC))
		return 0;
	return stat.result_mask & STATX_DIOALIGN ? stat.dio_offset_align : 0;
}

/*
 * ZFS never gets direct I/O. It would lose the ARC, and goes on giving direct reads the
 * old data of a punched hole until its next transaction group. Only ext4 and XFS get it
 * unasked, since they are known to drop stale folios when an asynchronous write ends.
 * They may still take a part of a block through the cache, so we send them none.
 */
static void choose_direct_use(struct srpt_store *store, bool asked)
{
	struct inode *inode = store->file->f_mapping->host;
	unsigned long magic = inode->i_sb->s_magic;

	if (!(store->file->f_mode & FMODE_CAN_ODIRECT) ||
	    srpt_is_zfs(store->file))
		return;
	if (asked) {
		store->direct = SRPT_DIRECT_ALWAYS;
		store->align = direct_alignment(store->file) ?: SECTOR_SIZE;
	} else if ((magic == EXT4_SUPER_MAGIC || magic == XFS_SUPER_MAGIC) &&
		   direct_alignment(store->file)) {
		store->direct = SRPT_DIRECT_IF_CHEAPER;
		store->align = max_t(u32, PAGE_SIZE, i_blocksize(inode));
	}
}

/**
 * srpt_store_init() - Set up a store
 * @store: the store, which is zeroed
 * @bdev: its block device, or NULL
 * @file: its file, or NULL
 * @asks_direct: the administrator has asked for direct I/O to @file
 *
 * Context: Process context. It may sleep.
 */
void srpt_store_init(struct srpt_store *store, struct block_device *bdev,
		     struct file *file, bool asks_direct)
{
	store->bdev = bdev;
	store->file = file;
	spin_lock_init(&store->lock);
	INIT_LIST_HEAD(&store->direct_writers);
	INIT_LIST_HEAD(&store->cached_writers);
	init_waitqueue_head(&store->drained);
	if (file)
		choose_direct_use(store, asks_direct);
	/* If this allocation fails, the image is copied instead of cloned. */
	if (file && srpt_is_zfs(file))
		store->punched = kcalloc(SRPT_NR_PARTS, sizeof(*store->punched),
					 GFP_KERNEL);
}

/**
 * srpt_store_exit() - Free what a store has, whose backstore may be gone
 * @store: the store
 *
 * Context: Any.
 */
void srpt_store_exit(struct srpt_store *store)
{
	kfree(store->punched);
}

static void find_folios(const struct srpt_store *store,
			struct srpt_writer *writer, struct srpt_range range)
{
	bool large = mapping_large_folio_support(store->file->f_mapping);
	unsigned int shift = large ? PMD_SHIFT : PAGE_SHIFT;

	writer->first = range.pos >> shift;
	writer->last = (range.pos + range.len - 1) >> shift;
}

static bool meets(const struct srpt_writer *writer, struct list_head *others)
{
	const struct srpt_writer *other;

	list_for_each_entry(other, others, link)
		if (other->first <= writer->last &&
		    writer->first <= other->last)
			return true;
	return false;
}

/* Another fabric's writes go through the cache, and are in no list of ours. */
static bool is_cheaper(const struct srpt_io *io)
{
	bool reads = io->op == REQ_OP_READ;

	if (reads ? io->len < LARGE_READ :
		    !(io->op & REQ_FUA) || READ_ONCE(io->store->shared))
		return false;
	return !filemap_range_has_page(io->store->file->f_mapping, io->pos,
				       io->pos + io->len - 1);
}

/* Returns whether @io goes direct. For a write that does, srpt_writer_end() must follow. */
bool srpt_direct_begin(struct srpt_io *io)
{
	struct srpt_store *store = io->store;
	bool direct;

	if (!store->direct ||
	    (store->direct == SRPT_DIRECT_IF_CHEAPER && !is_cheaper(io)) ||
	    !IS_ALIGNED(io->pos | io->len, store->align) ||
	    io->pos + io->len > i_size_read(store->file->f_mapping->host))
		return false;
	if (io->op == REQ_OP_READ)
		return true;
	find_folios(store, &io->writer,
		    (struct srpt_range){ io->pos, io->len });
	spin_lock_irq(&store->lock);
	direct = !meets(&io->writer, &store->cached_writers);
	if (direct)
		list_add(&io->writer.link, &store->direct_writers);
	spin_unlock_irq(&store->lock);
	return direct;
}

/**
 * srpt_cached_begin() - Wait until a range may be written through the page cache
 * @store: any store
 * @writer: keeps direct writes away from it, until srpt_writer_end()
 * @range: the range
 *
 * Context: Process context, with no lock held. It may sleep as long as the disk takes.
 */
void srpt_cached_begin(struct srpt_store *store, struct srpt_writer *writer,
		       struct srpt_range range)
{
	if (!store->direct)
		return;
	find_folios(store, writer, range);
	spin_lock_irq(&store->lock);
	list_add(&writer->link, &store->cached_writers);
	wait_event_lock_irq(store->drained,
			    !meets(writer, &store->direct_writers),
			    store->lock);
	spin_unlock_irq(&store->lock);
}

/**
 * srpt_writer_end() - End a direct write, or the copying of a cached one
 * @store: the store
 * @writer: the write
 *
 * Context: Any.
 */
void srpt_writer_end(struct srpt_store *store, struct srpt_writer *writer)
{
	unsigned long flags;

	if (!store->direct)
		return;
	spin_lock_irqsave(&store->lock, flags);
	list_del(&writer->link);
	if (!list_empty(&store->cached_writers))
		wake_up(&store->drained);
	spin_unlock_irqrestore(&store->lock, flags);
}
