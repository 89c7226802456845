// SPDX-License-Identifier: GPL-2.0
/*
 * Which blocks a command writes. The models carry a command out as SBC-4, SPC-4
 * or LIO would, and count in 128 bits so that no range wraps around.
 */

#include "properties.h"
#include "wire/cdb.h"

#define BLOCK_LIMIT ((__uint128_t)U64_MAX)

enum { NO_BLOCKS, SOME_BLOCKS, ALL_BLOCKS };

/* The lowest block that a model has written, and the one after the highest. */
struct written {
	__uint128_t low;
	__uint128_t high;
};

static void write_blocks(struct written *written, u64 first, __uint128_t count)
{
	if (!count)
		return;
	if (!written->high || first < written->low)
		written->low = first;
	if (first + count > written->high)
		written->high = first + count;
}

static void write_anywhere(struct written *written)
{
	write_blocks(written, 0, BLOCK_LIMIT);
}

static int check_span(struct srpt_blocks span, struct written written,
		      bool exact)
{
	__uint128_t end = (__uint128_t)span.first + span.count;

	if (written.high > BLOCK_LIMIT)
		written = (struct written){ 0, BLOCK_LIMIT };
	CHECK(end <= BLOCK_LIMIT);
	CHECK(!written.high ||
	      (span.first <= written.low && end >= written.high));
	CHECK(!exact || span.count == written.high - written.low);
	if (!span.count)
		return NO_BLOCKS;
	return span.count == U64_MAX ? ALL_BLOCKS : SOME_BLOCKS;
}

/* What a count of zero means. */
enum zero { NOTHING, TWO_FIVE_SIX, TO_THE_END };

/* The module doesn't read the blocks of a command whose fields are left out. */
static const struct write_command {
	u8 opcode, action;
	u8 lba_at, lba_bits, count_at, count_len;
	enum zero zero;
} write_commands[] = {
	{ 0x0a, 0, 1, 21, 4, 1, TWO_FIVE_SIX }, /* WRITE(6) */
	{ 0x2a, 0, 2, 32, 7, 2 }, /* WRITE(10) */
	{ 0xaa, 0, 2, 32, 6, 4 }, /* WRITE(12) */
	{ 0x8a, 0, 2, 64, 10, 4 }, /* WRITE(16) */
	{ 0x7f, 0x0b, 12, 64, 28, 4 }, /* WRITE(32) */
	{ 0x2e, 0, 2, 32, 7, 2 }, /* WRITE AND VERIFY(10) */
	{ 0xae, 0, 2, 32, 6, 4 }, /* WRITE AND VERIFY(12) */
	{ 0x8e, 0, 2, 64, 10, 4 }, /* WRITE AND VERIFY(16) */
	{ 0x7f, 0x0c, 12, 64, 28, 4 }, /* WRITE AND VERIFY(32) */
	{ 0x41, 0, 2, 32, 7, 2, TO_THE_END }, /* WRITE SAME(10) */
	{ 0x93, 0, 2, 64, 10, 4, TO_THE_END }, /* WRITE SAME(16) */
	{ 0x7f, 0x0d, 12, 64, 28, 4, TO_THE_END }, /* WRITE SAME(32) */
	{ 0x9c, 0, 2, 64, 12, 2 }, /* WRITE ATOMIC(16) */
	{ 0x89, 0, 2, 64, 13, 1 }, /* COMPARE AND WRITE */
	{ 0x3f }, /* WRITE LONG(10) */
	{ 0x9f }, /* WRITE LONG(16) and WRITE SCATTERED(16) */
	{ 0x7f, 0x11 }, /* WRITE SCATTERED(32) */
	{ 0x9a }, /* WRITE STREAM(16) */
	{ 0x7f, 0x10 }, /* WRITE STREAM(32) */
	{ 0x7f, 0x0f }, /* WRITE ATOMIC(32) */
	{ 0x8b }, /* ORWRITE(16) */
	{ 0x7f, 0x0e }, /* ORWRITE(32) */
	{ 0x50 }, /* XDWRITE(10) */
	{ 0x7f, 0x04 }, /* XDWRITE(32) */
	{ 0x51 }, /* XPWRITE(10) */
	{ 0x7f, 0x06 }, /* XPWRITE(32) */
	{ 0x53 }, /* XDWRITEREAD(10) */
	{ 0x7f, 0x07 }, /* XDWRITEREAD(32) */
};

