// SPDX-License-Identifier: GPL-2.0
/*
 * The back end for files. Direct I/O is asynchronous, and all else sleeps.
 *
 * Defect: fileio ignores the result of its sync for FUA, and with aio it ignores
 * O_DSYNC. All of its commands also share one open file, to which a failed
 * writeback is reported only once, perhaps to another command than its own. So here a
 * flush fails if any writeback of its file has failed since its change began.
 * Listed as fileio-sync.
 * Test: power/flushes.sh, "that the disk fails".
 */

#include <linux/blkdev.h>
#include <linux/falloc.h>
#include <linux/fsnotify.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "store/traits.h"

#define PUNCH (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)
#define ZERO (FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE)

errseq_t srpt_file_errors(struct file *file)
{
	return filemap_sample_wb_err(file->f_mapping);
}

/* @since is what srpt_file_errors() gave before the change. */
int srpt_file_flush(struct file *file, struct srpt_range range, errseq_t since)
{
	return vfs_fsync_range(file, range.pos, range.pos + range.len - 1, true) ?:
		       filemap_check_wb_err(file->f_mapping, since);
}

static int describe(struct srpt_io *io, struct iov_iter *iter)
{
	struct scatterlist *sg;
	unsigned int i;

	io->vecs = &io->vec;
	if (io->entries > 1)
		io->vecs = kmalloc_array(io->entries, sizeof(*io->vecs),
					 GFP_KERNEL | __GFP_NOWARN);
	if (!io->vecs)
		return -ENOMEM;
	for_each_sg(io->sg, sg, io->entries, i)
		io->vecs[i] =
			(struct bio_vec){ sg_page(sg), sg->length, sg->offset };
	iov_iter_bvec(iter, io->op == REQ_OP_READ ? READ : WRITE, io->vecs,
		      io->entries, io->len);
	init_sync_kiocb(&io->iocb, io->store->file);
	io->iocb.ki_flags &= ~IOCB_DSYNC;
	io->iocb.ki_pos = io->pos;
	return 0;
}

/*
 * A device's page cache turns every failed writeback into EIO, even for lack of space. So
 * the data goes once more without it, to learn the cause. The write fails either way.
 */
static void finish(struct srpt_io *io, int error)
{
	struct inode *inode = io->store->file->f_mapping->host;

	if (io->entries > 1)
		kfree(io->vecs);
	io->error = error;
	if (unlikely(error == -EIO) && S_ISBLK(inode->i_mode) &&
	    io->op & REQ_FUA && !(io->iocb.ki_flags & IOCB_DIRECT))
		srpt_block_submit(io, I_BDEV(inode));
	else
		io->done(io);
}

/* An error shortens a read too, so only one that gets nothing has found the end. */
static int read_cached(struct srpt_io *io, struct iov_iter *iter)
{
	struct file *file = io->store->file;
	ssize_t ret;

	do
		ret = vfs_iocb_iter_read(file, &io->iocb, iter);
	while (ret > 0 && iov_iter_count(iter));
	if (ret)
		return min_t(ssize_t, ret, 0);
	if (S_ISBLK(file_inode(file)->i_mode))
		return -EIO;
	iov_iter_zero(iov_iter_count(iter), iter);
	return 0;
}

/*
 * After a short write, the next one tells the cause. The flush comes apart from the copy,
 * so that it keeps no direct write away. The file system merges those that wait together.
 */
static int write_cached(struct srpt_io *io, struct iov_iter *iter)
{
	struct srpt_range range = { io->pos, io->len };
	struct file *file = io->store->file;
	errseq_t since = srpt_file_errors(file);
	ssize_t ret;

	srpt_cached_begin(io->store, &io->writer, range);
	file_start_write(file);
	do
		ret = file->f_op->write_iter(&io->iocb, iter);
	while (ret > 0 && iov_iter_count(iter));
	file_end_write(file);
	srpt_writer_end(io->store, &io->writer);
	if (ret <= 0)
		return ret ?: -EIO;
	fsnotify_modify(file);
	/* ZFS goes by the file's own flags, and a second commit would wait for other writes. */
	if (srpt_is_zfs(file) && file->f_flags & O_DSYNC)
		return 0;
	return io->op & REQ_FUA ? srpt_file_flush(file, range, since) : 0;
}

/* A freeze must wait for a direct write, which may end in another thread. */
static void bar_freezing(struct file *file)
{
	if (!srpt_is_image(file))
		return;
	file_start_write(file);
	__sb_writers_release(file_inode(file)->i_sb, SB_FREEZE_WRITE);
}

static void allow_freezing(struct file *file)
{
	if (!srpt_is_image(file))
		return;
	__sb_writers_acquired(file_inode(file)->i_sb, SB_FREEZE_WRITE);
	file_end_write(file);
}

static void put_direct(struct srpt_io *io)
{
	if (atomic_dec_and_test(&io->pending))
		finish(io, io->error);
}

