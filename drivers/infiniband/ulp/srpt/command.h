/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_COMMAND_H
#define SRPT_COMMAND_H

#include <target/target_core_base.h>

#include "channel.h"
#include "transfer.h"
#include "turn.h"

/* Each slot has room for a response; the first room is no command's. */
#define SRPT_CRED_REQ_SLOT 0
/* Whole cache lines, and none that straddles a page. */
#define SRPT_RESPONSE_ROOM 256

enum srpt_cmd_state {
	SRPT_CMD_FREE,
	SRPT_CMD_PARKED,
	SRPT_CMD_FETCH_TABLE,
	SRPT_CMD_IN_LIO,
	SRPT_CMD_DATA_OUT,
	SRPT_CMD_RESPONDING,
};

/*
 * A SCSI command or a task-management function (TMF). It has one owner at a
 * time: the channel's worker, LIO, or the send queue.
 */
struct srpt_cmd {
	struct srpt_channel *ch;
	u32 slot;
	enum srpt_cmd_state state;
	struct srpt_cmd *next_free; /* the worker's */
	struct list_head queue; /* parked or aborted */
	struct srpt_send send;

	struct srpt_iu *iu; /* until the response is built */
	struct srpt_request req;
	enum srpt_wire_error error;
	struct srpt_buffer *buffer;
	struct srpt_buffer *table;
	struct srpt_result result;
	u32 data_in_len;
	bool answered; /* LIO gave a status */
	bool report_abort; /* the LUN wants TASK ABORTED to be sent */

	/* What TMFs know it by; the worker's */
	u64 arrival;
	u64 tmfs_before;
	bool doomed; /* a TMF's response waits for it */
	bool doomed_from_afar; /* and that TMF came on another channel */
	/* If it is a TMF; under the nexus's lock */
	struct list_head tmf_link;
	u64 tmf_number;
	unsigned int holds;

	/* LIO's own operations, while ours stands in for them */
	sense_reason_t (*caw_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*caw_complete)(struct se_cmd *se_cmd, bool success,
				       int *post_ret);
	struct srpt_turn turn;

	struct srpt_transfer xfer;
	struct se_cmd se_cmd;
	u8 sense[TRANSPORT_SENSE_BUFFER];
};

int srpt_cmds_alloc(struct srpt_channel *ch);
void srpt_cmds_free(struct srpt_channel *ch);
void srpt_cmds_unregister(struct srpt_channel *ch);
void srpt_cmds_run(struct srpt_channel *ch, struct list_head *aborted);

bool srpt_cmd_receive(struct srpt_channel *ch, struct srpt_iu *iu,
		      const struct srpt_request *req,
		      enum srpt_wire_error error);
void srpt_cmd_set_state(struct srpt_cmd *cmd, enum srpt_cmd_state state);
void srpt_cmd_fetch_data(struct srpt_cmd *cmd, u32 len);
void srpt_cmd_respond(struct srpt_cmd *cmd);
void srpt_cmd_abandon(struct srpt_cmd *cmd);

static inline void *srpt_response_begin(struct srpt_channel *ch, u32 slot)
{
	u32 at = slot * SRPT_RESPONSE_ROOM;

	ib_dma_sync_single_for_cpu(ch->rq.dev,
				   srpt_buffer_dma(ch->responses, at),
				   SRPT_RESPONSE_ROOM, DMA_BIDIRECTIONAL);
	return srpt_buffer_virt(ch->responses, at);
}

static inline void srpt_response_add(struct srpt_channel *ch,
				     struct srpt_send *send, u32 slot, u32 len,
				     bool solicited)
{
	u64 dma = srpt_buffer_dma(ch->responses, slot * SRPT_RESPONSE_ROOM);

	ib_dma_sync_single_for_device(ch->rq.dev, dma, SRPT_RESPONSE_ROOM,
				      DMA_BIDIRECTIONAL);
	srpt_sendq_add_iu(ch, send, dma, len, solicited);
}

#endif