static struct srpt_blocks model_write(const u8 *cdb, size_t len)
{
	for (size_t i = 0; i < ARRAY_SIZE(write_commands); i++) {
		const struct write_command *is = &write_commands[i];
		u64 lba, count;

		if (cdb[0] != is->opcode ||
		    (is->action &&
		     (len < 32 || get_be(cdb + 8, 2) != is->action)))
			continue;
		if (!is->lba_at)
			return SRPT_ALL_BLOCKS;
		lba = get_be(cdb + is->lba_at, (is->lba_bits + 7) / 8) &
		      U64_MAX >> (64 - is->lba_bits);
		count = get_be(cdb + is->count_at, is->count_len);
		if (!count && is->zero != NOTHING)
			count = is->zero == TO_THE_END ? U64_MAX - lba : 256;
		return (struct srpt_blocks){ lba, count };
	}
	return (struct srpt_blocks){};
}

/* Each READ has the layout of the WRITE whose operation code is higher by two. */
static void check_touched_blocks(u8 *cdb, size_t len)
{
	bool reads = cdb[0] == 0x08 || cdb[0] == 0x28 || cdb[0] == 0x88 ||
		     cdb[0] == 0xa8;
	struct srpt_blocks got, want;
	bool known = srpt_cdb_blocks(cdb, &got);

	CHECK(!reads || (known && !srpt_cdb_may_write(cdb)));
	cdb[0] += reads ? 2 : 0;
	want = model_write(cdb, len);
	CHECK(!known || got.count == want.count);
	CHECK(!known || !want.count || got.first == want.first);
}

/* The parser of IUs makes sure of 16 bytes, or of as many as a CDB says it has. */
int property_cdb(struct input in)
{
	struct srpt_blocks got, want;
	u8 bytes[8 + 255], *cdb;
	size_t len;

	draw_bytes(&in, bytes, sizeof(bytes));
	len = bytes[0] == 0x7f ? max(16, 8 + bytes[7]) : 16;
	cdb = duplicate(bytes, len);
	got = srpt_cdb_written_blocks(cdb);
	want = model_write(cdb, len);
	CHECK(got.count == want.count);
	CHECK(!want.count || got.first == want.first);
	CHECK(!want.count || srpt_cdb_may_write(cdb));
	CHECK(srpt_cdb_lists_blocks(cdb) == (cdb[0] == 0x42 || cdb[0] == 0x83));
	CHECK(srpt_cdb_lists_segments(cdb) ==
	      (cdb[0] == 0x83 && cdb[1] % 32 == 0));
	check_touched_blocks(cdb, len);
	free(cdb);
	return want.count ? SOME_BLOCKS : NO_BLOCKS;
}

/* A backend may go by the length in the list's header, or by that of its data. */
int property_unmap(struct input in)
{
	u8 *list = duplicate(in.at, in.len);
	struct srpt_blocks span = srpt_unmapped_span(list, in.len);
	struct written written = {};

	free(list);
	draw(&in, 8);
	while (in.len >= 16) {
		u64 lba = draw(&in, 8);

		write_blocks(&written, lba, draw(&in, 4));
		draw(&in, 4);
	}
	return check_span(span, written, true);
}

static bool is_lio_name(const u8 *disk)
{
	return disk[0] == 0xe4 && disk[4] % 16 == 1 && disk[5] % 64 == 3 &&
	       disk[7] == 16 && disk[8] / 16 == 6;
}

static const u8 *name_at(const u8 *list, const u8 *index)
{
	return list + 24 + 32 * get_be(index, 2);
}

static bool is_valid_segment(const u8 *list, const u8 *first, const u8 *each)
{
	u64 disks = get_be(list + 2, 2) / 32;

	return each[0] == 0x02 && get_be(each + 2, 2) == 24 &&
	       get_be(each + 4, 2) < disks && get_be(each + 6, 2) < disks &&
	       !memcmp(name_at(list, each + 4), name_at(list, first + 4), 16) &&
	       !memcmp(name_at(list, each + 6), name_at(list, first + 6), 16);
}

/* These are LIO's checks that need no device, but for up to 32 segments that go one way. */
static bool is_valid_copy(const u8 *list, size_t len)
{
	u64 disks_len, segments_len;
	const u8 *first;

	if (len < 16)
		return false;
	disks_len = get_be(list + 2, 2);
	segments_len = get_be(list + 8, 4);
	if (disks_len % 32 || disks_len > 64 || segments_len % 28 ||
	    !segments_len || segments_len > 32 * 28 || get_be(list + 12, 4) ||
	    len < 16 + disks_len + segments_len)
		return false;
	for (u64 at = 0; at < disks_len; at += 32)
		if (!is_lio_name(list + 16 + at))
			return false;
	first = list + 16 + disks_len;
	for (u64 at = 0; at < segments_len; at += 28)
		if (!is_valid_segment(list, first, first + at))
			return false;
	return true;
}

