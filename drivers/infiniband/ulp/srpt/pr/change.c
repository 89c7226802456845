// SPDX-License-Identifier: GPL-2.0
/*
 * The one way in which reservations change: a plan is taken, edited, saved, and
 * put in force. So a change that can't be saved is never made.
 */

#include <linux/wait_bit.h>

#include "pr/internal.h"

#define DEVICE_BITS 4096U
static DECLARE_BITMAP(locked_devices, DEVICE_BITS);

void srpt_pr_lock(const struct se_device *dev)
{
	wait_on_bit_lock(locked_devices, dev->dev_index % DEVICE_BITS,
			 TASK_UNINTERRUPTIBLE);
}

bool srpt_pr_trylock(const struct se_device *dev)
{
	return !test_and_set_bit_lock(dev->dev_index % DEVICE_BITS,
				      locked_devices);
}

void srpt_pr_unlock(const struct se_device *dev)
{
	clear_and_wake_up_bit(dev->dev_index % DEVICE_BITS, locked_devices);
}

static int save_and_commit(struct se_device *dev, struct srpt_pr_plan *plan)
{
	int ret;

	if (!plan->save)
		return srpt_lio_commit(dev, plan);
	ret = srpt_pr_begin_save(dev, plan);
	if (ret)
		return ret;
	ret = srpt_lio_commit(dev, plan);
	srpt_pr_end_save(dev, !ret);
	return ret;
}

/*
 * @edit may add @spare records. It runs again if the reservations have changed
 * meanwhile, as another fabric may do at any time. If it asks for the plan to be
 * saved, the caller must hold the disk's lock. Returns 0, or an error.
 */
int srpt_pr_change(struct se_device *dev, u32 spare, gfp_t gfp,
		   srpt_pr_edit_fn *edit, void *context)
{
	struct srpt_pr_plan *plan;
	int ret;

	for (;;) {
		plan = srpt_lio_take_plan(dev, spare, gfp);
		if (!plan)
			return -ENOMEM;
		ret = edit(plan, context) ?: save_and_commit(dev, plan);
		kvfree(plan);
		if (ret != -EAGAIN)
			return min(ret, 0);
		schedule_timeout_uninterruptible(1);
	}
}
