// SPDX-License-Identifier: GPL-2.0
/*
 * The workarounds for how LIO, the kernel's SCSI target core, runs commands.
 * They reach its private state through lio/private.c.
 *
 * A stable update can change what that state means and still compile. So each
 * workaround names its defect, its entry in patches/defects.ini, and its test in
 * tools/testing/selftests/srpt. CI runs those tests, the group "quirks", on
 * Linux 6.1, 6.12 and the newest. A workaround covers only our own commands:
 * those of another fabric, such as iSCSI, still meet the defect.
 */

#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>
#include <target/target_core_fabric.h>

#include "base/compat.h"
#include "base/params.h"
#include "base/work.h"
#include "lio/private.h"
#include "lio/quirks.h"

static bool passes_through(const struct se_cmd *se_cmd)
{
	return se_cmd->se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH;
}

/*
 * Defect: READ FULL STATUS and REPORT REFERRALS write their last descriptor
 * whole, up to 32 bytes past the allocation length. Their buffers get slack.
 * Listed as reply-overrun.
 * Test: scsi/lengths.sh, "READ FULL STATUS stays within a buffer".
 */
static u32 overrun(const u8 *cdb)
{
	if (cdb[0] == PERSISTENT_RESERVE_IN || cdb[0] == SERVICE_ACTION_IN_16)
		return 32;
	return 0;
}

/**
 * srpt_quirk_buffer_len() - Find how large a buffer LIO needs for a command
 * @req: the command
 *
 * Context: Any.
 * Return: its data length, and a little more if LIO may write past that.
 */
u32 srpt_quirk_buffer_len(const struct srpt_request *req)
{
	return min(req->data.len + overrun(req->cdb), SRPT_MAX_BUFFER_LEN);
}

/*
 * Defect: LIO judges write protection and reservations by a buffer's direction,
 * but WRITE SAME writes whatever that is, and READ and WRITE just follow it. A
 * command whose buffer contradicts its CDB is malformed, so srpt_parse_iu()
 * refuses it before LIO sees it.
 * Listed as wrong-direction.
 * Test: scsi/tasks.sh, "a write with a Data-In buffer does not get past".
 */

/*
 * Defect: LIO orders a write only once it has its Data-Out. It also goes on
 * counting the parts of an EXTENDED COPY, and any command that it aborted in a
 * backend, so that the next ORDERED command hangs the device. So LIO is given
 * none that is ORDERED, and disk/roster.c keeps the order.
 * Listed as ordered-count.
 * Test: order/arrival.sh, "ORDERED".
 */

/*
 * Defect: LIO's LUN RESET runs late, and also aborts the commands that its own
 * initiator sent after it, with no status. So task/blocker.c holds those back.
 * Listed as reset-late.
 * Test: aborts/no_tas.sh, "a command sent after a LUN RESET".
 */

/*
 * Defect: LIO multiplies a CDB's blocks by their size in 32 bits, so it takes
 * 4 GiB and one block for one block, and says GOOD.
 * Listed as length-wrap.
 * Test: scsi/lengths.sh, "a length that wraps at 4 GiB".
 */
static bool length_wraps(const struct se_cmd *se_cmd)
{
	const u8 *cdb = se_cmd->t_task_cdb;
	unsigned int size = COMMAND_SIZE(cdb[0]);
	__be32 blocks;

	if (size < 12 || !(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB) ||
	    cdb[0] == COMPARE_AND_WRITE || passes_through(se_cmd))
		return false;
	/* READ and WRITE of both sizes have two bytes after this field. */
	memcpy(&blocks, cdb + size - 2 - sizeof(blocks), sizeof(blocks));
	return mul_u32_u32(be32_to_cpu(blocks),
			   se_cmd->se_dev->dev_attrib.block_size) > U32_MAX;
}

/*
 * Defect: when a CDB asks for more than its buffer holds, LIO executes a write
 * that brings no data, and asks a block device for part of a block.
 * Listed as write-no-data.
 * Test: scsi/lengths.sh, "a short or absent buffer gets the start of a read";
 * scsi/tasks.sh, "a write with no buffer is refused".
 */
static bool fit_overflow(struct se_cmd *se_cmd, struct srpt_buffer *buffer)
{
	if (srpt_cdb_direction(se_cmd->t_task_cdb) == SRPT_DATA_OUT)
		return false;
	if (!buffer || !(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB) ||
	    passes_through(se_cmd))
		return true;
	se_cmd->data_length = roundup(se_cmd->data_length,
				      se_cmd->se_dev->dev_attrib.block_size);
	return se_cmd->data_length <= srpt_buffer_size(buffer);
}