static void check_valid_copy(const u8 *list, size_t len)
{
	const u8 *segment = list + 16 + get_be(list + 2, 2);
	u32 count = get_be(list + 8, 4) / 28;
	struct written written = {};
	struct srpt_copy copy;

	for (u32 i = 0; i < count; i++, segment += 28) {
		CHECK(srpt_parse_copy(list, len, i, &copy));
		CHECK(copy.source == name_at(list, segment + 4));
		CHECK(copy.destination == name_at(list, segment + 6));
		CHECK(copy.source_block == get_be(segment + 12, 8));
		CHECK(copy.blocks.first == get_be(segment + 20, 8));
		CHECK(copy.blocks.count == get_be(segment + 10, 2));
		write_blocks(&written, copy.blocks.first, copy.blocks.count);
	}
	CHECK(!srpt_parse_copy(list, len, count, &copy));
	check_span(srpt_segments_span(list, len), written, true);
}

/* The outcome is the list's fault. Even an invalid one is read for its names. */
int property_lio_copy(struct input in)
{
	u8 *list = duplicate(in.at, in.len);
	enum srpt_copy_fault fault = srpt_check_copy(list, in.len);
	struct srpt_copy copy;

	CHECK(is_valid_copy(list, in.len) == !fault);
	for (u32 i = 0; srpt_parse_copy(list, in.len, i, &copy); i++) {
		CHECK(min(copy.source, copy.destination) >= list);
		CHECK(max(copy.source, copy.destination) + SRPT_DISK_NAME_LEN <=
		      list + in.len);
	}
	if (!fault)
		check_valid_copy(list,
				 min_t(size_t, in.len, SRPT_MAX_COPY_LEN));
	free(list);
	return fault;
}

/* A copy manager of SPC-4, which knows disks by name and copies block to block. */
struct copy_manager {
	struct input disks;
	u8 salt; /* decides the block sizes that the list leaves open */
	u64 residue; /* bytes that an earlier segment has left to this one */
	bool exact; /* so far, the list alone tells which blocks are written */
	struct written written;
};

static const u8 *find_disk(const struct copy_manager *manager, u64 index)
{
	for (size_t at = 0; at + 32 <= manager->disks.len; at += 32) {
		if (manager->disks.at[at] != 0xe4)
			break;
		if (!index--)
			return manager->disks.at + at;
	}
	return NULL;
}

static u64 block_size(const struct copy_manager *manager, const u8 *disk)
{
	u32 sum = manager->salt;

	for (size_t at = 4; at < 28; at++)
		sum += disk[at];
	return get_be(disk + 29, 3) ?: 512 << sum % 4;
}

static bool is_same_size(const u8 *source, const u8 *destination)
{
	return !memcmp(source + 29, destination + 29, 3) &&
	       (get_be(source + 29, 3) ||
		!memcmp(source + 4, destination + 4, 24));
}

static bool copy_segment(struct copy_manager *manager, const u8 *segment)
{
	const u8 *source = find_disk(manager, get_be(segment + 4, 2));
	const u8 *destination = find_disk(manager, get_be(segment + 6, 2));
	bool cat = segment[1] & 1, dc = segment[1] & 2;
	u64 count = get_be(segment + 10, 2), size, bytes;

	if (segment[0] != 0x02 || get_be(segment + 2, 2) != 24 || !source ||
	    !destination)
		return false;
	size = block_size(manager, destination);
	bytes = dc ? count * size :
		     count * block_size(manager, source) + manager->residue;
	/* A last block that is not full is kept for later, or else padded. */
	write_blocks(&manager->written, get_be(segment + 20, 8),
		     (bytes + (cat ? 0 : size - 1)) / size);
	manager->residue = cat ? bytes % size : 0;
	manager->exact &= !cat && (dc || is_same_size(source, destination));
	return true;
}

/* Returns false for a list that another copy manager may read in another way. */
static bool copy_list(struct copy_manager *manager, struct input in)
{
	u64 disks_len, segments_len;

	if (in.len < 16)
		return false;
	disks_len = get_be(in.at + 2, 2);
	segments_len = get_be(in.at + 8, 4);
	if (16 + disks_len + segments_len > in.len || segments_len % 28)
		return false;
	manager->disks = (struct input){ in.at + 16, disks_len };
	for (u64 i = 0; i < segments_len / 28; i++)
		if (!copy_segment(manager, in.at + 16 + disks_len + 28 * i))
			return false;
	return true;
}

int property_backend_copy(struct input in)
{
	struct copy_manager manager = { .salt = draw(&in, 1), .exact = true };
	u8 *list = duplicate(in.at, in.len);
	struct srpt_blocks span = srpt_copied_span(list, in.len);

	free(list);
	if (!copy_list(&manager, in))
		write_anywhere(&manager.written);
	return check_span(span, manager.written, manager.exact);
}
