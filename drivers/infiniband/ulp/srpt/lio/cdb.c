// SPDX-License-Identifier: GPL-2.0
/*
 * Reads from a command whether it can change a disk, and which logical blocks
 * it touches.
 */

#include <linux/kernel.h>

#include "lio/cdb.h"
#include "wire/wire.h"

#define UNMAP_HEADER_LEN 8
#define UNMAP_DESCRIPTOR_LEN 16
#define COPY_HEADER_LEN 16
#define COPY_SEGMENT_LEN 28

static u64 field(const u8 *bytes, int at, int len)
{
	u64 value = 0;

	while (len--)
		value = value << 8 | bytes[at++];
	return value;
}

/**
 * srpt_cdb_blocks() - Find the blocks that a CDB reads or writes
 * @cdb: the CDB, for a device that LIO emulates
 * @blocks: receives the blocks
 *
 * Context: Any.
 * Return: false if the CDB doesn't tell, so that it may touch any block.
 */
bool srpt_cdb_blocks(const u8 *cdb, struct srpt_blocks *blocks)
{
	switch (cdb[0]) {
	case READ_6:
	case WRITE_6:
		*blocks = (struct srpt_blocks){ field(cdb, 1, 3) & 0x1fffff,
						cdb[4] ?: 256 };
		return true;
	case READ_10:
	case WRITE_10:
	case WRITE_VERIFY:
	case WRITE_SAME:
		*blocks = (struct srpt_blocks){ field(cdb, 2, 4),
						field(cdb, 7, 2) };
		return true;
	case READ_12:
	case WRITE_12:
		*blocks = (struct srpt_blocks){ field(cdb, 2, 4),
						field(cdb, 6, 4) };
		return true;
	case READ_16:
	case WRITE_16:
	case WRITE_VERIFY_16:
	case WRITE_SAME_16:
	case COMPARE_AND_WRITE:
		*blocks = (struct srpt_blocks){ field(cdb, 2, 8),
						field(cdb, 10, 4) };
		return true;
	default:
		return false;
	}
}

/* The span runs from the first block of any descriptor to the last of any. */
static struct srpt_blocks unmapped_span(const u8 *list, u32 len)
{
	u64 first = U64_MAX, end = 0;
	u32 at;

	for (at = UNMAP_HEADER_LEN; at + UNMAP_DESCRIPTOR_LEN <= len;
	     at += UNMAP_DESCRIPTOR_LEN) {
		u64 lba = field(list, at, 8), count = field(list, at + 8, 4);

		if (!count)
			continue;
		first = min(first, lba);
		end = max(end, lba + count);
	}
	return (struct srpt_blocks){ first, end > first ? end - first : 0 };
}

/**
 * srpt_parameter_blocks() - Find the blocks that UNMAP or EXTENDED COPY writes
 * @cdb: the CDB, for a device that LIO emulates
 * @list: its parameter list
 * @len: the length of that
 * @blocks: receives the blocks, which for a copy may be those of any disk
 *
 * Context: Any.
 * Return: false for any other command, or if the list doesn't tell.
 */
bool srpt_parameter_blocks(const u8 *cdb, const u8 *list, u32 len,
			   struct srpt_blocks *blocks)
{
	u32 segment;

	if (cdb[0] == UNMAP) {
		*blocks = unmapped_span(list, len);
		return true;
	}
	if (cdb[0] != EXTENDED_COPY || len < COPY_HEADER_LEN)
		return false;
	/* LIO takes one segment, which follows the descriptors of the disks. */
	segment = COPY_HEADER_LEN + field(list, 2, 2);
	if (field(list, 8, 4) != COPY_SEGMENT_LEN ||
	    segment + COPY_SEGMENT_LEN > len)
		return false;
	*blocks = (struct srpt_blocks){ field(list, segment + 20, 8),
					field(list, segment + 10, 2) };
	return true;
}

/**
 * srpt_cdb_may_write() - Find out whether a command could change anything
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: false only for the commands that are known not to.
 */
bool srpt_cdb_may_write(const u8 *cdb)
{
	switch (cdb[0]) {
	case SYNCHRONIZE_CACHE:
	case SYNCHRONIZE_CACHE_16:
	case VERIFY:
	case VERIFY_16:
	case PERSISTENT_RESERVE_IN:
	case RECEIVE_COPY_RESULTS:
		return false;
	default:
		return !srpt_cdb_needs_no_backend(cdb) &&
		       srpt_cdb_direction(cdb) != SRPT_DATA_IN;
	}
}
