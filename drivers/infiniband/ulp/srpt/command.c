// SPDX-License-Identifier: GPL-2.0
/*
 * A command's states, outside LIO:
 *
 * FREE > PARKED > [FETCH_TABLE] > IN_LIO > [DATA_OUT > IN_LIO] > RESPONDING
 */

#include <linux/slab.h>
#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>

#include "backend.h"
#include "command.h"
#include "credit.h"
#include "nexus.h"
#include "tmf.h"
#include "trace.h"

static_assert(SRPT_MAX_RSP_LEN <= SRPT_RESPONSE_ROOM);
static_assert(TRANSPORT_SENSE_BUFFER <= SRPT_MAX_SENSE_LEN);

void srpt_cmd_set_state(struct srpt_cmd *cmd, enum srpt_cmd_state state)
{
	WRITE_ONCE(cmd->state, state);
	trace_srpt_cmd_state(cmd);
}

static void free_cmd(struct srpt_cmd *cmd)
{
	struct srpt_channel *ch = cmd->ch;

	srpt_transfer_end(&cmd->xfer, ch);
	if (cmd->buffer)
		srpt_cache_put(&ch->cache, cmd->buffer);
	if (unlikely(cmd->table))
		srpt_cache_put(&ch->cache, cmd->table);
	/* Before a TMF is released, so that its response has this credit. */
	if (unlikely(cmd->iu))
		srpt_channel_recycle(ch, cmd->iu, true);
	if (unlikely(cmd->doomed))
		srpt_tmf_command_gone(cmd);
	srpt_cmd_set_state(cmd, SRPT_CMD_FREE);
	cmd->next_free = ch->free_cmds;
	ch->free_cmds = cmd;
	ch->nr_active--;
}

/* Ends a command without a response. */
static void drop(struct srpt_cmd *cmd)
{
	struct srpt_channel *ch = cmd->ch;

	ch->counters[SRPT_ABORTS]++;
	srpt_channel_recycle(ch, cmd->iu, true);
	cmd->iu = NULL;
	if (cmd->doomed_from_afar)
		srpt_credit_request(ch);
	free_cmd(cmd);
}

/* Data-In and the response go out as one chain. */
static bool build_response(struct srpt_send *send)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);
	struct srpt_channel *ch = cmd->ch;
	struct srp_rsp *rsp;
	u32 len;

	if (cmd->data_in_len && !srpt_transfer_build(&cmd->xfer, ch))
		return false;
	if (!srpt_sendq_has_room_for_iu(&ch->sq))
		return false;

	srpt_recvq_recycle(&ch->rq, cmd->iu, true);
	cmd->iu = NULL;
	rsp = srpt_response_begin(ch, cmd->slot);
	len = srpt_build_rsp(rsp, ch->terms.rsp_len, &cmd->req, &cmd->result,
			     srpt_recvq_grant(&ch->rq));
	srpt_response_add(ch, send, cmd->slot, len, rsp->sol_not);
	return true;
}

static void count_command(const struct srpt_cmd *cmd)
{
	u64 *counters = cmd->ch->counters;

	counters[SRPT_COMMANDS]++;
	counters[SRPT_READ_BYTES] += cmd->data_in_len;
	if (cmd->result.status == SAM_STAT_TASK_ABORTED)
		counters[SRPT_ABORTS]++;
	else if (cmd->result.status != SAM_STAT_GOOD)
		counters[SRPT_ERRORS]++;
	else if (cmd->req.data.dir == SRPT_DATA_OUT)
		counters[SRPT_WRITE_BYTES] += cmd->req.data.len;
}

static void response_done(struct srpt_send *send, bool ok)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);

	if (cmd->req.opcode == SRP_CMD)
		count_command(cmd);
	free_cmd(cmd);
}

static const struct srpt_send_ops response_ops = {
	.build = build_response,
	.done = response_done,
};

/* From any context, by the command's owner, who then no longer owns it. */
void srpt_cmd_respond(struct srpt_cmd *cmd)
{
	srpt_cmd_set_state(cmd, SRPT_CMD_RESPONDING);
	if (cmd->data_in_len)
		srpt_transfer_data(&cmd->xfer, cmd->ch, cmd->buffer, cmd->table,
				   &cmd->req.data, cmd->data_in_len);
	srpt_sendq_queue(cmd->ch, &cmd->send, &response_ops);
}

/* Likewise, for a command that LIO aborted without a status. */
void srpt_cmd_abandon(struct srpt_cmd *cmd)
{
	struct srpt_channel *ch = cmd->ch;
	unsigned long flags;

	spin_lock_irqsave(&ch->lock, flags);
	list_add_tail(&cmd->queue, &ch->aborted);
	srpt_channel_kick(ch);
	spin_unlock_irqrestore(&ch->lock, flags);
}

