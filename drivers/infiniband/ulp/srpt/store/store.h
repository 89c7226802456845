/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A store is the block device or the file that holds a disk's data. This layer reads
 * and changes it, in bytes, and knows nothing of LIO or of hosts.
 *
 * A store holds no reference. Whoever uses it keeps its backstore from being deleted.
 */
#ifndef SRPT_STORE_H
#define SRPT_STORE_H

#include <linux/blk_types.h>
#include <linux/fs.h>
#include <linux/scatterlist.h>

#define SRPT_NR_PARTS 256
#define SRPT_ZFS_MAGIC 0x2fc12fc1

/* When a file's data goes around the page cache; see store/direct.c. */
enum srpt_direct_use {
	SRPT_DIRECT_NEVER,
	SRPT_DIRECT_IF_CHEAPER,
	SRPT_DIRECT_ALWAYS,
};

/**
 * struct srpt_store - A block device or a file. With neither, LIO's backend serves it.
 * @bdev: the block device
 * @file: the file, which may be a device's node
 * @direct: when @file gets direct I/O
 * @align: what the offset and length of direct I/O must be multiples of
 * @shared: another fabric may write to @file too. Its users keep this up to date.
 * @lock: guards the two lists. Interrupts take it.
 * @direct_writers: the direct writes in flight
 * @cached_writers: the writes that are copying to the page cache, or wait to
 * @drained: where those wait
 * @clones_from: how many clones to another image read it; see store/clone.c
 * @clones_to: how many from another image write it
 * @synced_before: the holes that were punched before this second are safe to clone
 * @punched: on ZFS, the second in which each part last had one punched, or 0
 */
struct srpt_store {
	struct block_device *bdev;
	struct file *file;
	enum srpt_direct_use direct;
	u32 align;
	bool shared;
	spinlock_t lock;
	struct list_head direct_writers;
	struct list_head cached_writers;
	wait_queue_head_t drained;
	atomic_t clones_from;
	atomic_t clones_to;
	u32 synced_before;
	u32 *punched;
};

struct srpt_range {
	loff_t pos;
	u64 len;
};

#define SRPT_WHOLE_STORE ((struct srpt_range){ 0, LLONG_MAX })

/* A write's place in one of a store's two lists, with the folios that it may touch. */
struct srpt_writer {
	struct list_head link;
	u64 first;
	u64 last;
};

/**
 * struct srpt_io - A read, a write or a flush. The caller sets the first seven fields.
 * @store: the store
 * @op: REQ_OP_READ, or REQ_OP_WRITE with REQ_FUA if it must be stable at its end.
 *	With REQ_PREFLUSH and no data, it flushes the whole store.
 * @pos: where it begins
 * @len: its length
 * @sg: its data, of exactly that length
 * @entries: how many entries that has
 * @done: is called at its end, in any context, perhaps within the submission
 * @error: its result
 * @pending: counts its bios, or the submission and the end of direct I/O
 * @vec: describes the data, if one entry is enough
 * @vecs: describes the data to a file
 * @iocb: its request to a file
 * @writer: its place among the writes to a file
 * @bio: its request to a block device, if @vec is enough
 */
struct srpt_io {
	struct srpt_store *store;
	blk_opf_t op;
	loff_t pos;
	u32 len;
	struct scatterlist *sg;
	unsigned int entries;
	void (*done)(struct srpt_io *io);

	int error;
	atomic_t pending;
	struct bio_vec vec;
	struct bio_vec *vecs;
	struct kiocb iocb;
	struct srpt_writer writer;
	struct bio bio;
};

/* block.c */
void srpt_block_submit(struct srpt_io *io, struct block_device *bdev);
int srpt_block_discard(struct block_device *bdev, struct srpt_range range);
int srpt_block_zero(struct block_device *bdev, struct srpt_range range,
		    bool unmap);

/* direct.c */
void srpt_store_init(struct srpt_store *store, struct block_device *bdev,
		     struct file *file, bool asks_direct);
void srpt_store_exit(struct srpt_store *store);
bool srpt_direct_begin(struct srpt_io *io);
void srpt_cached_begin(struct srpt_store *store, struct srpt_writer *writer,
		       struct srpt_range range);
void srpt_writer_end(struct srpt_store *store, struct srpt_writer *writer);

/* clone.c */
void srpt_note_punch(struct srpt_store *store, struct srpt_range range);
u64 srpt_clone(struct srpt_store *from, loff_t source, struct srpt_store *to,
	       struct srpt_range range);

/* file.c */
void srpt_file_submit(struct srpt_io *io);
errseq_t srpt_file_errors(struct file *file);
int srpt_file_flush(struct file *file, struct srpt_range range, errseq_t since);
int srpt_file_discard(struct srpt_store *store, struct srpt_range range);
int srpt_file_zero(struct srpt_store *store, struct srpt_range range,
		   bool unmap);
u64 srpt_file_extent(struct file *file, struct srpt_range range, u32 block,
		     bool *mapped);

static inline bool srpt_is_image(const struct file *file)
{
	return S_ISREG(file_inode(file)->i_mode);
}

static inline bool srpt_is_zfs(const struct file *file)
{
	return file->f_mapping->host->i_sb->s_magic == SRPT_ZFS_MAGIC;
}

/**
 * srpt_store_exists() - Find out whether the module carries out a disk's commands
 * @store: the disk's store
 *
 * Context: Any.
 * Return: whether it has a block device or a file.
 */
static inline bool srpt_store_exists(const struct srpt_store *store)
{
	return store->bdev || store->file;
}

/**
 * srpt_io_submit() - Begin a read, a write or a flush
 * @io: the request, which may be gone when this returns
 *
 * Context: Process context, with no lock held. It may sleep in the disk.
 */
static inline void srpt_io_submit(struct srpt_io *io)
{
	io->error = 0;
	if (io->store->bdev)
		srpt_block_submit(io, io->store->bdev);
	else
		srpt_file_submit(io);
}

#endif
