// SPDX-License-Identifier: GPL-2.0
/*
 * Translates from ACLs, under which LIO keeps registrations, to the port IDs by
 * which SCSI names their hosts. An ACL for a GID or an address stands for the
 * port ID that last registered through it, or logged in while it had no key.
 */

#include "probes.h"

#ifdef HAVE_HEX_HEADER
#include <linux/hex.h>
#endif

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

static DEFINE_SPINLOCK(port_id_lock);

bool srpt_acl_is_registered(struct se_node_acl *se_acl)
{
	struct se_dev_entry *entry;
	bool found = false;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &se_acl->lun_entry_hlist, link)
		found = found ||
			srpt_standing_of(srpt_device_of(entry), se_acl).key;
	rcu_read_unlock();
	return found;
}

void srpt_acl_set_port_id(struct se_node_acl *se_acl, const u8 *port_id)
{
	struct srpt_acl *acl = srpt_to_acl(se_acl);

	spin_lock(&port_id_lock);
	memcpy(acl->port_id, port_id, SRPT_ID_LEN);
	acl->has_port_id = true;
	spin_unlock(&port_id_lock);
}

/* Returns false if no host has used the ACL yet. */
bool srpt_acl_last_port_id(struct se_node_acl *se_acl, u8 *port_id)
{
	struct srpt_acl *acl = srpt_to_acl(se_acl);
	bool known;

	spin_lock(&port_id_lock);
	memcpy(port_id, acl->port_id, SRPT_ID_LEN);
	known = acl->has_port_id;
	spin_unlock(&port_id_lock);
	return known;
}

void srpt_acl_note_login(struct se_node_acl *se_acl, const u8 *port_id)
{
	u8 last[SRPT_ID_LEN];

	if (!srpt_acl_last_port_id(se_acl, last) ||
	    !srpt_acl_is_registered(se_acl))
		srpt_acl_set_port_id(se_acl, port_id);
}

static bool read_digits(const char *name, u8 *port_id)
{
	return !strncasecmp(name, "0x", 2) &&
	       strnlen(name + 2, 2 * SRPT_ID_LEN) == 2 * SRPT_ID_LEN &&
	       !hex2bin(port_id, name + 2, SRPT_ID_LEN);
}

void srpt_acl_copy_port_id(struct se_node_acl *from, struct se_node_acl *to)
{
	u8 port_id[SRPT_ID_LEN];

	if (srpt_acl_last_port_id(from, port_id))
		srpt_acl_set_port_id(to, port_id);
}

/*
 * Finds the port ID of a registered ACL. A file that LIO wrote has none, and then
 * the ACL's name has to do until its host logs in.
 */
void srpt_acl_port_id(struct se_node_acl *se_acl, u8 *port_id)
{
	static const struct srpt_name any_target = { .kind = SRPT_NAME_ID };
	struct srpt_name name;

	if (srpt_acl_last_port_id(se_acl, port_id) ||
	    read_digits(se_acl->initiatorname, port_id))
		return;
	if (srpt_parse_acl_name(se_acl->initiatorname, &any_target, &name))
		memcpy(port_id, name.raw, SRPT_ID_LEN);
}

/* Returns whether LIO, which reads the ACL's name, would find its port ID. */
bool srpt_acl_spells_port_id(struct se_node_acl *se_acl)
{
	u8 spelt[SRPT_ID_LEN], real[SRPT_ID_LEN];

	srpt_acl_port_id(se_acl, real);
	return read_digits(se_acl->initiatorname, spelt) &&
	       !memcmp(spelt, real, SRPT_ID_LEN);
}

static bool has_line(const char *record, size_t len, const char *field,
		     const char *value)
{
	const char *at = strnstr(record, field, len);

	return at && str_has_prefix(at + strlen(field), value) &&
	       at[strlen(field) + strlen(value)] == '\n';
}

/* Gives an ACL of @target the port ID that the text of a saved file has for it. */
void srpt_acl_recall_port_id(struct se_node_acl *se_acl, const char *target,
			     const char *text)
{
	u8 port_id[SRPT_ID_LEN];
	const char *end, *id;

	for (; (end = strstr(text, SRPT_RECORD_END)); text = end + 1) {
		id = strnstr(text, SRPT_PORT_ID_FIELD, end - text);
		if (id &&
		    has_line(text, end - text,
			     "initiator_node=", se_acl->initiatorname) &&
		    has_line(text, end - text, "target_node=", target) &&
		    read_digits(id + strlen(SRPT_PORT_ID_FIELD), port_id))
			srpt_acl_set_port_id(se_acl, port_id);
	}
}
