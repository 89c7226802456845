// SPDX-License-Identifier: GPL-2.0
/* Carries out the commands of a thin disk: UNMAP, WRITE SAME and GET LBA STATUS. */

#include <scsi/scsi_proto.h>

#include "lio/execute.h"
#include "lio/result.h"

#define UNMAP_BIT 0x08
#define STATUS_HEADER_LEN 8
#define STATUS_LEN 16
#define DEALLOCATED 1

/*
 * A host asks again for the rest. While an image is being written, each search of it makes
 * ZFS sync its pool, and hold the image's writes meanwhile.
 */
#define MAX_EXTENTS 64
#define MAX_SEARCH_TIME (HZ / 4)

static struct srpt_blocks unmap_descriptor(struct se_cmd *se_cmd, u32 index)
{
	u8 descriptor[SRPT_UNMAP_DESCRIPTOR_LEN];

	srpt_lio_copy_data(se_cmd,
			   SRPT_UNMAP_HEADER_LEN + index * sizeof(descriptor),
			   descriptor, sizeof(descriptor), true);
	return srpt_unmap_descriptor(descriptor);
}

/* Finds how many descriptors there are. SBC ignores one that is cut short. */
static sense_reason_t check_unmap(struct se_cmd *se_cmd, u32 *count)
{
	struct se_device *dev = se_cmd->se_dev;
	struct srpt_blocks blocks;
	__be16 listed;
	u32 i;

	if (se_cmd->t_task_cdb[1])
		return TCM_INVALID_CDB_FIELD;
	if (se_cmd->data_length < SRPT_UNMAP_HEADER_LEN)
		return se_cmd->data_length ? TCM_PARAMETER_LIST_LENGTH_ERROR :
					     TCM_NO_SENSE;
	srpt_lio_copy_data(se_cmd, 2, &listed, sizeof(listed), true);
	*count = min_t(u32, be16_to_cpu(listed),
		       se_cmd->data_length - SRPT_UNMAP_HEADER_LEN) /
		 SRPT_UNMAP_DESCRIPTOR_LEN;
	if (*count > READ_ONCE(dev->dev_attrib.max_unmap_block_desc_count))
		return TCM_INVALID_PARAMETER_LIST;
	for (i = 0; i < *count; i++) {
		blocks = unmap_descriptor(se_cmd, i);
		if (blocks.count >
		    READ_ONCE(dev->dev_attrib.max_unmap_lba_count))
			return TCM_INVALID_PARAMETER_LIST;
		if (!srpt_has_blocks(dev, blocks))
			return TCM_ADDRESS_OUT_OF_RANGE;
	}
	return TCM_NO_SENSE;
}

sense_reason_t srpt_execute_unmap(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);
	struct srpt_change change;
	struct srpt_range range;
	sense_reason_t refusal;
	u32 i, count = 0;
	int ret = 0;

	refusal = check_unmap(se_cmd, &count);
	if (refusal)
		return refusal;
	srpt_begin_change(&change, task, se_cmd->se_lun, task->disk);
	for (i = 0; i < count && !ret; i++) {
		range = srpt_bytes_of(se_cmd->se_dev,
				      unmap_descriptor(se_cmd, i));
		if (range.len)
			ret = srpt_change_discard(&change, range);
	}
	srpt_complete_change(task, &change, ret);
	return TCM_NO_SENSE;
}

static bool is_zero(struct scatterlist *sg, unsigned int entries)
{
	struct sg_mapping_iter iter;
	bool zero = true;

	sg_miter_start(&iter, sg, entries, SG_MITER_FROM_SG);
	while (zero && sg_miter_next(&iter))
		zero = !memchr_inv(iter.addr, 0, iter.length);
	sg_miter_stop(&iter);
	return zero;
}

/*
 * Defect: given the UNMAP bit, LIO ignores the pattern and sends a discard, which
 * a device may ignore in whole or in part. The bit only asks for the blocks to be
 * unmapped if they then read as the pattern. So they are unmapped only where that
 * is certain, and are otherwise written.
 * Listed as write-same-unmap.
 * Test: scsi/backends.sh, "WRITE SAME with the UNMAP bit".
 */
