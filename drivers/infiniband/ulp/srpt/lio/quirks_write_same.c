// SPDX-License-Identifier: GPL-2.0
/*
 * Makes WRITE SAME leave its pattern in the blocks. lio/quirks.c gives the rules
 * for a workaround.
 *
 * Defect: given the UNMAP bit, LIO ignores the pattern and sends a discard, which
 * a device may ignore in whole or in part. The bit only asks for the blocks to be
 * unmapped if they then read as the pattern. So they are unmapped only where that
 * is certain, and are otherwise written.
 * Listed as write-same-unmap.
 * Test: scsi/backends.sh, "WRITE SAME with the UNMAP bit".
 */

#include <linux/blkdev.h>
#include <linux/scatterlist.h>

#include "lio/private.h"
#include "lio/quirks_write_same.h"
#include "wire/cdb.h"

#define UNMAP_BIT 0x08

/* Returns NULL for another command. LIO has no other of variable length. */
static u8 *flags_of(u8 *cdb)
{
	if (cdb[0] == WRITE_SAME || cdb[0] == WRITE_SAME_16)
		return &cdb[1];
	return cdb[0] == VARIABLE_LENGTH_CMD ? &cdb[10] : NULL;
}

static bool pattern_is_zero(struct se_cmd *se_cmd)
{
	unsigned int entries;
	struct scatterlist *sg = srpt_lio_data(se_cmd, &entries);
	struct sg_mapping_iter iter;
	bool zero = true;

	sg_miter_start(&iter, sg, entries, SG_MITER_FROM_SG);
	while (zero && sg_miter_next(&iter))
		zero = !memchr_inv(iter.addr, 0, iter.length);
	sg_miter_stop(&iter);
	return zero;
}

/*
 * In an image LIO unmaps by punching a hole. ZFS goes on giving direct reads the
 * old data until it has synced its next transaction group.
 */
static bool holes_read_as_zeros(struct se_device *dev)
{
	struct file *file = srpt_is_file(dev) ? srpt_file_of(dev) : NULL;

	return file && S_ISREG(file_inode(file)->i_mode) &&
	       srpt_file_mode(dev) != SRPT_FILE_DIRECT;
}

/* Unlike LIO's own zeroing, this lets the device unmap. */
static sense_reason_t zero_out(struct se_cmd *se_cmd, struct block_device *bdev)
{
	struct srpt_blocks blocks = srpt_cdb_written_blocks(se_cmd->t_task_cdb);
	u32 sectors = se_cmd->se_dev->dev_attrib.block_size >> SECTOR_SHIFT;

	if (blkdev_issue_zeroout(bdev, blocks.first * sectors,
				 blocks.count * sectors, GFP_KERNEL, 0))
		return TCM_LOGICAL_UNIT_COMMUNICATION_FAILURE;
	target_complete_cmd(se_cmd, SAM_STAT_GOOD);
	return TCM_NO_SENSE;
}

static sense_reason_t execute(struct se_cmd *se_cmd)
{
	struct srpt_task *task = container_of(se_cmd, typeof(*task), se_cmd);
	struct se_device *dev = se_cmd->se_dev;
	struct block_device *bdev;

	if (!pattern_is_zero(se_cmd))
		return task->lio_execute(se_cmd);
	if (holes_read_as_zeros(dev))
		return task->unmap_execute(se_cmd);
	bdev = srpt_is_block(dev) ? srpt_bdev_of(dev) : NULL;
	if (bdev && bdev_write_zeroes_sectors(bdev))
		return zero_out(se_cmd, bdev);
	/*
	 * Without UNMAP, this is how a host trims. Writing its free space would
	 * fill a thin pool, whereas after a refusal it just stops trimming.
	 */
	if (!READ_ONCE(dev->dev_attrib.emulate_tpu))
		return TCM_INVALID_CDB_FIELD;
	return task->lio_execute(se_cmd);
}

/* Takes any command that LIO has parsed. Returns 0, or the reason to fail it. */
sense_reason_t srpt_quirk_guard_write_same(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct se_device *dev = se_cmd->se_dev;
	u8 *flags = flags_of(se_cmd->t_task_cdb);
	sense_reason_t refusal;

	if (!flags || !(*flags & UNMAP_BIT) ||
	    dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH)
		return TCM_NO_SENSE;
	task->unmap_execute = srpt_lio_swap_execute(se_cmd, NULL);
	*flags &= ~UNMAP_BIT;
	refusal = srpt_lio_parse_again(se_cmd);
	task->lio_execute = srpt_lio_swap_execute(se_cmd, execute);
	return refusal;
}
