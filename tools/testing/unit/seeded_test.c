// SPDX-License-Identifier: GPL-2.0
/* The properties of SRP's messages and of names, on seeded inputs. */

#include "layout.h"
#include "properties.h"
#include "seeded.h"
#include "wire/wire.h"
#include "wire/wire_mad.h"

static size_t make_login(u8 *bytes)
{
	struct login_layout is = login_layout(bytes[0] & 1);
	u8 *login = bytes + 3;

	put_be(bytes + 1, 2, 8276);
	login[is.opcode] = 0;
	login[is.flags] = PICK(0, 1, 0x80, 0x81);
	put_be(login + is.iu_len, 4, PICK(63, 64, 80, 580, 8276, 8277));
	put_be(login + is.formats, 2, PICK(0, 2, 4, 6));
	put_be(login + is.imm_offset, 2, PICK(0, 48, 52, 68, 78, 80, 580));
	return 3 + is.size;
}

TEST(any_login)
{
	try_inputs(property_login, make_login,
		   OUTCOMES(SRPT_WIRE_OK, SRPT_WIRE_LOGIN_FORMAT));
}

static u64 make_descriptors(u8 *desc, size_t count)
{
	u64 total = 0;

	for (; count--; desc += DESC_SIZE) {
		u64 len = PICK(0, 1, 512, 4096, 65536, 1u << 31, ~0u);

		if (!below(8))
			put_be(desc, 8, below(3) - 1ull - len);
		put_be(desc + DESC_LEN, 4, len);
		total += len;
	}
	return total;
}

static size_t make_table(u8 *bytes)
{
	size_t count = below(16);

	make_descriptors(bytes + 1, count);
	return 1 + count * DESC_SIZE;
}

TEST(any_table)
{
	try_inputs(property_table, make_table,
		   1 << SRPT_WIRE_OK | 1 << SRPT_WIRE_DESC_WRAPS);
}

static size_t make_indirect(u8 *at, size_t included)
{
	size_t count = PICK(included, included, included + 1, 16384, 16385);

	make_descriptors(at, 1);
	put_be(at + DESC_LEN, 4, count * DESC_SIZE);
	put_be(at + INDIRECT_TOTAL, 4,
	       make_descriptors(at + INDIRECT_LIST, included));
	return INDIRECT_LIST + included * DESC_SIZE;
}

static size_t make_cmd(u8 *iu, size_t imm_offset)
{
	size_t extra = PICK(0, 0, 4, 16), end = CMD_SIZE + extra;
	size_t count = below(5);

	iu[CMD_FORMAT] = PICK(0x00, 0x01, 0x10, 0x02, 0x20, 0x30);
	iu[iu[CMD_FORMAT] > 0x0f ? CMD_OUT_COUNT : CMD_IN_COUNT] = count;
	iu[CMD_ATTR] = PICK(0, 1, 2, 4);
	iu[CMD_ADD_CDB] = extra;
	iu[CMD_CDB] = PICK(0x00, 0x12, 0x28, 0x2a, 0x7f, 0x89);
	iu[CMD_CDB + 7] = 8 + extra;
	switch (iu[CMD_FORMAT] % 15) {
	case 1:
		make_descriptors(iu + end, 1);
		return end + DESC_SIZE;
	case 2:
		return end + make_indirect(iu + end, count);
	case 3:
		put_be(iu + end, 4, count);
		return imm_offset + count;
	default:
		return end;
	}
}

static size_t make_iu(u8 *bytes)
{
	size_t imm_offset = PICK(0, 52, 64, 68, 80);
	u8 *iu = bytes + 7;

	put_be(bytes, 2, PICK(64, 80, 580, 8276));
	bytes[2] = imm_offset / 4;
	put_be(bytes + 3, 4, PICK(4096, 65535, 1 << 25, ~0u));
	iu[0] = below(4) ? 0x02 : PICK(0x01, 0x03, 0x41);
	if (iu[0] == 0x02)
		return 7 + make_cmd(iu, imm_offset);
	return 7 + (iu[0] == 0x01 ? CMD_SIZE : IU_MIN);
}

TEST(any_iu)
{
	try_inputs(property_iu, make_iu,
		   1 << SRPT_WIRE_OK |
			   OUTCOMES(SRPT_WIRE_IU_SHORT, SRPT_WIRE_DATA_LIMIT));
}

static size_t make_response(u8 *bytes)
{
	bytes[0] = PICK(0, 40, 216, bytes[0]);
	bytes[16] = PICK(0, 2, bytes[16]);
	if (below(2))
		put_be(bytes + 18, 4, 0);
	return 22 + PICK(0, 7, 8, 18, SRPT_MAX_SENSE_LEN);
}

/* The outcome is the highest flag of the response. */
TEST(any_response)
{
	try_inputs(property_response, make_response, OUTCOMES(0, 6));
}

static size_t make_mad(u8 *bytes)
{
	u8 *mad = bytes + 9;

	put_be(mad, 4, 0x01060100 | (below(2) ? 1 : below(9)));
	put_be(mad + MAD_ATTRIBUTE, 2, PICK(0x01, 0x10, 0x11, 0x12, 0x20));
	put_be(mad + MAD_MODIFIER, 4,
	       PICK(0, 1, 2, 0x10000, 0x10300, 0x10400, 0x10101, 0x20000));
	return 9 + SRPT_MAD_LEN;
}

TEST(any_datagram)
{
	try_inputs(property_mad, make_mad, OUTCOMES(0, 2));
}

static size_t make_name(u8 *bytes)
{
	/* x stands for a hexadecimal digit, d for a decimal one. */
	static const char *const shapes[] = {
		"0Xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
		"ib.00000000000000000000ffffxxxxxxxx",
		"xxxx:xxxx:xxxx:xxxx:xxxx:xxxx:xxxx:xxxx",
		"xxxx:xxxx:xxxx:xxxx\n",
		"xx:xx:xx:xx:xx:xx:xx:xx",
		" 0Xxxxxxxxxxxxxxxxx",
		"xxxxx",
		"fe80::xxx:xx:x:xxxx",
		"x:x:x:x:x:x:x::",
		"x:x:x:x::x:x:x:x",
		"::x",
		"2dd.1dd.dd.d",
		"::ffff:d.d.d.d",
		"0dd.00dd.d.d",
		"d.d.d.d:d",
		"0xxxx::x",
		"x::d.d.d.d",
	};
	const char *shape = shapes[below(ARRAY_SIZE(shapes))];
	size_t len;

	for (len = 0; shape[len]; len++) {
		if (shape[len] == 'x')
			bytes[len] = "0123456789abcdefABCDEF"[below(22)];
		else
			bytes[len] = shape[len] == 'd' ? '0' + below(10) :
							 shape[len];
	}
	return len;
}

static size_t make_acl_name(u8 *bytes)
{
	return 1 + make_name(bytes + 1);
}

TEST(any_guid)
{
	try_inputs(property_guid, make_name, OUTCOMES(0, 1));
}

TEST(any_target_name)
{
	try_inputs(property_target_name, make_name, OUTCOMES(0, 2));
}

TEST(any_acl_name)
{
	try_inputs(property_acl_name, make_acl_name, OUTCOMES(0, 3));
}