sense_reason_t srpt_execute_write_same(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);
	struct se_device *dev = se_cmd->se_dev;
	const u8 *cdb = se_cmd->t_task_cdb;
	struct srpt_range range =
		srpt_bytes_of(dev, srpt_cdb_written_blocks(cdb));
	u8 flags = cdb[cdb[0] == VARIABLE_LENGTH_CMD ? 10 : 1];
	unsigned int entries;
	struct scatterlist *pattern = srpt_lio_data(se_cmd, &entries);
	struct srpt_change change;
	int ret = -EOPNOTSUPP;

	if (flags & SRPT_PROTECT_FIELD ||
	    se_cmd->data_length != dev->dev_attrib.block_size)
		return TCM_INVALID_CDB_FIELD;
	srpt_begin_change(&change, task, se_cmd->se_lun, task->disk);
	if (is_zero(pattern, entries)) {
		ret = srpt_change_zero(&change, range, flags & UNMAP_BIT);
		/*
		 * Without UNMAP, this is how a host trims. Writing its free space would
		 * fill a thin pool, whereas after a refusal it just stops trimming.
		 */
		if (ret == -EOPNOTSUPP && flags & UNMAP_BIT &&
		    !READ_ONCE(dev->dev_attrib.emulate_tpu))
			return TCM_INVALID_CDB_FIELD;
	}
	if (ret == -EOPNOTSUPP)
		ret = srpt_change_fill(&change, range, pattern);
	srpt_complete_change(task, &change, ret);
	return TCM_NO_SENSE;
}

/* Describes the extent at the start of @left, and takes it off. A device can't tell. */
static void describe_extent(struct se_cmd *se_cmd, u32 offset,
			    struct srpt_blocks *left)
{
	struct file *file = srpt_to_task(se_cmd)->disk->store.file;
	struct se_device *dev = se_cmd->se_dev;
	u32 block = dev->dev_attrib.block_size;
	u64 count = min_t(u64, left->count, U32_MAX);
	bool mapped = true;
	struct {
		__be64 first;
		__be32 count;
		u8 status;
		u8 reserved[3];
	} descriptor = { cpu_to_be64(left->first) };

	if (file && srpt_is_thin(dev))
		count = min(count,
			    div_u64(srpt_file_extent(file,
						     srpt_bytes_of(dev, *left),
						     block, &mapped),
				    block));
	descriptor.count = cpu_to_be32(count);
	descriptor.status = mapped ? 0 : DEALLOCATED;
	srpt_lio_copy_data(se_cmd, offset, &descriptor, sizeof(descriptor),
			   false);
	left->first += count;
	left->count -= count;
}

sense_reason_t srpt_execute_lba_status(struct se_cmd *se_cmd)
{
	struct srpt_blocks left = srpt_cdb_named_blocks(se_cmd->t_task_cdb);
	u64 end = srpt_lio_blocks(se_cmd->se_dev);
	u32 len = STATUS_HEADER_LEN;
	u32 room =
		min_t(u32, se_cmd->data_length, len + MAX_EXTENTS * STATUS_LEN);
	unsigned long deadline = jiffies + MAX_SEARCH_TIME;
	__be32 rest;

	if (left.first >= end)
		return TCM_ADDRESS_OUT_OF_RANGE;
	left.count = end - left.first;
	do {
		describe_extent(se_cmd, len, &left);
		len += STATUS_LEN;
	} while (left.count && len + STATUS_LEN <= room &&
		 time_before(jiffies, deadline));
	rest = cpu_to_be32(len - sizeof(rest));
	srpt_lio_copy_data(se_cmd, 0, &rest, sizeof(rest), false);
	target_complete_cmd_with_length(se_cmd, SAM_STAT_GOOD, len);
	return TCM_NO_SENSE;
}