static void direct_done(struct kiocb *iocb, long ret)
{
	struct srpt_io *io = container_of(iocb, typeof(*io), iocb);

	if (io->op != REQ_OP_READ) {
		allow_freezing(io->store->file);
		srpt_writer_end(io->store, &io->writer);
	}
	if (ret != io->len)
		io->error = ret < 0 ? ret : -EIO;
	put_direct(io);
}

/* The file system uses the request until it returns, even if that has ended by then. */
static void submit_direct(struct srpt_io *io, struct iov_iter *iter)
{
	struct file *file = io->store->file;
	ssize_t ret;

	atomic_set(&io->pending, 2);
	io->iocb.ki_complete = direct_done;
	io->iocb.ki_flags |= IOCB_DIRECT | (io->op & REQ_FUA ? IOCB_DSYNC : 0);
	if (io->op == REQ_OP_READ) {
		ret = vfs_iocb_iter_read(file, &io->iocb, iter);
	} else {
		bar_freezing(file);
		ret = file->f_op->write_iter(&io->iocb, iter);
		fsnotify_modify(file);
	}
	if (ret != -EIOCBQUEUED)
		direct_done(&io->iocb, ret);
	put_direct(io);
}

/**
 * srpt_file_submit() - Do srpt_io_submit() for a file
 * @io: the request
 *
 * Context: Process context, with no lock held. It may sleep in the disk.
 */
void srpt_file_submit(struct srpt_io *io)
{
	struct file *file = io->store->file;
	struct iov_iter iter;

	/* On older kernels a file system goes on answering from its cache. */
	if (unlikely(srpt_store_is_gone(io->store))) {
		io->error = -ENODEV;
		io->done(io);
		return;
	}
	if (unlikely(io->op & REQ_PREFLUSH))
		finish(io, srpt_file_flush(file, SRPT_WHOLE_STORE,
					   srpt_file_errors(file)));
	else if (describe(io, &iter))
		finish(io, -ENOMEM);
	else if (srpt_direct_begin(io))
		submit_direct(io, &iter);
	else if (io->op == REQ_OP_READ)
		finish(io, read_cached(io, &iter));
	else
		finish(io, write_cached(io, &iter));
}

/*
 * Past its end an image reads as zeros already. ZFS would take a range that begins just
 * there for a truncation, and lose what a write beside it has appended.
 */
static int allocate(struct srpt_store *store, int mode, struct srpt_range range)
{
	struct file *file = store->file;
	int ret;

	if (srpt_is_image(file) && range.pos >= i_size_read(file_inode(file)))
		return 0;
	ret = vfs_fallocate(file, mode, range.pos, range.len);
	srpt_note_punch(store, range);
	return ret;
}

/* An image then reads as zeros. A device may not, so its cache must not say what it had. */
int srpt_file_discard(struct srpt_store *store, struct srpt_range range)
{
	struct address_space *mapping = store->file->f_mapping;
	int ret;

	if (srpt_is_image(store->file))
		return allocate(store, PUNCH, range);
	if (!S_ISBLK(mapping->host->i_mode))
		return -EOPNOTSUPP;
	ret = srpt_block_discard(I_BDEV(mapping->host), range);
	invalidate_mapping_pages(mapping, range.pos >> PAGE_SHIFT,
				 (range.pos + range.len - 1) >> PAGE_SHIFT);
	return ret;
}

/* Returns -EOPNOTSUPP if neither the file system nor the device has a way to zero. */
int srpt_file_zero(struct srpt_store *store, struct srpt_range range,
		   bool unmap)
{
	struct inode *inode = store->file->f_mapping->host;

	/* A device's node would drop its dirty pages before it found that out. */
	if (S_ISBLK(inode->i_mode) && !bdev_write_zeroes_sectors(I_BDEV(inode)))
		return -EOPNOTSUPP;
	return allocate(store, unmap ? PUNCH : ZERO, range);
}

/**
 * srpt_file_extent() - Find how far a file is all holes, or all data
 * @file: the file
 * @range: where to look, in whole blocks
 * @block: the size of a block, which is mapped if any of it is or may be
 * @mapped: receives whether the start of @range is mapped
 *
 * Context: Process context, with no lock held. It may sleep in the disk.
 * Return: how much of the start of @range is alike, which is at least a block.
 */
u64 srpt_file_extent(struct file *file, struct srpt_range range, u32 block,
		     bool *mapped)
{
	loff_t end;

	*mapped = true;
	if (!srpt_is_image(file))
		return range.len;
	end = vfs_llseek(file, range.pos, SEEK_DATA);
	if (end == -ENXIO || end >= range.pos + block) {
		*mapped = false;
		end = end < 0 ? end : round_down(end, block);
	} else if (end >= 0) {
		end = vfs_llseek(file, end, SEEK_HOLE);
		end = end < 0 ? end : round_up(end, block);
	}
	return end < 0 ? range.len :
			 clamp_t(u64, end - range.pos, block, range.len);
}
