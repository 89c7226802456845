/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_NEXUS_H
#define SRPT_NEXUS_H

#include "channel.h"
#include "target.h"

/* An I_T nexus: one session in LIO, shared by its channels. */
struct srpt_nexus {
	struct se_session *session;
	struct srpt_tpg *tpg;
	struct srpt_port *port;
	struct srpt_peer peer;
	u64 id;

	/* Under srpt_mutex */
	struct list_head link;
	unsigned int users; /* channels, until they are freed */
	bool closing; /* no channel can join */
	u64 counters[SRPT_NR_COUNTERS]; /* of channels that have left */

	spinlock_t lock; /* the next three; srpt_mutex too to change channels */
	struct list_head channels;
	struct list_head tmfs;
	u64 tmf_count;

	bool overdraft; /* the pool's */
};

extern struct list_head srpt_nexuses;

/* Under srpt_mutex */
bool srpt_nexus_is_of(const struct srpt_nexus *nexus,
		      const struct srpt_port *port,
		      const struct srpt_peer *peer,
		      const struct srpt_admission *admission);
int srpt_nexus_join(struct srpt_channel *ch,
		    const struct srpt_admission *admission, bool multichannel);
void srpt_nexus_close(struct srpt_nexus *nexus, enum srpt_reason reason);
void srpt_nexus_review_dynamic(void);

/* Without it */
void srpt_nexus_leave(struct srpt_channel *ch);
void srpt_nexus_put(struct srpt_nexus *nexus);
void srpt_nexus_wait(atomic_t *count);

static inline struct se_node_acl *srpt_nexus_acl(const struct srpt_nexus *nexus)
{
	return nexus->session->se_node_acl;
}

#endif
