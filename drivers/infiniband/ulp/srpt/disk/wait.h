/* SPDX-License-Identifier: GPL-2.0 */
/* What a request can wait for before a backend has it, or before its answer. */
#ifndef SRPT_WAIT_H
#define SRPT_WAIT_H

#include "disk/disk.h"

/* Documentation/ABI/testing/debugfs-ib_srpt defines each of these. */
enum srpt_reason_to_wait {
	SRPT_WAIT_NONE,
	/* A parked command waits for one of these; see task/blocker.c. */
	SRPT_WAIT_LIST,
	SRPT_WAIT_ORDER,
	SRPT_WAIT_OVERLAP,
	SRPT_WAIT_LOGIN,
	SRPT_WAIT_RESET,
	SRPT_WAIT_ORPHAN,
	SRPT_WAIT_LIMIT,
	SRPT_WAIT_BUFFER,
	/* One that has started waits in its lane. */
	SRPT_WAIT_THREAD,
	/* A reset or a reservation command waits on its disk; see disk/wait.c. */
	SRPT_WAIT_TURN,
	SRPT_WAIT_COPY,
	SRPT_WAIT_VICTIMS,
};

/**
 * struct srpt_wait - Where a request waits, and why
 * @link: its place among the parked, in a lane, on its disk, or among the
 *	abandoned. While its slot is free, @next_free is the next such slot.
 * @why: the reason, which anyone may read
 * @bars_copies: it counts among its disk's resets
 * @cancelled: it was aborted, and may wait on its disk no more. The disk's lock
 *	guards these two.
 * @work: goes on with it after a wait on its disk
 */
struct srpt_wait {
	union {
		struct list_head link;
		struct srpt_cmd *next_free;
	};
	enum srpt_reason_to_wait why;
	bool bars_copies;
	bool cancelled;
	struct work_struct work;
};

bool srpt_disk_wait(struct srpt_disk *disk, struct srpt_wait *wait,
		    enum srpt_reason_to_wait why, work_func_t resume);
void srpt_disk_cancel_wait(struct srpt_disk *disk, struct srpt_wait *wait);
void srpt_disk_end_turn(struct srpt_disk *disk, struct srpt_wait *wait);
bool srpt_disk_count_copy(struct srpt_disk *disk, int change);
void srpt_disk_review_waits(struct srpt_disk *disk);

#endif
