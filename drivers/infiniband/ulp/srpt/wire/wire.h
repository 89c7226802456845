/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SRP's logins, requests and results in the checked and decoded form that the
 * rest of the module works with. An IU (information unit) is one SRP message.
 * Tags are opaque, and stay in the byte order in which they arrived.
 */
#ifndef SRPT_WIRE_H
#define SRPT_WIRE_H

#include <linux/kernel.h>
#include <linux/string.h>
#include <scsi/srp.h>

#include "wire/names.h"

#define SRPT_MIN_IU_LEN 64
#define SRPT_MAX_DESCRIPTORS 16384
#define SRPT_MAX_SENSE_LEN 96
#define SRPT_MAX_RSP_LEN (sizeof(struct srp_rsp) + SRPT_MAX_SENSE_LEN)

/* Why a message is refused. srpt_wire_answerable() depends on this order. */
enum srpt_wire_error {
	SRPT_WIRE_OK,
	/* These faults are found in a login. */
	SRPT_WIRE_LOGIN_SHORT,
	SRPT_WIRE_LOGIN_OPCODE,
	SRPT_WIRE_LOGIN_ACTION,
	SRPT_WIRE_LOGIN_IU_LEN,
	SRPT_WIRE_LOGIN_FORMAT,
	/* These faults leave an IU that can't be answered. */
	SRPT_WIRE_IU_SHORT,
	SRPT_WIRE_IU_LONG,
	SRPT_WIRE_IU_OPCODE,
	/* These faults are found in a command whose tag is known. */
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

/* What an initiator asks for at login. */
struct srpt_login_req {
	u64 tag;
	u32 iu_len;
	u32 imm_offset; /* where immediate data starts in an IU; 0 for none */
	bool multichannel;
	u8 initiator_id[SRPT_ID_LEN];
	u8 target_id[SRPT_ID_LEN];
};

/* What a channel agreed to at login. */
struct srpt_terms {
	u32 credits;
	u32 iu_len;
	u32 rsp_len;
	u32 imm_offset; /* where immediate data starts in an IU; 0 for none */
	u32 max_data_len;
};

/* Older kernels have no name for this operation code. */
#define SRPT_WRITE_ATOMIC_16 0x9c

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

/* A range of the initiator's memory, which the target reaches by RDMA. */
struct srpt_extent {
	u64 va;
	u32 key;
	u32 len;
};

/**
 * struct srpt_data - A command's buffer, as its IU describes it
 * @dir: which way the data moves
 * @len: the size of the buffer in bytes
 * @desc_count: the number of descriptors in @descs or @table
 * @immediate: the data, if the IU itself carries it
 * @descs: the descriptors, if the IU holds them all
 * @table: otherwise, where in the initiator to fetch the descriptors from; its
 *   length is 0 if there is nothing to fetch
 */
struct srpt_data {
	enum srpt_direction dir;
	u32 len;
	u32 desc_count;
	const u8 *immediate;
	const u8 *descs;
	struct srpt_extent table;
};

/**
 * struct srpt_request - An IU from an initiator, decoded
 * @opcode: the kind of IU, such as SRP_CMD or SRP_TSK_MGMT
 * @sol_not: which responses the initiator wants a solicited event for
 * @function: the task management function of an SRP_TSK_MGMT
 * @task_attr: the task attribute of an SRP_CMD
 * @tag: the tag that the response must repeat
 * @lun: the logical unit, numbered as by scsilun_to_int()
 * @task_tag: the tag of the command that an SRP_TSK_MGMT refers to
 * @cdb: the CDB of an SRP_CMD, inside the IU
 * @data: the buffer of an SRP_CMD
 */
struct srpt_request {
	u8 opcode;
	u8 sol_not;
	u8 function;
	enum srpt_task_attr task_attr;
	u64 tag;
	u64 lun;
	u64 task_tag;
	const u8 *cdb;
	struct srpt_data data;
};

/* The response codes of a task management function. */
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
size_t srpt_build_rsp(struct srp_rsp *rsp, size_t space,
		      const struct srpt_request *req,
		      const struct srpt_result *result, u32 credits);
size_t srpt_build_cred_req(struct srp_cred_req *req, u32 credits);

/**
 * srpt_wire_answerable() - Tell whether a parsed IU can get a response
 * @error: what srpt_parse_iu() returned
 *
 * Context: Any context.
 * Return: true if the IU is sound, or is a faulty command whose tag is known.
 */
static inline bool srpt_wire_answerable(enum srpt_wire_error error)
{
	return error == SRPT_WIRE_OK || error >= SRPT_WIRE_CDB_LEN;
}

/**
 * srpt_read_descriptor() - Decode one memory descriptor
 * @descs: an array of struct srp_direct_buf, at any alignment
 * @index: which descriptor to decode; the caller checks that it exists
 *
 * Context: Any context.
 * Return: the range of the initiator's memory that the descriptor names.
 */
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
