// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the priority of a connection's worker and runners by how fast its
 * disks are.
 *
 * At normal priority, commands pile up while other tasks have the CPU, and are
 * then served as one cheap batch. That suits a fast disk, where the CPU is the
 * limit. A slow disk would stand idle meanwhile, so its commands are urgent.
 */

#include <linux/ktime.h>
#include <linux/sched.h>

#include "base/params.h"
#include "task/pace.h"

/* This many more slow samples than fast ones, or the reverse, change the pace. */
#define MAX_SLOWNESS 4

void srpt_pace_begin_sample(struct srpt_cmd *cmd)
{
	cmd->sample = (struct srpt_sample){
		.time = ktime_get(),
		.thread = current,
		.sleeps = current->nvcsw,
	};
}

/*
 * A thread that ends a command without having slept since it began it was busy
 * all that time. Then the CPU is the limit, however long the command took.
 */
static bool was_slow(const struct srpt_sample *sample)
{
	unsigned int limit = READ_ONCE(srpt_params.slow_disk_us);

	if (!limit)
		return true;
	if (sample->thread == current && sample->sleeps == current->nvcsw)
		return false;
	return ktime_us_delta(ktime_get(), sample->time) >= limit;
}

/*
 * Samples can end on several CPUs at once. Losing one of them does no harm, so
 * this takes no lock.
 */
void srpt_pace_end_sample(struct srpt_cmd *cmd)
{
	bool slow = was_slow(&cmd->sample);
	int slowness = READ_ONCE(cmd->q->slowness) + (slow ? 1 : -1);

	if (slowness <= 0 || slowness >= MAX_SLOWNESS)
		WRITE_ONCE(cmd->q->conn->urgent, slow);
	WRITE_ONCE(cmd->q->slowness, clamp(slowness, 0, MAX_SLOWNESS));
}
