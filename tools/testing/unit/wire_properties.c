// SPDX-License-Identifier: GPL-2.0
/*
 * wire.c against a model that reads the bytes by offset. The two must agree
 * both ways: nothing malformed is accepted, and nothing well formed is refused.
 */

#include "layout.h"
#include "properties.h"
#include "wire/wire.h"

/* The least alignment that srpt_parse_iu() is promised. */
#define IU_ALIGNMENT 4

static bool login_is_valid(const u8 *at, struct login_layout is, u32 max_iu_len)
{
	u32 iu_len = get_be(at + is.iu_len, 4);

	return at[is.opcode] == 0 && !(at[is.flags] & 2) && iu_len >= 64 &&
	       iu_len <= max_iu_len && !(get_be(at + is.formats, 2) & ~6);
}

static void check_login_fields(const u8 *at, struct login_layout is,
			       const struct srpt_login_req *req)
{
	u32 offset = get_be(at + is.imm_offset, 2);
	bool usable = at[is.flags] & 0x80 && offset % 4 == 0 &&
		      offset >= CMD_SIZE + 4 && offset < req->iu_len;

	CHECK(!memcmp(&req->tag, at + is.tag, 8));
	CHECK(req->iu_len == get_be(at + is.iu_len, 4));
	CHECK(req->imm_offset == (usable ? offset : 0));
	CHECK(req->multichannel == (at[is.flags] & 1));
	CHECK(!memcmp(req->initiator_id, at + is.ids, 16));
	CHECK(!memcmp(req->target_id, at + is.ids + 16, 16));
}

/* Every byte is compared, so none can come from the buffer's last user. */
static void check_login_answers(const struct srpt_login_req *req)
{
	struct srpt_terms terms = { 128, req->iu_len, 132, req->imm_offset };
	u8 rsp[52] = { 0xc0, [7] = 128, [23] = 132, [25] = 6 };
	u8 rej[32] = { 0xc2, [5] = 1, [7] = 6, [25] = 6 };
	void *built = filled(sizeof(rsp), 0xa5);

	memcpy(rsp + IU_TAG, &req->tag, 8);
	put_be(rsp + 16, 4, req->iu_len);
	rsp[26] = req->multichannel | (req->imm_offset ? 0x80 : 0);
	srpt_build_login_rsp(built, req->tag, &terms, req->multichannel);
	CHECK(!memcmp(built, rsp, sizeof(rsp)));
	free(built);

	built = filled(sizeof(rej), 0xa5);
	memcpy(rej + IU_TAG, &req->tag, 8);
	srpt_build_login_rej(built, req->tag, 0x10006);
	CHECK(!memcmp(built, rej, sizeof(rej)));
	free(built);
}

int property_login(struct input in)
{
	bool compact = draw(&in, 1) & 1;
	u32 max_iu_len = draw(&in, 2);
	struct login_layout is = login_layout(compact);
	u8 *login = duplicate(in.at, in.len);
	struct srpt_login_req req;
	enum srpt_wire_error error;

	error = srpt_parse_login(login, in.len, compact, max_iu_len, &req);
	CHECK(*srpt_wire_strerror(error));
	CHECK((error == SRPT_WIRE_LOGIN_SHORT) == (in.len < (size_t)is.size));
	if (error != SRPT_WIRE_LOGIN_SHORT) {
		CHECK(!error == login_is_valid(login, is, max_iu_len));
		check_login_fields(login, is, &req);
	}
	check_login_answers(&req);
	free(login);
	return error;
}

static bool descriptor_wraps(const u8 *desc)
{
	unsigned __int128 end = get_be(desc, 8);

	return end + get_be(desc + DESC_LEN, 4) > (unsigned __int128)1 << 64;
}

/* Returns -1 if any descriptor wraps. */
static long long table_total(const u8 *descs, size_t count)
{
	long long total = 0;

	for (; count--; descs += DESC_SIZE) {
		if (descriptor_wraps(descs))
			return -1;
		total += get_be(descs + DESC_LEN, 4);
	}
	return total;
}

static void check_extent(struct srpt_extent extent, const u8 *desc)
{
	CHECK(extent.va == get_be(desc, 8));
	CHECK(extent.key == get_be(desc + DESC_KEY, 4));
	CHECK(extent.len == get_be(desc + DESC_LEN, 4));
}

