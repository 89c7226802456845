/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A plan is a copy of a device's persistent reservations. A change is made on it
 * first, so that the result can be saved, and then put in force in one step.
 * This header also compiles in user space.
 */
#ifndef SRPT_PLAN_H
#define SRPT_PLAN_H

#include "wire/names.h"

#define SRPT_PORT_NAME_LEN 256

enum srpt_pr_type {
	SRPT_UNRESERVED = 0,
	SRPT_WRITE_EXCLUSIVE = 1,
	SRPT_EXCLUSIVE_ACCESS = 3,
	SRPT_WRITE_REGISTRANTS_ONLY = 5,
	SRPT_ACCESS_REGISTRANTS_ONLY = 6,
	SRPT_WRITE_ALL_REGISTRANTS = 7,
	SRPT_ACCESS_ALL_REGISTRANTS = 8,
};

/* These qualify the unit attention PARAMETERS CHANGED. */
enum srpt_pr_attention {
	SRPT_NO_ATTENTION = 0,
	SRPT_RESERVATIONS_PREEMPTED = 3,
	SRPT_RESERVATIONS_RELEASED = 4,
	SRPT_REGISTRATIONS_PREEMPTED = 5,
};

/* An ACL stands for the port ID that last registered or logged in through it. */
struct srpt_port_id {
	bool known;
	u8 raw[SRPT_ID_LEN];
};

/* One I_T nexus of any fabric, which LIO knows by its ACL. */
struct srpt_pr_record {
	struct se_node_acl *acl; /* the plan holds no reference to it */
	u64 key; /* 0 if it is not registered */
	enum srpt_pr_attention attention; /* what its host is to be told */
	bool named; /* a request speaks for it, beside the sender */
	bool preempted; /* a PREEMPT AND ABORT would abort its commands */
	bool foreign; /* it is another fabric's */
	bool absent; /* its ACL is a stand-in; see pr/absent.c */
	bool all_ports; /* another fabric has registered it with ALL_TG_PT */
	u8 protocol;
	u16 relative_port;
	u16 tpg_tag;
	u64 target_lun;
	u64 mapped_lun;
	struct srpt_port_id port_id;
	char fabric[16];
	char session_id[16]; /* iSCSI's ISID, or empty */
	char initiator[SRPT_PORT_NAME_LEN];
	char target[SRPT_PORT_NAME_LEN];
	/* The rest is what the copy was made from. A new record has no ACL here. */
	struct {
		struct t10_pr_registration *reg;
		const struct se_node_acl *acl;
		u64 key;
	} was;
};

struct srpt_pr_plan {
	u32 generation;
	enum srpt_pr_type type;
	bool aptpl;
	bool reserved_6; /* a RESERVE(6) is held */
	bool save; /* the change must be written to the file first */
	struct {
		const struct t10_pr_registration *holder;
		u32 generation;
		enum srpt_pr_type type;
		bool aptpl;
	} was;
	struct srpt_pr_record *holder; /* any one, if all registrants hold it */
	struct srpt_pr_record *end;
	struct srpt_pr_record records[];
};

#define srpt_for_each_record(record, plan) \
	for (record = (plan)->records; record < (plan)->end; record++)

#endif
