// SPDX-License-Identifier: GPL-2.0
/* Counts a command that has ended, and reads what the LUN queues have counted. */

#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>

#include "base/params.h"
#include "task/count.h"
#include "task/slots.h"

/* These are SPC's additional sense codes. */
#define LUN_NOT_READY 0x04
#define INVALID_OPCODE 0x20
#define INVALID_FIELD_IN_CDB 0x24
#define NO_MEDIUM 0x3a

/* LIO reports its own failures, as in saving a reservation, as it does a disk's. */
static enum srpt_counter classify_disk_error(const u8 *cdb)
{
	if (cdb[0] == PERSISTENT_RESERVE_IN ||
	    cdb[0] == PERSISTENT_RESERVE_OUT || srpt_cdb_needs_no_backend(cdb))
		return SRPT_FAILED_OTHER;
	if (cdb[0] == VERIFY || cdb[0] == VERIFY_16 ||
	    srpt_cdb_direction(cdb) == SRPT_DATA_IN)
		return SRPT_FAILED_READ;
	return SRPT_FAILED_WRITE;
}

/*
 * A host asks for pages and commands to learn what a disk has. Linux also tries
 * the offloads, as in mkfs, and does without one that is refused.
 */
static bool is_probe(const u8 *cdb, const struct scsi_sense_hdr *sense)
{
	if (cdb[0] == WRITE_SAME || cdb[0] == WRITE_SAME_16 || cdb[0] == UNMAP)
		return sense->asc == INVALID_OPCODE ||
		       sense->asc == INVALID_FIELD_IN_CDB;
	return sense->asc == INVALID_OPCODE || srpt_cdb_needs_no_backend(cdb) ||
	       srpt_cdb_gets_lba_status(cdb);
}

static enum srpt_counter classify_sense(const u8 *cdb,
					const struct scsi_sense_hdr *sense)
{
	switch (sense->sense_key) {
	case NOT_READY:
		if (sense->asc == LUN_NOT_READY || sense->asc == NO_MEDIUM)
			return SRPT_DECLINED_STANDBY;
		fallthrough;
	case MEDIUM_ERROR:
	case HARDWARE_ERROR:
		return classify_disk_error(cdb);
	case ILLEGAL_REQUEST:
		return is_probe(cdb, sense) ? SRPT_DECLINED_PROBE :
					      SRPT_FAILED_INVALID;
	case UNIT_ATTENTION:
		return SRPT_DECLINED_ATTENTION;
	case DATA_PROTECT:
		/* A qualifier says that the storage is full or read-only, and not the LUN. */
		return sense->ascq ? classify_disk_error(cdb) :
				     SRPT_FAILED_PROTECTED;
	case MISCOMPARE:
		return SRPT_DECLINED_MISCOMPARE;
	default:
		return SRPT_FAILED_OTHER;
	}
}

/* Returns the counter under which an answer that isn't GOOD is counted. */
enum srpt_counter srpt_classify(const u8 *cdb, const struct srpt_result *result)
{
	struct scsi_sense_hdr sense;

	switch (result->status) {
	case SAM_STAT_TASK_ABORTED:
		return SRPT_ABORTED;
	case SAM_STAT_RESERVATION_CONFLICT:
		return SRPT_DECLINED_CONFLICT;
	case SAM_STAT_BUSY:
	case SAM_STAT_TASK_SET_FULL:
		return SRPT_DECLINED_BUSY;
	}
	if (!scsi_normalize_sense(result->sense, result->sense_len, &sense))
		return SRPT_FAILED_OTHER;
	return classify_sense(cdb, &sense);
}

static struct srpt_stats *stats_of(struct srpt_cmd *cmd)
{
	return likely(cmd->lunq) ? &cmd->lunq->stats : &cmd->q->stats;
}

void srpt_count_one(struct srpt_cmd *cmd, enum srpt_counter counter)
{
	u64_stats_inc(&stats_of(cmd)->counters[counter]);
	if (counter == SRPT_FAILED_READ || counter == SRPT_FAILED_WRITE)
		WRITE_ONCE(cmd->lunq->lun_stats->failed_at, cmd->q->now);
}

static inline void add_time(struct srpt_histogram *histogram, u64 us)
{
	u64_stats_add(&histogram->sum_us, us);
	/* This is fls() without its test for 0, which costs as much again. */
	if (likely(us < BIT(SRPT_NR_BUCKETS - 2)))
		u64_stats_inc(&histogram->buckets[__fls(2 * us + 1)]);
	else
		u64_stats_inc(&histogram->buckets[SRPT_NR_BUCKETS - 1]);
}

/*
 * A runner reads the clock before its batch, so the stamp of the entry can be too
 * early. The others are in order, and the queue gets the time that they leave.
 */