static void respond_with(struct srpt_cmd *cmd, u8 status)
{
	cmd->result.status = status;
	srpt_cmd_respond(cmd);
}

static void refuse(struct srpt_cmd *cmd)
{
	bool too_large = cmd->error == SRPT_WIRE_DATA_LIMIT;

	srpt_report(&cmd->ch->peer, SRPT_MALFORMED_COMMAND, "%s; %s",
		    srpt_wire_strerror(cmd->error),
		    too_large ? "raise that parameter, or lower max_sect" :
				"update the initiator's driver");
	/* INVALID FIELD IN CDB, or IN COMMAND INFORMATION UNIT */
	scsi_build_sense_buffer(0, cmd->sense, ILLEGAL_REQUEST,
				too_large ? 0x24 : 0x0e, too_large ? 0 : 0x03);
	cmd->result.sense_len = sizeof(cmd->sense);
	respond_with(cmd, SAM_STAT_CHECK_CONDITION);
}

static bool build_read(struct srpt_send *send)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);

	if (!srpt_transfer_build(&cmd->xfer, cmd->ch))
		return false;
	/* The command waits for this, so it can't wait for the whole batch. */
	srpt_sendq_signal(cmd->ch);
	return true;
}

static void read_done(struct srpt_send *send, bool ok)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);
	struct srpt_channel *ch = cmd->ch;

	srpt_transfer_unregister(&cmd->xfer, ch);
	if (ok && srpt_transfer_unfinished(&cmd->xfer)) {
		srpt_sendq_queue(ch, send, send->ops);
		return;
	}
	srpt_transfer_end(&cmd->xfer, ch);

	if (cmd->state == SRPT_CMD_FETCH_TABLE) {
		if (ok)
			cmd->error =
				srpt_check_table(cmd->table, &cmd->req.data);
		srpt_cmd_set_state(cmd, SRPT_CMD_PARKED);
		return;
	}
	srpt_cmd_set_state(cmd, SRPT_CMD_IN_LIO);
	if (ok && !srpt_channel_closing(ch))
		srpt_backend_execute(cmd);
	else
		srpt_backend_fail(cmd);
}

static const struct srpt_send_ops read_ops = {
	.build = build_read,
	.done = read_done,
};

/* Always ends in srpt_backend_execute() or srpt_backend_fail(). */
void srpt_cmd_fetch_data(struct srpt_cmd *cmd, u32 len)
{
	srpt_cmd_set_state(cmd, SRPT_CMD_DATA_OUT);
	srpt_transfer_data(&cmd->xfer, cmd->ch, cmd->buffer, cmd->table,
			   &cmd->req.data, len);
	srpt_sendq_queue(cmd->ch, &cmd->send, &read_ops);
}

static int get_buffer(struct srpt_cmd *cmd, struct srpt_buffer **place, u32 len,
		      bool *overdraft)
{
	struct srpt_buffer *buf;

	buf = srpt_cache_get(&cmd->ch->cache, len, overdraft);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	*place = buf;
	return 0;
}

/* Returns -EAGAIN until the command has its buffer and its descriptors. */
static int prepare(struct srpt_cmd *cmd)
{
	const struct srpt_data *data = &cmd->req.data;
	struct srpt_channel *ch = cmd->ch;
	int ret;

	if (!data->len || data->immediate || cmd->buffer)
		return 0;
	ret = get_buffer(cmd, &cmd->buffer,
			 min(data->len + srpt_backend_overrun(cmd->req.cdb),
			     SRPT_MAX_BUFFER_LEN),
			 &ch->nexus->overdraft);
	if (ret || likely(!data->table.len))
		return ret;

	/* This can't wait for memory: the first buffer may be the overdraft. */
	ret = get_buffer(cmd, &cmd->table, data->table.len, NULL);
	if (ret)
		return ret;
	srpt_cmd_set_state(cmd, SRPT_CMD_FETCH_TABLE);
	srpt_transfer_table(&cmd->xfer, ch, cmd->table, data);
	srpt_sendq_queue(ch, &cmd->send, &read_ops);
	return -EAGAIN;
}

/* Returns false if the command stays parked, and those after it too. */
static bool start(struct srpt_cmd *cmd)
{
	int ret = prepare(cmd);

	if (ret == -EAGAIN)
		return false;
	list_del(&cmd->queue);
	if (unlikely(ret))
		respond_with(cmd, SAM_STAT_BUSY);
	else if (unlikely(cmd->error))
		refuse(cmd);
	else
		srpt_backend_submit(cmd);
	return true;
}

