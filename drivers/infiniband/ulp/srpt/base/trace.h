/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints, whose names and fields are a released interface. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM srpt

#if !defined(SRPT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SRPT_TRACE_H

#include <linux/tracepoint.h>

#include "base/report.h"
#include "base/states.h"
#include "wire/wire.h"

/* clang-format off */
TRACE_DEFINE_ENUM(SRPT_TRACED_CONNECTING);
TRACE_DEFINE_ENUM(SRPT_TRACED_LIVE);
TRACE_DEFINE_ENUM(SRPT_TRACED_CLOSING);
TRACE_DEFINE_ENUM(SRPT_TRACED_DEAD);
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
	TP_PROTO(u64 channel, enum srpt_traced_state state,
		 enum srpt_reason reason),
	TP_ARGS(channel, state, reason),
	TP_STRUCT__entry(__field(u64, channel)
			 __field(int, state)
			 __array(char, reason, 24)),
	TP_fast_assign(__entry->channel = channel;
		       __entry->state = state;
		       strscpy(__entry->reason, srpt_reason_token(reason),
			       sizeof(__entry->reason));),
	TP_printk("channel=%llu state=%s reason=%s", __entry->channel,
		  __print_symbolic(__entry->state,
				   { SRPT_TRACED_CONNECTING, "CONNECTING" },
				   { SRPT_TRACED_LIVE, "LIVE" },
				   { SRPT_TRACED_CLOSING, "CLOSING" },
				   { SRPT_TRACED_DEAD, "DEAD" }),
		  __entry->reason)
);

TRACE_EVENT(srpt_cmd_state,
	TP_PROTO(u64 channel, const struct srpt_request *req, u8 status,
		 enum srpt_cmd_state state),
	TP_ARGS(channel, req, status, state),
	TP_STRUCT__entry(__field(u64, channel)
			 __field(u64, tag)
			 __field(u64, lun)
			 __field(u32, len)
			 __field(u8, opcode)
			 __field(u8, status)
			 __field(u8, state)),
	TP_fast_assign(__entry->channel = channel;
		       __entry->tag = req->tag;
		       __entry->lun = req->lun;
		       __entry->len = req->data.len;
		       __entry->opcode = req->opcode;
		       __entry->status = status;
		       __entry->state = state;),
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
#define TRACE_INCLUDE_PATH base
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
