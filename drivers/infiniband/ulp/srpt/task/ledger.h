/* SPDX-License-Identifier: GPL-2.0 */
/* What a host has done on each of its LUNs, over all of its connections. */
#ifndef SRPT_LEDGER_H
#define SRPT_LEDGER_H

#include "task/types.h"

/**
 * struct srpt_ledger - The accounts of one ACL
 * @limit: what its host is held to, or NULL; see task/limit.c
 * @mutex: guards the rest, and the accounts
 * @accounts: one for each LUN that has had a command
 * @host: what to call the host, or ""
 */
struct srpt_ledger {
	struct srpt_limit __rcu *limit;
	struct mutex mutex;
	struct list_head accounts;
	char host[SRPT_HOST_NAME_LEN];
};

/**
 * struct srpt_account - What one ACL's host has done on one LUN
 * @link: its place in the ledger
 * @lun: the LUN, as the host sees it. It is fixed.
 * @backing: the disk that it was mapped to, or a later one of the same name
 * @lunqs: the LUN queues that count for it now
 * @closed: the sum of those that have gone
 * @nr_overdue: how many of its commands have been held too long
 * @overdue_since: when the first of those arrived, or 0 if that wasn't logged
 * @disk_failed_at: when the disk last failed a command, or 0. Workers write this
 *	and the rest without the mutex.
 * @told_bytes: the size that READ CAPACITY last found, or 0
 * @resized: the host is yet to be told that the disk's size has changed
 */
struct srpt_account {
	struct list_head link;
	u64 lun;
	struct srpt_backing backing;
	struct list_head lunqs;
	struct srpt_tally closed;
	unsigned int nr_overdue;
	u64 overdue_since;
	u64 disk_failed_at;
	u64 told_bytes;
	int resized;
};

/**
 * struct srpt_statement - An account as it stands
 * @tally: the totals
 * @in_flight: how many commands have arrived and not ended
 * @oldest_arrived: when the oldest of those did
 * @oldest_stage: where that one is
 * @buffer_bytes: the data buffers that those hold
 * @starved: a command waits for a data buffer
 * @limited: a command waits for its host's limit
 */
struct srpt_statement {
	struct srpt_tally tally;
	unsigned int in_flight;
	u64 oldest_arrived;
	enum srpt_stage oldest_stage;
	u64 buffer_bytes;
	bool starved;
	bool limited;
};

void srpt_ledger_init(struct srpt_ledger *ledger);
void srpt_ledger_destroy(struct srpt_ledger *ledger);
void srpt_ledger_set_host(struct srpt_ledger *ledger, const char *host);
void srpt_ledger_name_peer(struct srpt_ledger *ledger, struct srpt_peer *peer);
void srpt_ledger_withdraw(struct srpt_ledger *ledger, const struct se_lun *lun);
void srpt_ledger_note_resize(struct srpt_ledger *ledger, u32 index);
bool srpt_ledger_join(struct srpt_lunq *lunq);
void srpt_ledger_leave(struct srpt_lunq *lunq);
void srpt_account_state(const struct srpt_account *account,
			struct srpt_statement *statement);

#endif
