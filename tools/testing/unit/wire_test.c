// SPDX-License-Identifier: GPL-2.0
/* What real initiators send, and the exact reason given for each fault. */

#include "layout.h"
#include "unit.h"
#include "wire/wire.h"

#define TABLE (CMD_SIZE + DESC_LEN)
#define TOTAL (CMD_SIZE + INDIRECT_TOTAL)
#define LIST (CMD_SIZE + INDIRECT_LIST)

static const struct srpt_terms terms = { 128, 8276, 256, 80, 1 << 25 };
static u8 iu[8280] __aligned(8);
static struct srpt_request req;

static enum srpt_wire_error parse(size_t len)
{
	return srpt_parse_iu(iu, len, &terms, &req);
}

static void start_command(u8 opcode, u8 format)
{
	memset(iu, 0, sizeof(iu));
	iu[0] = 0x02;
	iu[CMD_FORMAT] = format;
	iu[CMD_CDB] = opcode;
}

/* A read of two pages, with both descriptors in the IU. Returns its length. */
static size_t start_indirect(void)
{
	start_command(0x28, 0x02);
	iu[CMD_IN_COUNT] = 2;
	put_be(iu + TABLE, 4, 2 * DESC_SIZE);
	put_be(iu + TOTAL, 4, 8192);
	put_be(iu + LIST + DESC_LEN, 4, 4096);
	put_be(iu + LIST + DESC_SIZE + DESC_LEN, 4, 4096);
	return LIST + 2 * DESC_SIZE;
}

TEST(linux_login_through_the_rdma_cm)
{
	u8 login[56] = { [9] = 6, 0x81, [14] = 0x20, 0x54, [49] = 80 };
	struct srpt_login_req got;

	CHECK(!srpt_parse_login(login, sizeof(login), true, 8276, &got));
	CHECK(got.iu_len == 8276 && got.imm_offset == 80 && got.multichannel);
	CHECK(srpt_parse_login(login, sizeof(login), true, 8275, &got) ==
	      SRPT_WIRE_LOGIN_IU_LEN);
	CHECK(srpt_parse_login(login, sizeof(login), false, 8276, &got) ==
	      SRPT_WIRE_LOGIN_SHORT);
}

