// SPDX-License-Identifier: GPL-2.0
/* Unmaps, zeroes, fills, compares and copies, and then makes the result stable. */

#include <linux/blkdev.h>
#include <linux/sizes.h>

#include "store/change.h"

/* A copy holds at most this much memory, and a fill writes as much at once. */
#define STEP SZ_4M
/* Many more commands can be comparing than copying. */
#define READ_STEP SZ_256K

/* A disk such as null_blk leaves a buffer as it was, so each begins as zeros. */
#define BOUNCE_GFP \
	(GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

struct waiter {
	struct completion done;
	struct srpt_io io;
};

static void wake_waiter(struct srpt_io *io)
{
	complete(&container_of(io, struct waiter, io)->done);
}

/**
 * srpt_io_wait() - Read or write, and wait for the result
 * @store: the store
 * @op: as in struct srpt_io
 * @range: where
 * @sg: the data, which may be longer than @range
 *
 * Context: Process context, with no lock held. It sleeps in the disk.
 * Return: 0 or an error.
 */
int srpt_io_wait(struct srpt_store *store, blk_opf_t op,
		 struct srpt_range range, struct scatterlist *sg)
{
	struct waiter waiter = { .io = { store, op, range.pos, range.len, sg, 1,
					 wake_waiter } };
	u32 left = range.len;

	for (; left > sg->length; sg = sg_next(sg), waiter.io.entries++)
		left -= sg->length;
	swap(left, sg->length);
	init_completion(&waiter.done);
	srpt_io_submit(&waiter.io);
	/* A stalled disk is no hung task of ours. */
	wait_for_completion_state(&waiter.done, TASK_IDLE);
	sg->length = left;
	return waiter.io.error;
}

/* The pages are large enough for a block. The result is NULL, or for free_bounce(). */
static struct scatterlist *alloc_bounce(u32 block, u32 len)
{
	return sgl_alloc_order(len, get_order(block), false, BOUNCE_GFP, NULL);
}

static void free_bounce(u32 block, struct scatterlist *sg)
{
	sgl_free_order(sg, get_order(block));
}

/* Takes the next step off the start of @range, or off its end. */
static struct srpt_range take_step(struct srpt_range *range, u32 most,
				   bool backwards)
{
	struct srpt_range step = { range->pos, min_t(u64, range->len, most) };

	range->len -= step.len;
	if (backwards)
		step.pos += range->len;
	else
		range->pos += step.len;
	return step;
}

/* FUA is cheaper than a flush, and lets a write to an image go direct. */
static blk_opf_t write_op(const struct srpt_change *change)
{
	return REQ_OP_WRITE | (change->stable ? REQ_FUA : 0);
}

/* Writes the one entry of @unit over and over. */
static int repeat(struct srpt_store *store, blk_opf_t op,
		  struct srpt_range range, struct scatterlist *unit)
{
	u32 i, count = DIV_ROUND_UP(min_t(u64, range.len, STEP), unit->length);
	struct scatterlist *sg = kmalloc_array(count, sizeof(*sg), BOUNCE_GFP);
	int ret = 0;

	if (!sg)
		return -ENOMEM;
	sg_init_table(sg, count);
	for (i = 0; i < count; i++)
		sg_set_page(&sg[i], sg_page(unit), unit->length, 0);
	while (range.len && !ret)
		ret = srpt_io_wait(store, op, take_step(&range, STEP, false),
				   sg);
	kfree(sg);
	return ret;
}

/* This precedes each change. Protection information of all ones is never checked. */
static int unprotect(struct srpt_change *change, struct srpt_range range)
{
	unsigned int shift = ilog2(change->block / SRPT_PROTECTION_LEN);
	struct srpt_store store = { .file = change->protection };
	struct scatterlist *ones;
	int ret;

	if (!store.file)
		return 0;
	ones = alloc_bounce(PAGE_SIZE, PAGE_SIZE);
	if (!ones)
		return -ENOMEM;
	memset(sg_virt(ones), 0xff, PAGE_SIZE);
	range = (struct srpt_range){ range.pos >> shift, range.len >> shift };
	ret = repeat(&store, write_op(change), range, ones);
	free_bounce(PAGE_SIZE, ones);
	return ret;
}

static void leave_unflushed(struct srpt_change *change, struct srpt_range range)
{
	struct srpt_range *all = &change->unflushed;
	u64 end = max(all->pos + all->len, range.pos + range.len);

	all->pos = all->len ? min(all->pos, range.pos) : range.pos;
	all->len = end - all->pos;
}

/**
 * srpt_change_begin() - Begin a change
 * @change: has its first six fields, and zeros in the rest
 *
 * Context: Any.
 */
void srpt_change_begin(struct srpt_change *change)
{
	if (change->store->file)
		change->since = srpt_file_errors(change->store->file);
}

/**
 * srpt_change_discard() - Give a range's space back
 * @change: the change
 * @range: the range, which then reads as zeros only in an image
 *
 * Context: Process context, with no lock held.
 * Return: 0 or an error.
 */
int srpt_change_discard(struct srpt_change *change, struct srpt_range range)
{
	struct srpt_store *store = change->store;

	leave_unflushed(change, range);
	return unprotect(change, range) ?:
		       (store->bdev ? srpt_block_discard(store->bdev, range) :
				      srpt_file_discard(store, range));
}

/**
 * srpt_change_zero() - Have the device or the file system zero a range
 * @change: the change
 * @range: the range
 * @unmap: its space may be given back
 *
 * Context: Process context, with no lock held.
 * Return: 0, -EOPNOTSUPP if the zeros would have to be written, or another error.
 */
int srpt_change_zero(struct srpt_change *change, struct srpt_range range,
		     bool unmap)
{
	struct srpt_store *store = change->store;
	int ret = unprotect(change, range);

	if (!ret)
		ret = store->bdev ? srpt_block_zero(store->bdev, range, unmap) :
				    srpt_file_zero(store, range, unmap);
	if (!ret)
		leave_unflushed(change, range);
	return ret;
}

/**
 * srpt_change_fill() - Write one block all over a range
 * @change: the change
 * @range: the range
 * @pattern: the block
 *
 * Context: Process context, with no lock held.
 * Return: 0 or an error.
 */
int srpt_change_fill(struct srpt_change *change, struct srpt_range range,
		     struct scatterlist *pattern)
{
	u32 at, block = change->block;
	struct scatterlist *unit = alloc_bounce(block, PAGE_ALIGN(block));
	int ret;

	if (!unit)
		return -ENOMEM;
	for (at = 0; at < unit->length; at += block)
		sg_copy_to_buffer(pattern, sg_nents(pattern),
				  sg_virt(unit) + at, block);
	ret = unprotect(change, range) ?:
		      repeat(change->store, write_op(change), range, unit);
	free_bounce(block, unit);
	return ret;
}

static int read_step(struct srpt_change *change, struct srpt_store *store,
		     struct srpt_range step, struct scatterlist *bounce)
{
	int ret = change->must_stop(change->owner) ?
			  -ECANCELED :
			  srpt_io_wait(store, REQ_OP_READ, step, bounce);

	if (ret)
		change->failed_read = store;
	return ret;
}

/**
 * srpt_change_read() - Find out whether a range can be read
 * @change: the command's work, which changes nothing
 * @range: the range
 *
 * Context: Process context, with no lock held.
 * Return: 0 or an error.
 */
int srpt_change_read(struct srpt_change *change, struct srpt_range range)
{
	struct scatterlist *bounce =
		alloc_bounce(change->block, min_t(u64, range.len, READ_STEP));
	int ret = 0;

	if (!bounce)
		return -ENOMEM;
	while (range.len && !ret)
		ret = read_step(change, change->store,
				take_step(&range, READ_STEP, false), bounce);
	free_bounce(change->block, bounce);
	return ret;
}

/* Returns how many of the first @len bytes of @bounce match those of @data after @skip. */
static u32 count_alike(struct scatterlist *bounce, u32 len,
		       struct scatterlist *data, u32 skip)
{
	u32 at = 0, i, run, unit = bounce->length;
	struct sg_mapping_iter iter;
	const u8 *ours, *theirs;

	sg_miter_start(&iter, data, sg_nents(data), SG_MITER_FROM_SG);
	sg_miter_skip(&iter, skip);
	while (at < len && sg_miter_next(&iter)) {
		run = min3((u32)iter.length, len - at, unit - at % unit);
		ours = sg_virt(&bounce[at / unit]) + at % unit;
		theirs = iter.addr;
		if (memcmp(ours, theirs, run)) {
			for (i = 0; i < run && ours[i] == theirs[i]; i++)
				at++;
			break;
		}
		iter.consumed = run;
		at += run;
	}
	sg_miter_stop(&iter);
	return at;
}

static int write_second_block(struct srpt_change *change,
			      struct srpt_range range, struct scatterlist *data,
			      struct scatterlist *bounce)
{
	sg_pcopy_to_buffer(data, sg_nents(data), sg_virt(bounce), range.len,
			   range.len);
	return unprotect(change, range) ?:
		       srpt_io_wait(change->store, write_op(change), range,
				    bounce);
}

/**
 * srpt_change_compare() - Compare a range with some data, and perhaps then replace it
 * @change: the change
 * @range: the range
 * @data: what it should hold
 * @swap: @range is one block. If that matches, it gets the second block of @data.
 * @alike: receives how many bytes matched before the first difference
 *
 * Context: Process context, with no lock held.
 * Return: 0, also for a difference, or an error.
 */
int srpt_change_compare(struct srpt_change *change, struct srpt_range range,
			struct scatterlist *data, bool swap, u32 *alike)
{
	struct scatterlist *bounce =
		alloc_bounce(change->block, min_t(u64, range.len, READ_STEP));
	struct srpt_range left = range, step;
	int ret = bounce ? 0 : -ENOMEM;

	*alike = 0;
	while (!ret && left.len && *alike == range.len - left.len) {
		step = take_step(&left, READ_STEP, false);
		ret = read_step(change, change->store, step, bounce);
		if (!ret)
			*alike += count_alike(bounce, step.len, data, *alike);
	}
	if (swap && *alike == range.len)
		ret = write_second_block(change, range, data, bounce);
	if (bounce)
		free_bounce(change->block, bounce);
	return ret;
}

/* Where the ranges overlap, each step is read before an earlier one writes over it. */
static int read_and_write(struct srpt_change *change, struct srpt_range range,
			  struct srpt_store *from, loff_t shift)
{
	bool backwards = from == change->store && shift < 0 &&
			 -shift < range.len;
	struct scatterlist *bounce =
		alloc_bounce(change->block, min_t(u64, range.len, STEP));
	struct srpt_range step, origin;
	int ret = 0;

	if (!bounce)
		return -ENOMEM;
	while (range.len && !ret) {
		step = take_step(&range, STEP, backwards);
		origin = (struct srpt_range){ step.pos + shift, step.len };
		ret = read_step(change, from, origin, bounce) ?:
			      srpt_io_wait(change->store, write_op(change),
					   step, bounce);
	}
	free_bounce(change->block, bounce);
	return ret;
}

/**
 * srpt_change_copy() - Copy to a range, by the file system's own means if it has any
 * @change: the change
 * @range: the range
 * @from: the store to read, which may be the same
 * @source: where to read
 *
 * Context: Process context, with no lock held.
 * Return: 0 or an error.
 */
int srpt_change_copy(struct srpt_change *change, struct srpt_range range,
		     struct srpt_store *from, loff_t source)
{
	loff_t shift = source - range.pos;
	int ret = change->must_stop(change->owner) ? -ECANCELED :
						     unprotect(change, range);
	u64 done = 0;

	if (!ret)
		done = srpt_clone(from, source, change->store, range);
	if (done)
		leave_unflushed(change, range);
	if (ret || done == range.len)
		return ret;
	range = (struct srpt_range){ range.pos + done, range.len - done };
	return read_and_write(change, range, from, shift);
}

/**
 * srpt_change_end() - Make a change stable, if it must be
 * @change: the change
 * @error: its result so far
 *
 * Context: Process context, with no lock held.
 * Return: its result.
 */
int srpt_change_end(struct srpt_change *change, int error)
{
	struct srpt_store *store = change->store;

	if (error || !change->stable || !change->unflushed.len)
		return error;
	if (store->bdev)
		return blkdev_issue_flush(store->bdev);
	return srpt_file_flush(store->file, change->unflushed, change->since);
}
