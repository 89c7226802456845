/* SPDX-License-Identifier: GPL-2.0 */
/* A disk's roster: the commands of all hosts, and the order among them. */
#ifndef SRPT_ROSTER_H
#define SRPT_ROSTER_H

#include "disk/wait.h"

/* Where an entry stands in the order of task attributes. */
enum srpt_rank {
	SRPT_RANK_ENABLED,
	SRPT_RANK_HEAD, /* it is in line, but only to bar those behind it */
	SRPT_RANK_ASIDE, /* it takes no part */
	SRPT_RANK_DORMANT,
};

/**
 * struct srpt_entry - A command's place on a roster, under the disk's lock
 * @cmd: the command, which is fixed
 * @disk: the disk, until the command's owner calls srpt_roster_leave()
 * @client: the command's LUN queue
 * @node: its place in one of the roster's three lists, unless a sweep removed it
 * @link: its place in the roster's line, while its rank says so
 * @attr: its task attribute
 * @rank: its rank, which the worker reads without the lock
 * @victim: it counts among the roster's victims
 * @orphan: it was listed among the orphans
 * @claim: its claim on the blocks that it writes
 */
struct srpt_entry {
	struct srpt_cmd *cmd;
	struct srpt_disk *disk;
	struct srpt_client *client;
	struct hlist_node node;
	struct list_head link;
	enum srpt_task_attr attr;
	enum srpt_rank rank;
	bool victim;
	bool orphan;
	struct srpt_claim claim;
};

enum srpt_sweep_step { SRPT_SWEEP_SPARE, SRPT_SWEEP_AWAIT, SRPT_SWEEP_REMOVE };

typedef enum srpt_sweep_step (*srpt_sweep_fn)(struct srpt_cmd *cmd, void *arg);
typedef bool (*srpt_race_fn)(const struct srpt_entry *orphan,
			     const struct srpt_cmd *cmd);

void srpt_roster_add(struct srpt_entry *entry, const struct srpt_request *req,
		     bool valid);
void srpt_roster_narrow(struct srpt_entry *entry, struct srpt_blocks blocks);
bool srpt_roster_visit(struct srpt_entry *entry, struct srpt_disk *home,
		       struct srpt_blocks blocks);
void srpt_roster_leave(struct srpt_entry *entry);
void srpt_roster_sweep(struct srpt_disk *disk, srpt_sweep_fn judge, void *arg);
void srpt_roster_begin_fence(struct srpt_entry *entry);
void srpt_roster_orphan(struct srpt_disk *disk, struct srpt_entry *entry);
bool srpt_roster_hold(struct srpt_entry *entry, srpt_race_fn races);

/**
 * srpt_heads_queue() - Find out whether a command passes those that are ORDERED
 * @req: the command
 *
 * Context: Any.
 * Return: true for HEAD OF QUEUE, which SPC and LIO also give to two probes.
 */
static inline bool srpt_heads_queue(const struct srpt_request *req)
{
	if (req->task_attr == SRPT_TASK_ORDERED)
		return false;
	return req->task_attr == SRPT_TASK_HEAD || req->cdb[0] == INQUIRY ||
	       req->cdb[0] == REPORT_LUNS;
}

#endif
