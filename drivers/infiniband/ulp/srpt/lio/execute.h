/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that stand in for those of LIO's block and fileio backends. */
#ifndef SRPT_EXECUTE_H
#define SRPT_EXECUTE_H

#include "lio/task.h"

void srpt_take_over(struct srpt_task *task);

/* provisioning.c */
sense_reason_t srpt_execute_unmap(struct se_cmd *se_cmd);
sense_reason_t srpt_execute_write_same(struct se_cmd *se_cmd);
sense_reason_t srpt_execute_lba_status(struct se_cmd *se_cmd);

/* compare.c */
sense_reason_t srpt_execute_compare_and_write(struct se_cmd *se_cmd);
sense_reason_t srpt_execute_verify(struct se_cmd *se_cmd);

#endif
