/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_LAYOUT_H
#define UNIT_LAYOUT_H

#include <linux/types.h>

/* Byte offsets and sizes, from the SRP and InfiniBand specifications. */
enum {
	IU_SOL_NOT = 1,
	IU_DELTA = 4,
	IU_TAG = 8,
	IU_MIN = 16,
	IU_LUN = 20,

	CMD_FORMAT = 5,
	CMD_OUT_COUNT = 6,
	CMD_IN_COUNT = 7,
	CMD_ATTR = 29,
	CMD_ADD_CDB = 31,
	CMD_CDB = 32,
	CMD_SIZE = 48,

	TMF_FUNCTION = 30,
	TMF_TASK_TAG = 32,

	DESC_KEY = 8,
	DESC_LEN = 12,
	DESC_SIZE = 16,
	INDIRECT_TOTAL = 16,
	INDIRECT_LIST = 20,

	RSP_FLAGS = 18,
	RSP_STATUS = 19,
	RSP_OUT_RESIDUAL = 20,
	RSP_IN_RESIDUAL = 24,
	RSP_SENSE_LEN = 28,
	RSP_DATA_LEN = 32,
	RSP_SIZE = 36,

	MAD_METHOD = 3,
	MAD_STATUS = 4,
	MAD_ATTRIBUTE = 16,
	MAD_MODIFIER = 20,
	MAD_HEADER = 24,
	MAD_DATA = 64,
};

/* Where a login request keeps its fields. */
struct login_layout {
	int size, opcode, tag, iu_len, formats, flags, imm_offset, ids;
};

static inline struct login_layout login_layout(bool compact)
{
	if (compact)
		return (struct login_layout){ 56, 11, 0, 12, 8, 10, 48, 16 };
	return (struct login_layout){ 64, 0, 8, 16, 24, 26, 28, 32 };
}

#endif
