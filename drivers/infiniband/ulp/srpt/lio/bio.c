// SPDX-License-Identifier: GPL-2.0
/*
 * Submits plain reads and writes to a block device, without the two allocations that
 * iblock makes for each.
 *
 * A write has FUA. The block layer drops that for
 * a device with no cache, and emulates it for one that lacks it, as most SATA disks
 * do. It then holds a flush back until the writes in flight can share it, which
 * flushes of our own would not. lio/quirks.c gives the rules for a workaround.
 *
 * Defect: iblock drops FUA unless the device has it, though LIO offers it to hosts.
 * Listed as iblock-fua.
 * Test: power/flushes.sh, "a device without FUA".
 */

#include <linux/blkdev.h>
#include <linux/scatterlist.h>
#include <target/target_core_backend.h>

#include "lio/bio.h"
#include "lio/private.h"
#include "wire/wire.h"

/* REQ_SYNC and REQ_IDLE keep writeback throttling away, as for direct I/O. */
#define WRITE_FLAGS (REQ_OP_WRITE | REQ_SYNC | REQ_IDLE | REQ_FUA)

static void done(struct bio *bio)
{
	int error = blk_status_to_errno(bio->bi_status);
	struct srpt_task *task = bio->bi_private;
	u8 status = error ? SAM_STAT_CHECK_CONDITION : SAM_STAT_GOOD;

	if (bio == &task->bio)
		bio_uninit(bio);
	else
		bio_put(bio);
	target_complete_cmd(&task->se_cmd,
			    error == -EBADE ? SAM_STAT_RESERVATION_CONFLICT :
					      status);
}

/* Neither step can fail: the allocation may sleep, and the bio takes every entry. */
static sense_reason_t execute(struct se_cmd *se_cmd)
{
	struct srpt_task *task = container_of(se_cmd, typeof(*task), se_cmd);
	u32 sectors = se_cmd->se_dev->dev_attrib.block_size >> SECTOR_SHIFT;
	bool reads = se_cmd->data_direction == DMA_FROM_DEVICE;
	blk_opf_t flags = reads ? REQ_OP_READ : WRITE_FLAGS;
	unsigned int i, entries;
	struct scatterlist *sg, *first = srpt_lio_data(se_cmd, &entries);
	struct bio *bio = &task->bio;

	if (entries == 1)
		bio_init(bio, task->sync.bdev, &task->bio_vec, 1, flags);
	else
		bio = bio_alloc(task->sync.bdev, entries, flags, GFP_NOIO);
	for_each_sg(first, sg, entries, i)
		__bio_add_page(bio, sg_page(sg), sg->length, sg->offset);
	bio->bi_iter.bi_sector = se_cmd->t_task_lba * sectors;
	bio->bi_private = task;
	bio->bi_end_io = done;
	submit_bio(bio);
	return TCM_NO_SENSE;
}

/*
 * Takes a read, or a write that has its data, whose task has its block device. Returns
 * false for one that is left to iblock. That includes one too large for a bio,
 * since a zvol overwrites the error that a chain of bios keeps in its last.
 */
bool srpt_bio_take_over(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	unsigned int entries;

	srpt_lio_data(se_cmd, &entries);
	if (se_cmd->se_cmd_flags & SCF_COMPARE_AND_WRITE || se_cmd->prot_type ||
	    se_cmd->t_task_cdb[0] == SRPT_WRITE_ATOMIC_16 ||
	    entries > BIO_MAX_VECS)
		return false;
	srpt_lio_swap_execute(se_cmd, execute);
	return true;
}