static void run_parked(struct srpt_channel *ch)
{
	bool may_start = srpt_channel_state(ch) == SRPT_LIVE &&
			 !READ_ONCE(ch->parked);
	struct srpt_cmd *cmd, *next;

	list_for_each_entry_safe(cmd, next, &ch->parked_cmds, queue) {
		if (unlikely(cmd->state != SRPT_CMD_PARKED)) {
			may_start = false;
		} else if (unlikely(cmd->doomed || srpt_channel_closing(ch))) {
			list_del(&cmd->queue);
			drop(cmd);
		} else if (may_start) {
			may_start = start(cmd);
		}
	}
}

/*
 * LIO's reset also catches commands that came just after it. The initiator
 * doesn't expect those to vanish, so they are answered.
 */
static void end_aborted(struct srpt_cmd *cmd)
{
	if (!cmd->doomed && cmd->report_abort)
		respond_with(cmd, SAM_STAT_TASK_ABORTED);
	else
		drop(cmd);
}

/* For the worker: moves on whatever can be moved. */
void srpt_cmds_run(struct srpt_channel *ch, struct list_head *aborted)
{
	struct srpt_cmd *cmd, *next;

	list_for_each_entry_safe(cmd, next, aborted, queue)
		end_aborted(cmd);
	run_parked(ch);

	/* These overtake parked commands, which they may be meant to end. */
	list_for_each_entry_safe(cmd, next, &ch->parked_tmfs, queue) {
		if (srpt_channel_state(ch) == SRPT_CONNECTING)
			break;
		list_del(&cmd->queue);
		srpt_tmf_start(cmd);
	}
}

/* Parks a request whose credit was good. Returns whether it now owns @iu. */
bool srpt_cmd_receive(struct srpt_channel *ch, struct srpt_iu *iu,
		      const struct srpt_request *req,
		      enum srpt_wire_error error)
{
	struct srpt_cmd *cmd = ch->free_cmds;

	if (WARN_ON_ONCE(!cmd)) {
		srpt_channel_close(ch, SRPT_QUEUE_ERROR, "no command slot");
		return false;
	}
	ch->free_cmds = cmd->next_free;
	ch->nr_active++;
	cmd->iu = iu;
	cmd->req = *req;
	cmd->error = error;
	cmd->buffer = NULL;
	cmd->table = NULL;
	/* LIO writes only some bytes of its sense data. */
	if (unlikely(cmd->result.sense_len))
		memset(cmd->sense, 0, sizeof(cmd->sense));
	cmd->result = (struct srpt_result){ .sense = cmd->sense };
	cmd->data_in_len = 0;
	cmd->answered = false;
	cmd->arrival = ++ch->arrivals;
	cmd->tmfs_before = ch->tmfs_seen;
	cmd->doomed = false;
	cmd->doomed_from_afar = false;
	srpt_cmd_set_state(cmd, SRPT_CMD_PARKED);

	if (likely(req->opcode == SRP_CMD)) {
		list_add_tail(&cmd->queue, &ch->parked_cmds);
	} else {
		list_add_tail(&cmd->queue, &ch->parked_tmfs);
		srpt_tmf_announce(cmd);
	}
	return true;
}

int srpt_cmds_alloc(struct srpt_channel *ch)
{
	u32 i, count = ch->terms.credits + ch->sq.max_ius;

	ch->slots = kvzalloc_node(array_size(count, sizeof(*ch->slots)),
				  GFP_KERNEL | __GFP_RETRY_MAYFAIL,
				  ibdev_to_node(ch->rq.dev));
	ch->responses =
		srpt_buffer_alloc(ch->rq.dev, (count + 1) * SRPT_RESPONSE_ROOM);
	if (!ch->slots || !ch->responses)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		struct srpt_cmd *cmd = &ch->slots[i];

		cmd->ch = ch;
		cmd->slot = SRPT_CRED_REQ_SLOT + 1 + i;
		srpt_backend_init(cmd);
		cmd->next_free = ch->free_cmds;
		ch->free_cmds = cmd;
	}
	ch->nr_slots = count;
	return 0;
}

/* For the teardown, between the drain and the end of the queue pair. */
void srpt_cmds_unregister(struct srpt_channel *ch)
{
	u32 i;

	for (i = 0; i < ch->nr_slots; i++)
		srpt_transfer_unregister(&ch->slots[i].xfer, ch);
}

void srpt_cmds_free(struct srpt_channel *ch)
{
	srpt_buffer_free(ch->responses);
	kvfree(ch->slots);
}
