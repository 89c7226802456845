// SPDX-License-Identifier: GPL-2.0
/*
 * The one way in which reservations change: a plan is taken, edited, saved, and
 * put in force. So a change that can't be saved is never made.
 */

#include "pr/internal.h"

/* Returns NULL just before the link of a device's first LUN, and after its last. */
struct srpt_disk *srpt_pr_lock(const struct se_device *dev)
{
	struct srpt_disk *disk = srpt_disk_get(dev->dev_index);

	if (disk)
		mutex_lock(&disk->pr.mutex);
	return disk;
}

void srpt_pr_unlock(struct srpt_disk *disk)
{
	mutex_unlock(&disk->pr.mutex);
	srpt_disk_put(disk);
}

static int save_and_commit(struct se_device *dev, struct srpt_pr_plan *plan)
{
	int ret;

	if (!plan->save)
		return srpt_lio_commit(dev, plan);
	if (!srpt_lio_plan_is_current(dev, plan))
		return -EAGAIN;
	ret = srpt_pr_begin_save(dev, plan);
	if (ret)
		return ret;
	ret = srpt_lio_commit(dev, plan);
	srpt_pr_end_save(dev);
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
