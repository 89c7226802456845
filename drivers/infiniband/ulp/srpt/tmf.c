// SPDX-License-Identifier: GPL-2.0
/*
 * Task-management functions (TMFs).
 *
 * An initiator reuses a command's tag and buffers as soon as a TMF is answered.
 * LIO's answer comes too early for that: it knows nothing of commands that are
 * parked, still in a completion queue, or being responded to. So the response
 * has holds on it: one for LIO, one for each channel that has yet to look for
 * affected commands, and one for each such command until its slot is free.
 */

#include <target/target_core_fabric.h>

#include "tmf.h"

static bool supported(const struct srpt_cmd *tmf)
{
	return tmf->req.function == SRP_TSK_ABORT_TASK ||
	       tmf->req.function == SRP_TSK_LUN_RESET;
}

/* Gives the same answer when the hold is taken and when it is dropped. */
static bool affects(const struct srpt_cmd *tmf, const struct srpt_cmd *cmd)
{
	if (cmd->req.opcode != SRP_CMD || cmd->tmfs_before >= tmf->tmf_number)
		return false;
	if (cmd->ch == tmf->ch && cmd->arrival > tmf->arrival)
		return false;
	if (cmd->req.lun != tmf->req.lun)
		return false;
	return tmf->req.function == SRP_TSK_LUN_RESET ||
	       cmd->req.tag == tmf->req.task_tag;
}

static void drop_hold(struct srpt_cmd *tmf)
{
	lockdep_assert_held(&tmf->ch->nexus->lock);
	if (--tmf->holds)
		return;
	list_del(&tmf->tmf_link);
	srpt_cmd_respond(tmf);
}

void srpt_tmf_announce(struct srpt_cmd *tmf)
{
	struct srpt_nexus *nexus = tmf->ch->nexus;
	struct srpt_channel *ch;

	if (!supported(tmf))
		return;
	spin_lock(&nexus->lock);
	tmf->tmf_number = nexus->tmf_count + 1;
	WRITE_ONCE(nexus->tmf_count, tmf->tmf_number);
	list_add_tail(&tmf->tmf_link, &nexus->tmfs);
	tmf->holds = 1;
	list_for_each_entry(ch, &nexus->channels, link) {
		tmf->holds++;
		srpt_channel_kick(ch);
	}
	spin_unlock(&nexus->lock);
}

void srpt_tmf_executed(struct srpt_cmd *tmf)
{
	struct srpt_nexus *nexus = tmf->ch->nexus;

	spin_lock(&nexus->lock);
	drop_hold(tmf);
	spin_unlock(&nexus->lock);
}

/* If a reset aborts this function in turn, its result stays "complete". */
void srpt_tmf_submit(struct srpt_cmd *tmf)
{
	const struct srpt_request *req = &tmf->req;
	u8 function = req->function == SRP_TSK_LUN_RESET ? TMR_LUN_RESET :
							   TMR_ABORT_TASK;

	memset(&tmf->se_cmd, 0, sizeof(tmf->se_cmd));
	tmf->se_cmd.tag = req->tag;
	if (srpt_channel_closing(tmf->ch) ||
	    target_submit_tmr(&tmf->se_cmd, tmf->ch->nexus->session, tmf->sense,
			      req->lun, NULL, function, GFP_KERNEL,
			      req->task_tag, 0)) {
		tmf->result.status = SRPT_TMF_FAILED;
		srpt_turn_end(&tmf->turn);
		srpt_tmf_executed(tmf);
	}
}

/* Without a reference. LIO tells a function's device only by starting it. */
static const struct se_device *device_of(const struct srpt_cmd *tmf)
{
	struct se_node_acl *acl = srpt_nexus_acl(tmf->ch->nexus);
	const struct se_device *dev = NULL;
	struct se_dev_entry *entry;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &acl->lun_entry_hlist, link) {
		if (entry->mapped_lun == tmf->req.lun) {
			dev = rcu_dereference(entry->se_lun->lun_se_dev);
			break;
		}
	}
	rcu_read_unlock();
	return dev;
}

void srpt_tmf_start(struct srpt_cmd *tmf)
{
	const struct se_device *dev = NULL;

	if (!supported(tmf)) {
		tmf->result.status = SRPT_TMF_NOT_SUPPORTED;
		srpt_cmd_respond(tmf);
		return;
	}
	srpt_cmd_set_state(tmf, SRPT_CMD_IN_LIO);
	if (tmf->req.function == SRP_TSK_LUN_RESET)
		dev = device_of(tmf);
	if (!dev || srpt_turn_take(&tmf->turn, dev))
		srpt_tmf_submit(tmf);
}

void srpt_tmf_set_result(struct srpt_cmd *tmf, u8 lio_response)
{
	/* Aborting a command that has finished is a success. */
	if (lio_response != TMR_FUNCTION_COMPLETE &&
	    lio_response != TMR_TASK_DOES_NOT_EXIST)
		tmf->result.status = SRPT_TMF_FAILED;
}

static void doom_commands(struct srpt_cmd *tmf, struct srpt_channel *ch)
{
	struct srpt_cmd *cmd;

	/* A login may still be making the slots of an idle channel. */
	if (!ch->nr_active)
		return;
	/* Only this worker moves a slot into or out of the free state. */
	for (cmd = ch->slots; cmd < ch->slots + ch->nr_slots; cmd++) {
		if (READ_ONCE(cmd->state) == SRPT_CMD_FREE ||
		    !affects(tmf, cmd))
			continue;
		cmd->doomed = true;
		cmd->doomed_from_afar |= tmf->ch != ch;
		tmf->holds++;
	}
}

/* The worker has emptied its completion queue since it read @count. */
void srpt_tmf_apply(struct srpt_channel *ch, u64 count)
{
	struct srpt_nexus *nexus = ch->nexus;
	struct srpt_cmd *tmf, *next;

	spin_lock(&nexus->lock);
	list_for_each_entry_safe(tmf, next, &nexus->tmfs, tmf_link) {
		if (tmf->tmf_number > ch->tmfs_seen &&
		    tmf->tmf_number <= count) {
			doom_commands(tmf, ch);
			drop_hold(tmf);
		}
	}
	ch->tmfs_seen = max(ch->tmfs_seen, count);
	spin_unlock(&nexus->lock);
}

void srpt_tmf_command_gone(struct srpt_cmd *cmd)
{
	struct srpt_nexus *nexus = cmd->ch->nexus;
	struct srpt_cmd *tmf, *next;

	spin_lock(&nexus->lock);
	list_for_each_entry_safe(tmf, next, &nexus->tmfs, tmf_link)
		if (tmf->tmf_number <= cmd->ch->tmfs_seen && affects(tmf, cmd))
			drop_hold(tmf);
	spin_unlock(&nexus->lock);
}

/* The channel has no commands, and will look at no TMF again. */
void srpt_tmf_channel_gone(struct srpt_channel *ch)
{
	struct srpt_cmd *tmf, *next;

	lockdep_assert_held(&ch->nexus->lock);
	list_for_each_entry_safe(tmf, next, &ch->nexus->tmfs, tmf_link)
		if (tmf->tmf_number > ch->tmfs_seen)
			drop_hold(tmf);
	ch->tmfs_seen = U64_MAX;
}
