/* SPDX-License-Identifier: GPL-2.0 */
/* Why a peer was refused or disconnected, and how the administrator is told. */
#ifndef SRPT_REPORT_H
#define SRPT_REPORT_H

#include <linux/seq_file.h>
#include <rdma/ib_verbs.h>

#include "wire/names.h"

#define SRPT_ADDRESS_TEXT_LEN 48
#define SRPT_HOST_NAME_LEN 65
/* A name of which every byte needs an escape is cut short. */
#define SRPT_PEER_TEXT_LEN 256
#define SRPT_REPORT_LEN 512
#define SRPT_NR_REPORTS 64

/* A peer and the port that it reached. It is a copy, so it can outlive both. */
struct srpt_peer {
	struct srpt_endpoints ends;
	char device[IB_DEVICE_NAME_MAX];
	u32 port;
	u64 session; /* the ID of its nexus, or 0 before it has one */
	bool by_port_guid; /* it gave our port's GUID as the target's extension */
	char host[SRPT_HOST_NAME_LEN]; /* only a copy for the log has this */
};

enum srpt_reason {
	SRPT_NO_REASON,
	/* These refuse a login. */
	SRPT_NOT_CONFIGURED,
	SRPT_DISABLED,
	SRPT_FENCED,
	SRPT_NO_ACL,
	SRPT_BLOCKED,
	SRPT_WRONG_TARGET_ID,
	SRPT_IU_LENGTH,
	SRPT_BUFFER_FORMAT,
	SRPT_MALFORMED_LOGIN,
	SRPT_CHANNEL_LIMIT,
	SRPT_EXTRA_CHANNEL,
	SRPT_HALF_OPEN_LIMIT,
	SRPT_NO_RESOURCES,
	/* This one refuses a command. */
	SRPT_MALFORMED_COMMAND,
	/* These close a connection. */
	SRPT_LOGOUT,
	SRPT_REPLACED,
	SRPT_TPG_DISABLED,
	SRPT_TPG_FENCED,
	SRPT_ACL_CHANGED,
	SRPT_ACL_BLOCKED,
	SRPT_DEVICE_GONE,
	SRPT_DEVICE_FAILED,
	SRPT_LOGIN_ABANDONED,
	SRPT_PROTOCOL_ERROR,
	SRPT_LINK_DOWN,
	SRPT_RETRIES_EXHAUSTED,
	SRPT_NOT_RECEIVING,
	SRPT_BAD_KEY,
	SRPT_QUEUE_ERROR,
};

/* One trouble of one peer, with how often and when it last happened. */
struct srpt_record {
	struct srpt_peer peer;
	enum srpt_reason reason; /* none if the record is unused */
	u64 count;
	u64 seen; /* in jiffies */
	u64 quiet_until;
	char text[SRPT_REPORT_LEN];
};

const char *srpt_reason_token(enum srpt_reason reason);
u32 srpt_reject_code(enum srpt_reason reason);
void srpt_format_address(const struct srpt_endpoints *ends,
			 char text[SRPT_ADDRESS_TEXT_LEN]);
void srpt_format_peer(const struct srpt_peer *peer,
		      char text[SRPT_PEER_TEXT_LEN]);

__printf(3, 4) void srpt_report(const struct srpt_peer *peer,
				enum srpt_reason reason, const char *fmt, ...);
void srpt_report_close(const struct srpt_peer *peer, enum srpt_reason reason,
		       const char *detail);
void srpt_report_rearm(void);
bool srpt_report_get(unsigned int index, struct srpt_record *copy);
void srpt_show_value(struct seq_file *m, const char *value);
void srpt_show_field(struct seq_file *m, const char *key, const char *value);

#endif
