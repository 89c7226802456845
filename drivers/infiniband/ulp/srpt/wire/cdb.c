// SPDX-License-Identifier: GPL-2.0
/*
 * Reads from a command whether it can change a disk, and which logical blocks
 * it touches.
 */

#include <linux/kernel.h>
#include <scsi/scsi_common.h>

#include "wire/cdb.h"
#include "wire/wire.h"

#define COPY_HEADER_LEN 16
#define COPY_DISK_LEN 32
#define COPY_DISK_NAME_OFFSET 8
#define COPY_MAX_DISKS 2
#define COPY_MAX_DISK_INDEX 0x7ff /* SPC gives the higher ones other meanings */
#define COPY_SEGMENT_LEN 28
#define COPY_KEEPS_RESIDUE 0x01 /* the CAT bit */
#define COPY_COUNTS_DESTINATION 0x02 /* the DC bit */
#define COPY_DISK_BY_NAME 0xe4
#define COPY_BLOCK_TO_BLOCK 0x02
#define XDWRITE_10 0x50
#define XPWRITE_10 0x51
#define ORWRITE_16 0x8b
#define WRITE_STREAM_16 0x9a
#define ORWRITE_32 0x0e
#define WRITE_SCATTERED_32 0x11

/* The compiler makes one load of each of these. */
static u16 be16_at(const u8 *bytes, u32 at)
{
	return bytes[at] << 8 | bytes[at + 1];
}

static u32 be32_at(const u8 *bytes, u32 at)
{
	return (u32)be16_at(bytes, at) << 16 | be16_at(bytes, at + 2);
}

static u64 be64_at(const u8 *bytes, u32 at)
{
	return (u64)be32_at(bytes, at) << 32 | be32_at(bytes, at + 4);
}

/**
 * srpt_cdb_named_blocks() - Read the first block and the count of a CDB
 * @cdb: a CDB that has both fields where the group of its operation code usually does
 *
 * Context: Any.
 * Return: the blocks.
 */
struct srpt_blocks srpt_cdb_named_blocks(const u8 *cdb)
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
	struct srpt_blocks blocks = srpt_cdb_named_blocks(cdb);

	blocks.count = blocks.count ?: U64_MAX - blocks.first;
	return blocks;
}

static struct srpt_blocks variable_length_blocks(const u8 *cdb)
{
	switch (scsi_command_size(cdb) >= 32 ? be16_at(cdb, 8) : 0) {
	case WRITE_32:
	case WRITE_VERIFY_32:
		return srpt_cdb_named_blocks(cdb);
	case WRITE_SAME_32:
		return filled_blocks(cdb);
	case XDWRITE_32:
	case XPWRITE_32:
	case XDWRITEREAD_32:
	case ORWRITE_32 ... WRITE_SCATTERED_32:
		return SRPT_ALL_BLOCKS;
	default:
		return (struct srpt_blocks){};
	}
}

/**
 * srpt_cdb_written_blocks() - Find the blocks that a CDB says it writes
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: the blocks, which are none for a command that names none. They are all
 * for the rare writes that only a passthrough backend carries out.
 */
struct srpt_blocks srpt_cdb_written_blocks(const u8 *cdb)
{
	/* This is nearly every write, and needs no search among the rest. */
	if (likely(cdb[0] == WRITE_10))
		return srpt_cdb_named_blocks(cdb);
	switch (cdb[0]) {
	case WRITE_6:
	case WRITE_12:
	case WRITE_16:
	case WRITE_VERIFY:
	case WRITE_VERIFY_12:
	case WRITE_VERIFY_16:
		return srpt_cdb_named_blocks(cdb);
	case COMPARE_AND_WRITE:
		return (struct srpt_blocks){ be64_at(cdb, 2), cdb[13] };
	case SRPT_WRITE_ATOMIC_16:
		return (struct srpt_blocks){ be64_at(cdb, 2),
					     be16_at(cdb, 12) };
	case WRITE_SAME:
	case WRITE_SAME_16:
		return filled_blocks(cdb);
	case VARIABLE_LENGTH_CMD:
		return variable_length_blocks(cdb);
	case WRITE_LONG:
	case XDWRITE_10:
	case XPWRITE_10:
	case XDWRITEREAD_10:
	case ORWRITE_16:
	case WRITE_STREAM_16:
	case SERVICE_ACTION_OUT_16: /* WRITE LONG and WRITE SCATTERED */
		return SRPT_ALL_BLOCKS;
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

	*blocks = direction == SRPT_DATA_IN ? srpt_cdb_named_blocks(cdb) :
					      srpt_cdb_written_blocks(cdb);
	return direction != SRPT_NO_DATA;
}

/*
 * Some kernels' LIO lets a range pass that wraps around, and nobody can tell
 * which blocks a backend then changes. So such a range spans them all.
 */
static struct srpt_blocks span_of(struct srpt_blocks a, struct srpt_blocks b)
{
	u64 first = min(a.first, b.first);

