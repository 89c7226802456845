// SPDX-License-Identifier: GPL-2.0
/* Sorts the answers other than GOOD into classes, and adds tallies up. */

#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>

#include "task/tally.h"
#include "wire/cdb.h"

/* These are SPC's additional sense codes. */
#define LUN_NOT_READY 0x04
#define INVALID_OPCODE 0x20
#define INVALID_FIELD_IN_CDB 0x24
#define NO_MEDIUM 0x3a

/* LIO reports its own failures, as in saving a reservation, as it does a disk's. */
static enum srpt_item classify_disk_error(const u8 *cdb)
{
	if (cdb[0] == PERSISTENT_RESERVE_IN ||
	    cdb[0] == PERSISTENT_RESERVE_OUT || srpt_cdb_needs_no_backend(cdb))
		return SRPT_FAILED_OTHER;
	return srpt_cdb_direction(cdb) == SRPT_DATA_IN ? SRPT_FAILED_READ :
							 SRPT_FAILED_WRITE;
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
	return sense->asc == INVALID_OPCODE || srpt_cdb_needs_no_backend(cdb);
}

static enum srpt_item classify_sense(const u8 *cdb,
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
		return SRPT_FAILED_PROTECTED;
	case MISCOMPARE:
		return SRPT_DECLINED_MISCOMPARE;
	default:
		return SRPT_FAILED_OTHER;
	}
}

/* Returns the item under which an answer that isn't GOOD is counted. */
enum srpt_item srpt_classify(const u8 *cdb, const struct srpt_result *result)
{
	struct scsi_sense_hdr sense;

	switch (result->status) {
	case SAM_STAT_TASK_ABORTED:
		return SRPT_ITEM_ABORTED;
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

static void add_counters(u64_stats_t *sums, const u64_stats_t *counters,
			 unsigned int count)
{
	while (count--)
		u64_stats_add(&sums[count], u64_stats_read(&counters[count]));
}

void srpt_tally_add(struct srpt_tally *sum, const struct srpt_tally *tally)
{
	const struct srpt_histogram *from = tally->latency;
	struct srpt_histogram *to = sum->latency;

	add_counters(sum->items, tally->items, SRPT_NR_ITEMS);
	for (; to < sum->latency + SRPT_NR_STAGES; to++, from++) {
		add_counters(&to->sum_us, &from->sum_us, 1);
		add_counters(to->buckets, from->buckets, SRPT_NR_BUCKETS);
	}
}