/* A table that was fetched by RDMA is checked in pieces, of any size. */
int property_table(struct input in)
{
	u32 first = draw(&in, 1), count = in.len / DESC_SIZE;
	u8 *descs = duplicate(in.at, (size_t)count * DESC_SIZE);
	enum srpt_wire_error error;
	u64 total = 0;

	first %= count + 1;
	error = srpt_sum_descriptors(descs, first, &total);
	if (!error)
		error = srpt_sum_descriptors(descs + first * DESC_SIZE,
					     count - first, &total);
	CHECK(table_total(descs, count) == (error ? -1 : (long long)total));
	for (u32 i = 0; i < count; i++)
		check_extent(srpt_read_descriptor(descs, i),
			     descs + i * DESC_SIZE);
	free(descs);
	return error;
}

static bool model_indirect(const u8 *at, size_t space, size_t included,
			   struct srpt_data *data)
{
	u32 table_len;

	if (space < INDIRECT_LIST + included * DESC_SIZE)
		return false;
	table_len = get_be(at + DESC_LEN, 4);
	data->len = get_be(at + INDIRECT_TOTAL, 4);
	data->desc_count = table_len / DESC_SIZE;
	if (table_len == included * DESC_SIZE) {
		data->descs = at + INDIRECT_LIST;
		return table_total(data->descs, included) == data->len;
	}
	data->table = (struct srpt_extent){ get_be(at, 8),
					    get_be(at + DESC_KEY, 4),
					    table_len };
	return table_len % DESC_SIZE == 0 && included < data->desc_count &&
	       data->desc_count <= 16384 && !descriptor_wraps(at);
}

static bool model_data(const u8 *iu, size_t len, size_t at, size_t imm_offset,
		       struct srpt_data *data)
{
	bool out = iu[CMD_FORMAT] > 0x0f;

	if (iu[CMD_FORMAT])
		data->dir = out ? SRPT_DATA_OUT : SRPT_DATA_IN;
	switch (iu[CMD_FORMAT]) {
	case 0x00:
		return true;
	case 0x01:
	case 0x10:
		if (len < at + DESC_SIZE)
			return false;
		data->descs = iu + at;
		data->desc_count = 1;
		data->len = get_be(iu + at + DESC_LEN, 4);
		return !descriptor_wraps(iu + at);
	case 0x02:
	case 0x20:
		return model_indirect(iu + at, len - at,
				      iu[out ? CMD_OUT_COUNT : CMD_IN_COUNT],
				      data);
	case 0x30:
		if (at + 4 > imm_offset || imm_offset > len)
			return false;
		data->len = get_be(iu + at, 4);
		data->immediate = iu + imm_offset;
		return imm_offset + data->len <= len;
	default:
		return false;
	}
}

static bool model_cmd(const u8 *iu, size_t len, const struct srpt_terms *terms,
		      struct srpt_data *data)
{
	size_t cdb_end = CMD_SIZE + 4 * (iu[CMD_ADD_CDB] >> 2);
	const u8 *cdb = iu + CMD_CDB;
	enum srpt_direction wanted = srpt_cdb_direction(cdb);
	u8 attr = iu[CMD_ATTR] & 7;

	if (cdb_end > len || attr == 3 || attr > 4 ||
	    (cdb[0] == 0x7f && CMD_CDB + 8u + cdb[7] > cdb_end))
		return false;
	return model_data(iu, len, cdb_end, terms->imm_offset, data) &&
	       data->len <= terms->max_data_len &&
	       (!wanted || !data->dir || wanted == data->dir);
}

static void check_cmd(const u8 *iu, size_t len, const struct srpt_terms *terms,
		      const struct srpt_request *req, bool accepted)
{
	struct srpt_data want = {};

	CHECK(accepted == model_cmd(iu, len, terms, &want));
	if (!accepted)
		want = (struct srpt_data){};
	CHECK(req->cdb == iu + CMD_CDB);
	CHECK(req->task_attr == (iu[CMD_ATTR] & 7));
	CHECK(req->data.dir == want.dir && req->data.len == want.len);
	CHECK(req->data.desc_count == want.desc_count);
	CHECK(req->data.descs == want.descs);
	CHECK(req->data.immediate == want.immediate);
	CHECK(!memcmp(&req->data.table, &want.table, sizeof(want.table)));
}

static bool is_answerable(const u8 *iu, size_t len, u32 max_len)
{
	if (len < IU_MIN || len > max_len)
		return false;
	if (iu[0] == 0x01 || iu[0] == 0x02)
		return len >= CMD_SIZE;
	return iu[0] == 0x03 || iu[0] == 0x41;
}

static void check_request(const u8 *iu, const struct srpt_request *req)
{
	CHECK(req->opcode == iu[0] && req->sol_not == iu[IU_SOL_NOT]);
	CHECK(!memcmp(&req->tag, iu + IU_TAG, 8));
	if (iu[0] > 0x02)
		return;
	for (int level = 0; level < 4; level++)
		CHECK((u16)(req->lun >> 16 * level) ==
		      get_be(iu + IU_LUN + 2 * level, 2));
	if (iu[0] != 0x01)
		return;
	CHECK(req->function == iu[TMF_FUNCTION]);
	CHECK(!memcmp(&req->task_tag, iu + TMF_TASK_TAG, 8));
}

