// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the priority of a connection's worker and runners by how fast its
 * disks are.
 *
 * At normal priority, commands pile up while other tasks have the CPU, and are
 * then served as one cheap batch. That suits a fast disk, where the CPU is the
 * limit. A slow disk would stand idle meanwhile, so its commands are urgent.
 */

#include "base/params.h"
#include "task/pace.h"

/* This many more slow samples than fast ones, or the reverse, change the pace. */
#define MAX_SLOWNESS 4

/*
 * Samples can end on several CPUs at once. Losing one of them does no harm, so
 * this takes no lock.
 */
void srpt_pace_sample_ended(struct srpt_cmd *cmd)
{
	bool slow = ktime_us_delta(ktime_get(), cmd->entered) >=
		    READ_ONCE(srpt_params.slow_disk_us);
	int slowness = READ_ONCE(cmd->q->slowness) + (slow ? 1 : -1);

	if (slowness <= 0 || slowness >= MAX_SLOWNESS)
		WRITE_ONCE(cmd->conn->urgent, slow);
	WRITE_ONCE(cmd->q->slowness, clamp(slowness, 0, MAX_SLOWNESS));
}
