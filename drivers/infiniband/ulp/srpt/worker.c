// SPDX-License-Identifier: GPL-2.0
/*
 * A channel's worker. It alone polls the completion queue, and takes and frees
 * command slots. Each pass first collects all that has arrived, and only then
 * calls into LIO, where it may sleep.
 */

#include <linux/blkdev.h>

#include "channel.h"
#include "command.h"
#include "credit.h"
#include "tmf.h"
#include "worker.h"

static void close_on_error(struct srpt_channel *ch, enum ib_wc_status status)
{
	enum srpt_reason reason;

	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
		reason = SRPT_RETRIES_EXHAUSTED;
		break;
	case IB_WC_RNR_RETRY_EXC_ERR:
		reason = SRPT_NOT_RECEIVING;
		break;
	case IB_WC_REM_ACCESS_ERR:
		reason = SRPT_BAD_KEY;
		break;
	case IB_WC_LOC_LEN_ERR:
		reason = SRPT_PROTOCOL_ERROR;
		break;
	default:
		reason = SRPT_QUEUE_ERROR;
		break;
	}
	srpt_channel_close(ch, reason, ib_wc_status_msg(status));
}

/* Returns whether a command now owns @iu. */
static bool receive(struct srpt_channel *ch, struct srpt_iu *iu)
{
	enum srpt_wire_error error;
	struct srpt_request req;

	error = srpt_parse_iu(iu->data, iu->len, &ch->terms, &req);
	if (!srpt_wire_answerable(error))
		srpt_channel_close(ch, SRPT_PROTOCOL_ERROR,
				   srpt_wire_strerror(error));
	else if (req.opcode == SRP_I_LOGOUT)
		srpt_channel_close(ch, SRPT_LOGOUT, NULL);
	else if (req.opcode == SRP_CRED_RSP)
		srpt_credit_answered(ch);
	else if (srpt_credit_spend(ch))
		return srpt_cmd_receive(ch, iu, &req, error);
	return false;
}

static void handle_receive(struct srpt_channel *ch, const struct ib_wc *wc)
{
	struct srpt_iu *iu = srpt_recvq_take(&ch->rq, wc);
	enum srpt_channel_state state = srpt_channel_state(ch);

	if (unlikely(state == SRPT_CONNECTING))
		srpt_channel_heard_from_peer(ch);
	if (state >= SRPT_CLOSING || !receive(ch, iu))
		srpt_channel_recycle(ch, iu, false);
}

/* Returns the number of the last send that succeeded, or 0. */
static u64 poll_until_empty(struct srpt_channel *ch)
{
	struct ib_wc *wc, *wcs = ch->qp.wcs;
	u64 completed = 0;
	int count;

	do {
		count = ib_poll_cq(ch->qp.cq, SRPT_POLL_BATCH, wcs);
		for (wc = wcs; wc < wcs + count; wc++) {
			if (unlikely(wc->status != IB_WC_SUCCESS))
				close_on_error(ch, wc->status);
			if (!srpt_is_send(wc))
				handle_receive(ch, wc);
			else if (wc->status == IB_WC_SUCCESS)
				completed = srpt_send_number(wc);
		}
	} while (count == SRPT_POLL_BATCH);

	if (count < 0)
		srpt_channel_close(ch, SRPT_QUEUE_ERROR,
				   "the completion queue can't be polled");
	return completed;
}

static void take_aborted(struct srpt_channel *ch, struct list_head *aborted)
{
	/* Whoever adds to the list kicks the worker afterwards. */
	if (likely(list_empty_careful(&ch->aborted)))
		return;
	spin_lock_irq(&ch->lock);
	list_splice_init(&ch->aborted, aborted);
	spin_unlock_irq(&ch->lock);
}

static void await_more(struct srpt_channel *ch)
{
	const int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;
	int missed = ib_req_notify_cq(ch->qp.cq, flags);

	if (missed > 0)
		srpt_channel_kick(ch);
	else if (missed < 0)
		srpt_channel_close(ch, SRPT_QUEUE_ERROR,
				   "the completion queue can't be armed");
}

void srpt_worker(struct work_struct *work)
{
	struct srpt_channel *ch = container_of(work, typeof(*ch), work);
	/* Pairs with the teardown, and so comes before the state. */
	bool disconnected = smp_load_acquire(&ch->disconnected);
	enum srpt_channel_state state = srpt_channel_state(ch);
	/* Pairs with srpt_channel_open(). */
	bool polling = state < SRPT_CLOSING && smp_load_acquire(&ch->opened);
	struct blk_plug plug;
	LIST_HEAD(aborted);
	u64 tmfs, completed;

	/*
	 * In this order: the function that aborted a command is then among
	 * those counted, and every command that came before one of those is in
	 * a slot by the time that they are applied.
	 */
	take_aborted(ch, &aborted);
	tmfs = srpt_tmf_count(ch);
	completed = polling ? poll_until_empty(ch) : 0;
	if (unlikely(tmfs != ch->tmfs_seen))
		srpt_tmf_apply(ch, tmfs);
	if (unlikely(polling && READ_ONCE(ch->check_due)))
		srpt_channel_check_health(ch, completed);

	blk_start_plug(&plug);
	if (completed)
		srpt_sendq_reap(ch, completed);
	if (unlikely(state == SRPT_DEAD))
		srpt_sendq_cancel(ch);
	srpt_cmds_run(ch, &aborted);
	blk_finish_plug(&plug);

	if (polling)
		await_more(ch);
	else if (state == SRPT_DEAD && !ch->nr_active)
		srpt_channel_drained(ch);
	else if (disconnected)
		srpt_channel_quiesced(ch);
}