/*
 * Defect: on a backstore with T10 protection information, LIO honours a PROTECT
 * field that SRP can't carry, and then takes the data length from the CDB with
 * no regard for the buffer. It always takes the protection's length from there.
 * Listed as protect-length.
 * Test: scsi/lengths.sh, "a READ with RDPROTECT", and the sweeps.
 */
static bool fit_protection(struct se_cmd *se_cmd)
{
	struct se_device *dev = se_cmd->se_dev;
	u32 blocks = se_cmd->data_length / dev->dev_attrib.block_size;

	if (se_cmd->prot_op & (TARGET_PROT_DIN_PASS | TARGET_PROT_DOUT_PASS))
		return false;
	se_cmd->prot_length =
		min(se_cmd->prot_length, blocks * dev->prot_length);
	/*
	 * LIO would crash in making a scatterlist of no entries. A block device gets its
	 * protection information from the block layer.
	 */
	if (!se_cmd->prot_length || srpt_to_task(se_cmd)->disk->store.bdev) {
		se_cmd->prot_op = TARGET_PROT_NORMAL;
		se_cmd->prot_type = TARGET_DIF_TYPE0_PROT;
	}
	return true;
}

static bool counts_blocks_without_data(const u8 *cdb)
{
	if (cdb[0] == VERIFY || cdb[0] == VERIFY_16)
		return !(cdb[1] & SRPT_BYTE_CHECK);
	return cdb[0] == SYNCHRONIZE_CACHE || cdb[0] == SYNCHRONIZE_CACHE_16;
}

/*
 * Defect: LIO takes the blocks of VERIFY and SYNCHRONIZE CACHE for data to
 * transfer, and so reports an overflow.
 * Listed as flush-length.
 * Test: scsi/lengths.sh, "VERIFY and SYNCHRONIZE CACHE transfer nothing".
 */
static void expect_no_data(struct se_cmd *se_cmd, u32 buffer_len)
{
	if (!counts_blocks_without_data(se_cmd->t_task_cdb) ||
	    passes_through(se_cmd))
		return;
	se_cmd->se_cmd_flags &= ~(SCF_OVERFLOW_BIT | SCF_UNDERFLOW_BIT);
	if (buffer_len)
		se_cmd->se_cmd_flags |= SCF_UNDERFLOW_BIT;
	se_cmd->residual_count = buffer_len;
	se_cmd->data_length = 0;
}

/* Returns whether every length that LIO took from the CDB fits the buffer. */
static bool fit_lengths(struct se_cmd *se_cmd, const struct srpt_request *req,
			struct srpt_buffer *buffer)
{
	u32 flags = se_cmd->se_cmd_flags, len = req->data.len;

	/* The length may differ only by an underflow that will be reported. */
	if (unlikely(se_cmd->data_length != len) &&
	    (se_cmd->data_length > len || !(flags & SCF_UNDERFLOW_BIT)))
		return false;
	if (unlikely(length_wraps(se_cmd)))
		return false;
	/* What LIO overruns takes no Data-Out, which may have no slack. */
	if (unlikely(overrun(req->cdb)) && req->data.dir == SRPT_DATA_OUT)
		return false;
	if (unlikely(flags & SCF_OVERFLOW_BIT) && !fit_overflow(se_cmd, buffer))
		return false;
	return likely(!se_cmd->prot_op) || fit_protection(se_cmd);
}

/*
 * Defect: LIO doesn't say whether a backend will fill a buffer, and a recycled
 * one holds someone else's data. A ramdisk with nullio fills nothing, and can't
 * be told from other ramdisks; pscsi and tcmu may fill only a part. Their
 * buffers are always cleared. A block device may fill nothing too, as null_blk
 * does, so its buffer is cleared unless that device was the last to use it.
 * Listed as stale-buffer.
 * Test: scsi/tasks.sh, "shows nothing of an earlier".
 */
static bool reaches_block_or_file(const struct se_cmd *se_cmd)
{
	return se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB &&
	       (srpt_is_block(se_cmd->se_dev) || srpt_is_file(se_cmd->se_dev));
}

static bool initiator_fills(const struct se_cmd *se_cmd)
{
	return se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB &&
	       se_cmd->data_direction == DMA_TO_DEVICE;
}

static void hide_other_devices(const struct se_cmd *se_cmd,
			       struct srpt_buffer *buffer)
{
	/* A new device may get a deleted one's address, but not its index. */
	u32 device = se_cmd->se_dev->dev_index, len = se_cmd->data_length;

