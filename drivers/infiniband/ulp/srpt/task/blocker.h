/* SPDX-License-Identifier: GPL-2.0 */
/* What keeps a parked command from starting. Only its worker asks. */
#ifndef SRPT_BLOCKER_H
#define SRPT_BLOCKER_H

#include "task/types.h"

/* What one walk over a LUN queue's parked commands knows, or has found so far. */
struct srpt_walk {
	bool held; /* the connection may not start commands yet */
	bool resetting; /* this nexus is resetting the LUN */
	bool limited; /* the host has a limit, or lately had one */
	bool passed_one; /* an earlier command stays parked */
	bool barred; /* an earlier command is ORDERED, and has not ended */
	bool starved; /* an earlier command waits for the disk's share */
	bool in_line; /* it does so in the disk's line */
};

enum srpt_reason_to_wait srpt_cmd_blocker(struct srpt_cmd *cmd,
					  struct srpt_walk *walk);
int srpt_footprint_find(struct srpt_cmd *cmd);

#endif
