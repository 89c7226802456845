/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM srpt

#if !defined(SRPT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SRPT_TRACE_H

#include <linux/tracepoint.h>

#include "channel.h"
#include "command.h"

/* clang-format off */
TRACE_DEFINE_ENUM(SRPT_CONNECTING);
TRACE_DEFINE_ENUM(SRPT_LIVE);
TRACE_DEFINE_ENUM(SRPT_CLOSING);
TRACE_DEFINE_ENUM(SRPT_DEAD);
TRACE_DEFINE_ENUM(SRPT_CMD_FREE);
TRACE_DEFINE_ENUM(SRPT_CMD_PARKED);
TRACE_DEFINE_ENUM(SRPT_CMD_FETCH_TABLE);
TRACE_DEFINE_ENUM(SRPT_CMD_IN_LIO);
TRACE_DEFINE_ENUM(SRPT_CMD_DATA_OUT);
TRACE_DEFINE_ENUM(SRPT_CMD_RESPONDING);

TRACE_EVENT(srpt_login,
	TP_PROTO(const struct srpt_peer *peer, u64 channel, u32 reject),
	TP_ARGS(peer, channel, reject),
	TP_STRUCT__entry(__array(u8, initiator, SRPT_ID_LEN)
			 __field(u64, channel)
			 __field(u32, reject)),
	TP_fast_assign(memcpy(__entry->initiator, peer->ends.initiator_id,
			      SRPT_ID_LEN);
		       __entry->channel = channel;
		       __entry->reject = reject;),
	TP_printk("initiator=%s channel=%llu reject=%#x",
		  __print_hex_str(__entry->initiator, SRPT_ID_LEN),
		  __entry->channel, __entry->reject)
);

TRACE_EVENT(srpt_channel_state,
	TP_PROTO(const struct srpt_channel *ch),
	TP_ARGS(ch),
	TP_STRUCT__entry(__field(u64, channel)
			 __field(int, state)
			 __array(char, reason, 24)),
	TP_fast_assign(__entry->channel = ch->id;
		       __entry->state = ch->state;
		       strscpy(__entry->reason, srpt_reason_token(ch->reason),
			       sizeof(__entry->reason));),
	TP_printk("channel=%llu state=%s reason=%s", __entry->channel,
		  __print_symbolic(__entry->state,
				   { SRPT_CONNECTING, "CONNECTING" },
				   { SRPT_LIVE, "LIVE" },
				   { SRPT_CLOSING, "CLOSING" },
				   { SRPT_DEAD, "DEAD" }),
		  __entry->reason)
);

TRACE_EVENT(srpt_cmd_state,
	TP_PROTO(const struct srpt_cmd *cmd),
	TP_ARGS(cmd),
	TP_STRUCT__entry(__field(u64, channel)
			 __field(u64, tag)
			 __field(u64, lun)
			 __field(u32, len)
			 __field(u8, opcode)
			 __field(u8, status)
			 __field(u8, state)),
	TP_fast_assign(__entry->channel = cmd->ch->id;
		       __entry->tag = cmd->req.tag;
		       __entry->lun = cmd->req.lun;
		       __entry->len = cmd->req.data.len;
		       __entry->opcode = cmd->req.opcode;
		       __entry->status = cmd->result.status;
		       __entry->state = cmd->state;),
	TP_printk("channel=%llu tag=%#llx iu=%#x lun=%llu len=%u status=%#x state=%s",
		  __entry->channel, __entry->tag, __entry->opcode, __entry->lun,
		  __entry->len, __entry->status,
		  __print_symbolic(__entry->state,
				   { SRPT_CMD_FREE, "FREE" },
				   { SRPT_CMD_PARKED, "PARKED" },
				   { SRPT_CMD_FETCH_TABLE, "FETCH_TABLE" },
				   { SRPT_CMD_IN_LIO, "IN_LIO" },
				   { SRPT_CMD_DATA_OUT, "DATA_OUT" },
				   { SRPT_CMD_RESPONDING, "RESPONDING" }))
);

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