int property_iu(struct input in)
{
	struct srpt_terms terms = {};
	struct srpt_request req;
	enum srpt_wire_error error;
	u8 *block, *iu;

	terms.iu_len = draw(&in, 2);
	terms.imm_offset = draw(&in, 1) * 4;
	terms.max_data_len = draw(&in, 4);
	block = filled(IU_ALIGNMENT + in.len, 0);
	iu = memcpy(block + IU_ALIGNMENT, in.at, in.len);

	error = srpt_parse_iu(iu, in.len, &terms, &req);
	CHECK(*srpt_wire_strerror(error));
	CHECK(srpt_wire_answerable(error) ==
	      is_answerable(iu, in.len, terms.iu_len));
	if (srpt_wire_answerable(error)) {
		check_request(iu, &req);
		if (req.opcode == 0x02)
			check_cmd(iu, in.len, &terms, &req, !error);
		else
			CHECK(!error && !req.data.dir);
	}
	free(block);
	return error;
}

static size_t model_status(u8 *rsp, size_t space, bool out,
			   const struct srpt_result *result)
{
	size_t len = result->sense_len;

	rsp[RSP_STATUS] = result->status;
	put_be(rsp + (out ? RSP_OUT_RESIDUAL : RSP_IN_RESIDUAL), 4,
	       result->residual);
	if (result->residual)
		rsp[RSP_FLAGS] = (out ? 0x04 : 0x10) << !result->overflow;
	if (len)
		rsp[RSP_FLAGS] |= 0x02;
	if (len > 7 && len > 8u + result->sense[7])
		len = 8 + result->sense[7];
	if (RSP_SIZE + len > space)
		len = space - RSP_SIZE;
	put_be(rsp + RSP_SENSE_LEN, 4, len);
	memcpy(rsp + RSP_SIZE, result->sense, len);
	return RSP_SIZE + len;
}

static size_t model_rsp(u8 *rsp, size_t space, const struct srpt_request *req,
			const struct srpt_result *result, u32 credits)
{
	rsp[0] = 0xc1;
	rsp[IU_SOL_NOT] = req->sol_not >> (result->status ? 2 : 1) & 1;
	put_be(rsp + IU_DELTA, 4, credits);
	memcpy(rsp + IU_TAG, &req->tag, 8);
	if (req->opcode != 0x01)
		return model_status(rsp, space, req->data.dir == SRPT_DATA_OUT,
				    result);
	rsp[RSP_FLAGS] = 0x01;
	put_be(rsp + RSP_DATA_LEN, 4, 4);
	put_be(rsp + RSP_SIZE, 4, result->status);
	return RSP_SIZE + 4;
}

static void check_cred_req(u32 credits)
{
	u8 want[16] = { 0x81 };
	void *built = filled(sizeof(want), 0xa5);

	put_be(want + IU_DELTA, 4, credits);
	CHECK(srpt_build_cred_req(built, credits) == sizeof(want));
	CHECK(!memcmp(built, want, sizeof(want)));
	free(built);
}

/* Sense data is outside bytes too: a pass-through backend supplies it. */
int property_response(struct input in)
{
	size_t space = 40 + draw(&in, 1), len;
	u8 *built = filled(space, 0xa5), *want = filled(space, 0);
	u32 credits = draw(&in, 4);
	struct srpt_result result = {};
	struct srpt_request req = {};
	int flags;

	req.opcode = 1 + draw(&in, 1) % 2;
	req.sol_not = draw(&in, 1);
	req.tag = draw(&in, 8);
	req.data.dir = draw(&in, 1) % 3;
	result.status = draw(&in, 1);
	result.overflow = draw(&in, 1) & 1;
	result.residual = draw(&in, 4);
	result.sense_len = min_t(size_t, in.len, SRPT_MAX_SENSE_LEN);
	result.sense = duplicate(in.at, result.sense_len);

	len = srpt_build_rsp((void *)built, space, &req, &result, credits);
	CHECK(len == model_rsp(want, space, &req, &result, credits));
	CHECK(len <= SRPT_MAX_RSP_LEN && !memcmp(built, want, len));
	check_cred_req(credits);

	flags = want[RSP_FLAGS];
	free((void *)result.sense);
	free(built);
	free(want);
	return flags ? 32 - __builtin_clz(flags) : 0;
}
