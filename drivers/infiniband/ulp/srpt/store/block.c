// SPDX-License-Identifier: GPL-2.0
/*
 * The back end for block devices.
 *
 * A stable write has FUA. The block layer drops that for a device with no cache, and
 * emulates it for one that lacks it, as most SATA disks do. It then holds a flush back
 * until the writes in flight can share it, which flushes of our own would not. It also
 * makes and checks the protection information of a device that has any.
 *
 * Defect: iblock drops FUA unless the device has it, though LIO offers it to hosts.
 * Listed as iblock-fua.
 * Test: power/flushes.sh, "a device without FUA".
 */

#include <linux/blkdev.h>

#include "store/store.h"

static void only_bio_done(struct bio *bio)
{
	struct srpt_io *io = container_of(bio, typeof(*io), bio);

	if (unlikely(bio->bi_status))
		io->error = blk_status_to_errno(bio->bi_status);
	bio_uninit(bio);
	io->done(io);
}

static void part_done(struct bio *bio)
{
	struct srpt_io *io = bio->bi_private;

	if (unlikely(bio->bi_status))
		WRITE_ONCE(io->error, blk_status_to_errno(bio->bi_status));
	bio_put(bio);
	if (atomic_dec_and_test(&io->pending))
		io->done(io);
}

/*
 * The allocation may sleep, but can't fail. The bios are counted and not chained, since
 * a zvol overwrites the error that a chain keeps in its last.
 */
static void submit_parts(struct srpt_io *io, struct block_device *bdev,
			 blk_opf_t op)
{
	sector_t sector = io->pos >> SECTOR_SHIFT;
	unsigned int left = io->entries, count;
	struct scatterlist *sg = io->sg;
	struct bio *bio;

	atomic_set(&io->pending, DIV_ROUND_UP(left, BIO_MAX_VECS));
	do {
		count = bio_max_segs(left);
		left -= count;
		bio = bio_alloc(bdev, count, op, GFP_NOIO);
		for (; count--; sg = sg_next(sg))
			__bio_add_page(bio, sg_page(sg), sg->length,
				       sg->offset);
		bio->bi_iter.bi_sector = sector;
		bio->bi_private = io;
		bio->bi_end_io = part_done;
		sector += bio_sectors(bio);
		submit_bio(bio);
	} while (left);
}

/**
 * srpt_block_submit() - Do srpt_io_submit() for a block device
 * @io: the request, whose error stays unless the device has one
 * @bdev: the device
 *
 * Context: Process context, with no lock held. It may sleep in the disk.
 */
void srpt_block_submit(struct srpt_io *io, struct block_device *bdev)
{
	struct bio *bio = &io->bio;
	blk_opf_t op = io->op;

	/* These keep writeback throttling away, as for direct I/O. */
	if (op != REQ_OP_READ)
		op |= REQ_SYNC | REQ_IDLE;
	if (io->entries > 1) {
		submit_parts(io, bdev, op);
		return;
	}
	bio_init(bio, bdev, &io->vec, 1, op);
	if (likely(io->entries))
		__bio_add_page(bio, sg_page(io->sg), io->len, io->sg->offset);
	bio->bi_iter.bi_sector = io->pos >> SECTOR_SHIFT;
	bio->bi_end_io = only_bio_done;
	submit_bio(bio);
}

int srpt_block_discard(struct block_device *bdev, struct srpt_range range)
{
	return blkdev_issue_discard(bdev, range.pos >> SECTOR_SHIFT,
				    range.len >> SECTOR_SHIFT, GFP_NOIO);
}

/* Returns -EOPNOTSUPP if the device has no way of its own to zero. */
int srpt_block_zero(struct block_device *bdev, struct srpt_range range,
		    bool unmap)
{
	if (!bdev_write_zeroes_sectors(bdev))
		return -EOPNOTSUPP;
	return blkdev_issue_zeroout(bdev, range.pos >> SECTOR_SHIFT,
				    range.len >> SECTOR_SHIFT, GFP_NOIO,
				    unmap ? 0 : BLKDEV_ZERO_NOUNMAP);
}