static void count_time(const struct srpt_cmd *cmd, struct srpt_stats *stats)
{
	const struct srpt_times *times = &cmd->times;
	u64 now = cmd->q->now, offered = cmd->send.offered;
	u64 total = now - times->arrived;
	u64 fabric = now - offered + times->fetching;
	u64 backend = min(offered - times->entered, total - fabric);

	if (unlikely(!times->entered))
		backend = 0;
	if (unlikely(cmd->task.waited)) {
		u64_stats_inc(&stats->counters[SRPT_STABLE_WRITES]);
		u64_stats_add(&stats->counters[SRPT_STABLE_US], backend);
	}
	add_time(&stats->latency[SRPT_STAGE_QUEUE], total - fabric - backend);
	add_time(&stats->latency[SRPT_STAGE_BACKEND], backend);
	add_time(&stats->latency[SRPT_STAGE_FABRIC], fabric);
	add_time(&stats->latency[SRPT_STAGE_TOTAL], total);
}

void srpt_count_answered(struct srpt_cmd *cmd)
{
	struct srpt_stats *stats = stats_of(cmd);
	bool good = cmd->result.status == SAM_STAT_GOOD;

	u64_stats_inc(&stats->counters[SRPT_COMMANDS]);
	if (cmd->data_in_len)
		u64_stats_add(&stats->counters[SRPT_READ_BYTES],
			      cmd->data_in_len);
	else if (likely(good) && cmd->req.data.dir == SRPT_DATA_OUT)
		u64_stats_add(&stats->counters[SRPT_WRITE_BYTES],
			      cmd->req.data.len);
	if (likely(cmd->lunq))
		count_time(cmd, stats);
	if (unlikely(!good))
		srpt_count_one(cmd, cmd->outcome);
}

/**
 * srpt_count_table() - Add up all that a connection has counted
 * @q: its table, which the caller keeps from being freed
 * @sum: grows by that
 *
 * Context: Process context. It takes srpt_stats_lock().
 */
void srpt_count_table(const struct srpt_cmdq *q, struct srpt_stats *sum)
{
	u64_stats_t *sums = sum->counters;
	const struct srpt_lunq *lunq;

	srpt_stats_lock();
	srpt_stats_add(sum, &q->stats);
	list_for_each_entry(lunq, &q->lunqs, link)
		srpt_stats_add(sum, &lunq->stats);
	srpt_stats_unlock();
	u64_stats_add(&sums[SRPT_CREDIT_WAITS],
		      u64_stats_read(&q->conn->credit.waits));
	u64_stats_add(&sums[SRPT_SQ_WAITS], u64_stats_read(&q->conn->sq.waits));
	u64_stats_add(&sums[SRPT_BUFFER_WAITS],
		      u64_stats_read(&q->cache.waits));
	u64_stats_add(&sums[SRPT_POOL_MISSES],
		      u64_stats_read(&q->cache.misses));
}

static void add_command(struct srpt_snapshot *now, const struct srpt_cmd *cmd,
			u64 arrived)
{
	/* A slot that is reused meanwhile only blurs one snapshot. */
	u32 len = data_race(cmd->buffer ? cmd->req.data.len : 0);
	enum srpt_reason_to_wait why = READ_ONCE(cmd->wait.why);
	enum srpt_stage stage = srpt_cmd_stage(cmd);

	/* Of commands that came together, one in the disk is what the others wait for. */
	if (!now->in_flight++ || arrived < now->oldest_arrived ||
	    (arrived == now->oldest_arrived && stage == SRPT_STAGE_BACKEND)) {
		now->oldest_arrived = arrived;
		now->oldest_stage = stage;
	}
	if (why && (!now->waiting++ || arrived < now->waiting_since)) {
		now->waiting_since = arrived;
		now->why = why;
	}
	now->reasons |= BIT(why);
	if (len && len <= srpt_params.max_io_size)
		now->buffer_bytes += PAGE_SIZE << get_order(len);
}

static void add_commands(struct srpt_snapshot *now,
			 const struct srpt_lunq *lunq)
{
	const struct srpt_cmd *cmd;
	u64 arrived;

	for (cmd = srpt_first_slot(lunq->q); cmd; cmd = cmd->next_slot) {
		arrived = READ_ONCE(cmd->times.arrived);
		/* The worker may be changing the pointer, which is only compared. */
		if (arrived && data_race(cmd->lunq) == lunq)
			add_command(now, cmd, arrived);
	}
}

/**
 * srpt_count_lun() - Add up a LUN's statistics, and look at its commands in flight
 * @stats: the statistics
 * @now: receives the result
 *
 * Context: Under srpt_stats_lock().
 */
void srpt_count_lun(const struct srpt_lun_stats *stats,
		    struct srpt_snapshot *now)
{
	const struct srpt_lunq *lunq;

	memset(now, 0, sizeof(*now));
	now->stats = stats->past;
	list_for_each_entry(lunq, &stats->lunqs, stats_link) {
		srpt_stats_add(&now->stats, &lunq->stats);
		/* A queue that is idle costs no walk over its table. */
		if (data_race(lunq->nr_started || !list_empty(&lunq->parked)))
			add_commands(now, lunq);
	}
}
