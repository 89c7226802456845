// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an account for each LUN of an ACL.
 *
 * Each LUN queue counts in a tally of its own, so the data path shares no cache
 * line and takes no lock. An account adds those up when it is read, and takes
 * over the tally of a queue that goes.
 */

#include <linux/slab.h>

#include "base/params.h"
#include "lio/quirks.h"
#include "task/ledger.h"
#include "task/slots.h"

/**
 * srpt_ledger_init() - Set up a zeroed ledger
 * @ledger: the ledger
 *
 * Context: Any.
 */
void srpt_ledger_init(struct srpt_ledger *ledger)
{
	mutex_init(&ledger->mutex);
	INIT_LIST_HEAD(&ledger->accounts);
}

static void close_account(struct srpt_account *account)
{
	list_del(&account->link);
	kfree(account);
}

/**
 * srpt_ledger_destroy() - Free a ledger's accounts
 * @ledger: a ledger that no nexus uses
 *
 * Context: Any.
 */
void srpt_ledger_destroy(struct srpt_ledger *ledger)
{
	struct srpt_account *account, *next;

	list_for_each_entry_safe(account, next, &ledger->accounts, link)
		close_account(account);
	mutex_destroy(&ledger->mutex);
}

/**
 * srpt_ledger_set_host() - Say what the log is to call a ledger's host
 * @ledger: the ledger
 * @host: the name, or ""
 *
 * Context: Process context. It takes the ledger's mutex.
 */
void srpt_ledger_set_host(struct srpt_ledger *ledger, const char *host)
{
	mutex_lock(&ledger->mutex);
	strscpy(ledger->host, host, sizeof(ledger->host));
	mutex_unlock(&ledger->mutex);
}

/**
 * srpt_ledger_name_peer() - Give a copy of a peer its host's present name
 * @ledger: the ledger of the peer's ACL
 * @peer: the copy
 *
 * Context: Process context. It takes the ledger's mutex.
 */
void srpt_ledger_name_peer(struct srpt_ledger *ledger, struct srpt_peer *peer)
{
	mutex_lock(&ledger->mutex);
	strscpy(peer->host, ledger->host, sizeof(peer->host));
	mutex_unlock(&ledger->mutex);
}

/**
 * srpt_ledger_withdraw() - Close the idle accounts of a LUN that a TPG unlinks
 * @ledger: the ledger of one of the TPG's ACLs
 * @lun: the LUN, which still has its device
 *
 * An account that has a queue is closed when that goes.
 *
 * Context: Process context. It takes the ledger's mutex.
 */
void srpt_ledger_withdraw(struct srpt_ledger *ledger, const struct se_lun *lun)
{
	struct srpt_account *account, *next;

	mutex_lock(&ledger->mutex);
	list_for_each_entry_safe(account, next, &ledger->accounts, link)
		if (list_empty(&account->lunqs) &&
		    srpt_backing_is_of(&account->backing, lun))
			close_account(account);
	mutex_unlock(&ledger->mutex);
}

/**
 * srpt_ledger_note_resize() - Have a host told that a disk's size has changed
 * @ledger: the ledger of one of its ACLs
 * @index: LIO's number for the disk
 *
 * Context: Process context. It takes the ledger's mutex.
 */
void srpt_ledger_note_resize(struct srpt_ledger *ledger, u32 index)
{
	struct srpt_account *account;

	mutex_lock(&ledger->mutex);
	list_for_each_entry(account, &ledger->accounts, link)
		if (account->backing.index == index)
			WRITE_ONCE(account->resized, true);
	mutex_unlock(&ledger->mutex);
}

/* Returns the account that @new would duplicate, and closes idle ones that it follows. */
static struct srpt_account *find_twin(struct srpt_ledger *ledger,
				      const struct srpt_account *new)
{
	struct srpt_account *account, *next, *twin = NULL;

	list_for_each_entry_safe(account, next, &ledger->accounts, link) {
		if (account->lun != new->lun)
			continue;
		if (!strcmp(account->backing.backstore, new->backing.backstore))
			twin = account;
		else if (list_empty(&account->lunqs))
			close_account(account);
	}
	return twin;
}

