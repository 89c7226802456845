/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a CDB and its parameter list will do to a disk, told without LIO.
 */
#ifndef SRPT_CDB_H
#define SRPT_CDB_H

#include <linux/kernel.h>
#include <scsi/scsi_proto.h>

/* LIO keeps SPC's codes in a private header. */
enum srpt_reserve_action {
	SRPT_PR_REGISTER = 0,
	SRPT_PR_RESERVE = 1,
	SRPT_PR_RELEASE = 2,
	SRPT_PR_CLEAR = 3,
	SRPT_PR_PREEMPT = 4,
	SRPT_PR_PREEMPT_AND_ABORT = 5,
	SRPT_PR_REGISTER_ANYWAY = 6, /* REGISTER AND IGNORE EXISTING KEY */
	SRPT_PR_REGISTER_AND_MOVE = 7,
};

/* Newer kernels have renamed these two. */
#define SRPT_RESERVE_6 0x16
#define SRPT_RELEASE_6 0x17
#define SRPT_SERVICE_ACTION_MASK 0x1f
#define SRPT_PROTECT_FIELD 0xe0
#define SRPT_BYTE_CHECK 0x06 /* of VERIFY */
#define SRPT_DISK_NAME_LEN 16
#define SRPT_UNMAP_HEADER_LEN 8
#define SRPT_UNMAP_DESCRIPTOR_LEN 16
/* A copy has a header, and at most 1,024 bytes of descriptors, as under LIO. */
#define SRPT_MAX_COPY_LEN (16 + 1024)
#define SRPT_MAX_SEGMENTS 32

/* The logical blocks that a command touches. */
struct srpt_blocks {
	u64 first;
	u64 count;
};

#define SRPT_ALL_BLOCKS ((struct srpt_blocks){ 0, U64_MAX })

/* A segment of an EXTENDED COPY. The names of its disks are within the list. */
struct srpt_copy {
	const u8 *source;
	const u8 *destination;
	struct srpt_blocks blocks; /* what it writes */
	u64 source_block;
};

/* What is wrong with the list of an EXTENDED COPY. */
enum srpt_copy_fault {
	SRPT_COPY_VALID,
	SRPT_COPY_LENGTH,
	SRPT_COPY_FIELD,
	SRPT_COPY_SEGMENT_TYPE,
	SRPT_COPY_SEGMENT_COUNT,
	SRPT_COPY_DISK_TYPE,
	SRPT_COPY_DISK_COUNT,
	SRPT_COPY_NO_DISK,
};

struct srpt_blocks srpt_cdb_written_blocks(const u8 *cdb);
struct srpt_blocks srpt_cdb_named_blocks(const u8 *cdb);
bool srpt_cdb_blocks(const u8 *cdb, struct srpt_blocks *blocks);
struct srpt_blocks srpt_unmapped_span(const u8 *list, u32 len);
struct srpt_blocks srpt_unmap_descriptor(const u8 *descriptor);
enum srpt_copy_fault srpt_check_copy(const u8 *list, u32 len);
bool srpt_parse_copy(const u8 *list, u32 len, u32 index,
		     struct srpt_copy *copy);
struct srpt_blocks srpt_segments_span(const u8 *list, u32 len);
struct srpt_blocks srpt_copied_span(const u8 *list, u32 len);
bool srpt_cdb_may_write(const u8 *cdb);

/**
 * srpt_cdb_lists_blocks() - Find out whether a write's data names its blocks
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: true for the commands that write what their parameter list says.
 */
static inline bool srpt_cdb_lists_blocks(const u8 *cdb)
{
	return cdb[0] == UNMAP || cdb[0] == EXTENDED_COPY;
}

/**
 * srpt_cdb_lists_segments() - Recognise EXTENDED COPY (LID1)
 * @cdb: the CDB
 *
 * Its operation code also serves LID4 and WRITE USING TOKEN, whose lists have
 * other formats. LIO refuses those, but a passthrough backend may not.
 *
 * Context: Any.
 * Return: whether the CDB is one.
 */
static inline bool srpt_cdb_lists_segments(const u8 *cdb)
{
	return cdb[0] == EXTENDED_COPY && !(cdb[1] & SRPT_SERVICE_ACTION_MASK);
}

/**
 * srpt_cdb_preempts_and_aborts() - Recognise PREEMPT AND ABORT
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: whether the CDB is one.
 */
static inline bool srpt_cdb_preempts_and_aborts(const u8 *cdb)
{
	return cdb[0] == PERSISTENT_RESERVE_OUT &&
	       (cdb[1] & SRPT_SERVICE_ACTION_MASK) == SRPT_PR_PREEMPT_AND_ABORT;
}

/**
 * srpt_cdb_reads_capacity() - Recognise both sizes of READ CAPACITY
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: whether the CDB is one.
 */
static inline bool srpt_cdb_reads_capacity(const u8 *cdb)
{
	return cdb[0] == READ_CAPACITY ||
	       (cdb[0] == SERVICE_ACTION_IN_16 &&
		(cdb[1] & SRPT_SERVICE_ACTION_MASK) == SAI_READ_CAPACITY_16);
}

/**
 * srpt_cdb_gets_lba_status() - Recognise GET LBA STATUS
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: whether the CDB is one.
 */
static inline bool srpt_cdb_gets_lba_status(const u8 *cdb)
{
	return cdb[0] == SERVICE_ACTION_IN_16 &&
	       (cdb[1] & SRPT_SERVICE_ACTION_MASK) == SAI_GET_LBA_STATUS;
}

/**
 * srpt_cdb_needs_no_backend() - Find out whether LIO answers a CDB by itself
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: true for the commands by which an initiator probes a path, none of
 * which changes any data or sleeps in a backend.
 */
static inline bool srpt_cdb_needs_no_backend(const u8 *cdb)
{
	switch (cdb[0]) {
	case TEST_UNIT_READY:
	case REQUEST_SENSE:
	case INQUIRY:
	case MODE_SENSE:
	case MODE_SENSE_10:
	case READ_CAPACITY:
	case REPORT_LUNS:
	case MAINTENANCE_IN:
		return true;
	case SERVICE_ACTION_IN_16:
		return !srpt_cdb_gets_lba_status(cdb);
	default:
		return false;
	}
}

#endif
