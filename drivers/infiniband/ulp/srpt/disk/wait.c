// SPDX-License-Identifier: GPL-2.0
/*
 * Lets resets and reservation commands wait on their disk without a thread.
 *
 * One that waits for the TURN then has it, until srpt_disk_end_turn(). One that
 * waits for COPY keeps new copies out until that call too, so that they can't
 * starve it. VICTIMS are the aborted commands that a backend still has.
 */

#include "base/work.h"
#include "disk/wait.h"

static bool try_to_go(struct srpt_disk *disk, struct srpt_wait *wait,
		      enum srpt_reason_to_wait why) __must_hold(&disk->lock)
{
	if (why == SRPT_WAIT_COPY)
		return !disk->nr_copies;
	if (why == SRPT_WAIT_VICTIMS)
		return !disk->roster.nr_victims;
	if (!disk->turn)
		WRITE_ONCE(disk->turn, wait);
	return disk->turn == wait;
}

static void resume_request(struct srpt_wait *wait)
{
	list_del(&wait->link);
	WRITE_ONCE(wait->why, SRPT_WAIT_NONE);
	queue_work(srpt_io_wq, &wait->work);
}

void srpt_disk_review_waits(struct srpt_disk *disk) __must_hold(&disk->lock)
{
	struct srpt_wait *wait, *next;

	list_for_each_entry_safe(wait, next, &disk->waits, link)
		if (try_to_go(disk, wait, wait->why))
			resume_request(wait);
}

/**
 * srpt_disk_wait() - Have a request wait on its disk, if it must
 * @disk: the disk
 * @wait: the request's wait, which is in no list
 * @why: SRPT_WAIT_TURN, SRPT_WAIT_COPY or SRPT_WAIT_VICTIMS
 * @resume: runs on the work item of @wait when that is over or is cancelled
 *
 * Context: Any.
 * Return: false if the caller may go on now. Otherwise @resume owns the request.
 */
bool srpt_disk_wait(struct srpt_disk *disk, struct srpt_wait *wait,
		    enum srpt_reason_to_wait why, work_func_t resume)
{
	unsigned long flags;
	bool waits;

	spin_lock_irqsave(&disk->lock, flags);
	if (why == SRPT_WAIT_COPY && !wait->bars_copies) {
		wait->bars_copies = true;
		disk->nr_resets++;
	}
	waits = !try_to_go(disk, wait, why);
	if (waits) {
		INIT_WORK(&wait->work, resume);
		WRITE_ONCE(wait->why, why);
		list_add_tail(&wait->link, &disk->waits);
		if (wait->cancelled)
			resume_request(wait);
	}
	spin_unlock_irqrestore(&disk->lock, flags);
	return waits;
}

/**
 * srpt_disk_cancel_wait() - Cut short any wait of a request on its disk
 * @disk: the disk
 * @wait: the wait of a request that is marked as aborted
 *
 * Context: The worker, which keeps the request's slot from being reused.
 */
void srpt_disk_cancel_wait(struct srpt_disk *disk, struct srpt_wait *wait)
{
	spin_lock_irq(&disk->lock);
	wait->cancelled = true;
	if (READ_ONCE(wait->why) >= SRPT_WAIT_TURN)
		resume_request(wait);
	spin_unlock_irq(&disk->lock);
}

/**
 * srpt_disk_end_turn() - Give up the turn and let copies in, if a request has either
 * @disk: the disk
 * @wait: the request's wait
 *
 * Context: Any.
 */
void srpt_disk_end_turn(struct srpt_disk *disk, struct srpt_wait *wait)
{
	unsigned long flags;

	spin_lock_irqsave(&disk->lock, flags);
	disk->nr_resets -= wait->bars_copies;
	wait->bars_copies = false;
	if (disk->turn == wait) {
		WRITE_ONCE(disk->turn, NULL);
		srpt_disk_review_waits(disk);
	}
	spin_unlock_irqrestore(&disk->lock, flags);
}

/**
 * srpt_disk_count_copy() - Count a copy that begins or ends reading or writing a disk
 * @disk: the disk
 * @change: 1 or -1
 *
 * Context: Any.
 * Return: whether a reset keeps new copies out. The copy counts all the same.
 */
bool srpt_disk_count_copy(struct srpt_disk *disk, int change)
{
	unsigned long flags;
	bool barred;

	spin_lock_irqsave(&disk->lock, flags);
	barred = disk->nr_resets;
	disk->nr_copies += change;
	if (!disk->nr_copies)
		srpt_disk_review_waits(disk);
	spin_unlock_irqrestore(&disk->lock, flags);
	return barred;
}
