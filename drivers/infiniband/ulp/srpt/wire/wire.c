// SPDX-License-Identifier: GPL-2.0
/*
 * Parses and builds SRP's logins and information units (IUs), the messages that
 * an initiator and a target exchange. Every length, count and offset that an
 * initiator sends is checked here. Nothing here has any state.
 *
 * An IU is received wherever that aligns its immediate data, and so is itself
 * aligned to four bytes only. Structures with 64-bit fields are therefore
 * copied out of it before they are read.
 */

#include <linux/kernel.h>
#include <linux/string.h>
#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>

#include "wire/wire.h"

#define BUFFER_FORMATS (SRP_BUF_FORMAT_DIRECT | SRP_BUF_FORMAT_INDIRECT)
#define MULTICHANNEL_ACTION 0x03
#define TASK_ATTR_MASK 0x07
#define ADD_CDB_LEN_MASK 0xfc
#define NOTIFY_ON_SUCCESS 0x02
#define NOTIFY_ON_FAILURE 0x04
#define TMF_RSP_DATA_LEN 4
#define SENSE_HEADER_LEN 8
#define CDB_FIELD_LEN 16
/* An IU may be too loosely aligned for a struct srp_cmd, but a byte can't be. */
#define CMD_BYTE(iu, field) ((iu)[offsetof(struct srp_cmd, field)])

static const char *const error_texts[] = {
	[SRPT_WIRE_OK] = "no error",
	[SRPT_WIRE_LOGIN_SHORT] = "the login request is too short",
	[SRPT_WIRE_LOGIN_OPCODE] = "the opcode is not SRP_LOGIN_REQ",
	[SRPT_WIRE_LOGIN_ACTION] = "the multi-channel action is reserved",
	[SRPT_WIRE_LOGIN_IU_LEN] = "the IU length is out of range",
	[SRPT_WIRE_LOGIN_FORMAT] = "an unknown buffer format is required",
	[SRPT_WIRE_IU_SHORT] = "an IU is shorter than its header",
	[SRPT_WIRE_IU_LONG] = "an IU is longer than agreed at login",
	[SRPT_WIRE_IU_OPCODE] = "an IU has an unknown opcode",
	[SRPT_WIRE_CDB_LEN] = "the CDB length exceeds the IU",
	[SRPT_WIRE_TASK_ATTR] = "the task attribute is reserved",
	[SRPT_WIRE_BIDIRECTIONAL] = "the command is bidirectional",
	[SRPT_WIRE_DIRECTION] = "the data direction contradicts the CDB",
	[SRPT_WIRE_FORMAT] = "the descriptor format is unknown",
	[SRPT_WIRE_DESC_SHORT] = "the descriptors run past the end of the IU",
	[SRPT_WIRE_DESC_COUNT] = "the descriptor count and table length differ",
	[SRPT_WIRE_DESC_LIMIT] = "the table has too many descriptors",
	[SRPT_WIRE_DESC_WRAPS] = "a descriptor's address range wraps",
	[SRPT_WIRE_DESC_TOTAL] = "the descriptors don't add up to the length",
	[SRPT_WIRE_IMMEDIATE] = "the immediate data is not as agreed at login",
	[SRPT_WIRE_DATA_LIMIT] = "the data length exceeds max_io_size",
};

/**
 * srpt_wire_strerror() - Describe a parsing error for the log
 * @error: the error
 *
 * Context: Any context.
 * Return: a constant phrase, with no capital or full stop.
 */
const char *srpt_wire_strerror(enum srpt_wire_error error)
{
	return error_texts[error];
}

/*
 * The RDMA CM's private data is too small for struct srp_login_req, so a login
 * arrives there in a compact form, without the reserved bytes.
 */
