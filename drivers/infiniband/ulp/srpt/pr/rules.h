/* SPDX-License-Identifier: GPL-2.0 */
/* What SPC-4 says of PERSISTENT RESERVE OUT. This also compiles in user space. */
#ifndef SRPT_PR_RULES_H
#define SRPT_PR_RULES_H

#include "lio/plan.h"
#include "wire/cdb.h"

/* Each costs a search of the ACLs. */
#define SRPT_PR_MAX_NAMED 256
/* srpt_pr_parse() reads no more of a parameter list than this. */
#define SRPT_PR_MAX_LIST_LEN (28 + SRPT_PR_MAX_NAMED * 24)

/* A refusal other than a conflict is the additional sense of an ILLEGAL REQUEST. */
enum srpt_pr_verdict {
	SRPT_PR_GOOD = 0,
	SRPT_PR_CONFLICT = 1,
	SRPT_PR_BAD_LENGTH = 0x1a00,
	SRPT_PR_BAD_CDB = 0x2400,
	SRPT_PR_BAD_PARAMETER = 0x2600,
	SRPT_PR_BAD_RELEASE = 0x2604,
	SRPT_PR_NO_RESOURCES = 0x5504,
};

struct srpt_transport_id {
	u8 protocol;
	u8 reserved[7];
	u8 port_id[SRPT_ID_LEN];
};

struct srpt_pr_request {
	enum srpt_reserve_action action;
	u8 type; /* with the scope, which must be 0 */
	u64 key;
	u64 action_key;
	bool aptpl;
	bool all_ports; /* ALL_TG_PT */
	bool names_ports; /* SPEC_I_PT */
	bool unregister; /* UNREG */
	u16 relative_port; /* of a move's destination */
	u32 id_count;
	const struct srpt_transport_id *ids; /* within the parameter list */
	/* A fault in those, or in finding them, counts only if the key is right. */
	enum srpt_pr_verdict ids_verdict;
	bool takes; /* it is a preemption that gives the sender the reservation */
	bool changed; /* it is allowed, and is not one of those that do nothing */
};

enum srpt_pr_verdict srpt_pr_parse(const u8 *cdb, const void *list, u32 len,
				   const u8 *sender_id,
				   struct srpt_pr_request *rq);
enum srpt_pr_verdict srpt_pr_decide(struct srpt_pr_plan *plan,
				    struct srpt_pr_request *rq,
				    struct srpt_pr_record *sender);
struct srpt_pr_record *srpt_pr_find(struct srpt_pr_plan *plan,
				    const struct se_node_acl *acl);
bool srpt_pr_holds(const struct srpt_pr_plan *plan,
		   const struct srpt_pr_record *record);
u64 srpt_pr_holder_key(const struct srpt_pr_plan *plan);
void srpt_pr_drop(struct srpt_pr_plan *plan, struct srpt_pr_record *gone);

static inline bool srpt_pr_registers(const struct srpt_pr_request *rq)
{
	return rq->action == SRPT_PR_REGISTER ||
	       rq->action == SRPT_PR_REGISTER_ANYWAY;
}

static inline bool srpt_pr_all_hold(enum srpt_pr_type type)
{
	return type >= SRPT_WRITE_ALL_REGISTRANTS;
}

#endif
