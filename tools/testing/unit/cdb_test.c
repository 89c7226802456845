// SPDX-License-Identifier: GPL-2.0
/* The properties of CDBs and their parameter lists, on seeded inputs. */

#include "properties.h"
#include "seeded.h"

static u64 any_lba(void)
{
	return below(8) ?
		       below(100000) :
		       PICK(0, 1ull << 32, U64_MAX - below(300), random_bits());
}

static size_t make_cdb(u8 *cdb)
{
	if (below(2))
		cdb[0] = PICK(0x0a, 0x41, 0x7f, 0x7f, 0x83, 0x89, 0x93);
	if (!below(4))
		memset(cdb + PICK(4, 7, 10, 28), 0, 4);
	if (cdb[0] == 0x7f) {
		cdb[7] = PICK(0, 8, 23, 24, 24, 28);
		put_be(cdb + 8, 2, below(20));
	}
	return 36;
}

TEST(any_cdb)
{
	try_inputs(property_cdb, make_cdb, OUTCOMES(0, 1));
}

static size_t make_unmap(u8 *list)
{
	size_t len = 8 + 16 * below(6);

	for (size_t at = 8; at < len; at += 16) {
		put_be(list + at, 8, any_lba());
		put_be(list + at + 8, 4, PICK(0, 1, below(300), ~0u));
	}
	return len;
}

TEST(any_unmap_list)
{
	try_inputs(property_unmap, make_unmap, OUTCOMES(0, 2));
}

/* The names differ in one byte, which may be their first or their last. */
static void make_disk(u8 *disk, u32 block_size)
{
	memset(disk, 0, 32);
	disk[0] = below(16) ? 0xe4 : PICK(0xe0, 0xea);
	put_be(disk + 4, 5, 0x0103001060);
	disk[PICK(4, 8, 8, 23, 23, 27)] ^= below(2);
	put_be(disk + 29, 3, below(3) ? block_size : PICK(0, 512, 520, 4096));
}

static void make_segment(u8 *segment, u32 disks)
{
	segment[0] = below(32) ? 0x02 : PICK(0x00, 0x0a, 0x0d);
	segment[1] = below(16) ? PICK(0, 2) : PICK(1, 3);
	put_be(segment + 2, 2, 24);
	put_be(segment + 4, 2, below(disks));
	put_be(segment + 6, 2, below(32) ? below(disks) : PICK(disks, 0xffff));
	put_be(segment + 10, 2, PICK(0, 1, below(300), 0xffff));
	put_be(segment + 20, 8, any_lba());
}

static size_t make_copy(u8 *list)
{
	u32 disks = PICK(1, 2, 2, 3, 5),
	    segments = PICK(0, 1, 1, 2, 3, 8, 32, 33);
	u32 block_size = PICK(0, 512, 4096);
	u8 *at = list + 16;

	put_be(list + 8, 4, 28 * segments);
	put_be(list + 12, 4, 0);
	for (u32 i = 0; i < disks; i++, at += 32)
		make_disk(at, block_size);
	at -= below(32) ? 0 : 4;
	put_be(list + 2, 2, at - list - 16);
	for (u32 i = 0; i < segments; i++, at += 28)
		make_segment(at, disks);
	return at - list;
}

TEST(any_copy_list_for_lio)
{
	try_inputs(property_lio_copy, make_copy, OUTCOMES(0, 7));
}

static size_t make_backend_copy(u8 *bytes)
{
	return 1 + make_copy(bytes + 1);
}

TEST(any_copy_list_for_a_backend)
{
	try_inputs(property_backend_copy, make_backend_copy, OUTCOMES(0, 2));
}