static void expand_login(const void *buf, struct srp_login_req *login)
{
	struct srp_login_req_rdma compact;

	memcpy(&compact, buf, sizeof(compact));
	login->opcode = compact.opcode;
	login->tag = compact.tag;
	login->req_it_iu_len = compact.req_it_iu_len;
	login->req_buf_fmt = compact.req_buf_fmt;
	login->req_flags = compact.req_flags;
	login->imm_data_offset = compact.imm_data_offset;
	memcpy(login->initiator_port_id, compact.initiator_port_id,
	       SRPT_ID_LEN);
	memcpy(login->target_port_id, compact.target_port_id, SRPT_ID_LEN);
}

/* Immediate data is optional, so an unusable offset merely turns it off. */
static u32 usable_imm_offset(const struct srp_login_req *login)
{
	u32 offset = be16_to_cpu(login->imm_data_offset);

	if (!(login->req_flags & SRP_IMMED_REQUESTED) || offset % 4 ||
	    offset < sizeof(struct srp_cmd) + sizeof(struct srp_imm_buf) ||
	    offset >= be32_to_cpu(login->req_it_iu_len))
		return 0;
	return offset;
}

/**
 * srpt_parse_login() - Check and decode an SRP_LOGIN_REQ
 * @buf: the private data of the connection request, at any alignment
 * @len: the number of bytes in @buf
 * @compact: whether @buf has the RDMA CM's form, struct srp_login_req_rdma
 * @max_iu_len: the longest IU that the initiator may ask to send
 * @req: receives the login
 *
 * @req is filled in even if the login is faulty, so that the refusal can name
 * the initiator. Only a login that is too short leaves it all zero.
 *
 * Context: Any context.
 * Return: SRPT_WIRE_OK, or one of the SRPT_WIRE_LOGIN_* errors.
 */
enum srpt_wire_error srpt_parse_login(const void *buf, size_t len, bool compact,
				      u32 max_iu_len,
				      struct srpt_login_req *req)
{
	struct srp_login_req login;

	memset(req, 0, sizeof(*req));
	if (len < (compact ? sizeof(struct srp_login_req_rdma) : sizeof(login)))
		return SRPT_WIRE_LOGIN_SHORT;
	if (compact)
		expand_login(buf, &login);
	else
		memcpy(&login, buf, sizeof(login));

	req->tag = login.tag;
	req->iu_len = be32_to_cpu(login.req_it_iu_len);
	req->imm_offset = usable_imm_offset(&login);
	req->multichannel = login.req_flags & SRP_MULTICHAN_MULTI;
	memcpy(req->initiator_id, login.initiator_port_id, SRPT_ID_LEN);
	memcpy(req->target_id, login.target_port_id, SRPT_ID_LEN);

	if (login.opcode != SRP_LOGIN_REQ)
		return SRPT_WIRE_LOGIN_OPCODE;
	if ((login.req_flags & MULTICHANNEL_ACTION) > SRP_MULTICHAN_MULTI)
		return SRPT_WIRE_LOGIN_ACTION;
	if (req->iu_len < SRPT_MIN_IU_LEN || req->iu_len > max_iu_len)
		return SRPT_WIRE_LOGIN_IU_LEN;
	if (be16_to_cpu(login.req_buf_fmt) & ~BUFFER_FORMATS)
		return SRPT_WIRE_LOGIN_FORMAT;
	return SRPT_WIRE_OK;
}

/**
 * srpt_build_login_rsp() - Build the SRP_LOGIN_RSP that accepts a login
 * @rsp: receives the response
 * @tag: the tag of the login request
 * @terms: what the target agrees to
 * @multichannel: what became of the initiator's other channels, as one of the
 *   SRP_LOGIN_RSP_MULTICHAN_* values
 *
 * Context: Any context.
 */
