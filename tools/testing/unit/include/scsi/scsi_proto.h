/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_SCSI_PROTO_H
#define SHIM_SCSI_PROTO_H

#include <linux/types.h>

enum {
	READ_6 = 0x08,
	WRITE_6 = 0x0a,
	READ_10 = 0x28,
	WRITE_10 = 0x2a,
	WRITE_VERIFY = 0x2e,
	WRITE_SAME = 0x41,
	VARIABLE_LENGTH_CMD = 0x7f,
	READ_16 = 0x88,
	COMPARE_AND_WRITE = 0x89,
	WRITE_16 = 0x8a,
	WRITE_VERIFY_16 = 0x8e,
	WRITE_SAME_16 = 0x93,
	READ_12 = 0xa8,
	WRITE_12 = 0xaa,
};

struct scsi_lun {
	u8 scsi_lun[8];
};

#endif
