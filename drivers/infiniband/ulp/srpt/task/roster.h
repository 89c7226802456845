/* SPDX-License-Identifier: GPL-2.0 */
/* A disk's roster: the commands of all hosts, and the order among them. */
#ifndef SRPT_ROSTER_H
#define SRPT_ROSTER_H

#include "task/types.h"

void srpt_roster_init(struct srpt_roster *roster);
void srpt_roster_enrol(struct srpt_lunq *lunq, struct list_head *arrived,
		       u64 lun);
void srpt_roster_narrow(struct srpt_cmd *cmd, struct srpt_blocks blocks);
bool srpt_roster_visit(struct srpt_cmd *cmd, struct srpt_blocks blocks);
void srpt_roster_remove(struct srpt_roster *roster, struct srpt_entry *entry);
void srpt_roster_enable_next(struct srpt_roster *roster);
void srpt_roster_leave(struct srpt_cmd *cmd);

/* When this turns true for a parked command, its LUN queue is woken. */
static inline bool srpt_roster_allows(const struct srpt_cmd *cmd)
{
	return !READ_ONCE(cmd->entry.dormant) &&
	       READ_ONCE(cmd->entry.claim.state) <= SRPT_CLAIM_GRANTED;
}

#endif