	if (unlikely(buffer->device != device)) {
		buffer->device = device;
		buffer->clean_len = 0;
	}
	if (likely(len <= buffer->clean_len) || initiator_fills(se_cmd))
		return;
	srpt_buffer_clear(buffer, len);
	buffer->clean_len = len;
}

/* Returns how much of @buffer the backend may use. */
static u32 hide_old_data(const struct se_cmd *se_cmd,
			 struct srpt_buffer *buffer)
{
	u32 len = se_cmd->data_length;

	if (likely(reaches_block_or_file(se_cmd))) {
		hide_other_devices(se_cmd, buffer);
		return len;
	}
	buffer->clean_len = 0;
	if (initiator_fills(se_cmd))
		return len;
	len = min_t(u32, len + overrun(se_cmd->t_task_cdb),
		    srpt_buffer_size(buffer));
	srpt_buffer_clear(buffer, len);
	return len;
}

/*
 * Defect: LIO takes each scatter entry for one page in a control command, in
 * COMPARE AND WRITE, in protection information and in pscsi. Only plain reads
 * and writes of iblock and fileio get large entries, which cost much less.
 * Listed as page-entries.
 * Test: scsi/lengths.sh, the sweeps and "READ FULL STATUS stays within".
 */
static bool takes_large_entries(const struct se_cmd *se_cmd)
{
	return reaches_block_or_file(se_cmd) && !se_cmd->prot_op &&
	       !(se_cmd->se_cmd_flags & SCF_COMPARE_AND_WRITE);
}

/*
 * Defect: LIO refuses every overflow if it is given a buffer with the CDB, even
 * an INQUIRY into a short one. So the buffer is attached after the parsing.
 * Listed as overflow-refused.
 * Test: scsi/lengths.sh, "a short or absent buffer gets the start of a read".
 */
static void attach_buffer(struct se_cmd *se_cmd, const struct srpt_request *req,
			  struct srpt_iu *iu, struct srpt_buffer *buffer)
{
	u32 len = se_cmd->data_length;

	if (req->data.immediate) {
		srpt_lio_attach_data(se_cmd, iu->sg,
				     srpt_iu_map_sg(iu, req->data.immediate,
						    len));
	} else {
		struct srpt_sg_list *list = &buffer->by_page;

		if (likely(takes_large_entries(se_cmd)))
			list = &buffer->by_chunk;
		len = hide_old_data(se_cmd, buffer);
		srpt_lio_attach_data(se_cmd, list->entries,
				     srpt_sg_list_trim(list, len));
	}
}

static sense_reason_t execute_caw(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);

	srpt_lio_swap_execute(se_cmd, task->lio_execute);
	srpt_lio_swap_complete(se_cmd, task->caw_complete);
	return task->lio_execute(se_cmd);
}

/*
 * Defect: LIO's completion of COMPARE AND WRITE releases the device's semaphore
 * even if the command ends before taking it: on an abort, a unit attention, a
 * conflict or a failed Data-Out. From then on two of them can run at once. So
 * the completion is put in place only as LIO executes the command, on a ramdisk.
 * Listed as caw-semaphore.
 * Test: scsi/tasks.sh, "COMPARE AND WRITE is still exclusive".
 */
static void guard_caw(struct srpt_task *task)
{
	task->lio_execute = srpt_lio_swap_execute(&task->se_cmd, execute_caw);
	task->caw_complete = srpt_lio_swap_complete(&task->se_cmd, NULL);
}

/*
 * Defect: where LUN 0 is not mapped, LIO puts a ramdisk of its own, which reads
 * as zeros with GOOD. SAM lets only three commands reach a LUN that is absent.
 * Listed as lun0-ramdisk.
 * Test: scsi/tasks.sh, "an unmapped LUN 0".
 */
static bool needs_absent_lun(const struct se_cmd *se_cmd)
{
	const u8 *cdb = se_cmd->t_task_cdb;

	return srpt_lio_lun_is_absent(se_cmd->se_lun) && cdb[0] != INQUIRY &&
	       cdb[0] != REPORT_LUNS && cdb[0] != REQUEST_SENSE;
}

/* Returns false only for a read or a write that work_around() would leave alone. */
static bool is_unusual(const struct se_cmd *se_cmd,
		       const struct srpt_request *req)
{
	const u32 telling = SCF_SCSI_DATA_CDB | SCF_COMPARE_AND_WRITE |
			    SCF_OVERFLOW_BIT;

	return (se_cmd->se_cmd_flags & telling) != SCF_SCSI_DATA_CDB ||
	       se_cmd->data_length != req->data.len || se_cmd->prot_op ||
	       srpt_lio_lun_is_absent(se_cmd->se_lun) || length_wraps(se_cmd);
}