	if (b.first + b.count < b.first)
		return SRPT_ALL_BLOCKS;
	if (!a.count || !b.count)
		return b.count ? b : a;
	return (struct srpt_blocks){
		first, max(a.first + a.count, b.first + b.count) - first
	};
}

/**
 * srpt_unmap_descriptor() - Read one range of an UNMAP
 * @descriptor: its SRPT_UNMAP_DESCRIPTOR_LEN bytes
 *
 * Context: Any.
 * Return: the blocks.
 */
struct srpt_blocks srpt_unmap_descriptor(const u8 *descriptor)
{
	return (struct srpt_blocks){ be64_at(descriptor, 0),
				     be32_at(descriptor, 8) };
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
	struct srpt_blocks span = {};
	u32 at;

	for (at = SRPT_UNMAP_HEADER_LEN; at + SRPT_UNMAP_DESCRIPTOR_LEN <= len;
	     at += SRPT_UNMAP_DESCRIPTOR_LEN)
		span = span_of(span, srpt_unmap_descriptor(list + at));
	return span;
}

/* Returns the descriptor of a disk by its index, or NULL if there is none. */
static const u8 *disk_at(const u8 *list, u32 index)
{
	const u8 *disks = list + COPY_HEADER_LEN;
	u32 i;

	if (index >= be16_at(list, 2) / COPY_DISK_LEN)
		return NULL;
	/* Some other kinds of descriptor are longer, and shift those after. */
	for (i = 0; i <= index; i++)
		if (disks[i * COPY_DISK_LEN] != COPY_DISK_BY_NAME)
			return NULL;
	return disks + index * COPY_DISK_LEN;
}

/* Reads the segment at an offset, which is past the disks and within @len. */
static bool parse_segment(const u8 *list, u32 len, u32 at,
			  struct srpt_copy *copy)
{
	const u8 *source, *destination;

	if (len - at < COPY_SEGMENT_LEN || list[at] != COPY_BLOCK_TO_BLOCK ||
	    be16_at(list, at + 2) != COPY_SEGMENT_LEN - 4)
		return false;
	source = disk_at(list, be16_at(list, at + 4));
	destination = disk_at(list, be16_at(list, at + 6));
	if (!source || !destination)
		return false;
	copy->source = source + COPY_DISK_NAME_OFFSET;
	copy->destination = destination + COPY_DISK_NAME_OFFSET;
	copy->source_block = be64_at(list, at + 12);
	copy->blocks.first = be64_at(list, at + 20);
	copy->blocks.count = be16_at(list, at + 10);
	return true;
}

/* Returns the offset of a copy's segments, or 0 if the list ends before it. */
static u32 first_segment(const u8 *list, u32 len)
{
	if (len < COPY_HEADER_LEN || be16_at(list, 2) > len - COPY_HEADER_LEN)
		return 0;
	return COPY_HEADER_LEN + be16_at(list, 2);
}

/**
 * srpt_parse_copy() - Read one segment of an EXTENDED COPY
 * @list: the parameter list
 * @len: its length
 * @index: the segment, whose predecessors have been read
 * @copy: receives what it says
 *
 * Context: Any.
 * Return: false past the last segment, or for one that srpt_check_copy() would refuse.
 */
bool srpt_parse_copy(const u8 *list, u32 len, u32 index, struct srpt_copy *copy)
{
	u32 at = first_segment(list, len);

	if (!at || index >= min(be32_at(list, 8), len - at) / COPY_SEGMENT_LEN)
		return false;
	return parse_segment(list, len, at + index * COPY_SEGMENT_LEN, copy);
}

/**
 * srpt_segments_span() - Find the blocks that a copy writes, if all have one size
 * @list: a list that srpt_check_copy() accepts
 * @len: its length
 *
 * Context: Any.
 * Return: the span of what its segments write.
 */
struct srpt_blocks srpt_segments_span(const u8 *list, u32 len)
{
	struct srpt_blocks span = {};
	struct srpt_copy copy;
	u32 i;

	for (i = 0; srpt_parse_copy(list, len, i, &copy); i++)
		span = span_of(span, copy.blocks);
	return span;
}

static enum srpt_copy_fault check_segments(const u8 *segment, u32 len)
{
	if (len % COPY_SEGMENT_LEN)
		return SRPT_COPY_SEGMENT_TYPE;
	if (len > SRPT_MAX_SEGMENTS * COPY_SEGMENT_LEN)
		return SRPT_COPY_SEGMENT_COUNT;
	if (!len)
		return SRPT_COPY_FIELD;
	for (; len; len -= COPY_SEGMENT_LEN, segment += COPY_SEGMENT_LEN) {
		if (segment[0] != COPY_BLOCK_TO_BLOCK)
			return SRPT_COPY_SEGMENT_TYPE;
		if (be16_at(segment, 2) != COPY_SEGMENT_LEN - 4 ||
		    be16_at(segment, 4) > COPY_MAX_DISK_INDEX ||
		    be16_at(segment, 6) > COPY_MAX_DISK_INDEX)
			return SRPT_COPY_FIELD;
	}
	return SRPT_COPY_VALID;
}

/* Each name must be binary, of a logical unit, and in NAA's format 6, as LIO's are. */
static enum srpt_copy_fault check_disks(const u8 *disk, u32 len)
{
	if (len % COPY_DISK_LEN)
		return SRPT_COPY_DISK_TYPE;
	if (len > COPY_MAX_DISKS * COPY_DISK_LEN)
		return SRPT_COPY_DISK_COUNT;
	for (; len; len -= COPY_DISK_LEN, disk += COPY_DISK_LEN) {
		if (disk[0] != COPY_DISK_BY_NAME)
			return SRPT_COPY_DISK_TYPE;
		if ((be16_at(disk, 4) & 0x0f3f) != 0x0103 ||
		    disk[7] != SRPT_DISK_NAME_LEN ||
		    disk[COPY_DISK_NAME_OFFSET] >> 4 != 6)
			return SRPT_COPY_FIELD;
	}
	return SRPT_COPY_VALID;
}

/* A copy claims blocks on one disk only, so all of its segments must go one way. */
static enum srpt_copy_fault check_direction(const u8 *list, u32 len)
{
	struct srpt_copy first, each;
	u32 i;

