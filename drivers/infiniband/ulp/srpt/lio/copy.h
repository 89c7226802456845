/* SPDX-License-Identifier: GPL-2.0 */
/* EXTENDED COPY, which reaches beyond the disk that it was sent to. */
#ifndef SRPT_COPY_H
#define SRPT_COPY_H

#include "lio/task.h"

/* One of the two disks of a copy. The first two are references, and the LUN keeps the third. */
struct srpt_copy_end {
	struct se_lun *lun;
	struct srpt_disk *disk;
	struct se_device *dev;
};

/* copy_ends.c */
u32 srpt_copy_find_named(struct se_session *session, u64 lun, const u8 *name);
bool srpt_copy_is_protected(struct se_cmd *se_cmd, const u8 *destination);
sense_reason_t srpt_copy_hold(struct se_cmd *se_cmd, const u8 *name,
			      bool writes, struct srpt_copy_end *end);
void srpt_copy_let_go(struct srpt_copy_end *end);

/* copy.c */
sense_reason_t srpt_execute_copy(struct se_cmd *se_cmd);
void srpt_copy_end(struct srpt_task *task);

#endif
