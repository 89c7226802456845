// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out EXTENDED COPY between block and fileio backstores. If either disk is of
 * another kind, LIO copies, and we make the result stable.
 *
 * A copy may wait for a disk other than its own, so it has a thread that is no disk's.
 */

#include <linux/slab.h>

#include "base/work.h"
#include "lio/copy.h"
#include "lio/result.h"

/**
 * struct srpt_copy_job - A copy, from its execution until LIO releases it
 * @task: its command
 * @work: runs it
 * @source: the disk that it reads
 * @destination: the disk that it writes
 * @change: its work there, if that has a store
 * @writer: stands for LIO's writes there, if LIO copies
 * @len: the length of @list
 * @list: its parameter list
 */
struct srpt_copy_job {
	struct srpt_task *task;
	struct work_struct work;
	struct srpt_copy_end source;
	struct srpt_copy_end destination;
	struct srpt_change change;
	struct srpt_writer writer;
	u32 len;
	u8 list[SRPT_MAX_COPY_LEN];
};

static atomic_t nr_jobs;

static const sense_reason_t refusals[] = {
	[SRPT_COPY_VALID] = TCM_NO_SENSE,
	[SRPT_COPY_LENGTH] = TCM_PARAMETER_LIST_LENGTH_ERROR,
	[SRPT_COPY_FIELD] = TCM_INVALID_PARAMETER_LIST,
	[SRPT_COPY_SEGMENT_TYPE] = TCM_UNSUPPORTED_SEGMENT_DESC_TYPE_CODE,
	[SRPT_COPY_SEGMENT_COUNT] = TCM_TOO_MANY_SEGMENT_DESCS,
	[SRPT_COPY_DISK_TYPE] = TCM_UNSUPPORTED_TARGET_DESC_TYPE_CODE,
	[SRPT_COPY_DISK_COUNT] = TCM_TOO_MANY_TARGET_DESCS,
	[SRPT_COPY_NO_DISK] = TCM_COPY_TARGET_DEVICE_NOT_REACHABLE,
};

#define srpt_for_each_segment(segment, i, job)                               \
	for (i = 0; srpt_parse_copy((job)->list, (job)->len, i, &(segment)); \
	     i++)

static struct srpt_blocks source_blocks(const struct srpt_copy *segment)
{
	return (struct srpt_blocks){ segment->source_block,
				     segment->blocks.count };
}

static int copy_segment(struct srpt_copy_job *job,
			const struct srpt_copy *segment)
{
	struct srpt_range from =
		srpt_bytes_of(job->source.dev, source_blocks(segment));

	if (!from.len)
		return 0;
	return srpt_change_copy(&job->change,
				srpt_bytes_of(job->destination.dev,
					      segment->blocks),
				&job->source.disk->store, from.pos);
}

/* Each of these works may be freed as it completes the command. */
static void copy_segments(struct work_struct *work)
{
	struct srpt_copy_job *job = container_of(work, typeof(*job), work);
	struct srpt_copy segment;
	int ret = 0;
	u32 i;

	srpt_for_each_segment(segment, i, job)
		ret = ret ?: copy_segment(job, &segment);
	srpt_complete_change(job->task, &job->change, ret);
}

static void flush_after_lio(struct work_struct *work)
{
	struct srpt_copy_job *job = container_of(work, typeof(*job), work);
	struct srpt_change *change = &job->change;

	change->unflushed = SRPT_WHOLE_STORE;
	srpt_complete_change(
		job->task, change,
		change->protection ? vfs_fsync(change->protection, true) : 0);
}

/* LIO calls this as its copy ends. After a success, it then waits for a second completion. */
static sense_reason_t lio_has_copied(struct se_cmd *se_cmd, bool success,
				     int *answer_now)
{
	struct srpt_copy_job *job = srpt_to_task(se_cmd)->copy;

	srpt_lio_swap_complete(se_cmd, NULL);
	srpt_writer_end(job->change.store, &job->writer);
	if (success) {
		INIT_WORK(&job->work, flush_after_lio);
		queue_work(srpt_copy_wq, &job->work);
	}
	return TCM_NO_SENSE;
}

static void leave_to_lio(struct work_struct *work)
{
	struct srpt_copy_job *job = container_of(work, typeof(*job), work);
	struct se_cmd *se_cmd = &job->task->se_cmd;
	sense_reason_t refusal;

	if (job->change.store) {
		srpt_cached_begin(job->change.store, &job->writer,
				  SRPT_WHOLE_STORE);
		srpt_lio_swap_complete(se_cmd, lio_has_copied);
	}
	refusal = job->task->lio_execute(se_cmd);
	if (refusal)
		target_complete_cmd_with_sense(se_cmd, SAM_STAT_CHECK_CONDITION,
					       refusal);
}

