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

#include "base/params.h"
#include "disk/share.h"

#define OWN_FRACTION 4
/* Disks are added one by one, so the first few leave space for the rest. */
#define FEWEST_PARTS 16U
#define COMMON_FRACTION 2

static atomic_long_t borrowed_bytes;

/*
 * Several CPUs can pass these checks at once, and exceed the share by a command
 * each. Adding first would be exact, but could refuse a command for which
 * nothing is left to wait.
 */
static inline bool try_take(struct srpt_disk *disk, struct srpt_share *share,
			    u32 size)
{
	u64 parts = OWN_FRACTION * max(srpt_nr_disks(), FEWEST_PARTS);
	u64 held = atomic_long_read(&disk->bytes), limit = srpt_buffer_limit();

	share->borrowed = held && (held + size) * parts > limit;
	if (unlikely(share->borrowed)) {
		if (held + size + atomic_long_read(&borrowed_bytes) >
		    limit / COMMON_FRACTION)
			return false;
		atomic_long_add(size, &borrowed_bytes);
	}
	atomic_long_add(size, &disk->bytes);
	share->bytes = size;
	return true;
}

static void wake_first(struct srpt_disk *disk) __must_hold(&disk->lock)
{
	if (!list_empty(&disk->share_line))
		srpt_client_wake(list_first_entry(
			&disk->share_line, struct srpt_client, share_link));
}

/**
 * srpt_share_take() - Take part of a disk's share, before taking a buffer
 * @disk: the disk
 * @client: the command's LUN queue
 * @share: receives the part
 * @size: the size of the buffer
 *
 * LUN queues take one command each in turn, so a large one is never overtaken.
 * The first in line waits only while the disk has commands, whose end wakes it.
 *
 * Context: The worker.
 * Return: false if @client now stands in line.
 */
bool srpt_share_take(struct srpt_disk *disk, struct srpt_client *client,
		     struct srpt_share *share, u32 size)
{
	bool taken;

	if (likely(list_empty(&disk->share_line) &&
		   try_take(disk, share, size)))
		return true;
	spin_lock_irq(&disk->lock);
	if (list_empty(&client->share_link))
		list_add_tail(&client->share_link, &disk->share_line);
	/* Either this sees a returned share, or its returner sees the line. */
	smp_mb();
	taken = list_is_first(&client->share_link, &disk->share_line) &&
		try_take(disk, share, size);
	if (taken) {
		list_del_init(&client->share_link);
		wake_first(disk);
	}
	spin_unlock_irq(&disk->lock);
	return taken;
}

/**
 * srpt_share_return() - Give a part back, once no backend can hold its command up
 * @disk: the disk
 * @share: the part, which has bytes
 *
 * Context: Any, by the command's owner.
 */
void srpt_share_return(struct srpt_disk *disk, struct srpt_share *share)
{
	unsigned long flags;

	if (unlikely(share->borrowed))
		atomic_long_sub(share->bytes, &borrowed_bytes);
	atomic_long_sub(share->bytes, &disk->bytes);
	share->bytes = 0;
	/* This pairs with the barrier in srpt_share_take(). */
	smp_mb__after_atomic();
	if (likely(list_empty(&disk->share_line)))
		return;
	spin_lock_irqsave(&disk->lock, flags);
	wake_first(disk);
	spin_unlock_irqrestore(&disk->lock, flags);
}

/**
 * srpt_share_leave_line() - Take a LUN queue out of line that waits there no more
 * @disk: the disk
 * @client: the queue
 *
 * Context: The worker.
 */
void srpt_share_leave_line(struct srpt_disk *disk, struct srpt_client *client)
{
	spin_lock_irq(&disk->lock);
	list_del_init(&client->share_link);
	wake_first(disk);
	spin_unlock_irq(&disk->lock);
}
