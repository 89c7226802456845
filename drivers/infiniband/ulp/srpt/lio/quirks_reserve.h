/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around LIO's defects that lio/quirks_reserve*.c describe. */
#ifndef SRPT_QUIRKS_RESERVE_H
#define SRPT_QUIRKS_RESERVE_H

#include <linux/rculist.h>
#include <target/target_core_backend.h>

#include "lio/task.h"
#include "wire/cdb.h"
#include "wire/names.h"

enum srpt_reservation_type {
	SRPT_UNRESERVED = 0,
	SRPT_WRITE_EXCLUSIVE = 1,
	SRPT_EXCLUSIVE_ACCESS = 3,
	SRPT_WRITE_REGISTRANTS_ONLY = 5,
	SRPT_ACCESS_REGISTRANTS_ONLY = 6,
	SRPT_WRITE_ALL_REGISTRANTS = 7,
	SRPT_ACCESS_ALL_REGISTRANTS = 8,
};

#define SRPT_APTPL 0x01
#define SRPT_PORT_ID_FIELD "initiator_port_id="
#define SRPT_RECORD_END "PR_REG_END:"

struct srpt_transport_id {
	u8 protocol;
	u8 reserved[7];
	u8 port_id[SRPT_ID_LEN];
};

/* The parameters of PERSISTENT RESERVE OUT, without their TransportIDs. */
struct srpt_reserve_params {
	__be64 key;
	__be64 action_key;
	union {
		struct {
			u8 obsolete[4];
			u8 flags;
		};
		struct {
			u8 reserved;
			u8 flags;
			__be16 relative_port;
			__be32 id_len;
		} move;
	};
};

/* A registrant is an I_T nexus as LIO knows it, with or without a session. */
struct srpt_registrant {
	struct se_node_acl *acl;
	struct se_lun *lun;
	u64 mapped_lun;
	u8 port_id[SRPT_ID_LEN];
	u64 former_key; /* before the request that speaks for it */
	struct list_head link;
};

/* A standing is what a device's reservation means for one ACL. */
struct srpt_standing {
	u64 key; /* 0 if it isn't registered */
	u64 holder_key; /* 0 if all registrants hold the reservation */
	enum srpt_reservation_type type;
	bool holds;
};

/* A record is one registration, as it is saved. */
struct srpt_saved {
	const struct se_node_acl *acl; /* it may have been freed */
	u64 key; /* it is 0, like the others, once the record is dropped */
	u8 type; /* SRPT_UNRESERVED, but for one holder */
	char place[768]; /* the lines that name its ports and its LUN */
};

struct srpt_plan {
	struct srpt_saved *end;
	struct srpt_saved records[];
};

static inline void srpt_lock_device(struct se_device *dev)
	__acquires(&dev->dev_reservation_lock)
		__acquires(&dev->t10_pr.registration_lock)
{
	spin_lock(&dev->dev_reservation_lock);
	spin_lock(&dev->t10_pr.registration_lock);
}

static inline void srpt_unlock_device(struct se_device *dev)
	__releases(&dev->t10_pr.registration_lock)
		__releases(&dev->dev_reservation_lock)
{
	spin_unlock(&dev->t10_pr.registration_lock);
	spin_unlock(&dev->dev_reservation_lock);
}

/* The entry's LUN keeps its device until an RCU grace period after the entry. */
static inline struct se_device *srpt_device_of(const struct se_dev_entry *entry)
{
	return rcu_dereference(entry->se_lun->lun_se_dev);
}

static inline bool srpt_emulates_reservations(const struct se_device *dev)
{
	return READ_ONCE(dev->dev_attrib.emulate_pr) &&
	       !(dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH_PGR);
}

/* The caller keeps the LUN linked. */
static inline struct se_device *srpt_device_at(const struct se_lun *lun)
{
	return rcu_dereference_protected(lun->lun_se_dev, true);
}

/* lio/quirks_reserve_state.c */
void srpt_reservations_lock(const struct se_device *dev);
void srpt_reservations_lock_for_deletion(const struct se_device *dev);
void srpt_reservations_unlock(const struct se_device *dev);
bool srpt_reservations_trylock_all(void);
void srpt_reservations_unlock_all(void);
bool srpt_acl_maps(const struct se_node_acl *acl, u64 mapped_lun,
		   const struct se_device *dev);
struct t10_pr_registration *srpt_registration_of(struct se_device *dev,
						 const struct se_node_acl *acl);
struct srpt_standing srpt_standing_of(struct se_device *dev,
				      const struct se_node_acl *acl);
void srpt_overwrite_key(struct se_device *dev, const struct se_node_acl *acl,
			u64 key);
bool srpt_hand_over(struct se_device *dev, const struct se_node_acl *acl);
struct configfs_attribute *srpt_lio_attribute(struct config_group *group,
					      const char *name);