/*
 * The worker calls this for the new queue of a mapped LUN. It returns false for
 * lack of memory, or if the mapping has changed meanwhile.
 */
bool srpt_ledger_join(struct srpt_lunq *lunq)
{
	struct srpt_account *account, *new = kzalloc(sizeof(*new), GFP_KERNEL);
	struct srpt_taskset *set = lunq->q->set;

	if (!new ||
	    !srpt_quirk_find_backing(set->session, lunq->lun, &new->backing) ||
	    new->backing.index != lunq->index) {
		kfree(new);
		return false;
	}
	new->lun = lunq->lun;
	INIT_LIST_HEAD(&new->lunqs);

	mutex_lock(&set->ledger->mutex);
	account = find_twin(set->ledger, new) ?: new;
	if (account == new)
		list_add_tail(&new->link, &set->ledger->accounts);
	else
		account->backing = new->backing;
	list_add(&lunq->account_link, &account->lunqs);
	mutex_unlock(&set->ledger->mutex);

	lunq->account = account;
	if (account != new)
		kfree(new);
	return true;
}

/* After this, no reader looks at @lunq, or through it at its table's slots. */
void srpt_ledger_leave(struct srpt_lunq *lunq)
{
	struct srpt_account *account = lunq->account;
	struct srpt_taskset *set = lunq->q->set;
	struct srpt_device_id id;

	mutex_lock(&set->ledger->mutex);
	srpt_tally_add(&account->closed, &lunq->tally);
	list_del(&lunq->account_link);
	id = srpt_quirk_find_device(set->session, account->lun);
	if (list_empty(&account->lunqs) &&
	    (!id.dev || id.index != account->backing.index))
		close_account(account);
	mutex_unlock(&set->ledger->mutex);
}

static void add_command(struct srpt_statement *statement,
			const struct srpt_cmd *cmd, u64 arrived)
{
	/* A slot that is reused meanwhile only blurs one statement. */
	u32 len = data_race(cmd->buffer ? cmd->req.data.len : 0);

	if (!statement->in_flight++ || arrived < statement->oldest_arrived) {
		statement->oldest_arrived = arrived;
		statement->oldest_stage = srpt_cmd_stage(cmd);
	}
	if (len && len <= srpt_params.max_io_size)
		statement->buffer_bytes += PAGE_SIZE << get_order(len);
}

static void add_commands(struct srpt_statement *statement,
			 const struct srpt_lunq *lunq)
{
	const struct srpt_cmdq *q = lunq->q;
	const struct srpt_cmd *cmd;
	u64 arrived;

	for (cmd = srpt_first_slot(q); cmd; cmd = cmd->next_slot) {
		arrived = READ_ONCE(cmd->times.arrived);
		/* The worker may be changing the pointer, which is only compared. */
		if (arrived && data_race(cmd->lunq) == lunq)
			add_command(statement, cmd, arrived);
	}
}

/**
 * srpt_account_state() - Add up an account, and look at its commands in flight
 * @account: the account
 * @statement: receives the result
 *
 * Context: Under the mutex of the account's ledger.
 */
void srpt_account_state(const struct srpt_account *account,
			struct srpt_statement *statement)
{
	const struct srpt_lunq *lunq;

	memset(statement, 0, sizeof(*statement));
	statement->tally = account->closed;
	list_for_each_entry(lunq, &account->lunqs, account_link) {
		srpt_tally_add(&statement->tally, &lunq->tally);
		statement->starved |= READ_ONCE(lunq->starved);
		statement->limited |= READ_ONCE(lunq->limited);
		/* A queue that is idle costs no walk over its table. */
		if (data_race(lunq->nr_started || !list_empty(&lunq->parked)))
			add_commands(statement, lunq);
	}
}