void srpt_build_login_rsp(struct srp_login_rsp *rsp, u64 tag,
			  const struct srpt_terms *terms, u8 multichannel)
{
	memset(rsp, 0, sizeof(*rsp));
	rsp->opcode = SRP_LOGIN_RSP;
	rsp->req_lim_delta = cpu_to_be32(terms->credits);
	rsp->tag = tag;
	rsp->max_it_iu_len = cpu_to_be32(terms->iu_len);
	rsp->max_ti_iu_len = cpu_to_be32(terms->rsp_len);
	rsp->buf_fmt = cpu_to_be16(BUFFER_FORMATS);
	rsp->rsp_flags = multichannel;
	if (terms->imm_offset)
		rsp->rsp_flags |= SRP_LOGIN_RSP_IMMED_SUPP;
}

/**
 * srpt_build_login_rej() - Build the SRP_LOGIN_REJ that refuses a login
 * @rej: receives the rejection
 * @tag: the tag of the login request
 * @reason: one of the SRP_LOGIN_REJ_* codes
 *
 * Context: Any context.
 */
void srpt_build_login_rej(struct srp_login_rej *rej, u64 tag, u32 reason)
{
	memset(rej, 0, sizeof(*rej));
	rej->opcode = SRP_LOGIN_REJ;
	rej->reason = cpu_to_be32(reason);
	rej->tag = tag;
	rej->buf_fmt = cpu_to_be16(BUFFER_FORMATS);
}

static bool wraps(struct srpt_extent extent)
{
	return extent.len && extent.va + (extent.len - 1) < extent.va;
}

/**
 * srpt_sum_descriptors() - Check descriptors and add up their lengths
 * @descs: an array of struct srp_direct_buf, at any alignment
 * @count: the number of descriptors
 * @total: is increased by their lengths, so that a table can be checked a piece
 *   at a time
 *
 * Context: Any context.
 * Return: SRPT_WIRE_OK, or SRPT_WIRE_DESC_WRAPS if a descriptor runs past the
 * end of the address space.
 */
enum srpt_wire_error srpt_sum_descriptors(const u8 *descs, u32 count,
					  u64 *total)
{
	u32 i;

	for (i = 0; i < count; i++) {
		struct srpt_extent extent = srpt_read_descriptor(descs, i);

		if (wraps(extent))
			return SRPT_WIRE_DESC_WRAPS;
		*total += extent.len;
	}
	return SRPT_WIRE_OK;
}

static enum srpt_wire_error parse_direct(const u8 *at, size_t space,
					 struct srpt_data *data)
{
	struct srpt_extent extent;

	if (space < sizeof(struct srp_direct_buf))
		return SRPT_WIRE_DESC_SHORT;
	extent = srpt_read_descriptor(at, 0);
	data->descs = at;
	data->desc_count = 1;
	data->len = extent.len;
	return wraps(extent) ? SRPT_WIRE_DESC_WRAPS : SRPT_WIRE_OK;
}

static enum srpt_wire_error parse_indirect(const u8 *at, size_t space,
					   u32 included, struct srpt_data *data)
{
	const struct srp_indirect_buf *head = (const void *)at;
	const size_t desc_len = sizeof(struct srp_direct_buf);
	struct srpt_extent table;
	u64 total = 0;

	if (space < sizeof(*head) + included * desc_len)
		return SRPT_WIRE_DESC_SHORT;
	table = srpt_read_descriptor(at, 0);
	data->len = be32_to_cpu(head->len);
	data->desc_count = table.len / desc_len;
	if (table.len % desc_len || included > data->desc_count)
		return SRPT_WIRE_DESC_COUNT;
	if (data->desc_count > SRPT_MAX_DESCRIPTORS)
		return SRPT_WIRE_DESC_LIMIT;

	if (included < data->desc_count) {
		data->table = table;
		return wraps(table) ? SRPT_WIRE_DESC_WRAPS : SRPT_WIRE_OK;
	}
	data->descs = at + sizeof(*head);
	if (srpt_sum_descriptors(data->descs, included, &total))
		return SRPT_WIRE_DESC_WRAPS;
	return total == data->len ? SRPT_WIRE_OK : SRPT_WIRE_DESC_TOTAL;
}