TEST(each_fault_of_a_login_is_named)
{
	static const struct {
		int offset;
		u8 value;
		enum srpt_wire_error error;
	} cases[] = {
		{ 19, 64, SRPT_WIRE_OK },
		{ 19, 63, SRPT_WIRE_LOGIN_IU_LEN },
		{ 16, 0x80, SRPT_WIRE_LOGIN_IU_LEN },
		{ 0, 0x02, SRPT_WIRE_LOGIN_OPCODE },
		{ 26, 0x02, SRPT_WIRE_LOGIN_ACTION },
		{ 25, 0x0a, SRPT_WIRE_LOGIN_FORMAT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u8 login[92] = { [19] = 80, [25] = 2, [47] = 7 };
		struct srpt_login_req got;

		login[cases[i].offset] = cases[i].value;
		CHECK(srpt_parse_login(login, sizeof(login), false, 8276,
				       &got) == cases[i].error);
		/* The refusal that is logged names the peer. */
		CHECK(got.initiator_id[15] == 7);
	}
}

TEST(each_fault_of_a_command_is_named)
{
	static const struct {
		int offset;
		u8 value;
		enum srpt_wire_error error;
	} cases[] = {
		{ CMD_ATTR, 2, SRPT_WIRE_OK },
		{ 0, 0xc1, SRPT_WIRE_IU_OPCODE },
		{ CMD_ADD_CDB, 0xfc, SRPT_WIRE_CDB_LEN },
		{ CMD_ATTR, 3, SRPT_WIRE_TASK_ATTR },
		{ CMD_FORMAT, 0x12, SRPT_WIRE_BIDIRECTIONAL },
		{ CMD_FORMAT, 0x04, SRPT_WIRE_FORMAT },
		{ CMD_FORMAT, 0x03, SRPT_WIRE_IMMEDIATE },
		{ CMD_CDB, 0x2a, SRPT_WIRE_DIRECTION },
		{ CMD_IN_COUNT, 3, SRPT_WIRE_DESC_SHORT },
		{ TABLE + 3, 16, SRPT_WIRE_DESC_COUNT },
		{ TABLE + 3, 33, SRPT_WIRE_DESC_COUNT },
		{ TABLE, 1, SRPT_WIRE_DESC_LIMIT },
		{ TOTAL + 3, 1, SRPT_WIRE_DESC_TOTAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t len = start_indirect();

		iu[cases[i].offset] = cases[i].value;
		CHECK(parse(len) == cases[i].error);
	}
}

TEST(iu_length_limits)
{
	start_command(0x00, 0x00);
	CHECK(parse(47) == SRPT_WIRE_IU_SHORT);
	CHECK(!parse(48) && !parse(8276));
	CHECK(parse(8277) == SRPT_WIRE_IU_LONG);
}

TEST(data_length_limit)
{
	start_command(0x2a, 0x10);
	put_be(iu + CMD_SIZE + DESC_LEN, 4, 1 << 25);
	CHECK(!parse(64) && req.data.len == 1 << 25);
	put_be(iu + CMD_SIZE + DESC_LEN, 4, (1 << 25) + 1);
	CHECK(parse(64) == SRPT_WIRE_DATA_LIMIT);
}

TEST(descriptor_limit)
{
	size_t len = start_indirect();

	put_be(iu + TABLE, 4, 16384 * DESC_SIZE);
	CHECK(!parse(len) && req.data.desc_count == 16384);
	CHECK(!req.data.descs && req.data.table.len == 16384 * DESC_SIZE);
	put_be(iu + TABLE, 4, 16385 * DESC_SIZE);
	CHECK(parse(len) == SRPT_WIRE_DESC_LIMIT);
}

TEST(lengths_do_not_add_up_modulo_32_bits)
{
	size_t len = start_indirect();

	put_be(iu + LIST + DESC_LEN, 4, 0xfffff000);
	put_be(iu + LIST + DESC_SIZE + DESC_LEN, 4, 0x3000);
	CHECK(parse(len) == SRPT_WIRE_DESC_TOTAL);
}

TEST(a_buffer_may_end_at_the_top_of_memory)
{
	size_t len = start_indirect();

	put_be(iu + LIST, 8, -4096ull);
	CHECK(!parse(len));
	put_be(iu + LIST, 8, -4095ull);
	CHECK(parse(len) == SRPT_WIRE_DESC_WRAPS);
}

TEST(immediate_data_stays_in_the_iu)
{
	start_command(0x2a, 0x30);
	put_be(iu + CMD_SIZE, 4, 8192);
	CHECK(!parse(80 + 8192) && req.data.immediate == iu + 80);
	CHECK(parse(80 + 8191) == SRPT_WIRE_IMMEDIATE);
}

TEST(luns_above_255)
{
	start_command(0x00, 0x00);
	put_be(iu + IU_LUN, 2, 300);
	CHECK(!parse(48) && req.lun == 300);
}

TEST(commands_that_move_the_medium_have_a_direction)
{
	static const u8 reads[] = { 0x08, 0x28, 0xa8, 0x88 };
	static const u8 writes[] = { 0x0a, 0x2a, 0xaa, 0x8a, 0x2e,
				     0x8e, 0x41, 0x93, 0x89, 0x9c };
	u8 cdb[32] = {};

	for (size_t i = 0; i < sizeof(reads); i++) {
		cdb[0] = reads[i];
		CHECK(srpt_cdb_direction(cdb) == SRPT_DATA_IN);
	}
	for (size_t i = 0; i < sizeof(writes); i++) {
		cdb[0] = writes[i];
		CHECK(srpt_cdb_direction(cdb) == SRPT_DATA_OUT);
	}
	cdb[0] = 0x7f;
	CHECK(srpt_cdb_direction(cdb) == SRPT_NO_DATA);
	cdb[9] = 0x0d;
	CHECK(srpt_cdb_direction(cdb) == SRPT_DATA_OUT);
}

TEST(sense_data_is_cut_to_its_own_length_and_to_the_iu)
{
	u8 sense[SRPT_MAX_SENSE_LEN] = { 0x70, [7] = 10 };
	struct srpt_result result = { 2, false, 0, sizeof(sense), sense };

	req.opcode = 0x02;
	CHECK(srpt_build_rsp((void *)iu, 256, &req, &result, 1) == 36 + 18);
	sense[7] = 88;
	CHECK(srpt_build_rsp((void *)iu, 80, &req, &result, 1) == 80);
	CHECK(get_be(iu + RSP_SENSE_LEN, 4) == 80 - 36);
}
