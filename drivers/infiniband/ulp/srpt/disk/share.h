/* SPDX-License-Identifier: GPL-2.0 */
/* A command's part in its disk's share of the data buffers. */
#ifndef SRPT_SHARE_H
#define SRPT_SHARE_H

#include "disk/disk.h"

/**
 * struct srpt_share - What a command holds of its disk's share
 * @bytes: how much, until no backend can hold the command up
 * @unfetched: the same for a write, until its Data-Out is here. The worker owns
 *	this and the next.
 * @reserve: its buffer is the disk's one beyond max_buffer_mb
 * @borrowed: @bytes is beyond what the disk always may have
 */
struct srpt_share {
	u32 bytes;
	u32 unfetched;
	bool reserve;
	bool borrowed;
};

bool srpt_share_take(struct srpt_disk *disk, struct srpt_client *client,
		     struct srpt_share *share, u32 size);
void srpt_share_return(struct srpt_disk *disk, struct srpt_share *share);
void srpt_share_leave_line(struct srpt_disk *disk, struct srpt_client *client);

#endif