static enum srpt_wire_error parse_immediate(const u8 *iu, size_t len, size_t at,
					    u32 offset, struct srpt_data *data)
{
	const struct srp_imm_buf *head = (const void *)(iu + at);

	if (data->dir != SRPT_DATA_OUT || offset < at + sizeof(*head) ||
	    offset > len)
		return SRPT_WIRE_IMMEDIATE;
	data->len = be32_to_cpu(head->len);
	if (data->len > len - offset)
		return SRPT_WIRE_IMMEDIATE;
	data->immediate = iu + offset;
	return SRPT_WIRE_OK;
}

/* Reads a command's buffer descriptors, which start @at bytes into @iu. */
static enum srpt_wire_error parse_data(const u8 *iu, size_t len, size_t at,
				       u32 imm_offset, struct srpt_data *data)
{
	u8 out = CMD_BYTE(iu, buf_fmt) >> 4, in = CMD_BYTE(iu, buf_fmt) & 0x0f;
	u8 count = out ? CMD_BYTE(iu, data_out_desc_cnt) :
			 CMD_BYTE(iu, data_in_desc_cnt);

	if (out && in)
		return SRPT_WIRE_BIDIRECTIONAL;
	if (!out && !in)
		return SRPT_WIRE_OK;

	data->dir = out ? SRPT_DATA_OUT : SRPT_DATA_IN;
	switch (out | in) {
	case SRP_DATA_DESC_DIRECT:
		return parse_direct(iu + at, len - at, data);
	case SRP_DATA_DESC_INDIRECT:
		return parse_indirect(iu + at, len - at, count, data);
	case SRP_DATA_DESC_IMM:
		return parse_immediate(iu, len, at, imm_offset, data);
	default:
		return SRPT_WIRE_FORMAT;
	}
}

static const u8 cdb_directions[256] = {
	[READ_6] = SRPT_DATA_IN,
	[READ_10] = SRPT_DATA_IN,
	[READ_12] = SRPT_DATA_IN,
	[READ_16] = SRPT_DATA_IN,
	[WRITE_6] = SRPT_DATA_OUT,
	[WRITE_10] = SRPT_DATA_OUT,
	[WRITE_12] = SRPT_DATA_OUT,
	[WRITE_16] = SRPT_DATA_OUT,
	[WRITE_VERIFY] = SRPT_DATA_OUT,
	[WRITE_VERIFY_16] = SRPT_DATA_OUT,
	[WRITE_SAME] = SRPT_DATA_OUT,
	[WRITE_SAME_16] = SRPT_DATA_OUT,
	[SRPT_WRITE_ATOMIC_16] = SRPT_DATA_OUT,
	[COMPARE_AND_WRITE] = SRPT_DATA_OUT,
};

/**
 * srpt_cdb_direction() - Tell which way a command moves the medium's data
 * @cdb: the CDB, of at least 16 bytes
 *
 * A command whose buffer goes the other way is malformed. lio/quirks.c says why
 * it must never reach LIO.
 *
 * Context: Any context.
 * Return: SRPT_DATA_IN for a read and SRPT_DATA_OUT for a write. Any other
 * command gives SRPT_NO_DATA, even if it has a buffer.
 */
enum srpt_direction srpt_cdb_direction(const u8 *cdb)
{
	if (unlikely(cdb[0] == VARIABLE_LENGTH_CMD) && !cdb[8] &&
	    cdb[9] == WRITE_SAME_32)
		return SRPT_DATA_OUT;
	return cdb_directions[cdb[0]];
}

/*
 * Nearly every LUN has one level. The loop of scsilun_to_int() would cost those
 * 47 instructions more.
 */
static u64 read_lun(const u8 *lun)
{
	__be64 raw;
	u64 levels;

	memcpy(&raw, lun, sizeof(raw));
	levels = be64_to_cpu(raw);
	return levels << 16 ? scsilun_to_int((struct scsi_lun *)lun) :
			      levels >> 48;
}

