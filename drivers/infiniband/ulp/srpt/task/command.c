// SPDX-License-Identifier: GPL-2.0
/*
 * Gets a SCSI command its buffer, and fetches its descriptors and its Data-Out
 * from the initiator, or refuses it as malformed.
 */

#include <scsi/scsi_proto.h>

#include "lio/quirks.h"
#include "task/command.h"
#include "task/dispatch.h"
#include "task/response.h"

/*
 * RDMA READs share a completion up to this many bytes, which delays the first of
 * them by about 10 microseconds on a link of 56 Gb/s.
 */
#define SHARED_BYTES SZ_64K

static struct srpt_cmd *to_cmd(struct srpt_send *send)
{
	return container_of(send, struct srpt_cmd, send);
}

/* Answers a command that has an error, and is in no list. */
void srpt_cmd_refuse(struct srpt_cmd *cmd)
{
	bool too_large = cmd->error == SRPT_WIRE_DATA_LIMIT;
	struct srpt_peer peer = cmd->q->conn->peer;

	srpt_stats_name_peer(cmd->q->set->stats, &peer);
	srpt_report(&peer, SRPT_MALFORMED_COMMAND, "%s; %s",
		    srpt_wire_strerror(cmd->error),
		    too_large ? "raise that parameter, or lower max_sect" :
				"update the initiator's driver");
	/* The codes are INVALID FIELD IN CDB, and IN COMMAND INFORMATION UNIT. */
	srpt_cmd_respond_with_sense(cmd, ILLEGAL_REQUEST,
				    too_large ? 0x24 : 0x0e,
				    too_large ? 0 : 0x03);
}

/*
 * A command needs its read, and so can't wait for the end of the whole batch. It
 * may share the completion of a small read that comes next, though.
 */
static bool may_share_completion(struct srpt_cmd *cmd)
{
	struct srpt_sendq *sq = &cmd->q->conn->sq;
	struct srpt_send *next = srpt_sendq_next_alike(sq, &cmd->send);

	return next &&
	       sq->unsignalled_bytes + to_cmd(next)->xfer.len <= SHARED_BYTES;
}

static bool build_read(struct srpt_send *send)
{
	struct srpt_cmd *cmd = to_cmd(send);

	if (!srpt_transfer_build(&cmd->xfer, cmd->q->conn))
		return false;
	if (!may_share_completion(cmd))
		srpt_sendq_signal(&cmd->q->conn->sq);
	return true;
}

static void read_done(struct srpt_send *send, bool ok)
{
	struct srpt_cmd *cmd = to_cmd(send);
	struct srpt_conn *conn = cmd->q->conn;

	cmd->times.fetching += cmd->q->now - send->offered;
	srpt_transfer_unregister(&cmd->xfer, conn);
	if (ok && srpt_transfer_unfinished(&cmd->xfer)) {
		srpt_sendq_queue(conn, send, send->ops);
		return;
	}
	srpt_transfer_end(&cmd->xfer);
	srpt_lunq_recheck(cmd->lunq);

	if (cmd->state == SRPT_CMD_FETCH_TABLE) {
		if (ok && cmd->xfer.local == cmd->table)
			cmd->error =
				srpt_check_table(cmd->table, &cmd->req.data);
		srpt_cmd_set_state(cmd, SRPT_CMD_PARKED);
		return;
	}
	cmd->lunq->unfetched -= cmd->share.unfetched;
	cmd->share.unfetched = 0;
	if (likely(ok && !READ_ONCE(cmd->abort))) {
		cmd->progress = SRPT_FETCHED;
		srpt_dispatch(cmd);
	} else {
		srpt_dispatch_stop(cmd);
	}
}

static const struct srpt_send_ops read_ops = {
	.build = build_read,
	.done = read_done,
};

/*
 * Reads @len bytes of Data-Out. The worker then dispatches the command, or fails
 * it.
 */
