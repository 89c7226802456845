// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps disks that are slow or stalled from taking all of max_buffer_mb.
 *
 * A disk may always have one command, or an equal part of a quarter of the
 * limit. For more it borrows from a common half of the limit, and only up to as
 * much as it leaves there. So one disk gets about a quarter of the limit, and
 * several get less each. A command that must wait does so before it has any
 * buffer.
 */

#include "task/disk.h"
#include "task/share.h"

#define OWN_FRACTION 4
/* Disks come into use one by one, so the first few leave room for the rest. */
#define FEWEST_PARTS 16U
#define COMMON_FRACTION 2
/*
 * Data-Out depends on the initiator, so one that has stopped moving must not be
 * able to hold the whole of a disk's share. Its connections divide this part.
 */
#define WRITE_FRACTION 8

static atomic_long_t borrowed_bytes;

/*
 * Several CPUs can pass these checks at once, and exceed the share by a command
 * each. Adding first would be exact, but could refuse a command for which
 * nothing is left to wait.
 */
static __always_inline bool try_take(struct srpt_cmd *cmd, u32 size, u64 limit)
{
	struct srpt_disk *disk = cmd->lunq->disk;
	u64 held = atomic_long_read(&disk->bytes);

	cmd->borrowed = held &&
			(held + size) * OWN_FRACTION *
					max(srpt_nr_disks(), FEWEST_PARTS) >
				limit;
	if (unlikely(cmd->borrowed)) {
		if (held + size + atomic_long_read(&borrowed_bytes) >
		    limit / COMMON_FRACTION)
			return false;
		atomic_long_add(size, &borrowed_bytes);
	}
	atomic_long_add(size, &disk->bytes);
	cmd->share = size;
	return true;
}

static void wake_first(struct srpt_disk *disk) __must_hold(&disk->lock)
{
	if (!list_empty(&disk->line))
		srpt_lunq_wake(list_first_entry(&disk->line, struct srpt_lunq,
						line_link));
}

/*
 * LUN queues take one command each in turn, so a large one is never overtaken.
 * The first in line waits only while the disk has commands, whose end wakes it.
 */
static noinline bool take_in_turn(struct srpt_cmd *cmd, u32 size, u64 limit)
{
	struct srpt_lunq *lunq = cmd->lunq;
	struct srpt_disk *disk = lunq->disk;
	bool taken;

	spin_lock_irq(&disk->lock);
	if (list_empty(&lunq->line_link))
		list_add_tail(&lunq->line_link, &disk->line);
	/* Either this sees a returned share, or its returner sees the line. */
	smp_mb();
	taken = list_is_first(&lunq->line_link, &disk->line) &&
		try_take(cmd, size, limit);
	if (taken) {
		list_del_init(&lunq->line_link);
		wake_first(disk);
	}
	spin_unlock_irq(&disk->lock);
	return taken;
}

/* The worker calls this before a command takes a buffer of @size bytes. */
enum srpt_share_result srpt_share_take(struct srpt_cmd *cmd, u32 size)
{
	u32 write_bytes = cmd->req.data.dir == SRPT_DATA_OUT ? size : 0;
	struct srpt_lunq *lunq = cmd->lunq;
	u64 limit = srpt_buffer_limit();

	if (write_bytes && lunq->write_bytes &&
	    (u64)(lunq->write_bytes + size) * WRITE_FRACTION *
			    READ_ONCE(cmd->q->set->nr_queues) >
		    limit)
		return SRPT_SHARE_OWN_WRITES;
	if (unlikely(!list_empty(&lunq->disk->line) ||
		     !try_take(cmd, size, limit)) &&
	    !take_in_turn(cmd, size, limit))
		return SRPT_SHARE_IN_LINE;
	cmd->write_bytes = write_bytes;
	lunq->write_bytes += write_bytes;
	return SRPT_SHARE_TAKEN;
}

/*
 * The owner of a command that has a share calls this, in any context, once no
 * backend can hold the command up.
 */
void srpt_share_return(struct srpt_cmd *cmd)
{
	struct srpt_disk *disk = cmd->lunq->disk;
	unsigned long flags;

	if (unlikely(cmd->borrowed))
		atomic_long_sub(cmd->share, &borrowed_bytes);
	atomic_long_sub(cmd->share, &disk->bytes);
	cmd->share = 0;
	/* This pairs with the barrier in take_in_turn(). */
	smp_mb__after_atomic();
	if (likely(list_empty(&disk->line)))
		return;
	spin_lock_irqsave(&disk->lock, flags);
	wake_first(disk);
	spin_unlock_irqrestore(&disk->lock, flags);
}

/*
 * The worker calls this for a queue in line that no longer has a command
 * waiting there.
 */
void srpt_share_leave_line(struct srpt_lunq *lunq)
{
	struct srpt_disk *disk = lunq->disk;

	spin_lock_irq(&disk->lock);
	list_del_init(&lunq->line_link);
	wake_first(disk);
	spin_unlock_irq(&disk->lock);
}