static enum srpt_wire_error parse_cmd(const u8 *iu, size_t len,
				      const struct srpt_terms *terms,
				      struct srpt_request *req)
{
	enum srpt_wire_error error;
	enum srpt_direction wanted;
	size_t extra;

	extra = CMD_BYTE(iu, add_cdb_len) & ADD_CDB_LEN_MASK;
	req->lun = read_lun(iu + offsetof(struct srp_cmd, lun));
	req->task_attr = CMD_BYTE(iu, task_attr) & TASK_ATTR_MASK;
	req->cdb = iu + offsetof(struct srp_cmd, cdb);
	if (len < sizeof(struct srp_cmd) + extra ||
	    scsi_command_size(req->cdb) > CDB_FIELD_LEN + extra)
		return SRPT_WIRE_CDB_LEN;
	if (req->task_attr > SRPT_TASK_ORDERED &&
	    req->task_attr != SRPT_TASK_ACA)
		return SRPT_WIRE_TASK_ATTR;

	error = parse_data(iu, len, sizeof(struct srp_cmd) + extra,
			   terms->imm_offset, &req->data);
	if (error)
		return error;
	if (req->data.len > terms->max_data_len)
		return SRPT_WIRE_DATA_LIMIT;
	wanted = srpt_cdb_direction(req->cdb);
	if (wanted && req->data.dir && wanted != req->data.dir)
		return SRPT_WIRE_DIRECTION;
	return SRPT_WIRE_OK;
}

static void parse_tmf(const u8 *iu, struct srpt_request *req)
{
	req->lun = read_lun(iu + offsetof(struct srp_tsk_mgmt, lun));
	req->function = iu[offsetof(struct srp_tsk_mgmt, tsk_mgmt_func)];
	memcpy(&req->task_tag, iu + offsetof(struct srp_tsk_mgmt, task_tag),
	       sizeof(req->task_tag));
}

/**
 * srpt_parse_iu() - Check and decode an IU from an initiator
 * @iu: the IU, aligned to four bytes
 * @len: the number of bytes that were received
 * @terms: what the channel agreed to at login
 * @req: receives the request, which points into @iu and must not outlive it
 *
 * After an error, @req describes no data. srpt_wire_answerable() tells whether
 * it still has a tag to respond to.
 *
 * Context: Any context.
 * Return: SRPT_WIRE_OK, or the first fault that was found.
 */
enum srpt_wire_error srpt_parse_iu(const void *iu, size_t len,
				   const struct srpt_terms *terms,
				   struct srpt_request *req)
{
	const size_t tag_at = offsetof(struct srp_cmd, tag);
	enum srpt_wire_error error;
	const u8 *bytes = iu;

	/* Each half is small enough to be cleared without a loop. */
	memset(req, 0, offsetof(typeof(*req), data));
	memset(&req->data, 0, sizeof(req->data));
	if (len < tag_at + sizeof(req->tag))
		return SRPT_WIRE_IU_SHORT;
	if (len > terms->iu_len)
		return SRPT_WIRE_IU_LONG;
	req->opcode = bytes[0];
	req->sol_not = bytes[1];
	memcpy(&req->tag, bytes + tag_at, sizeof(req->tag));

	switch (req->opcode) {
	case SRP_CMD:
		if (len < sizeof(struct srp_cmd))
			return SRPT_WIRE_IU_SHORT;
		error = parse_cmd(iu, len, terms, req);
		if (error)
			memset(&req->data, 0, sizeof(req->data));
		return error;
	case SRP_TSK_MGMT:
		if (len < sizeof(struct srp_tsk_mgmt))
			return SRPT_WIRE_IU_SHORT;
		parse_tmf(iu, req);
		return SRPT_WIRE_OK;
	case SRP_I_LOGOUT:
	case SRP_CRED_RSP:
		return SRPT_WIRE_OK;
	default:
		return SRPT_WIRE_IU_OPCODE;
	}
}

