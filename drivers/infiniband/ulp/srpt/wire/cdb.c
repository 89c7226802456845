// SPDX-License-Identifier: GPL-2.0
/*
 * Reads from a command whether it can change a disk, and which logical blocks
 * it touches.
 */

#include <linux/kernel.h>
#include <scsi/scsi_common.h>

#include "wire/cdb.h"
#include "wire/wire.h"

#define UNMAP_HEADER_LEN 8
#define UNMAP_DESCRIPTOR_LEN 16
#define COPY_HEADER_LEN 16
#define COPY_DISK_LEN 32
#define COPY_DISK_NAME_OFFSET 8
#define COPY_SEGMENT_LEN 28
#define COPY_DISK_BY_NAME 0xe4
#define COPY_BLOCK_TO_BLOCK 0x02

/* The compiler makes one load of each of these. */
static __always_inline u16 be16_at(const u8 *bytes, u32 at)
{
	return bytes[at] << 8 | bytes[at + 1];
}

static __always_inline u32 be32_at(const u8 *bytes, u32 at)
{
	return (u32)be16_at(bytes, at) << 16 | be16_at(bytes, at + 2);
}

static __always_inline u64 be64_at(const u8 *bytes, u32 at)
{
	return (u64)be32_at(bytes, at) << 32 | be32_at(bytes, at + 4);
}

/* The group of an operation code says where its CDB has these two fields. */
static __always_inline struct srpt_blocks named_blocks(const u8 *cdb)
{
	switch (cdb[0] >> 5) {
	case READ_6 >> 5:
		return (struct srpt_blocks){ be32_at(cdb, 0) & 0x1fffff,
					     cdb[4] ?: 256 };
	case READ_12 >> 5:
		return (struct srpt_blocks){ be32_at(cdb, 2), be32_at(cdb, 6) };
	case READ_16 >> 5:
		return (struct srpt_blocks){ be64_at(cdb, 2),
					     be32_at(cdb, 10) };
	case VARIABLE_LENGTH_CMD >> 5:
		return (struct srpt_blocks){ be64_at(cdb, 12),
					     be32_at(cdb, 28) };
	default:
		return (struct srpt_blocks){ be32_at(cdb, 2), be16_at(cdb, 7) };
	}
}

/* A WRITE SAME of no blocks goes on to the end of the disk. */
static struct srpt_blocks filled_blocks(const u8 *cdb)
{
	struct srpt_blocks blocks = named_blocks(cdb);

	blocks.count = blocks.count ?: U64_MAX - blocks.first;
	return blocks;
}

static struct srpt_blocks variable_length_blocks(const u8 *cdb)
{
	if (scsi_command_size(cdb) >= 32) {
		if (be16_at(cdb, 8) == WRITE_32)
			return named_blocks(cdb);
		if (be16_at(cdb, 8) == WRITE_SAME_32)
			return filled_blocks(cdb);
	}
	return (struct srpt_blocks){};
}

/**
 * srpt_cdb_written_blocks() - Find the blocks that a CDB says it writes
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: the blocks, which are none for a command that names none.
 */
struct srpt_blocks srpt_cdb_written_blocks(const u8 *cdb)
{
	/* This is nearly every write, and needs no search among the rest. */
	if (likely(cdb[0] == WRITE_10))
		return named_blocks(cdb);
	switch (cdb[0]) {
	case WRITE_6:
	case WRITE_12:
	case WRITE_16:
	case WRITE_VERIFY:
	case WRITE_VERIFY_12:
	case WRITE_VERIFY_16:
	case COMPARE_AND_WRITE:
		return named_blocks(cdb);
	case SRPT_WRITE_ATOMIC_16:
		return (struct srpt_blocks){ be64_at(cdb, 2),
					     be16_at(cdb, 12) };
	case WRITE_SAME:
	case WRITE_SAME_16:
		return filled_blocks(cdb);
	case VARIABLE_LENGTH_CMD:
		return variable_length_blocks(cdb);
	default:
		return (struct srpt_blocks){};
	}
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
	enum srpt_direction direction = srpt_cdb_direction(cdb);

	*blocks = direction == SRPT_DATA_IN ? named_blocks(cdb) :
					      srpt_cdb_written_blocks(cdb);
	return direction != SRPT_NO_DATA;
}

/**
 * srpt_unmapped_span() - Find the blocks that an UNMAP may change
 * @list: its parameter list
 * @len: the length of that
 *
 * Context: Any.
 * Return: the span from the first block of any descriptor to the last of any.
 */
struct srpt_blocks srpt_unmapped_span(const u8 *list, u32 len)
{
	u64 first = U64_MAX, end = 0;
	u32 at;

	for (at = UNMAP_HEADER_LEN; at + UNMAP_DESCRIPTOR_LEN <= len;
	     at += UNMAP_DESCRIPTOR_LEN) {
		u64 lba = be64_at(list, at), count = be32_at(list, at + 8);

		if (!count)
			continue;
		first = min(first, lba);
		end = max(end, lba + count);
	}
	return (struct srpt_blocks){ first, end > first ? end - first : 0 };
}

/**
 * srpt_parse_copy() - Read the parameter list of an EXTENDED COPY
 * @list: the list
 * @len: its length
 * @copy: receives what it says
 *
 * Context: Any.
 * Return: false only for a list that LIO refuses too.
 */
bool srpt_parse_copy(const u8 *list, u32 len, struct srpt_copy *copy)
{
	const u8 *disks = list + COPY_HEADER_LEN;
	u32 disks_len, segment, source, destination;

	if (len < COPY_HEADER_LEN)
		return false;
	/* LIO takes one segment, which follows the descriptors of the disks. */
	disks_len = be16_at(list, 2);
	segment = COPY_HEADER_LEN + disks_len;
	if (segment + COPY_SEGMENT_LEN > len ||
	    list[segment] != COPY_BLOCK_TO_BLOCK)
		return false;
	source = be16_at(list, segment + 4) * COPY_DISK_LEN;
	destination = be16_at(list, segment + 6) * COPY_DISK_LEN;
	if (max(source, destination) + COPY_DISK_LEN > disks_len ||
	    disks[source] != COPY_DISK_BY_NAME ||
	    disks[destination] != COPY_DISK_BY_NAME)
		return false;
	copy->source = disks + source + COPY_DISK_NAME_OFFSET;
	copy->destination = disks + destination + COPY_DISK_NAME_OFFSET;
	copy->blocks.first = be64_at(list, segment + 20);
	copy->blocks.count = be16_at(list, segment + 10);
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
