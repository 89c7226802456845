/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_WIRE_H
#define SRPT_WIRE_H

#include <linux/kernel.h>
#include <linux/string.h>
#include <scsi/srp.h>

#include "names.h"

#define SRPT_MIN_IU_LEN 64
#define SRPT_MAX_DESCRIPTORS 16384
#define SRPT_MAX_SENSE_LEN 96
#define SRPT_MAX_RSP_LEN (sizeof(struct srp_rsp) + SRPT_MAX_SENSE_LEN)

enum srpt_wire_error {
	SRPT_WIRE_OK,
	/* In a login */
	SRPT_WIRE_LOGIN_SHORT,
	SRPT_WIRE_LOGIN_OPCODE,
	SRPT_WIRE_LOGIN_ACTION,
	SRPT_WIRE_LOGIN_IU_LEN,
	SRPT_WIRE_LOGIN_FORMAT,
	/* In an IU that can't be answered */
	SRPT_WIRE_IU_SHORT,
	SRPT_WIRE_IU_LONG,
	SRPT_WIRE_IU_OPCODE,
	/* In a command whose tag is known */
	SRPT_WIRE_CDB_LEN,
	SRPT_WIRE_TASK_ATTR,
	SRPT_WIRE_BIDIRECTIONAL,
	SRPT_WIRE_DIRECTION,
	SRPT_WIRE_FORMAT,
	SRPT_WIRE_DESC_SHORT,
	SRPT_WIRE_DESC_COUNT,
	SRPT_WIRE_DESC_LIMIT,
	SRPT_WIRE_DESC_WRAPS,
	SRPT_WIRE_DESC_TOTAL,
	SRPT_WIRE_IMMEDIATE,
	SRPT_WIRE_DATA_LIMIT,
};

struct srpt_login_req {
	u64 tag;
	u32 iu_len;
	u32 imm_offset; /* 0 without immediate data */
	bool multichannel;
	u8 initiator_id[SRPT_ID_LEN];
	u8 target_id[SRPT_ID_LEN];
};

/* What a channel agreed to at login. */
struct srpt_terms {
	u32 credits;
	u32 iu_len;
	u32 rsp_len;
	u32 imm_offset; /* 0 without immediate data */
	u32 max_data_len;
};

enum srpt_direction {
	SRPT_NO_DATA,
	SRPT_DATA_IN,
	SRPT_DATA_OUT,
};

enum srpt_task_attr {
	SRPT_TASK_SIMPLE = 0,
	SRPT_TASK_HEAD = 1,
	SRPT_TASK_ORDERED = 2,
	SRPT_TASK_ACA = 4,
};

/* Memory in the initiator. */
struct srpt_extent {
	u64 va;
	u32 key;
	u32 len;
};

/* A command's buffer. The pointers lead into the IU. */
struct srpt_data {
	enum srpt_direction dir;
	u32 len;
	u32 desc_count;
	const u8 *immediate;
	const u8 *descs;
	struct srpt_extent table; /* to be fetched, if it has a length */
};

struct srpt_request {
	u8 opcode;
	u8 sol_not;
	u8 function; /* SRP_TSK_MGMT */
	enum srpt_task_attr task_attr; /* SRP_CMD */
	u64 tag;
	u64 lun;
	u64 task_tag; /* SRP_TSK_MGMT */
	/* SRP_CMD */
	const u8 *cdb;
	struct srpt_data data;
};

enum srpt_tmf_code {
	SRPT_TMF_COMPLETE = 0,
	SRPT_TMF_NOT_SUPPORTED = 4,
	SRPT_TMF_FAILED = 5,
};

/* How a request ended. */
struct srpt_result {
	u8 status; /* a SCSI status, or an srpt_tmf_code */
	bool overflow;
	u32 residual;
	u32 sense_len;
	const u8 *sense;
};

const char *srpt_wire_strerror(enum srpt_wire_error error);

enum srpt_wire_error srpt_parse_login(const void *buf, size_t len, bool compact,
				      u32 max_iu_len,
				      struct srpt_login_req *req);
void srpt_build_login_rsp(struct srp_login_rsp *rsp, u64 tag,
			  const struct srpt_terms *terms, u8 multichannel);
void srpt_build_login_rej(struct srp_login_rej *rej, u64 tag, u32 reason);

enum srpt_wire_error srpt_parse_iu(const void *iu, size_t len,
				   const struct srpt_terms *terms,
				   struct srpt_request *req);
enum srpt_direction srpt_cdb_direction(const u8 *cdb);
enum srpt_wire_error srpt_sum_descriptors(const u8 *descs, u32 count,
					  u64 *total);
size_t srpt_build_rsp(struct srp_rsp *rsp, size_t room,
		      const struct srpt_request *req,
		      const struct srpt_result *result, u32 credits);
size_t srpt_build_cred_req(struct srp_cred_req *req, u32 credits);

/* Whether an IU with this fault still has a tag to answer to. */
static inline bool srpt_wire_answerable(enum srpt_wire_error error)
{
	return error == SRPT_WIRE_OK || error >= SRPT_WIRE_CDB_LEN;
}

static inline struct srpt_extent srpt_read_descriptor(const u8 *descs,
						      u32 index)
{
	struct srp_direct_buf desc;

	/* In an IU, descriptors are aligned to four bytes only. */
	memcpy(&desc, descs + index * sizeof(desc), sizeof(desc));
	return (struct srpt_extent){
		.va = be64_to_cpu(desc.va),
		.key = be32_to_cpu(desc.key),
		.len = be32_to_cpu(desc.len),
	};
}

#endif
