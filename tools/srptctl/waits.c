// SPDX-License-Identifier: GPL-2.0
/* Explains the "waits_for" field of the module's "luns" file. */
#include <inttypes.h>
#include <string.h>

#include "arena.h"
#include "output.h"
#include "waits.h"

static const struct wait waits[] = {
	{ "list", BLAME_OTHER, "a list from the host",
	  "The host has not delivered the command's list of blocks or of buffers, so look at that host and its cable. The disk is not at fault." },
	{ "order", BLAME_OTHER, "an ORDERED or HEAD OF QUEUE command",
	  "A host has asked that this disk's commands run one after another, so one slow command holds up all hosts. Linux never asks for that." },
	{ "overlap", BLAME_OTHER, "an older write to the same blocks",
	  "Writes to a block land in the order of their arrival. The older one may be any host's, or a copy from another disk." },
	{ "login", BLAME_OTHER, "the old connection to close",
	  "The host has logged in again, and its commands start when its previous connection has ended. The target's log says why it reconnected." },
	{ "reset", BLAME_DISK, "the host's LUN RESET",
	  "A reset ends only when the disk has finished every command that it has, so look at the disk." },
	{ "orphan", BLAME_DISK, "a command of a closed connection",
	  "The disk still has a command of a connection that has ended. That can't be taken back, so look at the disk." },
	{ "limit", BLAME_LIMIT, "the host's limit",
	  "The host asks for more than \"srptctl limit\" allows it. Neither the disk nor the fabric is at fault." },
	{ "buffer", BLAME_OTHER, "a data buffer",
	  "Older commands hold max_buffer_mb, or this disk's share of it." },
	{ "thread", BLAME_DISK, "a thread",
	  "Every thread that this disk may have is asleep in it, or the target is short of CPU." },
	{ "turn", BLAME_DISK, "an earlier reservation change or reset",
	  "These run one at a time for each disk, and the earlier one may be waiting for the disk." },
	{ "copy", BLAME_DISK, "a preempted host's copy",
	  "A host is fenced only when its copies have ended, so look at the disks that it copies between." },
	{ "victims", BLAME_DISK, "a preempted host's writes",
	  "A host is fenced only when the disk has finished that host's writes, so look at the disk." },
};

/* A newer module may give a reason that is not listed here, and an older one none. */
struct wait wait_of(const struct account *account)
{
	const char *token = account->waits_for;
	struct wait other = {
		token, BLAME_OTHER, "its turn",
		"It waits for a buffer, or for an older command to end."
	};

	for_each(wait, waits, ARRAY_SIZE(waits))
		if (!strcmp(wait->token, token))
			return *wait;
	if (*token) {
		other.object = format("\"%s\"", printable(token));
		other.cause =
			"The module is newer than this srptctl, which doesn't know that reason.";
	}
	return other;
}

/* Returns NULL if no command waits. The reason is that of the oldest which does. */
const char *waits_text(const struct account *account)
{
	if (!account->waiting)
		return NULL;
	return format("%" PRIu64 " %s for %s", account->waiting,
		      account->waiting == 1 ? "waits" : "wait",
		      wait_of(account).object);
}