sense_reason_t srpt_run_as(const struct srpt_task *task,
			   const struct srpt_registrant *who, u8 action,
			   u8 type, void *data, u32 *len);

/* lio/quirks_reserve_acl.c */
bool srpt_acl_is_registered(struct se_node_acl *se_acl);
void srpt_acl_set_port_id(struct se_node_acl *se_acl, const u8 *port_id);
bool srpt_acl_last_port_id(struct se_node_acl *se_acl, u8 *port_id);
void srpt_acl_note_login(struct se_node_acl *se_acl, const u8 *port_id);
void srpt_acl_copy_port_id(struct se_node_acl *from, struct se_node_acl *to);
void srpt_acl_port_id(struct se_node_acl *se_acl, u8 *port_id);
bool srpt_acl_spells_port_id(struct se_node_acl *se_acl);
void srpt_acl_recall_port_id(struct se_node_acl *se_acl, const char *target,
			     const char *text);

/* lio/quirks_reserve_ports.c */
struct srpt_registrant srpt_sender_of(const struct se_cmd *se_cmd);
u16 srpt_relative_port(const struct se_lun *lun);
int srpt_add_named(struct list_head *others, const struct se_cmd *se_cmd,
		   u16 relative_port, const struct srpt_transport_id *id);
int srpt_add_other_ports(struct list_head *others, const struct se_cmd *se_cmd);
bool srpt_has_other_lun(struct se_lun *lun);
void srpt_put_registrants(struct list_head *others);

/* lio/quirks_reserve_plan.c */
struct srpt_plan *srpt_plan_take(struct se_device *dev, u32 spare);
void srpt_plan_drop(struct srpt_plan *plan, struct srpt_saved *gone);
void srpt_plan_set_key(struct srpt_plan *plan,
		       const struct srpt_registrant *who, u64 key);
void srpt_plan_reserve(struct srpt_plan *plan, const struct se_node_acl *acl,
		       u8 type);
char *srpt_plan_text(struct srpt_plan *plan, bool aptpl);

/* lio/quirks_reserve_file.c */
int srpt_aptpl_begin(struct se_device *dev, struct srpt_plan *plan, bool aptpl);
int srpt_aptpl_finish(struct se_device *dev);
int srpt_aptpl_save(struct se_device *dev, struct srpt_plan *plan);
char *srpt_aptpl_read(struct se_device *dev, bool *torn);

/* lio/quirks_reserve_torn.c */
void srpt_reload_torn(struct se_lun *lun, const char *spare);

/* lio/quirks_reserve_demo.c */
void srpt_quirk_prune_acls(struct se_portal_group *se_tpg);

/* lio/quirks_reserve_absent.c */
char *srpt_quirk_absent_target(struct se_portal_group *se_tpg);
int srpt_parse_record(struct se_device *dev, const char *record,
		      struct list_head *parsed);
void srpt_free_stand_ins(struct se_device *dev);
void srpt_enforce_saved(struct se_lun *lun, const char *text);
bool srpt_waits_for(const struct t10_pr_registration *reg, struct se_lun *lun);
void srpt_quirk_claim_saved(struct se_node_acl *acl, const struct se_lun *lun);
void srpt_keep_for_absent(struct se_lun *lun, const struct se_node_acl *acl);
void srpt_return_saved(struct se_lun *lun);
void srpt_forget_saved(struct t10_pr_registration *reg);
void srpt_forget_unrestored(struct se_device *dev);

/* lio/quirks_reserve_restore.c */
void srpt_quirk_restore_acls(struct se_portal_group *se_tpg);
void srpt_quirk_link_lun(struct se_lun *lun);
bool srpt_quirk_is_restoring(struct se_portal_group *se_tpg);

/* lio/quirks_reserve_unmap.c */
bool srpt_quirk_begin_unmap(struct se_lun *lun, const struct se_node_acl *acl,
			    bool serving);
void srpt_quirk_end_unmap(struct se_lun *lun);
void srpt_quirk_unlink_lun(struct se_lun *lun, bool serving);

/* lio/quirks_reserve_heir.c */
int srpt_quirk_bequeath(struct se_node_acl *from, struct se_node_acl *to);

/* lio/quirks_standby.c */
bool srpt_quirk_answer_as_standby(struct se_cmd *se_cmd);

/* lio/quirks_reserve_in.c, lio/quirks_reserve_out.c and lio/quirks_reserve.c */
sense_reason_t srpt_execute_reserve_in(struct se_cmd *se_cmd);
sense_reason_t srpt_execute_reserve_out(struct se_cmd *se_cmd);
void srpt_quirk_guard_reservations(struct srpt_task *task);

#endif