void srpt_cmd_fetch_data(struct srpt_cmd *cmd, u32 len)
{
	srpt_cmd_set_state(cmd, SRPT_CMD_DATA_OUT);
	/* A sweep that saw the command in LIO must not wait for its initiator. */
	if (unlikely(srpt_cmd_must_stop(cmd))) {
		srpt_dispatch_stop(cmd);
		return;
	}
	srpt_transfer_data(&cmd->xfer, cmd->q->conn, cmd->buffer, cmd->table,
			   &cmd->req.data, len);
	/* The send work has normal priority, so an urgent read goes around it. */
	if (READ_ONCE(cmd->q->conn->urgent))
		srpt_sendq_post_now(cmd->q->conn, &cmd->send, &read_ops);
	else
		srpt_sendq_queue(cmd->q->conn, &cmd->send, &read_ops);
}

static int get_buffer(struct srpt_cmd *cmd, struct srpt_buffer **place, u32 len,
		      struct srpt_overdraft *overdraft)
{
	struct srpt_buffer *buf;

	buf = srpt_cache_get(&cmd->q->cache, len, overdraft);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	*place = buf;
	return 0;
}

static bool lacks_table(const struct srpt_cmd *cmd)
{
	return cmd->req.data.table.len && !cmd->table;
}

static int fetch_table(struct srpt_cmd *cmd)
{
	const struct srpt_data *data = &cmd->req.data;
	int ret;

	/*
	 * The descriptors' buffer ignores max_buffer_mb. Waiting would deadlock
	 * if the data has the one buffer that the nexus may have past that.
	 */
	ret = get_buffer(cmd, &cmd->table, data->table.len, NULL);
	if (ret)
		return ret;
	cmd->table->clean_len = 0;
	srpt_cmd_set_state(cmd, SRPT_CMD_FETCH_TABLE);
	srpt_transfer_table(&cmd->xfer, cmd->q->conn, cmd->table, data);
	srpt_sendq_queue(cmd->q->conn, &cmd->send, &read_ops);
	return -EINPROGRESS;
}

/*
 * The worker calls this for a parked command that needs a buffer. Returns 0 if
 * it can start, -EAGAIN if it must wait for the pool, -EINPROGRESS if its
 * descriptors are being fetched, or -ENOMEM.
 */
int srpt_cmd_prepare(struct srpt_cmd *cmd)
{
	u32 len = srpt_quirk_buffer_len(&cmd->req);
	int ret = get_buffer(cmd, &cmd->buffer, len, &cmd->q->set->overdraft);

	/* Stalled disks may hold the whole pool, and the overdraft of the nexus too. */
	if (unlikely(ret == -EAGAIN) &&
	    !atomic_xchg(&cmd->lunq->disk->reserve_taken, true)) {
		cmd->share.reserve = true;
		ret = get_buffer(cmd, &cmd->buffer, len, NULL);
	}
	return ret || likely(!lacks_table(cmd)) ? ret : fetch_table(cmd);
}

/*
 * Returns the first @len bytes of a parked command's Data-Out, which fit a page.
 * Until they are here it returns -EINPROGRESS, and the worker asks again. Like a
 * table, they ignore max_buffer_mb, since other commands wait for them.
 */
const u8 *srpt_cmd_peek(struct srpt_cmd *cmd, u32 len)
{
	const struct srpt_data *data = &cmd->req.data;
	int ret;

	if (data->immediate)
		return data->immediate;
	if (cmd->buffer)
		return srpt_buffer_virt(cmd->buffer, 0);
	if (lacks_table(cmd))
		return ERR_PTR(fetch_table(cmd));
	ret = get_buffer(cmd, &cmd->buffer, len, NULL);
	if (ret)
		return ERR_PTR(ret);
	cmd->buffer->clean_len = 0;
	srpt_cmd_set_state(cmd, SRPT_CMD_FETCH_TABLE);
	srpt_transfer_data(&cmd->xfer, cmd->q->conn, cmd->buffer, cmd->table,
			   data, len);
	srpt_sendq_queue(cmd->q->conn, &cmd->send, &read_ops);
	return ERR_PTR(-EINPROGRESS);
}

/* The command gets its real buffer, within the limits, when its turn comes. */
void srpt_cmd_end_peek(struct srpt_cmd *cmd)
{
	if (cmd->buffer)
		srpt_cache_put(&cmd->q->cache, cmd->buffer);
	cmd->buffer = NULL;
}