static void put_residual(struct srp_rsp *rsp, const struct srpt_request *req,
			 const struct srpt_result *result)
{
	if (req->data.dir == SRPT_DATA_OUT) {
		rsp->flags |= result->overflow ? SRP_RSP_FLAG_DOOVER :
						 SRP_RSP_FLAG_DOUNDER;
		rsp->data_out_res_cnt = cpu_to_be32(result->residual);
	} else {
		rsp->flags |= result->overflow ? SRP_RSP_FLAG_DIOVER :
						 SRP_RSP_FLAG_DIUNDER;
		rsp->data_in_res_cnt = cpu_to_be32(result->residual);
	}
}

/*
 * LIO passes its whole sense buffer, so the length to send comes from the
 * ADDITIONAL SENSE LENGTH in the sense data's header.
 */
static size_t put_sense(struct srp_rsp *rsp, size_t space,
			const struct srpt_result *result)
{
	size_t len = result->sense_len;

	if (len >= SENSE_HEADER_LEN)
		len = min_t(size_t, len, SENSE_HEADER_LEN + result->sense[7]);
	len = min_t(size_t, len, space);
	memcpy(rsp->data, result->sense, len);
	rsp->flags |= SRP_RSP_FLAG_SNSVALID;
	rsp->sense_data_len = cpu_to_be32(len);
	return len;
}

/**
 * srpt_build_rsp() - Build the SRP_RSP to a command or a task management
 *   request
 * @rsp: receives the response
 * @space: the size of the buffer at @rsp, at least 40 bytes; sense data is cut
 *   to fit
 * @req: the request to respond to
 * @result: how the request ended
 * @credits: how many more requests the response allows the initiator to send
 *
 * Context: Any context.
 * Return: the length of the response in bytes.
 */
size_t srpt_build_rsp(struct srp_rsp *rsp, size_t space,
		      const struct srpt_request *req,
		      const struct srpt_result *result, u32 credits)
{
	u8 notify = result->status ? NOTIFY_ON_FAILURE : NOTIFY_ON_SUCCESS;

	memset(rsp, 0, sizeof(*rsp));
	rsp->opcode = SRP_RSP;
	rsp->sol_not = !!(req->sol_not & notify);
	rsp->req_lim_delta = cpu_to_be32(credits);
	rsp->tag = req->tag;

	if (req->opcode == SRP_TSK_MGMT) {
		rsp->flags = SRP_RSP_FLAG_RSPVALID;
		rsp->resp_data_len = cpu_to_be32(TMF_RSP_DATA_LEN);
		memset(rsp->data, 0, TMF_RSP_DATA_LEN);
		rsp->data[TMF_RSP_DATA_LEN - 1] = result->status;
		return sizeof(*rsp) + TMF_RSP_DATA_LEN;
	}

	rsp->status = result->status;
	if (result->residual)
		put_residual(rsp, req, result);
	if (!result->sense_len)
		return sizeof(*rsp);
	return sizeof(*rsp) + put_sense(rsp, space - sizeof(*rsp), result);
}

/**
 * srpt_build_cred_req() - Build an SRP_CRED_REQ, which only grants credits
 * @req: receives the IU
 * @credits: how many more requests the IU allows the initiator to send
 *
 * The IU's tag is always 0, because a channel has only one SRP_CRED_REQ
 * outstanding at a time.
 *
 * Context: Any context.
 * Return: the length of the IU in bytes.
 */
size_t srpt_build_cred_req(struct srp_cred_req *req, u32 credits)
{
	memset(req, 0, sizeof(*req));
	req->opcode = SRP_CRED_REQ;
	req->req_lim_delta = cpu_to_be32(credits);
	return sizeof(*req);
}
