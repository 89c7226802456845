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
	       !hex2bin(port_id, name + 2, SRPT_ID_LEN);
}

/*
 * Finds the port ID of a registered ACL, for a host that has the @ends. That
 * fails only for a restored registration, since LIO saves just the ACL's name.
 */
bool srpt_acl_port_id(struct se_node_acl *se_acl,
		      const struct srpt_endpoints *ends, u8 *port_id)
{
	struct srpt_acl *acl = srpt_to_acl(se_acl);

	if (srpt_acl_last_port_id(se_acl, port_id))
		return true;
	if (se_acl->dynamic_node_acl)
		return read_digits(se_acl->initiatorname, port_id);
	memcpy(port_id, acl->name.raw, SRPT_ID_LEN);
	return acl->target &&
	       srpt_names_one_port(&acl->name, acl->target, ends);
}

/* Returns whether LIO, which reads the ACL's name, would find its port ID. */
bool srpt_acl_spells_port_id(struct se_node_acl *se_acl,
			     const struct srpt_endpoints *ends)
{
	u8 spelt[SRPT_ID_LEN], real[SRPT_ID_LEN];

	return read_digits(se_acl->initiatorname, spelt) &&
	       srpt_acl_port_id(se_acl, ends, real) &&
	       !memcmp(spelt, real, SRPT_ID_LEN);
}