	for (i = 0; i < be32_at(list, 8) / COPY_SEGMENT_LEN; i++) {
		if (!srpt_parse_copy(list, len, i, &each))
			return SRPT_COPY_NO_DISK;
		if (!i)
			first = each;
		if (memcmp(each.source, first.source, SRPT_DISK_NAME_LEN) ||
		    memcmp(each.destination, first.destination,
			   SRPT_DISK_NAME_LEN))
			return SRPT_COPY_FIELD;
	}
	return SRPT_COPY_VALID;
}

/**
 * srpt_check_copy() - Check the parameter list of an EXTENDED COPY
 * @list: the list
 * @len: its length
 *
 * The checks come in LIO's order, so that a host gets the sense that it is used to.
 *
 * Context: Any.
 * Return: its first fault, or 0.
 */
enum srpt_copy_fault srpt_check_copy(const u8 *list, u32 len)
{
	u64 end;

	if (len < COPY_HEADER_LEN)
		return SRPT_COPY_LENGTH;
	end = (u64)COPY_HEADER_LEN + be16_at(list, 2) + be32_at(list, 8);
	if (end > SRPT_MAX_COPY_LEN)
		return SRPT_COPY_LENGTH;
	if (be32_at(list, 12))
		return SRPT_COPY_FIELD;
	if (end > len)
		return SRPT_COPY_LENGTH;
	return check_segments(list + first_segment(list, len), be32_at(list, 8)) ?:
		       check_disks(list + COPY_HEADER_LEN, be16_at(list, 2)) ?:
		       check_direction(list, len);
}

/* Returns 0 if the descriptor of this name leaves the size to the backend. */
static u32 block_size(const u8 *name)
{
	return be32_at(name, 28 - COPY_DISK_NAME_OFFSET) & 0xffffff;
}

/* A name follows four bytes that give its kind and length, and has up to 20. */
static bool same_disk(const struct srpt_copy *copy)
{
	return !memcmp(copy->source - 4, copy->destination - 4, 4 + 20);
}

/*
 * Without the DC bit a segment counts the blocks of its source, each of which
 * may fill several of the destination's. With the CAT bit, what is left over
 * lengthens a later segment, which we don't follow.
 */
static struct srpt_blocks copied_blocks(u8 flags, struct srpt_copy *copy)
{
	u32 from = block_size(copy->source), to = block_size(copy->destination);

	if (flags & COPY_KEEPS_RESIDUE)
		return SRPT_ALL_BLOCKS;
	if (flags & COPY_COUNTS_DESTINATION)
		return copy->blocks;
	if (from && to)
		copy->blocks.count *= DIV_ROUND_UP(from, to);
	else if (from || to || !same_disk(copy))
		return SRPT_ALL_BLOCKS;
	return copy->blocks;
}

/**
 * srpt_copied_span() - Find the blocks that a backend's own copy may write
 * @list: the parameter list of a CDB that srpt_cdb_lists_segments() accepts
 * @len: how much of that list is there
 *
 * Context: Any.
 * Return: the span of what all segments write, whichever disk they write to.
 * That is every block if the list is cut short, or has a part that we don't know.
 */
struct srpt_blocks srpt_copied_span(const u8 *list, u32 len)
{
	u32 at = first_segment(list, len), end;
	struct srpt_blocks span = {};
	struct srpt_copy copy;

	if (!at || be32_at(list, 8) > len - at)
		return SRPT_ALL_BLOCKS;
	for (end = at + be32_at(list, 8); at < end; at += COPY_SEGMENT_LEN) {
		if (!parse_segment(list, end, at, &copy))
			return SRPT_ALL_BLOCKS;
		span = span_of(span, copied_blocks(list[at + 1], &copy));
	}
	return span;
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
	case SERVICE_ACTION_IN_16:
		return false;
	default:
		return !srpt_cdb_needs_no_backend(cdb) &&
		       srpt_cdb_direction(cdb) != SRPT_DATA_IN;
	}
}
