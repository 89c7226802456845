/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_SCSI_COMMON_H
#define SHIM_SCSI_COMMON_H

#include <scsi/scsi_proto.h>

static inline unsigned int scsi_command_size(const unsigned char *cdb)
{
	static const u8 by_group[8] = { 6, 10, 10, 12, 16, 12, 10, 10 };

	if (cdb[0] == VARIABLE_LENGTH_CMD)
		return cdb[7] + 8;
	return by_group[cdb[0] >> 5];
}

static inline u64 scsilun_to_int(struct scsi_lun *lun)
{
	u64 value = 0;

	for (int i = 6; i >= 0; i -= 2)
		value = value << 16 | lun->scsi_lun[i] << 8 |
			lun->scsi_lun[i + 1];
	return value;
}

#endif
