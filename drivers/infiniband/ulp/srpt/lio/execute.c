// SPDX-License-Identifier: GPL-2.0
/*
 * Takes over the data commands of block and fileio backstores, and carries out their
 * reads, writes and flushes.
 *
 * LIO parses each command, and calls its operation once reservations, ALUA and unit
 * attentions let it pass. Only that operation is ours. So the command is still LIO's to
 * count, and to wait for in the reset of any fabric. An operation either returns a reason
 * to refuse the command, or completes it.
 */

#include <scsi/scsi_proto.h>

#include "base/compat.h"
#include "lio/copy.h"
#include "lio/execute.h"
#include "lio/result.h"
#include "wire/wire.h"

static void io_done(struct srpt_io *io)
{
	struct srpt_task *task = container_of(io, typeof(*task), io);

	if (likely(!io->error))
		target_complete_cmd(&task->se_cmd, SAM_STAT_GOOD);
	else
		srpt_complete_io(task, io->store, io->error,
				 io->op == REQ_OP_READ);
}

static inline void describe_io(struct srpt_task *task, blk_opf_t op, loff_t pos)
{
	struct srpt_io *io = &task->io;

	io->store = &task->disk->store;
	io->op = op;
	io->pos = pos;
	io->len = task->se_cmd.data_length;
	io->sg = srpt_lio_data(&task->se_cmd, &io->entries);
	io->done = io_done;
}

/* An image keeps its T10 protection information in a second file. */
static int move_protection(struct se_cmd *se_cmd, blk_opf_t op)
{
	struct srpt_store store = { .file = srpt_protection_file_of(
					    se_cmd->se_dev) };
	struct srpt_range range = { se_cmd->t_task_lba * SRPT_PROTECTION_LEN,
				    se_cmd->prot_length };

	if (!store.file)
		return -ENOENT;
	return srpt_io_wait(&store, op, range, srpt_lio_protection(se_cmd));
}

/* The data goes first, so that a write which finds no space leaves its blocks readable. */
static void transfer_protected(struct srpt_task *task)
{
	struct srpt_io *io = &task->io;

	io->error =
		srpt_io_wait(io->store, io->op, (struct srpt_range){ io->pos, io->len }, io->sg) ?:
			move_protection(&task->se_cmd, io->op);
	io_done(io);
}

static inline sense_reason_t transfer(struct srpt_task *task, blk_opf_t op)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	describe_io(task, op,
		    se_cmd->t_task_lba * se_cmd->se_dev->dev_attrib.block_size);
	if (unlikely(!se_cmd->data_length))
		target_complete_cmd(se_cmd, SAM_STAT_GOOD);
	else if (unlikely(se_cmd->prot_op))
		transfer_protected(task);
	else
		srpt_io_submit(&task->io);
	return TCM_NO_SENSE;
}

static sense_reason_t execute_read(struct se_cmd *se_cmd)
{
	return transfer(srpt_to_task(se_cmd), REQ_OP_READ);
}

static sense_reason_t execute_write(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);
	struct srpt_disk *disk = task->disk;
	blk_opf_t op = REQ_OP_WRITE;
	unsigned int entries;

	if (srpt_must_be_stable(task, se_cmd->se_lun, &disk->store))
		op |= REQ_FUA;
	if (disk->store.direct)
		srpt_note_sharing(se_cmd->se_dev, disk);
	if (unlikely(se_cmd->t_task_cdb[0] == SRPT_WRITE_ATOMIC_16)) {
		/* Two bios would not be atomic. */
		srpt_lio_data(se_cmd, &entries);
		if (entries > BIO_MAX_VECS)
			return TCM_INVALID_CDB_FIELD;
		op |= SRPT_REQ_ATOMIC;
	}
	return transfer(task, op);
}

/*
 * Defect: given the IMMED bit, fileio and iblock end a SYNCHRONIZE CACHE before
 * they flush. They then use a backstore that may be deleted, and fileio reads a
 * command that may be freed. This ignores the bit, and the range too.
 * Listed as flush-immed.
 * Test: scsi/tasks.sh, "with IMMED is not answered while its backend has it".
 */
static sense_reason_t execute_flush(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);
	struct file *protection = srpt_protection_file_of(se_cmd->se_dev);

	describe_io(task, REQ_OP_WRITE | REQ_PREFLUSH, 0);
	task->io.error = protection ? vfs_fsync(protection, true) : 0;
	if (task->io.error)
		io_done(&task->io);
	else
		srpt_io_submit(&task->io);
	return TCM_NO_SENSE;
}

/* LIO would call a device that has gone ready, and give it 2^64 blocks. */
static sense_reason_t report_gone(struct se_cmd *se_cmd)
{
	return TCM_LOGICAL_UNIT_COMMUNICATION_FAILURE;
}

static srpt_execute_fn *own_operation(const u8 *cdb,
				      const struct srpt_store *store)
{
	switch (cdb[0]) {
	case SYNCHRONIZE_CACHE:
	case SYNCHRONIZE_CACHE_16:
		return execute_flush;
	case WRITE_SAME:
	case WRITE_SAME_16:
	case VARIABLE_LENGTH_CMD: /* LIO takes no other of variable length. */
		return srpt_execute_write_same;
	case UNMAP:
		return srpt_execute_unmap;
	case COMPARE_AND_WRITE:
		return srpt_execute_compare_and_write;
	case VERIFY:
	case VERIFY_16:
		return srpt_execute_verify;
	}
	if (srpt_cdb_gets_lba_status(cdb))
		return srpt_execute_lba_status;
	if (cdb[0] == TEST_UNIT_READY || srpt_cdb_reads_capacity(cdb))
		return srpt_store_is_gone(store) ? report_gone : NULL;
	return NULL;
}

static sense_reason_t refuse_change(struct se_cmd *se_cmd)
{
	return TCM_WRITE_PROTECTED;
}

static void take_over_other(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	const u8 *cdb = se_cmd->t_task_cdb;
	struct srpt_disk *disk = task->disk;
	srpt_execute_fn *execute = NULL;

	if (cdb[0] == EXTENDED_COPY) {
		task->lio_execute =
			srpt_lio_swap_execute(se_cmd, srpt_execute_copy);
	} else if (srpt_store_exists(&disk->store)) {
		execute = own_operation(cdb, &disk->store);
		/* With this flag, LIO would allocate a buffer for its own comparison. */
		se_cmd->se_cmd_flags &= ~SCF_COMPARE_AND_WRITE;
	} else if (disk->backing.opaque &&
		   (cdb[0] == UNMAP ||
		    srpt_cdb_direction(cdb) == SRPT_DATA_OUT)) {
		execute = refuse_change;
	}
	if (execute)
		srpt_lio_swap_execute(se_cmd, execute);
}

/* Takes a command that LIO has parsed, and whose LUN is still that of its disk. */
void srpt_take_over(struct srpt_task *task)
{
	const u32 telling = SCF_SCSI_DATA_CDB | SCF_COMPARE_AND_WRITE;
	struct se_cmd *se_cmd = &task->se_cmd;

	if (likely((se_cmd->se_cmd_flags & telling) == SCF_SCSI_DATA_CDB &&
		   srpt_store_exists(&task->disk->store)))
		srpt_lio_swap_execute(se_cmd,
				      se_cmd->data_direction == DMA_TO_DEVICE ?
					      execute_write :
					      execute_read);
	else
		take_over_other(task);
}
