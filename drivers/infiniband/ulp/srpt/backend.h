/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_BACKEND_H
#define SRPT_BACKEND_H

#include <scsi/scsi_proto.h>
#include <target/target_core_fabric.h>

#include "command.h"

void srpt_backend_set_ops(struct target_core_fabric_ops *ops);
void srpt_backend_init(struct srpt_cmd *cmd);
void srpt_backend_submit(struct srpt_cmd *cmd);
void srpt_backend_execute(struct srpt_cmd *cmd);
void srpt_backend_fail(struct srpt_cmd *cmd);

/*
 * READ FULL STATUS and REPORT REFERRALS write their last descriptor whole, even
 * past the allocation length. Returns how much more buffer @cdb needs for that.
 */
static inline u32 srpt_backend_overrun(const u8 *cdb)
{
	if (cdb[0] == PERSISTENT_RESERVE_IN || cdb[0] == SERVICE_ACTION_IN_16)
		return 32;
	return 0;
}

#endif
