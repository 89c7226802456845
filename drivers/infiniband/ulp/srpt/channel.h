/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_CHANNEL_H
#define SRPT_CHANNEL_H

#include <linux/completion.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "pool.h"
#include "qp.h"
#include "recvq.h"
#include "report.h"
#include "sendq.h"
#include "wire.h"

struct srpt_cm_ops;
struct srpt_cmd;
struct srpt_nexus;
struct srpt_port;

/* Forward only. */
enum srpt_channel_state {
	SRPT_CONNECTING,
	SRPT_LIVE,
	SRPT_CLOSING, /* nothing new is started or posted */
	SRPT_DEAD, /* the queue pair is gone; commands may still be in LIO */
};

enum srpt_counter {
	SRPT_COMMANDS,
	SRPT_READ_BYTES,
	SRPT_WRITE_BYTES,
	SRPT_ERRORS,
	SRPT_ABORTS,
	SRPT_CREDIT_WAITS,
	SRPT_SQ_WAITS,
	SRPT_BUFFER_WAITS,
	SRPT_POOL_MISSES,
	SRPT_NR_COUNTERS
};

/* The channel's one SRP_CRED_REQ. */
struct srpt_cred_req {
	struct srpt_send send;
	bool wanted;
	bool sending;
	bool unanswered; /* set under the send queue's mutex */
};

struct srpt_channel {
	/* Fixed by the time that the login is accepted */
	u64 id; /* rises with each login */
	struct srpt_nexus *nexus;
	struct srpt_port *port;
	const struct srpt_cm_ops *cm;
	void *cm_id;
	struct srpt_peer peer;
	struct srpt_terms terms;
	bool opened; /* it has all its queues */

	/* Under srpt_mutex; to change the link, the nexus's lock too */
	struct list_head link;
	u64 superseded_by; /* the first later login that waits for this one */
	bool parked; /* an older channel has yet to drain */

	spinlock_t lock; /* this group, and the send queue's inbox */
	enum srpt_channel_state state;
	enum srpt_reason reason;
	const char *detail;
	struct list_head aborted; /* commands that LIO gave back unanswered */

	struct srpt_qp qp;
	struct srpt_recvq rq;
	struct srpt_sendq sq;
	struct srpt_cache cache;

	/* The worker, and what only it touches */
	struct work_struct work;
	struct srpt_cmd *slots;
	struct srpt_buffer *responses;
	struct srpt_cmd *free_cmds;
	u32 nr_slots;
	u32 nr_active;
	struct list_head parked_cmds;
	struct list_head parked_tmfs;
	struct srpt_cred_req cred_req;
	u64 arrivals;
	u64 tmfs_seen;
	bool quiesced; /* it has seen the channel disconnected */
	bool drained; /* it is dead, and has no commands */
	u64 counters[SRPT_NR_COUNTERS]; /* each has one writer */

	struct delayed_work timer;
	bool check_due;
	bool notified; /* the CM was told that the RTU is lost */
	struct work_struct teardown;
	bool disconnected; /* the teardown's first stage is over */
	struct completion established;
};

struct srpt_channel *srpt_channel_alloc(struct srpt_port *port,
					const struct srpt_peer *peer,
					const struct srpt_cm_ops *cm,
					void *cm_id);
void srpt_channel_free(struct srpt_channel *ch);
int srpt_channel_open(struct srpt_channel *ch, u32 sq_size, bool use_srq,
		      u8 read_depth);
void srpt_channel_established(struct srpt_channel *ch);
void srpt_channel_heard_from_peer(struct srpt_channel *ch);
void srpt_channel_check_health(struct srpt_channel *ch, bool progress);
void srpt_channel_close(struct srpt_channel *ch, enum srpt_reason reason,
			const char *detail);
void srpt_channel_quiesced(struct srpt_channel *ch);
void srpt_channel_drained(struct srpt_channel *ch);
void srpt_channel_kick(struct srpt_channel *ch);
void srpt_channel_recycle(struct srpt_channel *ch, struct srpt_iu *iu,
			  bool credit);
void srpt_channel_add_counters(const struct srpt_channel *ch, u64 *sums);

static inline enum srpt_channel_state
srpt_channel_state(const struct srpt_channel *ch)
{
	/* Pairs with set_state(): whoever sees a state sees what led to it. */
	return smp_load_acquire(&ch->state);
}

static inline bool srpt_channel_closing(const struct srpt_channel *ch)
{
	return srpt_channel_state(ch) >= SRPT_CLOSING;
}

#endif