static bool is_in_range(struct srpt_copy_job *job)
{
	struct srpt_copy segment;
	u32 i;

	srpt_for_each_segment(segment, i, job)
		if (segment.blocks.count &&
		    (!srpt_has_blocks(job->source.dev,
				      source_blocks(&segment)) ||
		     !srpt_has_blocks(job->destination.dev, segment.blocks)))
			return false;
	return true;
}

/*
 * Another fabric's resets and fences wait only for the commands that were sent to their
 * disk. So a copy that they could not see fails, and its host moves the data itself.
 */
static sense_reason_t check_disks(struct srpt_copy_job *job)
{
	struct srpt_copy_end *from = &job->source, *to = &job->destination;
	struct se_device *home = job->task->se_cmd.se_dev;

	if (to->dev != home &&
	    (from->dev != home || srpt_lio_is_shared(to->dev, to->disk)))
		return TCM_COPY_TARGET_DEVICE_NOT_REACHABLE;
	if (to->disk->backing.opaque)
		return TCM_WRITE_PROTECTED;
	if (from->dev->dev_attrib.block_size != to->dev->dev_attrib.block_size)
		return TCM_INVALID_PARAMETER_LIST;
	/* The name may have come to mean another disk, whose fences would miss the copy. */
	if (to->dev->dev_index != job->task->claimed &&
	    srpt_segments_span(job->list, job->len).count)
		return TCM_LUN_BUSY;
	return is_in_range(job) ? TCM_NO_SENSE :
				  TCM_COPY_TARGET_DEVICE_NOT_REACHABLE;
}

static bool writes_protected_disk(struct srpt_copy_job *job)
{
	struct srpt_copy segment;
	u32 i;

	srpt_for_each_segment(segment, i, job)
		if (srpt_copy_is_protected(&job->task->se_cmd,
					   segment.destination))
			return true;
	return false;
}

static sense_reason_t start(struct srpt_copy_job *job)
{
	struct srpt_copy_end *from = &job->source, *to = &job->destination;
	struct se_cmd *se_cmd = &job->task->se_cmd;
	work_func_t run = leave_to_lio;
	sense_reason_t refusal;
	struct srpt_copy first;

	srpt_parse_copy(job->list, job->len, 0, &first);
	refusal = srpt_copy_hold(se_cmd, first.destination, true, to)	    ?:
			  srpt_copy_hold(se_cmd, first.source, false, from) ?:
			  check_disks(job);
	if (refusal)
		return refusal;
	srpt_note_sharing(from->dev, from->disk);
	if (srpt_store_exists(&to->disk->store)) {
		srpt_begin_change(&job->change, job->task, to->lun, to->disk);
		if (srpt_store_exists(&from->disk->store))
			run = copy_segments;
	}
	INIT_WORK(&job->work, run);
	queue_work(srpt_copy_wq, &job->work);
	return TCM_NO_SENSE;
}

/* This is the operation on every kind of backstore. */
sense_reason_t srpt_execute_copy(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);
	bool emulated = task->disk->backing.emulated;
	struct srpt_copy_job *job;
	unsigned int running;

	if (emulated && (!READ_ONCE(se_cmd->se_dev->dev_attrib.emulate_3pc) ||
			 !srpt_cdb_lists_segments(se_cmd->t_task_cdb)))
		return TCM_UNSUPPORTED_SCSI_OPCODE;
	if (!se_cmd->data_length)
		return task->lio_execute(se_cmd);
	job = kzalloc(sizeof(*job), GFP_KERNEL);
	if (!job)
		return TCM_LUN_BUSY;
	task->copy = job;
	job->task = task;
	job->len = srpt_lio_copy_data(se_cmd, 0, job->list, sizeof(job->list),
				      true);
	running = atomic_add_return(emulated, &nr_jobs);
	if (writes_protected_disk(job))
		return TCM_WRITE_PROTECTED;
	/* A backend that copies by itself may know other names and descriptors. */
	if (!emulated)
		return task->lio_execute(se_cmd);
	/* One that could queue behind stalled disks, here or in LIO, is left to its host. */
	if (running > WQ_DFL_ACTIVE)
		return TCM_COPY_TARGET_DEVICE_NOT_REACHABLE;
	return refusals[srpt_check_copy(job->list, job->len)] ?: start(job);
}

/**
 * srpt_copy_end() - Let go of the disks that a copy has held
 * @task: a task that LIO has released, and that has a copy
 *
 * Context: Any.
 */
void srpt_copy_end(struct srpt_task *task)
{
	struct srpt_copy_job *job = task->copy;

	task->copy = NULL;
	atomic_sub(task->disk->backing.emulated, &nr_jobs);
	srpt_copy_let_go(&job->source);
	srpt_copy_let_go(&job->destination);
	kfree(job);
}