static sense_reason_t work_around(struct srpt_task *task,
				  const struct srpt_request *req,
				  struct srpt_buffer *buffer)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	if (se_cmd->se_cmd_flags & SCF_COMPARE_AND_WRITE)
		guard_caw(task);
	if (needs_absent_lun(se_cmd))
		return TCM_NON_EXISTENT_LUN;
	if (!(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB))
		expect_no_data(se_cmd, req->data.len);
	return fit_lengths(se_cmd, req, buffer) ? TCM_NO_SENSE :
						  TCM_INVALID_CDB_FIELD;
}

/*
 * Makes a command safe to submit, once LIO has parsed it without a buffer, and
 * gives it its data: the immediate data in @iu, or else @buffer. Returns 0, or
 * the reason for which the command must be failed instead.
 */
sense_reason_t srpt_quirk_prepare(struct srpt_task *task,
				  const struct srpt_request *req,
				  struct srpt_iu *iu,
				  struct srpt_buffer *buffer)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	sense_reason_t refusal;

	if (unlikely(is_unusual(se_cmd, req))) {
		refusal = work_around(task, req, buffer);
		if (refusal)
			return refusal;
	}
	/* This spares LIO the freeing of protection information that isn't there. */
	if (likely(!se_cmd->prot_op))
		se_cmd->se_cmd_flags |= SCF_PASSTHROUGH_PROT_SG_TO_MEM_NOALLOC;
	if (se_cmd->data_length)
		attach_buffer(se_cmd, req, iu, buffer);
	return TCM_NO_SENSE;
}

/**
 * srpt_quirk_forget_sense() - Clear sense data before its task is reused
 * @task: a task whose last command had sense data, or was aborted
 *
 * Defect: LIO writes only some bytes of the sense data, so the rest would be
 * those of an earlier command. pscsi and tcmu write it even for a command that
 * then gets no status.
 * Listed as stale-sense.
 * Test: scsi/tasks.sh, "sense data holds nothing of an earlier command's";
 * scsi/devices.sh, the same.
 *
 * Context: Any, while LIO doesn't have the task.
 */
void srpt_quirk_forget_sense(struct srpt_task *task)
{
	memset(task->sense, 0, sizeof(task->sense));
}

/**
 * srpt_quirk_take_result() - Read how a command ended
 * @task: the command
 * @result: receives its status, its residual and the length of its sense data
 *
 * Defect: LIO leaves the overflow flag set when a reply proves shorter than its
 * buffer after all. So with both flags, it is an underflow.
 * Listed as overflow-flag.
 * Test: scsi/lengths.sh, "a reply that fits after all".
 *
 * Context: The queue_status and queue_data_in operations.
 */
void srpt_quirk_take_result(struct srpt_task *task, struct srpt_result *result)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u32 flags = se_cmd->se_cmd_flags;

	result->status = se_cmd->scsi_status;
	if (flags & (SCF_TRANSPORT_TASK_SENSE | SCF_EMULATED_TASK_SENSE))
		result->sense_len = se_cmd->scsi_sense_length;
	if (flags & (SCF_OVERFLOW_BIT | SCF_UNDERFLOW_BIT)) {
		result->residual = se_cmd->residual_count;
		result->overflow = !(flags & SCF_UNDERFLOW_BIT);
	}
}

/**
 * srpt_quirk_line_up() - Have a PERSISTENT RESERVE OUT wait for its disk's turn
 * @task: the command, which has its data
 * @wait: its wait
 * @resume: executes it on another thread, since it may wait for commands that the
 *	caller must end
 *
 * Defect: LUN RESET and PERSISTENT RESERVE OUT deadlock. A reset holds the
 * device's reset mutex while it waits for the commands that it aborts. PREEMPT
 * AND ABORT waits for that mutex, and may be one of those commands, or hold one
 * of them up: by its task order, or by a registration that another PREEMPT is
 * spinning on. So the two take turns on each device.
 * Listed as reset-preempt.
 * Test: scsi/tasks.sh, "a PREEMPT AND ABORT finishes between LUN resets".
 *
 * Context: Process context, with no lock held.
 */
void srpt_quirk_line_up(struct srpt_task *task, struct srpt_wait *wait,
			work_func_t resume)
{
	/* If it were aborted in line, a reset that has the turn would wait for ever. */
	if (!srpt_lio_exempt_from_aborts(&task->se_cmd)) {
		target_execute_cmd(&task->se_cmd);
	} else if (!srpt_disk_wait(task->disk, wait, SRPT_WAIT_TURN, resume)) {
		INIT_WORK(&wait->work, resume);
		queue_work(srpt_io_wq, &wait->work);
	}
}
